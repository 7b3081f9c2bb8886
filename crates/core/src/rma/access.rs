//! The operations: their checks, and the choice between doing one here and sending it.

use super::remote::{Order, Verb};
use super::update::{Update, WIDEST_COMPARED};
use super::{Flavor, Member, Window};
use crate::datatype::{Datatype, Predefined};
use crate::engine::active::reading;
use crate::op::Op;
use crate::request::Request;
use crate::{Error, Rank, Result, ensure, error};
use rankwire_data::{Buffer, Layout, copy};
use std::sync::Arc;

/// The elements of a window that an operation is aimed at.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// `None` is `MPI_PROC_NULL`.
    pub rank: Option<Rank>,
    pub displacement: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
}

/// A buffer, with the datatype that says what its elements are.
#[derive(Clone, Copy)]
pub struct Elements<'a>(pub &'a Buffer, pub &'a Datatype);

/// How the program learns that an operation's buffers are free.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    /// From a later synchronisation. The request that the operation gives means nothing, and needs no ending.
    Epoch,
    Request,
}

/// A target that has been checked.
#[derive(Clone, Copy)]
struct Spot<'a> {
    rank: Rank,
    member: &'a Member,
    /// From the window's base to the first byte, or to the layout's origin if there is a layout.
    offset: isize,
    layout: Option<&'a Arc<Layout>>,
    len: usize,
}

/// The bytes that a [`Spot`] stands for, given the base of its window.
///
/// # Safety
/// They must be valid whenever the buffer is used.
#[inline(always)]
pub(super) unsafe fn bytes_at(base: *mut u8, offset: isize, layout: Option<&Arc<Layout>>, len: usize) -> Buffer {
    let start = base.wrapping_offset(offset);
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(layout) = layout { Buffer::laid_out(start, layout, len) } else { Buffer::contiguous(start, len) }
    }
}

impl Spot<'_> {
    /// The bytes of a direct target.
    #[inline(always)]
    fn mapped(&self) -> Buffer {
        debug_assert!(self.member.direct);
        // SAFETY: `locate` found them within a segment that the window keeps mapped.
        unsafe { bytes_at(self.member.segment.base, self.offset, self.layout, self.len) }
    }

    /// The part that `len` bytes from the origin fill.
    #[inline(always)]
    fn filled_by(self, len: usize) -> Result<Self> {
        ensure!(len <= self.len, Truncate, "the origin's {len} bytes do not fit the target's {}", self.len);
        Ok(Self { len, ..self })
    }

    #[inline(always)]
    fn check_room_in(&self, buffer: &Buffer) -> Result<()> {
        let (len, room) = (self.len, buffer.len());
        ensure!(len <= room, Truncate, "the target's {len} bytes do not fit the buffer of {room}");
        Ok(())
    }
}

impl Window {
    #[inline(always)]
    pub fn put(&self, origin: &Buffer, target: Target<'_>, completion: Completion) -> Result<Request> {
        let Some(spot) = self.locate(target)? else { return Ok(Request::COMPLETE) };
        let spot = spot.filled_by(origin.len())?;
        if !spot.member.direct {
            return Ok(self.send(Verb::Put, spot, 0, origin, None, completion));
        }
        copy(origin, &spot.mapped());
        Ok(self.done(completion))
    }

    #[inline(always)]
    pub fn get(&self, origin: &Buffer, target: Target<'_>, completion: Completion) -> Result<Request> {
        let Some(spot) = self.locate(target)? else { return Ok(Request::COMPLETE) };
        spot.check_room_in(origin)?;
        if !spot.member.direct {
            return Ok(self.send(Verb::Get, spot, 0, &Buffer::empty(), Some(origin), completion));
        }
        copy(&spot.mapped(), origin);
        Ok(self.done(completion))
    }

    #[inline(always)]
    pub fn accumulate(
        &self,
        origin: Elements<'_>,
        target: Target<'_>,
        op: &Op,
        completion: Completion,
    ) -> Result<Request> {
        let update = Update::new(op, target.datatype)?;
        ensure!(!update.only_reads(), Op, "MPI_NO_OP is only for the operations that fetch");
        origin.check_like(target)?;
        let Some(spot) = self.locate(target)? else { return Ok(Request::COMPLETE) };
        Ok(self.update(spot.filled_by(origin.0.len())?, update, origin.0, None, completion))
    }

    /// The origin is not asked for if the operation is `MPI_NO_OP`.
    #[inline(always)]
    pub fn get_accumulate<'a>(
        &self,
        origin: impl FnOnce() -> Result<(Buffer, &'a Datatype)>,
        result: Elements<'_>,
        target: Target<'_>,
        op: &Op,
        completion: Completion,
    ) -> Result<Request> {
        let update = Update::new(op, target.datatype)?;
        let (origin, datatype) = if update.only_reads() { (Buffer::empty(), target.datatype) } else { origin()? };
        Elements(&origin, datatype).check_like(target)?;
        result.check_like(target)?;
        let Some(spot) = self.locate(target)? else { return Ok(Request::COMPLETE) };
        spot.check_room_in(result.0)?;
        if !update.only_reads() && origin.len() != spot.len {
            return self.update_part(spot, update, &origin.clone(), &result.0.clone(), completion);
        }
        Ok(self.update(spot, update, &origin, Some(result.0), completion))
    }

    /// All three buffers, like the target, are one element.
    #[inline(always)]
    pub fn compare_and_swap(&self, new: &Buffer, expected: &Buffer, result: &Buffer, target: Target<'_>) -> Result<()> {
        let update = Update::compare(target.datatype)?;
        let Some(spot) = self.locate(target)? else { return Ok(()) };
        let (size, mut both) = (update.element_size(), [0; 2 * WIDEST_COMPARED]);
        ensure!(
            [new.len(), expected.len(), result.len(), spot.len] == [size; 4],
            Count,
            "one element is swapped at a time"
        );
        new.pack(0, &mut both[..size]);
        expected.pack(0, &mut both[size..2 * size]);
        // SAFETY: an operand this short is copied if it cannot be used at once.
        self.update(spot, update, &unsafe { reading(&both[..2 * size]) }, Some(result), Completion::Epoch);
        Ok(())
    }

    /// Fetches all of a target and updates its start, which the second step fetches again.
    #[cold]
    fn update_part(
        &self,
        spot: Spot<'_>,
        update: &Update,
        operand: &Buffer,
        result: &Buffer,
        completion: Completion,
    ) -> Result<Request> {
        let part = spot.filled_by(operand.len())?;
        let first = if operand.is_empty() { completion } else { Completion::Epoch };
        let fetched = self.update(spot, update.keeping(), &Buffer::empty(), Some(result), first);
        Ok(if operand.is_empty() { fetched } else { self.update(part, update, operand, Some(result), completion) })
    }

    #[inline(always)]
    fn update(
        &self,
        spot: Spot<'_>,
        update: &Update,
        operand: &Buffer,
        result: Option<&Buffer>,
        completion: Completion,
    ) -> Request {
        if !spot.member.direct {
            let verb = match result {
                None => Verb::Accumulate,
                Some(_) if update.only_reads() => Verb::AtomicGet,
                Some(_) => Verb::GetAccumulate,
            };
            return self.send(verb, spot, update.code(), operand, result, completion);
        }
        update.apply(&spot.member.station().arbiter, self.comm.rank(), &spot.mapped(), operand, result);
        self.done(completion)
    }

    /// The request of an operation that this process has carried out itself.
    #[inline(always)]
    fn done(&self, completion: Completion) -> Request {
        if completion == Completion::Request {
            self.let_others_on();
        }
        Request::COMPLETE
    }

    /// The order has copies of the buffers, so that the caller's can stay in registers: see [`Buffer::aside`].
    #[inline(always)]
    fn send(
        &self,
        verb: Verb,
        spot: Spot<'_>,
        update: u16,
        operand: &Buffer,
        result: Option<&Buffer>,
        completion: Completion,
    ) -> Request {
        let Spot { rank, offset, layout, len, .. } = spot;
        let (operand, result) = (operand.clone(), result.cloned());
        self.send_order(&Order { verb, rank, offset, layout, len, update, operand, result }, completion)
    }

    #[inline(never)]
    fn send_order(&self, order: &Order<'_>, completion: Completion) -> Request {
        if order.len == 0 {
            return Request::COMPLETE;
        }
        let (rank, owner) = (order.rank, (completion == Completion::Request).then(|| self.handle()));
        let (request, congested) =
            self.agent(|agent, channel| (agent.send(channel, order, owner), agent.is_congested(channel, rank)));
        if congested {
            // The next synchronisation reports a failure.
            _ = self.wait_for(|agent, channel| (!agent.is_congested(channel, rank)).then_some(()));
        }
        request
    }

    /// `None` for `MPI_PROC_NULL`. Only the target can tell what a dynamic window holds.
    #[inline(always)]
    fn locate<'a>(&'a self, target: Target<'a>) -> Result<Option<Spot<'a>>> {
        let Target { rank, displacement, count, datatype } = target;
        let (layout, len) = (datatype.layout()?, datatype.packed_size(count)?);
        let Some(rank) = rank else { return Ok(None) };
        let member = self.admit(rank)?;
        let offset = displacement as i128 * member.segment.unit as i128;
        let run = layout.as_run(len);
        if self.flavor != Flavor::Dynamic {
            ensure!(displacement >= 0, Disp, "the displacement is {displacement}, which is not 0 or more");
            let (first, end) =
                run.map_or_else(|| bounds(datatype, count), |run| (run as i128, run as i128 + len as i128));
            if len != 0 && (offset + first < 0 || offset + end > member.segment.size as i128) {
                return Err(outside(rank, offset + first, offset + end, member.segment.size));
            }
        }
        let offset = (offset as isize).wrapping_add(run.unwrap_or(0));
        Ok(Some(Spot { rank, member, offset, layout: run.is_none().then_some(layout), len }))
    }
}

/// Short contiguous data needs no call.
#[inline(always)]
fn copy(from: &Buffer, to: &Buffer) {
    match (from.as_contiguous(), to.as_contiguous()) {
        (Some(source), Some(place)) if from.len() <= 32 && source.addr().abs_diff(place.addr()) >= 32 => {
            // SAFETY: callers have checked that the bytes fit, and they do not overlap.
            unsafe { copy::bytes(source, place, from.len()) }
        }
        _ => to.aside(|to| from.aside(|from| to.copy_from(from))),
    }
}

/// The offsets of the lowest byte of some items and of the end of the highest.
fn bounds(datatype: &Datatype, count: usize) -> (i128, i128) {
    let (first, last) = (datatype.true_lb() as i128, (count as i128 - 1) * datatype.extent() as i128);
    (first + last.min(0), first + last.max(0) + datatype.true_extent() as i128)
}

#[cold]
fn outside(rank: Rank, first: i128, end: i128, size: usize) -> Error {
    error!(RmaRange, "bytes {first} to {} are not all within the {size} that rank {} exposes", end - 1, rank.0)
}

impl Elements<'_> {
    /// Checks that these are elements of the target's kind.
    #[inline(always)]
    fn check_like(self, target: Target<'_>) -> Result<()> {
        let same = std::ptr::eq(self.1, target.datatype) || self.0.is_empty();
        if same { Ok(()) } else { check_stored_alike(self.1.uniform(), target.datatype.uniform()) }
    }
}

/// Programs mix names for one kind of number, such as `MPI_LONG` and `MPI_INT64_T`, and signs where it does not matter.
#[inline(never)]
fn check_stored_alike(ours: Option<&Predefined>, theirs: Option<&Predefined>) -> Result<()> {
    let name = |row: Option<&Predefined>| row.map_or("several types", |row| row.name);
    let form = |row: &Predefined| (row.size(), row.element().filter(|_| !super::update::is_integer(row)));
    let alike = ours.map(form) == theirs.map(form);
    ensure!(alike, Type, "the buffer is made of {}, but the target of {}", name(ours), name(theirs));
    Ok(())
}
