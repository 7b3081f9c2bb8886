//! Splitting a communicator, in one allgather: every member offers a context, and each part takes its leader's.

use std::sync::Arc;

use super::{Comm, context};
use crate::collective::Party;
use crate::group::Group;
use crate::hardware::{self, Resource};
use crate::ids::{ContextId, PeerId, Rank};
use crate::{Result, engine, session};

/// A member's colour and key in one word, and the context that it offers.
type Bid = [u64; 2];

const NO_COLOR: u32 = u32::MAX;

/// One side of a new communicator.
struct Part {
    group: Group,
    context: u64,
}

impl Part {
    /// The members of `parent` that chose `color` and that `admit` lets in, by key and then by old rank.
    fn select(parent: &Group, bids: &[Bid], color: u32, admit: impl Fn(PeerId) -> bool) -> Option<Self> {
        let chosen = (0..).map(Rank).zip(bids).filter(|(_, bid)| (bid[0] >> 32) as u32 == color);
        let admitted = chosen.filter(|&(rank, _)| admit(parent.peer(rank)));
        let mut order: Vec<(i32, Rank)> = admitted.map(|(rank, bid)| (bid[0] as i32, rank)).collect();
        order.sort_unstable();
        let context = bids[order.first()?.1.index()][1];
        Some(Self { group: order.iter().map(|&(_, rank)| parent.peer(rank)).collect(), context })
    }
}

impl Comm {
    /// `MPI_Comm_split`. A colour is at most `i32::MAX`.
    pub fn split(self: &Arc<Self>, color: Option<u32>, key: i32) -> Result<Option<Arc<Self>>> {
        self.split_within(color, key, |_| true)
    }

    /// Splits by colour, and further so that this process stays only with those that `together` accepts. The
    /// members of a colour must all describe the same partition.
    pub fn split_within(
        self: &Arc<Self>,
        color: Option<u32>,
        key: i32,
        together: impl Fn(PeerId) -> bool,
    ) -> Result<Option<Arc<Self>>> {
        let party = Party::new(self);
        let bid = [u64::from(color.unwrap_or(NO_COLOR)) << 32 | u64::from(key as u32), context::issue().0];
        let (ours, theirs) = engine::block_on(party.context(), async {
            let ours: Vec<Bid> = party.allgather(&[bid]).await?;
            let theirs = if self.is_inter() { party.swap_sides(&ours).await? } else { Vec::new() };
            Result::<_>::Ok((ours, theirs))
        })?;
        let assemble = |color| {
            let Part { group, mut context } = Part::select(self.group(), &ours, color, &together)?;
            let mut remote = None;
            if let Some(parent) = self.remote_group() {
                let other = Part::select(parent, &theirs, color, &together)?;
                (context, remote) = (context.min(other.context), Some(other.group));
            }
            let me = engine::me();
            let rank = Rank(group.peers().position(|peer| peer == me)? as u32);
            Some(Arc::new(self.derive(ContextId(context), rank, group, remote)))
        };
        Ok(color.and_then(assemble))
    }

    /// One communicator for each instance of a resource. A process that may run on several gets none.
    pub fn split_by_resource(self: &Arc<Self>, resource: Resource, key: i32) -> Result<Option<Arc<Self>>> {
        let node = engine::node_of(engine::me());
        self.split_within(resource.instance(), key, |peer| engine::node_of(peer) == node)
    }

    /// Keeps together the members of a process set. A name that is no set's gives none.
    pub fn split_by_process_set(self: &Arc<Self>, name: &str, key: i32) -> Result<Option<Arc<Self>>> {
        let set = session::process_set(name);
        self.split_within(set.as_ref().map(|_| 0), key, |peer| set.as_ref().is_some_and(|set| set.contains(peer)))
    }

    /// Splits by the largest resource that some members do not share, and tells which that was.
    pub fn split_by_hardware(self: &Arc<Self>, key: i32) -> Result<Option<(Arc<Self>, Resource)>> {
        self.check_intra()?;
        // If one member finds that a resource is shared by all, then all do; so they stop in the same round.
        for resource in hardware::resources() {
            match self.split_by_resource(resource, key)? {
                Some(part) if part.size() == self.size() => {}
                part => return Ok(part.map(|part| (part, resource))),
            }
        }
        Ok(None)
    }
}
