//! Replies and errors.

use std::collections::BTreeSet;

use acor_tests::{command, word, word_list};
use serde_json::{Value as Json, json};

use crate::support::{CREATE_SAMPLE, for_each_server};

#[test]
fn writes_count_their_net_change() {
    for_each_server("", |server, connection| {
        connection.run(CREATE_SAMPLE);
        assert_eq!(connection.run("ACOR.ADD k STRASSE pirate fig FIG"), 2);
        assert_eq!(connection.run("ACOR.SET k Fig VALUE fruit"), 0);
        assert_eq!(connection.run("ACOR.FIND k 'a fig' WITHVALUES"), json!([["Fig", "fruit"]]));
        assert_eq!(connection.run("ACOR.REM k fig absent"), 1);
        let before = connection.run("ACOR.VERSION k");
        let summary =
            server.connect_resp3().run("acor.apply k add a add b rem b set rat tag pest rem 猫 set c rem absent");
        assert_eq!(
            summary,
            json!({"added": 2, "updated": 1, "removed": 1, "version": connection.run("ACOR.VERSION k")})
        );
        connection.assert_error(command!["ACOR.APPLY", "k", "IFVERSION", before.as_str(), "CLEAR"], "CONFLICT", "");
        connection.run("ACOR.APPLY k REM a REM c SET rat ADD 猫");
        assert_eq!(connection.run(&format!("ACOR.APPLY k IFVERSION {before} CLEAR ADD rat"))[5], 5);
        assert_eq!(connection.run("ACOR.CLEAR k"), 1);
        assert_eq!(
            server.connect_resp3().run("ACOR.INFO k")["options"],
            json!(["IGNORE", "ACCENTS", "IGNORE", "WIDTH"])
        );
    });
}

#[test]
fn resp3_has_maps_and_booleans() {
    for_each_server("", |server, connection| {
        connection.run(CREATE_SAMPLE);
        let entry = json!({"keyword": "NYC", "value": "New York", "tags": ["city", "place"], "wholeword": true, "allow": false});
        let mut resp3_connection = server.connect_resp3();
        assert_eq!(resp3_connection.run("ACOR.GET k nyc"), entry);
        assert!(resp3_connection.run("ACOR.SCAN k 0 COUNT 100")[1].as_array().unwrap().contains(&entry));
        assert_eq!(resp3_connection.run("ACOR.CONTAINS k rat"), true);
        let flat = json!(["keyword", "rat", "value", null, "tags", [], "wholeword", 0, "allow", 0]);
        assert_eq!(connection.run("ACOR.GET k RAT"), flat);
    });
}

#[test]
fn a_missing_key_is_empty_to_some_commands_and_an_error_to_the_rest() {
    let empty_replies = [
        ("CARD k", json!(0)),
        ("REM k a", json!(0)),
        ("CLEAR k", json!(0)),
        ("GET k a", Json::Null),
        ("INFO k", Json::Null),
        ("VERSION k", Json::Null),
        ("SYNC k", Json::Null),
        ("SUGGEST k a", json!([])),
        ("SCAN k 0", json!(["0", []])),
    ];
    let rejected =
        ["FIND k a", "MFIND k TEXTS a", "CONTAINS k a", "MASK k a", "SUBST k a", "ADD k a", "SET k a", "APPLY k REM a"];
    for_each_server("", |_, connection| {
        empty_replies
            .iter()
            .for_each(|(line, reply)| assert_eq!(connection.run(&format!("ACOR.{line}")), *reply, "{line}"));
        rejected.iter().for_each(|line| connection.assert_error(&*format!("ACOR.{line}"), "NODICT", "ACOR.CREATE"));
        assert_eq!(connection.run("DBSIZE"), 0);

        connection.run("SET k text");
        for line in empty_replies.iter().map(|(line, _)| line).chain(&rejected).chain(&["CREATE k", "LOAD k a"]) {
            connection.assert_error(&*format!("ACOR.{line}"), "WRONGTYPE", "");
        }
    });
}

#[test]
fn bad_arguments_are_named_and_change_nothing() {
    let invalid_commands = [
        ("FIND k", "wrong number of arguments"),
        ("CARD k k", "wrong number of arguments"),
        ("FIND k a BOGUS", "BOGUS"),
        ("FIND k a UNIT CHARS", "WITHSPANS"),
        ("FIND k a WITHSPANS UNIT feet", "feet"),
        ("FIND k a COUNT", "COUNT"),
        ("FIND k a COUNT -1", "COUNT"),
        ("FIND k a COUNT 0", "COUNT"),
        ("FIND k a COUNT 1 COUNT 2", "twice"),
        ("FIND k a TAG", "TAG"),
        ("FIND b a WITHSPANS UNIT CHARS", "BINARY"),
        ("MFIND k LONGEST TEXTS", "TEXTS"),
        ("MFIND k a b", "\"a\""),
        ("CONTAINS k a LONGEST", "LONGEST"),
        ("MASK k a CHAR ab", "CHAR"),
        ("MASK k a CHAR x WITH y", "WITH"),
        ("SUBST k a CHAR x", "CHAR"),
        ("CREATE k", "other options"),
        ("CREATE n BINARY CASESENSITIVE", "BINARY"),
        ("CREATE n BINARY IGNORE WIDTH", "BINARY"),
        ("CREATE n IGNORE CASE", "CASE"),
        ("CREATE n IGNORE", "IGNORE"),
        ("ADD k fig ''", "keyword 2"),
        ("SET k fig VALUE a VALUE b", "twice"),
        ("SET k fig TAG ''", "tag"),
        ("SET k fig plum", "plum"),
        ("LOAD k BINARY fig", "other options"),
        ("LOAD n MERGE fig", "MERGE"),
        ("LOAD n ID 'a b' fig", "ID"),
        ("LOAD n ''", "no entry"),
        ("APPLY k ID x", "no operation"),
        ("APPLY k ADD fig PUT a", "PUT"),
        ("APPLY k ADD fig REM", "REM"),
        ("APPLY k ADD fig SET ' '", "operation 2"),
        ("SCAN k x", "cursor"),
        ("SCAN k 0 MATCH a", "MATCH"),
        ("SUGGEST k a COUNT x", "COUNT"),
        ("SYNC k v FROM", "FROM"),
    ];
    for_each_server("", |_, connection| {
        let digest = connection.run(&format!("{CREATE_SAMPLE} ; ACOR.CREATE b BINARY ; DEBUG DIGEST"));
        invalid_commands
            .iter()
            .for_each(|(line, cause)| connection.assert_error(&*format!("ACOR.{line}"), "ERR ", cause));
        connection.assert_error(command!["ACOR.ADD", "k", b"\xFF"], "ERR ", "UTF-8");
        assert_eq!(connection.run("DEBUG DIGEST"), digest);
    });
}

#[test]
fn arguments_are_escaped_in_errors_and_unchanged_in_replies() {
    for_each_server("", |_, connection| {
        connection.run("ACOR.CREATE k BINARY");
        for (text, escaped) in [("글", "글"), ("a\r\n+OK", r"a\r\n+OK"), ("a\0b", r"a\0b"), ("%s%n%s", "%s%n%s")] {
            connection.assert_error(command!["ACOR.FIND", "k", "text", text], "ERR ", escaped);
            connection.query::<()>(command!["ACOR.ADD", "k", text]);
            assert_eq!(connection.call(command!["ACOR.FIND", "k", text]), json!([text]));
        }
        assert!(connection.call(command!["ACOR.FIND", "k", "text", "x".repeat(1 << 20)]).to_string().len() < 200);
    });
}

#[test]
fn scan_returns_every_persistent_entry_during_concurrent_writes() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", word_list(0..3000)]);
        let (mut cursor, mut seen) = (json!("0"), BTreeSet::new());
        for round in 0.. {
            let page = connection.run(&format!("ACOR.SCAN k {cursor} COUNT 50"));
            seen.extend(page[1].as_array().unwrap().iter().map(|entry| entry[1].as_str().unwrap().to_owned()));
            cursor = page[0].clone();
            if cursor == "0" {
                break;
            }
            connection.query::<()>(command!["ACOR.LOAD", "k", word_list(10_000 + round * 40..10_040 + round * 40)]);
            connection.query::<()>(command!["ACOR.REM", "k", word(2000 + round)]);
        }
        assert!((0..2000).all(|n| seen.contains(&word(n))));
    });
}

#[test]
fn commands_are_documented_and_obey_acls() {
    for_each_server("", |server, connection| {
        connection.run("ACOR.LOAD k fig ; ACOR.LOAD other fig");
        let docs = server.connect_resp3().run("COMMAND DOCS acor.find");
        assert_eq!(docs["acor.find"]["arguments"][1]["name"], "text");
        assert_eq!(connection.run("COMMAND LIST FILTERBY MODULE acor").as_array().unwrap().len(), 21);
        assert_eq!(connection.run("COMMAND GETKEYS ACOR.MFIND k TEXTS a b"), json!(["k"]));

        connection.run("ACL SETUSER reader on nopass +@all %R~k");
        let mut reader = server.connect();
        assert_eq!(reader.run("AUTH reader x ; ACOR.FIND k fig"), json!(["fig"]));
        reader.assert_error("ACOR.ADD k plum", "NOPERM", "");
        reader.assert_error("ACOR.FIND other fig", "NOPERM", "");

        connection.run("ACL SETUSER reader ~* -@write");
        assert_eq!(reader.try_run("ACOR.ADD k plum").is_object(), server.binary.is_at_least(&[7, 2]));
        if server.binary.is_at_least(&[7, 4]) {
            assert_eq!(connection.run("ACL CAT acor").as_array().unwrap().len(), 21);
        }
    });
}
