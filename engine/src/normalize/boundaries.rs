//! Boundaries: the offsets at which a text can be split between windows, threads and the chunks of a stream.
//!
//! Normalization, marks, joiners and grapheme clusters never reach across a boundary. The test is conservative and
//! looks only at adjacent characters.

use std::ops::Range;

use icu_properties::props::{EnumeratedProperty, GraphemeClusterBreak, IndicConjunctBreak};
use icu_segmenter::GraphemeClusterSegmenter;

use super::form::Purpose;
use super::utf8::is_continuation;
use super::{NormalForm, sequences, unicode};
use crate::Options;

/// The sides on which a character prevents a boundary, as bit sets. There is no boundary between two characters if the
/// first one's `after` intersects the second one's `before`.
#[derive(Clone, Copy)]
pub(super) struct Adjacency {
    before: u8,
    after: u8,
}

impl Adjacency {
    /// The second character extends any first one.
    const EXTENDS: u8 = 1;
    /// The first character is extended by any second one.
    const PREPENDS: u8 = 2;
    const CONJUNCT: u8 = 4;
    const FLAG: u8 = 8;
    const CRLF: u8 = 16;
    pub const NONE: Self = Self { before: Self::PREPENDS, after: Self::EXTENDS };

    pub fn new(c: char, normalized: &str) -> Self {
        use GraphemeClusterBreak as Break;
        let (before, after) = match Break::for_char(c) {
            _ if matches!(c, '\u{AD}' | '\u{200C}' | '\u{200D}') => (Self::EXTENDS, Self::PREPENDS),
            Break::Extend | Break::SpacingMark | Break::V | Break::T => (Self::EXTENDS, 0),
            Break::Prepend | Break::L => (0, Self::PREPENDS),
            Break::RegionalIndicator => (Self::FLAG, Self::FLAG),
            Break::CR => (0, Self::CRLF),
            Break::LF => (Self::CRLF, 0),
            _ => (0, 0),
        };
        let (conjunct_before, conjunct_after) = match IndicConjunctBreak::for_char(c) {
            IndicConjunctBreak::Consonant => (Self::CONJUNCT, 0),
            IndicConjunctBreak::Linker | IndicConjunctBreak::Extend => (0, Self::CONJUNCT),
            _ => (0, 0),
        };
        let mark_before = if normalized.starts_with(unicode::is_mark) { Self::EXTENDS } else { 0 };
        Self {
            before: Self::NONE.before | before | conjunct_before | mark_before,
            after: Self::NONE.after | after | conjunct_after,
        }
    }
}

impl NormalForm {
    /// Whether `offset` is a boundary, whatever follows `text`.
    pub fn is_boundary(&self, text: &[u8], offset: usize) -> bool {
        if self.is_binary() {
            return true;
        }
        let (before, after) = text.split_at(offset);
        let next = match bstr::decode_utf8(after) {
            (Some(c), _) if self.chars.get(c).may_attach() => return false,
            (Some(c), _) => self.chars.get(c).adjacency(),
            (None, _) if after.first().copied().is_some_and(is_continuation) => {
                return before.last_chunk::<4>().is_some_and(|last| last.iter().copied().all(is_continuation));
            }
            // A later chunk may complete this character.
            (None, invalid_len) if invalid_len == after.len() => return false,
            (None, _) => Adjacency::NONE,
        };
        let previous = self.get_last_char(before).map_or(Adjacency::NONE, |last| last.adjacency());
        previous.after & next.before == 0
            && !(self.options.skips_color_sequences() && sequences::find_unfinished_color_sequence(before).is_some())
    }
}

/// Extends `span` to whole grapheme clusters of `text`. `min_start` must be the start of one, at or before the span.
#[inline]
pub(crate) fn expand_to_graphemes(text: &[u8], min_start: usize, span: Range<usize>) -> Range<usize> {
    let is_between_ascii = |offset: usize| {
        text.get(offset.saturating_sub(1)..=offset).is_none_or(|pair| pair.is_ascii() && pair != b"\r\n")
    };
    if is_between_ascii(span.start) && is_between_ascii(span.end) { span } else { segment(text, min_start, span) }
}

fn segment(text: &[u8], min_start: usize, span: Range<usize>) -> Range<usize> {
    let form = NormalForm::get(Options::default(), Purpose::Text);
    // The nearest cluster boundaries at or before `offset`, and at or after it.
    let find_enclosing = |min_start: usize, offset: usize| {
        let base = (min_start + 1..=offset).rfind(|&offset| form.is_boundary(text, offset)).unwrap_or(min_start);
        if base == offset || offset == text.len() {
            return offset..offset;
        }
        let mut enclosing = base..text.len();
        for boundary in GraphemeClusterSegmenter::new().segment_utf8(&text[base..]).map(|boundary| base + boundary) {
            enclosing.start = if boundary <= offset { boundary } else { enclosing.start };
            if boundary >= offset {
                enclosing.end = boundary;
                break;
            }
        }
        enclosing
    };
    let start = find_enclosing(min_start, span.start).start;
    start..find_enclosing(start, span.end).end
}
