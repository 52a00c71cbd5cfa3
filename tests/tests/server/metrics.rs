//! The `acor` section of INFO, and the manual's tables of fields and settings.

use std::collections::BTreeSet;
use std::fs;

use acor_tests::{TestConnection, command, project_dir};

use crate::support::{for_each_server, for_each_server_with_workers};

fn get_scan_counters(connection: &mut TestConnection) -> [usize; 3] {
    ["acor_scans", "acor_bytes_scanned", "acor_matches"].map(|field| connection.get_info_metric(field))
}

#[test]
fn scans_bytes_and_matches_are_counted_once() {
    let (large_text, value) = ("fig ".repeat(50_000), "v".repeat(60_000));
    for_each_server_with_workers("", |_, connection| {
        connection.query::<()>(command!["ACOR.LOAD", "k", format!("fig\nx\t{value}")]);
        connection.run("ACOR.LOAD other plum");
        for (command, expected) in [
            (command!["ACOR.FIND", "k", "fig fig"], [1, 7, 2]),
            (command!["ACOR.FIND", "k", "fig plum", "ALSO", "other", "PACKED"], [1, 8, 2]),
            (command!["ACOR.MFIND", "k", "TEXTS", "fig", "none"], [2, 7, 1]),
            (command!["ACOR.CONTAINS", "k", "fig fig"], [1, 7, 1]),
            (command!["ACOR.MASK", "k", "fig fig"], [1, 7, 2]),
            (command!["ACOR.FIND", "k", large_text], [1, 200_000, 50_000]),
            // This one starts on the main thread and restarts on a worker.
            (command!["ACOR.FIND", "k", "x".repeat(100), "WITHVALUES"], [1, 100, 100]),
            (command!["ACOR.FIND", "absent", "fig"], [0, 0, 0]),
            (command!["ACOR.GET", "k", "fig"], [0, 0, 0]),
        ] {
            let before = get_scan_counters(connection);
            connection.call(command);
            let after = get_scan_counters(connection);
            assert_eq!([0, 1, 2].map(|index| after[index] - before[index]), expected);
        }
    });
}

#[test]
fn the_manual_lists_every_info_field_and_setting() {
    let manual = fs::read_to_string(project_dir().join("docs/operations.md")).unwrap();
    let find_documented_names = |prefix| -> BTreeSet<_> {
        let first_cells = manual.lines().filter_map(|line| line.split('|').nth(1));
        first_cells.flat_map(|cell| cell.split('`')).filter(|name| name.starts_with(prefix)).collect()
    };
    let sample_config = fs::read_to_string(project_dir().join("module/acor.conf")).unwrap();
    for_each_server("", |_, connection| {
        let info: String = connection.query(command!["INFO", "acor"]);
        let fields: BTreeSet<_> = info.lines().filter_map(|line| Some(line.split_once(':')?.0)).collect();
        assert_eq!(fields, find_documented_names("acor_"));
        let settings: Vec<(String, String)> = connection.query(command!["CONFIG", "GET", "acor.*"]);
        let settings: BTreeSet<_> = settings.iter().map(|(name, _)| name.as_str()).collect();
        assert_eq!(settings, find_documented_names("acor."));
        settings.iter().for_each(|name| assert!(sample_config.contains(name), "acor.conf lacks {name}"));
    });
}
