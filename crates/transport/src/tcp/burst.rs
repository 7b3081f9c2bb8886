//! When to hold a short packet back, in the hope that more will follow and share its system call.
//!
//! A *burst* is a run of sends with no pause and no look at the sockets. Its first few packets to each peer leave at
//! once, and the rest are held until it ends. If a program goes off to compute instead of ending it, they wait for the
//! watcher; so each time that happens, more packets leave at once.

use std::time::{Duration, Instant};

/// A longer gap between sends ends a burst: a write costs a fraction of it.
const PAUSE: Duration = Duration::from_micros(10);
/// The longest that a packet is held while the burst goes on, and the wait after it that counts as stranding.
const LONGEST_HOLD: Duration = Duration::from_micros(100);
/// Shorter bursts have too little to gain to be a reason for holding more.
const WORTHWHILE: u32 = 8;
const MOST_AT_ONCE: u32 = 1024;

pub struct Burst {
    number: u32,
    last_send: Option<Instant>,
    holding_since: Option<Instant>,
    /// The most packets that one peer has had in this burst.
    longest: u32,
    /// How many leave at once.
    at_once: u32,
}

/// How many packets one peer has had, and in which burst.
#[derive(Default)]
pub struct Tally {
    burst: u32,
    packets: u32,
}

impl Default for Burst {
    fn default() -> Self {
        Self { number: 0, last_send: None, holding_since: None, longest: 0, at_once: 4 }
    }
}

impl Burst {
    /// Begins a send, and says whether what is held must leave first.
    #[inline]
    pub fn is_overdue(&mut self, now: Instant) -> bool {
        if self.last_send.is_some_and(|last| now > last + PAUSE) {
            self.end(|| now);
            return true;
        }
        self.holding_since.take_if(|since| now > *since + LONGEST_HOLD).is_some()
    }

    /// Counts a packet, and says whether to hold it.
    #[inline]
    pub fn holds(&mut self, tally: &mut Tally, now: Instant) -> bool {
        let before = if tally.burst == self.number { tally.packets } else { 0 };
        *tally = Tally { burst: self.number, packets: before.saturating_add(1) };
        self.longest = self.longest.max(tally.packets);
        let holds = tally.packets > self.at_once;
        self.holding_since = self.holding_since.or(holds.then_some(now));
        holds
    }

    /// Ends a send.
    #[inline]
    pub fn sent(&mut self, now: Instant) {
        self.last_send = Some(now);
    }

    #[inline]
    pub fn end(&mut self, now: impl FnOnce() -> Instant) {
        let Some(last_send) = self.last_send.take() else { return };
        let (held, worthwhile) = (self.holding_since.take().is_some(), std::mem::take(&mut self.longest) >= WORTHWHILE);
        self.number = self.number.wrapping_add(1);
        if held || worthwhile {
            self.at_once = match now() > last_send + LONGEST_HOLD {
                true if held => (self.at_once * 4).min(MOST_AT_ONCE),
                false if worthwhile => (self.at_once - self.at_once.div_ceil(32)).max(1),
                _ => self.at_once,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many packets are held in each of `rounds` bursts, with `gap` between sends and `absence` after the last.
    fn held(packets: usize, gap: u64, absence: u64, rounds: usize) -> Vec<usize> {
        let (mut burst, mut tally, mut now) = (Burst::default(), Tally::default(), Instant::now());
        let round = |_| {
            let send = |_: &usize| {
                now += Duration::from_micros(gap);
                burst.is_overdue(now);
                let holds = burst.holds(&mut tally, now);
                burst.sent(now);
                holds
            };
            let held = (0..packets).filter(send).count();
            now += Duration::from_micros(absence);
            burst.end(|| now);
            held
        };
        (0..rounds).map(round).collect()
    }

    #[test]
    fn a_program_that_waits_after_its_bursts_has_all_but_the_first_packet_held() {
        assert_eq!(held(64, 1, 1, 5), [60, 61, 62, 63, 63]);
    }

    #[test]
    fn a_program_that_computes_after_its_bursts_soon_has_nothing_held() {
        assert_eq!(held(20, 1, 5000, 4), [16, 4, 0, 0]);
    }

    #[test]
    fn short_bursts_and_slow_sends_are_never_held() {
        assert_eq!(held(4, 1, 1, 9), [0; 9]);
        assert_eq!(held(100, 11, 1, 2), [0; 2]);
    }
}
