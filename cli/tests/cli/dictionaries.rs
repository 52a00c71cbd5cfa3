//! `load`, `export`, `diff` and `info`.

use acor::redis;
use acor_tests::command;

use crate::{Setup, assert_no_controls};

#[test]
fn load_reports_what_it_read_and_info_describes_the_result() {
    let (setup, server) = Setup::with_server();
    setup.write_file("hosts", "# A comment\n127.0.0.1 localhost\n0.0.0.0 ads.example\n0.0.0.0 bad.example\n");
    let preview = setup.get_output("load k hosts --dry-run --tag ads", "");
    assert!(
        preview.contains("  ads.example\tTAG ads HOSTNAME\n") && preview.contains("k (dry run): added 2,"),
        "{preview}"
    );
    setup.assert_error("info k", "", "k: there is no dictionary");

    let report = setup.get_output("load k hosts --case-sensitive --ignore width,accents", "");
    let version = server.connect().run("ACOR.VERSION k").as_str().unwrap().to_owned();
    assert_eq!(
        report,
        format!(
            "hosts: format hosts, rows read 2, lines skipped 2\nk: added 2, updated 0, removed 0, version {version}\n"
        )
    );
    assert!(setup.get_output("load k - --replace", "ads.example\n").contains("removed 1,"));
    let info = setup.get_output("info k", "");
    assert!(
        info.starts_with("entries          1\noptions          CASESENSITIVE IGNORE ACCENTS IGNORE WIDTH\n"),
        "{info}"
    );
}

#[test]
fn an_ambiguous_list_is_refused_with_the_options_that_read_it() {
    let (setup, server) = Setup::with_server();
    let table = "fig,1\nplum,2\npear,3\nfig,4\n";
    setup.assert_error("load k -", table, "--format CSV");
    setup.assert_error("load k - --format CSV --column KEYWORD 1 --column value 2", table, "--on-duplicate");
    assert_eq!(server.connect().run("EXISTS k"), 0);
    setup.get_output("load k - --format csv --column keyword 1 --column value 2 --on-duplicate last", table);
    assert_eq!(server.connect().run("ACOR.SUBST k fig"), "4");
}

#[test]
fn an_export_loads_back_to_the_same_version() {
    let (setup, server) = Setup::with_server();
    let mut connection = server.connect();
    for (key, options) in [("a", &[][..]), ("b", &["CASESENSITIVE", "IGNORE", "LEET"]), ("c", &["BINARY"])] {
        connection.query::<()>(command!["ACOR.CREATE", key, options]);
        connection.query::<()>(command![
            "ACOR.ADD",
            key,
            "US",
            "us",
            "=1+1",
            "@x",
            "a,\"b\"\nc",
            "\u{1b}[2J\u{9b}",
            "# x"
        ]);
        connection.query::<()>(command!["ACOR.SET", key, "fig", "VALUE", b"-\xFF", "TAG", "+a,b", "WORDEND", "EXACT"]);
        let version = connection.run(&format!("ACOR.VERSION {key}"));

        let json = setup.get_output(&format!("export {key}"), "");
        serde_json::from_str::<serde_json::Value>(&json).unwrap();
        setup.get_output("load copy -", &json);
        assert_eq!(connection.run("ACOR.VERSION copy"), version);
        assert_eq!(setup.get_output(&format!("diff {key} -"), &json), "");

        let csv = setup.get_output(&format!("export {key} --format csv"), "");
        let starts_formula = |line: &str| line.trim_start_matches('"').starts_with(['=', '+', '-', '@']);
        assert!(!csv.lines().any(starts_formula) && !csv.contains(",-") && !csv.contains(",\"+"), "{csv}");
        setup.get_output("load copy - --replace --format csv", &csv);
        assert_eq!(connection.run("ACOR.VERSION copy"), version);
        connection.run("DEL copy");
        assert_no_controls(&(json + &csv));
    }
}

#[test]
fn an_empty_dictionary_survives_export() {
    let (setup, server) = Setup::with_server();
    let version = server.connect().run("ACOR.CREATE k CASESENSITIVE ; ACOR.VERSION k");
    setup.get_output("load copy -", setup.get_output("export k", ""));
    assert_eq!(server.connect().run("ACOR.VERSION copy"), version);
}

#[test]
fn diff_shows_what_a_replacing_load_then_does() {
    let (setup, _server) = Setup::with_server();
    setup.write_file("new", "cafe\nfig\tripe\npear\n");
    assert_eq!(setup.run_with_input("diff k new", "").stdout, "+ cafe\n+ fig\tVALUE ripe\n+ pear\n");
    setup.get_output("load k - --ignore accents", "café\nfig\nplum\n");
    setup.assert_error("diff k new --binary", "", "IGNORE ACCENTS, not BINARY");

    let diff = setup.run_with_input("diff k new", "");
    assert_eq!((diff.code, diff.stdout.as_str()), (1, "< café\n> cafe\n< fig\n> fig\tVALUE ripe\n+ pear\n- plum\n"));
    assert_eq!(diff.stderr, "would add 1, update 2, remove 1\n");
    assert!(setup.get_output("load k new --replace", "").contains("added 1, updated 2, removed 1,"));
    assert_eq!(setup.get_output("diff k new", ""), "");
}

#[test]
fn control_characters_in_a_list_are_escaped_in_every_output() {
    let (setup, _server) = Setup::with_server();
    let keyword = "a\u{1b}]0;title\u{7}\u{9b}2J\u{202E}b";
    setup.write_file("list", format!("{keyword}\t{keyword}\t{keyword}\n"));
    setup.write_file("conflict", format!("{keyword}\t1\n{keyword}\t2\n"));
    for arguments in [
        "load k list --dry-run",
        "load k conflict",
        "diff k list",
        "find --list list --count",
        "find --list list --json",
        "find --list list --color always",
    ] {
        let output = setup.run_with_input(arguments, keyword);
        let text = (output.stdout + &output.stderr).replace("\x1b[1;31m", "").replace("\x1b[0m", "");
        assert!(text.contains("title"), "{arguments}: {text}");
        assert_no_controls(&text);
    }
}

#[test]
fn a_connection_error_names_the_address_and_not_the_password() {
    let (mut setup, server) = Setup::with_server();
    setup.url = server.url().replace("//", "//user:hunter2@");
    let output = setup.run_with_input("info k", "");
    assert!(output.code == 2 && output.stderr.contains(&server.port.to_string()), "{output:?}");
    assert!(!(output.stderr + &setup.get_output("--help", "")).contains("hunter2"));
}
