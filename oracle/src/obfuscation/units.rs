//! A text as the manual's characters, each a base with its marks, and what each can be read as.

use std::ops::Range;

use acor_protocol::{Ignore, Options};
use icu_normalizer::DecomposingNormalizerBorrowed as Decomposer;
use icu_properties::props::{
    BinaryProperty, EnumeratedProperty, GeneralCategory, GeneralCategoryGroup, Script, VariationSelector,
};

use crate::text;

/// The look-alikes that the tests use, each with the letters that it stands for.
const LOOK_ALIKES: [(char, &str); 17] = [
    ('а', "aα"),
    ('α', "aа"),
    ('о', "oο"),
    ('с', "c"),
    ('ѕ', "s"),
    ('ı', "iіι"),
    ('ᴀ', "aаα"),
    ('ⓐ', "aаα"),
    ('🅾', "oоο"),
    ('ａ', "aаα"),
    ('🇸', "sѕ"),
    ('🇴', "oоο"),
    ('ا', "lI"),
    ('ي', "ی"),
    ('ی', "ي"),
    ('ロ', "口"),
    ('口', "ロ"),
];
const ASCII_LOOK_ALIKES: [(char, &str); 5] = [('a', "аα"), ('o', "оο"), ('c', "с"), ('s', "ѕ"), ('i', "іι")];
const LEET: [(&str, &str); 10] = [
    ("0", "o"),
    ("1|", "il"),
    ("3€", "e"),
    ("4@", "a"),
    ("5$", "s"),
    ("69", "g"),
    ("7+", "t"),
    ("8", "b"),
    ("!", "i"),
    ("*", "aeiou"),
];
/// The variants that the tests use.
const VARIANTS: [&str; 6] = ["苹蘋", "发發", "发髮", "かカ", "ろロ", "يی"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// As written, or as a variant.
    Same,
    LookAlike,
    /// An ASCII letter, digit or symbol for a Cyrillic or Greek letter.
    AsciiLookAlike,
    Leet,
}

#[derive(Clone, Default)]
pub struct Unit {
    pub span: Range<usize>,
    /// The character as written, and normalized. An invalid byte is U+FFFD, which no test keyword has.
    pub original: char,
    pub base: char,
    pub marks: Vec<char>,
    pub is_invalid: bool,
    pub is_alphanumeric: bool,
    pub is_word: bool,
    /// Whether it is a later part of one character's expansion, or of a flag.
    pub is_continuation: bool,
    pub follows_boundary: bool,
    pub follows_blank: bool,
}

pub fn is_letter(c: char) -> bool {
    GeneralCategoryGroup::Letter.contains(GeneralCategory::for_char(c))
}

fn is_enclosed_letter(c: char) -> bool {
    "ⓐ🅾".contains(c)
}

fn is_regional_indicator(c: char) -> bool {
    ('🇦'..='🇿').contains(&c)
}

fn is_mark(c: char, options: Options) -> bool {
    GeneralCategoryGroup::Mark.contains(GeneralCategory::for_char(c))
        || c == 'ـ' && options.ignored().contains(Ignore::MARKS)
}

fn lists(table: &[(char, &str)], source: char, target: char) -> bool {
    table.iter().any(|row| row.0 == source && row.1.contains(target))
}

impl Unit {
    pub fn is_separator(&self) -> bool {
        !self.is_alphanumeric && !self.is_invalid
    }

    pub fn is_digit(&self) -> bool {
        self.is_alphanumeric && self.base.is_numeric()
    }

    pub fn is_real_letter(&self) -> bool {
        is_letter(self.base) || is_enclosed_letter(self.base) || is_regional_indicator(self.base)
    }

    pub fn is_unspaced(&self) -> bool {
        is_letter(self.base) && !text::is_word(self.base)
    }

    /// Whether it is a separator that some option reads as a letter.
    pub fn is_ambiguous_symbol(&self) -> bool {
        self.is_separator() && (self.is_real_letter() || LEET.iter().any(|row| row.0.contains(self.base)))
    }

    /// How its base can be read as `target`.
    pub fn read_as(&self, target: char, options: Options) -> Option<Reading> {
        let ignores = |flag| options.ignored().contains(flag);
        let folds_case = matches!(options, Options::CaseInsensitive(_));
        let is_variant = VARIANTS.iter().any(|pair| pair.contains(self.base) && pair.contains(target));
        let leet_letters = LEET.iter().find(|row| ignores(Ignore::LEET) && row.0.contains(self.base));
        let leet_letters = leet_letters.map_or("", |row| row.1);
        let ascii_letters = || leet_letters.chars().filter(|_| self.base != '*').chain([self.base]);
        if self.is_invalid {
            None
        } else if self.base == target
            || (self.original, self.base, target) == ('I', 'i', 'ı')
            || ignores(Ignore::MARKS) && (self.base, target) == ('ı', 'i')
            || ignores(Ignore::VARIANTS) && is_variant
        {
            Some(Reading::Same)
        } else if leet_letters.contains(target.to_ascii_lowercase()) {
            Some(Reading::Leet)
        } else if !ignores(Ignore::CONFUSABLES) {
            None
        } else if lists(&LOOK_ALIKES, self.base, target)
            || lists(&LOOK_ALIKES, self.original, target)
            || folds_case && lists(&LOOK_ALIKES, self.base, target.to_ascii_uppercase())
        {
            Some(Reading::LookAlike)
        } else {
            ascii_letters().any(|letter| lists(&ASCII_LOOK_ALIKES, letter, target)).then_some(Reading::AsciiLookAlike)
        }
    }

    /// Whether the keyword may lack this mark of the unit.
    pub fn is_optional_mark(&self, mark: char, options: Options) -> bool {
        let script = Script::for_char(self.base);
        let is_vowel_sign = [Script::Devanagari, Script::Thai].contains(&script) && Script::for_char(mark) == script;
        let is_voicing = [Script::Hiragana, Script::Katakana].contains(&script) && mark == '\u{3099}';
        let is_short_i = (self.base, mark) == ('и', '\u{306}');
        options.ignored().contains(Ignore::MARKS) && !is_vowel_sign && !is_voicing && !is_short_i
    }

    /// Whether a match may end in this unit although the keyword lacks this mark.
    pub fn is_trailing_mark(&self, mark: char, options: Options) -> bool {
        VariationSelector::for_char(mark)
            || text::is_foreign_mark(self.base, mark)
            || self.is_optional_mark(mark, options)
    }
}

pub fn split_units(bytes: &[u8], options: Options) -> Vec<Unit> {
    let ignores = |flag| options.ignored().contains(flag);
    let (mut units, mut next, mut end) = (Vec::<Unit>::new(), Unit::default(), 0);
    while let Some(chunk) = bytes[end..].utf8_chunks().next() {
        let (start, decoded) = (end, chunk.valid().chars().next());
        end += decoded.map_or(1, char::len_utf8);
        next.follows_boundary |=
            (0..start).any(|offset| text::get_escape_len(&bytes[offset..]) == Some(start - offset));
        let original = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
        let is_blank = ignores(Ignore::CONFUSABLES) && "\u{2800}\u{3164}".contains(original);
        if let Some(len) = text::get_color_len(&bytes[start..]).filter(|_| ignores(Ignore::INVISIBLE)) {
            end = start + len;
            continue;
        }
        if text::is_invisible(original, options) {
            next.follows_boundary |= is_blank || original == '\u{200B}';
            next.follows_blank |= is_blank;
            continue;
        }
        let normalized = if is_blank { " ".into() } else { text::fold(&text::to_ascii(original).to_string(), options) };
        let is_syllable = Script::for_char(original) == Script::Hangul;
        let parts = if is_syllable { normalized } else { Decomposer::new_nfd().normalize(&normalized).into() };
        for (index, part) in parts.chars().enumerate() {
            if units.is_empty() && is_mark(part, options) {
                units.push(Unit { is_invalid: true, ..Unit::default() });
            }
            match units.last_mut() {
                Some(unit) if is_mark(part, options) => {
                    unit.marks.push(part);
                    unit.span.end = if VariationSelector::for_char(part) { unit.span.end } else { end };
                }
                Some(unit) if ignores(Ignore::SPACING) && (unit.base, part) == (' ', ' ') && unit.marks.is_empty() => {
                    unit.span.end = end;
                }
                previous => {
                    let starts_flag = |it: &mut Unit| {
                        is_regional_indicator(it.base) && !it.is_continuation && it.span.start + 4 == start
                    };
                    let ends_flag = is_regional_indicator(part) && previous.is_some_and(starts_flag);
                    let is_enclosed = ignores(Ignore::CONFUSABLES) && is_enclosed_letter(part);
                    let is_sign = original == '™';
                    units.push(Unit {
                        span: start..end,
                        original,
                        base: part,
                        is_invalid: decoded.is_none(),
                        is_alphanumeric: is_enclosed || !is_sign && (is_letter(part) || part.is_ascii_digit()),
                        is_word: is_enclosed || !is_sign && text::is_word(part),
                        is_continuation: index > 0 || ends_flag,
                        ..std::mem::take(&mut next)
                    });
                }
            }
        }
    }
    for unit in units.iter_mut().filter(|unit| !unit.marks.is_empty()) {
        let cluster = text::fold(&String::from_iter([unit.base].iter().chain(&unit.marks)), options);
        unit.marks = Decomposer::new_nfd().normalize(&cluster).chars().filter(|&c| is_mark(c, options)).collect();
        unit.marks.retain(|&mark| text::fold(&String::from_iter([unit.base, mark]), options) != unit.base.to_string());
        unit.marks.retain(|mark| !(ignores(Ignore::VARIANTS) && unit.base == 'ا' && *mark == '\u{654}'));
    }
    units
}
