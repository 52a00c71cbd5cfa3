//! Word boundaries, which are decided on the original text.

use icu_properties::props::{EnumeratedProperty, GeneralCategory, GeneralCategoryGroup, Script};

use super::{NormalForm, OriginalOffsets, sequences, unicode};

/// The number of consecutive joiners that a word continues across. It bounds the work per occurrence.
const MAX_JOINER_COUNT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordClass {
    NonWord,
    /// A soft hyphen, ZWJ or ZWNJ: part of a word if word characters surround it.
    Joiner,
    /// Korean attaches particles to foreign words and numbers, so a change to or from Hangul is a boundary.
    Hangul,
    /// A mark or `_`: continues a word of any script.
    Neutral,
    OtherScript,
}

impl WordClass {
    /// The class of `c`, whose normalized form is `normalized`.
    pub fn new(c: char, normalized: &str) -> Self {
        let is_superscript_or_subscript = matches!(c, '²' | '³' | '¹' | '\u{2070}'..='\u{208E}');
        // A symbol that expands to several letters, such as `™` or `㎏`, is a sign and not part of a word.
        let is_sign =
            normalized.chars().count() > 1 && !GeneralCategoryGroup::Number.contains(GeneralCategory::for_char(c));
        let folds_to_word = !is_superscript_or_subscript && !is_sign && normalized.chars().all(unicode::is_word);
        let representative = normalized.chars().next().filter(|_| folds_to_word && !unicode::is_word(c)).unwrap_or(c);
        match representative {
            '\u{AD}' | '\u{200C}' | '\u{200D}' => Self::Joiner,
            c if !unicode::is_word(c) => Self::NonWord,
            c if c == '_' || unicode::is_mark(c) => Self::Neutral,
            c if Script::for_char(c) == Script::Hangul => Self::Hangul,
            _ => Self::OtherScript,
        }
    }
}

#[inline(always)]
fn is_ascii_word(byte: u8) -> bool {
    static IS_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    IS_WORD[usize::from(byte)]
}

impl NormalForm {
    /// Whether `offsets` is a word boundary of the original `text`, which holds unless one word covers both sides.
    #[inline(always)]
    pub fn is_word_boundary(&self, text: &[u8], offsets: OriginalOffsets) -> bool {
        let (Some(&left), Some(&right)) = (text.get(offsets.before.wrapping_sub(1)), text.get(offsets.after)) else {
            return true;
        };
        if !(left | right).is_ascii() {
            return self.is_binary() || self.is_unicode_word_boundary(text, offsets);
        }
        if !(is_ascii_word(left) & is_ascii_word(right)) {
            return true;
        }
        // No escape sequence has a lower-case letter before its final byte.
        let is_plain = offsets.before == offsets.after
            && text.get(offsets.before.wrapping_sub(2)).is_some_and(u8::is_ascii_lowercase);
        !is_plain && !self.is_binary() && is_separated(text, offsets)
    }

    #[inline(never)]
    fn is_unicode_word_boundary(&self, text: &[u8], offsets: OriginalOffsets) -> bool {
        let (mut left_end, mut right_start) = (offsets.before, offsets.after);
        let right = (0..=MAX_JOINER_COUNT)
            .map_while(|_| self.get_first_char(&text[right_start..]).inspect(|next| right_start += next.c.len_utf8()))
            .map(|next| next.word_class())
            .find(|&class| class != WordClass::Joiner);
        let Some(right) = right.filter(|&class| class != WordClass::NonWord) else { return true };
        let left = (0..=MAX_JOINER_COUNT)
            .map_while(|_| self.get_last_char(&text[..left_end]).inspect(|last| left_end -= last.c.len_utf8()))
            .map(|last| last.word_class())
            .find(|&class| class != WordClass::Joiner);
        match (left.unwrap_or(WordClass::NonWord), right) {
            (WordClass::NonWord, _)
            | (WordClass::Hangul, WordClass::OtherScript)
            | (WordClass::OtherScript, WordClass::Hangul) => true,
            _ => is_separated(text, offsets),
        }
    }

    /// Whether `c` is a word character, or normalizes to one.
    pub fn is_word_char(&self, c: char) -> bool {
        !matches!(self.chars.get(c).word_class(), WordClass::NonWord | WordClass::Joiner)
    }

    /// Whether `c` can be part of a label of a host name.
    pub fn is_label_char(&self, c: char) -> bool {
        (c.is_ascii() || !self.is_binary())
            && matches!(self.chars.get(c).word_class(), WordClass::Neutral | WordClass::OtherScript)
    }
}

#[inline]
fn is_separated(text: &[u8], offsets: OriginalOffsets) -> bool {
    offsets.before != offsets.after && offsets.separates_words
        || sequences::ends_with_escape_sequence(&text[..offsets.before])
}
