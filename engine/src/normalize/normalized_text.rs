//! A normalized text with its offset map.

use std::ops::Range;

use bstr::ByteSlice;
use icu_normalizer::ComposingNormalizerBorrowed as Composer;

use super::cluster::{Cluster, DOT_ABOVE};
use super::offset_map::{OffsetMapEntry, OffsetMapper};
use super::{NormalForm, sequences};
use crate::simd::PADDING;

/// Buffers are reused between calls up to this size. Only unusual texts need more.
const MAX_RETAINED_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct NormalizedText {
    /// Never shrinks. The bytes from `len` on are padding.
    pub(super) buffer: Vec<u8>,
    pub(super) len: usize,
    /// The ignored characters that precede the text.
    origin: OffsetMapEntry,
    offset_map: Vec<OffsetMapEntry>,
    /// For a text, the length of the longest key that it will be searched for. `None` for a keyword.
    pub(super) longest_key: Option<usize>,
    /// If false, no key has a quotation mark, so typographic ones may stay as they are.
    pub(super) maps_quotes: bool,
    /// If false, the text has no mark.
    pub has_marks: bool,
    /// If false, no subdivision flag lost its tag characters, and the text has no black flag to confuse with one.
    pub has_ambiguous_flags: bool,
    pub(super) cluster: Cluster,
}

impl NormalizedText {
    pub(super) fn restart_for_keyword(&mut self) {
        (self.len, self.longest_key) = (0, None);
        self.offset_map.clear();
    }

    /// Prepares to normalize `text` from the boundary `start`.
    #[inline]
    pub fn restart(&mut self, form: &NormalForm, text: &[u8], start: usize, longest_key: usize, maps_quotes: bool) {
        (self.len, self.longest_key, self.maps_quotes) = (0, Some(longest_key), maps_quotes);
        (self.has_marks, self.has_ambiguous_flags) = (false, false);
        self.offset_map.clear();
        self.reserve(0);
        let ignored = form.get_visible_len(&text[..start])..start;
        let separates_words = !ignored.is_empty() && sequences::has_word_separator(&text[ignored.clone()]);
        self.origin = OffsetMapEntry { normalized: 0..0, original: ignored, separates_words };
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    /// The text, followed by at least [`PADDING`] bytes.
    #[inline(always)]
    pub fn padded_bytes(&self) -> &[u8] {
        &self.buffer
    }

    /// The number of clusters that did not normalize byte for byte.
    #[inline(always)]
    pub fn mapped_count(&self) -> usize {
        self.offset_map.len()
    }

    /// The difference between original and normalized offsets, if it is the same throughout.
    #[inline(always)]
    pub fn get_constant_shift(&self) -> Option<usize> {
        self.offset_map.is_empty().then_some(self.origin.original.end)
    }

    /// The normalized range of each cluster that did not normalize byte for byte.
    pub fn iterate_mapped_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.offset_map.iter().map(|entry| entry.normalized.clone())
    }

    #[inline]
    pub fn release_if_oversized(&mut self) {
        let map_bytes = self.offset_map.capacity() * size_of::<OffsetMapEntry>();
        if self.buffer.capacity() + map_bytes + self.cluster.heap_bytes() > MAX_RETAINED_BYTES {
            *self = Self::default();
        }
    }

    #[inline(always)]
    pub fn create_mapper(&self) -> OffsetMapper<'_> {
        OffsetMapper::new(&self.origin, &self.offset_map)
    }

    /// The original offset of the normalized `offset`, or the start of the map entry that contains it.
    pub fn to_original(&self, offset: usize) -> usize {
        let entry = self.find_last_entry(|entry| entry.normalized.start <= offset);
        offset.checked_sub(entry.normalized.end).map_or(entry.original.start, |distance| entry.original.end + distance)
    }

    /// The normalized offset of the original `offset`, or the start of the map entry that contains it.
    pub fn to_normalized(&self, offset: usize) -> usize {
        let entry = self.find_last_entry(|entry| entry.original.start <= offset);
        offset
            .checked_sub(entry.original.end)
            .map_or(entry.normalized.start, |distance| entry.normalized.end + distance)
    }

    /// Whether the `i` at the normalized `offset` is a capital `I` in the original `text`.
    pub fn is_capital_i(&self, text: &[u8], offset: usize) -> bool {
        let entry = self.find_last_entry(|entry| entry.normalized.start <= offset);
        if let Some(distance) = offset.checked_sub(entry.normalized.end) {
            return text[entry.original.end + distance] == b'I';
        }
        // Eight characters bound the work. Beyond them, a dot above is too far from its letter to matter.
        let mut original = text[entry.original.clone()].chars().take(8);
        Composer::new_nfkc().normalize_iter(original.next().into_iter()).eq(['I']) && original.all(|c| c != DOT_ABOVE)
    }

    /// Normalized offsets, in no order, that include all for which [`is_capital_i`](Self::is_capital_i) holds.
    pub fn find_capital_i_candidates(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let start = self.origin.original.end;
        let ascii = memchr::memchr_iter(b'I', &text[start..self.to_original(self.len)]);
        let mapped = self.iterate_mapped_ranges().filter(|range| !range.is_empty()).map(|range| range.start);
        ascii
            .map(move |index| self.to_normalized(start + index))
            .chain(mapped)
            .filter(|&offset| self.buffer[offset] == b'i')
    }

    fn find_last_entry(&self, predicate: impl Fn(&OffsetMapEntry) -> bool) -> &OffsetMapEntry {
        self.offset_map[..self.offset_map.partition_point(predicate)].last().unwrap_or(&self.origin)
    }

    #[inline(always)]
    pub(super) fn reserve(&mut self, additional: usize) {
        if self.buffer.len() < self.len + additional + PADDING {
            self.buffer.resize(self.len + additional + PADDING, 0);
        }
    }

    #[inline]
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        match *bytes {
            // Full-width and typographic punctuation make this length common enough to avoid the call to `memcpy`.
            [byte] => self.buffer[self.len] = byte,
            _ => self.buffer[self.len..][..bytes.len()].copy_from_slice(bytes),
        }
        self.len += bytes.len();
    }

    /// Appends `bytes` as the normalized form of the range `original`.
    #[inline(always)]
    pub(super) fn push_mapped(&mut self, original: Range<usize>, bytes: &[u8]) {
        let normalized = self.len..self.len + bytes.len();
        self.offset_map.push(OffsetMapEntry { normalized, original, separates_words: false });
        self.extend(bytes);
    }

    pub(super) fn push_ignored(&mut self, text: &[u8], original: Range<usize>) {
        let separates_words = sequences::has_word_separator(&text[original.clone()]);
        self.offset_map.push(OffsetMapEntry { normalized: self.len..self.len, original, separates_words });
    }
}
