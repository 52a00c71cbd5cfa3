//! Maps keys and text to the labels of the trie's edges: one for each byte, or one for each UTF-8 character.

use std::cmp::Reverse;

use crate::AllocationSizeFn;
use crate::simd::{Candidates, Kernel, VECTOR_BYTES};

pub(super) type Label = u16;

/// A character that no key has, or the end of the text. No edge has this label.
pub(super) const NO_LABEL: Label = 0;
/// Keeps the root's table and the gaps between a node's children within bounds. CJK dictionaries need about 12,000.
const MAX_CHAR_COUNT: usize = 1 << 15;
/// Where the sequences of one, two and three bytes start in [`CharLabels::by_index`]. With
/// separate ranges, an overlong encoding never gets the label of a valid one.
const FIRST_INDEX_BY_LEN: [usize; 4] = [0, 0, 0x80, 0x880];

pub(super) struct CharLabels {
    /// For sequences of up to three bytes, by [`get_index`]. The last item is [`NO_LABEL`].
    by_index: Box<[Label]>,
    /// The four-byte sequences as big-endian numbers, sorted.
    four_byte_labels: Box<[(u32, Label)]>,
    pub label_count: usize,
}

#[inline(always)]
pub(super) fn get_byte_label(byte: u8) -> Label {
    Label::from(byte) + 1
}

/// The length of the sequence that a byte starts. The byte must not be a continuation byte.
#[inline(always)]
pub(super) fn get_sequence_len(first_byte: u8) -> usize {
    first_byte.leading_ones().max(1) as usize
}

/// `sequence` is the big-endian value of `len` bytes, where `len` is 1 to 3.
#[inline(always)]
fn get_index(sequence: u32, len: usize) -> usize {
    (sequence & 0x7F | sequence >> 2 & 0xFC0 | sequence >> 4 & 0xF000) as usize + FIRST_INDEX_BY_LEN[len % 4]
}

fn to_sequence(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |sequence, &byte| sequence << 8 | u32::from(byte))
}

impl CharLabels {
    /// Frequent characters get small labels, which packs a node's children closely. `None` if a key is not UTF-8 or the
    /// keys have more than [`MAX_CHAR_COUNT`] distinct characters.
    pub fn new<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut counts = foldhash::HashMap::<char, u32>::default();
        for key in keys {
            str::from_utf8(key).ok()?.chars().for_each(|character| *counts.entry(character).or_default() += 1);
            if counts.len() > MAX_CHAR_COUNT {
                return None;
            }
        }
        let mut characters: Vec<_> = counts.into_iter().collect();
        characters.sort_unstable_by_key(|&(character, count)| (Reverse(count), character));
        let (mut by_index, mut four_byte_labels) = (vec![NO_LABEL], Vec::new());
        for (&(character, _), label) in characters.iter().zip(1..) {
            let sequence = to_sequence(character.encode_utf8(&mut [0; 4]).as_bytes());
            if character.len_utf8() == 4 {
                four_byte_labels.push((sequence, label));
            } else {
                let index = get_index(sequence, character.len_utf8());
                by_index.resize(by_index.len().max(index + 2), NO_LABEL);
                by_index[index] = label;
            }
        }
        four_byte_labels.sort_unstable();
        Some(Self {
            by_index: by_index.into(),
            four_byte_labels: four_byte_labels.into(),
            label_count: characters.len() + 1,
        })
    }

    /// The label of one whole UTF-8 sequence.
    pub fn get_label(&self, bytes: &[u8]) -> Label {
        let sequence = to_sequence(bytes);
        if bytes.len() < 4 {
            return self.by_index[get_index(sequence, bytes.len()).min(self.by_index.len() - 1)];
        }
        let index = self.four_byte_labels.binary_search_by_key(&sequence, |&(sequence, _)| sequence);
        index.map_or(NO_LABEL, |index| self.four_byte_labels[index].1)
    }

    /// Lists the start of each character of `padded[..len]` in `starts`, and passes its label to `labels` and `inspect`. Returns
    /// `None` if a stray continuation byte follows a character, since no label would separate it from the next.
    #[inline(always)]
    pub fn decode(
        &self,
        kernel: impl Kernel,
        padded: &[u8],
        len: usize,
        starts: &mut Candidates,
        labels: &mut [Label],
        mut inspect: impl FnMut(Label),
    ) -> Option<()> {
        starts.clear();
        for first in (0..=len).step_by(VECTOR_BYTES) {
            let mut flags: [u8; VECTOR_BYTES] = *padded[first..].first_chunk().expect("blocks are padded");
            for flag in &mut flags {
                *flag = *flag & 0xC0 ^ 0x80;
            }
            // The end of the text is listed too, as the end of the last character.
            let end_bit = 1u64.unbounded_shl((len - first) as u32);
            kernel.push_positions::<8>(starts, first, kernel.nonzero_mask(&flags) & end_bit.wrapping_sub(1) | end_bit);
        }
        let (by_index, last_index) = (&*self.by_index, self.by_index.len() - 1);
        for (&[start, end], label) in starts.array_windows().zip(labels) {
            let (start, len) = (start.position(), end.position() - start.position());
            let word = u32::from_be_bytes(*padded[start..].first_chunk().expect("blocks are padded"));
            let expected_len = word.leading_ones().max(1) as usize;
            *label = if len == expected_len && len < 4 {
                by_index[get_index(word >> (32 - 8 * len), len).min(last_index)]
            } else if len < expected_len || expected_len > 4 {
                NO_LABEL
            } else if len == expected_len {
                self.get_label(&word.to_be_bytes())
            } else {
                return None;
            };
            inspect(*label);
        }
        Some(())
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.by_index)) + allocation_size(size_of_val(&*self.four_byte_labels))
    }
}
