//! A board: memory in which each member of a team posts, and from which all the others read in place.
//!
//! All members go through the same rising steps, and each posts at most once in a step. Every word has one writer. A
//! post stays until every member has finished its step, so a member can be many steps ahead of the slowest.

use super::fill::{Filler, Judge};
use crate::Payload;
use rankwire_data::Buffer;
use rankwire_os::shared::{self, Mapping};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, compiler_fence};
use std::sync::{Arc, Mutex};

const SLOTS: usize = 16;
/// A call's steps are numbered from its own number times 2 to this. So members that disagreed about one call, which is
/// an error, are in step again at the next.
const STEP_BITS: u32 = 12;
const LINE: usize = 64;
/// A payload up to this length lies in the line that the readers poll.
const BESIDE_HEADER: usize = 48;
/// One up to this length lies in the slot's other lines. Split between them and the first, it would have the writer win
/// that line from the readers twice.
const INLINE: usize = size_of::<Slot>() - LINE;
/// Room for a next post is fetched ahead if it is no longer than this.
const PREFETCHED: usize = 4096;
/// Longer ones lie in the two halves of the member's bulk area in turn, where they rotate through this much.
const ROTATION: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(u64);

#[repr(C, align(256))]
struct Slot {
    step: AtomicU64,
    label: AtomicU64,
    /// The payload, or its offset in the bulk area.
    body: [AtomicU64; BESIDE_HEADER / 8],
    rest: [AtomicU64; 24],
}

#[repr(C, align(128))]
struct Apart<T>(T);

#[repr(C)]
struct Member {
    /// The last step that it has finished.
    progress: Apart<AtomicU64>,
    /// One more than the number of the CPU that it last ran on.
    cpu: Apart<AtomicU32>,
}

#[repr(C)]
struct Control {
    /// How many members may be asleep.
    dozing: AtomicU32,
    joined: AtomicU32,
}

/// The control block, the members, the slots by step and then member, and the bulk areas.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    members: usize,
    slots: usize,
    bulk: usize,
    pub len: usize,
}

impl Shape {
    pub fn of(members: usize) -> Self {
        let slots = (1 + members) * size_of::<Member>();
        let bulk = (slots + SLOTS * members * size_of::<Slot>()).next_multiple_of(shared::page_size());
        Self { members, slots, bulk, len: bulk + members * 2 * Board::LONGEST }
    }
}

/// One member's view. One thread uses it at a time; the atomics here only let it be shared.
pub struct Board {
    memory: Mapping,
    shape: Shape,
    me: usize,
    latest: AtomicU64,
    /// A step that all members are known to have finished.
    finished: AtomicU64,
    bulk_posts: AtomicU64,
    posts: [Record; SLOTS],
    filling: Mutex<(Filler, Judge)>,
    _tally: Arc<()>,
}

/// This member's latest post in a slot, and what it takes of the bulk area.
#[derive(Default)]
struct Record {
    step: AtomicU64,
    start: AtomicU32,
    end: AtomicU32,
}

/// Where a post goes. It may be written once [`Board::is_free`].
#[derive(Clone, Copy)]
pub struct Room {
    pub start: *mut u8,
    free_after: Step,
}

// SAFETY: it points to memory that is meant to be shared.
unsafe impl Send for Room {}
// SAFETY: as above.
unsafe impl Sync for Room {}

impl Step {
    #[inline(always)]
    fn slot(self) -> usize {
        // The step after another is never in its slot, and a call's second step not in that of the next call.
        ((self.0 >> STEP_BITS) + 7 * self.0) as usize % SLOTS
    }
}

impl Board {
    /// The longest payload of a post.
    pub const LONGEST: usize = 256 << 10;
    /// The unit in which [`Board::fill`] compares its two ways.
    pub const FILLED_AT_ONCE: usize = 16 << 10;

    pub(super) fn new(memory: Mapping, shape: Shape, me: usize, tally: Arc<()>) -> Self {
        let ([latest, finished, bulk_posts], posts, filling) = Default::default();
        let board = Self { memory, shape, me, latest, finished, bulk_posts, posts, filling, _tally: tally };
        board.control().joined.fetch_add(1, Relaxed);
        if !rankwire_os::fence::heavy_is_allowed() {
            // Without heavy fences a sleeper is seen in time only by a waker that always fences.
            board.begin_dozing();
        }
        board
    }

    /// The next step of the call with this number. Calls are numbered from 1, and need not all use the board.
    #[inline(always)]
    pub fn next_step(&self, call: u64) -> Step {
        let step = (self.latest.load(Relaxed) + 1).max(call << STEP_BITS);
        self.latest.store(step, Relaxed);
        // With the next call's slot already ours, its post costs one transfer between cores instead of two.
        prefetch::<true>(
            std::ptr::from_ref(self.slot(Step((call + 1) << STEP_BITS), self.me)).cast(),
            size_of::<Slot>(),
        );
        Step(step)
    }

    /// Sets aside room for this member's post in `step`. It never overlaps the post before, which others may be unable
    /// to finish with until they have this one.
    #[inline(always)]
    pub fn room(&self, step: Step, len: usize) -> Room {
        let record = &self.posts[step.slot()];
        let mut free_after = record.step.load(Relaxed);
        let (start, taken) = match len {
            ..=INLINE => (self.body(step, self.me, len), 0..0),
            _ => {
                let offset = self.place_in_bulk(len, &mut free_after);
                (self.bulk(self.me, offset, len), offset as u32..(offset + len) as u32)
            }
        };
        record.step.store(step.0, Relaxed);
        record.start.store(taken.start, Relaxed);
        record.end.store(taken.end, Relaxed);
        Room { start, free_after: Step(free_after) }
    }

    fn place_in_bulk(&self, len: usize, free_after: &mut u64) -> usize {
        assert!(len <= Self::LONGEST);
        let turn = self.bulk_posts.load(Relaxed);
        self.bulk_posts.store(turn + 1, Relaxed);
        let offset = bulk_offset(turn, len);
        for Record { step, start, end } in &self.posts {
            if (start.load(Relaxed) as usize) < offset + len && offset < end.load(Relaxed) as usize {
                *free_after = step.load(Relaxed).max(*free_after);
            }
        }
        offset
    }

    /// Whether all members have finished with what was in the room.
    #[inline(always)]
    pub fn is_free(&self, room: Room) -> bool {
        room.free_after.0 <= self.finished.load(Relaxed) || room.free_after.0 <= self.survey()
    }

    #[inline(never)]
    fn survey(&self) -> u64 {
        // Pairs with the store in `finish`.
        let slowest =
            (0..self.shape.members).map(|member| self.member(member).progress.0.load(Acquire)).min().unwrap_or(0);
        self.finished.store(slowest.max(self.finished.load(Relaxed)), Relaxed);
        slowest
    }

    /// Shows the post whose room has been filled. This member must have finished the steps before.
    #[inline(always)]
    pub fn publish(&self, step: Step, len: usize, label: u64) {
        let slot = self.slot(step, self.me);
        if len > INLINE {
            slot.body[0].store(self.posts[step.slot()].start.load(Relaxed).into(), Relaxed);
        }
        slot.label.store(label, Relaxed);
        // Pairs with the loads in `has_post` and `label`.
        slot.step.store(step.0, Release);
        // The next call is likely to post as much.
        if (INLINE + 1..=PREFETCHED).contains(&len) {
            prefetch::<true>(self.bulk(self.me, bulk_offset(self.bulk_posts.load(Relaxed), len), len), len);
        }
    }

    /// Whether a member's post is there. If it is `len` bytes long, the rest of its slot is fetched along with the answer.
    #[inline(always)]
    pub fn has_post(&self, step: Step, member: usize, len: usize) -> bool {
        let slot = self.slot(step, member);
        if (BESIDE_HEADER + 1..=INLINE).contains(&len) {
            prefetch::<false>(slot.rest.as_ptr().cast(), len);
        }
        slot.step.load(Acquire) == step.0
    }

    /// The label of a member's post, if that is there.
    #[inline(always)]
    pub fn label(&self, step: Step, member: usize) -> Option<u64> {
        let slot = self.slot(step, member);
        (slot.step.load(Acquire) == step.0).then(|| slot.label.load(Relaxed))
    }

    /// The payload of a post that is there and `len` bytes long. It is valid until this member finishes the step.
    #[inline(always)]
    pub fn payload(&self, step: Step, member: usize, len: usize) -> *mut u8 {
        match len {
            ..=INLINE => self.body(step, member, len),
            _ => self.bulk(member, self.slot(step, member).body[0].load(Relaxed) as usize, len),
        }
    }

    /// Copies long data of which each byte has one reader into a room, past the caches if that has proved faster.
    pub fn fill(&self, data: &Buffer, room: &mut [u8]) {
        let (filler, judge) = &mut *self.filling.lock().expect("nothing panics under this lock");
        for (index, piece) in room.chunks_mut(Self::FILLED_AT_ONCE).enumerate() {
            let payload = Payload { start: index * Self::FILLED_AT_ONCE, ..Payload::whole(data) };
            judge.weigh_alone(filler.fill(&payload, piece, judge.verdict()), piece.len());
        }
    }

    /// Notes this member's CPU, and gives those that all have noted.
    #[inline]
    pub fn cpus(&self, own: u32) -> impl Iterator<Item = Option<u32>> + Clone {
        let seat = |member| &self.member(member).cpu.0;
        if seat(self.me).load(Relaxed) != own.wrapping_add(1) {
            seat(self.me).store(own.wrapping_add(1), Relaxed);
        }
        (0..self.shape.members).map(move |member| seat(member).load(Relaxed).checked_sub(1))
    }

    /// Whether all who were last seen on this member's CPU have posted.
    #[inline]
    pub fn is_last_on(&self, own: u32, step: Step) -> bool {
        self.cpus(own).enumerate().all(|(member, cpu)| cpu != Some(own) || self.has_post(step, member, 0))
    }

    /// Says that this member reads no more of the step. If it saw everybody's post, they are past the steps before.
    #[inline(always)]
    pub fn finish(&self, step: Step, saw_all: bool) {
        if saw_all {
            self.finished.store(step.0 - 1, Relaxed);
        }
        self.member(self.me).progress.0.store(step.0, Release);
    }

    /// After `publish` or `finish`: whether to fence and wake the other members.
    #[inline(always)]
    pub fn has_dozers(&self) -> bool {
        // Pairs with the heavy fence that a sleeper makes after `begin_dozing` and before its last look.
        compiler_fence(SeqCst);
        self.control().dozing.load(Relaxed) != 0
    }

    pub fn begin_dozing(&self) {
        self.control().dozing.fetch_add(1, SeqCst);
    }

    pub fn end_dozing(&self) {
        self.control().dozing.fetch_sub(1, Relaxed);
    }

    #[inline(always)]
    fn control(&self) -> &Control {
        // SAFETY: it begins the memory, and holds only atomics.
        unsafe { self.memory.start().cast().as_ref() }
    }

    #[inline(always)]
    fn member(&self, member: usize) -> &Member {
        // SAFETY: one follows the control block for each member, and callers pass a member's number.
        unsafe { self.memory.start().cast::<Member>().add(1 + member).as_ref() }
    }

    #[inline(always)]
    fn slot(&self, step: Step, member: usize) -> &Slot {
        assert!(member < self.shape.members);
        let index = step.slot() * self.shape.members + member;
        // SAFETY: the shape has room for this slot, which holds only atomics.
        unsafe { self.memory.start().add(self.shape.slots).cast::<Slot>().add(index).as_ref() }
    }

    #[inline(always)]
    fn body(&self, step: Step, member: usize, len: usize) -> *mut u8 {
        let slot = self.slot(step, member);
        if len <= BESIDE_HEADER { slot.body.as_ptr() } else { slot.rest.as_ptr() }.cast_mut().cast()
    }

    #[inline(always)]
    fn bulk(&self, member: usize, offset: usize, len: usize) -> *mut u8 {
        assert!(offset <= 2 * Self::LONGEST && len <= 2 * Self::LONGEST - offset);
        self.memory.start().as_ptr().wrapping_add(self.shape.bulk + member * 2 * Self::LONGEST + offset)
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        // Pairs with itself in the other members, whose reads are then over.
        if self.control().joined.fetch_sub(1, AcqRel) == 1 {
            // SAFETY: every member has left. If the kernel refuses, the pages merely stay until the job ends.
            _ = unsafe { self.memory.discard() };
        }
    }
}

#[inline(always)]
fn bulk_offset(turn: u64, len: usize) -> usize {
    let turn = turn as usize % SLOTS;
    turn % 2 * Board::LONGEST + turn / 2 * len.next_power_of_two() % ROTATION
}

#[inline(always)]
fn prefetch<const FOR_WRITING: bool>(start: *const u8, len: usize) {
    for _line in (0..len.div_ceil(LINE)).map(|line| start.wrapping_add(line * LINE)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: these are hints, which never fault and which x86-64 processors that lack them ignore.
        unsafe {
            match FOR_WRITING {
                true => std::arch::asm!("prefetchw [{}]", in(reg) _line, options(nostack, readonly, preserves_flags)),
                false => std::arch::asm!("prefetcht0 [{}]", in(reg) _line, options(nostack, readonly, preserves_flags)),
            }
        }
    }
}
