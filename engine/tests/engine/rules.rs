//! Examples of each matching rule, with results that are written by hand. Both the engine and the oracle must give them.

use acor_engine::{Attributes, Filter, Ignore, Mask, MatcherConfig, Options, Query, Rewrite};

use crate::matching::{build_dictionary, build_oracle, find_matches};

const DEFAULT: Options = Options::CaseInsensitive(Ignore::empty());
const INVISIBLE: Options = Options::CaseInsensitive(Ignore::INVISIBLE);
const WIDTH: Options = Options::CaseInsensitive(Ignore::WIDTH);
const ENGLAND: &str = "🏴\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}";
const WALES: &str = "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}";

/// Asserts that `keyword` matches exactly the parts of `marked_text` that are between `⟦` and `⟧`.
#[track_caller]
fn assert_spans(options: Options, keyword: &str, attributes: Attributes, marked_text: &str) {
    let (text, entries) = (marked_text.replace(['⟦', '⟧'], ""), vec![(keyword.into(), attributes)]);
    let engine_matches = find_matches(
        &build_dictionary(options, MatcherConfig::default(), &entries),
        text.as_bytes(),
        &Query::default(),
    );
    for matches in [engine_matches, build_oracle(options, &entries).find(text.as_bytes(), &Query::default())] {
        let mut actual = text.clone();
        for &(_, start, end) in matches.iter().rev() {
            actual.insert(end, '⟧');
            actual.insert(start, '⟦');
        }
        assert_eq!(actual, marked_text);
    }
}

#[track_caller]
fn assert_plain_spans(options: Options, keyword: &str, marked_text: &str) {
    assert_spans(options, keyword, Attributes::default(), marked_text);
}

#[track_caller]
fn assert_word_spans(options: Options, keyword: &str, marked_text: &str) {
    assert_spans(options, keyword, Attributes::default().whole_word(), marked_text);
}

#[test]
fn typographic_punctuation_equals_ascii_in_both_directions() {
    for keyword in ["baker's dozen", "baker’s dozen", "baker's\u{A0}dozen", "bakerʼs\u{202F}dozen"] {
        assert_plain_spans(DEFAULT, keyword, "⟦baker's dozen⟧, ⟦Baker’s\u{A0}dozen⟧, ⟦baker‘s dozen⟧, bakers dozen");
    }
    assert_plain_spans(DEFAULT, "e\u{2011}mail", "⟦e-mail⟧ ⟦e\u{2010}mail⟧ e–mail");
    assert_plain_spans(DEFAULT, "new\u{A0}york", "⟦New York⟧");
    assert_plain_spans(DEFAULT, "ооо \"мир\"", "⟦ООО «Мир»⟧ ⟦ООО „Мир“⟧");
    assert_plain_spans(Options::Binary, "it's", "⟦it's⟧ it’s");
}

#[test]
fn entries_with_one_span_are_all_reported_and_longest_prefers_the_spelled_one() {
    let entries = ["it’s", "it's"].map(|keyword| (keyword.into(), Attributes::default())).into();
    let dictionary = build_dictionary(DEFAULT, MatcherConfig::default(), &entries);
    let find_keywords = |text: &str, query| {
        Vec::from_iter(
            find_matches(&dictionary, text.as_bytes(), &query)
                .into_iter()
                .map(|found| String::from_utf8(found.0).unwrap()),
        )
    };
    assert_eq!(find_keywords("it’s", Query::default()), ["it's", "it’s"]);
    assert_eq!(find_keywords("IT’S it's it‘s", Query::default().longest()), ["it’s", "it's", "it's"]);
}

#[test]
fn a_capital_i_matches_a_dotless_i() {
    assert_plain_spans(DEFAULT, "ılık", "⟦Ilık⟧ ⟦ILIK⟧ ⟦ılık⟧ ilik İLİK ILI\u{307}K");
    assert_plain_spans(DEFAULT, "kir", "⟦KIR⟧ ⟦KİR⟧ kır");
    assert_plain_spans(WIDTH, "sık", "⟦ＳＩＫ⟧ ｓｉｋ");
    assert_plain_spans(Options::CaseSensitive(Ignore::empty()), "ılık", "Ilık");
}

#[test]
fn a_mark_continues_only_a_letter_of_its_script() {
    assert_plain_spans(DEFAULT, "कम", "कमी कमा ⟦कम⟧");
    assert_plain_spans(DEFAULT, "กร", "กรัม ⟦กร⟧");
    assert_plain_spans(DEFAULT, "hunter2", "⟦hunter2\u{301}⟧ ⟦hunter2\u{20E3}⟧ ⟦hunter2⟧\u{FE0F}");
    assert_plain_spans(
        DEFAULT,
        "darn",
        "⟦darn\u{E4A}⟧ ⟦darn\u{940}\u{64E}⟧ ⟦darn\u{345}⟧ darn\u{302} darn\u{E4A}\u{302}",
    );
    assert_plain_spans(DEFAULT, "darn", &format!("⟦darn{0}⟧ darn{0}\u{302}", "\u{E4A}\u{591}".repeat(20_000)));
}

#[test]
fn flags_are_indivisible() {
    assert_plain_spans(DEFAULT, "🇸🇮", "🇪🇸🇮🇪 🇪🇸⟦🇸🇮⟧");
    for options in [DEFAULT, INVISIBLE] {
        assert_plain_spans(options, ENGLAND, &format!("⟦{ENGLAND}⟧ {WALES} 🏴"));
        assert_plain_spans(options, "🏴", &format!("{ENGLAND} ⟦🏴⟧"));
    }
}

#[test]
fn a_mask_covers_whole_grapheme_clusters() {
    let entries = ["👎", "👩", "❤"].map(|keyword| (keyword.into(), Attributes::default())).into();
    let dictionary = build_dictionary(DEFAULT, MatcherConfig::default(), &entries);
    let (text, mask) = ("a👎🏽b 👨\u{200D}👩\u{200D}👧 ❤\u{FE0F}".as_bytes(), Mask::With(b"#".into()).into());
    assert_eq!(dictionary.rewrite(text, &Filter::default(), &mask, usize::MAX), Ok(Some(b"a#b # #".into())));
}

#[test]
fn a_tag_mask_follows_the_first_match_of_a_run() {
    let entries = [("ann", &["name", "staff"][..]), ("annex", &["site"]), ("exit", &["name"]), ("bob", &[])];
    let entries = entries
        .map(|(keyword, tags)| (keyword.into(), tags.iter().copied().fold(Attributes::default(), Attributes::tag)));
    let dictionary = build_dictionary(DEFAULT, MatcherConfig::default(), &entries.into());
    let tag_masks = ["staff", "name", "site"].map(|tag| (tag.into(), format!("<{tag}>").into())).into();
    let rewrite = Rewrite::MaskByTag { tag_masks, default: Mask::default() };
    let output = dictionary.rewrite(b"ann annexit exit bob", &Filter::default(), &rewrite, usize::MAX);
    assert_eq!(output, Ok(Some(b"<staff> <site> <name> ***".into())));
}

#[test]
fn word_boundaries_follow_what_a_reader_sees() {
    for options in [DEFAULT, INVISIBLE] {
        assert_word_spans(options, "tok", "\x1b[1;32m⟦tok⟧\x1b[0m \x1b(B⟦tok⟧ \x1b[2K⟦tok⟧ [32mtok");
        assert_word_spans(options, "darn", "oh\u{200B}⟦darn⟧\u{200B}it un\u{AD}darn darn\u{200D}ed ⟦darn⟧\u{AD} ");
    }
    assert_plain_spans(INVISIBLE, "secret", "⟦se\x1b[01;31m\x1b[Kcr\x1b[m\x1b[Ket⟧ se\x1b[2Acret");
    assert_word_spans(DEFAULT, "redis", "⟦Redis⟧에서 새⟦redis⟧ redisя");
    assert_word_spans(WIDTH, "art", "ⓒⓐⓡⓣ ⟦ⓐⓡⓣ⟧ ⟦art⟧™ ⟦art⟧² art①");
    assert_spans(DEFAULT, "서울", Attributes::default().word_start(), "⟦서울⟧에서 동서울");
    assert_spans(DEFAULT, "ware", Attributes::default().word_end(), "spy⟦ware⟧ wares");
}

#[test]
fn a_hostname_matches_as_a_host_or_a_parent_domain() {
    let assert_hosts =
        |keyword, marked_text| assert_spans(DEFAULT, keyword, Attributes::default().hostname(), marked_text);
    assert_hosts(
        "bad.example",
        "www.⟦bad.example⟧/x ⟦BAD.example⟧. a@⟦bad.example⟧:80 -⟦bad.example⟧ 访问⟦bad.example⟧吧",
    );
    assert_hosts(
        "bad.example",
        "not-bad.example notbad.example xn--bad.example bad.example.org bad.example-cdn.net bad.examples",
    );
    assert_hosts("1.2.3.4", "⟦1.2.3.4⟧:80 ⟦1.2.3.4⟧. ⟦1.2.3.4⟧-1.2.3.9 5.1.2.3.4 1.2.3.4.5 11.2.3.4 1.2.3.45");
    assert_hosts("2001:db8::1", "[⟦2001:db8::1⟧]:80 source:⟦2001:db8::1⟧ 2001:db8::1:5 a:2001:db8::1 2001:db8::1f");
    assert_hosts("::1", "⟦::1⟧ fe80::1");
}

#[test]
fn an_exact_entry_allows_only_canonical_equivalence() {
    let options = Options::CaseInsensitive(Ignore::IDENTITY);
    assert_spans(options, "US", Attributes::default().exact(), "⟦US⟧ us ＵＳ U\u{200B}S ÚS ⟦US\u{E4A}⟧");
    assert_spans(options, "Café's", Attributes::default().exact(), "⟦Cafe\u{301}'s⟧ Cafe's Café’s");
}
