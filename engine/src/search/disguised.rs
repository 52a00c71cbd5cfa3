//! Adds the occurrences that the obfuscation matchers find to a window.

use std::ops::ControlFlow::Break;

use super::hits::is_live;
use super::plan::Dictionaries;
use super::window::{ListedOccurrence, MAX_LISTED_OCCURRENCES, SegmentAddress, Source, Window};
use super::work::{Interrupt, WorkMeter};
use crate::Result;
use crate::error::check_limit;
use crate::obfuscation::Occurrence;

/// The bytes that the prefilter reads for one unit of work.
const BYTES_PER_PREFILTER_UNIT: usize = 4;

impl Window {
    /// Shortens the window if an occurrence could extend past an incomplete `source`, as a stretched letter can.
    #[inline(never)]
    pub fn list_disguised_occurrences(
        &mut self,
        dictionaries: &Dictionaries<'_>,
        source: Source<'_>,
        meter: &mut WorkMeter,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        let (text, mut starts) = (&source.text[..source.end_limit], self.range.clone());
        for (dictionary_index, member) in dictionaries.members.iter().enumerate() {
            let set = member.segments;
            for (segment_index, segment) in set.segments.iter().enumerate() {
                let Some(matcher) = &segment.compile(set.config).obfuscation else { continue };
                let segment =
                    SegmentAddress { dictionary_index: dictionary_index as u32, segment_index: segment_index as u32 };
                meter.charge_linear(starts.len() / BYTES_PER_PREFILTER_UNIT);
                starts.end = matcher.find(text, starts.clone(), source.is_complete, &mut |occurrences, work| {
                    for &Occurrence { start, end, record, is_word_start, is_word_end } in occurrences {
                        let listed = ListedOccurrence { start, end, segment, record, is_word_start, is_word_end };
                        self.occurrences.extend(is_live(set, segment_index, record).then_some(listed));
                    }
                    if self.occurrences.len() > MAX_LISTED_OCCURRENCES {
                        return Break(());
                    }
                    meter.charge_and_check(work, interrupt)
                })?;
                check_limit("one window of the scan", self.occurrences.len(), MAX_LISTED_OCCURRENCES, "occurrences")?;
                meter.get_result()?;
            }
        }
        if starts.end < self.range.end {
            self.truncate(dictionaries, source.text, starts.end);
            self.occurrences.retain(|found| found.start < self.range.end);
        }
        Ok(())
    }
}
