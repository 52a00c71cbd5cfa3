//! Decides when the local dictionary is valid and when to sync. A state machine without I/O: events and the time go
//! in, and decisions come out.
//!
//! A validation dates from when its request was sent, because the reply proves only that the version was current at
//! some later instant.

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::clock::MonotonicTime;
use super::config::ReplicaConfig;

/// What the driver should do now.
#[derive(Debug, PartialEq, Eq)]
pub enum DriverAction {
    Sync,
    /// Nothing, until this time or the next event.
    WaitUntil(MonotonicTime),
}

/// How a sync ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncOutcome {
    Validated,
    /// The server did not reply. The local version may still be current.
    PollFailed,
    /// The local version is outdated, and could not be resynchronized.
    ReloadFailed,
}

/// A read that could not be served immediately.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    arrived: MonotonicTime,
    /// Only a request that was sent after this can serve it.
    barrier: MonotonicTime,
}

#[derive(Debug, PartialEq, Eq)]
pub enum MissAction {
    Serve,
    Fail,
    Wait,
}

#[derive(Clone, Copy)]
struct Request {
    sent: MonotonicTime,
    /// The time of the invalidation that it resolves.
    invalidation: Option<MonotonicTime>,
}

pub struct Freshness {
    config: ReplicaConfig,
    validated: MonotonicTime,
    /// The time of the earliest invalidation for which no request has been sent.
    invalidation: Option<MonotonicTime>,
    in_flight: Option<Request>,
    last_own_write: MonotonicTime,
    has_failed_reload: bool,
    /// If the last sync failed: when it was sent, and the time before which misses share its error.
    last_failure: Option<(MonotonicTime, MonotonicTime)>,
    next_sync: MonotonicTime,
}

impl Freshness {
    /// `validated` is when the request for the initial snapshot was sent.
    pub fn new(config: ReplicaConfig, validated: MonotonicTime) -> Self {
        Self {
            config,
            validated,
            invalidation: None,
            in_flight: None,
            last_own_write: MonotonicTime::ZERO,
            has_failed_reload: false,
            last_failure: None,
            next_sync: validated.saturating_add(config.poll_interval),
        }
    }

    pub fn get_validation_time(&self) -> MonotonicTime {
        self.validated
    }

    pub fn has_failed_reload(&self) -> bool {
        self.has_failed_reload
    }

    /// Reads that arrive before this are served locally.
    pub fn get_valid_until(&self) -> MonotonicTime {
        if self.validated > self.last_own_write { self.get_fresh_until() } else { MonotonicTime::ZERO }
    }

    /// A signal indicates that the local version may be outdated.
    pub fn invalidate(&mut self, now: MonotonicTime) {
        self.invalidation.get_or_insert(now);
        self.next_sync = MonotonicTime::ZERO;
    }

    /// A write through this replica has ended, in any way.
    pub fn record_own_write(&mut self, now: MonotonicTime) {
        self.last_own_write = now;
        self.next_sync = MonotonicTime::ZERO;
    }

    pub fn create_miss(&self, now: MonotonicTime) -> Miss {
        Miss { arrived: now, barrier: self.last_own_write }
    }

    /// A miss that only a request which is yet to be sent can serve.
    pub fn force_miss(now: MonotonicTime) -> Miss {
        Miss { arrived: now, barrier: now }
    }

    /// Decides how to handle a miss. If it must wait, a sync that can serve it is in flight or due.
    pub fn resolve_miss(&mut self, miss: Miss) -> MissAction {
        let could_serve =
            |sent: MonotonicTime| sent > miss.barrier && sent.saturating_add(self.config.max_staleness) > miss.arrived;
        if self.validated > miss.barrier && self.get_fresh_until() > miss.arrived {
            return MissAction::Serve;
        }
        if self.last_failure.is_some_and(|(sent, ended)| could_serve(sent) && ended > miss.arrived) {
            return MissAction::Fail;
        }
        if !self.in_flight.is_some_and(|request| could_serve(request.sent)) {
            self.next_sync = MonotonicTime::ZERO;
        }
        MissAction::Wait
    }

    /// The driver calls this when no sync is in flight.
    pub fn next_action(&mut self, now: MonotonicTime) -> DriverAction {
        if now < self.next_sync {
            return DriverAction::WaitUntil(self.next_sync);
        }
        self.in_flight = Some(Request { sent: now, invalidation: self.invalidation.take() });
        self.next_sync = now.saturating_add(self.config.poll_interval);
        DriverAction::Sync
    }

    /// The sync in flight has found another version on the server, and continues with the transfer.
    pub fn record_version_mismatch(&mut self, now: MonotonicTime) {
        if let Some(request) = &mut self.in_flight {
            request.invalidation.get_or_insert(now);
        }
    }

    /// `backoff` is how long to wait before trying again, if the sync failed.
    pub fn finish_sync(&mut self, outcome: SyncOutcome, now: MonotonicTime, backoff: Duration) {
        let Some(Request { sent, invalidation }) = self.in_flight.take() else { return };
        if outcome == SyncOutcome::Validated {
            (self.validated, self.has_failed_reload, self.last_failure) = (sent, false, None);
            return;
        }
        self.invalidation = invalidation.into_iter().chain(self.invalidation).min();
        self.has_failed_reload |= outcome == SyncOutcome::ReloadFailed;
        // A reload's error, such as a missing dictionary, may be outdated for a read that arrived after the request.
        self.last_failure = Some((sent, if outcome == SyncOutcome::ReloadFailed { sent } else { now }));
        self.next_sync = self.next_sync.min(now + backoff);
    }

    fn get_fresh_until(&self) -> MonotonicTime {
        if self.has_failed_reload {
            return MonotonicTime::ZERO;
        }
        let invalidations =
            self.invalidation.into_iter().chain(self.in_flight.and_then(|request| request.invalidation));
        let grace_deadlines = invalidations.map(|invalidation| invalidation.saturating_add(self.config.poll_interval));
        grace_deadlines.fold(self.validated.saturating_add(self.config.max_staleness), MonotonicTime::min)
    }
}
