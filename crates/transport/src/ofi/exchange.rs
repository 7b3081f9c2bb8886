//! All channels' packets on one port: their order, and the credits that bound what a receiver has to keep.

use super::Card;
use super::label::{LABEL, Label, Purpose};
use super::port::{Completion, Port};
use crate::remote::Host;
use crate::shm::CHANNELS;
use crate::{GRAIN, Header, Packet, Payload, Peer};
use rankwire_job::{Error, Result, fail, settings};
use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How many packets a sender may have on one channel that their receiver has not taken.
const WINDOW: u16 = 64;

/// Where a packet's payload is.
pub enum Storage {
    Slot(usize, NonNull<[u8]>),
    Heap(Box<[u8]>),
}

// SAFETY: a slot is its holder's alone, on whichever thread, until it is reposted.
unsafe impl Send for Storage {}

pub struct Arrival {
    from: Peer,
    header: Header,
    pub storage: Storage,
}

impl Arrival {
    pub fn packet(&self) -> Packet {
        let payload = match &self.storage {
            Storage::Slot(_, bytes) => *bytes,
            Storage::Heap(bytes) => NonNull::from(&**bytes),
        };
        Packet::remote(self.from, self.header, payload)
    }
}

#[derive(Default)]
struct Partner {
    /// Its address in the port, and its key.
    route: Option<(u64, u64)>,
    /// Since when the port has had no room for it, if it has never had any.
    unreached_since: Option<Instant>,
    is_reached: bool,
    is_lost: bool,
    /// Whether its latest message, and ours, was a farewell.
    has_parted: bool,
    is_told: bool,
    lanes: [Lane; CHANNELS],
}

#[derive(Default)]
struct Lane {
    next_out: u32,
    /// The packets that we have sent, and those that we have taken, for which no credit has come or gone.
    uncredited: u16,
    owed: u16,
    next_in: u32,
    /// Providers match messages in order, but may complete them in another.
    early: BTreeMap<u32, Arrival>,
}

#[derive(Default)]
pub struct Inbox {
    pub arrivals: VecDeque<Arrival>,
    pub lost: Vec<(Peer, String)>,
    /// A send has found no room; and since then, one has.
    pub refused: bool,
    pub room: bool,
}

pub struct Exchange {
    pub port: Port,
    me: Card,
    host: Arc<dyn Host>,
    partners: BTreeMap<Peer, Box<Partner>>,
    pub inboxes: [Inbox; CHANNELS],
    /// Who is owed half a window of credits, and on which channel.
    creditors: Vec<(Peer, usize)>,
    patience: Duration,
}

impl Exchange {
    pub fn new(port: Port, me: Card, host: Arc<dyn Host>) -> Self {
        let (partners, patience) = (BTreeMap::new(), settings::CONNECT_TIMEOUT.get());
        Self { port, me, host, partners, inboxes: Default::default(), creditors: Vec::new(), patience }
    }

    pub fn send(&mut self, to: Peer, channel: usize, header: &Header, payload: &Payload<'_>) -> Option<usize> {
        let room = self.port.longest - LABEL;
        let size = if payload.size() <= room { payload.size() } else { room / GRAIN * GRAIN };
        let left =
            self.transmit(to, channel, Purpose::Packet, header, &Payload { end: payload.start + size, ..*payload });
        let inbox = &mut self.inboxes[channel];
        inbox.room |= left && inbox.refused;
        inbox.refused |= !left;
        left.then_some(size)
    }

    /// Says whether the message is dealt with.
    fn transmit(&mut self, to: Peer, channel: usize, purpose: Purpose, header: &Header, payload: &Payload<'_>) -> bool {
        self.try_transmit(to, channel, purpose, header, payload).unwrap_or_else(|error| {
            self.lose(to, channel, error);
            true
        })
    }

    #[inline]
    fn try_transmit(
        &mut self,
        to: Peer,
        channel: usize,
        purpose: Purpose,
        header: &Header,
        payload: &Payload<'_>,
    ) -> Result<bool> {
        let partner = &mut **self.partners.entry(to).or_default();
        let (lane, is_packet) = (&mut partner.lanes[channel], purpose == Purpose::Packet);
        if partner.is_lost || is_packet && lane.uncredited == WINDOW {
            return Ok(partner.is_lost || partner.has_parted);
        }
        let (address, key) = match partner.route {
            Some(route) => route,
            None => {
                let card = Card::from_bytes(&self.host.locate(to)?.0, &self.me)?;
                *partner.route.insert((self.port.resolve(&card.name)?, card.key))
            }
        };
        let Card { job, rank, .. } = self.me;
        let label =
            Label { key, job, rank, channel, purpose, credits: lane.owed, number: lane.next_out, header: *header };
        let fill = |bytes: &mut [u8]| {
            label.write(bytes);
            payload.buffer.pack(payload.start, &mut bytes[LABEL..]);
        };
        if !self.port.send((to, address), LABEL + payload.size(), purpose == Purpose::Farewell, fill)? {
            // A provider that cannot connect says only that there is no room.
            if !partner.is_reached && partner.unreached_since.get_or_insert_with(Instant::now).elapsed() > self.patience
            {
                fail!("libfabric's provider {} has found no way to it (see connect_timeout)", self.port.provider);
            }
            return Ok(false);
        }
        (partner.is_reached, partner.is_told, lane.owed) = (true, purpose == Purpose::Farewell, 0);
        lane.next_out = lane.next_out.wrapping_add(is_packet.into());
        lane.uncredited += u16::from(is_packet);
        Ok(true)
    }

    fn signal(&mut self, to: Peer, channel: usize, purpose: Purpose) -> bool {
        self.transmit(to, channel, purpose, &Header::default(), &Payload::whole(&rankwire_data::Buffer::empty()))
    }

    fn lose(&mut self, peer: Peer, channel: usize, error: Error) {
        let partner = self.partners.entry(peer).or_default();
        if !std::mem::replace(&mut partner.is_lost, true) && !partner.has_parted && !partner.is_told {
            self.inboxes[channel].lost.push((peer, error.0));
        }
    }

    pub fn forget(&mut self, peer: Peer) {
        self.partners.entry(peer).or_default().is_lost = true;
    }

    pub fn is_linked(&self, peer: Peer) -> bool {
        self.partners.get(&peer).is_some_and(|partner| !partner.is_lost)
    }

    pub fn vacate(&mut self, peer: Peer) {
        self.partners.remove(&peer);
    }

    /// The next packet on a channel. Its slot must be reposted.
    #[inline]
    pub fn receive(&mut self, channel: usize) -> Option<Arrival> {
        let arrival = self.inboxes[channel].arrivals.pop_front().or_else(|| self.poll(Some(channel)))?;
        let lane = &mut self.partners.entry(arrival.from).or_default().lanes[channel];
        lane.owed += 1;
        if lane.owed == WINDOW / 2 {
            self.creditors.push((arrival.from, channel));
            self.pay();
        }
        Some(arrival)
    }

    fn pay(&mut self) {
        for (peer, channel) in std::mem::take(&mut self.creditors) {
            if !self.signal(peer, channel, Purpose::Credits) {
                self.creditors.push((peer, channel));
            }
        }
    }

    /// Sorts what has come into the inboxes, up to the first packet for `wanted`, which stays in its slot.
    pub fn poll(&mut self, wanted: Option<usize>) -> Option<Arrival> {
        self.pay();
        // Bounded, so that floods on other channels cannot keep the caller here.
        for _ in 0..WINDOW {
            match self.port.poll()? {
                Completion::Received { slot, bytes } => match self.sort(slot, bytes, wanted) {
                    Some(arrival) => return Some(arrival),
                    None => self.port.repost(slot),
                },
                Completion::Failed(Some(peer), error) => self.lose(peer, wanted.unwrap_or(0), error),
                Completion::Failed(None, error) => self.host.warn(&error),
            }
        }
        None
    }

    #[inline]
    fn sort(&mut self, slot: usize, bytes: NonNull<[u8]>, wanted: Option<usize>) -> Option<Arrival> {
        // SAFETY: the slot has not been reposted.
        let bytes = unsafe { bytes.as_ref() };
        let label = Label::read(bytes).filter(|label| label.key == self.me.key)?;
        let from = self.host.peer_named(label.job, label.rank)?;
        let (partner, inbox) = (self.partners.entry(from).or_default(), &mut self.inboxes[label.channel]);
        partner.has_parted = label.purpose == Purpose::Farewell;
        let lane = &mut partner.lanes[label.channel];
        lane.uncredited = lane.uncredited.saturating_sub(label.credits);
        inbox.room |= inbox.refused && label.credits != 0;
        if label.purpose != Purpose::Packet || label.number.wrapping_sub(lane.next_in) >= WINDOW.into() {
            return None;
        }
        let (payload, header) = (&bytes[LABEL..], label.header);
        let stays = wanted == Some(label.channel) && label.number == lane.next_in && inbox.arrivals.is_empty();
        if stays {
            lane.next_in = lane.next_in.wrapping_add(1);
        } else {
            lane.early.insert(label.number, Arrival { from, header, storage: Storage::Heap(payload.into()) });
        }
        while let Some(arrival) = lane.early.remove(&lane.next_in) {
            inbox.arrivals.push_back(arrival);
            lane.next_in = lane.next_in.wrapping_add(1);
        }
        stays.then(|| Arrival { from, header, storage: Storage::Slot(slot, payload.into()) })
    }

    /// Says farewell, and whether that has reached all who may still need what was sent before.
    pub fn part(&mut self) -> bool {
        let matters = |partner: &Partner| !partner.has_parted && !partner.is_lost;
        let peers: Vec<_> =
            self.partners.iter().filter(|(_, it)| matters(it)).map(|(&peer, it)| (peer, it.is_told)).collect();
        let is_done =
            |(peer, is_told)| (is_told || self.signal(peer, 0, Purpose::Farewell)) && !self.port.is_sending_to(peer);
        peers.into_iter().map(is_done).filter(|done| !done).count() == 0
    }
}
