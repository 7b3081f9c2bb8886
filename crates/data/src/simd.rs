//! Choosing vector instructions at run time.

/// Runs `work`, compiled for the widest vectors of this processor. That reaches only what is inlined into it.
#[inline(always)]
pub(crate) fn widest(work: impl FnOnce()) {
    #[inline(never)]
    fn portable(work: impl FnOnce()) {
        work();
    }

    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn avx2(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the processor has AVX2.
        return unsafe { avx2(work) };
    }
    portable(work);
}
