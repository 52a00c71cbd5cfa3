//! A hash table without keys or bounds checks.

use crate::AllocationSizeFn;

/// A table indexed by the top bits of a hash, so that no index can be out of bounds.
pub(crate) struct Table<T> {
    /// Exactly `1 << (64 - shift)` long.
    pub(super) slots: Box<[T]>,
    shift: u32,
}

impl<T: Copy + Default> Table<T> {
    pub fn with_at_least(slots: usize) -> Self {
        let len = slots.max(2).next_power_of_two();
        Self { slots: vec![T::default(); len].into(), shift: 64 - len.trailing_zeros() }
    }

    /// The number of low bits of a hash that the index does not use.
    #[inline(always)]
    pub fn shift(&self) -> u32 {
        self.shift
    }

    pub fn get_slot_mut(&mut self, hash: u64) -> &mut T {
        &mut self.slots[(hash >> self.shift) as usize]
    }

    /// A lookup function that keeps the table's address in a register.
    #[inline(always)]
    pub fn reader(&self) -> impl Fn(u64) -> T + Copy {
        let (slots, shift) = (&*self.slots, self.shift);
        // SAFETY: `hash >> shift` is below `1 << (64 - shift)`, the length. The read is volatile only to stop the
        // compiler from making gather instructions of it, which are slower than plain loads.
        move |hash| unsafe { slots.as_ptr().add((hash >> shift) as usize).read_volatile() }
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.slots))
    }
}
