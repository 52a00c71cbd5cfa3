//! Rejects most of the non-ASCII candidates, which in Russian or Chinese text are all the letters.
//!
//! Characters that can be read as one another share a [`FilterCode`]. A Bloom filter holds the first few codes of each
//! keyword, without its separators and marks.

use super::char_table::{CharClass, CharInfo, CharTable};
use super::prefix_filter::{KEYWORD, PREFIX, PrefixFilter};
use super::readings::Reading;
use super::tokenizer::{TATWEEL, Token};
use crate::AllocationSizeFn;
use crate::normalize::unicode::is_letter;
use crate::normalize::utf8::decode_first;

/// Codes in the longest prefix: one machine word.
const MAX_PREFIX_LEN: usize = 4;
/// Characters examined for one candidate, which bounds the work on a run of separators or marks.
const MAX_EXAMINED_CHARS: usize = 12;
/// A precomposed Hangul syllable has one of this many final consonants, counting none.
const HANGUL_FINAL_COUNT: u32 = 28;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FilterCode(u16);

impl FilterCode {
    /// A character whose readings have different codes.
    pub const IRREGULAR: Self = Self(0);
    /// A separator or a mark.
    pub const SKIPPED: Self = Self(1);

    /// The code of the keyword character `label`, which has these `readings`.
    pub fn of_label(label: char, readings: &[Reading]) -> Self {
        if !is_letter(label) && !label.is_numeric() {
            return Self::SKIPPED;
        }
        let letters = readings.iter().map(|reading| reading.label).filter(|&c| is_letter(c) && !label.is_numeric());
        let code = match letters.min().unwrap_or(label) {
            // A separate jamo may add the final consonant.
            c @ '가'..='힣' => u32::from(c) - (u32::from(c) - u32::from('가')) % HANGUL_FINAL_COUNT,
            c => c.to_ascii_lowercase().into(),
        };
        Self((code as u16).max(2))
    }

    /// The code of a text character that normalizes to `infos`, whose first has other readings with `reading_codes`.
    pub fn of_text(infos: &[CharInfo], mut reading_codes: impl Iterator<Item = Self>) -> Self {
        let [first, rest @ ..] = infos else { return Self::SKIPPED };
        let is_skipped_mark = |info: &CharInfo| info.class.contains(CharClass::MARK) && !is_letter(info.label);
        let changes_with_context = matches!(first.label, TATWEEL | '\u{1100}'..='\u{11FF}' | '\u{1B}');
        let is_regular = if first.class.contains(CharClass::MARK) {
            is_skipped_mark(first)
        } else {
            // `™` is a separator that normalizes to letters.
            first.class.contains(CharClass::SEPARATOR) == (first.keyword_code == Self::SKIPPED)
                && reading_codes.all(|code| code == first.keyword_code)
        };
        if is_regular && !changes_with_context && rest.iter().all(is_skipped_mark) {
            first.keyword_code
        } else {
            Self::IRREGULAR
        }
    }
}

pub(super) struct UnicodePrefilter(PrefixFilter);

impl UnicodePrefilter {
    pub fn new(keyword_count: usize) -> Self {
        Self(PrefixFilter::new(keyword_count.div_ceil(2)))
    }

    pub fn insert_keyword(&mut self, tokens: &[Token]) {
        let codes = tokens.iter().map(|token| token.info.keyword_code).filter(|&code| code != FilterCode::SKIPPED);
        let mut prefix = 0;
        for code in codes.take(MAX_PREFIX_LEN) {
            prefix = prefix << 16 | u64::from(code.0);
            self.0.insert(prefix.into(), PREFIX);
        }
        self.0.insert(prefix.into(), KEYWORD);
    }

    /// Whether an occurrence may start at the first character of `text`.
    #[inline]
    pub fn is_candidate(&self, table: &CharTable, mut text: &[u8]) -> bool {
        let mut prefix = 0u64;
        for _ in 0..MAX_EXAMINED_CHARS {
            let Some(c) = decode_first(text) else { return true };
            text = &text[c.len_utf8()..];
            let code = table.get_infos(c).first().map_or(FilterCode::SKIPPED, |info| info.text_code);
            // The prefix so far is in the filter, and a run or an irregular character may continue it in any way.
            if code == FilterCode::IRREGULAR || code.0 == prefix as u16 || code == FilterCode::SKIPPED && prefix == 0 {
                return true;
            }
            if code != FilterCode::SKIPPED {
                prefix = prefix << 16 | u64::from(code.0);
                let properties = self.0.get_properties(prefix.into());
                if properties & (PREFIX | KEYWORD) != PREFIX || prefix >> (16 * (MAX_PREFIX_LEN - 1)) != 0 {
                    return properties & PREFIX != 0;
                }
            }
        }
        true
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.0.heap_bytes(allocation_size)
    }
}
