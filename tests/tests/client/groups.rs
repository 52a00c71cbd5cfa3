//! Several dictionaries scanned as one, and code that is generic over where a scan runs.

use std::num::NonZeroUsize;

use acor::{
    Client, Error, Filter, Load, Mask, Options, Query, Reader, ReplicaConfig, Rewrite, Scanner, Snapshot, Unit,
};
use acor_tests::Cluster;

use crate::{assert_fails, for_each_server, for_each_server_binary, wait_until_async};

const TEXT: &str = "Scunthorpe: hell, US spam. Hello, us!";
const GLOBAL: &str = "cunt\nhell\t\tmild\nspam\n";
const TENANT: &str = "US\tcountry\tplace\nspam\n";
const EXCEPTIONS: &str = "scunthorpe\t\t\tallow\nhello\t\t\tallow\n";

fn create_tenant_load() -> Load {
    Load::default().options(Options::CaseSensitive(acor::Ignore::empty()))
}

/// Spawning the task checks that the trait's futures are `Send`.
async fn assert_combined_results(rules: impl Scanner + 'static) {
    let checks = async move {
        let describe = |matches: &[acor::Match]| -> Vec<_> {
            matches
                .iter()
                .map(|found| format!("{} {:?} {}", found.keyword, found.range, found.dictionary_index))
                .collect()
        };
        let all = ["hell 12..16 0", "US 18..20 1", "spam 21..25 0", "spam 21..25 1"];
        assert_eq!(describe(&rules.find(TEXT).await.unwrap()), all);
        assert_eq!(describe(&rules.find_with(TEXT, &Query::default().longest()).await.unwrap()), all[..3]);
        let batch =
            rules.find_many(&["ALSO", "é US", TEXT], &Query::default().unit(Unit::Chars).count(1)).await.unwrap();
        assert_eq!(
            batch.iter().map(|matches| describe(matches)).collect::<Vec<_>>(),
            [&[][..], &["US 2..4 1"], &all[..1]]
        );
        assert!(!rules.contains("hello").await.unwrap() && rules.contains("US").await.unwrap());
        assert_eq!(rules.mask(TEXT).await.unwrap(), "Scunthorpe: ****, ** ****. Hello, us!");
        assert_eq!(rules.substitute("hell US").await.unwrap(), "hell country");
        let by_tag =
            Rewrite::MaskByTag { tag_masks: vec![("place".into(), "[place]".into())], default: Mask::default() };
        assert_eq!(rules.rewrite("hell US", &Filter::default(), &by_tag).await.unwrap(), b"**** [place]");
    };
    tokio::spawn(checks).await.unwrap();
}

async fn load_lists(client: &Client, keys: [&str; 3]) -> [acor::Replica; 3] {
    let [global, tenant, exceptions] = keys.map(|key| client.dictionary(key));
    global.load(GLOBAL).await.unwrap();
    tenant.load_with(TENANT, &create_tenant_load()).await.unwrap();
    exceptions.load(EXCEPTIONS).await.unwrap();
    let config = ReplicaConfig::default();
    tokio::try_join!(global.replica(config), tenant.replica(config), exceptions.replica(config)).unwrap().into()
}

#[test]
fn the_server_and_replicas_combine_dictionaries_alike() {
    for_each_server("", async |setup| {
        let [global, tenant, exceptions] = load_lists(&setup.client, ["global", "tenant", "ALSO"]).await;
        let (on_server, local) =
            (setup.client.dictionary("global").also(["tenant", "ALSO"]), global.also([&tenant, &exceptions]));
        assert_combined_results(on_server.clone()).await;
        assert_combined_results(local.clone()).await;
        assert_combined_results(local.blocking_snapshot().unwrap()).await;

        setup.connection.run("DEL tenant");
        let names_tenant =
            |result: &acor::Result<_>| matches!(result, Err(Error::MissingMember(key)) if key == "tenant");
        assert!(names_tenant(&on_server.find(TEXT).await));
        wait_until_async(async || local.find(TEXT).await, names_tenant).await;
    });
}

#[test]
fn replicas_combine_across_shards() {
    for_each_server_binary(async |binary| {
        let cluster = Cluster::start(binary, 2, 0, &String::new);
        let client = Client::connect(cluster.nodes[0].url()).await.unwrap();
        let [global, tenant, exceptions] = load_lists(&client, ["k", "tenant", "exceptions"]).await;
        cluster.move_slot("tenant", 0, 1);
        tenant.sync().await.unwrap();
        assert_eq!(cluster.nodes[1].connect().run("DBSIZE"), 1);
        assert_combined_results(global.also([&tenant, &exceptions])).await;
        assert_fails!(client.dictionary("k").also(["exceptions"]).find(TEXT), Error::Invalid(_));

        load_lists(&client, ["{t}global", "{t}tenant", "{t}exceptions"]).await;
        assert_combined_results(client.dictionary("{t}global").also(["{t}tenant", "{t}exceptions"])).await;
    });
}

#[tokio::test]
async fn snapshots_from_lists_combine_in_streams_and_on_threads() {
    let [global, exceptions] = [GLOBAL, EXCEPTIONS].map(|list| Snapshot::from_list(list, &Load::default()).unwrap());
    let rules = global.also([&Snapshot::from_list(TENANT, &create_tenant_load()).unwrap(), &exceptions]);
    assert_combined_results(rules.clone()).await;

    let (text, query, mut threaded, mut streamed) = (TEXT.repeat(20_000), Query::default(), Vec::new(), Vec::new());
    rules.find_on_threads(&text, &query, NonZeroUsize::new(2).unwrap(), |found| threaded.push(found)).unwrap();
    let mut stream = rules.match_stream(&query).unwrap();
    text.as_bytes().chunks(997).for_each(|chunk| stream.push(chunk, |found| streamed.push(found)).unwrap());
    stream.finish(|found| streamed.push(found)).unwrap();
    assert!(threaded.len() == 80_000 && threaded == streamed && streamed == rules.find(&text).unwrap());
}

#[test]
fn generic_code_reads_a_dictionary_a_replica_and_a_snapshot() {
    async fn describe_reads(words: &impl Reader) -> String {
        let lookups = (words.get("FIG").await, words.suggest("f", 9).await, words.scan(0, 9).await);
        format!("{:?}", (words.count().await, words.version().await, words.find("a fig").await, lookups))
    }

    for_each_server("", async |setup| {
        let expected = describe_reads(&setup.words).await;
        assert!(expected.starts_with("(Ok(1), Ok(Some(") && !expected.contains("Err"), "{expected}");
        assert_eq!(describe_reads(&setup.words.replica(ReplicaConfig::default()).await.unwrap()).await, expected);
        assert_eq!(describe_reads(&Snapshot::from_list("fig", &Load::default()).unwrap()).await, expected);
    });
}
