use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use acor_tests::{ServerBinary, build_artifact, wait_until};

fn start_example(example: &str, arguments: &[&str]) -> Child {
    let mut command = Command::new(build_artifact(&format!("examples/{example}")));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn redact_masks_each_line_or_withholds_it() {
    let server = ServerBinary::first().start("");
    let (mut connection, mut redact) = (server.connect(), start_example("redact", &[&server.url(), "k"]));
    let (mut input, mut output) = (redact.stdin.take().unwrap(), BufReader::new(redact.stdout.take().unwrap()));
    let mut redact_line = |line: &[u8]| {
        input.write_all(line).unwrap();
        let mut line_output = Vec::new();
        output.read_until(b'\n', &mut line_output).unwrap();
        line_output
    };
    assert_eq!(redact_line(b"a fig\n"), b"[withheld]\n");
    connection.run("ACOR.LOAD k fig");
    assert_eq!(redact_line(b"a FIG \xFF\r\n"), b"a *** \xFF\r\n");
    connection.run("DEL k");
    wait_until("it withholds", || redact_line(b"a fig\n") == b"[withheld]\n");
    connection.run("ACOR.LOAD k plum");
    assert_eq!(redact_line(b"a fig, a plum\n"), b"a fig, a ****\n");

    drop(input);
    let finished = redact.wait_with_output().unwrap();
    assert!(finished.status.success() && String::from_utf8_lossy(&finished.stderr).contains("no dictionary"));
}

#[test]
fn follow_prints_each_version() {
    let server = ServerBinary::first().start("");
    let mut connection = server.connect();
    connection.run("ACOR.LOAD k fig");
    let mut follow = start_example("follow", &[&server.url(), "k"]);
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().ends_with("has 1 entries"));
    connection.run("ACOR.ADD k plum");
    assert!(lines.next().unwrap().unwrap().ends_with("has 2 entries"));
    connection.run("DEL k");
    assert!(!follow.wait().unwrap().success());
}

#[test]
fn tag_names_prints_each_place() {
    let (server, mut output) = (ServerBinary::first().start(""), String::new());
    let mut tag_names = start_example("tag_names", &[&server.url()]);
    tag_names.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    assert!(tag_names.wait().unwrap().success());
    assert_eq!(output, "Lodz is the city PL-LCJ\nNEW YORK CITY is the city US-NYC\n");
}
