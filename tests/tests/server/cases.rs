//! The case tables in `tests/data`. Their expected replies are model-labelled.
//!
//! Each case runs on an empty server. Its `setup` commands must succeed, and each check's `command` must give its RESP2
//! `reply`. `{"error": CODE, "contains": TEXT}` stands for an error with that code whose message contains `TEXT`.

use acor_tests::command;
use serde_json::Value as Json;

use crate::support::for_each_server;

fn matches_reply(expected: &Json, actual: &Json) -> bool {
    let (Some(code), Some(error)) = (expected["error"].as_str(), actual["error"].as_str()) else {
        return expected == actual;
    };
    error.starts_with(&format!("{code} ")) && error.contains(expected["contains"].as_str().unwrap_or_default())
}

fn run_cases(table: &str) {
    let cases: Vec<Json> = serde_json::from_str(table).unwrap();
    let build_command = |arguments: &Json| command![serde_json::from_value::<Vec<String>>(arguments.clone()).unwrap()];
    for_each_server("", |_, connection| {
        let mut failures = Vec::new();
        for case in &cases {
            connection.run("FLUSHALL");
            for setup in case["setup"].as_array().unwrap() {
                let reply = connection.call(build_command(setup));
                failures.extend(reply.get("error").map(|error| format!("{}: {setup}: {error}", case["name"])));
            }
            for check in case["checks"].as_array().unwrap() {
                let reply = connection.call(build_command(&check["command"]));
                if !matches_reply(&check["reply"], &reply) {
                    failures.push(format!("{}: {check}: got {reply}", case["name"]));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    });
}

#[test]
fn the_matching_cases_pass() {
    run_cases(include_str!("../../data/matching.json"));
}

#[test]
fn the_list_cases_pass() {
    run_cases(include_str!("../../data/lists.json"));
}

#[test]
fn the_unicode_cases_pass() {
    run_cases(include_str!("../../data/unicode.json"));
}
