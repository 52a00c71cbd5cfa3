//! RDB, DUMP, AOF and replication.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{fs, thread};

use acor_tests::{TestConnection, command, wait_until, word, word_list};
use bstr::ByteSlice;
use serde_json::json;

use crate::support::{CREATE_SAMPLE, for_each_server, load_words};

/// Creates dictionaries of each kind, with pending changes, and returns the digest of the keyspace.
fn create_dictionaries(connection: &mut TestConnection) -> serde_json::Value {
    connection.run(&format!("{CREATE_SAMPLE} ; ACOR.CREATE empty CASESENSITIVE ; ACOR.CREATE binary BINARY"));
    connection.query::<()>(command!["ACOR.SET", "binary", b" \0\xFF\r\n", "VALUE", b"\0", "TAG", "SET"]);
    connection.query::<()>(command!["ACOR.LOAD", "large", "ID", "one", word_list(0..60_000)]);
    let version = connection.run(&format!("ACOR.REM large {} ; ACOR.VERSION large", word(7)));
    connection.run(&format!("ACOR.APPLY large ID two IFVERSION {version} ADD SET ADD ID SET CLEAR VALUE ALLOW"));
    connection.run("EVAL \"return redis.call('ACOR.ADD', KEYS[1], 'scripted')\" 1 k ; DEBUG DIGEST")
}

#[test]
fn dictionaries_survive_save_and_restart() {
    for_each_server("", |server, connection| {
        let digest = create_dictionaries(connection);
        connection.run("SAVE");
        server.restart();
        assert_eq!(server.connect().run("DEBUG DIGEST"), digest);
        assert_eq!(server.connect().run("ACOR.FIND k 'pirate ｎｙｃ' WITHVALUES"), json!([["NYC", "New York"]]));
    });
}

#[test]
fn the_aof_restores_dictionaries_before_and_after_a_rewrite() {
    for preamble in ["yes", "no"] {
        let config =
            format!("appendonly yes\nappendfsync always\naof-use-rdb-preamble {preamble}\nacor.max-text-bytes 1");
        for_each_server(&config, |server, connection| {
            let digest = create_dictionaries(connection);
            let log = fs::read(server.resolve_path("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
            assert!(!log.contains_str("IFVERSION") && !log.contains_str("\r\ntwo\r\n") && log.contains_str("scripted"));
            server.restart();
            let mut connection = server.connect();
            assert_eq!(connection.run("DEBUG DIGEST"), digest);
            connection.rewrite_aof();
            server.restart();
            assert_eq!(server.connect().run("DEBUG DIGEST"), digest);
        });
    }
}

#[test]
fn no_acknowledged_write_is_lost_to_sigkill() {
    for_each_server("appendonly yes\nappendfsync always\nacor.max-inline-bytes 1000", |server, connection| {
        connection.run("ACOR.CREATE k");
        let (acknowledged, mut writer) = (AtomicUsize::new(0), server.connect());
        thread::scope(|scope| {
            scope.spawn(|| {
                let (mut start, mut end) = (0, 1);
                while command!["ACOR.LOAD", "k", word_list(start..end)].exec(&mut writer.0).is_ok() {
                    // One write in four is large enough for a worker.
                    (start, end) = (end, end + if fastrand::u8(..4) == 0 { 100 } else { 1 });
                    acknowledged.store(start, SeqCst);
                }
            });
            wait_until("many writes are acknowledged", || acknowledged.load(SeqCst) > 3000);
            server.kill();
        });
        server.restart();
        let count = acknowledged.into_inner();
        assert_eq!(server.connect().query::<Vec<String>>(command!["ACOR.FIND", "k", word_list(0..count)]).len(), count);
    });
}

#[test]
fn replicas_reach_the_primarys_version() {
    for_each_server("", |server, connection| {
        let streaming = server.start_replica("maxmemory 1\nacor.max-text-bytes 1");
        let digest = create_dictionaries(connection);
        let late = server.start_replica("");
        connection.run("PUBLISH marker . ; WAIT 2 0");
        for replica in [streaming, late] {
            assert_eq!(replica.connect().run("DEBUG DIGEST"), digest);
            assert_eq!(replica.connect().run("ACOR.VERSION large"), connection.run("ACOR.VERSION large"));
            replica.connect().assert_error("ACOR.REM k rat", "READONLY", "");
        }
    });
}

#[test]
fn bgsave_during_a_merge_saves_everything() {
    for_each_server("", |server, connection| {
        load_words(server, "k", 0..600_000);
        let mut entry_count = 600_000;
        // A merge that is running both before and after BGSAVE was running at the fork. Retry until one is.
        wait_until("a merge spans the fork", || {
            load_words(server, "k", entry_count..entry_count + 100_000);
            entry_count += 100_000;
            let started_count = connection.get_info_metric("acor_merges_started");
            let running_count = connection.get_dictionary_metric("k", "merges-running");
            connection.run("BGSAVE");
            let is_same_merge = connection.get_dictionary_metric("k", "merges-running") == running_count
                && connection.get_info_metric("acor_merges_started") == started_count;
            wait_until("the save has ended", || connection.get_info_metric("rdb_bgsave_in_progress") == 0);
            running_count > 0 && is_same_merge
        });
        let version = connection.run("ACOR.VERSION k");
        assert_eq!(connection.get_info_field("rdb_last_bgsave_status"), "ok");
        server.restart();
        assert_eq!(server.connect().run("ACOR.VERSION k"), version);
    });
}

#[test]
fn a_corrupt_or_newer_payload_is_an_error() {
    for_each_server("rdbcompression no", |server, connection| {
        connection.run(&format!("{CREATE_SAMPLE} ; DEBUG SET-SKIP-CHECKSUM-VALIDATION 1"));
        let dump: Vec<u8> = connection.query(command!["DUMP", "k"]);
        // The module's bytes follow the type ID. They precede the value's 3 last bytes and the 10-byte footer.
        let (module_bytes, footer) = (10..dump.len() - 13, &dump[dump.len() - 10..]);
        for offset in module_bytes {
            let mut flipped = dump.clone();
            flipped[offset] ^= 0x41;
            for payload in [flipped, [&dump[..offset], footer].concat()] {
                connection.assert_error(command!["RESTORE", "bad", 0, payload], "ERR", "");
            }
        }
        let mut newer = dump.clone();
        newer[9] += 1;
        connection.assert_error(command!["RESTORE", "bad", 0, newer], "ERR", "");
        assert!(server.log().contains(&format!("format {}", connection.get_dictionary_metric("k", "format") + 1)));

        connection.query::<()>(command!["RESTORE", "good", 0, dump]);
        assert_eq!(connection.run("ACOR.VERSION good"), connection.run("ACOR.VERSION k"));
    });
}
