//! Making communicators that have a topology. Ranks keep their order, which the standard always allows.

use std::sync::Arc;

use super::{Graph, Grid, Shape, Topology, Weights};
use crate::collective::Party;
use crate::comm::{Comm, agree};
use crate::group::Group;
use crate::ids::Rank;
use crate::{Result, engine, error};

/// An edge of a distributed graph.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub source: Rank,
    pub destination: Rank,
    pub weight: u32,
}

impl Comm {
    /// `MPI_Cart_create`. The ranks beyond the grid get none.
    pub fn with_grid(&self, grid: Grid) -> Result<Option<Arc<Self>>> {
        self.first_ranks(grid.size(), |rank| Topology::cartesian(grid, rank))
    }

    /// `MPI_Graph_create`. The ranks beyond the graph get none.
    pub fn with_graph(&self, graph: Graph) -> Result<Option<Arc<Self>>> {
        self.first_ranks(graph.size(), |rank| Topology::graph(graph, rank))
    }

    /// This process's rank in a topology of `size` nodes.
    pub fn rank_among_first(&self, size: u32) -> Option<Rank> {
        Some(self.rank()).filter(|rank| rank.0 < size)
    }

    fn first_ranks(&self, size: u32, topology: impl FnOnce(Rank) -> Topology) -> Result<Option<Arc<Self>>> {
        self.check_intra()?;
        let group = self.group().peers().take(size as usize).collect();
        let comm = self.subset(&group, self.rank_among_first(size))?;
        Ok(comm.map(|comm| comm.shaped(topology(self.rank()))))
    }

    /// `MPI_Cart_sub`: the slice of the grid through this rank, along the axes to keep.
    pub fn grid_slice(&self, keep: &[bool]) -> Result<Arc<Self>> {
        let (slice, ranks) = self.grid()?.slice(self.rank(), keep);
        let group: Group = ranks.map(|rank| self.peer(rank)).collect();
        let comm =
            self.subset(&group, group.rank_of(engine::me()))?.expect("a slice has the rank that it goes through");
        let topology = Topology::cartesian(slice, comm.rank());
        Ok(comm.shaped(topology))
    }

    /// `MPI_Dist_graph_create_adjacent`: each rank names its own edges.
    pub fn with_neighbors(
        &self,
        sources: Vec<Option<Rank>>,
        destinations: Vec<Option<Rank>>,
        weights: Option<Weights>,
    ) -> Result<Arc<Self>> {
        self.check_intra()?;
        let comm = self.subset(self.group(), Some(self.rank()))?.expect("a communicator has its own rank");
        Ok(comm.shaped(Topology::distributed(sources, destinations, weights)))
    }

    /// `MPI_Dist_graph_create`: any rank may name any edge, which is passed to its two ends.
    ///
    /// Both ends list their edges by who named them and then in that one's order, so repeated edges pair up.
    pub fn with_edges(self: &Arc<Self>, edges: &[Edge], weighted: bool) -> Result<Arc<Self>> {
        self.check_intra()?;
        let mut outgoing = vec![Vec::<[u32; 3]>::new(); self.size() as usize];
        for &Edge { source, destination, weight } in edges {
            let edge = [source.0, destination.0, weight];
            outgoing[source.index()].push(edge);
            if destination != source {
                outgoing[destination.index()].push(edge);
            }
        }
        let party = Party::new(self);
        let (incoming, context) = engine::block_on(party.context(), async {
            Result::<_>::Ok((party.alltoallv(&outgoing).await?, agree(&party, false).await?))
        })?;
        let ends = |own: usize| -> (Vec<Option<Rank>>, Vec<u32>) {
            let edges = incoming.iter().flatten().filter(|edge| edge[own] == self.rank().0);
            edges.map(|edge| (Some(Rank(edge[1 - own])), edge[2])).unzip()
        };
        let ((sources, source_weights), (destinations, destination_weights)) = (ends(1), ends(0));
        let weights = weighted.then_some(Weights { sources: source_weights, destinations: destination_weights });
        let comm = self.derive(context, self.rank(), self.group().clone(), None);
        Ok(comm.shaped(Topology::distributed(sources, destinations, weights)))
    }

    pub fn grid(&self) -> Result<&Grid> {
        match self.topology().map(Topology::shape) {
            Some(Shape::Cartesian(grid)) => Ok(grid),
            _ => Err(error!(Topology, "the communicator has no Cartesian topology")),
        }
    }

    pub fn graph(&self) -> Result<&Graph> {
        match self.topology().map(Topology::shape) {
            Some(Shape::Graph(graph)) => Ok(graph),
            _ => Err(error!(Topology, "the communicator has no graph topology")),
        }
    }

    /// The weights of a distributed graph, if it has any.
    pub fn edge_weights(&self) -> Result<Option<&Weights>> {
        match self.topology().map(Topology::shape) {
            Some(Shape::Distributed(weights)) => Ok(weights.as_ref()),
            _ => Err(error!(Topology, "the communicator has no distributed graph topology")),
        }
    }
}
