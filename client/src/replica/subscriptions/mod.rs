//! Delivers signals to all of a client's replicas, over one Pub/Sub connection to each primary that owns their keys.

mod registry;
mod subscriber;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use self::registry::{Key, Registry};
pub use self::registry::{Signal, SignalHandler, Subscription};
use self::subscriber::Subscriber;
use crate::connection::ConnectionManager;

/// How often the keys' primaries are looked up again. It bounds the time to follow a failover or a slot migration.
const TOPOLOGY_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Lets replicas that start together share one lookup.
const MIN_TOPOLOGY_CHECK_INTERVAL: Duration = Duration::from_millis(10);

pub struct SubscriptionManager {
    connections: Arc<ConnectionManager>,
    /// The registrations own it, so its task stops with the last replica.
    supervisor: Mutex<Weak<Supervisor>>,
}

struct Supervisor {
    registry: Arc<Registry>,
    keys_changed: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

/// A handler receives its key's signals until this is dropped.
pub struct Registration {
    supervisor: Arc<Supervisor>,
    key: Key,
    handler: Arc<dyn SignalHandler>,
}

impl SubscriptionManager {
    pub fn new(connections: Arc<ConnectionManager>) -> Self {
        Self { connections, supervisor: Mutex::default() }
    }

    pub(super) fn register_handler(&self, key: Key, handler: Arc<dyn SignalHandler>) -> Registration {
        let mut current = self.supervisor.lock().unwrap_or_else(PoisonError::into_inner);
        let supervisor = current.upgrade().unwrap_or_else(|| {
            let (registry, keys_changed) = Default::default();
            let task =
                supervise_subscribers(Arc::clone(&self.connections), Arc::clone(&registry), Arc::clone(&keys_changed));
            Arc::new(Supervisor { registry, keys_changed, _task: AbortOnDropHandle::new(tokio::spawn(task)) })
        });
        *current = Arc::downgrade(&supervisor);
        supervisor.registry.insert_handler(Arc::clone(&key), Arc::clone(&handler));
        supervisor.keys_changed.notify_one();
        Registration { supervisor, key, handler }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.supervisor.registry.remove_handler(&self.key, &self.handler);
    }
}

/// Keeps one subscriber running for each primary, with the keys that it owns.
async fn supervise_subscribers(
    connections: Arc<ConnectionManager>,
    registry: Arc<Registry>,
    keys_changed: Arc<Notify>,
) {
    let Some(topology) = connections.get_topology() else { return };
    let mut subscribers: HashMap<String, (watch::Sender<BTreeSet<Key>>, AbortOnDropHandle<()>)> = HashMap::new();
    loop {
        if let Ok(groups) = topology.group_keys_by_primary(registry.get_keys()).await {
            let mut old_subscribers = std::mem::take(&mut subscribers);
            for (primary, keys) in groups {
                let address = primary.server.addr().to_string();
                let (key_sender, task) = old_subscribers.remove(&address).unwrap_or_else(|| {
                    let (sender, receiver) = watch::channel(keys.clone());
                    let (server, timeout) = (primary.server.clone(), connections.settings.timeout);
                    let subscriber = Subscriber::new(Arc::clone(&registry), server, timeout, receiver);
                    (sender, AbortOnDropHandle::new(tokio::spawn(subscriber.run())))
                });
                key_sender.send_replace(keys);
                subscribers.insert(address, (key_sender, task));
            }
        }
        sleep(MIN_TOPOLOGY_CHECK_INTERVAL).await;
        let _notified_or_elapsed = timeout(TOPOLOGY_CHECK_INTERVAL, keys_changed.notified()).await;
    }
}
