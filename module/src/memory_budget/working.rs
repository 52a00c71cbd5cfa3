//! The module-wide budget of working memory.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::config;
use crate::metrics::{self, Metric, MetricGuard};

/// Each thread may use this much without waiting, so small scans and merges never queue behind a large load.
pub const UNMETERED_BYTES: usize = 2 << 20;
/// The default limit is `maxmemory` divided by this, which leaves a typical host's spare memory for forks.
const MAXMEMORY_DIVISOR: usize = 4;
const MIN_DEFAULT_LIMIT: usize = 16 << 20;
/// Two loads of several million keywords can run at once.
const LIMIT_WITHOUT_MAXMEMORY: usize = 1 << 30;
/// The change logs and the write IDs may each take the limit divided by this.
const CACHE_DIVISOR: usize = 4;
/// Retained memory and the limit change without a signal, so a waiting thread checks them at this interval.
const RECHECK_INTERVAL: Duration = Duration::from_millis(50);

pub(super) static MAXMEMORY: Metric = Metric::new();
/// Garbage, snapshots in transfer and write IDs. They exist already, so they are counted without waiting.
pub static RETAINED_BYTES: Metric = Metric::new();
static RESERVED_BYTES: Metric = Metric::new();

static QUEUE: Mutex<Queue> = Mutex::new(Queue { next_ticket: 0, served_ticket: 0, holder_count: 0 });
static QUEUE_CHANGED: Condvar = Condvar::new();

/// Large reservations are granted in the order of their tickets, so none starves.
struct Queue {
    next_ticket: u64,
    served_ticket: u64,
    holder_count: usize,
}

pub fn get_working_limit() -> usize {
    match (config::MAX_WORKING_BYTES.get(), MAXMEMORY.get()) {
        (0, 0) => LIMIT_WITHOUT_MAXMEMORY,
        (0, maxmemory) => (maxmemory / MAXMEMORY_DIVISOR).max(MIN_DEFAULT_LIMIT),
        (limit, _) => limit,
    }
}

pub fn get_cache_limit() -> usize {
    get_working_limit() / CACHE_DIVISOR
}

pub fn get_working_bytes() -> usize {
    RESERVED_BYTES.get() + RETAINED_BYTES.get() + metrics::CHANGE_LOG_BYTES.get()
}

pub fn update_peak() {
    metrics::WORKING_BYTES_PEAK.raise_to(get_working_bytes());
}

/// Working memory that one task may use, until this is dropped.
pub struct Reservation {
    bytes: MetricGuard,
    is_queue_holder: bool,
}

impl Reservation {
    /// For the main thread, which cannot wait.
    pub fn force(bytes: usize) -> Self {
        let reservation = Self { bytes: RESERVED_BYTES.add_scoped(bytes), is_queue_holder: false };
        update_peak();
        reservation
    }

    /// Waits until `bytes` fit in the budget. A task that could never fit waits until it is the only large one.
    pub fn acquire(bytes: usize) -> Self {
        if bytes <= UNMETERED_BYTES {
            return Self::force(bytes);
        }
        let mut queue = QUEUE.lock().unwrap_or_else(PoisonError::into_inner);
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        while queue.served_ticket != ticket
            || queue.holder_count > 0 && get_working_bytes().saturating_add(bytes) > get_working_limit()
        {
            queue = QUEUE_CHANGED.wait_timeout(queue, RECHECK_INTERVAL).unwrap_or_else(PoisonError::into_inner).0;
        }
        (queue.served_ticket, queue.holder_count) = (ticket + 1, queue.holder_count + 1);
        QUEUE_CHANGED.notify_all();
        let mut reservation = Self::force(bytes);
        reservation.is_queue_holder = true;
        reservation
    }

    /// Waits until it has at least `bytes`. It gives up its part first, so two growing tasks cannot deadlock.
    pub fn grow_to(&mut self, bytes: usize) {
        if bytes > self.bytes.get() {
            *self = Self::force(0);
            *self = Self::acquire(bytes);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.bytes.set(0);
        if self.is_queue_holder {
            QUEUE.lock().unwrap_or_else(PoisonError::into_inner).holder_count -= 1;
            QUEUE_CHANGED.notify_all();
        }
    }
}
