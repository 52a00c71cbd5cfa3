//! Writers and replicas on a Sentinel group that is killed and failed over. Run it through `scripts/soak`.
//!
//! Each writer counts up, in two entries and a keyword that change in one batch. A reader must see all three agree. Once
//! both servers have a count, no failover can lose it, so `MAX_STALENESS` later no reader may see a lower one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use acor::{Attributes, Batch, Client, Dictionary, Load, Replica, ReplicaConfig, Snapshot};
use acor_tests::{SentinelGroup, Server, ServerBinary, TestConnection, command, wait_until, word_list};
use anyhow::{Context, Result, ensure};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

const WRITERS: usize = 3;
const REPLICAS: usize = 4;
const MAX_STALENESS: Duration = Duration::from_secs(1);
const REQUEST_INTERVAL: Duration = Duration::from_millis(3);

#[derive(Default)]
struct Counters {
    /// For each writer, the lowest count that a read may now give.
    minimum_counts: [AtomicUsize; WRITERS],
    writes: AtomicUsize,
    correct_reads: AtomicUsize,
    failed_reads: AtomicUsize,
    incorrect_reads: AtomicUsize,
}

async fn run_writer(words: Dictionary, writer: usize, counters: Arc<Counters>) {
    for count in 1..=usize::MAX {
        let value = Attributes::default().value(count.to_string());
        let batch = Batch::new().set(format!("count{writer}"), &value).set(format!("copy{writer}"), &value);
        let batch =
            batch.add(format!("<{writer} {count}>")).remove(format!("<{writer} {}>", count.saturating_sub(100)));
        counters.writes.fetch_add(words.apply(&batch).await.is_ok().into(), SeqCst);
        // A write too large for a delta makes every replica fetch a snapshot.
        if count.is_multiple_of(3000) {
            drop(words.load_with(word_list(0..50_000), &Load::default().attributes(value)).await);
        }
        tokio::time::sleep(REQUEST_INTERVAL).await;
    }
}

fn is_consistent(snapshot: &Snapshot, writer: usize, minimum_count: usize) -> bool {
    let [count, copy] = ["count", "copy"].map(|name| snapshot.substitute(&format!("{name}{writer}")).ok());
    let [count, copy] = [count, copy].map(|value| value.and_then(|value| value.parse().ok()).unwrap_or(0));
    count >= minimum_count
        && count == copy
        && snapshot.contains(format!("<{writer} {count}>")).is_ok_and(|is_found| is_found == (count > 0))
}

async fn run_reader(replica: Replica, counters: Arc<Counters>) {
    for writer in (0..WRITERS).cycle() {
        let minimum_count = counters.minimum_counts[writer].load(SeqCst);
        let counter = match replica.snapshot().await {
            Ok(snapshot) if is_consistent(&snapshot, writer, minimum_count) => &counters.correct_reads,
            Ok(_) => &counters.incorrect_reads,
            Err(_) => &counters.failed_reads,
        };
        counter.fetch_add(1, SeqCst);
        tokio::time::sleep(REQUEST_INTERVAL).await;
    }
}

fn read_count(node: &Server, writer: usize) -> Option<usize> {
    let mut connection = TestConnection::open(&node.url()).ok()?;
    command!["ACOR.SUBST", "k", format!("count{writer}")].query(&mut connection.0).ok()
}

/// Waits `MAX_STALENESS`, then raises each minimum count to what both servers had before the wait.
fn update_minimum_counts(group: &SentinelGroup, counters: &Counters) {
    let on_both = |writer| group.nodes.iter().map(|node| read_count(node, writer).unwrap_or(0)).min().unwrap_or(0);
    let counts: Vec<_> = (0..WRITERS).map(on_both).collect();
    sleep(MAX_STALENESS);
    counters
        .minimum_counts
        .iter()
        .zip(counts)
        .for_each(|(minimum_count, count)| _ = minimum_count.fetch_max(count, SeqCst));
}

fn inject_fault(group: &mut SentinelGroup, round: usize) {
    let primary = group.primary();
    match round % 4 {
        0 => group.nodes[primary].restart(),
        1 => group.fail_over(),
        2 => group.nodes[1 - primary].restart(),
        _ => {
            group.nodes[primary].kill();
            wait_until("the replica is promoted", || group.primary() != primary);
            group.nodes[primary].restart();
        }
    }
    wait_until("the servers are in sync", || {
        let standby = TestConnection::open(&group.nodes[1 - group.primary()].url());
        standby.is_ok_and(|mut connection| {
            command!["ROLE"]
                .query::<(String, String, u16, String, i64)>(&mut connection.0)
                .is_ok_and(|role| role.3 == "connected")
        })
    });
    group.wait_for_replica();
}

fn get_resident_bytes() -> Result<usize> {
    let output =
        std::process::Command::new("ps").args(["-o", "rss=", "-p", &std::process::id().to_string()]).output()?;
    Ok(1024 * str::from_utf8(&output.stdout)?.trim().parse::<usize>()?)
}

/// Compares the minimums of the last two quarters, since merges and transfers make peaks.
fn check_for_leak(label: &str, samples: &[usize]) -> Result<()> {
    let get_minimum =
        |quarter: usize| samples[samples.len() * quarter / 4..samples.len() * (quarter + 1) / 4].iter().min();
    let (&before, &after) = get_minimum(2).zip(get_minimum(3)).context("the run is too short to detect a leak")?;
    println!("{label}: {:.1} MB, then {:.1} MB", before as f64 / 1e6, after as f64 / 1e6);
    ensure!(after < before + before / 5, "{label} grows");
    Ok(())
}

fn main() -> Result<()> {
    let half = Duration::from_secs(std::env::args().nth(1).context("Usage: soak SECONDS")?.parse()?) / 2;
    // With so small a backlog, it is not what makes the server's memory grow.
    let mut group =
        SentinelGroup::start(&ServerBinary::first(), "appendonly yes\nappendfsync always\nrepl-backlog-size 64kb");
    let (runtime, counters) = (Runtime::new()?, Arc::new(Counters::default()));
    let connect = || {
        let client =
            Client::builder().connect_sentinel([group.sentinel.url()], SentinelGroup::NAME, Default::default());
        runtime.block_on(client).map(|client| client.dictionary("k"))
    };
    runtime.block_on(connect()?.load(word_list(0..50_000)))?;
    let (mut tasks, mut replicas) = (JoinSet::new(), Vec::new());
    for _ in 0..REPLICAS {
        let config = ReplicaConfig::default().max_staleness(MAX_STALENESS).poll_interval(MAX_STALENESS / 4);
        let replica = runtime.block_on(connect()?.replica(config))?;
        tasks.spawn_on(run_reader(replica.clone(), Arc::clone(&counters)), runtime.handle());
        replicas.push(replica);
    }
    for writer in 0..WRITERS {
        tasks.spawn_on(run_writer(connect()?, writer, Arc::clone(&counters)), runtime.handle());
    }

    // The first half has no faults, because a restart would hide a leak in the server.
    let (start, mut server_memory, mut own_memory, mut faults) = (Instant::now(), Vec::new(), Vec::new(), 0);
    while start.elapsed() < 2 * half {
        update_minimum_counts(&group, &counters);
        own_memory.push(get_resident_bytes()?);
        if start.elapsed() < half {
            server_memory.push(group.nodes[group.primary()].connect().get_info_metric("used_memory"));
        } else if own_memory.len().is_multiple_of(3) {
            inject_fault(&mut group, faults);
            faults += 1;
        }
    }
    runtime.block_on(tasks.shutdown());
    let mut primary = group.nodes[group.primary()].connect();
    wait_until("the replicas converge", || {
        let version = primary.run("ACOR.VERSION k");
        replicas.iter().all(|replica| version == replica.stats().version)
    });

    let [writes, correct_reads, failed_reads, incorrect_reads] =
        [&counters.writes, &counters.correct_reads, &counters.failed_reads, &counters.incorrect_reads]
            .map(|counter| counter.load(SeqCst));
    println!(
        "{faults} faults, {writes} writes, {correct_reads} correct reads, {failed_reads} errors, {incorrect_reads} incorrect reads"
    );
    ensure!(
        incorrect_reads == 0 && counters.minimum_counts.iter().all(|minimum_count| minimum_count.load(SeqCst) > 0),
        "the freshness guarantee was violated, or no write was replicated"
    );
    check_for_leak("the server's memory", &server_memory)?;
    check_for_leak("the clients' memory", &own_memory)
}
