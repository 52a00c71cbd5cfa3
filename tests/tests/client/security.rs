//! TLS and ACL users.

use std::fs;
use std::path::Path;
use std::process::Command;

use acor::{Client, ClientBuilder, Dictionary, Error};
use acor_tests::{Cluster, SentinelGroup, find_free_port, wait_until};
use redis::{ClientTlsConfig, RedisConnectionInfo, TlsCertificates};

use crate::{assert_fails, config_without_polling, create_subscribed_replica, for_each_server_binary};

/// The permissions that the manual lists.
const USER: &str = "user app on >secret ~k &acor:invalidate* &__keyspace@* +subscribe +unsubscribe +ping +select \
    +cluster|slots +asking +acor.create +acor.load +acor.apply +acor.find +acor.sync";

/// Makes a self-signed certificate for 127.0.0.1. Returns the servers' settings for it, and a client that has it.
fn create_certificate(directory: &Path) -> (String, ClientBuilder) {
    let arguments = "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("openssl").args(arguments.split(' ')).current_dir(directory).output().unwrap().status.success()
    );
    let [client_cert, client_key] = ["cert.pem", "key.pem"].map(|name| fs::read(directory.join(name)).unwrap());
    let certificates = TlsCertificates {
        root_cert: Some(client_cert.clone()),
        client_tls: Some(ClientTlsConfig { client_cert, client_key }),
    };
    let directory = directory.display();
    let config = format!(
        "tls-cert-file {directory}/cert.pem\ntls-key-file {directory}/key.pem\ntls-ca-cert-file {directory}/cert.pem"
    );
    (config, Client::builder().certificates(certificates))
}

async fn assert_replica_follows_writes(words: Dictionary) {
    words.load("fig").await.unwrap();
    let replica = create_subscribed_replica(&words, config_without_polling()).await;
    words.add(["plum"]).await.unwrap();
    wait_until("the notification has brought the change", || replica.stats().deltas_applied == 1);
    assert_eq!(replica.find("fig plum").await.unwrap(), words.find("fig plum").await.unwrap());
}

#[test]
fn tls_and_an_acl_user_work_on_one_server() {
    let directory = tempfile::tempdir().unwrap();
    let (tls, builder) = create_certificate(directory.path());
    for_each_server_binary(async |binary| {
        let port = find_free_port();
        let _server = binary.start(&format!("{tls}\ntls-port {port}\n{USER}"));
        let url = format!("rediss://app:secret@127.0.0.1:{port}/3");
        assert_fails!(Client::connect(url.as_str()), Error::Redis(_));
        assert_fails!(builder.clone().connect(url.replace("secret", "wrong")), Error::Redis(_));
        assert_replica_follows_writes(builder.clone().connect(url).await.unwrap().dictionary("k")).await;
    });
}

#[test]
fn tls_and_an_acl_user_work_on_a_cluster() {
    let directory = tempfile::tempdir().unwrap();
    let (tls, builder) = create_certificate(directory.path());
    for_each_server_binary(async |binary| {
        let cluster =
            Cluster::start(binary, 2, 0, &|| format!("{tls}\ntls-port {}\ntls-cluster yes\n{USER}", find_free_port()));
        let port = cluster.nodes[1].connect().run("CONFIG GET tls-port");
        let url = format!("rediss://app:secret@127.0.0.1:{}/", port[1].as_str().unwrap());
        assert_replica_follows_writes(builder.clone().connect(url).await.unwrap().dictionary("k")).await;
    });
}

#[test]
fn tls_and_an_acl_user_work_connect_through_sentinel() {
    let directory = tempfile::tempdir().unwrap();
    let (tls, builder) = create_certificate(directory.path());
    for_each_server_binary(async |binary| {
        let (port, sentinel_port, name) = (find_free_port(), find_free_port(), SentinelGroup::NAME);
        let _primary = binary.start(&format!("{tls}\ntls-port {port}\n{USER}"));
        let _sentinel = binary.start_sentinel(&format!(
            "{tls}\ntls-port {sentinel_port}\ntls-replication yes\nsentinel monitor {name} 127.0.0.1 {port} 1"
        ));
        let user = RedisConnectionInfo::default().set_username("app").set_password("secret").set_db(2);
        let client =
            builder.clone().connect_sentinel([format!("rediss://127.0.0.1:{sentinel_port}")], name, user).await;
        assert_replica_follows_writes(client.unwrap().dictionary("k")).await;
    });
}
