use std::fs;
use std::process::Command;

use acor_tests::{ServerBinary, project_dir, target_dir};

use crate::{blocks, output};

/// Runs a script from `tests/clients` and the manual's example, on each server and in both protocols.
fn run_in(language: &str, interpreter: impl Fn() -> Command, script: &str, inline_flags: &[&str]) {
    let script = fs::read_to_string(project_dir().join("tests/clients").join(script)).unwrap();
    let example = blocks("docs/other-languages.md", language).concat();
    for (binary, protocol) in ServerBinary::all().iter().flat_map(|binary| [(binary, "2"), (binary, "3")]) {
        let server = binary.start("");
        let port = server.port.to_string();
        output(interpreter().args(inline_flags).args([&script, &port, protocol]));
        let example = example.replace('3', protocol).replace(&"6379".replace('3', protocol), &port);
        assert_eq!(output(interpreter().args(inline_flags).arg(example)), "NEW YORK NYC\n".repeat(2));
    }
}

#[test]
fn redis_py_slices_its_strings_by_chars() {
    run_in("python", || Command::new(target_dir().join("python/bin/python")), "commands.py", &["-c"]);
}

#[test]
fn node_redis_slices_its_strings_by_utf16() {
    let node = || {
        let mut node = Command::new("node");
        node.current_dir(target_dir().join("node"));
        node
    };
    run_in("js", node, "commands.js", &["--input-type=module", "--eval"]);
}
