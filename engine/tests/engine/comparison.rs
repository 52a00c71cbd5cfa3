//! Compares every kind of scan with the oracle. The property tests and the `matcher` fuzz target share it.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use acor_engine::{Attributes, Batch, Dictionary, Match, MatcherConfig, Options, Query, Rewrite, Scanner, Unit};
use acor_oracle::{Oracle, find_in_all, rewrite_with_all};
use bstr::BString;

/// A keyword with its attributes, or with `None` to remove it.
pub type Write = (BString, Option<Attributes>);

#[derive(Clone, Debug)]
pub struct Case {
    pub dictionaries: Vec<(Options, Vec<Write>)>,
    pub text: BString,
    pub query: Query,
    pub rewrite: Rewrite,
    pub config: MatcherConfig,
    /// The bytes in each chunk of a stream, and in each text of a batch.
    pub chunk_len: usize,
}

/// The dictionary index, keyword, start and end.
type Found = (usize, BString, usize, usize);

/// Enough writes for a segment that the next few writes are not merged into.
const WRITES_PER_BATCH: usize = 4;
const PADDING_ENTRY_BYTES: usize = 4000;

/// The writes are split into batches of decreasing size, so that the dictionary keeps several segments.
fn build_dictionary(options: Options, config: MatcherConfig, writes: &[Write]) -> (Dictionary, Oracle) {
    let (mut dictionary, mut oracle) = (Dictionary::with_config(options, config), Oracle::new(options));
    for (index, writes) in writes.rchunks(WRITES_PER_BATCH).rev().enumerate() {
        let padding = Attributes::default().value(vec![0; PADDING_ENTRY_BYTES >> (3 * index).min(16)]);
        let padding = (format!("padding {index}").into(), Some(padding));
        let mut batch = Batch::new(options);
        for (keyword, attributes) in writes.iter().chain([&padding]) {
            let (actual, expected) = match attributes {
                Some(attributes) => (batch.set(keyword, attributes), oracle.set(keyword, attributes)),
                None => (batch.remove(keyword), oracle.remove(keyword)),
            };
            assert_eq!(actual.is_ok(), expected.is_some(), "validity of {keyword:?}");
        }
        dictionary.apply(batch).unwrap();
    }
    (dictionary, oracle)
}

fn convert_match(found: Match<'_>) -> Found {
    (found.dictionary_index, found.entry.keyword().into(), found.start, found.end)
}

fn collect_into<'d>(matches: &mut Vec<Found>) -> impl FnMut(Match<'d>) -> ControlFlow<()> {
    |found| {
        matches.push(convert_match(found));
        ControlFlow::Continue(())
    }
}

/// Panics unless the whole text, a stream, a batch and threads all give the oracle's results.
pub fn assert_agrees_with_oracle(case: Case) {
    let Case { dictionaries, text, mut query, rewrite, config, chunk_len } = case;
    if dictionaries.iter().any(|(options, _)| *options == Options::Binary) {
        query.unit = Unit::Bytes;
    }
    let built: Vec<_> =
        dictionaries.iter().map(|(options, writes)| build_dictionary(*options, config, writes)).collect();
    let (scanner, oracles) =
        (Scanner::new(built.iter().map(|pair| &pair.0)), Vec::from_iter(built.iter().map(|pair| &pair.1)));
    let find_actual = |text: &[u8]| Vec::from_iter(scanner.find(text, &query).unwrap().into_iter().map(convert_match));
    let expected = find_in_all(&oracles, &text, &query).into_iter();
    let expected: Vec<Found> =
        expected.map(|(index, (keyword, start, end))| (index, keyword.into(), start, end)).collect();
    assert_eq!(find_actual(&text), expected, "find");
    assert_eq!(scanner.get_match_count(), expected.len());
    assert_eq!(scanner.contains(&text, &query.filter), Ok(!expected.is_empty()), "contains");

    let expected_output = BString::from(rewrite_with_all(&oracles, &text, &query.filter, &rewrite));
    let rewrite_text =
        |max_bytes| scanner.rewrite(&text, &query.filter, &rewrite, max_bytes).unwrap().map(BString::from);
    assert_eq!(rewrite_text(usize::MAX).as_ref(), Some(&expected_output), "rewrite");
    assert!(rewrite_text(expected_output.len()).is_some());
    assert_eq!(expected_output.len().checked_sub(1).and_then(rewrite_text), None);

    let (mut streamed, mut output) = (Vec::new(), BString::default());
    let mut match_stream = scanner.match_stream(&query).unwrap();
    let mut rewrite_stream = scanner.rewrite_stream(&query.filter, &rewrite).unwrap();
    for chunk in text.chunks(chunk_len) {
        match_stream.push(chunk, collect_into(&mut streamed)).unwrap();
        rewrite_stream.push(chunk, &mut output).unwrap();
    }
    match_stream.finish(collect_into(&mut streamed)).unwrap();
    rewrite_stream.finish(&mut output).unwrap();
    assert_eq!(streamed, expected, "match stream");
    assert_eq!(output, expected_output, "rewrite stream");

    let texts: Vec<&[u8]> = text.chunks(chunk_len).chain([&[], &text[..], &text[..text.len() / 2]]).collect();
    let mut batched = vec![Vec::new(); texts.len()];
    scanner.scan_many(&texts, &query, |index, found| collect_into(&mut batched[index])(found)).unwrap();
    assert_eq!(batched, Vec::from_iter(texts.iter().map(|text| find_actual(text))), "batch");

    let (long_text, mut threaded, mut streamed) = (text.repeat(8), Vec::new(), Vec::new());
    scanner.scan_on_threads(&long_text, &query, NonZeroUsize::new(3).unwrap(), collect_into(&mut threaded)).unwrap();
    assert_eq!(threaded, find_actual(&long_text), "threads");
    // Only a longer stream drops scanned text.
    let mut match_stream = scanner.match_stream(&query).unwrap();
    long_text.chunks(4 * chunk_len).for_each(|chunk| match_stream.push(chunk, collect_into(&mut streamed)).unwrap());
    match_stream.finish(collect_into(&mut streamed)).unwrap();
    assert_eq!(streamed, threaded, "long match stream");
}
