//! Type signatures: which predefined types follow one another in the packed bytes.

use std::sync::Arc;

use super::predefined::{Kind, Predefined};

/// A pattern that repeats without end, so a vector or an array has the signature of its element.
#[derive(Clone, Debug)]
pub(crate) enum Signature {
    Uniform(&'static Predefined),
    Mixed(Arc<Mixed>),
}

#[derive(Debug)]
pub(crate) struct Mixed {
    /// Each with its number of whole periods, not zero.
    members: Vec<(Signature, usize)>,
    period: Amount,
}

/// One stretch of a signature, in each [`Unit`].
pub(crate) type Amount = [usize; 3];

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Bytes,
    /// Basic elements, of which a pair type has two.
    Elements,
    /// Bytes in external32.
    External,
}

impl Signature {
    /// How many members it has at the top.
    pub fn width(&self) -> usize {
        match self {
            Self::Uniform(_) => 1,
            Self::Mixed(mixed) => mixed.members.len(),
        }
    }

    /// The members, each with its size in bytes, one after another. Their total size must not overflow.
    pub fn sequence(sized: impl IntoIterator<Item = (Self, usize)>) -> Self {
        let mut members: Vec<(Self, usize)> = Vec::new();
        let mut period = Amount::default();
        for (member, bytes) in sized.into_iter().filter(|&(_, bytes)| bytes > 0) {
            let each = member.period();
            let count = bytes / each[Unit::Bytes as usize];
            period = std::array::from_fn(|unit| period[unit] + count * each[unit]);
            match members.last_mut() {
                Some((last, last_count)) if last.is(&member) => *last_count += count,
                _ => members.push((member, count)),
            }
        }
        if members.len() == 1 { members.remove(0).0 } else { Self::Mixed(Arc::new(Mixed { members, period })) }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Uniform(a), Self::Uniform(b)) => a == b,
            (Self::Mixed(a), Self::Mixed(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn period(&self) -> Amount {
        match self {
            Self::Uniform(row) => {
                [row.size(), 1 + usize::from(matches!(row.kind, Kind::Pair(..))), row.external_size()]
            }
            Self::Mixed(mixed) => mixed.period,
        }
    }

    /// Calls `visit` on the members of one period until it returns false. A basic type has none.
    fn members(&self, mut visit: impl FnMut(&Self, usize) -> bool) {
        match self {
            Self::Mixed(mixed) => mixed.members.iter().all(|(member, count)| visit(member, *count)),
            Self::Uniform(Predefined { kind: Kind::Pair(value, index), .. }) => {
                [value, index].into_iter().all(|&half| visit(&Self::Uniform(Predefined::known(half)), 1))
            }
            Self::Uniform(_) => true,
        };
    }

    /// The whole basic elements among the first `limit` units. It saturates.
    pub fn prefix(&self, limit: usize, unit: Unit) -> Amount {
        let period = self.period();
        let Some(count) = limit.checked_div(period[unit as usize]) else { return Amount::default() };
        let mut amount = period.map(|each| each.saturating_mul(count));
        if amount[unit as usize] < limit {
            self.members(|member, count| {
                let whole = count * member.period()[unit as usize];
                let some = member.prefix(whole.min(limit - amount[unit as usize]), unit);
                amount = std::array::from_fn(|unit| amount[unit].saturating_add(some[unit]));
                some[unit as usize] == whole
            });
        }
        amount
    }

    /// Calls `visit(type, bytes)` on each run of one basic type in packed bytes `start..end`, which cut no element.
    pub fn runs(&self, start: usize, end: usize, visit: &mut dyn FnMut(&'static Predefined, usize)) {
        match self {
            _ if start >= end => {}
            Self::Uniform(row) if row.element().is_some() => visit(row, end - start),
            _ => {
                let mut position = start - start % self.period()[Unit::Bytes as usize];
                while position < end {
                    self.members(|member, count| {
                        let bytes = count * member.period()[Unit::Bytes as usize];
                        member.runs(start.saturating_sub(position), bytes.min(end - position), visit);
                        position += bytes;
                        position < end
                    });
                }
            }
        }
    }
}
