//! List files: from bytes to rows with [`read_list`], and back with [`ListWriter`].

mod cells;
mod escape;
mod evidence;
mod fields;
mod hosts;
mod inspect;
mod json;
mod json_walk;
mod quotes;
mod rows;
mod source;
mod table;
mod table_evidence;
mod tsv;
mod writer;

use std::borrow::Cow;

use acor_protocol::{Column, ListFormat, ListOptions};

use self::inspect::Layout;
pub use self::rows::Row;
use self::rows::RowSink;
use self::source::{Line, Source, format_excerpt};
pub use self::writer::ListWriter;
use crate::error::check_limit;
use crate::{Error, Result};

/// Real delimiters have a few bytes. The limit keeps the search for one linear.
const MAX_DELIMITER_BYTES: usize = 64;

/// How a list was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListReport {
    /// The format given or detected.
    pub format: ListFormat,
    /// Lines that are not blank and have no entry: comments, titles, headers, code fences and standard hosts.
    pub skipped_lines: usize,
}

/// Calls `on_row` with each entry of `file`, in order. With `is_binary`, `file` is neither decoded nor trimmed.
///
/// ```
/// use acor_engine::list::read_list;
/// use acor_protocol::{ListFormat, ListOptions};
///
/// let mut keywords = Vec::new();
/// let report = read_list(b"Level;Keyword\n1;fig\n", &ListOptions::default(), false, |row| {
///     keywords.push(row.keyword.to_vec());
///     Ok(())
/// })?;
/// assert_eq!((report.format, keywords), (ListFormat::Csv, vec![b"fig".to_vec()]));
/// # Ok::<(), acor_engine::Error>(())
/// ```
///
/// # Errors
///
/// Fails if `options` conflict, or if the list is malformed, is ambiguous or has no entry. An error from `on_row`
/// gains the line number. Rows before the failure have been reported.
pub fn read_list(
    file: &[u8],
    options: &ListOptions,
    is_binary: bool,
    mut on_row: impl FnMut(Row<'_>) -> Result<()>,
) -> Result<ListReport> {
    read_rows(file, options, is_binary, &mut on_row)
}

/// Not generic, so that the parsers are compiled once.
fn read_rows(
    file: &[u8],
    options: &ListOptions,
    is_binary: bool,
    on_row: &mut dyn FnMut(Row<'_>) -> Result<()>,
) -> Result<ListReport> {
    check_options(options, is_binary)?;
    // Line numbers have 32 bits.
    check_limit("the list", file.len(), u32::MAX as usize - 2, "bytes")?;
    let format = options.format.or(is_binary.then_some(ListFormat::Tsv));
    let is_text = !is_binary || matches!(format, Some(ListFormat::Json | ListFormat::Hosts));
    let bytes = if is_text { source::decode(file)? } else { Cow::Borrowed(file) };
    let mut source = Source::new(&bytes, !is_text);
    if is_text || format == Some(ListFormat::Tsv) {
        source.check_no_nul()?;
    }
    if is_text && !matches!(format, Some(ListFormat::Lines | ListFormat::Tsv)) {
        source = source.strip_wrappers();
    }

    let mut sink = RowSink::new(on_row, options.wildcards, source.removed_lines);
    let delimiter = options.delimiter.as_deref().unwrap_or(b",");
    let format = match format {
        None => read_inspected(source, options, &mut sink)?,
        Some(format) => {
            match format {
                ListFormat::Tsv => tsv::read_tsv(source, Some, &mut sink),
                ListFormat::Lines => read_lines(source, &mut sink),
                ListFormat::Csv => table::read_table(source, delimiter, options, &mut sink),
                ListFormat::Cells => cells::read_cells(source, delimiter, &mut sink),
                ListFormat::Json => json::read_json(source, options, &mut sink),
                ListFormat::Hosts => hosts::read_hosts(source, &mut sink),
                _ => Err(Error::Invalid(format!("FORMAT {format} is not supported by this release"))),
            }?;
            format
        }
    };
    Ok(ListReport { format, skipped_lines: sink.finish()? })
}

fn read_inspected(source: Source<'_>, options: &ListOptions, sink: &mut RowSink<'_>) -> Result<ListFormat> {
    match inspect::inspect_list(source)? {
        Layout::Json => json::read_json(source, options, sink).map(|()| ListFormat::Json),
        Layout::Hosts if options.wildcards => Err(Error::Invalid("WILDCARDS does not apply to a hosts file".into())),
        Layout::Hosts => hosts::read_hosts(source, sink).map(|()| ListFormat::Hosts),
        Layout::Table { delimiter } => table::read_table(source, &[delimiter], options, sink).map(|()| ListFormat::Csv),
        Layout::Plain { has_trailing_commas } => {
            let clean_line = |line| Some(if has_trailing_commas { Line::strip_commas(line) } else { line });
            tsv::read_tsv(source, |line| clean_line(line).filter(|line| !line.is_comment()), sink)
                .map(|()| ListFormat::Tsv)
        }
    }
}

fn read_lines(source: Source<'_>, sink: &mut RowSink<'_>) -> Result<()> {
    source.lines().try_for_each(|line| sink.push_keyword(line.number, source.trim(line.text)))
}

fn check_options(options: &ListOptions, is_binary: bool) -> Result<()> {
    let fail = |cause: String| Err(Error::Invalid(cause));
    let format = options.format;
    let actual = || format.map_or("no FORMAT was given".into(), |format| format!("the FORMAT is {format}"));
    if let Some(delimiter) = &options.delimiter {
        if !matches!(format, Some(ListFormat::Csv | ListFormat::Cells)) {
            return fail(format!("DELIMITER requires FORMAT CSV or CELLS, but {}", actual()));
        }
        check_limit("DELIMITER", delimiter.len(), MAX_DELIMITER_BYTES, "bytes")?;
        let shown = format_excerpt(delimiter);
        if delimiter.is_empty() || delimiter == b"\"" || delimiter.iter().any(|byte| b"\r\n".contains(byte)) {
            return fail(format!("DELIMITER {shown} is empty, is a quotation mark or contains a line break"));
        }
        if !is_binary && str::from_utf8(delimiter).is_err() {
            return fail(format!("DELIMITER {shown} is not valid UTF-8"));
        }
        if delimiter == br"\t" {
            return fail(
                "DELIMITER is a backslash and a t; pass the tab character itself, as $'\\t' in a shell".into(),
            );
        }
    }
    for (token, column) in options.columns() {
        match (format, column) {
            (_, Column::Number(0)) => return fail(format!("COLUMN {token} is 0; columns are numbered from 1")),
            (_, Column::Name(name)) if name.trim().is_empty() => return fail(format!("COLUMN {token} is empty")),
            (Some(ListFormat::Csv | ListFormat::Json), _) => {}
            _ => return fail(format!("COLUMN requires FORMAT CSV or JSON, but {}", actual())),
        }
    }
    if options.wildcards && format == Some(ListFormat::Hosts) {
        return fail("WILDCARDS does not apply to FORMAT HOSTS".into());
    }
    Ok(())
}
