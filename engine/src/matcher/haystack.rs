//! The matchers' input, and its division into blocks.

use crate::simd::{BLOCK_BYTES, Block, VECTOR_BYTES};

/// A normalized text to search.
#[derive(Clone, Copy)]
pub(crate) struct Haystack<'a> {
    /// Starts with the text. If [`PADDING`](crate::simd::PADDING) bytes follow it, its last block is not copied.
    pub padded: &'a [u8],
    pub len: usize,
    /// Hits start before this offset. The rest of the text only completes them.
    pub starts: usize,
    /// If given, a key need only be found where the bits at its start and its end are set. Bit `n % 64` of word `n / 64`
    /// is for offset `n`, and there are at least `len / 64 + 2` words.
    pub word_boundaries: Option<&'a [u64]>,
}

/// Up to [`BLOCK_BYTES`] start positions of a haystack.
pub(super) struct BlockView<'a> {
    /// Has a fixed size, so that reads need no bounds checks. The bytes past the end of `text` are arbitrary.
    pub bytes: &'a Block,
    /// From the start of the block to the end of the haystack.
    pub text: &'a [u8],
    /// The block's offset in the haystack.
    pub offset: usize,
    pub start_count: usize,
    /// From the start of the block on.
    pub word_boundaries: Option<&'a [u64]>,
}

impl<'a> Haystack<'a> {
    #[inline(always)]
    pub(super) fn text(&self) -> &'a [u8] {
        &self.padded[..self.len]
    }

    /// The block at `offset`. It is copied to `buffer` if too few bytes follow it.
    #[inline(always)]
    pub(super) fn get_block(&self, offset: usize, buffer: &'a mut Block) -> BlockView<'a> {
        debug_assert!(offset.is_multiple_of(BLOCK_BYTES) && offset < self.starts && self.starts <= self.len);
        let text = &self.text()[offset..];
        let bytes = self.padded[offset..].first_chunk().unwrap_or_else(|| {
            buffer[..text.len()].copy_from_slice(text);
            buffer
        });
        let word_boundaries = self.word_boundaries.map(|words| &words[offset / VECTOR_BYTES..]);
        BlockView { bytes, text, offset, start_count: (self.starts - offset).min(BLOCK_BYTES), word_boundaries }
    }
}
