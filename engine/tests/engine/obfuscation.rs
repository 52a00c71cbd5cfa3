//! The rules of docs/moderation.md.

use std::cell::Cell;

use acor_engine::{Batch, Dictionary, Error, Filter, Ignore, Mask, Options, Query, Scanner};
use icu_properties::CodePointSetData;
use icu_properties::props::{DefaultIgnorableCodePoint, EnumeratedProperty, GeneralCategory, GeneralCategoryGroup};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::comparison::assert_agrees_with_oracle;
use crate::{disguises, strategies};

fn build_dictionary<K: AsRef<[u8]>>(ignored: Ignore, keywords: impl IntoIterator<Item = K>) -> Dictionary {
    let mut dictionary = Dictionary::new(Options::CaseInsensitive(ignored));
    let mut batch = Batch::new(dictionary.options());
    keywords.into_iter().for_each(|keyword| batch.add(keyword.as_ref()).unwrap());
    dictionary.apply(batch).unwrap();
    dictionary
}

fn mask(dictionary: &Dictionary, text: &str, filter: &Filter) -> String {
    let output = dictionary.rewrite(text.as_bytes(), filter, &Mask::With(b"#".into()).into(), usize::MAX);
    String::from_utf8(output.unwrap().unwrap()).unwrap()
}

/// The options, a keyword, the texts that are one match each, and the texts with no match.
type Example = (Ignore, &'static str, &'static [&'static str], &'static [&'static str]);

const EXAMPLES: &[Example] = &[
    (Ignore::MARKS, "darn", &["dárn", "da\u{345}rn", "d̶a̶r̶n̶", "đarn", "darn\u{E4A}"], &["d4rn"]),
    (Ignore::MARKS, "hård", &["hå\u{336}rd", "ha\u{336}\u{30A}rd", "HǺRD"], &["hard", "hárd"]),
    (Ignore::MARKS, "كتاب", &["كِتَاب", "كتـــاب"], &[]),
    (Ignore::MARKS, "שלום", &["שָׁלוֹם"], &[]),
    (Ignore::MARKS, "कम", &["क\u{336}म"], &["कमी", "काम"]),
    (Ignore::MARKS, "กา", &["ก\u{301}า"], &["กิา"]),
    (Ignore::MARKS, "かき", &["か\u{301}き"], &["がき", "かぎ"]),
    (Ignore::MARKS, "мои", &["мо\u{301}и"], &["мой"]),
    (Ignore::CONFUSABLES, "darn", &["ᴅᴀʀɴ", "🅳🅰🆁🅽", "ⓓⓐⓡⓝ", "🅓🅐🅡🅝", "𝐝𝐚𝐫𝐧", "dаrn", "dαrn", "🇩🇦🇷🇳"], &["dam"]),
    (Ignore::CONFUSABLES, "silly", &["ѕіӏӏу", "sıӀӀy"], &["sllly", "siIIy"]),
    (Ignore::CONFUSABLES, "cop", &["сор", "СОР", "cοp"], &["сорт", "ссора"]),
    (Ignore::CONFUSABLES, "he", &["hе"], &["не"]),
    (Ignore::CONFUSABLES, "scаm", &["ѕcаm"], &["scam"]),
    (Ignore::CONFUSABLES, "сахар", &["cахaр", "сαхαр"], &["caxap"]),
    (Ignore::CONFUSABLES, "人口", &["人ロ"], &[]),
    (Ignore::CONFUSABLES, "free money", &["free\u{2800}money", "free\u{3164}money"], &["freemoney"]),
    (Ignore::LEET, "toast", &["t0a5t", "+o@$7", "t**st", "7045t"], &["70457", "*oast", "t*a*t"]),
    (Ignore::LEET, "big", &["b19", "8i6", "b|g"], &["8!6", "a8ig"]),
    (Ignore::LEET, "l33t", &["133t"], &["leet"]),
    (Ignore::REPEATS, "bob", &["booob", "bbbobbbb"], &["boob"]),
    (Ignore::REPEATS, "noon", &["nooon", "nooooon"], &["non"]),
    (Ignore::REPEATS, "дурак", &["дууурак"], &["дуурак"]),
    (
        Ignore::SEPARATORS,
        "darn",
        &["d.a.r.n", "d a r n", "da||rn", "d_a_r_n", "d🍋arn"],
        &["da rn", "d.arning", "d2arn"],
    ),
    (Ignore::SEPARATORS, "shell", &["s'h'e'll"], &["she'll", "she’ll"]),
    (Ignore::SEPARATORS, "free money", &["freemoney", "free_money", "free - money"], &["carefreemoney"]),
    (Ignore::SEPARATORS, "苹果", &["苹*果", "苹 果", "苹.果"], &["苹。果", "苹，果", "苹!果"]),
    (Ignore::VARIANTS, "头发", &["頭髮", "頭发"], &[]),
    (Ignore::VARIANTS, "頭髮", &["头发"], &["頭發"]),
    (Ignore::VARIANTS, "ガム", &["がむ"], &["かむ"]),
    (Ignore::VARIANTS, "أمريكا", &["امریکا", "آمریکا"], &[]),
    (Ignore::OBFUSCATION, "scam", &["$-с-4-m", "Ｓｃ@@@m", "s c a a a m", "$*c*@*m", "sc\x1b[1m4m"], &["s c a a m"]),
    (Ignore::OBFUSCATION, "silly", &["s111y", "siiii11y", "$!lly"], &[]),
    (Ignore::OBFUSCATION, "free money", &["fr33\u{3164}m0ney", "f r e e m o n e y"], &[]),
    (Ignore::OBFUSCATION, "시발", &["시.발", "\u{1109}\u{1175}_\u{1107}\u{1161}\u{11AF}"], &["시.바"]),
];

#[test]
fn each_rule_matches_its_examples_and_not_its_counterexamples() {
    for &(ignored, keyword, matching, not_matching) in EXAMPLES {
        let dictionary = build_dictionary(ignored, [keyword]);
        for text in matching {
            assert_eq!(mask(&dictionary, text, &Filter::default().whole_word()), "#", "{keyword} in {text}");
        }
        for text in not_matching {
            assert_eq!(mask(&dictionary, text, &Filter::default()), *text, "{keyword} in {text}");
        }
    }
}

proptest! {
    #![proptest_config(strategies::config(2000))]

    #[test]
    fn disguised_keywords_match_the_oracle(input in vec(any::<u8>(), 200..300)) {
        assert_agrees_with_oracle(disguises::decode_case(&input));
    }
}

#[test]
fn no_single_mark_or_invisible_character_hides_a_latin_keyword() {
    let dictionary = build_dictionary(Ignore::OBFUSCATION, ["darn", "quiz"]);
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let is_swept =
        |&c: &char| invisible.contains(c) || GeneralCategoryGroup::Mark.contains(GeneralCategory::for_char(c));
    let swept: Vec<_> = ('\0'..=char::MAX).filter(is_swept).collect();
    assert!(swept.len() > 6000, "{}", swept.len());
    for (keyword, c) in ["darn", "QUIZ"].into_iter().flat_map(|keyword| swept.iter().map(move |c| (keyword, c))) {
        for index in 1..=keyword.len() {
            let text = format!("oh {}{c}{} it", &keyword[..index], &keyword[index..]);
            let matches = dictionary.find(text.as_bytes(), &Filter::default().whole_word().into()).unwrap();
            assert!(matches!(matches[..], [found] if found.start == 3 && found.end >= 7), "{text:?}: {matches:?}");
        }
    }
}

/// The prefilter works on vectors, blocks and windows, so a match must survive each of their boundaries.
#[test]
fn a_disguise_is_found_at_every_offset() {
    let dictionary =
        build_dictionary(Ignore::OBFUSCATION, ["darn", "free money", "antidisestablishmentarian", "дурак"]);
    let long_gaps = ["d", "a", "r", "n"].join(&".".repeat(32));
    let long_run = format!("d{}rn", "a".repeat(1100));
    let texts =
        ["d a r n", "daaarn", "freemoney", "free m0ney", "antidisestablishmentar!an", "дyрaк", &long_gaps, &long_run];
    for (text, offset) in texts.into_iter().flat_map(|text| (900..1100).chain(16_300..16_400).map(move |it| (text, it)))
    {
        let padding = &"lorem ipsum ".repeat(offset / 12 + 1)[..offset];
        assert_eq!(mask(&dictionary, &format!("{padding} {text} ok"), &Filter::default()), format!("{padding} # ok"));
    }
}

/// The interrupt function is called once for a fixed amount of work, so its calls measure work without a clock.
fn count_interrupt_checks(dictionary: &Dictionary, text: &str) -> usize {
    let check_count = Cell::new(0);
    let is_interrupted = || {
        check_count.update(|count| count + 1);
        false
    };
    let scanner = Scanner::new([dictionary]).with_interrupt(&is_interrupted);
    scanner.find(text.as_bytes(), &Query::default().unit(acor_engine::Unit::Chars)).unwrap();
    check_count.get()
}

#[test]
fn work_is_linear_on_ambiguous_text() {
    // Every string of up to four of the letters that symbols can stand for: denser than any published list.
    let extend = |words: &Vec<String>| {
        Some(words.iter().flat_map(|it| "ailst".chars().map(move |c| format!("{it}{c}"))).collect())
    };
    let keywords = std::iter::successors(Some(vec![String::new()]), extend).skip(3).take(2).flatten();
    let dictionary = build_dictionary(Ignore::OBFUSCATION, keywords.chain(["....".into(), "a b".into()]));
    for unit in ["1|", "a.", "l|", "s$", "a ", "a", "t|!@$+*", "s**", "a\u{301}", "🇸", "."] {
        let [short, long] =
            [8 << 10, 32 << 10].map(|len| count_interrupt_checks(&dictionary, &unit.repeat(len / unit.len())));
        assert!(long <= 6 * (short + 1), "{unit}: {short} checks for 8 KiB, {long} for 32 KiB");
    }
}

#[test]
fn a_run_past_the_limit_is_an_error_only_inside_a_possible_match() {
    let dictionary = build_dictionary(Ignore::OBFUSCATION, ["darn"]);
    let run = "a".repeat(1 << 21);
    assert_eq!(dictionary.contains(run.as_bytes(), &Filter::default()), Ok(false));
    assert_eq!(dictionary.contains(format!("d{}rn", &run[..1_000_000]).as_bytes(), &Filter::default()), Ok(true));
    let result = dictionary.contains(format!("d{run}rn").as_bytes(), &Filter::default());
    assert!(matches!(&result, Err(Error::Limit(cause)) if cause.limit == 1 << 20), "{result:?}");
    assert_eq!(dictionary.contains(b"d4rn", &Filter::default()), Ok(true));
}

#[test]
fn the_tables_count_as_memory() {
    let keywords = || (0..10_000).map(|number| format!("{:x}", number * 2_654_435_761u64));
    let [plain, tolerant] = [Ignore::empty(), Ignore::LEET].map(|ignored| build_dictionary(ignored, keywords()));
    plain.compile();
    tolerant.compile();
    assert!(tolerant.heap_bytes() > plain.heap_bytes() + 4 * keywords().map(|it| it.len() / 2).sum::<usize>());
}
