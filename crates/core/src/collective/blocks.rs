//! Memory that holds one block for each rank, and ways to cut a length into parts.

use std::ops::Range;

use rankwire_data::Buffer;
use smallvec::SmallVec;

/// One block of packed bytes for each rank, or for each neighbour.
#[derive(Clone, Debug)]
pub enum Blocks {
    /// The same bytes for everybody.
    Same(Buffer),
    /// Consecutive blocks of `each` bytes, or of what is left of `whole`.
    Even {
        whole: Buffer,
        each: usize,
    },
    Listed(SmallVec<[Buffer; 2]>),
}

impl Blocks {
    /// What a rank passes for an argument that does not concern it.
    pub const NONE: Self = Self::Same(Buffer::empty());

    #[inline(always)]
    pub fn block(&self, index: usize) -> Buffer {
        match self {
            Self::Same(block) => block.clone(),
            Self::Even { whole, each } => slice(whole, part(whole.len(), *each, index..index + 1)),
            Self::Listed(blocks) => blocks[index].clone(),
        }
    }

    /// The bytes in some of the blocks together.
    #[inline(always)]
    pub(super) fn bytes(&self, blocks: Range<usize>) -> usize {
        match self {
            Self::Same(block) => block.len() * blocks.len(),
            Self::Even { whole, each } => part(whole.len(), *each, blocks).len(),
            Self::Listed(list) => list[blocks].iter().map(Buffer::len).sum(),
        }
    }

    #[inline(always)]
    pub(super) fn longest(&self, count: usize) -> usize {
        match self {
            Self::Listed(list) => list[..count].iter().map(Buffer::len).max().unwrap_or(0),
            _ => self.bytes(0..1),
        }
    }

    /// `whole`, cut into blocks of the given lengths.
    pub(super) fn cut(whole: &Buffer, lengths: impl Iterator<Item = usize>) -> Self {
        let mut end = 0;
        let block = |len| {
            end += len;
            whole.slice(end - len, len)
        };
        Self::Listed(lengths.map(block).collect())
    }
}

#[inline(always)]
pub fn slice(buffer: &Buffer, range: Range<usize>) -> Buffer {
    buffer.slice(range.start, range.len())
}

/// Where some consecutive parts lie, when `len` bytes are cut every `each`. Late ones may be short or empty.
#[inline(always)]
pub fn part(len: usize, each: usize, parts: Range<usize>) -> Range<usize> {
    (parts.start * each).min(len)..(parts.end * each).min(len)
}

/// The size of part that cuts `len` bytes into at most `parts`, never inside a `unit`.
#[inline(always)]
pub fn share(len: usize, unit: usize, parts: usize) -> usize {
    if parts == 1 { len } else { (len / unit).div_ceil(parts) * unit }
}

/// Cuts `len` bytes into pieces of at most `limit` bytes, or of one `unit` if that is more.
#[inline(always)]
pub fn pieces(len: usize, unit: usize, limit: usize) -> Pieces {
    let each = if len <= limit { len } else { (limit / unit).max(1) * unit };
    Pieces { rest: 0..len, each }
}

pub struct Pieces {
    rest: Range<usize>,
    each: usize,
}

impl Iterator for Pieces {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let piece = self.rest.start..self.rest.end.min(self.rest.start + self.each);
        self.rest.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    }
}
