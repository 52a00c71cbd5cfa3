//! Fixtures that the server tests share.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use acor_tests::{Server, ServerBinary, TestConnection, command, wait_until, word_list};

/// Commands that create the dictionary `k` with every kind of entry that format 1 has.
pub const CREATE_SAMPLE: &str = "ACOR.CREATE k IGNORE ACCENTS IGNORE WIDTH ; ACOR.ADD k Straße 猫 rat ; \
    ACOR.SET k pirate ALLOW ; ACOR.SET k NYC VALUE 'New York' TAG place TAG city WHOLEWORD ; ACOR.SET k empty VALUE ''";

/// Enough words for a LOAD to outlast the few commands that a test runs beside it.
pub const SLOW_LOAD_WORD_COUNT: usize = 800_000;

pub fn for_each_server(config: &str, test: impl Fn(&mut Server, &mut TestConnection)) {
    ServerBinary::all().iter().for_each(|binary| run_test(binary.start(config), &test));
}

/// Like [`for_each_server`], with workers enabled also on the server versions where commands run inline by default.
pub fn for_each_server_with_workers(config: &str, test: impl Fn(&mut Server, &mut TestConnection)) {
    for binary in ServerBinary::all() {
        run_test(binary.start(&format!("{}\n{config}", binary.get_worker_config())), &test);
    }
}

fn run_test(mut server: Server, test: impl Fn(&mut Server, &mut TestConnection)) {
    let mut connection = server.connect();
    test(&mut server, &mut connection);
}

/// Loads new words over a temporary connection, so that its query buffer does not stay in `used_memory`.
#[track_caller]
pub fn load_words(server: &Server, key: &str, indices: Range<usize>) {
    let summary = server.connect().call(command!["ACOR.LOAD", key, word_list(indices.clone())]);
    assert_eq!(summary[1], indices.len(), "{summary}");
}

/// Starts a LOAD of [`SLOW_LOAD_WORD_COUNT`] words on a worker, and returns the connection that awaits its reply.
pub fn start_slow_load(server: &Server, arguments: &str) -> TestConnection {
    static LIST: LazyLock<String> = LazyLock::new(|| word_list(0..SLOW_LOAD_WORD_COUNT));
    let loader = start_job(server, command!["ACOR.LOAD", arguments.split(' ').collect::<Vec<_>>(), *LIST]);
    // The job reserves memory once it has its snapshot of the key.
    let mut observer = server.connect();
    wait_until("the load is being prepared", || observer.get_info_metric("acor_working_bytes") > LIST.len());
    loader
}

/// Sends a command that goes to a worker, and returns the connection that awaits its reply.
pub fn start_job(server: &Server, command: redis::Cmd) -> TestConnection {
    let (mut client, mut observer) = (server.connect(), server.connect());
    let jobs_before = observer.get_info_metric("acor_jobs_started");
    client.send(command);
    wait_until("the job has started", || observer.get_info_metric("acor_jobs_started") > jobs_before);
    client
}

#[track_caller]
pub fn wait_for_merges(connection: &mut TestConnection, key: &str) {
    wait_until("the merges have finished", || {
        connection.get_dictionary_metric(key, "segments") <= 1 && connection.get_info_metric("acor_merges") == 0
    });
}

/// Sets `maxmemory` to `used_memory` plus `free_bytes`, and returns it.
pub fn set_free_memory(connection: &mut TestConnection, free_bytes: usize) -> usize {
    // Lets the server free the buffers of closed connections, and the module's timer see the new limit.
    let wait_for_cron = || thread::sleep(Duration::from_millis(200));
    wait_for_cron();
    let max_memory = connection.get_info_metric("used_memory") + free_bytes;
    connection.run(&format!("CONFIG SET maxmemory {max_memory}"));
    wait_for_cron();
    max_memory
}

/// Runs `work` while another client sends a command every millisecond. A server evicts only when a command arrives.
pub fn run_with_traffic<T>(server: &Server, work: impl FnOnce() -> T) -> T {
    let mut connection = server.connect();
    thread::scope(|scope| {
        let (_stop_on_drop, stop) = mpsc::channel::<()>();
        scope.spawn(move || {
            while stop.recv_timeout(Duration::from_millis(1)) == Err(RecvTimeoutError::Timeout) {
                connection.run("GET absent");
            }
        });
        work()
    })
}
