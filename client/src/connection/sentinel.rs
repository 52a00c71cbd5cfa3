//! Asks Sentinel for the primary's address.
//!
//! redis-rs asks only when it connects, and reads a list that names the old primary until a failover has ended. Until
//! then the old primary accepts writes and reports the primary role.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redis::{ConnectionInfo, RedisConnectionInfo};
use tokio::time::Instant;

use super::node::Node;
use crate::error::{Error, Result};

/// Short, because the next Sentinel can give the same reply.
const SENTINEL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Sentinels {
    sentinels: Vec<Arc<Node>>,
    /// The index of the Sentinel that replied last.
    preferred_index: AtomicUsize,
    primary_name: String,
    pub primary_settings: RedisConnectionInfo,
    /// The primary, and when the request that named it was sent.
    cached_primary: Mutex<Option<(Arc<Node>, Instant)>>,
}

impl Sentinels {
    pub fn new(sentinels: Vec<ConnectionInfo>, primary_name: &str, primary_settings: RedisConnectionInfo) -> Self {
        Self {
            sentinels: sentinels.into_iter().map(Node::new).collect(),
            preferred_index: 0.into(),
            primary_name: primary_name.into(),
            primary_settings,
            cached_primary: Mutex::default(),
        }
    }

    /// The primary, as a Sentinel named it at most `max_age` ago.
    pub async fn get_primary(&self, max_age: Duration) -> Result<Arc<Node>> {
        if let Some((primary, request_time)) = &*self.lock_cached_primary()
            && request_time.elapsed() < max_age
        {
            return Ok(Arc::clone(primary));
        }
        let (first_index, request_time) = (self.preferred_index.load(Relaxed), Instant::now());
        let mut last_error = Error::Timeout;
        for index in (first_index..self.sentinels.len()).chain(0..first_index) {
            match self.query_sentinel(&self.sentinels[index]).await {
                Ok(server) => {
                    self.preferred_index.store(index, Relaxed);
                    let mut cached = self.lock_cached_primary();
                    let unchanged =
                        cached.take().map(|(node, _)| node).filter(|node| node.server.addr() == server.addr());
                    let primary = unchanged.unwrap_or_else(|| Node::new(server));
                    *cached = Some((Arc::clone(&primary), request_time));
                    return Ok(primary);
                }
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    async fn query_sentinel(&self, sentinel: &Node) -> Result<ConnectionInfo> {
        let command = redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&self.primary_name).take();
        let address: Option<(String, u16)> = sentinel.query_topology(&command, SENTINEL_TIMEOUT).await?;
        let (host, port) = address
            .ok_or_else(|| Error::Invalid(format!("Sentinel monitors no primary named {:?}", self.primary_name)))?;
        Ok(sentinel.with_address(host, port).set_redis_settings(self.primary_settings.clone()))
    }

    fn lock_cached_primary(&self) -> MutexGuard<'_, Option<(Arc<Node>, Instant)>> {
        self.cached_primary.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
