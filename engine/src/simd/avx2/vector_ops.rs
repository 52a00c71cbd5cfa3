//! The byte operations of the shuffle prefilter.

use std::arch::x86_64::*;

use super::Avx2;
use crate::simd::VECTOR_BYTES;
use crate::simd::shuffle::VectorOps;

impl VectorOps for Avx2 {
    type Vector = [__m256i; 2];

    const LOOKUP_MASKS_ASCII: bool = true;

    #[inline(always)]
    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> Self::Vector {
        // SAFETY: `self` proves AVX2, and `bytes` has the 64 bytes that are read.
        unsafe { [_mm256_loadu_si256(bytes.as_ptr().cast()), _mm256_loadu_si256(bytes.as_ptr().add(32).cast())] }
    }

    #[inline(always)]
    fn splat(self, byte: u8) -> Self::Vector {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_set1_epi8(byte as i8); 2] }
    }

    #[inline(always)]
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_and_si256(a[0], b[0]), _mm256_and_si256(a[1], b[1])] }
    }

    #[inline(always)]
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_or_si256(a[0], b[0]), _mm256_or_si256(a[1], b[1])] }
    }

    #[inline(always)]
    fn get_high_nibbles(self, bytes: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves AVX2.
        unsafe { self.and([_mm256_srli_epi16::<4>(bytes[0]), _mm256_srli_epi16::<4>(bytes[1])], self.splat(15)) }
    }

    #[inline(always)]
    fn lookup(self, table: &[u8; 16], indices: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves AVX2, and `table` has the 16 bytes that are read.
        unsafe {
            let table = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
            [_mm256_shuffle_epi8(table, indices[0]), _mm256_shuffle_epi8(table, indices[1])]
        }
    }

    #[inline(always)]
    fn get_nonzero_lanes(self, bytes: Self::Vector) -> u64 {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes[0], _mm256_setzero_si256()));
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes[1], _mm256_setzero_si256()));
            !(u64::from(low as u32) | u64::from(high as u32) << 32)
        }
    }
}
