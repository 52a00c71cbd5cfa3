//! Finds the offsets at which an obfuscated occurrence may start, so that the trie walk skips ordinary text.
//!
//! A Bloom filter holds the prefixes of the keywords' [`Skeleton`]s. An offset is a candidate if it is irregular, if a
//! prefix reaches from it to something irregular, or if it starts whole words that differ from a keyword only in gaps.

use std::ops::Range;

use super::equivalents::get_ascii_letter;
use super::prefix_filter::{KEYWORD, PREFIX, PrefixFilter, SEPARATED_KEYWORD, SEPARATED_PREFIX};
use super::skeleton::{Bitmap, CAPACITY, GAP, IRREGULAR, LETTER, LOOKAHEAD_BYTES, Skeleton, Start, is_irregular};
use super::walk::MIN_SINGLE_PARTS;
use crate::AllocationSizeFn;
use crate::simd::{Job, Kernel};

/// The longest prefix in the filter.
const MAX_PREFIX_LEN: usize = size_of::<u128>();

pub(super) struct Prefilter {
    filter: PrefixFilter,
    /// One bit for each ASCII separator that starts a keyword.
    leading_separators: u128,
    longest_skeleton: usize,
}

const fn repeat_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

impl Prefilter {
    pub fn new<'a>(keywords: impl ExactSizeIterator<Item = &'a [char]>) -> Self {
        let filter = PrefixFilter::new(keywords.len());
        let mut prefilter = Self { filter, leading_separators: 0, longest_skeleton: 0 };
        keywords.for_each(|labels| prefilter.insert_keyword(labels));
        prefilter
    }

    fn insert_keyword(&mut self, labels: &[char]) {
        let (mut prefix, mut len, mut is_separated) = (0, 0, false);
        for &label in labels {
            let byte = match label {
                '\0'..='\x7F' => label as u8,
                'ı' => b'i',
                _ => get_ascii_letter(label).map_or(u8::MAX, |letter| letter as u8),
            };
            match byte {
                // The text is irregular here too, so the prefixes so far suffice.
                _ if is_irregular(byte) => return,
                b'a'..=b'z' | b'A'..=b'Z' => {
                    if len < MAX_PREFIX_LEN {
                        prefix |= u128::from(byte & LETTER) << (8 * len);
                        self.filter.insert(prefix, PREFIX | if is_separated { SEPARATED_PREFIX } else { 0 });
                    }
                    len += 1;
                    self.longest_skeleton = self.longest_skeleton.max(len);
                }
                // Under SPACING, any white space stands for a space.
                b' ' if len == 0 => return self.leading_separators |= 1 << b' ' | 0x1F << b'\t',
                _ if len == 0 => return self.leading_separators |= 1 << byte,
                _ => is_separated = true,
            }
        }
        self.filter.insert(prefix, KEYWORD | if is_separated { SEPARATED_KEYWORD } else { 0 });
    }

    /// Extends each start's prefix to the next gap or irregular letter, or to eight letters, and keeps the starts whose
    /// prefix is in the filter. This loop sees every word, so it has no branches.
    #[inline(always)]
    fn probe_prefixes(&self, skeleton: &mut Skeleton) {
        let Skeleton { letters, starts, start_count, .. } = skeleton;
        let mut kept_count = 0;
        for index in 0..CAPACITY.min(*start_count) {
            let Start { letter_index, tested_bits, .. } = starts[index];
            let word = letters[usize::from(letter_index) % CAPACITY..].first_chunk().expect("the skeleton is padded");
            let word = u64::from_le_bytes(*word);
            let stops = word & repeat_byte(GAP | IRREGULAR) & u64::MAX.wrapping_shl(tested_bits.into());
            let properties =
                self.filter.get_properties((word & repeat_byte(LETTER) & (stops ^ stops.wrapping_sub(1))).into());
            let tested_bits = stops.trailing_zeros() as u8;
            starts[kept_count % CAPACITY] = Start { letter_index, tested_bits, properties: properties as u8 };
            kept_count += (properties & PREFIX) as usize;
        }
        *start_count = kept_count;
    }

    /// Sets the bits of the probed starts that are candidates, and keeps the others for a longer prefix.
    #[inline(always)]
    fn accept_starts(&self, skeleton: &mut Skeleton, is_first_part: bool, candidates: &mut Bitmap) {
        // The exact matcher finds an occurrence that has no gap on either side.
        let keyword_property = self.filter.used_properties & if is_first_part { SEPARATED_KEYWORD } else { KEYWORD };
        let mut kept_count = 0;
        for index in 0..CAPACITY.min(skeleton.start_count) {
            let start = skeleton.starts[index];
            let (letter_index, letter_count) =
                (usize::from(start.letter_index), usize::from(start.tested_bits / 8) + 1);
            let is_irregular = skeleton.letters[(letter_index + letter_count - 1) % CAPACITY] & IRREGULAR != 0;
            if is_irregular | (letter_count >= size_of::<u64>()) | (u64::from(start.properties) & keyword_property != 0)
            {
                let offset = usize::from(skeleton.offsets[letter_index]);
                candidates[offset / 64] |= u64::from(self.is_candidate(skeleton, letter_index)) << (offset % 64);
            } else {
                skeleton.starts[kept_count % CAPACITY] = Start { tested_bits: 8 * letter_count as u8, ..start };
                kept_count += 1;
            }
        }
        skeleton.start_count = kept_count;
    }

    /// The whole test for one start, which the two passes above apply to few.
    fn is_candidate(&self, skeleton: &Skeleton, first_index: usize) -> bool {
        let starts_word = skeleton.letters[first_index - 1] & GAP != 0;
        let (mut prefix, mut part_start, mut single_part_count, mut has_space) = (0, 0, 0, false);
        for (index, &letter) in skeleton.letters[first_index..][..MAX_PREFIX_LEN].iter().enumerate() {
            prefix |= u128::from(letter & LETTER) << (8 * index);
            if letter & (GAP | IRREGULAR) == 0 {
                continue;
            }
            let (properties, has_gap) =
                (self.filter.get_properties(prefix) & self.filter.used_properties, part_start > 0);
            // A match with a gap that its keyword lacks is a whole word.
            if properties & if has_gap && !starts_word { SEPARATED_PREFIX } else { PREFIX } == 0 {
                return false;
            }
            single_part_count += u8::from(index == part_start);
            let has_valid_gaps = has_gap && (!has_space || single_part_count >= MIN_SINGLE_PARTS);
            let keyword_properties = SEPARATED_KEYWORD | if has_valid_gaps { KEYWORD } else { 0 };
            if letter & IRREGULAR != 0 || starts_word && properties & keyword_properties != 0 {
                return true;
            }
            has_space |= skeleton.get_byte_after(first_index + index) == b' ';
            part_start = index + 1;
        }
        self.filter.get_properties(prefix) & PREFIX != 0
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.filter.heap_bytes(allocation_size)
    }
}

/// Finds the candidates of `block`, relative to its start. Bits past its end may be set too.
pub(super) struct FindCandidates<'a> {
    pub prefilter: &'a Prefilter,
    pub text: &'a [u8],
    pub block: Range<usize>,
    pub is_complete: bool,
    pub skeleton: &'a mut Skeleton,
}

impl Job for FindCandidates<'_> {
    type Output = Bitmap;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Bitmap {
        let Self { prefilter, text, block, is_complete, skeleton } = self;
        let end = text.len().min(block.end + LOOKAHEAD_BYTES);
        let previous = block.start.checked_sub(1).map_or(b' ', |index| text[index]);
        let mut candidates = Bitmap::default();
        let letter_count = skeleton.build(
            kernel,
            previous,
            &text[block.start..end],
            is_complete && end == text.len(),
            &mut candidates,
        );
        skeleton.mark_runs(kernel, letter_count, prefilter.longest_skeleton);
        let mut is_first_part = true;
        while skeleton.start_count > 0 {
            prefilter.probe_prefixes(skeleton);
            prefilter.accept_starts(skeleton, std::mem::take(&mut is_first_part), &mut candidates);
        }
        if prefilter.leading_separators != 0 {
            for (offset, &byte) in text[block].iter().enumerate() {
                candidates[offset / 64] |=
                    (prefilter.leading_separators.unbounded_shr(byte.into()) as u64 & 1) << (offset % 64);
            }
        }
        candidates
    }
}
