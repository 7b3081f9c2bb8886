//! Groups: ordered sets of processes.

mod members;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::members::{Members, Run};
use crate::ids::{PeerId, Rank};
use crate::{Result, ensure, error};

/// An ordered set of processes. Cloning one copies no table.
#[derive(Clone, Debug)]
pub struct Group {
    size: u32,
    members: Members,
}

/// How alike two groups or communicators are, numbered as in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Identical = 201,
    /// Communicators that differ only in their context.
    Congruent = 202,
    /// The same members in another order.
    Similar = 203,
    Unequal = 204,
}

/// The processes must be distinct.
impl FromIterator<PeerId> for Group {
    fn from_iter<I: IntoIterator<Item = PeerId>>(peers: I) -> Self {
        let (members, size) = Members::compress(peers.into_iter());
        Self { size, members }
    }
}

impl Group {
    pub const EMPTY: Self = Self::consecutive(0..0);

    pub const fn consecutive(peers: Range<u32>) -> Self {
        let size = peers.end - peers.start;
        Self { size, members: Members::Strided(Run { first: peers.start, step: 1, len: size }) }
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The process at a rank, which must be below the size.
    #[inline]
    pub fn peer(&self, rank: Rank) -> PeerId {
        debug_assert!(rank.0 < self.size);
        self.members.peer(rank)
    }

    /// The members, in the order of their ranks.
    pub fn peers(&self) -> impl DoubleEndedIterator<Item = PeerId> + ExactSizeIterator + Clone + '_ {
        (0..self.size).map(|rank| self.peer(Rank(rank)))
    }

    pub fn rank_of(&self, peer: PeerId) -> Option<Rank> {
        self.members.rank_of(peer)
    }

    pub fn contains(&self, peer: PeerId) -> bool {
        self.rank_of(peer).is_some()
    }

    pub fn is_subset_of(&self, other: &Self) -> bool {
        self.peers().all(|peer| other.contains(peer))
    }

    /// Checks a number that the user gave as a rank.
    #[inline]
    pub fn check_rank(&self, rank: i32) -> Result<Rank> {
        ensure!((rank as u32) < self.size, Rank, "there is no rank {rank} among {} processes", self.size);
        Ok(Rank(rank as u32))
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        if self.size != other.size {
            Likeness::Unequal
        } else if self.peers().eq(other.peers()) {
            Likeness::Identical
        } else if self.is_subset_of(other) {
            Likeness::Similar
        } else {
            Likeness::Unequal
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        self.peers().chain(other.peers().filter(|&peer| !self.contains(peer))).collect()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.peers().filter(|&peer| other.contains(peer)).collect()
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.peers().filter(|&peer| !other.contains(peer)).collect()
    }

    /// The members with these ranks, in this order.
    pub fn including(&self, ranks: &[i32]) -> Result<Self> {
        let mut seen = RankSet::new(self.size);
        ranks.iter().map(|&rank| Ok(self.peer(seen.insert(self.check_rank(rank)?)?))).collect()
    }

    pub fn excluding(&self, ranks: &[i32]) -> Result<Self> {
        Ok(self.difference(&self.including(ranks)?))
    }

    /// The members in ranges given as first rank, last rank and stride.
    pub fn including_ranges(&self, ranges: &[[i32; 3]]) -> Result<Self> {
        let ranges = ranges.iter().map(|&range| self.check_range(range)).collect::<Result<Vec<_>>>()?;
        let mut seen = RankSet::new(self.size);
        let twice = |rank: Rank| error!(Arg, "rank {} is in more than one range", rank.0);
        ranges.into_iter().flatten().map(|rank| Ok(self.peer(seen.insert(rank).map_err(|_| twice(rank))?))).collect()
    }

    pub fn excluding_ranges(&self, ranges: &[[i32; 3]]) -> Result<Self> {
        Ok(self.difference(&self.including_ranges(ranges)?))
    }

    fn check_range(&self, [first, last, stride]: [i32; 3]) -> Result<impl Iterator<Item = Rank> + use<>> {
        let (first, last, stride) = (i64::from(first), i64::from(last), i64::from(stride));
        ensure!(stride != 0, Arg, "the range from {first} to {last} has a stride of 0");
        ensure!((last - first) * stride >= 0, Arg, "a stride of {stride} does not lead from {first} to {last}");
        let steps = (last - first) / stride;
        // `last` itself need not be a rank, if the stride steps over it.
        for end in [first, first + steps * stride] {
            let size = self.size;
            ensure!((0..i64::from(size)).contains(&end), Arg, "a range has rank {end}, but the size is {size}");
        }
        Ok((0..=steps).map(move |step| Rank((first + step * stride) as u32)))
    }
}

/// Catches a rank that is named twice.
struct RankSet(Vec<u64>);

impl RankSet {
    fn new(size: u32) -> Self {
        Self(vec![0; size.div_ceil(64) as usize])
    }

    fn insert(&mut self, rank: Rank) -> Result<Rank> {
        let (word, bit) = (&mut self.0[rank.index() / 64], 1 << (rank.0 % 64));
        ensure!(*word & bit == 0, Rank, "rank {} is named twice", rank.0);
        *word |= bit;
        Ok(rank)
    }
}
