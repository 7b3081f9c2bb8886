//! One channel of one process: sending to any neighbour, and finding the next packet from any of them.

use super::fill::Verdict;
use super::lane::{INLINE, POOLED, Reference};
use super::link::Link;
use super::node::Node;
use super::pool::{self, CHUNK, Piece, Pool};
use super::presence::Presence;
use super::segment::Area;
use crate::{GRAIN, Header, Packet, Payload, Peer};
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How many lanes are polled directly; the others ring the doorbell. It covers a 27-point stencil.
const MOST_WATCHED: usize = 32;
/// Packets between two looks for watched lanes that fell silent. Dropping them interrupts every core, so it is rare.
const REVIEW_PERIOD: u32 = 1 << 16;

pub struct Endpoint {
    node: Arc<Node>,
    channel: usize,
    home: Area,
    links: Vec<Entry>,
    /// For each peer, 1 more than its place in `links`, or 0.
    places: Vec<u32>,
    /// The links whose lanes are watched, or have rung and not yet been found empty.
    polled: Vec<u32>,
    /// Where in `polled` the next search starts, so that a busy lane cannot shut out the others.
    turn: usize,
    watched: usize,
    until_review: u32,
    pool: Pool,
    /// The links that may hold chunks.
    debtors: Vec<u32>,
}

struct Entry {
    link: Link,
    polled: bool,
    watched: bool,
    heard: bool,
    debtor: bool,
}

impl Endpoint {
    /// A process opens each channel once.
    pub fn open(node: Arc<Node>, channel: usize) -> io::Result<Self> {
        Ok(Self {
            channel,
            home: node.segment.area(channel, node.me)?,
            links: Vec::new(),
            places: Vec::new(),
            polled: Vec::new(),
            turn: 0,
            watched: 0,
            until_review: REVIEW_PERIOD,
            pool: Pool::new(node.crowded),
            debtors: Vec::new(),
            node,
        })
    }

    /// Whether there has been any dealing with the peer.
    #[inline(always)]
    pub fn knows(&self, peer: Peer) -> bool {
        self.places.get(peer as usize).is_some_and(|&place| place != 0)
    }

    #[inline(always)]
    fn place_of(&mut self, peer: Peer) -> usize {
        match self.places.get(peer as usize) {
            Some(&place) if place != 0 => place as usize - 1,
            _ => self.connect(peer),
        }
    }

    #[cold]
    fn connect(&mut self, peer: Peer) -> usize {
        let neighbour = self.node.neighbour(peer).expect("callers ask the node whether it reaches a peer");
        let link = Link::new(&self.node, self.home, self.channel, peer, neighbour).expect("`open` mapped the plane");
        self.links.push(Entry { link, polled: false, watched: false, heard: false, debtor: false });
        self.places.resize(self.places.len().max(peer as usize + 1), 0);
        self.places[peer as usize] = self.links.len() as u32;
        self.links.len() - 1
    }

    /// Grows with every packet that is released.
    pub fn traffic(&self) -> u64 {
        self.links.iter().map(|entry| entry.link.reader.position()).sum()
    }

    /// Whether a packet from this peer waits in its lane.
    pub fn holds_packets_of(&mut self, peer: Peer) -> bool {
        (self.knows(peer) || self.node.reaches(peer)) && {
            let place = self.place_of(peer);
            let link = &self.links[place].link;
            link.reader.peek(&link.inbound).is_some()
        }
    }

    /// Drops the link to a guest that has ended.
    pub fn forget(&mut self, peer: Peer) {
        let known = self.places.get_mut(peer as usize).and_then(|place| std::mem::take(place).checked_sub(1));
        let Some(place) = known else { return };
        let entry = self.links.swap_remove(place as usize);
        self.watched -= usize::from(entry.watched);
        entry.link.close(&mut self.pool);
        let last = self.links.len() as u32;
        for places in [&mut self.polled, &mut self.debtors] {
            places.retain(|&other| other != place);
            places.iter_mut().filter(|other| **other == last).for_each(|moved| *moved = place);
        }
        if let Some(moved) = self.links.get(place as usize) {
            self.places[moved.link.peer as usize] = place + 1;
        }
    }

    pub fn presence_of(&mut self, peer: Peer) -> &Presence {
        let place = self.place_of(peer);
        self.links[place].link.presence()
    }

    /// Sends one packet with all of the payload or a multiple of [`GRAIN`]: how much, or `None` for lack of room.
    #[inline(always)]
    pub fn send(&mut self, to: Peer, header: &Header, payload: &Payload<'_>) -> Option<usize> {
        let place = self.place_of(to);
        if payload.size() <= INLINE {
            self.links[place].link.send_inline(header, payload, payload.size())
        } else {
            payload.buffer.aside(
                #[inline(always)]
                |buffer| self.send_long(place, &{ *header }, Payload { buffer, ..*payload }),
            )
        }
    }

    #[inline(never)]
    fn send_long(&mut self, place: usize, header: &Header, payload: Payload<'_>) -> Option<usize> {
        let link = &mut self.links[place].link;
        if link.chunks_held() >= pool::SHARE {
            link.collect(&mut self.pool);
        }
        if link.chunks_held() >= pool::SHARE || !link.has_room_for_reference() {
            return None;
        }
        let crossing = link.reader.peek(&link.inbound).is_some();
        let len = piece_length(&payload, link.verdict(), crossing);
        let content = payload.shared.map(|number| (number, payload.start));
        let packed = content.and_then(|it| self.pool.recall(it)).filter(|piece| piece.len as usize <= payload.size());
        let Some(piece) = packed.or_else(|| self.allocate(len)) else {
            // If others hold the whole pool, this peer is served through its lane, which only it can block.
            let link = &mut self.links[place].link;
            return if link.chunks_held() == 0 { link.send_inline(header, &payload, INLINE) } else { None };
        };
        let fresh = packed.is_none().then(|| {
            content.inspect(|&content| self.pool.remember(content, piece));
            // SAFETY: the piece lies in our pool and was just allocated, so nobody reads it.
            (&payload, unsafe { bytes_of(self.home, piece).as_mut() })
        });
        let entry = &mut self.links[place];
        entry.link.send_pooled(header, piece, fresh, &mut self.pool);
        if !std::mem::replace(&mut entry.debtor, true) {
            self.debtors.push(place as u32);
        }
        Some(piece.len as usize)
    }

    /// Looks for returned chunks, which costs a cache miss for each debtor, only when the warm ones have run out.
    fn allocate(&mut self, len: usize) -> Option<Piece> {
        self.pool.allocate(len, false).or_else(|| {
            self.debtors.retain(|&place| {
                let entry = &mut self.links[place as usize];
                entry.link.collect(&mut self.pool);
                entry.debtor = entry.link.chunks_held() != 0;
                entry.debtor
            });
            self.pool.allocate(len, true)
        })
    }

    /// The next packet from anyone.
    ///
    /// # Safety
    /// The packet must be released or dropped before the next call, and before the endpoint is dropped.
    #[inline(always)]
    pub unsafe fn peek(&mut self) -> Option<Packet> {
        if self.home.doorbell().is_ringing() {
            self.answer_doorbell();
        }
        for _ in 0..self.polled.len() {
            if self.turn >= self.polled.len() {
                self.turn = 0;
            }
            let place = self.polled[self.turn];
            let entry = &mut self.links[place as usize];
            if let Some((line, note)) = entry.link.reader.peek(&entry.link.inbound) {
                return Some(open_packet(&mut entry.link, place, line, note));
            }
            if entry.watched {
                self.turn += 1;
            } else {
                entry.polled = false;
                self.polled.remove(self.turn);
            }
        }
        None
    }

    /// Gives the packet's room back to its sender.
    #[inline(always)]
    pub fn release(&mut self, packet: Packet) {
        let entry = &mut self.links[packet.link as usize];
        entry.heard = true;
        if packet.note == POOLED
            && let Some(verdict) = entry.link.judge.end(packet.payload.len())
        {
            let shown = &entry.link.inbound.flags().verdict;
            if shown.load(Relaxed) != verdict.0 as u8 {
                shown.store(verdict.0 as u8, Relaxed);
            }
        }
        entry.link.consume(packet.note);
        self.turn += 1;
        self.until_review -= 1;
        if self.until_review == 0 {
            self.review_watches();
        }
    }

    #[inline(never)]
    fn answer_doorbell(&mut self) {
        let home = self.home;
        home.doorbell().answer(|slot| {
            let Some(writer) = self.node.writer_of(slot) else { return };
            let place = self.place_of(writer);
            let entry = &mut self.links[place];
            if !std::mem::replace(&mut entry.polled, true) {
                self.polled.push(place as u32);
            }
            if !entry.watched && self.watched < MOST_WATCHED {
                entry.watched = true;
                entry.link.inbound.flags().watched.store(true, Relaxed);
                self.watched += 1;
            }
        });
    }

    /// Moves the lanes that have been silent for a whole period to the doorbell, unless few are watched anyway.
    #[cold]
    fn review_watches(&mut self) {
        self.until_review = REVIEW_PERIOD;
        let before = self.watched;
        for &place in &self.polled {
            let entry = &mut self.links[place as usize];
            if !std::mem::take(&mut entry.heard) && entry.watched && self.watched > 2 {
                entry.watched = false;
                entry.link.inbound.flags().watched.store(false, Relaxed);
                self.watched -= 1;
            }
        }
        if self.watched != before {
            // From here on their writers ring; what they wrote before is found by the last poll that each still gets.
            rankwire_os::fence::heavy_across_processes();
        }
    }
}

#[inline(always)]
fn open_packet(link: &mut Link, place: u32, line: u32, note: u16) -> Packet {
    link.prepare_reply();
    let body = link.inbound.body(line, note);
    // SAFETY: the reader has just found the packet at this line, and the note says what its body holds.
    let (header, payload) = unsafe {
        let payload = if note == POOLED {
            let Reference { offset, len, trial } = body.cast::<Reference>().read();
            link.judge.begin(trial);
            bytes_of(link.area, Piece { offset, len })
        } else {
            NonNull::slice_from_raw_parts(NonNull::new_unchecked(body), note.into())
        };
        (link.inbound.read_header(line), payload)
    };
    Packet { from: link.peer, header, payload, link: place, note }
}

#[inline(always)]
fn bytes_of(area: Area, piece: Piece) -> NonNull<[u8]> {
    assert!(piece.offset as usize + piece.len as usize <= pool::BYTES);
    // SAFETY: checked above.
    NonNull::slice_from_raw_parts(unsafe { area.pool().add(piece.offset as usize) }, piece.len as usize)
}

/// Short pieces let the reader start early; long ones cost less each, above all when streamed, which ends in a fence.
/// A reader whose own packets are `crossing` ours is busy anyway.
fn piece_length(payload: &Payload<'_>, verdict: Verdict, crossing: bool) -> usize {
    let shortest = if crossing {
        CHUNK
    } else if verdict.streams() {
        CHUNK / 2
    } else {
        CHUNK / 4
    };
    let len = (payload.buffer.len() / if verdict.streams() { 8 } else { 4 }).next_power_of_two().clamp(shortest, CHUNK);
    debug_assert!(len.is_multiple_of(GRAIN) && INLINE.is_multiple_of(GRAIN));
    // A short tail is not worth a packet of its own.
    if payload.size() <= (len + len / 2).min(CHUNK) { payload.size() } else { len }
}
