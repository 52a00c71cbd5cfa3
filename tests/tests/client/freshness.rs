//! The freshness guarantee in normal operation.

use std::time::Duration;

use acor::{Client, Error, ReplicaConfig, Subscription};
use acor_tests::{Fault, Traffic, wait_until, word, word_list};
use tokio::time::{sleep, timeout};

use crate::{
    LONG_INTERVAL, SHORT_INTERVAL, assert_fails, config_without_polling, create_subscribed_replica, for_each_server,
    wait_for_convergence, wait_until_async,
};

#[test]
fn the_notification_alone_triggers_a_sync() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.connection.run("ACOR.ADD k plum");
        wait_for_convergence("no fault: by notification", &replica, &mut setup.connection);
        let stats = replica.stats();
        assert_eq!((stats.rebuilds, stats.deltas_applied, stats.subscription), (1, 1, Subscription::Up));
        assert!(stats.invalidation_lag.is_some());
    });
}

#[test]
fn the_keyspace_event_alone_triggers_a_sync() {
    for_each_server("notify-keyspace-events Kdgxe\nuser events on nopass ~* +@all &__keyspace@0__:k", async |setup| {
        let words = Client::connect(setup.server.url().replace("//", "//events:x@")).await.unwrap().dictionary("k");
        let replica = create_subscribed_replica(&words, config_without_polling()).await;
        assert_eq!(replica.stats().subscription, Subscription::Denied);
        setup.connection.run("ACOR.ADD k plum");
        wait_for_convergence("no fault: by keyspace event", &replica, &mut setup.connection);
    });
}

#[test]
fn the_poll_alone_triggers_a_sync_where_channels_and_config_are_denied() {
    for_each_server("user reader on nopass %R~k resetchannels +@all -config", async |setup| {
        let words = Client::connect(setup.server.url().replace("//", "//reader:x@")).await.unwrap().dictionary("k");
        let replica = create_subscribed_replica(&words, ReplicaConfig::default()).await;
        setup.connection.run("ACOR.ADD k plum");
        wait_for_convergence("channels and CONFIG are denied", &replica, &mut setup.connection);
        assert_eq!(replica.stats().subscription, Subscription::Denied);
        assert!(!setup.connection.run("ACL LOG 100").to_string().contains("config"));
    });
}

#[test]
fn an_own_write_is_seen_at_once_and_transferred_once() {
    for events in ["\"\"", "KA"] {
        for_each_server(&format!("notify-keyspace-events {events}"), async |setup| {
            let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
            for n in 0..200 {
                replica.add([word(n)]).await.unwrap();
                assert!(replica.contains(word(n)).await.unwrap());
            }
            wait_until("every own notification is skipped", || replica.stats().echoes_skipped == 200);
            replica.sync().await.unwrap();
            assert_eq!(
                (setup.connection.get_info_metric("acor_deltas_sent"), replica.stats().deltas_applied),
                (200, 200)
            );

            replica.load(word_list(0..40_000)).await.unwrap();
            assert_eq!(replica.count().await.unwrap(), 40_001);
            wait_until("its notification is skipped", || replica.stats().echoes_skipped == 201);
            replica.sync().await.unwrap();
            assert_eq!((setup.connection.get_info_metric("acor_snapshots_sent"), replica.stats().rebuilds), (2, 2));
        });
    }
}

#[test]
fn a_cancelled_write_is_still_seen_by_the_next_read() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Drop, usize::MAX);
        setup.proxy.inject_fault(Traffic::Commands, "updated", Fault::Hold, 1);
        tokio::select! {
            _ = replica.add(["plum"]) => panic!("its reply is held"),
            () = wait_until_async(async || setup.proxy.injected_fault_count(), |&faults| faults == 2) => {}
        }
        assert!(replica.contains("plum").await.unwrap());
    });
}

#[test]
fn zero_staleness_sees_every_acknowledged_write() {
    for_each_server("", async |setup| {
        let replica =
            create_subscribed_replica(&setup.words, config_without_polling().max_staleness(Duration::ZERO)).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Drop, usize::MAX);
        for n in 0..100 {
            setup.connection.run(&format!("ACOR.ADD k {}", word(n)));
            assert!(replica.contains(word(n)).await.unwrap());
        }
        assert_eq!((replica.stats().hits, replica.stats().misses), (0, 100));
    });
}

#[test]
fn concurrent_misses_share_one_sync_which_no_caller_cancels() {
    for_each_server("", async |setup| {
        let replica =
            create_subscribed_replica(&setup.words, config_without_polling().max_staleness(Duration::from_secs(2)))
                .await;
        sleep(Duration::from_secs(2)).await;
        setup.proxy.inject_fault(Traffic::Commands, "current", Fault::Hold, 1);
        setup.connection.run("CONFIG RESETSTAT");
        assert!(timeout(Duration::from_millis(20), replica.find("fig")).await.is_err());
        let read = |replica: acor::Replica| tokio::spawn(async move { replica.contains("fig").await });
        let readers: Vec<_> = std::iter::repeat_n(replica.clone(), 50).map(read).collect();
        wait_until("all of them wait", || replica.stats().misses == 51 && setup.proxy.injected_fault_count() == 1);
        setup.proxy.clear_faults();
        for reader in readers {
            assert!(reader.await.unwrap().unwrap());
        }
        assert!(setup.connection.get_info_field("cmdstat_acor.sync").starts_with("calls=1,"));
    });
}

#[test]
fn without_a_server_the_replica_is_valid_until_max_staleness_and_no_longer() {
    for_each_server("", async |setup| {
        let lenient =
            create_subscribed_replica(&setup.words, ReplicaConfig::default().max_staleness(LONG_INTERVAL)).await;
        let strict =
            create_subscribed_replica(&setup.words, ReplicaConfig::default().max_staleness(SHORT_INTERVAL)).await;
        setup.connection.run("SAVE");
        setup.server.kill();
        sleep(SHORT_INTERVAL).await;
        assert_fails!(strict.find("fig"), Error::Redis(_));
        wait_until("polls fail", || {
            lenient.stats().poll_failures > 1 && lenient.stats().subscription == Subscription::Down
        });
        assert!(lenient.contains("fig").await.unwrap());
        let (last_good, age) = strict.last_good_snapshot();
        assert!(last_good.contains("fig").unwrap() && age >= SHORT_INTERVAL);

        setup.server.restart();
        wait_until_async(async || strict.contains("fig").await, |found| matches!(found, Ok(true))).await;
    });
}

#[test]
fn after_a_signal_validity_lasts_one_poll_interval() {
    for_each_server("", async |setup| {
        let config = ReplicaConfig::default()
            .max_staleness(LONG_INTERVAL)
            .poll_interval(SHORT_INTERVAL)
            .miss_timeout(SHORT_INTERVAL);
        let replica = create_subscribed_replica(&setup.words, config).await;
        setup.proxy.inject_fault(Traffic::Commands, "primary", Fault::Hold, usize::MAX);
        setup.connection.run("ACOR.ADD k plum");
        wait_until("the notification has come", || replica.stats().invalidation_lag.is_some());
        sleep(SHORT_INTERVAL).await;
        assert_fails!(replica.find("plum"), Error::Timeout);
    });
}

#[test]
fn a_failed_reload_ends_validity_at_once() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Commands, "plum", Fault::Replace("slum".into()), usize::MAX);
        setup.connection.run("ACOR.ADD k plum");
        wait_until("the reload fails", || replica.stats().reload_failures > 0);
        assert_fails!(replica.find("fig"), Error::Corrupt(_));
        setup.proxy.clear_faults();
        wait_for_convergence("corrupt deltas and snapshots", &replica, &mut setup.connection);
    });
}

#[test]
fn changes_can_be_awaited() {
    for_each_server("", async |setup| {
        let replica =
            create_subscribed_replica(&setup.words, ReplicaConfig::default().poll_interval(SHORT_INTERVAL / 10)).await;
        let first = replica.snapshot().await.unwrap();
        assert!(timeout(SHORT_INTERVAL, replica.changed(&first)).await.is_err());
        let (second, _) = tokio::join!(replica.changed(&first), setup.words.add(["plum"]));
        let second = second.unwrap();
        assert_eq!((first.count(), second.count()), (1, 2));
        setup.connection.run("DEL k");
        assert_fails!(replica.changed(&second), Error::NoDictionary);
    });
}

#[test]
fn a_thousand_replicas_share_a_few_sockets_and_stop_when_dropped() {
    for_each_server("", async |setup| {
        let mut replicas = Vec::new();
        for key in 0..1000 {
            let words = setup.client.dictionary(key.to_string());
            words.load(word(key)).await.unwrap();
            replicas.push(words.replica(config_without_polling()).await.unwrap());
        }
        wait_until("all have subscribed", || {
            replicas.iter().all(|replica| replica.stats().subscription == Subscription::Up)
        });
        (0..1000).for_each(|key| drop(setup.connection.run(&format!("ACOR.ADD {key} plum"))));
        wait_until("all have the change", || {
            replicas.iter().all(|replica| replica.last_good_snapshot().0.count() == 2)
        });
        assert!(setup.proxy.open_connection_count() <= 4);

        replicas.truncate(1);
        wait_until("the rest have unsubscribed", || setup.connection.get_info_metric("pubsub_channels") == 3);
        drop(replicas);
        let tasks = tokio::runtime::Handle::current().metrics();
        wait_until("only connections are left", || {
            setup.connection.get_info_metric("pubsub_channels") == 0 && tasks.num_alive_tasks() <= 3
        });
    });
}

#[test]
fn a_replica_keeps_up_with_a_burst_of_writes() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        for first in (0..20_000).step_by(200) {
            let mut writes = redis::pipe();
            (first..first + 200).for_each(|n| _ = writes.add_command(acor::commands::add("k", [word(n)])));
            writes.exec(&mut setup.connection.0).unwrap();
        }
        wait_for_convergence("a burst of 20,000 writes", &replica, &mut setup.connection);
        assert_eq!(
            replica.find(word_list(0..20_000)).await.unwrap(),
            setup.words.find(word_list(0..20_000)).await.unwrap()
        );
    });
}
