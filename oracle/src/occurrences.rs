//! Finds every occurrence of one dictionary's entries that meets the entry's own conditions.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::{Bound, Range};

use acor_protocol::{Attributes, Ignore, Options};
use icu_normalizer::ComposingNormalizerBorrowed as Composer;

use crate::document::Document;
use crate::{Oracle, obfuscation, text};

#[derive(Clone)]
pub struct Occurrence<'a> {
    pub key: &'a [u8],
    pub keyword: &'a [u8],
    pub attributes: &'a Attributes,
    pub span: Range<usize>,
    pub is_word_start: bool,
    pub is_word_end: bool,
}

/// One character of the folded text, or one byte under BINARY.
struct Symbol {
    /// `None` matches nothing.
    c: Option<char>,
    atom_index: usize,
    is_first_of_atom: bool,
}

fn decode(bytes: &[u8], options: Options) -> Vec<char> {
    match options {
        Options::Binary => bytes.iter().map(|&byte| byte.into()).collect(),
        _ => String::from_utf8_lossy(bytes).chars().map(text::to_ascii).collect(),
    }
}

/// Merges `ı` and `i`, to look up the keys that are then compared exactly.
fn coarsen(c: char) -> char {
    if c == 'ı' { 'i' } else { c }
}

pub fn find_occurrences<'a>(oracle: &'a Oracle, text: &[u8]) -> Vec<Occurrence<'a>> {
    let (options, document) = (oracle.options, Document::new(text, oracle.options));
    let (atoms, mut symbols) = (&document.atoms, Vec::new());
    for (atom_index, atom) in atoms.iter().enumerate() {
        let chars =
            atom.folded.as_ref().map_or(vec![None], |folded| decode(folded, options).into_iter().map(Some).collect());
        let create_symbol = |(index, c)| Symbol { c, atom_index, is_first_of_atom: index == 0 };
        symbols.extend(chars.into_iter().enumerate().map(create_symbol));
    }
    let mut keys_by_coarse_form = BTreeMap::<Vec<char>, Vec<_>>::new();
    for entry in &oracle.entries {
        keys_by_coarse_form.entry(decode(entry.0, options).into_iter().map(coarsen).collect()).or_default().push(entry);
    }
    let get_gap = |atom_index: usize| {
        let previous_end = atom_index.checked_sub(1).map_or(0, |previous| atoms[previous].bytes.end);
        previous_end..atoms.get(atom_index).map_or(text.len(), |atom| atom.bytes.start)
    };

    let mut occurrences = Vec::new();
    for (start, first) in
        symbols.iter().enumerate().filter(|(_, first)| first.is_first_of_atom && atoms[first.atom_index].can_start)
    {
        let mut coarse_form = Vec::new();
        for (last, c) in (start..).zip(symbols[start..].iter().map_while(|symbol| symbol.c)) {
            coarse_form.push(coarsen(c));
            let from_here = (Bound::Included(&coarse_form), Bound::Unbounded);
            let entries = match keys_by_coarse_form.range::<Vec<char>, _>(from_here).next() {
                Some((form, entries)) if *form == coarse_form => entries,
                Some((form, _)) if form.starts_with(&coarse_form) => continue,
                _ => break,
            };
            let Some(end) = find_end(&symbols, start..last + 1, options) else { continue };
            let gaps = [get_gap(first.atom_index), get_gap(symbols[end - 1].atom_index + 1)];
            for &(key, (keyword, attributes)) in entries {
                let is_match = |(expected, symbol): (char, &Symbol)| {
                    symbol.c == Some(expected)
                        || expected == 'ı' && symbol.is_first_of_atom && atoms[symbol.atom_index].is_capital_i
                };
                let [is_word_start, is_word_end] = gaps.clone().map(|gap| document.is_word_boundary(gap));
                let span = gaps[0].end..gaps[1].start;
                let found = Occurrence { key, keyword, attributes, span, is_word_start, is_word_end };
                if decode(key, options).into_iter().zip(&symbols[start..]).all(is_match)
                    && meets_conditions(&document, &found, gaps[0].start..gaps[1].end)
                {
                    occurrences.push(found);
                }
            }
        }
    }
    for (key, (keyword, attributes)) in oracle.entries.iter().filter(|_| options != options.identity()) {
        for (span, is_word_start, is_word_end) in obfuscation::find_occurrences(options, keyword, text) {
            let found = Occurrence { key, keyword, attributes, span: span.clone(), is_word_start, is_word_end };
            occurrences.extend((!attributes.exact && meets_conditions(&document, &found, span)).then_some(found));
        }
    }
    occurrences
}

/// The end of a match of `symbols[range]`, with the marks that fall inside its span. `None` if it may not end there.
fn find_end(symbols: &[Symbol], range: Range<usize>, options: Options) -> Option<usize> {
    let get_mark = |symbol: &Symbol| match symbol.c? {
        _ if options == Options::Binary => None,
        // The folded iota subscript.
        'ι' if !symbol.is_first_of_atom => Some('\u{345}'),
        c => Some(c).filter(|&c| text::is_mark(c)),
    };
    let marks: Vec<char> = symbols[range.end..].iter().map_while(get_mark).collect();
    let base = symbols[range.clone()].iter().filter_map(|symbol| symbol.c).rfind(|&c| !text::is_mark(c));
    let end = range.end + marks.len();
    let is_foreign = |&mark: &char| base.is_some_and(|base| text::is_foreign_mark(base, mark));
    (marks.iter().all(is_foreign) && symbols.get(end).is_none_or(|next| next.is_first_of_atom)).then_some(end)
}

/// `outer_span` is the span with the ignored characters on both sides.
fn meets_conditions(document: &Document<'_>, found: &Occurrence<'_>, outer_span: Range<usize>) -> bool {
    let Occurrence { keyword, attributes, is_word_start, is_word_end, .. } = *found;
    let (options, matched) = (document.options, &document.bytes[found.span.clone()]);
    let tells_flags_apart = options.ignored().contains(Ignore::INVISIBLE);
    (is_word_start || !(attributes.whole_word || attributes.word_start || attributes.hostname))
        && (is_word_end || !(attributes.whole_word || attributes.word_end || attributes.hostname))
        && (!attributes.hostname || is_hostname(document, found.key, outer_span))
        && (!attributes.exact || options == Options::Binary || is_exact(matched, keyword, options))
        && (!tells_flags_apart || list_black_flags(matched) == list_black_flags(keyword))
}

fn is_exact(matched: &[u8], keyword: &[u8], options: Options) -> bool {
    let compose = |bytes| Composer::new_nfc().normalize_utf8(bytes).into_owned();
    let (mut text, spelled) = (compose(matched), compose(keyword));
    let spelled = spelled.trim_matches(|c: char| c.is_whitespace() || text::is_invisible(c, options));
    let base = spelled.chars().rfind(|&c| !text::is_mark(c));
    while text != spelled
        && let Some(last) = text.pop()
    {
        if !(text::is_mark(last) && base.is_some_and(|base| text::is_foreign_mark(base, last))) {
            return matched == keyword;
        }
    }
    text == spelled
}

fn list_black_flags(bytes: &[u8]) -> Vec<Vec<Option<char>>> {
    let chars: Vec<_> = String::from_utf8_lossy(bytes).chars().map(Some).collect();
    let starts = (0..chars.len()).filter(|&index| chars[index] == Some('🏴'));
    starts.map(|index| chars[index..][..text::get_flag_len(&chars[index..]).unwrap_or(1)].to_vec()).collect()
}

fn is_hostname(document: &Document<'_>, key: &[u8], span: Range<usize>) -> bool {
    // Both sides read outwards from the match.
    let before: String = document.classify_for_hostname(0..span.start).chars().rev().collect();
    let after = document.classify_for_hostname(span.end..document.bytes.len());
    let has_label_after =
        |side: &str, prefix: &str| side.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(['a', '0']));
    let is_hyphenated = |side: &str| ["-", "--", "---"].iter().any(|hyphens| has_label_after(side, hyphens));
    let starts_with_group = |side: &str| {
        let rest = side.trim_start_matches('0');
        side.starts_with(':') || (1..=4).contains(&(side.len() - rest.len())) && !rest.starts_with('a')
    };
    let is_in_longer_ipv6 = before.strip_prefix(':').is_some_and(starts_with_group)
        || after.starts_with("::")
        || after.starts_with(":0")
        || key.starts_with(b":") && starts_with_group(&before)
        || key.ends_with(b":") && after.starts_with([':', '0']);
    !has_label_after(&after, ".")
        && match String::from_utf8_lossy(key).parse() {
            Ok(IpAddr::V4(_)) => !has_label_after(&before, "."),
            Ok(IpAddr::V6(_)) => !has_label_after(&before, ".") && !is_in_longer_ipv6,
            Err(_) => !is_hyphenated(&before) && !is_hyphenated(&after),
        }
}
