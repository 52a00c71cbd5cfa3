//! Finds the few keys that a text can match without spelling them.
//!
//! The text form has ASCII punctuation and turns `I` into `i`, while a key keeps its typographic punctuation and its
//! `ı`, since those are part of the entry's identity. Such a key gets an *alias*, in ASCII punctuation and with `i`. The
//! aliases have their own matcher, which runs only near *anchors*: the characters of the text that could stand for the
//! key's.

use std::ops::{ControlFlow, Range};

use bstr::ByteSlice;

use super::anchor_filter::{AnchorFilter, Context};
use super::compiled_segment::{Poll, find_hits};
use super::key_traits::DOTLESS_I;
use crate::AllocationSizeFn;
use crate::matcher::{Haystack, Hit, Matcher, MatcherConfig, Scratch};
use crate::normalize::NormalizedText;
use crate::normalize::unicode::to_ascii_punctuation;
use crate::simd::PADDING;
use crate::storage::{Fields, Kind, RecordId, Records, Segment, SegmentBuilder};

pub(super) const DOTLESS_I_BYTES: &[u8] = "ı".as_bytes();
/// Separates the regions of the aliases' haystack. No key contains it.
const SEPARATOR: u8 = 0xFF;

pub(crate) struct AliasTable {
    /// Each key is an alias, and its value lists the IDs of its records as little-endian `u32`.
    segment: Segment,
    matcher: Matcher,
    filter: AnchorFilter,
    /// The longest key that has an alias.
    longest_key: usize,
    has_dotless_i: bool,
    /// Whether a key differs from its alias only in spaces, which are too common to be anchors.
    has_unanchored_key: bool,
}

/// Working memory for one thread.
#[derive(Default)]
pub(crate) struct AliasScratch {
    anchors: Vec<usize>,
    /// The regions around the anchors, with `i` for `ı`.
    haystack: Vec<u8>,
    /// The haystack offset and the normalized offset of each contiguous piece.
    pieces: Vec<(usize, usize)>,
    hits: Vec<Hit>,
}

impl AliasTable {
    /// `ids` are the records of `source` that need an alias.
    pub fn new(source: &Segment, ids: Vec<RecordId>, config: MatcherConfig) -> Option<Self> {
        let (mut anchors, mut aliases) = (Vec::new(), Vec::with_capacity(ids.len()));
        let (mut longest_key, mut has_dotless_i, mut has_unanchored_key) = (0, false, false);
        for id in ids.into_iter().filter(|&id| !source.entry(id).is_tombstone()) {
            let key = source.entry(id).key();
            let (mut alias, mut offsets, mut is_typographic) = (String::new(), Vec::new(), false);
            for c in key.chars() {
                offsets.extend((c == DOTLESS_I).then_some(alias.len()));
                is_typographic |= to_ascii_punctuation(c) != c;
                alias.push(if c == DOTLESS_I { 'i' } else { to_ascii_punctuation(c) });
            }
            (longest_key, has_dotless_i) = (longest_key.max(key.len()), has_dotless_i || !offsets.is_empty());
            if is_typographic {
                // Every occurrence has this character, while any `ı` may be the one that the text spells as `I`.
                offsets = alias.find(['\'', '"']).or(alias.find('-')).into_iter().collect();
                has_unanchored_key |= offsets.is_empty();
            }
            anchors.extend(offsets.into_iter().map(|offset| Context::around(alias.as_bytes(), offset)));
            aliases.push((alias, id));
        }
        aliases.sort_unstable();

        let (mut records, mut builder) = (Records::with_capacity(0), SegmentBuilder::with_capacity(aliases.len(), 0));
        for group in aliases.chunk_by(|first, second| first.0 == second.0) {
            let (alias, ids) = (group[0].0.as_bytes(), group.iter().flat_map(|(_, id)| id.get().to_le_bytes()));
            let ids: Vec<u8> = ids.collect();
            let id = records.push(Kind::Present, 0, alias, alias, &Fields { value: Some(&ids), ..Fields::default() });
            builder.push(records.get(id));
        }
        let segment = builder.finish()?;
        let (matcher, filter) = (Matcher::new(&segment, config), AnchorFilter::new(&anchors));
        Some(Self { segment, matcher, filter, longest_key, has_dotless_i, has_unanchored_key })
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of::<Self>())
            + self.segment.heap_bytes(allocation_size)
            + self.matcher.heap_bytes(allocation_size)
            + allocation_size(self.filter.heap_bytes())
    }

    /// Searches `normalized`, whose original is `text`, and leaves the hits in `alias_scratch`.
    pub fn find_hits(
        &self,
        (normalized, text): (&NormalizedText, &[u8]),
        (scratch, alias_scratch): (&mut Scratch, &mut AliasScratch),
        poll: Poll<'_>,
    ) -> ControlFlow<()> {
        let bytes = normalized.bytes();
        alias_scratch.clear();
        if self.has_unanchored_key {
            alias_scratch.push_region(bytes, 0..bytes.len(), self.has_dotless_i);
        } else {
            let mut anchors = std::mem::take(&mut alias_scratch.anchors);
            let is_candidate = |&offset: &usize| self.filter.may_match(bytes, offset, self.has_dotless_i);
            if let Some([first, second, third]) = self.filter.get_punctuation() {
                anchors.extend(memchr::memchr3_iter(first, second, third, bytes).filter(is_candidate));
            }
            if self.has_dotless_i {
                anchors.extend(normalized.find_capital_i_candidates(text).filter(is_candidate));
                anchors.sort_unstable();
            }
            for group in anchors.chunk_by(|first, second| second - first <= 2 * self.longest_key) {
                let end = bytes.len().min(group[group.len() - 1] + self.longest_key + 1);
                alias_scratch.push_region(bytes, group[0].saturating_sub(self.longest_key)..end, self.has_dotless_i);
            }
            alias_scratch.anchors = anchors;
        }
        let AliasScratch { haystack, hits, .. } = alias_scratch;
        let len = haystack.len();
        if len == 0 {
            return ControlFlow::Continue(());
        }
        haystack.resize(len + PADDING, 0);
        find_hits(
            &self.matcher,
            &self.segment,
            &Haystack { padded: haystack, len, starts: len, word_boundaries: None },
            scratch,
            poll,
            hits,
        )
    }

    /// The normalized start and the record of each key that may occur before `start_count`, in order of start.
    pub fn iterate_candidates(
        &self,
        scratch: &AliasScratch,
        start_count: usize,
    ) -> impl Iterator<Item = (usize, RecordId)> {
        let locate = |hit: &Hit| {
            let piece = scratch.pieces[scratch.pieces.partition_point(|piece| piece.0 <= hit.start as usize) - 1];
            (hit.start as usize - piece.0 + piece.1, hit.record)
        };
        scratch.hits.iter().map(locate).take_while(move |&(start, _)| start < start_count).flat_map(
            |(start, record)| {
                let ids = self
                    .segment
                    .with_prefixes(Some(record))
                    .flat_map(|alias| alias.value().unwrap_or_default().as_chunks().0);
                ids.filter_map(move |&id| Some((start, RecordId::new(u32::from_le_bytes(id))?)))
            },
        )
    }

    /// The normalized end of `key` at `start`, if it occurs there and the segment's own matcher does not find it.
    pub fn verify(key: &[u8], (normalized, text): (&NormalizedText, &[u8]), start: usize) -> Option<usize> {
        let (bytes, mut end) = (normalized.bytes(), start);
        for expected in key.chars().map(to_ascii_punctuation) {
            let (actual, len) = bstr::decode_utf8(&bytes[end..]);
            let is_capital_i = || (expected, actual) == (DOTLESS_I, Some('i')) && normalized.is_capital_i(text, end);
            if actual != Some(expected) && !is_capital_i() {
                return None;
            }
            end += len;
        }
        (bytes[start..end] != *key).then_some(end)
    }
}

impl AliasScratch {
    fn clear(&mut self) {
        // Only a text with a very long cluster makes the haystack this large.
        const MAX_RETAINED_BYTES: usize = 1 << 20;
        if self.haystack.capacity() > MAX_RETAINED_BYTES {
            *self = Self::default();
        }
        self.anchors.clear();
        self.haystack.clear();
        self.pieces.clear();
        self.hits.clear();
    }

    fn push_region(&mut self, normalized: &[u8], mut region: Range<usize>, maps_dotless_i: bool) {
        loop {
            self.pieces.push((self.haystack.len(), region.start));
            let rest = &normalized[region.clone()];
            let is_dotless_i = |&index: &usize| rest[index..].starts_with(DOTLESS_I_BYTES);
            let Some(len) =
                maps_dotless_i.then(|| memchr::memchr_iter(DOTLESS_I_BYTES[0], rest).find(is_dotless_i)).flatten()
            else {
                self.haystack.extend_from_slice(rest);
                return self.haystack.push(SEPARATOR);
            };
            self.haystack.extend_from_slice(&rest[..len]);
            self.haystack.push(b'i');
            region.start += len + DOTLESS_I_BYTES.len();
        }
    }
}
