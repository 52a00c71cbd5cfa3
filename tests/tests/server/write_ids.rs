//! Idempotent writes.

use acor_tests::command;

use crate::support::{SLOW_LOAD_WORD_COUNT, for_each_server, for_each_server_with_workers, start_slow_load};

#[test]
fn a_resend_gets_the_first_reply_and_changes_nothing() {
    for_each_server("", |_, connection| {
        let version = connection.run("ACOR.CREATE k ; ACOR.VERSION k");
        let write = format!("ACOR.APPLY k ID one IFVERSION {version} ADD fig");
        let first = connection.run(&write);
        connection.run("ACOR.REM k fig ; ACOR.ADD k plum");
        assert_eq!(connection.run(&write), first);
        assert_eq!(connection.run("ACOR.CONTAINS k fig"), 0);
        connection.assert_error("ACOR.APPLY k ID one ADD pear", "ERR", "other arguments");

        let loaded = connection.run("ACOR.LOAD other ID one fig");
        assert_eq!(connection.run("DEL other ; ACOR.LOAD other ID one fig"), loaded);
        assert_eq!(connection.run("EXISTS other"), 0);
        assert_eq!(connection.run("SELECT 1 ; ACOR.LOAD other ID one fig ; EXISTS other"), 1);
    });
}

#[test]
fn a_failed_write_does_not_consume_its_id() {
    for_each_server("", |_, connection| {
        connection.assert_error("ACOR.APPLY k ID one ADD fig", "NODICT", "");
        assert_eq!(connection.run("ACOR.CREATE k ; ACOR.APPLY k ID one ADD plum")[1], 1);
        connection.assert_error(command!["ACOR.APPLY", "k", "ID", "x".repeat(65), "CLEAR"], "ERR", "ID");
    });
}

#[test]
fn a_resend_of_a_write_in_flight_shares_its_reply() {
    for_each_server_with_workers("", |server, connection| {
        let mut first = start_slow_load(server, "k ID one");
        connection.assert_error("ACOR.LOAD k ID one fig", "ERR", "other arguments");
        let mut second = start_slow_load(server, "k ID one");
        let reply = first.receive();
        assert_eq!(reply[1], SLOW_LOAD_WORD_COUNT);
        assert_eq!(second.receive(), reply);
    });
}
