//! What the crate of a library is made from.

pub use crate::caller::{Abi, Caller, Imitation, Language, StatusLayout};
pub use crate::fortran::{self, Fortran, FortranAbi, Sentinel};
pub use crate::{Domain, Limit, common_blocks, export, library, shims, variables};

/// Defines a library's callers and entry points, given its [`FortranAbi`].
#[macro_export]
macro_rules! library {
    ($abi:ident) => {
        #[allow(
            clippy::all,
            clippy::undocumented_unsafe_blocks,
            dead_code,
            unreachable_patterns,
            unused_imports,
            unused_parens
        )]
        mod generated {
            use super::*;

            const C: &Caller = &Caller { abi: &$abi, language: Language::C, large: false };
            const C_LARGE: &Caller = &Caller { large: true, ..*C };
            const FORTRAN: &Caller = &Caller { abi: &Fortran($abi), language: Language::Fortran, large: false };
            const FORTRAN_LARGE: &Caller = &Caller { large: true, ..*FORTRAN };
            const DESCRIPTORS: &Caller = &Caller { language: Language::FortranDescriptors, ..*FORTRAN };
            const DESCRIPTORS_LARGE: &Caller = &Caller { large: true, ..*DESCRIPTORS };

            include!(concat!(env!("OUT_DIR"), "/generated.rs"));
        }
    };
}

/// Exports variables: zeroed ones of a size in bytes, or ones that hold a value.
///
/// The loader may move one into the program, so the library must always ask for its address by name.
#[macro_export]
macro_rules! variables {
    ($($name:ident: [$size:literal]),+ $(,)?) => {
        $crate::variables!($($name: [u8; $size] = [0; $size]),+);
    };
    ($($name:ident: $type:ty = $value:expr),+ $(,)?) => {$(
        #[unsafe(no_mangle)]
        pub static mut $name: $type = $value;
    )+};
}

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
    ($target:path: $($name:ident)+) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            core::arch::naked_asm!("jmp {}", sym $target);
            #[cfg(target_arch = "aarch64")]
            core::arch::naked_asm!("b {}", sym $target);
        }
    )+};
}
