use std::assert_matches;
use std::ops::ControlFlow;

use acor_engine::{
    Attributes, Batch, Dictionary, Error, Filter, Ignore, Mask, Match, MatcherConfig, MatcherKind, Options, Query,
};
use acor_oracle::{Found, Oracle};
use proptest::prelude::*;
use proptest::sample::select;

use crate::strategies;

pub type Entries = Vec<(Vec<u8>, Attributes)>;

pub fn build_oracle(options: Options, entries: &Entries) -> Oracle {
    let mut oracle = Oracle::new(options);
    entries.iter().for_each(|(keyword, attributes)| _ = oracle.set(keyword, attributes));
    oracle
}

pub fn build_dictionary(options: Options, config: MatcherConfig, entries: &Entries) -> Dictionary {
    let (mut dictionary, mut batch) = (Dictionary::with_config(options, config), Batch::new(options));
    for (keyword, attributes) in entries {
        assert_eq!(batch.set(keyword, attributes).is_ok(), Oracle::new(options).key(keyword).is_some());
    }
    dictionary.apply(batch).unwrap();
    dictionary.compile();
    dictionary
}

pub fn create_plain_entries<K: Into<Vec<u8>>>(keywords: impl IntoIterator<Item = K>) -> Entries {
    keywords.into_iter().map(|keyword| (keyword.into(), Attributes::default())).collect()
}

pub fn collect_into<'d>(found: &mut Vec<Found>) -> impl FnMut(Match<'d>) -> ControlFlow<()> {
    |next| {
        found.push((next.entry.keyword().to_vec(), next.start, next.end));
        ControlFlow::Continue(())
    }
}

pub fn find_matches(dictionary: &Dictionary, text: &[u8], query: &Query) -> Vec<Found> {
    let mut found = Vec::new();
    dictionary.scan(text, query, collect_into(&mut found)).unwrap();
    found
}

/// Substrings of the text, some mutated, so that keywords share long prefixes and suffixes and cross every block.
fn generate_long_case(seed: u64) -> (Entries, Vec<u8>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let alphabet = random.choice([&b"ab"[..], b"abc\0", b"abcdefghijklmnop"]).unwrap();
    let period = random.choice([1, 2, 7, 50, 10_000]).unwrap();
    let unit: Vec<u8> = (0..period).map(|_| *random.choice(alphabet).unwrap()).collect();
    let len = random.choice([40, 2048, 4095, 4096, 4097, 4200, 8192, 9000]).unwrap();
    let mut text: Vec<u8> = unit.iter().copied().cycle().take(len).collect();
    for _ in 0..random.usize(..8) {
        text[random.usize(..len)] = b'z';
    }
    let (shortest, longest) =
        random.choice([(1, 3), (1, 12), (3, 9), (4, 20), (8, 45), (38, 44), (1, 700), (250, 700)]).unwrap();
    let keywords = (0..random.choice([1, 5, 40, 150, 600]).unwrap()).map(|_| {
        let start = random.usize(..len);
        let mut keyword = text[start..len.min(start + random.usize(shortest..=longest))].to_vec();
        if random.u8(..3) == 0 {
            let at = random.usize(..keyword.len());
            keyword[at] = *random.choice(alphabet).unwrap();
        }
        keyword.extend((random.u8(..10) == 0).then_some(0));
        keyword
    });
    (create_plain_entries(keywords.collect::<Vec<_>>()), text)
}

proptest! {
    #![proptest_config(strategies::config(60))]

    #[test]
    fn every_matcher_and_kernel_finds_what_the_oracle_finds(seed: u64, window_bytes in select(vec![100, 16 << 10])) {
        let (entries, text) = generate_long_case(seed);
        let expected = build_oracle(Options::Binary, &entries).find(&text, &Query::default());
        for config in strategies::list_configs(window_bytes) {
            let found = find_matches(&build_dictionary(Options::Binary, config, &entries), &text, &Query::default());
            prop_assert!(found == expected, "{config:?}: {} matches, not {}", found.len(), expected.len());
        }
    }
}

#[test]
fn every_character_finds_itself_and_its_other_spellings() {
    let text: String =
        ('!'..'\u{1FB00}').filter(|c| !('\u{3400}'..'\u{A000}').contains(c)).flat_map(|c| [c, '\n']).collect();
    let decomposed = icu_normalizer::DecomposingNormalizerBorrowed::new_nfd().normalize(&text).to_uppercase();
    let entries = create_plain_entries(text.lines());
    for options in
        [Options::default(), Options::CaseInsensitive(Ignore::WIDTH), Options::CaseSensitive(Ignore::INVISIBLE)]
    {
        let (oracle, dictionary) =
            (build_oracle(options, &entries), build_dictionary(options, MatcherConfig::default(), &entries));
        assert_eq!(dictionary.len(), oracle.entries.len(), "{options:?}");
        for text in [text.as_bytes(), decomposed.as_bytes()] {
            let (found, expected) =
                (find_matches(&dictionary, text, &Query::default()), oracle.find(text, &Query::default()));
            assert_eq!(found.iter().zip(&expected).find(|(a, b)| a != b), None, "{options:?}");
            assert_eq!(found.len(), expected.len());
        }
    }
}

#[test]
fn nested_keywords_are_masked_in_linear_time_and_listing_them_is_refused() {
    let dictionary = build_dictionary(
        Options::default(),
        MatcherConfig::default(),
        &create_plain_entries((1..=1000).map(|len| "a".repeat(len))),
    );
    let text = vec![b'a'; 1 << 20];
    let masked = dictionary.rewrite(&text, &Filter::default(), &Mask::With(b"#".into()).into(), usize::MAX);
    assert_eq!(masked, Ok(Some(b"#".into())));
    assert_eq!(dictionary.find(&text, &Query::default().longest()).unwrap().len(), text.len().div_ceil(1000));
    assert_eq!(dictionary.contains(&text, &Filter::default()), Ok(true));
    assert_matches!(dictionary.find(&text, &Query::default().unique()), Err(Error::Limit(_)));
}

#[test]
fn a_long_keyword_that_overlaps_itself_goes_to_the_automaton() {
    let keyword = "a".repeat(16_000) + "b";
    let dictionary = build_dictionary(
        Options::default(),
        MatcherConfig { kind: MatcherKind::Hash, ..MatcherConfig::default() },
        &create_plain_entries([keyword.as_str(), "aab"]),
    );
    let text = "a".repeat(1 << 20) + "b";
    let expected = [(keyword.into(), text.len() - 16_001, text.len()), (b"aab".into(), text.len() - 3, text.len())];
    assert_eq!(find_matches(&dictionary, text.as_bytes(), &Query::default()), expected);
    assert_eq!(dictionary.compiled_as(), "hash+nfa");
}

#[test]
fn keywords_that_start_with_a_run_go_to_the_automaton_however_they_nest() {
    let runs = (1..60).flat_map(|len| ["a".repeat(len), "a".repeat(len) + "b", "xy".repeat(len) + "z"]);
    let entries = create_plain_entries(runs.chain(["aaac".into(), "b".into(), "yz".into()]));
    let text = (0..70).map(|len| format!("{}b {}z aaac", "a".repeat(len), "xy".repeat(len))).collect::<String>();
    let expected = build_oracle(Options::default(), &entries).find(text.as_bytes(), &Query::default());
    for config in strategies::list_configs(1000).filter(|config| config.kind == MatcherKind::Hash) {
        let dictionary = build_dictionary(Options::default(), config, &entries);
        assert!(find_matches(&dictionary, text.as_bytes(), &Query::default()) == expected, "{config:?}");
        assert_eq!(dictionary.compiled_as(), "hash+nfa");
    }
}

#[test]
fn zero_padded_numbers_stay_in_the_hash_matcher() {
    let numbers = create_plain_entries((0..20_000).map(|n| format!("{:012}", n * n)));
    let dictionary = build_dictionary(Options::default(), MatcherConfig::default(), &numbers);
    assert_eq!(dictionary.compiled_as(), "hash");
    assert_eq!(find_matches(&dictionary, b"0000000000049", &Query::default()).len(), 2);
}

#[test]
fn dense_text_makes_a_dictionary_request_a_trie() {
    let entries = create_plain_entries((0..200).map(|number| number.to_string()));
    let dictionary = build_dictionary(Options::default(), MatcherConfig::default(), &entries);
    let text = (0..2000).map(|number| format!("{number} ")).collect::<String>().into_bytes();
    let expected = build_oracle(Options::default(), &entries).find(&text, &Query::default());
    // Enough text for at least one sample.
    for _ in 0..300 {
        assert!(find_matches(&dictionary, &text, &Query::default()) == expected);
    }
    assert_eq!(dictionary.compiled_as(), "hash", "a scan builds nothing");
    assert!(dictionary.get_pending_optimization_bytes().is_some());
    dictionary.optimize();
    assert_eq!(dictionary.compiled_as(), "hash+trie");
    assert!(find_matches(&dictionary, &text, &Query::default()) == expected);
}

#[test]
fn a_scan_continues_where_the_trie_returns_the_text_to_the_hash_matcher() {
    // The long keyword is deeper than the trie, and the joined texts of a batch contain the one with 0xFF.
    let long_keyword = "abcdefghijklmnopqrstuvwxyz".repeat(2);
    let text = ["Abé ab a", &long_keyword].map(|part| "ab éa ".repeat(500) + part).concat().repeat(2);
    for (options, other_keyword) in [(Options::default(), "éa".as_bytes()), (Options::Binary, b"b\xFF")] {
        for (config, chunk_len) in strategies::list_configs(16 << 10).flat_map(|config| [(config, 9), (config, 2500)]) {
            let keywords = [b"a", &b"ab"[..], other_keyword, long_keyword.as_bytes()];
            let writes = keywords.map(|keyword| (keyword.into(), Some(Attributes::default()))).into();
            crate::comparison::assert_agrees_with_oracle(crate::comparison::Case {
                dictionaries: vec![(options, writes)],
                text: text.as_str().into(),
                query: Query::default(),
                rewrite: Mask::default().into(),
                config,
                chunk_len,
            });
        }
    }
}

#[test]
fn a_match_spans_any_amount_of_what_is_ignored() {
    let dictionary = build_dictionary(
        Options::CaseInsensitive(Ignore::all()),
        MatcherConfig::default(),
        &create_plain_entries(["spam ham"]),
    );
    for filler in ["\u{200B}", "\u{301}\u{323}", " \n"] {
        let text = format!("spam{} ham", filler.repeat(200_000));
        assert_eq!(
            find_matches(&dictionary, text.as_bytes(), &Query::default()),
            [(b"spam ham".into(), 0, text.len())]
        );
    }
}

#[test]
fn a_stream_refuses_to_buffer_over_a_mebibyte() {
    let dictionary = build_dictionary(
        Options::CaseInsensitive(Ignore::INVISIBLE),
        MatcherConfig::default(),
        &create_plain_entries(["spam"]),
    );
    let (query, mut found) = (Query::default(), Vec::new());
    let mut stream = dictionary.match_stream(&query).unwrap();
    for harmless in [&b"x"[..], b"\x80", b"\xE4", "x\u{200B}".as_bytes()] {
        stream.push(&harmless.repeat(3 << 20), collect_into(&mut found)).unwrap();
    }
    stream.push(b"sp", collect_into(&mut found)).unwrap();
    assert_matches!(stream.push("\u{200B}".repeat(500_000).as_bytes(), collect_into(&mut found)), Err(Error::Limit(_)));
    assert_matches!(stream.finish(collect_into(&mut found)), Err(Error::Limit(_)));
}
