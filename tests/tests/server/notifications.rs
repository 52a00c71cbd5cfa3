//! Invalidation messages and keyspace events.

use acor_tests::{Subscriber, TestConnection, command, wait_until};
use serde_json::json;

use crate::support::for_each_server;

/// Each notification as `channel db version`, without its ID.
fn drain_notifications(subscriber: &mut Subscriber) -> Vec<String> {
    let describe = |(channel, text): (String, String)| {
        let (id, rest) = text.split_once(' ').unwrap();
        let (time, random) = id.split_once(':').unwrap();
        assert!(time.parse::<u64>().unwrap() > 1_700_000_000_000_000_000 && u64::from_str_radix(random, 16).is_ok());
        format!("{} {rest}", channel.strip_prefix("acor:invalidate").unwrap())
    };
    subscriber.drain().into_iter().map(describe).collect()
}

fn get_version(connection: &mut TestConnection, key: &str) -> String {
    connection.query(command!["ACOR.VERSION", key])
}

#[test]
fn each_write_has_one_notification_and_one_keyspace_event() {
    for_each_server("notify-keyspace-events Kd", |server, connection| {
        let (mut notifications, mut events) =
            (Subscriber::new(server, "acor:*"), Subscriber::new(server, "__keyspace*"));
        for line in
            ["create k", "add k fig", "set k fig VALUE v", "rem k fig", "load k plum", "apply k ADD a", "clear k"]
        {
            connection.run(&format!("acor.{line}"));
            assert_eq!(drain_notifications(&mut notifications), [format!(":k 0 {}", get_version(connection, "k"))]);
            assert_eq!(
                events.drain(),
                [("__keyspace@0__:k".into(), format!("acor.{}", line.split(' ').next().unwrap()))]
            );
        }
        connection.run("SELECT 3 ; ACOR.LOAD k ID mine fig");
        assert_eq!(
            notifications.drain(),
            [("acor:invalidate:k".into(), format!("mine 3 {}", get_version(connection, "k")))]
        );
    });
}

#[test]
fn a_write_that_changes_nothing_publishes_nothing() {
    for_each_server("notify-keyspace-events KA", |server, connection| {
        connection.run("ACOR.LOAD k ID one fig");
        let (mut all, changes) =
            (Subscriber::new(server, "[a_]*"), connection.get_info_metric("rdb_changes_since_last_save"));
        connection.run("ACOR.CREATE k ; ACOR.ADD k FIG ; ACOR.SET k fig ; ACOR.REM k plum ; ACOR.LOAD k REPLACE fig");
        connection.run("ACOR.APPLY k ADD a REM a ; ACOR.LOAD k ID one fig ; MULTI ; ACOR.ADD k plum ; DISCARD");
        connection.assert_error("ACOR.ADD k plum ''", "ERR", "");
        connection.assert_error("ACOR.APPLY k IFVERSION 0 CLEAR", "CONFLICT", "");
        assert_eq!(all.drain(), []);
        assert_eq!(connection.get_info_metric("rdb_changes_since_last_save"), changes);
    });
}

#[test]
fn the_servers_own_changes_have_notifications_under_default_settings() {
    for_each_server("", |server, connection| {
        connection.run("ACOR.LOAD model fig");
        let (mut notifications, model) = (Subscriber::new(server, "acor:*"), get_version(connection, "model"));
        let dump: Vec<u8> = connection.query(command!["DUMP", "model"]);
        for deletion in ["DEL k", "UNLINK k", "SET k text ; DEL k", "RENAME k other", "MOVE k 1", "PEXPIRE k 1"] {
            connection.run("COPY model k");
            assert_eq!(drain_notifications(&mut notifications), [format!(":k 0 {model}")]);
            connection.run(deletion);
            wait_until("the key is gone", || connection.run("EXISTS k") == 0);
            assert_eq!(drain_notifications(&mut notifications), [":k 0 -"], "{deletion}");
        }
        connection.query::<()>(command!["RESTORE", "k", 0, dump]);
        assert_eq!(drain_notifications(&mut notifications), [format!(":k 0 {model}")]);
        connection.run("RENAME other k");
        assert_eq!(drain_notifications(&mut notifications), [":k 0 -", ":other 0 -"]);
        connection.run("COPY k copy DB 2");
        assert_eq!(drain_notifications(&mut notifications), [format!(":copy 2 {model}")]);
        assert_eq!(connection.run("EXISTS model"), 1, "the client is still in its own database");

        connection.run("SWAPDB 1 2 ; SELECT 1 ; FLUSHDB ; FLUSHALL");
        assert_eq!(drain_notifications(&mut notifications), [" 1 -", " 2 -", " 1 -", " -1 -"]);

        connection.run("ACOR.CREATE k");
        notifications.drain();
        connection.run("CONFIG SET maxmemory-policy allkeys-lru maxmemory 1");
        wait_until("the key is evicted", || connection.run("EXISTS k") == 0);
        assert_eq!(drain_notifications(&mut notifications), [":k 1 -"]);
    });
}

#[test]
fn a_replica_notifies_of_a_resync_and_each_write() {
    for loading in ["disabled", "swapdb"] {
        for_each_server("", |primary, connection| {
            connection.run("ACOR.LOAD k fig");
            let replica = primary.binary.start(&format!("repl-diskless-load {loading}"));
            let (mut notifications, mut replica_connection) = (Subscriber::new(&replica, "acor:*"), replica.connect());
            replica_connection.run(&format!("REPLICAOF 127.0.0.1 {}", primary.port));
            wait_until("the replica is in sync", || replica_connection.get_info_field("master_link_status") == "up");
            assert_eq!(drain_notifications(&mut notifications).last().unwrap(), " -1 -");
            connection.run("ACOR.ADD k plum ; WAIT 1 0");
            assert_eq!(drain_notifications(&mut notifications), [format!(":k 0 {}", get_version(connection, "k"))]);
        });
    }
}

#[test]
fn a_notification_never_appears_inside_an_exec_reply() {
    for_each_server("", |server, _| {
        let mut connection = server.connect_resp3();
        connection.0.subscribe_resp3("acor:invalidate:k").unwrap();
        assert_eq!(connection.run("MULTI ; ACOR.CREATE k ; ACOR.ADD k fig ; ACOR.CARD k ; EXEC"), json!(["OK", 1, 1]));
    });
}
