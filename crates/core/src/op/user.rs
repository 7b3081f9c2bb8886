//! Users' reduction functions, which expect items as their datatype lays them out, not packed.

use std::mem::MaybeUninit;
use std::sync::Arc;

use rankwire_data::{Buffer, Layout};

use crate::Result;
use crate::datatype::Datatype;

pub trait UserFunction: Send + Sync {
    /// Sets `inout[i] = input[i] op inout[i]` for `count` items, at most `i32::MAX`.
    ///
    /// # Safety
    /// The items at `input` must be readable and those at `inout` writable.
    unsafe fn call(&self, input: *const u8, inout: *mut u8, count: usize, datatype: &Arc<Datatype>);
}

/// Items that have to be laid out first are handed over about this many bytes at a time, to stay in the cache.
const BATCH_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct UserReduction {
    function: Arc<dyn UserFunction>,
    datatype: Arc<Datatype>,
    pub commutative: bool,
}

impl UserReduction {
    pub fn new(function: &Arc<dyn UserFunction>, datatype: &Arc<Datatype>, commutative: bool) -> Result<Self> {
        datatype.layout()?;
        Ok(Self { function: function.clone(), datatype: datatype.clone(), commutative })
    }

    pub fn element_size(&self) -> usize {
        self.datatype.size().max(1)
    }

    /// [`UserFunction::call`], for any number of items.
    pub unsafe fn call(&self, input: *const u8, inout: *mut u8, count: usize) {
        const MOST: usize = i32::MAX as usize;
        for first in (0..count).step_by(MOST) {
            let offset = first as isize * self.datatype.extent();
            let (input, inout) = (input.wrapping_offset(offset), inout.wrapping_offset(offset));
            // SAFETY: these are some of the caller's items.
            unsafe { self.function.call(input, inout, MOST.min(count - first), &self.datatype) }
        }
    }

    /// [`Reduction::apply`](super::Reduction::apply).
    pub unsafe fn apply(&self, left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
        let datatype = &*self.datatype;
        let count = bytes / self.element_size();
        let usable = |items: *const u8| datatype.is_dense() && items.addr().is_multiple_of(datatype.alignment());
        if count == 0 {
            return;
        }
        // SAFETY: the caller vouches for `bytes` at each pointer, and every step stays within them.
        unsafe {
            if usable(left) && usable(out) && left != out {
                if right != out {
                    out.copy_from(right, bytes);
                }
                return self.call(left, out, count);
            }
            let layout = datatype.layout().expect("it was committed when bound");
            let batch = (BATCH_BYTES / datatype.extent().unsigned_abs().max(datatype.size())).clamp(1, count);
            let mut rooms = [(); 2].map(|()| Room::new(datatype, batch));
            let [input, inout] = rooms.each_mut().map(Room::origin);
            for first in (0..count).step_by(batch) {
                let some = batch.min(count - first);
                let (start, len) = (first * datatype.size(), some * datatype.size());
                lay_out(left.add(start), len, input, layout);
                let result = lay_out(right.add(start), len, inout, layout);
                self.call(input, inout, some);
                result.pack_raw(0, out.add(start), len);
            }
        }
    }
}

/// # Safety
/// `len` bytes at `packed` must be readable, and the items that they fill at `origin` writable.
unsafe fn lay_out(packed: *const u8, len: usize, origin: *mut u8, layout: &Arc<Layout>) -> Buffer {
    // SAFETY: the caller vouches for both.
    unsafe {
        let items = Buffer::laid_out(origin, layout, len);
        items.unpack_raw(0, packed, len);
        items
    }
}

/// Memory for some items, including their padding, which C assigns along with a struct.
struct Room {
    /// Never touched where a sparse datatype has no data.
    memory: Box<[MaybeUninit<u128>]>,
    /// The offset of the memory from the items' origin; it keeps their alignment.
    lowest: isize,
}

impl Room {
    fn new(datatype: &Datatype, count: usize) -> Self {
        let ends = [datatype.true_lb(), datatype.true_lb() + datatype.true_extent()];
        let (mut lowest, mut highest) = (ends[0], ends[1]);
        // An extent far larger than the data is a stride, not the size of a struct.
        for bound in [datatype.lb(), datatype.lb() + datatype.extent()] {
            if ends.iter().any(|end| end.abs_diff(bound) <= BATCH_BYTES) {
                (lowest, highest) = (lowest.min(bound), highest.max(bound));
            }
        }
        let last = (count - 1) as isize * datatype.extent();
        let lowest = (lowest + last.min(0)) & !(size_of::<u128>() as isize - 1);
        let bytes = (highest + last.max(0)).abs_diff(lowest);
        Self { memory: Box::new_uninit_slice(bytes.div_ceil(size_of::<u128>())), lowest }
    }

    fn origin(&mut self) -> *mut u8 {
        self.memory.as_mut_ptr().cast::<u8>().wrapping_offset(-self.lowest)
    }
}
