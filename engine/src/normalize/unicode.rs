//! Unicode properties of single characters. The lookups are slow, so the character table caches their results.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use icu_casemap::CaseMapper;
use icu_normalizer::DecomposingNormalizerBorrowed as Decomposer;
use icu_normalizer::properties::{CanonicalCombiningClassMap, CanonicalDecomposition, Decomposed};
use icu_properties::props::{
    BinaryProperty, DefaultIgnorableCodePoint, EnumeratedProperty, GeneralCategory, GeneralCategoryGroup,
    HangulSyllableType, Script, VariationSelector, WhiteSpace,
};
use icu_properties::script::ScriptWithExtensions;

use super::cluster::{DecomposedChar, IOTA_SUBSCRIPT};
use super::form::{FormOptions, Purpose};
use super::strokes::remove_stroke;
use crate::Ignore;

const ACCENTED_SCRIPTS: [Script; 3] = [Script::Latin, Script::Greek, Script::Cyrillic];
const UNSPACED_SCRIPTS: [Script; 7] =
    [Script::Han, Script::Hiragana, Script::Katakana, Script::Thai, Script::Lao, Script::Khmer, Script::Myanmar];
const KANA_VOICING_MARKS: [char; 2] = ['\u{3099}', '\u{309A}'];

/// Unassigned and private-use characters normalize to themselves and attach to nothing.
pub(crate) fn is_unassigned(c: char) -> bool {
    matches!(GeneralCategory::for_char(c), GeneralCategory::Unassigned | GeneralCategory::PrivateUse)
        && !DefaultIgnorableCodePoint::for_char(c)
}

pub(crate) fn is_letter(c: char) -> bool {
    GeneralCategoryGroup::Letter.contains(GeneralCategory::for_char(c))
}

/// Whether `c` has general category M and is not a variation selector.
pub(crate) fn is_mark(c: char) -> bool {
    GeneralCategoryGroup::Mark.contains(GeneralCategory::for_char(c)) && !VariationSelector::for_char(c)
}

/// Whether `mark` leaves `base` intact, because `base` is not a letter or `mark` belongs to other scripts.
pub(crate) fn is_foreign_mark(base: char, mark: char) -> bool {
    let scripts = ScriptWithExtensions::new();
    let is_shared = |script| matches!(script, Script::Inherited | Script::Common) || scripts.has_script(base, script);
    !is_letter(base) || !scripts.get_script_extensions_val(mark).iter().any(is_shared)
}

/// Whether `c` belongs to a script that is written without spaces.
pub(crate) fn is_unspaced(c: char) -> bool {
    match Script::for_char(c) {
        Script::Common | Script::Inherited => ScriptWithExtensions::new()
            .get_script_extensions_val(c)
            .iter()
            .all(|script| UNSPACED_SCRIPTS.contains(&script)),
        script => UNSPACED_SCRIPTS.contains(&script),
    }
}

/// Whether `c` is a letter, mark or digit of a script that is written with spaces, or `_`.
pub(crate) fn is_word(c: char) -> bool {
    let is_digit = GeneralCategory::for_char(c) == GeneralCategory::DecimalNumber;
    c == '_' || (is_letter(c) || is_mark(c) || is_digit) && !is_unspaced(c)
}

/// The ASCII form of a typographic apostrophe, quotation mark, hyphen or no-break space. Any other `c` is unchanged.
#[inline]
pub(crate) fn to_ascii_punctuation(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201B}' | '\u{2039}' | '\u{203A}' | '\u{2BC}' => '\'',
        '\u{201C}'..='\u{201F}' | '\u{AB}' | '\u{BB}' => '"',
        '\u{2010}' | '\u{2011}' => '-',
        '\u{A0}' | '\u{2007}' | '\u{202F}' => ' ',
        _ => c,
    }
}

/// The full decomposition of `c`, after every mapping that needs no context. Empty if `c` is ignored.
pub(super) fn decompose(c: char, options: FormOptions) -> Vec<DecomposedChar> {
    if options.ignores(Ignore::INVISIBLE) && DefaultIgnorableCodePoint::for_char(c) {
        return Vec::new();
    }
    let decomposer = if options.ignores(Ignore::WIDTH) { Decomposer::new_nfkd() } else { Decomposer::new_nfd() };
    let map_char = |c: char| {
        let c = if options.purpose == Purpose::Text { to_ascii_punctuation(c) } else { c };
        let c = match c {
            _ if options.ignores(Ignore::SPACING) && WhiteSpace::for_char(c) => ' ',
            _ if options.ignores(Ignore::ACCENTS) => remove_stroke(c),
            _ => c,
        };
        // The iota subscript case-folds to a letter, which must happen after canonical reordering.
        let keeps_case = !options.folds_case || c == IOTA_SUBSCRIPT;
        if keeps_case { c.to_string() } else { CaseMapper::new().fold_string(c.encode_utf8(&mut [0; 4])).into_owned() }
    };
    let mut text = c.to_string();
    loop {
        let mapped: String = decomposer.normalize(&text).chars().map(map_char).collect();
        if mapped == text {
            return text.chars().map(|c| classify_part(c, options)).collect();
        }
        text = mapped;
    }
}

fn classify_part(c: char, options: FormOptions) -> DecomposedChar {
    let (combining_class, script) = (get_combining_class(c), Script::for_char(c));
    let folds_to_letter = c == IOTA_SUBSCRIPT && options.folds_case;
    let is_accent_or_base = match combining_class {
        0 => is_letter(c) && ACCENTED_SCRIPTS.contains(&script),
        _ if folds_to_letter || KANA_VOICING_MARKS.contains(&c) => false,
        _ => script == Script::Inherited || ACCENTED_SCRIPTS.contains(&script),
    };
    DecomposedChar { c, combining_class, ignores_accents: is_accent_or_base && options.ignores(Ignore::ACCENTS) }
}

fn get_combining_class(c: char) -> u8 {
    CanonicalCombiningClassMap::new().get_u8(c)
}

/// The `(second, first)` pairs that are adjacent in some canonical decomposition and whose second is a starter, as in
/// two-part Indic vowels.
static COMPOSING_STARTER_PAIRS: LazyLock<BTreeSet<(char, char)>> = LazyLock::new(|| {
    let composites = ('\0'..'\u{AC00}').chain('\u{E000}'..'\u{20000}');
    let composites =
        composites.filter(|&c| matches!(CanonicalDecomposition::new().decompose(c), Decomposed::Expansion(..)));
    let mut pairs = BTreeSet::new();
    for composite in composites {
        let parts: Vec<char> = Decomposer::new_nfd().normalize_iter([composite].into_iter()).collect();
        pairs.extend(
            parts.windows(2).map(|pair| (pair[1], pair[0])).filter(|&(second, _)| get_combining_class(second) == 0),
        );
    }
    pairs
});

/// Whether the starter `second` is part of one character or one Hangul syllable with `first`.
pub(super) fn composes_with(first: char, second: char) -> bool {
    match HangulSyllableType::for_char(second) {
        HangulSyllableType::VowelJamo => HangulSyllableType::for_char(first) == HangulSyllableType::LeadingJamo,
        HangulSyllableType::TrailingJamo => HangulSyllableType::for_char(first) == HangulSyllableType::VowelJamo,
        _ => COMPOSING_STARTER_PAIRS.contains(&(second, first)),
    }
}

/// Whether [`composes_with`] holds for `second` and some first character.
pub(super) fn may_compose(second: char) -> bool {
    matches!(HangulSyllableType::for_char(second), HangulSyllableType::VowelJamo | HangulSyllableType::TrailingJamo)
        || COMPOSING_STARTER_PAIRS.range((second, '\0')..=(second, char::MAX)).next().is_some()
}
