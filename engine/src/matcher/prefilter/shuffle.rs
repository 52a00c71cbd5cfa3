//! A prefilter for up to about a hundred keys, whose tables fit in vector registers.

use super::{Estimate, PrefilterKind};
use crate::AllocationSizeFn;
use crate::matcher::cost_model::KeyProfile;
use crate::simd::{Block, Kernel, MAX_SHUFFLE_GROUPS, Positions, ShuffleGroup, ShuffleLayout};

/// With more than six keys in a bucket, its tables accept most nibbles.
pub(super) const MAX_KEYS_PER_GROUP: usize = 48;
const BUCKETS_PER_GROUP: usize = 8;
/// The deepest layout.
const MAX_DEPTH: usize = 8;
/// The relative share of a bucket that a key gets, by length. A short key is tested at fewer offsets, so it needs a
/// more selective bucket.
const WEIGHT_BY_LEN: [usize; MAX_DEPTH + 1] = [0, 8, 24, 8, 4, 3, 2, 2, 2];

pub(in crate::matcher) struct ShufflePrefilter {
    layout: ShuffleLayout,
    groups: Box<[ShuffleGroup]>,
}

/// Lays keys out by ascending length on a line of weights, which is divided equally among the buckets.
struct BucketAssignment {
    /// Where the keys of each length start on the line.
    offsets: [usize; MAX_DEPTH + 2],
    bucket_weight: usize,
}

impl BucketAssignment {
    fn new(keys: KeyProfile<'_>, group_count: usize) -> Self {
        let mut offsets = [0; MAX_DEPTH + 2];
        for (len, count) in keys.count_by_len() {
            offsets[len.min(MAX_DEPTH) + 1] += count * WEIGHT_BY_LEN[len.min(MAX_DEPTH)];
        }
        (1..offsets.len()).for_each(|len| offsets[len] += offsets[len - 1]);
        Self { offsets, bucket_weight: offsets[MAX_DEPTH + 1].div_ceil(BUCKETS_PER_GROUP * group_count) }
    }

    fn take_bucket(&mut self, key_len: usize) -> usize {
        let len = key_len.min(MAX_DEPTH);
        self.offsets[len] += WEIGHT_BY_LEN[len];
        (self.offsets[len] - WEIGHT_BY_LEN[len]) / self.bucket_weight
    }

    /// For each length: the number of buckets that start with a key of that length, and the keys in each.
    fn get_bucket_loads(&self) -> impl Iterator<Item = (usize, f32, f32)> {
        (1..=MAX_DEPTH).filter(|&len| self.offsets[len + 1] > self.offsets[len]).map(|len| {
            let [first, end] = [len, len + 1].map(|len| self.offsets[len].div_ceil(self.bucket_weight));
            let keys_per_bucket = self.bucket_weight as f32 / WEIGHT_BY_LEN[len] as f32;
            (len, (end - first) as f32 * keys_per_bucket.min(1.0), keys_per_bucket.max(1.0))
        })
    }
}

impl ShufflePrefilter {
    pub fn estimate_each(keys: KeyProfile<'_>, mut visit: impl FnMut(Estimate)) {
        let key_count = keys.count();
        // Below 24 keys per group, a further group costs more than it saves.
        for group_count in key_count.div_ceil(MAX_KEYS_PER_GROUP)..=(key_count / 24).clamp(1, MAX_SHUFFLE_GROUPS) {
            // By depth, for low nibbles and for both.
            let mut pass_rates = [[0.0; MAX_DEPTH]; 2];
            for (len, bucket_count, keys_per_bucket) in BucketAssignment::new(keys, group_count).get_bucket_loads() {
                for (pass_rates, has_high_nibbles) in pass_rates.iter_mut().zip([false, true]) {
                    let match_rate = keys.get_nibble_match_rate(has_high_nibbles);
                    let byte_pass_rate = 1.0 - (1.0 - match_rate) / (1.0 + match_rate * (keys_per_bucket - 1.0));
                    let mut rate = bucket_count;
                    for (offset, pass_rate) in pass_rates.iter_mut().enumerate() {
                        rate *= if offset < len { byte_pass_rate } else { 1.0 };
                        *pass_rate += rate;
                    }
                }
            }
            for layout in ShuffleLayout::ALL {
                // One or two low nibbles would accept much of a text in any script.
                let is_selective = layout.has_high_nibbles() || keys.min_len() > 2;
                if is_selective && (!layout.requires_ascii() || keys.is_ascii() && keys.min_len() >= layout.depth()) {
                    // Measured with AVX2: a fixed part for each position, and a part for each table.
                    let index_cycles = if layout.requires_ascii() { 0.0 } else { 0.009 };
                    visit(Estimate {
                        kind: PrefilterKind::Shuffle { layout, group_count },
                        cycles_per_byte: 0.06
                            + layout.table_count() as f32 * (index_cycles + 0.019 * group_count as f32),
                        pass_rate: pass_rates[usize::from(layout.has_high_nibbles())][layout.depth() - 1],
                    });
                }
            }
        }
    }

    pub fn new(keys: &[&[u8]], profile: KeyProfile<'_>, layout: ShuffleLayout, group_count: usize) -> Self {
        let mut groups = vec![ShuffleGroup::default(); group_count].into_boxed_slice();
        let mut assignment = BucketAssignment::new(profile, group_count);
        for key in keys {
            debug_assert!(!layout.requires_ascii() || key[..layout.depth()].is_ascii());
            let bucket = assignment.take_bucket(key.len());
            let (tables, bit) = (&mut groups[bucket / BUCKETS_PER_GROUP].0, 1 << (bucket % BUCKETS_PER_GROUP));
            for (table_index, table) in tables[..layout.table_count()].iter_mut().enumerate() {
                let (offset, is_high) = layout.get_probe(table_index);
                match key.get(offset) {
                    Some(byte) => table[usize::from(if is_high { byte >> 4 } else { byte & 15 })] |= bit,
                    None => table.iter_mut().for_each(|buckets| *buckets |= bit),
                }
            }
        }
        Self { layout, groups }
    }

    #[inline(always)]
    pub fn scan(&self, kernel: impl Kernel, block: &Block, len: usize, output: &mut Positions<'_>) {
        kernel.shuffle(self.layout, &self.groups, block, len, output);
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.groups))
    }
}
