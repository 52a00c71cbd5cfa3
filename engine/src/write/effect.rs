//! Sums up what a write changes.

use crate::segment_set::Totals;
use crate::storage::{Entry, compute_version, hash_entry};
use crate::{Options, Version};

/// The net change that a write makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Entries that are new.
    pub added: usize,
    /// Entries whose spelling or attributes changed.
    pub updated: usize,
    /// Entries that no longer exist.
    pub removed: usize,
}

/// The outcome of a write that has not been built.
#[derive(Clone, Copy, Debug)]
pub struct Preview {
    /// The net change.
    pub summary: Summary,
    /// The dictionary's version afterwards.
    pub version: Version,
    /// The dictionary's [`record_bytes`](crate::Dictionary::record_bytes) afterwards.
    pub record_bytes: usize,
}

/// Sums over the keys of a write. They are signed, so that a key can be subtracted and counted again.
#[derive(Clone, Copy)]
pub(super) struct Effect {
    /// Whether the write's segments replace all others. The sums of bytes and hashes then start from zero.
    pub replaces_all: bool,
    /// The dictionary that the write applies to.
    pub base: Totals,
    added: isize,
    updated: isize,
    removed: isize,
    unchanged: isize,
    record_bytes: isize,
    entry_hash_sum: u128,
}

impl Effect {
    pub fn new(base: Totals, replaces_all: bool) -> Self {
        Self { replaces_all, base, added: 0, updated: 0, removed: 0, unchanged: 0, record_bytes: 0, entry_hash_sum: 0 }
    }

    /// Counts the change from `old` to `new` with a `weight` of 1 or -1. Returns whether it needs a new record.
    #[inline]
    pub fn count(&mut self, weight: isize, old: Option<Entry<'_>>, new: Option<Entry<'_>>) -> bool {
        let is_unchanged = old == new;
        match (old, new) {
            (None, None) => {}
            (None, Some(_)) => self.added += weight,
            (Some(_), None) => self.removed += weight,
            (Some(_), Some(_)) if is_unchanged => self.unchanged += weight,
            (Some(_), Some(_)) => self.updated += weight,
        }
        let needs_record = if self.replaces_all { new.is_some() } else { !is_unchanged };
        for (entry, weight) in [(old.filter(|_| !self.replaces_all), -weight), (new, weight)] {
            if needs_record && let Some(entry) = entry {
                self.record_bytes += entry.record_len() as isize * weight;
                self.entry_hash_sum = self.entry_hash_sum.wrapping_add(hash_entry(entry).wrapping_mul(weight as u128));
            }
        }
        needs_record
    }

    pub fn summary(&self) -> Summary {
        let Self { added, updated, removed, unchanged, .. } = *self;
        let removed = if self.replaces_all { self.base.entry_count as isize - updated - unchanged } else { removed };
        Summary { added: added as usize, updated: updated as usize, removed: removed.max(0) as usize }
    }

    /// The dictionary after the write.
    pub fn totals(&self) -> Totals {
        let (kept, count_change) = match self.replaces_all {
            true => (Totals::default(), self.added + self.updated + self.unchanged),
            false => (self.base, self.added - self.removed),
        };
        Totals {
            entry_count: kept.entry_count.wrapping_add_signed(count_change),
            record_bytes: kept.record_bytes.wrapping_add_signed(self.record_bytes),
            entry_hash_sum: kept.entry_hash_sum.wrapping_add(self.entry_hash_sum),
        }
    }

    pub fn preview(&self, options: Options) -> Preview {
        let Totals { record_bytes, entry_hash_sum, .. } = self.totals();
        Preview { summary: self.summary(), version: compute_version(options, entry_hash_sum), record_bytes }
    }
}
