use std::iter;
use std::ops::RangeInclusive;

use super::{Entry, Index, RecordId, Records, Seeds, word_at};
use crate::AllocationSizeFn;
use crate::simd::Portable;

/// An immutable run of entries in key order, with a hash index.
pub(crate) struct Segment {
    records: Records,
    sorted: Vec<RecordId>,
    index: Index,
    longest_key: usize,
    has_allow_entry: bool,
}

impl Segment {
    #[inline]
    pub fn entry(&self, id: RecordId) -> Entry<'_> {
        self.records.get(id)
    }

    /// A function that starts to load a record.
    #[inline(always)]
    pub fn prefetcher(&self) -> impl Fn(Option<RecordId>) {
        self.records.prefetcher()
    }

    /// Every record, in key order.
    pub fn ids(&self) -> &[RecordId] {
        &self.sorted
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> + Clone {
        self.sorted.iter().map(|&id| self.entry(id))
    }

    /// The record `id`, then every record whose key is a prefix of its key, longer first.
    #[inline]
    pub fn with_prefixes(&self, mut id: Option<RecordId>) -> impl Iterator<Item = Entry<'_>> {
        iter::from_fn(move || id.map(|id| self.entry(id)).inspect(|entry| id = entry.prefix_id()))
    }

    #[inline]
    pub fn find(&self, key: &[u8], hash: u64) -> Option<RecordId> {
        if !self.index.view().find_candidate(Portable, hash).1 {
            return None;
        }
        self.index.candidates(hash).filter_map(RecordId::new).find(|&id| self.entry(id).key() == key)
    }

    /// Every record whose key's hash has its top half in `range`, and a few others.
    pub fn entries_in_hash_range(&self, range: &RangeInclusive<u32>) -> impl Iterator<Item = Entry<'_>> {
        self.index.ids_in_hash_range(range).filter_map(RecordId::new).map(|id| self.entry(id))
    }

    #[inline]
    pub fn index(&self) -> &Index {
        &self.index
    }

    pub fn longest_key(&self) -> usize {
        self.longest_key
    }

    pub fn has_allow_entry(&self) -> bool {
        self.has_allow_entry
    }

    /// The bytes of its records, tombstones included.
    pub fn record_bytes(&self) -> usize {
        self.records.len()
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.records.heap_bytes(allocation_size)
            + allocation_size(self.sorted.capacity() * size_of::<RecordId>())
            + self.index.heap_bytes(allocation_size)
    }
}

/// Takes entries in key order.
pub(crate) struct SegmentBuilder {
    records: Records,
    sorted: Vec<RecordId>,
    longest_key: usize,
    has_allow_entry: bool,
}

impl SegmentBuilder {
    pub fn with_capacity(entries: usize, record_bytes: usize) -> Self {
        Self {
            records: Records::with_capacity(record_bytes),
            sorted: Vec::with_capacity(entries),
            longest_key: 0,
            has_allow_entry: false,
        }
    }

    pub fn push(&mut self, entry: Entry<'_>) {
        // In key order, every prefix of this key is also a prefix of the previous key, or is that key.
        let mut prefix = self.sorted.last().copied();
        if let Some(previous) = prefix.map(|id| self.records.get(id)) {
            debug_assert!(previous.key() < entry.key(), "keys must be pushed in ascending order");
            let common_len = common_prefix_len(entry.key(), previous.key());
            while let Some(longer) =
                prefix.map(|id| self.records.get(id)).filter(|record| record.key_len() > common_len)
            {
                prefix = longer.prefix_id();
            }
        }
        self.longest_key = self.longest_key.max(entry.key_len());
        self.has_allow_entry |= entry.allow();
        self.sorted.push(self.records.push_copy(entry, prefix));
    }

    pub fn record_bytes(&self) -> usize {
        self.records.len()
    }

    /// The segment, unless it would be empty.
    pub fn finish(self) -> Option<Segment> {
        let Self { mut records, mut sorted, longest_key, has_allow_entry } = self;
        let &last_id = sorted.last()?;
        records.shrink_to_fit();
        sorted.shrink_to_fit();
        let seeds = Seeds::get();
        let hash = |entry: Entry<'_>| seeds.hash(entry.key_onwards(), 0, entry.key_len());
        let index = Index::new(last_id.get(), sorted.iter().map(|&id| (hash(records.get(id)), id.get())));
        Some(Segment { records, sorted, index, longest_key, has_allow_entry })
    }
}

/// The length of the prefix that two keys have in common.
pub(crate) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let whole = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0).take_while(|(a, b)| a == b).count() * 32;
    let len = a.len().min(b.len());
    let differing = |at| {
        Some(word_at(a, at) ^ word_at(b, at))
            .filter(|&bits| bits != 0)
            .map(|bits| at + bits.trailing_zeros() as usize / 8)
    };
    (whole..len).step_by(8).find_map(differing).map_or(len, |at| at.min(len))
}
