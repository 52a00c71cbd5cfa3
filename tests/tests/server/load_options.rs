//! How ACOR.LOAD combines a list with a dictionary, and ACOR.ALTER. `word_lists` covers the parsing of lists.

use acor_tests::{Subscriber, command, word, word_list};
use serde_json::json;

use crate::support::{
    SLOW_LOAD_WORD_COUNT, for_each_server, for_each_server_with_workers, load_words, start_job, start_slow_load,
};

#[test]
fn load_without_replace_only_adds() {
    for_each_server("", |server, connection| {
        let mut reader = server.connect_resp3();
        connection.query::<()>(command!["ACOR.LOAD", "k", "TAG", "en", "gift\tpresent\t\twholeword\nfig\tF\nplum"]);
        connection.run("ACOR.SET k scampi ALLOW");
        let allow_entry = reader.run("ACOR.GET k scampi");
        let list = "GIFT\nfig\tFeige\nscampi\tvalue\tfood\nlime";
        let summary = connection.call(command!["ACOR.LOAD", "k", "TAG", "de", list]);
        assert_eq!([&summary[1], &summary[3], &summary[5]], [1, 2, 0]);

        let entry = reader.run("ACOR.GET k gift");
        assert_eq!(json!([entry["value"], entry["tags"], entry["wholeword"]]), json!(["present", ["de", "en"], true]));
        assert_eq!(reader.run("ACOR.GET k fig")["value"], "Feige");
        assert_eq!(reader.run("ACOR.LOAD k scampi ; ACOR.GET k scampi"), allow_entry);
        let repeated = connection.call(command!["ACOR.LOAD", "k", "TAG", "de", list]);
        assert_eq!([&repeated[1], &repeated[3], &repeated[5]], [0, 0, 0]);

        assert_eq!(reader.run("ACOR.SET k gift TAG fr ; ACOR.GET k gift")["tags"], json!(["fr"]));
        assert_eq!(reader.run("ACOR.LOAD k REPLACE scampi ; ACOR.GET k scampi")["allow"], false);
    });
}

#[test]
fn a_large_load_merges_with_entries_written_while_it_ran() {
    for_each_server_with_workers("", |server, connection| {
        connection.run("ACOR.CREATE k");
        let mut loader = start_slow_load(server, "k TAG feed");
        connection.run(&format!("ACOR.SET k {} ALLOW ; ACOR.SET k {} TAG manual", word(1), word(2)));
        assert_eq!(connection.run("ACOR.CARD k"), 2, "the load is still running");
        assert_eq!(loader.receive()[1], SLOW_LOAD_WORD_COUNT - 2);
        assert_eq!(
            connection.call(command!["ACOR.FIND", "k", word_list(0..3), "WITHTAGS"]),
            json!([[word(0), ["feed"]], [word(2), ["feed", "manual"]]])
        );
    });
}

#[test]
fn a_union_of_tags_past_the_limit_changes_nothing() {
    let tags: Vec<_> = (0..64).flat_map(|index| ["TAG".to_owned(), index.to_string()]).collect();
    for_each_server("", |_, connection| {
        let version = connection.call(command!["ACOR.LOAD", "k", tags, "fig"])[7].clone();
        connection.assert_error(command!["ACOR.LOAD", "k", "TAG", "extra", "plum\nfig"], "LIMIT", "64");
        assert_eq!(connection.run("ACOR.VERSION k"), version);
    });
}

#[test]
fn onduplicate_selects_a_line_and_tags_are_united() {
    const LIST: &str = "Paris\tFR\tcity\nfig\nparis\tUS\ttown\n";
    for_each_server("", |_, connection| {
        for cause in ["aris", "1", "3", "ONDUPLICATE"] {
            connection.assert_error(command!["ACOR.LOAD", "k", LIST], "ERR ", cause);
        }
        assert_eq!(connection.run("EXISTS k"), 0);
        for (policy, keyword, value) in [("FIRST", "Paris", "FR"), ("last", "paris", "US")] {
            connection.query::<()>(command!["ACOR.LOAD", "k", "REPLACE", "ONDUPLICATE", policy, LIST]);
            let matches = connection.run("ACOR.FIND k PARIS WITHVALUES WITHTAGS");
            assert_eq!(matches, json!([[keyword, value, ["city", "town"]]]));
        }
        connection.assert_error("ACOR.LOAD k ONDUPLICATE ANY fig", "ERR ", "ANY");
    });
}

#[test]
fn dryrun_predicts_the_summary_and_changes_nothing() {
    for_each_server_with_workers("notify-keyspace-events KA", |server, connection| {
        let (mut client, mut subscriber) = (server.connect_resp3(), Subscriber::new(server, "[a_]*"));
        // The second list is large enough for a worker.
        for indices in [0..10, 5..30_000] {
            let list = format!("# comment\n{}", word_list(indices));
            let (digest, change_count) =
                (connection.run("DEBUG DIGEST"), connection.get_info_metric("rdb_changes_since_last_save"));
            subscriber.drain();
            let dry_run = client.call(command!["ACOR.LOAD", "k", "REPLACE", "DRYRUN", list]);
            assert_eq!(connection.run("DEBUG DIGEST"), digest);
            assert_eq!(connection.get_info_metric("rdb_changes_since_last_save"), change_count);
            assert_eq!(subscriber.drain(), []);

            let summary = client.call(command!["ACOR.LOAD", "k", "REPLACE", list]);
            for field in ["added", "updated", "removed", "version"] {
                assert_eq!(dry_run[field], summary[field], "{field}: {dry_run}");
            }
            assert_eq!(dry_run["skipped-lines"], 1);
            assert!(dry_run["format"].is_string());
            let sample = dry_run["sample"].as_array().unwrap();
            assert_eq!(sample.len(), 5);
            assert_eq!(client.run(&format!("ACOR.GET k {}", sample[0]["keyword"])), sample[0]);
        }
    });
}

#[test]
fn a_dryrun_does_not_consume_its_id() {
    for_each_server("", |_, connection| {
        connection.try_run("ACOR.LOAD k ID one DRYRUN fig");
        assert_eq!(connection.run("ACOR.LOAD k ID one fig ; ACOR.CARD k"), 1);
    });
}

#[test]
fn alter_gives_the_dictionary_that_a_load_with_those_options_gives() {
    const LIST: &str = "café\tdrink\thot\twholeword\nＵＳ\npirate\t\t\tallow";
    for_each_server("", |server, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", LIST]);
        connection.run("EXPIRE k 1000");
        let mut subscriber = Subscriber::new(server, "acor:invalidate:k");
        for options in ["IGNORE ACCENTS IGNORE WIDTH", "CASESENSITIVE", "BINARY", "IGNORE OBFUSCATION", ""] {
            let tokens: Vec<_> = options.split_whitespace().collect();
            let expected = connection.call(command!["ACOR.LOAD", options, tokens, LIST]);
            assert_eq!(connection.call(command!["ACOR.ALTER", "k", tokens])[7], expected[7], "{options}");
            assert_eq!(connection.call(command!["ACOR.ALTER", "k", tokens])[7], expected[7], "{options}");
            assert_eq!(subscriber.drain().len(), 1, "only the first ALTER changes the dictionary");
        }
        assert_eq!(connection.run("PERSIST k"), 1);
        connection.assert_error("ACOR.ALTER missing BINARY", "NODICT", "");
        connection.assert_error("ACOR.ALTER k BINARY IGNORE WIDTH", "ERR ", "BINARY");
    });
}

#[test]
fn alter_treats_entries_that_become_one_as_duplicate_lines() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "CASESENSITIVE", "US\tcountry\ta\nus\tpronoun\tb\nfig"]);
        let version = connection.run("COPY k copy ; ACOR.VERSION k");
        connection.assert_error("ACOR.ALTER k", "ERR ", "ONDUPLICATE");
        assert_eq!(connection.run("ACOR.VERSION k"), version);
        for (key, policy, keyword, value) in [("k", "FIRST", "US", "country"), ("copy", "LAST", "us", "pronoun")] {
            assert_eq!(connection.run(&format!("ACOR.ALTER {key} ONDUPLICATE {policy} ; ACOR.CARD {key}")), 2);
            let matches = connection.run(&format!("ACOR.FIND {key} Us WITHVALUES WITHTAGS"));
            assert_eq!(matches, json!([[keyword, value, ["a", "b"]]]));
        }
    });
}

#[test]
fn alter_refuses_to_drop_a_keyword_that_the_new_options_cannot_hold() {
    for_each_server("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", "BINARY", b"fig\n\xFF"]);
        connection.assert_error("ACOR.ALTER k", "ERR ", "UTF-8");
        assert_eq!(connection.run("ACOR.CARD k"), 2);
    });
}

#[test]
fn replicas_and_the_aof_follow_alter_and_additive_load() {
    for_each_server_with_workers("appendonly yes\nappendfsync always", |server, connection| {
        let replica = server.start_replica("");
        load_words(server, "large", 0..50_000);
        connection.query::<()>(command!["ACOR.LOAD", "k", "CASESENSITIVE", "TAG", "en", "cafe\tA\nCafé\tB"]);
        let old_version = connection.run("ACOR.ALTER large IGNORE WIDTH ; ACOR.CREATE empty ; ACOR.VERSION k");
        connection.run("ACOR.ALTER k IGNORE ACCENTS ONDUPLICATE FIRST ; ACOR.ALTER empty BINARY");
        assert_eq!(connection.run(&format!("ACOR.SYNC k {old_version}"))[4], "snapshot");
        connection.run("ACOR.LOAD k TAG fr EXACT CAFÉ ; WAIT 1 0");

        let expected = connection.get_all_dictionaries();
        assert!(replica.connect().get_all_dictionaries() == expected);
        server.restart();
        assert!(server.connect().get_all_dictionaries() == expected);
    });
}

#[test]
fn writes_during_a_large_alter_are_not_lost() {
    for_each_server_with_workers("", |server, connection| {
        load_words(server, "k", 0..SLOW_LOAD_WORD_COUNT);
        let mut alterer = start_job(server, command!["ACOR.ALTER", "k", "IGNORE", "ACCENTS"]);
        connection.run(&format!("ACOR.ADD k café ; ACOR.REM k {}", word(0)));
        let summary = alterer.receive();
        assert!(summary.is_array(), "{summary}");
        assert_eq!(connection.run(&format!("ACOR.FIND k 'cafe {} {}'", word(0), word(1))), json!(["café", word(1)]));
    });
}
