//! Decides whether a write's result fits under `maxmemory`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::ArgumentCredit;
use super::working::MAXMEMORY;
use crate::error::{Error, Result};
use crate::ffi::Context;

/// A server that evicts in the background can be over `maxmemory` by this fraction without having run out of keys.
const EVICTION_LAG_DIVISOR: usize = 256;

/// Reading `maxmemory` takes a call to INFO, so it is cached until the configuration changes.
static IS_MAXMEMORY_CURRENT: AtomicBool = AtomicBool::new(false);

pub fn invalidate_maxmemory() {
    IS_MAXMEMORY_CURRENT.store(false, Relaxed);
}

pub fn refresh_maxmemory(context: &Context) {
    if !IS_MAXMEMORY_CURRENT.load(Relaxed) {
        let maxmemory = context.get_info_field(c"memory", c"maxmemory").and_then(|value| value.parse().ok());
        MAXMEMORY.set(maxmemory.unwrap_or(0));
        IS_MAXMEMORY_CURRENT.store(true, Relaxed);
    }
}

/// How much a dictionary may grow.
#[derive(Clone, Copy)]
pub struct Headroom {
    free_bytes: usize,
    /// `maxmemory` if the server can evict for the write, and otherwise zero.
    evictable_bytes: usize,
}

impl Headroom {
    /// `argument_bytes` are in `used_memory` now, and are freed with the command. `is_admitted` says that the server
    /// was able to get under `maxmemory` for this command.
    pub fn measure(context: &Context, argument_bytes: usize, is_admitted: bool) -> Self {
        let flags = context.flags();
        if flags.is_replay() || !flags.has_memory_limit() {
            return Self { free_bytes: usize::MAX, evictable_bytes: 0 };
        }
        refresh_maxmemory(context);
        let limit = MAXMEMORY.get();
        let used = (context.get_used_memory_ratio() * limit as f64) as usize;
        let used = used.saturating_sub(argument_bytes + ArgumentCredit::get_unused_bytes());
        let can_evict = flags.has_eviction_policy() && (is_admitted || used <= limit + limit / EVICTION_LAG_DIVISOR);
        Self { free_bytes: limit.saturating_sub(used), evictable_bytes: if can_evict { limit } else { 0 } }
    }

    pub fn can_evict(self) -> bool {
        self.evictable_bytes > 0
    }

    pub fn free_bytes(self) -> usize {
        self.free_bytes
    }

    /// Checks the growth of a dictionary from `old_bytes` to `new_bytes`. One write may evict up to half of the other
    /// keys' memory, so a dictionary never outgrows `maxmemory` and evicts itself.
    pub fn check_growth(self, old_bytes: usize, new_bytes: usize) -> Result<()> {
        let required = new_bytes.saturating_sub(old_bytes);
        let available = self.free_bytes.max(self.evictable_bytes.saturating_sub(old_bytes) / 2);
        if required > available { Err(Error::OutOfMemory { required, available }) } else { Ok(()) }
    }
}
