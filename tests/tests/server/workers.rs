//! Large commands, and concurrent events while one runs on a worker.

use std::thread;

use acor_tests::{Cluster, ServerBinary, command, wait_until, word, word_list};
use serde_json::json;

use crate::support::{CREATE_SAMPLE, SLOW_LOAD_WORD_COUNT, for_each_server_with_workers, start_slow_load};

#[test]
fn workers_give_the_inline_replies_and_scripts_run_inline() {
    let lines = [
        "ACOR.FIND k 'a rat in ｎｙｃ' WITHSPANS UNIT CHARS WITHVALUES WITHTAGS",
        "ACOR.MFIND k TEXTS rat '' 猫",
        "ACOR.CONTAINS k rat",
        "ACOR.MASK k 'a rat'",
        "ACOR.SUBST k nyc",
        "ACOR.MASK k rat CHAR xx",
        "ACOR.ADD k fig plum",
        "ACOR.ADD k ''",
        "ACOR.APPLY k REM fig SET plum VALUE v",
        "ACOR.LOAD k REPLACE lime",
        "ACOR.REM k lime",
    ];
    for_each_server_with_workers("", |server, connection| {
        for connect in [acor_tests::Server::connect, acor_tests::Server::connect_resp3] {
            let mut client = connect(server);
            let [inline, on_workers] = [1 << 20, 1].map(|threshold| {
                connection.run(&format!("FLUSHALL ; {CREATE_SAMPLE} ; CONFIG SET acor.max-inline-bytes {threshold}"));
                let before = connection.get_info_metric("acor_jobs_started");
                (lines.map(|line| client.try_run(line)), connection.get_info_metric("acor_jobs_started") - before)
            });
            assert_eq!((inline.1, on_workers.1), (0, lines.len()));
            assert_eq!(inline.0, on_workers.0);
        }
        let before = connection.get_info_metric("acor_jobs_started");
        assert_eq!(connection.run("MULTI ; ACOR.ADD k fig ; ACOR.FIND k figs ; EXEC"), json!([1, ["fig"]]));
        assert_eq!(connection.run("EVAL \"return redis.call('ACOR.FIND', KEYS[1], 'figs')\" 1 k"), json!(["fig"]));
        assert_eq!(connection.get_info_metric("acor_jobs_started"), before);

        let mut subscribed = server.connect_resp3();
        subscribed.0.subscribe_resp3("channel").unwrap();
        assert_eq!(subscribed.run("ACOR.ADD k plum ; ACOR.FIND k plums"), json!(["plum"]));
    });
}

#[test]
fn large_arguments_are_freed_whether_or_not_their_client_disconnects() {
    let text = "fog ".repeat(1 << 20);
    for config in ["", "io-threads 2\nslowlog-log-slower-than 0"] {
        for_each_server_with_workers(config, |server, connection| {
            connection.run("ACOR.LOAD k fig");
            let (before, mut persistent_client) = (connection.get_info_metric("used_memory"), server.connect());
            for _ in 0..10 {
                server.connect().send(command!["ACOR.FIND", "k", text]);
                assert_eq!(
                    persistent_client.call(command!["ACOR.MFIND", "k", "TEXTS", text, "fig", text]),
                    json!([[], ["fig"], []])
                );
            }
            drop(persistent_client);
            wait_until("the arguments are freed", || connection.get_info_metric("used_memory") < before + text.len());
            assert!(!server.log().contains("referenced multiple times"));
        });
    }
}

#[test]
fn writes_during_a_load_are_not_lost() {
    for_each_server_with_workers("", |server, connection| {
        connection.run(&format!("ACOR.LOAD k {} ; ACOR.ADD k old", word(1)));
        let mut loader = start_slow_load(server, "k");
        connection.run(&format!("ACOR.APPLY k ADD fig REM old REM {} SET {} VALUE kept", word(1), word(2)));
        assert_eq!(connection.run("ACOR.CARD k"), 2, "the load is still running");
        assert_eq!(loader.receive()[1], SLOW_LOAD_WORD_COUNT - 1);
        let text = format!("'old fig {} {}'", word(1), word(2));
        assert_eq!(
            connection.run(&format!("ACOR.FIND k {text} WITHVALUES")),
            json!([["fig", null], [word(1), null], [word(2), "kept"]])
        );
    });
}

#[test]
fn a_load_checks_its_key_again() {
    for_each_server_with_workers("", |server, connection| {
        for (concurrent_command, code) in
            [("SET k text", "WRONGTYPE"), ("ACOR.CREATE k BINARY", "TRYAGAIN"), ("CONFIG SET maxmemory 1", "OOM")]
        {
            let mut loader = start_slow_load(server, "k");
            let digest = connection.run(&format!("{concurrent_command} ; DEBUG DIGEST"));
            let reply = loader.receive();
            assert!(reply["error"].as_str().is_some_and(|error| error.starts_with(code)), "{code}: {reply}");
            assert_eq!(connection.run("DEBUG DIGEST"), digest);
            connection.run("CONFIG SET maxmemory 0 ; FLUSHALL");
        }
        connection.run("ACOR.LOAD k fig");
        let mut loader = start_slow_load(server, "k");
        connection.run("DEL k");
        assert_eq!(loader.receive()[1], SLOW_LOAD_WORD_COUNT);
        assert_eq!(connection.run("ACOR.CARD k"), SLOW_LOAD_WORD_COUNT);
    });
}

#[test]
fn client_pause_and_failover_during_a_load_leave_the_server_up() {
    for_each_server_with_workers("", |server, connection| {
        let replica = server.start_replica("");
        let mut loader = start_slow_load(server, "k");
        connection.run("CLIENT PAUSE 100000 WRITE");
        assert!(loader.receive()["error"].as_str().unwrap().starts_with("TRYAGAIN"));
        connection.run("CLIENT UNPAUSE");

        let mut loader = start_slow_load(server, "k");
        connection.run("FAILOVER");
        assert!(!loader.0.recv_response().is_ok_and(|reply| reply.extract_error().is_ok()));
        wait_until("the roles have changed", || {
            connection.get_info_field("master_link_status") == "up" && connection.get_info_metric("acor_jobs") == 0
        });
        assert_eq!((connection.run("EXISTS k"), replica.connect().run("EXISTS k")), (json!(0), json!(0)));
    });
}

#[test]
fn a_load_is_not_acknowledged_after_its_slot_has_moved() {
    for binary in ServerBinary::all() {
        let cluster = Cluster::start(&binary, 2, 0, &|| binary.get_worker_config().into());
        let mut loader = start_slow_load(&cluster.nodes[0], "k");
        cluster.move_slot("k", 0, 1);
        let reply = loader.receive();
        assert!(
            reply["error"].as_str().is_some_and(|error| error.starts_with("TRYAGAIN") || error.starts_with("MOVED")),
            "{reply}"
        );
        assert_eq!(cluster.nodes[0].connect().run("DBSIZE"), 0);
    }
}

#[test]
fn the_queue_is_bounded_and_is_released_after_a_disconnect() {
    for_each_server_with_workers("acor.max-queued-bytes 1mb", |server, connection| {
        let loader = start_slow_load(server, "k");
        connection.assert_error(
            command!["ACOR.LOAD", "other", word_list(0..20_000)],
            "TRYAGAIN",
            "acor.max-queued-bytes",
        );
        drop(loader);
        wait_until("the job ends", || connection.get_info_metric("acor_jobs") == 0);
        assert_eq!(connection.run("KEYS *"), json!(["k"]));
        assert_eq!(connection.get_info_metric("acor_job_bytes"), 0);
    });
}

#[test]
fn eight_writers_all_succeed() {
    const WORDS_PER_WRITER: usize = 9000;
    for_each_server_with_workers("", |server, connection| {
        connection.run("ACOR.CREATE k");
        thread::scope(|scope| {
            for first in (0..8).map(|writer| writer * WORDS_PER_WRITER) {
                let mut connection = server.connect();
                scope.spawn(move || {
                    (first..first + 500)
                        .for_each(|n| assert_eq!(connection.call(command!["ACOR.ADD", "k", word(n)]), 1));
                    assert_eq!(
                        connection.call(command!["ACOR.LOAD", "k", word_list(first..first + WORDS_PER_WRITER - 500)])
                            [1],
                        WORDS_PER_WRITER - 1000
                    );
                    (first + WORDS_PER_WRITER - 500..first + WORDS_PER_WRITER)
                        .for_each(|n| assert_eq!(connection.call(command!["ACOR.ADD", "k", word(n)]), 1));
                });
            }
        });
        assert_eq!(
            connection.call(command!["ACOR.LOAD", "whole", word_list(0..8 * WORDS_PER_WRITER)])[7],
            connection.run("ACOR.VERSION k")
        );
        assert_eq!(
            connection.query::<Vec<String>>(command!["ACOR.FIND", "k", word_list(0..8 * WORDS_PER_WRITER)]).len(),
            8 * WORDS_PER_WRITER
        );
    });
}
