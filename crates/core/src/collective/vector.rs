//! The arguments of a reduction, and how a piece of them is brought into contiguous memory.

use std::ops::Range;

use rankwire_data::Buffer;

use super::blocks::{Pieces, pieces, slice};
use super::memory::{Scratch, Span};
use super::team::Team;
use super::wire::Wire;
use crate::op::Reduction;

/// What a rank brings to a reduction. For `MPI_IN_PLACE`, input and output are the same buffer.
pub struct Vector {
    pub input: Buffer,
    /// Empty on a rank that gets no result.
    pub output: Buffer,
    pub reduction: Reduction,
}

impl Vector {
    /// The input in pieces of whole elements. Working piece by piece bounds the scratch memory.
    #[inline(always)]
    pub(super) fn pieces(&self, limit: usize) -> Pieces {
        pieces(self.input.len(), self.reduction.element_size(), limit)
    }

    #[inline(always)]
    pub(super) fn calls_user(&self) -> bool {
        self.reduction.kernel().is_none()
    }
}

/// One piece of a vector, contiguous: the user's own memory where that is, else a packed copy.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub input: Span,
    /// The same span as the input, or apart from it. Empty on a rank that gets no result.
    pub output: Span,
    pub reduction: &'a Reduction,
}

impl<'a> Piece<'a> {
    /// The vector, if it is one contiguous piece.
    #[inline(always)]
    pub fn whole(team: Team<'_, impl Wire>, vector: &'a Vector) -> Option<Self> {
        let (input, output) = (Span::of(&vector.input)?, Span::of(&vector.output)?);
        (input.len() <= super::select::reduction_piece(team)).then_some(Self {
            input,
            output,
            reduction: &vector.reduction,
        })
    }

    #[inline(always)]
    pub fn stage(team: Team<'_, impl Wire>, vector: &'a Vector, range: Range<usize>, scratch: &mut Scratch) -> Self {
        let results = if vector.output.is_empty() { 0..0 } else { range.clone() };
        match (Span::of(&vector.input), Span::of(&vector.output)) {
            (Some(input), Some(output)) => {
                Self { input: input.part(range), output: output.part(results), reduction: &vector.reduction }
            }
            _ => Self::of(
                team,
                &slice(&vector.input, range),
                &slice(&vector.output, results),
                &vector.reduction,
                scratch,
            ),
        }
    }

    pub fn of(
        team: Team<'_, impl Wire>,
        input: &Buffer,
        output: &Buffer,
        reduction: &'a Reduction,
        scratch: &mut Scratch,
    ) -> Self {
        let output = Span::of(output).unwrap_or_else(|| scratch.span(output.len()));
        let input = Span::of(input).unwrap_or_else(|| {
            let packed = if output.len() == 0 { scratch.span(input.len()) } else { output };
            team.copy(input, &packed.into());
            packed
        });
        Self { input, output, reduction }
    }

    /// Moves the result to `range` of the user's buffer, unless it is there already.
    #[inline(always)]
    pub fn unstage(self, team: Team<'_, impl Wire>, output: &Buffer, range: Range<usize>) {
        if output.as_contiguous().is_none() && !output.is_empty() {
            team.copy(&self.output.into(), &slice(output, range));
        }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.input.len()
    }

    #[inline(always)]
    pub fn unit(self) -> usize {
        self.reduction.element_size()
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.input == self.output
    }

    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        let output = if self.output.len() == 0 { self.output } else { self.output.part(range.clone()) };
        Self { input: self.input.part(range), output, ..self }
    }

    /// The piece for a next stage, which goes on from this one's result.
    #[inline(always)]
    pub fn reduced(self) -> Self {
        Self { input: self.output, ..self }
    }

    /// The piece with room for partial results, on a rank that gets no result.
    #[inline(always)]
    pub fn with_room(self, scratch: &mut Scratch) -> Self {
        if self.output.len() == self.len() { self } else { Self { output: scratch.span(self.len()), ..self } }
    }
}
