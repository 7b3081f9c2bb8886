//! The loops behind the kernels. Each has the contract of [`Kernel::apply`](super::Kernel::apply).
//!
//! `N` is how many elements one step loads, combines and stores. Loading them all first lets the compiler use vectors
//! although the output may be an input.

use std::ptr;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::Operation;
use super::numbers::{Bits, Number, Real};
use crate::simd;

pub type Function = unsafe fn(left: *const u8, right: *const u8, out: *mut u8, bytes: usize);

/// Makes the [`Function`] that applies a closure to each pair of elements.
macro_rules! elementwise {
    ($element:ty, $step:tt, $combine:expr) => {
        // SAFETY: the contract is the same.
        |left, right, out, bytes| unsafe { each::<$element, $step>(left, right, out, bytes, $combine) }
    };
}

#[inline(always)]
unsafe fn each<T: Copy, const N: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
    combine: impl Fn(T, T) -> T + Copy,
) {
    // SAFETY: the steps and then the single elements cover the caller's `bytes` once.
    unsafe {
        let done = if N > 1 { bytes - bytes % size_of::<[T; N]>() } else { 0 };
        if done > 0 {
            simd::widest(
                #[inline(always)]
                move || steps::<T, N>(left, right, out, done, combine),
            );
        }
        steps::<T, 1>(left.wrapping_add(done), right.wrapping_add(done), out.wrapping_add(done), bytes - done, combine);
    }
}

#[inline(always)]
unsafe fn steps<T: Copy, const N: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
    combine: impl Fn(T, T) -> T,
) {
    let (left, right, out) = (left.cast::<[T; N]>(), right.cast::<[T; N]>(), out.cast::<[T; N]>());
    for step in 0..bytes / size_of::<[T; N]>() {
        // SAFETY: this step lies within `bytes`, and all bit patterns are numbers.
        unsafe {
            let (mut a, b) = (left.add(step).read_unaligned(), right.add(step).read_unaligned());
            for lane in 0..N {
                a[lane] = combine(a[lane], b[lane]);
            }
            out.add(step).write_unaligned(a);
        }
    }
}

#[inline(always)]
fn min<T: Number>(a: T, b: T) -> T {
    if a.less(b) { a } else { b }
}

#[inline(always)]
fn max<T: Number>(a: T, b: T) -> T {
    if b.less(a) { a } else { b }
}

/// Only comparisons depend on the sign, so the rest is shared with the unsigned type `U`.
#[inline]
pub fn integer<T: Number, U: Bits, const N: usize>(operation: Operation) -> Option<Function> {
    Some(match operation {
        Operation::Min => elementwise!(T, N, min),
        Operation::Max => elementwise!(T, N, max),
        _ => return unsigned::<U, N>(operation),
    })
}

#[inline]
fn unsigned<U: Bits, const N: usize>(operation: Operation) -> Option<Function> {
    Some(match operation {
        Operation::Sum => elementwise!(U, N, U::add),
        Operation::Product => elementwise!(U, N, U::mul),
        Operation::BitAnd => elementwise!(U, N, |a, b| a & b),
        Operation::BitOr => elementwise!(U, N, |a, b| a | b),
        Operation::BitXor => elementwise!(U, N, |a, b| a ^ b),
        Operation::And => elementwise!(U, N, |a, b| U::from(a.truth() & b.truth())),
        Operation::Or => elementwise!(U, N, |a, b| U::from(a.truth() | b.truth())),
        Operation::Xor => elementwise!(U, N, |a, b| U::from(a.truth() ^ b.truth())),
        _ => return None,
    })
}

#[inline]
pub fn real<T: Real, const N: usize>(operation: Operation) -> Option<Function> {
    Some(match operation {
        Operation::Sum => elementwise!(T, N, T::add),
        Operation::Product => elementwise!(T, N, T::mul),
        Operation::Min => elementwise!(T, N, min),
        Operation::Max => elementwise!(T, N, max),
        _ => return None,
    })
}

pub fn half(operation: Operation) -> Option<Function> {
    // SAFETY: the contracts are the same.
    unsafe {
        Some(match operation {
            Operation::Sum => |left, right, out, bytes| widened(left, right, out, bytes, f32::add),
            Operation::Product => |left, right, out, bytes| widened(left, right, out, bytes, f32::mul),
            Operation::Min => |left, right, out, bytes| widened(left, right, out, bytes, min),
            Operation::Max => |left, right, out, bytes| widened(left, right, out, bytes, max),
            _ => return None,
        })
    }
}

/// Combines 16-bit floats as `f32`, converting many at a time. With over twice the digits, rounding twice is harmless.
#[inline(always)]
unsafe fn widened(left: *const u8, right: *const u8, out: *mut u8, bytes: usize, combine: impl Fn(f32, f32) -> f32) {
    const STEP: usize = 128;
    let (mut narrow, mut a, mut b) = ([f16::ZERO; STEP], [0.0; STEP], [0.0; STEP]);
    for start in (0..bytes).step_by(2 * STEP) {
        let count = STEP.min((bytes - start) / 2);
        let narrow = &mut narrow[..count];
        for (input, wide) in [(left, &mut a), (right, &mut b)] {
            // SAFETY: `count` elements are left in the input.
            unsafe { ptr::copy_nonoverlapping(input.add(start), narrow.as_mut_ptr().cast(), 2 * count) };
            narrow.convert_to_f32_slice(&mut wide[..count]);
        }
        a.iter_mut().zip(&b[..count]).for_each(|(a, &b)| *a = combine(*a, b));
        narrow.convert_from_f32_slice(&a[..count]);
        // SAFETY: `count` elements are left in the output.
        unsafe { ptr::copy_nonoverlapping(narrow.as_ptr().cast(), out.add(start), 2 * count) };
    }
}

pub unsafe fn complex_product<T: Real, const N: usize>(left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
    let product = |[a, b]: [T; 2], [c, d]: [T; 2]| [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))];
    // SAFETY: the contract is the same.
    unsafe { each::<[T; 2], N>(left, right, out, bytes, product) }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Located<V: Copy, I: Copy> {
    value: V,
    index: I,
}

impl<V: Number, I: Number> Located<V, I> {
    /// The pair whose value `wins`; of equal values, the one with the lower index.
    #[inline(always)]
    fn best(self, other: Self, wins: impl Fn(V, V) -> bool) -> Self {
        let ahead = wins(self.value, other.value) || (!wins(other.value, self.value) && self.index.less(other.index));
        if ahead { self } else { other }
    }
}

pub fn located<V: Number, I: Number>(operation: Operation) -> Option<Function> {
    Some(match operation {
        Operation::MinLoc => elementwise!(Located<V, I>, 1, |a, b| a.best(b, V::less)),
        Operation::MaxLoc => elementwise!(Located<V, I>, 1, |a, b| a.best(b, |x, y| y.less(x))),
        _ => return None,
    })
}

pub unsafe fn choose<const LEFT: bool>(left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
    let chosen = if LEFT { left } else { right };
    if chosen != out {
        // SAFETY: both are valid for `bytes`, and they overlap only if equal.
        unsafe { ptr::copy_nonoverlapping(chosen, out, bytes) }
    }
}
