//! The connections to one server. Each is opened on first use, and again after it fails.

use std::sync::Arc;
use std::time::Duration;

use redis::{Cmd, ConnectionAddr, ConnectionInfo, FromRedisValue};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::retry::{Backoff, with_timeout};
use super::transport::Connection;
use crate::error::{Error, Result};

/// Requests above this size use a separate connection, to avoid head-of-line blocking.
const LARGE_REQUEST_BYTES: usize = 128 << 10;

/// The purpose of a request. Slow kinds do not share a connection with fast ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    Read,
    Write,
    /// A replica's version check.
    #[cfg(feature = "replica")]
    Poll,
    /// A replica's download of deltas or a snapshot.
    #[cfg(feature = "replica")]
    Transfer,
}

pub struct Node {
    pub server: ConnectionInfo,
    commands: CachedConnection,
    large_commands: CachedConnection,
    #[cfg(feature = "replica")]
    polls: CachedConnection,
    #[cfg(feature = "replica")]
    transfers: CachedConnection,
}

impl Node {
    pub fn new(server: ConnectionInfo) -> Arc<Self> {
        Arc::new(Self {
            server,
            commands: CachedConnection::default(),
            large_commands: CachedConnection::default(),
            #[cfg(feature = "replica")]
            polls: CachedConnection::default(),
            #[cfg(feature = "replica")]
            transfers: CachedConnection::default(),
        })
    }

    /// Another server with this one's credentials and TLS settings.
    pub fn with_address(&self, new_host: String, new_port: u16) -> ConnectionInfo {
        let mut address = self.server.addr().clone();
        match &mut address {
            ConnectionAddr::TcpTls { host, port, .. } => (*host, *port) = (new_host, new_port),
            _ => address = ConnectionAddr::Tcp(new_host, new_port),
        }
        self.server.clone().set_addr(address)
    }

    pub fn select_connection(&self, kind: RequestKind, request_bytes: usize) -> &CachedConnection {
        match kind {
            RequestKind::Read | RequestKind::Write if request_bytes > LARGE_REQUEST_BYTES => &self.large_commands,
            RequestKind::Read | RequestKind::Write => &self.commands,
            #[cfg(feature = "replica")]
            RequestKind::Poll => &self.polls,
            #[cfg(feature = "replica")]
            RequestKind::Transfer => &self.transfers,
        }
    }

    /// Sends one small request about the topology.
    pub async fn query_topology<T: FromRedisValue>(&self, command: &Cmd, timeout: Duration) -> Result<T> {
        // A poll connection is never blocked by a slow scan.
        #[cfg(feature = "replica")]
        let cache = &self.polls;
        #[cfg(not(feature = "replica"))]
        let cache = &self.commands;
        let connection = cache.get_or_connect(&self.server, timeout).await?;
        let reply = connection.send_command(command, false, timeout).await;
        if reply.as_ref().is_err_and(Error::needs_new_connection) {
            cache.discard_connection(&connection).await;
        }
        Ok(redis::from_redis_value(reply?)?)
    }
}

/// A connection that all tasks share.
#[derive(Default)]
pub struct CachedConnection(Mutex<CacheState>);

#[derive(Default)]
struct CacheState {
    connection: Option<Arc<Connection>>,
    backoff: Backoff,
    /// The error of the last attempt to connect, which every caller gets until the time of the next attempt.
    last_error: Option<(Error, Instant)>,
}

impl CachedConnection {
    pub async fn get_or_connect(&self, server: &ConnectionInfo, timeout: Duration) -> Result<Arc<Connection>> {
        let mut state = self.0.lock().await;
        match &*state {
            CacheState { connection: Some(connection), .. } => return Ok(Arc::clone(connection)),
            CacheState { last_error: Some((error, retry_time)), .. } if Instant::now() < *retry_time => {
                return Err(error.clone());
            }
            _ => {}
        }
        let result = with_timeout(timeout, Box::pin(Connection::open(server.clone()))).await;
        match &result {
            Ok(connection) => *state = CacheState { connection: Some(Arc::clone(connection)), ..CacheState::default() },
            Err(error) => {
                tracing::debug!(%error, server = %server.addr(), "cannot connect");
                state.last_error = Some((error.clone(), Instant::now() + state.backoff.next_delay()));
            }
        }
        result
    }

    /// Drops a failed connection, unless another task has replaced it already.
    pub async fn discard_connection(&self, failed: &Arc<Connection>) {
        self.0.lock().await.connection.take_if(|connection| Arc::ptr_eq(connection, failed));
    }
}
