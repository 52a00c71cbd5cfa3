//! WORDSTART, WORDEND, HOSTNAME and EXACT, and masks by tag.

use acor_tests::command;
use serde_json::json;

use crate::support::for_each_server;

#[test]
fn each_attribute_restricts_its_entry_from_set_load_and_a_flags_column() {
    // The attribute, the keyword, texts that match, and texts that do not.
    let cases: [(&str, &str, &[&str], &[&str]); 5] = [
        ("WORDSTART", "scam", &["scam", "a scammer"], &["discam"]),
        ("WORDEND", "ware", &["ware", "spyware!"], &["wares"]),
        ("HOSTNAME", "bad.example", &["www.bad.example/x", "BAD.example."], &["not-bad.example", "bad.example.org"]),
        ("HOSTNAME", "1.2.3.4", &["1.2.3.4:80"], &["5.1.2.3.4", "1.2.3.4.5", "1.2.3.45"]),
        ("EXACT", "Café", &["Café", "Cafe\u{301}"], &["café", "Cafe"]),
    ];
    for_each_server("", |server, connection| {
        for (attribute, keyword, matching_texts, other_texts) in cases {
            connection.run("FLUSHALL ; ACOR.CREATE k IGNORE ACCENTS ; COPY k shared ; COPY k column");
            let version = connection.run(&format!("ACOR.SET k {keyword} {attribute} ; ACOR.VERSION k"));
            let field = attribute.to_lowercase();
            assert_eq!(connection.call(command!["ACOR.LOAD", "shared", attribute, keyword])[7], version);
            assert_eq!(connection.call(command!["ACOR.LOAD", "column", format!("{keyword}\t\t\t{field}")])[7], version);
            for (texts, expected) in [(matching_texts, 1), (other_texts, 0)] {
                for text in texts {
                    assert_eq!(connection.call(command!["ACOR.CONTAINS", "k", text]), expected, "{attribute}: {text}");
                }
            }
            let mut expected =
                json!({"keyword": keyword, "value": null, "tags": [], "wholeword": false, "allow": false});
            expected[field] = true.into();
            assert_eq!(server.connect_resp3().run(&format!("ACOR.GET k {keyword}")), expected);
            assert_eq!(server.connect_resp3().run("ACOR.SCAN k 0")[1], json!([expected]));
        }
    });
}

#[test]
fn wordstart_and_wordend_together_are_wholeword_and_also_filter_scans() {
    for_each_server("", |_, connection| {
        let version = connection.run("ACOR.LOAD whole WHOLEWORD art ; ACOR.VERSION whole");
        assert_eq!(connection.run("ACOR.LOAD both WORDSTART WORDEND art ; ACOR.VERSION both"), version);
        connection.run("ACOR.LOAD k art");
        for (filters, expected) in
            [("WORDSTART", "cart ***s ***"), ("WORDEND", "c*** arts ***"), ("WORDEND WORDSTART", "cart arts ***")]
        {
            assert_eq!(connection.run(&format!("ACOR.MASK k 'cart arts art' {filters}")), expected);
        }
        connection.assert_error("ACOR.FIND k art EXACT", "ERR ", "EXACT");
    });
}

#[test]
fn tagmask_replaces_a_run_by_the_first_listed_tag_of_its_first_match() {
    for_each_server("", |_, connection| {
        let list = "Ann Lee\t\tperson,vip\nLee Street\t\taddress\nk9\nsecret\t\tother";
        connection.query::<()>(command!["ACOR.LOAD", "k", list]);
        for (options, expected) in [
            ("TAGMASK person [P] TAGMASK address [A]", "[P]; [A]; **; ******"),
            ("TAGMASK vip [V] TAGMASK person [P] WITH _", "[V]; _; _; _"),
            ("CHAR x TAGMASK address ''", "xxxxxxxxxxxxxx; ; xx; xxxxxx"),
            ("TAG address TAGMASK address [A]", "Ann [A]; [A]; k9; secret"),
        ] {
            let masked = connection.run(&format!("ACOR.MASK k 'Ann Lee Street; Lee Street; k9; secret' {options}"));
            assert_eq!(masked, expected, "{options}");
        }
        connection.assert_error("ACOR.MASK k text TAGMASK person", "ERR ", "TAGMASK");
        connection.assert_error("ACOR.FIND k text TAGMASK person x", "ERR ", "TAGMASK");
        connection.run("CONFIG SET acor.max-reply-bytes 1000");
        let mask = command!["ACOR.MASK", "k", "secret secret", "TAGMASK", "other", "x".repeat(600)];
        connection.assert_error(mask, "LIMIT", "acor.max-reply-bytes");
    });
}
