//! One multiplexed connection.

use std::any::TypeId;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redis::aio::ConnectionLike;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, Cmd, ConnectionInfo, RedisFuture, Value};
use tokio::time::Instant;

use super::retry::with_timeout;
use crate::error::Result;

/// A write follows a PING unless the connection was seen alive this recently. Writes in a loop then need no PING.
const LIVENESS_LIFETIME: Duration = Duration::from_millis(10);

/// Any of redis-rs's shareable connections, as a trait object.
trait Transport: Send + Sync {
    fn send_command<'a>(&self, command: &'a Cmd, is_asking: bool) -> RedisFuture<'a, Value>;
}

impl<C: ConnectionLike + Clone + Send + Sync + 'static> Transport for C {
    fn send_command<'a>(&self, command: &'a Cmd, is_asking: bool) -> RedisFuture<'a, Value> {
        let mut connection = self.clone();
        Box::pin(async move {
            if !is_asking {
                return connection.req_packed_command(command).await?.extract_error();
            }
            // A pipeline keeps other tasks' requests from coming between the two.
            let mut pipeline = redis::pipe();
            pipeline.cmd("ASKING").add_command(command.clone());
            connection.req_packed_commands(&pipeline, 1, 1).await?.pop().unwrap_or(Value::Nil).extract_error()
        })
    }
}

pub struct Connection {
    transport: Box<dyn Transport>,
    last_seen_alive: Mutex<Instant>,
    #[cfg(feature = "replica")]
    pub db: i64,
    /// Whether redis-rs repeats a request by itself after a lost connection.
    pub resends_requests: bool,
}

impl Connection {
    pub fn new<C: ConnectionLike + Clone + Send + Sync + 'static>(connection: C) -> Self {
        Self {
            #[cfg(feature = "replica")]
            db: connection.get_db(),
            resends_requests: TypeId::of::<C>() == TypeId::of::<ClusterConnection>(),
            transport: Box::new(connection),
            last_seen_alive: Mutex::new(Instant::now()),
        }
    }

    /// Connects without redis-rs's own timeouts, which are too short for a large load.
    pub async fn open(server: ConnectionInfo) -> Result<Arc<Self>> {
        let config = AsyncConnectionConfig::new().set_response_timeout(None).set_connection_timeout(None);
        let connection = redis::Client::open(server)?.get_multiplexed_async_connection_with_config(&config).await?;
        Ok(Arc::new(Self::new(connection)))
    }

    /// With `is_asking`, ASKING precedes the command, as a cluster's ASK redirection requires.
    pub async fn send_command(&self, command: &Cmd, is_asking: bool, timeout: Duration) -> Result<Value> {
        with_timeout(timeout, self.transport.send_command(command, is_asking)).await
    }

    /// Detects a connection that was lost while idle. Its failure on a write would leave the outcome unknown.
    pub async fn check_liveness(&self, timeout: Duration) -> Result<()> {
        if self.lock_last_seen_alive().elapsed() < LIVENESS_LIFETIME {
            return Ok(());
        }
        match self.send_command(&redis::cmd("PING"), false, timeout).await {
            Err(error) if error.needs_new_connection() => Err(error),
            // An error reply, such as NOPERM, proves liveness too.
            _ => Ok(()),
        }
    }

    pub fn record_liveness(&self) {
        *self.lock_last_seen_alive() = Instant::now();
    }

    fn lock_last_seen_alive(&self) -> MutexGuard<'_, Instant> {
        self.last_seen_alive.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
