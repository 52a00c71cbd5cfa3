//! Typed calls give the server's results, and a replica gives the same.

use std::assert_matches;
use std::num::NonZeroUsize;
use std::time::Duration;

use acor::{
    Attributes, Batch, Client, Error, Filter, Ignore, Load, Mask, Match, Options, Query, ReplicaConfig, Rewrite, Unit,
    commands,
};
use acor_tests::{Fault, Traffic, word, word_list};

use crate::{assert_fails, for_each_server, for_each_server_binary};

const LIST: &str = "he\nshe\nŁódź\tPL\tcity,place\twholeword\nushers\t\t\tallow\n猫\tcat\tpet\n";
const TEXT: &str = "🍋 She saw ushers, a 猫 and LODZ; he left Lodzki.";

#[test]
fn every_command_is_typed_in_both_protocols() {
    for_each_server("", async |setup| {
        for protocol in ["resp2", "resp3"] {
            let words = Client::connect(format!("{}2?protocol={protocol}", setup.server.url()))
                .await
                .unwrap()
                .dictionary(protocol);
            let options = Options::CaseInsensitive(Ignore::ACCENTS | Ignore::WIDTH);
            assert_eq!((words.info().await.unwrap(), words.version().await.unwrap()), (None, None));
            assert_eq!((words.remove(["a"]).await.unwrap(), words.clear().await.unwrap()), (0, 0));
            words.create(options).await.unwrap();
            assert_eq!(words.load(LIST).await.unwrap().added, 5);

            let found =
                words.find_with(TEXT, &Query::from(Filter::default().tag("city")).unit(Unit::Utf16)).await.unwrap();
            let [Match { keyword, range, value: Some(value), tags, .. }] = &found[..] else { panic!("{found:?}") };
            assert_eq!(format!("{keyword} {range:?} {value} {tags:?}"), r#"Łódź 27..31 PL ["city", "place"]"#);
            assert_eq!(words.mask("ushers she").await.unwrap(), "ushers ***");
            assert_eq!(words.substitute("a 猫").await.unwrap(), "a cat");
            assert!(words.contains("he").await.unwrap() && !words.contains("ushers").await.unwrap());
            assert_eq!(words.suggest("", 2).await.unwrap(), ["he", "Łódź"]);

            let attributes = Attributes::default().value([0xFF]).tag("x").whole_word().allow();
            assert!(words.set("fig", &attributes).await.unwrap());
            assert_eq!(words.get("FIG").await.unwrap().unwrap().attributes, attributes);
            assert_eq!(words.add(["fig", "he", "CLEAR"]).await.unwrap(), 2);
            assert_eq!(words.add([""; 0]).await.unwrap(), 0);
            assert_eq!(words.remove(["fig", "plum"]).await.unwrap(), 1);
            assert_eq!(words.scan(0, 100).await.unwrap().entries.len(), words.count().await.unwrap());

            let info = words.info().await.unwrap().unwrap();
            assert_eq!((info.options, info.entries), (options, 6));
            let summary = words.apply(&Batch::new().if_version(info.version).clear().add("he")).await.unwrap();
            assert_eq!((summary.removed, Some(summary.version)), (5, words.version().await.unwrap()));
            let load = Load::default().replace().attributes(Attributes::default().tag("t"));
            assert_eq!(words.load_with("he", &load).await.unwrap().updated, 1);
        }
    });
}

#[test]
fn errors_can_be_matched_on() {
    for_each_server("", async |setup| {
        setup.connection.run("SET text x");
        assert_fails!(setup.client.dictionary("typo").find("fig"), Error::NoDictionary);
        assert_fails!(setup.client.dictionary("typo").replica(ReplicaConfig::default()), Error::NoDictionary);
        assert_fails!(setup.client.dictionary("text").add(["a"]), Error::WrongType);
        assert_fails!(setup.words.apply(&Batch::new().if_version("0").clear()), Error::Conflict);
        assert_fails!(setup.words.add([" "]), Error::Invalid(_));
        assert_fails!(setup.words.add(["x".repeat(20_000)]), Error::Limit(_));
        assert_fails!(setup.words.replica(ReplicaConfig::default().poll_interval(Duration::ZERO)), Error::Invalid(_));
        setup.connection.run("CONFIG SET maxmemory 1");
        assert_fails!(setup.words.add(["a"]), Error::OutOfMemory);
        assert_eq!(setup.words.remove(["fig"]).await.unwrap(), 1);
    });
}

#[test]
fn plain_commands_work_in_a_blocking_transaction() {
    for_each_server("", async |setup| {
        let (added, is_new, found, entries): (usize, bool, Vec<Match>, usize) = redis::pipe()
            .atomic()
            .add_command(commands::add("k", ["a", "b"]))
            .add_command(commands::set("k", "c", &Attributes::default()))
            .add_command(commands::remove("k", ["a"]))
            .ignore()
            .add_command(commands::find("k", "abc", &Query::default()))
            .add_command(commands::clear("k"))
            .query(&mut setup.connection.0)
            .unwrap();
        assert_eq!((added, is_new, found.len(), entries), (2, true, 2, 3));
        let failure = commands::add("typo", ["a"]).exec(&mut setup.connection.0).unwrap_err();
        assert_matches!(Error::from(failure), Error::NoDictionary);
    });
}

#[test]
fn a_slow_load_does_not_time_out_even_on_the_users_own_connection() {
    for_each_server("", async |setup| {
        let own = redis::Client::open(setup.proxy.url()).unwrap().get_connection_manager().await.unwrap();
        for (key, client) in [("a", &setup.client), ("b", &Client::from_connection(own))] {
            setup.proxy.inject_fault(Traffic::Commands, "updated", Fault::Delay(Duration::from_millis(1300)), 1);
            let words = client.dictionary(key);
            assert_eq!(words.load(word_list(0..20_000)).await.unwrap().added, 20_000);
            let replica = words.replica(ReplicaConfig::default()).await.unwrap();
            setup.connection.run(&format!("ACOR.ADD {key} plum"));
            crate::wait_for_convergence("a write, on either kind of connection", &replica, &mut setup.connection);
        }
    });
}

#[test]
fn a_replica_gives_the_servers_results() {
    let whole_word = Filter::default().whole_word();
    let queries = [
        Query::default(),
        Query::default().longest().unit(Unit::Chars),
        Query::from(whole_word.clone()).unique().count(2),
    ];
    let rewrites = [Mask::Char("█".into()).into(), Mask::With("".into()).into(), Rewrite::Substitute];
    for_each_server("", async |setup| {
        for options in
            [Options::CaseInsensitive(Ignore::all()), Options::CaseSensitive(Ignore::empty()), Options::Binary]
        {
            let words = setup.client.dictionary(format!("{options:?}"));
            words.load_with(LIST, &Load::default().options(options)).await.unwrap();
            let replica = words.replica(ReplicaConfig::default()).await.unwrap();
            macro_rules! assert_same {
                ($($call:tt)*) => {
                    assert_eq!(format!("{:?}", replica.$($call)*.await), format!("{:?}", words.$($call)*.await))
                };
            }
            assert_fails!(words.find_with(TEXT, &Query::default().count(0)), Error::Invalid(_));
            assert_fails!(replica.find_with(TEXT, &Query::default().count(0)), Error::Invalid(_));
            for query in &queries {
                assert_same!(find_with(TEXT, query));
                assert_same!(find_many(&[TEXT, "", "he"], query));
            }
            for rewrite in &rewrites {
                assert_same!(rewrite(b"he\xFF \xE7\x8C\xAB", &whole_word, rewrite));
            }
            assert_same!(contains_with("hen", &whole_word));
            assert_same!(mask(TEXT));
            assert_same!(substitute(TEXT));
            assert_same!(get("lodz"));
            assert_same!(get(""));
            assert_same!(suggest("S", 5));
            assert_same!(count());
            assert_eq!(Some(replica.version().await.unwrap()), words.version().await.unwrap());
            assert_eq!(replica.scan(0, 100).await.unwrap().entries.len(), 5);
        }
    });
}

#[test]
fn a_snapshot_is_immutable_and_scans_streams_and_on_threads() {
    for_each_server_binary(async |binary| {
        let server = binary.start("");
        let words = Client::connect(server.url()).await.unwrap().dictionary("k");
        words.load(word_list(0..50_000)).await.unwrap();
        let replica = words.replica(ReplicaConfig::default()).await.unwrap();
        let (snapshot, text, query) = (replica.snapshot().await.unwrap(), word_list(20_000..80_000), Query::default());
        let (expected, masked) = (words.find(&text).await.unwrap(), words.mask(&text).await.unwrap());
        replica.remove([word(20_000)]).await.unwrap();

        let (mut threaded, mut streamed, mut output) = (Vec::new(), Vec::new(), Vec::new());
        snapshot.find_on_threads(&text, &query, NonZeroUsize::new(3).unwrap(), |found| threaded.push(found)).unwrap();
        let mask = Mask::default().into();
        let (mut matches, mut rewrite) =
            (snapshot.match_stream(&query).unwrap(), snapshot.rewrite_stream(&query.filter, &mask).unwrap());
        for chunk in text.as_bytes().chunks(997) {
            matches.push(chunk, |found| streamed.push(found)).unwrap();
            rewrite.push(chunk, &mut output).unwrap();
        }
        matches.finish(|found| streamed.push(found)).unwrap();
        rewrite.finish(&mut output).unwrap();
        assert!(
            expected.len() == 30_000 && threaded == expected && streamed == expected && output == masked.as_bytes()
        );
        assert_eq!((snapshot.entries().count(), replica.count().await.unwrap()), (50_000, 49_999));
    });
}
