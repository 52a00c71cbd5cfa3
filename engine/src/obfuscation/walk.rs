//! The tolerant trie walk: a depth-first search over the ways to read the text from one start as a keyword.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::char_table::CharClass;
use super::cursor::{MAX_MATCH_TOKENS, MatchEdge, Side, TokenCursor};
use super::readings::{MatchFlags, Reading};
use super::repeats::{MIN_RUN_LEN, RunCache};
use super::separators::MAX_MIXED_SYMBOLS;
use super::tokenizer::Token;
use super::trie::{NodeId, Trie};
use super::{ObfuscationMatcher, Occurrence};
use crate::error::check_limit;
use crate::{Ignore, Result};

/// Single-character parts that a match needs if a gap holds white space. Fewer occur by chance: `pen is`, `a s`.
pub(super) const MIN_SINGLE_PARTS: u8 = 3;
/// The shortest match that is wholly in another script. Shorter ones occur by chance: Cyrillic `ХХ`, `не`, `со`.
const MIN_FOREIGN_WORD_LEN: usize = 3;
/// States after which a walk starts to skip duplicates. Most walks end sooner, and so never hash a state.
const DEDUPLICATION_THRESHOLD: usize = 64;

/// The capacity that the set of visited states keeps from one walk to the next.
const MAX_RETAINED_STATES: usize = 4096;
/// States that one start may have. It bounds the memory, and the time between two interrupt checks.
const MAX_STATES: usize = 1 << 20;

/// A partial match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub node: NodeId,
    /// The index of the next token.
    pub index: u32,
    /// The last keyword character.
    pub label: char,
    pub flags: MatchFlags,
    /// Symbols read as letters since the last real letter, up to one more than [`MAX_MIXED_SYMBOLS`].
    pub symbol_count: u8,
    /// How often `label` has been read in a row, up to [`MIN_RUN_LEN`].
    pub run_len: u8,
    /// Characters read since the last gap or space, up to two.
    pub part_len: u8,
    pub single_part_count: u8,
}

impl State {
    pub fn end_part(mut self) -> Self {
        self.single_part_count = MIN_SINGLE_PARTS.min(self.single_part_count + u8::from(self.part_len == 1));
        self.part_len = 0;
        self
    }

    /// The state after `reading` the next token, which leads to `node`.
    #[inline(always)]
    fn advance(self, reading: &Reading, node: NodeId) -> Self {
        Self {
            node,
            index: self.index + 1,
            label: reading.label,
            flags: (self.flags - MatchFlags::TRANSIENT) | reading.flags,
            run_len: if reading.label == self.label { MIN_RUN_LEN.min(self.run_len + 1) } else { 1 },
            ..if reading.label == ' ' { self.end_part() } else { Self { part_len: 2.min(self.part_len + 1), ..self } }
        }
    }

    #[inline(always)]
    fn reset_symbols(self) -> Self {
        Self { symbol_count: 0, flags: self.flags - MatchFlags::SKIPS_SYMBOL, ..self }
    }
}

#[derive(Default)]
pub(super) struct WalkScratch {
    pub stack: Vec<State>,
    visited: HashSet<State>,
    pub runs: RunCache,
    /// Those of the current start.
    pub occurrences: Vec<Occurrence>,
}

pub(super) struct Walker<'a> {
    pub trie: &'a Trie,
    pub options: Ignore,
    pub cursor: TokenCursor<'a>,
    pub scratch: &'a mut WalkScratch,
    /// Whether a keyword has such a letter.
    pub has_greek_or_cyrillic: bool,
    /// Whether the first token is read as a letter.
    pub starts_with_letter: bool,
    pub step_count: usize,
}

impl<'a> Walker<'a> {
    #[inline]
    pub fn new(matcher: &'a ObfuscationMatcher, cursor: TokenCursor<'a>, scratch: &'a mut WalkScratch) -> Self {
        let &ObfuscationMatcher { ref trie, options, has_greek_or_cyrillic, .. } = matcher;
        scratch.runs = RunCache::default();
        scratch.occurrences.clear();
        Self { trie, options, cursor, scratch, has_greek_or_cyrillic, starts_with_letter: false, step_count: 0 }
    }

    /// Lists the occurrences that start at the cursor: the longest for each record and combination of word boundaries.
    #[inline]
    pub fn find_occurrences(&mut self) -> Result<()> {
        let index = self.cursor.start_index;
        let token = self.cursor.tokens()[index];
        let flags = MatchFlags::empty();
        let root = State {
            node: NodeId::ROOT,
            index: index as u32,
            label: '\0',
            flags,
            symbol_count: 0,
            run_len: 0,
            part_len: 0,
            single_part_count: 0,
        };
        for reading in token.info.get_readings(self.has_greek_or_cyrillic) {
            if !self.is_enabled(reading) || reading.flags.contains(MatchFlags::AFTER_WILDCARD) {
                continue;
            }
            let Some(node) = self.trie.get_child(NodeId::ROOT, reading.label) else { continue };
            self.starts_with_letter = reading.flags.contains(MatchFlags::AFTER_LETTER);
            if !(self.starts_with_letter && self.starts_inside_run()) {
                self.apply_reading(root, &token, reading, node);
                self.run_search()?;
            }
        }
        if self.scratch.occurrences.len() > 1 {
            let get_group = |it: &Occurrence| (it.record, it.is_word_start, it.is_word_end);
            self.scratch.occurrences.sort_unstable_by_key(|it| (get_group(it), Reverse(it.end)));
            self.scratch.occurrences.dedup_by_key(|it| get_group(it));
        }
        check_limit("a match with stretched letters", self.cursor.refused_len, MAX_MATCH_TOKENS, "characters")
    }

    fn run_search(&mut self) -> Result<()> {
        let mut state_count = 0;
        while let Some(state) = self.scratch.stack.pop() {
            state_count += 1;
            if state_count > DEDUPLICATION_THRESHOLD {
                check_limit("one offset of the text", state_count, MAX_STATES, "partial matches")?;
                if !self.scratch.visited.insert(state) {
                    continue;
                }
            }
            self.expand_state(state);
        }
        self.step_count += state_count;
        if state_count > DEDUPLICATION_THRESHOLD {
            // Clearing takes time in proportion to the capacity, which one large walk must not leave to all later ones.
            self.scratch.visited.clear();
            self.scratch.visited.shrink_to(MAX_RETAINED_STATES.min(8 * state_count));
        }
        Ok(())
    }

    #[inline(always)]
    fn expand_state(&mut self, mut state: State) {
        // Most letters have one reading and no gap or run, so they need no stack.
        let token = loop {
            if self.trie.is_terminal(state.node) {
                self.accept(state);
            }
            let Some(token) = self.cursor.get_token(state.index as usize) else { return };
            let [reading] = token.info.get_readings(self.has_greek_or_cyrillic) else { break token };
            let is_plain_letter = token.class & (CharClass::LETTER | CharClass::AFTER_BLANK) == CharClass::LETTER;
            if !is_plain_letter
                | token.has_marks()
                | (reading.label == state.label)
                | self.trie.has_space_child(state.node)
            {
                break token;
            }
            let Some(node) = self.trie.get_child(state.node, reading.label) else { return };
            state = state.advance(reading, node).reset_symbols();
            self.step_count += 1;
        };
        if self.options.contains(Ignore::REPEATS) {
            self.read_stretched_run(state, &token);
        }
        self.read_token(state, &token);
        if self.options.contains(Ignore::SEPARATORS) {
            self.read_gaps(state, &token);
        }
        if token.class.contains(CharClass::AFTER_BLANK)
            && let Some(node) = self.trie.get_child(state.node, ' ')
        {
            self.scratch.stack.push(State {
                node,
                label: ' ',
                flags: state.flags - MatchFlags::TRANSIENT,
                ..state.end_part()
            });
        }
    }

    #[inline(always)]
    pub fn is_enabled(&self, reading: &Reading) -> bool {
        self.options.contains(reading.required_options)
    }

    /// Reads `token`, which is at `state.index`, as the next keyword character.
    #[inline(always)]
    pub fn read_token(&mut self, state: State, token: &Token) {
        for reading in token.info.get_readings(self.has_greek_or_cyrillic) {
            if self.is_enabled(reading)
                && let Some(node) = self.trie.get_child(state.node, reading.label)
            {
                self.apply_reading(state, token, reading, node);
            }
        }
    }

    #[inline(always)]
    pub fn apply_reading(&mut self, state: State, token: &Token, reading: &Reading, node: NodeId) {
        let mut next = state.advance(reading, node);
        if reading.flags.contains(MatchFlags::HAS_LETTER) && !token.class.contains(CharClass::SEPARATOR) {
            next = next.reset_symbols();
        } else if reading.flags.contains(MatchFlags::AFTER_LETTER) && token.class.contains(CharClass::SEPARATOR) {
            next.symbol_count = 1 + MAX_MIXED_SYMBOLS.min(next.symbol_count);
            if next.symbol_count > MAX_MIXED_SYMBOLS && next.flags.contains(MatchFlags::SKIPS_SYMBOL) {
                return;
            }
        }
        if token.has_marks() { self.read_marks(next, token, 0) } else { self.scratch.stack.push(next) }
    }

    /// Reads the marks of `token` from `first_mark` on. The keyword's marks must be a subsequence of them.
    fn read_marks(&mut self, state: State, token: &Token, first_mark: usize) {
        for index in first_mark.. {
            let marks = self.cursor.tokenizer.buffer.get_marks(token);
            let Some(&mark) = marks.get(index) else { return self.scratch.stack.push(state) };
            let may_end_here = !mark.is_optional && marks[index..].iter().all(|mark| mark.is_optional_at_end);
            self.step_count += 1;
            if let Some(node) = self.trie.get_child(state.node, mark.label)
                && marks[first_mark..index].iter().all(|skipped| skipped.label != mark.label)
            {
                self.read_marks(State { node, ..state }, token, index + 1);
            }
            if may_end_here && self.trie.is_terminal(state.node) {
                self.accept(state);
            }
            if !mark.is_optional {
                return;
            }
        }
    }

    pub fn get_start_edge(&mut self) -> MatchEdge {
        let index = self.cursor.start_index;
        let outer = self.cursor.get_neighbor(index, Side::Start);
        MatchEdge { inner: self.cursor.tokens()[index], is_letter: self.starts_with_letter, outer }
    }

    /// Reports the records of a terminal node, if the match meets the conditions of its readings and gaps.
    fn accept(&mut self, state: State) {
        let has = |flag| state.flags.contains(flag);
        if has(MatchFlags::AFTER_WILDCARD)
            || has(MatchFlags::NEEDS_LETTER) && !has(MatchFlags::HAS_LETTER)
            || has(MatchFlags::NEEDS_NON_ASCII_LETTER) && !has(MatchFlags::HAS_NON_ASCII_LETTER)
            || has(MatchFlags::NEEDS_SINGLE_PARTS) && state.end_part().single_part_count < MIN_SINGLE_PARTS
            || self.cursor.get_token(state.index as usize).is_some_and(|it| it.class.contains(CharClass::CONTINUATION))
        {
            return;
        }
        let last_index = state.index as usize - 1;
        let outer = self.cursor.get_neighbor(last_index, Side::End);
        let end =
            MatchEdge { inner: self.cursor.tokens()[last_index], is_letter: has(MatchFlags::AFTER_LETTER), outer };
        let start = self.get_start_edge();
        let (ignores_separators, reads_digit) =
            (self.options.contains(Ignore::SEPARATORS), has(MatchFlags::READS_DIGIT));
        let [is_word_start, is_word_end] =
            [start, end].map(|edge| edge.is_word_boundary(ignores_separators, reads_digit));
        let is_foreign_word = has(MatchFlags::HAS_FOREIGN_LETTER) && !has(MatchFlags::HAS_NATIVE_LETTER);
        if reads_digit && !is_word_start
            || has(MatchFlags::NEEDS_WHOLE_WORD) && !(is_word_start && is_word_end)
            || is_foreign_word
                && (state.index as usize - self.cursor.start_index < MIN_FOREIGN_WORD_LEN
                    || start.continues_script()
                    || end.continues_script())
        {
            return;
        }
        let (start, end) = (start.inner.start, end.inner.end);
        for record in self.trie.get_records(state.node) {
            self.step_count += 1;
            self.scratch.occurrences.push(Occurrence { start, end, record, is_word_start, is_word_end });
        }
    }
}
