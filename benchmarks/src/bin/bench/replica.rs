//! The client and its replica.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use acor::{Client, Replica, ReplicaConfig};
use acor_engine::{MatcherConfig, Options, Query};
use acor_tests::{command, word};
use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

use crate::engine::MESSAGE_BYTES;
use crate::measure::{Benchmark, measure_seconds, percentile_99, print_table_header, time_interleaved};
use crate::serving::start_server;
use crate::workload::Workload;

const WRITES: usize = 3000;

fn create_single_thread_runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("the runtime starts")
}

fn get_unix_seconds() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as f64 / 1e6
}

/// The other process: prints the time whenever its replica changes, until the dictionary goes.
pub fn follow(url: &str) -> Result<()> {
    create_single_thread_runtime().block_on(async {
        let replica = Client::connect(url).await?.dictionary("k").replica(ReplicaConfig::default()).await?;
        tokio::time::sleep(Duration::from_millis(200)).await;
        let mut seen = replica.snapshot().await;
        while let Ok(snapshot) = seen {
            println!("{}", get_unix_seconds());
            seen = replica.changed(&snapshot).await;
        }
        Ok(())
    })
}

pub fn run_propagation() -> Result<()> {
    let server = start_server();
    print_table_header(
        "From sending an ADD until another process's replica has it",
        "Dictionary | PING p99, µs | Propagation p99 / PING p99 | Bytes sent per write",
    );
    for name in ["en-1k", "places"] {
        let mut connection = server.connect();
        connection.query::<()>(command!["ACOR.LOAD", "k", "FORMAT", "LINES", Workload::load(name)?.to_list()]);
        let mut follower =
            Command::new(std::env::current_exe()?).args(["--follow", &server.url()]).stdout(Stdio::piped()).spawn()?;
        let mut times = BufReader::new(follower.stdout.take().context("the follower has no stdout")?).lines();
        times.next();
        let (bytes_before, mut pings, mut delays) =
            (connection.get_info_metric("total_net_output_bytes"), Vec::new(), Vec::new());
        for n in 0..WRITES {
            pings.push(measure_seconds(|| connection.query::<()>(command!["PING"])).1);
            let sent = get_unix_seconds();
            connection.query::<()>(command!["ACOR.ADD", "k", word(n)]);
            delays.push(times.next().context("the follower exited")??.parse::<f64>()? - sent);
        }
        let (bytes, ping) =
            ((connection.get_info_metric("total_net_output_bytes") - bytes_before) / WRITES, percentile_99(pings));
        println!("| {name} | {:.0} | {:.1} | {bytes} |", 1e6 * ping, percentile_99(delays) / ping);
        connection.run("DEL k");
        follower.wait()?;
    }
    Ok(())
}

fn read_all(replica: &Replica, text: &[u8]) -> usize {
    create_single_thread_runtime().block_on(async {
        let mut matches = 0;
        for message in text.chunks(MESSAGE_BYTES) {
            matches += replica.find(message).await.expect("the replica is valid").len();
        }
        matches
    })
}

pub fn run_reads() -> Result<()> {
    let (server, runtime) = (start_server(), Runtime::new()?);
    print_table_header(
        "The client, on 200-byte texts",
        "Dictionary | First load, ms | Engine scan, ns | Replica time / engine time | Throughput of two threads / one \
         | Typed FIND time / raw command | Typed ADD time / raw command",
    );
    for name in ["en-1k", "places"] {
        let workload = Workload::load(name)?;
        let (text, words) = (&workload.text[..], runtime.block_on(Client::connect(server.url()))?.dictionary(name));
        runtime.block_on(words.load(workload.to_list()))?;
        let (replica, load_seconds) = measure_seconds(|| runtime.block_on(words.replica(ReplicaConfig::default())));
        let (replica, engine, query) =
            (replica?, workload.build_warm_dictionary(Options::default(), MatcherConfig::default())?, Query::default());
        let benchmarks: Vec<Benchmark<'_>> = vec![
            Box::new(|| {
                text.chunks(MESSAGE_BYTES)
                    .map(|message| engine.find(message, &query).map_or(0, |found| found.len()))
                    .sum()
            }),
            Box::new(|| read_all(&replica, text)),
            Box::new(|| {
                thread::scope(|scope| {
                    scope.spawn(|| read_all(&replica, text));
                    read_all(&replica, text)
                })
            }),
        ];
        let timings = time_interleaved(benchmarks);
        let [bare, one, two] = [0, 1, 2].map(|index| timings[index].seconds);
        drop(replica);
        let [find, add] = create_single_thread_runtime().block_on(measure_typed_overhead(&server.url(), name, text))?;
        let nanoseconds = 1e9 * bare / text.len().div_ceil(MESSAGE_BYTES) as f64;
        println!(
            "| {name} | {:.0} | {nanoseconds:.0} | {:.2} | {:.2} | {find:.2} | {add:.2} |",
            1e3 * load_seconds,
            one / bare,
            2.0 * one / two
        );
    }
    Ok(())
}

/// The time of a typed call, over that of the simplest command on a plain redis-rs connection.
async fn measure_typed_overhead(url: &str, key: &str, text: &[u8]) -> Result<[f64; 2]> {
    let words = Client::connect(url).await?.dictionary(key);
    let mut plain = redis::Client::open(url)?.get_multiplexed_async_connection().await?;
    let mut seconds = [0.0; 4];
    for (n, message) in text.chunks(MESSAGE_BYTES).take(WRITES).enumerate() {
        for (variant, seconds) in seconds.iter_mut().enumerate() {
            let start = Instant::now();
            // Each scans a text of its own, so that neither finds the other's entries in the cache.
            match variant {
                0 => drop(words.find(message).await?),
                1 => {
                    command!["ACOR.FIND", key, text[(WRITES + n) * MESSAGE_BYTES..][..MESSAGE_BYTES].to_vec()]
                        .exec_async(&mut plain)
                        .await?
                }
                2 => drop(words.add([word(n)]).await?),
                _ => command!["ACOR.ADD", key, word(WRITES + n)].exec_async(&mut plain).await?,
            }
            *seconds += start.elapsed().as_secs_f64();
        }
    }
    Ok([seconds[0] / seconds[1], seconds[2] / seconds[3]])
}
