//! Normalizes a base character together with the characters that attach to it.
//!
//! ICU's normalizer could do the reordering and composition, but accents must be removed between those two steps, and
//! its setup costs several times as much as a whole cluster does here.

use foldhash::{HashMap, HashSet};
use icu_normalizer::properties::CanonicalComposition;

use super::form::FormOptions;

pub(super) const IOTA_SUBSCRIPT: char = '\u{345}';
const BREVE: char = '\u{306}';
pub(super) const DOT_ABOVE: char = '\u{307}';
const CLASS_ABOVE: u8 = 230;

/// A character that decomposes no further.
#[derive(Clone, Copy)]
pub(super) struct DecomposedChar {
    pub c: char,
    /// Zero for a starter.
    pub combining_class: u8,
    /// A non-starter with this flag is removed from a starter with this flag.
    pub ignores_accents: bool,
}

impl DecomposedChar {
    pub const fn from_starter(c: char) -> Self {
        Self { c, combining_class: 0, ignores_accents: false }
    }
}

#[derive(Default)]
pub(super) struct Cluster {
    parts: Vec<DecomposedChar>,
    starter: Option<DecomposedChar>,
    has_mark_above: bool,
    folds_case: bool,
    /// More parts than the longest key can match.
    max_matched_parts: usize,
    overflow: Option<Box<Overflow>>,
    composed: String,
}

/// Bounds the memory of a very long cluster. A key can match only the first marks of each combining class. Of the
/// later ones, only the set of distinct marks affects a match.
#[derive(Default)]
struct Overflow {
    count_by_class: HashMap<u8, usize>,
    distinct_marks: HashSet<char>,
}

impl Cluster {
    pub fn restart(&mut self, options: FormOptions, max_matched_parts: usize) {
        self.parts.clear();
        (self.starter, self.overflow) = (None, None);
        (self.folds_case, self.max_matched_parts) = (options.folds_case, max_matched_parts);
    }

    pub fn heap_bytes(&self) -> usize {
        self.parts.capacity() * size_of::<DecomposedChar>() + self.composed.capacity()
    }

    #[inline]
    pub fn push(&mut self, part: DecomposedChar) {
        if part.combining_class == 0 {
            (self.starter, self.has_mark_above) = (Some(part), false);
        } else {
            if let Some(starter) = self.starter {
                // `İ` case-folds to `i`, and `й` is a separate letter.
                let is_dot_of_i = self.folds_case && (starter.c, part.c) == ('i', DOT_ABOVE) && !self.has_mark_above;
                let is_short_i = matches!((starter.c, part.c), ('и' | 'И', BREVE)) && !self.has_mark_above;
                if is_dot_of_i || starter.ignores_accents && part.ignores_accents && !is_short_i {
                    return;
                }
                self.has_mark_above |= part.combining_class == CLASS_ABOVE;
            }
            if self.parts.len() > self.max_matched_parts && self.is_redundant(part) {
                return;
            }
        }
        self.parts.push(part);
    }

    /// The parts in canonical order, composed.
    pub fn compose(&mut self) -> &str {
        for marks in self.parts.split_mut(|part| part.combining_class == 0) {
            marks.sort_by_key(|mark| mark.combining_class);
        }
        let (mut output_len, mut starter_index) = (0, None::<usize>);
        for index in 0..self.parts.len() {
            let part = Some(self.parts[index]).filter(|part| !(self.folds_case && part.c == IOTA_SUBSCRIPT));
            let part = part.unwrap_or(DecomposedChar::from_starter('ι'));
            if let Some(starter_index) = starter_index
                && (starter_index + 1 == output_len
                    || self.parts[output_len - 1].combining_class < part.combining_class)
                && let Some(composite) = CanonicalComposition::new().compose(self.parts[starter_index].c, part.c)
            {
                self.parts[starter_index].c = composite;
                continue;
            }
            starter_index = if part.combining_class == 0 { Some(output_len) } else { starter_index };
            self.parts[output_len] = part;
            output_len += 1;
        }
        self.composed.clear();
        self.composed.extend(self.parts[..output_len].iter().map(|part| part.c));
        &self.composed
    }

    #[cold]
    fn is_redundant(&mut self, mark: DecomposedChar) -> bool {
        let overflow = self.overflow.get_or_insert_default();
        let class_count = overflow.count_by_class.entry(mark.combining_class).or_default();
        *class_count += 1;
        *class_count > self.max_matched_parts && !overflow.distinct_marks.insert(mark.c)
    }
}
