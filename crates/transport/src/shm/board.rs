//! A board: memory in which each member of a team posts, and from which all the others read in place.
//!
//! All members go through the same rising steps, and each posts at most once in a step. Every word has one writer. A
//! post stays until every member has finished its step, so a member can be many steps ahead of the slowest.

use rankwire_os::shared::{self, Mapping};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, compiler_fence};

const SLOTS: usize = 16;
/// A call's steps are numbered from its own number times 2 to this. So members that disagreed about one call, which is
/// an error, are in step again at the next.
const STEP_BITS: u32 = 12;
/// A payload up to this length lies in its slot, and its first 48 bytes in the line that the readers poll.
const INLINE: usize = 240;
/// Longer ones lie in the two halves of the member's bulk area in turn, where they rotate through this much.
const ROTATION: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(u64);

#[repr(C, align(256))]
struct Slot {
    step: AtomicU64,
    label: AtomicU64,
    /// The payload, or its offset in the bulk area.
    body: [AtomicU64; INLINE / 8],
}

#[repr(C, align(256))]
struct Apart<T>(T);

#[repr(C)]
struct Control {
    /// How many members may be asleep.
    dozing: AtomicU32,
    joined: AtomicU32,
}

/// The control block, each member's last finished step, the slots by step and then member, and the bulk areas.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    members: usize,
    slots: usize,
    bulk: usize,
    pub len: usize,
}

impl Shape {
    pub fn of(members: usize) -> Self {
        let slots = (1 + members) * size_of::<Apart<AtomicU64>>();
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

    pub(super) fn new(memory: Mapping, shape: Shape, me: usize, tally: Arc<()>) -> Self {
        let [latest, finished, bulk_posts] = Default::default();
        let board = Self { memory, shape, me, latest, finished, bulk_posts, posts: Default::default(), _tally: tally };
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
        Step(step)
    }

    /// Sets aside room for this member's post in `step`. It never overlaps the post before, which others may be unable
    /// to finish with until they have this one.
    #[inline(always)]
    pub fn room(&self, step: Step, len: usize) -> Room {
        let record = &self.posts[step.slot()];
        let mut free_after = record.step.load(Relaxed);
        let (start, taken) = match len {
            ..=INLINE => (self.body(step, self.me), 0..0),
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
        let turn = self.bulk_posts.load(Relaxed) as usize;
        self.bulk_posts.store(turn as u64 + 1, Relaxed);
        let offset = turn % 2 * Self::LONGEST + turn / 2 % (SLOTS / 2) * len.next_power_of_two() % ROTATION;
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
        let slowest = (0..self.shape.members).map(|member| self.progress(member).load(Acquire)).min().unwrap_or(0);
        self.finished.store(slowest.max(self.finished.load(Relaxed)), Relaxed);
        slowest
    }

    /// Shows the post whose room has been filled. This member must have finished the steps before.
    #[inline(always)]
    pub fn publish(&self, step: Step, label: u64) {
        let (slot, record) = (self.slot(step, self.me), &self.posts[step.slot()]);
        if record.end.load(Relaxed) != 0 {
            slot.body[0].store(record.start.load(Relaxed).into(), Relaxed);
        }
        slot.label.store(label, Relaxed);
        // Pairs with the load in `label`.
        slot.step.store(step.0, Release);
        // With the next call's line already ours, its post costs one transfer between cores instead of two.
        prefetch_for_writing(self.slot(Step((step.0 >> STEP_BITS) + 1 << STEP_BITS), self.me));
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
            ..=INLINE => self.body(step, member),
            _ => self.bulk(member, self.slot(step, member).body[0].load(Relaxed) as usize, len),
        }
    }

    /// Says that this member reads no more of the step. If it saw everybody's post, they are past the steps before.
    #[inline(always)]
    pub fn finish(&self, step: Step, saw_all: bool) {
        if saw_all {
            self.finished.store(step.0 - 1, Relaxed);
        }
        self.progress(self.me).store(step.0, Release);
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
    fn progress(&self, member: usize) -> &AtomicU64 {
        // SAFETY: one follows the control block for each member, and callers pass a member's number.
        unsafe { &self.memory.start().cast::<Apart<AtomicU64>>().add(1 + member).as_ref().0 }
    }

    #[inline(always)]
    fn slot(&self, step: Step, member: usize) -> &Slot {
        assert!(member < self.shape.members);
        let index = step.slot() * self.shape.members + member;
        // SAFETY: the shape has room for this slot, which holds only atomics.
        unsafe { self.memory.start().add(self.shape.slots).cast::<Slot>().add(index).as_ref() }
    }

    #[inline(always)]
    fn body(&self, step: Step, member: usize) -> *mut u8 {
        self.slot(step, member).body.as_ptr().cast_mut().cast()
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
fn prefetch_for_writing(slot: &Slot) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it is a hint, which x86-64 processors that lack it ignore.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) slot, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = slot;
}
