//! SEPARATORS: gaps between the characters of a keyword, and in place of its spaces.
//!
//! A symbol such as `$` can be a letter or part of a gap. Without the bounds here, a run of such symbols would spell
//! every keyword that is a subsequence of it.

use super::char_table::CharClass;
use super::readings::MatchFlags;
use super::repeats::{MIN_RUN_LEN, is_stretchable};
use super::tokenizer::Token;
use super::walk::{State, Walker};
use crate::Ignore;

/// The longest gap, in tokens.
const MAX_GAP_LEN: usize = 32;
/// Ambiguous symbols in a gap beside a symbol that is read as a letter: `d||@||rn`.
const MAX_SKIPPED_SYMBOLS: usize = 2;
/// Symbols read as letters between two real letters, if a gap there also holds an ambiguous symbol: `a*$*$`.
pub(super) const MAX_MIXED_SYMBOLS: u8 = 2;
/// Further copies of a letter that each follow a gap: `d a a a r n`. The bound keeps the time linear on `a.a.a.a…`.
const MAX_SEPARATED_COPIES: u8 = 7;

/// The separators between two tokens.
#[derive(Clone, Copy, Default)]
struct Gap {
    len: usize,
    /// The union of their classes.
    class: CharClass,
    ambiguous_count: usize,
    is_apostrophe: bool,
}

impl Gap {
    /// Adds `token`, and returns whether the result is still a gap.
    #[inline(always)]
    fn extend(&mut self, token: &Token) -> bool {
        self.is_apostrophe = self.len == 0 && token.info.label == '\'';
        self.len += 1;
        self.class |= token.class;
        self.ambiguous_count += usize::from(token.class.contains(CharClass::AMBIGUOUS_SYMBOL));
        token.class.contains(CharClass::SEPARATOR) && self.len <= MAX_GAP_LEN
    }

    /// The state after this gap, unless it is not allowed between `previous` and `next`. `replaces_space` says that
    /// the keyword has a space here.
    #[inline(always)]
    fn skip(self, state: State, [previous, next]: [&Token; 2], replaces_space: bool) -> Option<State> {
        let mut state = if self.len == 0 { state } else { state.end_part() };
        state.index += self.len as u32;
        if self.ambiguous_count > 0 {
            state.flags |= MatchFlags::SKIPS_SYMBOL;
            if state.symbol_count > MAX_MIXED_SYMBOLS {
                return None;
            }
        }
        if (previous.class | next.class).contains(CharClass::UNSPACED) {
            return (!self.class.contains(CharClass::SENTENCE_PUNCTUATION)).then_some(state);
        }
        state.flags |= MatchFlags::NEEDS_WHOLE_WORD;
        if !replaces_space && (self.is_apostrophe || self.class.contains(CharClass::WHITE_SPACE)) {
            state.flags |= MatchFlags::NEEDS_SINGLE_PARTS;
        }
        Some(state)
    }
}

impl Walker<'_> {
    /// Adds the states that follow `state` after a gap. `token` is at `state.index`.
    #[inline(always)]
    pub fn read_gaps(&mut self, state: State, token: &Token) {
        let has_gap = token.class.contains(CharClass::SEPARATOR) || self.trie.has_space_child(state.node);
        if has_gap && state.label != ' ' {
            self.search_gaps(state, *token);
        }
    }

    fn search_gaps(&mut self, state: State, mut token: Token) {
        let previous = self.cursor.tokens()[state.index as usize - 1];
        let may_start_word =
            self.get_start_edge().is_word_boundary(true, state.flags.contains(MatchFlags::READS_DIGIT));
        let is_viable = |next: &State| may_start_word || !next.flags.contains(MatchFlags::NEEDS_WHOLE_WORD);
        let follows_symbol =
            state.flags.contains(MatchFlags::AFTER_LETTER) && previous.class.contains(CharClass::SEPARATOR);
        let first_space_node = self.trie.get_child(state.node, ' ');
        let mut gap = Gap::default();
        loop {
            if !token.class.contains(CharClass::WHITE_SPACE) {
                let mut space_node = first_space_node;
                while let Some(node) = space_node
                    && let Some(next) = gap.skip(state, [&previous, &token], true).filter(is_viable)
                {
                    self.read_after_gap(State { node, label: ' ', ..next }, gap, &token);
                    space_node = self.trie.get_child(node, ' ');
                }
                if gap.len > 0
                    && let Some(next) = gap.skip(state, [&previous, &token], false).filter(is_viable)
                {
                    self.read_after_gap(next, gap, &token);
                }
            }
            self.step_count += 1;
            if !gap.extend(&token) || follows_symbol && gap.ambiguous_count > MAX_SKIPPED_SYMBOLS {
                break;
            }
            let Some(next_token) = self.cursor.get_token(state.index as usize + gap.len) else { return };
            token = next_token;
        }
        if gap.len > 1 && token.is_copy_of(&previous) && self.options.contains(Ignore::REPEATS) && is_stretchable(state)
        {
            self.read_separated_run(state, &previous);
        }
    }

    /// Reads `token`, which is at `state.index` after `gap`, as the next keyword character.
    #[inline(always)]
    fn read_after_gap(&mut self, state: State, gap: Gap, token: &Token) {
        let is_symbol = token.class.contains(CharClass::SEPARATOR);
        let is_literal_only = is_symbol && gap.ambiguous_count > MAX_SKIPPED_SYMBOLS;
        for reading in token.info.get_readings(self.has_greek_or_cyrillic) {
            if self.is_enabled(reading)
                && !(is_literal_only && reading.flags.contains(MatchFlags::AFTER_LETTER))
                && let Some(node) = self.trie.get_child(state.node, reading.label)
            {
                // A symbol is read where it first occurs. Its later copies would only repeat the search.
                let gap_tokens = &self.cursor.tokens()[state.index as usize - gap.len..state.index as usize];
                if is_symbol && gap_tokens.iter().rev().any(|skipped| skipped.info.label == token.info.label) {
                    return;
                }
                self.apply_reading(state, token, reading, node);
            }
        }
    }

    /// Adds the state after all the copies of `letter` that follow it, each after a gap, if they make a stretched run.
    fn read_separated_run(&mut self, mut state: State, letter: &Token) {
        let (mut gap, mut copy_count) = (Gap::default(), 0);
        while let Some(token) = self.cursor.get_token(state.index as usize + gap.len) {
            self.step_count += 1;
            if token.class.contains(CharClass::SEPARATOR) {
                if gap.extend(&token) {
                    continue;
                }
                break;
            }
            let is_copy = gap.len > 0 && token.is_copy_of(letter) && self.repeats_letter(&token, state.label, letter);
            let Some(next) = gap.skip(state, [letter, &token], false).filter(|_| is_copy) else { break };
            if copy_count == MAX_SEPARATED_COPIES {
                return;
            }
            (state, gap, copy_count) =
                (State { index: next.index + 1, part_len: 1, ..next }, Gap::default(), copy_count + 1);
        }
        if copy_count > 0 && state.run_len + copy_count >= MIN_RUN_LEN {
            self.scratch.stack.push(State {
                run_len: MIN_RUN_LEN,
                flags: state.flags | MatchFlags::AFTER_RUN,
                ..state
            });
        }
    }
}
