//! The match stage: runs every segment's matchers on a normalized window.

use super::plan::{Dictionaries, ScanPlan};
use super::verify::SpanMapper;
use super::window::{
    FormText, HitRun, ListedOccurrence, MAX_LISTED_OCCURRENCES, SegmentAddress, Source, Window, Workspace,
};
use super::work::{BYTES_PER_UNIT, Interrupt, WorkMeter};
use crate::Result;
use crate::error::check_limit;
use crate::matcher::Haystack;
use crate::segment_set::{AliasTable, KeyTraits, SegmentSet, find_hits};
use crate::storage::RecordId;

/// The cost in work units of finding one hit, and of normalizing one cluster on the slow path.
const UNITS_PER_ITEM: usize = 3;

impl Workspace {
    /// Runs the match stage on the normalized window of `source`.
    pub fn find_hits(
        &mut self,
        (dictionaries, plan): (&Dictionaries<'_>, &ScanPlan),
        source: Source<'_>,
        (meter, interrupt): (&mut WorkMeter, Interrupt<'_>),
    ) -> Result<()> {
        let window = &mut self.window;
        window.clear_matches();
        if plan.traits.contains(KeyTraits::OBFUSCATION) {
            window.list_disguised_occurrences(dictionaries, source, meter, interrupt)?;
        }

        for (dictionary_index, member) in dictionaries.members.iter().enumerate() {
            let (set, FormText { normalized, start_count, word_boundaries }) =
                (member.segments, &mut window.texts[member.form_index]);
            let uses_boundaries = has_only_whole_words(set, plan);
            if uses_boundaries && word_boundaries.is_empty() {
                set.normalizer.text_form().find_word_boundaries(
                    plan.config.isa,
                    normalized,
                    source.text,
                    word_boundaries,
                );
            }
            let haystack = &Haystack {
                padded: normalized.padded_bytes(),
                len: normalized.len(),
                starts: *start_count,
                word_boundaries: uses_boundaries.then_some(word_boundaries),
            };
            meter.charge_linear(UNITS_PER_ITEM * normalized.mapped_count());
            for (segment_index, segment) in set.segments.iter().enumerate().rev() {
                let address =
                    SegmentAddress { dictionary_index: dictionary_index as u32, segment_index: segment_index as u32 };
                let (compiled, first_hit) = (segment.compile(set.config), window.hits.len());
                let poll = &mut |units| meter.charge_and_check(units, interrupt);
                let flow = find_hits(&compiled.matcher, segment, haystack, &mut self.scratch, poll, &mut window.hits);
                meter.charge_linear(*start_count / BYTES_PER_UNIT + UNITS_PER_ITEM * (window.hits.len() - first_hit));
                if window.hits.len() > first_hit {
                    window.runs.push(HitRun {
                        segment: address,
                        traits: compiled.get_run_traits(&window.hits[first_hit..], normalized.has_marks),
                        hits: first_hit..window.hits.len(),
                    });
                }
                if flow.is_break() || meter.check(interrupt).is_break() {
                    return meter.get_result();
                }
            }
        }
        if plan.traits.contains(KeyTraits::ALIAS) {
            self.list_alias_occurrences(dictionaries, source.text, meter, interrupt)?;
        }
        if self.window.occurrences.len() > 1 {
            self.window.occurrences.sort_by_key(|found| (found.start, usize::MAX - found.end));
        }
        Ok(())
    }

    #[inline(never)]
    fn list_alias_occurrences(
        &mut self,
        dictionaries: &Dictionaries<'_>,
        text: &[u8],
        meter: &mut WorkMeter,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        let Self { window: Window { texts, occurrences, .. }, scratch, alias_scratch, .. } = self;
        for (dictionary_index, member) in dictionaries.members.iter().enumerate() {
            let (set, FormText { normalized, start_count, .. }) = (member.segments, &texts[member.form_index]);
            let form = dictionaries.forms[member.form_index];
            for (segment_index, segment) in set.segments.iter().enumerate() {
                let Some(aliases) = &segment.compile(set.config).aliases else { continue };
                let address =
                    SegmentAddress { dictionary_index: dictionary_index as u32, segment_index: segment_index as u32 };
                let mut mapper = SpanMapper::new(form, normalized);
                let poll = &mut |units| meter.charge_and_check(units, interrupt);
                if aliases.find_hits((normalized, text), (scratch, alias_scratch), poll).is_break() {
                    return meter.get_result();
                }
                for (normalized_start, record) in aliases.iterate_candidates(alias_scratch, *start_count) {
                    let key = segment.entry(record).key();
                    if meter.charge_and_check(1 + key.len() / BYTES_PER_UNIT, interrupt).is_break() {
                        return meter.get_result();
                    }
                    if let Some(normalized_end) = AliasTable::verify(key, (normalized, text), normalized_start)
                        && let Some(start) = mapper.seek_start(normalized_start)
                        && let Some(end) = mapper.map_end(normalized_start..normalized_end, meter)
                        && is_live(set, segment_index, record)
                    {
                        check_limit(
                            "one window of the scan",
                            occurrences.len() + 1,
                            MAX_LISTED_OCCURRENCES,
                            "occurrences",
                        )?;
                        occurrences.push(ListedOccurrence {
                            start: start.after,
                            end: end.before,
                            segment: address,
                            record,
                            is_word_start: form.is_word_boundary(text, start),
                            is_word_end: form.is_word_boundary(text, end),
                        });
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether no newer segment replaces or removes the record.
pub(super) fn is_live(set: &SegmentSet, segment_index: usize, record: RecordId) -> bool {
    let entry = set.segments[segment_index].entry(record);
    segment_index + 1 == set.segments.len()
        || set.get_by_key(entry.key()).is_some_and(|live| live.address() == entry.address())
}

/// Whether no entry of `set` can match inside a word. A record that a matcher skips there then replaces nothing.
#[inline]
fn has_only_whole_words(set: &SegmentSet, plan: &ScanPlan) -> bool {
    let has_filter = plan.traits.contains(KeyTraits::WHOLE_WORD_FILTER);
    set.segments.iter().map(|segment| segment.compile(set.config)).all(|tables| {
        if has_filter { !tables.traits.contains(KeyTraits::SUBSTRING_ALLOW) } else { !tables.has_substring_entry }
    })
}
