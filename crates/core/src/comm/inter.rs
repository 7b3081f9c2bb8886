//! Intercommunicators: joining two groups through their leaders, and merging them again.

use std::sync::Arc;

use super::Comm;
use super::context::Rendezvous;
use super::create::{agree, own_rank};
use super::meeting::{Line, meet};
use crate::collective::Party;
use crate::dynamic::name_of;
use crate::group::Group;
use crate::ids::{PeerId, Rank, Tag};
use crate::{Result, engine, ensure};

/// The line from this process to one other that it already knows.
fn line_to(other: PeerId, place: Rendezvous) -> Result<Line<'static>> {
    ensure!(other != engine::me(), Rank, "the remote leader is the local leader itself");
    let mut pair = [engine::me(), other];
    pair.sort_by_key(|&peer| name_of(peer));
    let party = place.party(&pair.into_iter().collect());
    Ok(Box::new(move |ours| {
        Ok(engine::block_on(party.context(), party.allgatherv(ours))?.swap_remove(1 - party.rank().index()))
    }))
}

impl Comm {
    /// `MPI_Intercomm_create`. Only the leader calls `contact`, for the communicator over which it reaches the other
    /// leader, that one's rank there, and the tag.
    pub fn bridge<'a>(
        self: &Arc<Self>,
        leader: i32,
        contact: impl FnOnce() -> Result<(&'a Comm, i32, Tag)>,
    ) -> Result<Arc<Self>> {
        self.meet(self.group().check_rank(leader)?, || {
            let (over, other, tag) = contact()?;
            line_to(over.peer(over.peers().check_rank(other)?), Rendezvous::within(over, tag))
        })
    }

    /// Makes an intercommunicator with the group at the other end of the line that the leader opens.
    pub(crate) fn meet<'a>(
        self: &Arc<Self>,
        leader: Rank,
        open: impl FnOnce() -> Result<Line<'a>>,
    ) -> Result<Arc<Self>> {
        self.check_intra()?;
        let (context, remote) = meet(&Party::new(self), self.group(), leader, open)?;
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
        let (context, remote) = meet(&place.party(local), local, leader, || line_to(other_leader()?, place))?;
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
