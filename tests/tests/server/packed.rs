//! PACKED replies, held against the plain replies of the same scans.

use acor_tests::{command, to_json, word_list};
use redis::Value;
use serde_json::{Value as Json, json};

use crate::support::{CREATE_SAMPLE, for_each_server, for_each_server_with_workers, load_words};

/// Expands `spans` into the matches that WITHSPANS gives.
fn unpack_matches(entries: &[Json], spans: &[u8]) -> Json {
    let (triples, []) = spans.as_chunks::<12>() else { panic!("{} bytes are not whole matches", spans.len()) };
    let unpack_match = |triple: &[u8; 12]| {
        let [index, start, end] = [0, 1, 2].map(|field| u32::from_le_bytes(triple.as_chunks().0[field]));
        let entry = &entries[index as usize];
        let mut fields = entry.as_array().cloned().unwrap_or_else(|| vec![entry.clone()]);
        fields.splice(1..1, [json!(start), json!(end)]);
        Json::Array(fields)
    };
    triples.iter().map(unpack_match).collect()
}

#[test]
fn packed_replies_hold_the_same_matches_as_plain_ones() {
    // The last text is large enough for a worker.
    let texts = ["", "🍋 rat ｎｙｃ 猫 RAT pirate rats", "nothing", &(word_list(0..100) + "rat ").repeat(200)];
    let option_lines =
        ["", "UNIT CHARS WITHVALUES", "UNIT UTF16 LONGEST WITHTAGS", "COUNT 2", "UNIQUE", "ALSO other WITHKEYS"];
    for_each_server_with_workers("", |server, connection| {
        connection.run(&format!("{CREATE_SAMPLE} ; ACOR.LOAD other rat ; ACOR.ADD other rats"));
        load_words(server, "k", 0..100);
        for (mut client, line) in
            option_lines.iter().flat_map(|line| [(server.connect(), line), (server.connect_resp3(), line)])
        {
            let options: Vec<_> = line.split_whitespace().collect();
            let expected = client.call(command!["ACOR.MFIND", "k", options, "WITHSPANS", "TEXTS", texts]);
            let (entries, span_strings): (Vec<Value>, Vec<Vec<u8>>) =
                client.query(command!["ACOR.MFIND", "k", options, "PACKED", "TEXTS", texts]);
            let entries: Vec<_> = entries.into_iter().map(to_json).collect();
            let actual: Json = span_strings.iter().map(|spans| unpack_matches(&entries, spans)).collect();
            assert!(actual == expected, "MFIND {line}");
            assert!((0..entries.len()).all(|index| !entries[..index].contains(&entries[index])), "{line}: duplicates");

            for (index, text) in texts.iter().enumerate() {
                let (entries, spans): (Vec<Value>, Vec<u8>) =
                    client.query(command!["ACOR.FIND", "k", text, "PACKED", options]);
                let entries: Vec<_> = entries.into_iter().map(to_json).collect();
                assert!(unpack_matches(&entries, &spans) == expected[index], "FIND {line}, text {index}");
            }
        }
    });
}

#[test]
fn packed_has_a_fixed_shape_and_obeys_the_limits() {
    for_each_server("acor.max-matches 3", |_, connection| {
        connection.run("ACOR.LOAD k fig");
        assert_eq!(connection.run("ACOR.FIND k none PACKED"), json!([[], ""]));
        assert_eq!(connection.run("ACOR.FIND k 'a fig' PACKED"), json!([["fig"], "\0\0\0\0\x02\0\0\0\x05\0\0\0"]));
        connection.assert_error("ACOR.MFIND k PACKED TEXTS figfig figfig", "LIMIT", "acor.max-matches");
        connection.assert_error("ACOR.MASK k fig PACKED", "ERR ", "PACKED");
        connection.run("CONFIG SET acor.max-matches 1000 acor.max-reply-bytes 1000");
        connection.assert_error(
            command!["ACOR.FIND", "k", "fig".repeat(100), "PACKED"],
            "LIMIT",
            "acor.max-reply-bytes",
        );
    });
}
