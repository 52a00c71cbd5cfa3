//! ALSO and WITHKEYS.

use acor_tests::{Cluster, ServerBinary, command};
use serde_json::json;

use crate::support::{for_each_server, for_each_server_with_workers};

const CREATE_TENANT: &str = "ACOR.CREATE global ; ACOR.ADD global scam spam new ; ACOR.CREATE tenant CASESENSITIVE ; \
    ACOR.SET tenant 'new york' VALUE NYC ; ACOR.SET tenant spam VALUE ham ; ACOR.SET tenant scampi ALLOW";

/// Commands on the key `{t}a` whose other arguments are, or follow, the word ALSO. Each names `other` only as text.
const DECOY_COMMANDS: [&str; 7] = [
    "ACOR.FIND {t}a ALSO UNIQUE",
    "ACOR.FIND {t}a text TAG ALSO TAG other",
    "ACOR.MFIND {t}a TEXTS ALSO other",
    "ACOR.MFIND {t}a TAG TEXTS TEXTS also other",
    "ACOR.MASK {t}a text WITH ALSO WHOLEWORD",
    "ACOR.MASK {t}a text TAGMASK ALSO other",
    "ACOR.SUBST {t}a ALSO WHOLEWORD",
];

/// Commands on the keys `{t}a` and `KEY`.
const TWO_KEY_COMMANDS: [&str; 9] = [
    "ACOR.FIND {t}a text ALSO KEY",
    "ACOR.FIND {t}a ALSO also KEY",
    "ACOR.FIND {t}a text TAG ALSO ALSO KEY COUNT 1",
    "ACOR.MFIND {t}a ALSO KEY TEXTS ALSO other",
    "ACOR.MFIND {t}a TAG TEXTS ALSO KEY TEXTS text",
    "ACOR.CONTAINS {t}a text WHOLEWORD ALSO KEY",
    "ACOR.MASK {t}a text TAGMASK ALSO ALSO ALSO KEY",
    "ACOR.MASK {t}a text WITH ALSO ALSO KEY",
    "ACOR.SUBST {t}a text ALSO KEY",
];

#[test]
fn every_scan_command_sees_the_union_inline_and_on_workers() {
    let checks = [
        ("FIND global 'scampi SCAM' ALSO tenant", json!(["scam"])),
        (
            "FIND global 'spam SPAM' ALSO tenant WITHKEYS",
            json!([["spam", "global"], ["spam", "tenant"], ["spam", "global"]]),
        ),
        ("FIND global spam ALSO tenant LONGEST WITHKEYS", json!([["spam", "global"]])),
        ("FIND tenant spam ALSO global LONGEST WITHKEYS", json!([["spam", "tenant"]])),
        ("FIND global 'new york scam' ALSO tenant COUNT 2", json!(["new york", "new"])),
        (
            "FIND global 'é new york' WITHKEYS ALSO tenant LONGEST WITHSPANS UNIT CHARS WITHVALUES WITHTAGS",
            json!([["new york", 2, 10, "NYC", [], "tenant"]]),
        ),
        ("FIND global scam WITHKEYS", json!([["scam", "global"]])),
        ("MFIND global ALSO tenant WITHKEYS TEXTS scampi scam", json!([[], [["scam", "global"]]])),
        ("CONTAINS global scampi ALSO tenant", json!(0)),
        ("CONTAINS tenant scam ALSO global", json!(1)),
        ("MASK global 'scampi new york' ALSO tenant WITH _", json!("scampi _")),
        ("SUBST global 'new york spam' ALSO tenant", json!("NYC spam")),
        ("SUBST tenant 'new york spam' ALSO global", json!("NYC ham")),
    ];
    for config in ["", "acor.max-inline-bytes 1"] {
        for_each_server_with_workers(config, |_, connection| {
            connection.run(CREATE_TENANT);
            for (line, expected) in &checks {
                assert_eq!(connection.run(&format!("ACOR.{line}")), *expected, "{line}");
            }
        });
    }
}

#[test]
fn a_bad_also_key_is_an_error_and_never_a_clean_text() {
    for_each_server("", |_, connection| {
        connection.run("ACOR.LOAD {t}a fig ; SET string text ; ACOR.CREATE binary BINARY");
        for line in TWO_KEY_COMMANDS {
            connection.assert_error(&*line.replace("KEY", "absent"), "NODICT", "absent");
            connection.assert_error(&*line.replace("KEY", "string"), "WRONGTYPE", "");
        }
        connection.assert_error(command!["ACOR.FIND", "{t}a", "fig", "ALSO", "글\r\n"], "NODICT", r"글\r\n");
        connection.assert_error("ACOR.FIND {t}a fig ALSO", "ERR ", "ALSO");
        connection.assert_error("ACOR.FIND {t}a fig ALSO binary WITHSPANS UNIT CHARS", "ERR ", "BINARY");
        connection.assert_error("ACOR.MASK {t}a fig WITHKEYS", "ERR ", "WITHKEYS");
    });
}

#[test]
fn also_takes_up_to_64_keys() {
    let build_arguments =
        |count| (1..=count).flat_map(|key: usize| ["ALSO".into(), key.to_string()]).collect::<Vec<_>>();
    for_each_server("", |_, connection| {
        (0..=65).for_each(|key| connection.query(command!["ACOR.LOAD", key, "fig"]));
        let expected: Vec<_> = (0..=64).map(|key: usize| json!(["fig", key.to_string()])).collect();
        assert_eq!(connection.call(command!["ACOR.FIND", 0, "fig", "WITHKEYS", build_arguments(64)]), json!(expected));
        connection.assert_error(command!["ACOR.FIND", 0, "fig", build_arguments(65)], "LIMIT", "64");
    });
}

#[test]
fn acls_cover_every_key_and_no_other_argument() {
    for binary in ServerBinary::all_including_old() {
        let server = binary.start("");
        let mut connection = server.connect();
        connection.run("ACOR.CREATE {t}a ; ACOR.CREATE {t}b ; ACOR.LOAD secret text");
        connection.run("ACL SETUSER reader on nopass +@all %R~{t}* ; AUTH reader x");
        for line in DECOY_COMMANDS {
            connection.run(line);
            assert_eq!(connection.run(&format!("COMMAND GETKEYS {line}")), json!(["{t}a"]), "{line}");
        }
        for line in TWO_KEY_COMMANDS {
            let allowed_line = line.replace("KEY", "{t}b");
            connection.run(&allowed_line);
            assert_eq!(connection.run(&format!("COMMAND GETKEYS {allowed_line}")), json!(["{t}a", "{t}b"]), "{line}");
            connection.assert_error(&*line.replace("KEY", "secret"), "NOPERM", "");
        }
        let script = "return redis.call('ACOR.FIND', KEYS[1], 'text', 'ALSO', 'secret')";
        connection.assert_error(command!["EVAL_RO", script, 1, "{t}a"], "", "key");
    }
}

#[test]
fn cluster_slot_checks_cover_every_key_and_no_other_argument() {
    for binary in ServerBinary::all() {
        let cluster = Cluster::start(&binary, 1, 0, &String::new);
        let mut connection = cluster.nodes[0].connect();
        connection.run("ACOR.CREATE {t}a ; ACOR.CREATE {t}b ; ACOR.CREATE other");
        DECOY_COMMANDS.iter().for_each(|line| _ = connection.run(line));
        for line in TWO_KEY_COMMANDS {
            connection.run(&line.replace("KEY", "{t}b"));
            connection.assert_error(&*line.replace("KEY", "other"), "CROSSSLOT", "");
        }
    }
}

#[test]
fn client_tracking_covers_also_keys() {
    for_each_server("", |server, connection| {
        let (mut tracking_client, (sender, pushes)) = (server.connect_resp3(), std::sync::mpsc::channel());
        tracking_client.0.set_push_sender(sender);
        connection.run(CREATE_TENANT);
        tracking_client.run("CLIENT TRACKING ON ; ACOR.FIND global fig ALSO tenant");
        connection.run("ACOR.ADD tenant fig");
        tracking_client.run("PING");
        assert!(pushes.try_iter().any(|push| push.kind == redis::PushKind::Invalidate));
    });
}
