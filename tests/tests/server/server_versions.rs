//! Faults of particular server versions. These tests use default settings, and also run on `ACOR_OLD_SERVERS`.

use acor_tests::{Proxy, Server, ServerBinary, TestConnection, Traffic, command, wait_until, word_list};
use serde_json::json;

fn for_each_version(config: &str, test: impl Fn(&Server, &mut TestConnection)) {
    for binary in ServerBinary::all_including_old() {
        let server = binary.start(config);
        test(&server, &mut server.connect());
    }
}

/// Valkey 9.0.0 to 9.0.5 and 9.1.0 to 9.1.1 never resume a partly parsed command behind a blocked one.
#[test]
fn pipelined_large_commands_are_all_answered() {
    let text = "fog ".repeat(50_000) + "fig";
    for_each_version("", |_, connection| {
        connection.run("ACOR.LOAD k fig");
        for round in 0..20 {
            let mut pipeline = redis::pipe();
            (0..3).for_each(|_| _ = pipeline.add_command(command!["ACOR.FIND", "k", text]));
            pipeline.add_command(command!["ACOR.LOAD", round, word_list(0..5000)]).ignore();
            pipeline.add_command(command!["ACOR.FIND", "k", text]);
            assert_eq!(pipeline.query::<Vec<Vec<String>>>(&mut connection.0).unwrap(), [["fig"]; 4]);
        }
    });
}

/// Before Redis 7.0.12, WAIT does not count a write that a blocked client's reply callback propagated.
#[test]
fn wait_does_not_acknowledge_a_large_write_that_no_replica_has() {
    for_each_version("repl-ping-replica-period 3600", |server, connection| {
        let proxy = Proxy::start(server);
        let replica = server.binary.start(&format!("replicaof 127.0.0.1 {}", proxy.port));
        assert_eq!(connection.run("ACOR.CREATE k ; WAIT 1 0"), 1);
        wait_until("the replica has acknowledged the whole stream", || {
            let offset = connection.get_info_metric("master_repl_offset");
            connection.get_info_field("slave0").contains(&format!("offset={offset},"))
        });
        proxy.blackhole(Traffic::All);
        connection.query::<()>(command!["ACOR.LOAD", "k", word_list(0..20_000)]);
        assert_eq!(connection.run("WAIT 1 100"), 0);
        assert_eq!(replica.connect().run("ACOR.CARD k"), 0);
    });
}

#[test]
fn acl_categories_apply_from_redis_7_2() {
    let writes = ["CREATE k", "ADD k a", "SET k a", "REM k a", "CLEAR k", "LOAD k a", "APPLY k CLEAR", "ALTER k"];
    for_each_version("", |server, connection| {
        connection.run("ACOR.LOAD k fig ; ACL SETUSER reader on nopass ~* +@all -@write");
        let mut reader = server.connect();
        assert_eq!(reader.run("AUTH reader x ; ACOR.FIND k fig"), json!(["fig"]));
        if !server.binary.is_at_least(&[7, 2]) {
            // The manual warns of this, and recommends read-only key patterns.
            assert_eq!(reader.run("ACOR.ADD k plum"), 1);
            connection.run("ACL SETUSER reader resetkeys %R~*");
        }
        writes.iter().for_each(|line| reader.assert_error(&*format!("ACOR.{line}"), "NOPERM", ""));
        if server.binary.is_at_least(&[7, 2]) {
            connection.run("ACL SETUSER reader -@all +@read");
            assert_eq!(reader.run("ACOR.FIND k fig"), json!(["fig"]));
            reader.assert_error("ACOR.CLEAR k", "NOPERM", "");
        }
    });
}

/// A replica does not serve blocked clients while it loads a full sync into a temporary database.
#[test]
fn a_large_scan_is_answered_during_async_loading() {
    for_each_version("repl-backlog-size 16kb\nrdbcompression no", |server, connection| {
        connection.run("ACOR.LOAD k fig");
        // With this delay for each key, loading outlasts the test.
        let replica = server.start_replica("repl-diskless-load swapdb\nloading-process-events-interval-bytes 1024");
        let mut reader = replica.connect();
        reader.run("CONFIG SET key-load-delay 20000");
        let overflow_backlog = "for n = 1, 10000 do redis.call('SET', n, string.rep('x', 2000)) end";
        connection.run("MULTI ; CLIENT KILL TYPE replica");
        connection.query::<()>(command!["EVAL", overflow_backlog, 0]);
        connection.run("EXEC");
        wait_until("the replica is loading", || reader.get_info_metric("async_loading") == 1);
        assert_eq!(reader.call(command!["ACOR.FIND", "k", "fog ".repeat(50_000) + "fig"]), json!(["fig"]));
        assert_eq!(reader.get_info_metric("async_loading"), 1);
    });
}
