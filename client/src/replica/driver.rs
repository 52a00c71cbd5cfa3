//! The task that runs the syncs that the state machine requests, one at a time, and merges the local segments.

use std::sync::Arc;
use std::time::Instant;

use acor_engine::{MergeSchedule, Merged};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;

use super::clock::MonotonicTime;
use super::freshness::{DriverAction, SyncOutcome};
use super::shared::{Shared, State};
use super::snapshot::Snapshot;
use super::sync_request::SyncSource;
use super::transfer::{Transfer, TransferMethod, synchronize_dictionary};
use crate::connection::Backoff;
use crate::error::Error;
use crate::read::local::LocalDictionary;

pub struct Driver {
    source: SyncSource,
    shared: Arc<Shared>,
    /// `None` unless the last sync failed.
    backoff: Option<Backoff>,
    merges: JoinSet<Merged>,
    merge_schedule: MergeSchedule,
}

impl Driver {
    pub fn new(source: SyncSource, shared: Arc<Shared>) -> Self {
        Self { source, shared, backoff: None, merges: JoinSet::new(), merge_schedule: MergeSchedule::default() }
    }

    pub async fn run(mut self) {
        loop {
            while let Some(Ok(merged)) = self.merges.try_join_next() {
                self.install_merge(merged);
            }
            let merge_deadline = self.start_merge();
            match self.shared.update_state(|state, now| state.freshness.next_action(now)) {
                DriverAction::Sync => self.run_sync().await,
                DriverAction::WaitUntil(deadline) => tokio::select! {
                    () = self.shared.driver_wakeup.notified() => {}
                    () = sleep(deadline.min(merge_deadline) - MonotonicTime::now()) => {}
                    Some(Ok(merged)) = self.merges.join_next() => self.install_merge(merged),
                },
            }
        }
    }

    async fn run_sync(&mut self) {
        let (dictionary, mut is_outdated) = (self.get_dictionary(), false);
        let result = async {
            let reply = self.source.poll_version(dictionary.version()).await?;
            is_outdated = reply.server_version != dictionary.version();
            if !is_outdated {
                return Ok(None);
            }
            self.shared.update_state(|state, now| state.freshness.record_version_mismatch(now));
            synchronize_dictionary(&self.source, (*dictionary).clone(), reply).await.map(Some)
        };
        let result = result.await;

        self.shared.update_state(|state, now| match result {
            Ok(transfer) => {
                if let Some(Transfer { dictionary, method }) = transfer {
                    state.snapshot = Snapshot(Arc::new(dictionary));
                    record_transfer(state, method);
                }
                self.backoff = None;
                state.freshness.finish_sync(SyncOutcome::Validated, now, Default::default());
            }
            Err(error) => {
                let outcome = record_failure(state, error, is_outdated, self.backoff.is_none());
                state.freshness.finish_sync(outcome, now, self.backoff.get_or_insert_default().next_delay());
            }
        });
        self.shared.notify_sync_ended();
    }

    fn get_dictionary(&self) -> Arc<LocalDictionary> {
        Arc::clone(&self.shared.view.load().snapshot.0)
    }

    /// Starts the merge that the engine's policy selects, if any. Returns when to consult the policy again.
    fn start_merge(&mut self) -> MonotonicTime {
        let (dictionary, now) = (self.get_dictionary(), Instant::now());
        if let Some(merge) = dictionary.select_merge(&mut self.merge_schedule, now, usize::MAX) {
            self.merges.spawn_blocking(|| merge.run());
        }
        let deadline = dictionary.get_merge_deadline(&self.merge_schedule);
        deadline.map_or(MonotonicTime::MAX, |deadline| MonotonicTime::now() + (deadline - now))
    }

    fn install_merge(&self, merged: Merged) {
        let mut dictionary = (*self.get_dictionary()).clone();
        dictionary.install(&merged);
        self.shared.update_state(|state, _| state.snapshot = Snapshot(Arc::new(dictionary)));
        // It owns the replaced segments, which take long to free.
        spawn_blocking(move || drop(merged));
    }
}

pub fn record_transfer(state: &mut State, method: TransferMethod) {
    let version = state.snapshot.0.version();
    match method {
        TransferMethod::Snapshot { duration } => {
            tracing::info!(%version, entries = state.snapshot.count(), ?duration, "loaded a snapshot");
            state.stats.rebuilds += 1;
            state.stats.rebuild_duration = duration;
        }
        TransferMethod::Deltas { chunk_count } => {
            tracing::debug!(%version, chunk_count, "applied deltas");
            state.stats.deltas_applied += chunk_count as u64;
        }
    }
}

fn record_failure(state: &mut State, error: Error, is_outdated: bool, is_first_failure: bool) -> SyncOutcome {
    let is_invalid = is_outdated
        || matches!(error, Error::NoDictionary | Error::WrongType | Error::NoModule | Error::Incompatible(_));
    if is_first_failure {
        tracing::warn!(%error, is_invalid, "cannot validate the replica");
    } else {
        tracing::debug!(%error, is_invalid, "still cannot validate the replica");
    }
    state.last_error = Some(error);
    if is_invalid {
        state.stats.reload_failures += 1;
        SyncOutcome::ReloadFailed
    } else {
        state.stats.poll_failures += 1;
        SyncOutcome::PollFailed
    }
}
