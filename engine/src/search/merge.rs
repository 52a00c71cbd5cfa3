//! Merges the hits of all segments and dictionaries into one order: by start, longer first, then by dictionary and
//! keyword.
//!
//! A run is read in its own tight loop up to the next start of any other. Only the starts that several runs share, and
//! those of listed occurrences, need the general merge.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::ControlFlow::{self, Continue};

use super::Sink;
use super::plan::Dictionaries;
use super::run::{PrefixChain, RunCursor};
use super::select::Selection;
use super::verify::{Candidate, Verifier};
use super::window::{ListedOccurrence, Window};
use super::work::BYTES_PER_UNIT;
use crate::segment_set::KeyTraits;

/// Passes the occurrences of a window to the verify and select stages, one text at a time.
pub(super) enum OccurrenceReader<'w, 'd> {
    SingleRun(RunCursor<'w, 'd>),
    Merged(Merger<'w, 'd>),
}

impl<'w, 'd> OccurrenceReader<'w, 'd> {
    /// `None` if the window has no occurrence.
    #[inline(always)]
    pub fn new(dictionaries: &'w Dictionaries<'d>, window: &'w Window) -> Option<Self> {
        match (&window.runs[..], window.occurrences.is_empty()) {
            ([], true) => None,
            ([run], true) if !run.traits.intersects(KeyTraits::NEEDS_MERGE) => {
                Some(Self::SingleRun(RunCursor::new(dictionaries, window, run)))
            }
            _ => Some(Self::Merged(Merger::new(dictionaries, window))),
        }
    }

    /// The original start offset of the next occurrence.
    #[inline(always)]
    pub fn peek_start(&mut self) -> Option<usize> {
        match self {
            Self::SingleRun(run) => run.peek_start(),
            Self::Merged(Merger { queue, occurrences, .. }) => {
                queue.peek().map(|head| head.0.0).into_iter().chain(occurrences.first().map(|found| found.start)).min()
            }
        }
    }

    /// Reads the occurrences that start in the verifier's text, or at the separator that follows it in a batch.
    #[inline(always)]
    pub fn read(&mut self, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> ControlFlow<()> {
        match self {
            Self::SingleRun(run) => run.read_until(verifier.text_end + 1, verifier),
            Self::Merged(merger) => merger.read(verifier),
        }
    }
}

pub(super) struct Merger<'w, 'd> {
    dictionaries: &'w Dictionaries<'d>,
    window: &'w Window,
    /// In the order of [`Window::runs`].
    runs: Vec<RunCursor<'w, 'd>>,
    /// The next original start offset and the index of each run that has hits left.
    queue: BinaryHeap<Reverse<(usize, usize)>>,
    occurrences: &'w [ListedOccurrence],
    /// The keys at the current start, in the order of their runs.
    chains: Vec<PrefixChain<'w, 'd>>,
    /// The occurrences with the current span.
    ties: Vec<Candidate<'d>>,
}

impl<'w, 'd> Merger<'w, 'd> {
    #[inline(never)]
    fn new(dictionaries: &'w Dictionaries<'d>, window: &'w Window) -> Self {
        let mut runs: Vec<_> = window.runs.iter().map(|run| RunCursor::new(dictionaries, window, run)).collect();
        let starts = runs.iter_mut().enumerate().filter_map(|(index, run)| Some(Reverse((run.peek_start()?, index))));
        let queue = starts.collect();
        Self {
            dictionaries,
            window,
            runs,
            queue,
            occurrences: &window.occurrences,
            chains: Vec::new(),
            ties: Vec::new(),
        }
    }

    #[inline(never)]
    fn read(&mut self, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> ControlFlow<()> {
        loop {
            let listed_start = self.occurrences.first().map_or(usize::MAX, |found| found.start);
            let Reverse((run_start, run_index)) = self.queue.peek().copied().unwrap_or(Reverse((usize::MAX, 0)));
            if run_start.min(listed_start) > verifier.text_end {
                return Continue(());
            }
            // The second smallest item is a child of the root, and the heap's array is in level order.
            let other_starts = self.queue.as_slice().iter().skip(1).take(2).map(|&Reverse((start, _))| start);
            let other_start = other_starts.fold(listed_start, usize::min);
            if run_start < other_start && !self.runs[run_index].traits.intersects(KeyTraits::NEEDS_MERGE) {
                let flow = self.runs[run_index].read_until(other_start.min(verifier.text_end + 1), verifier);
                self.update_queue_head();
                flow?;
            } else {
                self.read_start(run_start.min(listed_start), verifier)?;
            }
        }
    }

    /// Reorders the queue after its first run has advanced.
    #[inline]
    fn update_queue_head(&mut self) {
        let Some(mut head) = self.queue.peek_mut() else { return };
        match self.runs[head.0.1].peek_start() {
            Some(start) => head.0.0 = start,
            None => _ = PeekMut::pop(head),
        }
    }

    /// Reads every occurrence at the original offset `start`. The chains are followed lazily, so that LONGEST and
    /// masks stay linear on nested keywords.
    fn read_start(&mut self, start: usize, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> ControlFlow<()> {
        self.chains.clear();
        while let Some(&Reverse((_, run_index))) = self.queue.peek().filter(|head| head.0.0 == start) {
            self.chains.extend(self.runs[run_index].take_chain(verifier));
            self.update_queue_head();
        }
        let listed_count = self.occurrences.iter().take_while(|found| found.start == start).count();
        let mut listed = self.occurrences.split_off(..listed_count).unwrap_or_default();

        loop {
            verifier.meter.check(verifier.interrupt)?;
            let chain_ends = self.chains.iter().filter_map(PrefixChain::get_head_end);
            let end = chain_ends.chain(listed.first().map(|found| found.end)).max();
            let Some(end) = end.filter(|&end| !verifier.is_suppressed(end)) else { return Continue(()) };
            self.ties.clear();
            for chain in &mut self.chains {
                while chain.get_head_end() == Some(end)
                    && let Some(candidate) = chain.advance(verifier)
                {
                    // Runs are ordered newest first, so an earlier record of the same key replaces this one.
                    let identify = |other: &Candidate<'_>| (other.dictionary_index, other.entry.key_len());
                    if !self.ties.iter().any(|other| identify(other) == identify(&candidate)) {
                        self.ties.push(candidate);
                    }
                }
            }
            while let Some(found) = listed.first().filter(|found| found.end == end) {
                let candidate = self.create_listed_candidate(found);
                self.ties.push(candidate);
                listed = &listed[1..];
            }
            self.select_ties(verifier)?;
        }
    }

    fn create_listed_candidate(&self, found: &ListedOccurrence) -> Candidate<'d> {
        let dictionary_index = found.segment.dictionary_index as usize;
        let member = self.dictionaries.members[dictionary_index];
        Candidate {
            entry: member.segments.segments[found.segment.segment_index as usize].entry(found.record),
            dictionary_index,
            normalizer: member.segments.normalizer,
            span: [found.start.into(), found.end.into()],
            word_boundaries: Some([found.is_word_start, found.is_word_end]),
            has_ambiguous_flags: self.window.texts[member.form_index].normalized.has_ambiguous_flags,
        }
    }

    /// Selects among occurrences with one span. ALLOW entries come first, since they suppress the others.
    #[inline]
    fn select_ties(&mut self, verifier: &mut Verifier<'_, 'd, '_, impl Sink<'d>>) -> ControlFlow<()> {
        let is_ordered = |[first, second]: &[Candidate<'_>; 2]| {
            first.dictionary_index < second.dictionary_index && !second.entry.allow()
        };
        if !self.ties.array_windows().all(is_ordered) {
            let prefers_key_spelling = verifier.selector.selection == Selection::Longest;
            let matched = &verifier.text.bytes[self.ties[0].span[0].after..self.ties[0].span[1].before];
            verifier.meter.charge(self.ties.len() * (1 + matched.len() / BYTES_PER_UNIT));
            self.ties.sort_by_cached_key(|Candidate { entry, dictionary_index, normalizer, .. }| {
                let is_other_spelling = prefers_key_spelling && !normalizer.has_key(matched, entry.key());
                (!entry.allow(), *dictionary_index, is_other_spelling, entry.keyword())
            });
        }
        for candidate in &self.ties {
            if verifier.is_suppressed(candidate.span[1].before) {
                break;
            }
            let set = self.dictionaries.members[candidate.dictionary_index].segments;
            let has_obfuscation = set.options() != set.options().identity();
            if let Some(found) = verifier.verify(candidate, false)
                && !(has_obfuscation && verifier.selector.is_repeated(&found))
            {
                verifier.select(found)?;
            }
        }
        Continue(())
    }
}
