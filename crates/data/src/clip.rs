//! Cutting a range out of a layout, and asking where the range lies.

use std::ops::Range;

use crate::layout::Layout;
use crate::shape::{Form, Part, Shape};

impl Layout {
    /// The shape of packed bytes `start..start + len`, as compact as the layout.
    pub fn clip(&self, start: usize, len: usize) -> Shape {
        if len == 0 { Shape::EMPTY } else { self.item.clip_array(self.extent, start, len) }
    }
}

impl Shape {
    /// The shape of packed bytes `start..start + len`.
    pub fn clip(&self, start: usize, len: usize) -> Self {
        let end = start + len;
        assert!(end <= self.size, "a range lies outside its shape");
        match &self.form {
            _ if len == 0 => Self::EMPTY,
            _ if len == self.size => self.clone(),
            Form::Run => Self::run(len).shifted(self.offset.wrapping_add_unsigned(start)),
            Form::Repeat { stride, item, .. } => item.clip_array(*stride, start, len).shifted(self.offset),
            Form::Blocks { .. } | Form::Runs(_) => {
                let mut runs = Vec::new();
                self.append_runs(start..end, &mut runs);
                Self::from_runs(&runs).unwrap_or(Self::EMPTY)
            }
            Form::Sequence(parts) => {
                let touched = parts[Part::holding(parts, start)..].iter().take_while(|part| part.start < end);
                let clipped = touched.map(|Part { shape, start: first }| {
                    let skip = start.saturating_sub(*first);
                    shape.clip(skip, shape.size.min(end - first) - skip)
                });
                Self::sequence(clipped).shifted(self.offset)
            }
        }
    }

    /// A range of copies of this shape: the end of one, whole ones, the start of another.
    fn clip_array(&self, stride: isize, start: usize, len: usize) -> Self {
        let at = |index: usize| stride.wrapping_mul(index as isize);
        let (first, skip) = (start / self.size, start % self.size);
        let head = if skip == 0 { 0 } else { len.min(self.size - skip) };
        let (next, count, tail) = (first + usize::from(head > 0), (len - head) / self.size, (len - head) % self.size);
        let whole = self.repeated(count, stride).shifted(at(next));
        Self::sequence([self.clip(skip, head).shifted(at(first)), whole, self.clip(0, tail).shifted(at(next + count))])
    }

    /// From the first byte to the last, if each byte lies after the one before it.
    pub fn ascending_span(&self) -> Option<Range<isize>> {
        fn chain(mut spans: impl Iterator<Item = Option<Range<isize>>>) -> Option<isize> {
            spans.try_fold(0, |end, span| span.filter(|span| span.start >= end).map(|span| span.end))
        }
        let run = |offset: isize, len: usize| Some(offset..offset + len as isize);
        let len = match &self.form {
            Form::Run => self.size as isize,
            Form::Repeat { count, stride, item } => {
                let each = item.ascending_span().filter(|span| span.end <= *stride)?;
                (*count as isize - 1) * stride + each.end
            }
            Form::Blocks { len, offsets } => chain(offsets.iter().map(|&offset| run(offset, *len)))?,
            Form::Runs(runs) => {
                let mut start = 0;
                chain(runs.iter().map(|next| run(next.offset, next.end - std::mem::replace(&mut start, next.end))))?
            }
            Form::Sequence(parts) => chain(parts.iter().map(|part| part.shape.ascending_span()))?,
        };
        Some(self.offset..self.offset + len)
    }
}
