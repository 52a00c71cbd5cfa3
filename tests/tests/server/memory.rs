//! The memory rule: a write whose result fits under `maxmemory` succeeds and evicts nothing. One whose result does not
//! fit is refused before it allocates, or evicts no more than its result needs.

use std::thread;

use acor_tests::{TestConnection, command, wait_until, word, word_list};

use crate::support::{
    for_each_server, for_each_server_with_workers, load_words, run_with_traffic, set_free_memory, wait_for_merges,
};

const MIB: usize = 1 << 20;

/// Creates string keys of about 1 KiB each that every eviction policy may evict.
pub fn create_evictable_keys(connection: &mut TestConnection, key_count: usize) {
    let script = "for n = 1, ARGV[1] do redis.call('SET', 'cached:' .. n, string.rep('x', 1000), 'EX', 10000) end";
    connection.query::<()>(command!["EVAL", script, 0, key_count]);
}

/// Waits until the dictionaries are merged, and panics at the first eviction.
#[track_caller]
fn wait_for_merges_without_eviction(connection: &mut TestConnection, keys: impl IntoIterator<Item = impl ToString>) {
    for key in keys {
        wait_until("the dictionary is merged", || {
            assert_eq!(connection.get_info_metric("evicted_keys"), 0, "keys were evicted");
            connection.get_dictionary_metric(&key.to_string(), "segments") <= 1
        });
    }
}

#[test]
fn simultaneous_merges_of_many_dictionaries_evict_nothing() {
    const DICTIONARY_COUNT: usize = 60;
    for_each_server("maxmemory-policy allkeys-lru", |server, connection| {
        (0..DICTIONARY_COUNT).for_each(|key| load_words(server, &key.to_string(), 0..10_000));
        let free_bytes = connection.get_info_metric("used_memory") * 3 / 10;
        set_free_memory(connection, free_bytes);
        run_with_traffic(server, || {
            (0..DICTIONARY_COUNT).for_each(|key| connection.send(command!["ACOR.ADD", key, "fig"]));
            (0..DICTIONARY_COUNT).for_each(|_| assert_eq!(connection.receive(), 1));
            wait_for_merges_without_eviction(connection, 0..DICTIONARY_COUNT);
        });
        assert_eq!(connection.run("DBSIZE"), DICTIONARY_COUNT);
        assert!(
            connection.get_info_metric("acor_working_bytes_peak")
                <= connection.get_info_metric("acor_working_bytes_limit")
        );
    });
}

#[test]
fn load_replace_needs_no_memory_for_a_second_copy() {
    const WORD_COUNT: usize = 200_000;
    for policy in ["allkeys-lru", "noeviction"] {
        for_each_server(&format!("maxmemory-policy {policy}"), |server, connection| {
            create_evictable_keys(connection, 20_000);
            load_words(server, "k", 0..WORD_COUNT);
            // This covers the list in the server's query buffer, which is a quarter of the dictionary's size.
            let free_bytes = connection.query::<usize>(command!["MEMORY", "USAGE", "k"]) * 3 / 4;
            set_free_memory(connection, free_bytes);
            run_with_traffic(server, || {
                let list = word_list(WORD_COUNT..2 * WORD_COUNT);
                let summary = connection.call(command!["ACOR.LOAD", "k", "REPLACE", list]);
                assert_eq!(connection.get_info_metric("evicted_keys"), 0, "{policy}");
                assert_eq!([&summary[1], &summary[5]], [WORD_COUNT; 2], "{policy}: {summary}");
                wait_for_merges_without_eviction(connection, ["k"]);
            });
        });
    }
}

#[test]
fn a_write_that_cannot_fit_is_refused_before_it_allocates() {
    for policy in ["noeviction", "allkeys-lru", "volatile-lru"] {
        for_each_server(&format!("maxmemory 64mb\nmaxmemory-policy {policy}"), |server, connection| {
            create_evictable_keys(connection, 1000);
            let load = command!["ACOR.LOAD", "k", "VALUE", "v".repeat(60_000), word_list(0..8000)];
            run_with_traffic(server, || connection.assert_error(load, "OOM", ""));
            assert_eq!(connection.run("DBSIZE"), 1000, "{policy}");
            assert!(connection.get_info_metric("used_memory_peak") < 16 * MIB, "{policy}");
            // `used_memory` omits working memory. The result would take 460 MiB.
            let peak_bytes = server.get_peak_resident_bytes();
            assert!(peak_bytes.is_none_or(|bytes| bytes < 100 * MIB), "{policy}: {peak_bytes:?}");
        });
    }
}

#[test]
fn a_write_that_exceeds_free_memory_evicts_only_what_its_result_needs() {
    for_each_server("maxmemory-policy volatile-lru", |server, connection| {
        create_evictable_keys(connection, 40_000);
        set_free_memory(connection, MIB);
        let list = word_list(0..20_000);
        run_with_traffic(server, || {
            assert_eq!(connection.call(command!["ACOR.LOAD", "k", "VALUE", "v".repeat(300), list])[1], 20_000);
            wait_for_merges(connection, "k");
            wait_until("the server has evicted keys", || connection.get_info_metric("evicted_keys") > 0);
        });
        let (stored_bytes, evicted_bytes) = (
            connection.query::<usize>(command!["MEMORY", "USAGE", "k"]),
            1000 * connection.get_info_metric("evicted_keys"),
        );
        assert!(evicted_bytes <= stored_bytes, "evicted {evicted_bytes} bytes to store {stored_bytes}");
    });
}

#[test]
fn removals_at_maxmemory_free_memory() {
    const WORD_COUNT: usize = 200_000;
    for_each_server("maxmemory-policy volatile-lru", |server, connection| {
        load_words(server, "k", 0..WORD_COUNT);
        let stored_bytes: usize = connection.query(command!["MEMORY", "USAGE", "k"]);
        let max_memory = set_free_memory(connection, 0);
        run_with_traffic(server, || {
            for start in (0..WORD_COUNT * 9 / 10).step_by(1000) {
                let keywords: Vec<_> = (start..start + 1000).map(word).collect();
                assert_eq!(connection.call(command!["ACOR.REM", "k", keywords]), 1000);
                let used_memory = connection.get_info_metric("used_memory");
                assert!(used_memory < max_memory + MIB, "used_memory {used_memory}, maxmemory {max_memory}");
            }
            assert_eq!(connection.run("SET other value ; ACOR.ADD k fig"), 1);
            wait_for_merges(connection, "k");
        });
        assert!(connection.get_info_metric("used_memory") < max_memory - stored_bytes * 3 / 4);
    });
}

#[test]
fn write_ids_evict_no_keys() {
    const BATCH_SIZE: usize = 1000;
    for_each_server("maxmemory-policy allkeys-lru", |_, connection| {
        create_evictable_keys(connection, 5000);
        connection.run("ACOR.LOAD k fig");
        set_free_memory(connection, 4 * MIB);
        for batch in 0..100 {
            let mut pipeline = redis::pipe();
            for index in 0..BATCH_SIZE {
                pipeline.add_command(command!["ACOR.APPLY", "k", "ID", format!("{batch}-{index}"), "ADD", "fig"]);
            }
            pipeline.exec(&mut connection.0).unwrap();
            assert_eq!(connection.get_info_metric("evicted_keys"), 0);
        }
        assert!(connection.get_info_metric("acor_write_ids_evicted") > 0, "the IDs did not reach their limit");
        assert!(
            connection.get_info_metric("acor_working_bytes") <= connection.get_info_metric("acor_working_bytes_limit")
        );
    });
}

#[test]
fn a_full_cache_still_merges_in_the_background() {
    for policy in ["allkeys-lru", "noeviction"] {
        for_each_server(&format!("maxmemory-policy {policy}"), |server, connection| {
            load_words(server, "k", 0..100_000);
            set_free_memory(connection, MIB);
            let merges_before = connection.get_info_metric("acor_merges_started");
            run_with_traffic(server, || {
                (0..200).for_each(|index| assert_eq!(connection.call(command!["ACOR.ADD", "k", index]), 1));
                wait_for_merges_without_eviction(connection, ["k"]);
            });
            assert!(connection.get_info_metric("acor_merges_started") > merges_before, "{policy}");
        });
    }
}

#[test]
fn no_dictionary_stays_unmerged_above_maxmemory() {
    const DICTIONARY_COUNT: usize = 500;
    for_each_server("", |_, connection| {
        let list = word_list(0..1000);
        (0..DICTIONARY_COUNT).for_each(|key| connection.query(command!["ACOR.LOAD", key, list]));
        let max_memory = connection.get_info_metric("used_memory") / 2;
        connection.run(&format!("CONFIG SET maxmemory {max_memory} ; DEBUG SLEEP 0.2"));
        (0..DICTIONARY_COUNT).for_each(|key| assert_eq!(connection.call(command!["ACOR.REM", key, word(0)]), 1));
        wait_for_merges_without_eviction(connection, 0..DICTIONARY_COUNT);
        wait_until("no work is pending", || connection.get_info_metric("acor_pending_dictionaries") == 0);
    });
}

#[test]
fn a_copy_with_pending_changes_is_merged() {
    for_each_server("", |server, connection| {
        load_words(server, "k", 0..20_000);
        let replies = server.connect_resp3().run("MULTI ; ACOR.ADD k fig ; COPY k copy ; ACOR.INFO copy ; EXEC");
        assert_eq!(replies[2]["segments"], 2);
        connection.run("DEL k");
        wait_for_merges(connection, "copy");
        assert_eq!(connection.run("ACOR.CARD copy"), 20_001);
    });
}

#[test]
fn jobs_past_the_working_memory_budget_queue_and_release_it() {
    const WORD_COUNT: usize = 100_000;
    for_each_server_with_workers("acor.max-working-bytes 1mb\nacor.workers 4", |server, connection| {
        assert_eq!(connection.get_info_metric("acor_working_bytes_limit"), MIB);
        load_words(server, "first", 0..WORD_COUNT);
        let single_job_peak = connection.get_info_metric("acor_working_bytes_peak");
        assert!(single_job_peak > MIB, "a job of {single_job_peak} bytes does not exceed the budget");
        thread::scope(|scope| {
            let server = &*server;
            for key in ["a", "b", "c", "d"] {
                scope.spawn(move || load_words(server, key, 0..WORD_COUNT));
            }
        });
        let peak = connection.get_info_metric("acor_working_bytes_peak");
        assert!(peak < single_job_peak * 3 / 2, "peak {peak}, against {single_job_peak} for one job");
        connection.run("FLUSHALL");
        wait_until("all memory is released", || {
            ["acor_working_bytes", "acor_stored_bytes"].map(|field| connection.get_info_metric(field)) == [0, 0]
        });
    });
}
