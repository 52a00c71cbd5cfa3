//! Maps a cluster's slots to its primaries.
//!
//! redis-rs's cluster client is not used: it resends a write after a lost connection, which can apply it twice.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redis::cluster_routing::Slot;
use redis::{ConnectionAddr, ConnectionInfo, RedisError, ServerErrorKind, Value, from_redis_value_ref};

use super::node::Node;
use crate::error::{Error, Result};

/// redis-rs computes a key's slot, but does not expose its number.
static SLOT_NUMBERS: LazyLock<HashMap<Slot, u16>> =
    LazyLock::new(|| (0..u16::MAX).map_while(|number| Some((Slot::new(number)?, number))).collect());

pub struct Cluster {
    seed_nodes: Vec<Arc<Node>>,
    slot_map: Mutex<SlotMap>,
    /// Whether the next request must refresh the slot map first.
    is_stale: AtomicBool,
    /// The index of the node to ask first, modulo the node count.
    preferred_index: AtomicUsize,
    query_timeout: Duration,
}

#[derive(Default)]
struct SlotMap {
    /// Sorted by slot.
    primaries: Vec<(RangeInclusive<u16>, Arc<Node>)>,
    /// By address. They serve as further seeds, since the given ones may all leave the cluster.
    discovered_nodes: BTreeMap<String, Arc<Node>>,
}

impl Cluster {
    pub fn new(seed_nodes: Vec<ConnectionInfo>, timeout: Duration) -> Self {
        Self {
            seed_nodes: seed_nodes.into_iter().map(Node::new).collect(),
            slot_map: Mutex::default(),
            is_stale: false.into(),
            preferred_index: 0.into(),
            // A few unreachable nodes must not use up a request's timeout.
            query_timeout: timeout / 4,
        }
    }

    #[cfg(feature = "replica")]
    pub fn get_db(&self) -> i64 {
        self.seed_nodes[0].server.redis_settings().db()
    }

    pub async fn get_primary(&self, key: &[u8]) -> Result<Arc<Node>> {
        // If no node replies, the old map may still be correct.
        if self.is_stale.swap(false, Relaxed)
            && let Err(error) = Box::pin(self.refresh_slot_map()).await
        {
            tracing::debug!(%error, "cannot refresh the slot map");
        }
        self.find_primary(key).ok_or_else(|| {
            self.invalidate_slot_map();
            RedisError::from((ServerErrorKind::ClusterDown.into(), "no primary serves the key's slot")).into()
        })
    }

    pub fn find_primary(&self, key: &[u8]) -> Option<Arc<Node>> {
        let (slot, slot_map) = (SLOT_NUMBERS[&Slot::for_key(key)], self.lock_slot_map());
        let index = slot_map.primaries.partition_point(|(slots, _)| *slots.end() < slot);
        slot_map.primaries.get(index).filter(|(slots, _)| slots.contains(&slot)).map(|(_, node)| Arc::clone(node))
    }

    /// The next refresh starts at another node, since the last one may be partitioned from the rest.
    pub fn invalidate_slot_map(&self) {
        if !self.is_stale.swap(true, Relaxed) {
            self.preferred_index.fetch_add(1, Relaxed);
        }
    }

    /// The node that a MOVED or ASK error from `origin` names.
    pub fn get_redirect_target(&self, origin: &Node, error: &RedisError) -> Option<Arc<Node>> {
        let (host, port) = error.redirect_node()?.0.rsplit_once(':')?;
        let server = resolve_endpoint(origin, host, port.parse().ok()?)?;
        let mut slot_map = self.lock_slot_map();
        let node = slot_map.discovered_nodes.entry(server.addr().to_string()).or_insert_with(|| Node::new(server));
        Some(Arc::clone(node))
    }

    pub async fn refresh_slot_map(&self) -> Result<()> {
        let discovered_nodes: Vec<_> = self.lock_slot_map().discovered_nodes.values().cloned().collect();
        let is_undiscovered =
            |seed: &&Arc<Node>| discovered_nodes.iter().all(|node| node.server.addr() != seed.server.addr());
        let nodes: Vec<_> = discovered_nodes.iter().chain(self.seed_nodes.iter().filter(is_undiscovered)).collect();
        let (first_index, mut last_error) = (self.preferred_index.load(Relaxed) % nodes.len(), Error::Timeout);
        for index in (first_index..nodes.len()).chain(0..first_index) {
            match nodes[index].query_topology(&build_slots_command(), self.query_timeout).await {
                Ok(ranges) => {
                    self.preferred_index.store(index, Relaxed);
                    return self.replace_slot_map(nodes[index], ranges);
                }
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    /// Each of `ranges` is a first slot, a last slot, a primary and its replicas. Known nodes keep their connections.
    fn replace_slot_map(&self, origin: &Node, ranges: Vec<Vec<Value>>) -> Result<()> {
        let (mut old_map, mut new_map) = (self.lock_slot_map(), SlotMap::default());
        for range in &ranges {
            let [first_slot, last_slot, servers @ ..] = &range[..] else { continue };
            for (index, server) in servers.iter().enumerate() {
                let Some(server) = parse_server(origin, server) else { continue };
                let node = new_map.discovered_nodes.entry(server.addr().to_string()).or_insert_with(|| {
                    let mut known_nodes = old_map.discovered_nodes.values().chain(&self.seed_nodes);
                    let known_node = known_nodes.find(|node| node.server.addr() == server.addr());
                    known_node.cloned().unwrap_or_else(|| Node::new(server))
                });
                if index == 0 {
                    let slots = from_redis_value_ref(first_slot)?..=from_redis_value_ref(last_slot)?;
                    new_map.primaries.push((slots, Arc::clone(node)));
                }
            }
        }
        new_map.primaries.sort_by_key(|(slots, _)| *slots.start());
        *old_map = new_map;
        Ok(())
    }

    fn lock_slot_map(&self) -> MutexGuard<'_, SlotMap> {
        self.slot_map.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn build_slots_command() -> redis::Cmd {
    redis::cmd("CLUSTER").arg("SLOTS").take()
}

fn parse_server(origin: &Node, server: &Value) -> Option<ConnectionInfo> {
    let [host, port, ..] = server.as_sequence()? else { return None };
    let host: Option<String> = from_redis_value_ref(host).ok()?;
    resolve_endpoint(origin, &host.unwrap_or_default(), from_redis_value_ref(port).ok()?)
}

/// An empty host stands for that of `origin`, the node that sent the endpoint.
fn resolve_endpoint(origin: &Node, host: &str, port: u16) -> Option<ConnectionInfo> {
    let host = match (host, origin.server.addr()) {
        ("", ConnectionAddr::Tcp(host, _) | ConnectionAddr::TcpTls { host, .. }) => host,
        ("" | "?", _) => return None,
        _ => host,
    };
    Some(origin.with_address(host.into(), port))
}
