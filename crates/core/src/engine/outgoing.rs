//! The sender's side of the protocol.

use super::channel::Channel;
use super::envelope::{Envelope, Key};
use super::operation::{Slot, Work};
use super::route::Queued;
use super::wire::{self, Kind, NO_TOKEN};
use super::{process, trace};
use crate::PeerId;
use crate::status::Status;
use rankwire_data::Buffer;
use rankwire_transport::{Header, Payload};
use std::num::NonZeroU64;

/// When a send counts as complete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    /// When its buffer may be used again.
    Local,
    /// When, besides, a receive has matched it.
    Matched,
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub to: PeerId,
    pub envelope: Envelope,
    pub buffer: &'a Buffer,
    pub completion: Completion,
    /// See [`Payload::shared`].
    pub shared: Option<NonZeroU64>,
}

pub struct Sending {
    pub(super) to: PeerId,
    pub(super) envelope: Envelope,
    buffer: Buffer,
    shared: Option<NonZeroU64>,
    /// The header of the next packet.
    header: Header,
    sent: usize,
    /// The end of the part under way: first the eager one, then the rest.
    end: usize,
    pub(super) answer: Answer,
    /// Whether the eager part has left.
    introduced: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Unneeded,
    Awaited,
    /// Awaited, and we have asked to cancel.
    Retracting,
    Cleared {
        end: usize,
        receive: Slot,
    },
}

impl Sending {
    /// Whether no packet has left yet.
    pub(super) fn is_unopened(&self) -> bool {
        !self.introduced && self.header.kind != Kind::More as u8
    }
}

impl Channel {
    /// Starts a send. `None` means that it is complete already, which costs a short message no operation.
    #[inline(always)]
    pub fn send(&mut self, message: Message<'_>) -> Option<Slot> {
        if self.detour.is_some() {
            return message.buffer.aside(
                #[inline(always)]
                |buffer| self.send_by_detour(Message { buffer, ..message }),
            );
        }
        if message.to == self.me
            && message.buffer.aside(
                #[inline(always)]
                |buffer| self.deliver_to_self(message.envelope.into(), buffer),
            )
        {
            return None;
        }
        let size = message.buffer.len();
        let free = self.routes.get(message.to).is_none_or(|route| route.queue.is_empty() && !route.throttled);
        let mut sent = None;
        if free && size <= wire::EAGER && message.completion == Completion::Local {
            let header =
                Header { size: size as u64, key: Key::from(message.envelope).0, ..Kind::Open.header(NO_TOKEN) };
            sent = self.links.send(
                message.to,
                &header,
                &Payload { shared: message.shared, ..Payload::whole(message.buffer) },
            );
            if sent == Some(size) {
                return None;
            }
        }
        message.buffer.aside(
            #[inline(always)]
            |buffer| self.send_in_parts(Message { buffer, ..message }, sent),
        )
    }

    /// `opened` is the number of bytes that left with the opening packet, if that has left.
    #[inline(never)]
    fn send_in_parts(&mut self, message: Message<'_>, opened: Option<usize>) -> Option<Slot> {
        let Message { to, buffer, shared, .. } = message;
        let (slot, size, route) = (self.operations.next_slot(), buffer.len(), self.routes.to(to));
        // A long message to this very process is copied in one go once it is matched, unless a tool watches it.
        let bare = route.throttled || (size > self.opening.eager(size) && to == process::me() && !trace::is_wanted());
        let kind = if bare { Kind::OpenBare } else { self.opening };
        let end = kind.eager(size);
        let awaited = end < size || bare || message.completion == Completion::Matched;
        let opening = kind.header(if awaited { slot } else { NO_TOKEN });
        let header = match opened {
            None => Header { size: size as u64, key: Key::from(message.envelope).0, ..opening },
            Some(_) => Kind::More.header(NO_TOKEN),
        };
        let answer = if awaited { Answer::Awaited } else { Answer::Unneeded };
        route.unmatched += u32::from(awaited);
        let sent = opened.unwrap_or(0);
        let sending = Sending {
            to,
            envelope: message.envelope,
            buffer: buffer.clone(),
            shared,
            header,
            sent,
            end,
            answer,
            introduced: false,
        };
        let first = route.queue.is_empty();
        self.operations.insert(Work::Sending(sending));
        if !first || !self.send_eager_part(slot) {
            self.enqueue(to, Queued::Eager(slot));
        }
        self.operations.collect(slot).is_none().then_some(slot)
    }

    pub(super) fn sending(&mut self, slot: Slot) -> &mut Sending {
        let Work::Sending(sending) = &mut self.operations[slot].work else { unreachable!("slot {slot} is no send") };
        sending
    }

    /// Sends the next packet of a send, if there is room, and says whether that was the last of its part.
    fn send_fragment(&mut self, slot: Slot) -> Option<bool> {
        let Work::Sending(it) = &mut self.operations[slot].work else { unreachable!("slot {slot} is no send") };
        let payload = Payload { buffer: &it.buffer, start: it.sent, end: it.end, shared: it.shared };
        it.sent += self.links.send(it.to, &it.header, &payload)?;
        if !it.introduced {
            it.header = Kind::More.header(NO_TOKEN);
        }
        Some(it.sent == it.end)
    }

    /// Sends as much of the eager part as there is room for, and says whether that was all.
    fn send_eager_part(&mut self, slot: Slot) -> bool {
        let Work::Sending(it) = &mut self.operations[slot].work else { unreachable!("slot {slot} is no send") };
        let route = self.routes.to(it.to);
        // The throttle may have come while the send was queued.
        if route.throttled && it.is_unopened() {
            (it.header.kind, it.header.token, it.end) = (Kind::OpenBare as u8, slot, 0);
            route.unmatched += u32::from(std::mem::replace(&mut it.answer, Answer::Awaited) == Answer::Unneeded);
        }
        while let Some(last) = self.send_fragment(slot) {
            if last {
                self.sending(slot).introduced = true;
                self.go_on(slot);
                return true;
            }
        }
        false
    }

    pub(super) fn on_clear(&mut self, slot: Slot, end: usize, receive: Slot) {
        self.stop_awaiting(slot, Answer::Cleared { end, receive });
        if self.sending(slot).introduced {
            self.go_on(slot);
        }
    }

    /// Ends a send of ours, of which no byte has left, that a receive of ours has matched.
    pub(super) fn copy_to_self(&mut self, slot: Slot, to: &Buffer) {
        let from = &self.sending(slot).buffer;
        to.copy_from(&from.slice(0, from.len().min(to.len())));
        self.stop_awaiting(slot, Answer::Unneeded);
        self.finish(slot, Status::EMPTY.into());
        process::wake();
    }

    /// Replaces the state of a send's answer, keeping its route's counts right.
    pub(super) fn stop_awaiting(&mut self, slot: Slot, answer: Answer) {
        let sending = self.sending(slot);
        let (to, before) = (sending.to, std::mem::replace(&mut sending.answer, answer));
        let route = self.routes.to(to);
        route.unmatched -= u32::from(before == Answer::Awaited);
        route.unanswered =
            route.unanswered + u32::from(answer == Answer::Retracting) - u32::from(before == Answer::Retracting);
    }

    /// Decides what follows the eager part.
    fn go_on(&mut self, slot: Slot) {
        let sending = self.sending(slot);
        match sending.answer {
            Answer::Awaited | Answer::Retracting => {}
            Answer::Cleared { end, receive } if end > sending.sent => {
                (sending.header, sending.end) = (Kind::Rest.header(receive), end.min(sending.buffer.len()));
                let to = sending.to;
                self.routes.to(to).streams.push_back(slot);
                self.add_to_backlog(to);
            }
            Answer::Unneeded | Answer::Cleared { .. } => self.finish(slot, Status::EMPTY.into()),
        }
    }

    /// Sends a packet that has no payload, after all that is queued for the peer.
    pub(super) fn send_control(&mut self, to: PeerId, header: Header) {
        if self.damage.is_dead(to) {
            return;
        }
        let first = self.routes.get(to).is_none_or(|route| route.queue.is_empty());
        if !first || !self.try_control(to, &header) {
            self.enqueue(to, Queued::Control(header));
        }
    }

    fn try_control(&mut self, to: PeerId, header: &Header) -> bool {
        self.links.send(to, header, &Payload::whole(&Buffer::empty())).is_some()
    }

    pub(super) fn enqueue(&mut self, to: PeerId, item: Queued) {
        self.routes.to(to).queue.push_back(item);
        self.add_to_backlog(to);
    }

    fn add_to_backlog(&mut self, to: PeerId) {
        if !std::mem::replace(&mut self.routes.to(to).backlogged, true) {
            self.backlog.push(to);
            self.show_work();
        }
    }

    /// Sends what it can of the backlog, and says whether that was anything.
    #[inline(never)]
    pub(super) fn flush(&mut self) -> bool {
        let (mut moved, mut at) = (false, 0);
        while let Some(&to) = self.backlog.get(at) {
            moved |= self.flush_queue(to) || self.flush_stream(to);
            let route = self.routes.to(to);
            route.backlogged = !route.queue.is_empty() || !route.streams.is_empty();
            if route.backlogged {
                at += 1;
            } else {
                self.backlog.swap_remove(at);
                self.show_work();
            }
        }
        moved
    }

    fn flush_queue(&mut self, to: PeerId) -> bool {
        let mut moved = false;
        loop {
            let whole = match self.routes.to(to).queue.front() {
                None => return moved,
                Some(&Queued::Control(header)) => self.try_control(to, &header),
                Some(&Queued::Eager(slot)) => self.send_eager_part(slot),
                Some(Queued::Letter) => self.send_waiting_letter(to),
            };
            if !whole {
                return moved;
            }
            self.routes.to(to).queue.pop_front();
            moved = true;
        }
    }

    fn flush_stream(&mut self, to: PeerId) -> bool {
        let route = self.routes.to(to);
        let Some(&slot) = route.streams.front().filter(|_| route.queue.is_empty()) else { return false };
        let Some(last) = self.send_fragment(slot) else { return false };
        if last {
            self.routes.to(to).streams.pop_front();
            self.finish(slot, Status::EMPTY.into());
        }
        true
    }
}
