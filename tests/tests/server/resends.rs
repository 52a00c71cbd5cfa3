//! RESEND: a write is applied at most once, also where the server has lost the IDs that it would need.

use acor_tests::{Cluster, ServerBinary, TestConnection, command, wait_until};

use crate::support::for_each_server;

/// The argument of RESEND for a write that is first sent after this call.
fn read_server_time(connection: &mut TestConnection) -> String {
    let reply = connection.try_run("ACOR.APPLY k ID clock RESEND - CLEAR");
    let words: Vec<_> = reply["error"].as_str().unwrap().split(' ').collect();
    assert_eq!(words[0], "UNKNOWNID");
    format!("{}:{}", words[1], words[2])
}

/// Sends a CLEAR and then an ADD that a second CLEAR would erase. Returns the resend of the CLEAR.
fn clear_and_add(connection: &mut TestConnection) -> String {
    connection.run("ACOR.LOAD k fig");
    let time = read_server_time(connection);
    connection.run("ACOR.APPLY k ID one CLEAR ; ACOR.ADD k plum");
    format!("ACOR.APPLY k ID one RESEND {time} CLEAR")
}

#[track_caller]
fn assert_refused(connection: &mut TestConnection, resend: &str) {
    connection.assert_error(resend, "UNKNOWNID", "");
    assert_eq!(connection.run("ACOR.CONTAINS k plum"), 1);
}

#[test]
fn a_resend_to_the_same_server_is_applied_exactly_once() {
    for_each_server("", |_, connection| {
        let resend = clear_and_add(connection);
        assert_eq!(connection.run(&resend)[5], 1);
        assert_eq!(connection.run("ACOR.APPLY k ID one RESEND - CLEAR")[5], 1);
        assert_eq!(connection.run("ACOR.CONTAINS k plum"), 1);

        let first_attempt_lost = format!("ACOR.LOAD k ID two RESEND {} lime", read_server_time(connection));
        let summary = connection.run(&first_attempt_lost);
        assert_eq!(summary[1], 1);
        assert_eq!(connection.run(&format!("ACOR.REM k lime ; {first_attempt_lost}")), summary);
        assert_eq!(connection.run("ACOR.CONTAINS k lime"), 0);

        connection.assert_error("ACOR.APPLY k RESEND - CLEAR", "ERR ", "ID");
        connection.assert_error("ACOR.APPLY k ID three RESEND never CLEAR", "ERR ", "RESEND");
    });
}

#[test]
fn a_resend_after_a_restart_is_refused() {
    for_each_server("", |server, connection| {
        let resend = clear_and_add(connection);
        connection.run("SAVE");
        server.restart();
        assert_refused(&mut server.connect(), &resend);
    });
}

#[test]
fn a_resend_after_a_failover_is_refused_also_after_failing_back() {
    for_each_server("", |server, connection| {
        let replica = server.start_replica("");
        let mut replica_connection = replica.connect();
        let fail_over = |primary: &mut TestConnection| {
            primary.run("PUBLISH marker . ; WAIT 1 0 ; FAILOVER");
            wait_until("the roles have changed", || primary.get_info_field("master_link_status") == "up");
        };
        let resend = clear_and_add(connection);
        let old_primary_time = read_server_time(connection);
        fail_over(connection);
        assert_refused(&mut replica_connection, &resend);

        replica_connection.run("ACOR.APPLY k ID two CLEAR ; ACOR.ADD k plum");
        fail_over(&mut replica_connection);
        assert_refused(connection, &format!("ACOR.APPLY k ID two RESEND {old_primary_time} CLEAR"));
    });
}

#[test]
fn a_resend_after_a_slot_migration_is_refused() {
    for binary in ServerBinary::all() {
        let cluster = Cluster::start(&binary, 2, 0, &String::new);
        let (mut source, mut target) = (cluster.nodes[0].connect(), cluster.nodes[1].connect());
        let resend = clear_and_add(&mut source);
        let source_time = read_server_time(&mut source);
        cluster.move_slot("k", 0, 1);
        assert_refused(&mut target, &resend);

        target.run("ACOR.APPLY k ID two CLEAR ; ACOR.ADD k plum");
        cluster.move_slot_atomically("k", 1, 0);
        assert_refused(&mut source, &format!("ACOR.APPLY k ID two RESEND {source_time} CLEAR"));
    }
}

#[test]
fn a_resend_after_its_id_was_evicted_is_refused() {
    for_each_server("acor.max-working-bytes 64kb", |_, connection| {
        let resend = clear_and_add(connection);
        (0..1000).for_each(|id| connection.query(command!["ACOR.APPLY", "k", "ID", id, "ADD", "plum"]));
        assert!(connection.get_info_metric("acor_write_ids_evicted") > 0);
        assert_refused(connection, &resend);
    });
}
