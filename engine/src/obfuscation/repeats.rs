//! REPEATS: a run of the text that stands for one letter of the keyword.

use std::ops::Range;

use super::readings::MatchFlags;
use super::tokenizer::Token;
use super::walk::{State, Walker};
use crate::Ignore;

/// The shortest stretched run. Double letters tell words apart: `good` and `god`.
pub(super) const MIN_RUN_LEN: u8 = 3;
/// Tokens at the end of a run that may be left to the next letters, as the `11` of `siiii11y` is.
const MAX_RUN_REMAINDER: usize = 3;

/// The last run that was measured for each letter, by a hash of the letter, with the offset of its first token.
pub(super) type RunCache = [(char, usize, Range<usize>); 8];

impl Walker<'_> {
    /// Whether `token` can be read as the letter `label` with the marks of `first`.
    #[inline(always)]
    pub fn repeats_letter(&self, token: &Token, label: char, first: &Token) -> bool {
        let mut readings = token.info.get_readings(self.has_greek_or_cyrillic).iter();
        readings.any(|it| it.label == label && self.is_enabled(it) && !it.flags.contains(MatchFlags::AFTER_WILDCARD))
            && token.required_marks_hash == first.required_marks_hash
    }

    /// Whether the start is inside a stretched run of one character. The match from the run's first token covers it.
    #[inline]
    pub fn starts_inside_run(&mut self) -> bool {
        let index = self.cursor.start_index;
        let first = self.cursor.tokens()[index];
        let mut is_same = |index: Option<usize>| {
            let token = index.and_then(|index| self.cursor.get_token(index));
            token.is_some_and(|it| it.is_copy_of(&first))
        };
        self.options.contains(Ignore::REPEATS)
            && is_same(index.checked_sub(1))
            && (is_same(index.checked_sub(2)) || is_same(Some(index + 1)))
    }

    /// Adds the states in which the last letter also takes `next`, and the tokens after it that repeat the letter.
    #[inline(always)]
    pub fn read_stretched_run(&mut self, state: State, next: &Token) {
        let token = self.cursor.tokens()[state.index as usize - 1];
        if self.repeats_letter(next, state.label, &token)
            && is_stretchable(state)
            && !state.flags.contains(MatchFlags::AFTER_RUN)
        {
            self.push_run_ends(State { flags: state.flags | MatchFlags::AFTER_RUN, ..state }, &token);
        }
    }

    fn push_run_ends(&mut self, state: State, token: &Token) {
        let index = state.index as usize;
        let Some(run) = self.measure_run(index - 1, state.label, token) else { return };
        for end in run.end.saturating_sub(MAX_RUN_REMAINDER).max(index + 1)..=run.end {
            if usize::from(state.run_len) + end - index >= MIN_RUN_LEN.into() {
                self.scratch.stack.push(State { index: end as u32, run_len: MIN_RUN_LEN, ..state });
            }
        }
    }

    /// The run of `label` around the token at `index`, unless it begins before the match does. That exception leaves
    /// few starts that can reach the end of a long run, which keeps the time linear.
    fn measure_run(&mut self, index: usize, label: char, token: &Token) -> Option<Range<usize>> {
        let (slot, start_index) = (label as usize % self.scratch.runs.len(), self.cursor.start_index);
        let (cached_label, cached_offset, cached_run) = self.scratch.runs[slot].clone();
        if cached_label == label
            && cached_run.contains(&index)
            && self.cursor.tokens()[cached_run.start].start == cached_offset
        {
            return (cached_run.start >= start_index).then_some(cached_run);
        }
        let mut run = index..index + 1;
        while run.start > 0 && self.repeats_letter(&self.cursor.tokens()[run.start - 1], label, token) {
            run.start -= 1;
            self.step_count += 1;
            if run.start < start_index {
                return None;
            }
        }
        while self.cursor.get_token(run.end).is_some_and(|next| self.repeats_letter(&next, label, token)) {
            run.end += 1;
        }
        self.step_count += run.end - index;
        self.scratch.runs[slot] = (label, self.cursor.tokens()[run.start].start, run.clone());
        Some(run)
    }
}

#[inline(always)]
pub(super) fn is_stretchable(state: State) -> bool {
    state.flags & (MatchFlags::AFTER_LETTER | MatchFlags::AFTER_WILDCARD) == MatchFlags::AFTER_LETTER
}
