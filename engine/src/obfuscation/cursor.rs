//! Random access to the tokens around a candidate, and the word boundaries between them.

use icu_properties::props::Script;

use super::char_table::CharClass;
use super::tokenizer::{Token, Tokenizer};
use crate::normalize::utf8::decode_last;

/// Tokens that a match may span. It bounds the memory for a stretched run to 64 MiB.
pub(super) const MAX_MATCH_TOKENS: usize = 1 << 20;
/// Tokens needed before a start: enough to tell whether it is inside a run of three.
const CONTEXT_TOKENS: usize = 2;
/// Soft hyphen, ZWNJ and ZWJ, which do not separate words.
const JOINERS: [char; 3] = ['\u{AD}', '\u{200C}', '\u{200D}'];
/// Joiners that a word boundary test looks past.
const MAX_JOINERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Start,
    End,
}

pub(super) struct TokenCursor<'a> {
    pub tokenizer: Tokenizer<'a>,
    /// The index of the token at which matches start.
    pub start_index: usize,
    /// Set when a walk needs text that has not arrived.
    pub is_undecided: bool,
    /// The number of tokens that a walk needed, if that exceeded [`MAX_MATCH_TOKENS`].
    pub refused_len: usize,
}

impl<'a> TokenCursor<'a> {
    pub fn new(tokenizer: Tokenizer<'a>) -> Self {
        Self { tokenizer, start_index: 0, is_undecided: false, refused_len: 0 }
    }

    /// Moves forward to the token that starts at `offset`, and returns whether there is one. `may_skip` says that no
    /// escape sequence precedes `offset`, so that the text before it need not be decoded.
    #[inline]
    pub fn seek(&mut self, offset: usize, may_skip: bool) -> bool {
        if may_skip && let Some(context_start) = self.find_context_start(offset) {
            self.tokenizer.restart(context_start);
            self.start_index = 0;
        }
        while let Some(token) = self.get_token(self.start_index) {
            if token.start >= offset {
                return token.start == offset && !token.class.contains(CharClass::CONTINUATION);
            }
            self.start_index += 1;
        }
        false
    }

    /// An offset past the decoded text from which decoding gives the right context for `offset`.
    #[inline]
    fn find_context_start(&self, offset: usize) -> Option<usize> {
        let mut undecoded = self.tokenizer.text.get(self.tokenizer.offset..offset)?;
        let mut token_count = 0;
        while token_count < CONTEXT_TOKENS {
            let c = decode_last(undecoded);
            undecoded = &undecoded[..undecoded.len().checked_sub(c.map_or(1, char::len_utf8))?];
            token_count += usize::from(c.is_some_and(|c| c.is_ascii() || self.tokenizer.is_plain_letter(c)));
        }
        (!undecoded.is_empty()).then(|| self.tokenizer.offset + undecoded.len())
    }

    /// The tokens that have been decoded. The last may still gain marks.
    #[inline(always)]
    pub fn tokens(&self) -> &[Token] {
        &self.tokenizer.buffer.tokens
    }

    /// The token at `index` with all its marks, or `None` past the end of the text.
    #[inline(always)]
    pub fn get_token(&mut self, index: usize) -> Option<Token> {
        if index + 1 >= self.tokens().len() && !self.decode_through(index) {
            return None;
        }
        Some(self.tokens()[index])
    }

    fn decode_through(&mut self, index: usize) -> bool {
        if index > self.start_index + MAX_MATCH_TOKENS {
            self.refused_len = index - self.start_index;
            return false;
        }
        while index + 1 >= self.tokens().len() {
            if !self.tokenizer.decode_char() {
                self.is_undecided |= !self.tokenizer.is_complete;
                return self.tokenizer.is_complete && index < self.tokens().len();
            }
        }
        true
    }

    /// The token outside a match whose first or last token is at `index`, unless a word boundary is forced there.
    pub fn get_neighbor(&mut self, mut index: usize, side: Side) -> Option<Token> {
        for _ in 0..=MAX_JOINERS {
            let neighbor_index = if side == Side::Start { index.checked_sub(1)? } else { index + 1 };
            let neighbor = self.get_token(neighbor_index)?;
            if self.tokens()[index.max(neighbor_index)].class.contains(CharClass::AFTER_BOUNDARY) {
                return None;
            }
            if !JOINERS.contains(&neighbor.info.label) {
                return Some(neighbor);
            }
            index = neighbor_index;
        }
        None
    }
}

/// The first or last token of a match, and the token beside it.
#[derive(Clone, Copy)]
pub(super) struct MatchEdge {
    pub inner: Token,
    /// Whether `inner` is read as a letter, which makes a symbol a word character.
    pub is_letter: bool,
    pub outer: Option<Token>,
}

impl MatchEdge {
    #[inline]
    pub fn is_word_boundary(&self, ignores_separators: bool, reads_digit: bool) -> bool {
        let Self { inner, is_letter, outer: Some(outer) } = *self else { return true };
        let is_word =
            |token: Token| token.class.contains(CharClass::WORD) && !(ignores_separators && token.info.label == '_');
        let is_digit = |token: Token| token.class.contains(CharClass::DIGIT);
        let changes_to_hangul = |from: Token, to: Token| {
            to.info.script == Script::Hangul && from.info.script != Script::Hangul && from.info.label != '_'
        };
        let is_inner_word = is_word(inner) || is_letter && inner.class.contains(CharClass::SEPARATOR);
        let is_padding_digit = ignores_separators && is_digit(outer) && !reads_digit && !is_digit(inner);
        !is_inner_word
            || !is_word(outer)
            || is_padding_digit
            || changes_to_hangul(inner, outer)
            || changes_to_hangul(outer, inner)
    }

    /// Whether the word continues outside the match in the script of `inner`.
    pub fn continues_script(&self) -> bool {
        self.outer.is_some_and(|it| it.class.contains(CharClass::LETTER) && it.info.script == self.inner.info.script)
    }
}
