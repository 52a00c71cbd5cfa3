//! `find` and `mask` on a pipe, while the dictionary changes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use acor_tests::wait_until;

use crate::Setup;

struct Filter {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Filter {
    fn start(setup: &Setup, arguments: &str) -> Self {
        let mut child = setup.spawn_program(arguments);
        Self { input: child.stdin.take().unwrap(), output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// Returns an empty string once the program has exited.
    fn exchange_line(&mut self, line: &str) -> String {
        let mut reply = String::new();
        self.input.write_all(line.as_bytes()).unwrap();
        self.output.read_line(&mut reply).unwrap();
        reply
    }

    /// `line` must come out as `masked` until the program exits with an error that names `cause`.
    fn assert_stops(mut self, line: &str, masked: &str, cause: &str) {
        wait_until("the program stops", || {
            let reply = self.exchange_line(line);
            assert!(reply.is_empty() || reply == masked, "{reply}");
            reply.is_empty()
        });
        let output = self.child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn mask_follows_changes_and_stops_when_a_dictionary_is_deleted() {
    let (setup, server) = Setup::with_server();
    let mut connection = server.connect();
    connection.run("ACOR.LOAD k fig ; ACOR.CREATE tenant");
    let mut filter = Filter::start(&setup, "mask k --also tenant");
    assert_eq!(filter.exchange_line("fig plum\n"), "*** plum\n");
    connection.run("ACOR.ADD tenant plum");
    wait_until("the new keyword is masked", || filter.exchange_line("fig plum\n") == "*** ****\n");
    connection.run("DEL tenant");
    filter.assert_stops("fig plum\n", "*** ****\n", "tenant: there is no dictionary");
    setup.assert_error("mask tenant", "plum\n", "no dictionary");
}

#[test]
fn mask_stops_when_the_server_is_unreachable_for_too_long() {
    let (setup, mut server) = Setup::with_server();
    server.connect().run("ACOR.LOAD k fig");
    let mut filter = Filter::start(&setup, "mask k --max-staleness 1");
    assert_eq!(filter.exchange_line("fig\n"), "***\n");
    server.kill();
    filter.assert_stops("fig\n", "***\n", "k: ");
}

#[test]
fn find_prints_each_line_at_once_and_ends_quietly_when_its_reader_does() {
    let (setup, server) = Setup::with_server();
    server.connect().run("ACOR.LOAD k fig");
    let mut filter = Filter::start(&setup, "find k -n");
    assert_eq!(filter.exchange_line("plum\na fig\n"), "2:a fig\n");
    drop(filter.output);
    filter.input.write_all(b"fig\n").unwrap();
    let output = filter.child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
