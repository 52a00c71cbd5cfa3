//! List files: each format, inspection, and the writers.

mod export;
mod formats;
mod inspection;

use acor_engine::list::read_list;
use acor_engine::{Attributes, ListFormat, ListOptions, Result};
use bstr::ByteSlice;

fn read_entries(file: &[u8], options: &ListOptions, is_binary: bool) -> Result<Vec<(Vec<u8>, Attributes)>> {
    let mut entries = Vec::new();
    read_list(file, options, is_binary, |row| {
        entries.push((row.keyword.to_vec(), row.attributes.clone()));
        Ok(())
    })?;
    Ok(entries)
}

fn with_format(format: ListFormat) -> ListOptions {
    ListOptions::default().format(format)
}

/// `expected` has each row's keyword and then its arguments to ACOR.SET, with ` / ` between rows.
#[track_caller]
fn assert_rows(file: &str, options: &ListOptions, expected: &str) {
    let entries = read_entries(file.as_bytes(), options, false).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    let format_row = |(keyword, attributes): &(Vec<u8>, Attributes)| {
        bstr::join(" ", [&keyword[..]].into_iter().chain(attributes.tokens()))
    };
    assert_eq!(bstr::join(" / ", entries.iter().map(format_row)).as_bstr(), expected, "{file:?}");
}

#[track_caller]
fn assert_refused(file: &str, options: &ListOptions, expected: &str) {
    match read_entries(file.as_bytes(), options, false) {
        Ok(entries) => panic!("{file:?} loaded {} rows", entries.len()),
        Err(error) => assert!(error.to_string().contains(expected), "{file:?}: {error}"),
    }
}
