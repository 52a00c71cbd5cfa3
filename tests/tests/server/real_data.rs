//! A full-size dictionary, through redis-cli and against the oracle.

use std::fs::{self, File};
use std::path::Path;

use acor_engine::Query;
use acor_oracle::Oracle;
use acor_tests::{Server, word, word_list};

use crate::support::for_each_server;

fn run_cli(server: &Server, arguments: &str, input: &Path) -> Vec<u8> {
    server
        .create_cli_command()
        .arg("-x")
        .args(arguments.split(' '))
        .stdin(File::open(input).unwrap())
        .output()
        .unwrap()
        .stdout
}

/// Uses the 963k place names that `scripts/test --all-servers` fetches, or else as many generated words.
#[test]
fn a_million_keywords_through_redis_cli_give_the_oracles_matches() {
    let dir = tempfile::tempdir().unwrap();
    let (keys, text) = (dir.path().join("keys"), dir.path().join("text"));
    match std::env::var_os("ACOR_PLACES").as_ref().map(Path::new) {
        Some(places) => {
            fs::copy(places.with_extension("keys"), &keys).unwrap();
            fs::write(&text, &fs::read(places.with_extension("text")).unwrap()[..200_000]).unwrap();
        }
        None => {
            fs::write(&keys, word_list(0..963_000)).unwrap();
            fs::write(&text, (0..20_000).map(|n| word(n * 97).to_uppercase()).collect::<String>()).unwrap();
        }
    }
    let mut oracle = Oracle::new(Default::default());
    fs::read_to_string(&keys).unwrap().lines().for_each(|keyword| oracle.add(keyword.as_bytes()).unwrap());
    let matches = oracle.find(&fs::read(&text).unwrap(), &Query::default());
    let expected: Vec<u8> = matches.iter().flat_map(|(keyword, ..)| [keyword, &b"\n"[..]].concat()).collect();
    assert!(matches.len() > 5000);

    for_each_server("", |server, connection| {
        run_cli(server, "ACOR.LOAD places", &keys);
        assert_eq!(connection.run("SAVE ; ACOR.CARD places"), oracle.entries.len());
        assert!(run_cli(server, "ACOR.FIND places", &text) == expected);
        server.restart();
        assert!(run_cli(server, "ACOR.FIND places", &text) == expected);
    });
}
