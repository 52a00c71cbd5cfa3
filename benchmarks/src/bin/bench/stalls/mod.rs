//! The longest time for which an expensive command holds the server's main thread, beside a native command's.

mod cases;

use std::thread;
use std::time::Duration;

use acor_tests::{Server, TestConnection, command};

use crate::measure::{measure_seconds, median, print_table_header};
use crate::writes::run_concurrently;

/// Short enough for the probe to overlap nearly all of a 1 ms stall, and long enough to leave the CPU to the server.
const PROBE_INTERVAL: Duration = Duration::from_micros(200);

/// The longest delay of another client's command, in milliseconds.
#[derive(Clone, Copy, Default)]
struct Stall {
    /// Includes time for which the server or the probe waited for a core.
    elapsed_ms: f64,
    /// Only the CPU time of the server's main thread.
    cpu_ms: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Acor,
    Native,
}

struct Case {
    description: &'static str,
    native_description: &'static str,
    run_count: usize,
    measure: fn(Subject) -> Stall,
}

/// Measures the cases whose description contains one of `filters`, or all of them if there is no filter.
pub fn run_stalls(filters: &[String]) {
    print_table_header(
        "The longest stall of the main thread, in ms: the median of each case's runs",
        "case | CPU time | elapsed time | native command | its CPU time | its elapsed time",
    );
    let is_selected = |case: &&Case| filters.is_empty() || filters.iter().any(|text| case.description.contains(text));
    for case in cases::CASES.iter().filter(is_selected) {
        let [acor, native] = [Subject::Acor, Subject::Native].map(|subject| {
            let stalls = (0..case.run_count).map(|_| (case.measure)(subject));
            let (cpu_ms, elapsed_ms) = stalls.map(|stall| (stall.cpu_ms, stall.elapsed_ms)).unzip();
            format!("{:.1} | {:.1}", median(cpu_ms), median(elapsed_ms))
        });
        println!("| {} | {acor} | {} | {native} |", case.description, case.native_description);
    }
}

/// Runs `work` while another client probes `server`.
fn measure_stall(server: &Server, work: impl FnOnce()) -> Stall {
    let (mut connection, mut samples) = (server.connect(), Vec::new());
    let mut probe = || {
        samples.push(measure_seconds(|| get_main_thread_cpu_seconds(&mut connection)));
        thread::sleep(PROBE_INTERVAL);
    };
    probe();
    run_concurrently(&mut probe, work);
    probe();
    // Work delays a probe by running before it or before its reply is flushed, so between its two neighbours.
    samples.array_windows().fold(Stall::default(), |longest, [(cpu_before, _), (_, elapsed), (cpu_after, _)]| Stall {
        elapsed_ms: longest.elapsed_ms.max(1e3 * elapsed),
        cpu_ms: longest.cpu_ms.max(1e3 * elapsed.min(cpu_after - cpu_before)),
    })
}

fn get_main_thread_cpu_seconds(connection: &mut TestConnection) -> f64 {
    let info: String = connection.query(command!["INFO", "cpu"]);
    let values = info.lines().filter_map(|line| line.split_once("_main_thread:")?.1.parse::<f64>().ok());
    values.reduce(|user, system| user + system).expect("INFO has the main thread's CPU time, as on Linux")
}
