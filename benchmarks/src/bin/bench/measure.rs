//! Timing on a noisy machine: benchmarks run in turns, and each keeps its fastest run.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Enough turns for each benchmark to get one without interference.
const ROUND_COUNT: usize = 5;
/// A benchmark repeats for this long in its turn, so that it runs with the caches that it would have alone.
const TURN_DURATION: Duration = Duration::from_millis(30);

/// Runs once and returns a count, such as the number of matches.
pub type Benchmark<'a> = Box<dyn FnMut() -> usize + 'a>;

pub struct Timing {
    pub seconds: f64,
    /// The benchmark's return value.
    pub count: usize,
}

impl Timing {
    pub fn megabytes_per_second(&self, bytes: usize) -> f64 {
        bytes as f64 / self.seconds / 1e6
    }
}

pub fn measure_seconds<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (black_box(work()), start.elapsed().as_secs_f64())
}

/// The fastest run of one turn.
pub fn time_one_turn(benchmark: &mut Benchmark<'_>) -> Timing {
    let (start, mut best_seconds) = (Instant::now(), f64::INFINITY);
    loop {
        let (count, seconds) = measure_seconds(&mut *benchmark);
        best_seconds = best_seconds.min(seconds);
        if start.elapsed() > TURN_DURATION {
            return Timing { seconds: best_seconds, count };
        }
    }
}

pub fn time_interleaved(mut benchmarks: Vec<Benchmark<'_>>) -> Vec<Timing> {
    let mut timings: Vec<_> = benchmarks.iter_mut().map(time_one_turn).collect();
    for _ in 1..ROUND_COUNT {
        for (benchmark, timing) in benchmarks.iter_mut().zip(&mut timings) {
            timing.seconds = timing.seconds.min(time_one_turn(benchmark).seconds);
        }
    }
    timings
}

fn quantile(mut samples: Vec<f64>, fraction: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() as f64 * fraction) as usize]
}

pub fn median(samples: Vec<f64>) -> f64 {
    quantile(samples, 0.5)
}

pub fn percentile_99(samples: Vec<f64>) -> f64 {
    quantile(samples, 0.99)
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

/// Starts a Markdown table. `columns` is separated by `|`.
pub fn print_table_header(title: &str, columns: &str) {
    println!("\n{title}\n\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}
