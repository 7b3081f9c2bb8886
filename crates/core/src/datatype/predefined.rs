//! The named datatypes.

use std::ffi::c_char;

use rankwire_data::Element::{self, *};

use self::Family::*;
use self::Kind::*;

/// A row of the table of named datatypes.
#[derive(Debug)]
pub struct Predefined {
    /// The handle's value in the standard ABI.
    pub value: u32,
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Scalar(Family, Element),
    /// A scalar that external32 stores in fewer bytes.
    Narrowed(Family, Element, usize),
    Complex(Element),
    /// A C struct of a value and an index, given by their handles.
    Pair(u32, u32),
    LowerBound,
    UpperBound,
}

/// The groups by which the standard says which reductions apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// C's integers. Characters and addresses are among them, as programs expect from other libraries.
    Integer,
    FortranInteger,
    Real,
    Logical,
    Byte,
    /// No reduction applies.
    Opaque,
}

macro_rules! table {
    ($($constant:ident = $value:literal, $name:literal, $kind:expr;)+) => {
        /// The handles of the named datatypes. Those that the standard ABI lacks have values that it leaves unused.
        pub mod values {
            $(pub const $constant: u32 = $value;)+
        }

        impl Predefined {
            pub fn from_value(value: u32) -> Option<&'static Self> {
                use values::*;
                match value {
                    $($value => Some(&const { Self { value: $value, name: $name, kind: $kind } }),)+
                    _ => None,
                }
            }
        }
    };
}

table! {
    AINT = 0x201, "MPI_AINT", Scalar(Integer, I64);
    COUNT = 0x202, "MPI_COUNT", Scalar(Integer, I64);
    OFFSET = 0x203, "MPI_OFFSET", Scalar(Integer, I64);
    LB = 0x204, "MPI_LB", LowerBound;
    UB = 0x205, "MPI_UB", UpperBound;
    PACKED = 0x207, "MPI_PACKED", Scalar(Opaque, U8);
    SHORT = 0x208, "MPI_SHORT", Scalar(Integer, I16);
    INT = 0x209, "MPI_INT", Scalar(Integer, I32);
    LONG = 0x20a, "MPI_LONG", Narrowed(Integer, I64, 4);
    LONG_LONG_INT = 0x20b, "MPI_LONG_LONG_INT", Scalar(Integer, I64);
    UNSIGNED_SHORT = 0x20c, "MPI_UNSIGNED_SHORT", Scalar(Integer, U16);
    UNSIGNED = 0x20d, "MPI_UNSIGNED", Scalar(Integer, U32);
    UNSIGNED_LONG = 0x20e, "MPI_UNSIGNED_LONG", Narrowed(Integer, U64, 4);
    UNSIGNED_LONG_LONG = 0x20f, "MPI_UNSIGNED_LONG_LONG", Scalar(Integer, U64);
    FLOAT = 0x210, "MPI_FLOAT", Scalar(Real, F32);
    C_COMPLEX = 0x212, "MPI_C_COMPLEX", Complex(F32);
    CXX_FLOAT_COMPLEX = 0x213, "MPI_CXX_FLOAT_COMPLEX", Complex(F32);
    DOUBLE = 0x214, "MPI_DOUBLE", Scalar(Real, F64);
    C_DOUBLE_COMPLEX = 0x216, "MPI_C_DOUBLE_COMPLEX", Complex(F64);
    CXX_DOUBLE_COMPLEX = 0x217, "MPI_CXX_DOUBLE_COMPLEX", Complex(F64);
    LOGICAL = 0x218, "MPI_LOGICAL", Scalar(Logical, I32);
    INTEGER = 0x219, "MPI_INTEGER", Scalar(FortranInteger, I32);
    REAL = 0x21a, "MPI_REAL", Scalar(Real, F32);
    COMPLEX = 0x21b, "MPI_COMPLEX", Complex(F32);
    DOUBLE_PRECISION = 0x21c, "MPI_DOUBLE_PRECISION", Scalar(Real, F64);
    DOUBLE_COMPLEX = 0x21d, "MPI_DOUBLE_COMPLEX", Complex(F64);
    CHARACTER = 0x21e, "MPI_CHARACTER", Scalar(FortranInteger, U8);
    LONG_DOUBLE = 0x220, "MPI_LONG_DOUBLE", Scalar(Real, Element::LONG_DOUBLE);
    C_LONG_DOUBLE_COMPLEX = 0x224, "MPI_C_LONG_DOUBLE_COMPLEX", Complex(Element::LONG_DOUBLE);
    CXX_LONG_DOUBLE_COMPLEX = 0x225, "MPI_CXX_LONG_DOUBLE_COMPLEX", Complex(Element::LONG_DOUBLE);
    FLOAT_INT = 0x228, "MPI_FLOAT_INT", Pair(FLOAT, INT);
    DOUBLE_INT = 0x229, "MPI_DOUBLE_INT", Pair(DOUBLE, INT);
    LONG_INT = 0x22a, "MPI_LONG_INT", Pair(LONG, INT);
    TWO_INT = 0x22b, "MPI_2INT", Pair(INT, INT);
    SHORT_INT = 0x22c, "MPI_SHORT_INT", Pair(SHORT, INT);
    LONG_DOUBLE_INT = 0x22d, "MPI_LONG_DOUBLE_INT", Pair(LONG_DOUBLE, INT);
    TWO_REAL = 0x230, "MPI_2REAL", Pair(REAL, REAL);
    TWO_DOUBLE_PRECISION = 0x231, "MPI_2DOUBLE_PRECISION", Pair(DOUBLE_PRECISION, DOUBLE_PRECISION);
    TWO_INTEGER = 0x232, "MPI_2INTEGER", Pair(INTEGER, INTEGER);
    TWO_COMPLEX = 0x233, "MPI_2COMPLEX", Pair(COMPLEX, COMPLEX);
    TWO_DOUBLE_COMPLEX = 0x234, "MPI_2DOUBLE_COMPLEX", Pair(DOUBLE_COMPLEX, DOUBLE_COMPLEX);
    C_BOOL = 0x238, "MPI_C_BOOL", Scalar(Logical, U8);
    CXX_BOOL = 0x239, "MPI_CXX_BOOL", Scalar(Logical, U8);
    WCHAR = 0x23c, "MPI_WCHAR", Narrowed(Opaque, U32, 2);
    INT8_T = 0x240, "MPI_INT8_T", Scalar(Integer, I8);
    UINT8_T = 0x241, "MPI_UINT8_T", Scalar(Integer, U8);
    CHAR = 0x243, "MPI_CHAR", Scalar(Integer, if c_char::MIN == 0 { U8 } else { I8 });
    SIGNED_CHAR = 0x244, "MPI_SIGNED_CHAR", Scalar(Integer, I8);
    UNSIGNED_CHAR = 0x245, "MPI_UNSIGNED_CHAR", Scalar(Integer, U8);
    BYTE = 0x247, "MPI_BYTE", Scalar(Byte, U8);
    INT16_T = 0x248, "MPI_INT16_T", Scalar(Integer, I16);
    UINT16_T = 0x249, "MPI_UINT16_T", Scalar(Integer, U16);
    C_FLOAT16 = 0x24a, "MPIX_C_FLOAT16", Scalar(Real, F16);
    BFLOAT16 = 0x24c, "MPIX_BFLOAT16", Scalar(Real, Bf16);
    INT32_T = 0x250, "MPI_INT32_T", Scalar(Integer, I32);
    UINT32_T = 0x251, "MPI_UINT32_T", Scalar(Integer, U32);
    C_SHORT_FLOAT_COMPLEX = 0x253, "MPIX_C_SHORT_FLOAT_COMPLEX", Complex(F16);
    INT64_T = 0x258, "MPI_INT64_T", Scalar(Integer, I64);
    UINT64_T = 0x259, "MPI_UINT64_T", Scalar(Integer, U64);
    LOGICAL1 = 0x2c0, "MPI_LOGICAL1", Scalar(Logical, I8);
    INTEGER1 = 0x2c1, "MPI_INTEGER1", Scalar(FortranInteger, I8);
    LOGICAL2 = 0x2c8, "MPI_LOGICAL2", Scalar(Logical, I16);
    INTEGER2 = 0x2c9, "MPI_INTEGER2", Scalar(FortranInteger, I16);
    REAL2 = 0x2ca, "MPI_REAL2", Scalar(Real, F16);
    LOGICAL4 = 0x2d0, "MPI_LOGICAL4", Scalar(Logical, I32);
    INTEGER4 = 0x2d1, "MPI_INTEGER4", Scalar(FortranInteger, I32);
    REAL4 = 0x2d2, "MPI_REAL4", Scalar(Real, F32);
    COMPLEX4 = 0x2d3, "MPI_COMPLEX4", Complex(F16);
    LOGICAL8 = 0x2d8, "MPI_LOGICAL8", Scalar(Logical, I64);
    INTEGER8 = 0x2d9, "MPI_INTEGER8", Scalar(FortranInteger, I64);
    REAL8 = 0x2da, "MPI_REAL8", Scalar(Real, F64);
    COMPLEX8 = 0x2db, "MPI_COMPLEX8", Complex(F32);
    LOGICAL16 = 0x2e0, "MPI_LOGICAL16", Scalar(Logical, I128);
    INTEGER16 = 0x2e1, "MPI_INTEGER16", Scalar(FortranInteger, I128);
    REAL16 = 0x2e2, "MPI_REAL16", Scalar(Real, F128);
    COMPLEX16 = 0x2e3, "MPI_COMPLEX16", Complex(F64);
    COMPLEX32 = 0x2eb, "MPI_COMPLEX32", Complex(F128);
}

impl Predefined {
    /// The row of one of [`values`].
    pub(crate) fn known(value: u32) -> &'static Self {
        Self::from_value(value).expect("the value is from the table")
    }

    pub fn size(&self) -> usize {
        match self.kind {
            Scalar(_, element) | Narrowed(_, element, _) => element.size(),
            Complex(part) => 2 * part.size(),
            Pair(value, index) => Self::known(value).size() + Self::known(index).size(),
            LowerBound | UpperBound => 0,
        }
    }

    /// The size in external32.
    pub fn external_size(&self) -> usize {
        match self.kind {
            Narrowed(_, _, size) => size,
            Pair(value, index) => Self::known(value).external_size() + Self::known(index).external_size(),
            _ => self.size(),
        }
    }

    /// How the number is stored, or each part of a complex one.
    pub fn element(&self) -> Option<Element> {
        match self.kind {
            Scalar(_, element) | Narrowed(_, element, _) | Complex(element) => Some(element),
            Pair(..) | LowerBound | UpperBound => None,
        }
    }
}

impl PartialEq for Predefined {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}
