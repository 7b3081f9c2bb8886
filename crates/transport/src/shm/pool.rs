//! The writer's book-keeping for its pool: which chunks are lent to readers, and where the next payload goes.

use super::doorbell::bits;
use std::num::NonZeroU64;

pub const CHUNK: usize = 32 << 10;
const CHUNKS: usize = 64;
pub const BYTES: usize = CHUNKS * CHUNK;
/// The most chunks that one reader may hold, so that an absent one cannot starve the others.
pub const SHARE: usize = CHUNKS / 2;

/// A stretch of one chunk.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: u32,
    pub len: u32,
}

impl Piece {
    pub fn chunk(self) -> usize {
        self.offset as usize / CHUNK
    }
}

/// The number that equal payloads share, and a position in them.
pub type Content = (NonZeroU64, usize);

pub struct Pool {
    /// How many loans each chunk is under.
    loans: [u32; CHUNKS],
    /// One bit for each chunk that is under none.
    free: u64,
    /// The chunks to use before any other, which keeps the rest untouched and these in the cache.
    warm: u64,
    /// The chunk being filled, and how far.
    current: usize,
    used: usize,
    /// The latest shared payload in each chunk. It stays valid until the chunk is filled anew.
    contents: [Option<(Content, Piece)>; CHUNKS],
}

impl Pool {
    pub fn new(crowded: bool) -> Self {
        let warm = if crowded { 0xf } else { 0xffff };
        Self { loans: [0; CHUNKS], free: u64::MAX, warm, current: 0, used: 0, contents: [None; CHUNKS] }
    }

    /// Room for `len` bytes, at most a chunk; beyond the warm chunks only if `anywhere`. Lend it before asking again.
    #[inline]
    pub fn allocate(&mut self, len: usize, anywhere: bool) -> Option<Piece> {
        if self.used + len > CHUNK {
            // Going round, rather than taking the chunk just returned, leaves shared payloads in place for longer.
            let warm = self.free & self.warm;
            let choices = [warm & u64::MAX << self.current << 1, warm, if anywhere { self.free } else { 0 }];
            self.current = choices.into_iter().find_map(|chunks| bits(chunks).next())? as usize;
            self.used = 0;
            self.contents[self.current] = None;
        }
        let piece = Piece { offset: (self.current * CHUNK + self.used) as u32, len: len as u32 };
        // The reader of one piece should not prefetch a line that the next is being written to.
        self.used += len.next_multiple_of(128);
        Some(piece)
    }

    pub fn remember(&mut self, content: Content, piece: Piece) {
        self.contents[piece.chunk()] = Some((content, piece));
    }

    pub fn recall(&self, content: Content) -> Option<Piece> {
        let (before, after) = self.contents.split_at(self.current + 1);
        let latest_first = before.iter().rev().chain(after.iter().rev());
        latest_first.flatten().find(|(held, _)| *held == content).map(|&(_, piece)| piece)
    }

    #[inline]
    pub fn lend(&mut self, chunk: usize) {
        self.loans[chunk] += 1;
        self.free &= !(1 << chunk);
    }

    #[inline]
    pub fn take_back(&mut self, chunk: usize) {
        self.loans[chunk] -= 1;
        self.free |= u64::from(self.loans[chunk] == 0) << chunk;
    }
}
