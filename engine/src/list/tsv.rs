//! FORMAT TSV: `keyword[<TAB>value[<TAB>tag,tag[<TAB>flag,flag]]]`, one entry per line.
//!
//! Append-only files from release 0.1.0 replay through this parser, so a list that it accepts must keep its meaning.

use std::borrow::Cow;

use super::fields::{add_tag, set_flag, split_items};
use super::quotes::{OpenCell, Quoting};
use super::rows::RowSink;
use super::source::{Line, Source, locate_error, trim_text};
use crate::{Attributes, Error, Result};

/// `clean_line` returns the part of a line to parse, or `None` to skip the line.
pub(super) fn read_tsv<'a>(
    source: Source<'a>,
    clean_line: impl Fn(Line<'a>) -> Option<Line<'a>>,
    sink: &mut RowSink<'_>,
) -> Result<()> {
    let clean_line = |line| clean_line(line).filter(|line| !line.text.is_empty());
    let trimmed_lines = source.lines().filter_map(clean_line).map(|line| trim_text(line.text));
    let quoting = (!source.is_binary).then(|| Quoting::detect(trimmed_lines));
    let mut open_cell = OpenCell::default();
    for line in source.lines() {
        let Some(Line { number, text, .. }) = clean_line(line) else {
            sink.skipped_lines += 1;
            continue;
        };
        if !source.is_binary
            && let Some(first_line_number) = open_cell.advance(text, number)
        {
            let cause = format!("a quoted cell goes on to line {number}; a cell cannot hold a line break");
            return Err(locate_error(Error::Invalid(cause), first_line_number));
        }
        let mut cells = text
            .split(|&byte| byte == b'\t')
            .map(|cell| quoting.map_or(cell.into(), |quoting| quoting.unquote(trim_text(cell))));
        let keyword = cells.next().unwrap_or_default();
        let mut attributes = parse_attributes(cells, source).map_err(|error| locate_error(error, number))?;
        sink.push_row(number, &keyword, &mut attributes)?;
    }
    Ok(())
}

fn parse_attributes<'a>(cells: impl Iterator<Item = Cow<'a, [u8]>>, source: Source<'_>) -> Result<Attributes> {
    let mut attributes = Attributes::default();
    for (cell, column_number) in cells.zip(2usize..).filter(|(cell, _)| !cell.is_empty()) {
        match column_number {
            2 => attributes.value = Some(cell.into_owned()),
            3 => split_items(&cell, source).try_for_each(|tag| add_tag(&mut attributes, tag.into()))?,
            4 => split_items(&cell, source)
                .try_for_each(|flag| set_flag(&mut attributes, flag))
                .map_err(|error| Error::Invalid(format!("{error}. {OTHER_TABLE_HINT}")))?,
            _ => {
                let cause = format!("more than four cells (keyword, value, tags, flags). {OTHER_TABLE_HINT}");
                return Err(Error::Invalid(cause));
            }
        }
    }
    Ok(attributes)
}

const OTHER_TABLE_HINT: &str = "For a table with other columns, use FORMAT CSV DELIMITER \"\\t\" COLUMN KEYWORD 1";
