//! The ranks among which an algorithm runs, numbered from 0 as *members*.
//!
//! An error does not stop an algorithm, for the others would wait for ever. It is noted, and from then on this rank
//! sends messages of the wrong length in place of what it would pass on, so everybody who depends on it fails too.

use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker, ready};

use rankwire_data::Buffer;
use smallvec::SmallVec;

use super::memory::{Scratch, Span};
use super::plan::{Fabric, Level, Plan};
use super::wire::{Side, Wire};
use crate::op::Reduction;
use crate::{Error, Rank, Result, error};

/// One operation under way on one rank.
pub struct Call<'a, W> {
    wire: W,
    plan: &'a Plan,
    /// The first error.
    fault: OnceLock<Error>,
}

impl<'a, W: Wire> Call<'a, W> {
    #[inline(always)]
    pub fn new(wire: W, plan: &'a Plan) -> Self {
        Self { wire, plan, fault: OnceLock::new() }
    }

    /// The whole group; of an intercommunicator, this side.
    #[inline(always)]
    pub fn everyone(&self) -> Team<'_, W> {
        Team { call: self, level: self.plan.whole() }
    }

    #[inline(always)]
    pub fn outcome(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |error| Err(error.clone()))
    }
}

pub struct Team<'a, W> {
    call: &'a Call<'a, W>,
    level: &'a Level,
}

impl<W> Clone for Team<'_, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<W> Copy for Team<'_, W> {}

/// Who is who.
impl<'a, W: Wire> Team<'a, W> {
    #[inline(always)]
    pub fn me(self) -> usize {
        self.level.me()
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.level.size()
    }

    #[inline(always)]
    pub fn fabric(self) -> Fabric {
        self.level.fabric()
    }

    /// The member `distance` places on, round the circle; `distance` is at most the size.
    #[inline(always)]
    pub fn after(self, distance: usize) -> usize {
        let member = self.me() + distance;
        if member < self.size() { member } else { member - self.size() }
    }

    #[inline(always)]
    pub fn before(self, distance: usize) -> usize {
        self.after(self.size() - distance)
    }

    /// All other members, beginning with the next, so that they do not all turn to the same one first.
    #[inline(always)]
    pub fn others(self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Send + use<'a, W> {
        (1..self.size()).map(move |distance| self.after(distance))
    }

    #[inline(always)]
    pub fn level(self) -> &'a Level {
        self.level
    }

    #[inline(always)]
    pub fn plan(self) -> &'a Plan {
        self.call.plan
    }

    #[inline(always)]
    pub fn wire(self) -> &'a W {
        &self.call.wire
    }

    /// Another team in the same operation.
    #[inline(always)]
    pub fn at(self, level: &'a Level) -> Self {
        Self { level, ..self }
    }

    /// The other side of an intercommunicator. This rank is no member of it.
    #[inline(always)]
    pub fn remote(self) -> Option<Self> {
        self.plan().remote().map(|level| self.at(level))
    }
}

/// Messages that an algorithm passes on or computes with. Their lengths must agree, and they spread failure.
impl<'a, W: Wire> Team<'a, W> {
    #[inline(always)]
    pub fn send(self, to: usize, data: impl Into<Buffer>) -> Step<'a, W> {
        self.deliver(to, self.unless_failed(data.into()))
    }

    #[inline(always)]
    pub fn multicast(self, to: impl Iterator<Item = usize>, data: impl Into<Buffer>) -> Step<'a, W> {
        let ranks = to.map(|member| self.level.rank(member));
        self.step(self.wire().multicast(ranks, self.unless_failed(data.into())), None)
    }

    #[inline(always)]
    pub fn send_to_others(self, data: impl Into<Buffer>) -> Step<'a, W> {
        if self.size() == 2 { self.send(self.me() ^ 1, data) } else { self.multicast(self.others(), data) }
    }

    #[inline(always)]
    pub fn receive(self, from: usize, into: impl Into<Buffer>) -> Step<'a, W> {
        let (from, into) = (self.level.rank(from), into.into());
        let expected = Some((from, into.len()));
        self.step(self.wire().receive(from, into), expected)
    }

    pub async fn exchange(self, to: usize, data: Buffer, from: usize, into: Buffer) {
        let sent = self.send(to, data);
        self.receive(from, into).await;
        sent.await;
    }

    #[inline(always)]
    fn unless_failed(self, data: Buffer) -> Buffer {
        if self.has_failed() { of_another_length(&data) } else { data }
    }
}

/// Messages straight from one user's buffer to another's. As between a send and a receive, the second may be longer:
/// the standard forbids it, but programs do it and other implementations let them.
impl<'a, W: Wire> Team<'a, W> {
    #[inline(always)]
    pub fn deliver(self, to: usize, data: Buffer) -> Step<'a, W> {
        self.step(self.wire().send(self.level.rank(to), data), None)
    }

    #[inline(always)]
    pub fn accept(self, from: usize, into: Buffer) -> Step<'a, W> {
        self.step(self.wire().receive(self.level.rank(from), into), None)
    }

    /// The same, to this rank itself.
    #[inline(always)]
    pub fn copy(self, from: &Buffer, to: &Buffer) {
        let (len, room) = (from.len(), to.len());
        if len > room {
            return self.fail(error!(Truncate, "this rank's own {len} bytes do not fit their place of {room} bytes"));
        }
        self.wire().copy(from, to);
    }
}

/// Reducing. `out` may be the same span as any other argument.
impl<'a, W: Wire> Team<'a, W> {
    #[inline(always)]
    pub fn assign(self, from: Span, out: Span) {
        if from != out {
            self.wire().copy(&from.into(), &out.into());
        }
    }

    /// `out` = `other` (op) `operand`, or the other way round if `side` is the right.
    #[inline(always)]
    pub fn combine(self, reduction: &Reduction, other: Span, side: Side, operand: Span, out: Span) {
        // After a failure an operand may be junk, which a user's function must not see.
        match side {
            _ if self.has_failed() => {}
            Side::Left => self.wire().combine(reduction, other, operand, out),
            Side::Right => self.wire().combine(reduction, operand, other, out),
        }
    }

    /// [`Self::combine`] with a message as the other operand.
    pub async fn fold(self, reduction: &Reduction, from: usize, side: Side, operand: Span, out: Span) {
        // The engine cuts messages at multiples of a cache line, which must not be inside an element.
        let kernel = reduction.kernel().filter(|kernel| kernel.element_size().is_power_of_two());
        if let Some(kernel) = kernel.filter(|_| !self.has_failed()) {
            let from = self.level.rank(from);
            let transfer = self.wire().receive_combined(from, kernel, side, operand, out);
            self.step(transfer, Some((from, out.len()))).await;
        } else {
            let mut scratch = Scratch::default();
            let incoming = scratch.span(out.len());
            self.receive(from, incoming).await;
            self.combine(reduction, incoming, side, operand, out);
        }
    }

    /// The member that comes in some turn when all are reduced one by one, and the side on which it goes. The mapping is
    /// its own inverse. A user's function overwrites its right operand, so for one the turns begin at the right.
    #[inline(always)]
    pub fn in_turn(self, reduction: &Reduction, turn: usize) -> (usize, Side) {
        if reduction.kernel().is_some() { (turn, Side::Right) } else { (self.size() - 1 - turn, Side::Left) }
    }

    /// Reduces the vectors of all members, each in its turn.
    pub async fn fold_all(self, reduction: &Reduction, mine: Span, out: Span) {
        let mut scratch = Scratch::default();
        let (first, my_turn) = (self.in_turn(reduction, 0).0, self.in_turn(reduction, self.me()).0);
        let (mut operand, mut so_far, mut next) = (mine, mine, my_turn + 1);
        if my_turn == 1 {
            self.fold(reduction, first, self.side_of(first), mine, out).await;
            so_far = out;
        } else if my_turn > 1 {
            if mine == out {
                operand = scratch.span(mine.len());
                self.assign(mine, operand);
            }
            self.receive(first, out).await;
            (so_far, next) = (out, 1);
        }
        for turn in next..self.size() {
            match self.in_turn(reduction, turn) {
                (_, side) if turn == my_turn => self.combine(reduction, operand, side, so_far, out),
                (member, side) => self.fold(reduction, member, side, so_far, out).await,
            }
            so_far = out;
        }
        self.assign(so_far, out);
    }

    #[inline(always)]
    pub fn side_of(self, member: usize) -> Side {
        if member < self.me() { Side::Left } else { Side::Right }
    }
}

impl<'a, W: Wire> Team<'a, W> {
    #[inline(always)]
    pub fn has_failed(self) -> bool {
        self.call.fault.get().is_some()
    }

    /// Notes the wire's [interruption](Wire::interruption), and says whether there is one.
    #[inline(always)]
    pub fn is_interrupted(self) -> bool {
        self.wire().interruption().map(|error| self.fail(error)).is_some()
    }

    /// Notes that a member has `len` bytes, or has failed, where this rank has `due`.
    #[cold]
    pub fn disagree(self, member: usize, len: Option<usize>, due: usize) {
        self.fail(wrong_length(self.plan(), self.level.rank(member), len.unwrap_or(0), due));
    }

    #[inline(always)]
    fn fail(self, error: Error) {
        fail(self.call, error);
    }

    #[inline(always)]
    fn step(self, transfer: W::Transfer, expected: Option<(Rank, usize)>) -> Step<'a, W> {
        Step { transfer: Some(transfer), expected, call: self.call }
    }
}

#[cold]
fn fail<W>(call: &Call<'_, W>, error: Error) {
    _ = call.fault.set(error);
}

#[cold]
fn of_another_length(data: &Buffer) -> Buffer {
    static BYTE: u8 = 0;
    // SAFETY: the byte lives for ever, and a send only reads it.
    unsafe { Buffer::contiguous((&raw const BYTE).cast_mut(), usize::from(data.is_empty())) }
}

#[cold]
fn wrong_length(plan: &Plan, from: Rank, len: usize, expected: usize) -> Error {
    let who = match from.index().checked_sub(plan.whole().size()) {
        Some(remote) => format!("remote rank {remote}"),
        None => format!("rank {}", from.0),
    };
    error!(
        Truncate,
        "{who} sent {len} bytes where {expected} were due: the ranks' counts or datatypes differ, or the call failed there"
    )
}

/// A transfer whose error, if any, becomes the operation's.
#[must_use = "dropping a step cancels it"]
pub struct Step<'a, W: Wire> {
    transfer: Option<W::Transfer>,
    expected: Option<(Rank, usize)>,
    call: &'a Call<'a, W>,
}

impl<W: Wire> Step<'_, W> {
    /// Looks without waiting.
    #[inline(always)]
    pub fn is_done(&mut self) -> bool {
        Pin::new(self).poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }
}

impl<W: Wire> Future for Step<'_, W> {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let Some(transfer) = &mut self.transfer else { return Poll::Ready(()) };
        match (ready!(Pin::new(transfer).poll(context)), self.expected) {
            (Ok(len), Some((from, due))) if len != due => fail(self.call, wrong_length(self.call.plan, from, len, due)),
            (Ok(_), _) => {}
            (Err(error), _) => fail(self.call, error),
        }
        self.transfer = None;
        Poll::Ready(())
    }
}

/// Steps that are under way together. Awaiting it awaits them all, and leaves it empty.
#[must_use = "dropping steps cancels them"]
pub struct Steps<'a, W: Wire>(SmallVec<[Step<'a, W>; 2]>);

impl<'a, W: Wire> Steps<'a, W> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(SmallVec::new())
    }

    #[inline(always)]
    pub fn push(&mut self, mut step: Step<'a, W>) {
        if !step.is_done() {
            self.0.push(step);
        }
    }
}

impl<W: Wire> Unpin for Steps<'_, W> {}

impl<W: Wire> Future for Steps<'_, W> {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        while let Some(step) = self.0.last_mut() {
            ready!(Pin::new(step).poll(context));
            self.0.pop();
        }
        Poll::Ready(())
    }
}
