//! The state that a replica's readers, writers, driver and subscriber share.
//!
//! Every event goes to the state machine under one lock. The result is published to readers, which take no lock.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use acor_protocol::notification::Notification;
use acor_protocol::write_id;
use arc_swap::ArcSwap;
use tokio::sync::{Notify, watch};

use super::clock::MonotonicTime;
use super::config::ReplicaConfig;
use super::freshness::{Freshness, Miss, MissAction};
use super::pending_writes::PendingWriteIds;
use super::snapshot::Snapshot;
use super::stats::{ReadCounters, Stats};
use super::subscriptions::{Signal, SignalHandler, Subscription};
use crate::connection::with_timeout;
use crate::error::{Error, Result};

/// What readers load.
pub struct View {
    pub snapshot: Snapshot,
    pub valid_until: MonotonicTime,
}

pub struct State {
    pub freshness: Freshness,
    pub snapshot: Snapshot,
    pub pending_writes: PendingWriteIds,
    pub stats: Stats,
    /// The error of the last failed sync.
    pub last_error: Option<Error>,
}

pub struct Shared {
    config: ReplicaConfig,
    db: i64,
    state: Mutex<State>,
    pub view: ArcSwap<View>,
    pub counters: ReadCounters,
    /// Tells the driver that a sync may be due.
    pub driver_wakeup: Notify,
    /// Tells tasks that a sync has ended.
    sync_ended: watch::Sender<()>,
    /// The same for blocked threads.
    sync_ended_condvar: Condvar,
}

impl Shared {
    pub fn new(config: ReplicaConfig, db: i64, snapshot: Snapshot, validated: MonotonicTime) -> Self {
        let freshness = Freshness::new(config, validated);
        let view = ArcSwap::from_pointee(View { snapshot: snapshot.clone(), valid_until: freshness.get_valid_until() });
        let (pending_writes, stats, counters, driver_wakeup, sync_ended, sync_ended_condvar) = Default::default();
        let state = Mutex::new(State { freshness, snapshot, pending_writes, stats, last_error: None });
        Self { config, db, state, view, counters, driver_wakeup, sync_ended, sync_ended_condvar }
    }

    pub fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and publishes the result. The time is read under the lock, so that events keep their order.
    pub fn update_state<T>(&self, update: impl FnOnce(&mut State, MonotonicTime) -> T) -> T {
        let mut state = self.lock_state();
        let result = update(&mut state, MonotonicTime::now());
        let (view, valid_until) = (self.view.load(), state.freshness.get_valid_until());
        if view.valid_until != valid_until || !Arc::ptr_eq(&view.snapshot.0, &state.snapshot.0) {
            self.view.store(Arc::new(View { snapshot: state.snapshot.clone(), valid_until }));
        }
        result
    }

    pub fn record_miss(&self) -> Miss {
        self.update_state(|state, now| {
            state.stats.misses += 1;
            state.freshness.create_miss(now)
        })
    }

    pub fn subscribe_to_syncs(&self) -> watch::Receiver<()> {
        self.sync_ended.subscribe()
    }

    pub fn notify_sync_ended(&self) {
        self.sync_ended.send_replace(());
        self.sync_ended_condvar.notify_all();
    }

    /// Waits for a sync that serves the miss. The driver runs it, so cancelling this future does not stop it.
    pub async fn wait_for_sync(&self, miss: Miss) -> Result<Snapshot> {
        let mut syncs = self.subscribe_to_syncs();
        let wait = async {
            loop {
                if let Some(result) = self.poll_miss(&mut self.lock_state(), miss) {
                    return result;
                }
                syncs.changed().await.expect("the sender is in `self`");
            }
        };
        with_timeout(self.config.miss_timeout, wait).await
    }

    /// The same for a thread. It uses no runtime, so it times out even if the replica's runtime is not running.
    pub fn block_until_sync(&self, miss: Miss) -> Result<Snapshot> {
        let mut result = None;
        let is_pending = |state: &mut State| {
            result = self.poll_miss(state, miss);
            result.is_none()
        };
        drop(self.sync_ended_condvar.wait_timeout_while(self.lock_state(), self.config.miss_timeout, is_pending));
        result.unwrap_or(Err(Error::Timeout))
    }

    fn poll_miss(&self, state: &mut State, miss: Miss) -> Option<Result<Snapshot>> {
        match state.freshness.resolve_miss(miss) {
            MissAction::Serve => Some(Ok(state.snapshot.clone())),
            MissAction::Fail => state.last_error.clone().map(Err),
            MissAction::Wait => {
                self.driver_wakeup.notify_one();
                None
            }
        }
    }

    pub fn get_stats(&self) -> Stats {
        let state = self.lock_state();
        let age = MonotonicTime::now() - state.freshness.get_validation_time();
        let mut stats = Stats { version: state.snapshot.version(), age, ..state.stats.clone() };
        self.counters.add_totals(&mut stats);
        stats
    }

    fn should_invalidate(&self, notification: &Notification<'_>, state: &mut State, now: MonotonicTime) -> bool {
        if !notification.applies_to(self.db) {
            return false;
        }
        if state.pending_writes.take_id(notification.id, now) {
            state.stats.echoes_skipped += 1;
            return false;
        }
        state.stats.invalidation_lag = write_id::get_age(notification.id).or(state.stats.invalidation_lag);
        true
    }
}

impl SignalHandler for Shared {
    /// Every signal invalidates, except a well-formed notification of an own write or of another database.
    fn handle_signal(&self, signal: Signal<'_>) {
        self.update_state(|state, now| {
            let should_invalidate = match signal {
                Signal::Notification(message) => Notification::parse(message)
                    .is_none_or(|notification| self.should_invalidate(&notification, state, now)),
                Signal::KeyspaceEvent => true,
                Signal::Subscription(subscription) => {
                    state.stats.subscription = subscription;
                    // Even if notifications are denied, keyspace events may have just started to arrive.
                    subscription != Subscription::Down
                }
            };
            if should_invalidate {
                state.freshness.invalidate(now);
                self.driver_wakeup.notify_one();
            }
        });
    }
}

/// Guards a write through the replica. However it ends, cancellation included, the next read waits for a later sync.
pub struct OwnWriteGuard<'a> {
    shared: &'a Shared,
    id: &'a str,
    pub is_acknowledged: bool,
}

impl<'a> OwnWriteGuard<'a> {
    pub fn new(shared: &'a Shared, id: &'a str) -> Self {
        shared.update_state(|state, now| state.pending_writes.insert_id(id, now));
        Self { shared, id, is_acknowledged: false }
    }
}

impl Drop for OwnWriteGuard<'_> {
    fn drop(&mut self) {
        self.shared.update_state(|state, now| {
            // An unacknowledged write may commit after the next sync, so its notification must invalidate the replica.
            if !self.is_acknowledged {
                state.pending_writes.take_id(self.id, now);
            }
            state.freshness.record_own_write(now);
        });
        self.shared.driver_wakeup.notify_one();
    }
}
