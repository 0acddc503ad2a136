//! Encoding Snappy's elements.
//!
//! The usual encoder asks at each position whether it has a match, and on text it guesses wrong
//! half the time. This one measures the matches at 64 positions with no branch, and then walks them.

/// Where in the fragment each hash of four bytes was last seen.
pub(crate) type SnappyTable = [u16; 1 << TABLE_BITS];
const TABLE_BITS: i32 = 15;

/// Puts the elements of `input` in `out`, and gives their size, if the processor has AVX2.
///
/// # Panics
///
/// If `out` is not a sixth and 40 bytes longer than `input`.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn encode_snappy(input: &[u8], out: &mut [u8], table: &mut SnappyTable) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if super::cpu::level() >= super::cpu::Level::Avx2 {
        // SAFETY: the level says that the processor has the features.
        return Some(unsafe { avx2::encode(input, out, table) });
    }
    None
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::hint::select_unpredictable;

    use super::{SnappyTable, TABLE_BITS};

    /// No match reaches out of its fragment, so a position fits 16 bits.
    const FRAGMENT: usize = 1 << 16;
    const WINDOW: usize = 64;
    /// A window and what a load at its last position may touch.
    const REACH: usize = WINDOW + 32;
    /// How many bytes one comparison covers.
    const COMPARED: usize = 16;
    const SHORTEST_MATCH: i8 = 4;

    /// For each position of a window: an earlier position, and how many bytes from there are the same.
    struct Matches {
        sources: [u16; WINDOW],
        lengths: [u8; WINDOW],
    }

    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub fn encode(input: &[u8], out: &mut [u8], table: &mut SnappyTable) -> usize {
        let mut out = Elements { out, len: 0 };
        input.chunks(FRAGMENT).for_each(|fragment| encode_fragment(fragment, &mut out, table));
        out.len
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn encode_fragment(fragment: &[u8], out: &mut Elements<'_>, table: &mut SnappyTable) {
        table.fill(0);
        let mut matches = Matches { sources: [0; WINDOW], lengths: [0; WINDOW] };
        let (mut window, mut encoded, mut misses) = (1, 0, 0);
        while window + REACH <= fragment.len() {
            // SAFETY: the table holds only zeros and positions of earlier windows.
            let mut starts = unsafe { matches.find(fragment, window, table) };
            let (encoded_before, len_before) = (encoded, out.len);
            while starts != 0 {
                let index = starts.trailing_zeros() as usize;
                let (at, source, mut len) =
                    (window + index, usize::from(matches.sources[index]), usize::from(matches.lengths[index]));
                out.literal(&fragment[encoded..], at - encoded);
                if len < COMPARED {
                    out.copy(at - source, len);
                } else {
                    len += shared_len(&fragment[source + len..], &fragment[at + len..]);
                    out.long_copy(at - source, len);
                }
                encoded = at + len;
                if index + len >= WINDOW {
                    break;
                }
                starts &= u64::MAX << (index + len);
            }
            // Where there is next to nothing to gain, look less and less often.
            misses = if encoded - encoded_before > out.len - len_before + 2 { 0 } else { misses + 1 };
            window = encoded.max(window + WINDOW) + (16 * misses * misses).min(4096);
        }
        out.literal(&fragment[encoded..], fragment.len() - encoded);
    }

    impl Matches {
        /// Looks up and enters each position of the window. Gives a mask of those where a match starts.
        ///
        /// # Safety
        ///
        /// No position in `table` may be past `window`.
        #[inline]
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        unsafe fn find(&mut self, fragment: &[u8], window: usize, table: &mut SnappyTable) -> u64 {
            let bytes = &fragment[window..][..REACH];
            let sliding: [[u8; 4]; 8] = std::array::from_fn(|lane| std::array::from_fn(|byte| (lane + byte) as u8));
            let hashes: [__m256i; WINDOW / 8] = std::array::from_fn(|group| {
                let words = _mm256_broadcastsi128_si256(load(&bytes[8 * group..]));
                let words = _mm256_shuffle_epi8(words, bytemuck::cast(sliding));
                _mm256_srli_epi32(_mm256_mullo_epi32(words, _mm256_set1_epi32(0x1E35_A7BD)), 32 - TABLE_BITS)
            });
            for (index, &hash) in bytemuck::cast_ref::<_, [u32; WINDOW]>(&hashes).iter().enumerate() {
                // SAFETY: a hash has `TABLE_BITS` bits. The source is not past this position, from which
                // `bytes` goes on for more than is loaded.
                let (source, earlier) = unsafe {
                    let source = std::mem::replace(table.get_unchecked_mut(hash as usize), (window + index) as u16);
                    (source, _mm_loadu_si128(fragment.as_ptr().add(source.into()).cast()))
                };
                (self.sources[index], self.lengths[index]) = (source, same(earlier, load(&bytes[index..])) as u8);
            }
            let [low, high] = bytemuck::cast::<_, [__m256i; 2]>(self.lengths)
                .map(|lengths| _mm256_movemask_epi8(_mm256_cmpgt_epi8(lengths, _mm256_set1_epi8(SHORTEST_MATCH - 1))));
            u64::from(low as u32) | u64::from(high as u32) << 32
        }
    }

    #[inline(always)]
    fn load(bytes: &[u8]) -> __m128i {
        bytemuck::pod_read_unaligned(&bytes[..COMPARED])
    }

    /// How many of the first bytes are the same.
    #[inline]
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn same(a: __m128i, b: __m128i) -> usize {
        _mm_movemask_epi8(_mm_cmpeq_epi8(a, b)).trailing_ones() as usize
    }

    /// As [`same`], at any length. It may miss the last few bytes.
    #[inline]
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn shared_len(a: &[u8], b: &[u8]) -> usize {
        let mut len = 0;
        for (a, b) in a.as_chunks::<COMPARED>().0.iter().zip(b.as_chunks::<COMPARED>().0) {
            let more = same(load(a), load(b));
            len += more;
            if more < COMPARED {
                break;
            }
        }
        len
    }

    struct Elements<'a> {
        out: &'a mut [u8],
        len: usize,
    }

    impl Elements<'_> {
        /// Adds the low `size` bytes of `word`.
        #[inline(always)]
        fn tag(&mut self, word: usize, size: usize) {
            self.out[self.len..][..4].copy_from_slice(&(word as u32).to_le_bytes());
            self.len += size;
        }

        /// Adds the first `len` of `bytes`, which may be none.
        #[inline(always)]
        fn literal(&mut self, bytes: &[u8], len: usize) {
            if let (Some(bytes), ..=32) = (bytes.first_chunk::<32>(), len) {
                let room = &mut self.out[self.len..][..33];
                room[0] = (len.wrapping_sub(1) << 2) as u8;
                room[1..].copy_from_slice(bytes);
                self.len += len + usize::from(len > 0);
                return;
            }
            match len {
                0 => {}
                1..=60 => self.tag((len - 1) << 2, 1),
                61..=256 => self.tag(60 << 2 | (len - 1) << 8, 2),
                _ => self.tag(61 << 2 | (len - 1) << 8, 3),
            }
            self.out[self.len..][..len].copy_from_slice(&bytes[..len]);
            self.len += len;
        }

        /// Adds a copy of 4 to 64 bytes.
        #[inline(always)]
        fn copy(&mut self, offset: usize, len: usize) {
            let is_short = (len < 12) & (offset < 2048);
            let short = 1 | (len - 4) << 2 | offset >> 8 << 5 | (offset & 0xFF) << 8;
            let long = 2 | (len - 1) << 2 | offset << 8;
            self.tag(select_unpredictable(is_short, short, long), 3 - usize::from(is_short));
        }

        #[inline(always)]
        fn long_copy(&mut self, offset: usize, mut len: usize) {
            while len > 64 {
                // The last copy needs four bytes.
                let part = if len >= 68 { 64 } else { 60 };
                self.copy(offset, part);
                len -= part;
            }
            self.copy(offset, len);
        }
    }
}
