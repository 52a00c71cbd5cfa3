//! The conditions on a complete alignment.

use std::ops::Range;

use acor_protocol::Ignore;
use icu_properties::props::{EnumeratedProperty, Script};

use super::units::{Reading, Unit, is_letter};
use super::{Search, Step};

impl Search {
    /// The unit beside `index` in `direction`, past any joiners, unless something forces a boundary between them.
    fn get_neighbor(&self, index: usize, direction: isize) -> Option<&Unit> {
        let neighbor = index.checked_add_signed(direction).filter(|&it| it < self.text.len())?;
        match self.text[neighbor].base {
            _ if self.text[index.max(neighbor)].follows_boundary => None,
            '\u{AD}' => self.get_neighbor(neighbor, direction),
            _ => Some(&self.text[neighbor]),
        }
    }

    fn is_word_boundary(&self, step: &Step, index: usize, direction: isize, reads_digit: bool) -> bool {
        let (inner, Some(outer)) = (&self.text[index], self.get_neighbor(index, direction)) else { return true };
        let is_word = |unit: &Unit| unit.is_word && !(self.ignores(Ignore::SEPARATORS) && unit.base == '_');
        let is_hangul = |unit: &Unit| Script::for_char(unit.base) == Script::Hangul;
        let is_neutral = |unit: &Unit| unit.base == '_' || !unit.is_alphanumeric && unit.is_word;
        !(is_word(inner) || self.is_symbol_as_letter(step, index))
            || !is_word(outer)
            || self.ignores(Ignore::SEPARATORS) && outer.is_digit() && !inner.is_digit() && !reads_digit
            || is_hangul(inner) != is_hangul(outer) && !is_neutral(inner) && !is_neutral(outer)
    }

    fn starts_inside_run(&self, start: usize) -> bool {
        let is_same = |&index: &usize| self.is_copy(index, start);
        let before = (0..start).rev().take_while(is_same).count();
        let run_len = before + (start..self.text.len()).take_while(is_same).count();
        self.ignores(Ignore::REPEATS) && is_letter(self.key[0].base) && before > 0 && run_len >= 3
    }

    /// The number of single characters between the gaps and spaces.
    fn count_single_parts(&self, steps: &[Step]) -> usize {
        let words = steps.split(|step| self.key[step.key_index].base == ' ');
        words.flat_map(|word| word.chunk_by(|_, next| next.gap.is_empty())).filter(|part| part.len() == 1).count()
    }

    /// The rules on a whole match.
    pub(super) fn evaluate(&self, steps: &[Step]) -> Option<(Range<usize>, bool, bool)> {
        let (first, last) = (&steps[0], &steps[steps.len() - 1]);
        let (start, end) = (first.units.start, last.units.end);
        // Each keyword letter, with the unit that spells it.
        let letters: Vec<_> = (steps.iter().filter(|step| is_letter(self.key[step.key_index].base)))
            .filter_map(|step| Some((self.key[step.key_index].base, &self.text[step.units.start], step.reading?)))
            .collect();
        let reads_digit = letters.iter().any(|(_, unit, _)| unit.base.is_ascii_digit());
        let is_word_start = self.is_word_boundary(first, start, -1, reads_digit);
        let is_word_end = self.is_word_boundary(last, end - 1, 1, reads_digit);

        let real_letters: Vec<_> = letters.iter().filter(|(_, unit, _)| unit.is_real_letter()).collect();
        let is_foreign = |&&(letter, unit, reading): &&(char, &Unit, Reading)| {
            reading != Reading::Same
                && ![Script::Common, Script::for_char(letter)].contains(&Script::for_char(unit.base))
        };
        let continues_script = |index: usize, direction: isize| {
            self.get_neighbor(index, direction).is_some_and(|outer| {
                outer.is_alphanumeric
                    && !outer.is_digit()
                    && Script::for_char(outer.base) == Script::for_char(self.text[index].base)
            })
        };
        let spaced_gaps: Vec<_> = steps
            .iter()
            .filter(|step| (step.replaces_space || !step.gap.is_empty()) && !self.is_unspaced_gap(step))
            .collect();
        let joins_words = spaced_gaps.iter().filter(|step| !step.replaces_space).any(|step| {
            let gap = &self.text[step.gap.clone()];
            gap.iter().any(|unit| unit.base.is_whitespace()) || matches!(gap, [unit] if unit.base == '\'')
        });
        let is_wildcard = |step: &Step| step.reading == Some(Reading::Leet) && self.text[step.units.start].base == '*';
        let violations = [
            self.text[start].is_continuation || self.text.get(end).is_some_and(|unit| unit.is_continuation),
            self.starts_inside_run(start),
            !self.is_separated_run_complete(steps),
            is_wildcard(first) || is_wildcard(last),
            real_letters.is_empty() && !letters.is_empty(),
            reads_digit && !is_word_start,
            letters.iter().any(|letter| letter.2 == Reading::AsciiLookAlike)
                && !letters.iter().any(|&(letter, unit, _)| !letter.is_ascii() && letter == unit.base),
            !real_letters.is_empty()
                && real_letters.iter().all(is_foreign)
                && (end - start < 3 || continues_script(start, -1) || continues_script(end - 1, 1)),
            !spaced_gaps.is_empty() && !(is_word_start && is_word_end),
            joins_words && self.count_single_parts(steps) < 3,
        ];
        let span = self.text[start].span.start..self.text[end - 1].span.end;
        (!violations.contains(&true)).then_some((span, is_word_start, is_word_end))
    }
}
