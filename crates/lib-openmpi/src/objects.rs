//! Handles in C. A predefined one is the address of an exported object; any other is an odd number.
//!
//! The loader moves the objects that a program names into that program, so their addresses follow no pattern. Nor can
//! a handle be followed to read a tag: an argument that the call ignores may be anything. Hence a hash table.

use std::sync::LazyLock;

use crate::generated;

/// An object's contents are never used. The size is the one that programs were linked with.
#[repr(C, align(16))]
pub struct Object<const SIZE: usize>(pub [u8; SIZE]);

/// Takes `symbol: size = handle` from the generator.
macro_rules! objects {
    ($($symbol:ident: $size:literal = $handle:literal,)+) => {
        variables!($($symbol: objects::Object<$size> = objects::Object([0; $size])),+);

        pub fn all_objects() -> Vec<(i64, i64)> {
            vec![$((&raw const $symbol as i64, $handle)),+]
        }

        #[inline(always)]
        pub fn object_of(handle: i64) -> i64 {
            match handle {
                $($handle => &raw const $symbol as i64,)+
                _ => 0,
            }
        }
    };
}

const SLOTS: usize = 1024;
const FIRST_USER_HANDLE: i64 = 4096;

/// Pairs of address and handle, by open addressing. An empty slot is zero, which is no valid handle.
static BY_ADDRESS: LazyLock<Box<[(i64, i64); SLOTS]>> = LazyLock::new(|| {
    let mut table = Box::new([(0, 0); SLOTS]);
    for (address, handle) in generated::all_objects() {
        table[slot(&table, address)] = (address, handle);
    }
    table
});

#[inline(always)]
fn slot(table: &[(i64, i64); SLOTS], address: i64) -> usize {
    // No object is smaller than 256 bytes, so neighbours get different slots.
    let mut slot = (address as usize >> 8) % SLOTS;
    while table[slot].0 != address && table[slot].0 != 0 {
        slot = (slot + 1) % SLOTS;
    }
    slot
}

#[inline(always)]
pub fn decode(value: i64) -> i64 {
    if value & 1 == 1 {
        return value >> 1;
    }
    let table = &**BY_ADDRESS;
    table[slot(table, value)].1
}

#[inline(always)]
pub fn encode(handle: i64) -> i64 {
    if handle < FIRST_USER_HANDLE { generated::object_of(handle) } else { handle << 1 | 1 }
}
