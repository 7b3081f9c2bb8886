//! The processes of other jobs that this one has met, its *guests*, and the names that mean the same everywhere.
//!
//! A guest's [`PeerId`] follows those of our own job. Every group that has the guest holds on to it, so the number is
//! given to another only when nothing can refer to the old one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::engine::stall::{Expectation, Outside};
use crate::group::Group;
use crate::{PeerId, engine, runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Name {
    pub job: u64,
    pub rank: u32,
}

#[derive(Debug)]
pub(crate) struct Guest {
    pub name: Name,
    pub peer: PeerId,
    /// Its launcher may not be ours, which then cannot tell what it is doing.
    _unseen: Expectation,
    ended: AtomicBool,
    /// How many communicators it is in.
    connections: AtomicU32,
}

impl Guest {
    pub(super) fn set_ended(&self) {
        // Pairs with the load in `has_ended`.
        self.ended.store(true, Release);
    }

    fn has_ended(&self) -> bool {
        self.ended.load(Acquire)
    }

    pub fn is_connected(&self) -> bool {
        self.connections.load(Relaxed) != 0
    }
}

/// A communicator's claim on its guests: while it lasts, the death of one of them ends the job.
pub(crate) struct Connection(Vec<Arc<Guest>>);

impl Connection {
    pub fn to<'a>(groups: impl Iterator<Item = &'a Group>) -> Self {
        let guests: Vec<_> = groups.flat_map(Group::guests).cloned().collect();
        guests.iter().for_each(|guest| _ = guest.connections.fetch_add(1, Relaxed));
        Self(guests)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.iter().for_each(|guest| _ = guest.connections.fetch_sub(1, Relaxed));
    }
}

struct Directory {
    by_name: BTreeMap<Name, PeerId>,
    by_peer: BTreeMap<PeerId, Arc<Guest>>,
    /// The numbers that guests had, which are used again before any other.
    vacant: BTreeSet<PeerId>,
}

static DIRECTORY: Mutex<Directory> =
    Mutex::new(Directory { by_name: BTreeMap::new(), by_peer: BTreeMap::new(), vacant: BTreeSet::new() });
/// Spares the many programs that are a single job any work here.
static IN_USE: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_met_other_jobs() -> bool {
    IN_USE.load(Relaxed)
}

fn directory() -> MutexGuard<'static, Directory> {
    DIRECTORY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn name_of(peer: PeerId) -> Name {
    let job = runtime::job();
    if peer.0 < job.size() { Name { job: job.id(), rank: peer.0 } } else { directory().by_peer[&peer].name }
}

/// The process with this name, if it is known, as a group that keeps its number from going to another.
pub(crate) fn find(name: Name) -> Option<Group> {
    if name.job == runtime::job().id() {
        return Some(Group::consecutive(name.rank..name.rank + 1));
    }
    let guest = Some(directory()).and_then(|it| Some(it.by_peer[it.by_name.get(&name)?].clone()))?;
    Some([guest.peer].into_iter().collect())
}

/// The guest with this name, who is entered if new.
pub(super) fn guest(name: Name) -> Arc<Guest> {
    IN_USE.store(true, Relaxed);
    let Directory { by_name, by_peer, vacant } = &mut *directory();
    let unused = PeerId(runtime::job().size() + by_peer.len() as u32);
    let peer = *by_name.entry(name).or_insert_with(|| vacant.pop_first().unwrap_or(unused));
    by_peer
        .entry(peer)
        .or_insert_with(|| {
            Arc::new(Guest {
                _unseen: Expectation::of(Outside::OtherJobs),
                name,
                peer,
                ended: false.into(),
                connections: 0.into(),
            })
        })
        .clone()
}

pub(crate) fn has_ended(peer: PeerId) -> bool {
    guest_numbered(peer).is_none_or(|guest| guest.has_ended())
}

/// A guest, who keeps the number for as long as the result lives.
pub(crate) fn guest_numbered(peer: PeerId) -> Option<Arc<Guest>> {
    directory().by_peer.get(&peer).cloned()
}

/// Frees what is kept for the guests that are in no group, and have ended or have no link to us.
///
/// A linked guest that lives stays, even after a disconnection, so that the two ends never disagree about the link.
pub(super) fn dismiss_ended() {
    let unused = |guest: &&Arc<Guest>| {
        Arc::strong_count(guest) == 1 && (guest.has_ended() || engine::network::knows(guest.peer))
    };
    let ended: Vec<_> = directory().by_peer.values().filter(unused).cloned().collect();
    for guest in ended.iter().filter(|guest| engine::guests::is_done_with(guest.peer)) {
        let mut directory = directory();
        // Another thread may have been told of it meanwhile.
        if Arc::strong_count(guest) == 2 {
            engine::guests::dismiss(guest.peer);
            directory.by_name.remove(&guest.name);
            directory.by_peer.remove(&guest.peer);
            directory.vacant.insert(guest.peer);
        }
    }
}

/// The guests among these processes, for a group to hold.
pub(crate) fn guests_among(peers: impl Iterator<Item = PeerId>) -> Option<Arc<[Arc<Guest>]>> {
    if !IN_USE.load(Relaxed) {
        return None;
    }
    let directory = directory();
    let guests: Vec<_> = peers.filter_map(|peer| directory.by_peer.get(&peer).cloned()).collect();
    (!guests.is_empty()).then(|| guests.into())
}

/// A group, in a form that any process can read: each stretch of members of one job, with that job's id.
#[derive(Serialize, Deserialize)]
pub(crate) struct Roster(Vec<(u64, Vec<u32>)>);

impl Roster {
    pub fn of(group: &Group) -> Self {
        let names: Vec<Name> = group.peers().map(name_of).collect();
        let stretches = names.chunk_by(|one, next| one.job == next.job);
        Self(stretches.map(|names| (names[0].job, names.iter().map(|name| name.rank).collect())).collect())
    }

    pub fn to_group(&self) -> Group {
        let own = runtime::job().id();
        let mut held = Vec::new();
        let names = self.0.iter().flat_map(|&(job, ref ranks)| ranks.iter().map(move |&rank| Name { job, rank }));
        let peers = names.map(|name| {
            if name.job == own {
                return PeerId(name.rank);
            }
            held.push(guest(name));
            held[held.len() - 1].peer
        });
        peers.collect()
    }
}
