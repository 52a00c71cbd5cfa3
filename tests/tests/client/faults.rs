//! The freshness guarantee under faults.

use std::time::Duration;

use acor::{Client, Error, ReplicaConfig, Subscription};
use acor_engine::format::{FOLDING_REVISION, FORMAT};
use acor_tests::{Fault, Traffic, command, wait_until, word, word_list};
use tokio::time::sleep;

use crate::{
    assert_fails, config_without_polling, create_subscribed_replica, for_each_server, for_each_server_binary,
    wait_for_convergence, wait_until_async,
};

#[test]
fn a_half_open_subscriber_is_replaced() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.blackhole(Traffic::Subscriptions);
        setup.connection.run("ACOR.ADD k plum");
        wait_for_convergence("a half-open subscriber, with polling disabled", &replica, &mut setup.connection);
        setup.connection.run("ACOR.ADD k pear");
        wait_for_convergence("no fault: by notification", &replica, &mut setup.connection);
    });
}

#[test]
fn a_half_open_command_connection_is_replaced() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        setup.proxy.blackhole(Traffic::Commands);
        setup.connection.run("ACOR.ADD k plum");
        let words = setup.words.clone();
        let on_server = tokio::spawn(async move { words.contains("plum").await });
        wait_for_convergence("a half-open command connection", &replica, &mut setup.connection);
        assert!(on_server.await.unwrap().unwrap());
    });
}

#[test]
fn writes_just_after_the_subscription_is_killed_are_not_missed() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        for n in 0..3 {
            setup
                .connection
                .run(&format!("CLIENT KILL TYPE pubsub ; CLIENT KILL TYPE normal ; ACOR.ADD k {}", word(n)));
            wait_for_convergence("every connection is killed, with polling disabled", &replica, &mut setup.connection);
        }
    });
}

#[test]
fn a_write_between_the_first_load_and_the_subscription_is_not_missed() {
    for_each_server("", async |setup| {
        setup.proxy.inject_fault(Traffic::Subscriptions, "subscribe", Fault::Hold, 1);
        let replica = setup.words.replica(config_without_polling()).await.unwrap();
        wait_until("the subscription is delayed", || setup.proxy.injected_fault_count() == 1);
        assert_eq!(setup.connection.run("ACOR.ADD k plum ; PUBSUB NUMSUB acor:invalidate:k")[1], 0);
        setup.proxy.clear_faults();
        wait_for_convergence("a write before the subscription", &replica, &mut setup.connection);
    });
}

#[test]
fn a_write_during_a_snapshot_is_not_missed_and_other_polls_continue() {
    for_each_server("", async |setup| {
        setup.connection.run("ACOR.LOAD other fig");
        let (replica, other) = (
            create_subscribed_replica(&setup.words, config_without_polling()).await,
            create_subscribed_replica(&setup.client.dictionary("other"), config_without_polling()).await,
        );
        setup.proxy.inject_fault(Traffic::Commands, "snapshot", Fault::Hold, 1);
        setup.connection.query::<()>(command!["ACOR.LOAD", "k", word_list(0..50_000)]);
        wait_until("the snapshot is delayed", || setup.proxy.injected_fault_count() == 1);
        setup.connection.run("ACOR.ADD k plum ; ACOR.ADD other plum");
        assert_eq!(other.sync().await.unwrap().count(), 2);
        assert_eq!(replica.stats().rebuilds, 1);
        setup.proxy.clear_faults();
        wait_for_convergence("a notification during a snapshot", &replica, &mut setup.connection);
        assert_eq!((replica.stats().rebuilds, replica.stats().deltas_applied), (2, 1));
    });
}

#[test]
fn a_malformed_notification_causes_only_a_version_check() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "dropped", Fault::Drop, usize::MAX);
        for (n, message) in
            [&b""[..], b"\xFF\0", b"a b c", b"99999999999999999999999:0 0 -", b"0:0 0 forged"].iter().enumerate()
        {
            let faults = setup.proxy.injected_fault_count();
            setup.connection.run(&format!("ACOR.APPLY k ID dropped{n} ADD {}", word(n)));
            wait_until("the notification is lost", || setup.proxy.injected_fault_count() > faults);
            setup.connection.query::<()>(command!["PUBLISH", "acor:invalidate:k", message]);
            wait_for_convergence("a malformed notification", &replica, &mut setup.connection);
        }
        assert_eq!(replica.stats().rebuilds, 1);
    });
}

#[test]
fn a_subscriber_dropped_for_its_buffer_size_reconnects() {
    for_each_server("client-output-buffer-limit pubsub 100kb 0 0", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        let flood = "for _ = 1, 1000 do redis.call('PUBLISH', 'acor:invalidate:k', string.rep('x', 1000)) end";
        setup.connection.run(&format!("MULTI ; EVAL \"{flood}\" 0 ; ACOR.ADD k plum ; EXEC"));
        wait_for_convergence(
            "the subscriber's buffer overflows, with polling disabled",
            &replica,
            &mut setup.connection,
        );
        assert!(setup.server.log().contains("output buffer limits"));
    });
}

/// A counter would come back to the value that the replica has.
#[test]
fn a_recreated_dictionary_is_not_taken_for_the_old_one() {
    for_each_server("", async |setup| {
        setup.connection.run("ACOR.ADD k plum");
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Drop, usize::MAX);
        setup.connection.run("MULTI ; DEL k ; ACOR.LOAD k fig ; ACOR.ADD k pear ; EXEC");
        wait_for_convergence("delete and re-create, notifications lost", &replica, &mut setup.connection);
        setup.connection.run("MULTI ; DEL k ; ACOR.LOAD k CASESENSITIVE fig ; ACOR.ADD k pear ; EXEC");
        wait_for_convergence("delete and re-create, notifications lost", &replica, &mut setup.connection);
        assert_eq!(replica.mask("FIG plum pear").await.unwrap(), "FIG plum ****");
    });
}

#[test]
fn a_restart_from_an_older_rdb_is_noticed() {
    for_each_server("", async |setup| {
        setup.connection.run("SAVE ; ACOR.ADD k plum");
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        setup.server.restart();
        let mut connection = setup.server.connect();
        connection.run("ACOR.ADD k pear");
        wait_for_convergence("a restart from an older RDB", &replica, &mut connection);
        assert_eq!(replica.mask("fig plum pear").await.unwrap(), "*** plum ****");
    });
}

#[test]
fn a_dictionary_that_is_removed_is_an_error_until_it_is_back() {
    let removals = [
        "DEL k",
        "FLUSHDB",
        "FLUSHALL ASYNC",
        "SWAPDB 0 5",
        "PEXPIRE k 1",
        "RENAME k other",
        "SET k text",
        "CONFIG SET maxmemory 1",
    ];
    for_each_server("maxmemory-policy allkeys-lru", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        for removal in removals {
            let start = std::time::Instant::now();
            setup.connection.run(removal);
            let is_expected_error = |found: &_| {
                matches!((removal, found), ("SET k text", Err(Error::WrongType)) | (_, Err(Error::NoDictionary)))
            };
            wait_until_async(async || replica.find("fig").await, is_expected_error).await;
            println!("converged\t{removal}, until reads fail\t{}", start.elapsed().as_millis());
            setup.connection.run("CONFIG SET maxmemory 0 ; DEL k ; ACOR.LOAD k fig");
            assert!(replica.contains("fig").await.unwrap());
        }
    });
}

#[test]
fn a_rename_onto_the_key_is_caught_by_the_poll() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        setup.connection.run("DEL k ; ACOR.LOAD staged plum");
        wait_until_async(async || replica.find("fig").await, Result::is_err).await;
        setup.connection.run("RENAME staged k");
        wait_for_convergence("RENAME onto the unused key", &replica, &mut setup.connection);
    });
}

#[test]
fn the_same_key_in_two_databases_is_two_dictionaries() {
    for_each_server("notify-keyspace-events KA", async |setup| {
        let mut link1 = setup.server.connect();
        link1.run("SELECT 1 ; ACOR.LOAD k plum");
        let words1 = Client::connect(setup.server.url() + "1").await.unwrap().dictionary("k");
        let (replica0, replica1) = (
            create_subscribed_replica(&setup.words, config_without_polling()).await,
            create_subscribed_replica(&words1, config_without_polling()).await,
        );
        link1.run("ACOR.ADD k pear");
        wait_for_convergence("a write in another database", &replica1, &mut link1);
        assert_eq!((replica0.count().await.unwrap(), replica0.stats().invalidation_lag), (1, None));
        link1.run("SWAPDB 0 1");
        wait_for_convergence("SWAPDB", &replica0, &mut setup.connection);
        wait_for_convergence("SWAPDB", &replica1, &mut link1);
    });
}

#[test]
fn a_server_without_the_module_is_a_clear_error() {
    for_each_server_binary(async |binary| {
        let server = binary.start_bare("");
        let words = Client::connect(server.url()).await.unwrap().dictionary("k");
        assert_fails!(words.find("fig"), Error::NoModule);
        assert_fails!(words.replica(ReplicaConfig::default()), Error::NoModule);
    });
}

#[test]
fn another_format_or_folding_is_a_clear_error() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        let encode_prefix = |format: u32, revision: u32| format!(":{format}\r\n:{revision}\r\n$7");
        let current = encode_prefix(FORMAT, FOLDING_REVISION);
        for newer in [encode_prefix(FORMAT + 1, FOLDING_REVISION), encode_prefix(FORMAT, FOLDING_REVISION + 1)] {
            setup.proxy.inject_fault(Traffic::Commands, current.as_str(), Fault::Replace(newer.into()), usize::MAX);
            assert_fails!(replica.sync(), Error::Incompatible(_));
            assert_fails!(replica.find("fig"), Error::Incompatible(_));
            assert_fails!(setup.words.replica(ReplicaConfig::default()), Error::Incompatible(_));
            setup.proxy.clear_faults();
            replica.sync().await.unwrap();
        }
    });
}

#[test]
fn only_a_primary_validates_a_replica() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.connection.run(&format!("REPLICAOF 127.0.0.1 {}", acor_tests::find_free_port()));
        assert_fails!(replica.sync(), Error::NotPrimary);
        setup.connection.run("REPLICAOF NO ONE");
        replica.sync().await.unwrap();
    });
}

#[test]
fn a_write_whose_reply_is_lost_is_applied_once() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Commands, "updated", Fault::Disconnect, 1);
        assert_eq!(replica.add(["plum"]).await.unwrap(), 1);
        assert!(setup.connection.get_info_field("cmdstat_acor.apply").starts_with("calls=2,"));
        assert!(replica.contains("plum").await.unwrap());
    });
}

#[test]
fn reconnects_back_off_however_often_callers_ask() {
    for_each_server("", async |setup| {
        let replica =
            create_subscribed_replica(&setup.words, ReplicaConfig::default().max_staleness(Duration::ZERO)).await;
        setup.server.kill();
        let (before, start) = (setup.proxy.accepted_connection_count(), std::time::Instant::now());
        for _ in 0..300 {
            assert!(replica.find("fig").await.is_err());
            sleep(Duration::from_millis(2)).await;
        }
        assert!(setup.proxy.accepted_connection_count() - before < 25 + 4 * start.elapsed().as_secs() as usize);
        setup.server.restart();
        wait_until("it has subscribed again", || replica.stats().subscription == Subscription::Up);
    });
}
