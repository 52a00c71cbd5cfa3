//! A filter-and-verify matcher. Its passes over a block do not branch on the data, so their cache misses overlap.
//!
//! For each tier of keys, the prefilter lists candidate positions, the length filter gives each its possible lengths,
//! the segment's index is probed from the longest down, and the first record found is compared with the text.

use std::hint::select_unpredictable;

use super::cost_model::KeyStatistics;
use super::haystack::BlockView;
use super::length_filter::LengthFilter;
use super::long_keys::{LongKeys, MAX_PREFIX_BYTES};
use super::prefilter::{Prefilter, PrefilterScratch};
use super::{ExtraWork, Hit};
use crate::simd::{BLOCK_BYTES, Bitmap, Block, Candidate, Candidates, Job, Kernel, Positions, prefetch};
use crate::storage::{RecordId, Seeds, Segment};
use crate::{AllocationSizeFn, Isa};

pub(super) struct HashMatcher {
    /// Shorter keys first, so that a longer hit overwrites a shorter one.
    tiers: Box<[Tier]>,
    long_keys: Option<Box<LongKeys>>,
    seeds: Seeds,
}

struct Tier {
    prefilter: Prefilter,
    length_filter: LengthFilter,
}

pub(super) struct HashScratch {
    pub prefilter: PrefilterScratch,
    pub lists: [Candidates; 2],
    hashes: [u64; BLOCK_BYTES],
    /// By position: the record that the index returned, not yet compared.
    candidate_ids: [Option<RecordId>; BLOCK_BYTES],
    /// By position, where `has_hit` is set.
    hit_ids: [RecordId; BLOCK_BYTES],
    has_hit: Bitmap,
}

impl HashScratch {
    pub fn new() -> Self {
        Self {
            prefilter: PrefilterScratch::new(),
            lists: [Candidates::new(), Candidates::new()],
            hashes: [0; _],
            candidate_ids: [None; _],
            hit_ids: [RecordId::FIRST; _],
            has_hit: [0; _],
        }
    }
}

impl HashMatcher {
    /// `keys` are the sorted prefixes of the keys to find. It may find other keys of the segment too.
    pub fn new(keys: &[&[u8]], statistics: &KeyStatistics, long_keys: Option<Box<LongKeys>>, isa: Isa) -> Self {
        let plans = statistics.plan_tiers(isa);
        let tiers = plans.iter().map(|plan| {
            let subset: Vec<_>;
            let keys = if plans.len() == 1 {
                keys
            } else {
                subset = keys.iter().copied().filter(|key| plan.lengths.contains(&key.len())).collect();
                &subset
            };
            let prefilter = Prefilter::new(plan.prefilter, keys, statistics.get_profile(plan.lengths.clone()));
            Tier { prefilter, length_filter: LengthFilter::new(keys) }
        });
        Self { tiers: tiers.collect(), long_keys, seeds: Seeds::get() }
    }

    /// Appends the hits of a block.
    #[inline(always)]
    pub fn find_in_block(
        &self,
        segment: &Segment,
        isa: Isa,
        block: &BlockView<'_>,
        scratch: &mut HashScratch,
        extra_work: &mut ExtraWork<'_>,
        hits: &mut Vec<Hit>,
    ) {
        // Most short messages end here, without the larger stack frame of the verification.
        let first_tier = self.tiers.iter().position(|tier| {
            tier.prefilter.select(isa, block, &mut scratch.prefilter, &mut scratch.lists[0]);
            !scratch.lists[0].is_empty()
        });
        if let Some(first_tier) = first_tier {
            isa.run(VerifyJob { matcher: self, first_tier, segment, isa, block, scratch, extra_work, hits });
        }
    }

    /// Runs the filters on a block. Returns the number of length filter lookups and of the candidates that remain.
    pub fn count_filter_work(&self, isa: Isa, block: &BlockView<'_>, scratch: &mut HashScratch) -> (usize, usize) {
        let HashScratch { prefilter, lists: [candidates, resolved], .. } = scratch;
        self.tiers.iter().fold((0, 0), |(lookup_count, candidate_count), tier| {
            tier.prefilter.select(isa, block, prefilter, candidates);
            let tier_lookups =
                tier.length_filter.filter_lengths(crate::simd::Portable, block.bytes, candidates, resolved);
            (lookup_count + tier_lookups, candidate_count + resolved.len())
        })
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        let get_tier_bytes =
            |tier: &Tier| tier.prefilter.heap_bytes(allocation_size) + tier.length_filter.heap_bytes(allocation_size);
        allocation_size(size_of_val(&*self.tiers))
            + self.tiers.iter().map(get_tier_bytes).sum::<usize>()
            + self.long_keys.as_ref().map_or(0, |long_keys| long_keys.heap_bytes(allocation_size))
    }

    /// The slow path, for a false positive of the index or a key that may be long.
    #[inline(never)]
    fn find_longest_key(
        &self,
        segment: &Segment,
        text: &[u8],
        mut candidate: Candidate,
        extra_work: &mut ExtraWork<'_>,
    ) -> Option<RecordId> {
        while candidate.has_length() {
            let len = candidate.longest();
            let record = match text.get(..len) {
                Some(_) if len == MAX_PREFIX_BYTES => {
                    extra_work.run_metered(|work| self.long_keys.as_ref()?.find_longest(segment, text, work))
                }
                Some(key) => segment.find(key, self.seeds.hash(text, 0, len)),
                None => None,
            };
            if record.is_some() {
                return record;
            }
            candidate = candidate.without_lengths(1 << len);
        }
        None
    }
}

/// Finishes a block whose prefilter for `first_tier` has just listed candidates.
struct VerifyJob<'a, 'w> {
    matcher: &'a HashMatcher,
    first_tier: usize,
    segment: &'a Segment,
    isa: Isa,
    block: &'a BlockView<'a>,
    scratch: &'a mut HashScratch,
    extra_work: &'a mut ExtraWork<'w>,
    hits: &'a mut Vec<Hit>,
}

impl Job for VerifyJob<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let Self { matcher, first_tier, segment, isa, block, scratch, extra_work, hits } = self;
        let HashScratch { prefilter, lists: [candidates, resolved], hashes, candidate_ids, hit_ids, has_hit } = scratch;
        let (bytes, text, prefetch_record) = (block.bytes, block.text, segment.prefetcher());
        let mut has_hit = Positions::new(has_hit);

        for (index, tier) in matcher.tiers[first_tier..].iter().enumerate() {
            if index > 0 {
                tier.prefilter.select(isa, block, prefilter, candidates);
            }
            tier.length_filter.filter_lengths(kernel, bytes, candidates, resolved);
            if resolved.is_empty() {
                continue;
            }
            if let Some(word_boundaries) = block.word_boundaries {
                retain_word_ends(kernel, word_boundaries, resolved, candidates);
            }
            probe_index(kernel, segment, matcher.seeds, bytes, [resolved, candidates], hashes, candidate_ids);

            for &candidate in candidates.iter() {
                let (position, len) = (candidate.position(), candidate.longest());
                let record = match candidate_ids[position] {
                    Some(id) if position + len <= text.len() && is_key(segment, id, bytes, position, len) => id,
                    _ => match matcher.find_longest_key(segment, &text[position..], candidate, extra_work) {
                        Some(id) => id,
                        None => continue,
                    },
                };
                prefetch_record(segment.entry(record).prefix_id());
                hit_ids[position] = record;
                has_hit.insert(position);
            }
        }

        has_hit.drain_into(kernel, block.start_count, |_| u64::MAX, candidates);
        let to_hit = |position: usize| Hit { start: (block.offset + position) as u32, record: hit_ids[position] };
        hits.extend(candidates.iter().map(|candidate| to_hit(candidate.position())));
    }
}

/// Removes the lengths that do not end at a word boundary, and the candidates that have none left.
#[inline(always)]
fn retain_word_ends(
    kernel: impl Kernel,
    word_boundaries: &[u64],
    candidates: &mut Candidates,
    unused: &mut Candidates,
) {
    unused.clear();
    candidates.refine(
        kernel,
        unused,
        #[inline(always)]
        |candidate, _| {
            let (index, shift) = (candidate.position() / 64, candidate.position() % 64);
            let ends = (u128::from(word_boundaries[index + 1]) << 64 | u128::from(word_boundaries[index])) >> shift;
            // A long key's length is not known yet.
            let candidate = candidate.without_lengths(!(ends as u64) & ((1 << MAX_PREFIX_BYTES) - 1));
            candidate.with_keep_flag(candidate.has_length())
        },
    );
}

/// Moves to `passed` each candidate that has a length which the index may contain, with that length as its longest.
#[inline(always)]
fn probe_index(
    kernel: impl Kernel,
    segment: &Segment,
    seeds: Seeds,
    block: &Block,
    [pending, passed]: [&mut Candidates; 2],
    hashes: &mut [u64; BLOCK_BYTES],
    candidate_ids: &mut [Option<RecordId>; BLOCK_BYTES],
) {
    let (index, prefetch_record) = (segment.index().view(), segment.prefetcher());
    passed.clear();
    while !pending.is_empty() {
        for (candidate, hash) in pending.iter().zip(hashes.iter_mut()) {
            *hash = seeds.hash(block, candidate.position(), candidate.longest());
            prefetch(index.bucket(*hash));
        }
        pending.refine(
            kernel,
            passed,
            #[inline(always)]
            |candidate, list_index| {
                let shorter = candidate.without_lengths(1 << candidate.longest());
                let (id, may_contain) = index.find_candidate(kernel, hashes[list_index % BLOCK_BYTES]);
                let id = RecordId::new(id);
                candidate_ids[candidate.position()] = id;
                prefetch_record(id);
                select_unpredictable(
                    may_contain | (candidate.longest() == MAX_PREFIX_BYTES),
                    candidate.with_keep_flag(false),
                    shorter.with_keep_flag(shorter.has_length()),
                )
            },
        );
    }
}

#[inline(always)]
fn is_key(segment: &Segment, record: RecordId, block: &Block, position: usize, len: usize) -> bool {
    let entry = segment.entry(record);
    entry.key_len() == len
        && if len <= Seeds::TWO_WORD_BYTES {
            Seeds::first_last_words(entry.key_onwards(), 0, len) == Seeds::first_last_words(block, position, len)
        } else {
            len < MAX_PREFIX_BYTES && *entry.key() == block[position..position + len]
        }
}
