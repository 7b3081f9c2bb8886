//! The constructors' arguments, kept so that they can be given back, and the type maps that they describe.

use std::sync::Arc;

use super::Datatype;
use super::array::{Distributed, Subarray};
use super::fortran::Precision;
use super::predefined::Predefined;
use super::signature::Signature;
use super::typemap::{TypeMap, product};
use crate::{Result, ensure};

/// How a datatype is made.
pub enum Recipe {
    Named(&'static Predefined),
    /// A Fortran type chosen by precision and range, and the named type that it is stored like.
    Parameterised(Precision, &'static Predefined),
    Dup(Arc<Datatype>),
    Contiguous {
        count: i64,
        old: Arc<Datatype>,
    },
    Vector {
        count: i64,
        length: i64,
        stride: i64,
        step: Step,
        old: Arc<Datatype>,
    },
    Indexed {
        lengths: Vec<i64>,
        displacements: Vec<i64>,
        step: Step,
        old: Arc<Datatype>,
    },
    IndexedBlock {
        length: i64,
        displacements: Vec<i64>,
        step: Step,
        old: Arc<Datatype>,
    },
    Struct {
        lengths: Vec<i64>,
        displacements: Vec<i64>,
        types: Vec<Arc<Datatype>>,
    },
    Subarray(Subarray, Arc<Datatype>),
    Distributed(Distributed, Arc<Datatype>),
    Resized {
        lb: i64,
        extent: i64,
        old: Arc<Datatype>,
    },
}

/// What a stride or a displacement counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Extents,
    Bytes,
}

impl Step {
    fn bytes(self, steps: i64, old: &TypeMap) -> Result<isize> {
        product(steps, if self == Self::Extents { old.extent() } else { 1 })
    }
}

fn counted(count: i64) -> Result<i64> {
    ensure!(count >= 0, Count, "the count is {count}");
    Ok(count)
}

fn block(old: &TypeMap, length: i64) -> Result<TypeMap> {
    ensure!(length >= 0, Arg, "a block's length is {length}");
    old.block(length)
}

impl Recipe {
    /// The datatypes that it names.
    pub fn ingredients(&self) -> &[Arc<Datatype>] {
        match self {
            Self::Named(_) | Self::Parameterised(..) => &[],
            Self::Struct { types, .. } => types,
            Self::Dup(old)
            | Self::Contiguous { old, .. }
            | Self::Vector { old, .. }
            | Self::Indexed { old, .. }
            | Self::IndexedBlock { old, .. }
            | Self::Subarray(_, old)
            | Self::Distributed(_, old)
            | Self::Resized { old, .. } => std::slice::from_ref(old),
        }
    }

    /// Checks the arguments and builds the type map, given that of each ingredient.
    pub(super) fn type_map(&self, map_of: &mut dyn FnMut(&Datatype) -> Result<TypeMap>) -> Result<TypeMap> {
        match self {
            Self::Named(row) | Self::Parameterised(_, row) => TypeMap::named(row),
            Self::Dup(old) => map_of(old),
            Self::Contiguous { count, old } => map_of(old)?.block(counted(*count)?),
            Self::Vector { count, length, stride, step, old } => {
                let old = map_of(old)?;
                let stride = if *count > 1 { step.bytes(*stride, &old)? } else { 0 };
                block(&old, *length)?.repeated(counted(*count)?, stride)
            }
            Self::Indexed { lengths, displacements, step, old } => {
                ensure!(lengths.len() == displacements.len(), Arg, "each block needs a length and a displacement");
                let old = map_of(old)?;
                let blocks = lengths.iter().zip(displacements);
                TypeMap::sequence(blocks.map(|(&length, &at)| block(&old, length)?.shifted(step.bytes(at, &old)?)))
            }
            Self::IndexedBlock { length, displacements, step, old } => {
                let old = map_of(old)?;
                let block = block(&old, *length)?;
                TypeMap::sequence(displacements.iter().map(|&at| block.clone().shifted(step.bytes(at, &old)?)))
            }
            Self::Struct { lengths, displacements, types } => {
                let matched = lengths.len() == types.len() && displacements.len() == types.len();
                ensure!(matched, Arg, "each member needs a length, a displacement and a datatype");
                let members = lengths.iter().zip(displacements).zip(types);
                TypeMap::sequence(
                    members.map(|((&length, &at), old)| block(&map_of(old)?, length)?.shifted(at as isize)),
                )
            }
            Self::Subarray(subarray, old) => subarray.type_map(map_of(old)?),
            Self::Distributed(array, old) => array.type_map(map_of(old)?),
            Self::Resized { lb, extent, old } => map_of(old)?.resized(*lb as isize, *extent as isize),
        }
    }

    /// Of a recipe whose type map could be built.
    pub(super) fn signature(&self) -> Signature {
        match self {
            Self::Named(row) | Self::Parameterised(_, row) => Signature::Uniform(row),
            Self::Struct { lengths, types, .. } => Signature::sequence(
                types.iter().zip(lengths).map(|(old, &length)| (old.signature.clone(), old.size() * length as usize)),
            ),
            _ => self.ingredients()[0].signature.clone(),
        }
    }
}
