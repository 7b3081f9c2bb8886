//! Copying bytes that another core has just written or is about to read.
//!
//! `memcpy` uses `rep movsb` for mid-sized blocks. On AMD Zen 3 that read another core's lines 2.5 times slower than
//! a plain vector loop (364 against 158 us for 1 MiB).

/// From this length on, the vector loop was ahead of a call to `memcpy`.
const LONG: usize = 512;

/// Copies `len` bytes.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: each branch touches only the first `len` bytes of either side.
    unsafe {
        match len {
            8..=16 => both_ends::<8>(from, to, len),
            17..=32 => both_ends::<16>(from, to, len),
            4..=7 => both_ends::<4>(from, to, len),
            0 => {}
            LONG.. => long::<false>(from, to, len),
            _ => to.copy_from_nonoverlapping(from, len),
        }
    }
}

/// Whether [`streaming`] differs from [`bytes`] on this processor.
pub fn can_stream() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Copies to memory, past the caches. Other cores may not see the bytes until [`end_streaming`].
///
/// # Safety
/// As for [`bytes`]; and [`end_streaming`] must come before any other access to the destination.
#[inline]
pub unsafe fn streaming(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { if len >= LONG { long::<true>(from, to, len) } else { bytes(from, to, len) } }
}

/// Orders the stores of [`streaming`] before all later ones.
#[inline]
pub fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Starts to fetch a cache line that is about to be written. Any address will do.
#[inline(always)]
pub fn prefetch_for_writing(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing and never faults; processors without this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nostack, nomem, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Copies `N` to `2 * N` bytes as two blocks that may overlap.
#[inline(always)]
unsafe fn both_ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: `len >= N`, so both blocks lie inside.
    unsafe {
        to.copy_from_nonoverlapping(from, N);
        to.add(len - N).copy_from_nonoverlapping(from.add(len - N), N);
    }
}

#[inline(never)]
unsafe fn long<const STREAM: bool>(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: AVX2 is there, and callers pass at least `LONG` bytes.
        return unsafe { lines::<STREAM>(from, to, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from, len) }
}

/// Writes whole cache lines of the destination, with an unaligned block at each end.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn lines<const STREAM: bool>(from: *const u8, to: *mut u8, len: usize) {
    use std::arch::x86_64::{_mm256_loadu_si256, _mm256_store_si256, _mm256_stream_si256};
    let mut at = to.align_offset(64);
    // SAFETY: `len >= 64`, every block lies inside, and `to + at` is aligned.
    unsafe {
        if at != 0 {
            to.copy_from_nonoverlapping(from, 64);
        }
        while at + 64 <= len {
            for half in [at, at + 32] {
                let vector = _mm256_loadu_si256(from.add(half).cast());
                if STREAM {
                    _mm256_stream_si256(to.add(half).cast(), vector);
                } else {
                    _mm256_store_si256(to.add(half).cast(), vector);
                }
            }
            // Keeps the compiler from turning the loop back into `memcpy`.
            std::arch::asm!("", options(nostack, preserves_flags));
            at += 64;
        }
        if at != len {
            to.add(len - 64).copy_from_nonoverlapping(from.add(len - 64), 64);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_length_and_alignment_is_copied_exactly() {
        let source: Vec<u8> = (0..900u32).map(|i| (i % 251) as u8 + 1).collect();
        for copy in [super::bytes as unsafe fn(*const u8, *mut u8, usize), super::streaming] {
            for (len, shift) in (0..800).flat_map(|len| [0, 1, 16, 33, 63].map(|shift| (len, shift))) {
                let (mut got, mut due) = (vec![0; 900], vec![0; 900]);
                // SAFETY: both vectors are long enough.
                unsafe { copy(source[3..].as_ptr(), got[shift..].as_mut_ptr(), len) };
                super::end_streaming();
                due[shift..shift + len].copy_from_slice(&source[3..3 + len]);
                assert_eq!(got, due, "{len} bytes at {shift}");
            }
        }
    }
}
