//! The hash matcher's first pass, and the only one that reads every position: it lists those where a key may start.

mod ngram;
mod shuffle;
mod strided;

pub(super) use self::ngram::get_ngram_multiplier;
use self::ngram::{NgramFlags, NgramPrefilter};
use self::shuffle::ShufflePrefilter;
use self::strided::StridedPrefilter;
use super::cost_model::KeyProfile;
use super::haystack::BlockView;
use crate::simd::{Bitmap, Candidates, Job, Kernel, Positions, ShuffleLayout};
use crate::{AllocationSizeFn, Isa};

/// A prefilter's algorithm and parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PrefilterKind {
    Shuffle { layout: ShuffleLayout, group_count: usize },
    Stride1,
    Stride2,
    Stride4,
    Stride8,
}

/// The expected cost of a prefilter on text in the language of its keys.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub kind: PrefilterKind,
    pub cycles_per_byte: f32,
    /// The expected number of keys for which a position passes.
    pub pass_rate: f32,
}

impl PrefilterKind {
    /// Estimates each prefilter that can take these keys.
    pub fn estimate_each(keys: KeyProfile<'_>, isa: Isa, mut visit: impl FnMut(Estimate)) {
        if isa.has_shuffle() {
            ShufflePrefilter::estimate_each(keys, &mut visit);
            // Clearing a hash table would be most of the cost of a small write.
            if keys.count() <= shuffle::MAX_KEYS_PER_GROUP {
                return;
            }
        }
        let estimates = [
            NgramPrefilter::<u8>::estimate(keys, Self::Stride1),
            NgramPrefilter::<u16>::estimate(keys, Self::Stride2),
            StridedPrefilter::<4>::estimate(keys, Self::Stride4),
            StridedPrefilter::<8>::estimate(keys, Self::Stride8),
        ];
        estimates.into_iter().flatten().for_each(visit);
    }
}

pub(super) enum Prefilter {
    Shuffle(ShufflePrefilter),
    Stride1(NgramPrefilter<u8>),
    Stride2(NgramPrefilter<u16>),
    Stride4(StridedPrefilter<4>),
    Stride8(StridedPrefilter<8>),
}

#[repr(C, align(64))]
pub(super) struct PrefilterScratch {
    flags: NgramFlags,
    bitmap: Bitmap,
}

impl PrefilterScratch {
    pub fn new() -> Self {
        Self { flags: [0; _], bitmap: [0; _] }
    }
}

impl Prefilter {
    /// `kind` must come from [`PrefilterKind::estimate_each`] for `profile`, which describes `keys`.
    pub fn new(kind: PrefilterKind, keys: &[&[u8]], profile: KeyProfile<'_>) -> Self {
        debug_assert_eq!(keys.len(), profile.count());
        match kind {
            PrefilterKind::Shuffle { layout, group_count } => {
                Self::Shuffle(ShufflePrefilter::new(keys, profile, layout, group_count))
            }
            PrefilterKind::Stride1 => Self::Stride1(NgramPrefilter::new(keys, profile)),
            PrefilterKind::Stride2 => Self::Stride2(NgramPrefilter::new(keys, profile)),
            PrefilterKind::Stride4 => Self::Stride4(StridedPrefilter::new(keys, profile.min_len())),
            PrefilterKind::Stride8 => Self::Stride8(StridedPrefilter::new(keys, profile.min_len())),
        }
    }

    /// Replaces `candidates` with the block's start positions that pass, in order.
    #[inline(always)]
    pub fn select(&self, isa: Isa, block: &BlockView<'_>, scratch: &mut PrefilterScratch, candidates: &mut Candidates) {
        isa.run(SelectJob { prefilter: self, block, scratch, candidates });
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        match self {
            Self::Shuffle(prefilter) => prefilter.heap_bytes(allocation_size),
            Self::Stride1(prefilter) => prefilter.heap_bytes(allocation_size),
            Self::Stride2(prefilter) => prefilter.heap_bytes(allocation_size),
            Self::Stride4(prefilter) => prefilter.heap_bytes(allocation_size),
            Self::Stride8(prefilter) => prefilter.heap_bytes(allocation_size),
        }
    }
}

struct SelectJob<'a> {
    prefilter: &'a Prefilter,
    block: &'a BlockView<'a>,
    scratch: &'a mut PrefilterScratch,
    candidates: &'a mut Candidates,
}

impl Job for SelectJob<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let Self { prefilter, block, scratch: PrefilterScratch { flags, bitmap }, candidates } = self;
        let (bytes, len, mut positions) = (block.bytes, block.start_count, Positions::new(bitmap));
        match prefilter {
            Prefilter::Shuffle(prefilter) => prefilter.scan(kernel, bytes, len, &mut positions),
            Prefilter::Stride1(prefilter) => prefilter.scan(kernel, bytes, len, flags, &mut positions),
            Prefilter::Stride2(prefilter) => prefilter.scan(kernel, bytes, len, flags, &mut positions),
            Prefilter::Stride4(prefilter) => prefilter.scan(kernel, bytes, len, &mut positions),
            Prefilter::Stride8(prefilter) => prefilter.scan(kernel, bytes, len, &mut positions),
        }
        let boundaries = block.word_boundaries;
        positions.drain_into(kernel, len, |index| boundaries.map_or(u64::MAX, |words| words[index]), candidates);
    }
}
