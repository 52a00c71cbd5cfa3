//! Splits a list into records and cells, and reads FORMAT CELLS.

use bstr::ByteSlice;
use csv_core::ReadFieldResult;

use super::rows::RowSink;
use super::source::{Line, Source, count_line_breaks, format_excerpt, locate_error, split_first_line};
use crate::{Error, Result};

/// Yields one cell at a time, so that a record of millions of cells takes no more memory than its longest.
///
/// It drives the field-level parser, because the record-level one accepts an unclosed quote, which takes in the rest of
/// the file, and reads a quote after `, ` as text.
pub(super) struct CellReader<'a> {
    source: Source<'a>,
    delimiter: &'a [u8],
    /// `None` for a delimiter of several bytes, which has no quoting.
    parser: Option<csv_core::Reader>,
    rest: &'a [u8],
    /// The number of the line that `rest` starts in.
    line_number: u32,
    /// The bytes of `rest` before its first line break. Kept only without a `parser`.
    line_len: usize,
    is_in_record: bool,
    buffer: Vec<u8>,
}

impl<'a> CellReader<'a> {
    pub fn new(source: Source<'a>, delimiter: &'a [u8]) -> Self {
        let parser = (delimiter.len() == 1).then(|| csv_core::ReaderBuilder::new().delimiter(delimiter[0]).build());
        let (rest, line_number) = (source.bytes, source.first_line_number);
        let mut reader = Self {
            source,
            delimiter,
            parser,
            rest,
            line_number,
            line_len: 0,
            is_in_record: false,
            buffer: vec![0; 256],
        };
        reader.seek(source);
        reader
    }

    /// Continues at the start of `source`.
    pub fn seek(&mut self, source: Source<'a>) {
        (self.rest, self.line_number, self.is_in_record) = (source.bytes, source.first_line_number, false);
        if let Some(parser) = &mut self.parser {
            parser.reset();
            // The parser drops a byte order mark from its first input. In a binary list that may be data.
            parser.read_field(b"\n", &mut self.buffer);
        }
    }

    /// The first line of the next record. Follow it with [`Self::skip_line`], or [`Self::next_cell`] until `None`.
    pub fn next_record(&mut self) -> Option<Line<'a>> {
        while !self.rest.is_empty() {
            self.rest = self.source.strip_bom(self.rest, self.line_number);
            let (text, _) = split_first_line(self.rest);
            if !self.source.trim(text).is_empty() {
                (self.is_in_record, self.line_len) = (true, text.len());
                return Some(Line { number: self.line_number, offset: 0, text });
            }
            self.skip_line();
        }
        None
    }

    pub fn skip_line(&mut self) {
        (self.rest, self.is_in_record) = (split_first_line(self.rest).1, false);
        self.line_number += 1;
    }

    /// The record's next cell, unquoted and trimmed.
    pub fn next_cell(&mut self) -> Result<Option<&[u8]>> {
        if !self.is_in_record {
            return Ok(None);
        }
        let source = self.source;
        let cell = if self.parser.is_some() { self.parse_cell()? } else { self.split_cell() };
        Ok(Some(source.trim(cell)))
    }

    fn split_cell(&mut self) -> &'a [u8] {
        let line = &self.rest[..self.line_len];
        let Some((cell, after)) = line.split_once_str(self.delimiter) else {
            self.skip_line();
            return line;
        };
        (self.rest, self.line_len) = (&self.rest[line.len() - after.len()..], after.len());
        cell
    }

    fn parse_cell(&mut self) -> Result<&[u8]> {
        let parser = self.parser.as_mut().expect("the delimiter has one byte");
        if !self.source.is_binary {
            self.rest = &self.rest[self.rest.iter().take_while(|&&byte| byte == b' ').count()..];
        }
        let (input, mut cell_len) = (self.rest, 0);
        let (is_last, has_terminator) = loop {
            let (result, read_len, written_len) = parser.read_field(self.rest, &mut self.buffer[cell_len..]);
            self.rest = &self.rest[read_len..];
            cell_len += written_len;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => self.buffer.resize(2 * self.buffer.len(), 0),
                ReadFieldResult::Field { record_end } => break (record_end, read_len > 0),
                ReadFieldResult::End => break (true, false),
            }
        };
        let raw_cell = &input[..input.len() - self.rest.len() - usize::from(has_terminator)];
        if raw_cell.starts_with(b"\"") {
            check_quotes(self.source.trim(raw_cell)).map_err(|error| locate_error(error, self.line_number))?;
            self.line_number += count_line_breaks(raw_cell);
        }
        if is_last {
            // The parser stops between CR and LF.
            self.rest = split_first_line(&input[raw_cell.len()..]).1;
            self.line_number += 1;
            self.is_in_record = false;
        }
        Ok(&self.buffer[..cell_len])
    }
}

fn check_quotes(raw_cell: &[u8]) -> Result<()> {
    if super::quotes::strip_quotes(raw_cell).is_some() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the cell {} starts with a quote but does not end at the closing one; double each quote inside a quoted cell",
        format_excerpt(raw_cell)
    )))
}

pub(super) fn read_cells(source: Source<'_>, delimiter: &[u8], sink: &mut RowSink<'_>) -> Result<()> {
    let mut reader = CellReader::new(source, delimiter);
    while let Some(line) = reader.next_record() {
        if !source.is_binary && line.is_comment() {
            reader.skip_line();
            sink.skipped_lines += 1;
        }
        while let Some(cell) = reader.next_cell()? {
            if !cell.is_empty() {
                sink.push_keyword(line.number, cell)?;
            }
        }
    }
    Ok(())
}
