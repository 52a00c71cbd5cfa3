//! The merge policy. It keeps the number of segments logarithmic, at an amortized cost to each write.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{CompiledSegment, SegmentSet, iterate_records};
use crate::Options;
use crate::matcher::MatcherConfig;
use crate::storage::SegmentBuilder;

/// A segment is merged with the newer ones once it is at most this many times their size. A scan reads every segment,
/// so a high ratio trades merge work for scan speed.
const SIZE_RATIO: usize = 8;
/// The ratio for a segment that is not compiled. In a burst of writes, fewer merges matter more than fewer segments.
const UNCOMPILED_SIZE_RATIO: usize = 3;
/// Copying this many bytes costs less than the fixed overhead of a segment.
const TINY_SEGMENT_BYTES: usize = 384;
/// The largest merge that a write does itself. It takes about 0.1 ms.
const MAX_INLINE_BYTES: usize = 16 << 10;
/// With more segments, background merges have fallen behind, and writers must help.
const MAX_SEGMENTS: usize = 24;
/// A full merge is due once garbage exceeds the live records divided by this.
const GARBAGE_DIVISOR: usize = 4;
/// Lets a burst of writes end before a full merge starts.
const MIN_FULL_MERGE_DELAY: Duration = Duration::from_millis(100);
/// About 30 times what a merge costs for each byte, so that full merges take a few percent of one core.
const FULL_MERGE_DELAY_NANOS_PER_BYTE: u64 = 300;

/// A merge to run in the background. Its inputs are reserved until it is dropped.
pub struct Merge {
    inputs: Vec<Arc<CompiledSegment>>,
    includes_oldest: bool,
    options: Options,
    config: MatcherConfig,
}

/// The result of a [`Merge`]. Drop it in the background too: it holds the segments that it replaces.
pub struct Merged {
    merge: Merge,
    output: Option<Arc<CompiledSegment>>,
}

impl Merge {
    /// The bytes of records that it reads.
    pub fn input_bytes(&self) -> usize {
        sum_record_bytes(&self.inputs)
    }

    /// Merges and compiles.
    pub fn run(self) -> Merged {
        let output = merge_segments(&self.inputs, self.includes_oldest, self.options);
        if let Some(segment) = &output {
            segment.matcher(self.config);
        }
        Merged { merge: self, output }
    }
}

impl Drop for Merge {
    fn drop(&mut self) {
        self.inputs.iter().for_each(|segment| segment.is_reserved.store(false, Relaxed));
    }
}

/// What the merge policy remembers about one dictionary.
#[derive(Default)]
pub struct MergeSchedule {
    /// When the dictionary was first seen with several segments, or when its last full merge was due.
    unmerged_since: Option<Instant>,
}

impl MergeSchedule {
    pub(crate) fn select_merge(&mut self, set: &SegmentSet, now: Instant, max_bytes: usize) -> Option<Merge> {
        if set.segments.len() <= 1 {
            self.unmerged_since = None;
            return None;
        }
        self.unmerged_since.get_or_insert(now);
        let (stored_bytes, live_bytes) = (sum_record_bytes(&set.segments), set.totals.record_bytes);
        let exceeds_garbage_ratio = stored_bytes > live_bytes + live_bytes / GARBAGE_DIVISOR;
        let may_merge_all = stored_bytes <= max_bytes;
        let is_overdue = may_merge_all && self.get_deadline(set).is_some_and(|deadline| deadline <= now);
        if is_overdue {
            self.unmerged_since = Some(now);
        }
        let needs_full_merge = is_overdue || may_merge_all && exceeds_garbage_ratio;
        let full_merge = needs_full_merge.then(|| set.select_full_merge()).flatten();
        full_merge.or_else(|| set.reserve_segments(set.select_newest(max_bytes)))
    }

    pub(crate) fn get_deadline(&self, set: &SegmentSet) -> Option<Instant> {
        let delay = Duration::from_nanos(FULL_MERGE_DELAY_NANOS_PER_BYTE * set.totals.record_bytes as u64);
        self.unmerged_since.map(|since| since + MIN_FULL_MERGE_DELAY + delay)
    }
}

fn merge_segments(
    inputs: &[Arc<CompiledSegment>],
    includes_oldest: bool,
    options: Options,
) -> Option<Arc<CompiledSegment>> {
    let record_count = inputs.iter().map(|segment| segment.ids().len()).sum();
    let mut builder = SegmentBuilder::with_capacity(record_count, sum_record_bytes(inputs));
    // A tombstone is needed only while an older segment may contain its key.
    iterate_records(inputs, &[])
        .filter(|record| !(includes_oldest && record.is_tombstone()))
        .for_each(|record| builder.push(record));
    Some(CompiledSegment::new(builder.finish()?, options))
}

pub(super) fn sum_record_bytes(segments: &[Arc<CompiledSegment>]) -> usize {
    segments.iter().map(|segment| segment.record_bytes()).sum()
}

impl SegmentSet {
    pub fn select_full_merge(&self) -> Option<Merge> {
        self.reserve_segments(0..self.segments.len())
    }

    pub fn select_overflow_merge(&self) -> Option<Merge> {
        (self.segments.len() > MAX_SEGMENTS).then(|| self.reserve_segments(self.select_newest(usize::MAX))).flatten()
    }

    pub fn merge_overflow(&mut self) {
        if let Some(merge) = self.select_overflow_merge() {
            self.install(&merge.run());
        }
    }

    pub fn install(&mut self, merged: &Merged) {
        let inputs = &merged.merge.inputs;
        let is_input = |run: &[Arc<_>]| run.iter().zip(inputs).all(|(ours, theirs)| Arc::ptr_eq(ours, theirs));
        if let Some(first) = self.segments.windows(inputs.len()).position(is_input) {
            self.segments.splice(first..first + inputs.len(), merged.output.clone());
        }
    }

    /// Does the merge that is too small for the background.
    pub(super) fn merge_newest(&mut self) {
        let due = self.select_newest(MAX_INLINE_BYTES);
        if due.len() > 1 {
            let output = merge_segments(&self.segments[due.clone()], due.start == 0, self.options);
            self.segments.truncate(due.start);
            self.segments.extend(output);
        }
    }

    /// The longest unreserved run of the newest segments whose oldest is small compared with the rest.
    fn select_newest(&self, max_bytes: usize) -> Range<usize> {
        let (mut first, mut newer_bytes) = (self.segments.len(), 0);
        for (index, segment) in self.segments.iter().enumerate().rev() {
            let bytes = segment.record_bytes();
            if segment.is_reserved.load(Relaxed) || newer_bytes + bytes > max_bytes {
                break;
            }
            let ratio = if segment.compiled_matcher().is_some() { SIZE_RATIO } else { UNCOMPILED_SIZE_RATIO };
            if bytes <= TINY_SEGMENT_BYTES.max(newer_bytes.saturating_mul(ratio)) {
                first = index;
            }
            newer_bytes += bytes;
        }
        first..self.segments.len()
    }

    fn reserve_segments(&self, range: Range<usize>) -> Option<Merge> {
        let inputs = &self.segments[range.clone()];
        if inputs.len() < 2 || inputs.iter().any(|segment| segment.is_reserved.load(Relaxed)) {
            return None;
        }
        inputs.iter().for_each(|segment| segment.is_reserved.store(true, Relaxed));
        Some(Merge {
            inputs: inputs.to_vec(),
            includes_oldest: range.start == 0,
            options: self.options,
            config: self.config,
        })
    }
}
