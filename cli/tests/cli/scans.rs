//! `find` and `mask` with `--list`, which need no server.

use serde_json::{Value, json};

use crate::Setup;

const TEXT: &str = "a FIG\nnothing\n\nfigs and a plum\r\nplum";

fn create_setup() -> Setup {
    let setup = Setup::without_server();
    setup.write_file("list", "fig\nplum\tPrunus\tstone\nnew york\n");
    setup.write_file("text", TEXT);
    setup
}

#[test]
fn find_prints_lines_and_exits_like_grep() {
    let setup = create_setup();
    assert_eq!(setup.get_output("find --list list", TEXT), "a FIG\nfigs and a plum\r\nplum\n");
    assert_eq!(
        setup.get_output("find --list list -n --tag stone text -", "plum"),
        "text:4:figs and a plum\r\ntext:5:plum\n-:1:plum\n"
    );
    assert_eq!(
        setup.get_output("find --list list --color always -w", "figs\ta plum\r\n"),
        "figs\ta \x1b[1;31mplum\x1b[0m\n"
    );
    assert_eq!(setup.get_output("find --list list --count", TEXT.to_owned() + " plum"), "3\tplum\n2\tfig\n");
    assert_eq!(setup.get_output("find --list list --quiet", TEXT), "");
    assert_eq!(setup.run_with_input("find --list list", "pear\n").code, 1);
    assert_eq!(setup.run_with_input("find --list list", "").code, 1);

    let output = setup.run_with_input("find --list list missing . text", "");
    assert_eq!((output.code, output.stdout.lines().count(), output.stderr.lines().count()), (2, 3, 2));
    setup.assert_error("find --list missing", "", "missing: ");
    setup.assert_error("find k", "fig", "cannot connect");
    setup.assert_error("find k --ignore leet", "fig", "--list");
    setup.assert_error("find --list -", "fig", "both the list and the text");
}

#[test]
fn json_gives_each_match_its_line_and_offsets_across_blocks() {
    let setup = create_setup();
    setup.write_file("large", "no match here\n".repeat(50_000) + "é PLUM\n" + &"a fig\n".repeat(50_000));
    // SPACING makes the program scan each line separately.
    for options in ["", " --ignore spacing"] {
        let output = setup.get_output(&format!("find --list list --json large{options}"), "");
        let matches: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let expected = json!({
            "file": "large", "line": 50_001, "start": 3, "end": 7, "text": "PLUM",
            "keyword": "plum", "value": "Prunus", "tags": ["stone"], "dictionary": "list",
        });
        assert_eq!((&matches[0], matches.len()), (&expected, 50_001));
        assert!(matches[1..].iter().zip(50_002..).all(|(found, line)| found["line"] == line && found["start"] == 2));
    }
}

#[test]
fn mask_changes_only_the_matches() {
    let setup = create_setup();
    assert_eq!(setup.get_output("mask --list list", TEXT), "a ***\nnothing\n\n***s and a ****\r\n****");
    assert_eq!(setup.get_output("mask --list list --char █ -w", "fig figs\n"), "███ figs\n");
    assert_eq!(setup.get_output("mask --list list --with x --tag-mask stone [fruit]", "fig plum\n"), "x [fruit]\n");
    setup.write_file("exceptions", "figure\t\t\tallow\n");
    assert_eq!(setup.get_output("mask --list list --list exceptions", "fig figure\n"), "*** figure\n");
    assert_eq!(setup.get_output("mask --list list --ignore spacing", "new\nyork new  york\n"), "new\nyork *********\n");
}

#[test]
fn text_saved_with_a_byte_order_mark_is_scanned() {
    let setup = create_setup();
    let utf16: Vec<u8> = "\u{FEFF}a fig\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(setup.get_output("mask --list list", utf16).ends_with("a ***\r\n"));
    assert_eq!(setup.get_output("mask --list list", "\u{FEFF}fig"), "\u{FEFF}***");
}

#[test]
fn a_line_larger_than_the_buffer_is_scanned_as_a_stream() {
    let setup = create_setup();
    // 11 does not divide the buffer's size, so keywords straddle the chunks.
    let text = format!("fig\n{}\nnone\nplum\n", "a new york ".repeat(500_000));
    assert!(
        setup.get_output("mask --list list", &text)
            == text.replace("new york", "********").replace("fig", "***").replace("plum", "****")
    );
    assert_eq!(setup.get_output("find --list list --count", &text), "500000\tnew york\n1\tfig\n1\tplum\n");
    assert_eq!(
        setup.get_output("find --list list -n", &text),
        "1:fig\n2:[a line of over 4194304 bytes matches at offset 2]\n4:plum\n"
    );
}

#[test]
fn a_keyword_that_spans_lines_is_refused() {
    let setup = create_setup();
    setup.write_file("key.json", r#"["BEGIN KEY\nabc"]"#);
    setup.assert_error("mask --list key.json", "BEGIN KEY\nabc\n", "line break");
}
