//! The address of a buffer, which may be a sentinel.

use rankwire_core::datatype::Datatype;
use rankwire_data::Buffer;

use crate::caller::Language;
use crate::fortran::Section;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Address {
    /// Null for `MPI_BOTTOM`.
    pointer: *mut u8,
    /// As the standard ABI has it, for comparing with sentinels.
    standard: i64,
    /// For an array section with gaps. Addresses from its first element on then count as if it had none.
    section: Option<Section>,
}

impl Address {
    pub const AUTOMATIC: Self =
        Self { pointer: std::ptr::null_mut(), standard: constants::BUFFER_AUTOMATIC as i64, section: None };

    /// The address of the first element. Use `buffer` or `contiguous` to reach further.
    #[inline(always)]
    pub fn pointer(self) -> *mut u8 {
        self.pointer
    }

    /// The memory that `count` elements of a datatype take here.
    #[inline(always)]
    pub fn buffer(self, count: usize, datatype: &Datatype) -> Result<Buffer> {
        ensure!(!self.is_in_place() || count == 0, Buffer, "MPI_IN_PLACE is not allowed here");
        // SAFETY: the caller passed this address for such a buffer, and MPI makes it keep the memory valid.
        let buffer = unsafe { datatype.buffer(self.pointer, count) }?;
        match self.section {
            None => Ok(buffer),
            Some(section) => section.spread(&buffer),
        }
    }

    #[inline(always)]
    pub fn offset(self, bytes: isize) -> Self {
        Self { section: self.section, ..self.pointer.wrapping_offset(bytes).into() }
    }

    /// The address of memory that is used as plain bytes.
    pub fn contiguous(self) -> Result<*mut u8> {
        ensure!(self.section.is_none(), Buffer, "the array section must be contiguous here");
        Ok(self.pointer)
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.standard == i64::from(constants::IN_PLACE)
    }

    #[inline(always)]
    pub fn is_automatic(self) -> bool {
        self.standard == Self::AUTOMATIC.standard
    }
}

impl From<*mut u8> for Address {
    #[inline(always)]
    fn from(pointer: *mut u8) -> Self {
        Self { pointer, standard: pointer as i64, section: None }
    }
}

impl Decode for Address {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        let (address, standard, section) = if value.caller.language == Language::FortranDescriptors {
            // SAFETY: such a caller passes a descriptor for each buffer.
            let (first, section) = unsafe { Section::read(value.raw as *const i64) };
            (first, value.caller.decode(Domain::Buffer, first), section)
        } else {
            (value.raw, value.number, None)
        };
        let address = if standard == i64::from(constants::BOTTOM) { 0 } else { address };
        Ok(Self { pointer: address as *mut u8, standard, section })
    }
}

impl Encode for Address {
    fn encode(self) -> Result<i64> {
        Ok(self.standard)
    }
}

impl Encode for *mut u8 {
    fn encode(self) -> Result<i64> {
        Ok(self as i64)
    }
}
