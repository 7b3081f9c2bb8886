//! User memory, seen as a stream of packed bytes.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use crate::copy;
use crate::layout::Layout;
use crate::pack;
use crate::reduce::Kernel;

/// Checked user memory, seen as a stream of packed bytes. It does not own the memory.
///
/// The methods panic when a range does not lie within the stream.
#[derive(Debug)]
pub struct Buffer {
    /// The first byte if there is no layout, else the layout's origin.
    base: *mut u8,
    len: usize,
    /// Where the stream starts among the layout's packed bytes.
    start: usize,
    layout: ManuallyDrop<Option<Arc<Layout>>>,
}

// SAFETY: whoever made the buffer vouched for the memory, whichever thread uses it.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

/// Bytes staged at a time between two layouts: well within the first-level cache.
const STAGE: usize = 8192;

const NO_LAYOUT: ManuallyDrop<Option<Arc<Layout>>> = ManuallyDrop::new(None);

impl Clone for Buffer {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { layout: ManuallyDrop::new(self.layout.as_ref().cloned()), ..*self }
    }
}

impl Drop for Buffer {
    /// The generated code would pass the field's address to a function: see [`Buffer::aside`].
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn release(_: Arc<Layout>) {}
        if let Some(layout) = self.layout.take() {
            release(layout);
        }
    }
}

impl Buffer {
    /// Lends a copy to code that is not inlined.
    ///
    /// A buffer whose own address is never passed on stays in registers. Otherwise it is stored field by field and then
    /// moved with wider loads, which wait for all earlier stores, even those to lines that another core holds. Such
    /// stalls made up two thirds of the time of a small message.
    #[inline(always)]
    pub fn aside<T>(&self, user: impl FnOnce(&Buffer) -> T) -> T {
        // SAFETY: the copy is never dropped, and does not outlive the original.
        user(&ManuallyDrop::new(unsafe { ptr::read(self) }))
    }

    /// Moves the buffer field by field, for storing it from registers: see [`Buffer::aside`].
    #[inline(always)]
    pub fn moved(mut self) -> Self {
        Self { layout: ManuallyDrop::new(self.layout.take()), ..self }
    }

    /// # Safety
    /// Whenever this buffer or one made from it is read or written, the `len` bytes at `base` must be valid for
    /// that and not in conflicting use.
    #[inline]
    pub const unsafe fn contiguous(base: *mut u8, len: usize) -> Self {
        Self { base, len, start: 0, layout: NO_LAYOUT }
    }

    /// The first `len` packed bytes of `layout`, whose origin is `base`.
    ///
    /// # Safety
    /// As for [`Buffer::contiguous`], of the bytes that the layout selects.
    #[inline]
    pub unsafe fn laid_out(base: *mut u8, layout: &Arc<Layout>, len: usize) -> Self {
        match layout.as_run(len) {
            _ if len == 0 => Self::empty(),
            Some(offset) => Self { base: base.wrapping_offset(offset), len, start: 0, layout: NO_LAYOUT },
            None => Self { base, len, start: 0, layout: ManuallyDrop::new(Some(layout.clone())) },
        }
    }

    #[inline]
    pub const fn empty() -> Self {
        Self { base: ptr::dangling_mut(), len: 0, start: 0, layout: NO_LAYOUT }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first byte, if all are adjacent and ascending. It may be null in an empty buffer.
    #[inline(always)]
    pub fn as_contiguous(&self) -> Option<*mut u8> {
        self.layout.is_none().then_some(self.base)
    }

    /// Any range of the stream.
    #[inline]
    pub fn slice(&self, start: usize, len: usize) -> Self {
        self.check(start, len);
        match &*self.layout {
            None => Self { base: self.base.wrapping_add(start), len, start: 0, layout: NO_LAYOUT },
            Some(layout) => Self {
                base: self.base,
                len,
                start: self.start + start,
                layout: ManuallyDrop::new(Some(layout.clone())),
            },
        }
    }

    /// Fills `packed` with the stream's bytes from `offset` on.
    #[inline(always)]
    pub fn pack(&self, offset: usize, packed: &mut [u8]) {
        self.check(offset, packed.len());
        // SAFETY: the range is within the stream, and the slice is writable and exclusive.
        unsafe {
            match self.as_contiguous() {
                Some(base) => copy::bytes(base.wrapping_add(offset), packed.as_mut_ptr(), packed.len()),
                None => self.pack_raw(offset, packed.as_mut_ptr(), packed.len()),
            }
        }
    }

    /// Overwrites the stream's bytes from `offset` on with `packed`.
    #[inline(always)]
    pub fn unpack(&self, offset: usize, packed: &[u8]) {
        self.check(offset, packed.len());
        // SAFETY: the range is within the stream, and the slice is readable and not being written.
        unsafe {
            match self.as_contiguous() {
                Some(base) => copy::bytes(packed.as_ptr(), base.wrapping_add(offset), packed.len()),
                None => self.unpack_raw(offset, packed.as_ptr(), packed.len()),
            }
        }
    }

    /// [`Buffer::pack`], into memory that need not be initialised.
    ///
    /// # Safety
    /// `len` bytes at `packed` must be writable.
    #[inline(always)]
    pub unsafe fn pack_raw(&self, offset: usize, packed: *mut u8, len: usize) {
        self.check(offset, len);
        // SAFETY: the range is within the stream, whose maker vouched for it; the caller vouches for `packed`.
        unsafe {
            match &*self.layout {
                None => ptr::copy(self.base.wrapping_add(offset), packed, len),
                Some(layout) => pack::pack(layout, self.base, self.start + offset, packed, len),
            }
        }
    }

    /// [`Buffer::unpack`], from a pointer.
    ///
    /// # Safety
    /// `len` bytes at `packed` must be readable.
    #[inline(always)]
    pub unsafe fn unpack_raw(&self, offset: usize, packed: *const u8, len: usize) {
        self.check(offset, len);
        // SAFETY: as in `pack_raw`.
        unsafe {
            match &*self.layout {
                None => ptr::copy(packed, self.base.wrapping_add(offset), len),
                Some(layout) => pack::unpack(layout, self.base, self.start + offset, packed, len),
            }
        }
    }

    /// The whole stream.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut packed = Vec::with_capacity(self.len);
        // SAFETY: the vector has room for `len` bytes, and packing initialises them all.
        unsafe {
            self.pack_raw(0, packed.as_mut_ptr(), self.len);
            packed.set_len(self.len);
        }
        packed
    }

    /// Overwrites the start of this stream with all of `source`, which may be a later part of the same stream.
    #[inline(always)]
    pub fn copy_from(&self, source: &Buffer) {
        self.check(0, source.len);
        // SAFETY: a contiguous buffer's bytes are valid, and this one has at least as many as the source.
        unsafe {
            match (self.as_contiguous(), source.as_contiguous()) {
                (Some(to), Some(from)) if to.addr().abs_diff(from.addr()) >= source.len => {
                    copy::bytes(from, to, source.len)
                }
                (Some(to), _) => source.pack_raw(0, to, source.len),
                (None, Some(from)) => self.unpack_raw(0, from, source.len),
                (None, None) => self.copy_in_stages(source),
            }
        }
    }

    #[inline(never)]
    fn copy_in_stages(&self, source: &Buffer) {
        let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
        let stage = stage.as_mut_ptr().cast();
        for offset in (0..source.len).step_by(STAGE) {
            let len = STAGE.min(source.len - offset);
            // SAFETY: the stage holds `len` bytes.
            unsafe {
                source.pack_raw(offset, stage, len);
                self.unpack_raw(offset, stage, len);
            }
        }
    }

    /// Sets `self[i] = source[i] op self[i]` for all of `source`, which is a whole number of elements.
    #[inline]
    pub fn combine_from(&self, kernel: Kernel, source: &Buffer) {
        self.check(0, source.len);
        match (source.as_contiguous(), self.as_contiguous()) {
            // SAFETY: both are valid for this many bytes.
            (Some(left), Some(right)) => unsafe { kernel.apply(left, right, right, source.len) },
            _ => self.combine_in_stages(kernel, source),
        }
    }

    #[inline(never)]
    fn combine_in_stages(&self, kernel: Kernel, source: &Buffer) {
        let mut stages = [MaybeUninit::<[u8; STAGE]>::uninit(); 2];
        let [left, right] = stages.each_mut().map(|stage| stage.as_mut_ptr().cast());
        let step = STAGE - STAGE % kernel.element_size();
        for offset in (0..source.len).step_by(step) {
            let len = step.min(source.len - offset);
            // SAFETY: each stage holds `len` bytes.
            unsafe {
                source.pack_raw(offset, left, len);
                self.pack_raw(offset, right, len);
                kernel.apply(left, right, right, len);
                self.unpack_raw(offset, right, len);
            }
        }
    }

    /// The stream as (address, length) pairs, none of them empty. For short runs, packing is much faster.
    pub fn runs(&self) -> impl Iterator<Item = (*mut u8, usize)> + '_ {
        let mut done = 0;
        std::iter::from_fn(move || {
            let left = self.len - done;
            (left > 0).then(|| {
                let (offset, len) = self.layout.as_ref().map_or((0, left), |layout| layout.locate(self.start + done));
                done += len.min(left);
                (self.base.wrapping_offset(offset), len.min(left))
            })
        })
    }

    #[inline(always)]
    fn check(&self, offset: usize, len: usize) {
        assert!(offset <= self.len && len <= self.len - offset, "a range lies outside its buffer");
    }
}
