//! The aho-corasick crate's NFA, built on reversed keys and run from right to left.
//!
//! In that direction, a state's first match is the longest key that *starts* at the position. An automaton waits for a
//! load at every byte, so several slices of the text are interleaved.

use std::ops::Range;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::nfa::contiguous::NFA;

use super::Hit;
use crate::AllocationSizeFn;
use crate::storage::{RecordId, Segment};

/// As many states as stay in registers.
const SLICE_COUNT: usize = 6;

pub(super) struct InterleavedAutomaton {
    automaton: NFA,
    /// By pattern ID.
    records: Box<[RecordId]>,
}

impl InterleavedAutomaton {
    pub fn new(segment: &Segment, records: Vec<RecordId>) -> Result<Self, aho_corasick::BuildError> {
        let reverse_key = |&id: &RecordId| segment.entry(id).key().iter().rev().copied().collect::<Vec<_>>();
        let automaton = NFA::builder().prefilter(false).build(records.iter().map(reverse_key))?;
        Ok(Self { automaton, records: records.into() })
    }

    /// Appends the hits that start in `starts`, in order.
    #[inline(never)]
    pub fn find(&self, text: &[u8], starts: Range<usize>, hits: &mut Vec<Hit>) {
        // Each slice first reads one key's length past its end, which pays off only for a longer slice.
        let slice_len =
            Some(starts.len() / SLICE_COUNT).filter(|&len| len > self.automaton.max_pattern_len()).unwrap_or(0);
        let rest = starts.start + SLICE_COUNT * slice_len;
        self.find_in_slices::<SLICE_COUNT>(text, starts.start, slice_len, hits);
        self.find_in_slices::<1>(text, rest, starts.end - rest, hits);
    }

    pub fn records(&self) -> &[RecordId] {
        &self.records
    }

    pub fn longest_key(&self) -> usize {
        self.automaton.max_pattern_len()
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.automaton.memory_usage() + allocation_size(size_of_val(&*self.records))
    }

    fn find_in_slices<const N: usize>(&self, text: &[u8], first: usize, slice_len: usize, hits: &mut Vec<Hit>) {
        if slice_len == 0 {
            return;
        }
        let automaton = &self.automaton;
        let step = |state, &byte: &u8| automaton.next_state(Anchored::No, state, byte);
        let start = automaton.start_state(Anchored::No).expect("built for unanchored search");
        let slices: [&[u8]; N] = std::array::from_fn(|slice| &text[first + slice * slice_len..][..slice_len]);
        let mut states: [StateID; N] = std::array::from_fn(|slice| {
            text[first + (slice + 1) * slice_len..].iter().take(automaton.max_pattern_len()).rfold(start, step)
        });

        // Recording every state costs less than a branch that dense matches would make unpredictable.
        let mut visited = vec![[start; N]; slice_len];
        for (index, row) in visited.iter_mut().enumerate().rev() {
            for slice in 0..N {
                states[slice] = step(states[slice], &slices[slice][index]);
            }
            *row = states;
        }
        for slice in 0..N {
            for (rows, base) in visited.chunks(64).zip((first + slice * slice_len..).step_by(64)) {
                let mut matched =
                    rows.iter().rfold(0, |bits, row| bits << 1 | u64::from(automaton.is_match(row[slice])));
                while matched != 0 {
                    let index = matched.trailing_zeros() as usize;
                    let record = self.records[automaton.match_pattern(rows[index][slice], 0)];
                    hits.push(Hit { start: (base + index) as u32, record });
                    matched &= matched - 1;
                }
            }
        }
    }
}
