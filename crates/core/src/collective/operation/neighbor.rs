//! The five neighbourhood collectives, which differ only in how their blocks are described.

use crate::collective::team::{Steps, Team};
use crate::collective::wire::Wire;
use crate::collective::{Blocks, Collective};

/// One block for each destination and one for each source of the communicator's topology.
pub struct NeighborExchange {
    pub outgoing: Blocks,
    pub incoming: Blocks,
}

impl Collective for NeighborExchange {
    async fn on<W: Wire>(&self, team: Team<'_, W>) {
        let Some(neighbors) = team.wire().neighbors() else { return };
        let mut steps = Steps::new();
        for (index, to) in neighbors.destinations.iter().enumerate() {
            if let Some(to) = to {
                steps.push(team.deliver(to.index(), self.outgoing.block(index)));
            }
        }
        // Messages between two ranks match in order, and on a grid what is sent downwards arrives from above.
        for index in (0..neighbors.sources.len()).map(|turn| turn ^ usize::from(neighbors.cartesian)) {
            if let Some(from) = neighbors.sources[index] {
                steps.push(team.accept(from.index(), self.incoming.block(index)));
            }
        }
        (&mut steps).await;
    }
}
