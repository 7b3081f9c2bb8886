//! How a group lies on the machine: worked out without a message, at its first collective operation.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rankwire_job::Place;
use rankwire_transport::shm::Board;

use super::climb::{Climb, FLAT_UP_TO, Tier};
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
    board: OnceLock<Box<Board>>,
}

impl Level {
    fn consecutive(ranks: Range<u32>, me: u32, fabric: Fabric) -> Self {
        let (first, end) = (ranks.start, ranks.end);
        Self {
            me,
            size: end - first,
            first,
            listed: Box::default(),
            fabric,
            ways: Box::default(),
            end,
            board: OnceLock::new(),
        }
    }

    /// `listed` holds `me`. `ways` begins with rank 0.
    pub fn listed(listed: Box<[Rank]>, me: u32, fabric: Fabric, ways: Box<[(Rank, u32)]>, end: u32) -> Self {
        Self { me, size: listed.len() as u32, first: 0, listed, fabric, ways, end, board: OnceLock::new() }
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

    #[inline(always)]
    pub fn board(&self) -> Option<&Board> {
        self.board.get().map(|board| &**board)
    }

    pub fn could_use_a_board(&self) -> bool {
        self.size > 1 && self.fabric != Fabric::Network && self.board().is_none()
    }

    pub fn install(&self, board: Board) {
        self.board.get_or_init(|| Box::new(board));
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
    blocking_calls: AtomicU64,
}

struct More {
    remote: Option<Level>,
    /// `None` if there is one node.
    by_node: Option<Layers>,
    /// `None` if this node is not split.
    by_cache: Option<Layers>,
    has_consecutive_nodes: bool,
}

/// This rank's teams, and whether the last of them is the outermost.
pub struct Layers(pub Vec<Level>, pub bool);

impl Layers {
    #[inline]
    fn hierarchy(&self) -> Hierarchy<'_> {
        Hierarchy { levels: &self.0, has_top: self.1 }
    }
}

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
        let at_home: usize = stretches.iter().filter(at_home).map(|stretch| stretch.ranks.len()).sum();
        let is_split = inside == Fabric::Cores && at_home > FLAT_UP_TO;
        let more = (!one_node || is_split || remote_size.is_some()).then(|| {
            let climb = |tiers: &[Tier]| Climb::new(stretches, me, home).through(tiers, inside);
            let mut nodes: Vec<u32> = stretches.iter().map(|stretch| stretch.site.node).collect();
            nodes.dedup();
            nodes.sort_unstable();
            Box::new(More {
                remote: remote_size.map(|remote| Level::consecutive(size..size + remote, 0, Fabric::Network)),
                by_node: (!one_node).then(|| climb(&[Tier::Node, Tier::All])),
                by_cache: is_split.then(|| climb(&Tier::EVERY)),
                has_consecutive_nodes: !one_node && nodes.windows(2).all(|pair| pair[0] != pair[1]),
            })
        });
        Self { whole, more, blocking_calls: AtomicU64::new(0) }
    }

    /// The number of a blocking call, which is the same on all ranks. A program makes one at a time.
    #[inline]
    pub(super) fn count_blocking_call(&self) -> NonZeroU64 {
        let number = NonZeroU64::MIN.saturating_add(self.blocking_calls.load(Relaxed));
        self.blocking_calls.store(number.get(), Relaxed);
        number
    }

    /// All of this rank's teams, in an order that the members of each agree on.
    pub(super) fn levels(&self) -> impl Iterator<Item = &Level> + Send {
        let layers = self.more.as_ref().map(|more| [&more.by_cache, &more.by_node]).unwrap_or([&None; 2]);
        let [by_cache, by_node] = layers.map(|layers| layers.as_ref().map_or(&[][..], |layers| &layers.0));
        by_cache.iter().chain(by_node).chain([&self.whole])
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
        self.more.as_ref().and_then(|more| more.by_node.as_ref()).map_or(self.flat(), Layers::hierarchy)
    }

    /// Each cache, NUMA domain, package and node in turn.
    #[inline]
    pub(super) fn by_cache(&self) -> Hierarchy<'_> {
        self.more.as_ref().and_then(|more| more.by_cache.as_ref()).map_or_else(|| self.by_node(), Layers::hierarchy)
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
