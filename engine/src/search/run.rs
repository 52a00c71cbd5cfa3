//! Reads the hits of one segment. A hit is the longest key at its start, and its record links to the shorter ones.

use std::ops::ControlFlow::{self, Continue};

use acor_protocol::EntryFlags;

use super::plan::Dictionaries;
use super::verify::{Candidate, SpanMapper, Verifier};
use super::window::{HitRun, Window};
use super::{Match, Sink};
use crate::Entry;
use crate::matcher::Hit;
use crate::normalize::{Normalizer, OriginalOffsets};
use crate::segment_set::KeyTraits;
use crate::storage::{RecordId, Segment};

#[derive(Clone, Copy)]
pub(super) struct RunCursor<'w, 'd> {
    /// The hits that have not been read.
    hits: &'w [Hit],
    mapper: SpanMapper<'w>,
    segment: &'d Segment,
    normalizer: &'static Normalizer,
    dictionary_index: usize,
    pub traits: KeyTraits,
}

/// The keys of one segment that occur at one start, longer first.
pub(super) struct PrefixChain<'w, 'd> {
    /// The run as it was at this start.
    run: RunCursor<'w, 'd>,
    normalized_start: usize,
    start: OriginalOffsets,
    next_record: Option<RecordId>,
    head: Option<(Entry<'d>, OriginalOffsets)>,
}

impl<'d> PrefixChain<'_, 'd> {
    /// The original end offset of the longest remaining key.
    #[inline(always)]
    pub fn get_head_end(&self) -> Option<usize> {
        self.head.map(|(_, end)| end.before)
    }

    /// Removes and returns the longest remaining key.
    #[inline(always)]
    pub fn advance(&mut self, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> Option<Candidate<'d>> {
        let head = self.head.take();
        while self.head.is_none()
            && let Some(record) = self.next_record
        {
            let entry = self.run.segment.entry(record);
            self.next_record = entry.prefix_id();
            self.head = self.run.map_end(self.normalized_start, entry, verifier).map(|end| (entry, end));
        }
        head.map(|(entry, end)| self.run.create_candidate(entry, [self.start, end]))
    }
}

impl<'w, 'd> RunCursor<'w, 'd> {
    #[inline(always)]
    pub fn new(dictionaries: &Dictionaries<'d>, window: &'w Window, run: &HitRun) -> Self {
        let dictionary_index = run.segment.dictionary_index as usize;
        let member = dictionaries.members[dictionary_index];
        let normalizer = member.segments.normalizer;
        Self {
            hits: &window.hits[run.hits.clone()],
            mapper: SpanMapper::new(normalizer.text_form(), &window.texts[member.form_index].normalized),
            segment: &member.segments.segments[run.segment.segment_index as usize],
            normalizer,
            dictionary_index,
            traits: run.traits,
        }
    }

    /// The original start offset of the next hit. It drops hits at which no match may start.
    #[inline]
    pub fn peek_start(&mut self) -> Option<usize> {
        loop {
            match self.mapper.seek_start(self.hits.first()?.start as usize) {
                Some(start) => return Some(start.after),
                None => self.hits = &self.hits[1..],
            }
        }
    }

    /// Verifies and selects the occurrences that start before the original offset `limit`.
    #[inline(never)]
    pub fn read_until(&mut self, limit: usize, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> ControlFlow<()> {
        let normalized = self.mapper.normalized;
        let is_simple = verifier.is_simple
            && !(normalized.has_marks || normalized.has_ambiguous_flags)
            && !self.traits.intersects(KeyTraits::HOSTNAME | KeyTraits::EXACT);
        let is_plain = verifier.is_unconditional && !self.traits.contains(KeyTraits::CONDITIONAL);
        loop {
            match (is_simple, is_plain) {
                (true, true) => self.emit_linear_hits::<true>(limit, verifier)?,
                (true, false) => self.emit_linear_hits::<false>(limit, verifier)?,
                _ => {}
            }
            let Some((&hit, rest)) = self.hits.split_first() else { return Continue(()) };
            let start = self.mapper.seek_start(hit.start as usize);
            if start.is_some_and(|start| start.after >= limit) {
                return Continue(());
            }
            self.hits = rest;
            if let Some(start) = start.filter(|&start| verifier.may_start_at(self.mapper.form, start)) {
                self.verify_hit(hit, start, verifier)?;
            }
        }
    }

    /// The fast path, for scans in which only word boundaries and the selection can drop an occurrence, and with
    /// `IS_PLAIN` not even those. It stops at `limit`, or at a hit that touches an entry of the offset map.
    #[inline(always)]
    fn emit_linear_hits<const IS_PLAIN: bool>(
        &mut self,
        limit: usize,
        verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>,
    ) -> ControlFlow<()> {
        let (linear, shift) = self.mapper.get_linear_range();
        let Self { segment, dictionary_index, mut hits, mapper: SpanMapper { form, .. }, .. } = *self;
        let Verifier { text, text_end, filter_flags, interrupt, .. } = *verifier;
        let Verifier { selector, meter, sink, .. } = verifier;
        if hits.first().is_none_or(|hit| (hit.start as usize) < linear.start) {
            return Continue(());
        }
        while let Some((hit, rest)) = hits.split_first() {
            let (start, mut entry) = ((hit.start as usize).wrapping_add(shift), segment.entry(hit.record));
            if hit.start as usize + entry.key_len() >= linear.end || start >= limit {
                break;
            }
            hits = rest;
            let start_offset = text.to_text_offset(start);
            if !IS_PLAIN && start_offset < selector.last_match_end {
                continue;
            }
            let mut examined_count = 1;
            loop {
                let (end, end_offset) = (start + entry.key_len(), start_offset + entry.key_len());
                if !IS_PLAIN && end_offset <= selector.suppressed_end {
                    break;
                }
                let flags = entry.flags() | filter_flags;
                let is_verified = IS_PLAIN
                    || !entry.is_tombstone()
                        && (!flags.contains(EntryFlags::WORDEND) || form.is_word_boundary(text.bytes, end.into()))
                        && (!flags.contains(EntryFlags::WORDSTART) || form.is_word_boundary(text.bytes, start.into()));
                if end <= text_end && is_verified {
                    selector.match_count += 1;
                    sink(Match { entry, start: start_offset, end: end_offset, dictionary_index })?;
                    if !IS_PLAIN && selector.suppress_shorter(end_offset) {
                        break;
                    }
                }
                let Some(prefix_id) = entry.prefix_id() else { break };
                (entry, examined_count) = (segment.entry(prefix_id), examined_count + 1);
            }
            meter.charge_and_check(examined_count, interrupt)?;
        }
        self.hits = hits;
        Continue(())
    }

    #[inline(always)]
    fn verify_hit(
        &self,
        hit: Hit,
        start: OriginalOffsets,
        verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>,
    ) -> ControlFlow<()> {
        for entry in self.segment.with_prefixes(Some(hit.record)) {
            let Some(end) = self.map_end(hit.start as usize, entry, verifier) else { continue };
            if verifier.is_suppressed(end.before) {
                break;
            }
            if let Some(found) = verifier.verify(&self.create_candidate(entry, [start, end]), true) {
                verifier.select(found)?;
                // Shorter keys at this start are suppressed too, so their records need not be read.
                if verifier.is_suppressed(end.before) {
                    break;
                }
            }
        }
        verifier.meter.check(verifier.interrupt)
    }

    /// Consumes the next hit.
    #[inline]
    pub fn take_chain(&mut self, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> Option<PrefixChain<'w, 'd>> {
        let hit = self.hits.split_off_first()?;
        let (normalized_start, next_record) = (hit.start as usize, Some(hit.record));
        let start = self.mapper.seek_start(normalized_start)?;
        let mut chain = PrefixChain { run: *self, normalized_start, start, next_record, head: None };
        chain.advance(verifier);
        Some(chain)
    }

    #[inline(always)]
    fn map_end(
        &self,
        start: usize,
        entry: Entry<'_>,
        verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>,
    ) -> Option<OriginalOffsets> {
        verifier.meter.charge(1);
        // Only a BINARY key can cross the separator between the texts of a batch.
        self.mapper
            .map_end(start..start + entry.key_len(), verifier.meter)
            .filter(|end| end.before <= verifier.text_end)
    }

    #[inline(always)]
    fn create_candidate(&self, entry: Entry<'d>, span: [OriginalOffsets; 2]) -> Candidate<'d> {
        let Self { dictionary_index, normalizer, mapper, .. } = *self;
        let has_ambiguous_flags = mapper.normalized.has_ambiguous_flags;
        Candidate { entry, dictionary_index, normalizer, span, word_boundaries: None, has_ambiguous_flags }
    }
}
