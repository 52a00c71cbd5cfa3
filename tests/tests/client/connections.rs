//! Connecting to restricted servers, and retrying.

use std::time::Duration;

use acor::{Client, Error, ReplicaConfig};
use acor_tests::{Cluster, Fault, Traffic, wait_until};
use tokio::time::sleep;

use crate::{SHORT_INTERVAL, assert_fails, for_each_server, for_each_server_binary};

const DISABLE_HELLO: &str = "rename-command HELLO \"\"";

#[test]
fn a_server_without_hello_is_usable() {
    for_each_server(DISABLE_HELLO, async |setup| {
        assert!(setup.words.replica(ReplicaConfig::default()).await.unwrap().contains("fig").await.unwrap());
        assert_fails!(Client::connect(setup.server.url() + "99"), Error::Invalid(_));
        setup.connection.run("ACL SETUSER default -cluster");
        Client::connect(setup.server.url()).await.unwrap();
        setup.connection.run("CONFIG SET requirepass secret");
        assert_fails!(Client::connect(setup.server.url()), Error::Redis(_));
    });
}

#[test]
fn a_cluster_without_hello_is_detected() {
    for_each_server_binary(async |binary| {
        let cluster = Cluster::start(binary, 2, 0, &|| DISABLE_HELLO.into());
        // Only one of the two nodes owns the key.
        for node in &cluster.nodes {
            let words = Client::connect(node.url()).await.unwrap().dictionary("k");
            words.load("fig").await.unwrap();
        }
    });
}

#[test]
fn requests_are_retried_while_a_script_keeps_the_server_busy() {
    for_each_server("busy-reply-threshold 1", async |setup| {
        let mut script_connection = setup.server.connect();
        script_connection.send("EVAL \"while true do end\" 0");
        wait_until("the server is busy", || setup.connection.try_run("PING").to_string().contains("BUSY"));
        let (read, write, replica, other_database, ()) = tokio::join!(
            setup.words.contains("fig"),
            setup.words.add(["plum"]),
            setup.words.replica(ReplicaConfig::default()),
            Client::connect(setup.server.url() + "2"),
            async {
                sleep(SHORT_INTERVAL).await;
                setup.connection.run("SCRIPT KILL");
            },
        );
        assert_eq!((read.unwrap(), write.unwrap()), (true, 1));
        replica.unwrap();
        other_database.unwrap();
    });
}

#[test]
fn a_write_after_an_idle_connection_died_waits_for_the_restart() {
    for_each_server("", async |setup| {
        let words = Client::connect(setup.server.url()).await.unwrap().dictionary("k");
        words.add(["plum"]).await.unwrap();
        setup.connection.run("SAVE");
        setup.server.kill();
        sleep(Duration::from_millis(20)).await;
        let write = tokio::spawn(async move { words.add(["pear"]).await });
        sleep(SHORT_INTERVAL).await;
        setup.server.restart();
        assert_eq!(write.await.unwrap().unwrap(), 1);
    });
}

#[test]
fn a_cluster_request_follows_an_ask_redirection() {
    for_each_server_binary(async |binary| {
        let cluster = Cluster::start(binary, 2, 0, &String::new);
        let words = Client::connect(cluster.nodes[0].url()).await.unwrap().dictionary("k");
        words.load("fig").await.unwrap();
        let (mut source, mut target, slot) =
            (cluster.nodes[0].connect(), cluster.nodes[1].connect(), cluster.get_slot("k"));
        let [source_id, target_id] = [&mut source, &mut target].map(|node| node.run("CLUSTER MYID"));
        target.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {source_id}"));
        source.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {target_id}"));
        source.run(&format!("MIGRATE 127.0.0.1 {} k 0 10000", cluster.nodes[1].port));
        source.assert_error("ACOR.CARD k", "ASK", "");
        assert_eq!(words.add(["plum"]).await.unwrap(), 1);
        assert_eq!(words.mask("fig plum").await.unwrap(), "*** ****");
    });
}

#[test]
fn the_modules_internal_error_is_not_reported_as_invalid_input() {
    for_each_server("", async |setup| {
        setup.proxy.inject_fault(Traffic::Commands, "-NODICT", Fault::Replace("-INTERNAL".into()), 1);
        assert_fails!(setup.client.dictionary("typo").find("fig"), Error::Internal(_));
    });
}
