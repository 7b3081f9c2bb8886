//! Contiguous working memory.
//!
//! Like a [`Buffer`], a [`Span`] does not borrow what it names. The algorithms keep that memory alive: each awaits all
//! its transfers, and declares its [`Scratch`] before them, so that they are dropped first if it is abandoned.

use std::cell::RefCell;
use std::mem::{self, MaybeUninit};
use std::ops::Range;

use rankwire_data::Buffer;

use crate::op::Reduction;

/// Adjacent packed bytes, in a user's buffer or in scratch memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Span {
    start: *mut u8,
    len: usize,
}

// SAFETY: a span is part of a `Buffer` or of a `Scratch`, either of which any thread may use.
unsafe impl Send for Span {}
// SAFETY: as above.
unsafe impl Sync for Span {}

impl Span {
    /// # Safety
    /// That of [`Buffer::contiguous`].
    #[inline(always)]
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len }
    }

    /// The buffer, if it is contiguous.
    #[inline(always)]
    pub fn of(buffer: &Buffer) -> Option<Self> {
        buffer.as_contiguous().map(|start| Self { start, len: buffer.len() })
    }

    #[inline(always)]
    pub fn start(self) -> *mut u8 {
        self.start
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "a range lies outside its span");
        Self { start: self.start.wrapping_add(range.start), len: range.len() }
    }

    /// Overwrites this span with `left` (op) `right`. It may be either of them.
    #[inline(always)]
    pub fn combine(self, reduction: &Reduction, left: Self, right: Self) {
        assert!(left.len == self.len && right.len == self.len, "operands differ in length");
        // SAFETY: the three are valid (see the module's comment) and equally long.
        unsafe { reduction.apply(left.start, right.start, self.start, self.len) }
    }
}

impl From<Span> for Buffer {
    #[inline(always)]
    fn from(span: Span) -> Self {
        // SAFETY: see the module's comment.
        unsafe { Self::contiguous(span.start, span.len) }
    }
}

#[repr(align(64))]
struct Line {
    _bytes: [u8; 64],
}

type Block = Box<[MaybeUninit<Line>]>;

/// How many blocks a thread keeps for later, and the largest that it keeps. Fresh memory costs a page fault for each
/// 4 KiB, which is several times the cost of filling it.
const KEPT_BLOCKS: usize = 4;
const LARGEST_KEPT: usize = 4 << 20;

thread_local! {
    static SPARE: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

/// Uninitialised memory, which goes back to the thread's pool when dropped.
#[derive(Default)]
pub struct Scratch(Block);

impl Scratch {
    /// `len` bytes. A span that this scratch gave before is no longer valid.
    #[inline(always)]
    pub fn span(&mut self, len: usize) -> Span {
        if size_of_val(&*self.0) < len {
            self.grow(len);
        }
        Span { start: self.0.as_mut_ptr().cast(), len }
    }

    fn grow(&mut self, len: usize) {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        self.0 = spare.filter(|block| size_of_val(&**block) >= len).unwrap_or_else(|| {
            let rounded = if len < LARGEST_KEPT { len.next_power_of_two() } else { len };
            Box::new_uninit_slice(rounded.div_ceil(size_of::<Line>()))
        });
    }

    fn give_back(&mut self) {
        // While the thread ends there is no pool, and the block is simply freed.
        _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < KEPT_BLOCKS {
                spare.push(mem::take(&mut self.0));
            }
        });
    }
}

impl Drop for Scratch {
    #[inline(always)]
    fn drop(&mut self) {
        if (1..=LARGEST_KEPT).contains(&size_of_val(&*self.0)) {
            self.give_back();
        }
    }
}
