use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use thread_local::ThreadLocal;

use super::subscriptions::Subscription;
use crate::read::local::ScanCounts;

/// The counters and the state of a [`Replica`](crate::Replica).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Stats {
    /// Reads that were served immediately.
    pub hits: u64,
    /// Reads that had to wait for a sync.
    pub misses: u64,
    /// Texts that the replica's methods scanned. Scans of a [`Snapshot`](crate::Snapshot) are not counted.
    pub scans: u64,
    /// The size of those texts.
    pub bytes_scanned: u64,
    /// The matches that those scans reported, masked or substituted. `contains` stops at the first.
    pub matches: u64,
    /// Times that the whole dictionary was fetched and compiled, the first load included.
    pub rebuilds: u64,
    /// How long the last of those took.
    pub rebuild_duration: Duration,
    /// From the creation of the last notification's write ID to its arrival here, by the two machines' clocks.
    pub invalidation_lag: Option<Duration>,
    /// Version checks that got no reply. The local version stays valid until `max_staleness`.
    pub poll_failures: u64,
    /// Syncs that failed while the local version was known to be outdated. It is invalid until one succeeds.
    pub reload_failures: u64,
    /// Deltas that were applied without a rebuild: one for each write, or for each 128 KiB of a large one.
    pub deltas_applied: u64,
    /// Notifications of this replica's own writes.
    pub echoes_skipped: u64,
    /// The local version.
    pub version: String,
    /// How long ago the server validated that version.
    pub age: Duration,
    /// Whether notifications can arrive.
    pub subscription: Subscription,
}

/// The counters that reads update. Each thread has its own cache line, so readers do not contend.
#[derive(Default)]
pub struct ReadCounters(ThreadLocal<CachePadded<ThreadCounters>>);

#[derive(Default)]
struct ThreadCounters {
    hits: AtomicU64,
    scans: AtomicU64,
    bytes_scanned: AtomicU64,
    matches: AtomicU64,
}

impl ReadCounters {
    #[inline]
    pub fn record_read(&self, is_hit: bool, counts: &ScanCounts) {
        // Only this thread writes, so no atomic read-modify-write is needed.
        let add = |counter: &AtomicU64, amount: usize| counter.store(counter.load(Relaxed) + amount as u64, Relaxed);
        let counters = self.0.get_or_default();
        add(&counters.hits, is_hit.into());
        add(&counters.scans, counts.texts);
        add(&counters.bytes_scanned, counts.bytes);
        add(&counters.matches, counts.matches);
    }

    pub fn add_totals(&self, stats: &mut Stats) {
        for counters in &self.0 {
            stats.hits += counters.hits.load(Relaxed);
            stats.scans += counters.scans.load(Relaxed);
            stats.bytes_scanned += counters.bytes_scanned.load(Relaxed);
            stats.matches += counters.matches.load(Relaxed);
        }
    }
}
