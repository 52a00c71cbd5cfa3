//! Loads a million rows in each list format, beside a plain list of the same keywords.

use acor_engine::{Attributes, Batch, Dictionary, ListFormat, ListOptions, Options};
use anyhow::{Result, ensure};

use crate::measure::{Benchmark, print_table_header, time_interleaved};

const ROW_COUNT: usize = 1_000_000;

/// Parses, sorts, stores and compiles, as ACOR.LOAD does. Returns the number of entries.
fn load_list(file: &str, options: &ListOptions) -> usize {
    let (mut dictionary, mut batch) = (Dictionary::new(Options::default()), Batch::new(Options::default()));
    batch.load_list(file.as_bytes(), options, &Attributes::default()).expect("the list is valid");
    dictionary.apply(batch).expect("the list has no duplicates");
    dictionary.compile();
    dictionary.len()
}

pub fn compare_formats() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let keywords: Vec<String> = (0..ROW_COUNT)
        .map(|_| format!("{}.example", (0..12).map(|_| random.lowercase()).collect::<String>()))
        .collect();
    // Each `%` in `row` is the keyword.
    let create_file = |start: &str, row: &str, separator: &str, end: &str| {
        let rows: Vec<_> = keywords.iter().map(|keyword| row.replace('%', keyword)).collect();
        format!("{start}{}{end}", rows.join(separator))
    };
    let detect = ListOptions::default;
    let cases = [
        ("Plain", create_file("", "%", "\n", "\n"), detect()),
        ("CSV, 3 columns", create_file("id,keyword,note\n", "7,%,\"seen, twice\"", "\r\n", ""), detect()),
        ("CELLS", create_file("", "%", ", ", ""), detect().format(ListFormat::Cells)),
        ("JSON strings", create_file("[\n", "  \"%\"", ",\n", "\n]"), detect()),
        ("JSON Lines, 2 fields", create_file("", r#"{"id":7,"keyword":"%"}"#, "\n", "\n"), detect()),
        ("HOSTS", create_file("", "0.0.0.0 %", "\n", "\n"), detect()),
        ("TSV with a value and a tag", create_file("", "%\tblock\tads", "\n", "\n"), detect()),
        ("CSV with a value and a tag", create_file("keyword,value,tags\n", "%,block,ads", "\n", "\n"), detect()),
        (
            "JSON export with a value and a tag",
            create_file(
                "[\n",
                r#"{"keyword":"%","value":"block","tags":["ads"],"wholeword":false,"allow":false}"#,
                ",\n",
                "\n]",
            ),
            detect(),
        ),
    ];
    let benchmarks = cases.iter().map(|(_, file, options)| Box::new(|| load_list(file, options)) as Benchmark<'_>);
    let timings = time_interleaved(benchmarks.collect());
    print_table_header("Loading 1,000,000 rows", "List | MB | ms | Time / plain");
    for ((name, file, _), timing) in cases.iter().zip(&timings) {
        ensure!(timing.count == ROW_COUNT, "{name} loaded {} of {ROW_COUNT} rows", timing.count);
        let (megabytes, ratio) = (file.len() / 1_000_000, timing.seconds / timings[0].seconds);
        println!("| {name} | {megabytes} | {:.0} | {ratio:.2} |", timing.seconds * 1e3);
    }
    Ok(())
}
