//! Splits a text into tokens, each a base character with its marks. It decodes only the parts that a walk reads.

use icu_normalizer::properties::CanonicalComposition;
use icu_properties::props::Script;

use super::char_table::{CharClass, CharInfo, CharTable, INVALID_BYTE};
use crate::Ignore;
use crate::normalize::{sequences, unicode, utf8};

/// Marks kept for one base character. Further ones only extend its span. UAX #15 allows real text 30.
const MAX_MARKS: u8 = 32;
pub(super) const ESCAPE: u8 = 0x1B;
/// Longer than any escape sequence that normalization recognizes.
const MAX_ESCAPE_BYTES: usize = 128;
pub(super) const TATWEEL: char = '\u{640}';
const ZERO_WIDTH_SPACE: char = '\u{200B}';
pub(super) const BLANK_FILLERS: [char; 3] = ['\u{2800}', '\u{3164}', '\u{FFA0}'];
/// In these scripts a word is still readable, and the same word, with other marks.
const OPTIONAL_MARK_SCRIPTS: [Script; 6] =
    [Script::Arabic, Script::Hebrew, Script::Syriac, Script::Cyrillic, Script::Han, Script::Hangul];

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub info: &'static CharInfo,
    /// Offsets in the original text.
    pub start: usize,
    pub end: usize,
    /// A hash of the marks that a keyword must have too. The tokens of a stretched run have equal ones.
    pub required_marks_hash: u16,
    pub class: CharClass,
    first_mark: u32,
    mark_count: u8,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub label: char,
    combining_class: u8,
    /// Whether the keyword may lack it.
    pub is_optional: bool,
    /// Whether the keyword may lack it on its last character.
    pub is_optional_at_end: bool,
}

#[derive(Default)]
pub(super) struct TokenBuffer {
    pub tokens: Vec<Token>,
    marks: Vec<Mark>,
}

impl TokenBuffer {
    #[inline]
    pub fn get_marks(&self, token: &Token) -> &[Mark] {
        &self.marks[token.first_mark as usize..][..token.mark_count.into()]
    }
}

impl Token {
    #[inline]
    pub fn has_marks(&self) -> bool {
        self.mark_count > 0
    }

    #[inline]
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.info.label == other.info.label && self.required_marks_hash == other.required_marks_hash
    }
}

pub(super) struct Tokenizer<'a> {
    table: &'static CharTable,
    options: Ignore,
    pub text: &'a [u8],
    pub is_complete: bool,
    /// The next byte to decode.
    pub offset: usize,
    /// An offset that is known not to be inside a flag.
    pub grapheme_boundary: usize,
    /// Class bits for the next token.
    pending_class: CharClass,
    /// An escape sequence may end before this offset.
    escape_limit: usize,
    pub buffer: &'a mut TokenBuffer,
}

impl<'a> Tokenizer<'a> {
    pub fn new(
        table: &'static CharTable,
        options: Ignore,
        text: &'a [u8],
        is_complete: bool,
        buffer: &'a mut TokenBuffer,
    ) -> Self {
        let pending_class = CharClass::empty();
        let mut tokenizer = Self {
            table,
            options,
            text,
            is_complete,
            offset: 0,
            grapheme_boundary: 0,
            pending_class,
            escape_limit: 0,
            buffer,
        };
        tokenizer.restart(0);
        tokenizer
    }

    /// Drops all tokens, and continues at `offset`.
    #[inline]
    pub fn restart(&mut self, offset: usize) {
        (self.offset, self.pending_class, self.escape_limit) = (offset, CharClass::empty(), 0);
        self.buffer.tokens.clear();
        self.buffer.marks.clear();
    }

    /// Whether `c` is a letter that starts a token whatever precedes it.
    #[inline]
    pub fn is_plain_letter(&self, c: char) -> bool {
        let classes = CharClass::LETTER | CharClass::CONJOINING_JAMO;
        c != TATWEEL && self.table.get_infos(c).first().is_some_and(|info| info.class & classes == CharClass::LETTER)
    }

    /// Decodes one character. Returns `false` at the end of the text, or where the rest of it could change the result.
    #[inline(always)]
    pub fn decode_char(&mut self) -> bool {
        let Some(&byte) = self.text.get(self.offset) else { return false };
        if self.offset < self.escape_limit && sequences::ends_with_escape_sequence(&self.text[..self.offset]) {
            self.pending_class |= CharClass::AFTER_BOUNDARY;
        }
        match self.table.ascii.get(usize::from(byte)) {
            Some(info) if byte != ESCAPE => {
                self.push_base(info, 1);
                self.offset += 1;
                true
            }
            Some(info) => self.decode_escape(info),
            None => self.decode_non_ascii(),
        }
    }

    #[inline(always)]
    fn push_base(&mut self, info: &'static CharInfo, len: usize) {
        let (start, end) = (self.offset, self.offset + len);
        if info.label == ' '
            && self.options.contains(Ignore::SPACING)
            && let Some(previous) = self.buffer.tokens.last_mut()
            && previous.info.label == ' '
            && !previous.has_marks()
        {
            previous.end = end;
            return;
        }
        let class = info.class | std::mem::take(&mut self.pending_class);
        let first_mark = self.buffer.marks.len() as u32;
        self.buffer.tokens.push(Token { info, start, end, required_marks_hash: 0, class, first_mark, mark_count: 0 });
    }

    #[cold]
    fn decode_escape(&mut self, info: &'static CharInfo) -> bool {
        let rest = &self.text[self.offset..];
        if !self.is_complete && rest.len() < MAX_ESCAPE_BYTES && !rest.iter().any(u8::is_ascii_alphabetic) {
            return false;
        }
        self.escape_limit = self.offset + MAX_ESCAPE_BYTES;
        match sequences::get_color_sequence_len(rest).filter(|_| self.options.contains(Ignore::INVISIBLE)) {
            Some(len) => self.offset += len,
            None => {
                self.push_base(info, 1);
                self.offset += 1;
            }
        }
        true
    }

    fn decode_non_ascii(&mut self) -> bool {
        let Some(c) = utf8::decode_first(&self.text[self.offset..]) else {
            let may_be_completed = !self.is_complete && self.text.len() - self.offset < char::MAX_LEN_UTF8;
            if !may_be_completed {
                self.push_base(&INVALID_BYTE, 1);
                self.offset += 1;
            }
            return !may_be_completed;
        };
        let (len, infos) = (c.len_utf8(), self.table.get_infos(c));
        let is_blank = BLANK_FILLERS.contains(&c) && self.options.contains(Ignore::CONFUSABLES);
        match infos {
            [] if is_blank => self.pending_class |= CharClass::AFTER_BOUNDARY | CharClass::AFTER_BLANK,
            [] if c == ZERO_WIDTH_SPACE => self.pending_class |= CharClass::AFTER_BOUNDARY,
            _ if is_blank => self.push_base(&self.table.ascii[usize::from(b' ')], len),
            _ => infos.iter().for_each(|info| self.push_part(info, len)),
        }
        self.offset += len;
        true
    }

    #[inline(always)]
    fn push_part(&mut self, info: &'static CharInfo, len: usize) {
        let is_mark =
            info.class.contains(CharClass::MARK) || info.label == TATWEEL && self.options.contains(Ignore::MARKS);
        if is_mark {
            if self.buffer.tokens.is_empty() {
                self.push_base(&INVALID_BYTE, len);
            }
            return self.push_mark(info, len);
        }
        if info.class.contains(CharClass::CONJOINING_JAMO)
            && let Some(previous) = self.buffer.tokens.last_mut().filter(|previous| !previous.has_marks())
            && let Some(syllable) = CanonicalComposition::new().compose(previous.info.label, info.label)
        {
            (previous.info, previous.end) = (&self.table.get_infos(syllable)[0], self.offset + len);
            return;
        }
        self.push_base(info, len);
        match &mut self.buffer.tokens[..] {
            [.., token] if info.class.contains(CharClass::ENCLOSED_LETTER) => {
                if self.options.contains(Ignore::CONFUSABLES) {
                    token.class = (token.class - CharClass::SEPARATOR) | CharClass::LETTER | CharClass::WORD;
                }
            }
            [.., previous, token] if info.class.contains(CharClass::REGIONAL_INDICATOR) => {
                let starts_flag = previous.class.contains(CharClass::REGIONAL_INDICATOR)
                    && !previous.class.contains(CharClass::CONTINUATION);
                let is_adjacent = previous.start + len == token.start && token.start != self.grapheme_boundary;
                token.class.set(CharClass::CONTINUATION, starts_flag && is_adjacent);
            }
            _ => {}
        }
    }

    fn push_mark(&mut self, info: &CharInfo, len: usize) {
        let TokenBuffer { tokens, marks } = &mut *self.buffer;
        let token = tokens.last_mut().expect("a mark follows its base character");
        let (base, label, has) = (token.info, info.label, |option| self.options.contains(option));
        let is_selector = info.class.contains(CharClass::VARIATION_SELECTOR);
        if !is_selector {
            token.end = self.offset + len;
        }
        let may_be_dropped = has(Ignore::ACCENTS) || (base.label, label) == ('i', '\u{307}');
        let is_alef_variant = has(Ignore::VARIANTS) && matches!((base.label, label), ('ا', '\u{653}'..='\u{655}'));
        if token.mark_count == MAX_MARKS
            || is_alef_variant
            || may_be_dropped && self.table.drops_mark(base.label, label)
        {
            return;
        }

        let is_optional = has(Ignore::MARKS) && !is_part_of_letter(base, info);
        let is_optional_at_end =
            if has(Ignore::MARKS) { is_optional } else { is_selector || unicode::is_foreign_mark(base.label, label) };
        if !is_optional {
            token.required_marks_hash = token.required_marks_hash.wrapping_add((label as u16).wrapping_mul(40_503) | 1);
        }
        // Canonical order.
        let follows = |mark: &&Mark| info.combining_class != 0 && mark.combining_class > info.combining_class;
        let index = marks.len() - marks[token.first_mark as usize..].iter().rev().take_while(follows).count();
        marks.insert(index, Mark { label, combining_class: info.combining_class, is_optional, is_optional_at_end });
        token.mark_count += 1;
    }
}

/// Whether `mark` makes `base` another letter or syllable, so that MARKS keeps it.
fn is_part_of_letter(base: &CharInfo, mark: &CharInfo) -> bool {
    match (base.label, mark.label) {
        ('и' | 'И', '\u{306}') => true,
        (_, '\u{3099}' | '\u{309A}') => [Script::Hiragana, Script::Katakana].contains(&base.script),
        _ => {
            base.script == mark.script && base.script != Script::Common && !OPTIONAL_MARK_SCRIPTS.contains(&base.script)
        }
    }
}
