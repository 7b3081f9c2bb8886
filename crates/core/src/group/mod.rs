//! Groups: ordered sets of processes.

mod members;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use self::members::{Members, Run};
use crate::dynamic::{self, Guest};
use crate::ids::{PeerId, Rank};
use crate::session::Session;
use crate::{Result, ensure, error};

/// An ordered set of processes. Cloning one copies no table.
#[derive(Clone, Debug)]
pub struct Group {
    size: u32,
    members: Members,
    session: Option<Arc<Session>>,
    /// The members from other jobs, whose numbers must not be reused while the group lives.
    guests: Option<Arc<[Arc<Guest>]>>,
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
        let guests = dynamic::guests_among((0..size).map(|rank| members.peer(Rank(rank))));
        Self { size, members, session: None, guests }
    }
}

impl Group {
    pub const EMPTY: Self = Self::consecutive(0..0);

    /// Ranks of this job.
    pub const fn consecutive(peers: Range<u32>) -> Self {
        let size = peers.end - peers.start;
        Self {
            size,
            members: Members::Strided(Run { first: peers.start, step: 1, len: size }),
            session: None,
            guests: None,
        }
    }

    /// The session that the group comes from, unless it comes from `MPI_COMM_WORLD`.
    pub fn session(&self) -> Option<&Arc<Session>> {
        self.session.as_ref()
    }

    /// Whether it has members of other jobs than this process's.
    pub fn has_guests(&self) -> bool {
        self.guests.is_some()
    }

    pub(crate) fn guests(&self) -> &[Arc<Guest>] {
        self.guests.as_deref().unwrap_or_default()
    }

    pub(crate) fn in_session(self, session: Option<&Arc<Session>>) -> Self {
        Self { session: session.cloned(), ..self }
    }

    fn derive(&self, peers: impl Iterator<Item = PeerId>) -> Self {
        peers.collect::<Self>().in_session(self.session())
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
        let origin = if self.size == 0 { other } else { self };
        origin.derive(self.peers().chain(other.peers().filter(|&peer| !self.contains(peer))))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.derive(self.peers().filter(|&peer| other.contains(peer)))
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.derive(self.peers().filter(|&peer| !other.contains(peer)))
    }

    /// The members with these ranks, in this order.
    pub fn including(&self, ranks: &[i32]) -> Result<Self> {
        let ranks = ranks.iter().map(|&rank| self.check_rank(rank)).collect::<Result<Vec<_>>>()?;
        self.select(ranks.into_iter()).map_err(|twice| error!(Rank, "rank {} is named twice", twice.0))
    }

    pub fn excluding(&self, ranks: &[i32]) -> Result<Self> {
        Ok(self.difference(&self.including(ranks)?))
    }

    /// The members in ranges given as first rank, last rank and stride.
    pub fn including_ranges(&self, ranges: &[[i32; 3]]) -> Result<Self> {
        let ranges = ranges.iter().map(|&range| self.check_range(range)).collect::<Result<Vec<_>>>()?;
        self.select(ranges.into_iter().flatten()).map_err(|twice| error!(Arg, "rank {} is in two ranges", twice.0))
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

    /// The members with these ranks, or the first rank that comes twice.
    fn select(&self, ranks: impl Iterator<Item = Rank>) -> Result<Self, Rank> {
        let mut seen = vec![0u64; self.size.div_ceil(64) as usize];
        let peers = ranks.map(|rank| {
            let (word, bit) = (&mut seen[rank.index() / 64], 1 << (rank.0 % 64));
            *word ^= bit;
            if *word & bit == 0 { Err(rank) } else { Ok(self.peer(rank)) }
        });
        Ok(peers.collect::<Result<Self, Rank>>()?.in_session(self.session()))
    }
}
