//! A replica's statistics, large deltas, and use from non-async code.

use std::assert_matches;
use std::time::Duration;

use acor::{Attributes, Batch, Error, Query};
use acor_tests::{Fault, Traffic, word};

use crate::{SHORT_INTERVAL, config_without_polling, create_subscribed_replica, for_each_server, wait_for_convergence};

#[test]
fn statistics_count_scans_bytes_and_matches() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        replica.find("fig fig").await.unwrap();
        replica.find_many(&["fig", "pear"], &Query::default()).await.unwrap();
        replica.contains("a fig").await.unwrap();
        replica.mask("fig").await.unwrap();
        replica.get("fig").await.unwrap();
        let stats = replica.stats();
        assert_eq!((stats.hits, stats.scans, stats.bytes_scanned, stats.matches), (5, 5, 22, 5));
    });
}

#[test]
fn a_write_of_several_chunks_arrives_as_deltas() {
    for_each_server("", async |setup| {
        // Each value is distinct, so that the deltas are as large as the entries.
        let set_values = |count: usize, round: usize| {
            let create_attributes = |index| Attributes::default().value(format!("{:>4096}", round + index));
            (0..count).fold(Batch::new(), |batch, index| batch.set(word(index), &create_attributes(index)))
        };
        setup.words.apply(&set_values(1500, 0)).await.unwrap();
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        let bytes_before = setup.proxy.bytes_to_client();
        for round in [1, 2] {
            setup.words.apply(&set_values(100, round)).await.unwrap();
        }
        wait_for_convergence("two writes of 400 KB", &replica, &mut setup.connection);
        let stats = replica.stats();
        assert!(stats.rebuilds == 1 && stats.deltas_applied >= 6, "{stats:?}");
        assert!(setup.proxy.bytes_to_client() - bytes_before < 1 << 20, "no chunk is sent twice");
    });
}

#[test]
fn a_blocking_snapshot_waits_for_validation_or_fails() {
    for_each_server("", async |setup| {
        let config = config_without_polling().max_staleness(Duration::ZERO);
        let replica = create_subscribed_replica(&setup.words, config).await;
        let short_timeout_replica = setup.words.replica(config.miss_timeout(SHORT_INTERVAL)).await.unwrap();
        let count_entries = |replica: &acor::Replica| {
            std::thread::scope(|scope| scope.spawn(|| Ok(replica.blocking_snapshot()?.count())).join().unwrap())
        };
        setup.connection.run("ACOR.ADD k plum");
        assert_matches!(count_entries(&replica), Ok(2));
        setup.proxy.inject_fault(Traffic::Commands, "primary", Fault::Hold, usize::MAX);
        assert_matches!(count_entries(&short_timeout_replica), Err(Error::Timeout));
        setup.proxy.clear_faults();
        setup.connection.run("DEL k");
        assert_matches!(count_entries(&replica), Err(Error::NoDictionary));
    });
}
