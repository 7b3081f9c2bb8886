//! Virtual topologies: grids and graphs laid over the ranks of a communicator.

mod cartesian;
mod create;
mod dims;
mod graph;

pub use self::cartesian::{Axis, Grid};
pub use self::create::Edge;
pub use self::dims::balance_dimensions;
pub use self::graph::Graph;
use crate::ids::Rank;

/// A topology, as one rank sees it.
#[derive(Debug)]
pub struct Topology {
    shape: Shape,
    neighbors: Neighbors,
}

#[derive(Debug)]
pub enum Shape {
    Cartesian(Grid),
    Graph(Graph),
    /// A graph of which each rank knows only its own edges.
    Distributed(Option<Weights>),
}

/// The weights of a rank's edges, in the order of its [`Neighbors`].
#[derive(Debug)]
pub struct Weights {
    pub sources: Vec<u32>,
    pub destinations: Vec<u32>,
}

/// A rank's neighbours, in the order of the blocks of a neighbourhood collective. `None` is beyond a grid's edge.
#[derive(Debug)]
pub struct Neighbors {
    pub sources: Vec<Option<Rank>>,
    pub destinations: Vec<Option<Rank>>,
    /// On a grid, send block `i` lands in receive block `i ^ 1`, even if both neighbours on an axis are one rank.
    /// In a graph, repeated edges between two ranks pair up in order.
    pub cartesian: bool,
}

impl Topology {
    pub fn cartesian(grid: Grid, rank: Rank) -> Self {
        let sources = grid.neighbors(rank);
        let neighbors = Neighbors { destinations: sources.clone(), sources, cartesian: true };
        Self { shape: Shape::Cartesian(grid), neighbors }
    }

    pub fn graph(graph: Graph, rank: Rank) -> Self {
        let sources: Vec<_> = graph.neighbors(rank).iter().copied().map(Some).collect();
        let neighbors = Neighbors { destinations: sources.clone(), sources, cartesian: false };
        Self { shape: Shape::Graph(graph), neighbors }
    }

    pub fn distributed(sources: Vec<Option<Rank>>, destinations: Vec<Option<Rank>>, weights: Option<Weights>) -> Self {
        let neighbors = Neighbors { sources, destinations, cartesian: false };
        Self { shape: Shape::Distributed(weights), neighbors }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    #[inline]
    pub fn neighbors(&self) -> &Neighbors {
        &self.neighbors
    }
}
