//! A prefilter for long keys that hashes one n-gram every four or eight bytes.
//!
//! A key of at least `STRIDE + n - 1` bytes has a whole n-gram at a sampled position, whatever its alignment.

use super::{Estimate, PrefilterKind};
use crate::AllocationSizeFn;
use crate::matcher::cost_model::{KeyProfile, get_lookup_cycles};
use crate::simd::{Block, Kernel, Positions, SampleFilter};
use crate::storage::word_at;

/// With shorter n-grams, a smaller stride is faster.
const MIN_NGRAM_LEN: usize = 4;

pub(in crate::matcher) struct StridedPrefilter<const STRIDE: usize>(SampleFilter<STRIDE>);

impl<const STRIDE: usize> StridedPrefilter<STRIDE> {
    fn get_ngram_len(min_key_len: usize) -> usize {
        (min_key_len + 1).saturating_sub(STRIDE).min(8)
    }

    /// Four bytes per n-gram while the table fits in half of the L2 cache, and at least one.
    fn get_table_bytes(key_count: usize) -> usize {
        (4 * STRIDE * key_count).clamp(1 << 10, 1 << 18).max(STRIDE * key_count).next_power_of_two()
    }

    pub fn estimate(keys: KeyProfile<'_>, kind: PrefilterKind) -> Option<Estimate> {
        let ngram_len = Some(Self::get_ngram_len(keys.min_len())).filter(|&len| len >= MIN_NGRAM_LEN)?;
        let table_bytes = Self::get_table_bytes(keys.count());
        let density = (2 * STRIDE * keys.count()) as f32 / (8 * table_bytes) as f32;
        // The second term is for equal shifts and uneven loads of the words.
        let collision_rate = density * density + density / 10.0;
        // The n-grams inside a word are about twice as common as its prefixes.
        let pass_rate = collision_rate + 2.0 * keys.count() as f32 * keys.get_match_rate(ngram_len as f32);
        // Hashing and testing take about a cycle per sample.
        Some(Estimate { kind, cycles_per_byte: (1.0 + get_lookup_cycles(table_bytes)) / STRIDE as f32, pass_rate })
    }

    pub fn new(keys: &[&[u8]], min_key_len: usize) -> Self {
        let mut filter = SampleFilter::new(Self::get_ngram_len(min_key_len), Self::get_table_bytes(keys.len()));
        for key in keys {
            (0..STRIDE).for_each(|offset| filter.insert(word_at(key, offset), offset));
        }
        Self(filter)
    }

    #[inline(always)]
    pub fn scan(&self, kernel: impl Kernel, block: &Block, len: usize, output: &mut Positions<'_>) {
        output.fill(
            block,
            len,
            #[inline(always)]
            |first| kernel.test_samples(&self.0, block[first..].first_chunk().expect("blocks are padded")),
        );
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.0.heap_bytes(allocation_size)
    }
}
