//! The free parts of a range of addresses: best fit, with neighbours joined.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct Ranges {
    /// The end of each, by its start.
    by_start: BTreeMap<usize, usize>,
    /// The length and the start of each.
    by_len: BTreeSet<(usize, usize)>,
}

impl Ranges {
    pub fn new(whole: Range<usize>) -> Self {
        let mut ranges = Self::default();
        ranges.insert(whole);
        ranges
    }

    /// The start of `len` addresses that were free.
    pub fn take(&mut self, len: usize, alignment: usize) -> Option<usize> {
        // The best fit if its alignment happens to suit; else the best of those that are certain to do.
        let candidates = [len, len.saturating_add(alignment)].map(|least| self.by_len.range((least, 0)..).next());
        let fits = |&(room, start): &(usize, usize)| start.next_multiple_of(alignment) - start <= room - len;
        let (room, start) = candidates.into_iter().flatten().copied().find(fits)?;
        let aligned = start.next_multiple_of(alignment);
        self.remove(start..start + room);
        self.insert(start..aligned);
        self.insert(aligned + len..start + room);
        Some(aligned)
    }

    pub fn give(&mut self, Range { mut start, mut end }: Range<usize>) {
        if let Some((&before, _)) = self.by_start.range(..start).next_back().filter(|before| *before.1 == start) {
            self.remove(before..start);
            start = before;
        }
        if let Some(&after) = self.by_start.get(&end) {
            self.remove(end..after);
            end = after;
        }
        self.insert(start..end);
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.by_len.insert((range.len(), range.start));
            self.by_start.insert(range.start, range.end);
        }
    }

    fn remove(&mut self, range: Range<usize>) {
        self.by_len.remove(&(range.len(), range.start));
        self.by_start.remove(&range.start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn taken_ranges_are_aligned_and_apart_and_join_again(
            steps in prop::collection::vec((1..90usize, 0..6u32, any::<Option<usize>>()), 0..200),
        ) {
            let (mut ranges, mut taken) = (Ranges::new(3..2000), Vec::<Range<usize>>::new());
            for (len, shift, given) in steps {
                if let Some(start) = ranges.take(len, 1 << shift) {
                    prop_assert!(start >= 3 && start + len <= 2000 && start % (1 << shift) == 0);
                    prop_assert!(taken.iter().all(|other| other.end <= start || start + len <= other.start));
                    taken.push(start..start + len);
                }
                if let Some(which) = given.filter(|_| !taken.is_empty()) {
                    ranges.give(taken.swap_remove(which % taken.len()));
                }
            }
            taken.into_iter().for_each(|range| ranges.give(range));
            prop_assert_eq!(ranges.take(1997, 1), Some(3));
        }
    }
}
