//! A blocked Bloom filter that maps a hash to a few flags, with one load.

use crate::AllocationSizeFn;
use crate::simd::Table;

/// A hash selects a word and two rotations of it. A flag is set if its bit is set in both rotations.
pub(super) struct BloomTable(Table<u64>);

/// Uses the twelve bits below the word's index, since a multiplicative hash is best in its high bits.
#[inline(always)]
fn get_rotations(hash: u64, shift: u32) -> [u32; 2] {
    let bits = (hash >> (shift - 12)) as u32;
    [bits, bits >> 6]
}

impl BloomTable {
    pub fn new(min_bytes: usize) -> Self {
        Self(Table::with_at_least(min_bytes / size_of::<u64>()))
    }

    pub fn insert(&mut self, hash: u64, flags: u8) {
        let [a, b] = get_rotations(hash, self.0.shift());
        *self.0.get_slot_mut(hash) |= u64::from(flags).rotate_left(a) | u64::from(flags).rotate_left(b);
    }

    /// A lookup function. Its result has every flag that was inserted with the hash, and possibly others.
    #[inline(always)]
    pub fn reader(&self) -> impl Fn(u64) -> u8 + Copy {
        let (lookup, shift) = (self.0.reader(), self.0.shift());
        move |hash| {
            let (word, [a, b]) = (lookup(hash), get_rotations(hash, shift));
            (word.rotate_right(a) & word.rotate_right(b)) as u8
        }
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.0.heap_bytes(allocation_size)
    }
}
