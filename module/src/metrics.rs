//! The counters and gauges in the `acor` section of INFO.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Metric(AtomicUsize);

impl Metric {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: usize) {
        self.0.store(value, Relaxed);
    }

    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn raise_to(&self, value: usize) {
        if value > self.get() {
            self.0.fetch_max(value, Relaxed);
        }
    }

    /// Adds `amount` until the returned guard is dropped.
    pub fn add_scoped(&'static self, amount: usize) -> MetricGuard {
        self.add(amount);
        MetricGuard { metric: self, amount }
    }
}

/// One owner's part of a gauge. A panic cannot leave it counted.
pub struct MetricGuard {
    metric: &'static Metric,
    amount: usize,
}

impl MetricGuard {
    pub fn get(&self) -> usize {
        self.amount
    }

    pub fn set(&mut self, amount: usize) {
        if amount != self.amount {
            self.metric.add(amount.wrapping_sub(self.amount));
            self.amount = amount;
        }
    }
}

impl Drop for MetricGuard {
    fn drop(&mut self) {
        self.set(0);
    }
}

macro_rules! define_metrics {
    ($($metric:ident $name:literal,)*) => {
        $(pub static $metric: Metric = Metric::new();)*
        pub static FIELDS: &[(&CStr, &Metric)] = &[$(($name, &$metric)),*];
    };
}

define_metrics! {
    DICTIONARIES c"dictionaries",
    PENDING_DICTIONARIES c"pending_dictionaries",
    STORED_BYTES c"stored_bytes",
    WORKING_BYTES_PEAK c"working_bytes_peak",
    CHANGE_LOG_BYTES c"change_log_bytes",
    SCANS c"scans",
    BYTES_SCANNED c"bytes_scanned",
    MATCHES c"matches",
    JOBS c"jobs",
    JOB_BYTES c"job_bytes",
    JOBS_STARTED c"jobs_started",
    JOBS_REFUSED c"jobs_refused",
    JOBS_CANCELLED c"jobs_cancelled",
    MERGES c"merges",
    MERGES_STARTED c"merges_started",
    NOTIFICATIONS_PUBLISHED c"notices_published",
    DELTAS_SENT c"deltas_sent",
    SNAPSHOTS_SENT c"snapshots_sent",
    WRITE_IDS c"write_ids",
    WRITE_IDS_EVICTED c"write_ids_evicted",
}
