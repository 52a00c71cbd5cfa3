//! Decides from sampled traffic when a segment's trie is built, and when it is used.

use std::sync::OnceLock;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use super::cost_model::KeyStatistics;
use super::trie::{BUILD_BYTES_PER_KEY, Trie};
use crate::AllocationSizeFn;
use crate::storage::Segment;

/// One byte in this many is also run through the hash matcher's filters, to estimate what that matcher would cost.
pub(super) const SAMPLING_INTERVAL: usize = 256;

/// The hash matcher's cycles for a lookup in a length filter, and for a candidate that reaches the index.
const LOOKUP_CYCLES: f32 = 6.0;
const VERIFICATION_CYCLES: f32 = 100.0;
/// The trie's cycles per byte of text near the density at which the two are equally fast.
const TRIE_CYCLES_PER_BYTE: f32 = 22.0;
/// Building takes about 6 ns for each byte of the trie.
const BUILD_CYCLES_PER_BYTE: usize = 20;
/// An estimate above this exceeds the two million nodes that a trie can address.
const MAX_TRIE_BYTES: usize = 24 << 20;

pub(super) struct DenseMatcher {
    /// `None` inside if the build failed.
    trie: OnceLock<Option<Box<Trie>>>,
    /// An upper bound on the trie's size.
    max_bytes: usize,
    key_count: usize,
    prefers_chars: bool,
    /// The cycles that the trie saves, or would have saved, on recent traffic. It is bounded, so that a change of traffic
    /// soon changes its sign.
    saved_cycles: AtomicIsize,
}

impl DenseMatcher {
    pub fn new(statistics: &KeyStatistics) -> Self {
        // In mostly ASCII keys, decoding would cost more than it saves.
        let prefers_chars = statistics.bytes_per_char >= 1.5;
        let max_bytes = Trie::estimate_heap_bytes(statistics, prefers_chars);
        Self {
            trie: OnceLock::new(),
            max_bytes,
            key_count: statistics.key_count(),
            prefers_chars,
            saved_cycles: AtomicIsize::new(0),
        }
    }

    /// The trie, if it is built and recent traffic favors it.
    #[inline]
    pub fn get_preferred_trie(&self) -> Option<&Trie> {
        self.get_trie().filter(|_| self.saved_cycles.load(Relaxed) >= 0)
    }

    #[inline]
    pub fn get_trie(&self) -> Option<&Trie> {
        self.trie.get()?.as_deref()
    }

    /// Whether the trie is built or still may be.
    pub fn needs_samples(&self) -> bool {
        self.trie.get().map_or(self.max_bytes <= MAX_TRIE_BYTES, Option::is_some)
    }

    pub fn record_sample(&self, byte_count: usize, (lookup_count, candidate_count): (usize, usize)) {
        let hash_cycles = LOOKUP_CYCLES * lookup_count as f32 + VERIFICATION_CYCLES * candidate_count as f32;
        let trie_cycles = TRIE_CYCLES_PER_BYTE * byte_count as f32;
        self.add_saved_cycles((hash_cycles - trie_cycles) as isize * SAMPLING_INTERVAL as isize);
    }

    /// Records that the trie returned `byte_count` bytes to the hash matcher, after up to its whole transition budget.
    #[cold]
    pub fn record_fallback(&self, byte_count: usize) {
        self.add_saved_cycles(-(64 * byte_count as isize));
    }

    /// The peak memory of [`build`](Self::build), once the trie would have saved as much time as building it takes.
    #[inline]
    pub fn get_pending_bytes(&self) -> Option<usize> {
        let is_amortized = self.saved_cycles.load(Relaxed) >= self.get_build_cycles();
        (is_amortized && self.trie.get().is_none()).then_some(self.max_bytes + BUILD_BYTES_PER_KEY * self.key_count)
    }

    pub fn build(&self, segment: &Segment) {
        self.trie.get_or_init(|| Trie::new(segment, self.prefers_chars, self.max_bytes).map(Box::new));
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.get_trie().map_or(0, |trie| trie.heap_bytes(allocation_size))
    }

    #[inline]
    fn get_build_cycles(&self) -> isize {
        (BUILD_CYCLES_PER_BYTE * self.max_bytes) as isize
    }

    fn add_saved_cycles(&self, cycles: isize) {
        let limit = self.get_build_cycles();
        // A lost update only loses a sample.
        self.saved_cycles.store((self.saved_cycles.load(Relaxed) + cycles).clamp(-limit / 8, 2 * limit), Relaxed);
    }
}
