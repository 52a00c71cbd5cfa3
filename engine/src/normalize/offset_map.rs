//! Maps offsets in a normalized text to offsets in its original.

use std::ops::Range;

/// A range of the original that did not normalize byte for byte. Between entries, offsets differ by a constant.
#[derive(Clone, Default)]
pub(super) struct OffsetMapEntry {
    /// Empty for a run of ignored characters.
    pub normalized: Range<usize>,
    pub original: Range<usize>,
    /// For a run of ignored characters: whether it is a word boundary.
    pub separates_words: bool,
}

/// The image of one normalized offset. Ignored characters may lie between `before` and `after`.
#[derive(Clone, Copy)]
pub(crate) struct OriginalOffsets {
    /// The end of a match that ends at this offset.
    pub before: usize,
    /// The start of a match that starts at this offset.
    pub after: usize,
    /// Whether the ignored characters, if there are any, are a word boundary.
    pub(super) separates_words: bool,
}

impl From<usize> for OriginalOffsets {
    #[inline(always)]
    fn from(offset: usize) -> Self {
        Self { before: offset, after: offset, separates_words: false }
    }
}

/// A forward cursor over the offset map.
#[derive(Clone, Copy)]
pub(crate) struct OffsetMapper<'a> {
    previous: &'a OffsetMapEntry,
    later: &'a [OffsetMapEntry],
    /// Offsets between `previous` and this one need only `shift`.
    next_entry_start: usize,
    shift: usize,
}

impl<'a> OffsetMapper<'a> {
    #[inline(always)]
    pub(super) fn new(previous: &'a OffsetMapEntry, later: &'a [OffsetMapEntry]) -> Self {
        let next_entry_start = later.first().map_or(usize::MAX, |entry| entry.normalized.start);
        Self { previous, later, next_entry_start, shift: previous.original.end.wrapping_sub(previous.normalized.end) }
    }

    /// Advances to the normalized `offset` and maps it. `None` if it is inside an entry.
    #[inline(always)]
    pub fn seek(&mut self, offset: usize) -> Option<OriginalOffsets> {
        debug_assert!(offset >= self.previous.normalized.end, "the mapper only moves forward");
        if offset >= self.next_entry_start {
            *self = self.skip_entries(offset);
            if offset > self.next_entry_start {
                return None;
            }
        }
        let after = offset.wrapping_add(self.shift);
        let follows_ignored = offset == self.previous.normalized.start;
        let before = if follows_ignored { self.previous.original.start } else { after };
        Some(OriginalOffsets { before, after, separates_words: self.previous.separates_words })
    }

    /// The normalized offsets around the cursor that touch no entry, and the wrapping shift that maps each of them.
    #[inline(always)]
    pub fn get_linear_range(&self) -> (Range<usize>, usize) {
        let start = self.previous.normalized.end + usize::from(!self.previous.original.is_empty());
        (start..self.next_entry_start, self.shift)
    }

    /// Maps a later `offset` without advancing.
    #[inline(always)]
    pub fn peek(mut self, offset: usize) -> Option<OriginalOffsets> {
        self.seek(offset)
    }

    /// An exponential search, since the target is usually within a few entries.
    #[inline(never)]
    fn skip_entries(self, offset: usize) -> Self {
        let is_passed = |entry: &OffsetMapEntry| entry.normalized.end <= offset;
        let mut search_len = 2;
        while self.later.get(search_len).is_some_and(is_passed) {
            search_len *= 2;
        }
        let passed_count = self.later[..search_len.min(self.later.len())].partition_point(is_passed);
        let (passed, later) = self.later.split_at(passed_count);
        Self::new(passed.last().unwrap_or(self.previous), later)
    }
}
