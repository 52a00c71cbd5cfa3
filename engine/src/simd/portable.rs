//! The kernel for every CPU.

use super::{BLOCK_BYTES, Candidate, Candidates, Job, Kernel, VECTOR_BYTES};

/// Plain Rust, which the compiler vectorizes for the target's baseline: SSE2, or NEON on ARM.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Portable {
    #[inline(never)]
    pub(super) fn run<J: Job>(self, job: J) -> J::Output {
        job.run(self)
    }
}

impl Kernel for Portable {
    #[inline(always)]
    fn nonzero_mask(self, bytes: &[u8; VECTOR_BYTES]) -> u64 {
        const LOW_BITS: u64 = 0x7F7F_7F7F_7F7F_7F7F;
        const GATHER_HIGH_BITS: u64 = 0x0002_0408_1020_4081;
        bytes.as_chunks().0.iter().rev().fold(0, |bits, &eight| {
            let word = u64::from_le_bytes(eight);
            let high_bits = (((word & LOW_BITS) + LOW_BITS) | word) & !LOW_BITS;
            bits << 8 | high_bits.wrapping_mul(GATHER_HIGH_BITS) >> 56
        })
    }

    #[inline(always)]
    fn partition_candidates(self, list: &mut Candidates, resolved: &mut Candidates) {
        assert!(list.len + resolved.len <= BLOCK_BYTES);
        let (mut kept, mut moved) = (0, resolved.len);
        // The loads of a batch precede its stores: see `COPY_BATCH`.
        for first in (0..list.len).step_by(8) {
            let batch: [Candidate; 8] = *list.items[first..].first_chunk().expect("the list is padded");
            for (candidate, index) in batch.into_iter().zip(first..) {
                let (is_listed, keep) = (index < list.len, candidate.0 & Candidate::KEEP_FLAG != 0);
                list.items[kept] = candidate;
                resolved.items[moved] = candidate;
                kept += usize::from(is_listed & keep);
                moved += usize::from(is_listed & !keep & candidate.has_length());
            }
        }
        (list.len, resolved.len) = (kept, moved);
    }
}
