//! The kernel for x86-64 with AVX2.

mod vector_ops;

use std::arch::x86_64::*;

use super::sample_filter::{LOW_MULTIPLIER, SHIFT_MULTIPLIER};
use super::shuffle::VectorOps;
use super::{
    BLOCK_BYTES, Block, COPY_BATCH, Candidate, Candidates, Job, Kernel, Positions, SampleFilter, SampledText,
    ShuffleGroup, ShuffleLayout, Table, VECTOR_BYTES,
};

/// Proof that the CPU has AVX2 and the bit instructions that came with it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

/// For each choice of four 64-bit lanes, the 32-bit lanes that move the chosen ones to the front.
static COMPRESS: [[u32; 8]; 16] = {
    let mut table = [[0; 8]; 16];
    let mut cell = 0;
    while cell < 16 * 4 {
        let (choice, lane) = (cell / 4, cell as u32 % 4);
        let index = 2 * (choice as u32 & ((1 << lane) - 1)).count_ones() as usize;
        table[choice][index] = 2 * lane;
        table[choice][index + 1] = 2 * lane + 1;
        cell += 1;
    }
    table
};

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let is_supported = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        is_supported.then_some(Self(()))
    }

    pub fn run<J: Job>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_features<J: Job>(kernel: Avx2, job: J) -> J::Output {
            job.run(kernel)
        }
        // SAFETY: `self` proves that the CPU has these features.
        unsafe { with_features(self, job) }
    }

    /// The flags of eight n-grams, given as their low and high halves, in the low bits of each lane.
    #[inline(always)]
    fn lookup_samples<const STRIDE: usize>(
        self,
        filter: &SampleFilter<STRIDE>,
        low: __m256i,
        high: __m256i,
    ) -> __m256i {
        // SAFETY: `self` proves AVX2. An index is a 32-bit hash shifted as `Table` shifts the top half of a 64-bit one,
        // so it is below the table's length.
        unsafe {
            let hashes = _mm256_add_epi32(
                _mm256_mullo_epi32(low, _mm256_set1_epi32(LOW_MULTIPLIER as i32)),
                _mm256_mullo_epi32(high, _mm256_set1_epi32(filter.high_multiplier as i32)),
            );
            let indices = _mm256_srlv_epi32(hashes, _mm256_set1_epi32(filter.table.shift() as i32 - 32));
            // Scalar loads, because some microcode makes gather instructions several times slower.
            let (indices, mut words) = (std::mem::transmute::<__m256i, [u32; 8]>(indices), [0; 8]);
            for (word, index) in words.iter_mut().zip(&indices) {
                *word = *filter.table.slots.get_unchecked(std::ptr::read_volatile(index) as usize);
            }
            let words = std::mem::transmute::<[u32; 8], __m256i>(words);
            let shifts = _mm256_mulhi_epu16(
                _mm256_mullo_epi32(hashes, _mm256_set1_epi32(SHIFT_MULTIPLIER as i32)),
                _mm256_set1_epi16(SampleFilter::<STRIDE>::SHIFT_COUNT as i16),
            );
            _mm256_and_si256(
                _mm256_srlv_epi32(words, _mm256_and_si256(shifts, _mm256_set1_epi32(0xFFFF))),
                _mm256_srlv_epi32(words, _mm256_srli_epi32::<16>(shifts)),
            )
        }
    }
}

impl Kernel for Avx2 {
    #[inline(always)]
    fn nonzero_mask(self, bytes: &[u8; VECTOR_BYTES]) -> u64 {
        self.get_nonzero_lanes(self.load(bytes))
    }

    #[inline(always)]
    fn match_slots(self, slots: &[u32; 16], expected: u32, mask: u32) -> u32 {
        let mut bits = 0;
        for half in [0, 8] {
            // SAFETY: `self` proves AVX2, and both halves lie within the sixteen slots.
            let equal = unsafe {
                let masked = _mm256_and_si256(
                    _mm256_loadu_si256(slots.as_ptr().add(half).cast()),
                    _mm256_set1_epi32(mask as i32),
                );
                _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(
                    masked,
                    _mm256_set1_epi32((expected & mask) as i32),
                )))
            };
            bits |= (equal as u32) << half;
        }
        bits
    }

    #[inline(always)]
    fn partition_candidates(self, list: &mut Candidates, resolved: &mut Candidates) {
        assert!(list.len + resolved.len <= BLOCK_BYTES);
        let (len, mut kept, mut moved) = (list.len, 0, resolved.len);
        let (from, to) = (list.items.as_mut_ptr(), resolved.items.as_mut_ptr());
        // SAFETY: `self` proves AVX2. `first`, `kept` and `moved` stay at or below BLOCK_BYTES by the assertion, and both
        // arrays have VECTOR_BYTES spare items, of which this accesses sixteen items.
        unsafe {
            for first in (0..len).step_by(16) {
                let listed = _bzhi_u32(u32::MAX, (len - first).min(16) as u32);
                // A store whose address depends on a load can stall the next load, so the loads come first.
                let mut vectors = [_mm256_setzero_si256(); 4];
                for (quarter, vector) in vectors.iter_mut().enumerate() {
                    *vector = _mm256_loadu_si256(from.add(first + 4 * quarter).cast());
                }
                for (quarter, vector) in vectors.into_iter().enumerate() {
                    let lengths = _mm256_and_si256(vector, _mm256_set1_epi64x(Candidate::LENGTHS as i64));
                    let has_length = _mm256_cmpgt_epi64(lengths, _mm256_setzero_si256());
                    let listed = listed >> (4 * quarter) & 15;
                    let keep = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_slli_epi64::<63>(vector))) as u32 & listed;
                    let moves = _mm256_movemask_pd(_mm256_castsi256_pd(has_length)) as u32 & listed & !keep;
                    for (choice, target, count) in [(keep, from, &mut kept), (moves, to, &mut moved)] {
                        let order = _mm256_loadu_si256(COMPRESS[choice as usize].as_ptr().cast());
                        _mm256_storeu_si256(target.add(*count).cast(), _mm256_permutevar8x32_epi32(vector, order));
                        *count += choice.count_ones() as usize;
                    }
                }
            }
        }
        (list.len, resolved.len) = (kept, moved);
    }

    #[inline(always)]
    fn copy_with_bits(self, source: &[u64], len: usize, mask: u64, target: &mut [u64]) -> usize {
        let (padded_len, mut count) = (len.next_multiple_of(COPY_BATCH), 0);
        let (source, target) = (source[..padded_len].as_ptr(), target[..padded_len].as_mut_ptr());
        // SAFETY: `self` proves AVX2. Each load is within `padded_len`, and each store starts at an index no greater than
        // the load of the same vector.
        unsafe {
            for first in (0..len).step_by(COPY_BATCH) {
                let (mut vectors, mut zero_lanes) = ([_mm256_setzero_si256(); COPY_BATCH / 4], 0);
                for (index, vector) in vectors.iter_mut().enumerate() {
                    *vector = _mm256_loadu_si256(source.add(first + 4 * index).cast());
                    let masked = _mm256_and_si256(*vector, _mm256_set1_epi64x(mask as i64));
                    let is_zero = _mm256_cmpeq_epi64(masked, _mm256_setzero_si256());
                    zero_lanes |= (_mm256_movemask_pd(_mm256_castsi256_pd(is_zero)) as u32) << (4 * index);
                }
                let selected = _bzhi_u32(!zero_lanes, (len - first).min(COPY_BATCH) as u32);
                for (index, vector) in vectors.iter_mut().enumerate() {
                    let order = _mm256_loadu_si256(COMPRESS[selected as usize >> (4 * index) & 15].as_ptr().cast());
                    *vector = _mm256_permutevar8x32_epi32(*vector, order);
                }
                for (index, vector) in vectors.into_iter().enumerate() {
                    _mm256_storeu_si256(target.add(count).cast(), vector);
                    count += (selected >> (4 * index) & 15).count_ones() as usize;
                }
            }
        }
        count
    }

    #[inline(always)]
    fn test_samples<const STRIDE: usize>(self, filter: &SampleFilter<STRIDE>, text: &SampledText) -> u64 {
        // SAFETY: `self` proves AVX2, and the last load ends at 7 + 64 bytes of the text's 80.
        unsafe {
            let start = text.as_ptr().add(STRIDE - 1);
            let [first, second] = self.load(&*start.cast());
            if STRIDE == 8 {
                // The samples are in the order 0 1 4 5 2 3 6 7 until the flags are collected.
                let [first, second] = [_mm256_castsi256_ps(first), _mm256_castsi256_ps(second)];
                let low = _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(first, second));
                let high = _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(first, second));
                let order = _mm256_setr_epi64x(0xFFFF_0C08_FFFF_0400u64 as i64, -1, 0x0C08_FFFF_0400_FFFF, -1);
                let flags = _mm256_shuffle_epi8(self.lookup_samples(filter, low, high), order);
                return _mm_cvtsi128_si64(_mm_or_si128(
                    _mm256_castsi256_si128(flags),
                    _mm256_extracti128_si256::<1>(flags),
                )) as u64;
            }
            let [first_high, second_high] = self.load(&*start.add(4).cast());
            let low_bytes = _mm256_broadcastsi128_si256(_mm_setr_epi32(0, 0x0404_0404, 0x0808_0808, 0x0C0C_0C0C));
            let (flag_bits, mut bits) = (_mm256_set1_epi32(0x0804_0201), 0);
            for (low, high, shift) in [(first, first_high, 0), (second, second_high, 32)] {
                // Spreads a sample's four flags over the bytes of its lane.
                let flags = _mm256_shuffle_epi8(self.lookup_samples(filter, low, high), low_bytes);
                let is_set = _mm256_cmpeq_epi8(_mm256_and_si256(flags, flag_bits), flag_bits);
                bits |= u64::from(_mm256_movemask_epi8(is_set) as u32) << shift;
            }
            bits
        }
    }

    #[inline(always)]
    fn lookup_ngrams<Slot: Copy + Default + Into<u16>>(
        self,
        table: &Table<Slot>,
        multiplier: u64,
        text: &[u8; 24],
    ) -> [u8; 16] {
        let (slots, shift) = (&*table.slots, table.shift());
        // SAFETY: `self` proves AVX2. Each word ends within the text's 24 bytes, and a shifted hash is below the table's
        // length.
        unsafe {
            // Inserting a lane from memory is one instruction, and a third faster than a load and a store.
            let mut flags = _mm_setzero_si128();
            macro_rules! insert_lanes {
                ($insert:ident, $($lane:literal)*) => {{$(
                    let word = text.as_ptr().add(($lane + 1) * size_of::<Slot>() - 1).cast::<u64>().read_unaligned();
                    let slot: u16 = (*slots.get_unchecked((word.wrapping_mul(multiplier) >> shift) as usize)).into();
                    flags = $insert::<$lane>(flags, slot.into());
                )*}};
            }
            match size_of::<Slot>() {
                1 => insert_lanes!(_mm_insert_epi8, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
                2 => insert_lanes!(_mm_insert_epi16, 0 1 2 3 4 5 6 7),
                size => unreachable!("a slot has {size} bytes, expected 1 or 2"),
            }
            std::mem::transmute::<__m128i, [u8; 16]>(flags)
        }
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
