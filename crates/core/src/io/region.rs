//! The bytes of a file that one access touches.

use std::ops::Range;
use std::sync::Arc;

use rankwire_data::{Buffer, Layout, Shape};

/// Maps the packed bytes of an access, counted from 0, to offsets in the file.
#[derive(Clone)]
pub(super) struct Region {
    shape: Shape,
    /// `None` if the offsets do not ascend, as when a view for reading repeats bytes.
    span: Option<Range<u64>>,
}

impl Region {
    /// No offset in `shape` is negative.
    pub fn new(shape: Shape) -> Self {
        Self { span: shape.ascending_span().map(|span| span.start as u64..span.end as u64), shape }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn len(&self) -> usize {
        self.shape.size()
    }

    /// From the first byte to the last, if the offsets ascend. The methods that take file offsets need that.
    pub fn span(&self) -> Option<Range<u64>> {
        self.span.clone()
    }

    /// The offset of packed byte `position`, and how many bytes are known to be adjacent from it on.
    pub fn locate(&self, position: usize) -> (u64, usize) {
        let (offset, len) = self.shape.locate(position);
        (offset as u64, len)
    }

    /// The runs of some packed bytes: the position, offset and length of each.
    pub fn runs(&self, mut packed: Range<usize>) -> impl Iterator<Item = (usize, u64, usize)> {
        std::iter::from_fn(move || {
            let position = packed.clone().next()?;
            let (offset, len) = self.locate(position);
            packed.start += len.min(packed.len());
            Some((position, offset, packed.start - position))
        })
    }

    /// How many packed bytes lie before `offset`.
    pub fn before(&self, offset: u64) -> usize {
        match &self.span {
            Some(span) if offset <= span.start => 0,
            Some(span) if offset >= span.end => self.len(),
            _ => bytes_before(offset, self.len(), |position| self.locate(position)),
        }
    }

    /// The packed bytes that lie within a range of the file.
    pub fn within(&self, range: &Range<u64>) -> Range<usize> {
        self.before(range.start)..self.before(range.end)
    }

    /// From the first to the last of some packed bytes, of which there is at least one.
    pub fn span_of(&self, packed: &Range<usize>) -> Range<u64> {
        self.locate(packed.start).0..self.locate(packed.end - 1).0 + 1
    }

    /// Some packed bytes, as they lie in `image`, which holds the file from `offset` on.
    ///
    /// # Safety
    /// The result must not be used beyond the image's life, nor while something else uses those bytes.
    pub unsafe fn seen_in(&self, packed: &Range<usize>, image: &mut [u8], offset: u64) -> Buffer {
        let span = self.span_of(packed);
        assert!(self.span.is_some() && offset <= span.start && span.end - offset <= image.len() as u64);
        let layout = Arc::new(Layout::new(self.shape.clone(), 0));
        // SAFETY: the offsets ascend, so the slice's bytes lie in the span, which was found to lie in the image.
        unsafe { Buffer::laid_out(image.as_mut_ptr().wrapping_sub(offset as usize), &layout, self.len()) }
            .slice(packed.start, packed.len())
    }
}

/// How many of `len` packed bytes with ascending offsets lie before `offset`, by bisection.
pub(super) fn bytes_before(offset: u64, len: usize, locate: impl Fn(usize) -> (u64, usize)) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low + (high - low) / 2;
        match locate(middle) {
            (at, _) if at >= offset => high = middle,
            (at, run) => low = high.min(middle + run.min((offset - at) as usize)),
        }
    }
    low
}
