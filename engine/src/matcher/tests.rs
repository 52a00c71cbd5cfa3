//! Each kernel, prefilter and matcher, compared with a naive search.

use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;

use fastrand::Rng;

use super::prefilter::{Prefilter, PrefilterKind};
use super::*;
use crate::storage::{Fields, Kind, Records, SegmentBuilder};

const ALPHABETS: [&[&str]; 5] = [
    &["a", "b"],
    &["a", "e", "i", "n", "q", "s", "t", "1", "!", " ", "\0"],
    &["я", "о", "п", "р", "т", " ", "a"],
    &["猫", "が", "の", "，", "语", "🍋", "é", "a"],
    &["\u{7F}", "\u{80}", "\u{7FF}", "\u{800}", "\u{FFFF}", "\u{10000}"],
];
/// Stray, truncated and overlong sequences.
const INVALID_UTF8: [&[u8]; 6] = [b"\xFF", b"\x80", b"\xE7\x8C", b"\xC1\xA1", b"\xE0\x81\xA1", b"\xF0\x9F\x8D"];

struct Case {
    keys: BTreeSet<Vec<u8>>,
    text: Vec<u8>,
    /// Keys start before this offset.
    starts: usize,
}

impl Case {
    fn generate(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let alphabet = ALPHABETS[random.usize(..ALPHABETS.len())];
        let key_count = [1, 5, 40, 90, 140, 600][random.usize(..6)];
        let min_len = [1, 1, 2, 4, 7, 12][random.usize(..6)];
        let max_len = min_len + [0, 3, 10, 60][random.usize(..4)];
        let generate_word = |random: &mut Rng, len: usize| -> Vec<u8> {
            (0..len).flat_map(|_| alphabet[random.usize(..alphabet.len())].bytes()).collect()
        };
        let mut keys = Vec::new();
        for _ in 0..key_count {
            let len = random.usize(min_len..=max_len);
            keys.push(generate_word(random, len));
        }
        if random.u8(..8) == 0 {
            keys[0].extend(INVALID_UTF8[random.usize(..INVALID_UTF8.len())]);
        }
        let (mut text, has_invalid_bytes) = (Vec::new(), random.bool());
        let text_len = [1, 70, 200, 1100, 9000][random.usize(..5)];
        while text.len() < text_len {
            let key = &keys[random.usize(..keys.len())];
            match random.u8(..40) {
                0 if has_invalid_bytes => text.extend(INVALID_UTF8[random.usize(..INVALID_UTF8.len())]),
                0..8 => text.extend(key),
                8..10 if has_invalid_bytes => text.extend(&key[..key.len() - 1]),
                _ => text.extend(generate_word(random, 2)),
            }
        }
        let starts = if random.bool() { text.len() } else { random.usize(1..=text.len()) };
        Self { keys: keys.into_iter().collect(), text, starts }
    }

    fn to_haystack(&self) -> Haystack<'_> {
        Haystack { padded: &self.text, len: self.text.len(), starts: self.starts, word_boundaries: None }
    }

    /// By start, longer first.
    fn find_naively(&self) -> Vec<Range<usize>> {
        let lengths: BTreeSet<_> = self.keys.iter().map(Vec::len).collect();
        let spans = (0..self.starts).flat_map(|start| lengths.iter().rev().map(move |len| start..start + len));
        spans.filter(|span| self.text.get(span.clone()).is_some_and(|bytes| self.keys.contains(bytes))).collect()
    }
}

fn build_segment(keys: &BTreeSet<Vec<u8>>) -> Segment {
    let (mut records, mut builder) = (Records::with_capacity(0), SegmentBuilder::with_capacity(0, 0));
    for key in keys {
        let id = records.push(Kind::Present, 0, key, key, &Fields::default());
        builder.push(records.get(id));
    }
    builder.finish().expect("there are keys")
}

/// The hits and their prefixes.
fn find_spans(
    matcher: &Matcher,
    segment: &Segment,
    haystack: &Haystack<'_>,
    scratch: &mut Scratch,
) -> Vec<Range<usize>> {
    let (mut hits, mut poll) = (Vec::new(), |_| ControlFlow::Continue(()));
    matcher.find(segment, haystack, scratch, &mut ExtraWork::new(&mut poll), &mut hits);
    let list_spans = |hit: Hit| {
        segment.with_prefixes(Some(hit.record)).map(move |entry| {
            let span = hit.start as usize..hit.start as usize + entry.key_len();
            assert_eq!(haystack.text()[span.clone()], *entry.key());
            span
        })
    };
    hits.into_iter().flat_map(list_spans).collect()
}

#[test]
fn every_prefilter_passes_every_occurrence() {
    let (mut scratch, mut tested_kinds) = (Box::new(Scratch::new()), HashSet::new());
    for case in (0..300).map(Case::generate) {
        let keys: Vec<_> = case.keys.iter().map(|key| &key[..key.len().min(MAX_PREFIX_BYTES)]).collect();
        let (statistics, expected) = (KeyStatistics::new(&keys), case.find_naively());
        let profile = statistics.get_profile(1..usize::MAX);
        let mut estimates = Vec::new();
        for isa in Isa::available() {
            PrefilterKind::estimate_each(profile, isa, |estimate| estimates.push((isa, estimate)));
        }
        for (isa, estimate) in estimates {
            assert!(estimate.pass_rate >= 0.0 && estimate.cycles_per_byte > 0.0, "{:?}", estimate.kind);
            let (prefilter, mut passed) = (Prefilter::new(estimate.kind, &keys, profile), Vec::new());
            for offset in (0..case.starts).step_by(BLOCK_BYTES) {
                let block = case.to_haystack().get_block(offset, &mut scratch.block);
                prefilter.select(isa, &block, &mut scratch.hash.prefilter, &mut scratch.hash.lists[0]);
                passed.extend(scratch.hash.lists[0].iter().map(|candidate| offset + candidate.position()));
            }
            assert!(passed.is_sorted() && passed.iter().all(|&start| start < case.starts));
            let missed = expected.iter().find(|span| passed.binary_search(&span.start).is_err());
            assert_eq!(missed, None, "{isa:?}, {:?}", estimate.kind);
            tested_kinds.extend((!expected.is_empty()).then_some(discriminant(&estimate.kind)));
        }
    }
    assert_eq!(tested_kinds.len(), 4 + usize::from(Isa::default().has_shuffle()));
}

#[test]
fn every_matcher_finds_exactly_the_occurrences() {
    let (mut scratch, mut trie_case_count) = (Box::new(Scratch::new()), 0);
    for (seed, case) in (0..400).map(Case::generate).enumerate() {
        let (segment, expected) = (build_segment(&case.keys), case.find_naively());
        for (isa, kind) in
            Isa::available().flat_map(|isa| [MatcherKind::Hash, MatcherKind::Trie].map(|kind| (isa, kind)))
        {
            let matcher = Matcher::new(&segment, MatcherConfig { isa, kind, ..MatcherConfig::default() });
            assert!(
                find_spans(&matcher, &segment, &case.to_haystack(), &mut scratch) == expected,
                "{seed}, {isa:?}, {kind:?}"
            );

            let mut spans = Vec::new();
            let flow = matcher.visit_occurrences(&case.to_haystack(), &mut scratch, |span, record| {
                assert_eq!(case.text[span.clone()], *segment.entry(record).key());
                spans.push(span);
                ControlFlow::Continue(())
            });
            let end = flow.continue_value().expect("the visitor does not stop");
            assert!(spans.iter().eq(expected.iter().filter(|span| span.start < end)), "{seed}, {isa:?}, {kind:?}");
            trie_case_count += usize::from(isa.name() == "portable" && end == case.starts);
        }
    }
    assert!(trie_case_count > 200, "the trie finished only {trie_case_count} cases");
}

#[test]
fn word_boundaries_hide_no_occurrence_that_has_them() {
    let (mut scratch, mut random) = (Box::new(Scratch::new()), Rng::with_seed(1));
    for case in (0..200).map(Case::generate) {
        let words: Vec<_> = (0..case.text.len() / 64 + 2).map(|_| random.u64(..)).collect();
        let is_whole_word = |span: &Range<usize>| {
            [span.start, span.end].iter().all(|offset| words[offset / 64] >> (offset % 64) & 1 == 1)
        };
        let (segment, haystack) =
            (build_segment(&case.keys), Haystack { word_boundaries: Some(&words), ..case.to_haystack() });
        let spans = find_spans(&Matcher::new(&segment, MatcherConfig::default()), &segment, &haystack, &mut scratch);
        assert!(spans.into_iter().filter(is_whole_word).eq(case.find_naively().into_iter().filter(is_whole_word)));
    }
}

#[test]
fn the_trie_is_requested_by_dense_text_and_used_only_while_it_lasts() {
    let keys: BTreeSet<_> = (0..1000).map(|number| number.to_string().into_bytes()).collect();
    let (segment, mut scratch) = (build_segment(&keys), Box::new(Scratch::new()));
    let matcher = Matcher::new(&segment, MatcherConfig::default());
    // Each call takes at least two samples.
    let mut scan_repeatedly = |pattern: &[u8]| {
        let case = Case { keys: keys.clone(), text: pattern.repeat(20), starts: 20 * pattern.len() };
        let expected = case.find_naively();
        for _ in 0..4 * SAMPLING_INTERVAL + 2 {
            assert!(find_spans(&matcher, &segment, &case.to_haystack(), &mut scratch) == expected);
        }
    };
    scan_repeatedly(b"no digits.");
    assert_eq!(matcher.get_pending_optimization_bytes(), None);

    scan_repeatedly(b"3141592653");
    let (pending_bytes, initial_bytes) = (matcher.get_pending_optimization_bytes(), matcher.heap_bytes(|bytes| bytes));
    assert_eq!(matcher.description(), "hash");
    matcher.optimize(&segment);
    assert_eq!((matcher.description(), matcher.get_pending_optimization_bytes()), ("hash+trie", None));
    assert!(Some(matcher.heap_bytes(|bytes| bytes) - initial_bytes) <= pending_bytes);
    scan_repeatedly(b"2718281828");
    assert!(matcher.can_visit_occurrences());

    scan_repeatedly(b"no digits.");
    assert!(!matcher.can_visit_occurrences());
}
