//! Every kernel and matcher choice gives the oracle's results, for whole texts, streams, batches and threads.
//!
//! The input is a header of settings, then parts between `|`s: the text, and keywords that each follow a byte of flags.
#![no_main]

#[path = "../../engine/tests/engine/comparison.rs"]
mod comparison;

use acor_engine::{Attributes, Isa, Mask, MatcherConfig, MatcherKind, Options, Query, Rewrite, Unit};

use self::comparison::{Case, assert_agrees_with_oracle};

fn has_bit(flags: u8, bit: u8) -> bool {
    flags >> bit & 1 != 0
}

fn decode_query(flags: u8) -> Query {
    let mut query = Query::default().unit([Unit::Bytes, Unit::Chars, Unit::Utf16][usize::from(flags >> 6) % 3]);
    (query.filter.word_start, query.filter.word_end) = (has_bit(flags, 0), has_bit(flags, 1));
    (query.longest, query.unique, query.count) = (has_bit(flags, 2), has_bit(flags, 3), has_bit(flags, 4).then_some(2));
    query.filter.tags.extend(has_bit(flags, 5).then(|| b"t".to_vec()));
    query
}

/// `None` removes the keyword. The top bit selects the dictionary.
fn decode_attributes(flags: u8) -> Option<Attributes> {
    let mut attributes = Attributes::default();
    (attributes.word_start, attributes.word_end, attributes.allow) =
        (has_bit(flags, 0), has_bit(flags, 1), has_bit(flags, 2));
    (attributes.hostname, attributes.exact) = (has_bit(flags, 3), has_bit(flags, 4));
    attributes.tags.extend(has_bit(flags, 5).then(|| b"t".to_vec()));
    (!has_bit(flags, 6)).then_some(attributes)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[first_code, second_code, query_flags, config_bits, choice, chunk_len], rest)) =
        input.split_first_chunk()
    else {
        return;
    };
    let mut dictionaries =
        [first_code, second_code].map(|code| (Options::from_code(code % 64).unwrap_or_default(), Vec::new()));
    let mut parts = rest.split(|&byte| byte == b'|');
    let text = parts.next().unwrap_or_default().into();
    for (&flags, keyword) in parts.filter_map(<[u8]>::split_first) {
        dictionaries[usize::from(flags >> 7)].1.push((keyword.into(), decode_attributes(flags)));
    }
    let config = MatcherConfig {
        isa: Isa::available().nth(usize::from(config_bits % 4)).unwrap_or_default(),
        kind: [MatcherKind::Automatic, MatcherKind::Hash, MatcherKind::Trie][usize::from(choice % 3)],
        window_bytes: if has_bit(config_bits, 3) { 16 << 10 } else { usize::from(config_bits >> 4) + 1 },
    };
    let rewrite = match choice >> 6 {
        0 => Rewrite::Substitute,
        _ => Rewrite::MaskByTag { tag_masks: vec![(b"t".into(), b"<t>".into())], default: Mask::default() },
    };
    let (query, chunk_len) = (decode_query(query_flags), usize::from(chunk_len) + 1);
    assert_agrees_with_oracle(Case { dictionaries: dictionaries.into(), text, query, rewrite, config, chunk_len });
});
