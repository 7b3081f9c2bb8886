//! Who is calling: an ABI, a language, and the width of counts.

use crate::{Domain, Limit};

/// How one ABI represents things in one language. Inside, all values are those of the standard ABI.
pub trait Abi: Sync {
    /// Turns the caller's value into the standard ABI's. One that means nothing to the caller stays meaningless.
    fn decode(&self, domain: Domain, value: i64) -> i64;

    fn encode(&self, domain: Domain, value: i64) -> i64;

    /// Whether a handle of this domain is a pointer rather than an `int`.
    fn is_pointer(&self, domain: Domain) -> bool;

    fn status(&self) -> StatusLayout;

    /// The value of an `MPI_MAX_` constant in C.
    fn limit(&self, limit: Limit) -> usize;

    /// `None` for the standard ABI.
    fn imitates(&self) -> Option<Imitation>;
}

/// What the library whose ABI this is says of itself.
#[derive(Clone, Copy)]
pub struct Imitation {
    /// How its version text starts, by which some programs tell the ABI.
    pub banner: &'static str,
    /// The version of MPI in its header.
    pub version: (i32, i32),
}

/// Where the fields of a status are, counted in `int`s.
#[derive(Clone, Copy)]
pub struct StatusLayout {
    pub size: usize,
    /// The tag and the error follow it.
    pub source: usize,
    /// The low half of the count of bytes, which the high half follows.
    pub bytes: usize,
    /// `None`: the flag is the lowest bit of the high half.
    pub cancelled: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
    /// Fortran that passes each buffer as an array descriptor.
    FortranDescriptors,
}

pub struct Caller {
    pub abi: &'static dyn Abi,
    pub language: Language,
    pub large: bool,
}

impl Caller {
    /// Whether this is the large-count form of the procedure.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.large
    }

    #[inline(always)]
    pub fn is_fortran(&self) -> bool {
        self.language != Language::C
    }

    #[inline(always)]
    pub fn decode(&self, domain: Domain, value: i64) -> i64 {
        if domain == Domain::Plain { value } else { self.abi.decode(domain, value) }
    }

    #[inline(always)]
    pub fn encode(&self, domain: Domain, value: i64) -> i64 {
        if domain == Domain::Plain { value } else { self.abi.encode(domain, value) }
    }

    pub fn error_code(&self, code: i32) -> i32 {
        self.encode(Domain::Error, code.into()) as i32
    }

    /// How many characters a string of that kind may have. C's limits count the terminator.
    pub fn longest(&self, limit: Limit) -> usize {
        self.abi.limit(limit) - 1
    }
}
