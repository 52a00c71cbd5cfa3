//! Inputs for the property tests, generated from small alphabets so that keywords and texts collide.

use acor_engine::{Attributes, Filter, Ignore, Isa, Mask, MatcherConfig, MatcherKind, Options, Query, Rewrite, Unit};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

/// Each group holds spellings that some option treats as alike, or that interact in normalization.
const UNICODE_EDGE_CASES: &[&[&str]] = &[
    &["a", "b", "A", "_", "1", ".", "+"],
    &["s", "S", "ß", "ẞ", "ſ", "ss"],
    &["i", "I", "İ", "ı", "\u{307}", "\u{323}"],
    &["e", "é", "É", "\u{301}", "\u{323}", "ệ", "\u{302}"],
    &["k", "K", "\u{212A}", "Ⱦ", "ⱦ", "t", "Ł", "l", "ø", "o"],
    &["и", "й", "Й", "\u{306}", "ё", "е", "Я", "я", "ґ", "г"],
    &["α", "ᾳ", "Α", "\u{345}", "ι", "ΐ", "σ", "ς", "Σ", "\u{301}"],
    &["가", "각", "\u{1100}", "\u{1161}", "\u{11A8}", "ㄱ", "ㅏ", "\u{1113}"],
    &["か", "が", "\u{3099}", "ｶ", "ﾞ", "カ", "ー", "猫", "，", "。"],
    &["ক", "\u{9C7}", "\u{9BE}", "\u{9CB}", "\u{9CD}", "ก", "\u{E48}", "\u{E33}"],
    &["ﬁ", "f", "i", "ｆ", "𝐟", "™", "t", "m", "½", "¨"],
    &[" ", " ", "\t", "\n", "\u{A0}", "\u{3000}", "a"],
    &["\u{200B}", "\u{200D}", "\u{AD}", "\u{FE0F}", "\u{34F}", "\u{E0041}", "❤", "🍋", "a"],
    &["=", "\u{338}", "≠", "\u{E000}", "\u{378}", "\0"],
    &["'", "’", "ʼ", "ŉ", "\"", "“", "«", "-", "\u{2011}", " ", "\u{A0}", "n"],
    &["I", "ı", "i", "Ｉ", "l", "\u{E4A}", "’", "'"],
    &["क", "म", "\u{940}", "\u{94D}", "\u{93C}", "\u{958}", "a", "2", "\u{64E}", "\u{20E3}", "\u{345}"],
    &["🇪", "🇸", "🏴", "\u{E0067}", "\u{E007F}", "🏴\u{E0067}\u{E007F}", "🏴\u{E0062}\u{E007F}", "\u{200D}", "👎", "🏽"],
    &["\x1b", "[", "m", "1", "\x1b[1m", "\x1b[K", "\x1b(B", "a", "\r", "\n", "\u{600}"],
    &["a", "가", "1", "_", "ⓐ", "²", "⑩", "\u{AD}", "\u{200C}", "\u{200B}"],
    &["a", "x", ".", ".", "-", "\u{2010}", ":", "1", "1.2.3.4", "::1", "a::", " "],
];
const INVALID_UTF8: &[&[u8]] = &[b"\xFF", b"\x80", b"\xC3", b"\xA9", b"\xE7\x8C", b"\xAB", b"\x80\x80\x80\x80\x80"];

/// The same cases on every run, unless PROPTEST_RNG_SEED or PROPTEST_CASES asks for others.
pub fn config(cases: u32) -> ProptestConfig {
    let from_environment = ProptestConfig::default();
    ProptestConfig {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { from_environment.cases } else { cases },
        rng_seed: if from_environment.rng_seed == RngSeed::Random {
            RngSeed::Fixed(1)
        } else {
            from_environment.rng_seed
        },
        failure_persistence: None,
        ..from_environment
    }
}

pub fn options() -> impl Strategy<Value = Options> {
    let ignore = || (0..16u16).prop_map(Ignore::from_bits_truncate);
    prop_oneof![
        1 => Just(Options::Binary),
        1 => Just(Options::default()),
        4 => ignore().prop_map(Options::CaseInsensitive),
        2 => ignore().prop_map(Options::CaseSensitive),
    ]
}

/// Every kernel with every matcher choice.
pub fn list_configs(window_bytes: usize) -> impl Iterator<Item = MatcherConfig> {
    Isa::available().flat_map(move |isa| {
        [MatcherKind::Automatic, MatcherKind::Hash, MatcherKind::Trie].map(|kind| MatcherConfig {
            isa,
            kind,
            window_bytes,
        })
    })
}

pub fn edge_case_alphabet() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(UNICODE_EDGE_CASES, 1..=3).prop_map(|groups| groups.concat())
}

pub fn word(alphabet: &[&'static str], max_len: usize) -> impl Strategy<Value = Vec<u8>> + use<> {
    vec(select(alphabet.to_vec()), 1..=max_len).prop_map(|letters| letters.concat().into_bytes())
}

/// Letters, whole keywords and a few invalid UTF-8 bytes.
pub fn text(
    alphabet: &[&'static str],
    keywords: Vec<Vec<u8>>,
    max_parts: usize,
) -> impl Strategy<Value = Vec<u8>> + use<> {
    let part =
        prop_oneof![12 => word(alphabet, 2), 6 => select(keywords), 1 => select(INVALID_UTF8).prop_map(Vec::from)];
    vec(part, 0..max_parts).prop_map(|parts| parts.concat())
}

fn tags(max: usize) -> impl Strategy<Value = std::collections::BTreeSet<Vec<u8>>> {
    btree_set(select(&["x", "y", "z"][..]).prop_map(Vec::from), 0..=max)
}

pub fn attributes() -> BoxedStrategy<Attributes> {
    let value = proptest::option::of(select(&["", "V", "<é>"][..]).prop_map(Vec::from));
    let flags = [(); 5].map(|()| prop::bool::weighted(0.25));
    let some = (value, tags(2), flags).prop_map(|(value, tags, [word_start, word_end, hostname, exact, allow])| {
        let mut attributes = Attributes::default();
        (attributes.value, attributes.tags, attributes.word_start, attributes.word_end) =
            (value, tags, word_start, word_end);
        (attributes.hostname, attributes.exact, attributes.allow) = (hostname, exact, allow);
        attributes.insert_flags(attributes.flags());
        attributes
    });
    prop_oneof![Just(Attributes::default()), some].boxed()
}

pub fn query() -> impl Strategy<Value = Query> {
    let sometimes = || prop::bool::weighted(0.25);
    let filter_tags = prop_oneof![3 => tags(0), 1 => tags(2)];
    let count = proptest::option::weighted(0.2, 1..6usize);
    let unit = select(&[Unit::Bytes, Unit::Bytes, Unit::Chars, Unit::Utf16][..]);
    let boundaries = [sometimes(), prop::bool::weighted(0.1), prop::bool::weighted(0.1)];
    (boundaries, (filter_tags, sometimes(), sometimes(), count, unit)).prop_map(|(boundaries, parts)| {
        let mut query = Query::from(Filter::default());
        [query.filter.whole_word, query.filter.word_start, query.filter.word_end] = boundaries;
        (query.filter.tags, query.longest, query.unique, query.count, query.unit) = parts;
        query
    })
}

pub fn rewrite() -> impl Strategy<Value = Rewrite> {
    let tag_masks = vec![(b"y".into(), b"<y>".into()), (b"x".into(), Vec::new()), (b"y".into(), b"unused".into())];
    let by_tag = Rewrite::MaskByTag { tag_masks, default: Mask::default() };
    select(vec![Mask::default().into(), Mask::With(b"[x]".into()).into(), by_tag, Rewrite::Substitute])
}
