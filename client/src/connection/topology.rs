//! Which server is the primary for a key.

#[cfg(feature = "replica")]
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::cluster::Cluster;
use super::node::{Node, RequestKind};
use super::sentinel::Sentinels;
use crate::error::Result;

/// How long a read may rely on Sentinel's last reply. Writes and replicas query it each time.
const SENTINEL_CACHE_LIFETIME: Duration = Duration::from_millis(100);

pub enum Topology {
    Standalone(Arc<Node>),
    Sentinel(Box<Sentinels>),
    Cluster(Cluster),
}

impl Topology {
    pub async fn get_primary(&self, kind: RequestKind, key: &[u8]) -> Result<Arc<Node>> {
        match self {
            Self::Standalone(node) => Ok(Arc::clone(node)),
            Self::Cluster(cluster) => cluster.get_primary(key).await,
            Self::Sentinel(sentinels) => {
                let max_age = if kind == RequestKind::Read { SENTINEL_CACHE_LIFETIME } else { Duration::ZERO };
                Box::pin(sentinels.get_primary(max_age)).await
            }
        }
    }
}

#[cfg(feature = "replica")]
impl Topology {
    pub fn get_db(&self) -> i64 {
        match self {
            Self::Standalone(node) => node.server.redis_settings().db(),
            Self::Sentinel(sentinels) => sentinels.primary_settings.db(),
            Self::Cluster(cluster) => cluster.get_db(),
        }
    }

    /// Looks up the present primary of each key. Keyspace events are published only there.
    pub async fn group_keys_by_primary(
        &self,
        keys: BTreeSet<Arc<[u8]>>,
    ) -> Result<Vec<(Arc<Node>, BTreeSet<Arc<[u8]>>)>> {
        let Self::Cluster(cluster) = self else {
            return Ok(vec![(self.get_primary(RequestKind::Poll, b"").await?, keys)]);
        };
        cluster.refresh_slot_map().await?;
        let mut groups = HashMap::new();
        for key in keys {
            if let Some(primary) = cluster.find_primary(&key) {
                let address = primary.server.addr().to_string();
                groups.entry(address).or_insert_with(|| (primary, BTreeSet::new())).1.insert(key);
            }
        }
        Ok(groups.into_values().collect())
    }
}
