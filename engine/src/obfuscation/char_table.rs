//! The normalized form, class and readings of each character, computed on first use.

use std::array;
use std::sync::OnceLock;

use icu_normalizer::properties::CanonicalCombiningClassMap;
use icu_properties::props::{
    BinaryProperty, EnumeratedProperty, GeneralCategory, HangulSyllableType, Script, TerminalPunctuation,
    VariationSelector,
};

use super::equivalents::{self, decompose, get_only_char, is_any_mark};
use super::readings::{MatchFlags, Reading, compute_readings, is_greek_or_cyrillic};
use super::unicode_prefilter::FilterCode;
use crate::Options;
use crate::normalize::Normalizer;
use crate::normalize::unicode::{self, is_letter};

const PAGE_LEN: usize = 256;
/// Case folding turns this mark into the letter `ι`. It stays a mark here, so that MARKS can skip it.
const IOTA_SUBSCRIPT: char = '\u{345}';

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct CharClass: u16 {
        const LETTER = 1;
        const DIGIT = 1 << 1;
        const WORD = 1 << 2;
        /// Neither a letter nor a digit, so it may be part of a gap.
        const SEPARATOR = 1 << 3;
        /// A separator that can also be read as a letter.
        const AMBIGUOUS_SYMBOL = 1 << 4;
        const WHITE_SPACE = 1 << 5;
        const SENTENCE_PUNCTUATION = 1 << 6;
        /// Of a script that is written without spaces.
        const UNSPACED = 1 << 7;
        const MARK = 1 << 8;
        const VARIATION_SELECTOR = 1 << 9;
        /// A circled or squared letter, which CONFUSABLES makes a `LETTER`.
        const ENCLOSED_LETTER = 1 << 10;
        const REGIONAL_INDICATOR = 1 << 11;
        /// A Hangul vowel or final consonant that composes with the character before it.
        const CONJOINING_JAMO = 1 << 12;

        /// Not the first part of its character or flag, so no match starts or ends before it.
        const CONTINUATION = 1 << 13;
        /// Set by the tokenizer: there is a word boundary before this token, whatever precedes it.
        const AFTER_BOUNDARY = 1 << 14;
        /// Set by the tokenizer: an invisible blank filler precedes this token.
        const AFTER_BLANK = 1 << 15;
    }
}

/// One code point of a character's normalized and decomposed form. Hangul syllables stay composed.
pub(super) struct CharInfo {
    pub label: char,
    pub class: CharClass,
    pub script: Script,
    pub combining_class: u8,
    pub keyword_code: FilterCode,
    /// The code of the whole character in a text. Only its first part has one.
    pub text_code: FilterCode,
    readings: Option<Box<[Reading]>>,
    /// The number of readings before the Greek and Cyrillic alternatives.
    basic_reading_count: u8,
}

/// Stands for an invalid UTF-8 byte, and for the missing base of a mark that starts the text. No match contains it.
pub(super) static INVALID_BYTE: CharInfo = CharInfo::without_readings(CharClass::empty());
/// Stands for the characters of a page that has only unassigned and private ones.
static UNASSIGNED: [CharInfo; 1] = [CharInfo::without_readings(CharClass::SEPARATOR)];

impl CharInfo {
    const fn without_readings(class: CharClass) -> Self {
        Self {
            label: char::MAX,
            class,
            script: Script::Unknown,
            combining_class: 0,
            keyword_code: FilterCode::SKIPPED,
            text_code: FilterCode::SKIPPED,
            readings: None,
            basic_reading_count: 0,
        }
    }

    /// Unless a keyword has Greek or Cyrillic letters, most characters have only one reading.
    #[inline(always)]
    pub fn get_readings(&self, includes_greek_and_cyrillic: bool) -> &[Reading] {
        let readings = self.readings.as_deref().unwrap_or_default();
        if includes_greek_and_cyrillic {
            readings
        } else {
            readings.get(..self.basic_reading_count.into()).unwrap_or(readings)
        }
    }
}

type Page = [OnceLock<Box<[CharInfo]>>; PAGE_LEN];

pub(super) struct CharTable {
    normalizer: &'static Normalizer,
    pub ascii: [CharInfo; 128],
    pages: Box<[OnceLock<Option<Box<Page>>>]>,
}

impl CharTable {
    pub fn get(options: Options) -> &'static Self {
        static TABLES: [OnceLock<Box<CharTable>>; Options::CODES] = [const { OnceLock::new() }; _];
        TABLES[usize::from(options.identity().code())].get_or_init(|| Self::new(Normalizer::get(options.identity())))
    }

    fn new(normalizer: &'static Normalizer) -> Box<Self> {
        let ascii = array::from_fn(|code| compute_infos(normalizer, char::from(code as u8)).swap_remove(0));
        let pages = (0..=char::MAX as usize / PAGE_LEN).map(|_| OnceLock::new()).collect();
        Box::new(Self { normalizer, ascii, pages })
    }

    /// The parts of `c`. There are none if the dictionary ignores it.
    #[inline]
    pub fn get_infos(&self, c: char) -> &[CharInfo] {
        let page_index = c as usize / PAGE_LEN;
        match self.pages[page_index].get_or_init(|| create_page(page_index)) {
            Some(page) => page[c as usize % PAGE_LEN].get_or_init(|| compute_infos(self.normalizer, c).into()),
            None => &UNASSIGNED,
        }
    }

    /// Whether normalization drops `mark` from `base`.
    pub fn drops_mark(&self, base: char, mark: char) -> bool {
        normalize_string(self.normalizer, &String::from_iter([base, mark])).chars().eq([base])
    }
}

#[cold]
fn create_page(page_index: usize) -> Option<Box<Page>> {
    let mut chars = (page_index * PAGE_LEN..).take(PAGE_LEN).filter_map(|code| char::from_u32(code as u32));
    (!chars.all(unicode::is_unassigned)).then(|| Box::new([const { OnceLock::new() }; _]))
}

fn normalize_string(normalizer: &Normalizer, text: &str) -> String {
    normalizer.with_key_form(text.as_bytes(), |bytes| String::from_utf8_lossy(bytes).into_owned())
}

fn compute_labels(normalizer: &Normalizer, c: char) -> Vec<char> {
    let normalized = normalize_string(normalizer, unicode::to_ascii_punctuation(c).encode_utf8(&mut [0; 4]));
    let split = |c: char| if Script::for_char(c) == Script::Hangul { vec![c] } else { decompose(c) };
    normalized.chars().flat_map(split).map(unicode::to_ascii_punctuation).collect()
}

#[cold]
fn compute_infos(normalizer: &Normalizer, c: char) -> Vec<CharInfo> {
    let labels = compute_labels(normalizer, c);
    let has_one_base = labels.iter().skip(1).all(|&label| is_any_mark(label));
    let normalize = |target| get_only_char(compute_labels(normalizer, target).into_iter());
    let compute_code = |label| FilterCode::of_label(label, &compute_readings(label, label, normalize));
    let create_info = |(index, &label): (usize, &char)| {
        let properties_of = if c == IOTA_SUBSCRIPT { c } else { label };
        let mut class = compute_class(c, properties_of, normalizer.text_form().is_word_char(c));
        class.set(CharClass::CONTINUATION, index > 0);
        let original =
            if has_one_base && Script::for_char(c) != Script::Hangul && c != 'İ' { decompose(c)[0] } else { label };
        let readings = (!class.contains(CharClass::MARK)).then(|| compute_readings(original, label, normalize));
        let is_read_as_letter = readings.iter().flatten().any(|it| it.flags.contains(MatchFlags::AFTER_LETTER));
        class.set(CharClass::AMBIGUOUS_SYMBOL, class.contains(CharClass::SEPARATOR) && is_read_as_letter);
        let basic_reading_count =
            1 + readings.iter().flatten().skip(1).filter(|it| !is_greek_or_cyrillic(it.label)).count() as u8;
        let combining_class = CanonicalCombiningClassMap::new().get_u8(properties_of);
        CharInfo {
            label,
            class,
            script: Script::for_char(properties_of),
            combining_class,
            keyword_code: compute_code(label),
            text_code: FilterCode::IRREGULAR,
            readings,
            basic_reading_count,
        }
    };
    let mut infos: Vec<_> = labels.iter().enumerate().map(create_info).collect();
    if let Some(first) = infos.first() {
        let alternatives = first.get_readings(true).iter().skip(1);
        infos[0].text_code = FilterCode::of_text(&infos, alternatives.map(|reading| compute_code(reading.label)));
    }
    infos
}

/// The class of `label`, which is a part of the normalized form of `c`.
fn compute_class(c: char, label: char, is_word: bool) -> CharClass {
    let is_digit = GeneralCategory::for_char(label) == GeneralCategory::DecimalNumber;
    // `™` normalizes to letters and `²` to a digit, but both remain symbols.
    let is_alphanumeric = (is_letter(label) || is_digit) && (is_word || is_letter(c) || unicode::is_unspaced(label));
    let jamo_types = [HangulSyllableType::VowelJamo, HangulSyllableType::TrailingJamo];
    let conditions = [
        (CharClass::LETTER, is_alphanumeric && !is_digit),
        (CharClass::DIGIT, is_alphanumeric && is_digit),
        (CharClass::WORD, is_word),
        (CharClass::SEPARATOR, !is_alphanumeric),
        (CharClass::WHITE_SPACE, label.is_whitespace()),
        // Chinese and Japanese sentences do not end in an ASCII period, and it is the most common separator.
        (CharClass::SENTENCE_PUNCTUATION, TerminalPunctuation::for_char(c) && c != '.'),
        (CharClass::UNSPACED, is_alphanumeric && unicode::is_unspaced(label)),
        (CharClass::MARK, is_any_mark(label)),
        (CharClass::VARIATION_SELECTOR, VariationSelector::for_char(label)),
        (CharClass::ENCLOSED_LETTER, equivalents::get_enclosed_letter(label).is_some()),
        (CharClass::REGIONAL_INDICATOR, equivalents::get_regional_indicator_letter(label).is_some()),
        (CharClass::CONJOINING_JAMO, jamo_types.contains(&HangulSyllableType::for_char(label))),
    ];
    conditions.into_iter().filter_map(|(class, is_set)| is_set.then_some(class)).collect()
}
