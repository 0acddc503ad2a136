//! Asking for memory before it is written.

/// Starts to fetch the memory some way past `position`, which need not be valid. An output that is
/// written a few bytes at a time otherwise waits on each line of it.
#[inline(always)]
pub(crate) fn prefetch_ahead(position: *const u8) {
    prefetch(position.wrapping_add(4096));
}

/// Starts to bring the line at `position` into the second-level cache.
#[inline(always)]
pub(crate) fn prefetch(position: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(position.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = position;
}
