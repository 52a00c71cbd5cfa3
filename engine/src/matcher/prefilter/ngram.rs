//! A prefilter that hashes the n-gram at every position or at every second one.
//!
//! A slot has one bit for each class of key and each offset in that class, so one lookup per position tests up to three
//! n-grams of a key.

use std::fmt::Debug;

use super::{Estimate, PrefilterKind};
use crate::AllocationSizeFn;
use crate::matcher::cost_model::{KeyProfile, get_lookup_cycles};
use crate::simd::{BLOCK_BYTES, Block, Kernel, Positions, Table, VECTOR_BYTES};
use crate::storage::word_at;

/// The slot byte of each position of a block.
pub(super) type NgramFlags = [u8; BLOCK_BYTES + 2 * VECTOR_BYTES];

/// For each class, the offsets of the n-grams that are tested. A key is in the last class that it is long enough for.
#[inline(always)]
const fn get_classes(stride: usize) -> &'static [&'static [usize]; 4] {
    if stride == 1 { &[&[0], &[0, 1], &[0, 2], &[0, 2, 4]] } else { &[&[0], &[0, 2], &[0, 4], &[0, 4, 8]] }
}
const MAX_OFFSET: usize = 8;

/// A hash multiplier that also shifts out all but the first `ngram_len` bytes of a word.
#[inline(always)]
pub(in crate::matcher) fn get_ngram_multiplier(ngram_len: usize) -> u64 {
    0x9E37_79B9_7F4A_7C15 << (64 - 8 * ngram_len.min(8))
}

/// `Slot` has one byte for each of the start positions that a lookup covers, so its size is the stride.
pub(in crate::matcher) struct NgramPrefilter<Slot> {
    table: Table<Slot>,
    multiplier: u64,
}

impl<Slot: Copy + Default + Into<u16> + TryFrom<u16, Error: Debug>> NgramPrefilter<Slot> {
    const STRIDE: usize = size_of::<Slot>();

    fn get_ngram_len(min_key_len: usize) -> usize {
        (min_key_len + 1 - Self::STRIDE).min(8)
    }

    /// The number of keys in each class, averaged over the alignments.
    fn get_class_sizes(keys: KeyProfile<'_>, ngram_len: usize) -> [f32; 4] {
        let mut class_sizes = [0.0; 4];
        for (len, count) in keys.count_by_len() {
            for skipped_len in 0..Self::STRIDE {
                class_sizes[Self::get_class(len - skipped_len - ngram_len)] += count as f32 / Self::STRIDE as f32;
            }
        }
        class_sizes
    }

    /// Enough slots for collisions to pass about 1% of the positions in each class, as long as the table is a small part
    /// of the L2 cache. A larger dictionary gets two slots per key.
    fn get_slot_count(class_sizes: [f32; 4], ngram_len: usize) -> usize {
        let sparse_count =
            (64.0 * class_sizes[0]).max(8.0 * class_sizes[1].max(class_sizes[2])).max(4.0 * class_sizes[3]);
        let min_count = 2.0 * class_sizes.iter().sum::<f32>();
        let slot_count = (sparse_count as usize).clamp(1 << 12, 1 << 17).max(min_count as usize);
        slot_count.min(1 << (8 * ngram_len).min(31)).next_power_of_two()
    }

    /// The class of a key that has `spare_len` bytes after its first n-gram.
    fn get_class(spare_len: usize) -> usize {
        get_classes(Self::STRIDE)[1..].iter().filter(|offsets| offsets[offsets.len() - 1] <= spare_len).count()
    }

    pub fn estimate(keys: KeyProfile<'_>, kind: PrefilterKind) -> Option<Estimate> {
        let ngram_len = (keys.min_len() >= Self::STRIDE).then(|| Self::get_ngram_len(keys.min_len()))?;
        let class_sizes = Self::get_class_sizes(keys, ngram_len);
        let slot_count = Self::get_slot_count(class_sizes, ngram_len);
        let pass_rates = get_classes(Self::STRIDE).iter().zip(class_sizes).map(|(offsets, key_count)| {
            // Later n-grams may come from other keys, so their bytes count half.
            let later_bytes = offsets.windows(2).map(|pair| (pair[1] - pair[0]).min(ngram_len)).sum::<usize>();
            let collision_rate = (key_count / slot_count as f32).min(1.0).powi(offsets.len() as i32);
            key_count * keys.get_match_rate(ngram_len as f32 + later_bytes as f32 / 2.0) + collision_rate
        });
        // Combining the flags takes about a quarter of a cycle per position.
        let cycles_per_byte = 0.25 + get_lookup_cycles(slot_count * Self::STRIDE) / Self::STRIDE as f32;
        Some(Estimate { kind, cycles_per_byte, pass_rate: pass_rates.sum() })
    }

    pub fn new(keys: &[&[u8]], profile: KeyProfile<'_>) -> Self {
        let ngram_len = Self::get_ngram_len(profile.min_len());
        let mut table =
            Table::<Slot>::with_at_least(Self::get_slot_count(Self::get_class_sizes(profile, ngram_len), ngram_len));
        let (multiplier, classes) = (get_ngram_multiplier(ngram_len), get_classes(Self::STRIDE));
        for key in keys {
            for slot_byte in 0..Self::STRIDE {
                let suffix = &key[Self::STRIDE - 1 - slot_byte..];
                let class = Self::get_class(suffix.len() - ngram_len);
                let first_bit = 8 * slot_byte + classes[..class].iter().map(|offsets| offsets.len()).sum::<usize>();
                for (&offset, bit) in classes[class].iter().zip(first_bit..) {
                    let slot = table.get_slot_mut(word_at(suffix, offset).wrapping_mul(multiplier));
                    *slot = Slot::try_from((*slot).into() | 1 << bit).expect("a slot has STRIDE bytes");
                }
            }
        }
        Self { table, multiplier }
    }

    #[inline(always)]
    pub fn scan(
        &self,
        kernel: impl Kernel,
        block: &Block,
        len: usize,
        flags: &mut NgramFlags,
        output: &mut Positions<'_>,
    ) {
        let batch_count = (len.min(BLOCK_BYTES) + MAX_OFFSET).div_ceil(16);
        for (batch, flags) in flags.as_chunks_mut::<16>().0[..batch_count].iter_mut().enumerate() {
            *flags = kernel.lookup_ngrams(
                &self.table,
                self.multiplier,
                block[batch * 16..].first_chunk().expect("blocks are padded"),
            );
        }
        output.fill(
            block,
            len,
            #[inline(always)]
            |first| {
                let (flags, mut passed) = (&flags[first..][..VECTOR_BYTES + MAX_OFFSET], [0; VECTOR_BYTES]);
                // The compiler must see constant offsets to vectorize this loop.
                let [_, [_, a], [_, b], [_, c, d]] = get_classes(Self::STRIDE) else { unreachable!() };
                for (position, passed) in passed.iter_mut().enumerate() {
                    let first = flags[position];
                    // Align the bit of each later n-gram with the bit of its class's first n-gram.
                    let second = flags[position + a] & 0b100 | flags[position + b] & 0b1_0000;
                    let third = flags[position + c] & (flags[position + d] >> 1) & 0b100_0000;
                    *passed = first & ((second | third) >> 1 | 1);
                }
                kernel.nonzero_mask(&passed)
            },
        );
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.table.heap_bytes(allocation_size)
    }
}
