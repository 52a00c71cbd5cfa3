//! One Pub/Sub connection to one primary. PINGs detect a half-open connection, and it reconnects indefinitely.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use acor_protocol::notification::CHANNEL;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use redis::aio::{PubSubSink, PubSubStream};
use redis::{ConnectionInfo, RedisError, Value};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::registry::{Key, Registry, Signal, Subscription};
use crate::connection::{Backoff, with_timeout};
use crate::error::{Error, Result};

/// The supervisor's topology check normally triggers a PING each second. This applies while that check fails.
const MAX_PING_INTERVAL: Duration = Duration::from_secs(2);
/// A connection that lasts this long resets the backoff.
const STABLE_CONNECTION_AGE: Duration = Duration::from_secs(1);
/// Long, because each refusal adds an entry to the server's ACL log.
const DENIED_RETRY_INTERVAL: Duration = Duration::from_secs(30);

pub struct Subscriber {
    registry: Arc<Registry>,
    primary: ConnectionInfo,
    timeout: Duration,
    desired_keys: watch::Receiver<BTreeSet<Key>>,
    prefixes: ChannelPrefixes,
    /// The keys that this connection has subscribed to, with the result.
    subscriptions: BTreeMap<Key, Subscription>,
}

/// What precedes a key in the names of its two channels.
#[derive(Clone)]
struct ChannelPrefixes {
    notifications: String,
    keyspace: String,
}

impl ChannelPrefixes {
    fn get_channels(&self, key: &[u8]) -> [Vec<u8>; 2] {
        [&self.notifications, &self.keyspace].map(|prefix| [prefix.as_bytes(), key].concat())
    }
}

impl Subscriber {
    pub fn new(
        registry: Arc<Registry>,
        primary: ConnectionInfo,
        timeout: Duration,
        desired_keys: watch::Receiver<BTreeSet<Key>>,
    ) -> Self {
        let keyspace = format!("__keyspace@{}__:", primary.redis_settings().db());
        let prefixes = ChannelPrefixes { notifications: format!("{CHANNEL}:"), keyspace };
        Self { registry, primary, timeout, desired_keys, prefixes, subscriptions: BTreeMap::new() }
    }

    pub async fn run(mut self) {
        let mut backoff = Backoff::default();
        loop {
            let start = Instant::now();
            let Err(error) = self.run_connection().await;
            tracing::debug!(%error, server = %self.primary.addr(), "the subscription is down");
            self.clear_subscriptions();
            if start.elapsed() > STABLE_CONNECTION_AGE {
                backoff = Backoff::default();
            }
            sleep(backoff.next_delay()).await;
        }
    }

    async fn run_connection(&mut self) -> Result<Infallible> {
        let client = redis::Client::open(self.primary.clone())?;
        let (sink, stream) = with_timeout(self.timeout, client.get_async_pubsub()).await?.split();
        let relay =
            relay_messages(stream, Arc::clone(&self.registry), self.prefixes.clone(), self.desired_keys.clone());
        tokio::select! {
            () = relay => Err(RedisError::from(io::Error::from(io::ErrorKind::UnexpectedEof)).into()),
            failure = self.maintain_subscriptions(sink) => failure,
        }
    }

    async fn maintain_subscriptions(&mut self, mut sink: PubSubSink) -> Result<Infallible> {
        loop {
            with_timeout(self.timeout, subscribe_channel(sink.clone(), CHANNEL.into())).await?;
            self.subscriptions.retain(|_, subscription| *subscription == Subscription::Up);
            let start = Instant::now();
            while start.elapsed() < DENIED_RETRY_INTERVAL {
                with_timeout(self.timeout, self.reconcile_keys(&mut sink)).await?;
                with_timeout(self.timeout, sink.ping::<Value>()).await?;
                // The supervisor drops the sender just before it aborts this task.
                if let Ok(Err(_)) = timeout(MAX_PING_INTERVAL, self.desired_keys.changed()).await {
                    return std::future::pending().await;
                }
            }
        }
    }

    async fn reconcile_keys(&mut self, sink: &mut PubSubSink) -> Result<()> {
        let desired_keys = self.desired_keys.borrow_and_update().clone();
        let obsolete = self.subscriptions.extract_if(.., |key, _| !desired_keys.contains(key));
        let obsolete_channels: Vec<_> = obsolete.flat_map(|(key, _)| self.prefixes.get_channels(&key)).collect();
        if !obsolete_channels.is_empty() {
            sink.unsubscribe(obsolete_channels).await?;
        }

        let subscribe_key = async |key: Key| {
            let [notifications, keyspace] =
                self.prefixes.get_channels(&key).map(|channel| subscribe_channel(sink.clone(), channel));
            tokio::try_join!(notifications, keyspace).map(|(subscription, _)| (key, subscription))
        };
        let new_keys = desired_keys.into_iter().filter(|key| !self.subscriptions.contains_key(key));
        let new_subscriptions = try_join_all(new_keys.map(subscribe_key)).await?;
        for (key, subscription) in new_subscriptions {
            self.registry.dispatch_signal(&key, Signal::Subscription(subscription));
            self.subscriptions.insert(key, subscription);
        }
        // A key may have been registered anew, or marked as down by the subscriber of its previous primary.
        for (key, &subscription) in &self.subscriptions {
            if self.registry.get_subscription(key) == Some(Subscription::Down) {
                self.registry.dispatch_signal(key, Signal::Subscription(subscription));
            }
        }
        Ok(())
    }

    fn clear_subscriptions(&mut self) {
        for key in std::mem::take(&mut self.subscriptions).keys() {
            self.registry.dispatch_signal(key, Signal::Subscription(Subscription::Down));
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.clear_subscriptions();
    }
}

async fn subscribe_channel(mut sink: PubSubSink, channel: Vec<u8>) -> Result<Subscription> {
    match sink.subscribe(channel).await {
        Ok(()) => Ok(Subscription::Up),
        Err(error) if error.code() == Some("NOPERM") => Ok(Subscription::Denied),
        Err(error) => Err(Error::from(error)),
    }
}

/// Returns when the connection closes.
async fn relay_messages(
    mut messages: PubSubStream,
    registry: Arc<Registry>,
    prefixes: ChannelPrefixes,
    keys: watch::Receiver<BTreeSet<Key>>,
) {
    while let Some(message) = messages.next().await {
        let channel = message.get_channel::<Vec<u8>>().unwrap_or_default();
        let notification = Signal::Notification(message.get_payload_bytes());
        if let Some(key) = channel.strip_prefix(prefixes.notifications.as_bytes()) {
            registry.dispatch_signal(key, notification);
        } else if let Some(key) = channel.strip_prefix(prefixes.keyspace.as_bytes()) {
            registry.dispatch_signal(key, Signal::KeyspaceEvent);
        } else {
            keys.borrow().iter().for_each(|key| registry.dispatch_signal(key, notification));
        }
    }
}
