//! A conservative bitmap of the word boundaries of a normalized text, with which a matcher skips most offsets.

use super::kernel::{compute_mask, load_chunk};
use super::sequences::{ESCAPE, MAX_ESCAPE_BYTES};
use super::{NormalForm, NormalizedText};
use crate::simd::{Isa, Job, Kernel, VECTOR_BYTES};

impl NormalForm {
    /// Fills `bitmap` with one bit for each offset of `normalized`, whose original is `text`. The bit is clear only if
    /// the offset is not a word boundary. At least one whole word follows the last bit.
    pub fn find_word_boundaries(&self, isa: Isa, normalized: &NormalizedText, text: &[u8], bitmap: &mut Vec<u64>) {
        bitmap.clear();
        bitmap.resize(normalized.len() / VECTOR_BYTES + 2, u64::MAX);
        if self.is_binary() {
            return isa.run(WordMaskJob::<false> { bytes: normalized.bytes(), bitmap });
        }
        // An escape sequence ends with a letter, and is a boundary. Texts that have one are rare enough to go unfiltered.
        let context_start = normalized.to_original(0).saturating_sub(MAX_ESCAPE_BYTES);
        if memchr::memchr(ESCAPE, &text[context_start..normalized.to_original(normalized.len())]).is_none() {
            isa.run(WordMaskJob::<true> { bytes: normalized.bytes(), bitmap });
        }
        for offset in normalized.iterate_mapped_ranges().flat_map(|range| [range.start, range.end]) {
            bitmap[offset / VECTOR_BYTES] |= 1 << (offset % VECTOR_BYTES);
        }
    }
}

struct WordMaskJob<'a, const IS_UTF8: bool> {
    bytes: &'a [u8],
    bitmap: &'a mut [u64],
}

impl<const IS_UTF8: bool> Job for WordMaskJob<'_, IS_UTF8> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let (mut tail, mut carry) = ([0; _], 0);
        for (offset, word) in (0..self.bytes.len()).step_by(VECTOR_BYTES).zip(self.bitmap) {
            let chunk = load_chunk(self.bytes, offset, &mut tail);
            let ascii = compute_mask(kernel, chunk, |[first, ..]| {
                ((first | 0x20).wrapping_sub(b'a') < 26) | (first.wrapping_sub(b'0') < 10) | (first == b'_')
            });
            let has_two_byte_letters = IS_UTF8 && compute_mask(kernel, chunk, |[first, ..]| first >= 0x80) != 0;
            let two_byte = if has_two_byte_letters { compute_mask(kernel, chunk, is_two_byte_letter) } else { 0 };
            let after_word = ascii << 1 | two_byte << 2 | carry;
            carry = ascii >> 63 | two_byte >> 62;
            *word = !(after_word & (ascii | two_byte) | two_byte << 1);
        }
    }
}

/// Whether these bytes start one of the common Latin or Cyrillic letters outside ASCII.
#[inline(always)]
fn is_two_byte_letter([first, second, _]: [u8; 3]) -> bool {
    let is_sign = (first == 0xC3) & (second | 0x20 == 0xB7);
    ((first.wrapping_sub(0xC3) < 3) | (first | 1 == 0xD1)) & (second & 0xC0 == 0x80) & !is_sign
}

#[cfg(test)]
mod tests {
    use super::super::unicode;
    use super::*;

    #[test]
    fn two_byte_letters_are_word_characters() {
        for c in '\u{80}'..'\u{800}' {
            let mut bytes = [0; 3];
            c.encode_utf8(&mut bytes);
            assert!(!is_two_byte_letter(bytes) || unicode::is_word(c), "{c:?}");
        }
    }
}
