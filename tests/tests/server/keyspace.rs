//! The server's generic key features on a dictionary: COPY, MEMORY USAGE, lazy freeing, WATCH and tracking.

use std::sync::mpsc;

use acor_tests::{command, wait_until, word, word_list};
use redis::PushKind;
use serde_json::json;

use crate::support::{CREATE_SAMPLE, for_each_server, wait_for_merges};

#[test]
fn a_copy_is_equal_and_independent() {
    for_each_server("", |_, connection| {
        connection.run(&format!("{CREATE_SAMPLE} ; COPY k copy"));
        assert_eq!(connection.run("DEBUG DIGEST-VALUE k"), connection.run("DEBUG DIGEST-VALUE copy"));
        connection.run("ACOR.SET copy rat TAG pest");
        assert_ne!(connection.run("DEBUG DIGEST-VALUE k"), connection.run("DEBUG DIGEST-VALUE copy"));
        assert_eq!(connection.run("ACOR.FIND k rat WITHTAGS"), json!([["rat", []]]));
        assert_eq!(connection.run("EXPIRE k 1000 ; ACOR.LOAD k REPLACE fig ; PERSIST k"), 1);
        assert_eq!(connection.run("TYPE k"), "acor-dict");
    });
}

#[test]
fn memory_usage_is_within_a_tenth_of_the_memory_that_deletion_frees() {
    for_each_server("", |server, connection| {
        for (key_count, word_count) in [(400, 20), (100, 1000), (4, 70_000), (1, 300_000)] {
            for key in 0..key_count {
                server.connect().query::<()>(command!["ACOR.LOAD", key, word_list(0..word_count)]);
                connection.run(&format!("ACOR.ADD {key} fig ; ACOR.FIND {key} fig"));
            }
            (0..key_count).for_each(|key| wait_for_merges(connection, &key.to_string()));
            let reported: usize =
                (0..key_count).map(|key| connection.query::<usize>(command!["MEMORY", "USAGE", key])).sum();
            // Memory that background threads have not freed yet would be attributed to the dictionaries.
            let mut used_memory = 0;
            wait_until("used_memory is stable", || {
                std::thread::sleep(std::time::Duration::from_millis(200));
                std::mem::replace(&mut used_memory, connection.get_info_metric("used_memory")).abs_diff(used_memory)
                    < reported / 100
            });
            connection.run("FLUSHALL SYNC");
            let freed = used_memory - connection.get_info_metric("used_memory");
            assert!(reported.abs_diff(freed) < freed / 10, "{word_count} words: reported {reported}, freed {freed}");
            assert_eq!(connection.get_info_metric("acor_dictionaries"), 0);
        }
    });
}

#[test]
fn a_large_dictionary_is_freed_in_the_background() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", word_list(0..50_000)]);
        connection.run("UNLINK k");
        wait_until("it is freed", || {
            connection.get_info_metric("lazyfreed_objects") == 1 && connection.get_info_metric("acor_dictionaries") == 0
        });
    });
}

#[test]
fn at_maxmemory_growth_is_refused_and_removal_frees_memory() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "VALUE", "v".repeat(60_000), word_list(0..300)]);
        let limit = connection.get_dictionary_metric("k", "memory-bytes") / 2;
        connection.run(&format!("CONFIG SET maxmemory {limit}"));
        for line in ["ACOR.ADD k fig", "ACOR.SET k fig", "ACOR.LOAD k fig", "ACOR.APPLY k ADD fig", "ACOR.CREATE n"] {
            connection.assert_error(line, "OOM", "");
        }
        assert_eq!(connection.run(&format!("ACOR.CONTAINS k {}", word(0))), 1);
        assert_eq!(connection.run(&format!("ACOR.APPLY k REM {}", word(0)))[5], 1);
        assert_eq!(connection.call(command!["ACOR.REM", "k", (1..290).map(word).collect::<Vec<_>>()]), 289);
        wait_until("memory is available again", || connection.try_run("ACOR.ADD k fig") == 1);
    });
}

#[test]
fn watch_and_tracking_see_real_changes_only() {
    for_each_server("", |server, connection| {
        connection.run("ACOR.LOAD k fig");
        let (mut watcher, mut tracking_client, (sender, pushes)) =
            (server.connect(), server.connect_resp3(), mpsc::channel());
        tracking_client.0.set_push_sender(sender);
        for (write, is_change) in [
            (command!["ACOR.ADD", "k", "fig"], false),
            (command!["ACOR.ADD", "k", "plum"], true),
            (command!["ACOR.LOAD", "k", word_list(0..20_000)], true),
        ] {
            watcher.run("WATCH k");
            tracking_client.run("CLIENT TRACKING ON ; ACOR.FIND k fig");
            connection.query::<()>(write);
            assert_eq!(watcher.run("MULTI ; PING ; EXEC").is_null(), is_change);
            tracking_client.run("PING");
            assert_eq!(pushes.try_iter().any(|push| push.kind == PushKind::Invalidate), is_change);
        }
    });
}
