//! Filling a chunk, through the cache or past it, whichever proves faster for a pair of processes.
//!
//! Between cores that share a cache, ordinary stores win. Between cores that do not, going through memory can be far
//! ahead: 1 MiB took 61 instead of 145 us on AMD Zen 3. Topology does not tell which holds, least of all in a virtual
//! machine, so now and then the writer fills one piece each way, and the reader adds its own time and gives a verdict.

use crate::Payload;
use rankwire_data::copy;
use std::mem::MaybeUninit;
use std::time::Instant;

/// Pieces between trials. They are odd, so that trials do not always fall on the same part of a message.
const WHILE_IN_DOUBT: u32 = 7;
const WHILE_SURE: u32 = 127;
/// How far the votes can lean to one side.
const SURE: i8 = 2;
/// Scattered data is gathered in a buffer of this size, which stays in the first-level cache, and streamed from there.
const BOUNCE: usize = 4096;

/// The reader's votes so far: above 0 for streaming.
#[derive(Clone, Copy, Default)]
pub struct Verdict(pub i8);

impl Verdict {
    pub fn streams(self) -> bool {
        self.0 > 0
    }
}

/// Goes with each piece.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Trial {
    /// 0 if the piece is not timed, else 1 or 2 for its place in the trial.
    round: u16,
    streamed: u16,
    nanoseconds: u32,
}

#[derive(Default)]
pub struct Filler {
    since_trial: u32,
    /// The length and the way of the first piece of an unfinished trial.
    first: Option<(usize, bool)>,
}

impl Filler {
    /// Packs the start of `payload` into `piece`.
    #[inline]
    pub fn fill(&mut self, payload: &Payload<'_>, piece: &mut [u8], verdict: Verdict) -> Trial {
        self.since_trial += 1;
        let pause = if verdict.0.abs() < SURE { WHILE_IN_DOUBT } else { WHILE_SURE };
        let (round, stream) = match self.first {
            Some((len, streamed)) if len.abs_diff(piece.len()) <= len / 4 => (2, !streamed),
            _ if self.since_trial >= pause && copy::can_stream() => (1, verdict.streams()),
            _ => {
                pack(payload, piece, verdict.streams());
                return Trial::default();
            }
        };
        self.first = (round == 1).then_some((piece.len(), stream));
        self.since_trial = 0;
        let began = Instant::now();
        pack(payload, piece, stream);
        Trial { round, streamed: stream.into(), nanoseconds: began.elapsed().as_nanos() as u32 }
    }
}

fn pack(payload: &Payload<'_>, piece: &mut [u8], stream: bool) {
    if !stream {
        return payload.buffer.pack(payload.start, piece);
    }
    if let Some(start) = payload.buffer.as_contiguous() {
        // SAFETY: the piece is no longer than the payload, and streaming ends below.
        unsafe { copy::streaming(start.add(payload.start), piece.as_mut_ptr(), piece.len()) };
    } else {
        let mut bounce = MaybeUninit::<[u8; BOUNCE]>::uninit();
        for (index, part) in piece.chunks_mut(BOUNCE).enumerate() {
            // SAFETY: the part fits the buffer, `pack` only writes to it, and streaming ends below.
            unsafe {
                let bounce = std::slice::from_raw_parts_mut(bounce.as_mut_ptr().cast(), part.len());
                payload.buffer.pack(payload.start + index * BOUNCE, bounce);
                copy::streaming(bounce.as_ptr(), part.as_mut_ptr(), part.len());
            }
        }
    }
    copy::end_streaming();
}

/// The reader's side of the trials.
#[derive(Default)]
pub struct Judge {
    reading: Option<(Trial, Instant)>,
    /// Nanoseconds for each byte of the first piece.
    first: f32,
    verdict: Verdict,
}

impl Judge {
    #[inline]
    pub fn begin(&mut self, trial: Trial) {
        self.reading = (trial.round != 0).then(|| (trial, Instant::now()));
    }

    /// Called when the piece, of `len` bytes, has been read. Gives the new verdict at the end of a trial.
    #[inline]
    pub fn end(&mut self, len: usize) -> Option<Verdict> {
        let (trial, began) = self.reading.take()?;
        self.weigh(trial, (began.elapsed().as_nanos() as f32 + trial.nanoseconds as f32) / len as f32)
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// For a writer that hears nothing from its readers, whom streaming costs about half as much again.
    pub fn weigh_alone(&mut self, trial: Trial, len: usize) {
        if trial.round != 0 {
            self.weigh(trial, trial.nanoseconds as f32 / len as f32 * if trial.streamed != 0 { 1.4 } else { 1. });
        }
    }

    fn weigh(&mut self, trial: Trial, cost: f32) -> Option<Verdict> {
        if trial.round == 1 {
            self.first = cost;
            return None;
        }
        let (streamed, cached) = if trial.streamed != 0 { (cost, self.first) } else { (self.first, cost) };
        // Streaming spends memory bandwidth that others could use, so it has to win clearly.
        let vote = if streamed * 1.1 < cached { 1 } else { -1 };
        self.verdict = Verdict((self.verdict.0 + vote).clamp(-SURE, SURE));
        Some(self.verdict)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_follows_the_costs_but_not_one_outlier() {
        let mut judge = Judge::default();
        let mut streams_after = |cached, streamed| {
            judge.weigh(Trial { round: 1, streamed: 0, nanoseconds: 0 }, cached);
            judge.weigh(Trial { round: 2, streamed: 1, nanoseconds: 0 }, streamed).unwrap().streams()
        };
        let costs = [(2.5, 1.0), (2.5, 1.0), (2.5, 90.0), (2.5, 1.0), (0.6, 1.0), (0.6, 1.0)];
        assert_eq!(
            costs.map(|(cached, streamed)| streams_after(cached, streamed)),
            [true, true, true, true, true, false]
        );
    }
}
