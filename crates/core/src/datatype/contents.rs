//! Decoding a datatype: the arguments of its constructor, in the order that the standard gives.

use super::array::DEFAULT_BLOCK;
use super::fortran::Precision;
use super::{Datatype, Recipe, Step};

/// Numbered as in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    Named = 101,
    Dup,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray,
    Darray,
    F90Real,
    F90Complex,
    F90Integer,
    Resized,
}

/// Which form of a constructor was called, which decides where its counts are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    Int,
    Large,
}

/// The numbers that a datatype was made from. Its datatypes are [`Recipe::ingredients`].
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub integers: Vec<i32>,
    pub addresses: Vec<i64>,
    pub large_counts: Vec<i64>,
    /// Where the integers that are enumerated constants lie, which some ABIs number differently.
    pub constants: Vec<(usize, Constant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    Order,
    Distribution,
    DefaultBlock,
}

struct Listing {
    contents: Contents,
    counts: Counts,
}

impl Listing {
    fn integers(&mut self, values: &[i32]) -> &mut Self {
        self.contents.integers.extend(values);
        self
    }

    fn constant(&mut self, constant: Constant, value: i32) -> &mut Self {
        self.contents.constants.push((self.contents.integers.len(), constant));
        self.integers(&[value])
    }

    fn counts(&mut self, values: &[i64]) -> &mut Self {
        self.steps(Step::Extents, values)
    }

    fn steps(&mut self, step: Step, values: &[i64]) -> &mut Self {
        match (self.counts, step) {
            (Counts::Large, _) => self.contents.large_counts.extend(values),
            (Counts::Int, Step::Bytes) => self.contents.addresses.extend(values),
            (Counts::Int, Step::Extents) => self.contents.integers.extend(values.iter().map(|&value| value as i32)),
        }
        self
    }
}

impl Datatype {
    pub fn combiner(&self) -> Combiner {
        match self.recipe() {
            Recipe::Named(_) => Combiner::Named,
            Recipe::Parameterised(Precision::Real { .. }, _) => Combiner::F90Real,
            Recipe::Parameterised(Precision::Complex { .. }, _) => Combiner::F90Complex,
            Recipe::Parameterised(Precision::Integer { .. }, _) => Combiner::F90Integer,
            Recipe::Dup(_) => Combiner::Dup,
            Recipe::Contiguous { .. } => Combiner::Contiguous,
            Recipe::Vector { step: Step::Extents, .. } => Combiner::Vector,
            Recipe::Vector { step: Step::Bytes, .. } => Combiner::Hvector,
            Recipe::Indexed { step: Step::Extents, .. } => Combiner::Indexed,
            Recipe::Indexed { step: Step::Bytes, .. } => Combiner::Hindexed,
            Recipe::IndexedBlock { step: Step::Extents, .. } => Combiner::IndexedBlock,
            Recipe::IndexedBlock { step: Step::Bytes, .. } => Combiner::HindexedBlock,
            Recipe::Struct { .. } => Combiner::Struct,
            Recipe::Subarray(..) => Combiner::Subarray,
            Recipe::Distributed(..) => Combiner::Darray,
            Recipe::Resized { .. } => Combiner::Resized,
        }
    }

    pub fn contents(&self) -> Contents {
        let mut listing = Listing { contents: Contents::default(), counts: self.counts };
        let list = &mut listing;
        match self.recipe() {
            Recipe::Named(_) | Recipe::Dup(_) => list,
            Recipe::Parameterised(Precision::Integer { range }, _) => list.integers(&[*range]),
            Recipe::Parameterised(Precision::Real { digits, range } | Precision::Complex { digits, range }, _) => {
                list.integers(&[*digits, *range])
            }
            Recipe::Contiguous { count, .. } => list.counts(&[*count]),
            Recipe::Vector { count, length, stride, step, .. } => {
                list.counts(&[*count, *length]).steps(*step, &[*stride])
            }
            Recipe::Indexed { lengths, displacements, step, .. } => {
                list.counts(&[lengths.len() as i64]).counts(lengths).steps(*step, displacements)
            }
            Recipe::IndexedBlock { length, displacements, step, .. } => {
                list.counts(&[displacements.len() as i64, *length]).steps(*step, displacements)
            }
            Recipe::Struct { lengths, displacements, .. } => {
                list.counts(&[lengths.len() as i64]).counts(lengths).steps(Step::Bytes, displacements)
            }
            Recipe::Subarray(part, _) => {
                list.integers(&[part.sizes.len() as i32])
                    .counts(&part.sizes)
                    .counts(&part.subsizes)
                    .counts(&part.starts);
                list.constant(Constant::Order, part.order)
            }
            Recipe::Distributed(array, _) => {
                list.integers(&[array.size, array.rank, array.sizes.len() as i32]).counts(&array.sizes);
                for &distribution in &array.distributions {
                    list.constant(Constant::Distribution, distribution);
                }
                for block in &array.blocks {
                    match block {
                        Some(block) => list.integers(&[*block]),
                        None => list.constant(Constant::DefaultBlock, DEFAULT_BLOCK),
                    };
                }
                list.integers(&array.grid).constant(Constant::Order, array.order)
            }
            Recipe::Resized { lb, extent, .. } => list.steps(Step::Bytes, &[*lb, *extent]),
        };
        listing.contents
    }
}
