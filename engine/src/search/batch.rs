//! Scans many texts in one call.
//!
//! Short texts are joined into one window, so that the normalize and match stages run at the speed of a long text.

use std::cell::Cell;
use std::mem;
use std::ops::ControlFlow;

use super::merge::OccurrenceReader;
use super::plan::Dictionaries;
use super::scan::Scan;
use super::verify::Verifier;
use super::window::{Source, Workspace};
use super::work::Interrupt;
use super::{Match, TextBuffer};
use crate::Result;

/// Follows each joined text. It is invalid UTF-8, so it acts as the end of a text does for every rule.
const SEPARATOR: u8 = 0xFF;

/// The texts that wait to be scanned together.
#[derive(Default)]
pub(super) struct JoinedTexts {
    bytes: Vec<u8>,
    /// The index in `bytes` of each text's separator.
    ends: Vec<usize>,
}

pub(super) struct BatchScan<'a, 'd, 'q, S> {
    pub scan: &'a mut Scan<'d, 'q>,
    pub dictionaries: &'a Dictionaries<'d>,
    pub interrupt: Interrupt<'a>,
    pub sink: S,
}

impl<'d, S: FnMut(usize, Match<'d>) -> ControlFlow<()>> BatchScan<'_, 'd, '_, S> {
    pub fn scan_texts(&mut self, workspace: &mut Workspace, texts: impl Iterator<Item: AsRef<[u8]>>) -> Result<()> {
        let mut joined = mem::take(&mut workspace.joined_texts);
        let (window_len, mut text_count) = (self.scan.plan.window_len, 0);
        for text in texts {
            let text = text.as_ref();
            if joined.bytes.len() + text.len() >= window_len {
                self.scan_joined(workspace, &mut joined, text_count)?;
            }
            if self.scan.is_finished {
                break;
            }
            if text.len() >= window_len {
                self.scan_single(workspace, text, text_count)?;
            } else {
                joined.bytes.extend_from_slice(text);
                joined.ends.push(joined.bytes.len());
                joined.bytes.push(SEPARATOR);
            }
            text_count += 1;
        }
        self.scan_joined(workspace, &mut joined, text_count)?;
        workspace.joined_texts = joined;
        Ok(())
    }

    fn scan_single(&mut self, workspace: &mut Workspace, text: &[u8], text_index: usize) -> Result<()> {
        let (context, source) = ((self.dictionaries, self.interrupt), Source::from_whole_text(text));
        self.scan.selector.restart();
        self.scan.scan_source(workspace, context, source, 0, &mut |found| (self.sink)(text_index, found))?;
        // COUNT ends only this text.
        self.scan.is_finished &= !self.scan.selector.is_finished();
        Ok(())
    }

    /// Scans and clears `joined`, whose last text has the index `text_count - 1`.
    fn scan_joined(&mut self, workspace: &mut Workspace, joined: &mut JoinedTexts, text_count: usize) -> Result<()> {
        if joined.ends.is_empty() {
            return Ok(());
        }
        let (source, first_index) = (Source::from_whole_text(&joined.bytes), text_count - joined.ends.len());
        workspace.window.normalize(self.dictionaries, &self.scan.plan, source, 0)?;
        debug_assert_eq!(workspace.window.range.end, joined.bytes.len(), "the joined texts fit in one window");
        self.scan.meter.add_text(joined.bytes.len());
        let (mut index, mut text, mut crossing_count) = (0, 0..joined.ends[0], 0);
        self.scan.match_window(workspace, (self.dictionaries, self.interrupt), source, |found: Match<'d>| {
            while found.start > text.end {
                index += 1;
                text = text.end + 1..joined.ends[index];
            }
            if found.end > text.end {
                crossing_count += 1;
                return ControlFlow::Continue(());
            }
            (self.sink)(
                first_index + index,
                Match { start: found.start - text.start, end: found.end - text.start, ..found },
            )
        })?;

        let Scan { plan, selector, meter, is_finished, .. } = &mut *self.scan;
        selector.match_count -= crossing_count;
        if let Some(mut reader) = OccurrenceReader::new(self.dictionaries, &workspace.window) {
            let text_index = Cell::new(0);
            let sink = |found| (self.sink)(text_index.get(), found);
            let mut verifier =
                Verifier::new(plan, selector, (meter, self.interrupt), TextBuffer::new(&joined.bytes), sink);
            let mut next_index = 0;
            // Only texts with occurrences cost anything here.
            while let Some(start) = reader.peek_start() {
                let index = next_index + joined.ends[next_index..].iter().take_while(|&&end| end < start).count();
                let text_start = index.checked_sub(1).map_or(0, |previous| joined.ends[previous] + 1);
                text_index.set(first_index + index);
                (verifier.text.base_offset, verifier.text_end) = (text_start.wrapping_neg(), joined.ends[index]);
                verifier.selector.restart();
                let mut flow = reader.read(&mut verifier);
                if flow.is_break() && verifier.selector.is_finished() {
                    // COUNT ends only this text. Its remaining occurrences are read without effect.
                    verifier.selector.suppressed_end = usize::MAX;
                    flow = reader.read(&mut verifier);
                }
                *is_finished = flow.is_break();
                if *is_finished {
                    break;
                }
                next_index = index + 1;
            }
        }
        joined.bytes.clear();
        joined.ends.clear();
        meter.get_result()
    }
}
