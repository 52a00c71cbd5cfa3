//! The verify stage: maps a hit to original offsets, and checks the conditions of its entry.

use std::ops::{ControlFlow, Range};

use acor_protocol::EntryFlags;

use super::hostname::is_hostname;
use super::plan::ScanPlan;
use super::select::MatchSelector;
use super::work::{BYTES_PER_UNIT, Interrupt, WorkMeter};
use super::{Match, Sink, TextBuffer};
use crate::Entry;
use crate::normalize::sequences::iterate_black_flags;
use crate::normalize::{NormalForm, NormalizedText, Normalizer, OffsetMapper, OriginalOffsets};
use crate::segment_set::KeyTraits;

/// Maps spans of one normalized text to the original, in order of their start.
#[derive(Clone, Copy)]
pub(super) struct SpanMapper<'w> {
    pub form: &'static NormalForm,
    pub normalized: &'w NormalizedText,
    offsets: OffsetMapper<'w>,
}

impl<'w> SpanMapper<'w> {
    #[inline(always)]
    pub fn new(form: &'static NormalForm, normalized: &'w NormalizedText) -> Self {
        Self { form, normalized, offsets: normalized.create_mapper() }
    }

    #[inline(always)]
    pub fn get_linear_range(&self) -> (Range<usize>, usize) {
        self.offsets.get_linear_range()
    }

    /// Advances to `start`. `None` if no match may start there.
    #[inline(always)]
    pub fn seek_start(&mut self, start: usize) -> Option<OriginalOffsets> {
        self.offsets.seek(start)
    }

    /// The end of `span`, after any foreign marks. `None` if no match may end there.
    #[inline(always)]
    pub fn map_end(&self, span: Range<usize>, meter: &mut WorkMeter) -> Option<OriginalOffsets> {
        self.offsets.peek(if self.normalized.has_marks { self.skip_marks(span, meter)? } else { span.end })
    }

    #[inline(never)]
    fn skip_marks(self, span: Range<usize>, meter: &mut WorkMeter) -> Option<usize> {
        let result = self.form.skip_foreign_marks(self.normalized.bytes(), span.clone(), self.offsets);
        let (Ok(end) | Err(end)) = result;
        meter.charge(span.len() / BYTES_PER_UNIT + (end - span.end) / 2);
        result.ok()
    }
}

/// An occurrence in original offsets.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'d> {
    pub entry: Entry<'d>,
    pub dictionary_index: usize,
    pub normalizer: &'static Normalizer,
    pub span: [OriginalOffsets; 2],
    /// Whether each end is at a word boundary, if the occurrence's source has decided that.
    pub word_boundaries: Option<[bool; 2]>,
    pub has_ambiguous_flags: bool,
}

/// Verifies the candidates of one text, and passes them to the selector.
pub(super) struct Verifier<'a, 'd, 'q, S> {
    pub selector: &'a mut MatchSelector<'d, 'q>,
    pub meter: &'a mut WorkMeter,
    pub interrupt: Interrupt<'a>,
    pub text: TextBuffer<'a>,
    /// The index in the buffer at which the text ends.
    pub text_end: usize,
    pub sink: S,
    /// Whether every occurrence of an entry without flags is a match.
    pub is_unconditional: bool,
    /// Whether the select stage applies no rule but its selection.
    pub is_simple: bool,
    /// The word boundaries that the filter requires of every entry but an ALLOW entry.
    pub filter_flags: EntryFlags,
    has_allow_entry: bool,
}

impl<'a, 'd, 'q, S: Sink<'d>> Verifier<'a, 'd, 'q, S> {
    #[inline(always)]
    pub fn new(
        plan: &ScanPlan,
        selector: &'a mut MatchSelector<'d, 'q>,
        (meter, interrupt): (&'a mut WorkMeter, Interrupt<'a>),
        text: TextBuffer<'a>,
        sink: S,
    ) -> Self {
        let (filter_flags, has_allow_entry) = (selector.get_filter_flags(), plan.traits.contains(KeyTraits::ALLOW));
        let is_unconditional = selector.is_plain && filter_flags.is_empty() && !has_allow_entry;
        let (text_end, is_simple) = (text.bytes.len(), selector.is_simple && !has_allow_entry);
        Self {
            selector,
            meter,
            interrupt,
            text,
            text_end,
            sink,
            is_unconditional,
            is_simple,
            filter_flags,
            has_allow_entry,
        }
    }

    /// False if no occurrence at `start` can have an effect.
    #[inline(always)]
    pub fn may_start_at(&self, form: &NormalForm, start: OriginalOffsets) -> bool {
        self.has_allow_entry
            || self.text.to_text_offset(start.after) >= self.selector.last_match_end
                && (!self.filter_flags.contains(EntryFlags::WORDSTART) || form.is_word_boundary(self.text.bytes, start))
    }

    /// Whether an occurrence that ends at the index `end` can have no effect.
    #[inline(always)]
    pub fn is_suppressed(&self, end: usize) -> bool {
        self.text.to_text_offset(end) <= self.selector.suppressed_end
    }

    /// The candidate as a match, if it meets the conditions of its entry and the filter's word boundaries.
    /// `has_valid_start` says that [`may_start_at`](Self::may_start_at) has accepted it.
    #[inline(always)]
    pub fn verify(&mut self, candidate: &Candidate<'d>, has_valid_start: bool) -> Option<Match<'d>> {
        let Candidate { entry, dictionary_index, normalizer, span: [start, end], .. } = *candidate;
        if !entry.is_unconditional() || !self.filter_flags.is_empty() || candidate.has_ambiguous_flags {
            let flags = if entry.allow() { entry.flags() } else { entry.flags() | self.filter_flags };
            let is_start_checked =
                has_valid_start && !self.has_allow_entry && self.filter_flags.contains(EntryFlags::WORDSTART);
            let is_boundary = |side: usize| match candidate.word_boundaries {
                Some(boundaries) => boundaries[side],
                None => normalizer.text_form().is_word_boundary(self.text.bytes, candidate.span[side]),
            };
            let needs_spelling =
                flags.intersects(EntryFlags::HOSTNAME | EntryFlags::EXACT) || candidate.has_ambiguous_flags;
            if entry.is_tombstone()
                || flags.intersects(EntryFlags::WORDEND | EntryFlags::HOSTNAME) && !is_boundary(1)
                || flags.intersects(EntryFlags::WORDSTART | EntryFlags::HOSTNAME)
                    && !is_start_checked
                    && !is_boundary(0)
                || needs_spelling && !verify_spelling(*candidate, self.text.bytes, self.meter)
            {
                return None;
            }
        }
        let (start, end) = (self.text.to_text_offset(start.after), self.text.to_text_offset(end.before));
        Some(Match { entry, start, end, dictionary_index })
    }

    #[inline(always)]
    pub fn select(&mut self, found: Match<'d>) -> ControlFlow<()> {
        self.selector.select(found, self.text, self.meter, &mut self.sink)
    }
}

/// Checks HOSTNAME, EXACT and subdivision flags.
#[inline(never)]
fn verify_spelling(candidate: Candidate<'_>, text: &[u8], meter: &mut WorkMeter) -> bool {
    let Candidate { entry, normalizer, span: [start, end], has_ambiguous_flags, .. } = candidate;
    let matched = &text[start.after..end.before];
    meter.charge(matched.len() / BYTES_PER_UNIT);
    (!entry.hostname() || is_hostname(normalizer.text_form(), entry.key(), &text[..start.before], &text[end.after..]))
        && (!entry.exact() || normalizer.is_exact_spelling(matched, entry.keyword()))
        && (!has_ambiguous_flags || iterate_black_flags(matched).eq(iterate_black_flags(entry.keyword())))
}
