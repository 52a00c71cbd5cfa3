//! Traverses the trie from each symbol of a batch, and orders the keys that it reaches.

use std::ops::{ControlFlow, Range};

use super::alphabet::{Label, NO_LABEL, get_byte_label};
use super::node::Node;
use super::{MAX_DEPTH, Trie};
use crate::Isa;
use crate::matcher::Hit;
use crate::matcher::haystack::BlockView;
use crate::simd::{BLOCK_BYTES, Block, COPY_BATCH, Candidates, Job, Kernel};
use crate::storage::RecordId;

/// Start positions per batch. The used part of the scratch arrays fits in the L1 cache.
pub(in crate::matcher) const BATCH_BYTES: usize = Node::START_COUNT;
/// The text after a batch that completes its paths.
const LOOKAHEAD_BYTES: usize = 4 * MAX_DEPTH;
const _: () = assert!(BLOCK_BYTES + LOOKAHEAD_BYTES + 4 <= size_of::<Block>());
/// Complete dictionaries take 2 to 4 transitions per symbol. Above this, the hash matcher is faster.
const MAX_TRANSITIONS_PER_SYMBOL: usize = 8;
/// A power of two above the number of matches in a batch, so that a masked index needs no bounds check.
const MAX_MATCHES: usize = 2 * MAX_TRANSITIONS_PER_SYMBOL * BATCH_BYTES;
/// The loads of this many items precede their scattered stores: see [`COPY_BATCH`].
const SCATTER_BATCH: usize = 8;

#[repr(C, align(64))]
pub(in crate::matcher) struct TrieScratch {
    /// The traversals that may continue.
    frontier: [u64; BATCH_BYTES + COPY_BATCH],
    /// The result of one pass, with zeros for the traversals that failed.
    advanced: [u64; BATCH_BYTES + COPY_BATCH],
    labels: [Label; BATCH_BYTES + LOOKAHEAD_BYTES + MAX_DEPTH + 1],
    /// For each start symbol, the number of its matches, and then the end of their range in `sorted`.
    match_ends: [u16; BATCH_BYTES],
    /// The traversals that reached a key, by depth.
    matches: [u64; MAX_MATCHES],
    /// The same by start, deepest first.
    sorted: [u64; MAX_MATCHES],
    /// The offset of each symbol in the batch, if symbols are characters.
    char_starts: Candidates,
}

impl TrieScratch {
    pub fn new() -> Self {
        Self {
            frontier: [0; _],
            advanced: [0; _],
            labels: [NO_LABEL; _],
            match_ends: [0; _],
            matches: [0; _],
            sorted: [0; _],
            char_starts: Candidates::new(),
        }
    }
}

impl Trie {
    /// Appends the hits of the batch at offset `first` of a block. Returns `None` if it needs the hash matcher.
    pub fn append_hits(
        &self,
        isa: Isa,
        block: &BlockView<'_>,
        first: usize,
        scratch: &mut TrieScratch,
        hits: &mut Vec<Hit>,
    ) -> Option<()> {
        let count = isa.run(BatchJob { trie: self, block, first, is_longest_only: true, scratch })?;
        let (nodes, offset) = (scratch.sorted[..count].iter().map(|&node| Node(node)), block.offset + first);
        let to_hit = |node: Node, start: usize| Hit { start: (offset + start) as u32, record: node.record() };
        match self.char_labels {
            Some(_) => hits.extend(nodes.map(|node| to_hit(node, scratch.char_starts[node.start_index()].position()))),
            None => hits.extend(nodes.map(|node| to_hit(node, node.start_index()))),
        }
        Some(())
    }

    /// Visits every occurrence in the batch at offset `first` of a block, by start and longer first. Returns `None`,
    /// having visited none, if the batch needs the hash matcher.
    #[inline(always)]
    pub fn visit_occurrences(
        &self,
        isa: Isa,
        block: &BlockView<'_>,
        first: usize,
        scratch: &mut TrieScratch,
        visit: &mut impl FnMut(Range<usize>, RecordId) -> ControlFlow<()>,
    ) -> Option<ControlFlow<()>> {
        let count = self.sort_occurrences(isa, block, first, scratch)?;
        let (offset, char_starts) = (block.offset + first, self.char_labels.as_ref().map(|_| &*scratch.char_starts));
        for node in scratch.sorted[..count].iter().map(|&node| Node(node)) {
            let (mut start, mut end) = (node.start_index(), node.start_index() + node.depth());
            if let Some(char_starts) = char_starts {
                (start, end) = (char_starts[start].position(), char_starts[end].position());
            }
            if visit(offset + start..offset + end, node.record()).is_break() {
                return Some(ControlFlow::Break(()));
            }
        }
        Some(ControlFlow::Continue(()))
    }

    /// Not inlined, so that the traversal is compiled once and not for each visitor.
    #[inline(never)]
    fn sort_occurrences(
        &self,
        isa: Isa,
        block: &BlockView<'_>,
        first: usize,
        scratch: &mut TrieScratch,
    ) -> Option<usize> {
        isa.run(BatchJob { trie: self, block, first, is_longest_only: false, scratch })
    }

    /// Fills `scratch.labels`, and returns the number of start symbols.
    #[inline(always)]
    fn decode(
        &self,
        kernel: impl Kernel,
        block: &BlockView<'_>,
        first: usize,
        scratch: &mut TrieScratch,
    ) -> Option<usize> {
        let (TrieScratch { labels, char_starts, .. }, padded) = (scratch, &block.bytes[first..]);
        let (start_bytes, text_len) = ((block.start_count - first).min(BATCH_BYTES), block.text.len() - first);
        let Some(char_labels) = &self.char_labels else {
            let len = text_len.min(start_bytes + MAX_DEPTH);
            for (label, &byte) in labels.iter_mut().zip(&padded[..len]) {
                *label = get_byte_label(byte);
            }
            labels[len] = NO_LABEL;
            return Some(start_bytes);
        };
        // The second level of a large alphabet is not in the cache, so its loads overlap with the decoding.
        let (roots, nodes, mut previous) = (&*self.roots, &*self.nodes, Node::default());
        let prefetch =
            |label: Label| std::mem::replace(&mut previous, roots[usize::from(label)]).prefetch_child(nodes, label);
        char_labels.decode(
            kernel,
            padded,
            text_len.min(start_bytes + LOOKAHEAD_BYTES),
            char_starts,
            labels,
            prefetch,
        )?;
        let label_count = char_starts.len() - 1;
        labels[label_count] = NO_LABEL;
        Some(if start_bytes == text_len {
            label_count
        } else {
            char_starts.partition_point(|start| start.position() < start_bytes)
        })
    }

    /// Fills `scratch.matches`, and returns their number. `None` if that exceeds the depth or the transition budget.
    #[inline(always)]
    fn traverse(&self, kernel: impl Kernel, symbol_count: usize, scratch: &mut TrieScratch) -> Option<usize> {
        let (TrieScratch { labels, frontier, advanced, matches, .. }, roots, nodes) =
            (scratch, &*self.roots, &*self.nodes);
        // Most symbols start some key, so the first two levels share a pass.
        for index in 0..symbol_count.min(BATCH_BYTES) {
            let node = roots[usize::from(labels[index])].start_traversal(index);
            let child = node.advance(nodes, labels[index + 1]);
            child.prefetch_child(nodes, labels[index + 2]);
            (frontier[index], advanced[index]) = (node.0, child.0);
        }
        let mut match_count = kernel.copy_with_bits(frontier, symbol_count, Node::RANK_BITS, matches);
        let (mut live_count, mut budget) = (symbol_count, MAX_TRANSITIONS_PER_SYMBOL * symbol_count + MAX_DEPTH);
        for depth in 2..=MAX_DEPTH {
            match_count += kernel.copy_with_bits(advanced, live_count, Node::RANK_BITS, &mut matches[match_count..]);
            live_count = kernel.copy_with_bits(advanced, live_count, Node::BASE_BITS, frontier);
            if live_count == 0 {
                return Some(match_count);
            }
            budget = budget.checked_sub(live_count)?;
            let labels = &labels[depth..][..=BATCH_BYTES];
            for (&node, advanced) in frontier[..live_count].iter().zip(advanced.iter_mut()) {
                let child = Node(node).advance(nodes, labels[Node(node).start_index()]);
                child.prefetch_child(nodes, labels[Node(node).start_index() + 1]);
                *advanced = child.0;
            }
        }
        None
    }
}

/// Fills `scratch.sorted`, and returns its length.
struct BatchJob<'a> {
    trie: &'a Trie,
    block: &'a BlockView<'a>,
    first: usize,
    is_longest_only: bool,
    scratch: &'a mut TrieScratch,
}

impl Job for BatchJob<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Option<usize> {
        let Self { trie, block, first, is_longest_only, scratch } = self;
        let symbol_count = trie.decode(kernel, block, first, scratch)?;
        let match_count = trie.traverse(kernel, symbol_count, scratch)?;
        let TrieScratch { matches, sorted, match_ends, advanced: longest, .. } = scratch;
        let Some(&last_match) = matches[..match_count].last() else { return Some(0) };
        // Repeating the last match fills the last batch without changing the result.
        matches[match_count..][..SCATTER_BATCH].fill(last_match);
        let batches = &matches.as_chunks::<SCATTER_BATCH>().0[..match_count.div_ceil(SCATTER_BATCH)];

        if is_longest_only {
            longest[..symbol_count].fill(0);
            for &batch in batches {
                batch.into_iter().for_each(|node| longest[Node(node).start_index()] = node);
            }
            return Some(kernel.copy_with_bits(longest, symbol_count, Node::RANK_BITS, sorted));
        }

        // A counting sort. The rank of a start's deepest match is the number of its matches.
        match_ends[..symbol_count].fill(0);
        for &batch in batches {
            batch.into_iter().for_each(|node| match_ends[Node(node).start_index()] = Node(node).rank() as u16);
        }
        let mut total = 0;
        for end in &mut match_ends[..symbol_count] {
            total += *end;
            *end = total;
        }
        debug_assert_eq!(usize::from(total), match_count);
        for &batch in batches {
            let mut indices = [0; SCATTER_BATCH];
            for (index, node) in indices.iter_mut().zip(batch) {
                *index = usize::from(match_ends[Node(node).start_index()]) - Node(node).rank();
            }
            for (index, node) in indices.into_iter().zip(batch) {
                sorted[index % MAX_MATCHES] = node;
            }
        }
        Some(match_count)
    }
}
