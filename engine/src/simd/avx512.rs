//! The kernel for x86-64 with AVX-512. It maintains the candidate lists, and uses the AVX2 kernel's prefilters.

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::{
    BLOCK_BYTES, Block, Candidate, Candidates, Job, Kernel, Positions, SampleFilter, SampledText, ShuffleGroup,
    ShuffleLayout, Table, VECTOR_BYTES,
};

/// Proof that the CPU has AVX-512 with byte permutes: Ice Lake, Zen 4 and later.
#[derive(Clone, Copy, Debug)]
pub(super) struct Avx512(Avx2);

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let is_supported = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2");
        Avx2::detect().filter(|_| is_supported).map(Self)
    }

    pub fn run<J: Job>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2")]
        fn with_features<J: Job>(kernel: Avx512, job: J) -> J::Output {
            job.run(kernel)
        }
        // SAFETY: `self` proves that the CPU has these features.
        unsafe { with_features(self, job) }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and `bytes` has the 64 bytes that are read.
        unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) }
    }
}

impl Kernel for Avx512 {
    #[inline(always)]
    fn nonzero_mask(self, bytes: &[u8; VECTOR_BYTES]) -> u64 {
        let vector = self.load(bytes);
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_test_epi8_mask(vector, vector) }
    }

    #[inline(always)]
    fn push_positions<const BATCH_LEN: usize>(self, list: &mut Candidates, first: usize, bits: u64) {
        let offsets = self.load(&std::array::from_fn::<_, VECTOR_BYTES, _>(|offset| offset as u8));
        // SAFETY: `self` proves AVX-512 with VBMI2, and a batch is 64 bytes.
        unsafe {
            let (mut offsets, first) = (_mm512_maskz_compress_epi8(bits, offsets), _mm512_set1_epi64(first as i64));
            for batch in list.grow::<8>(bits.count_ones() as usize) {
                let positions = _mm512_add_epi64(first, _mm512_cvtepu8_epi64(_mm512_castsi512_si128(offsets)));
                _mm512_storeu_si512(
                    batch.as_mut_ptr().cast(),
                    _mm512_slli_epi64::<{ Candidate::POSITION_SHIFT }>(positions),
                );
                offsets = _mm512_alignr_epi64::<1>(offsets, offsets);
            }
        }
    }

    #[inline(always)]
    fn match_slots(self, slots: &[u32; 16], expected: u32, mask: u32) -> u32 {
        // SAFETY: `self` proves AVX-512, and the slots are 64 bytes.
        unsafe {
            let differences =
                _mm512_xor_si512(_mm512_loadu_si512(slots.as_ptr().cast()), _mm512_set1_epi32(expected as i32));
            _mm512_testn_epi32_mask(differences, _mm512_set1_epi32(mask as i32)).into()
        }
    }

    #[inline(always)]
    fn partition_candidates(self, list: &mut Candidates, resolved: &mut Candidates) {
        assert!(list.len + resolved.len <= BLOCK_BYTES);
        let (len, mut kept, mut moved) = (list.len, 0, resolved.len);
        let (from, to) = (list.items.as_mut_ptr(), resolved.items.as_mut_ptr());
        // SAFETY: `self` proves AVX-512. `first`, `kept` and `moved` stay at or below BLOCK_BYTES by the assertion, and both
        // arrays have VECTOR_BYTES spare items, of which this accesses 32 items.
        unsafe {
            for first in (0..len).step_by(32) {
                let listed = _bzhi_u32(u32::MAX, (len - first).min(32) as u32);
                // A store whose address depends on a load can stall the next load, so the loads come first.
                let mut vectors = [_mm512_setzero_si512(); 4];
                for (quarter, vector) in vectors.iter_mut().enumerate() {
                    *vector = _mm512_loadu_si512(from.add(first + 8 * quarter).cast());
                }
                for (quarter, vector) in vectors.into_iter().enumerate() {
                    let listed = (listed >> (8 * quarter)) as u8;
                    let keep =
                        _mm512_mask_test_epi64_mask(listed, vector, _mm512_set1_epi64(Candidate::KEEP_FLAG as i64));
                    let lengths = _mm512_set1_epi64(Candidate::LENGTHS as i64);
                    let moves = _mm512_mask_test_epi64_mask(listed & !keep, vector, lengths);
                    for (choice, target, count) in [(keep, from, &mut kept), (moves, to, &mut moved)] {
                        _mm512_storeu_si512(target.add(*count).cast(), _mm512_maskz_compress_epi64(choice, vector));
                        *count += choice.count_ones() as usize;
                    }
                }
            }
        }
        (list.len, resolved.len) = (kept, moved);
    }

    #[inline(always)]
    fn copy_with_bits(self, source: &[u64], len: usize, mask: u64, target: &mut [u64]) -> usize {
        self.0.copy_with_bits(source, len, mask, target)
    }

    #[inline(always)]
    fn test_samples<const STRIDE: usize>(self, filter: &SampleFilter<STRIDE>, text: &SampledText) -> u64 {
        self.0.test_samples(filter, text)
    }

    #[inline(always)]
    fn lookup_ngrams<Slot: Copy + Default + Into<u16>>(
        self,
        table: &Table<Slot>,
        multiplier: u64,
        text: &[u8; 24],
    ) -> [u8; 16] {
        self.0.lookup_ngrams(table, multiplier, text)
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
        self.0.shuffle(layout, groups, block, len, output);
    }
}
