//! Reads text in blocks of whole lines, in bounded memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memrchr};

/// Amortizes the system calls, and still fits in the L2 cache beside the matcher's tables.
const INITIAL_BUFFER_BYTES: usize = 128 << 10;
/// A longer line is read in chunks.
pub const MAX_BUFFERED_LINE_BYTES: usize = 4 << 20;

/// Opens a file, or standard input for `-`.
pub fn open_input(path: &Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| path.display().to_string())?))
}

pub enum Block<'a> {
    /// Whole lines. Only the input's last line may lack its line feed.
    Lines(&'a [u8]),
    /// The next line exceeds `MAX_BUFFERED_LINE_BYTES`. Read it with `next_line_chunk`.
    LongLine,
}

pub struct LineReader {
    input: Box<dyn Read>,
    pub name: String,
    buffer: Vec<u8>,
    /// The bytes of `buffer` that have been read and not returned.
    start: usize,
    end: usize,
    is_in_long_line: bool,
}

impl LineReader {
    /// With `decodes_utf16`, input that starts with a UTF-16 byte order mark is converted to UTF-8.
    pub fn open(path: &Path, decodes_utf16: bool) -> Result<Self> {
        let input =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).bom_sniffing(decodes_utf16).build(open_input(path)?);
        let (name, buffer) = (path.display().to_string(), vec![0; INITIAL_BUFFER_BYTES]);
        Ok(Self { input: Box::new(input), name, buffer, start: 0, end: 0, is_in_long_line: false })
    }

    /// Returns as soon as one line is complete, so that a slow pipe's lines are not delayed.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        let mut search_start = 0;
        loop {
            if let Some(index) = memrchr(b'\n', &self.buffer[search_start..self.end]) {
                self.start = search_start + index + 1;
                return Ok(Some(Block::Lines(&self.buffer[..self.start])));
            }
            search_start = self.end;
            if self.end == MAX_BUFFERED_LINE_BYTES {
                self.is_in_long_line = true;
                return Ok(Some(Block::LongLine));
            }
            if self.end == self.buffer.len() {
                self.buffer.resize(2 * self.end, 0);
            }
            if self.read_more()? == 0 {
                self.start = self.end;
                return Ok((self.end > 0).then(|| Block::Lines(&self.buffer[..self.end])));
            }
        }
    }

    /// The next part of a long line. The last part includes the line feed.
    pub fn next_line_chunk(&mut self) -> Result<Option<&[u8]>> {
        if self.is_in_long_line && self.start == self.end {
            (self.start, self.end) = (0, 0);
            self.is_in_long_line = self.read_more()? > 0;
        }
        if !self.is_in_long_line {
            return Ok(None);
        }
        let (chunk_start, line_feed) = (self.start, memchr(b'\n', &self.buffer[self.start..self.end]));
        self.is_in_long_line = line_feed.is_none();
        self.start = line_feed.map_or(self.end, |index| chunk_start + index + 1);
        Ok(Some(&self.buffer[chunk_start..self.start]))
    }

    fn read_more(&mut self) -> Result<usize> {
        let read_len = self.input.read(&mut self.buffer[self.end..]).with_context(|| self.name.clone())?;
        self.end += read_len;
        Ok(read_len)
    }
}
