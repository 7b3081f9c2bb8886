//! The bytes of a lane, and of a packet in it.
//!
//! A lane starts with the reader's credit and flags. A packet's first line holds the seal, the header and 32 more
//! bytes: a payload that short, or a [`Reference`] to one in the pool. Other payloads fill the following lines.

use super::fill::Trial;
use super::ring;
use crate::Header;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

const LINE: usize = 64;
/// The longest payload that travels in the lane. It is a quarter of the smallest lane.
pub const INLINE: usize = 2048 - 2 * LINE;
const BESIDE_HEADER: usize = 32;
/// The note of a packet whose payload is in the pool. Any other note is the length of the payload.
pub const POOLED: u16 = u16::MAX;

#[repr(C, align(128))]
struct Control {
    credit: AtomicU64,
    flags: Flags,
}

/// Rarely written by the reader, and read by the writer at every packet.
#[repr(C, align(128))]
pub struct Flags {
    /// The reader polls this lane, so there is no need to ring its doorbell.
    pub watched: AtomicBool,
    /// See [`super::fill::Verdict`].
    pub verdict: AtomicU8,
}

#[repr(C, align(64))]
struct FirstLine {
    seal: AtomicU32,
    token: u32,
    key: [u64; 2],
    size_and_kind: u64,
    rest: [u8; BESIDE_HEADER],
}

/// Where a payload lies in the writer's pool.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reference {
    pub offset: u32,
    pub len: u32,
    pub trial: Trial,
}

#[derive(Clone, Copy)]
pub struct Lane {
    /// The first line of the ring; the control block lies just before it.
    ring: NonNull<FirstLine>,
    lines: u32,
}

// SAFETY: it points to memory that is meant to be shared.
unsafe impl Send for Lane {}

/// How many lines a packet with this note takes.
#[inline(always)]
pub fn lines_for(note: u16) -> u32 {
    if note as usize <= BESIDE_HEADER || note == POOLED { 1 } else { 1 + u32::from(note).div_ceil(LINE as u32) }
}

impl Lane {
    /// # Safety
    /// `start` is aligned to 128 and leads to `bytes` (8 KiB or more) of shared memory that outlives the lane.
    pub unsafe fn new(start: NonNull<u8>, bytes: usize) -> Self {
        let lines = (bytes - size_of::<Control>() - INLINE) / LINE;
        // SAFETY: the caller's promise.
        Self { ring: unsafe { start.add(size_of::<Control>()) }.cast(), lines: lines as u32 }
    }

    /// The length of the ring, without the spare lines behind it.
    pub fn lines(&self) -> u32 {
        self.lines
    }

    #[inline(always)]
    fn control(&self) -> &Control {
        // SAFETY: `new` left room for it, and it holds only atomics.
        unsafe { self.ring.cast::<Control>().sub(1).as_ref() }
    }

    #[inline(always)]
    pub fn flags(&self) -> &Flags {
        &self.control().flags
    }

    #[inline(always)]
    fn line(&self, line: u32) -> *mut FirstLine {
        debug_assert!((line as usize) < self.lines as usize + INLINE / LINE);
        self.ring.as_ptr().wrapping_add(line as usize)
    }

    #[inline(always)]
    pub fn prefetch(&self, line: u32) {
        rankwire_data::copy::prefetch_for_writing(self.line(line).cast());
    }

    /// Where the payload, or the reference, of the packet at `line` lies.
    #[inline(always)]
    pub fn body(&self, line: u32, note: u16) -> *mut u8 {
        self.line(line).cast::<u8>().wrapping_add(if lines_for(note) == 1 { LINE - BESIDE_HEADER } else { LINE })
    }

    /// # Safety
    /// The writer has claimed `line`.
    #[inline(always)]
    pub unsafe fn write_header(&self, line: u32, header: &Header) {
        let line = self.line(line);
        // SAFETY: the reader looks only at the seal until that is written.
        unsafe {
            (*line).token = header.token;
            (*line).key = header.key;
            (*line).size_and_kind = header.size << 8 | u64::from(header.kind);
        }
    }

    /// # Safety
    /// The reader has found a packet at `line` and not yet consumed it.
    #[inline(always)]
    pub unsafe fn read_header(&self, line: u32) -> Header {
        let line = self.line(line);
        // SAFETY: the writer leaves the line alone until it is given back.
        unsafe {
            let word = (*line).size_and_kind;
            Header { kind: word as u8, token: (*line).token, size: word >> 8, key: (*line).key }
        }
    }
}

impl ring::Memory for Lane {
    #[inline(always)]
    fn seal(&self, line: u32) -> &AtomicU32 {
        // SAFETY: the ring's cursors and the limit on a packet's length keep `line` inside the lane.
        unsafe { &(*self.line(line)).seal }
    }

    #[inline(always)]
    fn credit(&self) -> &AtomicU64 {
        &self.control().credit
    }
}
