//! Parts of multidimensional arrays: subarrays and distributed arrays.

use super::typemap::{TypeMap, product};
use crate::{Result, ensure, error};

const ORDER_C: i32 = 12;
const ORDER_FORTRAN: i32 = 15;
const DISTRIBUTE_NONE: i32 = 16;
const DISTRIBUTE_BLOCK: i32 = 17;
const DISTRIBUTE_CYCLIC: i32 = 18;
/// `MPI_DISTRIBUTE_DFLT_DARG`. As it is also a plausible block size, it is held here as `None`.
pub const DEFAULT_BLOCK: i32 = 19;

pub struct Subarray {
    pub sizes: Vec<i64>,
    pub subsizes: Vec<i64>,
    pub starts: Vec<i64>,
    pub order: i32,
}

/// The share of process `rank` of `size` in an array dealt out over a grid of processes.
pub struct Distributed {
    pub size: i32,
    pub rank: i32,
    pub sizes: Vec<i64>,
    pub distributions: Vec<i32>,
    pub blocks: Vec<Option<i32>>,
    pub grid: Vec<i32>,
    pub order: i32,
}

/// Builds an array from its fastest dimension outwards; `select` picks the cells of one dimension.
fn array(
    sizes: &[i64],
    order: i32,
    mut cell: TypeMap,
    select: impl Fn(usize, &TypeMap) -> Result<TypeMap>,
) -> Result<TypeMap> {
    ensure!(!sizes.is_empty(), Arg, "an array needs at least one dimension");
    ensure!(order == ORDER_C || order == ORDER_FORTRAN, Arg, "the order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
    for step in 0..sizes.len() {
        let dimension = if order == ORDER_C { sizes.len() - 1 - step } else { step };
        let size = sizes[dimension];
        ensure!(size >= 0, Arg, "dimension {dimension} has size {size}");
        cell = select(dimension, &cell)?.resized(0, product(size, cell.extent())?)?;
    }
    Ok(cell)
}

impl Subarray {
    pub(super) fn type_map(&self, element: TypeMap) -> Result<TypeMap> {
        let matched = self.subsizes.len() == self.sizes.len() && self.starts.len() == self.sizes.len();
        ensure!(matched, Arg, "each dimension needs a size, a subsize and a start");
        array(&self.sizes, self.order, element, |dimension, cell| {
            let (size, subsize, start) = (self.sizes[dimension], self.subsizes[dimension], self.starts[dimension]);
            ensure!(
                (0..=size).contains(&subsize) && (0..=size - subsize).contains(&start),
                Arg,
                "{subsize} elements from index {start} do not lie within the {size} of dimension {dimension}"
            );
            cell.block(subsize)?.shifted(product(start, cell.extent())?)
        })
    }
}

impl Distributed {
    pub(super) fn type_map(&self, element: TypeMap) -> Result<TypeMap> {
        let Self { size, rank, grid, .. } = self;
        let matched = [self.distributions.len(), self.blocks.len(), grid.len()] == [self.sizes.len(); 3];
        ensure!(matched, Arg, "each dimension needs a size, a distribution, its argument and a number of processes");
        ensure!((0..*size).contains(rank), Arg, "rank {rank} is not among the {size} processes");
        let processes = grid.iter().try_fold(1, |all: i32, &side| all.checked_mul(side).filter(|_| side > 0));
        ensure!(processes == Some(*size), Arg, "a grid of {grid:?} does not have {size} processes");
        array(&self.sizes, self.order, element, |dimension, cell| {
            // The grid is in C order whatever the array's order is.
            let coordinate = rank / grid[dimension + 1..].iter().product::<i32>() % grid[dimension];
            cyclic(cell, self.sizes[dimension], self.block(dimension)?, grid[dimension].into(), coordinate.into())
        })
    }

    /// Every distribution is a cyclic one with some block size.
    fn block(&self, dimension: usize) -> Result<i64> {
        let (size, processes) = (self.sizes[dimension].max(1), i64::from(self.grid[dimension]));
        match (self.distributions[dimension], self.blocks[dimension].map(i64::from)) {
            (DISTRIBUTE_NONE, _) => {
                ensure!(processes == 1, Arg, "dimension {dimension} is not distributed but has {processes} processes");
                Ok(size)
            }
            (DISTRIBUTE_BLOCK, None) => Ok((size - 1) / processes + 1),
            (DISTRIBUTE_CYCLIC, None) => Ok(1),
            (DISTRIBUTE_BLOCK, Some(block)) if block * processes >= size => Ok(block),
            (DISTRIBUTE_CYCLIC, Some(block)) if block > 0 => Ok(block),
            (DISTRIBUTE_BLOCK | DISTRIBUTE_CYCLIC, Some(block)) => {
                Err(error!(Arg, "{processes} processes with blocks of {block} do not cover dimension {dimension}"))
            }
            _ => Err(error!(Arg, "dimension {dimension} has no known distribution")),
        }
    }
}

/// The cells of process `coordinate` when `size` cells are dealt out in blocks.
fn cyclic(cell: &TypeMap, size: i64, block: i64, processes: i64, coordinate: i64) -> Result<TypeMap> {
    let (first, round) = (block.saturating_mul(coordinate), block.saturating_mul(processes));
    if first >= size {
        return Ok(TypeMap::EMPTY);
    }
    let blocks = (size - first - 1) / round + 1;
    let last = first + (blocks - 1) * round;
    let whole = if size - last >= block { blocks } else { blocks - 1 };
    let bytes = |cells: i64| product(cells, cell.extent());
    let stride = if whole > 1 { bytes(round)? } else { 0 };
    let regular = cell.block(block.min(size))?.repeated(whole, stride)?.shifted(bytes(first)?);
    let rest = cell.block(if whole < blocks { size - last } else { 0 })?.shifted(bytes(last)?);
    TypeMap::sequence([regular, rest])
}
