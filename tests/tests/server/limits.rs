//! Fixed and configurable limits.

use acor_tests::command;
use serde_json::json;

use crate::support::for_each_server;

#[test]
fn the_fixed_limits_hold_exactly() {
    let tags = |count| (0..count).flat_map(|n: usize| ["TAG".into(), n.to_string()]).collect::<Vec<String>>();
    for_each_server("", |_, connection| {
        connection.run("ACOR.CREATE k");
        connection.query::<()>(command![
            "ACOR.SET",
            "k",
            "x".repeat(16 << 10),
            "VALUE",
            "v".repeat(64 << 10),
            tags(64)
        ]);
        connection.assert_error(command!["ACOR.ADD", "k", "x".repeat((16 << 10) + 1)], "LIMIT", "16384");
        connection.assert_error(command!["ACOR.SET", "k", "a", "VALUE", "v".repeat((64 << 10) + 1)], "LIMIT", "value");
        connection.assert_error(command!["ACOR.SET", "k", "a", tags(65)], "LIMIT", "64 tags");
        connection.assert_error(
            command!["ACOR.LOAD", "k", "VALUE", "v".repeat(64 << 10), "a\n".repeat(100_000)],
            "LIMIT",
            "attributes",
        );
        assert_eq!(connection.run("ACOR.CARD k"), 1);
    });
}

#[test]
fn the_configured_limits_refuse_rather_than_truncate() {
    for_each_server("acor.max-text-bytes 1kb", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "a\nb\nc\nd\n".repeat(1000)]);
        assert_eq!(connection.call(command!["ACOR.CONTAINS", "k", "x".repeat(1024)]), 0);
        connection.assert_error(command!["ACOR.CONTAINS", "k", "x".repeat(1025)], "LIMIT", "acor.max-text-bytes");
        connection.assert_error(
            command!["ACOR.MFIND", "k", "TEXTS", "x".repeat(600), "x".repeat(600)],
            "LIMIT",
            "acor.max-text-bytes",
        );

        connection.run("CONFIG SET acor.max-matches 3");
        assert_eq!(connection.run("ACOR.FIND k aaaa COUNT 3"), json!(["a", "a", "a"]));
        for line in ["ACOR.FIND k aaaa", "ACOR.MFIND k TEXTS aa aa", "ACOR.SUGGEST k ''"] {
            connection.assert_error(line, "LIMIT", "acor.max-matches");
        }
        assert_eq!(connection.run("ACOR.MASK k aaaa"), "****");

        connection.run("CONFIG SET acor.max-reply-bytes 1000");
        connection.query::<()>(command!["ACOR.SET", "k", "a", "VALUE", "v".repeat(600)]);
        for line in
            ["ACOR.FIND k aa WITHVALUES", "ACOR.SUBST k aa", &format!("ACOR.MASK k bb WITH {}", "x".repeat(600))]
        {
            connection.assert_error(line, "LIMIT", "acor.max-reply-bytes");
        }
        connection.assert_error("CONFIG SET acor.max-matches 0", "ERR", "");
        connection.assert_error("CONFIG SET acor.workers 3", "ERR", "immutable");
    });
}

#[test]
fn a_thousand_nested_keywords_scan_in_bounded_memory() {
    let (list, text): (String, _) = ((1..=1000).map(|len| "a".repeat(len) + "\n").collect(), "a".repeat(16 << 20));
    for_each_server("", |server, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", list]);
        assert_eq!(connection.call(command!["ACOR.CONTAINS", "k", text]), 1);
        assert_eq!(connection.call(command!["ACOR.MASK", "k", text, "WITH", "x"]), "x");
        assert_eq!(
            connection.query::<Vec<String>>(command!["ACOR.FIND", "k", text, "LONGEST"]).len(),
            text.len().div_ceil(1000)
        );
        connection.assert_error(command!["ACOR.FIND", "k", text, "UNIQUE"], "LIMIT", "occurrences");
        connection.assert_error(command!["ACOR.FIND", "k", text], "LIMIT", "acor.max-reply-bytes");
        assert!(connection.get_info_metric("used_memory_peak") < 200 << 20);
        assert!(server.get_peak_resident_bytes().is_none_or(|bytes| bytes < 200 << 20));
    });
}
