//! From the occurrences of several dictionaries to the matches, and to a rewritten text.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use acor_protocol::{Filter, Mask, Options, Query, Rewrite, Unit};
use icu_segmenter::GraphemeClusterSegmenter;

use crate::document::split_characters;
use crate::occurrences::{Occurrence, find_occurrences};
use crate::{Found, Oracle, text};

/// ACOR.FIND with ALSO. Each match comes with the index of its dictionary.
pub fn find_in_all(oracles: &[&Oracle], text: &[u8], query: &Query) -> Vec<(usize, Found)> {
    let mut matches = select_matches(oracles, text, &query.filter, query.longest);
    let mut reported = BTreeSet::new();
    matches.retain(|(_, found)| !query.unique || reported.insert(found.keyword));
    matches.truncate(query.count.unwrap_or(usize::MAX));

    let (mut offsets, mut unit_count) = (vec![0; text.len() + 1], 0);
    for character in split_characters(text, query.unit == Unit::Bytes) {
        unit_count += if query.unit == Unit::Utf16 { character.c.map_or(1, char::len_utf16) } else { 1 };
        offsets[character.bytes.end] = unit_count;
    }
    let convert = |found: Occurrence<'_>| (found.keyword.to_vec(), offsets[found.span.start], offsets[found.span.end]);
    matches.into_iter().map(|(index, found)| (index, convert(found))).collect()
}

/// ACOR.MASK and ACOR.SUBST with ALSO.
pub fn rewrite_with_all(oracles: &[&Oracle], text: &[u8], filter: &Filter, rewrite: &Rewrite) -> Vec<u8> {
    let (tag_masks, default_mask) = match rewrite {
        Rewrite::Mask(mask) => (&[][..], Some(mask)),
        Rewrite::MaskByTag { tag_masks, default } => (&tag_masks[..], Some(default)),
        _ => (&[][..], None),
    };
    let is_binary = oracles.iter().all(|oracle| oracle.options == Options::Binary);
    let boundaries: BTreeSet<usize> = match default_mask {
        Some(_) if !is_binary => GraphemeClusterSegmenter::new().segment_utf8(text).collect(),
        _ => (0..=text.len()).collect(),
    };
    let mut runs = Vec::<(Range<usize>, Occurrence<'_>)>::new();
    for (_, found) in select_matches(oracles, text, filter, default_mask.is_none()) {
        let start = *boundaries.range(..=found.span.start).next_back().expect("zero is a boundary");
        let end = *boundaries.range(found.span.end..).next().expect("the end is a boundary");
        match runs.last_mut() {
            Some((run, _)) if start < run.end => run.end = run.end.max(end),
            _ => runs.push((start..end, found)),
        }
    }
    let (mut output, mut copied_end) = (Vec::new(), 0);
    for (run, first) in runs {
        output.extend(&text[copied_end..run.start]);
        copied_end = run.end;
        match (tag_masks.iter().find(|(tag, _)| first.attributes.tags.contains(tag)), default_mask) {
            (Some((_, string)), _) | (None, Some(Mask::With(string))) => output.extend(string),
            (None, Some(Mask::Char(mask))) => output.extend(mask.repeat(split_characters(&text[run], is_binary).len())),
            _ => output.extend(first.attributes.value.as_deref().unwrap_or(&text[run])),
        }
    }
    output.extend(&text[copied_end..]);
    output
}

fn select_matches<'a>(
    oracles: &[&'a Oracle],
    text: &[u8],
    filter: &Filter,
    longest: bool,
) -> Vec<(usize, Occurrence<'a>)> {
    let mut occurrences = Vec::new();
    for (index, oracle) in oracles.iter().enumerate() {
        let mut found = find_occurrences(oracle, text);
        found.retain(|found| {
            let has_start = found.is_word_start || !(filter.whole_word || filter.word_start);
            let has_end = found.is_word_end || !(filter.whole_word || filter.word_end);
            found.attributes.allow || has_start && has_end
        });
        if oracle.options != oracle.options.identity() {
            // An entry counts once for each start, and not inside another of its occurrences.
            found.sort_by_key(|found| (found.key, found.span.start, Reverse(found.span.end)));
            found.dedup_by(|next, kept| {
                next.key == kept.key && (next.span.start == kept.span.start || next.span.end <= kept.span.end)
            });
        }
        occurrences.extend(found.into_iter().map(|found| (index, found)));
    }
    let (allowed, mut matches): (Vec<_>, Vec<_>) =
        occurrences.into_iter().partition(|(_, found)| found.attributes.allow);
    matches.retain(|(_, found)| {
        let tags = &found.attributes.tags;
        let is_covered = allowed.iter().any(|(_, allow)| {
            let applies = allow.attributes.tags.is_empty() || !allow.attributes.tags.is_disjoint(tags);
            allow.span.start <= found.span.start && found.span.end <= allow.span.end && applies
        });
        (filter.tags.is_empty() || !filter.tags.is_disjoint(tags)) && !is_covered
    });
    matches.sort_by_cached_key(|(index, found)| {
        let options = oracles[*index].options;
        let fold_span = || text::fold(&String::from_utf8_lossy(&text[found.span.clone()]), options);
        let needs_equivalence = longest && options != Options::Binary && fold_span().as_bytes() != found.key;
        (found.span.start, Reverse(found.span.end), *index, needs_equivalence, found.keyword)
    });
    let mut last_end = 0;
    matches.retain(|(_, found)| {
        let is_kept = !longest || found.span.start >= last_end;
        last_end = if is_kept { found.span.end } else { last_end };
        is_kept
    });
    matches
}
