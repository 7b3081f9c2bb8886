//! The map from ranks to processes, in constant space when it follows a pattern.

use std::sync::{Arc, OnceLock};

use crate::ids::{PeerId, Rank};

/// Up to this size a table is small, and quicker to read than a pattern that needs a division.
const ALWAYS_LISTED: u32 = 256;

#[derive(Clone, Debug)]
pub(super) enum Members {
    Strided(Run),
    Patterned(Arc<[Pattern]>),
    Listed(Arc<List>),
}

/// `first`, `first + step` and so on. Steps wrap around, which is how they go down.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub first: u32,
    pub step: u32,
    pub len: u32,
}

/// A run repeated at a regular distance, such as a block cut from a grid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    first_rank: u32,
    run: Run,
    jump: u32,
    repeats: u32,
}

#[derive(Debug)]
pub(super) struct List {
    peers: Box<[PeerId]>,
    /// The ranks in the order of their processes, sorted at the first search.
    sorted: OnceLock<Box<[Rank]>>,
}

impl Run {
    #[inline]
    fn at(self, index: u32) -> u32 {
        self.first.wrapping_add(self.step.wrapping_mul(index))
    }

    fn find(self, value: u32) -> Option<u32> {
        let distance = value.wrapping_sub(self.first) as i32;
        let index = distance.checked_div(self.step as i32)? as u32;
        (index < self.len && self.at(index) == value).then_some(index)
    }

    fn extend(&mut self, value: u32) -> bool {
        if self.len == 1 {
            self.step = value.wrapping_sub(self.first);
        }
        let fits = self.at(self.len) == value;
        self.len += u32::from(fits);
        fits
    }
}

impl Pattern {
    /// The element at `index` of each repetition.
    fn column(&self, index: u32) -> Run {
        Run { first: self.run.at(index), step: self.jump, len: self.repeats }
    }

    fn row(&self, repeat: u32) -> Run {
        Run { first: self.column(0).at(repeat), ..self.run }
    }

    fn at(&self, rank: u32) -> u32 {
        let index = rank - self.first_rank;
        self.row(index / self.run.len).at(index % self.run.len)
    }

    /// Tries the rows or the columns, whichever are fewer.
    fn find(&self, value: u32) -> Option<u32> {
        let (repeat, index) = if self.repeats <= self.run.len {
            (0..self.repeats).find_map(|repeat| Some((repeat, self.row(repeat).find(value)?)))?
        } else {
            (0..self.run.len).find_map(|index| Some((self.column(index).find(value)?, index)))?
        };
        Some(self.first_rank + repeat * self.run.len + index)
    }

    fn extend(&mut self, run: Run) -> bool {
        let mut starts = self.column(0);
        let fits = (run.len, run.step) == (self.run.len, self.run.step) && starts.extend(run.first);
        if fits {
            (self.jump, self.repeats) = (starts.step, starts.len);
        }
        fits
    }
}

/// Cuts a sequence into runs, each as long as it can be.
fn runs(peers: impl Iterator<Item = PeerId>) -> impl Iterator<Item = Run> {
    let mut peers = peers.peekable();
    std::iter::from_fn(move || {
        let mut run = Run { first: peers.next()?.0, step: 1, len: 1 };
        while peers.next_if(|peer| run.extend(peer.0)).is_some() {}
        Some(run)
    })
}

impl Members {
    /// The most compact form of a sequence of distinct processes, and its length.
    pub fn compress(peers: impl Iterator<Item = PeerId>) -> (Self, u32) {
        let mut runs = runs(peers).peekable();
        let first = runs.next().unwrap_or(Run { first: 0, step: 1, len: 0 });
        if runs.peek().is_none() {
            return (Self::Strided(first), first.len);
        }
        let mut patterns = Vec::<Pattern>::new();
        let mut size = 0;
        for run in std::iter::once(first).chain(runs) {
            if !patterns.last_mut().is_some_and(|last| last.extend(run)) {
                patterns.push(Pattern { first_rank: size, run, jump: 1, repeats: 1 });
            }
            size += run.len;
        }
        // A search visits every pattern, so there must be few of them.
        if size > ALWAYS_LISTED && patterns.len() <= size.isqrt() as usize {
            return (Self::Patterned(patterns.into()), size);
        }
        let rows = patterns.iter().flat_map(|pattern| (0..pattern.repeats).map(|repeat| pattern.row(repeat)));
        let peers = rows.flat_map(|row| (0..row.len).map(move |index| PeerId(row.at(index)))).collect();
        (Self::Listed(Arc::new(List { peers, sorted: OnceLock::new() })), size)
    }

    #[inline]
    pub fn peer(&self, rank: Rank) -> PeerId {
        match self {
            Self::Strided(run) => PeerId(run.at(rank.0)),
            Self::Listed(list) => list.peers[rank.index()],
            Self::Patterned(patterns) => patterned_peer(patterns, rank),
        }
    }

    pub fn rank_of(&self, peer: PeerId) -> Option<Rank> {
        match self {
            Self::Strided(run) => run.find(peer.0).map(Rank),
            Self::Patterned(patterns) => patterns.iter().find_map(|pattern| pattern.find(peer.0)).map(Rank),
            Self::Listed(list) => list.rank_of(peer),
        }
    }

    #[cfg(test)]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Strided(_) => 0,
            Self::Patterned(patterns) => size_of_val(&**patterns),
            Self::Listed(list) => size_of_val(&*list.peers),
        }
    }
}

#[inline(never)]
fn patterned_peer(patterns: &[Pattern], rank: Rank) -> PeerId {
    let after = patterns.partition_point(|pattern| pattern.first_rank <= rank.0);
    PeerId(patterns[after - 1].at(rank.0))
}

impl List {
    fn rank_of(&self, peer: PeerId) -> Option<Rank> {
        let peer_of = |rank: &Rank| self.peers[rank.index()];
        let sorted = self.sorted.get_or_init(|| {
            let mut ranks: Box<[Rank]> = (0..self.peers.len() as u32).map(Rank).collect();
            ranks.sort_unstable_by_key(peer_of);
            ranks
        });
        sorted.binary_search_by_key(&peer, peer_of).ok().map(|position| sorted[position])
    }
}
