//! Arithmetic on every kind of element, including those that Rust has no type for.

use std::ops::{BitAnd, BitOr, BitXor};

use half::{bf16, f16};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Quad, X87DoubleExtended};

/// A type of which every bit pattern is a value. Integers wrap around.
pub trait Number: Copy {
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn less(self, other: Self) -> bool;
}

pub trait Real: Number {
    fn sub(self, other: Self) -> Self;
}

pub trait Bits:
    Number + Eq + From<bool> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    #[inline(always)]
    fn truth(self) -> bool {
        self != Self::from(false)
    }
}

impl<T> Bits for T where T: Number + Eq + From<bool> + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T> {}

macro_rules! number {
    ($($type:ty),+: |$a:ident, $b:ident| $add:expr, $mul:expr, $less:expr) => {$(
        impl Number for $type {
            #[inline(always)]
            fn add(self, $b: Self) -> Self {
                let $a = self;
                $add
            }

            #[inline(always)]
            fn mul(self, $b: Self) -> Self {
                let $a = self;
                $mul
            }

            #[inline(always)]
            fn less(self, $b: Self) -> bool {
                let $a = self;
                $less
            }
        }
    )+};
}

macro_rules! real {
    ($($type:ty),+: |$a:ident, $b:ident| $add:expr, $sub:expr, $mul:expr, $less:expr) => {$(
        number!($type: |$a, $b| $add, $mul, $less);

        impl Real for $type {
            #[inline(always)]
            fn sub(self, $b: Self) -> Self {
                let $a = self;
                $sub
            }
        }
    )+};
}

number!(i8, i16, i32, i64, i128, u8, u16, u32, u64, u128: |a, b| a.wrapping_add(b), a.wrapping_mul(b), a < b);
real!(f16, f32, f64: |a, b| a + b, a - b, a * b, a < b);
real!(bf16: |a, b| narrow(widen(a) + widen(b)), narrow(widen(a) - widen(b)), narrow(widen(a) * widen(b)),
    widen(a) < widen(b));
real!(F128: |a, b| F128::from((a.soft() + b.soft()).value), F128::from((a.soft() - b.soft()).value),
    F128::from((a.soft() * b.soft()).value), a.soft() < b.soft());
real!(F80: |a, b| extended!("faddp", +, a, b), extended!("fsubp", -, a, b), extended!("fmulp", *, a, b),
    a.soft() < b.soft());

/// Without the library's test for a signalling NaN, so that it is one vector shift.
#[inline(always)]
fn widen(number: bf16) -> f32 {
    f32::from_bits(u32::from(number.to_bits()) << 16)
}

/// Rounds to nearest, ties to even, with no branch. The low half of a NaN made from widened numbers is zero.
#[inline(always)]
fn narrow(number: f32) -> bf16 {
    let bits = number.to_bits();
    bf16::from_bits((bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16)
}

/// IEEE binary128.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct F128(u128);

impl F128 {
    fn soft(self) -> Quad {
        Quad::from_bits(self.0)
    }

    fn from(soft: Quad) -> Self {
        Self(soft.to_bits())
    }
}

/// x87 extended precision. The six bytes of padding are ignored in operands and zero in what arithmetic yields.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct F80(u128);

impl F80 {
    fn soft(self) -> X87DoubleExtended {
        X87DoubleExtended::from_bits(self.0 & ((1 << 80) - 1))
    }
}

#[cfg(target_arch = "x86_64")]
macro_rules! extended {
    ($instruction:literal, $operator:tt, $a:ident, $b:ident) => {{
        let mut result = F80(0);
        // SAFETY: this reads two locals and writes a third, and leaves the x87 stack empty as it found it.
        unsafe {
            std::arch::asm!(
                "fld tbyte ptr [{}]", "fld tbyte ptr [{}]", concat!($instruction, " st(1), st"), "fstp tbyte ptr [{}]",
                in(reg) &$a, in(reg) &$b, in(reg) &mut result,
                out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                options(nostack),
            );
        }
        result
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! extended {
    ($instruction:literal, $operator:tt, $a:ident, $b:ident) => {
        F80(($a.soft() $operator $b.soft()).value.to_bits())
    };
}

use extended;
