//! One channel's connections: sending to any peer, and finding the next packet from any of them.

use super::Network;
use super::burst::Burst;
use super::connection::Connection;
use super::frame::Step;
use super::operator::Operator;
use crate::remote::{self, Event, Landing, Post};
use crate::{Header, Packet, Payload, Peer};
use rankwire_os::poll::Watchlist;
use rankwire_os::tcp;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::net::TcpStream;
use std::ops::Range;
use std::os::fd::AsFd;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Up to this size, copying a payload behind its head is cheaper than a write in parts.
const TINY: usize = 512;
/// The longest payload that is held back, and how much is held for one peer.
const SHORT: usize = 8 << 10;
const BATCH: usize = 48 << 10;
/// The size of the buffers for reading and for packing, which all connections share.
const BUFFER: usize = 128 << 10;
/// How much is read when it is not known what comes. The start of a long payload is copied; the rest lands.
const GLANCE: usize = 16 << 10;
/// The least that is worth a read of its own into the receiver's memory, and how much is read past it.
const WORTH_LANDING: usize = 4 << 10;
const PAST_LANDING: usize = 1 << 10;
/// Every so many polls, the peer that was heard last does not come first.
const FAIRNESS: u32 = 8;
/// How often connections are checked for a silent host.
const CHECKUP: Duration = Duration::from_secs(2);

enum Link {
    Dialling,
    Open(Box<Connection>),
    Closed,
}

#[derive(Default)]
struct Links(BTreeMap<Peer, Link>);

impl Links {
    #[inline]
    fn open(&mut self, peer: Peer) -> Option<&mut Connection> {
        if let Link::Open(connection) = self.0.get_mut(&peer)? { Some(connection) } else { None }
    }

    fn all_open(&self) -> impl Iterator<Item = (Peer, &Connection)> {
        self.0.iter().filter_map(|(&peer, link)| if let Link::Open(it) = link { Some((peer, &**it)) } else { None })
    }
}

pub struct Endpoint {
    operator: Arc<Operator>,
    channel: usize,
    post: Post,
    links: Links,
    watchlist: Watchlist,
    /// What has yet to be reported.
    room: bool,
    lost: Vec<(Peer, String)>,

    burst: Burst,
    /// The peers for which packets may be held.
    holding: Vec<Peer>,
    /// How many connections are blocked.
    blocked: usize,
    packed: Box<[u8]>,

    input: Box<[u8]>,
    /// The part of `input` that has not been decoded, which came from `latest`.
    unread: Range<usize>,
    latest: Option<Peer>,
    /// Peers whose sockets were found readable.
    readable: Vec<Peer>,
    polls: u32,

    patience: Option<Duration>,
    next_checkup: Instant,
}

impl Endpoint {
    pub fn open(network: &Network, channel: usize) -> io::Result<Self> {
        let watchlist = Watchlist::new()?;
        Ok(Self {
            operator: network.operator.clone(),
            channel,
            post: network.watcher.post(channel, watchlist.as_fd().try_clone_to_owned()?),
            links: Links::default(),
            watchlist,
            room: false,
            lost: Vec::new(),
            burst: Burst::default(),
            holding: Vec::new(),
            blocked: 0,
            packed: vec![0; BUFFER].into(),
            input: vec![0; BUFFER].into(),
            unread: 0..0,
            latest: None,
            readable: Vec::new(),
            polls: 0,
            patience: network.patience,
            next_checkup: Instant::now() + CHECKUP,
        })
    }

    /// A send to a peer that has no connection.
    #[cold]
    fn send_unconnected(&mut self, to: Peer, size: usize) -> Option<usize> {
        match self.links.0.get(&to) {
            Some(Link::Closed) => return Some(size),
            Some(_) => {}
            None => {
                self.links.0.insert(to, Link::Dialling);
                self.operator.dial(to, self.channel);
            }
        }
        None
    }

    fn take_mail(&mut self) {
        for (peer, outcome) in self.operator.take_mail(self.channel) {
            match outcome {
                Ok(stream) => self.adopt(peer, stream),
                Err(error) if matches!(self.links.0.get(&peer), Some(Link::Dialling)) => self.lose(peer, error.0),
                Err(_) => {}
            }
        }
        self.room = true;
    }

    fn adopt(&mut self, peer: Peer, stream: TcpStream) {
        self.close(peer);
        match self.watchlist.add(&stream, peer.into()) {
            Ok(()) => drop(self.links.0.insert(peer, Link::Open(Box::new(Connection::new(stream))))),
            Err(error) => self.lose(peer, format!("cannot watch the connection: {error}")),
        }
    }

    fn close(&mut self, peer: Peer) {
        if let Some(Link::Open(connection)) = self.links.0.insert(peer, Link::Closed) {
            // Closing would not take it off the list while a forked child has the socket too.
            let _ = self.watchlist.remove(&connection.stream);
            self.blocked -= usize::from(connection.blocked);
        }
        if self.latest.take_if(|latest| *latest == peer).is_some() {
            self.unread = 0..0;
        }
    }

    fn lose(&mut self, peer: Peer, reason: String) {
        self.close(peer);
        self.lost.push((peer, reason));
    }

    #[cold]
    fn break_off(&mut self, peer: Peer, cause: impl Display) {
        let Some(connection) = self.links.open(peer) else { return };
        if connection.decoder.parted || connection.parted {
            self.close(peer);
            self.room = true;
        } else {
            let reason = format!("the TCP connection to {} broke: {cause}", connection.address);
            self.lose(peer, reason);
        }
    }

    /// Writes to a connection, and has it watched for room for as long as it is blocked.
    #[inline]
    fn write(&mut self, peer: Peer, write: impl FnOnce(&mut Connection, &[u8])) {
        let Some(connection) = self.links.open(peer) else { return };
        let was_blocked = connection.blocked;
        write(connection, &self.packed);
        if connection.blocked != was_blocked {
            self.blocked = self.blocked + usize::from(connection.blocked) - usize::from(was_blocked);
            let watched = self.watchlist.want_room(&connection.stream, peer.into(), connection.blocked);
            watched.expect("the socket is on the list");
            self.room |= was_blocked;
        }
    }

    fn flush(&mut self, peer: Peer) {
        self.write(peer, |connection, _| connection.flush());
    }

    #[inline]
    fn flush_held(&mut self) {
        while let Some(peer) = self.holding.pop() {
            self.flush(peer);
        }
    }

    /// Sends a frame now, and gives the size of its payload.
    fn send_frame(&mut self, to: Peer, header: &Header, payload: &Payload<'_>, limit: usize) -> usize {
        let size = payload.size().min(limit);
        if size <= TINY {
            self.write(to, |connection, _| {
                connection.hold(header, payload);
                connection.flush();
            });
            size
        } else if let Some(base) = payload.buffer.as_contiguous() {
            assert!(payload.end <= payload.buffer.len());
            // SAFETY: the bytes are within the buffer, whose maker vouched for it.
            let bytes = unsafe { std::slice::from_raw_parts(base.add(payload.start), size) };
            self.write(to, |connection, _| connection.write(header, bytes));
            size
        } else {
            let size = size.min(BUFFER);
            payload.buffer.pack(payload.start, &mut self.packed[..size]);
            self.write(to, |connection, packed| connection.write(header, &packed[..size]));
            size
        }
    }

    /// The next piece in what has been read.
    #[inline]
    fn decode(&mut self) -> Option<Event> {
        let from = self.latest.filter(|_| !self.unread.is_empty())?;
        let connection = self.links.open(from)?;
        let mut input = &self.input[self.unread.clone()];
        match connection.decoder.next(&mut input) {
            Step::Piece { bytes, begun } => {
                self.unread.start = self.unread.end - input.len();
                let packet = Packet::remote(from, connection.decoder.header, NonNull::from(bytes));
                return Some(Event::Piece { packet, begun });
            }
            Step::Starved => connection.carry(input),
            Step::Garbled => self.lose(from, "it sent a frame that is too long".into()),
        }
        self.unread = 0..0;
        None
    }

    /// Reads from one peer, when all earlier input has been decoded.
    unsafe fn read(&mut self, from: Peer, landing: &mut Landing<'_>) -> Option<Event> {
        let connection = self.links.open(from)?;
        let (header, remaining, begun) =
            (connection.decoder.header, connection.decoder.remaining, connection.decoder.begun);
        let place = (remaining >= WORTH_LANDING).then(|| landing(from, &header, begun)).flatten();
        // SAFETY: the caller's promise.
        let place = place.and_then(|mut place| unsafe { place.as_mut() }.get_mut(..remaining));
        let room = place.as_ref().map_or(0, |place| place.len());
        let outcome = match place {
            Some(place) => connection.read(place, &mut self.input[..PAST_LANDING]),
            None if begun => connection.read(&mut self.input[..(remaining + GLANCE).min(BUFFER)], &mut []),
            None => connection.read(&mut self.input[..GLANCE], &mut []),
        };
        let size = match outcome {
            Ok(size) => size?,
            Err(error) => {
                self.break_off(from, error);
                return None;
            }
        };
        let landed = size.min(room);
        (self.latest, self.unread) = (Some(from), 0..size - landed);
        if landed == 0 {
            return self.decode();
        }
        connection.decoder.skip(landed);
        Some(Event::Landed(landed))
    }

    /// Asks the system. The peer that was heard last is read without asking first, which saves a system call.
    unsafe fn poll(&mut self, landing: &mut Landing<'_>) -> Option<Event> {
        self.polls = self.polls.wrapping_add(1);
        let only = self.links.0.len() == 1 && self.blocked == 0;
        if self.readable.is_empty() {
            if let Some(peer) = self.latest.filter(|_| only || !self.polls.is_multiple_of(FAIRNESS)) {
                // SAFETY: the caller's promise.
                let event = unsafe { self.read(peer, landing) };
                if event.is_some() || only {
                    return event;
                }
            }
            for (key, readable) in self.watchlist.events().unwrap_or_default() {
                self.readable.extend(readable.input.then_some(key as Peer));
                if readable.room {
                    self.flush(key as Peer);
                }
            }
        }
        while let Some(peer) = self.readable.pop() {
            // SAFETY: the caller's promise.
            if let Some(event) = unsafe { self.read(peer, landing) } {
                return Some(event);
            }
        }
        None
    }

    /// Gives up the connections to hosts that have long ignored what was sent. TCP itself tries for a quarter of an hour.
    fn check_up(&mut self) {
        let now = Instant::now();
        let Some(patience) = self.patience.filter(|_| now >= self.next_checkup) else { return };
        self.next_checkup = now + CHECKUP;
        let is_silent = |connection: &Connection| tcp::silence(&connection.stream).is_some_and(|time| time >= patience);
        let silent: Vec<Peer> = self.links.all_open().filter(|(_, it)| is_silent(it)).map(|(peer, _)| peer).collect();
        for peer in silent {
            self.break_off(peer, format_args!("no answer for {} s (see host_timeout)", patience.as_secs_f64()));
        }
    }

    #[inline]
    fn has_errand(&self) -> bool {
        !self.unread.is_empty() || !self.holding.is_empty() || self.room || !self.lost.is_empty()
    }

    fn report(&mut self) -> Option<Event> {
        let lost = self.lost.pop().map(|(peer, reason)| Event::Lost { peer, reason });
        lost.or_else(|| std::mem::take(&mut self.room).then_some(Event::Room))
    }
}

impl remote::Endpoint for Endpoint {
    fn send(&mut self, to: Peer, header: &Header, payload: &Payload<'_>) -> Option<usize> {
        let now = Instant::now();
        if self.burst.is_overdue(now) {
            self.flush_held();
        }
        let Some(connection) = self.links.open(to) else { return self.send_unconnected(to, payload.size()) };
        if connection.blocked {
            return None;
        }
        let (mut size, unsent, limit) = (payload.size(), connection.unsent(), connection.limit());
        if size <= SHORT && self.burst.holds(&mut connection.tally, now) && unsent + size <= BATCH {
            connection.hold(header, payload);
            self.holding.extend((unsent == 0).then_some(to));
            self.burst.sent(now);
        } else {
            size = self.send_frame(to, header, payload, limit);
            self.burst.sent(Instant::now());
            self.post.sent();
        }
        self.post.show_errand(self.has_errand());
        Some(size)
    }

    fn has_work(&self) -> bool {
        self.has_errand() || self.operator.has_mail(self.channel)
    }

    unsafe fn receive(&mut self, landing: &mut Landing<'_>) -> Option<Event> {
        let event = self.decode().or_else(|| {
            self.burst.end(Instant::now);
            self.flush_held();
            if self.operator.has_mail(self.channel) {
                self.take_mail();
            }
            // SAFETY: the caller's promise.
            self.report().or_else(|| unsafe { self.poll(landing) }).or_else(|| self.report())
        });
        if event.is_some() {
            self.post.heard();
        } else {
            self.check_up();
        }
        self.post.show_errand(self.has_errand());
        event
    }

    fn forget(&mut self, peer: Peer) {
        self.close(peer);
    }

    fn is_linked(&self, peer: Peer) -> bool {
        !matches!(self.links.0.get(&peer), None | Some(Link::Closed))
    }

    fn vacate(&mut self, peer: Peer) {
        self.links.0.remove(&peer);
    }

    fn part(&mut self) -> bool {
        let untold: Vec<Peer> = self.links.all_open().filter(|(_, it)| !it.parted).map(|(peer, _)| peer).collect();
        for peer in untold {
            self.write(peer, |connection, _| {
                connection.hold_farewell();
                connection.flush();
            });
        }
        // Closing a socket that has unread input drops what its other end has not acknowledged.
        let is_done = |it: &Connection| !it.blocked && (it.decoder.parted || tcp::is_delivered(&it.stream));
        self.links.all_open().all(|(_, connection)| is_done(connection))
    }
}
