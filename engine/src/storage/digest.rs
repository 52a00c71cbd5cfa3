//! The digests that a version is made of. Stored data is checked against them, so their values must never change.

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::Entry;
use crate::{EntryFlags, Options, Version};

/// `entry_hash_sum` is the wrapping sum of [`hash_entry`] over all entries, so a write updates it incrementally.
pub(crate) fn compute_version(options: Options, entry_hash_sum: u128) -> Version {
    Version::from_bytes(xxh3_128_with_seed(&entry_hash_sum.to_le_bytes(), options.code().into()).to_be_bytes())
}

pub(crate) fn hash_entry(entry: Entry<'_>) -> u128 {
    // Format 1 defined the three lowest bits.
    let replaced = if entry.whole_word() { EntryFlags::WHOLEWORD | EntryFlags::ALLOW } else { EntryFlags::ALLOW };
    let flags = u64::from(entry.whole_word())
        | u64::from(entry.allow()) << 1
        | u64::from(entry.value().is_some()) << 2
        | u64::from(entry.flags().difference(replaced).bits()) << 3;
    entry.value().into_iter().chain(entry.tags()).fold(xxh3_128_with_seed(entry.keyword(), flags), |hash, field| {
        xxh3_128([hash.to_le_bytes(), xxh3_128(field).to_le_bytes()].as_flattened())
    })
}
