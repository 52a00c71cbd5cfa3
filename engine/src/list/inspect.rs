//! Decides how to read a list that has no FORMAT.

use super::evidence::Sample;
use super::source::{Source, format_excerpt};
use super::table_evidence::{TABLE_DELIMITERS, find_table};
use crate::{Error, Result};

/// How to read an inspected list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// FORMAT TSV with comments.
    Plain {
        has_trailing_commas: bool,
    },
    /// A table whose header names `keyword`.
    Table {
        delimiter: u8,
    },
    Json,
    Hosts,
}

/// Returns the layout that the list evidently has. If that does not show which text is the keywords, the error says
/// what was seen and which arguments read it.
pub(super) fn inspect_list(source: Source<'_>) -> Result<Layout> {
    let sample = Sample::new(source);
    let Some(first_line) = sample.lines.first() else {
        return Ok(Layout::Plain { has_trailing_commas: false });
    };
    let refuse = |seen: &str, line: &[u8], advice: &str| {
        let line = format_excerpt(line);
        Err(Error::Invalid(format!("the list looks like {seen}: {line}. {advice}; FORMAT LINES loads whole lines")))
    };
    if sample.is_json() {
        return Ok(Layout::Json);
    }
    if sample.is_hosts_file() {
        return Ok(Layout::Hosts);
    }
    if let Some(delimiter) = sample.find_keyword_header() {
        return Ok(Layout::Table { delimiter });
    }
    if let Some(kind) = sample.find_unsupported_kind() {
        return refuse(kind, first_line.text, "Extract the keywords and save them as plain text");
    }
    if let Some(delimiter) = sample.find_one_line_delimiter() {
        return refuse(
            "many keywords on one line",
            first_line.text,
            &format!("Use FORMAT CELLS{}", format_delimiter(delimiter)),
        );
    }
    if let Some(bullet) = sample.find_bullet() {
        return refuse(
            "a bulleted list",
            first_line.text,
            &format!("Use FORMAT CSV{} COLUMN KEYWORD 2", format_delimiter(bullet)),
        );
    }
    let has_trailing_commas = sample.has_trailing_commas();
    for delimiter in TABLE_DELIMITERS {
        if let Some(table) = find_table(&sample, delimiter, has_trailing_commas) {
            let column = table.header_name.map_or("1".into(), format_argument);
            let delimiter = format_delimiter(delimiter);
            let advice = format!(
                "Use FORMAT CSV{delimiter} COLUMN KEYWORD {column}, or another column's number or header name. FORMAT \
                 CELLS{delimiter} loads every cell, FORMAT TSV reads keyword, value, tags and flags"
            );
            return refuse("a table", table.first_row, &advice);
        }
    }
    if sample.has_single_column_header() {
        // A tab, so that a phrase with a comma needs no quotes.
        return Ok(Layout::Table { delimiter: b'\t' });
    }
    Ok(Layout::Plain { has_trailing_commas })
}

/// The arguments that set `delimiter`, as typed into redis-cli.
fn format_delimiter(delimiter: &str) -> String {
    if delimiter == "," { String::new() } else { format!(" DELIMITER {delimiter:?}") }
}

fn format_argument(word: &[u8]) -> String {
    if word.iter().all(u8::is_ascii_alphanumeric) { String::from_utf8_lossy(word).into() } else { format_excerpt(word) }
}
