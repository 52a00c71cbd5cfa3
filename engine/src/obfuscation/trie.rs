//! A trie over the labels of one segment's keywords, stored depth first in one array.
//!
//! A node with one child and no record is one word, `CHAIN | label`, and its child follows it. Any other node is:
//!
//! ```text
//! header: a bit for each child from `a` to `z` and for a space, and TERMINAL
//! the number of other children, then their labels in order
//! the indices of the other children, then those of the children with a bit
//! if TERMINAL: the number of records, then their IDs
//! ```

use std::ops::Range;

use super::prefix_filter::HASH_MULTIPLIER;
use crate::AllocationSizeFn;
use crate::storage::RecordId;

const CHAIN: u32 = 1 << 31;
const TERMINAL: u32 = 1 << 30;
const SPACE_BIT: u32 = 1 << 26;
const LETTER_BITS: u32 = SPACE_BIT - 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

impl NodeId {
    pub const ROOT: Self = Self(0);
}

/// A keyword, as a range of a shared array of labels.
pub(super) struct Key {
    pub labels: Range<usize>,
    pub record: RecordId,
}

pub(super) struct Trie {
    words: Box<[u32]>,
    /// A Bloom filter of the other children, by node and label. It saves most of the binary searches that would fail.
    edge_filter: Box<[u64]>,
}

/// The index of an edge's word in a filter of `word_count` words, and its bit.
#[inline(always)]
fn locate_edge(word_count: usize, node: NodeId, label: char) -> (usize, u64) {
    let hash = (u64::from(node.0) << 21 | u64::from(label)).wrapping_mul(HASH_MULTIPLIER);
    ((hash >> 32) as usize & (word_count - 1), 1 << (hash >> 58))
}

#[inline(always)]
fn get_letter_bit(label: char) -> u32 {
    1u32.unbounded_shl(u32::from(label).wrapping_sub('a'.into())) & LETTER_BITS
        | if label == ' ' { SPACE_BIT } else { 0 }
}

impl Trie {
    pub fn new(labels: &[char], mut keys: Vec<Key>) -> Self {
        keys.sort_by(|a, b| labels[a.labels.clone()].cmp(&labels[b.labels.clone()]));
        let (mut words, mut children, mut other_edges) = (Vec::new(), Vec::new(), Vec::new());
        // Each is the keys of a subtree, its depth, and the index of the word that points to it.
        let mut pending = vec![(&keys[..], 0, None::<usize>)];
        while let Some((keys, mut depth, parent_index)) = pending.pop() {
            if let Some(index) = parent_index {
                words[index] = u32::try_from(words.len()).expect("the dictionary limit keeps indices within 32 bits");
            }
            let get_label = |key: &Key, depth: usize| labels[key.labels.clone()].get(depth).copied();
            while let Some(label) = keys.first().and_then(|first| get_label(first, depth))
                && get_label(&keys[keys.len() - 1], depth) == Some(label)
            {
                words.push(CHAIN | u32::from(label));
                depth += 1;
            }

            let (terminal, longer) = keys.split_at(keys.partition_point(|key| key.labels.len() == depth));
            let groups = longer.chunk_by(|a, b| get_label(a, depth) == get_label(b, depth));
            children.clear();
            children.extend(groups.filter_map(|group| Some((get_label(&group[0], depth)?, group))));
            children.sort_by_key(|child| get_letter_bit(child.0));
            let letter_bits = children.iter().fold(0, |bits, child| bits | get_letter_bit(child.0));
            let other_count = children.len() - letter_bits.count_ones() as usize;
            other_edges.extend(children[..other_count].iter().map(|child| (NodeId(words.len() as u32), child.0)));
            words.extend([letter_bits | if terminal.is_empty() { 0 } else { TERMINAL }, other_count as u32]);
            words.extend(children[..other_count].iter().map(|child| u32::from(child.0)));
            let indexed_children = children.iter().enumerate().rev();
            pending.extend(indexed_children.map(|(index, child)| (child.1, depth + 1, Some(words.len() + index))));
            words.resize(words.len() + children.len(), 0);
            if !terminal.is_empty() {
                words.push(terminal.len() as u32);
                words.extend(terminal.iter().map(|key| key.record.get()));
            }
        }
        // At least 16 bits for each edge.
        let mut edge_filter = vec![0; other_edges.len().div_ceil(4).next_power_of_two()];
        for (node, label) in other_edges {
            let (index, bit) = locate_edge(edge_filter.len(), node, label);
            edge_filter[index] |= bit;
        }
        Self { words: words.into(), edge_filter: edge_filter.into() }
    }

    #[inline(always)]
    pub fn get_child(&self, node: NodeId, label: char) -> Option<NodeId> {
        let index = node.0 as usize;
        let header = self.words[index];
        if header & CHAIN != 0 {
            return (header == CHAIN | u32::from(label)).then_some(NodeId(node.0 + 1));
        }
        let (other_count, letter_bit) = (self.words[index + 1] as usize, get_letter_bit(label));
        let child_index = match letter_bit {
            0 if !self.may_have_edge(node, label) => return None,
            0 => self.words[index + 2..][..other_count].binary_search(&label.into()).ok()?,
            _ if header & letter_bit == 0 => return None,
            _ => other_count + (header & (letter_bit - 1)).count_ones() as usize,
        };
        Some(NodeId(self.words[index + 2 + other_count + child_index]))
    }

    #[inline(always)]
    fn may_have_edge(&self, node: NodeId, label: char) -> bool {
        let (index, bit) = locate_edge(self.edge_filter.len(), node, label);
        self.edge_filter[index] & bit != 0
    }

    #[inline(always)]
    pub fn has_space_child(&self, node: NodeId) -> bool {
        let header = self.words[node.0 as usize];
        (header & SPACE_BIT != 0) | (header == CHAIN | u32::from(' '))
    }

    #[inline(always)]
    pub fn is_terminal(&self, node: NodeId) -> bool {
        self.words[node.0 as usize] & TERMINAL != 0
    }

    /// The records of a terminal node.
    pub fn get_records(&self, node: NodeId) -> impl Iterator<Item = RecordId> {
        let words = &self.words[node.0 as usize..];
        let records = &words[2 + 2 * words[1] as usize + (words[0] & !TERMINAL).count_ones() as usize..];
        records[1..][..records[0] as usize].iter().filter_map(|&number| RecordId::new(number))
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(size_of_val(&*self.words)) + allocation_size(size_of_val(&*self.edge_filter))
    }
}
