//! What all channels share: who this process is, and who is near it.

use super::network;
use crate::{PeerId, Result, error};
use rankwire_job::{Job, Place, settings};
use rankwire_transport::shm::{Node, Presence, Ticket};
use std::sync::{Arc, OnceLock};

pub(super) struct Process {
    pub job: &'static Job,
    pub node: Arc<Node>,
    /// How many bytes of messages that no receive has asked for a channel takes before it slows their senders.
    pub unexpected_budget: usize,
    /// Unless the user has ruled it out, for all but a rank's messages to itself.
    pub shares_memory: bool,
}

static PROCESS: OnceLock<Process> = OnceLock::new();

/// Readies the engine. It lasts as long as the process, however often MPI is initialised and finalised.
pub(crate) fn start(job: &'static Job) -> Result<()> {
    if PROCESS.get().is_none() {
        super::cpu::set_crowded(job.crowded());
        let node = job.node_memory().try_clone_to_owned();
        let node = node.and_then(|file| Node::join(file, job.local_ranks(), job.rank(), job.crowded()));
        let node = Arc::new(node.map_err(|cause| error!(NoMem, "cannot set up shared memory: {cause}"))?);
        let shares_memory = settings::TRANSPORTS.get().shared_memory;
        PROCESS.get_or_init(|| Process {
            job,
            node,
            shares_memory,
            unexpected_budget: settings::UNEXPECTED_LIMIT.get(),
        });
    }
    network::start(job, get().shares_memory)
}

#[inline]
pub(super) fn get() -> &'static Process {
    PROCESS.get().expect("the engine is started before any communicator exists")
}

#[inline]
pub(super) fn presence() -> &'static Presence {
    get().node.presence()
}

pub fn me() -> PeerId {
    PeerId(get().job.rank())
}

/// Whether this node has more ranks than CPUs for them.
pub fn crowded() -> bool {
    get().job.crowded()
}

/// The same number for the ranks of this job that run on one node. Each process of another job has its own.
pub fn node_of(peer: PeerId) -> u32 {
    if peer.0 < get().job.size() { get().job.node_of(peer.0) } else { !peer.0 }
}

/// Whether a peer is reached through shared memory.
pub(super) fn is_near(peer: PeerId) -> bool {
    let Process { job, node, shares_memory, .. } = get();
    (*shares_memory || peer.0 == job.rank() || peer.0 >= job.size()) && node.reaches(peer.0)
}

/// Where on this node a rank of this job runs, if it is reached through shared memory.
pub fn place(peer: PeerId) -> Option<Place> {
    let job = get().job;
    let index = job.local_ranks().binary_search(&peer.0).ok().filter(|_| is_near(peer))?;
    Some(job.place_of(index as u32))
}

/// Asks for a wake-up when any transport has something for a channel in the mask. Poll once more before sleeping.
pub(super) fn set_alarm(channels: u8) -> Ticket {
    let ticket = presence().set_alarm(channels);
    network::watch(channels);
    ticket
}

/// Makes the waiting threads of this process look again. Call it after any change that no packet brought.
#[inline]
pub fn wake() {
    presence().wake();
}
