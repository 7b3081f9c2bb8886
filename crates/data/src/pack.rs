//! Walking a layout from any packed byte, down to the block copies.
//!
//! All functions here are unsafe for one reason: the user's bytes that they select, and as many packed bytes, must be
//! valid, and writable on the side that the [`Direction`] writes.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::blocks::{self, Axis, Grid, Mover, Places, Strided};
use crate::layout::Layout;
use crate::shape::{Form, Part, Run, Shape};
use crate::{copy, simd};

trait Direction {
    const PACKS: bool;

    /// Puts the two sides in the order (source, destination).
    #[inline(always)]
    fn order<T>(user: T, packed: T) -> (T, T) {
        if Self::PACKS { (user, packed) } else { (packed, user) }
    }

    #[inline(always)]
    fn axis(count: usize, user: isize, packed: isize) -> Axis {
        let (from, to) = Self::order(user, packed);
        Axis { count, from, to }
    }
}

struct Pack;
struct Unpack;

impl Direction for Pack {
    const PACKS: bool = true;
}

impl Direction for Unpack {
    const PACKS: bool = false;
}

/// Items of up to this many packed bytes are copied field by field, a batch of items at a time, so that each inner
/// loop has a fixed block size.
const SMALL_ITEM: usize = 512;
/// A batch spans about this much, so that it stays in the first-level cache from one field to the next.
const BATCH_BYTES: usize = 16 << 10;
/// A row of this many blocks is worth a loop of its own.
const LONG_ROW: usize = 8;
/// The columns of a matrix that are copied together, so that each cache line is fetched once.
const COLUMNS: usize = 8;
const LINE: usize = 64;
/// Up to this many packed bytes pass through the stack. They tend to be in another core's cache, and wide moves fetch
/// more of its lines at once: 1 KiB in blocks of 4 took 0.8 instead of 1.1 us. Longer ranges gained nothing.
const STAGED: usize = 2048;

/// Copies packed bytes `start..start + len` of the layout at `base` to `packed`.
#[inline(never)]
pub(crate) unsafe fn pack(layout: &Layout, base: *mut u8, start: usize, packed: *mut u8, len: usize) {
    let mut stage = MaybeUninit::<[u8; STAGED]>::uninit();
    // SAFETY: the contract is the same, and the stage is used only if it has the room.
    unsafe {
        if !(LINE..=STAGED).contains(&len) {
            return transfer::<Pack>(layout, base, start, packed, len);
        }
        transfer::<Pack>(layout, base, start, stage.as_mut_ptr().cast(), len);
        copy::bytes(stage.as_ptr().cast(), packed, len);
    }
}

/// The reverse of [`pack`].
#[inline(never)]
pub(crate) unsafe fn unpack(layout: &Layout, base: *mut u8, start: usize, packed: *const u8, len: usize) {
    let mut stage = MaybeUninit::<[u8; STAGED]>::uninit();
    // SAFETY: as in `pack`; this direction only reads `packed`.
    unsafe {
        if !(LINE..=STAGED).contains(&len) {
            return transfer::<Unpack>(layout, base, start, packed.cast_mut(), len);
        }
        copy::bytes(packed, stage.as_mut_ptr().cast(), len);
        transfer::<Unpack>(layout, base, start, stage.as_mut_ptr().cast(), len);
    }
}

unsafe fn transfer<D: Direction>(layout: &Layout, base: *mut u8, start: usize, packed: *mut u8, len: usize) {
    if len > 0 {
        // SAFETY: the caller vouches for these bytes.
        unsafe { array::<D>(&layout.item, Strided { at: base, stride: layout.extent }, start, packed, len) }
    }
}

/// A range of an array of items: the end of one item, whole ones, the start of another.
unsafe fn array<D: Direction>(item: &Shape, mut user: Strided, start: usize, mut packed: *mut u8, mut len: usize) {
    let (index, skip) = if start < item.size { (0, start) } else { (start / item.size, start % item.size) };
    user = user.skip(index);
    // SAFETY: the three parts make up the caller's range.
    unsafe {
        if skip > 0 || len <= item.size {
            let head = len.min(item.size - skip);
            range::<D>(item, user.at, skip, packed, head);
            if head == len {
                return;
            }
            (user, packed, len) = (user.skip(1), packed.add(head), len - head);
        }
        let (count, tail) = (len / item.size, len % item.size);
        items::<D>(item, user, Strided { at: packed, stride: item.size as isize }, count);
        if tail > 0 {
            range::<D>(item, user.skip(count).at, 0, packed.add(len - tail), tail);
        }
    }
}

/// `count` whole items.
unsafe fn items<D: Direction>(item: &Shape, user: Strided, packed: Strided, count: usize) {
    let batches = |size: usize| (0..count).step_by(size).map(move |first| (first, size.min(count - first)));
    let across = |count| D::axis(count, user.stride, packed.stride);
    let grid = |first: usize, rows: Axis, row: Axis, len: usize| {
        let (from, to) = D::order(user.skip(first).shifted(item.offset).at, packed.skip(first).at);
        // SAFETY: these are some of the caller's items.
        unsafe { blocks::copy(Grid { from, to, rows, row }, len) }
    };
    // SAFETY: each branch visits every item once.
    unsafe {
        match &item.form {
            Form::Run => {
                let first = user.shifted(item.offset);
                let done = if D::PACKS { blocks::squeeze(first, packed.at, item.size, count) } else { 0 };
                grid(done, Axis::SINGLE, across(count - done), item.size);
            }
            Form::Repeat { count: blocks, stride, item: block } if *blocks >= LONG_ROW && block.as_run().is_some() => {
                let along = D::axis(*blocks, *stride, block.size as isize);
                if count >= COLUMNS / 2 && user.stride.unsigned_abs() <= LINE / 2 && evicts_itself(*blocks, *stride) {
                    batches(COLUMNS).for_each(|(first, some)| grid(first, along, across(some), block.size));
                } else {
                    grid(0, across(count), along, block.size);
                }
            }
            _ if count >= 4 && item.size <= SMALL_ITEM => {
                let size = (BATCH_BYTES / user.stride.unsigned_abs().max(item.size)).max(16);
                batches(size).for_each(|(first, some)| fields::<D>(item, user.skip(first), packed.skip(first), some));
            }
            _ => {
                (0..count).for_each(|index| range::<D>(item, user.skip(index).at, 0, packed.skip(index).at, item.size))
            }
        }
    }
}

/// Whether the lines of so many blocks overflow the first-level cache, or the few of its 64 sets that they fall in.
fn evicts_itself(blocks: usize, stride: isize) -> bool {
    const LINES: usize = 512;
    let sharing = 1 << (stride.unsigned_abs() / LINE).trailing_zeros().min(6);
    stride.unsigned_abs() > LINE && blocks > LINES / sharing
}

/// `count` whole items: the first run of each, then the second of each, and so on.
unsafe fn fields<D: Direction>(item: &Shape, user: Strided, packed: Strided, count: usize) {
    let user = user.shifted(item.offset);
    let column = |offset: isize, start: usize, len: usize| {
        let (from, to) = D::order(user.shifted(offset).at, packed.shifted(start as isize).at);
        let row = D::axis(count, user.stride, packed.stride);
        // SAFETY: this is one run of each of the caller's items.
        unsafe { blocks::copy(Grid { from, to, rows: Axis::SINGLE, row }, len) }
    };
    let nested = |shape: &Shape, offset: isize, start: usize| {
        // SAFETY: this is one part of each of the caller's items.
        unsafe { fields::<D>(shape, user.shifted(offset), packed.shifted(start as isize), count) }
    };
    match &item.form {
        Form::Run => column(0, 0, item.size),
        Form::Repeat { count, stride, item } => {
            (0..*count).for_each(|i| nested(item, i as isize * stride, i * item.size))
        }
        Form::Blocks { len, offsets } => offsets.iter().enumerate().for_each(|(i, &at)| column(at, i * len, *len)),
        Form::Runs(runs) => {
            let mut start = 0;
            for run in runs.iter() {
                column(run.offset, start, run.end - start);
                start = run.end;
            }
        }
        Form::Sequence(parts) => parts.iter().for_each(|part| nested(&part.shape, 0, part.start)),
    }
}

/// A range, not empty, of one item.
unsafe fn range<D: Direction>(item: &Shape, origin: *mut u8, start: usize, packed: *mut u8, len: usize) {
    let user = origin.wrapping_offset(item.offset);
    // SAFETY: each branch visits the caller's range.
    unsafe {
        match &item.form {
            Form::Run => run::<D>(user.wrapping_add(start), packed, len),
            Form::Repeat { stride, item, .. } => {
                array::<D>(item, Strided { at: user, stride: *stride }, start, packed, len)
            }
            Form::Blocks { len: block, offsets } => listed::<D>(offsets, *block, user, start, packed, len),
            Form::Runs(list) => simd::widest(
                #[inline(always)]
                move || runs::<D>(list, user, start, packed, len),
            ),
            Form::Sequence(parts) => {
                let mut done = 0;
                for part in &parts[Part::holding(parts, start)..] {
                    let skip = start + done - part.start;
                    let some = (part.shape.size - skip).min(len - done);
                    range::<D>(&part.shape, user, skip, packed.add(done), some);
                    done += some;
                    if done == len {
                        break;
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn run<D: Direction>(user: *mut u8, packed: *mut u8, len: usize) {
    let (from, to) = D::order(user, packed);
    // SAFETY: the caller vouches for both sides.
    unsafe { blocks::copy_one(from, to, len) }
}

/// A range of runs of differing lengths.
#[inline(always)]
unsafe fn runs<D: Direction>(list: &[Run], user: *mut u8, start: usize, packed: *mut u8, len: usize) {
    let (first, first_start) = Run::holding(list, start);
    let (mut position, mut skip, end) = (start, start - first_start, start + len);
    for next in &list[first..] {
        let some = next.end.min(end) - position;
        // SAFETY: these bytes lie both in this run and in the caller's range.
        unsafe { run::<D>(user.wrapping_offset(next.offset).wrapping_add(skip), packed.add(position - start), some) };
        if next.end >= end {
            break;
        }
        (position, skip) = (next.end, 0);
    }
}

/// A range of blocks of one length: the end of one block, whole ones, the start of another.
unsafe fn listed<D: Direction>(
    offsets: &[isize],
    block: usize,
    user: *mut u8,
    start: usize,
    mut packed: *mut u8,
    mut len: usize,
) {
    let (mut offsets, skip) = (&offsets[start / block..], start % block);
    // SAFETY: the three parts make up the caller's range.
    unsafe {
        if skip > 0 {
            let head = len.min(block - skip);
            run::<D>(user.wrapping_offset(offsets[0]).wrapping_add(skip), packed, head);
            (offsets, packed, len) = (&offsets[1..], packed.add(head), len - head);
        }
        let (count, tail) = (len / block, len % block);
        blocks::copy(Listed::<D> { offsets: &offsets[..count], user, packed, direction: PhantomData }, block);
        if tail > 0 {
            run::<D>(user.wrapping_offset(offsets[count]), packed.add(len - tail), tail);
        }
    }
}

struct Listed<'a, D> {
    offsets: &'a [isize],
    user: *mut u8,
    packed: *mut u8,
    direction: PhantomData<D>,
}

impl<D: Direction> Places for Listed<'_, D> {
    #[inline(always)]
    unsafe fn each(self, len: usize, mover: impl Mover) {
        let Self { offsets, user, mut packed, .. } = self;
        let mut next = |offset: isize| {
            packed = packed.wrapping_add(len);
            D::order(user.wrapping_offset(offset), packed.wrapping_sub(len))
        };
        let (fours, rest) = offsets.as_chunks::<4>();
        // SAFETY: the caller vouches for the blocks.
        unsafe {
            for &[a, b, c, d] in fours {
                mover.four([next(a), next(b), next(c), next(d)]);
            }
            for &offset in rest {
                mover.one(next(offset));
            }
        }
    }
}
