//! The client and its replica, against real servers. Every test runs on each of `ACOR_SERVERS`.

mod connections;
mod examples;
mod faults;
mod freshness;
mod go_acor_bugs;
mod groups;
mod lists;
mod replica_usage;
mod resends;
mod results;
mod security;
mod topologies;

use std::time::{Duration, Instant};

use acor::{Client, Dictionary, Replica, ReplicaConfig, Subscription};
use acor_tests::{Proxy, Server, ServerBinary, TestConnection, wait_until};

const SHORT_INTERVAL: Duration = Duration::from_millis(300);
const LONG_INTERVAL: Duration = Duration::from_hours(1);

/// A server with the dictionary `k`, which holds `fig`, and a client that reaches it through a proxy.
struct Setup {
    words: Dictionary,
    client: Client,
    connection: TestConnection,
    proxy: Proxy,
    server: Server,
}

fn for_each_server_binary(test: impl AsyncFn(&ServerBinary)) {
    for binary in ServerBinary::all() {
        tokio::runtime::Runtime::new().unwrap().block_on(test(&binary));
    }
}

fn for_each_server(config: &str, test: impl AsyncFn(&mut Setup)) {
    for_each_server_binary(async |binary| {
        let server = binary.start(config);
        let (mut connection, proxy) = (server.connect(), Proxy::start(&server));
        connection.run("ACOR.LOAD k fig");
        let client = Client::connect(proxy.url()).await.unwrap();
        test(&mut Setup { words: client.dictionary("k"), client, connection, proxy, server }).await;
    });
}

/// Polling is effectively disabled, and a validation outlasts the test.
fn config_without_polling() -> ReplicaConfig {
    ReplicaConfig::default().poll_interval(LONG_INTERVAL).max_staleness(LONG_INTERVAL)
}

/// A replica that has subscribed, and has done the check that follows.
async fn create_subscribed_replica(words: &Dictionary, config: ReplicaConfig) -> Replica {
    let replica = words.replica(config).await.unwrap();
    wait_until("it has subscribed", || replica.stats().subscription != Subscription::Down);
    replica.sync().await.unwrap();
    replica
}

/// Waits, without reading, until the replica has the server's version. `scripts/soak` collects the times that this prints.
#[track_caller]
fn wait_for_convergence(after: &str, replica: &Replica, server: &mut TestConnection) {
    let (start, key) = (Instant::now(), String::from_utf8_lossy(replica.key()).into_owned());
    let version = server.run(&format!("ACOR.VERSION {key}"));
    wait_until(&format!("the replica converges after {after}"), || version == replica.stats().version);
    println!("converged\t{after}\t{}", start.elapsed().as_millis());
}

/// Reads until `is_expected` accepts the result.
async fn wait_until_async<T: std::fmt::Debug>(read: impl AsyncFn() -> T, is_expected: impl Fn(&T) -> bool) {
    let start = Instant::now();
    while let result = read().await
        && !is_expected(&result)
    {
        assert!(start.elapsed() < acor_tests::WAIT_TIMEOUT, "it is still {result:?}");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

macro_rules! assert_fails {
    ($call:expr, $error:pat) => {
        std::assert_matches!($call.await, Err($error))
    };
}
pub(crate) use assert_fails;
