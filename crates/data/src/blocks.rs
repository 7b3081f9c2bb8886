//! Copying many blocks of one length, with a loop made for that length.
//!
//! The unsafe functions here need every source block to be readable and every destination block writable.

use std::mem::MaybeUninit;

use crate::{copy, simd};

/// From this length on, a loop that aligns its stores is worth its call.
const LONG_BLOCK: usize = 512;

/// Evenly spaced addresses.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    pub at: *mut u8,
    pub stride: isize,
}

impl Strided {
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        self.shifted(self.stride.wrapping_mul(count as isize))
    }

    #[inline(always)]
    pub fn shifted(self, bytes: isize) -> Self {
        Self { at: self.at.wrapping_offset(bytes), ..self }
    }
}

/// Where some blocks come from and go to.
pub(crate) trait Places {
    /// Has `mover` copy each block of `len` bytes.
    unsafe fn each(self, len: usize, mover: impl Mover);
}

/// A block's source and its destination.
pub(crate) type Move = (*mut u8, *mut u8);

/// Copies blocks of one length.
pub(crate) trait Mover: Copy {
    unsafe fn one(self, block: Move);

    #[inline(always)]
    unsafe fn four(self, blocks: [Move; 4]) {
        for block in blocks {
            // SAFETY: the caller vouches for the block.
            unsafe { self.one(block) }
        }
    }
}

impl<F: Fn(*mut u8, *mut u8) + Copy> Mover for F {
    #[inline(always)]
    unsafe fn one(self, (from, to): Move) {
        self(from, to);
    }
}

/// Blocks that are one integer. Loads come before stores, for processors that may not let a load overtake a store.
#[derive(Clone, Copy)]
struct Word<T>(T);

impl<T: Copy> Mover for Word<T> {
    #[inline(always)]
    unsafe fn one(self, (from, to): Move) {
        // SAFETY: the caller vouches for the block.
        unsafe { to.cast::<MaybeUninit<T>>().write_unaligned(from.cast::<MaybeUninit<T>>().read_unaligned()) }
    }

    #[inline(always)]
    unsafe fn four(self, blocks: [Move; 4]) {
        // SAFETY: the caller vouches for the blocks.
        unsafe {
            let load = |index: usize| blocks[index].0.cast::<MaybeUninit<T>>().read_unaligned();
            let words = [load(0), load(1), load(2), load(3)];
            for index in 0..4 {
                blocks[index].1.cast::<MaybeUninit<T>>().write_unaligned(words[index]);
            }
        }
    }
}

/// A number of steps, and the size of one on each side.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub count: usize,
    pub from: isize,
    pub to: isize,
}

impl Axis {
    pub const SINGLE: Self = Self { count: 1, from: 0, to: 0 };
}

/// Rows of evenly spaced blocks.
pub(crate) struct Grid {
    pub from: *mut u8,
    pub to: *mut u8,
    pub rows: Axis,
    pub row: Axis,
}

impl Places for Grid {
    #[inline(always)]
    unsafe fn each(self, _: usize, mover: impl Mover) {
        let Self { from, to, rows, row } = self;
        for index in 0..rows.count as isize {
            let mut from = Strided { at: from.wrapping_offset(index.wrapping_mul(rows.from)), stride: row.from };
            let mut to = Strided { at: to.wrapping_offset(index.wrapping_mul(rows.to)), stride: row.to };
            let mut next = || {
                let block = (from.at, to.at);
                (from, to) = (from.skip(1), to.skip(1));
                block
            };
            // SAFETY: the caller vouches for the blocks.
            unsafe {
                for _ in 0..row.count / 4 {
                    mover.four([next(), next(), next(), next()]);
                }
                for _ in 0..row.count % 4 {
                    mover.one(next());
                }
            }
        }
    }
}

/// Packs the first of `count` tiny, closely spaced blocks a vector at a time, and says how many.
///
/// It also reads the gaps between them, which are too short to hold a page of their own.
#[inline]
pub(crate) unsafe fn squeeze(from: Strided, to: *mut u8, len: usize, count: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if (len as isize..=8).contains(&from.stride) && count >= 64 && is_x86_feature_detected!("ssse3") {
        #[target_feature(enable = "ssse3")]
        unsafe fn shuffle(from: *const u8, stride: usize, to: *mut u8, len: usize, count: usize) -> usize {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_shuffle_epi8, _mm_storeu_si128};
            let mut order = [0u8; 16];
            let (mut kept, mut blocks) = (0, 0);
            while blocks * stride + len <= 16 {
                (0..len).for_each(|byte| order[kept + byte] = (blocks * stride + byte) as u8);
                (kept, blocks) = (kept + len, blocks + 1);
            }
            let steps = (count - 16) / blocks;
            // SAFETY: 16 more blocks follow the last step, so its 16 bytes lie among the blocks on both sides.
            unsafe {
                let order = _mm_loadu_si128(order.as_ptr().cast());
                for step in 0..steps {
                    let vector = _mm_loadu_si128(from.add(step * blocks * stride).cast());
                    _mm_storeu_si128(to.add(step * kept).cast(), _mm_shuffle_epi8(vector, order));
                }
            }
            steps * blocks
        }
        // SAFETY: the processor has SSSE3, and the caller vouches for the blocks.
        return unsafe { shuffle(from.at, from.stride as usize, to, len, count) };
    }
    let _ = (from, to, len, count);
    0
}

pub(crate) unsafe fn copy(places: impl Places, len: usize) {
    simd::widest(
        #[inline(always)]
        // SAFETY: the caller vouches for the blocks, and each arm moves `len` bytes of each.
        move || unsafe {
            match len {
                1 => places.each(1, Word(0u8)),
                2 => places.each(2, Word(0u16)),
                3 => places.each(3, |from, to| ends::<2>(from, to, 3)),
                4 => places.each(4, Word(0u32)),
                5..8 => places.each(len, move |from, to| ends::<4>(from, to, len)),
                8 => places.each(8, Word(0u64)),
                9..16 => places.each(len, move |from, to| ends::<8>(from, to, len)),
                16 => places.each(16, |from, to| exact::<16>(from, to)),
                17..32 => places.each(len, move |from, to| ends::<16>(from, to, len)),
                32 => places.each(32, |from, to| exact::<32>(from, to)),
                33..=64 => places.each(len, move |from, to| ends::<32>(from, to, len)),
                65..=128 => places.each(len, move |from, to| ends::<64>(from, to, len)),
                129..LONG_BLOCK => places.each(len, move |from, to| lines(from, to, len)),
                _ => places.each(len, move |from: *mut u8, to| copy::bytes(from, to, len)),
            }
        },
    );
}

/// One block, with few branches to mispredict when the lengths vary.
#[inline(always)]
pub(crate) unsafe fn copy_one(from: *mut u8, to: *mut u8, len: usize) {
    // SAFETY: the caller vouches for the block, and each arm moves `len` bytes.
    unsafe {
        match len {
            8..=16 => ends::<8>(from, to, len),
            17..=32 => ends::<16>(from, to, len),
            33..=64 => ends::<32>(from, to, len),
            4..8 => ends::<4>(from, to, len),
            2..4 => ends::<2>(from, to, len),
            1 => exact::<1>(from, to),
            _ => copy::bytes(from, to, len),
        }
    }
}

#[inline(always)]
unsafe fn exact<const N: usize>(from: *mut u8, to: *mut u8) {
    // SAFETY: the caller vouches for `N` bytes, and the array needs no alignment.
    unsafe { to.cast::<MaybeUninit<[u8; N]>>().write(from.cast::<MaybeUninit<[u8; N]>>().read()) }
}

/// `N` to `2 * N` bytes, as two moves that overlap in the middle.
#[inline(always)]
unsafe fn ends<const N: usize>(from: *mut u8, to: *mut u8, len: usize) {
    // SAFETY: both moves lie within the `len` bytes.
    unsafe {
        exact::<N>(from, to);
        exact::<N>(from.add(len - N), to.add(len - N));
    }
}

/// At least 64 bytes.
#[inline(always)]
unsafe fn lines(from: *mut u8, to: *mut u8, len: usize) {
    // SAFETY: all moves lie within the `len` bytes.
    unsafe {
        for line in 0..(len - 1) / 64 {
            exact::<64>(from.add(line * 64), to.add(line * 64));
        }
        exact::<64>(from.add(len - 64), to.add(len - 64));
    }
}
