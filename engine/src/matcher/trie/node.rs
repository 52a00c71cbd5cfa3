//! A trie node in one word, so that a transition and its match need one load.

use super::alphabet::Label;
use crate::simd::prefetch;
use crate::storage::RecordId;

/// From the least significant bit: the label of the incoming edge (16 bits), the rank (4), the record ID (23) and the
/// base (21). The child for a label is at index `base + label`, if the node there has that label.
///
/// A node that a traversal has reached has, in place of its label, the index of the start symbol (10 bits) and the
/// depth (6). A failed traversal is zero.
#[derive(Clone, Copy, Default)]
pub(super) struct Node(pub u64);

impl Node {
    pub const MAX_BASE: usize = (1 << 21) - 1;
    pub const MAX_RANK: usize = 15;
    pub const MAX_RECORD_ID: u32 = (1 << 23) - 1;
    pub const START_COUNT: usize = 1 << 10;
    /// Nonzero in a node that has children.
    pub const BASE_BITS: u64 = (Self::MAX_BASE as u64) << 43;
    /// Nonzero in a node whose path is a key.
    pub const RANK_BITS: u64 = (Self::MAX_RANK as u64) << 16;

    /// A node with no children and no key. No other node has base zero, so every transition from it fails.
    pub fn new(label: Label) -> Self {
        Self(label.into())
    }

    /// `None` if a field would overflow.
    pub fn with_key(self, record: RecordId, rank: usize) -> Option<Self> {
        (record.get() <= Self::MAX_RECORD_ID && rank <= Self::MAX_RANK)
            .then(|| Self(self.0 | (rank as u64) << 16 | u64::from(record.get()) << 20))
    }

    /// `None` if the field would overflow.
    pub fn with_base(self, base: usize) -> Option<Self> {
        (base <= Self::MAX_BASE).then_some(Self(self.0 | (base as u64) << 43))
    }

    /// The traversal that starts at symbol `start_index` and has reached this node, which has no label, at depth 1.
    #[inline(always)]
    pub fn start_traversal(self, start_index: usize) -> Self {
        Self(self.0 + (Self::START_COUNT + start_index) as u64)
    }

    /// This traversal after it has read `label`.
    #[inline(always)]
    pub fn advance(self, nodes: &[Self], label: Label) -> Self {
        let child = nodes[(self.0 >> 43) as usize + usize::from(label)].0 ^ u64::from(label);
        let advanced = child + u64::from(self.0 as u16) + Self::START_COUNT as u64;
        Self(std::hint::select_unpredictable(child as Label == 0, advanced, 0))
    }

    /// Starts to load the node that [`advance`](Self::advance) will read.
    #[inline(always)]
    pub fn prefetch_child(self, nodes: &[Self], label: Label) {
        prefetch(nodes.as_ptr().wrapping_add((self.0 >> 43) as usize + usize::from(label)));
    }

    #[inline(always)]
    pub fn start_index(self) -> usize {
        self.0 as usize % Self::START_COUNT
    }

    #[inline(always)]
    pub fn depth(self) -> usize {
        usize::from(self.0 as u16) / Self::START_COUNT
    }

    /// The number of keys that are prefixes of this node's key, itself included.
    #[inline(always)]
    pub fn rank(self) -> usize {
        (self.0 >> 16) as usize & Self::MAX_RANK
    }

    /// Requires a nonzero rank.
    #[inline(always)]
    pub fn record(self) -> RecordId {
        RecordId::new((self.0 >> 20) as u32 & Self::MAX_RECORD_ID).expect("the node has a key")
    }
}
