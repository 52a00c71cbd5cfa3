//! A double-array trie for dense matches, traversed from every position at once.
//!
//! Each pass advances all live traversals by one symbol and drops those that fail, without branching on the data. Its
//! loads are independent, so their cache misses overlap, where an automaton would wait for each. A trie has no linear
//! bound of its own, so it returns a text that needs too many transitions to the hash matcher.

mod alphabet;
mod batch;
mod builder;
mod node;

use self::alphabet::CharLabels;
pub(super) use self::batch::{BATCH_BYTES, TrieScratch};
pub(super) use self::builder::BUILD_BYTES_PER_KEY;
use self::node::Node;
use super::cost_model::KeyStatistics;
use crate::AllocationSizeFn;
use crate::storage::Segment;

/// The longest path, in symbols, so that its bytes fit in a block's padding. A text that matches this much of a longer
/// key goes to the hash matcher.
const MAX_DEPTH: usize = 47;

pub(super) struct Trie {
    /// `None` if the symbols are bytes.
    char_labels: Option<CharLabels>,
    /// The nodes at depth 1, by label.
    roots: Box<[Node]>,
    nodes: Box<[Node]>,
}

impl Trie {
    /// `None` if the keys do not fit in `max_bytes` or in the fields of a node.
    pub fn new(segment: &Segment, prefers_chars: bool, max_bytes: usize) -> Option<Self> {
        let char_labels = prefers_chars.then(|| CharLabels::new(segment.entries().map(|entry| entry.key()))).flatten();
        builder::build_trie(segment, char_labels, max_bytes)
    }

    /// A bound that the tries of natural-language keys stay under.
    pub fn estimate_heap_bytes(statistics: &KeyStatistics, prefers_chars: bool) -> usize {
        // Characters need an index of the Basic Multilingual Plane, and leave gaps in the top levels. A node for one
        // of them replaces at least about 1.6 prefixes.
        let (table_bytes, prefixes_per_node) = if prefers_chars { (512 << 10, 1.6) } else { (8 << 10, 1.0) };
        // Up to a fifth of the slots are vacant.
        table_bytes + (1.25 * statistics.prefix_count as f32 / prefixes_per_node) as usize * size_of::<Node>()
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        [size_of::<Self>(), size_of_val(&*self.roots), size_of_val(&*self.nodes)]
            .map(allocation_size)
            .iter()
            .sum::<usize>()
            + self.char_labels.as_ref().map_or(0, |labels| labels.heap_bytes(allocation_size))
    }
}
