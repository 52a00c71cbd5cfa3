//! The signs by which inspection recognizes each kind of file. None may apply to a real plain list.

use acor_protocol::tokens::field;
use bstr::ByteSlice;

use super::cells::CellReader;
use super::fields::FLAGS_HEADER;
use super::hosts::is_hosts_line;
use super::source::{Line, Source, trim_text};
use super::table::{can_be_header, visit_line_cells};

/// Enough to rule out a plain list. A sorted one may start with similar lines, so a refusal checks the rest too.
const SAMPLE_LINES: usize = 100;
/// Lines above a header, not counting blank lines and comments.
pub(super) const MAX_TITLE_LINES: usize = 10;
/// Fewer lines are too little evidence of a table.
pub(super) const MIN_TABLE_LINES: usize = 3;
/// A phrase seldom has this many commas.
const MIN_ONE_LINE_CELLS: usize = 10;

/// The first lines of a list that are neither blank nor comments.
pub(super) struct Sample<'a> {
    pub source: Source<'a>,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Sample<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, lines: source.content_lines().take(SAMPLE_LINES).collect() }
    }

    /// Whether nine in ten lines from index `start` on satisfy `predicate`, in the sample and in the whole list.
    pub fn is_typical(&self, start: usize, predicate: impl Fn(Line<'a>) -> bool) -> bool {
        let holds_for = |lines: &mut dyn Iterator<Item = Line<'a>>| {
            let (total, matching) =
                lines.fold((0, 0), |(total, matching), line| (total + 1, matching + usize::from(predicate(line))));
            total >= MIN_TABLE_LINES && 10 * matching >= 9 * total
        };
        holds_for(&mut self.lines.iter().copied().skip(start))
            && holds_for(&mut self.source.content_lines().skip(start))
    }

    /// JSON, valid or not. Keywords such as `[url]` and `{{name}}` are not.
    pub fn is_json(&self) -> bool {
        let mut lines = self.lines.iter().filter(|line| !line.text.starts_with(b"// "));
        let Some(&first) = lines.next() else { return false };
        let text = trim_text(self.source.slice_from(first).bytes);
        let after_brackets = text.trim_start_with(|char| matches!(char, '[' | '{') || char.is_whitespace());
        let second = lines.next().map(|line| trim_text(line.text)[0]);
        let has_strings = matches!(after_brackets, [b'"', ..] | [b'\'', ..])
            && second.is_none_or(|start| b"\"'{}[],/".contains(&start));
        let is_other_array = || {
            (text.contains(&b',') || after_brackets == b"]")
                && serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
        };
        matches!(text, [b'[' | b'{', ..]) && (has_strings || is_other_array())
    }

    /// Most lines are enough, so that a malformed line gets an error and does not hide the format.
    pub fn is_hosts_file(&self) -> bool {
        let lines = self.source.lines().filter(|line| !trim_text(line.text).starts_with(b"#")).take(SAMPLE_LINES);
        lines.map(|line| if is_hosts_line(line) { 1 } else { -1 }).sum::<i32>() > 0
    }

    /// The delimiter of a header that names `keyword` and has several columns.
    pub fn find_keyword_header(&self) -> Option<u8> {
        let lines: Vec<_> = self.source.lines().filter(|&line| can_be_header(line)).take(SAMPLE_LINES).collect();
        let mentions_keyword =
            |line: &Line<'_>| line.text.windows(field::KEYWORD.len()).any(|word| is_named(word, field::KEYWORD));
        let mut candidates =
            lines.iter().take(MAX_TITLE_LINES + 1).enumerate().filter(|(_, line)| mentions_keyword(line));
        candidates
            .find_map(|(index, _)| b"\t,;".iter().find(|delimiter| self.is_keyword_header(&lines, index, delimiter)))
            .copied()
    }

    fn is_keyword_header(&self, lines: &[Line<'a>], index: usize, delimiter: &'a u8) -> bool {
        let mut reader = CellReader::new(self.source, std::slice::from_ref(delimiter));
        let (mut has_keyword, mut has_attribute, mut column_count, mut name_count) = (false, false, 0, 0);
        visit_line_cells(&mut reader, self.source, lines[index], |cell| {
            has_keyword |= is_named(cell, field::KEYWORD);
            has_attribute |= [field::VALUE, field::TAGS, FLAGS_HEADER].iter().any(|name| is_named(cell, name));
            (column_count, name_count) = (column_count + 1, name_count + usize::from(!cell.is_empty()));
        });
        // A plain list may have the phrase "keyword, research", and a tab-separated one the entry "keyword".
        let (titles, rows) = (&lines[..index], &lines[index + 1..]);
        let has_rows = 2 * rows.iter().filter(|row| row.text.contains(delimiter)).count() >= rows.len();
        let is_set_apart = titles.last().is_none_or(|title| title.number + 1 < lines[index].number);
        let mut is_narrower = |&title| {
            let mut cell_count = 0;
            visit_line_cells(&mut reader, self.source, title, |cell| cell_count += usize::from(!cell.is_empty()));
            cell_count < name_count.max(2)
        };
        let is_table = if titles.is_empty() {
            has_rows || *delimiter == b'\t'
        } else {
            has_rows && !rows.is_empty() && (is_set_apart && *delimiter != b'\t' || titles.iter().all(&mut is_narrower))
        };
        has_keyword && column_count > 1 && (has_attribute || is_table)
    }

    /// Whether the list is one column under a `keyword` header, which is first or follows a title and an empty row.
    pub fn has_single_column_header(&self) -> bool {
        let has_text = |line: &Line<'_>, text| is_named(trim_text(line.text).trim_with(|char| char == '"'), text);
        let mut rows = self.lines.iter().filter(|line| !has_text(line, ""));
        match [rows.next(), rows.next(), rows.next()] {
            [Some(header), Some(_), _] if has_text(header, field::KEYWORD) => true,
            [Some(title), Some(header), Some(row)] => {
                has_text(header, field::KEYWORD) && title.number + 1 < header.number && header.number + 1 == row.number
            }
            _ => false,
        }
    }

    /// Describes a file that no format reads.
    pub fn find_unsupported_kind(&self) -> Option<&'static str> {
        let first = trim_text(self.lines.first()?.text);
        let starts_with = |prefix: &str| first.get(..prefix.len()).is_some_and(|start| is_named(start, prefix));
        let text = trim_text(self.source.bytes);
        let last_tag = &text[text.rfind_byte(b'<').unwrap_or(0)..];
        let mut fences = self.lines.iter().filter(|line| line.is_code_fence());
        if (starts_with("<?xml ") || starts_with("<!doctype html"))
            && last_tag.starts_with(b"</")
            && text.ends_with(b">")
            || starts_with("<html") && is_named(last_tag, "</html>") && self.lines.len() != 2
        {
            Some("HTML or XML")
        } else if starts_with("{\\rtf1") && text.ends_with(b"}") {
            Some("an RTF document")
        } else if let Some(&opening) = fences.next()
            && self.source.slice_from(opening).lines().skip(2).any(|line| trim_text(line.text) == b"```")
        {
            Some("a code fence with other text around it")
        } else if starts_with("[adblock")
            || self.is_typical(0, |line| matches!(line.text, [b'|', b'|', .., b'^'] | [b'!', b' ', ..]))
        {
            Some("Adblock filter rules")
        } else {
            None
        }
    }

    /// The delimiter of a list whose one or two lines each have many cells.
    pub fn find_one_line_delimiter(&self) -> Option<&'static str> {
        let has_many_cells = |line: &Line<'_>, delimiter: &str| {
            // The value and tags of a tab-separated line may have any number of commas.
            let text = if delimiter == "\t" { line.text } else { line.text.split_str("\t").next().unwrap_or_default() };
            text.split_str(delimiter).filter(|cell| !trim_text(cell).is_empty()).nth(MIN_ONE_LINE_CELLS - 1).is_some()
        };
        let delimiters =
            [",", ";", "\t", "|", "，", "、", "；", "،"].into_iter().filter(|_| self.lines.len() < MIN_TABLE_LINES);
        delimiters.into_iter().find(|delimiter| self.lines.iter().all(|line| has_many_cells(line, delimiter)))
    }

    /// The marker of a Markdown or YAML list.
    pub fn find_bullet(&self) -> Option<&'static str> {
        let has_bullet = |line: Line<'_>, bullet: &str| trim_text(line.text).starts_with(bullet.as_bytes());
        let start = usize::from(self.lines.first()?.text.trim_ascii_end().ends_with(b":"));
        ["- ", "* ", "• "].into_iter().find(|bullet| self.is_typical(start, |line| has_bullet(line, bullet)))
    }

    /// Whether every line ends in a comma. The last of several need not, as in source code.
    pub fn has_trailing_commas(&self) -> bool {
        let has_comma = |line: Line<'_>| trim_text(line.text).ends_with(b",");
        let mut lines = self.source.content_lines().enumerate().skip_while(|&(_, line)| has_comma(line));
        let has_keyword = self.lines.iter().any(|line| !line.strip_commas().text.is_empty());
        has_keyword && lines.next().is_none_or(|(index, _)| index >= 2 && lines.next().is_none())
    }
}

pub(super) fn is_named(cell: &[u8], name: &str) -> bool {
    cell.eq_ignore_ascii_case(name.as_bytes())
}
