//! How a group lies on the machine: worked out without a message, at its first collective operation.

use std::collections::HashMap;
use std::ops::Range;

use rankwire_job::Place;

use crate::comm::Comm;
use crate::group::Group;
use crate::{PeerId, Rank, engine, runtime};

/// What joins the members of a team. They all see the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fabric {
    /// Shared memory, with a CPU for each rank.
    Cores,
    /// Shared memory, with more ranks than CPUs: each dependent step costs a round of the scheduler.
    Crowd,
    Network,
}

/// Where a rank runs. The place is known only of ranks that share memory with this one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub node: u32,
    pub place: Option<Place>,
}

/// Consecutive ranks at one site.
pub struct Stretch {
    pub ranks: Range<u32>,
    pub site: Site,
}

impl Stretch {
    /// From the site of each rank in turn.
    pub fn list(sites: impl Iterator<Item = Site>) -> Vec<Self> {
        let mut stretches: Vec<Self> = Vec::new();
        for (rank, site) in (0..).zip(sites) {
            match stretches.last_mut() {
                Some(last) if last.site == site => last.ranks.end += 1,
                _ => stretches.push(Self { ranks: rank..rank + 1, site }),
            }
        }
        stretches
    }
}

/// The members of one team. Member 0 is its leader.
#[derive(Clone)]
pub struct Level {
    me: u32,
    size: u32,
    first: u32,
    /// The members' ranks, ascending; empty if they are consecutive.
    listed: Box<[Rank]>,
    fabric: Fabric,
    /// From which rank on which member is the way to it; empty if each rank is a member.
    ways: Box<[(Rank, u32)]>,
    /// One more than the last rank that a member stands for.
    end: u32,
}

impl Level {
    fn consecutive(ranks: Range<u32>, me: u32, fabric: Fabric) -> Self {
        let (first, end) = (ranks.start, ranks.end);
        Self { me, size: end - first, first, listed: Box::default(), fabric, ways: Box::default(), end }
    }

    #[inline]
    pub fn me(&self) -> usize {
        self.me as usize
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    #[inline]
    pub fn fabric(&self) -> Fabric {
        self.fabric
    }

    #[inline]
    pub fn rank(&self, member: usize) -> Rank {
        self.listed.get(member).copied().unwrap_or(Rank(self.first + member as u32))
    }

    /// The member that leads `rank`, or else the leader, through whom everybody outside is reached.
    #[inline]
    pub fn way_to(&self, rank: Rank) -> usize {
        match self.ways.partition_point(|&(first, _)| first <= rank) {
            0 => rank.index(),
            after => self.ways[after - 1].1 as usize,
        }
    }

    /// The ranks that a member leads, if [`Plan::has_consecutive_nodes`].
    pub fn led_by(&self, member: usize) -> Range<usize> {
        let end = if member + 1 < self.size() { self.rank(member + 1).index() } else { self.end as usize };
        self.rank(member).index()..end
    }
}

/// The teams that this rank belongs to, innermost first. It leads all but the last.
#[derive(Clone, Copy)]
pub struct Hierarchy<'a> {
    pub levels: &'a [Level],
    has_top: bool,
}

impl<'a> Hierarchy<'a> {
    /// The teams whose leader goes on to another team, and the outermost team if this rank is in it.
    #[inline]
    pub fn split(self) -> (&'a [Level], Option<&'a Level>) {
        match self.levels.split_last() {
            Some((top, below)) if self.has_top => (below, Some(top)),
            _ => (self.levels, None),
        }
    }
}

/// One rank's view of a group.
pub struct Plan {
    whole: Level,
    /// Only for an intercommunicator, several nodes or a large one: most communicators are none of these.
    more: Option<Box<More>>,
}

struct More {
    remote: Option<Level>,
    by_node: (Vec<Level>, bool),
    by_cache: (Vec<Level>, bool),
    has_consecutive_nodes: bool,
}

/// So many ranks, or leaders, on a node are better off as one team than split by cache, NUMA domain or package.
const FLAT_UP_TO: usize = 8;

impl Plan {
    #[inline]
    pub(super) fn of(comm: &Comm) -> &Self {
        comm.plan.get_or_init(|| Self::of_group(comm.group(), comm.rank(), comm.remote_group().map(Group::size)))
    }

    #[cold]
    pub(super) fn of_group(group: &Group, me: Rank, remote_size: Option<u32>) -> Self {
        // Ranks of different jobs need not see the machine alike. They all see that they are mixed, though.
        let job_size = runtime::job().size();
        let mixed = group.peers().any(|peer| peer.0 >= job_size);
        let site = |peer: PeerId| match mixed {
            true => Site { node: 0, place: None },
            false => Site { node: engine::node_of(peer), place: engine::place(peer) },
        };
        Self::new(&Stretch::list(group.peers().map(site)), me, engine::crowded(), remote_size)
    }

    /// `crowded` says whether this rank's node is.
    pub(super) fn new(stretches: &[Stretch], me: Rank, crowded: bool, remote_size: Option<u32>) -> Self {
        let size = stretches.last().map_or(0, |last| last.ranks.end);
        let home = stretches[stretches.partition_point(|stretch| stretch.ranks.end <= me.0)].site.node;
        let at_home = |stretch: &&Stretch| stretch.site.node == home;
        let inside = match stretches.iter().filter(at_home).all(|stretch| stretch.site.place.is_some()) {
            true if crowded => Fabric::Crowd,
            true => Fabric::Cores,
            false => Fabric::Network,
        };
        let one_node = stretches.iter().all(|stretch| at_home(&stretch));
        let whole = Level::consecutive(0..size, me.0, if one_node { inside } else { Fabric::Network });
        let flat = one_node && (inside != Fabric::Cores || stretches.len() == 1 || size as usize <= FLAT_UP_TO);
        if flat && remote_size.is_none() {
            return Self { whole, more: None };
        }
        let climb = |tiers: &[Tier]| match flat {
            true => (vec![whole.clone()], true),
            false => Climb::new(stretches, me, home).through(tiers, inside),
        };
        let mut nodes: Vec<u32> = stretches.iter().map(|stretch| stretch.site.node).collect();
        nodes.dedup();
        nodes.sort_unstable();
        let more = More {
            remote: remote_size.map(|remote| Level::consecutive(size..size + remote, 0, Fabric::Network)),
            by_node: climb(&[Tier::Node, Tier::All]),
            by_cache: climb(&[Tier::Cache, Tier::Numa, Tier::Package, Tier::Node, Tier::All]),
            has_consecutive_nodes: !one_node && nodes.windows(2).all(|pair| pair[0] != pair[1]),
        };
        Self { whole, more: Some(Box::new(more)) }
    }

    #[inline]
    pub(super) fn whole(&self) -> &Level {
        &self.whole
    }

    #[inline]
    pub(super) fn remote(&self) -> Option<&Level> {
        self.more.as_ref()?.remote.as_ref()
    }

    /// One team of everybody.
    #[inline]
    pub(super) fn flat(&self) -> Hierarchy<'_> {
        Hierarchy { levels: std::slice::from_ref(&self.whole), has_top: true }
    }

    /// Each node, then their leaders.
    #[inline]
    pub(super) fn by_node(&self) -> Hierarchy<'_> {
        self.more.as_ref().map_or(self.flat(), |more| Hierarchy { levels: &more.by_node.0, has_top: more.by_node.1 })
    }

    /// Each cache, NUMA domain, package and node in turn.
    #[inline]
    pub(super) fn by_cache(&self) -> Hierarchy<'_> {
        self.more.as_ref().map_or(self.flat(), |more| Hierarchy { levels: &more.by_cache.0, has_top: more.by_cache.1 })
    }

    /// Whether it is an intracommunicator with no hierarchy.
    #[inline]
    pub(super) fn is_flat(&self) -> bool {
        self.more.is_none()
    }

    /// Whether there are several nodes, and each holds consecutive ranks.
    #[inline]
    pub(super) fn has_consecutive_nodes(&self) -> bool {
        self.more.as_ref().is_some_and(|more| more.has_consecutive_nodes)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Tier {
    Cache,
    Numa,
    Package,
    Node,
    All,
}

impl Tier {
    /// The same for two sites that share this tier.
    fn domain(self, site: Site) -> [u32; 4] {
        let [package, numa, cache] = site.place.map_or([0; 3], |place| [place.package, place.numa, place.cache]);
        let mut path = [site.node, package, numa, cache];
        path[Self::All as usize - self as usize..].fill(0);
        path
    }
}

/// Builds a hierarchy: at each tier, the leaders so far that share a domain form a team, led by the lowest rank.
struct Climb {
    /// Each rank of this node, and each stretch elsewhere.
    entries: Vec<Entry>,
    me: Rank,
    home: u32,
}

struct Entry {
    ranks: Range<u32>,
    site: Site,
    leader: Rank,
}

impl Climb {
    fn new(stretches: &[Stretch], me: Rank, home: u32) -> Self {
        let mut entries = Vec::new();
        for Stretch { ranks, site } in stretches {
            let entry = |ranks: Range<u32>| Entry { leader: Rank(ranks.start), ranks, site: *site };
            match site.node == home {
                true => entries.extend(ranks.clone().map(|rank| entry(rank..rank + 1))),
                false => entries.push(entry(ranks.clone())),
            }
        }
        Self { entries, me, home }
    }

    /// This rank's teams, and whether the last of them is the outermost.
    fn through(mut self, tiers: &[Tier], inside: Fabric) -> (Vec<Level>, bool) {
        let mine = self.entries.partition_point(|entry| entry.ranks.end <= self.me.0);
        let mut levels = Vec::new();
        for &tier in tiers {
            let on_node = self.leaders().filter(|entry| entry.site.node == self.home).count();
            if tier < Tier::Node && (inside != Fabric::Cores || on_node <= FLAT_UP_TO) {
                continue;
            }
            let level =
                self.level(tier, self.entries[mine].site, if tier == Tier::All { Fabric::Network } else { inside });
            levels.extend((level.size > 1).then_some(level));
            let mut lowest = HashMap::new();
            for entry in &mut self.entries {
                entry.leader = *lowest.entry(tier.domain(entry.site)).or_insert(entry.leader);
            }
            if lowest.len() == 1 {
                break;
            }
            if self.entries[mine].leader != self.me {
                return (levels, false);
            }
        }
        (levels, true)
    }

    fn leaders(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.leader.0 == entry.ranks.start)
    }

    fn level(&self, tier: Tier, site: Site, fabric: Fabric) -> Level {
        let shares = |entry: &&Entry| tier.domain(entry.site) == tier.domain(site);
        let listed: Box<[Rank]> = self.leaders().filter(shares).map(|entry| entry.leader).collect();
        let member = |rank: Rank| listed.binary_search(&rank).unwrap_or(0) as u32;
        let mut ways: Vec<_> =
            self.entries.iter().map(|entry| (Rank(entry.ranks.start), member(entry.leader))).collect();
        ways.dedup_by_key(|way| way.1);
        let end = self.entries.iter().rfind(shares).map_or(0, |last| last.ranks.end);
        Level { me: member(self.me), size: listed.len() as u32, first: 0, listed, fabric, ways: ways.into(), end }
    }
}
