//! Divides a segment's keys into tiers by length, and chooses each tier's prefilter.
//!
//! A prefilter's n-gram and stride are limited by its shortest key, so a few short keys would slow the scan for all.
//! Each tier costs a pass over the text, though. The plan with the fewest estimated cycles per byte wins. The text is
//! assumed to be in the script of the keys, and the constants were fitted on a Zen 3 core.

use std::ops::Range;

use smallvec::SmallVec;

use super::prefilter::{Estimate, PrefilterKind};
use crate::Isa;
use crate::storage::{common_prefix_len, word_at};

/// No prefilter gains from a longer minimum length, so longer keys are counted with this length.
const MAX_COUNTED_LEN: usize = 16;
/// The cost of listing a false candidate and rejecting it in the length filter.
const CANDIDATE_CYCLES: f32 = 14.0;
/// A tier's fixed cost per byte of a short message, mostly mispredicted loop exits.
const TIER_CYCLES_PER_BYTE: f32 = 0.25;
/// Segments up to about this size are compiled on a writer's thread, so they get at most two tiers.
const MAX_TWO_TIER_KEYS: usize = 900;
/// Up to this many keys get one tier, since one shuffle prefilter takes them all.
const MAX_UNTIERED_KEYS: usize = 144;

/// The cycles for one hashed lookup in a table of this size: bound by instructions in L1, and then by cache bandwidth.
pub(super) fn get_lookup_cycles(table_bytes: usize) -> f32 {
    match table_bytes {
        0..=0x8000 => 1.2,
        0x8001..=0x4_0000 => 1.6,
        0x4_0001..=0x10_0000 => 2.5,
        _ => 4.0,
    }
}

pub(super) struct KeyStatistics {
    count_by_len: [usize; MAX_COUNTED_LEN + 1],
    /// Bit `n` is set if a key of `n` bytes has a non-ASCII byte among its first eight.
    non_ascii_lengths: u32,
    /// The mean length of the first character of a key, up to three bytes.
    pub bytes_per_char: f32,
    /// The number of distinct prefixes, if the keys are sorted.
    pub prefix_count: usize,
}

impl KeyStatistics {
    pub fn new(keys: &[&[u8]]) -> Self {
        const HIGH_BITS: u64 = 0x8080_8080_8080_8080;
        let (mut count_by_len, mut non_ascii_lengths) = ([0; _], 0);
        let (mut char_bytes, mut prefix_count, mut previous) = (0, 0, &[][..]);
        for &key in keys {
            let (len, word) = (key.len().min(MAX_COUNTED_LEN), word_at(key, 0));
            count_by_len[len] += 1;
            non_ascii_lengths |= u32::from(word & HIGH_BITS != 0) << len;
            char_bytes += (word as u8).leading_ones().clamp(1, 3) as usize;
            prefix_count += key.len() - common_prefix_len(key, std::mem::replace(&mut previous, key));
        }
        let bytes_per_char = char_bytes as f32 / keys.len().max(1) as f32;
        Self { count_by_len, non_ascii_lengths, bytes_per_char, prefix_count }
    }

    pub fn key_count(&self) -> usize {
        self.count_by_len.iter().sum()
    }

    /// The keys whose length is in `lengths`. There must be at least one.
    pub fn get_profile(&self, lengths: Range<usize>) -> KeyProfile<'_> {
        let min_len = lengths.clone().find(|&len| self.count_by_len[len] > 0).expect("the range contains a key");
        let end_len = lengths.end.min(MAX_COUNTED_LEN + 1);
        KeyProfile { statistics: self, min_len, end_len, count: self.count_by_len[min_len..end_len].iter().sum() }
    }

    /// The tiers, shortest keys first.
    pub fn plan_tiers(&self, isa: Isa) -> SmallVec<TierPlan, 4> {
        let (key_count, mut min_lens) =
            (self.key_count(), (1..=MAX_COUNTED_LEN).filter(|&len| self.count_by_len[len] > 0));
        if key_count <= MAX_UNTIERED_KEYS {
            return min_lens.next().map(|min_len| self.plan_tier(min_len..usize::MAX, isa).1).into_iter().collect();
        }
        // A tier that starts above the median length would leave most keys with a short n-gram.
        let max_shorter_count =
            if key_count <= MAX_TWO_TIER_KEYS { MAX_UNTIERED_KEYS.min(key_count / 2) } else { key_count / 2 };
        let count_shorter = |len: usize| self.count_by_len[..len].iter().sum::<usize>();
        // Dynamic programming: for each minimum length, descending, the best plan for all keys of at least that length.
        let mut best_plans: Vec<(f32, TierPlan)> = Vec::new();
        for min_len in min_lens.filter(|&len| count_shorter(len) <= max_shorter_count).rev() {
            let may_split = key_count > MAX_TWO_TIER_KEYS || count_shorter(min_len) == 0;
            let remainders =
                best_plans.iter().filter(|_| may_split).map(|(cycles, plan)| (*cycles, plan.lengths.start));
            let plans = remainders.chain([(0.0, usize::MAX)]).map(|(remainder_cycles, end_len)| {
                let (cycles, plan) = self.plan_tier(min_len..end_len, isa);
                (cycles + remainder_cycles, plan)
            });
            let best_plan = plans.min_by(|a, b| a.0.total_cmp(&b.0));
            best_plans.extend(best_plan);
        }
        let mut tiers = SmallVec::<TierPlan, 4>::new();
        for (_, plan) in best_plans.into_iter().rev() {
            if tiers.last().is_none_or(|previous| previous.lengths.end == plan.lengths.start) {
                tiers.push(plan);
            }
        }
        tiers
    }

    /// The cheapest prefilter for one tier, with its cycles per byte.
    pub fn plan_tier(&self, lengths: Range<usize>, isa: Isa) -> (f32, TierPlan) {
        let mut best = None;
        PrefilterKind::estimate_each(self.get_profile(lengths.clone()), isa, |estimate| {
            let cycles = get_total_cycles(&estimate);
            if best.is_none_or(|(best_cycles, _)| cycles < best_cycles) {
                best = Some((cycles, estimate.kind));
            }
        });
        let (cycles, prefilter) = best.expect("some prefilter takes any keys");
        (cycles, TierPlan { lengths, prefilter })
    }
}

fn get_total_cycles(estimate: &Estimate) -> f32 {
    // Several keys for one position make one candidate, but one that reaches more levels of the length filter.
    TIER_CYCLES_PER_BYTE
        + estimate.cycles_per_byte
        + CANDIDATE_CYCLES * estimate.pass_rate / (1.0 + 2.0 * estimate.pass_rate).sqrt()
}

#[derive(Debug)]
pub(super) struct TierPlan {
    pub lengths: Range<usize>,
    pub prefilter: PrefilterKind,
}

/// The statistics of the keys in a range of lengths.
#[derive(Clone, Copy)]
pub(super) struct KeyProfile<'a> {
    statistics: &'a KeyStatistics,
    min_len: usize,
    end_len: usize,
    count: usize,
}

impl KeyProfile<'_> {
    pub fn count(self) -> usize {
        self.count
    }

    pub fn min_len(self) -> usize {
        self.min_len
    }

    pub fn count_by_len(self) -> impl Iterator<Item = (usize, usize)> {
        (self.min_len..self.end_len)
            .map(move |len| (len, self.statistics.count_by_len[len]))
            .filter(|&(_, count)| count > 0)
    }

    /// Whether the first eight bytes of every key are ASCII.
    pub fn is_ascii(self) -> bool {
        self.statistics.non_ascii_lengths & ((1 << self.end_len) - (1 << self.min_len)) == 0
    }

    /// The probability that a byte of the text equals a byte of a key in its low nibble, or in both.
    pub fn get_nibble_match_rate(self, has_high_nibble: bool) -> f32 {
        // In a two-byte script, every second byte is one of a few lead bytes.
        let is_two_byte_script = (1.5..2.5).contains(&self.statistics.bytes_per_char);
        (if is_two_byte_script { 0.2 } else { 0.09 }) * if has_high_nibble { 0.75 } else { 1.0 }
    }

    /// The probability that `len` bytes at a position of the text equal the start of a given key.
    pub fn get_match_rate(self, len: f32) -> f32 {
        let bytes_per_char = self.statistics.bytes_per_char;
        // A letter carries about four bits and an ideograph nine. After 16 bits, a word's characters carry half as much.
        let bits = len / bytes_per_char * (3.9 + 5.0 * (bytes_per_char - 2.0).max(0.0));
        (-bits.min(8.0 + bits / 2.0)).exp2() / bytes_per_char
    }
}
