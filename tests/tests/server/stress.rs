//! Random writes of every kind near `maxmemory`, checked against a model. `ACOR_STRESS_SEED` selects another seed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::thread;

use acor_tests::{TestConnection, command, word, word_list};
use fastrand::Rng;
use serde_json::json;

use crate::memory::create_evictable_keys;
use crate::support::{for_each_server, run_with_traffic, set_free_memory, wait_for_merges};

const POLICIES: [&str; 8] = [
    "noeviction",
    "allkeys-lru",
    "allkeys-lfu",
    "allkeys-random",
    "volatile-lru",
    "volatile-lfu",
    "volatile-random",
    "volatile-ttl",
];
const WRITER_COUNT: usize = 3;
const WRITES_PER_WRITER: usize = 60;
const EVICTABLE_KEY_COUNT: usize = 10_000;
/// Every dictionary is a subset of this many words, which bounds its stored size.
const WORD_COUNT: usize = 10_000;
const VALUE_BYTES: usize = 120;
/// Free memory for each writer's query and reply buffers, which the server counts in `used_memory`.
const CLIENT_BUFFER_BYTES: usize = 768 << 10;

/// The value of each entry, by word index.
type Model = BTreeMap<usize, Option<String>>;

/// One client, which is the only writer of `key` and of its copy.
struct Writer {
    connection: TestConnection,
    random: Rng,
    key: String,
    model: Model,
    copy_model: Model,
}

impl Writer {
    /// Half of the ranges are small enough for an inline write.
    fn choose_range(&mut self) -> Range<usize> {
        let len = if self.random.bool() { self.random.usize(1..50) } else { self.random.usize(3000..=WORD_COUNT) };
        let start = self.random.usize(..=WORD_COUNT - len);
        start..start + len
    }

    fn apply_random_write(&mut self) {
        let range = self.choose_range();
        let Self { connection, random, key, model, copy_model } = self;
        let keywords: Vec<_> = range.clone().map(word).collect();
        let value = random.alphabetic().to_string().repeat(VALUE_BYTES);
        let entries = range.clone().map(|index| (index, Some(value.clone())));
        match random.u8(..20) {
            0..2 => {
                connection.query::<()>(command!["ACOR.ADD", key, keywords]);
                range.for_each(|index| _ = model.entry(index).or_default());
            }
            2..4 => {
                connection.query::<()>(command!["ACOR.SET", key, keywords[0], "VALUE", value]);
                model.extend(entries.take(1));
            }
            4..6 => {
                connection.query::<()>(command!["ACOR.REM", key, keywords]);
                model.retain(|index, _| !range.contains(index));
            }
            6..10 => {
                connection.query::<()>(command!["ACOR.LOAD", key, "VALUE", value, word_list(range)]);
                model.extend(entries);
            }
            10..12 => {
                connection.query::<()>(command!["ACOR.LOAD", key, "REPLACE", "VALUE", value, word_list(range)]);
                *model = entries.collect();
            }
            12..14 => {
                let removals: Vec<_> = keywords.iter().take(2000).flat_map(|keyword| ["REM", keyword]).collect();
                let id = random.u64(..);
                connection.query::<()>(command!["ACOR.APPLY", key, "ID", id, removals, "SET", keywords[0]]);
                range.clone().take(2000).for_each(|index| _ = model.remove(&index));
                model.insert(range.start, None);
            }
            14 => {
                let template = ["ACOR.CLEAR _", "DEL _ ; ACOR.CREATE _"][random.usize(..2)];
                connection.run(&template.replace('_', key));
                model.clear();
            }
            15 => {
                let options = ["", "IGNORE WIDTH", "CASESENSITIVE"][random.usize(..3)];
                connection.run(&format!("ACOR.ALTER {key} {options}"));
            }
            16 | 17 => {
                connection.run(&format!("COPY {key} {key}-copy REPLACE"));
                copy_model.clone_from(model);
            }
            // An abandoned transfer keeps its snapshot in memory.
            18 => connection.query(command!["ACOR.SYNC", key]),
            _ => {
                let load = command!["ACOR.LOAD", key, "VALUE", "v".repeat(60_000), word_list(0..5000)];
                connection.assert_error(load, "OOM", "");
            }
        }
        let probe = random.usize(..WORD_COUNT);
        let expected: Vec<_> = model.get(&probe).map(|value| json!([word(probe), value])).into_iter().collect();
        assert_eq!(connection.call(command!["ACOR.FIND", key, word(probe), "WITHVALUES"]), json!(expected));
        assert_eq!(connection.call(command!["ACOR.CARD", key]), model.len());
    }

    fn assert_matches_model(&mut self) {
        for (key, model) in [(self.key.clone(), &self.model), (format!("{}-copy", self.key), &self.copy_model)] {
            let expected: Vec<_> = model.iter().map(|(&index, value)| (word(index), value.clone())).collect();
            let find = command!["ACOR.FIND", key, word_list(0..WORD_COUNT), "WITHVALUES"];
            assert!(self.connection.query::<Vec<(String, Option<String>)>>(find) == expected, "{key} differs");
        }
    }
}

#[test]
fn random_writes_near_maxmemory_lose_no_key_under_any_eviction_policy() {
    let base_seed: u64 = std::env::var("ACOR_STRESS_SEED").map_or(1, |seed| seed.parse().unwrap());
    for (policy, seed) in POLICIES.into_iter().zip(base_seed * 100..) {
        println!("policy {policy}, seed {seed}");
        // A lazily freed value of any type stays in `used_memory` for an unbounded time. That is Valkey's default.
        let config = format!("maxmemory-policy {policy}\nlazyfree-lazy-user-del no\nlazyfree-lazy-server-del no");
        for_each_server(&config, |server, connection| {
            create_evictable_keys(connection, EVICTABLE_KEY_COUNT);
            let (mut random, value) = (Rng::with_seed(seed), "v".repeat(VALUE_BYTES));
            let model: Model = (0..WORD_COUNT).map(|index| (index, Some(value.clone()))).collect();
            // Every dictionary starts at its maximum size, so each later result fits.
            let create_writer = |index| {
                let (key, mut connection) = (format!("k{index}"), server.connect());
                for key in [&key, &format!("{key}-copy")] {
                    connection.query::<()>(command!["ACOR.LOAD", key, "VALUE", value, word_list(0..WORD_COUNT)]);
                }
                Writer { connection, random: random.fork(), key, model: model.clone(), copy_model: model.clone() }
            };
            let mut writers: Vec<_> = (0..WRITER_COUNT).map(create_writer).collect();
            set_free_memory(connection, WRITER_COUNT * CLIENT_BUFFER_BYTES);

            run_with_traffic(server, || {
                thread::scope(|scope| {
                    for writer in &mut writers {
                        scope.spawn(|| (0..WRITES_PER_WRITER).for_each(|_| writer.apply_random_write()));
                    }
                });
                writers.iter().for_each(|writer| wait_for_merges(connection, &writer.key));
            });
            assert_eq!(connection.get_info_metric("evicted_keys"), 0);
            assert_eq!(connection.run("CONFIG SET maxmemory 0 ; DBSIZE"), EVICTABLE_KEY_COUNT + 2 * WRITER_COUNT);
            writers.iter_mut().for_each(Writer::assert_matches_model);
        });
    }
}
