//! Builds the double array from a segment's sorted keys.

use std::collections::VecDeque;
use std::ops::Range;

use super::alphabet::{CharLabels, Label, get_byte_label, get_sequence_len};
use super::node::Node;
use super::{MAX_DEPTH, Trie};
use crate::storage::{RecordId, Segment};

/// Never the label of a symbol, not even of an unknown one.
const VACANT_LABEL: Label = Label::MAX;

/// A node whose children are not placed yet.
struct PendingNode {
    /// In `roots` at depth 1, and otherwise in `nodes`.
    index: usize,
    /// The indices of the keys that start with its path and are longer.
    keys: Range<usize>,
    path_bytes: usize,
    depth: usize,
    /// The number of keys that are prefixes of its path.
    rank: usize,
}

/// The temporary memory of a build.
pub(in crate::matcher) const BUILD_BYTES_PER_KEY: usize = size_of::<PendingNode>();

/// `None` if the trie would exceed a field of [`Node`], or `max_bytes`.
pub(super) fn build_trie(segment: &Segment, char_labels: Option<CharLabels>, max_bytes: usize) -> Option<Trie> {
    let (ids, label_count) = (segment.ids(), char_labels.as_ref().map_or(257, |labels| labels.label_count));
    let (mut roots, mut nodes) =
        (vec![Node::default(); label_count], Vec::<Node>::with_capacity(max_bytes / size_of::<Node>()));
    let mut allocator = BaseAllocator::new();
    // Pending nodes have disjoint keys, so the queue never grows.
    let mut queue = VecDeque::with_capacity(ids.len());
    queue.push_back(PendingNode { index: 0, keys: 0..ids.len(), path_bytes: 0, depth: 0, rank: 0 });
    let (mut labels, mut children) = (Vec::new(), Vec::new());
    let vacant = Node::new(VACANT_LABEL);
    nodes.resize(label_count, vacant);

    // Breadth-first order keeps the shallow, frequently visited nodes together.
    while let Some(PendingNode { index, mut keys, path_bytes, depth, rank }) = queue.pop_front() {
        labels.clear();
        while !keys.is_empty() {
            let suffix = &segment.entry(ids[keys.start]).key()[path_bytes..];
            let symbol = &suffix[..if char_labels.is_some() { get_sequence_len(suffix[0]) } else { 1 }];
            labels.push(char_labels.as_ref().map_or(get_byte_label(symbol[0]), |labels| labels.get_label(symbol)));
            let has_symbol =
                |id: &RecordId| segment.entry(*id).key()[path_bytes..].iter().zip(symbol).all(|(a, b)| a == b);
            let end = keys.start + count_leading(&ids[keys.clone()], has_symbol);
            children.push((keys.start..end, path_bytes + symbol.len(), suffix.len() == symbol.len()));
            keys.start = end;
        }

        let base = if depth == 0 { 0 } else { allocator.allocate(&labels) };
        if base + label_count > nodes.capacity() {
            return None;
        }
        nodes.resize(nodes.len().max(base + label_count), vacant);
        let parent = if depth <= 1 { &mut roots[index] } else { &mut nodes[index] };
        *parent = parent.with_base(base)?;
        if depth == MAX_DEPTH {
            // The base tells a traversal that longer keys exist.
            children.clear();
        }

        for (&label, (mut keys, path_bytes, is_key)) in labels.iter().zip(children.drain(..)) {
            let (index, rank) = (base + usize::from(label), rank + usize::from(is_key));
            let (slot, label) = if depth == 0 { (&mut roots[index], 0) } else { (&mut nodes[index], label) };
            *slot = Node::new(label);
            if is_key {
                *slot = slot.with_key(ids[keys.start], rank)?;
                keys.start += 1;
            }
            if !keys.is_empty() {
                queue.push_back(PendingNode { index, keys, path_bytes, depth: depth + 1, rank });
            }
        }
    }
    Some(Trie { char_labels, roots: roots.into(), nodes: nodes.into() })
}

/// The partition point, by exponential search. The first item must satisfy `predicate`.
fn count_leading<T>(items: &[T], predicate: impl Fn(&T) -> bool) -> usize {
    let mut count = 1;
    while items.get(2 * count - 1).is_some_and(&predicate) {
        count *= 2;
    }
    count + items[count..items.len().min(2 * count - 1)].partition_point(predicate)
}

/// Finds, 64 at a time, an unused base at which the slots of all of a node's children are free.
struct BaseAllocator {
    used_bases: Vec<u64>,
    used_slots: Vec<u64>,
    /// For each order of magnitude of the child count, the first word of bases to try. It never moves back, so the total
    /// time is linear.
    cursors: [usize; 64],
}

impl BaseAllocator {
    fn new() -> Self {
        Self { used_bases: vec![1], used_slots: Vec::new(), cursors: [0; _] }
    }

    fn allocate(&mut self, labels: &[Label]) -> usize {
        /// The words of `used_slots` that the children of one word of bases can reach.
        const LABEL_WORDS: usize = (Label::MAX as usize).div_ceil(64) + 1;
        let cursor = &mut self.cursors[(labels.len() * labels.len()).ilog2() as usize];
        let base = loop {
            self.used_bases.resize(self.used_bases.len().max(*cursor + 1), 0);
            self.used_slots.resize(self.used_slots.len().max(*cursor + 1 + LABEL_WORDS), 0);
            let free_bases = labels.iter().try_fold(!self.used_bases[*cursor], |free_bases, &label| {
                let words = &self.used_slots[*cursor + usize::from(label) / 64..];
                let used = (u128::from(words[1]) << 64 | u128::from(words[0])) >> (label % 64);
                Some(free_bases & !(used as u64)).filter(|&free_bases| free_bases != 0)
            });
            match free_bases {
                Some(free_bases) => break *cursor * 64 + free_bases.trailing_zeros() as usize,
                None => *cursor += 1,
            }
        };
        self.used_bases[base / 64] |= 1 << (base % 64);
        for slot in labels.iter().map(|&label| base + usize::from(label)) {
            self.used_slots[slot / 64] |= 1 << (slot % 64);
        }
        base
    }
}
