//! Neighbours that belong to other jobs.
//!
//! A guest has a segment of its own, which we map to reach its alarm, doorbell and pool. Neither segment has lanes
//! for the other's members, so each such pair shares a small file that holds just their lanes.

use super::CHANNELS;
use super::lane::Lane;
use super::node::{Neighbour, Node};
use super::presence::Presence;
use super::segment::Segment;
use crate::Peer;
use rankwire_os::shared::{self, Mapping};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, PoisonError, RwLockReadGuard, RwLockWriteGuard};

/// How many guests a process can have at once. Each has a bit in its doorbell, after those of the members.
pub(super) const MOST_GUESTS: usize = 16 << 10;

const LANE: usize = 32 << 10;
const PAIR: usize = 2 * CHANNELS * LANE;

/// What a process tells a guest of itself.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// Its place among the members of its segment, and their number.
    pub member: u32,
    pub members: u32,
    /// The guest's bit in its doorbell.
    pub slot: u32,
}

/// The lanes between two processes, as one of them sees them.
#[derive(Clone)]
pub struct PairLanes {
    memory: Arc<Mapping>,
    /// Which of each channel's two lanes leads here.
    inbound: usize,
}

impl PairLanes {
    /// Both processes pass the same file, which starts out empty, and exactly one of them is `first`.
    pub fn attach(file: BorrowedFd<'_>, first: bool) -> io::Result<Self> {
        shared::grow(file, PAIR as u64)?;
        Ok(Self { memory: Arc::new(Mapping::new(file, 0, PAIR)?), inbound: first.into() })
    }

    /// The inbound and the outbound lane. They are valid as long as `self` is.
    pub(super) fn on(&self, channel: usize) -> (Lane, Lane) {
        assert!(channel < CHANNELS);
        // SAFETY: the mapping holds two lanes for each channel.
        let lane = |index: usize| unsafe { Lane::new(self.memory.start().add((2 * channel + index) * LANE), LANE) };
        (lane(self.inbound), lane(1 - self.inbound))
    }
}

#[derive(Default)]
pub(super) struct Guests {
    /// Who has each of the guests' bits in our doorbell.
    slots: Vec<Option<Peer>>,
    /// Each with the identity of its segment's file, so that the guests of one job share a mapping.
    admitted: BTreeMap<Peer, (u64, Neighbour)>,
}

impl Guests {
    pub fn neighbour(&self, peer: Peer) -> Option<Neighbour> {
        self.admitted.get(&peer).map(|(_, neighbour)| neighbour.clone())
    }

    pub fn writer_of(&self, index: usize) -> Option<Peer> {
        self.slots.get(index).copied()?.filter(|peer| self.admitted.contains_key(peer))
    }

    pub fn presences(&self) -> impl Iterator<Item = &Presence> {
        self.admitted.values().map(|(_, neighbour)| neighbour.segment.presence(neighbour.member))
    }
}

impl Node {
    pub(super) fn guests(&self) -> RwLockReadGuard<'_, Guests> {
        self.guests.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn guests_mut(&self) -> RwLockWriteGuard<'_, Guests> {
        self.guests.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file that a guest needs in order to [`Self::admit`] this process.
    pub fn file(&self) -> BorrowedFd<'_> {
        self.segment.file()
    }

    /// Makes room for a guest, unless there is some already.
    pub fn seat(&self, peer: Peer) -> io::Result<Seat> {
        let slots = &mut self.guests_mut().slots;
        let find = |holder| slots.iter().position(|&slot| slot == holder);
        let index = find(Some(peer)).or_else(|| find(None)).unwrap_or(slots.len());
        if index == MOST_GUESTS {
            return Err(io::Error::other(format!("there are already {MOST_GUESTS} processes of other jobs")));
        }
        slots.resize(slots.len().max(index + 1), None);
        slots[index] = Some(peer);
        let members = self.segment.members() as u32;
        Ok(Seat { member: self.me, members, slot: members + index as u32 })
    }

    /// Makes a guest reachable, given the seat that it has for us and its file. Send nothing until it has done the same.
    pub fn admit(&self, peer: Peer, there: Seat, file: OwnedFd, lanes: PairLanes) -> io::Result<()> {
        let slot_here = self.seat(peer)?.slot;
        let file = File::from(file);
        let identity = file.metadata()?.ino();
        let admitted = &mut self.guests_mut().admitted;
        let segment = match admitted.values().find(|(known, _)| *known == identity) {
            Some((_, neighbour)) => neighbour.segment.clone(),
            None => Arc::new(Segment::attach(file.into(), there.members as usize)?),
        };
        let neighbour =
            Neighbour { segment, member: there.member, slot_there: there.slot, slot_here, lanes: Some(lanes) };
        admitted.insert(peer, (identity, neighbour));
        Ok(())
    }

    /// Frees a guest's seat. Every endpoint must forget the guest too.
    pub fn dismiss(&self, peer: Peer) {
        let guests = &mut *self.guests_mut();
        guests.admitted.remove(&peer);
        guests.slots.iter_mut().filter(|slot| **slot == Some(peer)).for_each(|slot| *slot = None);
    }
}
