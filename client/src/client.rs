use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::ConnectionLike;
use redis::{ConnectionInfo, IntoConnectionInfo, RedisConnectionInfo, Value, from_redis_value};

use crate::connection::{
    Cluster, Connection, ConnectionManager, Node, RequestKind, Sentinels, Settings, Topology, build_slots_command,
};
use crate::dictionary::Dictionary;
use crate::error::{Error, Result};
#[cfg(feature = "replica")]
use crate::replica::SubscriptionManager;

/// A handle to a server. It is cheap to clone, and its clones, dictionaries and replicas share a few connections.
///
/// It reconnects automatically, and follows failovers and slot migrations.
///
/// ```no_run
/// # async fn connect() -> acor::Result<()> {
/// let client = acor::Client::connect("redis://127.0.0.1/").await?;
/// println!("{} entries", client.dictionary("words").count().await?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    connections: Arc<ConnectionManager>,
    #[cfg(feature = "replica")]
    subscriptions: Arc<SubscriptionManager>,
}

impl Client {
    /// Connects to a server, or through it to its cluster.
    ///
    /// The URL is redis-rs's: `redis://[user:password@]host[:port][/db][?protocol=resp3]`, or `rediss://` for TLS.
    ///
    /// # Errors
    ///
    /// [`Error::Redis`] or [`Error::Timeout`] if the URL, the address or the credentials are wrong, and
    /// [`Error::Invalid`] if the server is a Sentinel.
    pub async fn connect(server: impl IntoConnectionInfo) -> Result<Self> {
        Self::builder().connect(server).await
    }

    /// For Sentinel, several cluster nodes, certificates and the timeout.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Uses an existing connection, which stays responsible for reconnecting and for the timeout of reads.
    ///
    /// It cannot subscribe, so its replicas detect changes by polling alone.
    pub fn from_connection(connection: impl ConnectionLike + Clone + Send + Sync + 'static) -> Self {
        Self::new(ConnectionManager::from_connection(Connection::new(connection)))
    }

    /// The dictionary at a key, which need not exist yet. This does no I/O.
    pub fn dictionary(&self, key: impl AsRef<[u8]>) -> Dictionary {
        Dictionary {
            connections: Arc::clone(&self.connections),
            #[cfg(feature = "replica")]
            subscriptions: Arc::clone(&self.subscriptions),
            key: key.as_ref().into(),
        }
    }

    fn new(connections: ConnectionManager) -> Self {
        let connections = Arc::new(connections);
        Self {
            #[cfg(feature = "replica")]
            subscriptions: Arc::new(SubscriptionManager::new(Arc::clone(&connections))),
            connections,
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Client").finish_non_exhaustive()
    }
}

/// Configures a [`Client`].
///
/// ```no_run
/// # async fn connect() -> acor::Result<acor::Client> {
/// acor::Client::builder()
///     .timeout(std::time::Duration::from_secs(1))
///     .connect_cluster(["redis://127.0.0.1:7000", "redis://127.0.0.1:7001"])
///     .await
/// # }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ClientBuilder(Settings);

impl ClientBuilder {
    /// How long to wait for a reply, and how long to retry after a first failure. The default is 5 s.
    /// A request gets two more seconds for each megabyte of its size.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// Your own root certificate, and the client's certificate and key.
    #[cfg(feature = "tls-no-provider")]
    pub fn certificates(mut self, certificates: redis::TlsCertificates) -> Self {
        self.0.certificates = Some(certificates);
        self
    }

    /// Connects as [`Client::connect`] does.
    ///
    /// # Errors
    ///
    /// Those of [`Client::connect`], and [`Error::Invalid`] if the timeout is zero.
    pub async fn connect(self, server: impl IntoConnectionInfo) -> Result<Client> {
        let server = self.configure_servers([server])?.remove(0);
        let connections = ConnectionManager::new(Topology::Standalone(Node::new(server.clone())), self.0.clone());
        match connections.retry_operation(|| detect_server_mode(&connections), is_refusal).await? {
            ServerMode::Standalone => Ok(Client::new(connections)),
            ServerMode::Cluster => self.connect_cluster([server]).await,
            ServerMode::Sentinel => {
                Err(Error::Invalid(format!("{} is a Sentinel; use `connect_sentinel`", server.addr())))
            }
        }
    }

    /// Connects to a cluster through any of these nodes.
    ///
    /// # Errors
    ///
    /// The last node's error if none replies, and [`Error::Invalid`] if `nodes` is empty.
    pub async fn connect_cluster(self, nodes: impl IntoIterator<Item = impl IntoConnectionInfo>) -> Result<Client> {
        let cluster = Cluster::new(self.configure_servers(nodes)?, self.0.timeout);
        self.connect_topology(Topology::Cluster(cluster)).await
    }

    /// Connects to the primary that these Sentinels monitor under `name`.
    ///
    /// `primary` gives its database, user, password and protocol. It is reached over TLS if the Sentinels are.
    ///
    /// # Errors
    ///
    /// A connection's error, or [`Error::Invalid`] if `sentinels` is empty or they do not monitor `name`.
    pub async fn connect_sentinel(
        self,
        sentinels: impl IntoIterator<Item = impl IntoConnectionInfo>,
        name: &str,
        primary: RedisConnectionInfo,
    ) -> Result<Client> {
        let sentinels = Sentinels::new(self.configure_servers(sentinels)?, name, primary);
        self.connect_topology(Topology::Sentinel(Box::new(sentinels))).await
    }

    async fn connect_topology(self, topology: Topology) -> Result<Client> {
        let connections = ConnectionManager::new(topology, self.0);
        connections.retry_operation(|| connections.check_connection(), is_refusal).await?;
        Ok(Client::new(connections))
    }

    fn configure_servers(
        &self,
        servers: impl IntoIterator<Item = impl IntoConnectionInfo>,
    ) -> Result<Vec<ConnectionInfo>> {
        if self.0.timeout.is_zero() {
            return Err(Error::Invalid("timeout must be greater than zero".into()));
        }
        let configure = |server: redis::RedisResult<_>| self.0.configure_server(server?);
        let servers: Vec<_> =
            servers.into_iter().map(IntoConnectionInfo::into_connection_info).map(configure).collect::<Result<_>>()?;
        if servers.is_empty() { Err(Error::Invalid("the list of servers is empty".into())) } else { Ok(servers) }
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ClientBuilder").field("timeout", &self.0.timeout).finish_non_exhaustive()
    }
}

/// While connecting, only a server's own refusal is retried, so that a wrong address is reported at once.
fn is_refusal(error: &Error) -> bool {
    !error.is_connection_failure()
}

enum ServerMode {
    Standalone,
    Cluster,
    Sentinel,
}

/// HELLO needs no permission. Where it is disabled, only a cluster node accepts CLUSTER SLOTS.
async fn detect_server_mode(connections: &ConnectionManager) -> Result<ServerMode> {
    let is_rejected = |error: &Error| matches!(error, Error::Invalid(_)) || error.has_code(&["NOPERM"]);
    // Without this, an error from connecting, such as a bad database number, would pass for a rejected command.
    connections.check_connection().await?;
    match connections.send_once(RequestKind::Read, &redis::cmd("HELLO"), Ok).await {
        Ok(reply) => Ok(match from_redis_value::<HashMap<String, Value>>(reply)?.get("mode") {
            Some(Value::BulkString(mode)) if mode == b"cluster" => ServerMode::Cluster,
            Some(Value::BulkString(mode)) if mode == b"sentinel" => ServerMode::Sentinel,
            _ => ServerMode::Standalone,
        }),
        Err(error) if is_rejected(&error) => {
            match connections.send_once(RequestKind::Read, &build_slots_command(), Ok).await {
                Err(error) if is_rejected(&error) => Ok(ServerMode::Standalone),
                result => result.map(|_| ServerMode::Cluster),
            }
        }
        Err(error) => Err(error),
    }
}
