//! The table of the strided prefilter: a blocked Bloom filter of n-grams of four to eight bytes.
//!
//! An n-gram's hash selects a word and two shifts of it. Their conjunction has one flag for each of the `STRIDE` start
//! positions that a sample covers. All arithmetic is on 32 bits, so that a kernel can test eight samples at once.

use super::{Table, VECTOR_BYTES};
use crate::AllocationSizeFn;

/// The text that the samples of [`VECTOR_BYTES`] start positions read.
pub(crate) type SampledText = [u8; VECTOR_BYTES + 16];

pub(super) const LOW_MULTIPLIER: u32 = 0x9E37_79B1;
/// Derives the shifts from the hash, whose best bits are already the index.
pub(super) const SHIFT_MULTIPLIER: u32 = 0x85EB_CA6B;

pub(crate) struct SampleFilter<const STRIDE: usize> {
    pub(super) table: Table<u32>,
    /// For the n-gram's bytes after the fourth. It also shifts out those past its end.
    pub(super) high_multiplier: u32,
}

impl<const STRIDE: usize> SampleFilter<STRIDE> {
    /// The shifts that keep all flags inside a word.
    pub(super) const SHIFT_COUNT: u32 = 33 - STRIDE as u32;

    pub fn new(ngram_len: usize, table_bytes: usize) -> Self {
        debug_assert!((4..=8).contains(&ngram_len) && matches!(STRIDE, 4 | 8));
        let high_multiplier = 0xC2B2_AE35u32.unbounded_shl(64 - 8 * ngram_len as u32);
        Self { table: Table::with_at_least(table_bytes / size_of::<u32>()), high_multiplier }
    }

    /// Adds the n-gram at the start of the little-endian `word`, which is `offset` bytes into a key.
    pub fn insert(&mut self, word: u64, offset: usize) {
        let ((hash, [a, b]), flag) = (self.hash(word), 1 << (STRIDE - 1 - offset));
        *self.table.get_slot_mut(hash) |= flag << a | flag << b;
    }

    /// Implements [`Kernel::test_samples`](super::Kernel::test_samples).
    #[inline(always)]
    pub(super) fn test_samples(&self, text: &SampledText) -> u64 {
        let (lookup, mut bits) = (self.table.reader(), 0);
        for first in (0..VECTOR_BYTES).step_by(STRIDE) {
            let word = u64::from_le_bytes(*text[first + STRIDE - 1..].first_chunk().expect("the text is padded"));
            let (hash, [a, b]) = self.hash(word);
            let slot = lookup(hash);
            bits |= u64::from(slot >> a & slot >> b & ((1 << STRIDE) - 1)) << first;
        }
        bits
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.table.heap_bytes(allocation_size)
    }

    /// The hash for the table, and the two shifts.
    #[inline(always)]
    fn hash(&self, word: u64) -> (u64, [u32; 2]) {
        let (low, high) = (word as u32, (word >> 32) as u32);
        let hash = low.wrapping_mul(LOW_MULTIPLIER).wrapping_add(high.wrapping_mul(self.high_multiplier));
        let bits = hash.wrapping_mul(SHIFT_MULTIPLIER);
        (u64::from(hash) << 32, [((bits & 0xFFFF) * Self::SHIFT_COUNT) >> 16, ((bits >> 16) * Self::SHIFT_COUNT) >> 16])
    }
}
