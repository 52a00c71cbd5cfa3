//! The output of `acor find`.
//!
//! Matches arrive in order, each with the text that was scanned: whole lines, or `None` for one line that is too long
//! to buffer.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::ops::Range;

use acor::{Match, Text};
use clap::ColorChoice;
use memchr::{memchr, memchr_iter, memrchr};
use serde::Serialize;

use crate::escape::{escape_controls, write_json_line};
use crate::line_reader::MAX_BUFFERED_LINE_BYTES;

/// Bold red, as in grep.
const HIGHLIGHT_START: &[u8] = b"\x1b[1;31m";
const HIGHLIGHT_END: &[u8] = b"\x1b[0m";
/// The capacity of a Linux pipe.
const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct OutputArguments {
    /// Print one JSON object for each match
    #[arg(long)]
    json: bool,
    /// Print the number of matches of each keyword, most frequent first
    #[arg(long, short)]
    count: bool,
    /// Print nothing, and stop at the first match
    #[arg(long, short, conflicts_with_all = ["json", "count"])]
    quiet: bool,
    /// Start each line with its number
    #[arg(long, short = 'n', conflicts_with_all = ["json", "count"])]
    line_number: bool,
    /// When to highlight the matches
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

#[derive(Serialize)]
struct JsonMatch<'a> {
    file: &'a str,
    line: usize,
    start: usize,
    end: usize,
    text: Option<Text>,
    keyword: Text,
    value: Option<Text>,
    tags: Vec<Text>,
    dictionary: &'a Text,
}

#[derive(Serialize)]
struct JsonCount {
    keyword: Text,
    count: u64,
}

pub struct MatchPrinter {
    arguments: OutputArguments,
    output: BufWriter<StdoutLock<'static>>,
    /// A match's callback cannot fail, so `flush` reports this.
    write_error: Option<io::Error>,
    shows_file_names: bool,
    is_highlighted: bool,
    is_escaped: bool,
    dictionary_names: Vec<Text>,
    file_name: String,
    /// The line of the last match in the present text, with its line feed.
    line: Range<usize>,
    /// The number of the line at `line.start`. It is maintained only if it is printed.
    line_number: usize,
    /// The runs of overlapping matches in `line`.
    spans: Vec<Range<usize>>,
    counts: HashMap<Text, u64>,
    is_found: bool,
}

impl MatchPrinter {
    pub fn new(arguments: OutputArguments, shows_file_names: bool, dictionary_names: Vec<Text>) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let is_highlighted = match arguments.color {
            ColorChoice::Auto => is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            choice => choice == ColorChoice::Always,
        };
        Self {
            arguments,
            output: BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout().lock()),
            write_error: None,
            shows_file_names,
            is_highlighted,
            is_escaped: is_terminal || is_highlighted,
            dictionary_names,
            file_name: String::new(),
            line: 0..0,
            line_number: 1,
            spans: Vec::new(),
            counts: HashMap::new(),
            is_found: false,
        }
    }

    pub fn start_file(&mut self, name: &str) {
        (self.file_name, self.line_number) = (name.into(), 1);
    }

    pub fn is_finished(&self) -> bool {
        self.arguments.quiet && self.is_found
    }

    pub fn add_match(&mut self, text: Option<&[u8]>, found: Match) {
        self.is_found = true;
        if self.arguments.count {
            return *self.counts.entry(found.keyword).or_default() += 1;
        }
        if self.arguments.quiet || self.write_error.is_some() {
            return;
        }
        let start = found.range.start;
        if let Some(text) = text.filter(|_| start >= self.line.end) {
            self.print_line(Some(text));
            let line_start = memrchr(b'\n', &text[..start]).map_or(0, |index| index + 1);
            self.count_lines(&text[self.line.start..line_start]);
            self.line = line_start..memchr(b'\n', &text[start..]).map_or(text.len(), |index| start + index + 1);
        }
        if self.arguments.json {
            return self.write_error = self.write_json_match(text, found).err();
        }
        match self.spans.last_mut() {
            Some(span) if start <= span.end || text.is_none() => span.end = span.end.max(found.range.end),
            _ => self.spans.push(found.range),
        }
    }

    pub fn end_text(&mut self, text: Option<&[u8]>) {
        self.print_line(text);
        self.count_lines(text.map_or(b"\n", |text| &text[self.line.start..]));
        self.line = 0..0;
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.write_error.take().map_or_else(|| self.output.flush(), Err)
    }

    /// Prints the counts, and returns whether there was a match.
    pub fn finish(mut self) -> io::Result<bool> {
        let mut counts: Vec<_> = self.counts.drain().map(|(keyword, count)| (Reverse(count), keyword)).collect();
        counts.sort_unstable();
        for (Reverse(count), keyword) in counts {
            if self.arguments.json {
                write_json_line(&mut self.output, &JsonCount { keyword, count })?;
            } else {
                writeln!(self.output, "{count}\t{}", escape_controls(&keyword))?;
            }
        }
        self.flush().map(|()| self.is_found)
    }

    fn count_lines(&mut self, text: &[u8]) {
        if self.arguments.line_number || self.arguments.json {
            self.line_number += memchr_iter(b'\n', text).count();
        }
    }

    fn write_json_match(&mut self, text: Option<&[u8]>, found: Match) -> io::Result<()> {
        let json = JsonMatch {
            file: &self.file_name,
            line: self.line_number,
            start: found.range.start - self.line.start,
            end: found.range.end - self.line.start,
            text: text.map(|text| text[found.range].into()),
            keyword: found.keyword,
            value: found.value,
            tags: found.tags,
            dictionary: &self.dictionary_names[found.dictionary_index],
        };
        write_json_line(&mut self.output, &json)
    }

    /// Prints `line` if it has matches that have not been printed.
    fn print_line(&mut self, text: Option<&[u8]>) {
        if !self.spans.is_empty() && self.write_error.is_none() {
            self.write_error = self.write_line(text).err();
        }
        self.spans.clear();
    }

    fn write_line(&mut self, text: Option<&[u8]>) -> io::Result<()> {
        let output = &mut self.output;
        if self.shows_file_names {
            write!(output, "{}:", escape_controls(self.file_name.as_bytes()))?;
        }
        if self.arguments.line_number {
            write!(output, "{}:", self.line_number)?;
        }
        let Some(text) = text else {
            let first_start = self.spans[0].start;
            return writeln!(
                output,
                "[a line of over {MAX_BUFFERED_LINE_BYTES} bytes matches at offset {first_start}]"
            );
        };
        let (mut position, line) = (self.line.start, &text[self.line.clone()]);
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        if !self.is_escaped {
            output.write_all(line)?;
            return output.write_all(b"\n");
        }
        let line_end = position + line.strip_suffix(b"\r").unwrap_or(line).len();
        for span in self.spans.iter().filter(|_| self.is_highlighted) {
            let (start, end) = (span.start.min(line_end), span.end.min(line_end));
            write_escaped_text(output, &text[position..start])?;
            output.write_all(HIGHLIGHT_START)?;
            write_escaped_text(output, &text[start..end])?;
            output.write_all(HIGHLIGHT_END)?;
            position = end;
        }
        write_escaped_text(output, &text[position..line_end])?;
        output.write_all(b"\n")
    }
}

/// Tabs are kept, since they are harmless and align the columns of a log.
fn write_escaped_text(output: &mut impl Write, text: &[u8]) -> io::Result<()> {
    let separators = [""].into_iter().chain(std::iter::repeat("\t"));
    let mut cells = separators.zip(text.split(|&byte| byte == b'\t'));
    cells.try_for_each(|(separator, cell)| write!(output, "{separator}{}", escape_controls(cell)))
}
