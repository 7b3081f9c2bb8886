//! What Fortran callers have in common, whatever the ABI.

mod section;
pub mod support;

pub(crate) use section::Section;

use crate::library::{Abi, Imitation, StatusLayout};
use crate::{Domain, Limit, constants};

/// What Fortran passes where C has a special pointer: a variable or a procedure that is known by its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sentinel {
    Bottom,
    InPlace,
    BufferAutomatic,
    StatusIgnore,
    StatusesIgnore,
    ErrcodesIgnore,
    Unweighted,
    WeightsEmpty,
    ArgvNull,
    ArgvsNull,
    ConversionFnNull,
    ConversionFnNullLarge,
}

/// A C ABI together with its Fortran side.
pub trait FortranAbi: Abi {
    /// Like [`Abi::decode`], for Fortran's integers.
    fn decode_integer(&self, domain: Domain, value: i64) -> i64;

    fn encode_integer(&self, domain: Domain, value: i64) -> i64;

    /// Where a sentinel is for `mpif.h` and the `mpi` module, and where for `mpi_f08`.
    fn addresses(&self, sentinel: Sentinel) -> [*const u8; 2];
}

/// The Fortran side of an ABI.
pub struct Fortran<A>(pub A);

impl<A: FortranAbi> Abi for Fortran<A> {
    #[inline(always)]
    fn decode(&self, domain: Domain, value: i64) -> i64 {
        let is = |sentinel| {
            let [old, new] = self.0.addresses(sentinel);
            value == old as i64 || value == new as i64
        };
        match domain {
            Domain::Buffer if is(Sentinel::Bottom) => constants::BOTTOM.into(),
            Domain::Buffer if is(Sentinel::InPlace) => constants::IN_PLACE.into(),
            Domain::Buffer if is(Sentinel::BufferAutomatic) => constants::BUFFER_AUTOMATIC.into(),
            Domain::Status if is(Sentinel::StatusIgnore) || is(Sentinel::StatusesIgnore) => 0,
            Domain::Array if is(Sentinel::ErrcodesIgnore) => constants::ERRCODES_IGNORE.into(),
            Domain::Array if is(Sentinel::Unweighted) => constants::UNWEIGHTED.into(),
            Domain::Array if is(Sentinel::WeightsEmpty) => constants::WEIGHTS_EMPTY.into(),
            Domain::Null if is(Sentinel::ArgvNull) || is(Sentinel::ArgvsNull) => 0,
            Domain::Null if is(Sentinel::ConversionFnNull) || is(Sentinel::ConversionFnNullLarge) => 0,
            Domain::Buffer | Domain::Status | Domain::Array | Domain::Null => value,
            _ => self.0.decode_integer(domain, value),
        }
    }

    #[inline(always)]
    fn encode(&self, domain: Domain, value: i64) -> i64 {
        match domain {
            Domain::Index if value >= 0 => value + 1,
            Domain::Buffer if value == constants::BUFFER_AUTOMATIC.into() => {
                self.0.addresses(Sentinel::BufferAutomatic)[1] as i64
            }
            Domain::Buffer => value,
            _ => self.0.encode_integer(domain, value),
        }
    }

    #[inline(always)]
    fn is_pointer(&self, _: Domain) -> bool {
        false
    }

    #[inline(always)]
    fn status(&self) -> StatusLayout {
        self.0.status()
    }

    fn limit(&self, limit: Limit) -> usize {
        self.0.limit(limit)
    }

    fn imitates(&self) -> Option<Imitation> {
        self.0.imitates()
    }
}

/// Defines one common block for each sentinel, named as in Open MPI, and `common_block`, which gives their addresses.
/// The argument is the size of a status in bytes.
#[macro_export]
macro_rules! common_blocks {
    ($status:literal) => {
        variables! {
            mpi_fortran_bottom_: [4], mpi_fortran_in_place_: [4], mpi_fortran_buffer_automatic_: [4],
            mpi_fortran_status_ignore_: [$status], mpi_fortran_statuses_ignore_: [$status],
            mpi_fortran_errcodes_ignore_: [4], mpi_fortran_unweighted_: [4], mpi_fortran_weights_empty_: [4],
            mpi_fortran_argv_null_: [1], mpi_fortran_argvs_null_: [1],
        }

        variables! {
            MPI_F_STATUS_IGNORE: *const u8 = (&raw const mpi_fortran_status_ignore_).cast(),
            MPI_F_STATUSES_IGNORE: *const u8 = (&raw const mpi_fortran_statuses_ignore_).cast(),
            MPI_F08_STATUS_IGNORE: *const u8 = (&raw const mpi_fortran_status_ignore_).cast(),
            MPI_F08_STATUSES_IGNORE: *const u8 = (&raw const mpi_fortran_statuses_ignore_).cast(),
        }

        #[inline(always)]
        fn common_block(sentinel: Sentinel) -> *const u8 {
            match sentinel {
                Sentinel::Bottom => (&raw const mpi_fortran_bottom_).cast(),
                Sentinel::InPlace => (&raw const mpi_fortran_in_place_).cast(),
                Sentinel::BufferAutomatic => (&raw const mpi_fortran_buffer_automatic_).cast(),
                Sentinel::StatusIgnore => (&raw const mpi_fortran_status_ignore_).cast(),
                Sentinel::StatusesIgnore => (&raw const mpi_fortran_statuses_ignore_).cast(),
                Sentinel::ErrcodesIgnore => (&raw const mpi_fortran_errcodes_ignore_).cast(),
                Sentinel::Unweighted => (&raw const mpi_fortran_unweighted_).cast(),
                Sentinel::WeightsEmpty => (&raw const mpi_fortran_weights_empty_).cast(),
                Sentinel::ArgvNull => (&raw const mpi_fortran_argv_null_).cast(),
                Sentinel::ArgvsNull => (&raw const mpi_fortran_argvs_null_).cast(),
                Sentinel::ConversionFnNull => generated::mpi_conversion_fn_null_ as *const u8,
                Sentinel::ConversionFnNullLarge => generated::mpi_conversion_fn_null_c_ as *const u8,
            }
        }
    };
}
