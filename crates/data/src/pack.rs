//! Walking a layout from any packed byte, down to the block copies.
//!
//! All functions here are unsafe for one reason: the user's bytes that they select, and as many packed bytes, must be
//! valid, and writable on the side that the [`Direction`] writes.

use std::marker::PhantomData;

use crate::blocks::{self, Places, Strided};
use crate::layout::Layout;
use crate::shape::{Form, Part, Run, Shape};
use crate::simd;

pub(crate) trait Direction {
    /// Puts the two sides in the order (source, destination).
    fn order<T>(user: T, packed: T) -> (T, T);
}

pub(crate) struct Pack;
pub(crate) struct Unpack;

impl Direction for Pack {
    #[inline(always)]
    fn order<T>(user: T, packed: T) -> (T, T) {
        (user, packed)
    }
}

impl Direction for Unpack {
    #[inline(always)]
    fn order<T>(user: T, packed: T) -> (T, T) {
        (packed, user)
    }
}

/// Items of up to this many packed bytes are copied field by field, a batch of items at a time, so that each inner
/// loop has a fixed block size.
const SMALL_ITEM: usize = 512;
/// The items of a batch stay in the first-level cache from one field to the next.
const BATCH: usize = 32;

/// Moves packed bytes `start..start + len` of the layout at `base` to or from `packed`.
pub(crate) unsafe fn transfer<D: Direction>(layout: &Layout, base: *mut u8, start: usize, packed: *mut u8, len: usize) {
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
    // SAFETY: each branch visits every item once.
    unsafe {
        if item.as_run().is_some() {
            fields::<D>(item, user, packed, count);
        } else if count >= 4 && is_record(item) {
            for first in (0..count).step_by(BATCH) {
                fields::<D>(item, user.skip(first), packed.skip(first), BATCH.min(count - first));
            }
        } else {
            for index in 0..count {
                range::<D>(item, user.skip(index).at, 0, packed.skip(index).at, item.size);
            }
        }
    }
}

/// Whether loops across items beat the loops inside one.
fn is_record(item: &Shape) -> bool {
    match &item.form {
        Form::Repeat { count, .. } if *count >= BATCH / 2 => false,
        Form::Blocks { offsets, .. } if offsets.len() >= BATCH / 2 => false,
        _ => item.size <= SMALL_ITEM,
    }
}

/// `count` whole items: the first run of each, then the second of each, and so on.
unsafe fn fields<D: Direction>(item: &Shape, user: Strided, packed: Strided, count: usize) {
    let user = user.shifted(item.offset);
    let column = |offset: isize, start: usize, len: usize| {
        let (from, to) = D::order(user.shifted(offset), packed.shifted(start as isize));
        // SAFETY: this is one run of each of the caller's items.
        unsafe { blocks::copy_strided(from, to, len, count) }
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
                || runs::<D>(list, user, start, packed, len),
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
    fn each(self, len: usize, copy: impl Fn(*mut u8, *mut u8)) {
        for (index, &offset) in self.offsets.iter().enumerate() {
            let (from, to) = D::order(self.user.wrapping_offset(offset), self.packed.wrapping_add(index * len));
            copy(from, to);
        }
    }
}
