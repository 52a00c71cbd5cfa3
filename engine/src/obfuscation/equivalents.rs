//! The data behind LEET, CONFUSABLES and VARIANTS. Nothing here is fast: the character table caches the results.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use hanconv::RawDictionary;
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::props::{EnumeratedProperty, GeneralCategory, GeneralCategoryGroup};
use unicode_security::{GeneralSecurityProfile, skeleton};

use crate::normalize::unicode::is_letter;

/// Small capitals, then the prototypes in UTS #39 of Greek and Cyrillic letters that pass for ASCII ones.
const LETTER_FORMS: [&str; 2] = ["ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢꞓĸʍχβ", "abcdefghijklmnopqrstuvwyzekmxb"];
/// The first code point of each alphabet of circled, parenthesized or squared letters.
const ENCLOSED_ALPHABETS: [char; 7] = ['Ⓐ', 'ⓐ', '⒜', '🄐', '🄰', '🅐', '🅰'];
const REGIONAL_INDICATOR_A: char = '\u{1F1E6}';
/// Cyrillic and Greek letters, and the one ASCII letter that can stand for each.
const NON_LATIN_LETTERS: [&str; 2] = ["авекмнорстухіјѕαβεικνορτυχ", "abekmhopctyxijsabeikvoptux"];
const ARABIC_VARIANTS: [&str; 3] = ["يیى", "كک", "اٱ"];
/// Distance from a hiragana to its katakana.
const KATAKANA_OFFSET: u32 = 0x60;
/// Han and Hangul start here. Their confusables are found through their prototypes, which keeps the index small.
const PROTOTYPE_INDEX_END: char = '\u{3400}';

/// `(prototype, letter)` for the letters in modern use that have another non-ASCII character as their prototype.
static LETTERS_BY_PROTOTYPE: LazyLock<BTreeSet<(char, char)>> = LazyLock::new(|| {
    let letters = ('\u{80}'..PROTOTYPE_INDEX_END).filter(|&c| c.identifier_allowed() && is_letter(c));
    let pairs = letters
        .filter(|&c| decompose(c)[0] == c)
        .filter_map(|c| Some((get_only_char(skeleton(c.encode_utf8(&mut [0; 4])))?, c)));
    pairs.filter(|(prototype, _)| !prototype.is_ascii()).collect()
});

/// OpenCC's character pairs, in both directions.
static CHINESE_VARIANTS: LazyLock<BTreeSet<(char, char)>> = LazyLock::new(|| {
    // A constant, so that the crate's phrase tables are not linked.
    const TABLES: [&str; 2] = [RawDictionary::TSCharacters.text(), RawDictionary::STCharacters.text()];
    let mut pairs = BTreeSet::new();
    for line in TABLES.iter().flat_map(|table| table.lines()).filter(|line| !line.starts_with('#')) {
        let mut chars = line.chars().filter(|c| !c.is_whitespace());
        let Some(first) = chars.next() else { continue };
        pairs.extend(chars.flat_map(|other| [(first, other), (other, first)]));
    }
    pairs
});

/// Whether `c` has general category M, which includes the variation selectors.
pub(super) fn is_any_mark(c: char) -> bool {
    GeneralCategoryGroup::Mark.contains(GeneralCategory::for_char(c))
}

/// The canonical decomposition of `c`.
pub(super) fn decompose(c: char) -> Vec<char> {
    DecomposingNormalizerBorrowed::new_nfd().normalize_iter([c].into_iter()).collect()
}

/// The lower-case letters that `c` stands for under LEET.
pub(super) fn get_leet_letters(c: char) -> &'static str {
    match c {
        '0' => "o",
        '1' | '|' => "il",
        '3' | '€' => "e",
        '4' | '@' => "a",
        '5' | '$' => "s",
        '6' | '9' => "g",
        '7' | '+' => "t",
        '8' => "b",
        '!' => "i",
        '*' => "aeiou",
        _ => "",
    }
}

pub(super) fn get_enclosed_letter(c: char) -> Option<char> {
    ENCLOSED_ALPHABETS.iter().find_map(|&first| get_alphabet_letter(c, first))
}

pub(super) fn get_regional_indicator_letter(c: char) -> Option<char> {
    get_alphabet_letter(c, REGIONAL_INDICATOR_A)
}

/// The characters that the non-ASCII character `c` looks like.
pub(super) fn get_look_alikes(c: char) -> Vec<char> {
    let prototype = get_prototype(c);
    let caseless_letter = get_enclosed_letter(c)
        .or(get_regional_indicator_letter(c))
        .or(translate(c, LETTER_FORMS))
        .or(prototype.and_then(|prototype| translate(prototype, LETTER_FORMS)));
    let compatibility_form = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter([c].into_iter());
    let mut look_alikes: Vec<_> = prototype.into_iter().filter(|&c| c.is_ascii() || c.identifier_allowed()).collect();
    look_alikes.extend(get_only_char(compatibility_form).filter(char::is_ascii));
    look_alikes.extend(caseless_letter.into_iter().flat_map(|letter| [letter, letter.to_ascii_uppercase()]));
    look_alikes.extend((prototype == Some('l')).then_some('I'));
    look_alikes.extend(prototype.into_iter().flat_map(|prototype| get_paired(&LETTERS_BY_PROTOTYPE, prototype)));
    look_alikes
}

/// The Cyrillic and Greek letters that an ASCII letter can stand for, in its case.
pub(super) fn get_non_latin_letters(ascii: char) -> impl Iterator<Item = char> {
    let pairs = NON_LATIN_LETTERS[0].chars().zip(NON_LATIN_LETTERS[1].chars());
    let letters = pairs.filter(move |pair| pair.1 == ascii.to_ascii_lowercase()).map(|pair| pair.0);
    letters.filter_map(move |c| if ascii.is_ascii_uppercase() { c.to_uppercase().next() } else { Some(c) })
}

/// The inverse of [`get_non_latin_letters`], in lower case.
pub(super) fn get_ascii_letter(non_latin: char) -> Option<char> {
    translate(non_latin.to_lowercase().next()?, NON_LATIN_LETTERS)
}

/// The other forms of `c` under VARIANTS.
pub(super) fn get_variants(c: char) -> Vec<char> {
    match c {
        'ぁ'..='ゖ' | 'ゝ' => char::from_u32(u32::from(c) + KATAKANA_OFFSET).into_iter().collect(),
        'ァ'..='ヶ' | 'ヽ' => char::from_u32(u32::from(c) - KATAKANA_OFFSET).into_iter().collect(),
        '\u{3400}'.. => get_paired(&CHINESE_VARIANTS, c).collect(),
        _ => ARABIC_VARIANTS.iter().filter(|group| group.contains(c)).flat_map(|group| group.chars()).collect(),
    }
}

/// The UTS #39 skeleton of `c` without its marks, if that is one character.
fn get_prototype(c: char) -> Option<char> {
    let prototype: String = skeleton(c.encode_utf8(&mut [0; 4])).filter(|&c| !is_any_mark(c)).collect();
    if prototype == "rn" { Some('m') } else { get_only_char(prototype.chars()) }
}

pub(super) fn get_only_char(mut chars: impl Iterator<Item = char>) -> Option<char> {
    chars.next().filter(|_| chars.next().is_none())
}

fn get_alphabet_letter(c: char, first: char) -> Option<char> {
    ('a'..='z').nth(u32::from(c).checked_sub(first.into())? as usize)
}

fn get_paired(pairs: &BTreeSet<(char, char)>, first: char) -> impl Iterator<Item = char> {
    pairs.range((first, '\0')..=(first, char::MAX)).map(|pair| pair.1)
}

fn translate(c: char, [from, to]: [&str; 2]) -> Option<char> {
    from.chars().zip(to.chars()).find(|pair| pair.0 == c).map(|pair| pair.1)
}
