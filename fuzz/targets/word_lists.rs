//! A list in any format is refused, or gives a dictionary that both export formats reproduce.
#![no_main]

use acor_engine::list::ListWriter;
use acor_engine::{Attributes, Batch, Dictionary, ListFormat, ListOptions, OnDuplicate, Options, Result};

fn load_list(file: &[u8], options: Options, list_options: &ListOptions) -> Result<Dictionary> {
    let (mut dictionary, mut batch) = (Dictionary::new(options), Batch::new(options));
    batch.load_list(file, list_options, &Attributes::default())?;
    dictionary.apply(batch)?;
    Ok(dictionary)
}

/// Half of the format codes leave the list to inspection.
fn decode_list_options(format_code: u8, option_bits: u8) -> ListOptions {
    let mut options = ListOptions::default().on_duplicate(OnDuplicate::Last);
    options.format = ListFormat::ALL.get(usize::from(format_code) % (2 * ListFormat::ALL.len())).copied();
    options.wildcards = option_bits & 1 != 0;
    if matches!(options.format, Some(ListFormat::Csv | ListFormat::Cells)) {
        options = options.delimiter([",", "\t", " ", "=>"][usize::from(option_bits >> 1 & 3)]);
    }
    match (options.format, option_bits >> 3 & 3) {
        (Some(ListFormat::Csv), 1) => options.keyword_column(1).value_column(2).tags_column(2),
        (Some(ListFormat::Csv | ListFormat::Json), 2) => options.keyword_column("a").tags_column("é"),
        _ => options,
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[format_code, option_bits], file)) = input.split_first_chunk() else { return };
    let options = if option_bits >> 6 == 3 { Options::Binary } else { Options::default() };
    let Ok(dictionary) = load_list(file, options, &decode_list_options(format_code, option_bits)) else { return };
    assert!(!dictionary.is_empty());

    for format in [ListFormat::Json, ListFormat::Csv] {
        let mut export = Vec::new();
        let writer =
            if format == ListFormat::Json { ListWriter::json(&mut export) } else { ListWriter::csv(&mut export) };
        let mut writer = writer.unwrap();
        dictionary.entries().for_each(|entry| writer.write_entry(entry.keyword(), &entry.attributes()).unwrap());
        writer.finish().unwrap();
        let reloaded = load_list(&export, options, &ListOptions::default().format(format)).unwrap();
        assert_eq!(reloaded.version(), dictionary.version());
    }
});
