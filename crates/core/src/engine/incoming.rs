//! The receiver's side of the protocol.

use super::channel::Channel;
use super::envelope::{Key, Pattern};
use super::links::Packet;
use super::operation::{Slot, Work};
use super::outgoing::Answer;
use super::sink::{Combine, Sink};
use super::wire::{Kind, NO_TOKEN};
use super::{background, process, trace};
use crate::PeerId;
use crate::handle::Handle;
use crate::status::Status;
use rankwire_data::{Buffer, copy};
use rankwire_transport::Header;
use smallvec::SmallVec;
use std::mem;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

/// What an unexpected message costs besides its bytes: an operation, a place in the queue, and the allocator's share.
const OVERHEAD: usize = 256;
/// A peer may always have this much unexpected data here, so that one flood does not stop another's small sends.
const ALLOWANCE: usize = 256 << 10;

/// While as much is being sent, a message this long would not stay in the cache. Writing it past the cache was then 6%
/// faster; with nothing being sent it was up to twice as slow.
const BEYOND_CACHE: usize = 16 << 20;

/// What the packet that opens a message says.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    pub from: PeerId,
    pub token: Slot,
    pub envelope: Key,
    pub size: usize,
    eager: usize,
}

pub struct Arrival {
    pub(super) opening: Opening,
    /// As much of the eager part as has come.
    stash: SmallVec<[u8; 32]>,
    /// The communicator on which a matched probe has taken it out of the queue.
    pub reserved_on: Option<Handle>,
}

pub struct Receiving {
    pub(super) from: PeerId,
    sink: Sink,
    envelope: Key,
    size: usize,
    received: usize,
    /// How much the sender will send, which is less than `size` if the buffer is too short.
    end: usize,
    /// Whether the sender has to act on our `Clear`.
    cleared: bool,
}

impl Receiving {
    pub(super) fn missing(&self) -> usize {
        self.end - self.received
    }

    /// Where the missing bytes go, as far as they fit, if they can simply be put there.
    pub(super) fn vacancy(&self) -> Option<NonNull<[u8]>> {
        let base = self.sink.buffer.as_contiguous().filter(|_| self.sink.combine.is_none())?;
        let room = self.end.min(self.sink.buffer.len()).checked_sub(self.received)?;
        Some(NonNull::slice_from_raw_parts(NonNull::new(base.wrapping_add(self.received))?, room))
    }
}

impl Arrival {
    pub(super) fn missing(&self) -> usize {
        self.opening.eager - self.stash.len()
    }

    fn append(&mut self, bytes: &[u8]) {
        let filled = self.stash.len();
        self.stash.reserve(bytes.len());
        // SAFETY: there is room for the bytes, and they are initialised before the length includes them.
        unsafe {
            copy::bytes(bytes.as_ptr(), self.stash.as_mut_ptr().add(filled), bytes.len());
            self.stash.set_len(filled + bytes.len());
        }
    }

    fn status(&self) -> Status {
        self.opening.envelope.status(self.opening.size)
    }
}

impl Channel {
    /// Starts a receive.
    #[inline(always)]
    pub fn receive(&mut self, pattern: Pattern, buffer: Buffer, combine: Option<Combine>) -> Slot {
        if self.detour.is_some() {
            return self.receive_by_detour(Pattern { ..pattern }, buffer.moved(), combine);
        }
        let pattern = Key::from(pattern);
        if !self.unexpected.is_empty()
            && let Some(node) = self.unexpected.find(pattern)
        {
            let slot = self.unexpected.remove(node);
            self.accept(slot, Sink { buffer: buffer.moved(), combine });
            return slot;
        }
        self.activity.listening.store(true, Relaxed);
        let node = self.posted.push(pattern, self.operations.next_slot());
        self.operations.insert_with(|| Work::Posted(Sink { buffer: buffer.moved(), combine }, node))
    }

    /// The short way of a blocking receive: polls for a little while, and takes the next packet straight into the
    /// buffer if that is the whole answer. Nothing has happened if this gives `None`.
    #[inline(always)]
    pub fn receive_directly(&mut self, pattern: Pattern, buffer: &Buffer, polls: u32) -> Option<Status> {
        if !self.posted.is_empty() || !self.unexpected.is_empty() || !self.backlog.is_empty() || self.detour.is_some() {
            return None;
        }
        let mut polls = self.links.direct_polls(polls)?;
        let packet = loop {
            // SAFETY: the packet is released or dropped right here.
            match unsafe { self.links.peek() } {
                Some(packet) => break packet,
                None if polls == 1 => return None,
                None => polls -= 1,
            }
            std::hint::spin_loop();
        };
        let (header, bytes) = (packet.header, packet.payload());
        let whole = header.kind == Kind::Open as u8 && header.size == bytes.len() as u64;
        if !whole || bytes.len() > buffer.len() || !Key::from(pattern).accepts(Key(header.key)) {
            return None;
        }
        if header.token != NO_TOKEN {
            self.send_control(PeerId(packet.from), Kind::Clear.header(header.token));
        }
        buffer.unpack(0, bytes);
        self.links.release(packet);
        Some(Key(header.key).status(header.size as usize))
    }

    /// The common case: the packet is a whole message that needs no answer, and a receive waits for it.
    #[inline(always)]
    pub(super) fn deliver_whole(&mut self, packet: &Packet) -> bool {
        let (Header { kind, token, size, key }, bytes) = (packet.header, packet.payload());
        if kind != Kind::Open as u8 || token != NO_TOKEN || size != bytes.len() as u64 || self.detour.is_some() {
            return false;
        }
        let Some(node) = self.posted.find(Key(key)) else { return false };
        let slot = self.unpost(node);
        let Work::Posted(sink, _) = &self.operations[slot].work else { unreachable!("slot {slot} is not posted") };
        sink.write(0, bytes);
        let outcome = sink.outcome(Key(key), bytes.len());
        self.finish_directly(slot, outcome);
        true
    }

    /// Gives a message of ours straight to a receive of ours, if one waits and no earlier message is on its way. If not,
    /// the message is about to take the lane.
    #[inline(never)]
    pub(super) fn deliver_to_self(&mut self, envelope: Key, data: &Buffer) -> bool {
        if self.own_lane_in_use {
            let queued = self.routes.get(self.me).is_some_and(|route| !route.queue.is_empty());
            self.own_lane_in_use = queued || self.links.holds_packets_of(self.me);
        }
        let node = if self.own_lane_in_use || trace::is_wanted() { None } else { self.posted.find(envelope) };
        let sink = node.map(|node| (node, &self.operations[self.posted.item(node)].work));
        let Some((node, Work::Posted(sink @ Sink { combine: None, buffer }, _))) = sink else {
            self.own_lane_in_use = true;
            return false;
        };
        match data.as_contiguous() {
            // SAFETY: a contiguous buffer is that many readable bytes, and MPI forbids a receive to overlap them.
            Some(start) if !data.is_empty() => sink.write(0, unsafe { std::slice::from_raw_parts(start, data.len()) }),
            _ => buffer.copy_from(&data.slice(0, data.len().min(buffer.len()))),
        }
        let outcome = sink.outcome(envelope, data.len());
        let slot = self.unpost(node);
        self.finish(slot, outcome);
        process::wake();
        true
    }

    pub(super) fn on_open(&mut self, packet: &Packet, kind: Kind) {
        if self.detour.is_some() {
            return self.open_by_detour(packet, kind);
        }
        let (Header { token, size, key, .. }, bytes) = (packet.header, packet.payload());
        let (envelope, size) = (Key(key), size as usize);
        let opening = Opening { from: PeerId(packet.from), token, envelope, size, eager: kind.eager(size) };
        let Some(node) = self.posted.find(envelope) else { return self.stash(opening, bytes) };
        let slot = self.unpost(node);
        let Work::Posted(sink, _) = self.vacate(slot) else { unreachable!("slot {slot} is not posted") };
        if bytes.len() < opening.eager {
            self.routes.to(opening.from).filling = slot;
        }
        self.begin(slot, opening, sink, bytes);
    }

    #[inline(always)]
    pub(super) fn unpost(&mut self, node: u32) -> Slot {
        let slot = self.posted.remove(node);
        if self.posted.is_empty() {
            self.activity.listening.store(false, Relaxed);
        }
        slot
    }

    /// Takes the work out of a slot that is about to get other work.
    #[inline(always)]
    fn vacate(&mut self, slot: Slot) -> Work {
        mem::replace(&mut self.operations[slot].work, Work::Free(NO_TOKEN))
    }

    /// Joins a message, of which `bytes` have come, to a receive.
    #[inline(always)]
    fn begin(&mut self, slot: Slot, opening: Opening, sink: Sink, bytes: &[u8]) {
        let Opening { from, token, envelope, size, eager } = opening;
        let end = size.min(sink.buffer.len()).max(eager);
        if token != NO_TOKEN {
            let own = eager == 0 && from == process::me() && !trace::is_wanted();
            if own && sink.combine.is_none() && self.sending(token).answer == Answer::Awaited {
                self.copy_to_self(token, &sink.buffer);
                return self.finish(slot, sink.outcome(envelope, size));
            }
            // Before copying, so that the sender can go on meanwhile.
            self.send_control(from, Header { size: end as u64, key: [slot.into(), 0], ..Kind::Clear.header(token) });
        }
        sink.write(0, bytes);
        if bytes.len() == end {
            self.finish(slot, sink.outcome(envelope, size));
        } else {
            let cleared = end > eager;
            self.routes.to(from).unanswered += u32::from(cleared);
            self.operations[slot].work =
                Work::Receiving(Receiving { from, sink, envelope, size, received: bytes.len(), end, cleared });
        }
    }

    pub(super) fn on_fragment(&mut self, slot: Slot, bytes: &[u8]) {
        match &mut self.operations[slot].work {
            Work::Arrival(arrival) => arrival.append(bytes),
            Work::Receiving(it) => {
                let is_crowded_out = it.end >= BEYOND_CACHE && !self.backlog.is_empty();
                if is_crowded_out {
                    it.sink.stream(it.received, bytes)
                } else {
                    it.sink.write(it.received, bytes)
                }
                self.on_landed(slot, bytes.len());
            }
            _ => unreachable!("slot {slot} expects no bytes"),
        }
    }

    /// Counts bytes that have been written to a receive's sink.
    #[inline(always)]
    pub(super) fn on_landed(&mut self, slot: Slot, size: usize) {
        let Work::Receiving(it) = &mut self.operations[slot].work else { unreachable!("slot {slot} expects no bytes") };
        it.received += size;
        if it.received == it.end {
            let outcome = it.sink.outcome(it.envelope, it.size);
            self.routes.to(it.from).unanswered -= u32::from(it.cleared);
            self.finish(slot, outcome);
        }
    }

    /// Keeps a message that no receive has asked for, and slows its sender if there are too many.
    #[inline(always)]
    fn stash(&mut self, opening: Opening, bytes: &[u8]) {
        let mut arrival = Arrival { opening, stash: SmallVec::with_capacity(opening.eager), reserved_on: None };
        arrival.append(bytes);
        let slot = self.operations.insert(Work::Arrival(arrival));
        self.unexpected.push(opening.envelope, slot);
        self.news = true;
        self.stashed += opening.eager + OVERHEAD;
        let route = self.routes.to(opening.from);
        route.filling = slot;
        route.stashed += opening.eager + OVERHEAD;
        if route.stashed > ALLOWANCE && self.stashed > process::get().unexpected_budget {
            self.throttle(opening);
        }
    }

    #[cold]
    fn throttle(&mut self, Opening { from, token, .. }: Opening) {
        if !mem::replace(&mut self.routes.to(from).throttling, true) {
            self.send_control(from, Kind::Throttle.header(NO_TOKEN));
        }
        // A sender whose sends all complete at once reads no packets by itself.
        if let Some(presence) = self.links.presence_of(from).filter(|_| token == NO_TOKEN) {
            background::summon(presence, self.index);
        }
    }

    /// Takes an arrival, which has left the queue, out of its slot and off the budget.
    #[inline(always)]
    pub(super) fn unstash(&mut self, slot: Slot) -> Arrival {
        let Work::Arrival(arrival) = self.vacate(slot) else { unreachable!("slot {slot} is no arrival") };
        let Opening { from, eager, .. } = arrival.opening;
        self.stashed -= eager + OVERHEAD;
        let route = self.routes.to(from);
        route.stashed -= eager + OVERHEAD;
        if route.throttling && (route.stashed <= ALLOWANCE / 2 || self.stashed <= process::get().unexpected_budget / 2)
        {
            route.throttling = false;
            self.send_control(from, Kind::Resume.header(NO_TOKEN));
        }
        arrival
    }

    /// Turns an arrival that has left the queue into a receive, in the same slot.
    #[inline(never)]
    pub fn accept(&mut self, slot: Slot, sink: Sink) {
        if self.detour.is_some() {
            return self.accept_by_detour(slot, sink);
        }
        let arrival = self.unstash(slot);
        self.begin(slot, arrival.opening, sink, &arrival.stash);
    }

    /// The message that a receive would take now. If it is reserved, no other receive will.
    pub fn probe(&mut self, pattern: Pattern, reserve_on: Option<Handle>) -> Option<(Slot, Status)> {
        let node = self.unexpected.find(pattern.into())?;
        let slot = if reserve_on.is_some() { self.unexpected.remove(node) } else { self.unexpected.item(node) };
        let Work::Arrival(arrival) = &mut self.operations[slot].work else { unreachable!("slot {slot} is no arrival") };
        arrival.reserved_on = reserve_on;
        Some((slot, arrival.status()))
    }
}
