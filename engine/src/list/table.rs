//! FORMAT CSV: a table whose columns are selected by number or by header name.

use acor_protocol::{Column, ListOptions};

use super::cells::CellReader;
use super::escape::{ESCAPED_FLAG, unescape_item};
use super::fields::{Field, Selector, add_tag, parse_flag, set_flag, split_items};
use super::rows::RowSink;
use super::source::{Line, Source, format_excerpt, locate_error};
use crate::{Attributes, Error, Result};

/// A selected column, and its cell in the current record.
struct SelectedColumn {
    index: usize,
    field: Field,
    cell: Vec<u8>,
}

struct Header<'a> {
    line: Line<'a>,
    column_count: usize,
}

pub(super) fn read_table(
    source: Source<'_>,
    delimiter: &[u8],
    options: &ListOptions,
    sink: &mut RowSink<'_>,
) -> Result<()> {
    let selectors = Selector::collect(options);
    let mut reader = CellReader::new(source, delimiter);
    let has_header = selectors.iter().any(Selector::is_required_name);
    let mut columns = Vec::new();
    let header = has_header.then(|| read_header(source, &mut reader, &selectors, &mut columns, sink)).transpose()?;
    for selector in &selectors {
        if let Column::Number(number) = selector.column {
            columns.push(SelectedColumn { index: number - 1, field: selector.field, cell: Vec::new() });
        }
    }
    columns.sort_by_key(|column| column.index);

    let mut max_cell_count = header.as_ref().map_or(0, |header| header.column_count);
    let mut has_records = false;
    while let Some(line) = reader.next_record() {
        // A header repeats where two files were concatenated.
        let is_rule = delimiter == b"|" && is_markdown_rule(line);
        if is_rule
            || !source.is_binary && line.is_comment()
            || header.as_ref().is_some_and(|header| header.is_repeated_by(line))
        {
            reader.skip_line();
            sink.skipped_lines += 1;
            continue;
        }
        let (cell_count, used_cell_count) = read_record(&mut reader, &mut columns)?;
        (max_cell_count, has_records) = (max_cell_count.max(cell_count), true);
        if let Some(Header { column_count, .. }) = header
            && used_cell_count > column_count
        {
            let cause = format!(
                "the row has {used_cell_count} cells and the header has {column_count}; quote a cell that contains {}",
                format_excerpt(delimiter)
            );
            return Err(locate_error(Error::Invalid(cause), line.number));
        }
        // The key above the items of a YAML list, which a bullet as the delimiter splits into two cells.
        let is_heading = cell_count == 1 && line.text.ends_with(b":") && columns[0].index > 0;
        if is_heading {
            sink.skipped_lines += 1;
        } else if used_cell_count > 0 {
            let (keyword, mut attributes) =
                parse_record(&mut columns, source).map_err(|error| locate_error(error, line.number))?;
            sink.push_row(line.number, keyword, &mut attributes)?;
        }
    }
    match columns.last() {
        Some(column) if has_records && column.index >= max_cell_count => Err(Error::Invalid(format!(
            "COLUMN {} does not exist: with DELIMITER {}, the widest row has {max_cell_count} cells",
            column.index + 1,
            format_excerpt(delimiter)
        ))),
        _ => Ok(()),
    }
}

/// The line under the header of a Markdown table, such as `|---|:--|`.
fn is_markdown_rule(line: Line<'_>) -> bool {
    line.text.iter().all(|byte| b"|-: ".contains(byte)) && line.text.contains(&b'|')
}

impl Header<'_> {
    /// In a table of one column, such a line may be a keyword.
    fn is_repeated_by(&self, line: Line<'_>) -> bool {
        line.text == self.line.text && self.column_count > 1
    }
}

/// Finds the first line that has every required name, fills `columns` from it, and leaves `reader` after it.
fn read_header<'a>(
    source: Source<'a>,
    reader: &mut CellReader<'a>,
    selectors: &[Selector],
    columns: &mut Vec<SelectedColumn>,
    sink: &mut RowSink<'_>,
) -> Result<Header<'a>> {
    // The line with the most required names, for the error message.
    let mut closest: Option<(Line<'_>, Vec<&Selector>)> = None;
    let mut missing = Vec::new();
    for line in source.lines() {
        sink.skipped_lines += 1;
        if !can_be_header(line) {
            continue;
        }
        missing.clear();
        missing.extend(selectors.iter().filter(|selector| selector.is_required_name()));
        visit_line_cells(reader, source, line, |cell| missing.retain(|selector| !selector.has_name(cell)));
        if missing.is_empty() {
            reader.seek(source.slice_from(line));
            return Ok(Header { line, column_count: map_header(reader, selectors, columns)? });
        }
        if closest.as_ref().is_none_or(|(_, fewest)| missing.len() < fewest.len()) {
            closest = Some((line, missing.clone()));
        }
    }
    let Some((line, missing)) = closest else { return Err(Error::Invalid("the list has no entry".into())) };
    Err(Error::Invalid(format!(
        "no header row has the column {}; line {} is {}. Set DELIMITER if that is wrong, and give COLUMN a name from \
         the header, or a number if there is no header: COLUMN KEYWORD 1",
        missing[0].format_column(),
        line.number,
        format_excerpt(line.text)
    )))
}

/// `#` and a tab look like a comment, but start a header whose first column numbers the rows.
pub(super) fn can_be_header(line: Line<'_>) -> bool {
    !line.is_comment() || line.text.starts_with(b"#\t")
}

/// Visits the cells of one line, up to a malformed one: a title need not be valid CSV.
pub(super) fn visit_line_cells<'a>(
    reader: &mut CellReader<'a>,
    source: Source<'a>,
    line: Line<'a>,
    mut visit: impl FnMut(&[u8]),
) {
    reader.seek(Source { bytes: line.text, ..source.slice_from(line) });
    reader.next_record();
    while let Ok(Some(cell)) = reader.next_cell() {
        visit(cell);
    }
}

/// Returns the number of columns.
fn map_header(reader: &mut CellReader<'_>, selectors: &[Selector], columns: &mut Vec<SelectedColumn>) -> Result<usize> {
    let line_number = reader.next_record().map_or(0, |line| line.number);
    let mut index = 0;
    while let Some(name) = reader.next_cell()? {
        for selector in selectors.iter().filter(|selector| selector.has_name(name)) {
            if columns.iter().any(|column| column.field == selector.field) {
                let cause = format!("the header has two columns named {}", selector.format_column());
                return Err(locate_error(Error::Invalid(cause), line_number));
            }
            columns.push(SelectedColumn { index, field: selector.field, cell: Vec::new() });
        }
        index += 1;
    }
    Ok(index)
}

/// Copies the selected cells. Returns the number of cells, and the number through the last that is not empty.
fn read_record(reader: &mut CellReader<'_>, columns: &mut [SelectedColumn]) -> Result<(usize, usize)> {
    columns.iter_mut().for_each(|column| column.cell.clear());
    let mut columns = columns.iter_mut().peekable();
    let (mut cell_count, mut used_cell_count) = (0, 0);
    while let Some(cell) = reader.next_cell()? {
        while let Some(column) = columns.next_if(|column| column.index == cell_count) {
            column.cell.extend_from_slice(cell);
        }
        cell_count += 1;
        if !cell.is_empty() {
            used_cell_count = cell_count;
        }
    }
    Ok((cell_count, used_cell_count))
}

fn parse_record<'a>(columns: &'a mut [SelectedColumn], source: Source<'_>) -> Result<(&'a [u8], Attributes)> {
    let is_escape_flag = |flag: &[u8]| flag.eq_ignore_ascii_case(ESCAPED_FLAG.as_bytes());
    let mut flag_cells = columns.iter().filter(|column| column.field == Field::Flags);
    let is_escaped = flag_cells.any(|column| split_items(&column.cell, source).any(is_escape_flag));
    let decode = |item: &[u8]| if is_escaped { unescape_item(item) } else { item.to_vec() };

    let (mut keyword, mut attributes): (&[u8], _) = (&[], Attributes::default());
    for SelectedColumn { field, cell, .. } in columns.iter_mut().filter(|column| !column.cell.is_empty()) {
        match *field {
            Field::Keyword if is_escaped => {
                *cell = unescape_item(cell);
                keyword = cell;
            }
            Field::Keyword => keyword = cell,
            Field::Value => attributes.value = Some(decode(cell)),
            Field::Tags => split_items(cell, source).try_for_each(|tag| add_tag(&mut attributes, decode(tag)))?,
            Field::Flags => split_items(cell, source)
                .filter(|flag| !is_escape_flag(flag))
                .try_for_each(|flag| set_flag(&mut attributes, flag))?,
            Field::Flag(name) => parse_flag(&mut attributes, name, cell)?,
        }
    }
    if keyword.is_empty() {
        return Err(Error::Invalid("the keyword's cell is empty or missing; check COLUMN and DELIMITER".into()));
    }
    Ok((keyword, attributes))
}
