//! The keyword characters that one text character can be read as, and the conditions that each reading brings.

use icu_properties::props::{EnumeratedProperty, Script};

use super::equivalents;
use crate::Ignore;
use crate::normalize::strokes::remove_stroke;
use crate::normalize::unicode::is_letter;

bitflags::bitflags! {
    /// What a partial match has read so far.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub(super) struct MatchFlags: u16 {
        /// A letter, or a look-alike that is one.
        const HAS_LETTER = 1;
        /// A digit or a symbol was read as a letter, so `HAS_LETTER` is required.
        const NEEDS_LETTER = 1 << 1;
        const READS_DIGIT = 1 << 2;
        /// A letter was read as a letter of its own script.
        const HAS_NATIVE_LETTER = 1 << 3;
        /// A letter was read as a letter of another script.
        const HAS_FOREIGN_LETTER = 1 << 4;
        /// A non-ASCII letter was read as itself.
        const HAS_NON_ASCII_LETTER = 1 << 5;
        /// An ASCII character was read as a Cyrillic or Greek letter, so `HAS_NON_ASCII_LETTER` is required.
        const NEEDS_NON_ASCII_LETTER = 1 << 6;
        const NEEDS_WHOLE_WORD = 1 << 7;
        /// A gap holds white space or an apostrophe, so some parts must be single characters.
        const NEEDS_SINGLE_PARTS = 1 << 8;
        /// A gap since the last real letter holds a symbol that could be a letter.
        const SKIPS_SYMBOL = 1 << 11;

        /// The last keyword character is a letter.
        const AFTER_LETTER = 1 << 9;
        /// The last keyword character was read from `*`.
        const AFTER_WILDCARD = 1 << 10;
        /// The last keyword character has taken its stretched run.
        const AFTER_RUN = 1 << 12;
        /// The flags that describe only the last keyword character.
        const TRANSIENT = Self::AFTER_LETTER.bits() | Self::AFTER_WILDCARD.bits() | Self::AFTER_RUN.bits();
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// The keyword character.
    pub label: char,
    /// The options that allow the reading.
    pub required_options: Ignore,
    pub flags: MatchFlags,
}

/// The readings of a character that normalizes to `label`, first `label` itself and last the Greek and Cyrillic letters. `original` is the character
/// before normalization, since look-alikes depend on case. `normalize` maps a character to its label.
pub(super) fn compute_readings(
    original: char,
    label: char,
    normalize: impl Fn(char) -> Option<char>,
) -> Box<[Reading]> {
    let mut readings: Vec<Reading> = Vec::new();
    let mut add = |target: char, required_options: Ignore, flags: MatchFlags| {
        let Some(target) = normalize(target) else { return };
        if !readings.iter().any(|other| other.label == target && required_options.contains(other.required_options)) {
            let flags = flags | get_flags(label, target, required_options);
            readings.push(Reading { label: target, required_options, flags });
        }
    };
    add(label, Ignore::empty(), MatchFlags::empty());
    if original == 'I' && label == 'i' {
        add('ı', Ignore::empty(), MatchFlags::empty());
    }
    add(remove_stroke(label), Ignore::MARKS, MatchFlags::empty());
    for variant in equivalents::get_variants(label) {
        add(variant, Ignore::VARIANTS, MatchFlags::empty());
    }

    let sources = [original, label].into_iter().filter(|source| !source.is_ascii());
    let look_alikes: Vec<_> = sources.flat_map(equivalents::get_look_alikes).collect();
    for &look_alike in &look_alikes {
        add(look_alike, Ignore::CONFUSABLES, MatchFlags::empty());
    }
    for letter in look_alikes.into_iter().flat_map(equivalents::get_non_latin_letters) {
        add(letter, Ignore::CONFUSABLES, MatchFlags::empty());
    }
    for letter in equivalents::get_non_latin_letters(label) {
        add(letter, Ignore::CONFUSABLES, MatchFlags::NEEDS_NON_ASCII_LETTER);
    }

    for letter in equivalents::get_leet_letters(label).chars().flat_map(|c| [c, c.to_ascii_uppercase()]) {
        if label == '*' {
            add(letter, Ignore::LEET, MatchFlags::AFTER_WILDCARD);
            continue;
        }
        add(letter, Ignore::LEET, MatchFlags::empty());
        for non_latin in equivalents::get_non_latin_letters(letter) {
            add(non_latin, Ignore::LEET | Ignore::CONFUSABLES, MatchFlags::NEEDS_NON_ASCII_LETTER);
        }
    }
    readings[1..].sort_by_key(|reading| is_greek_or_cyrillic(reading.label));
    readings.into()
}

pub(super) fn is_greek_or_cyrillic(c: char) -> bool {
    matches!(c, '\u{370}'..='\u{52F}')
}

fn get_flags(source: char, target: char, options: Ignore) -> MatchFlags {
    if !is_letter(target) {
        return MatchFlags::empty();
    }
    let is_real_letter = is_letter(source)
        || equivalents::get_enclosed_letter(source).or(equivalents::get_regional_indicator_letter(source)).is_some();
    let is_foreign = options.contains(Ignore::CONFUSABLES)
        && ![Script::Common, Script::for_char(target)].contains(&Script::for_char(source));
    let mut flags = MatchFlags::AFTER_LETTER;
    flags.set(MatchFlags::HAS_LETTER, is_real_letter);
    flags.set(MatchFlags::NEEDS_LETTER, !is_real_letter);
    flags.set(MatchFlags::READS_DIGIT, source.is_ascii_digit());
    flags.set(MatchFlags::HAS_NATIVE_LETTER, is_real_letter && !is_foreign);
    flags.set(MatchFlags::HAS_FOREIGN_LETTER, is_real_letter && is_foreign);
    flags.set(MatchFlags::HAS_NON_ASCII_LETTER, source == target && !source.is_ascii());
    flags
}
