//! What every transport carries.

use rankwire_data::Buffer;
use std::num::NonZeroU64;
use std::ptr::NonNull;

/// A process, as the caller numbers it. Tables are indexed by it, so numbers should be dense.
pub type Peer = u32;

/// A payload is cut only at multiples of this, so no fragment splits an element that a reduction reads in place.
pub const GRAIN: usize = 64;

/// Travels with each packet; the meaning of the fields is the caller's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub kind: u8,
    pub token: u32,
    /// At most [`Header::MAX_SIZE`].
    pub size: u64,
    pub key: [u64; 2],
}

impl Header {
    pub const MAX_SIZE: u64 = (1 << 56) - 1;
}

/// The bytes `start..end` of a buffer.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    pub buffer: &'a Buffer,
    pub start: usize,
    pub end: usize,
    /// Sends with the same number hold the same bytes, so a transport may pack them once for all their peers.
    pub shared: Option<NonZeroU64>,
}

impl<'a> Payload<'a> {
    #[inline]
    pub fn whole(buffer: &'a Buffer) -> Self {
        Self { buffer, start: 0, end: buffer.len(), shared: None }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.end - self.start
    }
}

/// A packet that still lies in its transport's memory.
pub struct Packet {
    pub from: Peer,
    pub header: Header,
    pub(crate) payload: NonNull<[u8]>,
    /// Where in shared memory it lies.
    pub(crate) link: u32,
    pub(crate) note: u16,
}

impl Packet {
    pub(crate) fn remote(from: Peer, header: Header, payload: NonNull<[u8]>) -> Self {
        Self { from, header, payload, link: u32::MAX, note: 0 }
    }

    #[inline(always)]
    pub fn payload(&self) -> &[u8] {
        // SAFETY: whoever got the packet from an endpoint has promised not to keep it for longer than the bytes stay.
        unsafe { self.payload.as_ref() }
    }
}
