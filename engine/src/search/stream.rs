//! Scans a text that arrives in chunks, and buffers only what later chunks could still change.

use std::ops::ControlFlow;

use super::plan::Dictionaries;
use super::rewrite::Rewriter;
use super::scan::Scan;
use super::select::MatchSelector;
use super::window::{Source, Workspace};
use super::{Match, Sink, TextBuffer, hostname};
use crate::error::check_limit;
use crate::segment_set::KeyTraits;
use crate::{Error, Result, limits};

/// A large chunk is buffered this much at a time, so that it is never copied whole.
const SLICE_BYTES: usize = 64 << 10;
/// Scanned text that is retained for the rules that look behind a match. An escape sequence needs the most.
const CONTEXT_BYTES: usize = 256;
/// The buffer is scanned again once it has grown by the inverse of this, which keeps the total work linear.
const RETRY_DIVISOR: usize = 8;

/// Finds the matches of a text that arrives in chunks. Offsets count from the start of the first chunk.
pub struct MatchStream<'d, 'q> {
    dictionaries: Dictionaries<'d>,
    scan: Scan<'d, 'q>,
    /// The context, then the text whose matches are not decided yet.
    buffer: Vec<u8>,
    context_len: usize,
    retry_len: usize,
    error: Option<Error>,
}

/// Rewrites a text that arrives in chunks.
pub struct RewriteStream<'d, 'q> {
    matches: MatchStream<'d, 'q>,
    rewriter: Rewriter<'q>,
}

/// Receives a stream's matches and text.
trait Consumer<'d> {
    fn consume_match(&mut self, text: TextBuffer<'_>, found: Match<'d>) -> ControlFlow<()>;

    /// No more matches start before the offset `end`, and the text up to there is about to be dropped.
    fn consume_text(&mut self, _text: TextBuffer<'_>, _end: usize) {}
}

impl<'d, S: Sink<'d>> Consumer<'d> for S {
    fn consume_match(&mut self, _: TextBuffer<'_>, found: Match<'d>) -> ControlFlow<()> {
        self(found)
    }
}

impl<'d> Consumer<'d> for (&mut Rewriter<'_>, &mut Vec<u8>) {
    fn consume_match(&mut self, text: TextBuffer<'_>, found: Match<'d>) -> ControlFlow<()> {
        self.0.replace(text, found, self.1)
    }

    fn consume_text(&mut self, text: TextBuffer<'_>, end: usize) {
        let flow = self.0.copy_until(text, end, self.1);
        debug_assert!(flow.is_continue(), "a stream's output has no limit");
    }
}

impl<'d, 'q> MatchStream<'d, 'q> {
    pub(super) fn new(dictionaries: Dictionaries<'d>, selector: MatchSelector<'d, 'q>) -> Self {
        let scan = Scan::new(&dictionaries, selector);
        Self { dictionaries, scan, buffer: Vec::new(), context_len: 0, retry_len: 0, error: None }
    }

    /// Takes the next chunk, and passes the matches that are now certain to `sink`.
    ///
    /// # Errors
    /// If the stream exceeds the limit on buffered bytes or on occurrences. Every later call fails in the same way.
    pub fn push(&mut self, chunk: &[u8], mut sink: impl FnMut(Match<'d>) -> ControlFlow<()>) -> Result<()> {
        self.push_chunk(chunk, &mut sink)
    }

    /// Ends the text, and passes the remaining matches to `sink`.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    pub fn finish(mut self, mut sink: impl FnMut(Match<'d>) -> ControlFlow<()>) -> Result<()> {
        self.flush_matches(true, &mut sink)
    }

    fn push_chunk(&mut self, chunk: &[u8], consumer: &mut impl Consumer<'d>) -> Result<()> {
        for slice in chunk.chunks(SLICE_BYTES) {
            self.error.clone().map_or(Ok(()), Err)?;
            self.buffer.extend(slice);
            if self.buffer.len() >= self.retry_len {
                self.flush_matches(false, consumer).inspect_err(|error| self.error = Some(error.clone()))?;
            }
        }
        Ok(())
    }

    fn flush_matches(&mut self, is_complete: bool, consumer: &mut impl Consumer<'d>) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)?;
        let Self { dictionaries, scan, buffer, .. } = self;
        let start = self.context_len;
        // One character always follows a boundary, which is all that the other rules need after a match.
        let margin = if scan.plan.traits.contains(KeyTraits::HOSTNAME) { hostname::LOOKAHEAD_BYTES } else { 0 };
        let end_limit = match is_complete {
            true => buffer.len(),
            false => dictionaries.find_previous_boundary(buffer, start, buffer.len().saturating_sub(margin)),
        };
        let text = TextBuffer { bytes: buffer, base_offset: scan.base_offset };
        let source = Source { text: text.bytes, start_limit: end_limit, end_limit, is_complete };
        let mut sink = |found| consumer.consume_match(text, found);
        let end =
            Workspace::with(|workspace| scan.scan_source(workspace, (dictionaries, None), source, start, &mut sink))?;
        consumer.consume_text(text, text.to_text_offset(end));

        if scan.is_finished {
            buffer.truncate(start);
        } else if end > start {
            scan.selector.units.advance(text, text.to_text_offset(end));
            let visible_len = dictionaries.forms.iter().map(|form| form.get_visible_len(&text.bytes[..end])).min();
            let dropped_len = visible_len.unwrap_or(end).saturating_sub(CONTEXT_BYTES);
            buffer.drain(..dropped_len);
            (self.context_len, scan.base_offset) = (end - dropped_len, scan.base_offset + dropped_len);
        }
        check_limit("the stream's buffer", buffer.len() - self.context_len, limits::STREAM_BUFFER_BYTES, "bytes")?;
        self.retry_len = buffer.len() + (buffer.len() - self.context_len.min(CONTEXT_BYTES)) / RETRY_DIVISOR;
        Ok(())
    }
}

impl<'d, 'q> RewriteStream<'d, 'q> {
    pub(super) fn new(matches: MatchStream<'d, 'q>, rewriter: Rewriter<'q>) -> Self {
        Self { matches, rewriter }
    }

    /// Takes the next chunk, and appends the text that is now certain to `output`.
    ///
    /// # Errors
    /// As for [`MatchStream::push`].
    pub fn push(&mut self, chunk: &[u8], output: &mut Vec<u8>) -> Result<()> {
        self.matches.push_chunk(chunk, &mut (&mut self.rewriter, output))
    }

    /// Ends the text, and appends the rest to `output`.
    ///
    /// # Errors
    /// As for [`MatchStream::push`].
    pub fn finish(mut self, output: &mut Vec<u8>) -> Result<()> {
        self.matches.flush_matches(true, &mut (&mut self.rewriter, output))
    }
}
