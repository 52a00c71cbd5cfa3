//! The hash matcher's second pass: it finds the lengths that a key at each candidate position may have.
//!
//! Each level hashes a longer prefix than the one before, and records the key lengths up to the next level's prefix.

use smallvec::SmallVec;

use super::bloom_table::BloomTable;
use super::prefilter::get_ngram_multiplier;
use crate::AllocationSizeFn;
use crate::simd::{Block, Candidates, Kernel};
use crate::storage::{common_prefix_len, word_at};

/// A flag: a key with this prefix reaches the next level. Bit `n` above it: a key ends `n - 1` bytes after the prefix.
const HAS_LONGER_KEY: u8 = 1;

pub(super) struct LengthFilter(Box<[Level]>);

struct Level {
    prefix_len: usize,
    /// The flags that any key has at this level. The others can only be false positives.
    used_flags: u8,
    table: BloomTable,
}

/// Hashes the first and the last eight bytes of the prefix.
#[inline(always)]
fn hash_prefix(bytes: &[u8], start: usize, prefix_len: usize) -> u64 {
    let hash = word_at(bytes, start).wrapping_mul(get_ngram_multiplier(prefix_len));
    if prefix_len <= 8 {
        return hash;
    }
    (hash.rotate_left(32) ^ word_at(bytes, start + (prefix_len - 8) % 64)).wrapping_mul(get_ngram_multiplier(8))
}

impl Level {
    #[inline(always)]
    fn refine(
        &self,
        kernel: impl Kernel,
        block: &Block,
        prefix_len: usize,
        candidates: &mut Candidates,
        resolved: &mut Candidates,
    ) {
        let (lookup, used_flags) = (self.table.reader(), self.used_flags);
        candidates.refine(
            kernel,
            resolved,
            #[inline(always)]
            |candidate, _| {
                let flags = lookup(hash_prefix(block, candidate.position(), prefix_len)) & used_flags;
                candidate.with_lengths(u64::from(flags >> 1) << prefix_len).with_keep_flag(flags & HAS_LONGER_KEY != 0)
            },
        );
    }
}

impl LengthFilter {
    /// `keys` are sorted, and at most [`MAX_PREFIX_BYTES`](super::long_keys::MAX_PREFIX_BYTES) long.
    pub fn new(keys: &[&[u8]]) -> Self {
        debug_assert!(keys.is_sorted());
        // A key adds a distinct prefix at each length past its common prefix with the previous key.
        let (mut lengths, mut count_changes, mut previous) = (0u64, [0i32; 64], &[][..]);
        for key in keys {
            count_changes[common_prefix_len(key, previous) + 1] += 1;
            count_changes[key.len() + 1] -= 1;
            lengths |= 1 << key.len();
            previous = key;
        }

        let mut levels = SmallVec::<Level, 8>::new();
        while lengths != 0 {
            let prefix_len = lengths.trailing_zeros() as usize;
            let prefix_count = count_changes[..=prefix_len].iter().sum::<i32>() as usize;
            // Use 4 bytes per prefix, up to 64 KiB, to reduce false positives; never fewer than 2 per prefix.
            let byte_count = (prefix_count * 4).clamp(64, 1 << 16).max(prefix_count * 2);
            levels.push(Level { prefix_len, used_flags: 0, table: BloomTable::new(byte_count) });
            // There are seven length flags. A short prefix predicts little, so it covers fewer lengths.
            lengths &= u64::MAX << (prefix_len + (prefix_len / 2).clamp(2, 7));
        }
        for key in keys {
            let level_count = levels.iter().filter(|level| level.prefix_len <= key.len()).count();
            for (number, level) in (1..).zip(&mut levels[..level_count]) {
                let flag = if number < level_count { HAS_LONGER_KEY } else { 2 << (key.len() - level.prefix_len) };
                level.table.insert(hash_prefix(key, 0, level.prefix_len), flag);
                level.used_flags |= flag;
            }
        }
        Self(levels.into_iter().collect())
    }

    /// Moves the candidates that have a possible length to `resolved`, and returns the number of lookups.
    #[inline(always)]
    pub fn filter_lengths(
        &self,
        kernel: impl Kernel,
        block: &Block,
        candidates: &mut Candidates,
        resolved: &mut Candidates,
    ) -> usize {
        let mut lookup_count = 0;
        resolved.clear();
        for level in &self.0 {
            if candidates.is_empty() {
                break;
            }
            lookup_count += candidates.len();
            // Each branch gets a loop in which `hash_prefix` does not branch.
            match level.prefix_len {
                ..=8 => level.refine(kernel, block, level.prefix_len.min(8), candidates, resolved),
                _ => level.refine(kernel, block, level.prefix_len.max(9), candidates, resolved),
            }
        }
        lookup_count
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.0))
            + self.0.iter().map(|level| level.table.heap_bytes(allocation_size)).sum::<usize>()
    }
}
