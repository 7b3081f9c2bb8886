//! The slow way through a channel, which is taken only while a tool watches, or after a failure or revocation.
//!
//! Each entry to the protocol tests one field of the channel, and comes here if that is set. The detour takes itself
//! out, goes through the same entry again, and looks at what became of the operation. So it repeats none of the
//! protocol.

use super::channel::{Channel, channels_in, try_lock};
use super::damage;
use super::envelope::{Key, Pattern};
use super::links::Packet;
use super::operation::{Slot, Work};
use super::outgoing::Message;
use super::sink::{Combine, Sink};
use super::trace::{self, Tracer};
use super::wire::Kind;
use crate::PeerId;
use crate::status::Outcome;
use rankwire_data::Buffer;

#[derive(Default)]
pub struct Detour {
    pub(super) tracer: Option<Tracer>,
}

/// Makes the channels in the mask follow [`trace::is_wanted`].
pub(super) fn review(channels: u8) {
    for mut channel in channels_in(channels).filter_map(try_lock) {
        let mut detour = channel.detour.take().unwrap_or_default();
        detour.tracer = trace::is_wanted().then(|| detour.tracer.take().unwrap_or_default());
        channel.detour = (detour.tracer.is_some() || !channel.damage.is_empty()).then_some(detour);
    }
}

impl Channel {
    fn by_detour<T>(&mut self, work: impl FnOnce(&mut Self, &mut Detour) -> T) -> T {
        let mut detour = self.detour.take().expect("callers have tested it");
        let result = work(self, &mut detour);
        self.detour = Some(detour);
        result
    }

    #[cold]
    #[inline(never)]
    pub(super) fn send_by_detour(&mut self, message: Message<'_>) -> Option<Slot> {
        if let Some(error) = self.damage.against_sending(message.to, message.envelope.context) {
            return Some(self.operations.insert(Work::Done(damage::failure(error))));
        }
        self.by_detour(|channel, detour| {
            let Some(tracer) = &mut detour.tracer else { return channel.send(message) };
            let began = tracer.send_began(channel, &message);
            let slot = channel.send(message);
            tracer.send_left(channel, began, slot)
        })
    }

    #[cold]
    #[inline(never)]
    pub(super) fn receive_by_detour(&mut self, pattern: Pattern, buffer: Buffer, combine: Option<Combine>) -> Slot {
        if let Some(error) = self.damage.closure(pattern.context) {
            return self.operations.insert(Work::Done(damage::failure(error)));
        }
        let slot = self.receive_traced(pattern, buffer, combine);
        self.check_new(slot, pattern);
        slot
    }

    fn receive_traced(&mut self, pattern: Pattern, buffer: Buffer, combine: Option<Combine>) -> Slot {
        self.by_detour(|channel, detour| {
            let Some(tracer) = &mut detour.tracer else { return channel.receive(pattern, buffer, combine) };
            let posted = tracer.posted(channel, pattern, buffer.len());
            let opening = channel.probe(pattern, None).map(|(slot, _)| channel.opening(slot));
            let slot = channel.receive(pattern, buffer, combine);
            match opening {
                Some(opening) => tracer.accepted(channel, slot, Some(posted), opening),
                None => tracer.waits(channel, slot, posted),
            }
            slot
        })
    }

    #[cold]
    #[inline(never)]
    pub(super) fn accept_by_detour(&mut self, slot: Slot, sink: Sink) {
        self.by_detour(|channel, detour| {
            let opening = channel.opening(slot);
            channel.accept(slot, sink);
            detour.tracer.iter_mut().for_each(|tracer| tracer.accepted(channel, slot, None, opening));
        });
        self.check(slot);
    }

    #[cold]
    #[inline(never)]
    pub(super) fn open_by_detour(&mut self, packet: &Packet, kind: Kind) {
        let envelope = Key(packet.header.key);
        self.by_detour(|channel, detour| {
            let Some(tracer) = &mut detour.tracer else { return channel.on_open(packet, kind) };
            let opening = (PeerId(packet.from), envelope, packet.header.size as usize);
            let receive = channel.posted.find(envelope).map(|node| channel.posted.item(node));
            let room = receive.map(|slot| match &channel.operations[slot].work {
                Work::Posted(sink, _) => sink.buffer.len(),
                _ => unreachable!("slot {slot} is not posted"),
            });
            channel.on_open(packet, kind);
            let (Some(slot), Some(room)) = (receive, room) else { return tracer.unexpected(channel, opening) };
            tracer.matched(channel, slot, None, opening);
            // A receive that the program has freed leaves its slot as it ends, and its outcome with it.
            if !matches!(channel.operations[slot].work, Work::Receiving(_)) {
                tracer.ended(channel, slot, envelope.status(room.min(opening.2)));
            }
        });
        self.discard_if_useless(envelope);
    }

    #[cold]
    #[inline(never)]
    pub(super) fn finish_by_detour(&mut self, slot: Slot, outcome: Outcome) {
        let outcome = self.damage.amend(slot, outcome);
        self.by_detour(|channel, detour| {
            let status = outcome.status;
            channel.finish(slot, outcome);
            detour.tracer.iter_mut().for_each(|tracer| tracer.ended(channel, slot, status));
        });
    }

    /// The sender, envelope and size of an unexpected message.
    fn opening(&self, slot: Slot) -> (PeerId, Key, usize) {
        let Work::Arrival(arrival) = &self.operations[slot].work else { unreachable!("slot {slot} is no arrival") };
        (arrival.opening.from, arrival.opening.envelope, arrival.opening.size)
    }
}
