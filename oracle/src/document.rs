//! A text as one dictionary's options see it: its characters, its indivisible atoms, and its word boundaries.

use std::collections::BTreeSet;
use std::ops::Range;

use acor_protocol::{Ignore, Options};

use crate::text;

/// A code point, an invalid UTF-8 byte (`None`), or any byte under BINARY.
#[derive(Clone)]
pub struct Character {
    pub bytes: Range<usize>,
    pub c: Option<char>,
}

/// Characters that normalize together.
pub struct Atom {
    pub bytes: Range<usize>,
    /// `None` for an invalid UTF-8 byte.
    pub folded: Option<Vec<u8>>,
    pub can_start: bool,
    pub is_capital_i: bool,
}

pub struct Document<'t> {
    pub bytes: &'t [u8],
    pub options: Options,
    pub atoms: Vec<Atom>,
    characters: Vec<Character>,
    escape_ends: BTreeSet<usize>,
}

pub fn split_characters(text: &[u8], is_binary: bool) -> Vec<Character> {
    let chars: Vec<Option<char>> = if is_binary {
        text.iter().map(|&byte| byte.is_ascii().then_some(byte.into())).collect()
    } else {
        text.utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().map(Some).chain(chunk.invalid().iter().map(|_| None)))
            .collect()
    };
    let mut end = 0;
    let locate = |c: Option<char>| {
        let start = end;
        end += c.map_or(1, char::len_utf8);
        Character { bytes: start..end, c }
    };
    chars.into_iter().map(locate).collect()
}

impl<'t> Document<'t> {
    pub fn new(bytes: &'t [u8], options: Options) -> Self {
        let characters = split_characters(bytes, options == Options::Binary);
        if options == Options::Binary {
            let create_atom = |(offset, &byte)| Atom {
                bytes: offset..offset + 1,
                folded: Some(vec![byte]),
                can_start: true,
                is_capital_i: false,
            };
            let atoms = bytes.iter().enumerate().map(create_atom).collect();
            return Self { bytes, options, atoms, characters, escape_ends: BTreeSet::new() };
        }
        let escape_ends = (0..bytes.len()).filter_map(|start| Some(start + text::get_escape_len(&bytes[start..])?));
        Self {
            bytes,
            options,
            atoms: split_atoms(bytes, &characters, options),
            escape_ends: escape_ends.collect(),
            characters,
        }
    }

    /// Whether there is a word boundary between the visible characters that end at `gap.start` and start at `gap.end`.
    pub fn is_word_boundary(&self, gap: Range<usize>) -> bool {
        let index_at = |offset: usize| self.characters.partition_point(|character| character.bytes.start < offset);
        let (left_len, right_index) = (index_at(gap.start), index_at(gap.end));
        let is_joiner =
            |c: &Option<char>| self.options != Options::Binary && matches!(c, Some('\u{AD}' | '\u{200C}' | '\u{200D}'));
        let find_word_char = |characters: &mut dyn Iterator<Item = &Character>| {
            let first = characters.take(9).map(|character| character.c).find(|c| !is_joiner(c));
            text::to_word_char(first??, self.options)
        };
        let left = find_word_char(&mut self.characters[..left_len].iter().rev());
        let right = find_word_char(&mut self.characters[right_index..].iter());
        let Some((left, right)) = left.zip(right) else { return true };
        text::is_hangul_change(left, right)
            || self.escape_ends.range(gap.start..=gap.end).next().is_some()
            || self.characters[left_len..right_index].iter().any(|character| character.c == Some('\u{200B}'))
    }

    /// The text with each character that can be in a host name's label as `a`, or as `0` if it is a hexadecimal digit.
    pub fn classify_for_hostname(&self, range: Range<usize>) -> String {
        let classify = |character: &Character| match character.c.map(|c| (c, text::to_word_char(c, self.options))) {
            _ if self.escape_ends.contains(&character.bytes.end) && character.c.is_some_and(text::is_word) => ' ',
            Some((c, _)) if c.is_ascii_hexdigit() => '0',
            Some((_, Some(c))) if !text::is_hangul_change('a', c) => 'a',
            Some((c, None)) if text::to_ascii(c).is_ascii() => text::to_ascii(c),
            _ => ' ',
        };
        self.characters.iter().filter(|character| range.contains(&character.bytes.start)).map(classify).collect()
    }
}

fn split_atoms(bytes: &[u8], characters: &[Character], options: Options) -> Vec<Atom> {
    let chars: Vec<_> = characters.iter().map(|character| character.c).collect();
    let (mut groups, mut index) = (Vec::<Vec<Character>>::new(), 0);
    while let Some(first) = characters.get(index) {
        let skips_colors = options.ignored().contains(Ignore::INVISIBLE);
        if let Some(color_len) = text::get_color_len(&bytes[first.bytes.start..]).filter(|_| skips_colors) {
            index += color_len;
            continue;
        }
        let unit = &characters[index..][..text::get_flag_len(&chars[index..]).unwrap_or(1)];
        index += unit.len();
        if first.c.is_some_and(|c| text::is_invisible(c, options)) {
            continue;
        }
        let is_attached = |group: &&mut Vec<Character>| {
            let previous = group[group.len() - 1].c;
            previous.is_some() && !text::is_edge(previous, first.c, options)
        };
        match groups.last_mut().filter(is_attached) {
            Some(group) => group.extend_from_slice(unit),
            None => groups.push(unit.to_vec()),
        }
    }
    let create_atom = |group: Vec<Character>| {
        let original: Option<String> = group.iter().map(|character| character.c).collect();
        let case_sensitive = Options::CaseSensitive(options.ignored());
        let is_capital_i = |original: &str| text::fold(original, case_sensitive).starts_with('I');
        Atom {
            bytes: group[0].bytes.start..group[group.len() - 1].bytes.end,
            folded: original.as_ref().map(|original| text::fold(original, options).into_bytes()),
            can_start: text::is_edge(None, group[0].c, options),
            is_capital_i: original.is_some_and(|original| {
                original.chars().next().is_some_and(|c| text::fold(&c.to_string(), case_sensitive) == "I")
                    && is_capital_i(&original)
            }),
        }
    };
    groups.into_iter().map(create_atom).collect()
}
