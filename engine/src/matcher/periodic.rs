//! Periodic keys, which overlap themselves as `aaaa…ab` does. They are matched by an NFA.
//!
//! A text can repeat the start of such a key at nearly every position, and the hash matcher would do all of its work at
//! each one.

use std::ops::Range;

use super::automaton::InterleavedAutomaton;
use super::cost_model::KeyStatistics;
use super::long_keys::LongKeys;
use super::prefilter::Prefilter;
use super::{Haystack, Hit, Scratch};
use crate::simd::BLOCK_BYTES;
use crate::storage::{RecordId, Segment, common_prefix_len};
use crate::{AllocationSizeFn, Isa};

/// With a longer period, at most every ninth position repeats a key's start, which the hash matcher handles.
const MAX_PERIOD: usize = 8;
/// A key starts with a run if it repeats a period twice, and then for this many bytes more. Words rarely do.
const MIN_RUN_BYTES: usize = 6;
/// While the runs of one group total less than this, they cost the hash matcher less than another prefilter would.
const COSTLY_RUN_BYTES: usize = 32;
/// The maximum number of non-periodic keys that share a group's prefix and move to the NFA with it. A larger group, such
/// as zero-padded numbers, stays in the hash matcher.
const MAX_NON_PERIODIC_KEYS: usize = 256;
/// Each state of the NFA lists all of its matches, so deeply nested keys would take quadratic memory.
const MAX_NESTING: usize = 8;
/// Bounds the NFA's build time to a few seconds, and keeps its state IDs within the crate's limit.
const MAX_KEY_BYTES: usize = 4 << 20;

pub(super) struct PeriodicMatcher {
    prefilter: Prefilter,
    automaton: InterleavedAutomaton,
}

impl PeriodicMatcher {
    /// `prefixes` has the prefix of each of the segment's keys. Keys beyond the limits stay in the hash matcher, where
    /// comparing long ones counts as extra work.
    pub fn new(segment: &Segment, prefixes: &[&[u8]], long_keys: Option<&LongKeys>, isa: Isa) -> Option<Self> {
        let mut indices = find_run_groups(prefixes);
        indices.extend(long_keys.iter().flat_map(|long_keys| long_keys.find_periodic_groups(segment)));
        indices.sort_unstable_by_key(|indices| indices.start);
        let (mut records, mut key_bytes, mut previous_end) = (Vec::new(), 0, 0);
        for Range { start, end } in indices {
            for &id in segment.ids().get(start.max(previous_end)..end).unwrap_or_default() {
                let len = segment.entry(id).key_len();
                if key_bytes + len <= MAX_KEY_BYTES && !exceeds_nesting_limit(segment, id, &records) {
                    records.push(id);
                    key_bytes += len;
                }
            }
            previous_end = previous_end.max(end);
        }
        if records.is_empty() {
            return None;
        }
        let prefixes: Vec<_> = records.iter().map(|&id| super::get_key_prefix(segment.entry(id))).collect();
        let statistics = KeyStatistics::new(&prefixes);
        let (_, plan) = statistics.plan_tier(1..usize::MAX, isa);
        let prefilter = Prefilter::new(plan.prefilter, &prefixes, statistics.get_profile(plan.lengths));
        let automaton =
            InterleavedAutomaton::new(segment, records).expect("MAX_KEY_BYTES is within the crate's limits");
        Some(Self { prefilter, automaton })
    }

    pub fn contains(&self, id: RecordId) -> bool {
        self.automaton.records().binary_search(&id).is_ok()
    }

    /// Merges its hits into those from `first_hit` on.
    #[inline(never)]
    pub fn find(
        &self,
        segment: &Segment,
        isa: Isa,
        haystack: &Haystack<'_>,
        scratch: &mut Scratch,
        hits: &mut Vec<Hit>,
        first_hit: usize,
    ) {
        let hash_hit_end = hits.len();
        for starts in self.find_candidate_ranges(isa, haystack, scratch) {
            self.automaton.find(haystack.text(), starts, hits);
        }
        if hits.len() > hash_hit_end {
            let mut merged = hits.split_off(first_hit);
            merged.sort_by_key(|hit| (hit.start, std::cmp::Reverse(segment.entry(hit.record).key_len())));
            merged.dedup_by_key(|hit| hit.start);
            hits.extend(merged);
        }
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of::<Self>())
            + self.prefilter.heap_bytes(allocation_size)
            + self.automaton.heap_bytes(allocation_size)
    }

    /// The ranges of start positions that the automaton must read.
    fn find_candidate_ranges(&self, isa: Isa, haystack: &Haystack<'_>, scratch: &mut Scratch) -> Vec<Range<usize>> {
        // The automaton reads one key's length past each range, so skipping a shorter gap saves nothing.
        let (mut ranges, max_gap) = (Vec::<Range<usize>>::new(), self.automaton.longest_key() + 16);
        let candidates = &mut scratch.hash.lists[0];
        for offset in (0..haystack.starts).step_by(BLOCK_BYTES) {
            let block = haystack.get_block(offset, &mut scratch.block);
            self.prefilter.select(isa, &block, &mut scratch.hash.prefilter, candidates);
            for cluster in candidates.chunk_by(|a, b| b.position() - a.position() <= max_gap) {
                let (start, end) = (offset + cluster[0].position(), offset + cluster[cluster.len() - 1].position() + 1);
                match ranges.last_mut() {
                    Some(last) if start - last.end <= max_gap => last.end = end,
                    _ => ranges.push(start..end),
                }
            }
        }
        ranges
    }
}

/// For each costly run, the indices of all the keys that start with its first two periods.
fn find_run_groups(prefixes: &[&[u8]]) -> Vec<Range<usize>> {
    let runs: Vec<_> = prefixes.iter().filter_map(|prefix| find_leading_run(prefix)).collect();
    let is_costly = |group: &&[(&[u8], usize)]| group.iter().map(|(_, len)| len).sum::<usize>() >= COSTLY_RUN_BYTES;
    let groups = runs.chunk_by(|a, b| a.0 == b.0).filter(is_costly).filter_map(|group| {
        let start = prefixes.partition_point(|&prefix| prefix < group[0].0);
        let len = prefixes[start..].partition_point(|prefix| prefix.starts_with(group[0].0));
        (len <= group.len() + MAX_NON_PERIODIC_KEYS).then_some(start..start + len)
    });
    groups.collect()
}

/// The first two periods of the run that a key starts with, and its length past the first.
fn find_leading_run(key: &[u8]) -> Option<(&[u8], usize)> {
    let first = key.first_chunk::<4>()?;
    let mut periods = (1..=MAX_PERIOD.min(key.len() / 2)).filter(|&period| key[period..].first_chunk() == Some(first));
    periods.find_map(|period| {
        let len = common_prefix_len(&key[period..], key);
        (len >= period + MIN_RUN_BYTES).then(|| (&key[..(2 * period).max(3)], len))
    })
}

fn exceeds_nesting_limit(segment: &Segment, id: RecordId, selected: &[RecordId]) -> bool {
    let shorter = |id: &RecordId| segment.entry(*id).prefix_id();
    std::iter::successors(Some(id), shorter).filter(|id| selected.binary_search(id).is_ok()).nth(MAX_NESTING).is_some()
}
