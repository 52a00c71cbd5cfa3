//! The replica's public interface.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::clock::MonotonicTime;
use super::config::ReplicaConfig;
use super::driver::{Driver, record_transfer};
use super::freshness::Freshness;
use super::shared::{OwnWriteGuard, Shared};
use super::snapshot::{Snapshot, run_operation};
use super::stats::Stats;
use super::subscriptions::{Registration, SubscriptionManager};
use super::sync_request::SyncSource;
use super::transfer::{Transfer, fetch_snapshot};
use crate::batch::{Batch, Load};
use crate::connection::ConnectionManager;
use crate::error::{Error, Result};
use crate::read::local::ScanCounts;
use crate::read::methods::{define_async_methods, with_lookup_methods, with_scan_methods};
use crate::read::operations::Operation;
use crate::read::{Executor, Group, Reader, Scanner};
use crate::replies::Summary;
use crate::text::Text;
use crate::write_methods::define_write_methods;

/// A copy of a dictionary in this process, with the server's results and no round trip.
///
/// A read is served locally only if the server validated the local version within
/// [`max_staleness`](ReplicaConfig::max_staleness), and no reload has failed since. Otherwise the read waits for a
/// sync, and returns that sync's error if it fails. While the dictionary is deleted, every read is an error.
///
/// Writes go to the server, and the replica's next read sees them. It is cheap to clone, and stops on the last drop.
///
/// ```no_run
/// # async fn moderate(words: acor::Dictionary) -> acor::Result<()> {
/// let replica = words.replica(acor::ReplicaConfig::default()).await?;
/// replica.add(["spam"]).await?;
/// assert!(replica.contains("SPAM and eggs").await?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Replica {
    source: SyncSource,
    shared: Arc<Shared>,
    _background: Arc<(AbortOnDropHandle<()>, Registration)>,
}

impl Replica {
    pub(crate) async fn start(
        connections: Arc<ConnectionManager>,
        subscriptions: &SubscriptionManager,
        key: Arc<[u8]>,
        config: ReplicaConfig,
    ) -> Result<Self> {
        config.validate()?;
        let (span, sent) = (tracing::info_span!("replica", key = ?Text::new(&key)), MonotonicTime::now());
        let source = SyncSource { connections, key };
        let Transfer { dictionary, method } =
            source.connections.retry_operation(|| fetch_snapshot(&source), Error::is_transient).await?;
        let shared = Arc::new(Shared::new(config, source.connections.get_db(), Snapshot(Arc::new(dictionary)), sent));
        span.in_scope(|| record_transfer(&mut shared.lock_state(), method));
        let driver = tokio::spawn(Driver::new(source.clone(), Arc::clone(&shared)).run().instrument(span));
        let registration = subscriptions.register_handler(Arc::clone(&source.key), shared.clone());
        Ok(Self { source, shared, _background: Arc::new((AbortOnDropHandle::new(driver), registration)) })
    }

    /// The dictionary's key.
    pub fn key(&self) -> &[u8] {
        &self.source.key
    }

    with_scan_methods!(define_async_methods);
    with_lookup_methods!(define_async_methods);

    /// This replica and `others`, to be scanned as one. They may follow different shards or servers, so unlike on the
    /// server, their versions are not those of one instant.
    pub fn also<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Group<Self> {
        Group::new(self.clone(), others.into_iter().cloned())
    }

    /// The number of entries.
    ///
    /// # Errors
    ///
    /// Those of [`snapshot`](Self::snapshot).
    pub async fn count(&self) -> Result<usize> {
        Reader::count(self).await
    }

    /// A digest of the options and the entries.
    ///
    /// # Errors
    ///
    /// Those of [`snapshot`](Self::snapshot).
    pub async fn version(&self) -> Result<String> {
        Ok(self.snapshot().await?.version())
    }

    /// The valid version, for several reads that must agree, and for streams and threads.
    ///
    /// # Errors
    ///
    /// Those of [`sync`](Self::sync), if the local version is not valid.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        // Otherwise a loop of hits would starve a driver on the same thread.
        tokio::task::coop::consume_budget().await;
        match self.get_valid_snapshot() {
            Some(snapshot) => Ok(snapshot),
            None => Box::pin(self.shared.wait_for_sync(self.shared.record_miss())).await,
        }
    }

    /// [`snapshot`](Self::snapshot) for non-async code. It blocks the thread only if a sync is needed.
    ///
    /// The runtime on which the replica was created must be running on another thread.
    ///
    /// ```no_run
    /// fn redact_line(secrets: &acor::Replica, line: &str) -> acor::Result<String> {
    ///     secrets.blocking_snapshot()?.mask(line)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`snapshot`](Self::snapshot).
    pub fn blocking_snapshot(&self) -> Result<Snapshot> {
        self.get_valid_snapshot().map_or_else(|| self.shared.block_until_sync(self.shared.record_miss()), Ok)
    }

    /// The last version that the server validated, and how long ago that was. It is for failing open: it may be
    /// stale, or deleted.
    pub fn last_good_snapshot(&self) -> (Snapshot, Duration) {
        let state = self.shared.lock_state();
        (state.snapshot.clone(), MonotonicTime::now() - state.freshness.get_validation_time())
    }

    /// Syncs now. The result has every write that was acknowledged, to any client, before this call.
    ///
    /// # Errors
    ///
    /// [`Error::NoDictionary`] if the dictionary is deleted, [`Error::Timeout`] after
    /// [`miss_timeout`](ReplicaConfig::miss_timeout), or whatever made the sync fail.
    pub async fn sync(&self) -> Result<Snapshot> {
        self.shared.wait_for_sync(Freshness::force_miss(MonotonicTime::now())).await
    }

    /// Waits until the dictionary differs from `seen`.
    ///
    /// # Errors
    ///
    /// If the dictionary is deleted, or cannot be reloaded.
    pub async fn changed(&self, seen: &Snapshot) -> Result<Snapshot> {
        let (mut syncs, seen_version) = (self.shared.subscribe_to_syncs(), seen.0.version());
        let may_differ = || {
            let state = self.shared.lock_state();
            state.snapshot.0.version() != seen_version || state.freshness.has_failed_reload()
        };
        loop {
            if may_differ()
                && let snapshot = self.snapshot().await?
                && snapshot.0.version() != seen_version
            {
                return Ok(snapshot);
            }
            syncs.changed().await.expect("the sender is in `self`");
        }
    }

    /// Its counters and state. This does no I/O.
    pub fn stats(&self) -> Stats {
        self.shared.get_stats()
    }

    define_write_methods!();

    async fn send_write(&self, id: &str, command: redis::Cmd) -> Result<Summary> {
        let mut guard = OwnWriteGuard::new(&self.shared, id);
        self.source.connections.send_write(&command).await.inspect(|_| guard.is_acknowledged = true)
    }

    pub(super) fn record_scans(&self, counts: &ScanCounts) {
        self.shared.counters.record_read(false, counts);
    }

    fn get_valid_snapshot(&self) -> Option<Snapshot> {
        let view = self.shared.view.load();
        view.valid_until.is_in_future().then(|| {
            self.shared.counters.record_read(true, &ScanCounts::default());
            view.snapshot.clone()
        })
    }

    #[inline]
    fn execute_on<O: Operation>(&self, snapshot: &Snapshot, operation: &O, is_hit: bool) -> Result<O::Output> {
        let (result, counts) = run_operation(std::slice::from_ref(snapshot), operation);
        self.shared.counters.record_read(is_hit, &counts);
        result
    }
}

impl Executor for Replica {
    /// A hit borrows the snapshot, since cloning it would make threads contend for its reference count.
    #[inline]
    async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output> {
        tokio::task::coop::consume_budget().await;
        {
            let view = self.shared.view.load();
            if view.valid_until.is_in_future() {
                return self.execute_on(&view.snapshot, &operation, true);
            }
        }
        let snapshot = Box::pin(self.shared.wait_for_sync(self.shared.record_miss())).await?;
        self.execute_on(&snapshot, &operation, false)
    }
}

impl Scanner for Replica {}
impl Reader for Replica {}

impl fmt::Debug for Replica {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Replica").field(&Text::new(self.key())).finish()
    }
}
