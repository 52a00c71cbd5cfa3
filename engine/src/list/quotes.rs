//! Distinguishes a spreadsheet's quotes from those that are part of the text. FORMAT TSV has no quoting of its own.

use std::borrow::Cow;

use bstr::ByteSlice;

/// Which quoted cells of a list lose their quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// Those that a spreadsheet always quotes, for a comma or a quote in them.
    WhereNeeded,
    Everywhere,
}

impl Quoting {
    /// `lines` are trimmed and not empty.
    pub fn detect<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut cell_count = 0;
        for line in lines {
            let (keyword, rest) = line.split_once_str("\t").unwrap_or((line, &[]));
            if strip_quotes(keyword).is_none() {
                return Self::WhereNeeded;
            }
            cell_count += 1 + usize::from(!rest.is_empty());
        }
        if cell_count > 1 { Self::Everywhere } else { Self::WhereNeeded }
    }

    pub fn unquote(self, cell: &[u8]) -> Cow<'_, [u8]> {
        match strip_quotes(cell) {
            Some(text) if self == Self::Everywhere || text.find_byteset(b",\"").is_some() => {
                text.replace("\"\"", "\"").trim_with(char::is_whitespace).to_vec().into()
            }
            _ => cell.into(),
        }
    }
}

/// Detects a quoted cell of a table that holds a line break. Its second half would otherwise load as a keyword.
#[derive(Default)]
pub(super) struct OpenCell {
    /// The line that it starts on, and whether that has other cells.
    start: Option<(u32, bool)>,
}

impl OpenCell {
    /// Takes each line in turn. If this one closes such a cell, returns the line that opened it.
    pub fn advance(&mut self, line: &[u8], number: u32) -> Option<u32> {
        if self.start.is_none() && !line.contains(&b'"') {
            return None;
        }
        let is_unbalanced = |cell: &[u8]| cell.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        let mut cells = line.split(|&byte| byte == b'\t');
        let (first, last) = (cells.next()?, cells.next_back());
        if let Some((opened, is_table)) = self.start.take_if(|_| last.is_some() || is_unbalanced(first))
            && (is_table || last.is_some())
            && is_unbalanced(first)
            && first.ends_with(b"\"")
        {
            return Some(opened);
        }
        if let cell @ [b'"', _, ..] = last.unwrap_or(first)
            && is_unbalanced(cell)
        {
            self.start = Some((number, last.is_some()));
        }
        None
    }
}

/// The text inside a well-formed quoted cell, with its quotes still doubled.
pub(super) fn strip_quotes(cell: &[u8]) -> Option<&[u8]> {
    let text = cell.strip_circumfix(b"\"", b"\"")?;
    text.split_str("\"\"").all(|part| !part.contains(&b'"')).then_some(text)
}
