//! The connection to the server, for blocking code.

use acor::{Client, Dictionary, Replica, ReplicaConfig, redis};
use anyhow::{Context, Result, anyhow};
use redis::IntoConnectionInfo;
use tokio::runtime::{Builder, Handle};

#[derive(clap::Args)]
pub struct ServerArguments {
    /// The server or a node of its cluster: redis[s]://[user:password@]host[:port][/db]
    #[arg(long, global = true, env = "ACOR_URL", hide_env_values = true, default_value = "redis://127.0.0.1/")]
    url: String,
}

pub struct Server {
    runtime: Handle,
    client: Client,
}

impl Server {
    pub fn connect(arguments: &ServerArguments) -> Result<Self> {
        // Errors name only the address, since the URL may contain a password.
        let server = arguments.url.as_str().into_connection_info().map_err(|error| anyhow!("--url: {error}"))?;
        let address = server.addr().to_string();
        // The worker keeps replicas fresh while the main thread scans. Leaking it skips a shutdown that nothing needs.
        let runtime = Box::leak(Box::new(Builder::new_multi_thread().worker_threads(1).enable_all().build()?));
        let client = runtime.block_on(Client::connect(server));
        let client = client.map_err(|error| anyhow!("cannot connect to {address}: {error}"))?;
        Ok(Self { runtime: runtime.handle().clone(), client })
    }

    /// Runs `request` on the dictionary at `key`. An error names the key.
    pub fn run_request<T>(&self, key: &str, request: impl AsyncFnOnce(Dictionary) -> acor::Result<T>) -> Result<T> {
        let result = self.runtime.block_on(request(self.client.dictionary(key)));
        // The message of a connection's error includes its source, which anyhow would print again.
        result.map_err(|error| anyhow!("{error}")).with_context(|| key.to_owned())
    }

    pub fn create_replica(&self, key: &str, config: ReplicaConfig) -> Result<Replica> {
        self.run_request(key, async |dictionary| dictionary.replica(config).await)
    }
}

/// Downloads the present version.
pub async fn fetch_snapshot(dictionary: Dictionary) -> acor::Result<acor::Snapshot> {
    dictionary.replica(ReplicaConfig::default()).await?.snapshot().await
}
