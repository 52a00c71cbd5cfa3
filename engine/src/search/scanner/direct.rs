//! The fast path for a plain query on one segment, where every occurrence is a match at its own offsets.
//!
//! It skips the general pipeline's setup, which costs a short message as much as the matching does, and it reads BINARY
//! text in place.

use std::ops::ControlFlow::{self, Continue};

use super::super::plan::MIN_WINDOW_PER_LOOKAHEAD;
use super::super::window::Workspace;
use super::super::work::{BYTES_PER_UNIT, WorkMeter};
use super::super::{Match, Sink};
use super::Scanner;
use crate::Result;
use crate::matcher::{ExtraWork, Haystack};
use crate::segment_set::KeyTraits;

impl<'d> Scanner<'d, '_> {
    /// Reports every occurrence in `text`. `None`, with nothing reported, if the scan needs the general pipeline.
    #[inline(always)]
    pub(super) fn try_scan_directly(&self, text: &[u8], sink: &mut impl Sink<'d>) -> Option<Result<()>> {
        let ([member], [form]) = (&self.dictionaries.members[..], &self.dictionaries.forms[..]) else { return None };
        let ([segment], config) = (&member.segments.segments[..], member.segments.config) else { return None };
        let (tables, longest_key) = (segment.compile(config), segment.longest_key());
        let window_len = config.window_bytes.max(MIN_WINDOW_PER_LOOKAHEAD * longest_key);
        if !KeyTraits::QUOTE.contains(tables.traits)
            || tables.matcher.can_visit_occurrences()
            || !form.is_binary() && (text.len() > window_len || !text.is_ascii())
        {
            return None;
        }
        Workspace::with(
            #[inline(always)]
            |Workspace { window, scratch, .. }| {
                let mut padded = text;
                if !form.is_binary() {
                    let normalized = &mut window.texts.first_mut()?.normalized;
                    normalized.restart(form, text, 0, longest_key, false);
                    form.normalize(config.isa, text, 0, normalized);
                    padded = normalized.get_constant_shift().map(|_| normalized.padded_bytes())?;
                }
                let (mut meter, mut match_count, mut offset) = (WorkMeter::new(), 0, 0);
                let mut scan_window = |offset: usize, meter: &mut WorkMeter| -> ControlFlow<()> {
                    let (len, hits) = (text.len() - offset, &mut window.hits);
                    let haystack =
                        Haystack { padded: &padded[offset..], len, starts: len.min(window_len), word_boundaries: None };
                    meter.add_text(haystack.starts);
                    meter.charge_linear(haystack.starts / BYTES_PER_UNIT);
                    hits.clear();
                    let mut poll = |units| meter.charge_and_check(units, self.interrupt);
                    let mut extra_work = ExtraWork::new(&mut poll);
                    tables.matcher.find(segment, &haystack, scratch, &mut extra_work, hits);
                    extra_work.finish()?;
                    for hit in hits {
                        let start = offset + hit.start as usize;
                        for entry in segment.with_prefixes(Some(hit.record)) {
                            match_count += 1;
                            meter.charge(1);
                            sink(Match { entry, start, end: start + entry.key_len(), dictionary_index: 0 })?;
                        }
                        meter.check(self.interrupt)?;
                    }
                    meter.check(self.interrupt)?;
                    Continue(())
                };
                while offset < text.len() && scan_window(offset, &mut meter).is_continue() {
                    offset += window_len;
                }
                self.match_count.update(|count| count + match_count);
                Some(meter.get_result())
            },
        )
    }
}
