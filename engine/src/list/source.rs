//! A list's text: decoding, lines and comments.

use std::borrow::Cow;
use std::iter;

use bstr::ByteSlice;

use crate::{Error, Result};

const UTF8_BOM: &[u8] = "\u{FEFF}".as_bytes();
pub(super) const CODE_FENCE: &[u8] = b"```";
/// Bytes of the user's text that an error message quotes.
const EXCERPT_BYTES: usize = 120;

/// Whole lines of a list.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub bytes: &'a [u8],
    pub first_line_number: u32,
    /// If not, `bytes` is valid UTF-8.
    pub is_binary: bool,
    /// Lines that [`Self::strip_wrappers`] removed.
    pub removed_lines: usize,
}

/// A line that is not blank, without its terminator or byte order mark.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: u32,
    /// The index of `text` in its source.
    pub offset: usize,
    pub text: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a [u8], is_binary: bool) -> Self {
        Self { bytes, first_line_number: 1, is_binary, removed_lines: 0 }
    }

    /// The lines that are not blank.
    pub fn lines(self) -> impl Iterator<Item = Line<'a>> + Clone {
        split_lines(self.bytes).zip(self.first_line_number..).filter_map(move |((offset, line), number)| {
            let text = self.strip_bom(line, number);
            (!self.trim(text).is_empty()).then_some(Line { number, offset: offset + line.len() - text.len(), text })
        })
    }

    /// The lines that are neither blank nor comments.
    pub fn content_lines(self) -> impl Iterator<Item = Line<'a>> + Clone {
        self.lines().filter(|line| !line.is_comment())
    }

    /// A byte order mark starts a later line when two text files were concatenated.
    pub fn strip_bom(self, line: &'a [u8], line_number: u32) -> &'a [u8] {
        line.strip_prefix(UTF8_BOM).filter(|_| line_number == 1 || !self.is_binary).unwrap_or(line)
    }

    /// Removes white space at both ends, unless the list is binary.
    #[inline]
    pub fn trim(self, text: &[u8]) -> &[u8] {
        if self.is_binary { text } else { trim_text(text) }
    }

    /// The source from `line` on.
    pub fn slice_from(self, line: Line<'_>) -> Self {
        Self { bytes: &self.bytes[line.offset..], first_line_number: line.number, ..self }
    }

    /// Removes a Markdown code fence around the whole list, and then Excel's `sep=;` line.
    pub fn strip_wrappers(mut self) -> Self {
        let text = trim_text_end(self.bytes);
        let last_offset = text.rfind_byteset(b"\r\n").unwrap_or(0);
        if let Some(first) = self.lines().next()
            && first.is_code_fence()
            && trim_text(&text[last_offset..]) == CODE_FENCE
            && first.offset + first.text.len() < last_offset
        {
            self.bytes = &text[..last_offset];
            self = self.remove_through(first);
            self.removed_lines += 1;
        }
        match self.lines().next() {
            Some(first) if matches!(first.text, b"sep=," | b"sep=;" | b"sep=\t") => self.remove_through(first),
            _ => self,
        }
    }

    fn remove_through(self, line: Line<'_>) -> Self {
        let bytes = &self.bytes[line.offset + line.text.len()..];
        Self { bytes, first_line_number: line.number, removed_lines: self.removed_lines + 1, ..self }
    }

    /// A NUL is the sign of UTF-16 without a byte order mark, or of a file that is not text.
    pub fn check_no_nul(self) -> Result<()> {
        let Some(index) = self.bytes.find_byte(0) else { return Ok(()) };
        let cause = "a NUL byte; save the list as UTF-8, or as UTF-16 with a byte-order mark";
        Err(locate_error(Error::Invalid(cause.into()), 1 + count_line_breaks(&self.bytes[..index])))
    }
}

impl Line<'_> {
    pub fn is_comment(self) -> bool {
        starts_with_comment(self.text)
    }

    /// Three backticks, and optionally the name of a language.
    pub fn is_code_fence(self) -> bool {
        let language = trim_text(self.text).strip_prefix(CODE_FENCE);
        language.is_some_and(|language| language.trim_ascii().iter().all(u8::is_ascii_alphanumeric))
    }

    /// Removes the commas and white space at the end.
    pub fn strip_commas(self) -> Self {
        Self { text: self.text.trim_end_with(|char| char == ',' || char.is_whitespace()), ..self }
    }
}

/// Whether `line` is `#` characters followed by white space or nothing.
#[inline]
fn starts_with_comment(line: &[u8]) -> bool {
    let line = if line.first().is_some_and(u8::is_ascii_graphic) { line } else { trim_text(line) };
    line.starts_with(b"#") && line.chars().find(|&char| char != '#').is_none_or(char::is_whitespace)
}

#[inline]
pub(super) fn trim_text(text: &[u8]) -> &[u8] {
    match text {
        // Most cells need no decoding to show that there is nothing to remove.
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim_with(char::is_whitespace),
    }
}

fn trim_text_end(text: &[u8]) -> &[u8] {
    text.trim_end_with(char::is_whitespace)
}

/// Converts UTF-8, or UTF-16 with a byte order mark, to UTF-8 without one.
pub(super) fn decode(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(file);
    if is_malformed {
        let valid_prefix = text.split('\u{FFFD}').next().unwrap_or_default();
        let cause = format!("not valid {}; save the list as UTF-8", encoding.name());
        return Err(locate_error(Error::Invalid(cause), 1 + count_line_breaks(valid_prefix.as_bytes())));
    }
    Ok(match text {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    })
}

/// Splits at LF, CRLF and CR, and gives each line's offset.
fn split_lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    let mut rest = bytes;
    iter::from_fn(move || {
        let offset = bytes.len() - rest.len();
        let line;
        (line, rest) = (!rest.is_empty()).then(|| split_first_line(rest))?;
        Some((offset, line))
    })
}

/// The first line, and the text after its terminator.
#[inline]
pub(super) fn split_first_line(text: &[u8]) -> (&[u8], &[u8]) {
    let (line, after) = text.split_at(text.find_byteset(b"\r\n").unwrap_or(text.len()));
    (line, after.strip_prefix(b"\r\n").or(after.get(1..)).unwrap_or_default())
}

/// Counts LF, CRLF and CR.
#[inline]
pub(super) fn count_line_breaks(text: &[u8]) -> u32 {
    let is_break = |(index, &byte): (usize, &u8)| byte == b'\n' || byte == b'\r' && text.get(index + 1) != Some(&b'\n');
    text.iter().enumerate().filter(|&pair| is_break(pair)).count() as u32
}

#[cold]
pub(super) fn locate_error(error: Error, line_number: u32) -> Error {
    error.at(format_args!("line {line_number}"))
}

/// Quotes the start of `text` for an error message, with control characters and invalid UTF-8 escaped.
pub(super) fn format_excerpt(text: &[u8]) -> String {
    match text.char_indices().find(|&(start, ..)| start >= EXCERPT_BYTES) {
        Some((end, ..)) => format!("{:?}...", text[..end].as_bstr()),
        None => format!("{:?}", text.as_bstr()),
    }
}
