//! Every release must open the golden files in `tests/data/format-*`. Never record them again.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use acor_tests::{Server, TestConnection, command, project_dir, wait_until};
use serde_json::{Map, Value as Json, json};

use crate::support::for_each_server;

const FORMATS: [u32; 2] = [1, 2];

fn read_golden_file(format: u32, name: &str) -> Vec<u8> {
    fs::read(project_dir().join(format!("tests/data/format-{format}/{name}"))).unwrap()
}

/// The dictionaries as the release that recorded the files reported them.
fn read_expected_dictionaries(format: u32) -> Map<String, Json> {
    serde_json::from_slice(&read_golden_file(format, "expected.json")).unwrap()
}

#[track_caller]
fn assert_golden_content(server: &Server, format: u32) {
    let mut connection = server.connect();
    let (actual, expected) = (connection.get_all_dictionaries(), read_expected_dictionaries(format));
    assert_eq!(actual.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>(), "format {format}");
    for (key, dictionary) in &expected {
        assert_eq!(&actual[key], dictionary, "format {format}, key {key}");
    }
    assert_eq!(connection.call(command!["ACOR.FIND", "apostrophes", "it's it’s", "LONGEST"]), json!(["it's", "it’s"]));
}

#[test]
fn golden_rdb_files_open_and_survive_another_save() {
    for format in FORMATS {
        for_each_server("", |server, _| {
            fs::write(server.resolve_path("dump.rdb"), read_golden_file(format, "dump.rdb")).unwrap();
            server.restart();
            assert_golden_content(server, format);
            server.connect().run("DEBUG RELOAD");
            assert_golden_content(server, format);
        });
    }
}

#[test]
fn golden_dump_payloads_are_restored() {
    for format in FORMATS {
        for_each_server("", |server, connection| {
            connection.0.send_packed_command(&read_golden_file(format, "restore.resp")).unwrap();
            for key in read_expected_dictionaries(format).keys() {
                assert_eq!(connection.receive(), "OK", "format {format}, key {key}");
            }
            assert_golden_content(server, format);
        });
    }
}

/// The incremental AOF of format 1 has ACOR.LOAD commands whose lists a client's ACOR.LOAD now parses differently.
#[test]
fn golden_aofs_replay_with_their_original_meaning() {
    for (format, name) in
        FORMATS.into_iter().flat_map(|format| [(format, "incremental.aof"), (format, "rewritten.aof")])
    {
        for_each_server("appendonly yes\naof-use-rdb-preamble no", |server, _| {
            server.kill();
            let aof_path = server.resolve_path("appendonlydir/appendonly.aof.1.incr.aof");
            fs::write(aof_path, read_golden_file(format, name)).unwrap();
            server.restart();
            assert_golden_content(server, format);
            server.connect().rewrite_aof();
            server.restart();
            assert_golden_content(server, format);
        });
    }
}

/// Acts as the primary of one replica: completes the handshake and sends a recorded reply to PSYNC.
fn serve_replication_stream(replica: &mut TestConnection, stream: &[u8]) -> TcpStream {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    replica.query::<()>(command!["REPLICAOF", "127.0.0.1", listener.local_addr().unwrap().port()]);
    let (mut socket, _) = listener.accept().unwrap();
    for line in BufReader::new(socket.try_clone().unwrap()).lines() {
        match line.unwrap().as_str() {
            "PING" => socket.write_all(b"+PONG\r\n").unwrap(),
            "REPLCONF" => socket.write_all(b"+OK\r\n").unwrap(),
            "PSYNC" => break,
            _ => {}
        }
    }
    socket.write_all(stream).unwrap();
    socket
}

#[test]
fn a_replica_follows_the_recorded_stream_of_an_older_primary() {
    for format in FORMATS {
        for_each_server("appendonly yes", |server, connection| {
            let _primary = serve_replication_stream(connection, &read_golden_file(format, "replication.resp"));
            wait_until("the stream is applied", || connection.try_run("EXISTS end-of-stream") == 1);
            assert_golden_content(server, format);
            wait_until("the replica's AOF is complete", || {
                ["aof_rewrite_in_progress", "aof_rewrite_scheduled"].map(|field| connection.get_info_metric(field))
                    == [0, 0]
            });
            server.restart();
            assert_golden_content(server, format);
        });
    }
}

#[test]
fn the_first_golden_rdb_file_opens() {
    for_each_server("", |server, _| {
        fs::write(server.resolve_path("dump.rdb"), include_bytes!("../../data/format-1.rdb")).unwrap();
        server.restart();
        let mut connection = server.connect();
        assert_eq!(connection.run("ACOR.VERSION k"), "5e3159cd47739531001b13f6401a6946");
        assert_eq!(
            connection.run("ACOR.FIND k 'STRASSE pirate ｎｙｃ' WITHVALUES WITHTAGS"),
            json!([["Straße", null, []], ["NYC", "New York", ["city", "place"]]])
        );
        assert_eq!(connection.query::<Vec<Vec<u8>>>(command!["ACOR.SUGGEST", "binary", ""]), [b" \0\xFF"]);
        assert_eq!(connection.run("ACOR.CREATE empty CASESENSITIVE ; ACOR.CARD empty"), 0);
        assert_eq!(connection.run("DBSIZE"), 3);
    });
}
