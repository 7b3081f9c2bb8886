//! `libmpi.so.12`: the ABI of MPICH, Intel MPI, MVAPICH and Cray MPICH.

use rankwire_abi::library::*;

struct Mpich;

impl Abi for Mpich {
    #[inline(always)]
    fn decode(&self, domain: Domain, value: i64) -> i64 {
        generated::to_standard(domain, value)
    }

    #[inline(always)]
    fn encode(&self, domain: Domain, value: i64) -> i64 {
        generated::from_standard(domain, value)
    }

    #[inline(always)]
    fn is_pointer(&self, domain: Domain) -> bool {
        domain == Domain::File
    }

    #[inline(always)]
    fn status(&self) -> StatusLayout {
        StatusLayout { size: 5, source: 2, bytes: 0, cancelled: None }
    }

    fn limit(&self, limit: Limit) -> usize {
        generated::limit(limit)
    }

    fn imitates(&self) -> Option<&'static str> {
        Some("MPICH Version:      5.0.2\n")
    }
}

const C: &Caller = &Caller { abi: &Mpich, language: Language::C, large: false };
const C_LARGE: &Caller = &Caller { large: true, ..*C };
const FORTRAN: &Caller = C;

#[allow(clippy::all, clippy::undocumented_unsafe_blocks, dead_code, unused_parens)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}
