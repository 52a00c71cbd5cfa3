//! List formats, previews and changes of options, through the client.

use acor::{
    Attributes, Entry, Error, Filter, Ignore, ListFormat, ListOptions, Load, Match, OnDuplicate, Options, Snapshot,
    Stats,
};
use serde_json::json;

use crate::{assert_fails, config_without_polling, create_subscribed_replica, for_each_server};

const TABLE: &str = "Term;Level\nfig*;1\n*plum;2\nFIG*;3\n";

#[test]
fn a_table_is_previewed_and_loaded_as_a_local_snapshot_reads_it() {
    for_each_server("", async |setup| {
        let words = setup.client.dictionary("table");
        let table =
            ListOptions::default().format(ListFormat::Csv).delimiter(";").keyword_column("term").value_column(2);
        let conflicting = Load::default().list_options(table.clone().wildcards());
        assert_fails!(words.load_with(TABLE, &conflicting), Error::Invalid(_));
        std::assert_matches!(Snapshot::from_list(TABLE, &conflicting), Err(Error::Invalid(_)));

        let load = Load::default().list_options(table.wildcards().on_duplicate(OnDuplicate::Last));
        let preview = words.preview_load(TABLE, &load).await.unwrap();
        assert_eq!((preview.format, preview.skipped_lines, preview.sample.len()), (ListFormat::Csv, 1, 2));
        assert_eq!(words.version().await.unwrap(), None);
        assert_eq!(words.load_with(TABLE, &load).await.unwrap(), preview.summary);
        assert_eq!(Snapshot::from_list(TABLE, &load).unwrap().version(), preview.summary.version);
        assert_eq!(words.get("fig").await.unwrap().unwrap().attributes, Attributes::default().value("3").word_start());
    });
}

#[test]
fn every_attribute_and_filter_reaches_the_server_and_the_replica() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        let plain = Attributes::default;
        for (keyword, attributes) in [
            ("pre", plain().word_start()),
            ("ing", plain().word_end()),
            ("bad.example", plain().hostname()),
            ("US", plain().exact()),
        ] {
            replica.set(keyword, &attributes).await.unwrap();
            assert_eq!(setup.words.get(keyword).await.unwrap().unwrap().attributes, attributes);
            assert_eq!(replica.get(keyword).await.unwrap().unwrap().attributes, attributes);
        }
        let (text, masked) =
            ("preying spree us US not-bad.example a.bad.example", "***y*** spree us ** not-bad.example a.***********");
        assert_eq!([setup.words.mask(text).await.unwrap(), replica.mask(text).await.unwrap()], [masked; 2]);
        for (filter, expected_start) in [(Filter::default().word_start(), 0), (Filter::default().word_end(), 8)] {
            let found = setup.words.find_with("figs config", &filter.into()).await.unwrap();
            assert_eq!(found.iter().map(|found| found.range.start).collect::<Vec<_>>(), [expected_start]);
        }
    });
}

#[test]
fn a_replica_follows_a_change_of_options() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.words.load("cafe\tplain\ncafé\taccented\n").await.unwrap();
        let options = Options::CaseInsensitive(Ignore::ACCENTS | Ignore::OBFUSCATION);
        assert_fails!(replica.alter(options, None), Error::Invalid(_));
        let summary = replica.alter(options, Some(OnDuplicate::First)).await.unwrap();
        let snapshot = replica.snapshot().await.unwrap();
        assert_eq!((snapshot.options(), snapshot.count(), snapshot.version()), (options, 2, summary.version));
        assert_eq!(setup.words.info().await.unwrap().unwrap().options, options);
    });
}

#[test]
fn results_survive_serialization() {
    for_each_server("", async |setup| {
        setup.words.set("plum", &Attributes::default().value([0xFF]).tag("stone").word_end()).await.unwrap();
        let replica = setup.words.replica(config_without_polling()).await.unwrap();
        let results =
            (replica.find("a plum").await.unwrap(), replica.get("plum").await.unwrap().unwrap(), replica.stats());
        let serialized = serde_json::to_value(&results).unwrap();
        let range = json!({"start": 2, "end": 6});
        assert_eq!(
            serialized[0][0],
            json!({"keyword": "plum", "range": range, "value": {"bytes": [255]}, "tags": ["stone"], "dictionary_index": 0})
        );
        assert_eq!(serde_json::from_value::<(Vec<Match>, Entry, Stats)>(serialized.clone()).unwrap(), results);

        let copy = Snapshot::from_list(json!([serialized[1]]).to_string(), &Load::default()).unwrap();
        assert_eq!(copy.get("plum").unwrap(), Some(results.1));
    });
}
