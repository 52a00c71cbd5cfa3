//! WHOLEWORD LONGEST with default options, beside what a program would build around a peer to get the same matches.

use std::cmp::Reverse;

use acor_engine::{Filter, MatcherConfig, Options, Query};
use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::engine::CHUNK_BYTES;
use crate::measure::{Benchmark, print_table_header, time_interleaved};
use crate::peers::{Acor, Matcher, Spans, build_peers, scan_in_chunks, select_fastest};
use crate::workload::{Chunk, Workloads, split_into_chunks};

/// The peer's boundary rule is simpler than ACOR's, so the match counts may differ by this fraction.
const COUNT_TOLERANCE: f64 = 0.01;

pub fn compare_with_peers(workloads: &Workloads, config: MatcherConfig) -> Result<()> {
    print_table_header(
        "WHOLEWORD LONGEST with default options in 64 KiB chunks, beside a peer with lower-casing and boundary checks",
        "Workload | Fastest peer, MB/s | ACOR, MB/s | ACOR / peer",
    );
    for workload in workloads.load_selected(&["places", "en-100k", "rebar-all"]) {
        let workload = workload?;
        let (lowercase, text) = (workload.to_lowercase(), &workload.text);
        let peers = build_peers(&lowercase, workloads.includes_all_peers);
        let lengths: Vec<_> = lowercase.keywords.iter().map(|keyword| keyword.len() as u32).collect();
        let query = Query::from(Filter::default().whole_word()).longest();
        let acor = Acor(workload.build_warm_dictionary(Options::default(), config)?, query);
        let (_, mut benchmarks) = select_fastest(&peers, |peer| scan_whole_words(peer, &lengths, text));
        benchmarks.insert(0, scan_in_chunks(&acor, text, CHUNK_BYTES));
        let timings = time_interleaved(benchmarks);
        let [acor_count, peer_count] = [0, 1].map(|index| timings[index].count as f64);
        ensure!(
            (acor_count - peer_count).abs() <= COUNT_TOLERANCE * peer_count,
            "{}: ACOR has {acor_count} matches and the peer {peer_count}",
            workload.name
        );
        let speeds: Vec<_> = timings.iter().map(|timing| timing.megabytes_per_second(text.len())).collect();
        let peer_speed = speeds[1..].iter().copied().fold(0.0, f64::max);
        println!("| {} | {peer_speed:.0} | {:.0} | {:.2} |", workload.name, speeds[0], speeds[0] / peer_speed);
    }
    Ok(())
}

/// Lower-cases each chunk, keeps the overlapping matches between word boundaries, and selects the leftmost longest.
///
/// A peer's own leftmost-longest mode cannot be used: a match that fails the boundary check hides the valid ones in it.
fn scan_whole_words<'a>(peer: &'a dyn Matcher, keyword_lengths: &'a [u32], text: &'a [u8]) -> Benchmark<'a> {
    let (chunks, mut lowercase, mut spans) = (split_into_chunks(text, CHUNK_BYTES), Vec::new(), Spans::new());
    Box::new(move || {
        let count_matches = |chunk: &Chunk<'_>| {
            lowercase.clear();
            chunk.bytes.to_lowercase_into(&mut lowercase);
            spans.clear();
            peer.find(Chunk::new(&lowercase), &mut spans);
            let is_word_byte = |index: u32| {
                lowercase.get(index as usize).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte >= 0x80)
            };
            let is_boundary = |index: u32| !(is_word_byte(index) && is_word_byte(index.wrapping_sub(1)));
            spans.retain_mut(|span| {
                *span = (span.0 - keyword_lengths[span.1 as usize], span.0);
                is_boundary(span.0) && is_boundary(span.1)
            });
            spans.sort_by_key(|&(start, end)| (start, Reverse(end)));
            let mut last_end = 0;
            spans.retain(|&(start, end)| (start >= last_end).then(|| last_end = end).is_some());
            spans.len()
        };
        chunks.iter().map(count_matches).sum()
    })
}
