//! From texts to their matches.
//!
//! A scan splits its text into windows, and passes each through four stages:
//!
//! 1. **Normalize** (`window`): once for each distinct normal form among the dictionaries.
//! 2. **Match** (`hits`): every segment's matchers find their hits. These two stages can run on any thread.
//! 3. **Verify** (`merge`, `run`, `verify`): the hits are merged into one order, mapped to original offsets, and checked
//!    against each entry's own conditions.
//! 4. **Select** (`select`): tags, ALLOW entries, LONGEST, UNIQUE and COUNT decide what is reported.
//!
//! Whole texts, batches, streams and threads all use this pipeline, through `scan`.

mod batch;
mod dense;
mod disguised;
mod hits;
mod hostname;
mod merge;
mod plan;
mod rewrite;
mod run;
mod scan;
mod scanner;
mod select;
mod stream;
mod threads;
mod units;
mod verify;
mod window;
mod work;

use std::ops::{ControlFlow, Range};

pub use self::scanner::Scanner;
pub use self::stream::{MatchStream, RewriteStream};
use crate::Entry;

/// A keyword found in a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match<'d> {
    /// The keyword and its attributes.
    pub entry: Entry<'d>,
    /// The start offset in the original text, in the query's unit.
    pub start: usize,
    /// The end offset, exclusive.
    pub end: usize,
    /// The index of the entry's dictionary among those of the [`Scanner`].
    pub dictionary_index: usize,
}

/// Receives the matches in order, and may stop the scan.
trait Sink<'d>: FnMut(Match<'d>) -> ControlFlow<()> {}
impl<'d, F: FnMut(Match<'d>) -> ControlFlow<()>> Sink<'d> for F {}

/// The buffer that is being scanned. A stream's buffer is a part of its text, and a batch's holds several texts.
#[derive(Clone, Copy)]
struct TextBuffer<'t> {
    bytes: &'t [u8],
    /// The text offset of `bytes[0]`, in wrapping arithmetic: it is negative for a batch's later texts.
    base_offset: usize,
}

impl<'t> TextBuffer<'t> {
    #[inline(always)]
    fn new(bytes: &'t [u8]) -> Self {
        Self { bytes, base_offset: 0 }
    }

    #[inline(always)]
    fn to_text_offset(self, index: usize) -> usize {
        index.wrapping_add(self.base_offset)
    }

    #[inline(always)]
    fn to_index(self, text_offset: usize) -> usize {
        text_offset.wrapping_sub(self.base_offset)
    }

    #[inline(always)]
    fn get_slice(self, text_offsets: Range<usize>) -> &'t [u8] {
        &self.bytes[self.to_index(text_offsets.start)..self.to_index(text_offsets.end)]
    }
}
