//! Merges the output of many ranks so that lines stay whole and prompts still appear.
//!
//! Whole lines pass at once. The start of a line waits a moment for its end; if that does not come, it is shown, and
//! the others then wait for that line, though not for ever. No byte is added or dropped.

use std::collections::BTreeMap;
use std::time::Duration;

/// How long the start of a line waits before it is taken for a prompt.
const PROMPT_DELAY: Duration = Duration::from_millis(50);

/// How long other ranks wait for a line that has been partly shown.
const PATIENCE: Duration = Duration::from_secs(2);

/// The start of a line does not wait once it is this long.
const LONG_LINE: usize = 64 << 10;

/// Nobody waits once this much is held back.
const MAX_HELD: usize = 64 << 20;

/// Times are on the caller's clock.
pub struct Lines<Source> {
    waiting: BTreeMap<Source, Waiting>,
    /// Whose line is partly shown.
    speaker: Option<Source>,
}

struct Waiting {
    bytes: Vec<u8>,
    since: Duration,
    ended: bool,
}

impl<Source: Copy + Ord> Lines<Source> {
    pub fn new() -> Self {
        Self { waiting: BTreeMap::new(), speaker: None }
    }

    /// No bytes mean that the source has ended.
    pub fn add(&mut self, source: Source, bytes: &[u8], now: Duration) {
        let waiting = self.waiting.entry(source).or_insert(Waiting { bytes: Vec::new(), since: now, ended: false });
        waiting.bytes.extend_from_slice(bytes);
        waiting.ended |= bytes.is_empty();
    }

    /// When [`Self::release`] will next have something, if nothing is added.
    pub fn deadline(&self) -> Option<Duration> {
        let oldest = self.waiting.values().map(|waiting| waiting.since).min()?;
        Some(oldest + if self.speaker.is_some() { PATIENCE } else { PROMPT_DELAY })
    }

    /// What may be shown now, in order.
    pub fn release(&mut self, now: Duration) -> Vec<(Source, Vec<u8>)> {
        let mut shown = Vec::new();
        if let Some(speaker) = self.speaker {
            let finished =
                self.waiting.get(&speaker).is_some_and(|waiting| waiting.ended || waiting.bytes.contains(&b'\n'));
            self.take(speaker, !finished, now, &mut shown);
            let held: usize = self.waiting.values().map(|waiting| waiting.bytes.len()).sum();
            if !finished && held < MAX_HELD && self.deadline().is_none_or(|due| now < due) {
                return shown;
            }
            self.speaker = None;
        }
        for source in self.waiting.keys().copied().collect::<Vec<_>>() {
            self.take(source, false, now, &mut shown);
        }
        let is_due = |waiting: &Waiting| waiting.since + PROMPT_DELAY <= now || waiting.bytes.len() >= LONG_LINE;
        self.speaker = self.waiting.iter().find(|(_, waiting)| is_due(waiting)).map(|(&source, _)| source);
        if let Some(speaker) = self.speaker {
            self.take(speaker, true, now, &mut shown);
        }
        shown
    }

    /// Everything, as nothing more will come.
    pub fn finish(&mut self) -> Vec<(Source, Vec<u8>)> {
        self.waiting.values_mut().for_each(|waiting| waiting.ended = true);
        self.release(Duration::MAX)
    }

    /// Shows a source's whole lines; and the rest too if `all`, or if it has ended.
    fn take(&mut self, source: Source, all: bool, now: Duration, shown: &mut Vec<(Source, Vec<u8>)>) {
        let Some(mut waiting) = self.waiting.remove(&source) else { return };
        let lines = || waiting.bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let length = if all || waiting.ended { waiting.bytes.len() } else { lines() };
        if length > 0 {
            let rest = waiting.bytes.split_off(length);
            shown.push((source, std::mem::replace(&mut waiting.bytes, rest)));
            waiting.since = now;
        }
        if !waiting.bytes.is_empty() {
            self.waiting.insert(source, waiting);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is shown after each step, which is a time in milliseconds and perhaps a rank's text.
    fn shown(steps: &[(u64, Option<(u32, &str)>)]) -> Vec<String> {
        let mut lines = Lines::new();
        let step = |&(time, text): &(u64, Option<(u32, &str)>)| {
            let now = Duration::from_millis(time);
            text.inspect(|(rank, text)| lines.add(*rank, text.as_bytes(), now));
            lines.release(now).into_iter().map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect()
        };
        steps.iter().map(step).collect()
    }

    #[test]
    fn half_a_line_waits_for_its_end() {
        let steps = [(0, Some((0, "a\nb"))), (1, Some((1, "x\n"))), (2, Some((0, "c\n")))];
        assert_eq!(shown(&steps), ["a\n", "x\n", "bc\n"]);
    }

    #[test]
    fn a_prompt_appears_and_others_wait_for_its_line() {
        let steps = [(0, Some((1, "name? "))), (50, None), (60, Some((0, "x\n"))), (900, Some((1, "ok\n")))];
        assert_eq!(shown(&steps), ["", "name? ", "", "ok\nx\n"]);
    }

    #[test]
    fn a_line_that_never_ends_holds_nobody_for_ever() {
        let steps = [(0, Some((0, "."))), (50, None), (60, Some((1, "x\n"))), (2000, Some((0, "."))), (2060, None)];
        assert_eq!(shown(&steps), ["", ".", "", ".", "x\n"]);
    }

    #[test]
    fn the_end_of_a_stream_releases_its_last_bytes() {
        assert_eq!(shown(&[(0, Some((0, "tail"))), (1, Some((0, "")))]), ["", "tail"]);
    }
}
