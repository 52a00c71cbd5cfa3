//! Makes the server's `used_memory` count the dictionaries, by holding ballast of the same size.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::ffi::Ballast;
use crate::metrics;

/// The precision of the charge. Most small writes then allocate nothing.
const UNIT_BYTES: usize = 1 << 10;
/// Blocks are powers of two, which allocators count exactly: this many sizes from one unit up, and then full blocks.
const SMALL_BLOCK_SIZES: usize = 12;
/// 4 MiB, so a gigabyte takes 256 allocations.
const FULL_BLOCK_BYTES: usize = UNIT_BYTES << SMALL_BLOCK_SIZES;

static LEDGER: Mutex<Ledger> =
    Mutex::new(Ledger { stored_bytes: 0, credit_bytes: 0, small_blocks: [const { None }; _], full_blocks: Vec::new() });

struct Ledger {
    stored_bytes: usize,
    credit_bytes: usize,
    /// The binary digits of the remainder.
    small_blocks: [Option<Ballast>; SMALL_BLOCK_SIZES],
    full_blocks: Vec<Ballast>,
}

fn lock_ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    /// Frees before it allocates, so that the main thread never sees more than the old or the new amount.
    fn adjust_ballast(&mut self) {
        metrics::STORED_BYTES.set(self.stored_bytes);
        let bytes = self.stored_bytes.saturating_sub(self.credit_bytes);
        let is_needed = |index: usize| bytes & (UNIT_BYTES << index) != 0;
        self.full_blocks.truncate(bytes / FULL_BLOCK_BYTES);
        for (index, block) in self.small_blocks.iter_mut().enumerate() {
            block.take_if(|_| !is_needed(index));
        }
        for (index, block) in self.small_blocks.iter_mut().enumerate() {
            if is_needed(index) && block.is_none() {
                *block = Ballast::allocate(UNIT_BYTES << index);
            }
        }
        let missing_blocks = self.full_blocks.len()..bytes / FULL_BLOCK_BYTES;
        self.full_blocks.extend(missing_blocks.map_while(|_| Ballast::allocate(FULL_BLOCK_BYTES)));
    }
}

/// One dictionary's part of `used_memory`, until this is dropped.
#[derive(Default)]
pub struct Charge(usize);

impl Charge {
    pub fn get(&self) -> usize {
        self.0
    }

    pub fn set(&mut self, bytes: usize) {
        let mut ledger = lock_ledger();
        ledger.stored_bytes = ledger.stored_bytes - self.0 + bytes;
        self.0 = bytes;
        ledger.adjust_ballast();
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Offsets the arguments that a job holds, which the server counts in `used_memory`. Otherwise a list and the
/// dictionary made from it would both have to fit.
pub struct ArgumentCredit(usize);

impl ArgumentCredit {
    pub fn new(bytes: usize) -> Self {
        let mut ledger = lock_ledger();
        ledger.credit_bytes += bytes;
        ledger.adjust_ballast();
        Self(bytes)
    }

    /// The credit that exceeds the ballast. It takes effect as dictionaries grow.
    pub(super) fn get_unused_bytes() -> usize {
        let ledger = lock_ledger();
        ledger.credit_bytes.saturating_sub(ledger.stored_bytes)
    }
}

impl Drop for ArgumentCredit {
    fn drop(&mut self) {
        let mut ledger = lock_ledger();
        ledger.credit_bytes -= self.0;
        ledger.adjust_ballast();
    }
}
