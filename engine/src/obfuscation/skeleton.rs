//! The skeleton of a block of text: its ASCII letters, each with two bits for what follows it.
//!
//! [`GAP`] is any byte but a letter. [`IRREGULAR`] is a digit, a LEET symbol, a non-ASCII character, or more copies of
//! the letter: anything that only the trie walk can interpret.

use std::array;

use super::tokenizer::ESCAPE;
use crate::simd::{Kernel, VECTOR_BYTES};

/// Offsets examined at a time. The skeleton and the list of starts then fit in the L1 cache.
pub(super) const BLOCK_BYTES: usize = 1024;
/// Bytes read past a block to complete its prefixes. What lies beyond counts as irregular.
pub(super) const LOOKAHEAD_BYTES: usize = VECTOR_BYTES - 1;
/// A power of two above the number of letters and of starts, so that a mask replaces the bounds checks.
pub(super) const CAPACITY: usize = 2 * BLOCK_BYTES;
/// Letters are copied this many at a time, which covers almost every word.
const COPY_BYTES: usize = 16;

// The bits of a skeleton byte.
pub(super) const LETTER: u8 = 0x1F;
pub(super) const GAP: u8 = 0x20;
pub(super) const IRREGULAR: u8 = 0x40;

/// One bit for each byte of a block and its look-ahead.
pub(super) type Bitmap = [u64; BLOCK_BYTES / VECTOR_BYTES + 1];

/// A letter at which a match may start.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub(super) struct Start {
    pub letter_index: u16,
    /// How much of the skeleton from there the prefilter has tested.
    pub tested_bits: u8,
    /// The result of the last test.
    pub properties: u8,
}

impl Start {
    #[inline(always)]
    const fn new(letter_index: usize) -> Self {
        Self { letter_index: letter_index as u16, tested_bits: 0, properties: 0 }
    }
}

pub(super) struct Skeleton {
    /// A copy of the block, followed by spaces.
    bytes: [u8; CAPACITY],
    /// `letters` before runs are marked.
    unmarked_letters: [u8; CAPACITY + COPY_BYTES],
    /// Index 0 stands for the text before the block.
    pub letters: [u8; CAPACITY + COPY_BYTES],
    /// The offset of each letter in the block.
    pub offsets: [u16; CAPACITY + COPY_BYTES],
    pub starts: [Start; CAPACITY],
    pub start_count: usize,
}

impl Default for Skeleton {
    fn default() -> Self {
        Self {
            bytes: [0; _],
            unmarked_letters: [0; _],
            letters: [0; _],
            offsets: [0; _],
            starts: [Start::new(0); _],
            start_count: 0,
        }
    }
}

/// `_` changes word boundaries under SEPARATORS, and ESC may start a sequence that is skipped.
#[inline(always)]
pub(super) fn is_irregular(byte: u8) -> bool {
    let is_one_of = |bytes: &[u8]| bytes.iter().fold(false, |is_found, &other| is_found | (byte == other));
    !byte.is_ascii() | byte.is_ascii_digit() | is_one_of(b"|@$+!*_") | (byte == ESCAPE)
}

#[inline(always)]
fn compute_mask(kernel: impl Kernel, test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0; VECTOR_BYTES];
    for (index, flag) in flags.iter_mut().enumerate() {
        *flag = if test(index) { u8::MAX } else { 0 };
    }
    kernel.nonzero_mask(&flags)
}

#[inline(always)]
pub(super) fn pop_lowest_bit(bits: &mut u64) -> Option<usize> {
    let index = (*bits != 0).then(|| bits.trailing_zeros() as usize);
    *bits &= bits.wrapping_sub(1);
    index
}

impl Skeleton {
    /// Builds the skeleton of `bytes`, and lists the word starts. Sets the bits of `candidates` for the irregular
    /// characters and the letters directly after them. `previous` is the byte before `bytes`, and `is_last` says that
    /// none follows. Returns the number of letters.
    #[inline(always)]
    pub fn build(
        &mut self,
        kernel: impl Kernel,
        previous: u8,
        bytes: &[u8],
        is_last: bool,
        candidates: &mut Bitmap,
    ) -> usize {
        self.bytes[..bytes.len()].copy_from_slice(bytes);
        self.bytes[bytes.len()..][..VECTOR_BYTES + COPY_BYTES].fill(b' ');
        self.unmarked_letters[0] =
            if previous.is_ascii_alphabetic() && self.bytes[0].is_ascii_alphabetic() { 0 } else { GAP };
        let (mut letter_count, mut start_count) = (0, 0);
        let (mut follows_letter, mut follows_irregular) = (previous.is_ascii_alphabetic(), is_irregular(previous));

        for (vector_index, candidate_bits) in candidates.iter_mut().enumerate().take(bytes.len().div_ceil(VECTOR_BYTES))
        {
            let first_offset = vector_index * VECTOR_BYTES;
            let vector: &[u8; VECTOR_BYTES + COPY_BYTES] =
                self.bytes[first_offset..].first_chunk().expect("it is padded");
            let letter_bits = compute_mask(
                kernel,
                #[inline(always)]
                |index| (vector[index] | 0x20).wrapping_sub(b'a') < 26,
            );
            let irregular_bits = compute_mask(
                kernel,
                #[inline(always)]
                |index| is_irregular(vector[index]),
            );
            let continuation_bits = compute_mask(
                kernel,
                #[inline(always)]
                |index| vector[index] & 0xC0 == 0x80,
            );
            // After something irregular, even a literal occurrence may have other word boundaries.
            *candidate_bits = irregular_bits & !continuation_bits
                | letter_bits & (irregular_bits << 1 | u64::from(follows_irregular));

            let first_count = letter_count;
            let word_start_bits = letter_bits & !(letter_bits << 1 | u64::from(follows_letter));
            let (mut run_starts, mut run_ends) = (letter_bits & !(letter_bits << 1), letter_bits & !(letter_bits >> 1));
            while let Some(start) = pop_lowest_bit(&mut run_starts) {
                let end = run_ends.trailing_zeros() as usize % VECTOR_BYTES + 1;
                run_ends &= run_ends.wrapping_sub(1);
                self.starts[start_count % CAPACITY] = Start::new(letter_count + 1);
                start_count += (word_start_bits >> start & 1) as usize;
                let mut offset = start;
                loop {
                    let index = (letter_count + 1 + offset - start) % CAPACITY;
                    let word: [u8; COPY_BYTES] = *vector[offset % VECTOR_BYTES..].first_chunk().expect("it is padded");
                    let offsets: [u16; COPY_BYTES] = array::from_fn(|it| (first_offset + offset) as u16 + it as u16);
                    self.unmarked_letters[index..][..COPY_BYTES].copy_from_slice(&word.map(|byte| byte & LETTER));
                    self.offsets[index..][..COPY_BYTES].copy_from_slice(&offsets);
                    offset += COPY_BYTES;
                    if offset >= end {
                        break;
                    }
                }
                letter_count += end - start;
                self.unmarked_letters[letter_count % CAPACITY] = vector[end - 1] & LETTER | GAP;
            }
            (follows_letter, follows_irregular) = (letter_bits >> 63 != 0, irregular_bits >> 63 != 0);
            if follows_letter & vector[VECTOR_BYTES].is_ascii_alphabetic() {
                self.unmarked_letters[letter_count % CAPACITY] &= !GAP;
            }

            let mut irregular_starts = irregular_bits & !(irregular_bits << 1);
            while let Some(offset) = pop_lowest_bit(&mut irregular_starts) {
                let index = first_count + (letter_bits & !(u64::MAX << offset)).count_ones() as usize;
                self.unmarked_letters[index % CAPACITY] |= IRREGULAR;
            }
        }
        self.unmarked_letters[letter_count] |= if is_last { 0 } else { IRREGULAR };
        self.unmarked_letters[letter_count + 1..][..VECTOR_BYTES + 2].fill(0);
        self.start_count = start_count;
        letter_count
    }

    pub fn get_byte_after(&self, letter_index: usize) -> u8 {
        self.bytes[usize::from(self.offsets[letter_index]) + 1]
    }

    /// Marks the letters that may be stretched, and adds to the starts the `max_distance` letters that end at each
    /// irregular one.
    #[inline(always)]
    pub fn mark_runs(&mut self, kernel: impl Kernel, letter_count: usize, max_distance: usize) {
        let mut next_start = 1;
        for first in (0..=letter_count).step_by(VECTOR_BYTES) {
            let letters: &[u8; VECTOR_BYTES + 2] = self.unmarked_letters[first..].first_chunk().expect("it is padded");
            let mut marked = [0; VECTOR_BYTES];
            for (index, marked) in marked.iter_mut().enumerate() {
                // A run needs three copies of the letter, or two before something irregular.
                let [letter, second, third] = [letters[index], letters[index + 1], letters[index + 2]];
                let is_double = ((letter ^ second) & LETTER == 0) & (letter & LETTER != 0);
                let continues = ((second ^ third) & LETTER == 0) | (second & IRREGULAR != 0);
                *marked = letter | if is_double & continues { IRREGULAR } else { 0 };
            }
            self.letters[first..][..VECTOR_BYTES].copy_from_slice(&marked);
            let mut irregular_bits = compute_mask(
                kernel,
                #[inline(always)]
                |index| marked[index] & IRREGULAR != 0,
            );
            while let Some(bit) = pop_lowest_bit(&mut irregular_bits) {
                let end = first + bit + 1;
                let starts = next_start.max(end.saturating_sub(max_distance))..end;
                for (slot, start) in self.starts[self.start_count..].iter_mut().zip(starts.clone()) {
                    *slot = Start::new(start);
                }
                (self.start_count, next_start) = (self.start_count + starts.len(), end);
            }
        }
        // No letter has this code, so no prefix extends past the end.
        self.letters[letter_count + 1..][..COPY_BYTES].fill(LETTER);
    }
}

#[cfg(test)]
mod tests {
    use super::super::equivalents::get_leet_letters;
    use super::is_irregular;

    #[test]
    fn every_leet_character_is_irregular() {
        assert!((0..128).filter(|&byte| !get_leet_letters(char::from(byte)).is_empty()).all(is_irregular));
    }
}
