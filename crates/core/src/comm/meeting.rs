//! Two groups that become an intercommunicator, when at first only their leaders can talk to each other.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{context, relay};
use crate::collective::Party;
use crate::dynamic::{self, Roster};
use crate::group::Group;
use crate::ids::{ContextId, Rank};
use crate::{Result, engine, ensure};

/// Gives a message to the other leader, and returns the one that it gave at the same step.
pub(crate) type Line<'a> = Box<dyn FnMut(&[u8]) -> Result<Vec<u8>> + 'a>;

/// One side's view. An error anywhere ends the current step with an error on every member of both sides.
pub(crate) struct Meeting<'a, 'line> {
    party: &'a Party,
    leader: Rank,
    /// Only the leader has it.
    line: Option<Line<'line>>,
}

/// The context and the remote group. Only the leader of `party`, whose members are `local`, calls `open`.
pub(super) fn meet<'line>(
    party: &Party,
    local: &Group,
    leader: Rank,
    open: impl FnOnce() -> Result<Line<'line>>,
) -> Result<(ContextId, Group)> {
    let mut meeting = Meeting { party, leader, line: None };
    let (context, roster) = relay::from_root(party, leader, || {
        meeting.line = Some(open()?);
        let offer = context::issue().0;
        let (other_offer, roster) = meeting.swap(Ok((offer, Roster::of(local))))?;
        Ok((offer.min(other_offer), roster))
    })?;
    let remote = roster.to_group();
    let shared = remote.peers().any(|peer| local.contains(peer));
    ensure!(!shared, Comm, "the two groups of an intercommunicator cannot have a process in common");
    // If there is more than one job, then every member sees a guest.
    if local.has_guests() || remote.has_guests() {
        dynamic::introduce(&mut meeting, &remote)?;
    }
    Ok((ContextId(context), remote))
}

impl Meeting<'_, '_> {
    fn swap<T: Serialize + DeserializeOwned>(&mut self, ours: Result<T>) -> Result<T> {
        let line = self.line.as_mut().expect("the leader has opened the line");
        let theirs = line(&relay::encode_outcome(&ours));
        ours?;
        relay::decode_outcome(&theirs?)
    }

    /// Each member gives a value, and gets those of the other side in the order of their ranks.
    pub fn exchange<T: Serialize + DeserializeOwned>(&mut self, mine: Result<T>) -> Result<Vec<T>> {
        let (party, leader) = (self.party, self.leader);
        let ours = engine::block_on(party.context(), party.gatherv(leader, &relay::encode_outcome(&mine)));
        let ours = ours.and_then(|all| all.iter().map(|bytes| relay::decode_outcome(bytes)).collect());
        relay::from_root(party, leader, || self.swap(ours))
    }
}
