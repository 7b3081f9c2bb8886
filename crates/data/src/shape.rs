//! Where the bytes of one item lie, in a form no larger than the calls that described it.

use std::ops::Range;
use std::sync::Arc;

/// An ordered set of byte ranges, relative to some origin. Cloning one is cheap.
///
/// Whoever builds a shape has checked that its size and all its offsets fit an `isize`.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Of the first byte. The offsets inside `form` count from there.
    pub(crate) offset: isize,
    pub(crate) size: usize,
    pub(crate) form: Form,
}

/// No part of a form is empty.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    Run,
    Repeat {
        count: usize,
        stride: isize,
        item: Arc<Shape>,
    },
    /// Runs of one length, at irregular offsets.
    Blocks {
        len: usize,
        offsets: Arc<[isize]>,
    },
    Runs(Arc<[Run]>),
    Sequence(Arc<[Part]>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub offset: isize,
    /// Where it ends among the packed bytes; it starts where the one before it ends.
    pub end: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub shape: Shape,
    /// Where it starts among the packed bytes.
    pub start: usize,
}

/// A member of a sequence with up to this many runs is dissolved into them, which saves a level of calls.
const FEW_RUNS: usize = 8;
/// The lengths of more runs than this are hard on the branch predictor.
const MANY_RUNS: usize = 32;
/// Such runs are cut into equal blocks, if that makes no more than this many of each.
const BLOCKS_PER_RUN: usize = 4;
/// How many of those [`Shape::locate`] joins again.
const JOINED_BLOCKS: usize = 64;

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Shape {
    pub const EMPTY: Shape = Shape::run(0);

    /// `size` adjacent bytes at the origin.
    pub const fn run(size: usize) -> Self {
        Self { offset: 0, size, form: Form::Run }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The offset, if the bytes are adjacent and ascending.
    #[inline]
    pub fn as_run(&self) -> Option<isize> {
        matches!(self.form, Form::Run).then_some(self.offset)
    }

    pub fn shifted(mut self, by: isize) -> Self {
        self.offset = self.offset.wrapping_add(by);
        self
    }

    /// `count` copies, each `stride` bytes after the last.
    pub fn repeated(&self, count: usize, stride: isize) -> Self {
        let size = self.size * count;
        let form = match &self.form {
            _ if size == 0 => return Self::EMPTY,
            form if count == 1 => form.clone(),
            Form::Run if stride == self.size as isize => Form::Run,
            Form::Repeat { count: inner, stride: step, item } if step.checked_mul(*inner as isize) == Some(stride) => {
                Form::Repeat { count: count * inner, stride: *step, item: item.clone() }
            }
            _ => Form::Repeat { count, stride, item: Arc::new(Self { offset: 0, ..self.clone() }) },
        };
        Self { offset: self.offset, size, form }
    }

    /// The members, one after another.
    pub fn sequence(members: impl IntoIterator<Item = Shape>) -> Self {
        let mut shapes = Vec::new();
        let mut runs = Vec::new();
        for member in members {
            if member.has_few_runs() {
                member.append_runs(0..member.size, &mut runs);
            } else {
                shapes.extend(Self::from_runs(&std::mem::take(&mut runs)));
                shapes.push(member);
            }
        }
        shapes.extend(Self::from_runs(&runs));
        if shapes.len() <= 1 {
            return shapes.pop().unwrap_or(Self::EMPTY);
        }
        let offset = shapes[0].offset;
        let mut size = 0;
        let parts = shapes.into_iter().map(|shape| {
            let start = size;
            size += shape.size;
            Part { shape: shape.shifted(offset.wrapping_neg()), start }
        });
        let form = Form::Sequence(parts.collect());
        Self { offset, size, form }
    }

    fn has_few_runs(&self) -> bool {
        match &self.form {
            Form::Run => true,
            Form::Repeat { count, item, .. } => *count <= FEW_RUNS && item.as_run().is_some(),
            Form::Blocks { offsets, .. } => offsets.len() <= FEW_RUNS,
            Form::Runs(runs) => runs.len() <= FEW_RUNS,
            Form::Sequence(_) => false,
        }
    }

    /// Appends the (offset, length) pairs of some packed bytes, joining neighbours.
    pub(crate) fn append_runs(&self, packed: Range<usize>, runs: &mut Vec<(isize, usize)>) {
        let mut position = packed.start;
        while position < packed.end {
            let (offset, len) = self.locate(position);
            let len = len.min(packed.end - position);
            match runs.last_mut() {
                Some((last, last_len)) if last.wrapping_add_unsigned(*last_len) == offset => *last_len += len,
                _ => runs.push((offset, len)),
            }
            position += len;
        }
    }

    /// The most regular form that holds `runs`.
    pub(crate) fn from_runs(runs: &[(isize, usize)]) -> Option<Self> {
        let &(offset, len) = runs.first()?;
        let relative = |run: &(isize, usize)| run.0.wrapping_sub(offset);
        if runs.iter().any(|run| run.1 != len) {
            let (size, unit) = runs.iter().fold((0, len), |(size, unit), run| (size + run.1, gcd(unit, run.1)));
            if runs.len() > MANY_RUNS && size / unit <= BLOCKS_PER_RUN * runs.len() {
                let blocks = |run: &(isize, usize)| {
                    let start = relative(run);
                    (0..run.1).step_by(unit).map(move |skip| start.wrapping_add_unsigned(skip))
                };
                return Some(Self {
                    offset,
                    size,
                    form: Form::Blocks { len: unit, offsets: runs.iter().flat_map(blocks).collect() },
                });
            }
            let mut end = 0;
            let runs = runs.iter().map(|run| {
                end += run.1;
                Run { offset: relative(run), end }
            });
            let form = Form::Runs(runs.collect());
            return Some(Self { offset, size, form });
        }
        let stride = runs.get(1).map_or(0, relative);
        if runs.windows(2).all(|pair| pair[1].0.wrapping_sub(pair[0].0) == stride) {
            return Some(Self::run(len).shifted(offset).repeated(runs.len(), stride));
        }
        let form = Form::Blocks { len, offsets: runs.iter().map(relative).collect() };
        Some(Self { offset, size: len * runs.len(), form })
    }

    /// The offset of packed byte `position`, and how many bytes are known to be adjacent from it on.
    pub fn locate(&self, position: usize) -> (isize, usize) {
        let (origin, (offset, len)) = match &self.form {
            Form::Run => (0, (position as isize, self.size - position)),
            Form::Repeat { stride, item, .. } => {
                (stride * (position / item.size) as isize, item.locate(position % item.size))
            }
            Form::Blocks { len, offsets } => {
                let (rest, skip) = (&offsets[position / len..], position % len);
                let adjacent = |pair: &&[isize]| pair[0].wrapping_add_unsigned(*len) == pair[1];
                let blocks = 1 + rest.windows(2).take(JOINED_BLOCKS).take_while(adjacent).count();
                (rest[0], (skip as isize, blocks * len - skip))
            }
            Form::Runs(runs) => {
                let (index, start) = Run::holding(runs, position);
                (runs[index].offset, ((position - start) as isize, runs[index].end - position))
            }
            Form::Sequence(parts) => {
                let part = &parts[Part::holding(parts, position)];
                (0, part.shape.locate(position - part.start))
            }
        };
        (self.offset.wrapping_add(origin).wrapping_add(offset), len)
    }
}

impl Run {
    /// The index and the start of the run that holds packed byte `position`.
    pub fn holding(runs: &[Run], position: usize) -> (usize, usize) {
        if position < runs[0].end {
            return (0, 0);
        }
        let index = runs.partition_point(|run| run.end <= position);
        (index, runs[index - 1].end)
    }
}

impl Part {
    /// The index of the part that holds packed byte `position`.
    pub fn holding(parts: &[Part], position: usize) -> usize {
        parts.partition_point(|part| part.start <= position) - 1
    }
}
