//! Shapes as lists of numbers, to be sent to another process.

use crate::layout::Layout;
use crate::shape::{Form, Part, Run, Shape};

const RUN: i64 = 0;
const REPEAT: i64 = 1;
const BLOCKS: i64 = 2;
const RUNS: i64 = 3;
const SEQUENCE: i64 = 4;

impl Layout {
    /// The extent, and then the shape.
    pub fn encode(&self) -> Vec<i64> {
        let mut words = vec![self.extent as i64];
        self.item.encode(&mut words);
        words
    }

    pub fn decode(words: &[i64]) -> Option<Self> {
        let (&extent, mut shape) = words.split_first()?;
        Some(Self { item: Shape::decode(&mut shape)?, extent: extent as isize })
    }
}

impl Shape {
    /// Appends the form, the offset, the size, a count unless it is a run, and then what the form holds.
    pub fn encode(&self, words: &mut Vec<i64>) {
        let mut head =
            |form: i64, rest: &[i64]| words.extend([form, self.offset as i64, self.size as i64].iter().chain(rest));
        match &self.form {
            Form::Run => head(RUN, &[]),
            Form::Repeat { count, stride, item } => {
                head(REPEAT, &[*count as i64, *stride as i64]);
                item.encode(words);
            }
            Form::Blocks { offsets, .. } => {
                head(BLOCKS, &[offsets.len() as i64]);
                words.extend(offsets.iter().map(|&offset| offset as i64));
            }
            Form::Runs(runs) => {
                head(RUNS, &[runs.len() as i64]);
                words.extend(runs.iter().flat_map(|run| [run.offset as i64, run.end as i64]));
            }
            Form::Sequence(parts) => {
                head(SEQUENCE, &[parts.len() as i64]);
                parts.iter().for_each(|part| part.shape.encode(words));
            }
        }
    }

    /// Takes a shape off the front of `words`. `None` if they are too few or their sizes do not add up.
    pub fn decode(words: &mut &[i64]) -> Option<Self> {
        let &[form, offset, size] = words.split_off(..3)? else { return None };
        let (offset, size) = (offset as isize, usize::try_from(size).ok()?);
        if form == RUN {
            return Some(Self { offset, size, form: Form::Run });
        }
        let count = usize::try_from(*words.split_off_first()?).ok().filter(|count| (1..=size).contains(count))?;
        let (form, total) = match form {
            REPEAT => {
                let (stride, item) = (*words.split_off_first()? as isize, Self::decode(words)?);
                let total = item.size.checked_mul(count)?;
                (Form::Repeat { count, stride, item: item.into() }, total)
            }
            BLOCKS => {
                let offsets = words.split_off(..count)?.iter().map(|&offset| offset as isize).collect();
                (Form::Blocks { len: size / count, offsets }, size / count * count)
            }
            RUNS => {
                let pairs = words.split_off(..2 * count)?.as_chunks().0;
                let total = pairs.iter().try_fold(0, |start, &[_, end]| (start < end).then_some(end))?;
                let runs = pairs.iter().map(|&[offset, end]| Run { offset: offset as isize, end: end as usize });
                (Form::Runs(runs.collect()), total as usize)
            }
            SEQUENCE => {
                let mut total = 0usize;
                let parts = (0..count).map(|_| {
                    let (start, shape) = (total, Self::decode(words).filter(|shape| shape.size > 0)?);
                    total = total.checked_add(shape.size)?;
                    Some(Part { shape, start })
                });
                (Form::Sequence(parts.collect::<Option<_>>()?), total)
            }
            _ => return None,
        };
        (total == size).then_some(Self { offset, size, form })
    }
}
