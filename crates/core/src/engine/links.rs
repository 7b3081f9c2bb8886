//! A channel's transports. This is the only part of the engine that knows which there are.

use super::process;
use crate::PeerId;
use rankwire_transport::shm::{self, Presence};
use rankwire_transport::{Header, Payload};
use std::io;

pub use shm::Packet;

pub struct Links {
    shm: shm::Endpoint,
}

impl Links {
    pub fn open(channel: usize) -> io::Result<Self> {
        Ok(Self { shm: shm::Endpoint::open(process::get().node.clone(), channel)? })
    }

    /// Sends one packet with as much of the payload as there is room for: how much, or `None` if nothing left.
    #[inline(always)]
    pub fn send(&mut self, to: PeerId, header: &Header, payload: &Payload<'_>) -> Option<usize> {
        self.shm.send(to.0, header, payload)
    }

    /// The next packet from anyone. It is offered again until it is released.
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
        self.shm.traffic()
    }

    /// What was sent less what was taken in, counting only transports that can hold a packet which nobody sees yet.
    pub fn network_balance(&self) -> i64 {
        0
    }

    pub fn holds_packets_of(&mut self, peer: PeerId) -> bool {
        self.shm.holds_packets_of(peer.0)
    }

    pub fn forget(&mut self, peer: PeerId) {
        self.shm.forget(peer.0);
    }

    /// What the peer shows of itself, if it shares memory with us.
    pub fn presence_of(&mut self, peer: PeerId) -> Option<&Presence> {
        Some(self.shm.presence_of(peer.0))
    }
}
