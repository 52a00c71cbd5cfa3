//! Sentinel and Cluster.

use acor::{Client, Dictionary, Error, ReplicaConfig, Subscription};
use acor_tests::{Cluster, SentinelGroup, Subscriber, TestConnection, wait_until, word_list};

use crate::{
    assert_fails, config_without_polling, create_subscribed_replica, for_each_server_binary, wait_for_convergence,
    wait_until_async,
};

async fn connect_through_sentinel(group: &SentinelGroup) -> Dictionary {
    let sentinels = [format!("redis://127.0.0.1:{}", acor_tests::find_free_port()), group.sentinel.url()];
    Client::builder()
        .connect_sentinel(sentinels, SentinelGroup::NAME, Default::default())
        .await
        .unwrap()
        .dictionary("k")
}

fn wait_for_subscriber(node: &mut TestConnection) {
    wait_until("the subscription has followed", || node.run("PUBSUB NUMSUB __keyspace@0__:k")[1] == 1);
}

#[test]
fn a_sentinel_failover_is_followed_while_the_old_primary_still_claims_the_role() {
    for_each_server_binary(async |binary| {
        let group = SentinelGroup::start(binary, "");
        assert_fails!(Client::connect(group.sentinel.url()), Error::Invalid(_));
        assert_fails!(
            Client::builder().connect_sentinel([group.sentinel.url()], "typo", Default::default()),
            Error::Invalid(_)
        );
        let words = connect_through_sentinel(&group).await;
        words.load("fig").await.unwrap();
        let (replica, [mut old, mut new]) = (
            create_subscribed_replica(&words, ReplicaConfig::default()).await,
            group.nodes.each_ref().map(|node| node.connect()),
        );
        wait_until("the replica has the dictionary", || new.run("EXISTS k") == 1);

        group.fail_over();
        // Sentinel closes the connections of the node that it promotes.
        let mut new = group.nodes[1].connect();
        new.run("ACOR.ADD k plum");
        wait_for_convergence("SENTINEL FAILOVER", &replica, &mut new);
        assert_eq!(old.get_info_field("role"), "master");
        words.add(["pear"]).await.unwrap();
        assert_eq!((new.run("ACOR.CARD k"), replica.sync().await.unwrap().count()), (3.into(), 3));
        wait_for_subscriber(&mut new);
    });
}

#[test]
fn a_promoted_lagging_replica_rolls_the_local_version_back() {
    for_each_server_binary(async |binary| {
        let mut group = SentinelGroup::start(binary, "user default on nopass ~* &* +@all");
        let words = connect_through_sentinel(&group).await;
        words.load("fig").await.unwrap();
        let (replica, [mut old, mut new]) = (
            create_subscribed_replica(&words, ReplicaConfig::default()).await,
            group.nodes.each_ref().map(|node| node.connect()),
        );
        wait_until("the replica has the dictionary", || new.run("EXISTS k") == 1);
        old.run("ACL SETUSER default -psync -sync ; CLIENT KILL TYPE replica");
        replica.add(["lost"]).await.unwrap();
        assert!(replica.contains("lost").await.unwrap());

        group.nodes[0].kill();
        wait_until("the replica is promoted", || group.primary() == 1);
        let mut new = group.nodes[1].connect();
        new.run("ACOR.ADD k plum");
        wait_for_convergence("a lagging replica is promoted", &replica, &mut new);
        assert_eq!(replica.mask("fig lost plum").await.unwrap(), "*** lost ****");
    });
}

#[test]
fn slot_moves_are_followed_keyspace_events_included() {
    for_each_server_binary(async |binary| {
        let config = || "notify-keyspace-events KA\nuser events on nopass ~* +@all &__keyspace*".into();
        let cluster = Cluster::start(binary, 2, 0, &config);
        let words = Client::connect(cluster.nodes[1].url().replace("//", "//events:x@")).await.unwrap().dictionary("k");
        words.load(word_list(0..30_000) + "valued\tv\tt\twholeword").await.unwrap();
        let replica = create_subscribed_replica(&words, config_without_polling()).await;
        assert_eq!(replica.stats().subscription, Subscription::Denied);

        for (to, method, move_slot) in [
            (1, "a slot moves", Cluster::move_slot as fn(&_, _, _, _)),
            (0, "a slot moves atomically", Cluster::move_slot_atomically),
        ] {
            let (version, mut owner) = (words.version().await.unwrap(), cluster.nodes[to].connect());
            move_slot(&cluster, "k", 1 - to, to);
            assert_eq!(words.version().await.unwrap(), version);
            words.add([method]).await.unwrap();
            wait_for_convergence(method, &replica, &mut owner);
            wait_for_subscriber(&mut owner);
            replica.sync().await.unwrap();
            owner.run(&format!("ACOR.ADD k added-on-{to}"));
            wait_for_convergence("no fault: by keyspace event", &replica, &mut owner);
        }
    });
}

#[test]
fn a_cluster_failover_is_followed_and_each_node_has_each_notification_once() {
    for_each_server_binary(async |binary| {
        let mut cluster = Cluster::start(binary, 3, 1, &String::new);
        let words = Client::connect(cluster.nodes[0].url()).await.unwrap().dictionary("k");
        let mut listeners: Vec<_> =
            cluster.nodes.iter().map(|node| Subscriber::new(node, "acor:invalidate:k")).collect();
        words.load("fig").await.unwrap();
        let (replica, mut successor) =
            (create_subscribed_replica(&words, ReplicaConfig::default()).await, cluster.nodes[3].connect());
        wait_until("the replica has the dictionary", || successor.run("DBSIZE") == 1);
        for listener in &mut listeners {
            let mut notifications = Vec::new();
            wait_until("the notification has come", || {
                notifications.extend(listener.drain());
                !notifications.is_empty()
            });
            assert_eq!(notifications.len(), 1);
        }

        cluster.nodes[0].kill();
        wait_until("the replica is promoted", || successor.try_run("ACOR.ADD k plum") == 1);
        wait_for_convergence("a cluster failover", &replica, &mut successor);
        wait_until_async(async || words.add(["pear"]).await, Result::is_ok).await;
        wait_for_subscriber(&mut successor);
        assert_eq!(replica.sync().await.unwrap().count(), 3);
    });
}
