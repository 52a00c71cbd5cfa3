//! The kernel for 64-bit ARM. `scripts/test-neon` runs its tests on other CPUs.

use std::arch::aarch64::*;
use std::array;

use super::shuffle::VectorOps;
use super::{Block, Candidates, Job, Kernel, Portable, Positions, ShuffleGroup, ShuffleLayout, VECTOR_BYTES};

/// NEON is in the baseline of every 64-bit ARM target with an operating system, so there is nothing to detect.
#[derive(Clone, Copy, Debug)]
pub(super) struct Neon;

/// Each lane's bit in its byte of a mask. NEON has no instruction that gathers one bit per lane.
const LANE_BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];

impl Neon {
    #[inline(never)]
    pub fn run<J: Job>(self, job: J) -> J::Output {
        job.run(self)
    }
}

/// Starts to load the cache line at `address` for reading.
#[inline(always)]
pub(super) fn prefetch(address: *const i8) {
    // SAFETY: PRFM never faults, whatever the address, and has no effect that a program can see.
    unsafe { std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags)) }
}

impl Kernel for Neon {
    #[inline(always)]
    fn nonzero_mask(self, bytes: &[u8; VECTOR_BYTES]) -> u64 {
        self.get_nonzero_lanes(self.load(bytes))
    }

    #[inline(always)]
    fn match_slots(self, slots: &[u32; 16], expected: u32, mask: u32) -> u32 {
        // SAFETY: the target has NEON, and the loads read exactly `slots` and the first half of `LANE_BITS`.
        unsafe {
            let uint32x4x4_t(a, b, c, d) = vld1q_u32_x4(slots.as_ptr());
            let differs = |slots| vtstq_u32(veorq_u32(slots, vdupq_n_u32(expected)), vdupq_n_u32(mask));
            let gather_equal = |low, high| {
                let lanes = vmovn_u16(vmovn_high_u32(vmovn_u32(differs(low)), differs(high)));
                u32::from(vaddv_u8(vbic_u8(vld1_u8(LANE_BITS.as_ptr()), lanes)))
            };
            gather_equal(a, b) | gather_equal(c, d) << 8
        }
    }

    /// A register holds only two candidates, too few for a vector permutation to save instructions.
    #[inline(always)]
    fn partition_candidates(self, list: &mut Candidates, resolved: &mut Candidates) {
        Portable.partition_candidates(list, resolved);
    }

    #[inline(always)]
    fn shuffle(
        self,
        layout: ShuffleLayout,
        groups: &[ShuffleGroup],
        block: &Block,
        len: usize,
        output: &mut Positions<'_>,
    ) {
        self.scan_block(layout, groups, block, len, output);
    }
}

impl VectorOps for Neon {
    type Vector = [uint8x16_t; 4];

    /// TBL gives zero for an index of 16 or more.
    const LOOKUP_MASKS_ASCII: bool = false;

    #[inline(always)]
    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> Self::Vector {
        // SAFETY: the target has NEON, and each load reads one quarter of `bytes`.
        array::from_fn(|quarter| unsafe { vld1q_u8(bytes.as_ptr().add(16 * quarter)) })
    }

    #[inline(always)]
    fn splat(self, byte: u8) -> Self::Vector {
        // SAFETY: the target has NEON.
        [unsafe { vdupq_n_u8(byte) }; 4]
    }

    #[inline(always)]
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        // SAFETY: the target has NEON.
        array::from_fn(|quarter| unsafe { vandq_u8(a[quarter], b[quarter]) })
    }

    #[inline(always)]
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        // SAFETY: the target has NEON.
        array::from_fn(|quarter| unsafe { vorrq_u8(a[quarter], b[quarter]) })
    }

    #[inline(always)]
    fn get_high_nibbles(self, bytes: Self::Vector) -> Self::Vector {
        // SAFETY: the target has NEON.
        array::from_fn(|quarter| unsafe { vshrq_n_u8::<4>(bytes[quarter]) })
    }

    #[inline(always)]
    fn lookup(self, table: &[u8; 16], indices: Self::Vector) -> Self::Vector {
        // SAFETY: the target has NEON, and `table` has the 16 bytes that are read.
        array::from_fn(|quarter| unsafe { vqtbl1q_u8(vld1q_u8(table.as_ptr()), indices[quarter]) })
    }

    #[inline(always)]
    fn get_nonzero_lanes(self, [a, b, c, d]: Self::Vector) -> u64 {
        // SAFETY: the target has NEON, and `LANE_BITS` has the 16 bytes that are read.
        unsafe {
            let select_bits = |bytes| vandq_u8(vtstq_u8(bytes, bytes), vld1q_u8(LANE_BITS.as_ptr()));
            // Three rounds of pairwise addition reduce each eight lanes to one byte.
            let low = vpaddq_u8(select_bits(a), select_bits(b));
            let sums = vpaddq_u8(low, vpaddq_u8(select_bits(c), select_bits(d)));
            vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    /// Otherwise the tests against the oracle would pass without running it.
    #[test]
    fn it_is_the_default_kernel() {
        assert_eq!(Isa::default().name(), "neon");
    }

    #[test]
    fn masks_equal_the_portable_kernels() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let bytes = array::from_fn(|_| random.u8(..) & random.u8(..) & random.u8(..));
            assert_eq!(Neon.nonzero_mask(&bytes), Portable.nonzero_mask(&bytes), "{bytes:?}");
            let (expected, mask) = (random.u32(..), random.u32(..));
            let slots = array::from_fn(|_| expected ^ 1 << random.u32(..32));
            assert_eq!(Neon.match_slots(&slots, expected, mask), Portable.match_slots(&slots, expected, mask));
        }
    }
}
