//! The arithmetic of a Cartesian grid, whose ranks run in row-major order.

use crate::ids::Rank;
use crate::{Result, ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub len: u32,
    pub periodic: bool,
}

#[derive(Clone, Debug)]
pub struct Grid {
    axes: Vec<Axis>,
}

impl Axis {
    /// The position that a coordinate names, if it is on the axis or wraps onto it.
    fn place(self, coordinate: i64) -> Option<u32> {
        let place = coordinate.rem_euclid(self.len.into());
        (self.periodic || place == coordinate).then_some(place as u32)
    }
}

impl Grid {
    /// A grid from the length and periodicity of each axis, to be filled from `available` processes.
    pub fn new(axes: impl IntoIterator<Item = (i32, bool)>, available: u32) -> Result<Self> {
        let mut size = 1;
        let axes = axes.into_iter().enumerate().map(|(index, (len, periodic))| {
            ensure!(len > 0, Dims, "dimension {index} has length {len}");
            size *= len as u64;
            ensure!(size <= available.into(), Arg, "the grid is larger than the communicator's {available} processes");
            Ok(Axis { len: len as u32, periodic })
        });
        Ok(Self { axes: axes.collect::<Result<_>>()? })
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    pub fn size(&self) -> u32 {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// Each axis, with the difference in rank that one step along it makes.
    fn strides(&self) -> impl Iterator<Item = (Axis, u32)> + '_ {
        self.axes.iter().scan(self.size(), |stride, &axis| {
            *stride /= axis.len;
            Some((axis, *stride))
        })
    }

    pub fn coordinates(&self, rank: Rank) -> impl Iterator<Item = u32> + '_ {
        self.strides().map(move |(axis, stride)| rank.0 / stride % axis.len)
    }

    /// The rank at one coordinate for each axis.
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<Rank> {
        let offsets = self.strides().zip(coordinates).enumerate().map(|(index, ((axis, stride), &coordinate))| {
            let outside =
                || error!(Arg, "coordinate {coordinate} is outside dimension {index}, of length {}", axis.len);
            Ok(axis.place(coordinate.into()).ok_or_else(outside)? * stride)
        });
        offsets.sum::<Result<u32>>().map(Rank)
    }

    /// The ranks `distance` before and after `rank` along one axis.
    pub fn shift(&self, rank: Rank, direction: i32, distance: i32) -> Result<[Option<Rank>; 2]> {
        let along = usize::try_from(direction).ok().and_then(|index| self.strides().nth(index));
        let missing = || error!(Dims, "there is no direction {direction} in a grid of {} dimensions", self.axes.len());
        Ok(either_side(rank, along.ok_or_else(missing)?, distance))
    }

    pub(super) fn neighbors(&self, rank: Rank) -> Vec<Option<Rank>> {
        self.strides().flat_map(|along| either_side(rank, along, 1)).collect()
    }

    /// The slice through `rank` along the axes that are kept, and the ranks that it is made of.
    pub fn slice(&self, rank: Rank, keep: &[bool]) -> (Self, impl Iterator<Item = Rank> + use<>) {
        let kept: Vec<_> = self.strides().zip(keep).filter_map(|(along, &keep)| keep.then_some(along)).collect();
        let corner = rank.0 - kept.iter().map(|(axis, stride)| rank.0 / stride % axis.len * stride).sum::<u32>();
        let slice = Self { axes: kept.iter().map(|&(axis, _)| axis).collect() };
        let shape = slice.clone();
        let ranks = (0..slice.size()).map(move |inner| {
            let offsets = shape.coordinates(Rank(inner)).zip(&kept).map(|(place, (_, stride))| place * stride);
            Rank(corner + offsets.sum::<u32>())
        });
        (slice, ranks)
    }
}

fn either_side(rank: Rank, (axis, stride): (Axis, u32), distance: i32) -> [Option<Rank>; 2] {
    let here = rank.0 / stride % axis.len;
    [-1, 1].map(|sign| {
        let there = axis.place(i64::from(here) + sign * i64::from(distance))?;
        Some(Rank(rank.0 - here * stride + there * stride))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Class;

    fn grid() -> Grid {
        Grid::new([(2, false), (3, true), (4, false)], 24).unwrap()
    }

    #[test]
    fn ranks_run_in_row_major_order() {
        assert_eq!(grid().coordinates(Rank(17)).collect::<Vec<_>>(), [1, 1, 1]);
        assert_eq!(grid().rank_at(&[1, -1, 3]).unwrap(), Rank(23));
        assert_eq!(grid().rank_at(&[2, 0, 0]).unwrap_err().class(), Class::Arg);
    }

    #[test]
    fn only_periodic_axes_wrap() {
        let expected = [None, Some(12), Some(8), Some(4), None, Some(1)];
        assert_eq!(grid().neighbors(Rank(0)), expected.map(|rank| rank.map(Rank)));
        assert_eq!(grid().shift(Rank(0), 1, i32::MIN).unwrap(), [Some(Rank(8)), Some(Rank(4))]);
    }

    #[test]
    fn a_slice_has_the_ranks_that_share_the_dropped_coordinates() {
        let (slice, ranks) = grid().slice(Rank(17), &[true, false, true]);
        assert_eq!(slice.axes().iter().map(|axis| axis.len).collect::<Vec<_>>(), [2, 4]);
        assert_eq!(ranks.map(|rank| rank.0).collect::<Vec<_>>(), [4, 5, 6, 7, 16, 17, 18, 19]);
        assert_eq!(grid().slice(Rank(17), &[false; 3]).1.collect::<Vec<_>>(), [Rank(17)]);
    }

    #[test]
    fn a_size_that_overflows_is_refused() {
        assert_eq!(Grid::new([(65536, false); 4], 8).unwrap_err().class(), Class::Arg);
    }
}
