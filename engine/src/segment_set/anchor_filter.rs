//! Rejects most anchors of a text by their adjacent bytes, before the aliases' matcher runs around them.

use std::collections::BTreeSet;

use super::aliases::DOTLESS_I_BYTES;
use crate::storage::word_at;

/// The bytes around an anchor that the filter hashes. Five reject most of the `'s` and `I` in English text.
const CONTEXT_LEN: usize = 5;
/// Gives each tested context a false positive rate of at most 3%.
const FILTER_BITS_PER_ANCHOR: usize = 32;
/// The bytes before an anchor that any context can include.
const MAX_BEFORE_LEN: usize = CONTEXT_LEN - 1;

/// Up to [`CONTEXT_LEN`] bytes of an alias that include an anchor.
#[derive(Clone, Copy)]
pub(super) struct Context {
    shape: Shape,
    /// The bytes, in little-endian order.
    word: u64,
}

/// The position of a context relative to its anchor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    anchor_byte: u8,
    before_len: u8,
    /// Selects the context's bytes from a word.
    mask: u64,
}

impl Context {
    pub fn around(alias: &[u8], anchor: usize) -> Self {
        let len = alias.len().min(CONTEXT_LEN);
        let start = anchor.saturating_sub(CONTEXT_LEN / 2).min(alias.len() - len);
        let shape =
            Shape { anchor_byte: alias[anchor], before_len: (anchor - start) as u8, mask: (1 << (8 * len)) - 1 };
        Self { shape, word: word_at(alias, start) }
    }

    /// The index of its bit in a filter of `word_count` words, which is a power of two.
    #[inline(always)]
    fn get_bit_index(self, word_count: usize) -> usize {
        let hash = (self.word & self.shape.mask).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        hash as usize & (64 * word_count - 1)
    }
}

/// A Bloom filter, with one hash function, of the contexts of all anchors.
pub(super) struct AnchorFilter {
    /// Sorted and distinct.
    shapes: Box<[Shape]>,
    /// The punctuation that is an anchor, with repeats to fill the array.
    punctuation: Option<[u8; 3]>,
    bits: Box<[u64]>,
}

impl AnchorFilter {
    pub fn new(contexts: &[Context]) -> Self {
        let shapes: BTreeSet<_> = contexts.iter().map(|context| context.shape).collect();
        let bytes: BTreeSet<_> =
            shapes.iter().map(|shape| shape.anchor_byte).filter(u8::is_ascii_punctuation).collect();
        let punctuation =
            bytes.first().map(|first| std::array::from_fn(|index| *bytes.iter().nth(index).unwrap_or(first)));
        let word_count = (contexts.len() * FILTER_BITS_PER_ANCHOR).div_ceil(64).max(8).next_power_of_two();
        let mut bits = vec![0; word_count];
        for index in contexts.iter().map(|context| context.get_bit_index(word_count)) {
            bits[index / 64] |= 1 << (index % 64);
        }
        Self { shapes: shapes.into_iter().collect(), punctuation, bits: bits.into() }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.bits) + size_of_val(&*self.shapes)
    }

    pub fn get_punctuation(&self) -> Option<[u8; 3]> {
        self.punctuation
    }

    #[inline]
    pub fn may_match(&self, normalized: &[u8], anchor: usize, maps_dotless_i: bool) -> bool {
        let nearby = normalized.get(anchor.wrapping_sub(MAX_BEFORE_LEN)..).and_then(<[u8]>::first_chunk::<16>);
        let Some(nearby) = nearby else { return true };
        let is_listed = |&shape: &Shape| {
            let word = word_at(nearby, MAX_BEFORE_LEN.saturating_sub(shape.before_len.into()));
            let index = Context { shape, word }.get_bit_index(self.bits.len());
            self.bits[index / 64] >> (index % 64) & 1 != 0
        };
        // A nearby `ı` has another length in the alias, so the contexts do not line up.
        maps_dotless_i && nearby.iter().fold(false, |has_byte, &byte| has_byte | (byte == DOTLESS_I_BYTES[1]))
            || self.shapes.iter().filter(|shape| shape.anchor_byte == nearby[MAX_BEFORE_LEN]).any(is_listed)
    }
}
