//! The fast path for dense matches under a plain query: occurrences go from the trie to the sink, and no record is read.

use std::ops::ControlFlow::{self, Break, Continue};

use super::plan::Dictionaries;
use super::scan::Scan;
use super::window::{Source, Workspace};
use super::work::Interrupt;
use super::{Match, Sink};
use crate::Result;
use crate::matcher::Haystack;
use crate::segment_set::{CompiledSegment, KeyTraits};

impl<'d> Scan<'d, '_> {
    /// Matches the normalized window. Passes to `sink`, the matches that need no further
    /// stage, and leaves the hits of the later ones in the window.
    #[inline(always)]
    pub fn match_window(
        &mut self,
        workspace: &mut Workspace,
        (dictionaries, interrupt): (&Dictionaries<'d>, Interrupt<'_>),
        source: Source<'_>,
        sink: impl Sink<'d>,
    ) -> Result<()> {
        let mut reported_end = 0;
        if let Some(segment) = self.get_dense_segment(dictionaries) {
            match self.report_occurrences(workspace, segment, sink) {
                Continue(end) => reported_end = end,
                Break(()) => self.is_finished = true,
            }
            if self.is_finished
                || self.meter.check(interrupt).is_break()
                || reported_end == workspace.window.texts[0].start_count
            {
                workspace.window.clear_matches();
                return self.meter.get_result();
            }
        }
        workspace.find_hits((dictionaries, &self.plan), source, (&mut self.meter, interrupt))?;
        if reported_end > 0 {
            let window = &mut workspace.window;
            window.runs.retain_mut(|run| {
                run.hits.start = window.hits.partition_point(|hit| (hit.start as usize) < reported_end);
                !run.hits.is_empty()
            });
        }
        Ok(())
    }

    /// The scan's only segment, if its trie is in use and each of its occurrences is a match.
    #[inline(always)]
    fn get_dense_segment(&self, dictionaries: &Dictionaries<'d>) -> Option<&'d CompiledSegment> {
        let [member] = dictionaries.members[..] else { return None };
        let [segment] = &member.segments.segments[..] else { return None };
        let is_dense = segment.compiled_matcher()?.can_visit_occurrences()
            && KeyTraits::QUOTE.contains(self.plan.traits)
            && self.selector.is_plain
            && self.selector.get_filter_flags().is_empty();
        is_dense.then_some(segment)
    }

    /// Returns the normalized offset before which all matches have been reported.
    #[inline(never)]
    fn report_occurrences(
        &mut self,
        workspace: &mut Workspace,
        segment: &'d CompiledSegment,
        mut sink: impl Sink<'d>,
    ) -> ControlFlow<(), usize> {
        let (text, mut count) = (&workspace.window.texts[0], 0);
        let normalized = &text.normalized;
        let Some(shift) = normalized.get_constant_shift().filter(|_| !normalized.has_marks) else { return Continue(0) };
        let haystack = Haystack {
            padded: normalized.padded_bytes(),
            len: normalized.len(),
            starts: text.start_count,
            word_boundaries: None,
        };
        let (shift, get_entry) = (shift + self.base_offset, |record| segment.entry(record));
        let flow =
            segment.matcher(self.plan.config).visit_occurrences(&haystack, &mut workspace.scratch, |span, record| {
                count += 1;
                sink(Match {
                    entry: get_entry(record),
                    start: span.start + shift,
                    end: span.end + shift,
                    dictionary_index: 0,
                })
            });
        self.selector.match_count += count;
        self.meter.charge(count);
        flow
    }
}
