//! Recognizes a table that has no `keyword` header.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::evidence::{MAX_TITLE_LINES, MIN_TABLE_LINES, Sample, is_named};
use super::hosts::parse_address;
use super::source::{Line, trim_text};

pub(super) const TABLE_DELIMITERS: [&str; 6] = ["\t", ",", ";", "|", "=>", " "];

/// Common headers of a column of keywords.
const KEYWORD_HEADERS: &str = "keywords word words term terms text phrase phrases pattern name entry string token \
    domain hostname host url ip indicator ioc";
/// Common headers of other columns.
const OTHER_HEADERS: &str = "id value tag tags flags category type label level severity score weight count frequency \
    language lang note notes comment description reason source replacement action";

pub(super) struct Table<'a> {
    pub first_row: &'a [u8],
    /// The likely column of keywords, if the first row is a header.
    pub header_name: Option<&'a [u8]>,
}

pub(super) fn find_table<'a>(sample: &Sample<'a>, delimiter: &str, has_trailing_commas: bool) -> Option<Table<'a>> {
    let is_row = |line: Line<'_>| match delimiter {
        "\t" => trim_text(line.text).contains(&b'\t'),
        " " => is_word_with_count(line.text),
        _ => has_delimiter(if has_trailing_commas { line.strip_commas() } else { line }.text, delimiter),
    };
    let start = sample.lines.iter().take(MAX_TITLE_LINES + 1).position(|&line| is_row(line))?;
    let (titles, rows) = sample.lines.split_at(start);
    let header_name = find_header_name(rows, delimiter);
    let has_titles = header_name.is_some() || titles.last().is_none_or(|title| title.number + 1 < rows[0].number);
    let is_table = match delimiter {
        // Without a header, it is FORMAT TSV.
        "\t" => header_name.is_some() && rows.len() >= MIN_TABLE_LINES,
        " " => has_distinct_first_words(rows) && sample.is_typical(start.min(1), is_row),
        // A line without the delimiter shows that the others are phrases, unless they are far too many.
        _ => sample.is_typical(if has_titles { start } else { 0 }, is_row),
    };
    is_table.then_some(Table { first_row: rows[0].text, header_name })
}

/// Whether `delimiter` separates cells in `line`, and is not the punctuation of a phrase, of code or of HTML.
fn has_delimiter(line: &[u8], delimiter: &str) -> bool {
    let line = trim_text(line);
    if line.contains(&b'\t') || delimiter == ";" && line.starts_with(b"&") {
        return false;
    }
    let (mut depth, mut is_quoted) = (0usize, false);
    line.iter().enumerate().any(|(index, byte)| {
        match byte {
            b'"' if is_quoted || index == 0 || line[index - 1] == b'"' => is_quoted = !is_quoted,
            b'(' | b'{' | b'[' if !is_quoted => depth += 1,
            b')' | b'}' | b']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_in_code = delimiter != "," && (index == 0 || index + 1 == line.len() && line[index - 1] == b')');
        depth == 0 && !is_quoted && !is_in_code && line[index..].starts_with(delimiter.as_bytes())
    })
}

/// A word, a number and optionally a label: a line of a frequency dictionary.
fn is_word_with_count(line: &[u8]) -> bool {
    let mut words = trim_text(line).split_str(" ").filter(|word| !word.is_empty());
    let (Some(word), Some(count)) = (words.next(), words.next()) else { return false };
    let is_keyword = word.chars().any(char::is_alphabetic) || parse_address(word).is_some();
    is_number(count) && is_keyword && words.nth(1).is_none() && !line.contains(&b'\t')
}

/// Whether three in four are distinct, as in a dictionary and unlike `Windows 10`, `Windows 11`.
fn has_distinct_first_words(rows: &[Line<'_>]) -> bool {
    let words: BTreeSet<_> = rows.iter().map(|row| trim_text(row.text).split_str(" ").next()).collect();
    4 * words.len() >= 3 * rows.len()
}

/// The first row is a header if it has common names, or has text above a column of numbers.
fn find_header_name<'a>(rows: &[Line<'a>], delimiter: &str) -> Option<&'a [u8]> {
    /// Bounds the work on a very long line.
    const MAX_COLUMNS: usize = 64;
    let split_row = |row: &Line<'a>| -> Vec<&'a [u8]> {
        let cells = row.text.split_str(delimiter).take(MAX_COLUMNS);
        cells.map(|cell| trim_text(cell).trim_with(|char| char == '"')).collect()
    };
    let is_listed = |name: &[u8], names: &str| names.split(' ').any(|listed| is_named(name, listed));
    let (header, rows) = (split_row(rows.first()?), rows[1..].iter().map(split_row).collect::<Vec<_>>());
    let is_numeric_column = |index: usize| rows.iter().all(|row| row.get(index).is_some_and(|cell| is_number(cell)));
    let keyword_name = header.iter().copied().find(|name| is_listed(name, KEYWORD_HEADERS));
    let common_name_count =
        header.iter().filter(|name| is_listed(name, KEYWORD_HEADERS) || is_listed(name, OTHER_HEADERS)).count();
    let mut names = header.iter().enumerate().filter(|(_, name)| name.chars().any(char::is_alphabetic));
    // The first column of FORMAT TSV is the keywords, which may be numbers.
    let is_above_numbers = |(index, _)| (index > 0 || delimiter != "\t") && is_numeric_column(index);
    let is_header = common_name_count >= 2 || names.clone().any(is_above_numbers);
    let first_text_name = names.find(|&(index, _)| !is_numeric_column(index)).map(|(_, &name)| name);
    keyword_name.or(first_text_name).filter(|_| is_header && !rows.is_empty())
}

fn is_number(cell: &[u8]) -> bool {
    cell.last().is_some_and(u8::is_ascii_digit) && cell.to_str().is_ok_and(|text| text.parse::<f64>().is_ok())
}
