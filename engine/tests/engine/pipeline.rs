//! Several dictionaries and texts in one scan, and interrupts.

use std::assert_matches;
use std::cell::Cell;
use std::ops::ControlFlow;

use acor_engine::{Attributes, Dictionary, Error, Filter, MatcherConfig, Options, Query, Result, Rewrite, Scanner};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::comparison::{Case, assert_agrees_with_oracle};
use crate::matching::{build_dictionary, create_plain_entries};
use crate::strategies;

fn generate_case() -> impl Strategy<Value = Case> {
    let inputs = strategies::edge_case_alphabet().prop_flat_map(|alphabet| {
        let keywords = vec(strategies::word(&alphabet, 3), 1..16);
        keywords.prop_flat_map(move |keywords| {
            let write =
                (select(keywords.clone()).prop_map_into(), prop::option::weighted(0.9, strategies::attributes()));
            let dictionary = || (strategies::options(), vec(write.clone(), 1..20));
            let dictionaries = prop_oneof![vec(dictionary(), 1), vec(dictionary(), 1..4)];
            (dictionaries, strategies::text(&alphabet, keywords, 60).prop_map_into())
        })
    });
    let configs: Vec<_> = [1, 20, 16 << 10].into_iter().flat_map(strategies::list_configs).collect();
    (inputs, strategies::query(), strategies::rewrite(), select(configs), 1..40usize).prop_map(
        |((dictionaries, text), query, rewrite, config, chunk_len)| Case {
            dictionaries,
            text,
            query,
            rewrite,
            config,
            chunk_len,
        },
    )
}

proptest! {
    #![proptest_config(strategies::config(3000))]

    #[test]
    fn every_kind_of_scan_agrees_with_the_oracle_on_unicode_edge_cases(case in generate_case()) {
        assert_agrees_with_oracle(case);
    }
}

fn build_default(keywords: impl IntoIterator<Item = String>) -> Dictionary {
    build_dictionary(Options::default(), MatcherConfig::default(), &create_plain_entries(keywords))
}

fn build_nested(longest_len: usize) -> Dictionary {
    build_default((1..=longest_len).map(|len| "a".repeat(len)))
}

#[test]
fn the_texts_of_a_batch_share_one_occurrence_limit() {
    let (dictionary, text, query) = (build_nested(3000), "a".repeat(3000), Query::default().count(usize::MAX));
    let scan_copies =
        |count| Scanner::new([&dictionary]).scan_many(vec![&text; count], &query, |_, _| ControlFlow::Continue(()));
    assert_eq!(scan_copies(1), Ok(()));
    assert_matches!(scan_copies(5), Err(Error::Limit(_)));
}

#[test]
fn a_sink_that_breaks_ends_the_whole_batch() {
    let (dictionary, long_text) = (build_nested(1), "a".repeat(100_000));
    for query in [Query::default(), Query::default().count(1)] {
        for texts in [["b", "aa", "a"], ["b", &long_text, "a"], ["b", "a", &long_text]] {
            let mut indices = Vec::new();
            let sink = |index, _| {
                indices.push(index);
                ControlFlow::Break(())
            };
            Scanner::new([&dictionary]).scan_many(texts, &query, sink).unwrap();
            assert_eq!(indices, [1]);
        }
    }
}

/// Runs `scan` with an interrupt function that returns true on its third call. Returns the result and the call count.
fn run_interrupted(dictionary: &Dictionary, scan: impl Fn(&Scanner<'_, '_>) -> Result<()>) -> (Result<()>, usize) {
    let poll_count = Cell::new(0);
    let is_interrupted = || poll_count.replace(poll_count.get() + 1) == 2;
    (scan(&Scanner::new([dictionary]).with_interrupt(&is_interrupted)), poll_count.get())
}

#[test]
fn every_kind_of_slow_scan_is_interrupted() {
    let interrupted = (Err(Error::Interrupted), 3);
    let find = |dictionary: &Dictionary, text: String| {
        run_interrupted(dictionary, |scanner| scanner.find(text.as_bytes(), &Query::default().unique()).map(drop))
    };
    assert_eq!(find(&build_nested(1), "b".repeat(1 << 20)), interrupted, "no match");
    assert_eq!(find(&build_nested(500), "a".repeat(500)), interrupted, "many occurrences");
    assert_eq!(find(&build_default((1..200).map(|len| "’".repeat(len))), "'".repeat(300)), interrupted, "aliases");

    let scan_batch = |scanner: &Scanner<'_, '_>| {
        scanner.scan_many(vec!["b"; 200_000], &Query::default(), |_, _| ControlFlow::Continue(()))
    };
    assert_eq!(run_interrupted(&build_nested(1), scan_batch), interrupted, "many texts");

    let entries = vec![(b"a".into(), Attributes::default().value([b'v'; 60_000]))];
    let substitute = |scanner: &Scanner<'_, '_>| {
        scanner.rewrite(&[b'a'; 100], &Filter::default(), &Rewrite::Substitute, usize::MAX).map(drop)
    };
    let dictionary = build_dictionary(Options::default(), MatcherConfig::default(), &entries);
    assert_eq!(run_interrupted(&dictionary, substitute), interrupted, "long output");
}

#[test]
fn a_short_scan_never_polls() {
    let find =
        |scanner: &Scanner<'_, '_>| scanner.find("a banana ".repeat(100).as_bytes(), &Query::default()).map(drop);
    assert_eq!(run_interrupted(&build_nested(3), find), (Ok(()), 0));
}
