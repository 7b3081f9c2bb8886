//! Which peers share memory with this process, and where each of them sits.

use super::guest::{Guests, PairLanes};
use super::presence::Presence;
use super::segment::Segment;
use crate::Peer;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, RwLock};

pub struct Node {
    pub(super) segment: Arc<Segment>,
    /// In ascending order. A member's place here is its place in the segment.
    members: Box<[Peer]>,
    pub(super) me: u32,
    /// Whether heavy fences miss this process, so that it must fence by itself.
    pub(super) fences: bool,
    pub(super) crowded: bool,
    pub(super) guests: RwLock<Guests>,
}

/// How to reach a peer.
#[derive(Clone)]
pub(super) struct Neighbour {
    pub segment: Arc<Segment>,
    pub member: u32,
    /// The number of our lane in its area.
    pub slot_there: u32,
    /// The number of its lane in our area.
    pub slot_here: u32,
    /// A guest's lanes are in neither area; its slots only name doorbell bits.
    pub lanes: Option<PairLanes>,
}

impl Node {
    /// All `members`, listed in ascending order, pass the same file. They are `crowded` if they outnumber their CPUs.
    pub fn join(file: OwnedFd, members: &[Peer], me: Peer, crowded: bool) -> io::Result<Self> {
        let me = members.binary_search(&me).expect("a process is a member of its node") as u32;
        let segment = Arc::new(Segment::attach(file, members.len())?);
        let fences = !rankwire_os::fence::heavy_is_allowed();
        if fences {
            segment.presence(me).alarm().demand_fences();
        }
        Ok(Self { segment, members: members.into(), me, fences, crowded, guests: RwLock::default() })
    }

    #[inline]
    pub fn presence(&self) -> &Presence {
        self.segment.presence(self.me)
    }

    pub fn reaches(&self, peer: Peer) -> bool {
        self.neighbour(peer).is_some()
    }

    /// This process joins at `most` so many of them at a time.
    pub fn boards(&self, most: usize) -> io::Result<super::Boards> {
        self.segment.boards(most)
    }

    /// Wakes the sleeping threads of a member.
    pub fn wake(&self, peer: Peer) {
        if let Ok(member) = self.members.binary_search(&peer) {
            self.segment.presence(member as u32).wake();
        }
    }

    /// Visits what every process on the node shows, this one included.
    pub fn for_each_presence(&self, visit: impl FnMut(&Presence)) {
        let members = (0..self.members.len() as u32).map(|member| self.segment.presence(member));
        members.chain(self.guests().presences()).for_each(visit);
    }

    pub(super) fn neighbour(&self, peer: Peer) -> Option<Neighbour> {
        let Ok(member) = self.members.binary_search(&peer) else { return self.guests().neighbour(peer) };
        let member = member as u32;
        Some(Neighbour { segment: self.segment.clone(), member, slot_there: self.me, slot_here: member, lanes: None })
    }

    /// Who writes to the lane with this number in our area. A guest may have left since it rang.
    pub(super) fn writer_of(&self, slot: u32) -> Option<Peer> {
        let member = self.members.get(slot as usize).copied();
        member.or_else(|| self.guests().writer_of(slot as usize - self.members.len()))
    }
}
