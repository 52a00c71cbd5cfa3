//! Turns arbitrary bytes into a case with disguised keywords. A property test and the `obfuscation` fuzz target share it.

use acor_engine::{Attributes, Ignore, Isa, Mask, MatcherConfig, Options, Query};
use acor_oracle::OBFUSCATION_ALPHABET;

use crate::comparison::Case;

/// Each character, then what may stand for it.
const SUBSTITUTES: [(char, &[&str]); 14] = [
    ('a', &["4", "@", "*", "а", "α", "ᴀ", "ⓐ", "ａ", "á"]),
    ('s', &["5", "$", "ѕ", "🇸"]),
    ('i', &["1", "|", "!", "*", "ı"]),
    ('l', &["1", "|"]),
    ('o', &["0", "*", "о", "🅾", "🇴"]),
    ('t', &["7", "+"]),
    ('c', &["с"]),
    ('а', &["a", "@", "α"]),
    ('о', &["o", "0"]),
    ('苹', &["蘋"]),
    ('发', &["發", "髮"]),
    ('か', &["カ"]),
    ('ي', &["ی"]),
    (' ', &["", "\u{3164}", "\u{2800}"]),
];
const GAPS: [&str; 12] = [".", ".", " ", " ", "_", "'", "!", "||", " - ", "$*+", "\u{336}", "\u{200B}"];

/// Longer than the prefilter's two prefix lengths. They have no runs, on which the oracle takes exponential time.
const LONG_KEYWORDS: [&str; 3] = ["socialcoat", "taco salto", "coastal socialcoats"];

struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    /// Zero once the input is exhausted.
    fn choose_index(&mut self, count: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) % count
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.choose_index(items.len())]
    }

    fn is_one_in(&mut self, count: usize) -> bool {
        self.choose_index(count) == count - 1
    }

    fn choose_options(&mut self) -> Options {
        let flags = Ignore::all().iter().filter(|_| self.is_one_in(2)).collect();
        let flags = self.choose(&[Ignore::OBFUSCATION, flags | Ignore::LEET, flags | Ignore::MARKS, flags]);
        if self.is_one_in(8) { Options::CaseSensitive(flags) } else { Options::CaseInsensitive(flags) }
    }

    fn choose_attributes(&mut self) -> Option<Attributes> {
        let mut attributes = Attributes::default();
        (attributes.allow, attributes.exact) = (self.is_one_in(12), self.is_one_in(16));
        attributes.word_start = self.is_one_in(8);
        (!self.is_one_in(12)).then_some(attributes)
    }

    fn disguise(&mut self, keyword: &str, text: &mut String) {
        let gap_rate = self.choose(&[255, 4, 1]);
        for c in keyword.chars() {
            let substitutes = SUBSTITUTES.iter().find(|row| row.0 == c).map(|row| row.1);
            for _ in 0..self.choose(&[1, 1, 1, 1, 1, 1, 2, 3, 5]) {
                match substitutes.filter(|_| self.is_one_in(4)) {
                    Some(substitutes) => text.push_str(self.choose(substitutes)),
                    None => text.push(c),
                }
                if self.is_one_in(gap_rate) {
                    text.push_str(self.choose(&GAPS));
                }
            }
        }
    }
}

pub fn decode_case(input: &[u8]) -> Case {
    let choices = &mut Choices(input.iter());
    let options = choices.choose_options();
    let alphabet = [choices.choose(&OBFUSCATION_ALPHABET), choices.choose(&OBFUSCATION_ALPHABET)].concat();
    let letters: Vec<_> = alphabet.iter().copied().filter(|piece| piece.starts_with(char::is_alphabetic)).collect();
    let choose_keyword = |choices: &mut Choices<'_>| -> String {
        let pieces = if choices.is_one_in(3) { &alphabet } else { &letters };
        let len = choices.choose(&[1, 2, 2, 3, 3, 3, 4]);
        let short = (0..len).flat_map(|_| choices.choose(pieces).chars()).take(4).collect();
        if choices.is_one_in(8) { choices.choose(&LONG_KEYWORDS).into() } else { short }
    };
    let keywords: Vec<_> = (0..=choices.choose_index(6)).map(|_| choose_keyword(choices)).collect();
    let writes = keywords.iter().map(|keyword| (keyword.as_str().into(), choices.choose_attributes())).collect();

    let mut query = Query::default();
    (query.filter.word_start, query.filter.word_end) = (choices.is_one_in(4), choices.is_one_in(4));
    query.longest = choices.is_one_in(6);
    let isa = Isa::available().nth(choices.choose_index(2)).unwrap_or_default();
    let config = MatcherConfig { isa, window_bytes: choices.choose(&[16 << 10, 1]), ..MatcherConfig::default() };
    let chunk_len = 1 + choices.choose_index(24);

    let mut text = String::new();
    for _ in 0..choices.choose_index(10) {
        match choices.choose_index(4) {
            0 => text.push(' '),
            1 => text.push_str(choices.choose(&alphabet)),
            _ => {
                let keyword = &keywords[choices.choose_index(keywords.len())];
                choices.disguise(keyword, &mut text);
            }
        }
    }
    // The oracle takes exponential time on long runs.
    text.truncate(text.floor_char_boundary(80));
    let (dictionaries, rewrite) = (vec![(options, writes)], Mask::default().into());
    Case { dictionaries, text: text.into(), query, rewrite, config, chunk_len }
}
