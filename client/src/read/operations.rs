//! Each read as a value, with its command for the server and its implementation on the engine.

use acor_protocol::{Filter, Query, Rewrite};
use redis::{Cmd, FromRedisValue, Value};

#[cfg(feature = "replica")]
use super::local::{self, LocalTarget};
use super::packed::{PackedEntries, into_array};
use crate::commands;
use crate::error::{Error, Result};
use crate::replies::{Entry, Match, Page};
use crate::text::Text;

pub trait Operation: Send + Sync {
    type Output: FromRedisValue + Send;

    /// Only scans have more than one key, or more than one local target.dictionary.
    fn build_command(&self, keys: &[&[u8]]) -> Cmd;

    fn parse_reply(&self, reply: Value, _keys: &[&[u8]]) -> Result<Self::Output> {
        Ok(redis::from_redis_value(reply)?)
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Self::Output>;

    /// The number of texts that it scans, and their total size.
    #[cfg(feature = "replica")]
    fn measure_texts(&self) -> (usize, usize) {
        (0, 0)
    }
}

pub struct Find<'a> {
    pub text: &'a [u8],
    pub query: &'a Query,
}

impl Operation for Find<'_> {
    type Output = Vec<Match>;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::build_packed_find(keys, self.text, self.query)
    }

    fn parse_reply(&self, reply: Value, keys: &[&[u8]]) -> Result<Vec<Match>> {
        let (entries, spans) = PackedEntries::parse_reply(reply, keys)?;
        Ok(entries.unpack_matches(&spans)?)
    }

    #[cfg(feature = "replica")]
    #[inline]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Vec<Match>> {
        local::find_matches(&target.scanner, self.text, self.query)
    }

    #[cfg(feature = "replica")]
    #[inline]
    fn measure_texts(&self) -> (usize, usize) {
        (1, self.text.len())
    }
}

pub struct FindMany<'a> {
    pub texts: Vec<&'a [u8]>,
    pub query: &'a Query,
}

impl Operation for FindMany<'_> {
    type Output = Vec<Vec<Match>>;

    /// MFIND requires a text, so an empty one stands in for none. The key and the query are still checked.
    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::build_packed_find_many(
            keys,
            if self.texts.is_empty() { &[b"" as &[u8]] } else { &self.texts[..] },
            self.query,
        )
    }

    fn parse_reply(&self, reply: Value, keys: &[&[u8]]) -> Result<Self::Output> {
        let (entries, spans) = PackedEntries::parse_reply(reply, keys)?;
        into_array(spans)?.iter().take(self.texts.len()).map(|spans| Ok(entries.unpack_matches(spans)?)).collect()
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Self::Output> {
        local::find_matches_in_texts(&target.scanner, &self.texts, self.query)
    }

    #[cfg(feature = "replica")]
    fn measure_texts(&self) -> (usize, usize) {
        (self.texts.len(), self.texts.iter().map(|text| text.len()).sum())
    }
}

pub struct Contains<'a> {
    pub text: &'a [u8],
    pub filter: &'a Filter,
}

impl Operation for Contains<'_> {
    type Output = bool;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::append_also(commands::contains(keys[0], self.text, self.filter), keys)
    }

    #[cfg(feature = "replica")]
    #[inline]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<bool> {
        local::contains_match(&target.scanner, self.text, self.filter)
    }

    #[cfg(feature = "replica")]
    #[inline]
    fn measure_texts(&self) -> (usize, usize) {
        (1, self.text.len())
    }
}

pub struct RewriteText<'a> {
    pub text: &'a [u8],
    pub filter: &'a Filter,
    pub rewrite: &'a Rewrite,
}

impl Operation for RewriteText<'_> {
    type Output = Vec<u8>;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::append_also(commands::rewrite(keys[0], self.text, self.filter, self.rewrite), keys)
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Vec<u8>> {
        local::rewrite_text(&target.scanner, self.text, self.filter, self.rewrite)
    }

    #[cfg(feature = "replica")]
    fn measure_texts(&self) -> (usize, usize) {
        (1, self.text.len())
    }
}

pub struct GetEntry<'a> {
    pub keyword: &'a [u8],
}

impl Operation for GetEntry<'_> {
    type Output = Option<Entry>;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::get(keys[0], self.keyword)
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Option<Entry>> {
        local::get_entry(target.dictionary, self.keyword)
    }
}

pub struct GetPage {
    pub cursor: u64,
    pub count: usize,
}

impl Operation for GetPage {
    type Output = Page;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::scan(keys[0], self.cursor, self.count)
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Page> {
        local::get_page(target.dictionary, self.cursor, self.count)
    }
}

pub struct Suggest<'a> {
    pub prefix: &'a [u8],
    pub count: usize,
}

impl Operation for Suggest<'_> {
    type Output = Vec<Text>;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::suggest(keys[0], self.prefix, self.count)
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Vec<Text>> {
        local::suggest_keywords(target.dictionary, self.prefix, self.count)
    }
}

pub struct Count;

impl Operation for Count {
    type Output = usize;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::count(keys[0])
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<usize> {
        Ok(target.dictionary.len())
    }
}

pub struct GetVersion;

impl Operation for GetVersion {
    type Output = Option<String>;

    fn build_command(&self, keys: &[&[u8]]) -> Cmd {
        commands::version(keys[0])
    }

    #[cfg(feature = "replica")]
    fn run_locally(&self, target: &LocalTarget<'_>) -> Result<Option<String>> {
        Ok(Some(target.dictionary.version().to_string()))
    }
}

/// A rewritten string is still UTF-8, unless a binary keyword or value split a character.
pub fn into_string(rewritten: Vec<u8>) -> Result<String> {
    String::from_utf8(rewritten)
        .map_err(|cause| Error::Invalid(format!("the result has {cause}; `rewrite` returns bytes")))
}
