//! Runs reads on the engine, and converts its borrowed results to owned ones.

use std::ops::ControlFlow;

pub use acor_engine::Dictionary as LocalDictionary;
use acor_engine::Scanner;
use acor_protocol::limits::{MAX_RESULT_BYTES, MAX_RESULT_MATCHES};
use acor_protocol::{Filter, Query, Rewrite};

use crate::error::{Error, Result};
use crate::replies::{Entry, Match, Page};
use crate::text::Text;

/// Holds the matches of most messages in one allocation, which is still small enough for the allocator's fast path.
const INITIAL_MATCH_CAPACITY: usize = 8;

/// What an operation runs on.
pub struct LocalTarget<'a> {
    pub scanner: Scanner<'a, 'a>,
    /// The scanner's first dictionary, for lookups.
    pub dictionary: &'a LocalDictionary,
}

/// The work of one operation.
#[derive(Default)]
pub struct ScanCounts {
    pub texts: usize,
    pub bytes: usize,
    pub matches: usize,
}

/// Applies the server's default limits to a result, so that a text cannot exhaust this process's memory.
#[derive(Default)]
struct ResultSize {
    matches: usize,
    bytes: usize,
}

impl ResultSize {
    #[inline]
    fn push_match(&mut self, matches: &mut Vec<Match>, found: acor_engine::Match<'_>) -> ControlFlow<()> {
        if matches.capacity() == 0 {
            matches.reserve(INITIAL_MATCH_CAPACITY);
        }
        matches.push(convert_match(found));
        self.matches += 1;
        self.bytes += found.entry.record_len();
        if self.exceeds_limit() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    #[inline]
    fn exceeds_limit(&self) -> bool {
        self.matches > MAX_RESULT_MATCHES || self.bytes > MAX_RESULT_BYTES
    }
}

#[cold]
fn build_limit_error() -> Error {
    Error::Limit(format!(
        "the result has more than {MAX_RESULT_MATCHES} matches or {MAX_RESULT_BYTES} bytes; a stream has no such limit"
    ))
}

#[inline]
pub fn find_matches(scanner: &Scanner<'_, '_>, text: &[u8], query: &Query) -> Result<Vec<Match>> {
    let (mut matches, mut size) = (Vec::new(), ResultSize::default());
    scanner.scan(text, query, |found| size.push_match(&mut matches, found)).map_err(Error::from_engine)?;
    if size.exceeds_limit() { Err(build_limit_error()) } else { Ok(matches) }
}

pub fn find_matches_in_texts(scanner: &Scanner<'_, '_>, texts: &[&[u8]], query: &Query) -> Result<Vec<Vec<Match>>> {
    let (mut matches, mut size) = (vec![Vec::new(); texts.len()], ResultSize::default());
    let sink = |index: usize, found: acor_engine::Match<'_>| size.push_match(&mut matches[index], found);
    scanner.scan_many(texts, query, sink).map_err(Error::from_engine)?;
    if size.exceeds_limit() { Err(build_limit_error()) } else { Ok(matches) }
}

#[inline]
pub fn contains_match(scanner: &Scanner<'_, '_>, text: &[u8], filter: &Filter) -> Result<bool> {
    scanner.contains(text, filter).map_err(Error::from_engine)
}

pub fn rewrite_text(scanner: &Scanner<'_, '_>, text: &[u8], filter: &Filter, rewrite: &Rewrite) -> Result<Vec<u8>> {
    scanner.rewrite(text, filter, rewrite, MAX_RESULT_BYTES).map_err(Error::from_engine)?.ok_or_else(build_limit_error)
}

pub fn get_entry(dictionary: &LocalDictionary, keyword: &[u8]) -> Result<Option<Entry>> {
    Ok(dictionary.get(keyword).map_err(Error::from_engine)?.map(convert_entry))
}

pub fn get_page(dictionary: &LocalDictionary, cursor: u64, count: usize) -> Result<Page> {
    let cursor = cursor.try_into().map_err(|_| Error::Invalid(format!("cursor {cursor} exceeds {}", u32::MAX)))?;
    let (entries, next_cursor) = dictionary.page(cursor, validate_count(count)?);
    Ok(Page { cursor: next_cursor.into(), entries: entries.into_iter().map(convert_entry).collect() })
}

pub fn suggest_keywords(dictionary: &LocalDictionary, prefix: &[u8], count: usize) -> Result<Vec<Text>> {
    let entries = dictionary.starting_with(prefix).map_err(Error::from_engine)?;
    Ok(entries.take(validate_count(count)?).map(|entry| Text::new(entry.keyword())).collect())
}

fn validate_count(count: usize) -> Result<usize> {
    if count == 0 { Err(Error::Invalid("COUNT must be at least 1, not 0".into())) } else { Ok(count) }
}

#[inline]
fn convert_match(acor_engine::Match { entry, start, end, dictionary_index }: acor_engine::Match<'_>) -> Match {
    let (keyword, range) = (Text::new(entry.keyword()), start..end);
    if entry.is_plain() {
        return Match { keyword, range, value: None, tags: Vec::new(), dictionary_index };
    }
    Match {
        keyword,
        range,
        value: entry.value().map(Text::new),
        tags: entry.tags().map(Text::new).collect(),
        dictionary_index,
    }
}

pub fn convert_entry(entry: acor_engine::Entry<'_>) -> Entry {
    Entry { keyword: Text::new(entry.keyword()), attributes: entry.attributes() }
}

/// Adapts a user's callback to the engine.
pub fn adapt_callback(mut on_match: impl FnMut(Match)) -> impl FnMut(acor_engine::Match<'_>) -> ControlFlow<()> {
    move |found| {
        on_match(convert_match(found));
        ControlFlow::Continue(())
    }
}
