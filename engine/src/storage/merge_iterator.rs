use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Entry, RecordId, Segment};

/// Iterates over several segments in key order. It yields the newest record of each key, tombstones included.
pub(crate) struct MergeIterator<'a> {
    /// By their entries' keys, and then newest first. One large segment mostly stays in front, at one comparison a key.
    heads: SmallVec<Head<'a>, 2>,
}

struct Head<'a> {
    entry: Entry<'a>,
    sort_key: u64,
    /// The number of newer segments.
    age: usize,
    segment: &'a Segment,
    rest: &'a [RecordId],
}

impl<'a> Head<'a> {
    #[inline(always)]
    fn new(segment: &'a Segment, age: usize, ids: &'a [RecordId]) -> Option<Self> {
        let (&id, rest) = ids.split_first()?;
        let entry = segment.entry(id);
        Some(Self { entry, sort_key: entry.sort_key(), age, segment, rest })
    }

    #[inline(always)]
    fn compare(&self, other: &Self) -> Ordering {
        self.sort_key.cmp(&other.sort_key).then_with(|| self.entry.key().cmp(other.entry.key()))
    }
}

impl<'a> MergeIterator<'a> {
    /// Starts at the first key that is not below `from`.
    pub fn new(newest_first: impl Iterator<Item = &'a Segment>, from: &[u8]) -> Self {
        let heads = newest_first.enumerate().filter_map(|(age, segment)| {
            let is_below = |&id: &RecordId| segment.entry(id).key() < from;
            let skipped = if from.is_empty() { 0 } else { segment.ids().partition_point(is_below) };
            Head::new(segment, age, &segment.ids()[skipped..])
        });
        let mut heads: SmallVec<_, _> = heads.collect();
        heads.sort_by(Head::compare);
        Self { heads }
    }

    #[inline(always)]
    fn advance(&mut self, mut index: usize) {
        let Head { segment, age, rest, .. } = self.heads[index];
        let Some(head) = Head::new(segment, age, rest) else {
            self.heads.remove(index);
            return;
        };
        while self.heads.get(index + 1).is_some_and(|next| next.compare(&head).then(next.age.cmp(&age)).is_lt()) {
            self.heads.swap(index, index + 1);
            index += 1;
        }
        self.heads[index] = head;
    }
}

impl<'a> Iterator for MergeIterator<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        let newest = self.heads.first()?.entry;
        while self.heads.get(1).is_some_and(|shadowed| shadowed.compare(&self.heads[0]).is_eq()) {
            self.advance(1);
        }
        self.advance(0);
        Some(newest)
    }
}
