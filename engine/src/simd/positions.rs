//! A set of a block's positions, as a bitmap that is drained into a list.

use std::mem;

use super::{BLOCK_BYTES, Block, Candidates, Kernel, VECTOR_BYTES, prefetch};

/// One bit for each position of a block.
pub(crate) type Bitmap = [u64; BLOCK_BYTES / VECTOR_BYTES];

pub(crate) struct Positions<'a> {
    /// All zeros between uses, so that a short text need not clear all of it.
    bitmap: &'a mut Bitmap,
    /// One bit for each word of `bitmap` that is not zero.
    nonzero_words: u64,
}

impl<'a> Positions<'a> {
    #[inline(always)]
    pub fn new(bitmap: &'a mut Bitmap) -> Self {
        debug_assert!(bitmap.iter().all(|&word| word == 0), "the previous user did not drain the bitmap");
        Self { bitmap, nonzero_words: 0 }
    }

    #[inline(always)]
    pub fn insert(&mut self, position: usize) {
        self.bitmap[position / VECTOR_BYTES] |= 1 << (position % VECTOR_BYTES);
        self.nonzero_words |= 1 << (position / VECTOR_BYTES);
    }

    /// Sets each word that covers a position below `len` to `get_bits` of the word's first position.
    #[inline(always)]
    pub fn fill(&mut self, block: &Block, len: usize, mut get_bits: impl FnMut(usize) -> u64) {
        let (word_count, mut reversed_words) = (len.min(BLOCK_BYTES).div_ceil(VECTOR_BYTES), 0u64);
        for (index, word) in self.bitmap[..word_count].iter_mut().enumerate() {
            // The hardware prefetcher stops at each page boundary, and between blocks.
            prefetch(block.as_ptr().wrapping_add(BLOCK_BYTES + index * VECTOR_BYTES));
            let bits = get_bits(index * VECTOR_BYTES);
            *word = bits;
            reversed_words = 2 * reversed_words + u64::from(bits != 0);
        }
        if reversed_words != 0 {
            self.nonzero_words = reversed_words.reverse_bits() >> (64 - word_count);
        }
    }

    /// Replaces `list` with the positions below `len` that are set in `get_mask` of their word's index, in order.
    #[inline(always)]
    pub fn drain_into(
        mut self,
        kernel: impl Kernel,
        len: usize,
        get_mask: impl Fn(usize) -> u64,
        list: &mut Candidates,
    ) {
        list.clear();
        // If some words are zero, the others have few bits.
        let is_sparse = 8 * VECTOR_BYTES * (self.nonzero_words.count_ones() as usize) < 7 * len;
        while self.nonzero_words != 0 {
            let index = self.nonzero_words.trailing_zeros() as usize;
            let past_end = u64::MAX.unbounded_shl((len - index * VECTOR_BYTES) as u32);
            let bits = mem::take(&mut self.bitmap[index]) & !past_end & get_mask(index);
            match is_sparse {
                true => kernel.push_positions::<4>(list, index * VECTOR_BYTES, bits),
                false => kernel.push_positions::<8>(list, index * VECTOR_BYTES, bits),
            }
            self.nonzero_words &= self.nonzero_words - 1;
        }
    }
}
