//! The arithmetic of type maps: where the bytes lie, and the bounds. Everything here is checked for overflow.

use rankwire_data::Shape;

use super::predefined::{Kind, Predefined};
use crate::{Error, Result, error};

/// The least or greatest displacement so far.
#[derive(Clone, Copy, Debug)]
struct Bound {
    at: isize,
    /// Set by `MPI_Type_create_resized`, `MPI_LB` or `MPI_UB`. Such a bound hides all those that come from data.
    marked: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct TypeMap {
    pub shape: Shape,
    /// `None` if there are neither data nor markers.
    bounds: Option<[Bound; 2]>,
    /// The first byte of data and the one after the last.
    span: Option<[isize; 2]>,
    pub alignment: usize,
}

pub(crate) fn too_large() -> Error {
    error!(Arg, "the datatype's size or extent does not fit in 63 bits")
}

pub(crate) fn product(a: i64, b: isize) -> Result<isize> {
    (a as isize).checked_mul(b).ok_or_else(too_large)
}

fn sum(a: isize, b: isize) -> Result<isize> {
    a.checked_add(b).ok_or_else(too_large)
}

impl TypeMap {
    pub const EMPTY: Self = Self { shape: Shape::EMPTY, bounds: None, span: None, alignment: 1 };

    pub fn bytes(size: usize, alignment: usize) -> Self {
        let ends = [0, size as isize];
        Self {
            shape: Shape::run(size),
            bounds: Some(ends.map(|at| Bound { at, marked: false })),
            span: Some(ends),
            alignment,
        }
    }

    pub fn named(row: &Predefined) -> Result<Self> {
        let marker =
            |marks: [bool; 2]| Self { bounds: Some(marks.map(|marked| Bound { at: 0, marked })), ..Self::EMPTY };
        Ok(match row.kind {
            Kind::Scalar(_, part) | Kind::Narrowed(_, part, _) | Kind::Complex(part) => {
                Self::bytes(row.size(), part.size())
            }
            Kind::Pair(value, index) => {
                let (value, index) = (Self::named(Predefined::known(value))?, Self::named(Predefined::known(index))?);
                let offset = value.shape.size().next_multiple_of(index.alignment);
                Self::sequence([Ok(value), index.shifted(offset as isize)])?.padded()?
            }
            Kind::LowerBound => marker([true, false]),
            Kind::UpperBound => marker([false, true]),
        })
    }

    #[inline]
    pub fn lb(&self) -> isize {
        self.bounds.map_or(0, |[lower, _]| lower.at)
    }

    #[inline]
    pub fn extent(&self) -> isize {
        self.bounds.map_or(0, |[lower, upper]| upper.at.wrapping_sub(lower.at))
    }

    #[inline]
    pub fn true_lb(&self) -> isize {
        self.span.map_or(0, |[first, _]| first)
    }

    #[inline]
    pub fn true_extent(&self) -> isize {
        self.span.map_or(0, |[first, end]| end.wrapping_sub(first))
    }

    pub fn shifted(self, by: isize) -> Result<Self> {
        let shape = self.shape.clone().shifted(by);
        Ok(Self { shape, ..self.stretched([by, by])? })
    }

    /// Moves the lower and the upper ends.
    fn stretched(mut self, by: [isize; 2]) -> Result<Self> {
        for (side, by) in by.into_iter().enumerate() {
            if let Some(bounds) = &mut self.bounds {
                bounds[side].at = sum(bounds[side].at, by)?;
            }
            if let Some(span) = &mut self.span {
                span[side] = sum(span[side], by)?;
            }
        }
        self.checked()
    }

    /// Makes sure that the extents fit.
    fn checked(self) -> Result<Self> {
        let ends = [self.bounds.map(|bounds| bounds.map(|bound| bound.at)), self.span];
        let fits = ends.into_iter().flatten().all(|[lower, upper]| upper.checked_sub(lower).is_some());
        if fits { Ok(self) } else { Err(too_large()) }
    }

    /// `count` copies, not negative, `stride` bytes apart.
    pub fn repeated(&self, count: i64, stride: isize) -> Result<Self> {
        if count == 0 {
            return Ok(Self::EMPTY);
        }
        product(count, self.shape.size() as isize)?;
        let last = product(count - 1, stride)?;
        let map = self.clone().stretched([last.min(0), last.max(0)])?;
        Ok(Self { shape: self.shape.repeated(count as usize, stride), ..map })
    }

    /// `count` copies, each one extent after the last.
    pub fn block(&self, count: i64) -> Result<Self> {
        self.repeated(count, self.extent())
    }

    pub fn sequence(members: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        let (mut whole, mut size, mut failure) = (Self::EMPTY, 0, None);
        let shape = Shape::sequence(members.into_iter().map_while(|member| {
            let admitted = member.and_then(|member| {
                size = sum(size, member.shape.size() as isize)?;
                whole.enclose(&member);
                Ok(member.shape)
            });
            admitted.map_err(|error| failure = Some(error)).ok()
        }));
        failure.map_or_else(|| Self { shape, ..whole }.checked(), Err)
    }

    fn enclose(&mut self, other: &Self) {
        let outer = |a: Bound, b: Bound, pick: fn(isize, isize) -> isize| match (a.marked, b.marked) {
            (true, false) => a,
            (false, true) => b,
            _ => Bound { at: pick(a.at, b.at), ..a },
        };
        self.bounds = match (self.bounds, other.bounds) {
            (Some(a), Some(b)) => Some([outer(a[0], b[0], isize::min), outer(a[1], b[1], isize::max)]),
            (a, b) => a.or(b),
        };
        self.span = match (self.span, other.span) {
            (Some(a), Some(b)) => Some([a[0].min(b[0]), a[1].max(b[1])]),
            (a, b) => a.or(b),
        };
        self.alignment = self.alignment.max(other.alignment);
    }

    /// Rounds the extent up to the alignment, as a C compiler does, unless the upper bound was set explicitly.
    pub fn padded(mut self) -> Result<Self> {
        let padding = self.extent().wrapping_neg().rem_euclid(self.alignment as isize);
        if let Some([_, Bound { at, marked: false }]) = &mut self.bounds {
            *at = sum(*at, padding)?;
        }
        self.checked()
    }

    pub fn resized(self, lb: isize, extent: isize) -> Result<Self> {
        Ok(Self { bounds: Some([lb, sum(lb, extent)?].map(|at| Bound { at, marked: true })), ..self })
    }
}
