//! A graph that every rank knows whole.

use crate::ids::Rank;
use crate::{Result, ensure};

#[derive(Debug)]
pub struct Graph {
    /// For each node, where its neighbours end in `edges`.
    ends: Vec<u32>,
    edges: Vec<Rank>,
}

impl Graph {
    /// Checks the running totals of the nodes' degrees, and gives the number of edges.
    pub fn count_edges(index: &[i32]) -> Result<usize> {
        let total = index.iter().enumerate().try_fold(0, |before, (node, &end)| {
            ensure!(end >= before, Arg, "index[{node}] is {end}, which is less than the {before} edges before it");
            Ok(end)
        })?;
        Ok(total as usize)
    }

    /// A graph to be filled from `available` processes. Loops and repeated edges are allowed.
    pub fn new(index: &[i32], edges: &[i32], available: u32) -> Result<Self> {
        let (nodes, count) = (index.len(), Self::count_edges(index)?);
        ensure!(nodes <= available as usize, Arg, "the graph has {nodes} nodes, the communicator only {available}");
        ensure!(count == edges.len(), Arg, "the index counts {count} edges, but there are {}", edges.len());
        let edges = edges.iter().map(|&node| {
            ensure!((node as usize) < nodes, Arg, "an edge leads to node {node} of a graph with {nodes} nodes");
            Ok(Rank(node as u32))
        });
        Ok(Self { ends: index.iter().map(|&end| end as u32).collect(), edges: edges.collect::<Result<_>>()? })
    }

    pub fn size(&self) -> u32 {
        self.ends.len() as u32
    }

    pub fn index(&self) -> &[u32] {
        &self.ends
    }

    pub fn edges(&self) -> &[Rank] {
        &self.edges
    }

    pub fn neighbors(&self, node: Rank) -> &[Rank] {
        let start = node.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.edges[start as usize..self.ends[node.index()] as usize]
    }
}
