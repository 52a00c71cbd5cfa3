//! Remembers the results of recent writes by their ID, so that a resend changes nothing.
//!
//! It is separate from the dictionaries: a resend must not restore one that was deleted in between. It also records
//! since when it has seen every write, so that it can refuse a resend whose original it may have missed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;
use std::time::Instant;

use acor_engine::{Summary, Version};
use acor_protocol::write_id::{self, ServerTime};
use xxhash_rust::xxh3::Xxh3Default;

use crate::error::{Error, Result};
use crate::ffi::{self, KeyName, MainThread, MainThreadCell};
use crate::memory_budget::{self, RETAINED_BYTES};
use crate::metrics::{self, MetricGuard};

/// A minute of writes at about 8,000 a second.
const MAX_RESULTS: usize = 500_000;
/// A key, a digest and a result in a B-tree whose nodes are two-thirds full, and an entry in the queue.
const BYTES_PER_RESULT: usize = 144;
/// Keeps a tick short after a burst of writes. The rest expire in later ticks.
const MAX_EXPIRED_PER_TICK: usize = 5_000;

static CLOCK: LazyLock<(u64, Instant)> = LazyLock::new(|| (write_id::generate_random(), Instant::now()));
static CACHE: LazyLock<MainThreadCell<IdempotencyCache>> = LazyLock::new(|| {
    let (results, insertion_order, in_flight, complete_since) = Default::default();
    let retained_bytes = RETAINED_BYTES.add_scoped(0);
    MainThreadCell::new(IdempotencyCache { results, insertion_order, in_flight, complete_since, retained_bytes })
});

/// B-trees, because a hash table this large would stall the server each time it grew. Times are in microseconds.
struct IdempotencyCache {
    /// With the digest of the write's arguments.
    results: BTreeMap<CacheKey, (u64, WriteResult)>,
    insertion_order: VecDeque<(CacheKey, u64)>,
    /// The digest of the arguments, and the number of jobs that have them.
    in_flight: BTreeMap<CacheKey, (u64, usize)>,
    /// Every write with an ID that reached this server's data after this time is in `results`.
    complete_since: u64,
    retained_bytes: MetricGuard,
}

/// A digest of the database, the key and the ID. Two words, since `u128` would double the queue's alignment.
type CacheKey = (u64, u64);

/// What a write's reply says.
#[derive(Clone, Copy)]
pub struct WriteResult {
    pub summary: Summary,
    pub version: Version,
}

/// The argument of RESEND: when the client first sent the write, if it knows that on this server's clock.
#[derive(Clone, Copy)]
pub struct Resend(pub Option<ServerTime>);

#[derive(Clone, Copy)]
pub struct WriteId {
    key: CacheKey,
    arguments_digest: u64,
    resend: Option<Resend>,
}

fn read_clock() -> ServerTime {
    ServerTime { server_id: CLOCK.0, microseconds: CLOCK.1.elapsed().as_micros() as u64 }
}

fn compute_digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u128 {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128()
}

/// Records that the data may now hold writes whose IDs this server never saw: after a start, a load, replication, a
/// migration or a promotion.
pub fn mark_incomplete(main: MainThread) {
    CACHE.borrow_mut(main).complete_since = read_clock().microseconds;
}

pub fn expire_results(main: MainThread) {
    let mut cache = CACHE.borrow_mut(main);
    let cutoff = read_clock().microseconds.saturating_sub(write_id::LIFETIME.as_micros() as u64);
    let expired_count = cache.insertion_order.partition_point(|&(_, time)| time < cutoff);
    let excess_count = cache.insertion_order.len().saturating_sub(get_max_results());
    (0..expired_count.max(excess_count).min(MAX_EXPIRED_PER_TICK)).for_each(|_| cache.evict_oldest());
    let len = cache.insertion_order.len();
    if len < cache.insertion_order.capacity() / 4 {
        cache.insertion_order.shrink_to(2 * len);
    }
    cache.update_metrics();
}

fn get_max_results() -> usize {
    (memory_budget::get_cache_limit() / BYTES_PER_RESULT).clamp(1, MAX_RESULTS)
}

impl WriteId {
    pub fn new<'a>(
        main: MainThread,
        key: KeyName<'_>,
        id: &str,
        command: impl IntoIterator<Item = &'a [u8]>,
        mut resend: Option<Resend>,
    ) -> Self {
        let digest = compute_digest([&key.db.to_le_bytes(), key.name, id.as_bytes()]);
        let key = ((digest >> 64) as u64, digest as u64);
        // The original has not been applied yet, and if it is, its result will be here.
        if resend.is_some() && CACHE.borrow(main).in_flight.contains_key(&key) {
            resend = Some(Resend(Some(read_clock())));
        }
        Self { key, arguments_digest: compute_digest(command) as u64, resend }
    }

    /// The result of the write that has already succeeded with this ID, if one has. `may_have_moved` says that the
    /// key could have been written on another node without a trace here.
    pub fn get_result(self, main: MainThread, may_have_moved: bool) -> Result<Option<WriteResult>> {
        let cache = CACHE.borrow(main);
        let earlier = cache.results.get(&self.key);
        let earlier_digest = earlier.map(|write| write.0).or(cache.in_flight.get(&self.key).map(|write| write.0));
        if earlier_digest.is_some_and(|digest| digest != self.arguments_digest) {
            return Err(Error::Invalid("this ID belongs to a recent write with other arguments".into()));
        }
        if let (None, Some(Resend(first_sent))) = (earlier, self.resend) {
            let is_covered = |time: ServerTime| time.server_id == CLOCK.0 && cache.complete_since < time.microseconds;
            if !first_sent.is_some_and(is_covered) || may_have_moved && earlier_digest.is_none() {
                return Err(Error::UnknownId { now: read_clock() });
            }
        }
        Ok(earlier.map(|write| write.1))
    }

    pub fn insert_result(self, main: MainThread, result: WriteResult) {
        let mut cache = CACHE.borrow_mut(main);
        if cache.insertion_order.len() >= get_max_results() {
            cache.evict_oldest();
            metrics::WRITE_IDS_EVICTED.add(1);
        }
        cache.results.insert(self.key, (self.arguments_digest, result));
        cache.insertion_order.push_back((self.key, read_clock().microseconds));
        cache.update_metrics();
    }

    /// Reserves the ID for these arguments while a job runs.
    pub fn mark_in_flight(self, main: MainThread) -> InFlight {
        CACHE.borrow_mut(main).in_flight.entry(self.key).or_insert((self.arguments_digest, 0)).1 += 1;
        InFlight(self.key)
    }
}

/// Ends the reservation when it is dropped, on any thread.
pub struct InFlight(CacheKey);

impl Drop for InFlight {
    fn drop(&mut self) {
        let key = self.0;
        ffi::run_on_main_thread(move |main| {
            let in_flight = &mut CACHE.borrow_mut(main).in_flight;
            match in_flight.get_mut(&key) {
                Some((_, job_count @ 2..)) => *job_count -= 1,
                _ => drop(in_flight.remove(&key)),
            }
        });
    }
}

impl IdempotencyCache {
    fn evict_oldest(&mut self) {
        if let Some((key, time)) = self.insertion_order.pop_front() {
            self.results.remove(&key);
            self.complete_since = self.complete_since.max(time);
        }
    }

    fn update_metrics(&mut self) {
        metrics::WRITE_IDS.set(self.insertion_order.len());
        self.retained_bytes.set(self.insertion_order.len() * BYTES_PER_RESULT);
        memory_budget::update_peak();
    }
}
