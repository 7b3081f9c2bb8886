//! Intercommunicators: joining two groups through their leaders, and merging them again.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::context::{self, Rendezvous};
use super::create::{agree, own_rank};
use super::{Comm, relay};
use crate::collective::Party;
use crate::dynamic::{Roster, name_of};
use crate::group::Group;
use crate::ids::{ContextId, PeerId, Rank, Tag};
use crate::{Result, engine, ensure};

/// What the leader of one side tells the leader of the other.
#[derive(Serialize, Deserialize)]
pub(crate) struct Side {
    context: u64,
    members: Roster,
}

impl Side {
    pub fn of(group: &Group) -> Self {
        Self { context: context::issue().0, members: Roster::of(group) }
    }

    /// The other side, with the one of the two contexts that both leaders choose.
    pub fn facing(&self, other: Self) -> Self {
        Self { context: self.context.min(other.context), ..other }
    }

    /// The context and the remote group of an intercommunicator between `local` and this side.
    pub fn resolve(&self, local: &Group) -> Result<(ContextId, Group)> {
        let remote = self.members.to_group();
        let shared = remote.peers().any(|peer| local.contains(peer));
        ensure!(!shared, Comm, "the two groups of an intercommunicator cannot have a process in common");
        Ok((ContextId(self.context), remote))
    }
}

/// Swaps a value with one other process.
fn swap<T: Serialize + DeserializeOwned>(place: Rendezvous, other: PeerId, ours: &T) -> Result<T> {
    ensure!(other != engine::me(), Rank, "the remote leader is the local leader itself");
    let mut pair = [engine::me(), other];
    pair.sort_by_key(|&peer| name_of(peer));
    let party = place.party(&pair.into_iter().collect());
    let both = engine::block_on(party.context(), party.allgatherv(&relay::encode(ours)))?;
    relay::decode(&both[1 - party.rank().index()])
}

/// Has the leader of `party`, whose members are `local`, meet the process that `contact` names.
fn meet(
    party: &Party,
    local: &Group,
    leader: Rank,
    contact: impl FnOnce() -> Result<(Rendezvous, PeerId)>,
) -> Result<(ContextId, Group)> {
    let remote = relay::from_root(party, leader, || {
        let (place, other) = contact()?;
        let ours = Side::of(local);
        Ok(ours.facing(swap(place, other, &ours)?))
    });
    remote?.resolve(local)
}

impl Comm {
    /// `MPI_Intercomm_create`. Only the leader calls `contact`, for the communicator over which it reaches the other
    /// leader, that one's rank there, and the tag.
    pub fn bridge<'a>(
        self: &Arc<Self>,
        leader: i32,
        contact: impl FnOnce() -> Result<(&'a Comm, i32, Tag)>,
    ) -> Result<Arc<Self>> {
        self.check_intra()?;
        let leader = self.group().check_rank(leader)?;
        let (context, remote) = meet(&Party::new(self), self.group(), leader, || {
            let (over, other, tag) = contact()?;
            Ok((Rendezvous::within(over, tag), over.peer(over.peers().check_rank(other)?)))
        })?;
        Ok(Arc::new(self.derive(context, self.rank, self.group().clone(), Some(remote))))
    }

    /// `MPI_Intercomm_create_from_groups`. Only the leader calls `other_leader`.
    pub fn between_groups(
        local: &Group,
        leader: i32,
        label: &str,
        other_leader: impl FnOnce() -> Result<PeerId>,
    ) -> Result<Arc<Self>> {
        let (rank, leader) = (own_rank(local)?, local.check_rank(leader)?);
        let place = Rendezvous::labelled(label);
        let (context, remote) = meet(&place.party(local), local, leader, || Ok((place, other_leader()?)))?;
        Ok(Arc::new(Self::new(context, rank, local.clone(), Some(remote.in_session(local.session())))))
    }

    /// `MPI_Intercomm_merge`: the side that says `high` comes second.
    pub fn merge(self: &Arc<Self>, high: bool) -> Result<Arc<Self>> {
        let (local, remote) = (self.group(), self.check_inter()?);
        let party = Party::new(self);
        let (context, ours, theirs) = engine::block_on(party.context(), async {
            // Each side goes by its leader's word, so that a member that says otherwise cannot get another order.
            let mut ours = [u8::from(high)];
            party.bcast(Rank(0), &mut ours).await?;
            let theirs = party.swap_sides(&ours).await?;
            Result::<_>::Ok((agree(&party, true).await?, ours[0], theirs[0]))
        })?;
        let leader = |side: &Group| name_of(side.peer(Rank(0)));
        let (first, second, rank) = if (ours, leader(local)) < (theirs, leader(remote)) {
            (local, remote, self.rank)
        } else {
            (remote, local, Rank(remote.size() + self.rank.0))
        };
        Ok(Arc::new(self.derive(context, rank, first.peers().chain(second.peers()).collect(), None)))
    }
}
