//! All that an algorithm needs of the world, and how the engine provides it.

use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::{Context, Poll};

use rankwire_data::{Buffer, Kernel};
use rankwire_transport::shm::Boards;
use smallvec::SmallVec;

use super::memory::Span;
use crate::comm::Comm;
use crate::engine::{self, Combine, Envelope, Pattern};
use crate::group::Group;
use crate::ids::Traffic;
use crate::op::Reduction;
use crate::topology::Neighbors;
use crate::{ContextId, Error, PeerId, Rank, Result, Tag};

/// On which side of the operator an incoming vector goes: `Left` if it stands for lower ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// Carries the messages of one operation. A transfer begins when it is made, and those between two ranks match in
/// order. The remote group of an intercommunicator is numbered after the local one.
pub trait Wire: Sync {
    /// Yields the length of the message, if it was a receive.
    type Transfer: Future<Output = Result<usize>> + Unpin + Send;

    fn send(&self, to: Rank, data: Buffer) -> Self::Transfer;

    /// One message for several ranks of the local group.
    fn multicast(&self, to: impl Iterator<Item = Rank>, data: Buffer) -> Self::Transfer;

    fn receive(&self, from: Rank, into: Buffer) -> Self::Transfer;

    /// Leaves in `out` the combination of the message with `operand`, which may be `out`.
    fn receive_combined(&self, from: Rank, kernel: Kernel, side: Side, operand: Span, out: Span) -> Self::Transfer;

    fn neighbors(&self) -> Option<&Neighbors>;

    /// The operation's number among the communicator's blocking ones, if it is one. Only those can use a board.
    fn blocking_call(&self) -> Option<NonZeroU64>;

    fn boards(&self) -> Option<&Boards>;

    /// Waits on a board for a moment, and says whether `is_over` came true. `is_last_on` may be asked whether
    /// all of the team's `members` that share a CPU wait for the same.
    fn linger(&self, is_over: impl FnMut() -> bool, members: usize, is_last_on: impl FnOnce(u32) -> bool) -> bool;

    /// Blocks until `is_over`, looking again at least whenever it is woken.
    fn wait(&self, is_over: &mut dyn FnMut() -> bool);

    /// Has ranks that wait on a board look again.
    fn wake(&self, ranks: impl Iterator<Item = Rank>);

    /// Why the others may never come: one has failed, or the communicator is revoked. Transfers end by themselves then.
    #[inline(always)]
    fn interruption(&self) -> Option<Error> {
        None
    }

    #[inline(always)]
    fn copy(&self, from: &Buffer, to: &Buffer) {
        to.copy_from(from);
    }

    #[inline(always)]
    fn combine(&self, reduction: &Reduction, left: Span, right: Span, out: Span) {
        out.combine(reduction, left, right);
    }

    /// Lets the simulator overrule the selection table.
    #[inline(always)]
    fn choose<Algorithm: Copy + 'static>(&self, from_table: Algorithm) -> Algorithm {
        from_table
    }
}

/// The wire of a real job.
pub struct EngineWire<'a> {
    group: &'a Group,
    envelope: Envelope,
    comm: Option<&'a Comm>,
    blocking_call: Option<NonZeroU64>,
}

impl<'a> EngineWire<'a> {
    #[inline(always)]
    pub fn of(comm: &'a Comm, tag: Tag) -> Self {
        let traffic = if comm.is_inter() { Traffic::LocalCollective } else { Traffic::Collective };
        let envelope = Envelope { context: comm.context().carrying(traffic), source: comm.rank(), tag };
        Self { group: comm.group(), envelope, comm: Some(comm), blocking_call: None }
    }

    pub fn among(group: &'a Group, envelope: Envelope) -> Self {
        Self { group, envelope, comm: None, blocking_call: None }
    }

    #[inline(always)]
    pub fn blocking(self, number: NonZeroU64) -> Self {
        Self { blocking_call: Some(number), ..self }
    }

    /// The group that holds `rank`, its rank there, and the context that reaches it.
    #[inline(always)]
    fn locate(&self, rank: Rank) -> (&Group, Rank, ContextId) {
        match (rank.0.checked_sub(self.group.size()), self.comm) {
            (Some(remote), Some(comm)) => (comm.peers(), Rank(remote), comm.context().carrying(Traffic::Collective)),
            _ => (self.group, rank, self.envelope.context),
        }
    }

    #[inline(always)]
    fn pattern(&self, from: Rank) -> Pattern {
        let (_, source, context) = self.locate(from);
        Pattern { context, source: Some(source), tag: Some(self.envelope.tag) }
    }
}

impl Wire for EngineWire<'_> {
    type Transfer = EngineTransfer;

    #[inline(always)]
    fn send(&self, to: Rank, data: Buffer) -> EngineTransfer {
        let (group, to, context) = self.locate(to);
        EngineTransfer(engine::send(group.peer(to), Envelope { context, ..self.envelope }, data))
    }

    fn multicast(&self, to: impl Iterator<Item = Rank>, data: Buffer) -> EngineTransfer {
        let mut peers = SmallVec::<[PeerId; 128]>::new();
        peers.extend(to.map(|rank| self.group.peer(rank)));
        EngineTransfer(engine::multicast(&peers, self.envelope, data))
    }

    #[inline(always)]
    fn receive(&self, from: Rank, into: Buffer) -> EngineTransfer {
        EngineTransfer(engine::receive(self.pattern(from), into))
    }

    #[inline(always)]
    fn receive_combined(&self, from: Rank, kernel: Kernel, side: Side, operand: Span, out: Span) -> EngineTransfer {
        let combine = Combine { kernel, operand: operand.start(), incoming_first: side == Side::Left };
        EngineTransfer(engine::receive_combined(self.pattern(from), combine, out.into()))
    }

    #[inline(always)]
    fn neighbors(&self) -> Option<&Neighbors> {
        self.comm?.topology().map(|topology| topology.neighbors())
    }

    #[inline(always)]
    fn blocking_call(&self) -> Option<NonZeroU64> {
        self.blocking_call
    }

    #[inline(always)]
    fn interruption(&self) -> Option<Error> {
        engine::damage::closure(self.envelope.context)
    }

    fn boards(&self) -> Option<&Boards> {
        engine::board::boards()
    }

    #[inline(always)]
    fn linger(&self, is_over: impl FnMut() -> bool, members: usize, is_last_on: impl FnOnce(u32) -> bool) -> bool {
        engine::board::linger(is_over, |cpu| engine::board::is_whole_node(members) && is_last_on(cpu))
    }

    fn wait(&self, is_over: &mut dyn FnMut() -> bool) {
        engine::board::wait(self.envelope.context, is_over);
    }

    #[inline(always)]
    fn wake(&self, ranks: impl Iterator<Item = Rank>) {
        engine::board::wake_peers(ranks.map(|rank| self.group.peer(rank)));
    }
}

pub struct EngineTransfer(engine::Transfer);

impl Future for EngineTransfer {
    type Output = Result<usize>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<usize>> {
        Pin::new(&mut self.0).poll(context).map_ok(|status| status.bytes as usize)
    }
}
