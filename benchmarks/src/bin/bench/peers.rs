//! ACOR and its peers behind one interface. Each appends every overlapping match to a vector.

use std::ops::ControlFlow;

use acor_engine::{Dictionary, Query, Scanner};
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use daachorse::{
    CharwiseDoubleArrayAhoCorasick, CharwiseDoubleArrayAhoCorasickBuilder, DoubleArrayAhoCorasick,
    DoubleArrayAhoCorasickBuilder,
};

use crate::measure::{Benchmark, measure_seconds, time_one_turn};
use crate::workload::{Chunk, Workload, split_into_chunks};

/// Above this the DFA takes gigabytes.
const MAX_DFA_KEYWORD_BYTES: usize = 2 << 20;
/// Above these sizes a peer builds for seconds to a minute and then scans far slower than daachorse, so only
/// `--all-peers` includes it.
const MAX_COMPETITIVE_DFA_KEYWORD_BYTES: usize = 400 << 10;
const MAX_COMPETITIVE_KEYWORD_COUNT: usize = 300_000;
/// A peer that is this much slower than the fastest in one turn is not timed further.
const ELIMINATION_RATIO: f64 = 1.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PeerKind {
    Dfa,
    Nfa,
    Bytewise,
    /// With its states laid out for the workload's own text.
    BytewiseCorpus,
    Charwise,
    CharwiseCorpus,
    Hyperscan,
}

impl PeerKind {
    const ALL: [Self; 7] = [
        Self::Dfa,
        Self::Nfa,
        Self::Bytewise,
        Self::BytewiseCorpus,
        Self::Charwise,
        Self::CharwiseCorpus,
        Self::Hyperscan,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dfa => "aho-corasick DFA",
            Self::Nfa => "aho-corasick NFA",
            Self::Bytewise => "daachorse",
            Self::BytewiseCorpus => "daachorse, corpus",
            Self::Charwise => "daachorse charwise",
            Self::CharwiseCorpus => "daachorse charwise, corpus",
            Self::Hyperscan => "Hyperscan",
        }
    }

    /// `None` if this peer is unavailable or cannot take the workload.
    pub fn build(self, workload: &Workload) -> Option<Peer> {
        fn boxed(matcher: impl Matcher + 'static) -> Box<dyn Matcher> {
            Box::new(matcher)
        }
        let Workload { keywords, text, .. } = workload;
        let build_aho_corasick = |kind| AhoCorasick::builder().kind(Some(kind)).build(keywords).ok().map(boxed);
        let build_charwise = |has_corpus: bool| {
            let keywords: Vec<_> =
                keywords.iter().map(|keyword| str::from_utf8(keyword).ok()).collect::<Option<_>>()?;
            let corpus = has_corpus.then_some(str::from_utf8(text).ok()?);
            CharwiseDoubleArrayAhoCorasickBuilder::new().corpus(corpus).build::<_, _, u32>(keywords).ok().map(boxed)
        };
        let (matcher, build_seconds) = measure_seconds(|| match self {
            Self::Dfa if count_keyword_bytes(workload) > MAX_DFA_KEYWORD_BYTES => None,
            Self::Dfa => build_aho_corasick(AhoCorasickKind::DFA),
            Self::Nfa => build_aho_corasick(AhoCorasickKind::ContiguousNFA),
            Self::Bytewise => DoubleArrayAhoCorasick::<u32>::new(keywords).ok().map(boxed),
            Self::BytewiseCorpus => {
                DoubleArrayAhoCorasickBuilder::new().corpus([text]).build::<_, _, u32>(keywords).ok().map(boxed)
            }
            Self::Charwise => build_charwise(false),
            Self::CharwiseCorpus => build_charwise(true),
            #[cfg(feature = "hyperscan")]
            Self::Hyperscan => crate::hyperscan::Hyperscan::new(keywords).map(boxed),
            #[cfg(not(feature = "hyperscan"))]
            Self::Hyperscan => None,
        });
        Some(Peer { kind: self, matcher: matcher?, build_seconds })
    }

    fn is_competitive(self, workload: &Workload) -> bool {
        match self {
            Self::Dfa => count_keyword_bytes(workload) <= MAX_COMPETITIVE_DFA_KEYWORD_BYTES,
            Self::Nfa | Self::Bytewise | Self::Charwise | Self::Hyperscan => {
                workload.keywords.len() <= MAX_COMPETITIVE_KEYWORD_COUNT
            }
            Self::BytewiseCorpus | Self::CharwiseCorpus => true,
        }
    }
}

fn count_keyword_bytes(workload: &Workload) -> usize {
    workload.keywords.iter().map(Vec::len).sum()
}

/// The end of each match, and a number that identifies its keyword: for a peer, the keyword's index.
pub type Spans = Vec<(u32, u32)>;

pub trait Matcher {
    fn find(&self, chunk: Chunk<'_>, spans: &mut Spans);
    fn heap_bytes(&self) -> usize;
}

pub struct Peer {
    pub kind: PeerKind,
    pub matcher: Box<dyn Matcher>,
    pub build_seconds: f64,
}

pub fn build_peers(workload: &Workload, includes_all: bool) -> Vec<Peer> {
    let kinds = PeerKind::ALL.into_iter().filter(|kind| includes_all || kind.is_competitive(workload));
    kinds.filter_map(|kind| kind.build(workload)).collect()
}

/// Times one turn of each peer, and returns those that may be the fastest.
pub fn select_fastest<'a>(
    peers: &'a [Peer],
    create_benchmark: impl Fn(&'a dyn Matcher) -> Benchmark<'a>,
) -> (Vec<PeerKind>, Vec<Benchmark<'a>>) {
    let mut benchmarks: Vec<_> = peers.iter().map(|peer| (peer.kind, create_benchmark(&*peer.matcher))).collect();
    let seconds: Vec<_> = benchmarks.iter_mut().map(|(_, benchmark)| time_one_turn(benchmark).seconds).collect();
    let max_seconds = ELIMINATION_RATIO * seconds.iter().copied().fold(f64::INFINITY, f64::min);
    benchmarks.into_iter().zip(seconds).filter(|(_, seconds)| *seconds <= max_seconds).map(|(peer, _)| peer).unzip()
}

/// Scans the text in chunks, and counts the matches.
pub fn scan_in_chunks<'a>(matcher: &'a dyn Matcher, text: &'a [u8], chunk_bytes: usize) -> Benchmark<'a> {
    let (chunks, mut spans) = (split_into_chunks(text, chunk_bytes), Spans::new());
    Box::new(move || {
        let count_matches = |&chunk| {
            spans.clear();
            matcher.find(chunk, &mut spans);
            spans.len()
        };
        chunks.iter().map(count_matches).sum()
    })
}

/// Scans the text as messages, `batch_len` in each call, and counts the matches.
pub fn scan_in_batches<'a>(acor: &'a Acor, text: &'a [u8], message_bytes: usize, batch_len: usize) -> Benchmark<'a> {
    let (messages, mut spans) = (split_into_chunks(text, message_bytes), Vec::new());
    Box::new(move || {
        let count_matches = |batch: &[Chunk<'_>]| {
            spans.clear();
            let texts = batch.iter().map(|message| message.bytes);
            let result = Scanner::new([&acor.0]).scan_many(texts, &acor.1, |index, found| {
                spans.push((index as u16, found.end as u16, found.entry.address() as u32));
                ControlFlow::Continue(())
            });
            result.expect("the scan is within the limits");
            spans.len()
        };
        messages.chunks(batch_len).map(count_matches).sum()
    })
}

/// ACOR's engine with a query.
pub struct Acor(pub Dictionary, pub Query);

impl Matcher for Acor {
    fn find(&self, chunk: Chunk<'_>, spans: &mut Spans) {
        let result = self.0.scan(chunk.bytes, &self.1, |found| {
            spans.push((found.end as u32, found.entry.address() as u32));
            ControlFlow::Continue(())
        });
        result.expect("the scan is within the limits");
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }
}

impl Matcher for AhoCorasick {
    fn find(&self, chunk: Chunk<'_>, spans: &mut Spans) {
        let matches = self.find_overlapping_iter(chunk.bytes);
        spans.extend(matches.map(|found| (found.end() as u32, found.pattern().as_u32())));
    }

    fn heap_bytes(&self) -> usize {
        self.memory_usage()
    }
}

impl Matcher for DoubleArrayAhoCorasick<u32> {
    fn find(&self, chunk: Chunk<'_>, spans: &mut Spans) {
        spans.extend(self.find_overlapping_iter(chunk.bytes).map(|found| (found.end() as u32, found.value())));
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }
}

impl Matcher for CharwiseDoubleArrayAhoCorasick<u32> {
    fn find(&self, chunk: Chunk<'_>, spans: &mut Spans) {
        let text = chunk.utf8.expect("a charwise peer is built only for UTF-8 text");
        spans.extend(self.find_overlapping_iter(text).map(|found| (found.end() as u32, found.value())));
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }
}
