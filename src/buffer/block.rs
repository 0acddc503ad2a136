//! Blocks of initialised memory, and the cache that spares their reuse a page fault.
//!
//! Touching a fresh page costs more than decoding into it. So large blocks ask for huge pages, and
//! freed blocks wait in a bounded cache for the next batch. Every byte of a block is initialised
//! (to zero, or by its last user), which lets safe code write into it without clearing it first.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, TryLockError};

use memmap2::MmapMut;

use crate::error::{Result, err};

/// Enough for every Arrow value, 128-bit decimals included.
pub(super) const ALIGNMENT: usize = 16;
const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// The system allocator already reuses blocks below this size well.
const SMALLEST_CACHED: usize = 4096;
/// The most that the cache holds.
const CACHE_BYTES: usize = 256 << 20;
/// The most that the cache adds to peak memory: past this, a miss first frees as much as it takes.
const CACHE_SLACK_BYTES: usize = 48 << 20;

/// One allocation. Dropping it gives it back to the system.
struct Memory {
    start: NonNull<u8>,
    size: usize,
    mapping: Option<MmapMut>,
}

// SAFETY: `Memory` owns its bytes alone, as a `Box<[u8]>` does.
unsafe impl Send for Memory {}
// SAFETY: a shared reference gives read access only.
unsafe impl Sync for Memory {}

impl Memory {
    const EMPTY: Self = Self { start: NonNull::<u128>::dangling().cast(), size: 0, mapping: None };

    fn layout(size: usize) -> Option<Layout> {
        let alignment = if size < SMALLEST_CACHED { ALIGNMENT } else { CACHE_LINE };
        Layout::from_size_align(size, alignment).ok().filter(|_| size > 0)
    }

    fn zeroed(size: usize) -> Option<Self> {
        // A sanitizer sees overruns only in memory from the allocator.
        if size >= HUGE_PAGE && cfg!(all(any(unix, windows), not(fuzzing))) {
            let mut mapping = MmapMut::map_anon(size).ok()?;
            // Only a hint: without huge pages the memory is slower to touch, no more.
            #[cfg(target_os = "linux")]
            let _ = mapping.advise(memmap2::Advice::HugePage);
            let start = NonNull::new(mapping.as_mut_ptr())?;
            return Some(Self { start, size, mapping: Some(mapping) });
        }
        // SAFETY: `layout` gives no layout of size zero.
        let start = NonNull::new(unsafe { alloc::alloc(Self::layout(size)?) })?;
        // glibc's `calloc` passes over its per-thread cache, so the compiler must not make one of this.
        // SAFETY: the allocation has `size` bytes.
        unsafe { std::hint::black_box(start).write_bytes(0, size) };
        Some(Self { start, size, mapping: None })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let (None, Some(layout)) = (&self.mapping, Self::layout(self.size)) {
            // SAFETY: `zeroed` allocated `start` with this same layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}

/// Freed memory by size, the most recently used last.
struct Cache {
    by_size: BTreeMap<usize, Vec<Memory>>,
    bytes: usize,
}

static CACHE: Mutex<Cache> = Mutex::new(Cache { by_size: BTreeMap::new(), bytes: 0 });

impl Cache {
    /// Never blocks, so that a lock held at a `fork` cannot hang the child.
    fn lock() -> Option<MutexGuard<'static, Self>> {
        for _ in 0..100 {
            match CACHE.try_lock() {
                Ok(cache) => return Some(cache),
                Err(TryLockError::WouldBlock) => std::hint::spin_loop(),
                Err(TryLockError::Poisoned(_)) => break,
            }
        }
        None
    }

    fn take(&mut self, size: usize) -> Option<Memory> {
        let fitting = size..=size.saturating_add(size / 2);
        let memory = self.by_size.range_mut(fitting).find_map(|(_, free)| free.pop())?;
        self.bytes -= memory.size;
        Some(memory)
    }

    /// Hands back the largest blocks, for the caller to free once the lock is released.
    fn shrink_to(&mut self, bytes: usize) -> Vec<Memory> {
        let mut evicted = Vec::new();
        for free in self.by_size.values_mut().rev() {
            while self.bytes > bytes
                && let Some(memory) = free.pop()
            {
                self.bytes -= memory.size;
                evicted.push(memory);
            }
        }
        evicted
    }
}

/// Gives the memory that herringbone keeps for reuse (at most 256 MiB) back to the system.
pub fn release_memory() {
    let evicted = Cache::lock().map(|mut cache| cache.shrink_to(0));
    drop(evicted);
}

/// Rounds up to one of four sizes per power of two, so that similar requests share blocks.
fn size_class(size: usize) -> Option<usize> {
    let step = match (1usize << size.ilog2()) / 4 {
        step if size >= HUGE_PAGE => step.max(HUGE_PAGE),
        step => step,
    };
    size.checked_next_multiple_of(step)
}

/// Aligned, initialised bytes of unspecified value.
pub(super) struct Block(ManuallyDrop<Memory>);

impl Block {
    pub const EMPTY: Self = Self(ManuallyDrop::new(Memory::EMPTY));

    /// Gives at least `size` bytes.
    pub fn new(size: usize) -> Result<Self> {
        let memory = match size {
            0 => Some(Memory::EMPTY),
            1..SMALLEST_CACHED => Memory::zeroed(size),
            _ => size_class(size).and_then(Self::recycled_or_fresh),
        };
        let memory = memory.ok_or_else(|| err!(Limit, "out of memory: could not allocate {size} bytes"))?;
        let mut block = Self(ManuallyDrop::new(memory));
        if cfg!(debug_assertions) && size < HUGE_PAGE {
            // Shows up code that counts on fresh memory being zero.
            block.bytes_mut().fill(0xA5);
        }
        Ok(block)
    }

    /// Grows a very large block to at least `size` bytes without a copy, if the system can.
    pub fn extend_to(&mut self, size: usize) -> bool {
        /// Below this, copying into memory from the cache is faster than touching fresh pages.
        const WORTH_REMAPPING: usize = 64 << 20;
        let memory = &mut *self.0;
        match (&mut memory.mapping, size_class(size)) {
            #[cfg(target_os = "linux")]
            (Some(mapping), Some(size)) if memory.size >= WORTH_REMAPPING && size > memory.size => {
                // SAFETY: the mapping has no file whose end it could pass, and `&mut self` shows that
                // nothing points into it.
                let remapped = unsafe { mapping.remap(size, memmap2::RemapOptions::new().may_move(true)) }.is_ok();
                (memory.start, memory.size) = (NonNull::from(&mut mapping[..]).cast(), mapping.len());
                remapped
            }
            _ => false,
        }
    }

    fn recycled_or_fresh(size: usize) -> Option<Memory> {
        if let Some(mut cache) = Cache::lock() {
            if let Some(memory) = cache.take(size) {
                return Some(memory);
            }
            let keep = cache.bytes.saturating_sub(size).max(CACHE_SLACK_BYTES);
            let evicted = cache.shrink_to(keep);
            drop(cache);
            drop(evicted);
        }
        Memory::zeroed(size).or_else(|| {
            release_memory();
            Memory::zeroed(size)
        })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the block owns `size` initialised bytes at `start`.
        unsafe { std::slice::from_raw_parts(self.0.start.as_ptr(), self.0.size) }
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `&mut self` makes the access exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.as_ptr(), self.0.size) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let memory = mem::replace(&mut *self.0, Memory::EMPTY);
        if memory.size >= SMALLEST_CACHED
            && !cfg!(fuzzing)
            && let Some(mut cache) = Cache::lock()
            && cache.bytes + memory.size <= CACHE_BYTES
        {
            cache.bytes += memory.size;
            cache.by_size.entry(memory.size).or_default().push(memory);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_large_enough() {
        for size in [0, 1, 4095, 4096, 5000, HUGE_PAGE - 1, HUGE_PAGE + 1] {
            let block = Block::new(size).unwrap();
            assert!(block.bytes().len() >= size);
            assert_eq!(block.bytes().as_ptr().addr() % align_of::<u128>(), 0);
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        for size in [usize::MAX, usize::MAX / 2, usize::MAX / 4] {
            assert_eq!(Block::new(size).err().unwrap().kind(), crate::ErrorKind::Limit);
        }
    }
}
