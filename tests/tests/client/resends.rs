//! A write whose reply is lost is applied at most once.

use std::assert_matches;
use std::time::Duration;

use acor::{Client, Error};
use acor_tests::{Cluster, Fault, Traffic, wait_until};
use tokio::time::sleep;

use crate::{SHORT_INTERVAL, for_each_server, for_each_server_binary};

#[test]
fn a_clear_is_not_repeated_after_a_restart_and_a_later_write() {
    for_each_server("appendonly yes\nappendfsync always", async |setup| {
        setup.proxy.inject_fault(Traffic::Commands, "updated", Fault::Hold, 1);
        let words = setup.words.clone();
        let clear = tokio::spawn(async move { words.clear().await });
        wait_until("the reply is delayed", || setup.proxy.injected_fault_count() == 1);
        setup.server.restart();
        let mut connection = setup.server.connect();
        connection.run("ACOR.ADD k plum");
        setup.proxy.close_connections(Traffic::Commands);
        assert_matches!(clear.await.unwrap(), Err(Error::UnknownOutcome(_)));
        assert_eq!(connection.run("ACOR.SUGGEST k \"\""), serde_json::json!(["plum"]));
    });
}

#[test]
fn a_write_that_never_arrived_is_applied_by_its_resend() {
    for_each_server("", async |setup| {
        // The proxy discards the server's output and forwards nothing, from the reply to the liveness check onwards.
        let client = Client::builder().timeout(Duration::from_secs(2)).connect(setup.proxy.url()).await.unwrap();
        sleep(SHORT_INTERVAL).await;
        setup.proxy.inject_fault(Traffic::Commands, "PONG", Fault::Hold, 1);
        let write = tokio::spawn(async move { client.dictionary("k").add(["plum"]).await });
        wait_until("the liveness check is delayed", || setup.proxy.injected_fault_count() == 1);
        setup.proxy.blackhole(Traffic::Commands);
        setup.proxy.clear_faults();
        assert_eq!(write.await.unwrap().unwrap(), 1);
        assert_eq!(setup.connection.get_info_field("errorstat_UNKNOWNID"), "count=1");
    });
}

#[test]
fn a_write_is_not_repeated_on_the_new_primary_of_a_cluster() {
    for_each_server_binary(async |binary| {
        let mut cluster = Cluster::start(binary, 3, 1, &String::new);
        let seed = cluster.nodes[0].url();
        let managed = Client::builder().timeout(acor_tests::WAIT_TIMEOUT).connect(seed.as_str()).await.unwrap();
        managed.dictionary("k").load("fig").await.unwrap();
        let mut successor = cluster.nodes[3].connect();
        wait_until("the replica has the dictionary", || successor.run("DBSIZE") == 1);

        // The paused primary receives the write and never replies, so the client cannot know whether it was applied.
        let mut primary = cluster.nodes[0].connect();
        primary.run("CLIENT PAUSE 100000 WRITE");
        let clear = tokio::spawn(async move { managed.dictionary("k").clear().await });
        wait_until("the write has arrived", || primary.get_info_metric("blocked_clients") == 1);
        cluster.nodes[0].kill();
        assert_matches!(clear.await.unwrap(), Err(Error::UnknownOutcome(_)));
        assert_eq!(successor.run("ACOR.CARD k"), 1);
    });
}

#[test]
fn each_write_on_a_borrowed_cluster_connection_is_safe_to_duplicate() {
    for_each_server_binary(async |binary| {
        let cluster = Cluster::start(binary, 2, 0, &String::new);
        let connection = redis::cluster::ClusterClient::new([cluster.nodes[0].url()]).unwrap();
        let words = Client::from_connection(connection.get_async_connection().await.unwrap()).dictionary("k");
        sleep(SHORT_INTERVAL).await;
        assert_eq!(words.load("fig").await.unwrap().added, 1);
        assert_eq!(words.clear().await.unwrap(), 1);
        assert_eq!(cluster.nodes[0].connect().get_info_field("errorstat_UNKNOWNID"), "count=1");
    });
}
