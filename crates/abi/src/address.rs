//! The address of a buffer, which may be a sentinel.

use rankwire_core::datatype::Datatype;
use rankwire_data::Buffer;

use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Address {
    /// Null for `MPI_BOTTOM`.
    pointer: *mut u8,
    /// As the standard ABI has it, for comparing with sentinels.
    standard: i64,
}

impl Address {
    pub const AUTOMATIC: Self = Self { pointer: std::ptr::null_mut(), standard: constants::BUFFER_AUTOMATIC as i64 };

    #[inline(always)]
    pub fn pointer(self) -> *mut u8 {
        self.pointer
    }

    /// The memory that `count` elements of a datatype take here.
    #[inline(always)]
    pub fn buffer(self, count: usize, datatype: &Datatype) -> Result<Buffer> {
        ensure!(!self.is_in_place() || count == 0, Buffer, "MPI_IN_PLACE is not allowed here");
        // SAFETY: the caller passed this address for such a buffer, and MPI makes it keep the memory valid.
        unsafe { datatype.buffer(self.pointer, count) }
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
    fn from(pointer: *mut u8) -> Self {
        Self { pointer, standard: pointer as i64 }
    }
}

impl Decode for Address {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        let address = if value.number == i64::from(constants::BOTTOM) { 0 } else { value.raw };
        Ok(Self { pointer: address as *mut u8, standard: value.number })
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
