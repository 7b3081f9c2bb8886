//! Builds a hierarchy: at each tier, the leaders so far that share a domain form a team, led by the lowest rank.

use std::collections::HashMap;
use std::ops::Range;

use super::plan::{Fabric, Layers, Level, Stretch};
use crate::Rank;

/// So many ranks, or leaders, on a node are better off as one team than split any further.
pub const FLAT_UP_TO: usize = 16;

/// Its value is the number of parts of a [`Path`] that two ranks must share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Tier {
    All,
    Node,
    Package,
    Numa,
    Cache,
    /// Some of the many ranks that share a cache.
    Bunch,
}

impl Tier {
    pub const EVERY: [Self; 6] = [Self::Bunch, Self::Cache, Self::Numa, Self::Package, Self::Node, Self::All];

    fn domain(self, mut path: Path) -> Path {
        path[self as usize..].fill(0);
        path
    }
}

/// Node, package, NUMA domain, cache and bunch.
type Path = [u32; 5];

pub struct Climb {
    /// Each rank of this node, and each stretch elsewhere.
    entries: Vec<Entry>,
    me: Rank,
    home: u32,
}

struct Entry {
    ranks: Range<u32>,
    path: Path,
    leader: Rank,
}

impl Climb {
    pub fn new(stretches: &[Stretch], me: Rank, home: u32) -> Self {
        let (mut entries, mut in_cache) = (Vec::new(), HashMap::new());
        for Stretch { ranks, site } in stretches {
            let place = site.place.unwrap_or_default();
            let entry = |ranks: Range<u32>, bunch| Entry {
                leader: Rank(ranks.start),
                ranks,
                path: [site.node, place.package, place.numa, place.cache, bunch],
            };
            if site.node != home {
                entries.push(entry(ranks.clone(), 0));
                continue;
            }
            let before: &mut u32 = in_cache.entry(place).or_default();
            entries
                .extend(ranks.clone().zip(*before..).map(|(rank, nth)| entry(rank..rank + 1, nth / FLAT_UP_TO as u32)));
            *before += ranks.len() as u32;
        }
        Self { entries, me, home }
    }

    pub fn through(mut self, tiers: &[Tier], inside: Fabric) -> Layers {
        let mine = self.entries.partition_point(|entry| entry.ranks.end <= self.me.0);
        let mut levels = Vec::new();
        for &tier in tiers {
            if tier > Tier::Node && self.leaders().filter(|entry| entry.path[0] == self.home).count() <= FLAT_UP_TO {
                continue;
            }
            let level =
                self.level(tier, self.entries[mine].path, if tier == Tier::All { Fabric::Network } else { inside });
            levels.extend((level.size() > 1).then_some(level));
            let mut lowest = HashMap::new();
            for entry in &mut self.entries {
                entry.leader = *lowest.entry(tier.domain(entry.path)).or_insert(entry.leader);
            }
            if lowest.len() == 1 {
                break;
            }
            if self.entries[mine].leader != self.me {
                return Layers(levels, false);
            }
        }
        Layers(levels, true)
    }

    fn leaders(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.leader.0 == entry.ranks.start)
    }

    fn level(&self, tier: Tier, path: Path, fabric: Fabric) -> Level {
        let shares = |entry: &&Entry| tier.domain(entry.path) == tier.domain(path);
        let listed: Box<[Rank]> = self.leaders().filter(shares).map(|entry| entry.leader).collect();
        let member = |rank: Rank| listed.binary_search(&rank).unwrap_or(0) as u32;
        let mut ways: Vec<_> =
            self.entries.iter().map(|entry| (Rank(entry.ranks.start), member(entry.leader))).collect();
        ways.dedup_by_key(|way| way.1);
        let (me, end) = (member(self.me), self.entries.iter().rfind(shares).map_or(0, |last| last.ranks.end));
        Level::listed(listed, me, fabric, ways.into(), end)
    }
}
