//! Keys of [`MAX_PREFIX_BYTES`] or more, which the filters know only by their prefix.
//!
//! A binary search among the keys with that prefix finds the longest. It reads each byte of the text a bounded number
//! of times, unless prefixes recur *inside* a key. Such keys go to the [`periodic`](super::periodic) matcher.

use std::ops::Range;

use crate::AllocationSizeFn;
use crate::storage::{Index, RecordId, Seeds, Segment, common_prefix_len, get_sort_key};

/// One more than the longest key that the hash matcher matches whole. A SHA-1 in hex still fits.
pub(super) const MAX_PREFIX_BYTES: usize = 41;

/// Comparing this many bytes costs about as much as examining an occurrence.
const BYTES_PER_OCCURRENCE: usize = 256;
/// Comparing a key up to this length at every position costs no more than one occurrence each.
const MAX_CHEAP_KEY_BYTES: usize = BYTES_PER_OCCURRENCE;
/// A longer key is periodic if more prefixes than this occur in it, since each makes the search reread its bytes.
const MAX_INNER_PREFIXES: usize = 8;

pub(super) struct LongKeys {
    groups: Vec<Group>,
    /// Each key's eight bytes after its group's common prefix. They decide most comparisons without a record access.
    sort_keys: Vec<u64>,
    /// From a key prefix to one more than its group's number.
    index: Index,
}

/// The keys that share a key prefix.
struct Group {
    /// In the segment's key order.
    indices: Range<u32>,
    /// The length of the prefix that they all share.
    common_prefix_len: u32,
    /// Where their [`LongKeys::sort_keys`] start.
    first_sort_key: u32,
}

impl Group {
    fn indices(&self) -> Range<usize> {
        self.indices.start as usize..self.indices.end as usize
    }

    fn ids<'a>(&self, segment: &'a Segment) -> &'a [RecordId] {
        &segment.ids()[self.indices()]
    }

    fn common_prefix<'a>(&self, segment: &'a Segment) -> &'a [u8] {
        &segment.entry(self.ids(segment)[0]).key()[..self.common_prefix_len as usize]
    }
}

impl LongKeys {
    pub fn new(segment: &Segment) -> Self {
        let (mut groups, mut key_count) = (Vec::<Group>::new(), 0);
        for (entry, index) in segment.entries().zip(0..).filter(|(entry, _)| entry.key_len() >= MAX_PREFIX_BYTES) {
            let common_len =
                groups.last().map_or(0, |group| common_prefix_len(entry.key(), group.common_prefix(segment)));
            match groups.last_mut() {
                Some(group) if common_len >= MAX_PREFIX_BYTES => {
                    (group.indices.end, group.common_prefix_len) = (index + 1, common_len as u32)
                }
                _ => groups.push(Group {
                    indices: index..index + 1,
                    common_prefix_len: entry.key_len() as u32,
                    first_sort_key: key_count,
                }),
            }
            key_count += 1;
        }
        let mut sort_keys = Vec::with_capacity(key_count as usize);
        for group in &groups {
            sort_keys.extend(
                group
                    .ids(segment)
                    .iter()
                    .map(|&id| get_sort_key(&segment.entry(id).key()[group.common_prefix_len as usize..])),
            );
        }
        Self::with_index(segment, groups, sort_keys)
    }

    /// Removes the groups whose keys another matcher finds.
    pub fn without(self, segment: &Segment, is_found: impl Fn(RecordId) -> bool) -> Self {
        let is_needed = |group: &Group| !group.ids(segment).iter().all(|&id| is_found(id));
        Self::with_index(segment, self.groups.into_iter().filter(is_needed).collect(), self.sort_keys)
    }

    /// The indices of the groups that have a periodic key.
    pub fn find_periodic_groups(&self, segment: &Segment) -> impl Iterator<Item = Range<usize>> {
        let is_periodic = |&id: &RecordId| {
            let key = segment.entry(id).key();
            key.len() > MAX_CHEAP_KEY_BYTES
                && key
                    .windows(MAX_PREFIX_BYTES)
                    .filter_map(|inner| self.find_group(segment, inner))
                    .nth(MAX_INNER_PREFIXES)
                    .is_some()
        };
        self.groups.iter().filter(move |group| group.ids(segment).iter().any(is_periodic)).map(Group::indices)
    }

    /// The longest long key at the start of `text`. The work is added to `work`, in occurrences.
    pub fn find_longest(&self, segment: &Segment, text: &[u8], work: &mut usize) -> Option<RecordId> {
        let group = self.find_group(segment, &text[..MAX_PREFIX_BYTES])?;
        *work += group.common_prefix_len as usize / BYTES_PER_OCCURRENCE;
        let sort_key = get_sort_key(text.strip_prefix(group.common_prefix(segment))?);
        let (ids, common_prefix) = (group.ids(segment), group.common_prefix_len as usize);
        let sort_keys = &self.sort_keys[group.first_sort_key as usize..][..ids.len()];
        let before = sort_keys.partition_point(|&other| other < sort_key);
        let ties = if sort_keys.get(before) == Some(&sort_key) {
            sort_keys[before..].partition_point(|&other| other == sort_key)
        } else {
            0
        };
        let mut get_common_len = |id: RecordId| {
            let common_len = common_prefix_len(&segment.entry(id).key()[common_prefix..], &text[common_prefix..]);
            *work += common_len / BYTES_PER_OCCURRENCE;
            common_prefix + common_len
        };
        let mut is_not_after = |&id: &RecordId| {
            let common_len = get_common_len(id);
            segment.entry(id).key().get(common_len) <= text.get(common_len)
        };
        // Where keys nest, the longest is the last, and the search would read each of the others again.
        let tied = &ids[before..][..ties];
        let not_after =
            if tied.last().is_some_and(&mut is_not_after) { ties } else { tied.partition_point(is_not_after) };
        // Any key that starts the text is also a prefix of the last key that sorts at or before the text.
        let mut id = ids[(before + not_after).checked_sub(1)?];
        let common_len = get_common_len(id);
        while segment.entry(id).key_len() > common_len {
            *work += 1;
            id = segment.entry(id).prefix_id()?;
        }
        Some(id)
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of::<Self>())
            + allocation_size(size_of_val(&*self.groups))
            + allocation_size(size_of_val(&*self.sort_keys))
            + self.index.heap_bytes(allocation_size)
    }

    fn with_index(segment: &Segment, mut groups: Vec<Group>, sort_keys: Vec<u64>) -> Self {
        groups.shrink_to_fit();
        let prefixes = groups
            .iter()
            .enumerate()
            .map(|(number, group)| (hash_key_prefix(group.common_prefix(segment)), number as u32 + 1));
        Self { index: Index::new(groups.len() as u32, prefixes), groups, sort_keys }
    }

    fn find_group(&self, segment: &Segment, prefix_bytes: &[u8]) -> Option<&Group> {
        let mut candidates =
            self.index.candidates(hash_key_prefix(prefix_bytes)).map(|number| &self.groups[number as usize - 1]);
        candidates.find(|group| group.common_prefix(segment)[..MAX_PREFIX_BYTES] == *prefix_bytes)
    }
}

fn hash_key_prefix(prefix_bytes: &[u8]) -> u64 {
    Seeds::get().hash(prefix_bytes, 0, MAX_PREFIX_BYTES)
}
