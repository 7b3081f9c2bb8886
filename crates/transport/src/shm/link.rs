//! The two lanes between this process and one peer, on one channel.

use super::fill::{Filler, Judge, Verdict};
use super::guest::PairLanes;
use super::lane::{self, Lane, POOLED, Reference};
use super::node::{Neighbour, Node};
use super::pool::{Piece, Pool};
use super::presence::Presence;
use super::ring::{Reader, Writer};
use super::segment::{Area, Segment};
use crate::{Header, Payload, Peer};
use std::collections::VecDeque;
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

/// How far ahead the writer takes lines back from the reader's cache, so that a burst does not stall on each in turn.
/// It tripled the rate of small messages. From 8 lines on, the reader's own prefetcher undid it.
const LEAD: u32 = 2;

/// A chunk that the peer may read until it has returned the lane up to a position.
struct Loan {
    chunk: usize,
    until: u64,
}

pub struct Link {
    pub peer: Peer,
    pub inbound: Lane,
    pub reader: Reader,
    pub judge: Judge,
    outbound: Lane,
    writer: Writer,
    filler: Filler,
    loans: VecDeque<Loan>,
    presence: NonNull<Presence>,
    pub area: Area,
    slot_there: u32,
    channel_bit: u8,
    fences: bool,
    /// Keeps the pointers above valid.
    _memory: (Arc<Segment>, Option<PairLanes>),
}

// SAFETY: `presence` points to memory that is meant to be shared.
unsafe impl Send for Link {}

impl Link {
    pub fn new(node: &Node, home: Area, channel: usize, peer: Peer, neighbour: Neighbour) -> io::Result<Self> {
        let area = neighbour.segment.area(channel, neighbour.member)?;
        let (inbound, outbound) = match &neighbour.lanes {
            Some(lanes) => lanes.on(channel),
            None => (home.lane(neighbour.slot_here), area.lane(neighbour.slot_there)),
        };
        Ok(Self {
            peer,
            inbound,
            reader: Reader::new(inbound.lines()),
            judge: Judge::default(),
            outbound,
            writer: Writer::new(outbound.lines()),
            filler: Filler::default(),
            loans: VecDeque::new(),
            presence: neighbour.segment.presence(neighbour.member).into(),
            area,
            slot_there: neighbour.slot_there,
            channel_bit: 1 << channel,
            fences: node.fences,
            _memory: (neighbour.segment, neighbour.lanes),
        })
    }

    #[inline(always)]
    pub fn presence(&self) -> &Presence {
        // SAFETY: the link keeps the segment alive.
        unsafe { self.presence.as_ref() }
    }

    /// Sends the first `len` bytes of the payload, at most [`lane::INLINE`], in the lane.
    #[inline(always)]
    pub fn send_inline(&mut self, header: &Header, payload: &Payload<'_>, len: usize) -> Option<usize> {
        let note = len as u16;
        let line = self.writer.claim(&self.outbound, lane::lines_for(note))?;
        // SAFETY: the lines are claimed, and have room for `len` bytes there.
        let body = unsafe { std::slice::from_raw_parts_mut(self.outbound.body(line, note), len) };
        payload.buffer.pack(payload.start, body);
        self.publish(line, note, header);
        Some(len)
    }

    /// Starts to take the line for our next packet from the peer, who may be polling it. A packet is often answered,
    /// and this hides the time that the program takes to do so.
    #[inline(always)]
    pub fn prepare_reply(&self) {
        if let Some(line) = self.writer.free_line_ahead(0) {
            self.outbound.prefetch(line);
        }
    }

    pub fn has_room_for_reference(&mut self) -> bool {
        self.writer.claim(&self.outbound, 1).is_some()
    }

    pub fn verdict(&self) -> Verdict {
        Verdict(self.outbound.flags().verdict.load(Relaxed) as i8)
    }

    /// Sends a reference to a piece of our pool, first filling it if there is something `fresh` to fill it with.
    #[inline]
    pub fn send_pooled(
        &mut self,
        header: &Header,
        piece: Piece,
        fresh: Option<(&Payload<'_>, &mut [u8])>,
        pool: &mut Pool,
    ) {
        let verdict = self.verdict();
        let trial = fresh.map(|(payload, bytes)| self.filler.fill(payload, bytes, verdict)).unwrap_or_default();
        let line = self.writer.claim(&self.outbound, 1).expect("the caller found room");
        let reference = Reference { offset: piece.offset, len: piece.len, trial };
        // SAFETY: the line is claimed, and a reference fits beside the header.
        unsafe { self.outbound.body(line, POOLED).cast::<Reference>().write(reference) };
        self.publish(line, POOLED, header);
        let loan = Loan { chunk: piece.chunk(), until: self.writer.position() };
        match self.loans.back_mut() {
            Some(last) if last.chunk == loan.chunk => *last = loan,
            _ => {
                pool.lend(loan.chunk);
                self.loans.push_back(loan);
            }
        }
    }

    /// The header is written after the payload, so the line that the reader polls changes hands only once.
    #[inline(always)]
    fn publish(&mut self, line: u32, note: u16, header: &Header) {
        // SAFETY: callers have claimed the line.
        unsafe { self.outbound.write_header(line, header) };
        self.writer.publish(&self.outbound, lane::lines_for(note), note);
        for ahead in LEAD..LEAD + lane::lines_for(note) {
            if let Some(line) = self.writer.free_line_ahead(ahead) {
                self.outbound.prefetch(line);
            }
        }
        // `is_quiet` holds the light fence that pairs with the heavy one in `Endpoint::review_watches`.
        if !self.presence().alarm().is_quiet(self.channel_bit)
            || !self.outbound.flags().watched.load(Relaxed)
            || self.fences
        {
            self.announce();
        }
    }

    #[inline(never)]
    fn announce(&self) {
        fence(SeqCst);
        if !self.outbound.flags().watched.load(Relaxed) {
            self.area.doorbell().ring(self.slot_there);
        }
        self.presence().alarm().wake(self.channel_bit);
    }

    /// Moves past the packet with this note, and wakes the peer if it may be waiting for the room.
    #[inline(always)]
    pub fn consume(&mut self, note: u16) {
        if self.reader.consume(&self.inbound, lane::lines_for(note), note == POOLED) {
            let alarm = self.presence().alarm();
            if !alarm.is_quiet(self.channel_bit) || self.fences {
                alarm.wake(self.channel_bit);
            }
        }
    }

    pub fn chunks_held(&self) -> usize {
        self.loans.len()
    }

    /// Takes back all chunks from a peer that has ended.
    pub fn close(self, pool: &mut Pool) {
        self.loans.iter().for_each(|loan| pool.take_back(loan.chunk));
    }

    /// Takes back the chunks that the peer has finished reading.
    pub fn collect(&mut self, pool: &mut Pool) {
        let returned = self.writer.returned(&self.outbound);
        while let Some(loan) = self.loans.front().filter(|loan| loan.until <= returned) {
            pool.take_back(loan.chunk);
            self.loans.pop_front();
        }
    }
}
