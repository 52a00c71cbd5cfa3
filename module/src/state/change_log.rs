//! A dictionary's recent changes. Client replicas catch up from them, and a large write is rebased on them.

use std::collections::VecDeque;

use acor_engine::Version;
use smallvec::SmallVec;

use crate::ffi::get_allocation_size;
use crate::metrics::{self, MetricGuard};

/// A log may always hold this much: a few hundred small writes.
const MIN_LOG_BYTES: usize = 64 << 10;
/// Above that it holds the dictionary's records divided by this. A larger delta is no cheaper than a snapshot.
const LOG_SIZE_DIVISOR: usize = 4;
/// While a job runs, the writes that overtake it are kept up to this size, so that it need not be planned again.
const MIN_LOG_BYTES_DURING_JOBS: usize = 4 << 20;
/// Bounds the search for a version, to about 0.2 ms.
const MAX_CHANGES: usize = 100_000;

/// One write.
pub struct Change {
    pub version_before: Version,
    pub chunks: SmallVec<Vec<u8>, 1>,
}

impl Change {
    pub fn encoded_bytes(&self) -> usize {
        self.chunks.iter().map(Vec::len).sum()
    }

    fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.chunks.iter().map(|chunk| get_allocation_size(chunk.capacity())).sum::<usize>()
    }
}

/// Oldest first, and contiguous up to the current version.
pub struct ChangeLog {
    changes: VecDeque<Change>,
    bytes: MetricGuard,
}

impl Default for ChangeLog {
    fn default() -> Self {
        Self { changes: VecDeque::new(), bytes: metrics::CHANGE_LOG_BYTES.add_scoped(0) }
    }
}

impl ChangeLog {
    /// The size of the largest change that is worth logging for a dictionary with `record_bytes`.
    pub fn get_max_bytes(record_bytes: usize) -> usize {
        (record_bytes / LOG_SIZE_DIVISOR).max(MIN_LOG_BYTES)
    }

    pub fn push(&mut self, change: Change, max_bytes: usize) {
        let max_bytes = if metrics::JOBS.get() > 0 { max_bytes.max(MIN_LOG_BYTES_DURING_JOBS) } else { max_bytes };
        while !self.changes.is_empty()
            && (self.bytes.get() + change.heap_bytes() > max_bytes || self.changes.len() >= MAX_CHANGES)
        {
            self.remove_oldest();
        }
        self.bytes.set(self.bytes.get() + change.heap_bytes());
        self.changes.push_back(change);
    }

    /// Removes the older half of the changes, rounded up.
    pub fn halve(&mut self) {
        (0..self.changes.len().div_ceil(2)).for_each(|_| self.remove_oldest());
        self.changes.shrink_to_fit();
    }

    /// The changes since the dictionary was last at `version`, if the log reaches back that far.
    pub fn get_changes_since(&self, version: Version) -> Option<impl Iterator<Item = &Change> + Clone> {
        let first = self.changes.iter().rposition(|change| change.version_before == version)?;
        Some(self.changes.range(first..))
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.get()
    }

    fn remove_oldest(&mut self) {
        let freed_bytes = self.changes.pop_front().map_or(0, |oldest| oldest.heap_bytes());
        self.bytes.set(self.bytes.get() - freed_bytes);
    }
}
