//! What the crate of a library is made from.

pub use crate::caller::{Abi, Caller, Language, StatusLayout};
pub use crate::{Domain, Limit, export, shims};

/// What a value that means nothing in its domain is decoded to. No domain has it, and it is not a rank or a tag.
pub const INVALID: i64 = -32765;

/// Translates a set of flags, given as pairs of old and new bits. An unknown flag stays unknown.
pub fn translate_bits(value: i64, pairs: &[(i64, i64)]) -> i64 {
    const UNKNOWN_FLAG: i64 = 1 << 30;
    let known = pairs.iter().fold(0, |known, pair| known | pair.0);
    let unknown = if value & !known == 0 { 0 } else { UNKNOWN_FLAG };
    pairs.iter().filter(|pair| value & pair.0 != 0).fold(unknown, |bits, pair| bits | pair.1)
}

/// Exports a function under several names.
///
/// Each is a jump. Ordinary functions would be merged or inlined, which defeats tools that replace one of the names.
#[macro_export]
macro_rules! export {
    ($target:ident: $($name:ident)+) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            core::arch::naked_asm!("jmp {}", sym $target);
            #[cfg(target_arch = "aarch64")]
            core::arch::naked_asm!("b {}", sym $target);
        }
    )+};
}
