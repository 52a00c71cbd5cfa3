//! Every documented way to load the module survives CONFIG REWRITE, which Sentinel runs at each failover.

use std::fs;

use acor_tests::{SentinelGroup, Server, ServerBinary, module_path, project_dir, wait_until};
use serde_json::json;
use tempfile::NamedTempFile;

/// A copy of `module/acor.conf` that loads the module under test.
fn create_sample_config() -> NamedTempFile {
    let sample = fs::read_to_string(project_dir().join("module/acor.conf")).unwrap();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, sample.replace("/usr/local/lib/libacor_module.so", module_path().to_str().unwrap())).unwrap();
    file
}

#[track_caller]
fn assert_restarts_after_rewrite(mut server: Server) {
    server.connect().run("ACOR.LOAD k fig ; CONFIG SET acor.max-matches 7 ; SAVE");
    // The second round rewrites a file that already has a copy of the `loadmodule` line.
    for _ in 0..2 {
        server.connect().run("CONFIG REWRITE");
        server.restart();
        let mut connection = server.connect();
        assert_eq!(connection.run("ACOR.ADD k plum ; ACOR.FIND k figs"), json!(["fig"]));
        assert_eq!(connection.run("CONFIG GET acor.max-matches")[1], "7");
    }
}

#[test]
fn a_loadmodule_line_survives() {
    ServerBinary::all_including_old().iter().for_each(|binary| assert_restarts_after_rewrite(binary.start("")));
}

#[test]
fn the_included_sample_config_survives() {
    let sample = create_sample_config();
    for binary in ServerBinary::all_including_old() {
        assert_restarts_after_rewrite(binary.start_bare(&format!("include {}", sample.path().display())));
    }
}

#[test]
fn loadmodule_on_the_command_line_survives() {
    for binary in ServerBinary::all_including_old() {
        assert_restarts_after_rewrite(binary.start_with("", &["--loadmodule", module_path().to_str().unwrap()]));
    }
}

#[test]
fn module_load_survives_and_can_be_repeated() {
    for binary in ServerBinary::all_including_old() {
        let server = binary.start_bare("enable-module-command local");
        let (mut connection, module_load) = (server.connect(), format!("MODULE LOAD {}", module_path().display()));
        connection.run(&format!("{module_load} ; ACOR.LOAD other plum"));
        connection.try_run(&module_load);
        assert_eq!(connection.run("ACOR.FIND other plums"), json!(["plum"]));
        assert_restarts_after_rewrite(server);
    }
}

#[test]
fn both_nodes_restart_after_a_sentinel_failover() {
    let sample = create_sample_config();
    for binary in ServerBinary::all() {
        let config = format!("include {}", sample.path().display());
        let primary = binary.start_bare(&config);
        let replica = binary.start_bare(&format!("{config}\nreplicaof 127.0.0.1 {}", primary.port));
        assert_eq!(primary.connect().run("ACOR.LOAD k fig ; WAIT 1 0"), 1);
        let mut group = SentinelGroup::monitor([primary, replica]);
        group.fail_over();
        // The Sentinel closes client connections when it reconfigures a node, so poll the node's file.
        let config_path = group.nodes[0].resolve_path("server.conf");
        wait_until("the old primary is demoted", || fs::read_to_string(&config_path).unwrap().contains("replicaof"));
        group.sentinel.kill();
        for node in group.nodes.iter_mut().rev() {
            assert!(fs::read_to_string(node.resolve_path("server.conf")).unwrap().contains("CONFIG REWRITE"));
            wait_until("the node has saved", || node.connect().try_run("SAVE") == "OK");
            node.restart();
            assert_eq!(node.connect().run("ACOR.FIND k figs"), json!(["fig"]));
        }
    }
}
