//! Numbers in the external32 representation: big-endian, with binary128 for `long double`.

use rustc_apfloat::ieee::{Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::Element;
use crate::simd;

const _: () = assert!(cfg!(target_endian = "little"), "the conversions assume a little-endian machine");

impl Element {
    /// Converts each number in `native`, filling `external`. If that is shorter, integers keep their low bytes.
    pub fn encode(self, native: &[u8], external: &mut [u8]) {
        if self == Self::F80 {
            return each(native, external, |number: [u8; 16]| {
                let number = X87DoubleExtended::from_bits(u128::from_le_bytes(number) & ((1 << 80) - 1));
                let wide: Quad = number.convert(&mut false).value;
                wide.to_bits().to_be_bytes()
            });
        }
        match (self.size(), native.len() == external.len()) {
            (size, true) => reverse(size, native, external),
            (8, false) => each(native, external, |number| (u64::from_le_bytes(number) as u32).to_be_bytes()),
            (_, false) => each(native, external, |number| (u32::from_le_bytes(number) as u16).to_be_bytes()),
        }
    }

    /// Converts each number in `external`, filling `native`, which may be twice as long for integers.
    pub fn decode(self, external: &[u8], native: &mut [u8]) {
        match (self, native.len() == external.len()) {
            (Self::F80, _) => each(external, native, |number| {
                let narrow: X87DoubleExtended = Quad::from_bits(u128::from_be_bytes(number)).convert(&mut false).value;
                narrow.to_bits().to_le_bytes()
            }),
            (_, true) => reverse(self.size(), external, native),
            (Self::I64, false) => each(external, native, |number| i64::from(i32::from_be_bytes(number)).to_le_bytes()),
            (Self::U64, false) => each(external, native, |number| u64::from(u32::from_be_bytes(number)).to_le_bytes()),
            (_, false) => each(external, native, |number| u32::from(u16::from_be_bytes(number)).to_le_bytes()),
        }
    }
}

fn reverse(size: usize, from: &[u8], to: &mut [u8]) {
    match size {
        1 => to.copy_from_slice(from),
        2 => each(from, to, |number| u16::from_le_bytes(number).to_be_bytes()),
        4 => each(from, to, |number| u32::from_le_bytes(number).to_be_bytes()),
        8 => each(from, to, |number| u64::from_le_bytes(number).to_be_bytes()),
        _ => each(from, to, |number| u128::from_le_bytes(number).to_be_bytes()),
    }
}

#[inline(always)]
fn each<const FROM: usize, const TO: usize>(from: &[u8], to: &mut [u8], convert: impl Fn([u8; FROM]) -> [u8; TO]) {
    let (from, to) = (from.as_chunks().0, to.as_chunks_mut().0);
    assert_eq!(from.len(), to.len(), "the two sides hold different numbers of elements");
    simd::widest(
        #[inline(always)]
        || from.iter().zip(to).for_each(|(from, to)| *to = convert(*from)),
    );
}
