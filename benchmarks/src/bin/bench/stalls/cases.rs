//! Each case starts its own server, prepares its data, and measures either ACOR's commands or the native ones.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use acor_tests::{Server, TestConnection, command, wait_until, word, word_list};
use redis::{Cmd, Value};

use super::Subject::{self, Acor, Native};
use super::{Case, Stall, measure_stall};
use crate::serving::start_server;

const MILLION: usize = 1_000_000;

const fn case(description: &'static str, native_description: &'static str, measure: fn(Subject) -> Stall) -> Case {
    Case { description, native_description, run_count: 3, measure }
}

pub(super) const CASES: [Case; 14] = [
    case("LOAD of 2M keywords, then FIND", "SET of the list", |subject| measure_loads(subject, 1, 0)),
    case("Two concurrent LOAD REPLACEs of 2M, then FIND", "two SETs", |subject| measure_loads(subject, 2, 0)),
    case("LOAD REPLACE of 2M beside 1,500 ADDs, then FIND", "SET beside SADDs", |subject| {
        measure_loads(subject, 1, 1500)
    }),
    case("300 ADDs of 1,000 and FINDs on a full cache", "SADD and SISMEMBER", measure_full_cache),
    case("ALTER of 1M keywords", "COPY of a set", measure_alter),
    case("FIND in 32 MiB", "SET of the text", measure_large_text),
    case("MFIND UNIQUE of 22 texts over 5,000 nested keywords", "MGET of the texts", measure_nested_keywords),
    case("SUBST of 4 KB with a 64 KB value", "GET of the result", measure_large_substitution),
    case("SUGGEST COUNT 1000000", "LRANGE of the keywords", measure_large_suggest),
    case("SUGGEST beside 200,000 tombstones", "SISMEMBER", measure_tombstones),
    case("SCAN COUNT 10000", "SSCAN COUNT 10000", measure_scan_page),
    case("SYNC snapshot of 1M keywords", "SSCAN of a whole set", measure_snapshot),
    Case { run_count: 1, ..case("100,000 unmerged dictionaries at maxmemory", "as many sets", measure_many_keys) },
    Case { run_count: 1, ..case("A server replica during a 10M LOAD, then FIND", "SADD", measure_server_replica) },
];

impl Subject {
    fn select<T>(self, acor: T, native: T) -> T {
        if self == Acor { acor } else { native }
    }

    /// A command that adds these words to `k`, which is a dictionary or a set.
    fn build_insertion(self, indices: Range<usize>) -> Cmd {
        match self {
            Acor => command!["ACOR.LOAD", "k", word_list(indices)],
            Native => command!["SADD", "k", indices.map(word).collect::<Vec<_>>()],
        }
    }

    fn build_lookup(self) -> Cmd {
        command![self.select("ACOR.FIND", "SISMEMBER"), "k", word(0)]
    }
}

fn start_server_with(setup: Cmd) -> (Server, TestConnection) {
    let server = start_server();
    server.connect().query::<()>(setup);
    let connection = server.connect();
    (server, connection)
}

fn measure_command(setup: Cmd, command: Cmd) -> Stall {
    let (server, mut connection) = start_server_with(setup);
    measure_stall(&server, || connection.query(command))
}

fn measure_loads(subject: Subject, load_count: usize, add_count: usize) -> Stall {
    // A small dictionary has a short change log, which the concurrent writes overflow.
    let initial_count = if subject == Acor && add_count == 0 { 2 * MILLION } else { 1000 };
    let (server, mut connection) = start_server_with(subject.build_insertion(0..initial_count));
    let build_load = |index| {
        let list = word_list((index + 1) * MILLION..(index + 3) * MILLION);
        subject.select(command!["ACOR.LOAD", "k", "REPLACE", list], command!["SET", index, list])
    };
    let loads: Vec<_> = (0..load_count).map(|index| (server.connect(), build_load(index))).collect();
    measure_stall(&server, || {
        thread::scope(|scope| {
            for (mut loader, load) in loads {
                scope.spawn(move || loader.query::<()>(load));
            }
            for index in 0..add_count {
                connection.query::<()>(command![subject.select("ACOR.ADD", "SADD"), "k", word(1000 + index)]);
                // Spreads the writes over the duration of the load.
                thread::sleep(Duration::from_micros(500));
            }
        });
        connection.query(subject.build_lookup())
    })
}

fn measure_full_cache(subject: Subject) -> Stall {
    let (server, mut connection) = start_server_with(subject.build_insertion(0..MILLION));
    connection.run("EVAL \"for n = 1, 60000 do redis.call('SET', n, string.rep('x', 1000), 'EX', 1000) end\" 0");
    let max_memory = connection.get_info_metric("used_memory");
    connection.run(&format!("CONFIG SET maxmemory-policy volatile-lru maxmemory {max_memory}"));
    measure_stall(&server, || {
        for start in (MILLION..).step_by(1000).take(300) {
            let keywords: Vec<_> = (start..start + 1000).map(word).collect();
            connection.query::<()>(command![subject.select("ACOR.ADD", "SADD"), "k", keywords]);
            connection.query::<()>(subject.build_lookup());
        }
    })
}

fn measure_alter(subject: Subject) -> Stall {
    let command = subject.select(command!["ACOR.ALTER", "k", "IGNORE", "ACCENTS"], command!["COPY", "k", "copy"]);
    measure_command(subject.build_insertion(0..MILLION), command)
}

fn measure_large_text(subject: Subject) -> Stall {
    let text = word_list(MILLION - 1000..MILLION + (32 << 20) / 11);
    measure_command(Acor.build_insertion(0..MILLION), command![subject.select("ACOR.FIND", "SET"), "k", text])
}

fn measure_nested_keywords(subject: Subject) -> Stall {
    let text = "a".repeat(5000);
    if subject == Native {
        return measure_command(command!["SET", "k", text], command!["MGET", vec!["k"; 22]]);
    }
    let list: String = (1..=5000).map(|len| "a".repeat(len) + "\n").collect();
    let (server, mut connection) = start_server_with(command!["ACOR.LOAD", "k", list]);
    // The reply is a LIMIT error.
    measure_stall(&server, || drop(connection.call(command!["ACOR.MFIND", "k", "UNIQUE", "TEXTS", vec![text; 22]])))
}

fn measure_large_substitution(subject: Subject) -> Stall {
    let (value, match_count) = ("v".repeat(64_000), 4000);
    match subject {
        Acor => measure_command(
            command!["ACOR.LOAD", "k", "VALUE", value, "a"],
            command!["ACOR.SUBST", "k", "a".repeat(match_count)],
        ),
        Native => measure_command(command!["SET", "k", value.repeat(match_count)], command!["GET", "k"]),
    }
}

fn measure_large_suggest(subject: Subject) -> Stall {
    match subject {
        Acor => measure_command(Acor.build_insertion(0..MILLION), command!["ACOR.SUGGEST", "k", "", "COUNT", MILLION]),
        Native => measure_command(
            command!["RPUSH", "k", (0..MILLION).map(word).collect::<Vec<_>>()],
            command!["LRANGE", "k", 0, -1],
        ),
    }
}

fn measure_tombstones(subject: Subject) -> Stall {
    let (server, mut connection) = start_server_with(subject.build_insertion(0..MILLION));
    let mut keywords: Vec<_> = (0..MILLION).map(word).collect();
    keywords.sort_unstable();
    keywords.truncate(200_000);
    connection.query::<()>(command![subject.select("ACOR.REM", "SREM"), "k", keywords]);
    // The prefix sorts just before the tombstones.
    measure_stall(&server, || {
        (0..20).for_each(|_| connection.query(command![subject.select("ACOR.SUGGEST", "SISMEMBER"), "k", "0"]));
    })
}

fn measure_scan_page(subject: Subject) -> Stall {
    let command = command![subject.select("ACOR.SCAN", "SSCAN"), "k", 0, "COUNT", 10_000];
    measure_command(subject.build_insertion(0..100_000), command)
}

fn measure_snapshot(subject: Subject) -> Stall {
    let (server, mut connection) = start_server_with(subject.build_insertion(0..MILLION));
    measure_stall(&server, || match subject {
        Acor => {
            let reply: Vec<Value> = connection.query(command!["ACOR.SYNC", "k"]);
            let (version, mut next): (String, Option<Vec<u8>>) =
                redis::from_redis_value(Value::Array(vec![reply[3].clone(), reply[7].clone()])).expect("a snapshot");
            while let Some(position) = next {
                next = connection.query::<(Value, _)>(command!["ACOR.SYNC", "k", version, "FROM", position]).1;
            }
        }
        Native => {
            let mut cursor = 0u64;
            // A page of this many members is about the size of a snapshot chunk.
            while let next @ 1.. = connection.query::<(u64, Value)>(command!["SSCAN", "k", cursor, "COUNT", 10_000]).0 {
                cursor = next;
            }
        }
    })
}

fn measure_many_keys(subject: Subject) -> Stall {
    let (server, mut connection) = start_server_with(subject.build_insertion(0..20));
    let run_on_each_key = |call: &str| format!("EVAL \"for n = 1, 100000 do redis.call({call}) end\" 0");
    connection.run(&run_on_each_key("'COPY', 'k', n"));
    connection.run("CONFIG SET maxmemory 1 ; DEBUG SLEEP 0.2");
    connection.run(&run_on_each_key(&format!("'{}', n, '{}'", subject.select("ACOR.REM", "SREM"), word(0))));
    measure_stall(&server, || thread::sleep(Duration::from_secs(3)))
}

fn measure_server_replica(subject: Subject) -> Stall {
    let (primary, mut writer) =
        start_server_with(command!["CONFIG", "SET", "client-output-buffer-limit", "replica 0 0 0"]);
    let (replica, insertion) = (primary.start_replica(""), subject.build_insertion(0..10 * MILLION));
    let mut reader = replica.connect();
    measure_stall(&replica, || {
        writer.query::<()>(insertion);
        let count = command![subject.select("ACOR.CARD", "SCARD"), "k"];
        wait_until("the replica has the write", || reader.query::<usize>(count.clone()) == 10 * MILLION);
        reader.query(subject.build_lookup())
    })
}
