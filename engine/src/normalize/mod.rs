//! Normalization: the forms in which keywords and texts are compared, and the map back to original offsets.
//!
//! There are two forms, both NFC after case folding and after removing what the options ignore:
//!
//! - The *key form* defines an entry's identity. Stored dictionaries depend on it, so it never changes.
//! - The *text form* also maps typographic punctuation to ASCII, keeps flags whole and skips color sequences.
//!
//! Most text normalizes byte for byte. The rest is normalized one cluster (a base character with everything that
//! attaches to it) at a time, and each such cluster adds an entry to the offset map.

mod boundaries;
mod char_table;
mod cluster;
mod form;
mod kernel;
mod marks;
mod normalized_text;
mod offset_map;
pub(crate) mod sequences;
mod slow_path;
pub(crate) mod strokes;
pub(crate) mod unicode;
pub(crate) mod utf8;
mod word_mask;
mod words;

use std::cell::RefCell;
use std::sync::OnceLock;

use icu_normalizer::ComposingNormalizerBorrowed as Composer;

pub(crate) use self::boundaries::expand_to_graphemes;
use self::char_table::CharClass;
pub(crate) use self::form::NormalForm;
use self::form::Purpose;
pub(crate) use self::normalized_text::NormalizedText;
pub(crate) use self::offset_map::{OffsetMapper, OriginalOffsets};
use crate::error::check_limit;
use crate::simd::Isa;
use crate::{Error, Options, Result, limits};

/// The normal forms of one dictionary's identity options.
pub(crate) struct Normalizer {
    options: Options,
    key_form: &'static NormalForm,
    text_form: &'static NormalForm,
    isa: Isa,
}

impl Normalizer {
    pub fn get(options: Options) -> &'static Self {
        static NORMALIZERS: [OnceLock<Normalizer>; Options::CODES] = [const { OnceLock::new() }; _];
        NORMALIZERS[usize::from(options.code())].get_or_init(|| Self {
            options,
            key_form: NormalForm::get(options, Purpose::Key),
            text_form: NormalForm::get(options, Purpose::Text),
            isa: Isa::default(),
        })
    }

    pub fn options(&self) -> Options {
        self.options
    }

    /// Dictionaries that normalize texts alike share one instance.
    #[inline]
    pub fn text_form(&self) -> &'static NormalForm {
        self.text_form
    }

    /// Validates `keyword`, and calls `callback` with the trimmed keyword and its key.
    pub fn with_key<T>(&self, keyword: &[u8], callback: impl FnOnce(&[u8], &[u8]) -> T) -> Result<T> {
        let (original, significant) = if self.key_form.is_binary() {
            (keyword, keyword)
        } else {
            let original = decode_text(keyword, "a keyword")?.trim();
            (original.as_bytes(), self.trim_padding(original).as_bytes())
        };
        check_limit("a keyword", original.len(), limits::KEYWORD_BYTES, "bytes")?;
        match (original, significant) {
            ([], _) => Err(Error::Invalid("a keyword is empty".into())),
            (_, []) => Err(Error::Invalid("a keyword has only characters that the dictionary ignores".into())),
            _ => Ok(self.with_key_form(significant, |key| callback(original, key))),
        }
    }

    /// Normalizes the start of a keyword without trimming it: `new ` is a prefix of `new york` and not of `newt`.
    pub fn normalize_prefix(&self, prefix: &[u8]) -> Result<Vec<u8>> {
        check_limit("a prefix", prefix.len(), limits::KEYWORD_BYTES, "bytes")?;
        if !self.key_form.is_binary() {
            decode_text(prefix, "a prefix")?;
        }
        Ok(self.with_key_form(prefix, <[u8]>::to_vec))
    }

    /// Whether `text` would be the same entry as `key`.
    pub fn has_key(&self, text: &[u8], key: &[u8]) -> bool {
        self.with_key_form(text, |normalized| normalized == key)
    }

    /// Whether `text` is canonically equivalent to `keyword`, apart from trailing marks that hide no match.
    pub fn is_exact_spelling(&self, text: &[u8], keyword: &[u8]) -> bool {
        if text == keyword || text.is_ascii() && keyword.is_ascii() {
            return text == keyword;
        }
        let composer = Composer::new_nfc();
        let (text, keyword) = (composer.normalize_utf8(text), composer.normalize_utf8(keyword));
        let keyword = self.trim_padding(&keyword);
        let base = keyword.chars().rfind(|&c| !unicode::is_mark(c));
        let is_foreign = |c| unicode::is_mark(c) && base.is_some_and(|base| unicode::is_foreign_mark(base, c));
        text.strip_prefix(keyword).is_some_and(|rest| rest.chars().all(is_foreign))
    }

    fn trim_padding<'k>(&self, keyword: &'k str) -> &'k str {
        let is_invisible = |c: char| !c.is_ascii() && self.key_form.chars.get(c).class() == CharClass::Invisible;
        keyword.trim_matches(|c: char| c.is_whitespace() || is_invisible(c))
    }

    /// Calls `callback` with the key form of `keyword`, which is neither validated nor trimmed.
    pub fn with_key_form<T>(&self, keyword: &[u8], callback: impl FnOnce(&[u8]) -> T) -> T {
        thread_local!(static KEY: RefCell<NormalizedText> = RefCell::default());
        if self.key_form.is_binary() {
            return callback(keyword);
        }
        KEY.with_borrow_mut(|key| {
            key.restart_for_keyword();
            self.key_form.normalize(self.isa, keyword, 0, key);
            let result = callback(key.bytes());
            key.release_if_oversized();
            result
        })
    }
}

fn decode_text<'a>(bytes: &'a [u8], subject: &str) -> Result<&'a str> {
    str::from_utf8(bytes)
        .map_err(|error| Error::Invalid(format!("{subject} is not valid UTF-8 at byte offset {}", error.valid_up_to())))
}
