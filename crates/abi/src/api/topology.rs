//! Virtual topologies.

use rankwire_core::comm::Comm;
use rankwire_core::topology::{self, Edge, Graph, Grid, Shape, Topology, Weights};

use super::comm::hinted;
use super::group::rank_or_undefined;
use crate::prelude::*;

pub fn topo_test(comm: &Comm) -> i32 {
    match comm.topology().map(Topology::shape) {
        None => constants::UNDEFINED,
        Some(Shape::Cartesian(_)) => constants::CART,
        Some(Shape::Graph(_)) => constants::GRAPH,
        Some(Shape::Distributed(_)) => constants::DIST_GRAPH,
    }
}

pub fn dims_create(nnodes: i32, ndims: usize, dims: Array<i32>) -> Result<()> {
    let mut lengths = dims.to_vec(ndims)?;
    topology::balance_dimensions(nnodes, &mut lengths)?;
    dims.fill(lengths)
}

fn read_grid(comm: &Comm, ndims: usize, dims: Array<i32>, periods: Array<bool>) -> Result<Grid> {
    Grid::new(dims.to_vec(ndims)?.into_iter().zip(periods.to_vec(ndims)?), comm.size())
}

pub fn cart_create(comm_old: &Comm, ndims: usize, dims: Array<i32>, periods: Array<bool>) -> Result<Option<Arc<Comm>>> {
    comm_old.with_grid(read_grid(comm_old, ndims, dims, periods)?)
}

pub fn cart_map(comm: &Comm, ndims: usize, dims: Array<i32>, periods: Array<bool>) -> Result<i32> {
    comm.check_intra()?;
    Ok(rank_or_undefined(comm.rank_among_first(read_grid(comm, ndims, dims, periods)?.size())))
}

pub fn cart_sub(comm: &Comm, remain_dims: Array<bool>) -> Result<Arc<Comm>> {
    comm.grid_slice(&remain_dims.to_vec(comm.grid()?.axes().len())?)
}

pub fn cartdim_get(comm: &Comm) -> Result<usize> {
    Ok(comm.grid()?.axes().len())
}

pub fn cart_get(comm: &Comm, maxdims: usize, dims: Array<u32>, periods: Array<bool>, coords: Array<u32>) -> Result<()> {
    cart_coords(comm, comm.rank().0 as i32, maxdims, coords)?;
    let axes = comm.grid()?.axes();
    dims.fill(axes.iter().map(|axis| axis.len))?;
    periods.fill(axes.iter().map(|axis| axis.periodic))
}

pub fn cart_coords(comm: &Comm, rank: i32, maxdims: usize, coords: Array<u32>) -> Result<()> {
    let grid = comm.grid()?;
    let ndims = grid.axes().len();
    ensure!(maxdims >= ndims, Arg, "maxdims is {maxdims}, but the grid has {ndims} dimensions");
    coords.fill(grid.coordinates(comm.group().check_rank(rank)?))
}

pub fn cart_rank(comm: &Comm, coords: Array<i32>) -> Result<Rank> {
    let grid = comm.grid()?;
    grid.rank_at(&coords.to_vec(grid.axes().len())?)
}

pub fn cart_shift(comm: &Comm, direction: i32, disp: i32) -> Result<(Option<Rank>, Option<Rank>)> {
    Ok(comm.grid()?.shift(comm.rank(), direction, disp)?.into())
}

fn read_graph(comm: &Comm, nnodes: usize, index: Array<i32>, edges: Array<i32>) -> Result<Graph> {
    let size = comm.size();
    ensure!(nnodes <= size as usize, Arg, "the graph has {nnodes} nodes, but the communicator only {size} processes");
    let index = index.to_vec(nnodes)?;
    Graph::new(&index, &edges.to_vec(Graph::count_edges(&index)?)?, size)
}

pub fn graph_create(comm_old: &Comm, nnodes: usize, index: Array<i32>, edges: Array<i32>) -> Result<Option<Arc<Comm>>> {
    comm_old.with_graph(read_graph(comm_old, nnodes, index, edges)?)
}

pub fn graph_map(comm: &Comm, nnodes: usize, index: Array<i32>, edges: Array<i32>) -> Result<i32> {
    comm.check_intra()?;
    Ok(rank_or_undefined(comm.rank_among_first(read_graph(comm, nnodes, index, edges)?.size())))
}

pub fn graphdims_get(comm: &Comm) -> Result<(u32, usize)> {
    comm.graph().map(|graph| (graph.size(), graph.edges().len()))
}

pub fn graph_get(comm: &Comm, maxindex: usize, maxedges: usize, index: Array<u32>, edges: Array<Rank>) -> Result<()> {
    let graph = comm.graph()?;
    index.fill(graph.index().iter().copied().take(maxindex))?;
    edges.fill(graph.edges().iter().copied().take(maxedges))
}

fn neighbors_in_graph(comm: &Comm, rank: i32) -> Result<&[Rank]> {
    Ok(comm.graph()?.neighbors(comm.group().check_rank(rank)?))
}

pub fn graph_neighbors_count(comm: &Comm, rank: i32) -> Result<usize> {
    neighbors_in_graph(comm, rank).map(<[Rank]>::len)
}

pub fn graph_neighbors(comm: &Comm, rank: i32, maxneighbors: usize, neighbors: Array<Rank>) -> Result<()> {
    neighbors.fill(neighbors_in_graph(comm, rank)?.iter().copied().take(maxneighbors))
}

fn read_ranks(comm: &Comm, ranks: &Array<i32>, count: usize) -> Result<Vec<Rank>> {
    ranks.iter(count).map(|rank| comm.group().check_rank(rank?)).collect()
}

fn read_weights(weights: &Array<u32>, count: usize) -> Result<Option<Vec<u32>>> {
    ensure!(count == 0 || !weights.is_weights_empty(), Arg, "MPI_WEIGHTS_EMPTY cannot weigh {count} edges");
    (!weights.is_unweighted()).then(|| weights.to_vec(count)).transpose()
}

pub fn dist_graph_create_adjacent(
    comm_old: &Comm,
    indegree: usize,
    sources: Array<i32>,
    sourceweights: Array<u32>,
    outdegree: usize,
    destinations: Array<i32>,
    destweights: Array<u32>,
    info: Option<&Info>,
) -> Result<Arc<Comm>> {
    let weights = match (read_weights(&sourceweights, indegree)?, read_weights(&destweights, outdegree)?) {
        (Some(sources), Some(destinations)) => Some(Weights { sources, destinations }),
        (one, other) => {
            let weighed = one.or(other).is_some_and(|weights| !weights.is_empty());
            ensure!(!weighed, Arg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
            None
        }
    };
    let sources = sources.iter(indegree).map(|rank| adjacent(comm_old, rank?)).collect::<Result<_>>()?;
    let destinations = destinations.iter(outdegree).map(|rank| adjacent(comm_old, rank?)).collect::<Result<_>>()?;
    Ok(hinted(comm_old.with_neighbors(sources, destinations, weights)?, info))
}

/// Programs that port a stencil from a grid keep `MPI_PROC_NULL` at its edges.
fn adjacent(comm: &Comm, rank: i32) -> Result<Option<Rank>> {
    (rank != constants::PROC_NULL).then(|| comm.group().check_rank(rank)).transpose()
}

pub fn dist_graph_create(
    comm_old: &Arc<Comm>,
    n: usize,
    sources: Array<i32>,
    degrees: Array<usize>,
    destinations: Array<i32>,
    weights: Array<u32>,
    info: Option<&Info>,
) -> Result<Arc<Comm>> {
    let (sources, degrees) = (read_ranks(comm_old, &sources, n)?, degrees.to_vec(n)?);
    let count = degrees.iter().sum();
    let (destinations, weights) = (read_ranks(comm_old, &destinations, count)?, read_weights(&weights, count)?);
    let sources = sources.into_iter().zip(degrees).flat_map(|(source, degree)| std::iter::repeat_n(source, degree));
    let edges = sources.zip(destinations).enumerate().map(|(index, (source, destination))| Edge {
        source,
        destination,
        weight: weights.as_ref().map_or(1, |weights| weights[index]),
    });
    Ok(hinted(comm_old.with_edges(&edges.collect::<Vec<_>>(), weights.is_some())?, info))
}

pub fn dist_graph_neighbors_count(comm: &Comm) -> Result<(usize, usize, bool)> {
    let (weights, neighbors) = (comm.edge_weights()?, comm.neighbors()?);
    Ok((neighbors.sources.len(), neighbors.destinations.len(), weights.is_some()))
}

pub fn dist_graph_neighbors(
    comm: &Comm,
    maxindegree: usize,
    sources: Array<Option<Rank>>,
    sourceweights: Array<u32>,
    maxoutdegree: usize,
    destinations: Array<Option<Rank>>,
    destweights: Array<u32>,
) -> Result<()> {
    let (weights, neighbors) = (comm.edge_weights()?, comm.neighbors()?);
    sources.fill(neighbors.sources.iter().copied().take(maxindegree))?;
    destinations.fill(neighbors.destinations.iter().copied().take(maxoutdegree))?;
    let Some(weights) = weights else { return Ok(()) };
    for (out, values, room) in
        [(sourceweights, &weights.sources, maxindegree), (destweights, &weights.destinations, maxoutdegree)]
    {
        if !out.is_unweighted() && !out.is_weights_empty() {
            out.fill(values.iter().copied().take(room))?;
        }
    }
    Ok(())
}
