//! The manual's rules for characters, in terms of whole-string Unicode operations. It shares no code with the engine.

use std::collections::HashSet;
use std::sync::LazyLock;

use acor_protocol::{Ignore, Options};
use icu_casemap::CaseMapper;
use icu_normalizer::properties::CanonicalCombiningClassMap;
use icu_normalizer::{ComposingNormalizerBorrowed as Composer, DecomposingNormalizerBorrowed as Decomposer};
use icu_properties::props::{
    BinaryProperty, DefaultIgnorableCodePoint, EnumeratedProperty, GeneralCategory, GeneralCategoryGroup,
    HangulSyllableType, Script, VariationSelector,
};
use icu_properties::script::ScriptWithExtensions;

/// The letters with strokes that the tests use.
const STROKED: [(char, char); 9] =
    [('ł', 'l'), ('Ł', 'L'), ('đ', 'd'), ('ø', 'o'), ('Ø', 'O'), ('ı', 'i'), ('Ⱦ', 'T'), ('ⱦ', 't'), ('ґ', 'г')];

static PARTS_OF_ONE_CHARACTER: LazyLock<HashSet<(char, char)>> = LazyLock::new(|| {
    let list_adjacent_parts = |c: char| {
        let parts: Vec<_> = decompose(&c.to_string(), Options::default()).chars().collect();
        (1..parts.len()).map(move |at| (parts[at - 1], parts[at]))
    };
    ('\0'..'\u{20000}').flat_map(list_adjacent_parts).collect()
});

fn get_combining_class(c: char) -> u8 {
    CanonicalCombiningClassMap::new().get_u8(c)
}

fn decompose(text: &str, options: Options) -> String {
    let is_wide = options.ignored().contains(Ignore::WIDTH);
    if is_wide { Decomposer::new_nfkd() } else { Decomposer::new_nfd() }.normalize(text).into_owned()
}

pub fn is_invisible(c: char, options: Options) -> bool {
    options.ignored().contains(Ignore::INVISIBLE) && DefaultIgnorableCodePoint::for_char(c)
}

/// The form that decides which keywords are one entry.
pub fn fold(text: &str, options: Options) -> String {
    let folds_case = matches!(options, Options::CaseInsensitive(_));
    if text.is_ascii() && !options.ignored().contains(Ignore::SPACING) {
        return if folds_case { text.to_ascii_lowercase() } else { text.into() };
    }
    let mut text = decompose(&text.replace(|c| is_invisible(c, options), ""), options);
    if folds_case {
        text = decompose(&CaseMapper::new().fold_string(&text), options);
        text = decompose(&CaseMapper::new().fold_string(&text), options);
    }

    let is_european = |c| [Script::Latin, Script::Greek, Script::Cyrillic].contains(&Script::for_char(c));
    let ignores_accents = options.ignored().contains(Ignore::ACCENTS);
    let (mut kept, mut base, mut has_mark_above) = (String::new(), '\0', false);
    for mut c in text.chars() {
        if ignores_accents {
            c = STROKED.iter().find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
        }
        if options.ignored().contains(Ignore::SPACING) && c.is_whitespace() {
            c = ' ';
            if kept.ends_with(' ') {
                continue;
            }
        }
        if get_combining_class(c) == 0 {
            (base, has_mark_above) = (c, false);
        } else {
            let is_accent =
                (is_european(c) || Script::for_char(c) == Script::Inherited) && !"\u{3099}\u{309A}".contains(c);
            let is_short_i = "иИ".contains(base) && c == '\u{306}' && !has_mark_above;
            let is_dot_on_i = folds_case && base == 'i' && c == '\u{307}' && !has_mark_above;
            if is_dot_on_i || ignores_accents && is_accent && is_european(base) && base.is_alphabetic() && !is_short_i {
                continue;
            }
            has_mark_above |= get_combining_class(c) == 230;
        }
        kept.push(c);
    }
    Composer::new_nfc().normalize(&kept).into_owned()
}

/// Whether a match may start or end between two visible characters. `None` is an invalid UTF-8 byte or an end of the text.
pub fn is_edge(left: Option<char>, right: Option<char>, options: Options) -> bool {
    let Some(right) = right else { return true };
    let first = decompose(&right.to_string(), options).chars().next().unwrap_or(right);
    let Some(left) = left else { return get_combining_class(first) == 0 };
    let last = decompose(&left.to_string(), options).chars().last().unwrap_or(left);
    let is_in_syllable = matches!(
        (HangulSyllableType::for_char(last), HangulSyllableType::for_char(first)),
        (HangulSyllableType::LeadingJamo, HangulSyllableType::VowelJamo)
            | (HangulSyllableType::VowelJamo, HangulSyllableType::TrailingJamo)
    );
    let is_in_character = PARTS_OF_ONE_CHARACTER.contains(&(last, first));
    let is_in_gap = options.ignored().contains(Ignore::SPACING) && last.is_whitespace() && first.is_whitespace();
    get_combining_class(first) == 0 && !is_in_syllable && !is_in_character && !is_in_gap
}

/// The ASCII form of typographic punctuation.
pub fn to_ascii(c: char) -> char {
    let classes = [("‘’‚‛‹›ʼ", '\''), ("“”„‟«»", '"'), ("\u{2010}\u{2011}", '-'), ("\u{A0}\u{2007}\u{202F}", ' ')];
    classes.iter().find(|class| class.0.contains(c)).map_or(c, |class| class.1)
}

fn has_category(c: char, group: GeneralCategoryGroup) -> bool {
    group.contains(GeneralCategory::for_char(c))
}

/// General category M, without variation selectors.
pub fn is_mark(c: char) -> bool {
    has_category(c, GeneralCategoryGroup::Mark) && !VariationSelector::for_char(c)
}

/// Whether `mark` is on something that is no letter, or is of another script than its letter.
pub fn is_foreign_mark(base: char, mark: char) -> bool {
    let list_scripts = |c| ScriptWithExtensions::new().get_script_extensions_val(c).iter().collect::<Vec<_>>();
    let (base_scripts, mark_scripts) = (list_scripts(base), list_scripts(mark));
    let has_script = mark_scripts != [Script::Inherited] && mark_scripts != [Script::Common];
    !has_category(base, GeneralCategoryGroup::Letter)
        || has_script && !mark_scripts.iter().any(|script| base_scripts.contains(script))
}

/// Whether `c` is a word character as it is written.
pub fn is_word(c: char) -> bool {
    use Script as S;
    let unspaced = [S::Han, S::Hiragana, S::Katakana, S::Thai, S::Lao, S::Khmer, S::Myanmar];
    let kinds = [GeneralCategoryGroup::Letter, GeneralCategoryGroup::Mark, GeneralCategoryGroup::DecimalNumber];
    let is_excepted =
        unspaced.contains(&Script::for_char(c)) || "ーｰﾞ\u{3099}\u{309A}".contains(c) || VariationSelector::for_char(c);
    c == '_' || kinds.iter().any(|&kind| has_category(c, kind)) && !is_excepted
}

/// The word character that `c` is or counts as.
pub fn to_word_char(c: char, options: Options) -> Option<char> {
    if is_word(c) {
        return Some(c);
    }
    let folded = fold(&c.to_string(), options);
    let is_raised_or_lowered = "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉".contains(c);
    let is_sign = folded.chars().count() > 1 && !has_category(c, GeneralCategoryGroup::Number);
    folded.chars().next().filter(|_| folded.chars().all(is_word) && !is_raised_or_lowered && !is_sign)
}

/// Whether one of two word characters is Hangul and the other is of another script.
pub fn is_hangul_change(left: char, right: char) -> bool {
    let has_script = |c: char| c != '_' && !is_mark(c);
    let is_hangul = |c| Script::for_char(c) == Script::Hangul;
    has_script(left) && has_script(right) && is_hangul(left) != is_hangul(right)
}

/// The length of the ECMA-48 sequence at the start of `text`.
pub fn get_escape_len(text: &[u8]) -> Option<usize> {
    let (introducer_len, middle, last) = match text {
        [0x1B, b'[', ..] => (2, 0x20..=0x3F, 0x40..=0x7E),
        [0x1B, ..] => (1, 0x20..=0x2F, 0x30..=0x7E),
        _ => return None,
    };
    let len = introducer_len + text[introducer_len..].iter().take_while(|byte| middle.contains(*byte)).count();
    last.contains(text.get(len)?).then_some(len + 1)
}

/// The length of the color sequence at the start of `text`.
pub fn get_color_len(text: &[u8]) -> Option<usize> {
    get_escape_len(text).filter(|&len| match &text[1..len] {
        [b'[', parameters @ .., b'm'] => parameters.iter().all(|byte| b"0123456789:;".contains(byte)),
        sequence => sequence == b"[K",
    })
}

/// The number of characters of the flag at the start of `chars`: two regional indicators, or a subdivision flag.
pub fn get_flag_len(chars: &[Option<char>]) -> Option<usize> {
    match chars {
        [Some('🇦'..='🇿'), Some('🇦'..='🇿'), ..] => Some(2),
        [Some('🏴'), rest @ ..] => {
            let tag_count = rest.iter().take_while(|c| matches!(c, Some('\u{E0020}'..='\u{E007E}'))).count();
            ((1..=7).contains(&tag_count) && rest.get(tag_count) == Some(&Some('\u{E007F}'))).then_some(tag_count + 2)
        }
        _ => None,
    }
}
