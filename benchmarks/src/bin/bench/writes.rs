//! Live writes and large loads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use acor_tests::{Server, TestConnection, command, word, word_list};
use anyhow::{Context, Result};
use redis::{Cmd, Value};

use crate::engine::CHUNK_BYTES;
use crate::load::replay;
use crate::measure::{measure_seconds, median, percentile_99, print_table_header};
use crate::peers::PeerKind;
use crate::serving::start_server;
use crate::workload::Workload;

const WRITES: usize = 100_000;

fn connect_and_load(server: &Server, workload: &Workload) -> TestConnection {
    let mut connection = server.connect();
    connection.run("FLUSHALL");
    connection.query::<()>(command!["ACOR.LOAD", "k", "FORMAT", "LINES", workload.to_list()]);
    connection
}

/// Runs `work` while another thread repeats `other`.
pub fn run_concurrently<T>(mut other: impl FnMut() + Send, work: impl FnOnce() -> T) -> T {
    let is_finished = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_finished.load(Relaxed) {
                other();
            }
        });
        let outcome = work();
        is_finished.store(true, Relaxed);
        outcome
    })
}

pub fn run_single_writes() -> Result<()> {
    let server = start_server();
    print_table_header(
        "100,000 writes in a row",
        "Dictionary | SET + GET, p99 µs | p99 of ADD + FIND / p99 of SET + GET | Pipelined SADD, thousands per second | ADD rate / SADD rate",
    );
    for name in ["en-1k", "places"] {
        let workload = Workload::load(name)?;
        let mut connection = connect_and_load(&server, &workload);
        let mut pair =
            |commands: [Cmd; 2]| measure_seconds(|| commands.map(|command| connection.query::<Value>(command))).1;
        let (plain, acor): (Vec<_>, Vec<_>) = (0..WRITES)
            .map(word)
            .map(|word| {
                let plain = pair([command!["SET", word, word], command!["GET", word]]);
                (plain, pair([command!["ACOR.ADD", "k", word], command!["ACOR.FIND", "k", word]]))
            })
            .unzip();
        let (plain, acor) = (percentile_99(plain), percentile_99(acor));

        let rates = [["SADD", "set"], ["ACOR.ADD", "k"]].map(|[name, key]| {
            let mut run = replay(&server, (0..WRITES).map(|n| command![name, key, word(n)]), 4, 32);
            let fresh_run = |_| {
                connect_and_load(&server, &workload);
                measure_seconds(&mut run).1
            };
            WRITES as f64 / median((0..5).map(fresh_run).collect())
        });
        println!(
            "| {name} | {:.0} | {:.2} | {:.0} | {:.2} |",
            1e6 * plain,
            acor / plain,
            rates[0] / 1e3,
            rates[1] / rates[0]
        );
    }
    Ok(())
}

pub fn run_scans_during_writes() -> Result<()> {
    let server = start_server();
    print_table_header(
        "Scans of 64 KiB texts during writes, relative to their speed without writes",
        "Dictionary | 1,000 changes pending | 1,000 writes per second",
    );
    for name in ["en-10k", "places"] {
        let workload = Workload::load(name)?;
        let mut connection = connect_and_load(&server, &workload);
        let scans = |key: &str| {
            replay(
                &server,
                workload.text.chunks(CHUNK_BYTES).take(16).map(|text| command!["ACOR.FIND", key, text]),
                1,
                1,
            )
        };
        connection.run("COPY k changed");
        let (mut unchanged, mut changed) = (scans("k"), scans("changed"));
        // Each round starts afresh, since the server soon merges what is pending.
        let pending = (0..15).map(|_| {
            connection.run("COPY k changed REPLACE");
            (0..1000).for_each(|n| connection.query(command!["ACOR.ADD", "changed", word(n)]));
            measure_seconds(&mut unchanged).1 / measure_seconds(&mut changed).1
        });
        let pending = median(pending.collect());

        let mut writer = server.connect();
        let mut written = 1000;
        let mut measure_scan_rate = |writes: bool, scan: &mut dyn FnMut() -> usize| {
            let (start, first) = (Instant::now(), written);
            let write = || {
                thread::sleep(Duration::from_millis(5));
                let (due, mut batch) = (first + start.elapsed().as_millis() as usize, redis::pipe());
                (written..due)
                    .filter(|_| writes)
                    .for_each(|n| _ = batch.add_command(command!["ACOR.ADD", "changed", word(n)]));
                batch.cmd("PING").exec(&mut writer.0).expect("the writes succeed");
                written = due;
            };
            let rounds = run_concurrently(write, || (1..).find(|_| scan() > 0 && start.elapsed().as_secs() >= 1));
            f64::from(rounds.unwrap_or(0)) / start.elapsed().as_secs_f64()
        };
        // Each round starts from the same dictionary, so that its growth is not counted as the cost of writes.
        let ratios = (0..5).map(|_| {
            connection.run("COPY k changed REPLACE");
            measure_scan_rate(true, &mut changed) / measure_scan_rate(false, &mut unchanged)
        });
        let steady = median(ratios.collect());
        println!("| {name} | {pending:.2} | {steady:.2} |");
    }
    Ok(())
}

pub fn run_loads() -> Result<()> {
    let (server, places) = (start_server(), Workload::load("places")?);
    let mut connection = server.connect();
    let mut load = |list: &[u8]| {
        let (load, _) = (command!["ACOR.LOAD", "k", "FORMAT", "LINES", list], connection.run("FLUSHALL"));
        let seconds = measure_seconds(|| {
            [load, command!["ACOR.FIND", "k", "text"]].map(|command| connection.query::<Value>(command))
        })
        .1;
        (seconds, connection.get_dictionary_metric("k", "memory-bytes") as f64 / 1e6)
    };
    print_table_header(
        "From the start of the build or the LOAD to the first answer",
        "Keywords | Built by | Seconds | MB",
    );
    for kind in [PeerKind::Nfa, PeerKind::Bytewise] {
        let name = kind.name();
        let peer = kind.build(&places.to_lowercase()).context("the peer builds")?;
        println!("| places | {name} | {:.2} | {:.1} |", peer.build_seconds, peer.matcher.heap_bytes() as f64 / 1e6);
    }
    let generated = [100_000, 1_000_000, 10_000_000]
        .map(|count| (format!("{count} generated words"), word_list(0..count).into_bytes()));
    for (name, list) in [("places".into(), places.to_list())].into_iter().chain(generated) {
        let (seconds, megabytes): (Vec<_>, Vec<_>) = (0..3).map(|_| load(&list)).unzip();
        println!("| {name} | ACOR.LOAD | {:.2} | {:.1} |", median(seconds), megabytes[0]);
    }
    Ok(())
}
