//! The hash matcher's lists of candidate positions.

use std::ops::{Deref, DerefMut};

use super::{Kernel, VECTOR_BYTES};

/// Up to this many candidates are partitioned as they are updated, since a vector pass would wait for their stores.
const SCALAR_THRESHOLD: usize = 24;

/// Positions that are filtered together. With more, the lists would outgrow the L1 cache.
pub(crate) const BLOCK_BYTES: usize = 4096;

/// The text of a block, and enough after it for every read that starts inside it.
pub(crate) type Block = [u8; BLOCK_BYTES + 3 * VECTOR_BYTES];

/// A position in a block, with one bit for each length that a keyword starting there may have.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Candidate(pub(super) u64);

impl Candidate {
    pub(super) const POSITION_SHIFT: u32 = 64 - BLOCK_BYTES.trailing_zeros();
    pub(super) const KEEP_FLAG: u64 = 1;
    pub(super) const LENGTHS: u64 = (1 << Self::POSITION_SHIFT) - 2;

    #[inline(always)]
    pub(super) fn at(position: usize) -> Self {
        Self((position as u64) << Self::POSITION_SHIFT)
    }

    #[inline(always)]
    pub fn position(self) -> usize {
        (self.0 >> Self::POSITION_SHIFT) as usize
    }

    #[inline(always)]
    pub fn has_length(self) -> bool {
        self.0 & Self::LENGTHS != 0
    }

    /// Requires [`has_length`](Self::has_length).
    #[inline(always)]
    pub fn longest(self) -> usize {
        debug_assert!(self.has_length());
        // `ilog2` compiles to BSR, which waits for its output register, and so chains one candidate to the next.
        !(self.0 & Self::LENGTHS).leading_zeros() as usize % 64
    }

    /// Bit `n` of `lengths` stands for `n` bytes.
    #[inline(always)]
    pub fn with_lengths(self, lengths: u64) -> Self {
        Self(self.0 | lengths)
    }

    #[inline(always)]
    pub fn without_lengths(self, lengths: u64) -> Self {
        Self(self.0 & !lengths)
    }

    /// Sets whether the next partition keeps it in its list.
    #[inline(always)]
    pub fn with_keep_flag(self, keep: bool) -> Self {
        Self(self.0 & !Self::KEEP_FLAG | u64::from(keep))
    }
}

/// At most one candidate for each position of a block.
#[repr(C, align(64))]
pub(crate) struct Candidates {
    /// Longer than a block, so that kernels may access `VECTOR_BYTES` items past the end.
    pub(super) items: [Candidate; BLOCK_BYTES + VECTOR_BYTES],
    /// At most [`BLOCK_BYTES`].
    pub(super) len: usize,
}

impl Candidates {
    pub fn new() -> Self {
        Self { items: [Candidate(0); BLOCK_BYTES + VECTOR_BYTES], len: 0 }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Appends `count` items, at most `VECTOR_BYTES`, and returns them in batches. The last may extend past the end.
    #[inline(always)]
    pub(super) fn grow<const BATCH_LEN: usize>(&mut self, count: usize) -> &mut [[Candidate; BATCH_LEN]] {
        assert!(self.len + count <= BLOCK_BYTES);
        let batches = self.items[self.len..][..VECTOR_BYTES].as_chunks_mut().0;
        self.len += count;
        &mut batches[..count.div_ceil(BATCH_LEN)]
    }

    /// Updates each candidate, given its index, and then partitions the list as [`Kernel::partition_candidates`] does.
    #[inline(always)]
    pub fn refine(
        &mut self,
        kernel: impl Kernel,
        resolved: &mut Self,
        mut update: impl FnMut(Candidate, usize) -> Candidate,
    ) {
        if self.len > SCALAR_THRESHOLD {
            for (index, candidate) in self.iter_mut().enumerate() {
                *candidate = update(*candidate, index);
            }
            return kernel.partition_candidates(self, resolved);
        }
        assert!(self.len + resolved.len <= BLOCK_BYTES);
        let (mut kept, mut moved) = (0, resolved.len);
        for index in 0..self.len {
            let candidate = update(self.items[index], index);
            let keep = candidate.0 & Candidate::KEEP_FLAG != 0;
            (self.items[kept], resolved.items[moved]) = (candidate, candidate);
            kept += usize::from(keep);
            moved += usize::from(!keep & candidate.has_length());
        }
        (self.len, resolved.len) = (kept, moved);
    }
}

impl Deref for Candidates {
    type Target = [Candidate];

    #[inline(always)]
    fn deref(&self) -> &[Candidate] {
        &self.items[..self.len]
    }
}

impl DerefMut for Candidates {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Candidate] {
        &mut self.items[..self.len]
    }
}
