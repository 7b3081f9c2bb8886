//! Arguments that are one number, and their conversions.

use rankwire_core::status::Source;

use crate::prelude::*;

/// What the table says of a parameter.
pub struct Parameter {
    pub name: &'static str,
    pub width: Width,
    pub domain: Domain,
    /// The class of the error for an invalid value.
    pub class: Class,
    pub limit: Option<Limit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Int,
    Long,
    /// An `int`, but 64 bits in a large-count call.
    Count,
    /// As the ABI has it.
    Handle,
    /// From MPI-1: as wide as an address in C, but a default integer in Fortran, which keeps the low bits.
    Old,
}

impl Parameter {
    /// Whether a value takes 64 bits rather than 32.
    #[inline(always)]
    pub fn is_wide(&self, caller: &Caller) -> bool {
        match self.width {
            Width::Int => false,
            Width::Long => true,
            Width::Count => caller.is_large(),
            Width::Handle => caller.abi.is_pointer(self.domain),
            Width::Old => !caller.is_fortran(),
        }
    }
}

/// An integer, handle or address from the caller.
#[derive(Clone, Copy)]
pub struct Value {
    /// In the terms of the standard ABI.
    pub number: i64,
    /// As the caller passed it.
    pub(crate) raw: i64,
    pub(crate) caller: &'static Caller,
    pub(crate) parameter: &'static Parameter,
}

impl Value {
    #[inline(always)]
    pub(crate) unsafe fn new(caller: &'static Caller, parameter: &'static Parameter, raw: i64) -> Self {
        Self { number: caller.decode(parameter.domain, raw), raw, caller, parameter }
    }

    #[inline(always)]
    pub fn handle(self) -> Handle {
        Handle(self.number as u32)
    }

    /// The error for a value that is not what it should be, such as "a lock type".
    #[inline(always)]
    pub fn invalid(self, expected: &str) -> Error {
        #[cold]
        fn invalid(parameter: &Parameter, raw: i64, expected: &str) -> Error {
            Error::new(parameter.class, format_args!("{} is {raw}, which is not {expected}", parameter.name))
        }
        invalid(self.parameter, self.raw, expected)
    }

    #[inline(always)]
    fn is(self, constant: i32) -> bool {
        self.number == i64::from(constant)
    }
}

/// A type that a parameter of a typed function can have.
pub trait Decode<Raw = Value>: Sized {
    fn decode(raw: Raw) -> Result<Self>;
}

/// A type that an output can have.
pub trait Encode {
    /// Whether a number too large for the caller becomes `MPI_UNDEFINED` rather than an error.
    const SATURATES: bool = false;

    fn encode(self) -> Result<i64>;
}

impl<Raw, T: Decode<Raw>> Decode<Raw> for Result<T> {
    #[inline(always)]
    fn decode(raw: Raw) -> Result<Self> {
        Ok(T::decode(raw))
    }
}

impl Decode for Value {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        Ok(value)
    }
}

macro_rules! integers {
    ($($type:ty)+) => {$(
        impl Decode for $type {
            #[inline(always)]
            fn decode(value: Value) -> Result<Self> {
                let expected = if value.number < 0 { "0 or more" } else { "within range" };
                Self::try_from(value.number).map_err(|_| value.invalid(expected))
            }
        }

        impl Encode for $type {
            #[inline(always)]
            fn encode(self) -> Result<i64> {
                Ok(self as i64)
            }
        }
    )+};
}

integers!(i32 i64 isize u32 u64);

impl Decode for usize {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        // An address, or the user's own word, may have any bits.
        if value.parameter.class == Class::Base {
            return Ok(value.number as usize);
        }
        u64::decode(value).map(|number| number as usize)
    }
}

impl Encode for usize {
    #[inline(always)]
    fn encode(self) -> Result<i64> {
        Ok(self as i64)
    }
}

impl Decode for bool {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        Ok(value.number != 0)
    }
}

impl Encode for bool {
    #[inline(always)]
    fn encode(self) -> Result<i64> {
        Ok(self.into())
    }
}

impl Decode for Handle {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        Ok(value.handle())
    }
}

impl Encode for Handle {
    #[inline(always)]
    fn encode(self) -> Result<i64> {
        Ok(self.0.into())
    }
}

/// `None` is `MPI_UNDEFINED`.
#[derive(Clone, Copy, Debug)]
pub struct OrUndefined<T>(pub Option<T>);

impl<T: Decode> Decode for OrUndefined<T> {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        Ok(Self(if value.is(constants::UNDEFINED) { None } else { Some(T::decode(value)?) }))
    }
}

impl<T: Encode> Encode for OrUndefined<T> {
    const SATURATES: bool = true;

    #[inline(always)]
    fn encode(self) -> Result<i64> {
        self.0.map_or(Ok(constants::UNDEFINED.into()), T::encode)
    }
}

/// A number that cannot be negative, and its option, in which `None` is a constant.
macro_rules! numbers {
    ($type:ident, $noun:literal, $none:ident) => {
        impl Decode for $type {
            #[inline(always)]
            fn decode(value: Value) -> Result<Self> {
                u32::try_from(value.number).map(Self).map_err(|_| value.invalid($noun))
            }
        }

        impl Encode for $type {
            #[inline(always)]
            fn encode(self) -> Result<i64> {
                Ok(self.0.into())
            }
        }

        impl Decode for Option<$type> {
            #[inline(always)]
            fn decode(value: Value) -> Result<Self> {
                if value.is(constants::$none) { Ok(None) } else { $type::decode(value).map(Some) }
            }
        }

        impl Encode for Option<$type> {
            #[inline(always)]
            fn encode(self) -> Result<i64> {
                self.map_or(Ok(constants::$none.into()), $type::encode)
            }
        }
    };
}

numbers!(Rank, "a rank", PROC_NULL);
numbers!(Tag, "a tag", ANY_TAG);

impl Decode for Source {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        match value.number as i32 {
            constants::ANY_SOURCE => Ok(Self::Any),
            constants::PROC_NULL => Ok(Self::Null),
            _ => Rank::decode(value).map(Self::Rank),
        }
    }
}

impl Encode for Source {
    #[inline(always)]
    fn encode(self) -> Result<i64> {
        match self {
            Self::Rank(rank) => rank.encode(),
            Self::Any => constants::ANY_SOURCE.encode(),
            Self::Null => constants::PROC_NULL.encode(),
        }
    }
}

/// Converts an enumeration both ways: `enumeration!(Order { C = ORDER_C, Fortran = ORDER_FORTRAN })`.
#[macro_export]
macro_rules! enumeration {
    ($type:ty { $($variant:ident = $constant:ident),+ $(,)? }) => {
        impl Decode for $type {
            fn decode(value: Value) -> Result<Self> {
                match value.number as i32 {
                    $(constants::$constant => Ok(Self::$variant),)+
                    _ => Err(value.invalid(concat!("one of", $(" MPI_", stringify!($constant)),+))),
                }
            }
        }

        impl Encode for $type {
            fn encode(self) -> Result<i64> {
                match self {
                    $(Self::$variant => constants::$constant.encode(),)+
                }
            }
        }
    };
}
