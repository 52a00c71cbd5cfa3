use acor_engine::list::ListWriter;
use acor_engine::{Attributes, ListFormat, ListOptions};
use bstr::ByteSlice;
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;

use super::{read_entries, with_format};

type Entry = (Vec<u8>, Attributes);

/// Bytes made of everything that CSV, JSON, a spreadsheet or a terminal treats specially.
fn generate_bytes(min_len: usize) -> impl Strategy<Value = Vec<u8>> {
    let text =
        "a|é|keyword|escaped|x41|=|+|-|@|＝|'|\"|,|;|#|\\| |\t|\n|\r|\0|\x1B|\x7F|\u{9B}|\u{A0}|\u{FEFF}|\u{FFFD}|```";
    let fragments: Vec<_> = text.split('|').map(str::as_bytes).chain([&b"\xFF"[..], b"\xE2\x82"]).collect();
    vec(select(fragments), min_len..4).prop_map(|fragments| fragments.concat())
}

fn generate_entry() -> impl Strategy<Value = Entry> {
    let setters: Vec<fn(Attributes) -> Attributes> =
        vec![Attributes::word_start, Attributes::word_end, Attributes::hostname, Attributes::exact, Attributes::allow];
    let value = proptest::option::of(generate_bytes(0));
    (generate_bytes(1), value, btree_set(generate_bytes(1), 0..3), vec(select(setters), 0..4)).prop_map(
        |(keyword, value, tags, setters)| {
            let mut attributes = setters.iter().fold(Attributes::default(), |attributes, set| set(attributes));
            (attributes.value, attributes.tags) = (value, tags);
            (keyword, attributes)
        },
    )
}

fn write_list(entries: &[Entry], format: ListFormat) -> String {
    let mut file = Vec::new();
    let writer = if format == ListFormat::Json { ListWriter::json(&mut file) } else { ListWriter::csv(&mut file) };
    let mut writer = writer.unwrap();
    entries.iter().for_each(|(keyword, attributes)| writer.write_entry(keyword, attributes).unwrap());
    writer.finish().unwrap();
    String::from_utf8(file).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn an_export_loads_back_exactly_and_has_no_control_character(entries in vec(generate_entry(), 1..4)) {
        for format in [ListFormat::Json, ListFormat::Csv] {
            let file = write_list(&entries, format);
            prop_assert!(file.chars().all(|char| char == '\n' || !char.is_control()), "{file:?}");
            for (options, is_binary) in [(ListOptions::default(), false), (with_format(format), true)] {
                prop_assert_eq!(read_entries(file.as_bytes(), &options, is_binary), Ok(entries.clone()), "{:?}", file);
            }
        }
    }

    #[test]
    fn no_exported_cell_is_a_formula(entry in generate_entry()) {
        let file = write_list(&[entry], ListFormat::Csv);
        for (cell, _) in read_entries(file.as_bytes(), &with_format(ListFormat::Cells), true).unwrap() {
            let is_formula = |part: &[u8]| part.chars().find(|&char| char != ' ').is_some_and(|first| "=+-@＝".contains(first));
            prop_assert!(!cell.split_str(";").any(is_formula), "{file:?}");
        }
    }
}

#[test]
fn ordinary_entries_are_written_without_escapes() {
    let entries = [
        (b"it's".to_vec(), Attributes::default().value("C:\\a, b").tag("x").tag("y").whole_word()),
        (b"\xFF".to_vec(), Attributes::default().word_start().allow()),
    ];
    let csv = "keyword,value,tags,flags\nit's,\"C:\\a, b\",\"x,y\",wholeword\n\\xFF,,,\"wordstart,allow,escaped\"\n";
    assert_eq!(write_list(&entries, ListFormat::Csv), csv);
    let json = r#"[
{"keyword":"it's","value":"C:\\a, b","tags":["x","y"],"wholeword":true,"allow":false},
{"keyword":{"bytes":[255]},"value":null,"tags":[],"wholeword":false,"allow":true,"wordstart":true}
]
"#;
    assert_eq!(write_list(&entries, ListFormat::Json), json);
}
