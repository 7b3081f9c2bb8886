//! Says which lanes have news, so that a reader with many peers polls one word for all its quiet lanes.

use super::sync::{AtomicU64, Ordering};

/// One bit a lane, under a summary word in which bit `b` stands for the words `b`, `b + 64` and so on.
#[derive(Clone, Copy)]
pub struct Doorbell<'a> {
    pub summary: &'a AtomicU64,
    pub words: &'a [AtomicU64],
}

impl Doorbell<'_> {
    pub fn ring(self, lane: u32) {
        let word = lane as usize / 64;
        // Both pair with the swaps in `answer`.
        self.words[word].fetch_or(1 << (lane % 64), Ordering::AcqRel);
        self.summary.fetch_or(1 << (word % 64), Ordering::AcqRel);
    }

    #[inline(always)]
    pub fn is_ringing(self) -> bool {
        self.summary.load(Ordering::Relaxed) != 0
    }

    /// Reports each lane that has rung. What was written to it before that is then visible.
    pub fn answer(self, mut report: impl FnMut(u32)) {
        for first in bits(self.summary.swap(0, Ordering::AcqRel)) {
            for word in (first as usize..self.words.len()).step_by(64) {
                bits(self.words[word].swap(0, Ordering::AcqRel)).for_each(|bit| report(word as u32 * 64 + bit));
            }
        }
    }
}

/// The positions of the set bits.
pub fn bits(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(bit)
    })
}
