//! What the transports between nodes have in common.
//!
//! Unlike a neighbour in shared memory, a remote sender cannot wake its receiver. So each process has a watcher, a
//! thread that looks after the channels which nobody attends.

mod watcher;

pub(crate) use watcher::{Post, Watcher};

use crate::{Header, Packet, Payload, Peer};
use rankwire_job::{Context, Error, Result, Secret, fail};
use serde::de::DeserializeOwned;
use std::ptr::NonNull;

/// What a transport needs of the process that uses it.
pub trait Host: Send + Sync {
    /// The [`Network::card`] of a peer and its job's secret. This may wait until the peer has published the card.
    fn locate(&self, peer: Peer) -> Result<(Vec<u8>, Secret)>;

    /// The number of a process that has proved to know our secret, if it is a peer.
    fn peer_named(&self, job: u64, rank: u32) -> Option<Peer>;

    /// Somebody should call [`Endpoint::receive`] on this channel.
    fn call_for(&self, channel: usize);

    /// The channel has just fallen silent, maybe with sends that only need to be offered again.
    fn fell_silent(&self, channel: usize);

    /// Something went wrong that concerns no one peer, and will be tried again.
    fn warn(&self, trouble: &Error);
}

/// A process's access to one kind of network. It lasts as long as the process.
pub trait Network: Send + Sync {
    /// What a peer needs to reach this process, apart from the job's secret.
    fn card(&self) -> Vec<u8>;

    /// A process opens each channel once.
    fn open(&self, channel: usize) -> Result<Box<dyn Endpoint>>;

    /// Has [`Host::call_for`] called as soon as possible once one of the channels in the mask has something to receive.
    /// Otherwise that can take some milliseconds.
    fn watch(&self, channels: u8);
}

/// Every transport's card begins with its version, so that any two can tell that they differ.
pub(crate) fn read_card<Card: DeserializeOwned>(bytes: &[u8], version: u32) -> Result<Card> {
    if !postcard::take_from_bytes::<u32>(bytes).is_ok_and(|(theirs, _)| theirs == version) {
        fail!("it uses another version of Rankwire, or another transport");
    }
    postcard::from_bytes(bytes).context("its address is damaged")
}

/// Where the next bytes of a packet may be put. It gets the sender, the header and whether the packet has begun.
pub type Landing<'a> = dyn FnMut(Peer, &Header, bool) -> Option<NonNull<[u8]>> + 'a;

/// One channel of one process.
pub trait Endpoint: Send {
    /// Sends one packet with all of the payload or a multiple of [`crate::GRAIN`]: how much, or `None` for lack of
    /// room. What is sent to a peer that has left or is lost is dropped.
    fn send(&mut self, to: Peer, header: &Header, payload: &Payload<'_>) -> Option<usize>;

    /// Whether it is known, without asking the system, that [`Self::receive`] has something to do.
    fn has_work(&self) -> bool;

    /// Sends what was held back, and gives the next event.
    ///
    /// # Safety
    /// What `landing` gives must be writable. A packet must be dropped before the next call.
    unsafe fn receive(&mut self, landing: &mut Landing<'_>) -> Option<Event>;

    /// Drops all that is kept for a peer.
    fn forget(&mut self, peer: Peer);

    /// Whether there is a connection to a peer, or one is being made.
    fn is_linked(&self, peer: Peer) -> bool;

    /// Lets the number of a peer that is not linked go to another process.
    fn vacate(&mut self, peer: Peer);

    /// Tells the peers that this process may exit, and says whether it can do so yet without losing what it has sent.
    /// Until then, keep receiving and asking. The endpoint stays usable.
    fn part(&mut self) -> bool;
}

pub enum Event {
    /// A packet may come in pieces, cut at multiples of [`crate::GRAIN`] unless some of it has landed. All have its
    /// header, and all but the first have `begun` set.
    Piece { packet: Packet, begun: bool },
    /// So many bytes of a packet have been put at the start of what the landing gave last.
    Landed(usize),
    /// A send that found no room might now.
    Room,
    /// The peer cannot be reached, or has vanished without parting.
    Lost { peer: Peer, reason: String },
}
