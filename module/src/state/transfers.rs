//! Keeps the snapshots that client replicas are fetching, so that all chunks of one come from the same version.

use std::time::{Duration, Instant};

use acor_engine::{Dictionary, Version};

use crate::worker_pool::free_in_background;

/// Twice a client's default timeout for one chunk.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds the time to find one and to count their memory.
const MAX_SNAPSHOTS: usize = 256;
/// Snapshots share most of their memory. All of them together may take this many times the largest.
const MAX_COPIES: usize = 4;

struct Transfer {
    snapshot: Dictionary,
    reader_count: usize,
    last_used: Instant,
}

/// Oldest first.
#[derive(Default)]
pub struct Transfers(Vec<Transfer>);

impl Transfers {
    pub fn begin(&mut self, dictionary: &Dictionary) {
        match self.find(dictionary.version()) {
            Some(transfer) => transfer.reader_count += 1,
            None => self.0.push(Transfer { snapshot: dictionary.clone(), reader_count: 1, last_used: Instant::now() }),
        }
        let max_bytes = MAX_COPIES * self.snapshots().map(Dictionary::heap_bytes).max().unwrap_or(0);
        while self.0.len() > MAX_SNAPSHOTS || Dictionary::memory_usage(self.snapshots(), |bytes| bytes) > max_bytes {
            let least_recent = self.0.iter().map(|transfer| transfer.last_used).min();
            self.release_if(|transfer| Some(transfer.last_used) == least_recent);
        }
    }

    pub fn resume(&mut self, version: Version) -> Option<&Dictionary> {
        self.find(version).map(|transfer| &transfer.snapshot)
    }

    pub fn end(&mut self, version: Version) {
        if let Some(transfer) = self.find(version) {
            transfer.reader_count -= 1;
            self.release_if(|transfer| transfer.reader_count == 0);
        }
    }

    pub fn release_idle(&mut self, now: Instant) {
        self.release_if(|transfer| transfer.last_used + IDLE_TIMEOUT <= now);
    }

    /// Releases the snapshots that share less than half of their memory with `current`.
    pub fn release_unshared(&mut self, current: &Dictionary) {
        self.release_if(|Transfer { snapshot, .. }| {
            Dictionary::memory_usage([snapshot, current], |bytes| bytes)
                > current.heap_bytes() + snapshot.heap_bytes() / 2
        });
    }

    /// When the next one becomes idle.
    pub fn get_deadline(&self) -> Option<Instant> {
        self.0.iter().map(|transfer| transfer.last_used + IDLE_TIMEOUT).min()
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Dictionary> {
        self.0.iter().map(|transfer| &transfer.snapshot)
    }

    fn find(&mut self, version: Version) -> Option<&mut Transfer> {
        let transfer = self.0.iter_mut().find(|transfer| transfer.snapshot.version() == version)?;
        transfer.last_used = Instant::now();
        Some(transfer)
    }

    fn release_if(&mut self, is_released: impl Fn(&Transfer) -> bool) {
        self.0.extract_if(.., |transfer| is_released(transfer)).for_each(free_in_background);
    }
}
