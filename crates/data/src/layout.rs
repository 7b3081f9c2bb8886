//! An endless array of items of one shape.

use crate::shape::{Form, Shape};

/// Maps a stream of packed bytes to offsets: item `i` has the shape, moved by `i` extents.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(crate) item: Shape,
    pub(crate) extent: isize,
}

impl Layout {
    pub fn new(mut item: Shape, mut extent: isize) -> Self {
        // A repetition that the next item simply continues is one long repetition.
        while let Form::Repeat { count, stride, item: inner } = &item.form
            && stride.checked_mul(*count as isize) == Some(extent)
        {
            (extent, item) = (*stride, Shape::clone(inner).shifted(item.offset));
        }
        Self { item, extent }
    }

    /// The offset of the first `len` packed bytes, if they are adjacent and ascending.
    #[inline]
    pub fn as_run(&self, len: usize) -> Option<isize> {
        self.item.as_run().filter(|_| len <= self.item.size || self.extent == self.item.size as isize)
    }

    /// The offset of packed byte `position`, and how many bytes are known to be adjacent from it on.
    ///
    /// # Panics
    /// If the shape is empty.
    pub fn locate(&self, position: usize) -> (isize, usize) {
        if let Some(offset) = self.as_run(usize::MAX) {
            return (offset.wrapping_add_unsigned(position), usize::MAX - position);
        }
        let (offset, len) = self.item.locate(position % self.item.size);
        (offset.wrapping_add(self.extent.wrapping_mul((position / self.item.size) as isize)), len)
    }
}
