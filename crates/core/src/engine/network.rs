//! This process's access to other nodes. A job on one node starts none of it, unless the user asks for a network.

use super::channel::{channels_in, lock, open_channels};
use super::{Waiter, background, process};
use crate::{PeerId, Result, dynamic, error, runtime};
use rankwire_job::network::Identity;
use rankwire_job::{Context, Job, Secret, settings};
use rankwire_os::process::FileLimit;
use rankwire_os::{host, thread};
use rankwire_transport::remote::{Host, Network};
use rankwire_transport::{Peer, ofi, tcp};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

/// Under which each rank publishes its card.
const KEY: &str = "network";
/// How long a lost peer goes unreported. If it has died, the launcher ends the job meanwhile and can say why.
const GRACE: Duration = Duration::from_secs(2);

static NETWORK: OnceLock<Box<dyn Network>> = OnceLock::new();
/// Whether this process has left MPI, so that it needs no peer.
static PARTED: AtomicBool = AtomicBool::new(false);
static GUESTS: Mutex<Guests> = Mutex::new(Guests { cards: BTreeMap::new(), peers: BTreeMap::new() });

/// The processes of other jobs that are reached through the network.
struct Guests {
    cards: BTreeMap<Peer, (Vec<u8>, Secret)>,
    /// By job and rank.
    peers: BTreeMap<(u64, u32), Peer>,
}

fn guests() -> MutexGuard<'static, Guests> {
    GUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(always)]
pub(super) fn get() -> Option<&'static dyn Network> {
    NETWORK.get().map(|network| &**network)
}

/// Starts the network if the job's own ranks need it, which all of them see alike.
pub(super) fn start(job: &Job, shares_memory: bool) -> Result<()> {
    PARTED.store(false, Relaxed);
    if get().is_none() && job.size() > if shares_memory { job.local_ranks().len() as u32 } else { 1 } {
        if job.rank() == 0
            && settings::TRANSPORTS.entry.text().is_empty()
            && !wants_fabric()
            && host::has_rdma_adapter()
        {
            runtime::report(format_args!(
                "using TCP although this host has an RDMA adapter; choose with --mca transports shm,ofi or shm,tcp"
            ));
        }
        let published = job.put(KEY, &card()?).and_then(|()| job.commit());
        published.map_err(|cause| error!(Other, "cannot publish this rank's address: {cause}"))?;
    }
    Ok(())
}

fn wants_fabric() -> bool {
    settings::TRANSPORTS.get().fabric || ["ofi", "psm2"].contains(&&*settings::FABRIC.get())
}

/// What another process needs to reach this one, apart from the job's secret. This starts the network.
pub(crate) fn card() -> Result<Vec<u8>> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = STARTING.lock();
    if let Some(network) = get() {
        return Ok(network.card());
    }
    let job = process::get().job;
    // Each peer may take a descriptor on each channel, and the usual limit is 1024.
    if job.size() > 64 {
        FileLimit::raise();
    }
    let me = Identity::of(job.id(), job.rank());
    let network = if wants_fabric() {
        ofi::Network::start(me, Arc::new(Engine)).map(|network| Box::new(network) as Box<dyn Network>)
    } else {
        tcp::Network::start(me, *job.secret(), Arc::new(Engine)).map(|network| Box::new(network) as _)
    };
    let network = network.map_err(|cause| error!(Other, "{cause}"))?;
    Ok(NETWORK.get_or_init(|| network).card())
}

/// Makes a process of another job a peer. It must be told of this one before either sends.
pub(crate) fn introduce(peer: PeerId, job: u64, rank: u32, card: Vec<u8>, secret: Secret) {
    let mut guests = guests();
    guests.cards.insert(peer.0, (card, secret));
    guests.peers.insert((job, rank), peer.0);
}

pub(super) fn dismiss(peer: PeerId) {
    let mut guests = guests();
    guests.cards.remove(&peer.0);
    guests.peers.retain(|_, other| *other != peer.0);
}

/// Whether the network could reach a peer.
pub(crate) fn knows(peer: PeerId) -> bool {
    peer.0 < process::get().job.size() || guests().cards.contains_key(&peer.0)
}

/// Has a thread that is about to sleep woken when the network has something for the channels in the mask.
#[inline]
pub(super) fn watch(channels: u8) {
    get().inspect(|network| network.watch(channels));
}

/// Waits until the process can exit without losing anything that it has sent.
pub(crate) fn part() {
    if get().is_some() {
        // All at once, as a peer may wait for our farewell on one channel before it says its own on another.
        let is_done = || channels_in(open_channels()).fold(true, |done, index| lock(index).links.part() & done);
        Waiter::on(0).until(|| is_done().then_some(()));
    }
    PARTED.store(true, Relaxed);
}

/// The one place where a peer that cannot be reached, or whose connection broke, is reported.
#[cold]
pub(super) fn report_lost(peer: PeerId, reason: &str) {
    static FIRST: Once = Once::new();
    let is_ours = peer.0 < process::get().job.size();
    let who = if is_ours { format!("rank {}", peer.0) } else { "a process of another job".into() };
    let message = format!("cannot reach {who}: {reason}");
    let judge = move || {
        let guest = dynamic::guest_numbered(peer);
        let tolerant = settings::FAULT_TOLERANCE.get();
        std::thread::sleep(if tolerant { GRACE + 2 * settings::HOST_TIMEOUT.get() } else { GRACE });
        // With fault tolerance, the launcher has announced its end by now. A living peer that is cut off is fatal.
        let is_gone = channels_in(open_channels()).any(|index| lock(index).damage.is_gone(peer));
        let is_needed = is_ours || guest.is_some_and(|guest| guest.is_connected());
        if !PARTED.load(Relaxed) && !is_gone && is_needed {
            runtime::fail(format_args!("{message}"));
        }
    };
    let start = || {
        if let Err(cause) = thread::spawn_unnoticed("rankwire-loss", judge) {
            runtime::fail(format_args!("cannot reach {who}: {reason}; and cannot start a thread: {cause}"));
        }
    };
    if settings::FAULT_TOLERANCE.get() || !is_ours { start() } else { FIRST.call_once(start) }
}

struct Engine;

impl Host for Engine {
    fn locate(&self, peer: Peer) -> rankwire_job::Result<(Vec<u8>, Secret)> {
        let job = process::get().job;
        match peer < job.size() {
            true => Ok((job.get(peer, KEY)?, *job.secret())),
            false => guests().cards.get(&peer).cloned().context("it has not been introduced to this process"),
        }
    }

    fn peer_named(&self, job: u64, rank: u32) -> Option<Peer> {
        let own = process::get().job;
        if job == own.id() { (rank < own.size()).then_some(rank) } else { guests().peers.get(&(job, rank)).copied() }
    }

    fn call_for(&self, channel: usize) {
        process::wake();
        background::summon(process::presence(), channel);
    }

    fn fell_silent(&self, channel: usize) {
        if process::presence().activity(channel).working.load(Relaxed) {
            background::summon(process::presence(), channel);
        }
    }

    fn warn(&self, trouble: &rankwire_job::Error) {
        static FIRST: Once = Once::new();
        FIRST.call_once(|| runtime::report(format_args!("{trouble}; trying again")));
    }
}
