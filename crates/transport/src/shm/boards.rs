//! The part of a node's memory that boards are cut from.
//!
//! An offset is never used twice, so a new board is all zeros and nobody has to wait for an old one to be left. Offsets
//! cost nothing: only touched pages take memory, and the last member to leave a board gives them back.

use super::board::{Board, Shape};
use rankwire_os::shared::{self, Mapping};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub struct Boards {
    file: OwnedFd,
    /// The first page of the part, which counts the bytes claimed after it.
    head: Mapping,
    first: u64,
    /// Each board of this process holds a clone.
    tally: Arc<()>,
    most: usize,
}

impl Boards {
    /// The part begins at `start`, a multiple of the page size. This process joins at `most` so many boards at a time.
    pub fn attach(file: OwnedFd, start: u64, most: usize) -> io::Result<Self> {
        let first = start + shared::page_size() as u64;
        shared::grow(file.as_fd(), first)?;
        let head = Mapping::new(file.as_fd(), start, shared::page_size())?;
        Ok(Self { file, head, first, tally: Arc::new(()), most })
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    /// The offset of `len` bytes of the file, a multiple of the page size, that nobody else gets. The file may not reach
    /// that far yet.
    pub fn reserve(&self, len: u64) -> u64 {
        // SAFETY: the page is mapped, and all processes use its first word as this atomic.
        self.first + unsafe { self.head.start().cast::<AtomicU64>().as_ref() }.fetch_add(len, Relaxed)
    }

    /// One member calls this, and tells the others the offset.
    pub fn claim(&self, members: usize) -> Option<u64> {
        let len = self.has_room().then_some(Shape::of(members).len as u64)?;
        let offset = self.reserve(len);
        shared::grow(self.file(), offset + len).ok().map(|()| offset)
    }

    /// No member may use or drop its board before all have returned from this.
    ///
    /// # Safety
    /// `offset` was claimed for so many members, each of which passes its own number as `me`.
    pub unsafe fn join(&self, offset: u64, members: usize, me: usize) -> Option<Board> {
        let shape = self.has_room().then_some(Shape::of(members))?;
        let memory = Mapping::new(self.file.as_fd(), offset, shape.len).ok()?;
        memory.hide_from_dumps().ok()?;
        Some(Board::new(memory, shape, me, self.tally.clone()))
    }

    fn has_room(&self) -> bool {
        Arc::strong_count(&self.tally) <= self.most
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn boards_are_limited_and_give_their_memory_back() {
        let file = shared::create("test").unwrap();
        let watched = std::fs::File::from(file.try_clone().unwrap());
        let boards = Boards::attach(file, 0, 2).unwrap();
        let offset = boards.claim(2).unwrap();
        // SAFETY: it was claimed for two.
        let [first, second] = [0, 1].map(|me| unsafe { boards.join(offset, 2, me) }.unwrap());
        assert_eq!(boards.claim(2), None);

        let step = first.next_step(1);
        let room = first.room(step, Board::LONGEST);
        // SAFETY: nothing was posted before, so the room is free.
        unsafe { room.start.write_bytes(7, Board::LONGEST) };
        first.publish(step, Board::LONGEST, 1);
        drop(first);
        assert_eq!(second.label(step, 0), Some(1));
        // SAFETY: the post is there, and this long.
        assert_eq!(unsafe { *second.payload(step, 0, Board::LONGEST).add(Board::LONGEST - 1) }, 7);
        drop(second);
        assert_eq!(watched.metadata().unwrap().blocks() * 512, shared::page_size() as u64);
        assert!(boards.claim(2).is_some_and(|next| next > offset));
    }
}
