//! What a write sends to replicas, the AOF and client replicas.

use std::fs;
use std::io::Write;
use std::net::{Shutdown, TcpStream};

use acor_tests::{command, wait_until, word, word_list};
use bstr::ByteSlice;

use crate::support::{for_each_server, for_each_server_with_workers};

#[test]
fn a_load_propagates_its_effect_and_not_its_list() {
    for_each_server("appendonly yes\nappendfsync always", |server, connection| {
        let replica = server.start_replica("");
        let list = word_list(0..20_000);
        connection.query::<()>(command!["ACOR.LOAD", "k", list]);
        let offset_before = connection.get_info_metric("master_repl_offset");
        assert_eq!(connection.call(command!["ACOR.LOAD", "k", "REPLACE", list.clone() + "fig\n"])[1], 1);
        let propagated_bytes = connection.get_info_metric("master_repl_offset") - offset_before;
        assert!(propagated_bytes < 1000, "{propagated_bytes} bytes were propagated for one new keyword");

        let digest = connection.run("WAIT 1 0 ; DEBUG DIGEST");
        assert_eq!(replica.connect().run("DEBUG DIGEST"), digest);
        assert_eq!(replica.connect().get_info_field("cmdstat_acor.load"), "");
        let aof = fs::read(server.resolve_path("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
        assert!(aof.contains_str(word(0)) && !aof.contains_str(word_list(0..2)));
        server.restart();
        assert_eq!(server.connect().run("DEBUG DIGEST"), digest);
    });
}

#[test]
fn a_complete_write_is_applied_after_its_client_disconnects() {
    for_each_server_with_workers("", |server, connection| {
        let replica = server.start_replica("");
        connection.run("SELECT 2 ; ACOR.CREATE k");
        let mut entry_count = 0;
        for word_count in [2000, 3000, 100_000] {
            let keywords: Vec<_> = (entry_count..entry_count + word_count).map(word).collect();
            let mut writer = server.connect();
            writer.run("SELECT 2");
            writer.send(command!["ACOR.ADD", "k", keywords]);
            drop(writer);
            entry_count += word_count;
            wait_until("the write is applied", || connection.run("ACOR.CARD k") == entry_count);
        }
        let digest = connection.run("PUBLISH marker . ; WAIT 1 0 ; DEBUG DIGEST");
        assert_eq!(replica.connect().run("DEBUG DIGEST"), digest);
    });
}

#[test]
fn an_incomplete_write_is_not_applied() {
    for_each_server_with_workers("", |server, connection| {
        let request = command!["ACOR.LOAD", "k", word_list(0..20_000)].get_packed_command();
        let mut socket = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
        socket.write_all(&request[..request.len() - 100]).unwrap();
        socket.shutdown(Shutdown::Write).unwrap();
        assert_eq!(std::io::read_to_string(socket).unwrap(), "");
        assert_eq!((connection.get_info_metric("acor_jobs_started"), connection.run("DBSIZE")), (0, 0.into()));
    });
}

#[test]
fn a_write_much_smaller_than_the_dictionary_is_sent_as_a_delta() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "VALUE", "v".repeat(4096), word_list(0..5000)]);
        // The second write is a tenth of the dictionary, and spans several replies.
        for (entry_count, letter) in [(20, "a"), (500, "b")] {
            let version: String = connection.query(command!["ACOR.VERSION", "k"]);
            connection.query::<()>(command!["ACOR.LOAD", "k", "VALUE", letter.repeat(4096), word_list(0..entry_count)]);
            assert_eq!(connection.call(command!["ACOR.SYNC", "k", version])[4], "deltas", "{entry_count} entries");
        }
    });
}

/// `redis-cli --pipe < appendonly.aof` is the usual way to import an AOF into a running server.
#[test]
fn an_aof_can_be_piped_into_a_server() {
    for_each_server("appendonly yes\nappendfsync always", |server, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "TAG", "t", word_list(0..30_000)]);
        connection.run(&format!("ACOR.REM k {} ; ACOR.ALTER k CASESENSITIVE ; ACOR.CREATE empty BINARY", word(0)));
        let aof = fs::File::open(server.resolve_path("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
        let target = server.binary.start("");
        assert!(target.create_cli_command().arg("--pipe").stdin(aof).output().unwrap().status.success());
        assert_eq!(target.connect().run("DEBUG DIGEST"), connection.run("DEBUG DIGEST"));
    });
}

#[test]
fn a_corrupt_or_newer_patch_is_an_error() {
    for_each_server("", |_, connection| {
        let old_version = connection.run("ACOR.LOAD k fig ; COPY k copy ; ACOR.VERSION k");
        let format = connection.run("ACOR.ADD k plum ; ACOR.SYNC k")[0].as_u64().unwrap();
        let sync_reply: Vec<redis::Value> = connection.query(command!["ACOR.SYNC", "k", old_version.as_str()]);
        let [chunk]: [Vec<u8>; 1] = redis::from_redis_value(sync_reply[6].clone()).unwrap();
        let options = acor_engine::Options::default().code();
        let build_patch =
            |format: u64, chunk: &[u8]| command!["ACOR.PATCH", "copy", format, options, "ACOR.ADD", chunk];
        connection.assert_error(build_patch(format + 1, &chunk), "ERR", "format");
        for offset in 0..chunk.len() {
            let mut flipped = chunk.clone();
            flipped[offset] ^= 0x41;
            connection.assert_error(build_patch(format, &flipped), "ERR", "");
            connection.assert_error(build_patch(format, &chunk[..offset]), "ERR", "");
        }
        assert_eq!(connection.run("ACOR.VERSION copy"), old_version);
        connection.query::<()>(build_patch(format, &chunk));
        assert_eq!(connection.run("ACOR.VERSION copy"), connection.run("ACOR.VERSION k"));
    });
}
