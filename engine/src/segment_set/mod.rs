//! A stack of compiled segments. A lookup returns the record from the newest segment that contains the key.

mod aliases;
mod anchor_filter;
mod compiled_segment;
mod key_traits;
mod merge;

use std::sync::Arc;

pub(crate) use self::aliases::{AliasScratch, AliasTable};
pub(crate) use self::compiled_segment::{CompiledSegment, find_hits};
pub(crate) use self::key_traits::KeyTraits;
pub use self::merge::{Merge, MergeSchedule, Merged};
use crate::matcher::MatcherConfig;
use crate::normalize::Normalizer;
use crate::storage::{Entry, MergeIterator, Seeds, compute_version};
use crate::{AllocationSizeFn, Options, Result, Version};

/// Sums over the live entries.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub entry_count: usize,
    pub record_bytes: usize,
    pub entry_hash_sum: u128,
}

#[derive(Clone)]
pub(crate) struct SegmentSet {
    options: Options,
    pub normalizer: &'static Normalizer,
    pub config: MatcherConfig,
    /// Oldest first.
    pub segments: Vec<Arc<CompiledSegment>>,
    totals: Totals,
}

pub(crate) fn iterate_records<'a>(segments: &'a [Arc<CompiledSegment>], from: &[u8]) -> MergeIterator<'a> {
    MergeIterator::new(segments.iter().rev().map(|segment| &***segment), from)
}

impl SegmentSet {
    pub fn new(options: Options, config: MatcherConfig) -> Self {
        let normalizer = Normalizer::get(options.identity());
        debug_assert_eq!(normalizer.options(), options.identity());
        Self { options, normalizer, config, segments: Vec::new(), totals: Totals::default() }
    }

    pub fn options(&self) -> Options {
        self.options
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn version(&self) -> Version {
        compute_version(self.options(), self.totals.entry_hash_sum)
    }

    /// Adds a write's segments. `totals` describes the result.
    pub fn push_segments(&mut self, segments: &[Arc<CompiledSegment>], totals: Totals) {
        self.segments.extend_from_slice(segments);
        self.totals = totals;
        self.merge_newest();
    }

    /// The bytes of all records, garbage included.
    pub fn stored_bytes(&self) -> usize {
        merge::sum_record_bytes(&self.segments)
    }

    pub fn get(&self, keyword: &[u8]) -> Result<Option<Entry<'_>>> {
        self.normalizer.with_key(keyword, |_, key| self.get_by_key(key))
    }

    pub fn get_by_key(&self, key: &[u8]) -> Option<Entry<'_>> {
        let hash = Seeds::get().hash(key, 0, key.len());
        let newest = self.segments.iter().rev().find_map(|segment| Some(segment.entry(segment.find(key, hash)?)));
        newest.filter(|entry| !entry.is_tombstone())
    }

    pub fn entries_from<'a>(&'a self, key: &[u8]) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        iterate_records(&self.segments, key).filter(|entry| !entry.is_tombstone())
    }

    /// Includes tombstones, so that the iteration ends at the first key past the prefix, live or not.
    pub fn records_with_prefix(&self, prefix: &[u8]) -> Result<impl Iterator<Item = Entry<'_>> + use<'_>> {
        let prefix = self.normalizer.normalize_prefix(prefix)?;
        Ok(iterate_records(&self.segments, &prefix).take_while(move |record| record.key().starts_with(&prefix)))
    }

    /// A cursor is a position among the keys' hashes, so it stays valid through writes and merges, and no key repeats.
    pub fn get_page(&self, cursor: u32, count: usize) -> (Vec<Entry<'_>>, u32) {
        let record_count: usize = self.segments.iter().map(|segment| segment.ids().len()).sum();
        let width = ((count.max(1) as u128) << 32).div_ceil(record_count.max(1) as u128);
        let range = cursor..=u32::try_from(u128::from(cursor) + width - 1).unwrap_or(u32::MAX);
        let is_on_page = |entry: &Entry<'_>| {
            range.contains(&entry.page_cursor())
                && self.get_by_key(entry.key()).is_some_and(|live| live.address() == entry.address())
        };
        let candidates = self.segments.iter().flat_map(|segment| segment.entries_in_hash_range(&range));
        (candidates.filter(is_on_page).collect(), range.end().wrapping_add(1))
    }

    pub fn is_compiled(&self) -> bool {
        self.segments.iter().all(|segment| segment.compiled_matcher().is_some())
    }

    pub fn compile(&self) {
        self.compile_up_to(usize::MAX);
    }

    pub fn compile_up_to(&self, max_bytes: usize) {
        for segment in self.segments.iter().filter(|segment| segment.record_bytes() <= max_bytes) {
            segment.matcher(self.config);
        }
    }

    #[inline]
    pub fn get_pending_optimization_bytes(&self) -> Option<usize> {
        let get_bytes = |segment: &Arc<CompiledSegment>| segment.compiled_matcher()?.get_pending_optimization_bytes();
        self.segments.iter().filter_map(get_bytes).reduce(|sum, bytes| sum + bytes)
    }

    pub fn optimize(&self) {
        for segment in &self.segments {
            segment.matcher(self.config).optimize(segment);
        }
    }

    pub fn memory_usage<'a>(sets: impl Iterator<Item = &'a Self>, allocation_size: AllocationSizeFn) -> usize {
        let mut segments: Vec<_> = sets.flat_map(|set| &set.segments).collect();
        segments.sort_unstable_by_key(|segment| Arc::as_ptr(segment));
        segments.dedup_by_key(|segment| Arc::as_ptr(segment));
        segments.iter().map(|segment| segment.heap_bytes(allocation_size)).sum()
    }
}
