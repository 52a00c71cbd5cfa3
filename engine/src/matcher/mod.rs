//! Finds the longest key of one segment at each position of a normalized text.
//!
//! The shorter keys at a position are the prefixes of that one, which its record links to. So matches come out in their
//! final order without sorting, and a scan for the longest matches never visits the others.
//!
//! Every segment has a [`HashMatcher`], and an NFA for any periodic keys. If sampled traffic has dense matches, the
//! segment also requests a [`Trie`], which its owner builds in the background. A scan never builds anything.

mod automaton;
mod bloom_table;
mod cost_model;
mod dense;
mod extra_work;
mod hash_matcher;
mod haystack;
mod length_filter;
mod long_keys;
mod periodic;
mod prefilter;
#[cfg(test)]
mod tests;
mod trie;

use std::hash::{BuildHasher, RandomState};
use std::ops::{ControlFlow, Range};

use self::cost_model::KeyStatistics;
use self::dense::{DenseMatcher, SAMPLING_INTERVAL};
pub(crate) use self::extra_work::ExtraWork;
use self::hash_matcher::{HashMatcher, HashScratch};
pub(crate) use self::haystack::Haystack;
use self::long_keys::{LongKeys, MAX_PREFIX_BYTES};
use self::periodic::PeriodicMatcher;
use self::trie::{BATCH_BYTES, Trie, TrieScratch};
use crate::simd::{BLOCK_BYTES, Block};
use crate::storage::{RecordId, Segment};
use crate::{AllocationSizeFn, Entry, Isa};

/// How a dictionary scans. It does not affect results, and only tests and benchmarks change it.
#[derive(Clone, Copy, Debug)]
pub struct MatcherConfig {
    /// The instruction set.
    pub isa: Isa,
    /// The algorithm.
    pub kind: MatcherKind,
    /// The number of normalized bytes that are searched at a time.
    pub window_bytes: usize,
}

impl Default for MatcherConfig {
    fn default() -> Self {
        // The window and its hits stay in the L2 cache, and a scan that stops early wastes little.
        Self { isa: Isa::default(), kind: MatcherKind::Automatic, window_bytes: 16 << 10 }
    }
}

/// An algorithm for finding keywords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatcherKind {
    /// The hash matcher, and the trie while sampled traffic favors it.
    Automatic,
    /// Only the hash matcher.
    Hash,
    /// The trie, wherever it can be used.
    Trie,
}

/// A key that starts at a position.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub start: u32,
    pub record: RecordId,
}

/// Working memory for one thread.
#[repr(C, align(64))]
pub(crate) struct Scratch {
    /// A copy of a haystack's last block.
    block: Block,
    /// Counts the bytes searched by this thread, so that sampling writes to shared memory only rarely.
    bytes_until_sample: usize,
    hash: HashScratch,
    trie: TrieScratch,
}

impl Scratch {
    pub fn new() -> Self {
        Self { block: [0; _], bytes_until_sample: 0, hash: HashScratch::new(), trie: TrieScratch::new() }
    }
}

/// The part of a key that the filters use.
fn get_key_prefix(entry: Entry<'_>) -> &[u8] {
    &entry.key()[..entry.key_len().min(MAX_PREFIX_BYTES)]
}

/// The matcher that searches one haystack.
#[derive(Clone, Copy)]
enum Algorithm<'a> {
    Hash,
    Trie(&'a Trie),
}

pub(crate) struct Matcher {
    isa: Isa,
    kind: MatcherKind,
    hash: HashMatcher,
    periodic: Option<Box<PeriodicMatcher>>,
    dense: DenseMatcher,
}

impl Matcher {
    pub fn new(segment: &Segment, MatcherConfig { isa, kind, .. }: MatcherConfig) -> Self {
        let mut keys: Vec<_> = segment.entries().map(get_key_prefix).collect();
        let mut statistics = KeyStatistics::new(&keys);
        let dense = DenseMatcher::new(&statistics);
        if kind == MatcherKind::Trie {
            dense.build(segment);
        }
        let mut long_keys = (segment.longest_key() >= MAX_PREFIX_BYTES).then(|| LongKeys::new(segment));
        let periodic = PeriodicMatcher::new(segment, &keys, long_keys.as_ref(), isa).map(Box::new);
        if let Some(periodic) = &periodic {
            long_keys = long_keys.map(|long_keys| long_keys.without(segment, |id| periodic.contains(id)));
            let mut ids = segment.ids().iter();
            keys.retain(|_| ids.next().is_some_and(|&id| !periodic.contains(id)));
            statistics = KeyStatistics::new(&keys);
        }
        Self { isa, kind, hash: HashMatcher::new(&keys, &statistics, long_keys.map(Box::new), isa), periodic, dense }
    }

    /// Appends the hits in order of their start.
    #[inline]
    pub fn find(
        &self,
        segment: &Segment,
        haystack: &Haystack<'_>,
        scratch: &mut Scratch,
        extra_work: &mut ExtraWork<'_>,
        hits: &mut Vec<Hit>,
    ) {
        self.count_traffic(haystack, scratch);
        if let Algorithm::Trie(trie) = self.select_algorithm(haystack.word_boundaries.is_some())
            && self.find_with_trie(trie, haystack, scratch, hits)
        {
            return;
        }
        let (first_hit, mut offset) = (hits.len(), 0);
        while offset < haystack.starts && !extra_work.is_stopped() {
            let block = haystack.get_block(offset, &mut scratch.block);
            self.hash.find_in_block(segment, self.isa, &block, &mut scratch.hash, extra_work, hits);
            offset += BLOCK_BYTES;
        }
        if let Some(periodic) = &self.periodic {
            periodic.find(segment, self.isa, haystack, scratch, hits, first_hit);
        }
    }

    /// Whether [`visit_occurrences`](Self::visit_occurrences) is faster than [`find`](Self::find) and following links.
    #[inline]
    pub fn can_visit_occurrences(&self) -> bool {
        matches!(self.select_algorithm(false), Algorithm::Trie(_))
    }

    /// Visits every occurrence by start, longer first, without reading its record. Returns the
    /// offset at which the starts end that it has visited. The rest of the haystack needs [`find`](Self::find).
    #[inline(always)]
    pub fn visit_occurrences(
        &self,
        haystack: &Haystack<'_>,
        scratch: &mut Scratch,
        mut visit: impl FnMut(Range<usize>, RecordId) -> ControlFlow<()>,
    ) -> ControlFlow<(), usize> {
        let Some(trie) = self.dense.get_trie() else {
            return ControlFlow::Continue(0);
        };
        self.count_traffic(haystack, scratch);
        for offset in (0..haystack.starts).step_by(BLOCK_BYTES) {
            let block = haystack.get_block(offset, &mut scratch.block);
            for first in (0..block.start_count).step_by(BATCH_BYTES) {
                match trie.visit_occurrences(self.isa, &block, first, &mut scratch.trie, &mut visit) {
                    Some(flow) => flow?,
                    None => return ControlFlow::Continue(offset + first),
                }
            }
        }
        ControlFlow::Continue(haystack.starts)
    }

    /// The size of the matcher for a segment that is not compiled yet.
    pub fn estimate_heap_bytes(key_count: usize, _record_bytes: usize) -> usize {
        // Tables are sparse up to a size, and then grow by a few bytes per key.
        512 + (20 * key_count).min(200_000) + 8 * key_count
    }

    /// The memory that [`optimize`](Self::optimize) needs at its peak, if scans have requested it.
    #[inline]
    pub fn get_pending_optimization_bytes(&self) -> Option<usize> {
        self.dense.get_pending_bytes()
    }

    /// Builds the structures that scans have requested.
    pub fn optimize(&self, segment: &Segment) {
        if self.dense.get_pending_bytes().is_some() {
            self.dense.build(segment);
        }
    }

    /// The value of `compiled-as`.
    pub fn description(&self) -> &'static str {
        match (self.periodic.is_some(), self.dense.get_trie().is_some()) {
            (false, false) => "hash",
            (true, false) => "hash+nfa",
            (false, true) => "hash+trie",
            (true, true) => "hash+nfa+trie",
        }
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.hash.heap_bytes(allocation_size)
            + self.periodic.as_ref().map_or(0, |periodic| periodic.heap_bytes(allocation_size))
            + self.dense.heap_bytes(allocation_size)
    }

    #[inline]
    fn select_algorithm(&self, has_word_boundaries: bool) -> Algorithm<'_> {
        let trie = match self.kind {
            MatcherKind::Trie => self.dense.get_trie(),
            // Word boundaries leave the hash matcher about one candidate per word.
            _ => self.dense.get_preferred_trie().filter(|_| !has_word_boundaries),
        };
        trie.map_or(Algorithm::Hash, Algorithm::Trie)
    }

    /// Returns `false`, with `hits` unchanged, if the text needs the hash matcher.
    #[inline(never)]
    fn find_with_trie(&self, trie: &Trie, haystack: &Haystack<'_>, scratch: &mut Scratch, hits: &mut Vec<Hit>) -> bool {
        let first_hit = hits.len();
        for offset in (0..haystack.starts).step_by(BLOCK_BYTES) {
            let block = haystack.get_block(offset, &mut scratch.block);
            let mut batches = (0..block.start_count).step_by(BATCH_BYTES);
            if batches
                .try_for_each(|first| trie.append_hits(self.isa, &block, first, &mut scratch.trie, hits))
                .is_none()
            {
                hits.truncate(first_hit);
                self.dense.record_fallback(offset + block.start_count);
                return false;
            }
        }
        true
    }

    #[inline]
    fn count_traffic(&self, haystack: &Haystack<'_>, scratch: &mut Scratch) {
        match scratch.bytes_until_sample.checked_sub(haystack.starts) {
            Some(remaining_bytes) => scratch.bytes_until_sample = remaining_bytes,
            None => self.sample_traffic(haystack, scratch),
        }
    }

    /// Estimates the hash matcher's cost on the haystack's first block, and schedules the next sample.
    #[cold]
    fn sample_traffic(&self, haystack: &Haystack<'_>, scratch: &mut Scratch) {
        let block = haystack.get_block(0, &mut scratch.block);
        let is_needed =
            self.kind == MatcherKind::Automatic && block.word_boundaries.is_none() && self.dense.needs_samples();
        if is_needed {
            self.dense
                .record_sample(block.start_count, self.hash.count_filter_work(self.isa, &block, &mut scratch.hash));
        }
        // A random interval, so that dictionaries and segments that are scanned in turn all get samples.
        let random = RandomState::new().hash_one(()) as usize;
        scratch.bytes_until_sample = random % (2 * SAMPLING_INTERVAL * block.start_count);
    }
}
