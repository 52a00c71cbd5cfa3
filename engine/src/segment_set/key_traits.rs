//! Summarizes a segment's entries, so that a scan can skip the rules that none of them needs.

use crate::normalize::NormalForm;
use crate::normalize::unicode::to_ascii_punctuation;
use crate::storage::Entry;

pub(super) const DOTLESS_I: char = 'ı';

bitflags::bitflags! {
    /// Each flag is set if it holds for at least one record.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct KeyTraits: u16 {
        /// The record has flags, or is a tombstone.
        const CONDITIONAL = 1;
        const ALLOW = 1 << 1;
        const HOSTNAME = 1 << 2;
        /// The key has an apostrophe or a quotation mark, ASCII or typographic.
        const QUOTE = 1 << 3;
        /// The key has a character that the text may spell differently, and so needs an alias.
        const ALIAS = 1 << 4;
        /// The key may end with a foreign mark, and so have the same span as one of its prefixes.
        const TRAILING_MARK = 1 << 5;
        /// The dictionary has obfuscation options, so two sources can find one occurrence.
        const OBFUSCATION = 1 << 6;
        /// It is an ALLOW entry that can match inside a word, which it does under any filter.
        const SUBSTRING_ALLOW = 1 << 7;
        const EXACT = 1 << 8;
        /// The scan's filter requires both word boundaries. Only a scan's plan has this flag.
        const WHOLE_WORD_FILTER = 1 << 9;
    }
}

pub(super) fn can_match_substring(entry: Entry<'_>) -> bool {
    !(entry.whole_word() || entry.hostname() || entry.is_tombstone())
}

impl KeyTraits {
    /// The hits of a segment with one of these flags are not in their final order, or not distinct.
    pub const NEEDS_MERGE: Self = Self::TRAILING_MARK.union(Self::OBFUSCATION);

    #[inline]
    pub(super) fn from_entry(entry: Entry<'_>, form: &NormalForm) -> Self {
        let (mut traits, key) = (Self::empty(), entry.key());
        if !entry.is_unconditional() {
            traits |= Self::CONDITIONAL;
            traits.set(Self::EXACT, entry.exact());
            traits.set(Self::HOSTNAME, entry.hostname());
            traits.set(Self::SUBSTRING_ALLOW, entry.allow() && can_match_substring(entry));
        }
        // The first bytes of `'`, `"`, `ı` and the typographic punctuation.
        let may_be_special = |byte: &u8| matches!(byte, b'\'' | b'"' | 0xC2 | 0xC4 | 0xCA | 0xE2);
        if form.is_binary() {
            return traits;
        }
        if key.iter().any(may_be_special) {
            for c in bstr::ByteSlice::chars(key) {
                let ascii = to_ascii_punctuation(c);
                traits |= if matches!(ascii, '\'' | '"') { Self::QUOTE } else { Self::empty() };
                traits |= if ascii != c || c == DOTLESS_I { Self::ALIAS } else { Self::empty() };
            }
        }
        traits.set(Self::TRAILING_MARK, form.may_end_with_foreign_mark(key));
        traits
    }
}
