//! Scans through a real server.

use acor_tests::{Server, ServerBinary, command, word};
use anyhow::Result;
use redis::Cmd;

use crate::engine::{CHUNK_BYTES, MESSAGE_BYTES};
use crate::load::replay;
use crate::measure::{geometric_mean, measure_seconds, print_table_header, time_interleaved};
use crate::peers::{build_peers, scan_in_chunks, select_fastest};
use crate::workload::{PUBLISHED, WARM_UP_BYTES, Workload, Workloads, split_into_chunks};

pub fn start_server() -> Server {
    ServerBinary::first().start("")
}

pub fn run_messages() -> Result<()> {
    let (server, workload) = (start_server(), Workload::load("en-10k")?);
    server.connect().query::<()>(command!["ACOR.LOAD", "k", "FORMAT", "LINES", workload.to_list()]);
    let title = format!("{}: 200-byte messages at 10k keywords, from 32 clients", server.binary.version);
    print_table_header(
        &title,
        "Pipeline depth | SET, thousands per second | CONTAINS rate / SET rate | FIND rate / SET rate",
    );
    for depth in [1, 32] {
        let messages = workload.text.chunks(MESSAGE_BYTES).take(8192);
        let benchmark =
            |[name, key]: [&str; 2]| replay(&server, messages.clone().map(|text| command![name, key, text]), 32, depth);
        let timings =
            time_interleaved([["SET", "s"], ["ACOR.CONTAINS", "k"], ["ACOR.FIND", "k"]].map(benchmark).into());
        let [set, contains, find] = [0, 1, 2].map(|index| 8.192 / timings[index].seconds);
        println!("| {depth} | {set:.0} | {:.2} | {:.2} |", contains / set, find / set);
    }
    Ok(())
}

pub fn run_large_texts(workloads: &Workloads) -> Result<()> {
    let (server, mut rows) = (start_server(), Vec::new());
    print_table_header(
        "ACOR.FIND on 64 KiB texts, reply included, minus the time of a command that ignores the same text",
        "Workload | Fastest peer in process, MB/s | PACKED, MB/s | PACKED / peer | Plain reply / peer",
    );
    for workload in workloads.load_selected(&PUBLISHED) {
        let (workload, mut connection) = (workload?.to_lowercase(), server.connect());
        connection.query::<()>(command!["ACOR.LOAD", "k", "REPLACE", "BINARY", "FORMAT", "LINES", workload.to_list()]);
        let chunks = split_into_chunks(&workload.text, CHUNK_BYTES);
        let mut packed =
            replay(&server, chunks.iter().map(|chunk| command!["ACOR.FIND", "k", chunk.bytes, "PACKED"]), 1, 1);
        for _ in 0..WARM_UP_BYTES.div_ceil(workload.text.len()) {
            packed();
        }
        // Meanwhile the server runs any optimization that the warm-up requested.
        let peers = build_peers(&workload, workloads.includes_all_peers);
        let [ignored, plain] = [["HEXISTS", "none"], ["ACOR.FIND", "k"]]
            .map(|[name, key]| replay(&server, chunks.iter().map(|chunk| command![name, key, chunk.bytes]), 1, 1));
        let (_, in_process) = select_fastest(&peers, |peer| scan_in_chunks(peer, &workload.text, CHUNK_BYTES));
        let timings = time_interleaved([ignored, packed, plain].into_iter().chain(in_process).collect());
        let peer_speed =
            timings[3..].iter().map(|timing| timing.megabytes_per_second(workload.text.len())).fold(0.0, f64::max);
        let speeds =
            [1, 2].map(|index| workload.text.len() as f64 / (timings[index].seconds - timings[0].seconds) / 1e6);
        let ratios = speeds.map(|speed| speed / peer_speed);
        println!("| {} | {peer_speed:.0} | {:.0} | {:.2} | {:.2} |", workload.name, speeds[0], ratios[0], ratios[1]);
        rows.push(ratios);
    }
    let means = [0, 1].map(|index| geometric_mean(rows.iter().map(|ratios| ratios[index])));
    println!("| Geometric mean | | | **{:.2}** | **{:.2}** |", means[0], means[1]);
    Ok(())
}

pub fn run_commands() -> Result<()> {
    let (mut server, mut columns) = (start_server(), Vec::new());
    let mut names = Vec::new();
    for name in ["en-1k", "places"] {
        let (workload, mut connection) = (Workload::load(name)?, server.connect());
        connection.query::<()>(command!["ACOR.LOAD", "k", "REPLACE", "FORMAT", "LINES", workload.to_list()]);
        let version: String = connection.query(command!["ACOR.VERSION", "k"]);
        let text = |n: usize| &workload.text[n * MESSAGE_BYTES..][..MESSAGE_BYTES];
        let keyword = |n: usize| &workload.keywords[n * 7919 % workload.keywords.len()];
        let rows: [(&str, &dyn Fn(usize) -> Cmd); 15] = [
            ("GET, for comparison", &|_| command!["GET", "none"]),
            ("CARD", &|_| command!["ACOR.CARD", "k"]),
            ("VERSION", &|_| command!["ACOR.VERSION", "k"]),
            ("SYNC, current", &|_| command!["ACOR.SYNC", "k", version]),
            ("INFO", &|_| command!["ACOR.INFO", "k"]),
            ("GET", &|n| command!["ACOR.GET", "k", keyword(n)]),
            ("SUGGEST", &|n| command!["ACOR.SUGGEST", "k", keyword(n)]),
            ("SCAN", &|n| command!["ACOR.SCAN", "k", n << 20]),
            ("CONTAINS", &|n| command!["ACOR.CONTAINS", "k", text(n)]),
            ("FIND", &|n| command!["ACOR.FIND", "k", text(n)]),
            ("FIND, every detail", &|n| command!["ACOR.FIND", "k", text(n), "WITHSPANS", "WITHVALUES", "WITHTAGS"]),
            ("MFIND, 10 texts", &|n| {
                command!["ACOR.MFIND", "k", "TEXTS", (0..10).map(|index| text(4 * n + index)).collect::<Vec<_>>()]
            }),
            ("MASK", &|n| command!["ACOR.MASK", "k", text(n)]),
            ("SUBST", &|n| command!["ACOR.SUBST", "k", text(n)]),
            ("SET and REM in turn", &|n| command![["ACOR.SET", "ACOR.REM"][n % 2], "k", word(n / 2)]),
        ];
        // One at a time, because the writes change the size of INFO's reply.
        let time = |make: &dyn Fn(usize) -> Cmd| {
            time_interleaved(vec![replay(&server, (0..2048).map(make), 1, 64)])[0].seconds / 2048.0
        };
        let mut column: Vec<_> = rows.iter().map(|(_, make)| format!("{:.1} µs", 1e6 * time(make))).collect();
        column.push(format!("{:.0} ms", 1e3 * measure_seconds(|| connection.run("SAVE")).1));
        column.push(format!("{:.0} ms", 1e3 * measure_seconds(|| server.restart()).1));
        columns.push(column);
        names = rows.iter().map(|(name, _)| *name).chain(["SAVE", "restart from that RDB"]).collect();
    }
    print_table_header("Each command, pipelined, with 200-byte texts", "Command | 1k keywords | 963k keywords");
    names
        .iter()
        .enumerate()
        .for_each(|(index, name)| println!("| {name} | {} | {} |", columns[0][index], columns[1][index]));
    Ok(())
}
