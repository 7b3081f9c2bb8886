//! Copying many blocks of one length, with a loop made for that length.
//!
//! The unsafe functions here need every source block to be readable and every destination block writable.

use std::mem::MaybeUninit;
use std::ptr;

use crate::simd;

/// Above this length the C library's copy is worth its call.
const LONG_BLOCK: usize = 1024;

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
    /// Calls `copy(from, to)` for each block of `len` bytes.
    fn each(self, len: usize, copy: impl Fn(*mut u8, *mut u8));
}

struct BothStrided {
    from: Strided,
    to: Strided,
    count: usize,
}

impl Places for BothStrided {
    #[inline(always)]
    fn each(self, _: usize, copy: impl Fn(*mut u8, *mut u8)) {
        let Self { mut from, mut to, count } = self;
        for _ in 0..count / 4 {
            for index in 0..4 {
                copy(from.skip(index).at, to.skip(index).at);
            }
            (from, to) = (from.skip(4), to.skip(4));
        }
        for index in 0..count % 4 {
            copy(from.skip(index).at, to.skip(index).at);
        }
    }
}

#[inline]
pub(crate) unsafe fn copy_strided(from: Strided, to: Strided, len: usize, count: usize) {
    // SAFETY: the caller vouches for the blocks.
    unsafe { copy(BothStrided { from, to, count }, len) }
}

#[inline]
pub(crate) unsafe fn copy(places: impl Places, len: usize) {
    simd::widest(
        #[inline(always)]
        // SAFETY: the caller vouches for the blocks, and each arm moves `len` bytes of each.
        move || unsafe {
            match len {
                1 => places.each(1, |from, to| exact::<1>(from, to)),
                2 => places.each(2, |from, to| exact::<2>(from, to)),
                3 => places.each(3, |from, to| ends::<2>(from, to, 3)),
                4 => places.each(4, |from, to| exact::<4>(from, to)),
                5..8 => places.each(len, |from, to| ends::<4>(from, to, len)),
                8 => places.each(8, |from, to| exact::<8>(from, to)),
                9..16 => places.each(len, |from, to| ends::<8>(from, to, len)),
                16 => places.each(16, |from, to| exact::<16>(from, to)),
                17..32 => places.each(len, |from, to| ends::<16>(from, to, len)),
                32 => places.each(32, |from, to| exact::<32>(from, to)),
                33..=64 => places.each(len, |from, to| ends::<32>(from, to, len)),
                65..=128 => places.each(len, |from, to| ends::<64>(from, to, len)),
                129..=LONG_BLOCK => places.each(len, |from, to| lines(from, to, len)),
                _ => places.each(len, |from, to| ptr::copy(from, to, len)),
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
            _ => ptr::copy(from, to, len),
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
