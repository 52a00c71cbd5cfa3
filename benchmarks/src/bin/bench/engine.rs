//! The engine on raw bytes, beside the fastest peer: the headline figures.

use std::path::Path;

use acor_engine::{Isa, MatcherConfig, MatcherKind, Options, Query};
use anyhow::{Context, Result, ensure};

use crate::measure::{geometric_mean, print_table_header, time_interleaved};
use crate::peers::{Acor, Peer, PeerKind, build_peers, scan_in_batches, scan_in_chunks, select_fastest};
use crate::workload::{HELD_OUT, PUBLISHED, SAMPLED, Workload, Workloads};

pub const CHUNK_BYTES: usize = 64 << 10;
pub const MESSAGE_BYTES: usize = 200;
const BATCH_LEN: usize = 100;

/// Speeds in MB/s at one chunk size.
struct Comparison {
    fastest_peer: PeerKind,
    peer_speed: f64,
    acor_speed: f64,
    match_count: usize,
}

impl Comparison {
    fn measure(workload: &Workload, acor: &Acor, peers: &[Peer], chunk_bytes: usize) -> Result<Self> {
        let Workload { name, text, .. } = workload;
        let (kinds, mut benchmarks) = select_fastest(peers, |peer| scan_in_chunks(peer, text, chunk_bytes));
        benchmarks.push(scan_in_chunks(acor, text, chunk_bytes));
        let timings = time_interleaved(benchmarks);
        let counts: Vec<_> = timings.iter().map(|timing| timing.count).collect();
        ensure!(counts.iter().all(|&count| count == counts[0]), "{name}: the match counts differ: {counts:?}");
        let speeds: Vec<_> = timings.iter().map(|timing| timing.megabytes_per_second(text.len())).collect();
        let acor_speed = speeds[kinds.len()];
        let (fastest_peer, peer_speed) =
            kinds.into_iter().zip(speeds).max_by(|a, b| a.1.total_cmp(&b.1)).context("no peer takes the keywords")?;
        Ok(Self { fastest_peer, peer_speed, acor_speed, match_count: counts[0] })
    }

    fn ratio(&self) -> f64 {
        self.acor_speed / self.peer_speed
    }
}

pub fn compare_with_peers(workloads: &Workloads, config: MatcherConfig, chart_path: Option<&Path>) -> Result<()> {
    let groups = [("Published", &PUBLISHED[..]), ("Sampled", &SAMPLED), ("Held-out", &HELD_OUT)];
    let groups = if workloads.custom.is_some() { &[("Custom", &[][..])][..] } else { &groups };
    for (index, (title, names)) in groups.iter().enumerate() {
        print_table_header(
            &format!("{title} workloads ({}): speeds in MB/s", config.isa.name()),
            "Workload | Keywords | Fastest peer, 64 KiB | Peer, 64 KiB | ACOR, 64 KiB | ACOR / peer, 64 KiB \
             | Fastest peer, 200 B | ACOR, 200 B | ACOR / peer, 200 B | Batches of 100 / 64 KiB",
        );
        let (mut rows, mut batch_ratios) = (Vec::new(), Vec::new());
        for workload in workloads.load_selected(names) {
            let workload = workload?.to_lowercase();
            let peers = build_peers(&workload, workloads.includes_all_peers);
            let acor = Acor(workload.build_warm_dictionary(Options::Binary, config)?, Query::default());
            let chunks = Comparison::measure(&workload, &acor, &peers, CHUNK_BYTES)?;
            let messages = Comparison::measure(&workload, &acor, &peers, MESSAGE_BYTES)?;
            let [chunk_cells, message_cells] = [&chunks, &messages].map(|comparison| {
                format!("{:.0} | {:.0} | {:.2}", comparison.peer_speed, comparison.acor_speed, comparison.ratio())
            });
            let timings = time_interleaved(vec![
                scan_in_chunks(&acor, &workload.text, CHUNK_BYTES),
                scan_in_batches(&acor, &workload.text, MESSAGE_BYTES, BATCH_LEN),
            ]);
            let (name, batch_ratio) = (workload.name, timings[0].seconds / timings[1].seconds);
            ensure!(timings[1].count == messages.match_count, "{name}: batches and messages differ in match count");
            let (keyword_count, peer_name) = (workload.keywords.len(), chunks.fastest_peer.name());
            println!("| {name} | {keyword_count} | {peer_name} | {chunk_cells} | {message_cells} | {batch_ratio:.2} |");
            rows.push((name, [chunks.ratio(), messages.ratio()]));
            batch_ratios.push(batch_ratio);
        }
        if rows.is_empty() {
            continue;
        }
        let means = [0, 1].map(|size| geometric_mean(rows.iter().map(|(_, ratios)| ratios[size])));
        let batch_mean = geometric_mean(batch_ratios.into_iter());
        println!("| Geometric mean | | | | | **{:.2}** | | | **{:.2}** | **{batch_mean:.2}** |", means[0], means[1]);
        if let Some(path) = chart_path.filter(|_| index == 0) {
            rows.push(("Geometric mean".into(), means));
            let title = format!("ACOR's speed relative to the fastest peer ({})", config.isa.name());
            std::fs::write(path, crate::chart::render_svg(&title, &rows)?)?;
        }
    }
    Ok(())
}

/// Shows whether the automatic choice is the fastest matcher, and what each kernel gains.
pub fn compare_matchers(workloads: &Workloads, config: MatcherConfig) -> Result<()> {
    let kernels = Isa::available().map(|isa| (isa.name().to_owned(), MatcherConfig { isa, ..config }));
    let kinds =
        [MatcherKind::Hash, MatcherKind::Trie].map(|kind| (format!("{kind:?}"), MatcherConfig { kind, ..config }));
    let (names, configs): (Vec<_>, Vec<_>) = kernels.chain(kinds).unzip();
    print_table_header(
        "Each kernel with the automatic choice, then each matcher: MB/s in 64 KiB chunks / in 200-byte messages",
        &format!("Workload | Matches per KB | Automatic choice | {}", names.join(" | ")),
    );
    for workload in workloads.load_selected(&[&PUBLISHED[..], &SAMPLED].concat()) {
        let workload = workload?.to_lowercase();
        let build = |&config| Ok(Acor(workload.build_warm_dictionary(Options::Binary, config)?, Query::default()));
        let (matchers, text): (Vec<_>, _) = (configs.iter().map(build).collect::<Result<_>>()?, &workload.text);
        let create_benchmarks = |acor| [CHUNK_BYTES, MESSAGE_BYTES].map(|bytes| scan_in_chunks(acor, text, bytes));
        let timings = time_interleaved(matchers.iter().flat_map(|acor| create_benchmarks(acor)).collect());
        let speeds: Vec<_> = timings.iter().map(|timing| timing.megabytes_per_second(text.len())).collect();
        let cells: Vec<_> = speeds.chunks(2).map(|pair| format!("{:.0} / {:.0}", pair[0], pair[1])).collect();
        let (density, choice) = (1e3 * timings[0].count as f64 / text.len() as f64, matchers[0].0.compiled_as());
        println!("| {} | {density:.1} | {choice} | {} |", workload.name, cells.join(" | "));
    }
    Ok(())
}
