//! Sends requests, follows redirections and retries.

use std::sync::Arc;
use std::time::Instant;

use acor_protocol::tokens::error_code;
use redis::{Cmd, FromRedisValue, Value};

use super::node::{Node, RequestKind};
use super::resend::ResendState;
use super::retry::RetryWindow;
use super::settings::Settings;
use super::topology::Topology;
use super::transport::Connection;
use crate::commands::{self, iterate_arguments};
use crate::error::{Error, Result};

/// Enough for a MOVED and then an ASK. Further redirections are retried with backoff.
const MAX_REDIRECTS: usize = 2;

enum Route {
    Managed(Topology),
    /// The user's own connection.
    Borrowed(Connection),
}

pub struct ConnectionManager {
    route: Route,
    pub settings: Settings,
}

/// One attempt at a request.
struct Attempt<'a> {
    kind: RequestKind,
    command: &'a Cmd,
    request_bytes: usize,
    /// For a write: when it was last handed to a connection.
    sent: Option<Instant>,
}

impl<'a> Attempt<'a> {
    fn new(kind: RequestKind, command: &'a Cmd) -> Self {
        Self { kind, command, request_bytes: iterate_arguments(command).map(<[u8]>::len).sum(), sent: None }
    }

    fn get_key(&self) -> &'a [u8] {
        iterate_arguments(self.command).nth(1).unwrap_or_default()
    }
}

impl ConnectionManager {
    pub fn new(topology: Topology, settings: Settings) -> Self {
        Self { route: Route::Managed(topology), settings }
    }

    pub fn from_connection(connection: Connection) -> Self {
        Self { route: Route::Borrowed(connection), settings: Settings::default() }
    }

    /// `None` for a borrowed connection, which does not expose its address.
    pub fn get_topology(&self) -> Option<&Topology> {
        if let Route::Managed(topology) = &self.route { Some(topology) } else { None }
    }

    #[cfg(feature = "replica")]
    pub fn get_db(&self) -> i64 {
        match &self.route {
            Route::Managed(topology) => topology.get_db(),
            Route::Borrowed(connection) => connection.db,
        }
    }

    /// Connects now, so that a wrong address or password is reported at once.
    pub async fn check_connection(&self) -> Result<()> {
        match self.get_topology() {
            Some(Topology::Cluster(cluster)) => cluster.refresh_slot_map().await,
            Some(topology) => {
                let node = topology.get_primary(RequestKind::Read, b"").await?;
                let cache = node.select_connection(RequestKind::Read, 0);
                cache.get_or_connect(&node.server, self.settings.timeout).await.map(drop)
            }
            None => Ok(()),
        }
    }

    /// Repeats an idempotent operation while `is_retryable` accepts its transient error, for at most the timeout.
    pub async fn retry_operation<T, F: Future<Output = Result<T>>>(
        &self,
        mut operation: impl FnMut() -> F,
        is_retryable: impl Fn(&Error) -> bool,
    ) -> Result<T> {
        let mut retries = RetryWindow::default();
        loop {
            match operation().await {
                // The user's connection has its own timeout, which a retry would defeat.
                Err(Error::Timeout) if self.get_topology().is_none() => return Err(Error::Timeout),
                Err(error) if is_retryable(&error) => retries.wait_for_retry(error, self.settings.timeout).await?,
                result => return result,
            }
        }
    }

    /// Sends an idempotent request, with retries.
    pub async fn send_request(&self, kind: RequestKind, command: &Cmd) -> Result<Value> {
        self.retry_operation(|| self.send_once(kind, command, Ok), Error::is_transient).await
    }

    /// Sends a request without retries. `parse_reply` may find that the reply came from the wrong server.
    pub async fn send_once<T>(
        &self,
        kind: RequestKind,
        command: &Cmd,
        parse_reply: impl Fn(Value) -> Result<T>,
    ) -> Result<T> {
        self.run_attempt(&mut Attempt::new(kind, command), parse_reply).await
    }

    /// Sends a write whose first option is `ID`, with retries. It is applied at most once.
    pub async fn send_write<T: FromRedisValue>(&self, write: &Cmd) -> Result<T> {
        let (mut resend, mut retries) = (ResendState::default(), RetryWindow::default());
        if matches!(&self.route, Route::Borrowed(connection) if connection.resends_requests) {
            // Any attempt may be duplicated, so each is sent as a resend. A cluster refuses one for a missing key.
            let version_request = commands::version(Attempt::new(RequestKind::Write, write).get_key());
            if !matches!(self.send_once(RequestKind::Read, &version_request, Ok).await, Ok(Value::Nil)) {
                resend.record_unknown_outcome(Instant::now());
            }
        }
        loop {
            let command = resend.build_command(write);
            let mut attempt = Attempt::new(RequestKind::Write, &command);
            let error = match self.run_attempt(&mut attempt, Ok).await {
                Ok(reply) => return Ok(redis::from_redis_value(reply)?),
                Err(Error::Redis(error)) if error.code() == Some(error_code::UNKNOWNID) => {
                    resend.handle_unknown_id(error.detail().unwrap_or_default(), Instant::now())?;
                    continue;
                }
                Err(error) => error,
            };
            if let Some(sent) = attempt.sent.filter(|_| error.leaves_outcome_unknown()) {
                resend.record_unknown_outcome(sent);
            }
            let mut retry_duration = self.settings.timeout;
            if matches!((&self.route, &error), (Route::Borrowed(_), Error::Timeout)) {
                retry_duration = self.settings.get_reply_timeout(attempt.request_bytes);
                let drained = tokio::time::timeout(retry_duration, self.drain_connection(attempt.get_key())).await;
                drained.map_err(|_| Error::Timeout)?;
            }
            retries.wait_for_retry(error, retry_duration).await.map_err(|error| resend.convert_final_error(error))?;
        }
    }

    /// A borrowed connection has timed out on a write that the server is still running. A cheap request queued behind
    /// the write completes after it, and a resend then gets the stored reply at once.
    async fn drain_connection(&self, key: &[u8]) {
        let probe = commands::version(key);
        while matches!(self.send_once(RequestKind::Read, &probe, Ok).await, Err(Error::Timeout)) {}
    }

    async fn run_attempt<T>(&self, attempt: &mut Attempt<'_>, parse_reply: impl Fn(Value) -> Result<T>) -> Result<T> {
        let topology = match &self.route {
            Route::Managed(topology) => topology,
            Route::Borrowed(connection) => {
                attempt.sent = Some(Instant::now());
                let timeout = self.settings.get_reply_timeout(attempt.request_bytes);
                return connection.send_command(attempt.command, false, timeout).await.and_then(parse_reply);
            }
        };
        let mut node = topology.get_primary(attempt.kind, attempt.get_key()).await?;
        let mut result = self.send_to_node(&node, attempt, false, &parse_reply).await;
        let Topology::Cluster(cluster) = topology else { return result };
        for redirect_count in 0.. {
            let Err(error) = &result else { break };
            let is_asking = error.has_code(&["ASK"]);
            if error.needs_new_connection() || error.has_code(&["MOVED", "CLUSTERDOWN"]) {
                cluster.invalidate_slot_map();
            }
            let Error::Redis(error) = error else { break };
            let Some(target) = cluster.get_redirect_target(&node, error).filter(|_| redirect_count < MAX_REDIRECTS)
            else {
                break;
            };
            node = target;
            result = Box::pin(self.send_to_node(&node, attempt, is_asking, &parse_reply)).await;
        }
        result
    }

    async fn send_to_node<T>(
        &self,
        node: &Arc<Node>,
        attempt: &mut Attempt<'_>,
        is_asking: bool,
        parse_reply: impl Fn(Value) -> Result<T>,
    ) -> Result<T> {
        attempt.sent = None;
        let cache = node.select_connection(attempt.kind, attempt.request_bytes);
        let connection = cache.get_or_connect(&node.server, self.settings.timeout).await?;
        let timeout = self.settings.get_reply_timeout(attempt.request_bytes);
        let exchange = async {
            if attempt.kind != RequestKind::Write {
                return connection.send_command(attempt.command, is_asking, timeout).await;
            }
            connection.check_liveness(timeout).await?;
            attempt.sent = Some(Instant::now());
            connection.send_command(attempt.command, is_asking, timeout).await.inspect(|_| connection.record_liveness())
        };
        let result = exchange.await.and_then(parse_reply);
        if result.as_ref().is_err_and(Error::needs_new_connection) {
            cache.discard_connection(&connection).await;
        }
        result
    }
}
