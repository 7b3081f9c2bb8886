//! A channel's transports. This is the only part of the engine that knows which there are.

use super::{network, process};
use crate::{PeerId, runtime};
use rankwire_transport::remote::{self, Event, Landing};
use rankwire_transport::shm::{self, Presence};
use rankwire_transport::{Header, Payload};
use std::io;
use std::time::{Duration, Instant};

pub use rankwire_transport::Packet;

/// A look at the network costs as much as several messages in shared memory. So a rank with neighbours lets the
/// network wait for this share of the time for which it has been silent, up to a limit.
const SHARE_OF_SILENCE: u32 = 16;
const LONGEST_NEGLECT: Duration = Duration::from_micros(25);
/// How many receives in a row may look at shared memory alone.
const DIRECT_RECEIVES: u32 = 256;

pub struct Links {
    shm: shm::Endpoint,
    /// Whether this round has yet to find that the network has nothing.
    pub looks_abroad: bool,
    channel: usize,
    remote: Option<Remote>,
}

struct Remote {
    endpoint: Box<dyn remote::Endpoint>,
    /// Whether other ranks write to our shared memory.
    has_neighbours: bool,
    /// Whether anything was sent or received since the last look.
    is_lively: bool,
    silent_since: Instant,
    next_look: Instant,
    direct_receives: u32,
    /// The packets and bytes that have left, and that have come.
    sent: u64,
    received: u64,
    /// Whether a send has found no room, or no connection yet, and none has been reported since.
    refused: bool,
}

impl Remote {
    #[cold]
    fn open(channel: usize) -> Self {
        let endpoint = network::get().expect("a process that has remote peers has a network").open(channel);
        let (process, now) = (process::get(), Instant::now());
        Self {
            endpoint: endpoint.unwrap_or_else(|cause| runtime::fail(format_args!("{cause}"))),
            has_neighbours: process.shares_memory && process.job.local_ranks().len() > 1,
            is_lively: false,
            silent_since: now,
            next_look: now,
            direct_receives: 0,
            sent: 0,
            received: 0,
            refused: false,
        }
    }

    fn is_due(&mut self) -> bool {
        if !self.has_neighbours || self.endpoint.has_work() {
            return true;
        }
        let now = Instant::now();
        if std::mem::take(&mut self.is_lively) {
            self.silent_since = now;
        } else if now < self.next_look {
            return false;
        }
        self.next_look = now + ((now - self.silent_since) / SHARE_OF_SILENCE).min(LONGEST_NEGLECT);
        true
    }
}

impl Links {
    pub fn open(channel: usize) -> io::Result<Self> {
        let shm = shm::Endpoint::open(process::get().node.clone(), channel)?;
        Ok(Self { shm, looks_abroad: false, channel, remote: None })
    }

    #[inline]
    fn remote(&mut self) -> &mut Remote {
        self.remote.get_or_insert_with(|| Remote::open(self.channel))
    }

    /// Sends one packet with as much of the payload as there is room for: how much, or `None` if nothing left.
    #[inline(always)]
    pub fn send(&mut self, to: PeerId, header: &Header, payload: &Payload<'_>) -> Option<usize> {
        if self.shm.knows(to.0) {
            self.shm.send(to.0, header, payload)
        } else {
            payload.buffer.aside(
                #[inline(always)]
                |buffer| self.send_far(to, *header, Payload { buffer, ..*payload }),
            )
        }
    }

    /// Also takes the first packet to a neighbour.
    #[cold]
    #[inline(never)]
    fn send_far(&mut self, to: PeerId, header: Header, payload: Payload<'_>) -> Option<usize> {
        if network::get().is_none() || process::is_near(to) {
            return self.shm.send(to.0, &header, &payload);
        }
        let remote = self.remote();
        remote.is_lively = true;
        let taken = remote.endpoint.send(to.0, &header, &payload);
        remote.sent += taken.map_or(0, |size| 1 + size as u64);
        remote.refused |= taken.is_none();
        taken
    }

    /// Begins a round of at most `polls` looks at shared memory, and says how many are worth it.
    #[inline(always)]
    pub fn begin_round(&mut self, polls: u32) -> u32 {
        if network::get().is_none() { polls } else { self.begin_round_abroad(polls) }
    }

    #[inline(never)]
    fn begin_round_abroad(&mut self, polls: u32) -> u32 {
        let remote = self.remote();
        remote.direct_receives = 0;
        let polls = if remote.has_neighbours { polls } else { 1 };
        self.looks_abroad = remote.is_due();
        polls
    }

    /// The same for a receive that would look only at shared memory, unless it should not.
    #[inline(always)]
    pub fn direct_polls(&mut self, polls: u32) -> Option<u32> {
        let Some(remote) = &mut self.remote else { return Some(polls) };
        remote.direct_receives += 1;
        let may = remote.has_neighbours && remote.direct_receives < DIRECT_RECEIVES && !remote.endpoint.has_work();
        may.then_some(polls)
    }

    /// # Safety
    /// See [`remote::Endpoint::receive`].
    #[inline]
    pub unsafe fn receive_remote(&mut self, landing: &mut Landing<'_>) -> Option<Event> {
        let remote = self.remote();
        // SAFETY: the caller's promise.
        let event = unsafe { remote.endpoint.receive(landing) };
        match &event {
            Some(Event::Piece { packet, begun }) => {
                remote.received += (usize::from(!begun) + packet.payload().len()) as u64
            }
            Some(Event::Landed(size)) => remote.received += *size as u64,
            Some(Event::Room) => remote.refused = false,
            Some(Event::Lost { .. }) | None => {}
        }
        remote.is_lively |= event.is_some();
        self.looks_abroad = event.is_some();
        event
    }

    /// See [`remote::Endpoint::part`].
    pub fn part(&mut self) -> bool {
        self.remote.as_mut().is_none_or(|remote| remote.endpoint.part())
    }

    /// The next packet from any neighbour. It is offered again until it is released.
    ///
    /// # Safety
    /// The packet must be released or dropped before the next call.
    #[inline(always)]
    pub unsafe fn peek(&mut self) -> Option<Packet> {
        // SAFETY: the caller's promise; channels are never dropped.
        unsafe { self.shm.peek() }
    }

    #[inline(always)]
    pub fn release(&mut self, packet: Packet) {
        self.shm.release(packet);
    }

    /// Grows with every packet that is taken in.
    pub fn traffic(&self) -> u64 {
        self.shm.traffic() + self.remote.as_ref().map_or(0, |remote| remote.received)
    }

    /// What was sent less what was taken in, counting only transports that can hold a packet which nobody sees yet.
    pub fn network_balance(&self) -> i64 {
        self.remote.as_ref().map_or(0, |it| it.sent.wrapping_sub(it.received) as i64 + i64::from(it.refused))
    }

    /// Whether a packet of a peer waits in its lane, or could still come over a connection.
    pub fn holds_packets_of(&mut self, peer: PeerId) -> bool {
        self.shm.holds_packets_of(peer.0) || self.remote.as_ref().is_some_and(|it| it.endpoint.is_linked(peer.0))
    }

    /// For a number that will go to another process.
    pub fn vacate(&mut self, peer: PeerId) {
        self.shm.forget(peer.0);
        if let Some(remote) = &mut self.remote {
            remote.endpoint.vacate(peer.0);
        }
    }

    pub fn forget(&mut self, peer: PeerId) {
        self.shm.forget(peer.0);
        if let Some(remote) = self.remote.as_mut().filter(|_| network::knows(peer)) {
            remote.endpoint.forget(peer.0);
        }
    }

    /// What the peer shows of itself, if it shares memory with us.
    pub fn presence_of(&mut self, peer: PeerId) -> Option<&Presence> {
        (self.shm.knows(peer.0) || process::is_near(peer)).then(|| self.shm.presence_of(peer.0))
    }
}
