//! `libmpi_abi.so.1`: the standard ABI, whose values are those that the library uses inside.

use rankwire_abi::library::*;

struct Standard;

impl Abi for Standard {
    #[inline(always)]
    fn decode(&self, _: Domain, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn encode(&self, _: Domain, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn is_pointer(&self, _: Domain) -> bool {
        true
    }

    #[inline(always)]
    fn status(&self) -> StatusLayout {
        StatusLayout { size: 8, source: 0, bytes: 4, cancelled: Some(3) }
    }

    fn limit(&self, limit: Limit) -> usize {
        generated::limit(limit)
    }

    fn imitates(&self) -> Option<&'static str> {
        None
    }
}

const C: &Caller = &Caller { abi: &Standard, language: Language::C, large: false };
const C_LARGE: &Caller = &Caller { large: true, ..*C };
const FORTRAN: &Caller = C;

#[allow(clippy::all, clippy::undocumented_unsafe_blocks, dead_code, unused_parens)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}
