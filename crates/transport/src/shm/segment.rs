//! Where everything lies in the memory that the processes of one job share on a node.
//!
//! The file holds a table of [`Presence`]s and then one *plane* for each channel. A plane holds one *area* for each
//! process: its doorbell, the lanes that lead to it, and its pool. All zeros is a valid start, so nobody waits for
//! anybody. A plane is mapped when its channel is first used, and a page takes memory when it is first touched.

use super::doorbell::Doorbell;
use super::guest::MOST_GUESTS;
use super::lane::Lane;
use super::presence::Presence;
use super::{CHANNELS, pool};
use rankwire_os::shared::{self, Mapping};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

/// Lanes shrink as processes are added: the cache holds fewer of them, and 256 must fit in 2 MiB.
const LANES_TOGETHER: usize = 512 << 10;
const SMALLEST_LANE: usize = 8 << 10;
const LARGEST_LANE: usize = 64 << 10;

pub struct Segment {
    file: OwnedFd,
    shape: Shape,
    presences: Mapping,
    planes: [OnceLock<Mapping>; CHANNELS],
}

#[derive(Clone, Copy)]
struct Shape {
    members: usize,
    doorbell: usize,
    lane: usize,
    area: usize,
}

/// One process's part of one plane. It is valid as long as its [`Segment`] is.
#[derive(Clone, Copy)]
pub struct Area {
    start: NonNull<u8>,
    shape: Shape,
}

// SAFETY: it points to memory that is meant to be shared.
unsafe impl Send for Area {}

#[inline(always)]
fn doorbell_words(members: usize) -> usize {
    (members + MOST_GUESTS).div_ceil(64)
}

impl Segment {
    /// Every member calls this on the same file, which starts out empty.
    pub fn attach(file: OwnedFd, members: usize) -> io::Result<Self> {
        let pages = |bytes: usize| bytes.next_multiple_of(shared::page_size());
        let lane = (LANES_TOGETHER / members.next_power_of_two()).clamp(SMALLEST_LANE, LARGEST_LANE);
        let doorbell = pages(size_of::<u64>() * (1 + doorbell_words(members)));
        let shape = Shape { members, doorbell, lane, area: pages(doorbell + members * lane + pool::BYTES) };
        let table = pages(members * size_of::<Presence>());
        shared::grow(file.as_fd(), table as u64 + (CHANNELS * members) as u64 * shape.area as u64)?;
        let presences = Mapping::new(file.as_fd(), 0, table)?;
        Ok(Self { file, shape, presences, planes: Default::default() })
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    pub fn members(&self) -> usize {
        self.shape.members
    }

    #[inline]
    pub fn presence(&self, member: u32) -> &Presence {
        assert!((member as usize) < self.shape.members);
        // SAFETY: the table has this entry, is aligned to a page, and holds only atomics, for which any bits are valid.
        unsafe { self.presences.start().cast::<Presence>().add(member as usize).as_ref() }
    }

    /// What follows the planes.
    pub fn boards(&self, most: usize) -> io::Result<super::Boards> {
        let planes = (CHANNELS * self.shape.members) as u64 * self.shape.area as u64;
        super::Boards::attach(self.file.try_clone()?, self.presences.size() as u64 + planes, most)
    }

    pub fn area(&self, channel: usize, member: u32) -> io::Result<Area> {
        assert!((member as usize) < self.shape.members);
        let plane = match self.planes[channel].get() {
            Some(plane) => plane,
            None => {
                let len = self.shape.members * self.shape.area;
                let offset = self.presences.size() as u64 + channel as u64 * len as u64;
                let plane = Mapping::new(self.file.as_fd(), offset, len)?;
                plane.hide_from_dumps()?;
                self.planes[channel].get_or_init(|| plane)
            }
        };
        // SAFETY: the plane has an area for each member.
        Ok(Area { start: unsafe { plane.start().add(member as usize * self.shape.area) }, shape: self.shape })
    }
}

impl Area {
    #[inline(always)]
    pub fn doorbell(&self) -> Doorbell<'_> {
        let summary = self.start.cast::<AtomicU64>();
        // SAFETY: `attach` left room for the summary and these words at the start of the area.
        unsafe {
            let words = NonNull::slice_from_raw_parts(summary.add(1), doorbell_words(self.shape.members));
            Doorbell { summary: summary.as_ref(), words: words.as_ref() }
        }
    }

    /// The lane on which the member with this number writes to the area's owner.
    pub fn lane(&self, slot: u32) -> Lane {
        assert!((slot as usize) < self.shape.members);
        // SAFETY: the lanes follow the doorbell, one for each member.
        unsafe { Lane::new(self.start.add(self.shape.doorbell + slot as usize * self.shape.lane), self.shape.lane) }
    }

    #[inline]
    pub fn pool(&self) -> NonNull<u8> {
        // SAFETY: the pool ends the area.
        unsafe { self.start.add(self.shape.area - pool::BYTES) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_among_256_touches_at_most_its_lanes_and_pool_of_4_mib() {
        let segment = Segment::attach(shared::create("test").unwrap(), 256).unwrap();
        assert_eq!(segment.shape.area - segment.shape.doorbell, 4 << 20);
    }
}
