//! The target's side: carrying out an origin's letters, part by part as they arrive.

use super::verb::{Code, Verb};
use super::{Agent, LAYOUTS, garbled};
use crate::Rank;
use crate::engine::Channel;
use crate::engine::active::{Bytes, Letter, Part, reading};
use crate::rma::LockKind;
use crate::rma::access::bytes_at;
use crate::rma::update::Update;
use rankwire_data::{Buffer, Layout};
use std::mem;
use std::sync::Arc;

/// The dealings with one origin.
#[derive(Default)]
pub(super) struct Inbound {
    layouts: [Option<Arc<Layout>>; LAYOUTS],
    /// Bytes of the current letter that cannot be used yet: the start of a layout or of an element.
    kept: Vec<u8>,
    /// What the current letter has fetched so far.
    fetched: Bytes,
    /// Whether the current letter is refused, and the address of any refusal since the last answer.
    refusing: bool,
    refused: Option<usize>,
}

impl Agent {
    #[inline(always)]
    pub(super) fn serve(&mut self, channel: &mut Channel, rank: Rank, code: Code, part: &Part<'_>) {
        let update = || Update::from_code(code.update).unwrap_or_else(|| garbled(part.from));
        let length = || u64::from_le_bytes(part.bytes.try_into().unwrap_or_else(|_| garbled(part.from))) as usize;
        match code.verb {
            Verb::Put => {
                let place = self.place(rank, code, part, part.size);
                if self.admits(rank, part, &place) {
                    place.unpack(part.at, part.bytes);
                }
            }
            Verb::Get => {
                let place = self.place(rank, code, part, length());
                let (admitted, letter) = (self.admits(rank, part, &place), self.answer(rank));
                if admitted {
                    channel.lend(part.from, letter, &place, self.context);
                } else {
                    channel.tell(part.from, letter, &[]);
                }
                return;
            }
            Verb::AtomicGet => {
                let place = self.place(rank, code, part, length());
                if self.admits(rank, part, &place) {
                    self.apply(rank, update(), &place, &[], true);
                }
            }
            Verb::Accumulate | Verb::GetAccumulate => self.accumulate(rank, code, update(), part),
            Verb::Describe => self.on_description(rank, code, part),
            Verb::Flush => {}
            _ => self.synchronise(channel, code.verb, part),
        }
        if code.flag && part.is_last() {
            let letter = self.answer(rank);
            match &mut self.partner(rank).inbound.fetched {
                fetched if fetched.is_empty() => channel.tell(part.from, letter, &[]),
                fetched => channel.hand_over(part.from, letter, mem::take(fetched)),
            }
        }
    }

    #[inline(always)]
    fn answer(&mut self, rank: Rank) -> Letter {
        let refused = self.partner(rank).inbound.refused.take();
        Code { flag: refused.is_some(), ..Verb::Answer.into() }.letter(self.context, refused.unwrap_or(0) as u64)
    }

    /// The `len` bytes that a letter names. They may be used only if the agent [`Self::admits`] them.
    #[inline(always)]
    fn place(&mut self, rank: Rank, code: Code, part: &Part<'_>, len: usize) -> Buffer {
        let base = self.base;
        let layout = match usize::from(code.layout).checked_sub(1) {
            None => None,
            Some(place) => {
                let known = self.partner(rank).inbound.layouts.get(place).and_then(Option::as_ref);
                Some(known.unwrap_or_else(|| garbled(part.from)))
            }
        };
        // SAFETY: bytes that are admitted are within the window.
        unsafe { bytes_at(base, part.letter.word as isize, layout, len) }
    }

    /// The origin has checked the bounds, unless the window is dynamic.
    #[inline(always)]
    fn admits(&mut self, rank: Rank, part: &Part<'_>, place: &Buffer) -> bool {
        self.attached.is_none() || place.aside(|place| self.has_attached(rank, part, place))
    }

    /// Decides at a letter's first part, so that a refused one changes nothing.
    #[inline(never)]
    fn has_attached(&mut self, rank: Rank, part: &Part<'_>, place: &Buffer) -> bool {
        let missing = self.attached.as_ref().filter(|_| part.at == 0).map(|attached| attached.first_missing(place));
        let origin = &mut self.partner(rank).inbound;
        if let Some(missing) = missing {
            (origin.refusing, origin.refused) = (missing.is_some(), origin.refused.or(missing));
        }
        !origin.refusing
    }

    #[inline(always)]
    fn accumulate(&mut self, rank: Rank, code: Code, update: &Update, part: &Part<'_>) {
        let place = self.place(rank, code, part, update.reach(part.size));
        if !self.admits(rank, part, &place) {
            return;
        }
        let fetches = code.verb == Verb::GetAccumulate;
        if part.bytes.len() == part.size {
            return self.apply(rank, update, &place, part.bytes, fetches);
        }
        // Parts may split an element whose size is not a power of two.
        let (size, mut kept) = (update.element_size(), mem::take(&mut self.partner(rank).inbound.kept));
        let (head, rest) = part.bytes.split_at(part.bytes.len().min(part.at.next_multiple_of(size) - part.at));
        let (whole, tail) = rest.split_at(rest.len() - rest.len() % size);
        kept.extend(head);
        if kept.len() == size {
            self.apply(rank, update, &place.slice(part.at + head.len() - size, size), &kept, fetches);
            kept.clear();
        }
        self.apply(rank, update, &place.slice(part.at + head.len(), whole.len()), whole, fetches);
        kept.extend(tail);
        self.partner(rank).inbound.kept = kept;
    }

    #[inline]
    fn apply(&mut self, rank: Rank, update: &Update, place: &Buffer, operand: &[u8], fetches: bool) {
        // SAFETY: the arbiter is valid while the agent listens, and the operand outlives its buffer.
        let (arbiter, me, operand) = unsafe { (&*self.arbiter, self.me, reading(operand)) };
        let result = fetches.then(|| {
            let fetched = &mut self.partner(rank).inbound.fetched;
            let start = fetched.len();
            fetched.resize(start + place.len(), 0);
            // SAFETY: nothing else touches these bytes until the update is done.
            unsafe { Buffer::contiguous(fetched[start..].as_mut_ptr(), place.len()) }
        });
        update.apply(arbiter, me, place, &operand, result.as_ref());
    }

    fn on_description(&mut self, rank: Rank, code: Code, part: &Part<'_>) {
        let origin = &mut self.partner(rank).inbound;
        origin.kept.extend(part.bytes);
        if part.is_last() {
            let words: Vec<i64> =
                mem::take(&mut origin.kept).as_chunks().0.iter().map(|&it| i64::from_le_bytes(it)).collect();
            let place = origin.layouts.get_mut(usize::from(code.layout).wrapping_sub(1));
            let (Some(place), Some(layout)) = (place, Layout::decode(&words)) else { garbled(part.from) };
            *place = Some(Arc::new(layout));
        }
    }

    fn synchronise(&mut self, channel: &mut Channel, verb: Verb, part: &Part<'_>) {
        let from = part.from;
        match verb {
            Verb::Lock => {
                self.lock.request(from, if part.letter.word == 1 { LockKind::Exclusive } else { LockKind::Shared })
            }
            Verb::Insist => self.lock.hurry(from),
            Verb::Unlock => self.lock.release(),
            Verb::Complete => {
                self.completions += 1;
                channel.announce_news();
            }
            _ => garbled(from),
        }
        while let Some(holder) = self.lock.grant() {
            channel.tell(holder, Code::from(Verb::Grant).letter(self.context, 0), &[]);
        }
    }

    /// Says whether this many origins have completed, and if so forgets them.
    pub fn take_completions(&mut self, origins: usize) -> bool {
        self.completions.checked_sub(origins).map(|left| self.completions = left).is_some()
    }
}
