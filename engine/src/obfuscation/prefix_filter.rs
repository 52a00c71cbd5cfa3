//! A Bloom filter that maps each prefix of some keyword to a few properties.

use crate::AllocationSizeFn;

/// 2^64 divided by the golden ratio.
pub(super) const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
/// Up to this many words, a filter is four times as sparse, which makes false positives rare at no cost in cache.
const MAX_SPARSE_WORD_COUNT: usize = 2048;

// The properties.
pub(super) const PREFIX: u64 = 1;
/// Some keyword has a separator inside this prefix.
pub(super) const SEPARATED_PREFIX: u64 = 2;
pub(super) const KEYWORD: u64 = 4;
pub(super) const SEPARATED_KEYWORD: u64 = 8;

pub(super) struct PrefixFilter {
    words: Box<[u64]>,
    /// The union of all properties, which removes the false positives of those that no keyword has.
    pub used_properties: u64,
}

impl PrefixFilter {
    pub fn new(keyword_count: usize) -> Self {
        // A keyword sets about twelve bits, so 64 bits for each give a false positive rate near 3%.
        let word_count = keyword_count.max(MAX_SPARSE_WORD_COUNT.min(4 * keyword_count)).next_power_of_two();
        Self { words: vec![0; word_count].into(), used_properties: 0 }
    }

    /// The index of the word for `prefix`, and the two bit positions of its properties.
    #[inline(always)]
    fn locate_prefix(&self, prefix: u128) -> (usize, [u32; 2]) {
        let folded = prefix as u64 ^ ((prefix >> 64) as u64).wrapping_mul(HASH_MULTIPLIER);
        let product = u128::from(folded) * u128::from(HASH_MULTIPLIER);
        let hash = (product >> 64) as u64 ^ product as u64;
        ((hash >> 24) as usize & (self.words.len() - 1), [(hash >> 58) as u32, (hash >> 52) as u32])
    }

    pub fn insert(&mut self, prefix: u128, properties: u64) {
        let (index, [first, second]) = self.locate_prefix(prefix);
        self.words[index] |= properties.rotate_left(first) | properties.rotate_left(second);
        self.used_properties |= properties;
    }

    /// The properties of `prefix` in the low bits. The other bits are arbitrary.
    #[inline(always)]
    pub fn get_properties(&self, prefix: u128) -> u64 {
        let (index, [first, second]) = self.locate_prefix(prefix);
        self.words[index].rotate_right(first) & self.words[index].rotate_right(second)
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.words))
    }
}
