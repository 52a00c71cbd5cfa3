//! The last step of every parser: wildcards, counts and the caller's callback.

use acor_protocol::EntryFlags;

use super::source::{format_excerpt, locate_error};
use crate::{Attributes, Error, Result};

/// One entry of a list.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// From 1. Several rows may share a line.
    pub line_number: u32,
    /// As the list spells it.
    pub keyword: &'a [u8],
    /// The row's own attributes.
    pub attributes: &'a Attributes,
}

pub(super) struct RowSink<'a> {
    on_row: &'a mut dyn FnMut(Row<'_>) -> Result<()>,
    has_wildcards: bool,
    has_rows: bool,
    pub skipped_lines: usize,
}

impl<'a> RowSink<'a> {
    pub fn new(on_row: &'a mut dyn FnMut(Row<'_>) -> Result<()>, has_wildcards: bool, skipped_lines: usize) -> Self {
        Self { on_row, has_wildcards, has_rows: false, skipped_lines }
    }

    pub fn push_keyword(&mut self, line_number: u32, keyword: &[u8]) -> Result<()> {
        self.push_row(line_number, keyword, &mut Attributes::default())
    }

    /// Leaves `attributes` unchanged, except for the flags that wildcards set.
    pub fn push_row(&mut self, line_number: u32, keyword: &[u8], attributes: &mut Attributes) -> Result<()> {
        self.has_rows = true;
        let keyword = if self.has_wildcards { strip_wildcards(keyword, attributes) } else { Ok(keyword) };
        keyword
            .and_then(|keyword| (self.on_row)(Row { line_number, keyword, attributes }))
            .map_err(|error| locate_error(error, line_number))
    }

    /// Returns the number of skipped lines.
    pub fn finish(self) -> Result<usize> {
        match self.skipped_lines {
            skipped_lines if self.has_rows => Ok(skipped_lines),
            0 => Err(Error::Invalid("the list has no entry".into())),
            _ => Err(Error::Invalid(
                "the list has no entry, only comments, headers or standard hosts; FORMAT LINES loads every line".into(),
            )),
        }
    }
}

fn strip_wildcards<'a>(pattern: &'a [u8], attributes: &mut Attributes) -> Result<&'a [u8]> {
    if !pattern.is_empty() && pattern.iter().all(|&byte| byte == b'*') {
        return Err(Error::Invalid(format!("under WILDCARDS, {} has no keyword", format_excerpt(pattern))));
    }
    let mut boundaries = EntryFlags::empty();
    boundaries.set(EntryFlags::WORDSTART, !pattern.starts_with(b"*"));
    boundaries.set(EntryFlags::WORDEND, !pattern.ends_with(b"*"));
    attributes.insert_flags(boundaries);
    let keyword = pattern.strip_prefix(b"*").unwrap_or(pattern);
    Ok(keyword.strip_suffix(b"*").unwrap_or(keyword))
}
