//! Making communicators from all or some of the members of another, or from a bare group.
//!
//! Each takes one broadcast from a leader, which carries the new context.

use std::sync::Arc;

use super::Comm;
use super::context::{self, Rendezvous};
use crate::collective::Party;
use crate::group::Group;
use crate::ids::{ContextId, Rank, Tag, Traffic};
use crate::request::{Request, Runs};
use crate::{Result, engine, ensure, error};

/// Gives all of `party` a new context, and the other side too if it is one side of an intercommunicator.
pub(crate) async fn agree(party: &Party, inter: bool) -> Result<ContextId> {
    let mut ours = [if party.rank() == Rank(0) { context::issue().0 } else { 0 }];
    party.bcast(Rank(0), &mut ours).await?;
    let theirs = if inter { party.swap_sides(&ours).await? } else { Vec::new() };
    Ok(ContextId(theirs.into_iter().fold(ours[0], u64::min)))
}

fn agree_now(party: &Party, inter: bool) -> Result<ContextId> {
    engine::block_on(party.context(), agree(party, inter))
}

impl Comm {
    /// A communicator made from this one, which passes on its error handler and its session.
    pub(crate) fn derive(&self, context: ContextId, rank: Rank, group: Group, remote: Option<Group>) -> Self {
        let session = self.group().session();
        let (group, remote) = (group.in_session(session), remote.map(|remote| remote.in_session(session)));
        Self { errhandler: self.errhandler.clone(), ..Self::new(context, rank, group, remote) }
    }

    pub(crate) fn twin(&self, context: ContextId) -> Self {
        let twin = self.derive(context, self.rank, self.group().clone(), self.remote_group().cloned());
        Self { topology: self.topology.clone(), ..twin }
    }

    /// The same groups and topology on a new context. Attributes are the caller's to copy, as their callbacks take
    /// handles.
    pub fn duplicate(self: &Arc<Self>) -> Result<Arc<Self>> {
        Ok(Arc::new(self.twin(agree_now(&Party::new(self), self.is_inter())?)))
    }

    /// Starts [`Self::duplicate`]. The duplicate exists at once, but cannot communicate until the request completes.
    pub fn start_duplicate(self: &Arc<Self>) -> Result<(Arc<Self>, Request)> {
        let (party, inter) = (Party::new(self), self.is_inter());
        let twin = Arc::new(self.twin(context::issue()));
        let pending = twin.clone();
        let request = Request::spawn(self, Runs::Anywhere, async move {
            pending.context.replace(agree(&party, inter).await?);
            pending.membership.enter(pending.context(), pending.group(), pending.remote_group());
            Ok(())
        })?;
        Ok((twin, request))
    }

    /// `MPI_Comm_create`: all members call it, and those of an intracommunicator may name disjoint groups.
    pub fn create(self: &Arc<Self>, group: &Group) -> Result<Option<Arc<Self>>> {
        self.check_subgroup(group)?;
        let rank = group.rank_of(engine::me());
        if self.is_inter() {
            return self.split(rank.map(|_| 0), rank.map_or(0, |rank| rank.0 as i32));
        }
        Ok(self.subset(group, rank)?.map(Arc::new))
    }

    /// As [`Self::create`], for a group that is known to be part of this intracommunicator and has this process at `rank`.
    pub(crate) fn subset(&self, group: &Group, rank: Option<Rank>) -> Result<Option<Self>> {
        // Those left out take a sequence number too, to stay in step.
        let tag = crate::collective::next_tag(self);
        let Some(rank) = rank else { return Ok(None) };
        let party = Party::among(group, self.context().carrying(Traffic::Collective), tag);
        Ok(Some(self.derive(agree_now(&party, false)?, rank, group.clone(), None)))
    }

    /// `MPI_Comm_create_group`: only the members of `group` need call it.
    pub fn create_among(&self, group: &Group, tag: Tag) -> Result<Option<Arc<Self>>> {
        self.check_intra()?;
        self.check_subgroup(group)?;
        let Some(rank) = group.rank_of(engine::me()) else { return Ok(None) };
        let party = Rendezvous::within(self, tag).party(group);
        Ok(Some(Arc::new(self.derive(agree_now(&party, false)?, rank, group.clone(), None))))
    }

    /// `MPI_Comm_create_from_group`: the members of `group` meet under `label`. The empty group gives none.
    pub fn from_group(group: &Group, label: &str) -> Result<Option<Arc<Self>>> {
        if group.size() == 0 {
            return Ok(None);
        }
        let rank = own_rank(group)?;
        let party = Rendezvous::labelled(label).party(group);
        Ok(Some(Arc::new(Self::new(agree_now(&party, false)?, rank, group.clone(), None))))
    }

    fn check_subgroup(&self, group: &Group) -> Result<()> {
        ensure!(group.is_subset_of(self.group()), Group, "the group has a process that the communicator does not");
        Ok(())
    }
}

pub(super) fn own_rank(group: &Group) -> Result<Rank> {
    group.rank_of(engine::me()).ok_or_else(|| error!(Group, "this process is not in the group"))
}
