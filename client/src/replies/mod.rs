//! What the commands return. Each type parses both RESP2 and RESP3.

#[cfg(feature = "serde")]
mod serialization;

use std::collections::HashMap;
use std::ops::Range;

use acor_protocol::tokens::{self, field};
use acor_protocol::{Attributes, Ignore, ListFormat, Options};
use redis::{FromRedisValue, ParsingError, Value, from_redis_value};

use crate::text::Text;

type Parsed<T> = Result<T, ParsingError>;

/// A keyword found in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Match {
    /// The keyword as it was stored.
    pub keyword: Text,
    /// Where it is in the original text: in bytes, unless the query gave another unit.
    pub range: Range<usize>,
    /// The entry's value.
    pub value: Option<Text>,
    /// The entry's tags, in byte order.
    pub tags: Vec<Text>,
    /// The index of its dictionary among the members of a [`Group`](crate::Group). Otherwise it is zero.
    pub dictionary_index: usize,
}

/// A keyword with its attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "serialization::EntryFields", into = "serialization::EntryFields"))]
#[non_exhaustive]
pub struct Entry {
    /// The keyword as it was stored.
    pub keyword: Text,
    /// Its value, tags and flags.
    pub attributes: Attributes,
}

/// Some of a dictionary's entries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Page {
    /// Where the next page starts, or zero after the last.
    pub cursor: u64,
    /// The entries, in no order. There may be none before the last page.
    pub entries: Vec<Entry>,
}

/// The net change that a write made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Summary {
    /// Entries that are new.
    pub added: usize,
    /// Entries whose spelling or attributes changed.
    pub updated: usize,
    /// Entries that are gone.
    pub removed: usize,
    /// The dictionary's version after it.
    pub version: String,
}

/// What a load would do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadPreview {
    /// The change that it would make.
    pub summary: Summary,
    /// The format that was given or detected.
    pub format: ListFormat,
    /// Lines that are not blank and have no entry, such as comments and headers.
    pub skipped_lines: usize,
    /// Up to five of the list's entries.
    pub sample: Vec<Entry>,
}

/// The state of a dictionary on the server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// How it compares keywords with text.
    pub options: Options,
    /// The number of entries.
    pub entries: usize,
    /// A digest of the options and the entries.
    pub version: String,
    /// The memory that it takes.
    pub memory_bytes: usize,
    /// The matchers that scan for it.
    pub compiled_as: String,
    /// Changes that scans see, and that are not yet merged with the rest.
    pub pending_changes: usize,
}

/// A map in a reply. Fields that a later release adds are ignored.
struct Fields(HashMap<String, Value>);

impl Fields {
    fn take_field<T: FromRedisValue>(&mut self, name: &str) -> Parsed<T> {
        from_redis_value(self.0.remove(name).ok_or_else(|| format!("the reply has no field {name}"))?)
    }

    /// A flag that the reply omits unless it is set.
    fn take_flag(&mut self, name: &str) -> Parsed<bool> {
        self.0.remove(name).map_or(Ok(false), from_redis_value)
    }

    fn take_summary(&mut self) -> Parsed<Summary> {
        Ok(Summary {
            added: self.take_field(field::ADDED)?,
            updated: self.take_field(field::UPDATED)?,
            removed: self.take_field(field::REMOVED)?,
            version: self.take_field(field::VERSION)?,
        })
    }
}

impl FromRedisValue for Match {
    fn from_redis_value(reply: Value) -> Parsed<Self> {
        let (keyword, start, end, value, tags) = from_redis_value(reply)?;
        Ok(Self { keyword, range: start..end, value, tags, dictionary_index: 0 })
    }
}

impl FromRedisValue for Entry {
    fn from_redis_value(reply: Value) -> Parsed<Self> {
        let (mut fields, mut attributes) = (Fields(from_redis_value(reply)?), Attributes::default());
        attributes.value = fields.take_field(field::VALUE)?;
        attributes.tags = fields.take_field(field::TAGS)?;
        attributes.whole_word = fields.take_field(field::WHOLEWORD)?;
        attributes.allow = fields.take_field(field::ALLOW)?;
        attributes.word_start = fields.take_flag(field::WORDSTART)?;
        attributes.word_end = fields.take_flag(field::WORDEND)?;
        attributes.hostname = fields.take_flag(field::HOSTNAME)?;
        attributes.exact = fields.take_flag(field::EXACT)?;
        Ok(Self { keyword: fields.take_field(field::KEYWORD)?, attributes })
    }
}

impl FromRedisValue for Page {
    fn from_redis_value(reply: Value) -> Parsed<Self> {
        from_redis_value(reply).map(|(cursor, entries)| Self { cursor, entries })
    }
}

impl FromRedisValue for Summary {
    fn from_redis_value(reply: Value) -> Parsed<Self> {
        Fields(from_redis_value(reply)?).take_summary()
    }
}

impl FromRedisValue for LoadPreview {
    fn from_redis_value(reply: Value) -> Parsed<Self> {
        let mut fields = Fields(from_redis_value(reply)?);
        let format: String = fields.take_field(field::FORMAT)?;
        Ok(Self {
            summary: fields.take_summary()?,
            format: ListFormat::from_token(format.as_bytes()).ok_or_else(|| format!("unknown format {format:?}"))?,
            skipped_lines: fields.take_field(field::SKIPPED_LINES)?,
            sample: fields.take_field(field::SAMPLE)?,
        })
    }
}

impl FromRedisValue for Info {
    fn from_redis_value(reply: Value) -> Parsed<Self> {
        let mut fields = Fields(from_redis_value(reply)?);
        let option_tokens: Vec<String> = fields.take_field(field::OPTIONS)?;
        let ignore = option_tokens.iter().filter_map(|token| Ignore::from_name(token)).collect();
        let options = match option_tokens.first().map(String::as_str) {
            Some(tokens::BINARY) => Options::Binary,
            Some(tokens::CASESENSITIVE) => Options::CaseSensitive(ignore),
            _ => Options::CaseInsensitive(ignore),
        };
        Ok(Self {
            options,
            entries: fields.take_field(field::ENTRIES)?,
            version: fields.take_field(field::VERSION)?,
            memory_bytes: fields.take_field(field::MEMORY_BYTES)?,
            compiled_as: fields.take_field(field::COMPILED_AS)?,
            pending_changes: fields.take_field(field::PENDING_CHANGES)?,
        })
    }
}
