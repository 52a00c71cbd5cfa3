//! Finds the occurrences that a text disguises under MARKS, CONFUSABLES, LEET, REPEATS, SEPARATORS and VARIANTS.
//!
//! The exact matcher still finds the literal ones. Here a [`Prefilter`] selects the offsets near which the text could
//! be a disguise, and a [`Walker`] searches a [`Trie`] of the keywords from each. Both read the original text, because
//! a character has several readings and normalization keeps only one. docs/moderation.md states the rules.

mod char_table;
mod cursor;
mod equivalents;
mod prefilter;
mod prefix_filter;
mod readings;
mod repeats;
mod separators;
mod skeleton;
mod tokenizer;
mod trie;
mod unicode_prefilter;
mod walk;

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use bstr::ByteSlice;

use self::char_table::{CharClass, CharTable};
use self::cursor::TokenCursor;
use self::prefilter::{FindCandidates, Prefilter};
use self::readings::is_greek_or_cyrillic;
use self::skeleton::{BLOCK_BYTES, Skeleton, pop_lowest_bit};
use self::tokenizer::{BLANK_FILLERS, ESCAPE, Token, TokenBuffer, Tokenizer};
use self::trie::{Key, Trie};
use self::unicode_prefilter::UnicodePrefilter;
use self::walk::{WalkScratch, Walker};
use crate::storage::{Entry, RecordId, Segment};
use crate::{AllocationSizeFn, Ignore, Isa, Options, Result};

/// Bytes before the first start that are decoded for word boundaries and runs. Streams keep this many.
const CONTEXT_BYTES: usize = 256;
/// Steps of a walk that are charged as one occurrence. It keeps ambiguous text within the limit for published lists.
const STEPS_PER_OCCURRENCE: usize = 8;
/// Steps between two reports of work, about 20 µs.
const STEPS_PER_REPORT: usize = 2048;
/// A thread keeps its scratch memory for the next scan, unless a long run has grown it past this many tokens.
const MAX_RETAINED_TOKENS: usize = 64 << 10;

/// One way to read a span of the original text as a keyword.
#[derive(Clone, Copy)]
pub(crate) struct Occurrence {
    pub start: usize,
    pub end: usize,
    pub record: RecordId,
    pub is_word_start: bool,
    pub is_word_end: bool,
}

/// Receives the occurrences of one start, if any, and the work since the last call in occurrences. It may stop the
/// search.
pub(crate) type OccurrenceSink<'a> = &'a mut dyn FnMut(&[Occurrence], usize) -> ControlFlow<()>;

#[derive(Default)]
struct Scratch {
    skeleton: Skeleton,
    tokens: TokenBuffer,
    walk: WalkScratch,
}

impl Scratch {
    #[cold]
    #[inline(never)]
    fn allocate() -> Box<Self> {
        Box::default()
    }
}

pub(crate) struct ObfuscationMatcher {
    table: &'static CharTable,
    options: Ignore,
    isa: Isa,
    trie: Trie,
    prefilter: Prefilter,
    unicode_prefilter: UnicodePrefilter,
    has_greek_or_cyrillic: bool,
}

impl ObfuscationMatcher {
    /// `None` unless `options` ignore a kind of obfuscation.
    pub fn new(segment: &Segment, options: Options, isa: Isa) -> Option<Self> {
        if options == options.identity() {
            return None;
        }
        let (table, options) = (CharTable::get(options), options.ignored());
        let (mut labels, mut keys, mut buffer) = (Vec::new(), Vec::new(), TokenBuffer::default());
        let mut unicode_prefilter = UnicodePrefilter::new(segment.ids().len());
        for &record in segment.ids().iter().filter(|&&id| can_be_obfuscated(segment.entry(id))) {
            let mut tokenizer = Tokenizer::new(table, options, segment.entry(record).keyword(), true, &mut buffer);
            while tokenizer.decode_char() {}
            unicode_prefilter.insert_keyword(&buffer.tokens);
            let first_label = labels.len();
            append_labels(&buffer, &mut labels);
            keys.extend((labels.len() > first_label).then_some(Key { labels: first_label..labels.len(), record }));
        }
        let prefilter = Prefilter::new(keys.iter().map(|key| &labels[key.labels.clone()]));
        let has_greek_or_cyrillic = labels.iter().copied().any(is_greek_or_cyrillic);
        Some(Self {
            table,
            options,
            isa,
            trie: Trie::new(&labels, keys),
            prefilter,
            unicode_prefilter,
            has_greek_or_cyrillic,
        })
    }

    /// Passes the occurrences that start in `starts` to `sink`, in order of their start. For one record and start, it
    /// reports the longest with each combination of word boundaries. `is_complete` says that nothing follows `text`.
    /// Returns the end of the starts that `text` decides.
    pub fn find(
        &self,
        text: &[u8],
        starts: Range<usize>,
        is_complete: bool,
        sink: OccurrenceSink<'_>,
    ) -> Result<usize> {
        thread_local!(static IDLE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });
        let mut scratch = IDLE.take().unwrap_or_else(Scratch::allocate);
        let Scratch { skeleton, tokens, walk } = &mut *scratch;
        let mut tokenizer = Tokenizer::new(self.table, self.options, text, is_complete, tokens);
        (tokenizer.offset, tokenizer.grapheme_boundary) = (starts.start.saturating_sub(CONTEXT_BYTES), starts.start);
        let mut walker = Walker::new(self, TokenCursor::new(tokenizer), walk);
        let result = self.walk_candidates(&mut walker, starts, skeleton, sink);
        // A failed walk leaves states behind.
        if result.is_ok() && tokens.tokens.capacity() <= MAX_RETAINED_TOKENS {
            IDLE.set(Some(scratch));
        }
        result
    }

    #[inline]
    fn walk_candidates(
        &self,
        walker: &mut Walker<'_>,
        starts: Range<usize>,
        skeleton: &mut Skeleton,
        sink: OccurrenceSink<'_>,
    ) -> Result<usize> {
        let Tokenizer { text, is_complete, .. } = walker.cursor.tokenizer;
        for block_start in starts.clone().step_by(BLOCK_BYTES) {
            let block = block_start..starts.end.min(block_start + BLOCK_BYTES);
            // An escape sequence ends in a letter and is a word boundary, which the prefilter does not model.
            let has_escape = text[block.start.saturating_sub(CONTEXT_BYTES)..block.end].find_byte(ESCAPE).is_some();
            let job = FindCandidates { prefilter: &self.prefilter, text, block: block.clone(), is_complete, skeleton };
            let candidates = if has_escape { [u64::MAX; _] } else { self.isa.run(job) };
            for (first_offset, mut bits) in block.clone().step_by(64).zip(candidates) {
                while let Some(offset) = pop_lowest_bit(&mut bits).map(|bit| first_offset + bit)
                    && offset < block.end
                {
                    if !text[offset].is_ascii() && !self.unicode_prefilter.is_candidate(self.table, &text[offset..]) {
                        continue;
                    }
                    if walker.cursor.seek(offset, !has_escape) {
                        walker.find_occurrences()?;
                    }
                    if walker.cursor.is_undecided {
                        return Ok(offset);
                    }
                    if !walker.scratch.occurrences.is_empty() || walker.step_count >= STEPS_PER_REPORT {
                        let work = std::mem::take(&mut walker.step_count) / STEPS_PER_OCCURRENCE;
                        if sink(&walker.scratch.occurrences, work).is_break() {
                            return Ok(starts.end);
                        }
                        walker.scratch.occurrences.clear();
                    }
                }
            }
        }
        Ok(starts.end)
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of::<Self>())
            + self.trie.heap_bytes(allocation_size)
            + self.prefilter.heap_bytes(allocation_size)
            + self.unicode_prefilter.heap_bytes(allocation_size)
    }

    /// An estimate of [`heap_bytes`](Self::heap_bytes) for a segment that is not compiled yet.
    pub fn estimate_heap_bytes(segment: &Segment, options: Options) -> usize {
        // The trie takes up to four bytes for each character. With the filter, a keyword adds about 24 bytes more.
        let key_bytes = segment.record_bytes().min(segment.longest_key() * segment.ids().len());
        if options != options.identity() { 4 * key_bytes + 24 * segment.ids().len() } else { 0 }
    }
}

/// The tokenizer skips or replaces escape sequences, the tags of subdivision flags and blank fillers, so a keyword with
/// one of them matches only literally, as an EXACT entry does.
fn can_be_obfuscated(entry: Entry<'_>) -> bool {
    let is_altered = |c: char| c == char::from(ESCAPE) || c == '🏴' || BLANK_FILLERS.contains(&c);
    !entry.is_tombstone() && !entry.exact() && !entry.keyword().chars().any(is_altered)
}

/// Appends the labels of a tokenized keyword, without the white space that ignored characters left at its ends.
fn append_labels(buffer: &TokenBuffer, labels: &mut Vec<char>) {
    let mut tokens = &buffer.tokens[..];
    let is_padding = |token: &&Token| token.class.contains(CharClass::WHITE_SPACE) && !token.has_marks();
    tokens = &tokens[tokens.iter().take_while(is_padding).count()..];
    tokens = &tokens[..tokens.len() - tokens.iter().rev().take_while(is_padding).count()];
    for token in tokens {
        labels.push(token.info.label);
        labels.extend(buffer.get_marks(token).iter().map(|mark| mark.label));
    }
}
