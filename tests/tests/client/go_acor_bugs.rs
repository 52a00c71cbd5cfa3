//! The four ways in which Go ACOR's cache went wrong.

use acor::{Batch, ReplicaConfig};
use acor_tests::{Fault, Traffic, wait_until, word_list};

use crate::{SHORT_INTERVAL, config_without_polling, create_subscribed_replica, for_each_server, wait_for_convergence};

fn get_sync_calls(connection: &mut acor_tests::TestConnection) -> String {
    connection.get_info_field("cmdstat_acor.sync").split(',').next().unwrap().to_owned()
}

#[test]
fn a_writer_does_not_sync_again_on_its_own_message() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Hold, 1);
        replica.apply(&Batch::new().id("own").add("plum")).await.unwrap();
        assert!(replica.contains("plum").await.unwrap());
        wait_until("the notification is delayed", || setup.proxy.injected_fault_count() == 1);
        assert_eq!(replica.stats().echoes_skipped, 0);
        setup.connection.run("CONFIG RESETSTAT");

        setup.proxy.clear_faults();
        wait_until("the own notification is skipped", || replica.stats().echoes_skipped == 1);
        tokio::time::sleep(SHORT_INTERVAL).await;
        assert_eq!((get_sync_calls(&mut setup.connection).as_str(), replica.stats().rebuilds), ("", 1));

        // The control: the same message causes a sync once its ID is no longer pending.
        setup.connection.run(&format!("PUBLISH acor:invalidate:k \"own 0 {}\"", replica.stats().version));
        wait_until("the replica syncs", || get_sync_calls(&mut setup.connection) == "calls=1");
    });
}

#[test]
fn a_lost_own_notification_does_not_suppress_a_peers_message() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Drop, 1);
        replica.add(["plum"]).await.unwrap();
        wait_until("the own notification is lost", || setup.proxy.injected_fault_count() == 1);
        replica.sync().await.unwrap();
        setup.connection.run("ACOR.ADD k pear");
        wait_for_convergence("a peer's write behind a lost own notification", &replica, &mut setup.connection);

        // Once its notification has come, an ID is a peer's to use.
        replica.apply(&Batch::new().id("shared").add("lime")).await.unwrap();
        wait_until("the own notification is skipped", || replica.stats().echoes_skipped == 1);
        replica.sync().await.unwrap();
        setup.proxy.inject_fault(Traffic::Subscriptions, "second", Fault::Replace("shared".into()), 1);
        setup.connection.run("ACOR.APPLY k ID second ADD date");
        wait_for_convergence("a peer's write behind a lost own notification", &replica, &mut setup.connection);
    });
}

#[test]
fn a_lost_message_does_not_leave_the_replica_stale() {
    for_each_server("", async |setup| {
        setup.words.load(word_list(0..50_000)).await.unwrap();
        let replica = create_subscribed_replica(&setup.words, ReplicaConfig::default()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Drop, 1);
        let bytes_before = setup.proxy.bytes_to_client();
        setup.connection.run("ACOR.ADD k plum");
        wait_for_convergence("the last notification is lost", &replica, &mut setup.connection);
        assert_eq!(setup.proxy.injected_fault_count(), 1);
        assert!(setup.proxy.bytes_to_client() - bytes_before < 1024, "a poll's cost does not depend on the size");
    });
}

#[test]
fn a_writer_does_not_lose_a_peers_keyword() {
    for_each_server("", async |setup| {
        let replica = create_subscribed_replica(&setup.words, config_without_polling()).await;
        setup.proxy.inject_fault(Traffic::Subscriptions, "message", Fault::Drop, usize::MAX);
        setup.connection.run("ACOR.ADD k pear");
        replica.add(["plum"]).await.unwrap();
        assert_eq!(replica.mask("fig pear plum").await.unwrap(), "*** **** ****");
        assert_eq!(replica.stats().rebuilds, 1);

        // The peer's delta is replaced by a valid one that changes nothing, so that only the version check can detect it.
        let (old, mut request) = (replica.stats().version, redis::cmd("ACOR.SYNC"));
        setup.connection.run("ACOR.ADD k lime");
        let reply: (u32, u32, String, String, String, String, Vec<Vec<u8>>) =
            setup.connection.query(request.arg("k").arg(old).take());
        let no_op_delta = [&[0, 4][..], b"pear", &xxhash_rust::xxh3::xxh3_64(b"\0\x04pear").to_le_bytes()].concat();
        assert_eq!(no_op_delta.len(), reply.6[0].len());
        setup.proxy.inject_fault(Traffic::Commands, reply.6[0].clone(), Fault::Replace(no_op_delta), usize::MAX);
        replica.add(["date"]).await.unwrap();
        assert_eq!(replica.mask("lime date").await.unwrap(), "**** ****");
        assert_eq!(replica.stats().rebuilds, 2);
    });
}
