//! A listening port, and the calls to and from it that are not yet through their handshake.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rankwire_os::poll::{Alarm, Watchlist};
use rankwire_os::tcp;

use super::handshake::Handshake;
use super::{Contact, Identity};
use crate::{Context, Error, Result, Secret, settings};

/// How long the best addresses are tried before the rest are too.
const HEAD_START: Duration = Duration::from_millis(300);

/// The most incoming connections that are kept before their first message, and after it. The oldest is dropped.
const MAX_UNPROVEN: usize = 64;
const MAX_UNCONFIRMED: usize = 4096;

/// How often a call is repeated after a hang-up, as that may have been such a drop.
const REDIALS: u32 = 3;

const LISTENER: u64 = 0;
const ALARM: u64 = 1;

/// Streams are nonblocking and have `TCP_NODELAY`. Two processes that call each other at once get two of them.
pub enum Outcome {
    Dialled(Identity, TcpStream),
    Accepted(Identity, TcpStream),
    /// The error lists what was tried.
    Unreachable(Identity, Error),
}

/// Its descriptor is readable whenever [`Self::advance`] has work to do.
pub struct Switchboard {
    me: Identity,
    secret: Secret,
    contact: Contact,
    listener: TcpListener,
    watchlist: Watchlist,
    alarm: Alarm,
    next_key: u64,
    unproven: BTreeMap<u64, Handshake>,
    unconfirmed: BTreeMap<u64, Handshake>,
    calls: HashMap<Identity, Call>,
    attempts: HashMap<u64, Attempt>,
}

struct Call {
    secret: Secret,
    host: String,
    /// Addresses that are not being tried yet, and when they will be.
    reserve: Vec<SocketAddr>,
    reserve_at: Instant,
    /// When to give up on addresses that have not connected. One that has waits for ever: its process may be busy.
    give_up_at: Option<Instant>,
    attempts: Vec<u64>,
    failures: Vec<String>,
    redials: u32,
}

struct Attempt {
    peer: Identity,
    address: SocketAddr,
    handshake: Handshake,
}

impl Switchboard {
    /// Listens for callers who know `secret` and ask for `me`.
    pub fn open(me: Identity, secret: Secret) -> Result<Self> {
        let ports = settings::TCP_PORTS.get().unwrap_or(0..=0);
        let mut contact = Contact::own()?;
        let listen = |port| tcp::listen(contact.only_address(), port);
        let listener = ports.clone().find_map(|port| listen(port).ok()).map_or_else(|| listen(*ports.end()), Ok);
        let listener =
            listener.context(format_args!("cannot listen on a TCP port ({}-{})", ports.start(), ports.end()))?;
        contact.port = listener.local_addr()?.port();
        let (watchlist, alarm) = (Watchlist::new()?, Alarm::new()?);
        watchlist.add(&listener, LISTENER)?;
        watchlist.add(&alarm, ALARM)?;
        Ok(Self {
            me,
            secret,
            contact,
            listener,
            watchlist,
            alarm,
            next_key: ALARM + 1,
            unproven: BTreeMap::new(),
            unconfirmed: BTreeMap::new(),
            calls: HashMap::new(),
            attempts: HashMap::new(),
        })
    }

    pub fn contact(&self) -> &Contact {
        &self.contact
    }

    /// Starts a call, unless one to `peer` is under way. `secret` is the one that the peer listens with.
    pub fn dial(&mut self, peer: Identity, contact: &Contact, secret: Secret) -> Result<()> {
        if self.calls.contains_key(&peer) {
            return Ok(());
        }
        let with_port =
            |ips: Vec<IpAddr>| ips.into_iter().map(|ip| SocketAddr::new(ip, contact.port)).collect::<Vec<_>>();
        let [best, reserve] = contact.candidates(&self.contact).map(with_port);
        let call = Call {
            secret,
            host: contact.host.clone(),
            reserve,
            reserve_at: Instant::now() + HEAD_START,
            give_up_at: Some(Instant::now() + HEAD_START + settings::CONNECT_TIMEOUT.get()),
            attempts: Vec::new(),
            failures: Vec::new(),
            redials: REDIALS,
        };
        self.calls.insert(peer, call);
        best.into_iter().for_each(|address| self.attempt(peer, address));
        // Has `advance` look at the call, even if every attempt has failed already.
        Ok(self.alarm.set(Some(Duration::ZERO))?)
    }

    /// Drops the call to `peer`, if there is one.
    pub fn hang_up(&mut self, peer: Identity) {
        for key in self.calls.remove(&peer).into_iter().flat_map(|call| call.attempts) {
            self.attempts.remove(&key);
        }
    }

    /// Does what can be done without waiting.
    pub fn advance(&mut self) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for key in self.watchlist.ready()? {
            match key {
                LISTENER => self.accept(&mut outcomes)?,
                ALARM => {}
                key if self.attempts.contains_key(&key) => outcomes.extend(self.continue_attempt(key)?),
                key => outcomes.extend(self.continue_answer(key)?),
            }
        }
        for peer in self.calls.keys().copied().collect::<Vec<_>>() {
            outcomes.extend(self.review(peer));
        }
        let next = |call: &Call| if call.reserve.is_empty() { call.give_up_at } else { Some(call.reserve_at) };
        self.alarm
            .set(self.calls.values().filter_map(next).min().map(|due| due.saturating_duration_since(Instant::now())))?;
        Ok(outcomes)
    }

    fn watch(&mut self, stream: &TcpStream) -> io::Result<u64> {
        self.next_key += 1;
        stream.set_nodelay(true)?;
        self.watchlist.add_changes(stream, self.next_key)?;
        Ok(self.next_key)
    }

    fn accept(&mut self, outcomes: &mut Vec<Outcome>) -> Result<()> {
        // Bounded, so that a flood cannot keep the caller here.
        for _ in 0..MAX_UNPROVEN {
            let stream = match self.listener.accept() {
                Ok((stream, _)) => stream,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => break,
                // Strangers must not use up the descriptors that the job needs.
                Err(_) if self.unproven.pop_first().is_some() => continue,
                Err(error) => return Err(error).context("cannot accept a TCP connection"),
            };
            if let Ok(key) = stream.set_nonblocking(true).and_then(|()| self.watch(&stream)) {
                self.unproven.insert(key, Handshake::callee(stream, self.secret));
                outcomes.extend(self.continue_answer(key)?);
            }
        }
        Ok(())
    }

    fn continue_answer(&mut self, key: u64) -> Result<Option<Outcome>> {
        let Some(mut handshake) = self.unproven.remove(&key).or_else(|| self.unconfirmed.remove(&key)) else {
            return Ok(None);
        };
        match handshake.answer(self.me) {
            Ok(peer) => {
                self.watchlist.remove(&handshake.stream)?;
                return Ok(Some(Outcome::Accepted(peer, handshake.stream)));
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let (kept, limit) = match handshake.is_introduced() {
                    true => (&mut self.unconfirmed, MAX_UNCONFIRMED),
                    false => (&mut self.unproven, MAX_UNPROVEN),
                };
                kept.insert(key, handshake);
                if kept.len() > limit {
                    kept.pop_first();
                }
            }
            Err(_) => {}
        }
        Ok(None)
    }

    fn attempt(&mut self, peer: Identity, address: SocketAddr) {
        let watched = tcp::begin_connect(address).and_then(|stream| Ok((self.watch(&stream)?, stream)));
        let Some(call) = self.calls.get_mut(&peer) else { return };
        match watched.and_then(|(key, stream)| Ok((key, Handshake::caller(stream, call.secret, self.me, peer)?))) {
            Ok((key, handshake)) => {
                call.attempts.push(key);
                self.attempts.insert(key, Attempt { peer, address, handshake });
            }
            Err(error) => call.failures.push(format!("{address}: {error}")),
        }
    }

    fn continue_attempt(&mut self, key: u64) -> Result<Option<Outcome>> {
        let Some(mut attempt) = self.attempts.remove(&key) else { return Ok(None) };
        let Attempt { peer, address, .. } = attempt;
        match (attempt.handshake.call(), self.calls.get_mut(&peer)) {
            (Ok(()), _) => {
                self.hang_up(peer);
                self.watchlist.remove(&attempt.handshake.stream)?;
                return Ok(Some(Outcome::Dialled(peer, attempt.handshake.stream)));
            }
            (Err(error), _) if error.kind() == ErrorKind::WouldBlock => drop(self.attempts.insert(key, attempt)),
            (Err(error), Some(call)) => {
                call.attempts.retain(|&other| other != key);
                let hung_up = matches!(
                    error.kind(),
                    ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe
                );
                if hung_up && call.redials > 0 {
                    call.redials -= 1;
                    self.attempt(peer, address);
                } else {
                    call.failures.push(format!("{address}: {error}"));
                }
            }
            (Err(_), None) => {}
        }
        Ok(None)
    }

    /// Brings in a call's reserve, or gives it up, when that is due.
    fn review(&mut self, peer: Identity) -> Option<Outcome> {
        let (call, now) = (self.calls.get_mut(&peer)?, Instant::now());
        if call.attempts.is_empty() || call.reserve_at <= now {
            std::mem::take(&mut call.reserve).into_iter().for_each(|address| self.attempt(peer, address));
        }
        let call = self.calls.get_mut(&peer)?;
        if call.give_up_at.take_if(|due| *due <= now).is_some() {
            call.attempts.retain(|key| {
                self.attempts[key].handshake.stream.peer_addr().is_ok() || {
                    call.failures.extend(self.attempts.remove(key).map(|late| format!("{}: no answer", late.address)));
                    false
                }
            });
        }
        if !call.attempts.is_empty() {
            return None;
        }
        let Call { host, failures, .. } = self.calls.remove(&peer)?;
        let tried = match failures.is_empty() {
            true => "it offers no address that this host does not have too".into(),
            false => format!("tried {}", failures.join("; ")),
        };
        Some(Outcome::Unreachable(peer, Error(format!("cannot connect to {host}: {tried}"))))
    }
}

impl AsFd for Switchboard {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.watchlist.as_fd()
    }
}
