//! Packets over libfabric's reliable datagrams. The library is loaded only by a job that asks for it.
//!
//! A process has one endpoint of libfabric, as each costs a provider much memory, and its channels share that under a
//! lock. Payloads are copied through registered slots. See `docs/design/ofi.md`.

mod exchange;
mod label;
mod port;
mod sys;

use crate::remote::{self, Event, Host, Landing};
use crate::shm::CHANNELS;
use crate::{Header, Payload, Peer};
use exchange::{Arrival, Exchange, Storage};
use port::Port;
use rankwire_job::network::Identity;
use rankwire_job::{Result, fail};
use rankwire_os::{host, lifetime, thread};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

/// Apart from every version of the TCP transport.
const VERSION: u32 = 0x0f1_0001;
/// How often the port is polled while the program does not, soon after traffic and long after.
const SHORTEST_REST: Duration = Duration::from_micros(500);
const LONGEST_REST: Duration = Duration::from_millis(8);
/// How long a farewell may stay unconfirmed. A peer that exits at the same moment may never confirm it.
const LONGEST_PARTING: Duration = Duration::from_secs(5);

/// The open ports, with the process that opened each: a forked child must leave them alone.
static OPEN: Mutex<Vec<(u32, Arc<Shared>)>> = Mutex::new(Vec::new());

pub struct Network {
    shared: Arc<Shared>,
    card: Card,
}

struct Shared {
    /// `None` once the process is exiting.
    exchange: Mutex<Option<Exchange>>,
    /// The channels that have been polled since the keeper last looked.
    visited: AtomicU8,
}

#[derive(Clone, Serialize, Deserialize)]
struct Card {
    version: u32,
    job: u64,
    rank: u32,
    provider: String,
    name: Vec<u8>,
    /// Random, and on every message to this process, which drops all others.
    key: u64,
}

impl Card {
    fn from_bytes(bytes: &[u8], own: &Self) -> Result<Self> {
        let card: Self = remote::read_card(bytes, VERSION)?;
        if card.provider != own.provider {
            fail!("it uses libfabric's provider {}, and this process {}", card.provider, own.provider);
        }
        Ok(card)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn close_all() {
    let open = OPEN.try_lock();
    let ours = open.iter().flat_map(|open| open.iter()).filter(|(opener, _)| *opener == std::process::id());
    ours.for_each(|(_, shared)| *locked(&shared.exchange) = None);
}

impl Network {
    pub fn start(me: Identity, host: Arc<dyn Host>) -> Result<Self> {
        static HOOKED: Once = Once::new();
        let port = Port::open()?;
        let (provider, name, key) = (port.provider.clone(), port.name()?, u64::from_le_bytes(host::random()?));
        let card = Card { version: VERSION, job: me.job, rank: me.rank, provider, name, key };
        let exchange = Mutex::new(Some(Exchange::new(port, card.clone(), host.clone())));
        let shared = Arc::new(Shared { exchange, visited: AtomicU8::new(0) });
        locked(&OPEN).push((std::process::id(), shared.clone()));
        // After loading the library, so that this runs before its destructors.
        HOOKED.call_once(|| lifetime::at_exit(close_all));
        let kept = shared.clone();
        thread::spawn_unnoticed("rankwire-ofi", move || kept.keep(&*host))?;
        Ok(Self { shared, card })
    }
}

impl Shared {
    /// Polls while the program does not. Many providers move data, and accept connections, only when polled.
    fn keep(&self, host: &dyn Host) {
        let (mut before, mut last_life) = (0, Instant::now());
        loop {
            std::thread::sleep((last_life.elapsed() / 8).clamp(SHORTEST_REST, LONGEST_REST));
            let visited = self.visited.swap(0, Relaxed);
            let Ok(mut exchange) = self.exchange.try_lock() else { continue };
            let Some(exchange) = exchange.as_mut() else { return };
            if visited == 0 {
                exchange.poll(None);
            } else {
                last_life = Instant::now();
            }
            for channel in (0..CHANNELS).filter(|channel| visited >> channel & 1 == 0) {
                let inbox = &exchange.inboxes[channel];
                if inbox.refused || !inbox.arrivals.is_empty() || !inbox.lost.is_empty() {
                    host.call_for(channel);
                } else if before >> channel & 1 != 0 {
                    host.fell_silent(channel);
                }
            }
            before = visited;
        }
    }
}

impl remote::Network for Network {
    fn card(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.card).expect("a vector has room")
    }

    fn open(&self, channel: usize) -> Result<Box<dyn remote::Endpoint>> {
        Ok(Box::new(Endpoint { shared: self.shared.clone(), channel, lent: None, parting_since: None }))
    }

    /// Takes back the sleeper's own visit, so that the keeper polls at its next look.
    fn watch(&self, channels: u8) {
        self.shared.visited.fetch_and(!channels, Relaxed);
    }
}

struct Endpoint {
    shared: Arc<Shared>,
    channel: usize,
    /// What the latest packet lies in.
    lent: Option<Arrival>,
    parting_since: Option<Instant>,
}

impl remote::Endpoint for Endpoint {
    fn send(&mut self, to: Peer, header: &Header, payload: &Payload<'_>) -> Option<usize> {
        locked(&self.shared.exchange).as_mut()?.send(to, self.channel, header, payload)
    }

    /// A packet is often followed by others.
    fn has_work(&self) -> bool {
        self.lent.is_some()
    }

    unsafe fn receive(&mut self, _: &mut Landing<'_>) -> Option<Event> {
        if self.shared.visited.load(Relaxed) >> self.channel & 1 == 0 {
            self.shared.visited.fetch_or(1 << self.channel, Relaxed);
        }
        let mut exchange = locked(&self.shared.exchange);
        let exchange = exchange.as_mut()?;
        if let Some(Arrival { storage: Storage::Slot(slot, _), .. }) = self.lent.take() {
            exchange.port.repost(slot);
        }
        self.lent = exchange.receive(self.channel);
        let inbox = &mut exchange.inboxes[self.channel];
        if let Some(arrival) = &self.lent {
            Some(Event::Piece { packet: arrival.packet(), begun: false })
        } else if let Some((peer, reason)) = inbox.lost.pop() {
            Some(Event::Lost { peer, reason })
        } else {
            inbox.refused &= !inbox.room;
            std::mem::take(&mut inbox.room).then_some(Event::Room)
        }
    }

    fn forget(&mut self, peer: Peer) {
        locked(&self.shared.exchange).iter_mut().for_each(|exchange| exchange.forget(peer));
    }

    /// Datagrams do not show that a peer has exited, so it stays until it is lost.
    fn is_linked(&self, peer: Peer) -> bool {
        locked(&self.shared.exchange).as_ref().is_some_and(|exchange| exchange.is_linked(peer))
    }

    fn vacate(&mut self, peer: Peer) {
        locked(&self.shared.exchange).iter_mut().for_each(|exchange| exchange.vacate(peer));
    }

    fn part(&mut self) -> bool {
        let is_confirmed = locked(&self.shared.exchange).as_mut().is_none_or(Exchange::part);
        self.parting_since = (!is_confirmed).then(|| self.parting_since.unwrap_or_else(Instant::now));
        self.parting_since.is_none_or(|since| since.elapsed() > LONGEST_PARTING)
    }
}
