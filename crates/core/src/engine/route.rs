//! What a channel remembers about each peer. It is made on first use, which small, expected messages are not.

use super::active::Mailbox;
use super::operation::Slot;
use crate::PeerId;
use rankwire_transport::Header;
use std::collections::VecDeque;

pub enum Queued {
    Control(Header),
    /// The eager part of a send.
    Eager(Slot),
    /// The oldest letter in the mailbox.
    Letter,
}

#[derive(Default)]
pub struct Route {
    /// What found no room in the transport, in the order in which it must leave.
    pub queue: VecDeque<Queued>,
    /// Cleared sends with bytes left. They yield to the queue.
    pub streams: VecDeque<Slot>,
    /// Whether the peer is in the channel's backlog.
    pub backlogged: bool,
    /// How many of our operations wait for the peer to match them.
    pub unmatched: u32,
    /// How many wait for an answer that the peer can give without its program's help.
    pub unanswered: u32,
    /// The peer has asked us not to send eagerly.
    pub throttled: bool,

    /// The receive or arrival that the peer's `More` packets continue.
    pub filling: Slot,
    /// The memory that the peer's unexpected messages take.
    pub stashed: usize,
    /// We have asked the peer not to send eagerly.
    pub throttling: bool,

    pub(super) mailbox: Mailbox,
}

#[derive(Default)]
pub struct Routes {
    by_peer: Vec<Option<Box<Route>>>,
    known: Vec<PeerId>,
}

impl Routes {
    #[inline(always)]
    pub fn get(&self, peer: PeerId) -> Option<&Route> {
        self.by_peer.get(peer.index())?.as_deref()
    }

    #[inline(always)]
    pub fn to(&mut self, peer: PeerId) -> &mut Route {
        if self.get(peer).is_none() {
            self.add(peer);
        }
        self.by_peer[peer.index()].as_mut().expect("just added")
    }

    #[cold]
    fn add(&mut self, peer: PeerId) {
        self.by_peer.resize_with(self.by_peer.len().max(peer.index() + 1), || None);
        self.by_peer[peer.index()] = Some(Box::default());
        self.known.push(peer);
    }

    pub fn remove(&mut self, peer: PeerId) {
        if self.by_peer.get_mut(peer.index()).and_then(Option::take).is_some() {
            self.known.retain(|&other| other != peer);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (PeerId, &Route)> {
        self.known.iter().filter_map(|&peer| Some((peer, self.get(peer)?)))
    }
}
