//! A hash table of 32-bit ids, built once.
//!
//! It is not hashbrown's because scans look up a whole block's candidates without branching, so that the cache misses
//! overlap, and because ACOR.SCAN walks it in hash order.

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::AllocationSizeFn;
use crate::simd::Kernel;

/// Eight bytes from `at`, with zeros past the end.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], at: usize) -> u64 {
    match bytes.get(at..at + 8) {
        Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
        None => read_short_word(&bytes[at..]),
    }
}

/// Fewer than eight bytes, as two overlapping loads where they fit.
#[inline]
fn read_short_word(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (bytes.len() - 4))
        }
        _ => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The first eight bytes, as a number that sorts as they do.
#[inline]
pub(crate) fn get_sort_key(bytes: &[u8]) -> u64 {
    word_at(bytes, 0).swap_bytes()
}

/// Hash keys, secret to this process so that no word list can be built to collide.
#[derive(Clone, Copy)]
pub(crate) struct Seeds(u64, u64);

impl Seeds {
    /// Keys up to this long are wholly covered by their [`first_last_words`](Self::first_last_words).
    pub const TWO_WORD_BYTES: usize = 16;

    pub fn get() -> Self {
        static SEEDS: LazyLock<Seeds> = LazyLock::new(|| {
            let random = RandomState::new();
            Seeds(random.hash_one(0), random.hash_one(1))
        });
        *SEEDS
    }

    /// The first and the last eight of the `len` bytes at `at`, with anything past them shifted out.
    #[inline(always)]
    pub fn first_last_words(bytes: &[u8], at: usize, len: usize) -> (u64, u64) {
        let excess = 8 * 8usize.saturating_sub(len) as u32;
        (word_at(bytes, at).wrapping_shl(excess), word_at(bytes, at + len.saturating_sub(8)).wrapping_shl(excess))
    }

    /// Hashes the first and last words and the length, with no branch.
    #[inline(always)]
    fn hash_two_words(self, bytes: &[u8], at: usize, len: usize) -> u64 {
        let (first, last) = Self::first_last_words(bytes, at, len);
        let product = u128::from(first ^ self.0) * u128::from((last ^ self.1).wrapping_add(len as u64));
        ((product >> 64) as u64 ^ product as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }

    /// Hashes all of the `len` bytes at `at`.
    #[inline(always)]
    pub fn hash(self, bytes: &[u8], at: usize, len: usize) -> u64 {
        if len <= Self::TWO_WORD_BYTES {
            self.hash_two_words(bytes, at, len)
        } else {
            xxh3_64_with_seed(&bytes[at..at + len], self.0)
        }
    }
}

/// IDs fill a bucket from the front. The bits that an ID leaves free hold a fingerprint of its hash.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Bucket(pub [u32; 16]);

/// Buckets of one cache line, half full. The few that fill up overflow into the next.
pub(crate) struct Index {
    buckets: Vec<Bucket>,
    homes: usize,
    id_mask: u32,
}

impl Index {
    /// `entries` gives hashes with ids from 1 to `max_id`.
    pub fn new(max_id: u32, entries: impl ExactSizeIterator<Item = (u64, u32)>) -> Self {
        let homes = entries.len() / 8 + 1;
        let id_mask = u32::MAX >> max_id.max(1).leading_zeros();
        let mut index = Self { buckets: vec![Bucket::default(); homes], homes, id_mask };
        // Separate counters let an insertion store to its bucket without first loading the cache line.
        let mut fill_counts = SmallVec::<u8, 16>::new();
        fill_counts.resize(homes, 0);
        for (hash, id) in entries {
            let mut bucket_index = get_home_index(hash, homes);
            while fill_counts.get(bucket_index) == Some(&16) {
                bucket_index += 1;
            }
            if bucket_index == fill_counts.len() {
                fill_counts.push(0);
                index.buckets.reserve_exact(1);
                index.buckets.push(Bucket::default());
            }
            index.buckets[bucket_index].0[usize::from(fill_counts[bucket_index])] = hash as u32 & !id_mask | id;
            fill_counts[bucket_index] += 1;
        }
        index
    }

    /// The ids that may have this hash.
    #[inline]
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = u32> {
        let fingerprint = hash as u32 & !self.id_mask;
        self.iterate_probe_sequence(get_home_index(hash, self.homes))
            .map(move |slot| slot ^ fingerprint)
            .filter(|&id| id <= self.id_mask)
    }

    #[inline(always)]
    pub fn view(&self) -> IndexView<'_> {
        IndexView { homes: &self.buckets[..self.homes], id_mask: self.id_mask }
    }

    /// Every id whose hash has its top half in `range`, and a few others.
    pub fn ids_in_hash_range(&self, range: &RangeInclusive<u32>) -> impl Iterator<Item = u32> {
        let [first, last] = [range.start(), range.end()].map(|&top| get_home_index(u64::from(top) << 32, self.homes));
        let inner = self.buckets[first..last].iter().flat_map(|bucket| bucket.0).filter(|&slot| slot != 0);
        inner.chain(self.iterate_probe_sequence(last)).map(|slot| slot & self.id_mask)
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.buckets) + align_of::<Bucket>())
    }

    #[inline(always)]
    fn iterate_probe_sequence(&self, first: usize) -> impl Iterator<Item = u32> {
        self.buckets[first..].iter().flat_map(|bucket| &bucket.0).copied().take_while(|&slot| slot != 0)
    }
}

/// What a lookup needs of an [`Index`], small enough to stay in registers through a loop.
#[derive(Clone, Copy)]
pub(crate) struct IndexView<'a> {
    homes: &'a [Bucket],
    id_mask: u32,
}

impl<'a> IndexView<'a> {
    #[inline(always)]
    pub fn bucket(self, hash: u64) -> &'a Bucket {
        &self.homes[get_home_index(hash, self.homes.len())]
    }

    /// The most probable ID with this hash, or zero, and whether there may be one at all. It does not branch.
    #[inline(always)]
    pub fn find_candidate(self, kernel: impl Kernel, hash: u64) -> (u32, bool) {
        let slots = &self.bucket(hash).0;
        // With no equal fingerprint this is the last slot, which is empty unless the bucket may have overflowed.
        let slot = slots[(kernel.match_slots(slots, hash as u32, !self.id_mask) | 1 << 15).trailing_zeros() as usize];
        (slot & self.id_mask, slot != 0)
    }
}

#[inline(always)]
fn get_home_index(hash: u64, homes: usize) -> usize {
    (((hash >> 32) * homes as u64) >> 32) as usize
}
