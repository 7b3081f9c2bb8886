//! Collectives on plain slices, for the library's own agreements.

use std::sync::Arc;

use bytemuck::Pod;
use rankwire_data::{Buffer, Element, Kernel, Operation};

use super::team::Call;
use super::wire::EngineWire;
use super::{
    Allgather, Allreduce, Alltoall, Barrier, Bcast, Blocks, Collective, Gather, Plan, Root, Scan, Scatter, Vector,
};
use crate::comm::Comm;
use crate::engine::Envelope;
use crate::fault::Membership;
use crate::group::Group;
use crate::ids::Traffic;
use crate::op::Reduction;
use crate::{ContextId, Rank, Result, Tag, engine, ensure};

/// Ranks that carry out any number of collectives, one after another, under one tag.
///
/// Its futures read and write the slices that they borrow until they end or are dropped, and must not be leaked.
pub struct Party {
    members: Members,
    tag: Tag,
    /// If the context is the party's own.
    _membership: Option<Membership>,
}

enum Members {
    Comm(Arc<Comm>),
    /// This side of an intercommunicator, or any other group.
    Group {
        group: Group,
        rank: Rank,
        context: ContextId,
        plan: Plan,
        comm: Option<Arc<Comm>>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Fold {
    Sum,
    Min,
    Max,
    And,
    Or,
}

impl Party {
    /// All ranks of a communicator; of an intercommunicator, this side. Making it is a collective call.
    pub fn new(comm: &Arc<Comm>) -> Self {
        let tag = super::next_tag(comm);
        if !comm.is_inter() {
            return Self { members: Members::Comm(comm.clone()), tag, _membership: None };
        }
        let (group, rank) = (comm.group().clone(), comm.rank());
        let plan = Plan::of_group(&group, rank, None);
        Self {
            members: Members::Group { group, rank, context: comm.context(), plan, comm: Some(comm.clone()) },
            tag,
            _membership: None,
        }
    }

    /// A group that holds this process, on a context and tag that nothing else among its members uses meanwhile.
    pub fn among(group: &Group, context: ContextId, tag: Tag) -> Self {
        let rank = group.rank_of(engine::me()).expect("a party's group holds the process that makes it");
        let plan = Plan::of_group(group, rank, None);
        let _membership =
            (context.carrying(Traffic::Creation) == context).then(|| Membership::new(context, group, None));
        Self { members: Members::Group { group: group.clone(), rank, context, plan, comm: None }, tag, _membership }
    }

    pub fn rank(&self) -> Rank {
        Rank(self.plan().whole().me() as u32)
    }

    pub fn size(&self) -> u32 {
        self.plan().whole().size() as u32
    }

    /// Names the channel to wait on.
    pub fn context(&self) -> ContextId {
        match &self.members {
            Members::Comm(comm) => comm.context(),
            Members::Group { context, .. } => *context,
        }
    }

    fn plan(&self) -> &Plan {
        match &self.members {
            Members::Comm(comm) => Plan::of(comm),
            Members::Group { plan, .. } => plan,
        }
    }

    fn wire(&self) -> EngineWire<'_> {
        match &self.members {
            Members::Comm(comm) | Members::Group { comm: Some(comm), .. } => EngineWire::of(comm, self.tag),
            Members::Group { group, rank, context, .. } => {
                EngineWire::among(group, Envelope { context: *context, source: *rank, tag: self.tag })
            }
        }
    }

    pub async fn run(&self, operation: &impl Collective) -> Result<()> {
        let call = Call::new(self.wire(), self.plan());
        operation.on(call.everyone()).await;
        call.outcome()
    }

    pub async fn send<T: Pod + Sync>(&self, to: Rank, data: &[T]) -> Result<()> {
        let call = Call::new(self.wire(), self.plan());
        call.everyone().send(to.index(), reading(data)).await;
        call.outcome()
    }

    pub async fn receive<T: Pod + Send>(&self, from: Rank, into: &mut [T]) -> Result<()> {
        let call = Call::new(self.wire(), self.plan());
        call.everyone().receive(from.index(), writing(into)).await;
        call.outcome()
    }

    pub async fn barrier(&self) -> Result<()> {
        self.run(&Barrier).await
    }

    pub async fn bcast<T: Pod + Send>(&self, root: Rank, data: &mut [T]) -> Result<()> {
        self.run(&Bcast { buffer: writing(data), root: Root::Rank(root) }).await
    }

    /// Only the root knows the length.
    pub async fn bcast_vec<T: Pod + Send>(&self, root: Rank, data: &mut Vec<T>) -> Result<()> {
        let mut len = [data.len()];
        self.bcast(root, &mut len).await?;
        data.resize(len[0], T::zeroed());
        self.bcast(root, data).await
    }

    pub async fn allreduce(&self, words: &mut [u64], fold: Fold) -> Result<()> {
        self.run(&Allreduce(fold.of(words))).await
    }

    /// Inclusive.
    pub async fn scan(&self, words: &mut [u64], fold: Fold) -> Result<()> {
        self.run(&Scan(fold.of(words))).await
    }

    pub async fn allgather<T: Pod + Send + Sync>(&self, mine: &[T]) -> Result<Vec<T>> {
        let mut all = vec![T::zeroed(); mine.len() * self.size() as usize];
        self.run(&Allgather { mine: Some(reading(mine)), all: self.even(writing(&mut all)) }).await?;
        Ok(all)
    }

    pub async fn allgatherv<T: Pod + Send + Sync>(&self, mine: &[T]) -> Result<Vec<Vec<T>>> {
        let (all, blocks) = room_for(&self.allgather(&[mine.len()]).await?);
        self.run(&Allgather { mine: Some(reading(mine)), all: blocks }).await?;
        Ok(all)
    }

    /// The result is empty except at the root.
    pub async fn gather<T: Pod + Send + Sync>(&self, root: Rank, mine: &[T]) -> Result<Vec<T>> {
        let mut all = vec![T::zeroed(); if self.rank() == root { mine.len() * self.size() as usize } else { 0 }];
        let blocks = self.even(writing(&mut all));
        self.run(&Gather { mine: Some(reading(mine)), all: blocks, root: Root::Rank(root), uniform: true }).await?;
        Ok(all)
    }

    pub async fn gatherv<T: Pod + Send + Sync>(&self, root: Rank, mine: &[T]) -> Result<Vec<Vec<T>>> {
        let (all, blocks) = room_for(&self.gather(root, &[mine.len()]).await?);
        self.run(&Gather { mine: Some(reading(mine)), all: blocks, root: Root::Rank(root), uniform: false }).await?;
        Ok(all)
    }

    pub async fn scatter<T: Pod + Send + Sync>(&self, root: Rank, all: &[T], mine: &mut [T]) -> Result<()> {
        let (all, mine) = (self.even(reading(all)), Some(writing(mine)));
        self.run(&Scatter { all, mine, root: Root::Rank(root), uniform: true }).await
    }

    pub async fn alltoall<T: Pod + Send + Sync>(&self, outgoing: &[T]) -> Result<Vec<T>> {
        let mut all = vec![T::zeroed(); outgoing.len()];
        let (outgoing, incoming) = (Some(self.even(reading(outgoing))), self.even(writing(&mut all)));
        self.run(&Alltoall { outgoing, incoming }).await?;
        Ok(all)
    }

    pub async fn alltoallv<T: Pod + Send + Sync>(&self, outgoing: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
        let lengths: Vec<usize> = outgoing.iter().map(Vec::len).collect();
        let (all, incoming) = room_for(&self.alltoall(&lengths).await?);
        let outgoing = Some(Blocks::Listed(outgoing.iter().map(|block| reading(block)).collect()));
        self.run(&Alltoall { outgoing, incoming }).await?;
        Ok(all)
    }

    /// On an intercommunicator, gives everybody what rank 0 of the other side passed.
    pub async fn swap_sides<T: Pod + Send + Sync>(&self, ours: &[T]) -> Result<Vec<T>> {
        let mut theirs = Vec::new();
        let swapped = if self.rank() == Rank(0) { self.swap_leaders(ours, &mut theirs).await } else { Ok(()) };
        let mut head = [theirs.len(), usize::from(swapped.is_ok())];
        self.bcast(Rank(0), &mut head).await?;
        swapped?;
        ensure!(head[1] == 1, Other, "rank 0 could not reach the other side of the intercommunicator");
        theirs.resize(head[0], T::zeroed());
        self.bcast(Rank(0), &mut theirs).await?;
        Ok(theirs)
    }

    async fn swap_leaders<T: Pod + Send + Sync>(&self, ours: &[T], theirs: &mut Vec<T>) -> Result<()> {
        let Members::Group { comm: Some(comm), .. } = &self.members else {
            return Err(crate::error!(Comm, "the communicator has only one side"));
        };
        let call = Call::new(self.wire(), Plan::of(comm));
        if let Some(remote) = call.everyone().remote() {
            let (our_len, mut their_len) = ([ours.len()], [0]);
            remote.exchange(0, reading(&our_len), 0, writing(&mut their_len)).await;
            theirs.resize(their_len[0], T::zeroed());
            remote.exchange(0, reading(ours), 0, writing(theirs)).await;
        }
        call.outcome()
    }

    fn even(&self, whole: Buffer) -> Blocks {
        Blocks::Even { each: whole.len() / self.size() as usize, whole }
    }
}

impl Fold {
    pub(super) fn of(self, words: &mut [u64]) -> Vector {
        let operation = match self {
            Self::Sum => Operation::Sum,
            Self::Min => Operation::Min,
            Self::Max => Operation::Max,
            Self::And => Operation::BitAnd,
            Self::Or => Operation::BitOr,
        };
        let kernel = Kernel::scalar(operation, Element::U64).expect("integers have all these operations");
        let words = writing(words);
        Vector { input: words.clone(), output: words, reduction: Reduction::from(kernel) }
    }
}

/// Vectors of the given lengths, and blocks that fill them.
fn room_for<T: Pod>(lengths: &[usize]) -> (Vec<Vec<T>>, Blocks) {
    let mut all: Vec<_> = lengths.iter().map(|&len| vec![T::zeroed(); len]).collect();
    let blocks = Blocks::Listed(all.iter_mut().map(|block| writing(block)).collect());
    (all, blocks)
}

pub(super) fn reading<T: Pod>(data: &[T]) -> Buffer {
    // SAFETY: the buffer is only sent from, by an operation that ends while the slice is borrowed.
    unsafe { Buffer::contiguous(data.as_ptr().cast_mut().cast(), size_of_val(data)) }
}

pub(super) fn writing<T: Pod>(data: &mut [T]) -> Buffer {
    // SAFETY: the operation ends while the slice is borrowed, and any bytes are a valid `T`.
    unsafe { Buffer::contiguous(data.as_mut_ptr().cast(), size_of_val(data)) }
}
