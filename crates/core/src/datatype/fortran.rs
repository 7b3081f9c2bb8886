//! Finding a predefined datatype by its properties: Fortran's kinds, sizes, and value-index pairs.

use std::sync::{Arc, Mutex, PoisonError};

use std::collections::BTreeMap;

use super::predefined::{Kind, Predefined};
use super::values::*;
use super::{Counts, Datatype, Recipe};
use crate::{Result, ensure, error};

/// The standard ABI's `MPI_UNDEFINED`: no demand on the digits, or on the range.
const UNDEFINED: i32 = -32766;

/// The arguments of `selected_real_kind` or `selected_int_kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Real { digits: i32, range: i32 },
    Complex { digits: i32, range: i32 },
    Integer { range: i32 },
}

/// The real kinds of gfortran: decimal digits, exponent range, and the real and the complex type.
const REAL_KINDS: &[(i32, i32, u32, u32)] = &[
    (6, 37, REAL4, COMPLEX8),
    (15, 307, REAL8, COMPLEX16),
    #[cfg(target_arch = "x86_64")]
    (18, 4931, LONG_DOUBLE, C_LONG_DOUBLE_COMPLEX),
    (33, 4931, REAL16, COMPLEX32),
];
const INTEGER_KINDS: [(i32, u32); 5] = [(2, INTEGER1), (4, INTEGER2), (9, INTEGER4), (18, INTEGER8), (38, INTEGER16)];

const CLASS_LOGICAL: i32 = 191;
const CLASS_INTEGER: i32 = 192;
const CLASS_REAL: i32 = 193;
const CLASS_COMPLEX: i32 = 194;

impl Precision {
    fn stored_like(self) -> Result<&'static Predefined> {
        let value = match self {
            Self::Integer { range } => INTEGER_KINDS.iter().find(|kind| range <= kind.0).map(|kind| kind.1),
            Self::Real { digits, range } | Self::Complex { digits, range } => {
                ensure!(digits != UNDEFINED || range != UNDEFINED, Arg, "precision and range are both MPI_UNDEFINED");
                let kind = REAL_KINDS.iter().find(|kind| digits <= kind.0 && range <= kind.1);
                kind.map(|kind| if matches!(self, Self::Real { .. }) { kind.2 } else { kind.3 })
            }
        };
        value.map(Predefined::known).ok_or_else(|| error!(Arg, "no Fortran kind is as large as {self:?}"))
    }
}

impl Datatype {
    /// The same datatype for the same arguments, as the standard advises: these are never freed.
    pub fn parameterised(precision: Precision) -> Result<Arc<Self>> {
        static MADE: Mutex<BTreeMap<Precision, Arc<Datatype>>> = Mutex::new(BTreeMap::new());
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(datatype) = made.get(&precision) {
            return Ok(datatype.clone());
        }
        let datatype = Self::new(Recipe::Parameterised(precision, precision.stored_like()?), Counts::Int)?;
        datatype.commit();
        made.insert(precision, datatype.clone());
        Ok(datatype)
    }

    /// The sized Fortran type of an `MPI_TYPECLASS_*`.
    pub fn matching_size(class: i32, size: i32) -> Result<&'static Arc<Self>> {
        let candidates: &[u32] = match class {
            CLASS_LOGICAL => &[LOGICAL1, LOGICAL2, LOGICAL4, LOGICAL8, LOGICAL16],
            CLASS_INTEGER => &[INTEGER1, INTEGER2, INTEGER4, INTEGER8, INTEGER16],
            CLASS_REAL => &[REAL2, REAL4, REAL8, REAL16],
            CLASS_COMPLEX => &[COMPLEX4, COMPLEX8, COMPLEX16, COMPLEX32],
            _ => return Err(error!(Arg, "the type class is none of MPI_TYPECLASS_INTEGER, _REAL and _COMPLEX")),
        };
        let found = candidates.iter().find(|&&value| Predefined::known(value).size() as i32 == size);
        found.map(|&value| Self::known(value)).ok_or_else(|| error!(Arg, "no type of this class has {size} bytes"))
    }

    /// The pair type for `MPI_MINLOC` and `MPI_MAXLOC` that holds these two, if there is one.
    pub fn value_index(value: &Self, index: &Self) -> Option<&'static Arc<Self>> {
        let (Recipe::Named(value), Recipe::Named(index)) = (value.recipe(), index.recipe()) else { return None };
        let mut pairs = (FLOAT_INT..=TWO_INTEGER).filter_map(Predefined::from_value);
        let pair = pairs.find(|row| matches!(row.kind, Kind::Pair(v, i) if (v, i) == (value.value, index.value)))?;
        Some(Self::known(pair.value))
    }
}
