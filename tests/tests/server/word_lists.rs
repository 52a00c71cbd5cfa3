use acor_tests::command;
use serde_json::json;

use crate::for_each_server;

const CLEAN: &str = "fig\nNew York\tNYC\tplace,city\twholeword\n#tag\n\"quoted\"\n猫\t\t\tallow\n";

#[test]
fn a_list_gives_the_same_dictionary_however_it_was_saved() {
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")).encode_utf16().flat_map(order).collect()
    };
    let saved: [Vec<u8>; 9] = [
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace('\n', " \n\n \n").into(),
        CLEAN.replace("fig\n", "fig\t\t\t\n").into(),
        CLEAN.trim_end().into(),
        format!("\u{FEFF}{CLEAN}").into(),
        format!("\u{FEFF}{CLEAN}\u{FEFF}{CLEAN}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for_each_server("", |_, connection| {
        let clean = connection.call(command!["ACOR.LOAD", "clean", CLEAN]);
        assert_eq!(clean[1], 5);
        for (key, file) in saved.iter().enumerate() {
            assert_eq!(connection.call(command!["ACOR.LOAD", key, file]), clean, "file {key}");
        }
    });
}

#[test]
fn a_spreadsheets_quotes_come_off_and_other_quotes_stay() {
    let saved_and_clean = [
        ("fig\n\"5\"\" disk\"\t\"a, b\"\t\"x,y\"\t\"wholeword,allow\"", "fig\n5\" disk\ta, b\tx,y\twholeword,allow"),
        ("\"fig\"\t\"F\"\t\"\"\t\"allow\"\r\n\"plum\"\t7\r\n", "fig\tF\t\tallow\nplum\t7"),
        ("\"fig\"\n\"plum\"\n", "fig\nplum"),
    ];
    for_each_server("", |_, connection| {
        let mut version =
            |file| connection.call(command!["ACOR.LOAD", "k", "REPLACE", file])[7].as_str().unwrap().to_owned();
        saved_and_clean.iter().for_each(|(saved, clean)| assert_eq!(version(saved), version(clean), "{saved}"));

        connection.query::<()>(command!["ACOR.LOAD", "k", "REPLACE", "\"a\"\n\"b\n\"c\", \"d\"\n\"\"\"e\"\"\""]);
        assert_eq!(connection.call(command!["ACOR.LOAD", "signs", "«\t\"\n\"\t&quot;\n\"tis\n5\""])[1], 4);
        assert_eq!(connection.run("ACOR.SUGGEST k ''"), json!(["\"a\"", "\"b", "\"c\", \"d\"", "\"e\""]));
    });
}

#[test]
fn a_bad_line_is_named_and_nothing_is_loaded() {
    let files: [(&[u8], &str); 8] = [
        (b"fig\t\"one\ntwo\nthree\"\n", "line 1: a quoted cell goes on to line 3"),
        (b"fig\n\"New\nYork\"\tNYC", "line 2: a quoted cell"),
        (b"fig\ncaf\xE9\n", "line 2: not valid UTF-8"),
        (b"f\0i\0g\0\n\0", "line 1: a NUL"),
        (b"fig\r\n\r\na\tb\tc\tallow\te", "line 3: more than four cells"),
        (b"fig\t\t\tloud", "line 1: unknown flag"),
        (b"fig\ta\nplum\nFIG\tb", "ONDUPLICATE"),
        (b"fig\n\tvalue", "line 2"),
    ];
    for_each_server("", |_, connection| {
        files.iter().for_each(|(file, cause)| connection.assert_error(command!["ACOR.LOAD", "k", file], "ERR ", cause));
        assert_eq!(connection.run("EXISTS k"), 0);
    });
}

#[test]
fn rows_share_the_commands_attributes() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "VALUE", "?", "TAG", "fruit", "fig\tF\tsweet\nplum"]);
        connection.query::<()>(command!["ACOR.LOAD", "k", "FIG\npear"]);
        let expected = json!([["fig", "F", ["fruit", "sweet"]], ["plum", "?", ["fruit"]], ["pear", null, []]]);
        assert_eq!(connection.run("ACOR.FIND k 'fig plum pear' WITHVALUES WITHTAGS"), expected);
        let summary = connection.call(command!["ACOR.LOAD", "k", "REPLACE", "pear\nfig\nlime"]);
        assert_eq!([&summary[1], &summary[3], &summary[5]], [1, 1, 1]);

        connection.query::<()>(command!["ACOR.LOAD", "b", "BINARY", b"\xEF\xBB\xBF a\xFF \r\n"]);
        assert_eq!(connection.query::<Vec<Vec<u8>>>(command!["ACOR.SUGGEST", "b", ""]), [b" a\xFF "]);
    });
}

#[test]
fn the_arguments_that_an_error_suggests_load_the_keywords() {
    let files = [
        "level,text\n1,fig\n2,plum",
        "Report\n\nWord type;Search term\n1;fig\n2;plum",
        "```\nword\tcategory\nfig\tfood\nplum\tfood\n```",
        "# counts\nfig 310 n\nplum 25 n\nFig 40 v",
        "fig=>F\nplum=>P\nFIG=>F",
        "- fig\n- plum\n- fig",
        "fruit:\n  - fig\n  - plum\n  - fig",
        "| word | level |\n|---|---|\n| fig | 1 |\n| plum | 2 |",
        &"fig、plum、".repeat(5),
    ];
    for_each_server("", |_, connection| {
        for file in files {
            let error = connection.call(command!["ACOR.LOAD", "k", "REPLACE", file]);
            let message = error["error"].as_str().unwrap_or_else(|| panic!("{file:?} loaded: {error}"));
            let advice = message.split_once("Use ").unwrap().1;
            let arguments = advice.split_once(", or").or(advice.split_once("; FORMAT")).unwrap().0;
            let arguments = shlex::split(&arguments.replace("\\t", "\t")).unwrap();
            connection.query::<()>(command!["ACOR.LOAD", "k", "REPLACE", arguments, file]);
            assert_eq!(connection.run("ACOR.SUGGEST k ''"), json!(["fig", "plum"]), "{message}");
        }
    });
}
