//! Scans of a text that arrives in chunks. They give the result of a single scan, wherever the chunks are cut.

use std::sync::Arc;

use super::optimizer::schedule_optimization;
use crate::error::{Error, Result};
use crate::read::local::{LocalDictionary, adapt_callback};
use crate::replies::Match;

/// Finds the matches of a text that arrives in chunks. Ranges count from the start of the first chunk.
///
/// ```
/// let (words, query) = (acor::Snapshot::from_list("fig", &acor::Load::default())?, acor::Query::default());
/// let (mut stream, mut ranges) = (words.match_stream(&query)?, Vec::new());
/// for chunk in ["a f", "ig"] {
///     stream.push(chunk, |found| ranges.push(found.range))?;
/// }
/// stream.finish(|found| ranges.push(found.range))?;
/// assert_eq!(ranges, [2..5]);
/// # Ok::<(), acor::Error>(())
/// ```
#[must_use = "the last matches come from `finish`"]
pub struct MatchStream<'a> {
    pub(super) stream: acor_engine::MatchStream<'a, 'a>,
    pub(super) dictionaries: Vec<&'a Arc<LocalDictionary>>,
}

/// Masks or substitutes in a text that arrives in chunks.
#[must_use = "the last of the text comes from `finish`"]
pub struct RewriteStream<'a> {
    pub(super) stream: acor_engine::RewriteStream<'a, 'a>,
    pub(super) dictionaries: Vec<&'a Arc<LocalDictionary>>,
}

impl MatchStream<'_> {
    /// Takes the next chunk, and passes on the matches that later text cannot change.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`] if the stream would have to buffer more than 1 MiB. Later calls then fail too.
    pub fn push(&mut self, chunk: impl AsRef<[u8]>, on_match: impl FnMut(Match)) -> Result<()> {
        self.dictionaries.iter().copied().for_each(schedule_optimization);
        self.stream.push(chunk.as_ref(), adapt_callback(on_match)).map_err(Error::from_engine)
    }

    /// Ends the text, and passes on the remaining matches.
    ///
    /// # Errors
    ///
    /// Those of [`push`](Self::push).
    pub fn finish(self, on_match: impl FnMut(Match)) -> Result<()> {
        self.stream.finish(adapt_callback(on_match)).map_err(Error::from_engine)
    }
}

impl RewriteStream<'_> {
    /// Takes the next chunk, and appends to `output` the text that later text cannot change.
    ///
    /// # Errors
    ///
    /// Those of [`MatchStream::push`].
    pub fn push(&mut self, chunk: impl AsRef<[u8]>, output: &mut Vec<u8>) -> Result<()> {
        self.dictionaries.iter().copied().for_each(schedule_optimization);
        self.stream.push(chunk.as_ref(), output).map_err(Error::from_engine)
    }

    /// Ends the text, and appends the rest to `output`.
    ///
    /// # Errors
    ///
    /// Those of [`push`](Self::push).
    pub fn finish(self, output: &mut Vec<u8>) -> Result<()> {
        self.stream.finish(output).map_err(Error::from_engine)
    }
}
