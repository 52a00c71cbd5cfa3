//! Expensive commands leave the main thread, whatever the size of their arguments. These tests check where the work
//! runs and its result; `scripts/bench --suite stalls` measures the time.

use std::collections::BTreeSet;

use acor_tests::{TestConnection, command, wait_until, word, word_list};
use redis::Cmd;
use serde_json::{Value as Json, json};

use crate::support::{
    SLOW_LOAD_WORD_COUNT, for_each_server, for_each_server_with_workers, load_words, start_job, start_slow_load,
};

/// Runs a command that must go to a worker, and returns its reply.
#[track_caller]
fn call_on_worker(connection: &mut TestConnection, command: Cmd) -> Json {
    let jobs_before = connection.get_info_metric("acor_jobs_started");
    let reply = connection.call(command);
    assert!(connection.get_info_metric("acor_jobs_started") > jobs_before, "the command ran on the main thread");
    reply
}

/// The keywords `a`, `aa` and so on, which all match at every position of a run of `a`.
fn build_nested_list(max_len: usize) -> String {
    (1..=max_len).map(|len| "a".repeat(len) + "\n").collect()
}

#[test]
fn the_texts_of_mfind_share_one_occurrence_budget() {
    for_each_server_with_workers("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", build_nested_list(1000)]);
        // Each text has 4.5 million occurrences, and the budget is 16 Mi.
        let texts = vec!["a".repeat(5000); 22];
        assert_eq!(connection.query::<Vec<String>>(command!["ACOR.FIND", "k", texts[0], "UNIQUE"]).len(), 1000);
        let reply = call_on_worker(connection, command!["ACOR.MFIND", "k", "UNIQUE", "TEXTS", texts]);
        assert!(reply["error"].as_str().is_some_and(|error| error.starts_with("LIMIT")), "expected a LIMIT error");
    });
}

#[test]
fn a_short_text_with_a_large_reply_goes_to_a_worker() {
    const MATCH_COUNT: usize = 100;
    let (value, text) = ("v".repeat(64 << 10), "a ".repeat(MATCH_COUNT));
    let rewritten = format!("{value} ").repeat(MATCH_COUNT);
    for_each_server_with_workers("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "VALUE", value, "a"]);
        assert!(call_on_worker(connection, command!["ACOR.SUBST", "k", text]) == rewritten);
        assert!(call_on_worker(connection, command!["ACOR.MASK", "k", text, "WITH", value]) == rewritten);
        let matches = call_on_worker(connection, command!["ACOR.FIND", "k", text, "WITHVALUES"]);
        assert!(matches == json!(vec![["a", &value]; MATCH_COUNT]));
    });
}

#[test]
fn a_large_suggest_goes_to_a_worker() {
    const WORD_COUNT: usize = 200_000;
    let expected: BTreeSet<_> = (0..WORD_COUNT).map(word).collect();
    for_each_server_with_workers("", |server, connection| {
        load_words(server, "k", 0..WORD_COUNT);
        assert!(call_on_worker(connection, command!["ACOR.SUGGEST", "k", "", "COUNT", 1_000_000]) == json!(expected));
    });
}

#[test]
fn a_short_list_with_large_shared_attributes_goes_to_a_worker() {
    let list: String = ('一'..).take(300).flat_map(|keyword| [keyword, '\n']).collect();
    for_each_server_with_workers("", |_, connection| {
        let load = command!["ACOR.LOAD", "k", "VALUE", "v".repeat(60_000), list];
        assert_eq!(call_on_worker(connection, load)[1], 300);
    });
}

#[test]
fn scan_shortens_a_page_that_would_exceed_the_reply_limit() {
    for_each_server("acor.max-reply-bytes 100kb", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "VALUE", "v".repeat(10_000), word_list(0..200)]);
        let (mut cursor, mut keywords) = (json!("0"), BTreeSet::new());
        loop {
            let page = connection.run(&format!("ACOR.SCAN k {cursor} COUNT 1000"));
            assert!(page[1].as_array().unwrap().len() <= 10);
            keywords.extend(page[1].as_array().unwrap().iter().map(|entry| entry[1].as_str().unwrap().to_owned()));
            cursor = page[0].clone();
            if cursor == "0" {
                break;
            }
        }
        assert_eq!(keywords, (0..200).map(word).collect());
    });
}

/// If both were planned against one snapshot, the main thread would have to plan the later one again.
#[test]
fn large_writes_to_one_key_run_in_order() {
    for_each_server_with_workers("", |server, connection| {
        let mut first_loader = start_slow_load(server, "k REPLACE");
        let summary = connection.call(command!["ACOR.LOAD", "k", "REPLACE", word_list(0..20_000)]);
        assert_eq!([&summary[1], &summary[5]], [0, SLOW_LOAD_WORD_COUNT - 20_000]);
        assert_eq!(first_loader.receive()[1], SLOW_LOAD_WORD_COUNT);
        assert_eq!(connection.run("ACOR.CARD k"), 20_000);
    });
}

#[test]
fn a_large_load_completes_beside_continuous_small_writes() {
    for_each_server_with_workers("", |server, connection| {
        connection.run("ACOR.CREATE k");
        let (mut loader, mut add_count) = (start_slow_load(server, "k"), 0);
        wait_until("the load is applied", || {
            for _ in 0..100 {
                assert_eq!(connection.call(command!["ACOR.ADD", "k", word(SLOW_LOAD_WORD_COUNT + add_count)]), 1);
                add_count += 1;
            }
            connection.query::<usize>(command!["ACOR.CARD", "k"]) > add_count
        });
        assert_eq!(loader.receive()[1], SLOW_LOAD_WORD_COUNT);
        assert_eq!(connection.run("ACOR.CARD k"), SLOW_LOAD_WORD_COUNT + add_count);
    });
}

#[test]
fn a_disconnect_stops_a_scan_that_finds_no_match() {
    let text = "fog ".repeat(8 << 20);
    let other_keys: Vec<_> = (1..=64).flat_map(|key: usize| ["ALSO".into(), key.to_string()]).collect();
    for_each_server_with_workers("", |server, connection| {
        (0..=64).for_each(|key| connection.query(command!["ACOR.LOAD", key, "fog fog fig"]));
        drop(start_job(server, command!["ACOR.FIND", 0, text, other_keys]));
        wait_until("the job has ended", || connection.get_info_metric("acor_jobs") == 0);
        assert_eq!(["acor_jobs_cancelled", "acor_scans"].map(|field| connection.get_info_metric(field)), [1, 0]);
    });
}
