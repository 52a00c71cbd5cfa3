use acor_engine::ListFormat::{Cells, Csv, Hosts, Json, Lines, Tsv};
use acor_engine::list::read_list;
use acor_engine::{Error, ListFormat, ListOptions};
use proptest::prelude::*;
use proptest::sample::select;

use super::{assert_refused, assert_rows, read_entries, with_format};

#[test]
fn lines_and_tsv_have_no_comments_or_headers() {
    assert_rows("# a\n\"b,c\"\r\n\n d\te \r```", &with_format(Lines), "# a / \"b,c\" / d\te / ```");
    assert_rows(
        "```\nkeyword\tvalue\n# a\nfig,\n```",
        &with_format(Tsv),
        "``` / keyword VALUE value / # a / fig, / ```",
    );
    let flags = "a\t\t\twordstart\nb\t\t\tWordEnd, exact\nc\t\t\thostname,allow\nd\t\t\twordstart,wordend";
    assert_rows(flags, &with_format(Tsv), "a WORDSTART / b WORDEND EXACT / c HOSTNAME ALLOW / d WHOLEWORD");
}

#[test]
fn csv_selects_columns_by_name_or_number() {
    let csv = with_format(Csv);
    let table = "\"Odd\" title\n# note\nLevel,Wört,Kind\n1,fig,\"a, b\"\n,,\n2, \"5\"\" disk\" \n";
    let by_name = csv.clone().keyword_column("WÖRT").value_column(1).tags_column("kind");
    assert_rows(table, &by_name, "fig VALUE 1 TAG a TAG b / 5\" disk VALUE 2");
    assert_rows("a,\"x\r\ny\"\rb,5\" disk", &csv.clone().keyword_column(2), "x\r\ny / 5\" disk");
    assert_rows("key,value\na,b", &csv.clone().keyword_column("value"), "b");
    assert_rows("keyword,allow\na,TRUE\nb,no", &csv, "a ALLOW / b");

    let by_number = csv.keyword_column(1).value_column(2);
    assert_rows("\"a\" => b\nc=>\nd", &by_number.clone().delimiter("=>"), "\"a\" VALUE b / c / d");
    assert_rows("苹果   310 n\n红茶 25", &by_number.delimiter(" "), "苹果 VALUE 310 / 红茶 VALUE 25");
}

#[test]
fn a_malformed_table_is_refused_at_its_line() {
    let csv = with_format(Csv);
    for (file, expected) in [
        ("text,level\nfig,1", "no header row has the column \"keyword\"; line 1 is \"text,level\""),
        ("keyword,Keyword\na,b", "line 1: the header has two columns named \"keyword\""),
        ("keyword,value\n\"a\nb\",c\r\n\"open,1\nplum,2\n", "line 4: the cell"),
        ("keyword,value\r\"a\"b,c", "line 2: the cell"),
        ("keyword,value\r\n\r\nyes, please,1", "line 3: the row has 3 cells and the header has 2"),
        ("keyword,value\n,1", "line 2: the keyword's cell is empty"),
        ("keyword,flags\na,loud", "line 2: unknown flag \"loud\""),
        ("keyword,allow\na,maybe", "line 2: allow is \"maybe\""),
        ("keyword,value\n", "no entry"),
    ] {
        assert_refused(file, &csv, expected);
    }
    assert_refused("keyword,a\nb,c", &csv.clone().tags_column("kind"), "the column \"kind\"");
    assert_refused("a;b\nc;d", &csv.keyword_column(1).value_column(2), "COLUMN 2 does not exist");
}

#[test]
fn cells_and_wildcards() {
    let cells = with_format(Cells);
    assert_rows("a, \"b, c\",,\n# note\nd", &cells, "a / b, c / d");
    assert_rows("苹果、红茶、", &cells.clone().delimiter("、"), "苹果 / 红茶");
    let wildcards = cells.wildcards();
    assert_rows("a, b*, *c, *d*, f*k", &wildcards, "a WHOLEWORD / b WORDSTART / c WORDEND / d / f*k WHOLEWORD");
    assert_refused("a\n**", &wildcards, "line 2: under WILDCARDS");
    assert_rows(r#"{"keyword":["a","*b*"]}"#, &with_format(Json).wildcards(), "a WHOLEWORD / b");
}

#[test]
fn json_is_an_array_or_a_sequence_of_strings_or_objects() {
    let json = with_format(Json);
    assert_rows(
        r#"["caf\u00e9", "", 69, {"Keyword": "a", "value": 1.50, "x": [{}]}]"#,
        &json,
        "café / 69 / a VALUE 1.50",
    );
    let lines = "{\"keyword\":\"a\",\"value\":null,\"tags\":[\"x,y\"],\"exact\":true,\"allow\":false}\n\"b\"\n";
    assert_rows(lines, &json, "a TAG x,y EXACT / b");
    let named = json.keyword_column("aliases").value_column("name").tags_column("kind");
    assert_rows(
        r#"{"name":"N","aliases":["a","b"],"kind":"x, y"}"#,
        &named,
        "a VALUE N TAG x TAG y / b VALUE N TAG x TAG y",
    );
    assert_refused(r#"{"name":"N","aliases":"a"}"#, &named, "no JSON object has the field \"kind\"");
}

#[test]
fn malformed_json_is_refused_at_its_line() {
    let nested = format!("{{\"keyword\":\"a\",\"x\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let expanding = format!("{{\"value\":\"{}\",\"keyword\":[{}1]}}", "v".repeat(60_000), "1,".repeat(60_000));
    for (file, expected) in [
        ("\n[\n\"a\",\n]", "line 4: not valid JSON"),
        ("[\"a\"] x", "trailing characters"),
        ("[\"a\",\r\n[\"b\"]]", "line 2: a keyword is the JSON"),
        ("[\"\\ud800\"]", "Unicode string"),
        ("{\"keyword\":\"a\"}\n{\"term\":\"b\"}", "line 2: the JSON object"),
        ("{\"keyword\":\"a\",\"KEYWORD\":\"b\"}", "two fields"),
        ("{\"keyword\":\"a\",\"value\":[1]}", "a value is the JSON"),
        ("[]", "no entry"),
        (&nested, "the limit is 64 levels of nesting"),
        (&expanding, "a copy of its attributes"),
        (&"[".repeat(100_000), "not valid JSON"),
    ] {
        assert_refused(file, &with_format(Json), expected);
    }
}

#[test]
fn hosts_gives_each_name_but_the_standard_ones() {
    let file =
        "#x\n127.0.0.1 LocalHost\nfe80::1%lo0 localhost\n0.0.0.0 0.0.0.0\n::\ta.example b.example.# c\nd.example";
    assert_rows(file, &with_format(Hosts), "a.example HOSTNAME / b.example HOSTNAME / d.example HOSTNAME");
    for line in ["0.0.0.0", "two words", "word", "0.0.0.0 a.example/path", "0.0.0.0 ."] {
        assert_refused(&format!("0.0.0.0 a.example\n{line}"), &with_format(Hosts), "line 2");
    }
}

#[test]
fn options_that_conflict_or_do_nothing_are_refused() {
    for (options, expected) in [
        (ListOptions::default().delimiter(";"), "DELIMITER requires FORMAT CSV or CELLS"),
        (with_format(Json).delimiter(";"), "the FORMAT is JSON"),
        (with_format(Csv).delimiter(""), "is empty"),
        (with_format(Csv).delimiter("\n"), "line break"),
        (with_format(Csv).delimiter("\\t"), "the tab character"),
        (with_format(Csv).delimiter([0xE9]), "UTF-8"),
        (with_format(Cells).keyword_column(1), "COLUMN requires FORMAT CSV or JSON"),
        (with_format(Csv).keyword_column(0), "numbered from 1"),
        (with_format(Json).value_column(2), "requires a field name"),
        (with_format(Hosts).wildcards(), "WILDCARDS"),
        (ListOptions::default().wildcards(), "WILDCARDS"),
    ] {
        assert_refused("0.0.0.0 a.example", &options, expected);
    }
}

#[test]
fn a_binary_list_is_not_inspected_decoded_or_trimmed() {
    let read_keywords = |file, options| -> Vec<_> {
        read_entries(file, &options, true).unwrap().into_iter().map(|(keyword, _)| keyword).collect()
    };
    assert_eq!(read_keywords(b"# a\n[\"\xFF\"] ", ListOptions::default()), [&b"# a"[..], b"[\"\xFF\"] "]);
    assert_eq!(read_keywords(b"# a, \xFF\0", with_format(Cells)), [&b"# a"[..], b" \xFF\0"]);
}

#[test]
fn the_report_counts_skipped_lines_and_errors_gain_the_line() {
    for (file, format, skipped_lines, line_number) in [
        ("# a\n\nfig", Tsv, 1, 3),
        ("```csv\nsep=;\nTitle\n\nkeyword;value\nfig;1\n```", Csv, 5, 6),
        ("# a\n[\r\n\r\n\"fig\"]", Json, 1, 4),
        ("# a\n::1 localhost\n0.0.0.0 a.example", Hosts, 2, 3),
    ] {
        let report = read_list(file.as_bytes(), &ListOptions::default(), false, |_| Ok(())).unwrap();
        assert_eq!((report.format, report.skipped_lines), (format, skipped_lines), "{file:?}");
        let error = read_list(file.as_bytes(), &ListOptions::default(), false, |_| Err(Error::Invalid("x".into())));
        assert_eq!(error, Err(Error::Invalid(format!("line {line_number}: x"))), "{file:?}");
    }
}

proptest! {
    #[test]
    fn any_mix_of_syntax_is_refused_or_gives_each_row_a_line_of_the_file(
        fragments in proptest::collection::vec(select(SYNTAX.split('~').collect::<Vec<_>>()), 0..24),
        is_binary in proptest::bool::weighted(0.2),
    ) {
        let file = fragments.concat();
        let line_count = file.replace("\r\n", "\n").split(['\r', '\n']).count() as u32;
        let tables = [" ", "\t", "=>"].map(|delimiter| with_format(Csv).delimiter(delimiter).keyword_column(1));
        for options in ListFormat::ALL.iter().copied().map(with_format).chain(tables).chain([ListOptions::default()]) {
            let mut line_numbers = vec![1];
            let result = read_list(file.as_bytes(), &options, is_binary, |row| {
                line_numbers.push(row.line_number);
                Ok(())
            });
            prop_assert!(result.is_err() || line_numbers.len() > 1);
            line_numbers.push(line_count);
            prop_assert!(line_numbers.is_sorted(), "{options:?}: {line_numbers:?}");
        }
    }
}

const SYNTAX: &str = "\n~\n~\n~\r~\r\n~ ~\t~,~,~;~\"~\"~\"a\"~a~é~1~#~[~]~{~}~:~=>~- ~\u{FEFF}~\u{A0}~```~sep=;~keyword~\
    keyword,value\n~{\"keyword\":~0.0.0.0 a.b~// ";
