//! The simulated machine: where its ranks are, and what a message costs.

use rankwire_job::Place;

use crate::Rank;
use crate::collective::plan::{Plan, Site, Stretch};

#[derive(Clone, Debug)]
pub struct Machine {
    pub ranks: u32,
    /// The ranks from this one on are the other side of an intercommunicator.
    pub second_side: Option<u32>,
    pub ranks_per_node: u32,
    /// Ranks are dealt out to the nodes in turn, not in blocks.
    pub round_robin: bool,
    /// Two caches make a NUMA domain, and two of those a package.
    pub ranks_per_cache: u32,
    pub crowded: bool,
    /// Whether the operation is a blocking one on a communicator that has tried to get boards, and who had no room.
    pub boards: bool,
    pub without_room: Option<u32>,
    /// A longer send reads its buffer, and completes, only when it is matched.
    pub eager_limit: usize,
    /// If not, buffers are never touched, and only the time is of interest.
    pub moves_data: bool,
}

/// In microseconds. The figures are typical ones, not those of any one machine.
#[derive(Clone, Copy)]
pub struct Costs {
    /// What a message costs the CPU at each end.
    pub overhead: f64,
    pub latency: f64,
    /// What a byte costs the CPU at each end.
    pub per_byte: f64,
    /// For how long a byte occupies its node's link.
    pub link_per_byte: f64,
}

pub const LOCAL_PER_BYTE: f64 = 1. / 20e3;
const ONE_CACHE: Costs = Costs { overhead: 0.03, latency: 0.06, per_byte: 1. / 16e3, link_per_byte: 0. };
const ONE_PACKAGE: Costs = Costs { overhead: 0.04, latency: 0.2, per_byte: 1. / 10e3, link_per_byte: 0. };
const ONE_NODE: Costs = Costs { overhead: 0.06, latency: 0.4, per_byte: 1. / 6e3, link_per_byte: 0. };
const NETWORK: Costs = Costs { overhead: 0.6, latency: 2.5, per_byte: 1. / 10e3, link_per_byte: 1. / 10e3 };

impl Machine {
    /// One node, with eight ranks to a cache.
    pub fn node(ranks: u32) -> Self {
        Self {
            ranks,
            second_side: None,
            ranks_per_node: ranks,
            round_robin: false,
            ranks_per_cache: 8,
            crowded: false,
            boards: false,
            without_room: None,
            eager_limit: 64 << 10,
            moves_data: true,
        }
    }

    pub fn cluster(ranks: u32, ranks_per_node: u32) -> Self {
        Self { ranks_per_node, ..Self::node(ranks) }
    }

    pub fn nodes(&self) -> u32 {
        self.ranks.div_ceil(self.ranks_per_node)
    }

    pub fn locate(&self, rank: u32) -> (u32, Place) {
        let (node, index) = match self.round_robin {
            true => (rank % self.nodes(), rank / self.nodes()),
            false => (rank / self.ranks_per_node, rank % self.ranks_per_node),
        };
        let cache = index / self.ranks_per_cache;
        (node, Place { package: cache / 4, numa: cache / 2, cache })
    }

    pub fn costs(&self, from: u32, to: u32) -> Costs {
        match (self.locate(from), self.locate(to)) {
            ((here, _), (there, _)) if here != there => NETWORK,
            ((_, here), (_, there)) if here.package != there.package => ONE_NODE,
            ((_, here), (_, there)) if here.cache != there.cache => ONE_PACKAGE,
            _ => ONE_CACHE,
        }
    }

    /// The ranks on the side of `rank`, and those on the other side.
    pub fn sides(&self, rank: u32) -> [std::ops::Range<u32>; 2] {
        let border = self.second_side.unwrap_or(self.ranks);
        if rank < border { [0..border, border..self.ranks] } else { [border..self.ranks, 0..border] }
    }

    /// Each rank's plan, from what that rank could know: the places on its own node only.
    pub fn plans(&self) -> Vec<Plan> {
        let located: Vec<_> = (0..self.ranks).map(|rank| self.locate(rank)).collect();
        let mut view = (None, Vec::new());
        let plan = |rank: u32| {
            let ([ours, theirs], home) = (self.sides(rank), located[rank as usize].0);
            if view.0 != Some((ours.start, home)) {
                let sites = located[ours.start as usize..ours.end as usize].iter();
                let sites = sites.map(|&(node, place)| Site { node, place: (node == home).then_some(place) });
                view = (Some((ours.start, home)), Stretch::list(sites));
            }
            Plan::new(&view.1, Rank(rank - ours.start), self.crowded, self.second_side.map(|_| theirs.len() as u32))
        };
        (0..self.ranks).map(plan).collect()
    }
}
