//! Which replicas are interested in which key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub type Key = Arc<[u8]>;

/// The state of a replica's subscription to notifications. Polling continues in every state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Subscription {
    /// Notifications arrive.
    Up,
    /// It is being re-established, or the client uses a borrowed connection.
    #[default]
    Down,
    /// The server's ACL does not let this user subscribe.
    Denied,
}

/// An event that concerns one key.
#[derive(Clone, Copy)]
pub enum Signal<'a> {
    Notification(&'a [u8]),
    KeyspaceEvent,
    Subscription(Subscription),
}

pub trait SignalHandler: Send + Sync {
    fn handle_signal(&self, signal: Signal<'_>);
}

#[derive(Default)]
struct KeySubscribers {
    handlers: Vec<Arc<dyn SignalHandler>>,
    subscription: Subscription,
}

#[derive(Default)]
pub struct Registry(Mutex<BTreeMap<Key, KeySubscribers>>);

impl Registry {
    pub fn insert_handler(&self, key: Key, handler: Arc<dyn SignalHandler>) {
        let mut keys = self.lock_keys();
        let subscribers = keys.entry(key).or_default();
        handler.handle_signal(Signal::Subscription(subscribers.subscription));
        subscribers.handlers.push(handler);
    }

    pub fn remove_handler(&self, key: &[u8], handler: &Arc<dyn SignalHandler>) {
        let mut keys = self.lock_keys();
        if let Some(subscribers) = keys.get_mut(key) {
            subscribers.handlers.retain(|other| !Arc::ptr_eq(other, handler));
            if subscribers.handlers.is_empty() {
                keys.remove(key);
            }
        }
    }

    pub fn dispatch_signal(&self, key: &[u8], signal: Signal<'_>) {
        if let Some(subscribers) = self.lock_keys().get_mut(key) {
            if let Signal::Subscription(subscription) = signal {
                subscribers.subscription = subscription;
            }
            subscribers.handlers.iter().for_each(|handler| handler.handle_signal(signal));
        }
    }

    pub fn get_keys(&self) -> BTreeSet<Key> {
        self.lock_keys().keys().cloned().collect()
    }

    pub fn get_subscription(&self, key: &[u8]) -> Option<Subscription> {
        self.lock_keys().get(key).map(|subscribers| subscribers.subscription)
    }

    fn lock_keys(&self) -> MutexGuard<'_, BTreeMap<Key, KeySubscribers>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
