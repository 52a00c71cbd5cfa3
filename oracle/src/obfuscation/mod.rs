//! The rules of docs/moderation.md, by brute force: list every alignment of a keyword with a text, then test each.
//!
//! It knows the look-alikes and variants of [`OBFUSCATION_ALPHABET`] only.

mod rules;
mod units;

use std::ops::Range;

use acor_protocol::{Ignore, Options};

use self::units::{Reading, Unit, is_letter, split_units};

/// The pieces from which tests build keywords and texts, in groups that interact.
pub const OBFUSCATION_ALPHABET: [&[&str]; 10] = [
    &["a", "s", "ss", "aaa", "4", "@", "$", "*"],
    &["i", "l", "I", "1", "|", "!", "ı", "111"],
    &[" ", ".", "a", "s", "-", "'", "’", "_", "\t", "5"],
    &["o", "t", "0", "+", "€", "2", " ", "ß", "™"],
    &["a", "o", "c", "а", "α", "о", "с", "ѕ", "ж"],
    &["ᴀ", "ⓐ", "🅾", "ａ", "🇸", "🇴", "s", "a"],
    &["a", "á", "\u{301}", "\u{336}", "\u{E4A}", "\u{FE0F}", "и", "й"],
    &["क", "\u{940}", "ي", "ی", "ا", "أ", "\u{64E}", "ـ", "가"],
    &["苹", "蘋", "发", "發", "髮", "か", "カ", "が", "ロ", "口", "。", "*"],
    &["\u{200B}", "\u{AD}", "\u{2800}", "\u{3164}", "\x1b[1m", " ", "a", "s"],
];

/// How the text spells one keyword character, or repeats it after a gap.
#[derive(Clone)]
struct Step {
    /// The index of the keyword character.
    key_index: usize,
    /// The separators before it. If `replaces_space`, they stand for the keyword's spaces before it.
    gap: Range<usize>,
    replaces_space: bool,
    /// Several units for a stretched run, and none for an invisible blank filler.
    units: Range<usize>,
    /// `None` for a repeat.
    reading: Option<Reading>,
}

struct Search {
    options: Options,
    key: Vec<Unit>,
    text: Vec<Unit>,
}

/// Each span of `text` that can be read as `keyword`, and whether it starts and ends at a word boundary.
pub fn find_occurrences(options: Options, keyword: &[u8], text: &[u8]) -> Vec<(Range<usize>, bool, bool)> {
    let matches_only_literally = String::from_utf8_lossy(keyword).contains(['\x1b', '\u{2800}', '\u{3164}']);
    let mut key = if matches_only_literally { Vec::new() } else { split_units(keyword, options) };
    while key.last().is_some_and(|unit| unit.base.is_whitespace() && unit.marks.is_empty()) {
        key.pop();
    }
    key.drain(..key.iter().take_while(|unit| unit.base.is_whitespace() && unit.marks.is_empty()).count());
    let search = Search { options, key, text: split_units(text, options) };
    let mut found = Vec::new();
    for start in (0..search.text.len()).filter(|_| !search.key.is_empty()) {
        search.extend(&mut Vec::new(), start, &mut |steps| found.extend(search.evaluate(steps)));
    }
    found
}

impl Search {
    fn ignores(&self, flag: Ignore) -> bool {
        self.options.ignored().contains(flag)
    }

    /// Calls `visit` with each complete alignment that starts with `steps`, which end before the unit at `index`.
    fn extend(&self, steps: &mut Vec<Step>, index: usize, visit: &mut impl FnMut(&[Step])) {
        let next = steps.last().map_or(0, |step| step.key_index + 1);
        if next == self.key.len() {
            visit(steps);
        }
        let follows_space = steps.last().is_some_and(|step| self.key[step.key_index].base == ' ');
        let allows_gap = self.ignores(Ignore::SEPARATORS) && !steps.is_empty() && !follows_space;
        let separator_count = self.text[index..].iter().take(32).take_while(|unit| unit.is_separator()).count();
        let space_count = self.key[next..].iter().take_while(|unit| unit.base == ' ' && unit.marks.is_empty()).count();
        let mut options = Vec::new();
        for start in index..self.text.len().min(index + 1 + if allows_gap { separator_count } else { 0 }) {
            let gap = index..start;
            for key_index in (next..self.key.len()).take(1 + if allows_gap { space_count } else { 0 }) {
                let Some(reading) = self.read_unit(start, key_index) else { continue };
                let replaces_space = key_index > next;
                let run_len = (start + 1..self.text.len()).take_while(|&it| self.repeats(it, key_index, start)).count();
                options.extend((start + 1..=start + 1 + run_len).map(|end| Step {
                    key_index,
                    gap: gap.clone(),
                    replaces_space,
                    units: start..end,
                    reading: Some(reading),
                }));
            }
            if !gap.is_empty() && self.is_separated_copy(start, next - 1, index - 1) {
                let units = start..start + 1;
                options.push(Step { key_index: next - 1, gap, replaces_space: false, units, reading: None });
            }
        }
        if space_count > 0 && self.text.get(index).is_some_and(|unit| unit.follows_blank) {
            let (gap, units, reading) = (index..index, index..index, Some(Reading::Same));
            options.push(Step { key_index: next, gap, replaces_space: false, units, reading });
        }
        for step in options {
            let end = step.units.end;
            steps.push(step);
            if self.is_last_step_valid(steps) {
                self.extend(steps, end, visit);
            }
            steps.pop();
        }
    }

    /// How the unit at `index` reads as a keyword character, if it has that character's marks.
    fn read_unit(&self, index: usize, key_index: usize) -> Option<Reading> {
        let (unit, expected) = (&self.text[index], &self.key[key_index]);
        let mut expected_marks = expected.marks.iter().peekable();
        let has_marks = unit.marks.iter().all(|mark| {
            let is_trailing = key_index + 1 == self.key.len() && expected_marks.peek().is_none();
            expected_marks.next_if_eq(&mark).is_some()
                || unit.is_optional_mark(*mark, self.options)
                || is_trailing && unit.is_trailing_mark(*mark, self.options)
        });
        unit.read_as(expected.base, self.options).filter(|_| has_marks && expected_marks.peek().is_none())
    }

    fn list_required_marks(&self, index: usize) -> Vec<char> {
        let unit = &self.text[index];
        let mut marks: Vec<_> =
            unit.marks.iter().copied().filter(|&it| !unit.is_optional_mark(it, self.options)).collect();
        marks.sort();
        marks
    }

    /// Whether the unit at `index` repeats the keyword letter that the unit at `first` spells.
    fn repeats(&self, index: usize, key_index: usize, first: usize) -> bool {
        let letter = self.key[key_index].base;
        self.ignores(Ignore::REPEATS)
            && is_letter(letter)
            && [index, first].iter().all(|&it| self.text[it].base != '*')
            && self.text[index].read_as(letter, self.options).is_some()
            && self.list_required_marks(index) == self.list_required_marks(first)
            && self.list_required_marks(first).len() <= self.key[key_index].marks.len()
    }

    fn is_copy(&self, index: usize, other: usize) -> bool {
        self.text[index].base == self.text[other].base
            && self.list_required_marks(index) == self.list_required_marks(other)
    }

    fn is_separated_copy(&self, index: usize, key_index: usize, first: usize) -> bool {
        !self.text[index].is_separator() && self.is_copy(index, first) && self.repeats(index, key_index, first)
    }

    /// Whether the copies that end `steps` make a stretched run, and no further copy follows them.
    fn is_separated_run_complete(&self, steps: &[Step]) -> bool {
        let last = &steps[steps.len() - 1];
        let gap_len = self.text[last.units.end..].iter().take_while(|unit| unit.is_separator()).count();
        let next = last.units.end + gap_len;
        let copy = Step { gap: last.units.end..next, units: next..next + 1, ..last.clone() };
        let has_copy = (1..=32).contains(&gap_len)
            && next < self.text.len()
            && self.is_separated_copy(next, last.key_index, last.units.start)
            && !self.has_sentence_punctuation(&copy);
        last.reading.is_some() || self.count_run(steps) >= 3 && !has_copy
    }

    fn has_sentence_punctuation(&self, step: &Step) -> bool {
        self.is_unspaced_gap(step) && self.text[step.gap.clone()].iter().any(|unit| "。!".contains(unit.original))
    }

    /// Whether, since the last real letter, the steps read more than two symbols as letters and also skip one.
    fn mixes_symbols(&self, steps: &[Step]) -> bool {
        let is_real_letter = |step: &Step| {
            let unit = self.text[step.units.clone()].first();
            step.reading.is_some()
                && is_letter(self.key[step.key_index].base)
                && unit.is_some_and(|it| it.is_real_letter() && !it.is_separator())
        };
        let since_letter = &steps[steps[..steps.len() - 1].iter().rposition(is_real_letter).map_or(0, |it| it + 1)..];
        since_letter.iter().filter(|step| self.is_symbol_as_letter(step, step.units.start)).count() > 2
            && since_letter.iter().any(|step| self.text[step.gap.clone()].iter().any(Unit::is_ambiguous_symbol))
    }

    /// How many units in a row spell the letter of the last step.
    fn count_run(&self, steps: &[Step]) -> usize {
        let get_letter = |step: &Step| self.key[step.key_index].base;
        let last_run = steps.chunk_by(|a, b| get_letter(a) == get_letter(b) && !b.replaces_space).next_back();
        last_run.unwrap_or_default().iter().map(|step| step.units.len()).sum()
    }

    fn is_symbol_as_letter(&self, step: &Step, index: usize) -> bool {
        is_letter(self.key[step.key_index].base) && self.text[index].is_separator()
    }

    /// The rules on one stretched run and on one gap.
    fn is_last_step_valid(&self, steps: &[Step]) -> bool {
        let (step, earlier) = steps.split_last().expect("there is a step");
        let Range { start, end } = step.units;
        if step.units.len() > 1 {
            let is_in_run = |index: usize| self.repeats(index, step.key_index, start);
            let begins_before_match = steps[0].units.start.checked_sub(1).is_some_and(|it| (it..start).all(is_in_run));
            let remainder = (end..self.text.len()).take_while(|&index| is_in_run(index)).count();
            if self.count_run(steps) < 3 || begins_before_match || remainder > 3 {
                return false;
            }
        }
        let Some(previous) = earlier.last() else { return true };
        match step.reading {
            _ if self.mixes_symbols(steps) => return false,
            None if steps.iter().rev().take_while(|step| step.reading.is_none()).count() > 7 => return false,
            Some(_) if !self.is_separated_run_complete(earlier) => return false,
            _ => {}
        }
        if step.gap.is_empty() && !step.replaces_space {
            return true;
        }
        let (gap, unit) = (&self.text[step.gap.clone()], &self.text[start]);
        let is_beside_symbol =
            self.is_symbol_as_letter(step, start) || self.is_symbol_as_letter(previous, step.gap.start - 1);
        !(unit.base.is_whitespace()
            || unit.is_separator() && gap.iter().any(|skipped| skipped.base == unit.base)
            || is_beside_symbol && gap.iter().filter(|skipped| skipped.is_ambiguous_symbol()).count() > 2
            || self.has_sentence_punctuation(step))
    }

    fn is_unspaced_gap(&self, step: &Step) -> bool {
        self.text[step.gap.start - 1].is_unspaced() || self.text[step.gap.end].is_unspaced()
    }
}
