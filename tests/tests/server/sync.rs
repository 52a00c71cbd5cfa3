//! ACOR.SYNC.

use acor_engine::format::SnapshotDecoder;
use acor_tests::{command, wait_until, word, word_list};
use redis::Value;

use crate::support::{CREATE_SAMPLE, for_each_server};

type SnapshotStart = (u32, u32, String, String, String, Vec<u8>, Vec<u8>, Option<Vec<u8>>);

#[test]
fn sync_gives_current_deltas_or_a_snapshot() {
    for_each_server("", |_, connection| {
        let old = connection.run("ACOR.LOAD k fig ; ACOR.VERSION k");
        assert_eq!(connection.run(&format!("ACOR.SYNC k {old}")), serde_json::json!([2, 2, "primary", old, "current"]));
        let new = connection.run("ACOR.ADD k plum ; ACOR.REM k fig ; ACOR.VERSION k");
        let reply = connection.run(&format!("ACOR.SYNC k {old}"));
        assert_eq!((&reply[4], &reply[5], reply[6].as_array().unwrap().len()), (&"deltas".into(), &new, 2));
        assert_eq!(connection.run(&format!("ACOR.SYNC k {old} MAXBYTES 5"))[4], "behind");
        assert_eq!(connection.run("ACOR.SYNC k unknown")[4], "snapshot");

        let reply = connection.run(&format!("ACOR.APPLY k ADD fig REM plum ; ACOR.ADD k pear ; ACOR.SYNC k {old}"));
        assert_eq!(reply[6].as_array().unwrap().len(), 1, "it starts from the version's latest occurrence");

        let mut writes = redis::pipe();
        (0..5000).for_each(|n| _ = writes.add_command(command!["ACOR.ADD", "k", word(n)]));
        writes.exec(&mut connection.0).unwrap();
        assert_eq!(connection.run(&format!("ACOR.SYNC k {old}"))[4], "snapshot", "the change log is bounded");
    });
}

#[test]
fn a_snapshot_comes_in_small_chunks_of_one_version() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", word_list(0..100_000)]);
        let (.., version, _, header, mut chunk, mut next): SnapshotStart = connection.query(command!["ACOR.SYNC", "k"]);
        connection.run("ACOR.LOAD k REPLACE fig");
        let mut decoder = SnapshotDecoder::new(&header).unwrap();
        loop {
            assert!(chunk.len() < 200_000);
            decoder.add_chunk(&chunk).unwrap();
            let Some(position) = next else { break };
            (chunk, next) = connection.query(command!["ACOR.SYNC", "k", version, "FROM", position]);
        }
        assert_eq!(decoder.finish().unwrap().version().to_string(), version);
        connection.assert_error(command!["ACOR.SYNC", "k", version, "FROM", "a"], "TRYAGAIN", "no longer kept");
    });
}

#[test]
fn abandoned_snapshots_are_bounded_and_expire() {
    let server = acor_tests::ServerBinary::first().start("");
    let (mut connection, mut sizes) = (server.connect(), Vec::new());
    for round in 0..10 {
        // The lists are disjoint, so that the snapshots share no memory.
        connection.query::<()>(command!["ACOR.LOAD", "k", "REPLACE", word_list(round * 30_000..(round + 1) * 30_000)]);
        connection.query::<Value>(command!["ACOR.SYNC", "k"]);
        sizes.push(connection.get_dictionary_metric("k", "memory-bytes"));
    }
    assert!((3 * sizes[0]..5 * sizes[0]).contains(sizes.iter().max().unwrap()), "{sizes:?}");
    wait_until("they expire", || connection.get_dictionary_metric("k", "memory-bytes") < 2 * sizes[0]);
}

/// Every later release must open these bytes. Never write them again.
#[test]
fn golden_snapshots_open_and_the_current_encoding_is_stable() {
    let snapshots: [(&[u8], &[u8]); 2] = [
        (include_bytes!("../../data/format-1.header"), include_bytes!("../../data/format-1.chunk")),
        (include_bytes!("../../data/format-2.header"), include_bytes!("../../data/format-2.chunk")),
    ];
    for_each_server("", |_, connection| {
        let version = connection.run(&format!("{CREATE_SAMPLE} ; ACOR.VERSION k"));
        for (header, chunk) in snapshots {
            let mut decoder = SnapshotDecoder::new(header).unwrap();
            decoder.add_chunk(chunk).unwrap();
            assert_eq!(version, decoder.finish().unwrap().version().to_string());
        }
        let sent: SnapshotStart = connection.query(command!["ACOR.SYNC", "k"]);
        assert_eq!((&sent.5[..], &sent.6[..]), snapshots[1]);
    });
}
