//! Escapes for exported CSV, so that any bytes load back and no cell is a spreadsheet formula.
//!
//! They apply only in a row that has the flag `escaped`. Other CSV files keep their apostrophes and backslashes.

use std::fmt::Write;

use bstr::{ByteSlice, ByteVec};

pub(super) const ESCAPED_FLAG: &str = "escaped";

/// Spreadsheets also accept the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Whether a keyword, value or tag would be misread, or be unsafe to display, as it is.
pub(super) fn requires_escape(item: &[u8], is_tag: bool) -> bool {
    let Ok(text) = item.to_str() else { return true };
    requires_prefix(item) || text.char_indices().any(|(start, char)| is_unsafe(item, start, char, is_tag))
}

/// Writes each unsafe byte as `\xNN`, and puts an apostrophe before a formula, a comment or an empty item.
pub(super) fn escape_item(item: &[u8], is_tag: bool) -> String {
    let mut escaped = String::from(if requires_prefix(item) || item.starts_with(b"'") { "'" } else { "" });
    for (start, end, char) in item.char_indices() {
        if matches!(char, '\\' | char::REPLACEMENT_CHARACTER) || is_unsafe(item, start, char, is_tag) {
            item[start..end].iter().for_each(|byte| write!(escaped, "\\x{byte:02X}").expect("a String accepts writes"));
        } else {
            escaped.push(char);
        }
    }
    escaped
}

pub(super) fn unescape_item(item: &[u8]) -> Vec<u8> {
    let item = item.strip_prefix(b"'").unwrap_or(item);
    item.to_str().map_or_else(|_| item.to_vec(), Vec::unescape_bytes)
}

fn requires_prefix(item: &[u8]) -> bool {
    item.chars().next().is_none_or(|first| first == '#' || FORMULA_STARTS.contains(&first))
}

fn is_unsafe(item: &[u8], start: usize, char: char, is_tag: bool) -> bool {
    let is_at_either_end = start == 0 || start + char.len_utf8() == item.len();
    char.is_control()
        || is_at_either_end && (char.is_whitespace() || char == '\u{FEFF}')
        || is_tag && char == ','
        // Where the list separator is a semicolon, a spreadsheet starts a cell after one.
        || char == ';' && item[start + 1..].chars().find(|&next| next != ' ' && next != '"').is_some_and(|next| FORMULA_STARTS.contains(&next))
}
