//! Array sections, which `mpi_f08` passes as the compiler's descriptors. They become layouts, so nothing is copied.

use std::ptr::NonNull;
use std::sync::Arc;

use rankwire_core::{Result, ensure};
use rankwire_data::{Buffer, Layout, Shape};

/// A descriptor, read as 64-bit words. It is valid during the call.
///
/// | word | gfortran 8 and later | flang (`CFI_cdesc_t`) |
/// |---|---|---|
/// | 0 | first element | first element |
/// | 1 | offset | element size |
/// | 2 | element size | version (32 bits), rank (8), type (8), flags |
/// | 3 | version (32 bits), rank (8), ... | for each dimension: lower bound, extent, stride in bytes |
/// | 4 | bytes in one step of a stride | |
/// | 5 | for each dimension: stride, lower bound, upper bound | |
#[derive(Clone, Copy)]
pub struct Section(NonNull<i64>);

struct Dimension {
    extent: i64,
    stride: i64,
}

impl Section {
    /// The address of the first element, and the section unless it is contiguous.
    ///
    /// # Safety
    /// `descriptor` is null or one of the above.
    #[inline(always)]
    pub unsafe fn read(descriptor: *const i64) -> (i64, Option<Self>) {
        let Some(section) = NonNull::new(descriptor.cast_mut()).map(Self) else { return (0, None) };
        (section.word(0), section.has_gaps().then_some(section))
    }

    #[inline(always)]
    fn word(self, index: usize) -> i64 {
        // SAFETY: the callers below stay within the descriptor, whose rank says how long it is.
        unsafe { self.0.add(index).read() }
    }

    /// No type code of flang's is 0, and no element is a terabyte long.
    #[inline(always)]
    fn is_flang(self) -> bool {
        self.word(2) >> 40 != 0
    }

    #[inline(always)]
    fn element_size(self) -> i64 {
        self.word(if self.is_flang() { 1 } else { 2 })
    }

    #[inline(always)]
    fn dimensions(self) -> impl Iterator<Item = Dimension> {
        let rank = (self.word(if self.is_flang() { 2 } else { 3 }) >> 32) as u8;
        (0..3 * usize::from(rank)).step_by(3).map(move |at| match self.is_flang() {
            true => Dimension { extent: self.word(at + 4), stride: self.word(at + 5) },
            false => Dimension {
                extent: self.word(at + 7) - self.word(at + 6) + 1,
                stride: self.word(at + 5).wrapping_mul(self.word(4)),
            },
        })
    }

    #[inline(always)]
    fn has_gaps(self) -> bool {
        let (mut size, mut gaps) = (self.element_size(), false);
        for Dimension { extent, stride } in self.dimensions() {
            // Empty, or of assumed size, which is always contiguous.
            if extent <= 0 {
                return false;
            }
            gaps |= extent > 1 && stride != size;
            size = size.wrapping_mul(extent);
        }
        gaps && size != 0
    }

    /// Maps a buffer that treats the section as contiguous onto the section's real memory.
    #[inline(never)]
    pub fn spread(self, imagined: &Buffer) -> Result<Buffer> {
        if imagined.is_empty() {
            return Ok(Buffer::empty());
        }
        let repeat = |shape: Shape, next: Dimension| shape.repeated(next.extent as usize, next.stride as isize);
        let shape = self.dimensions().fold(Shape::run(self.element_size() as usize), repeat);
        let (first, size) = (self.word(0) as usize, shape.size());
        let buffer = |shape: Shape| {
            let len = shape.size();
            // SAFETY: the shape holds only bytes of the section, which the caller lends as it would any buffer.
            unsafe { Buffer::laid_out(first as *mut u8, &Arc::new(Layout::new(shape, 0)), len) }
        };
        let whole = buffer(shape);
        let part = |address: *mut u8, len: usize| {
            let start = (address as usize).wrapping_sub(first);
            ensure!(start <= size && len <= size - start, Count, "the data exceeds the array section of {size} bytes");
            Ok(whole.slice(start, len))
        };
        if let Some(address) = imagined.as_contiguous() {
            return part(address, imagined.len());
        }
        let mut runs = Vec::new();
        for (address, len) in imagined.runs() {
            let shifted = |(at, len): (*mut u8, _)| Shape::run(len).shifted((at as isize).wrapping_sub(first as isize));
            runs.extend(part(address, len)?.runs().map(shifted));
        }
        Ok(buffer(Shape::sequence(runs)))
    }
}
