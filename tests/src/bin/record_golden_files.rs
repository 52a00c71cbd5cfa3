//! Records the golden files of a stored format: `record_golden_files tests/data/format-N`.
//!
//! It runs the directory's `commands.txt` on the module in `ACOR_MODULE`. The commands before the blank line reach a
//! replica in the RDB of its full sync, and the others in the replication stream.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use acor_tests::{Server, ServerBinary, command, wait_until};
use anyhow::{Context, Result, ensure};

/// The last command of the replication stream sets this key.
const END_KEY: &str = "end-of-stream";

fn main() -> Result<()> {
    let directory = PathBuf::from(std::env::args_os().nth(1).context("usage: record_golden_files DIRECTORY")?);
    ensure!(!directory.join("expected.json").exists(), "{} is already recorded", directory.display());
    let commands = fs::read_to_string(directory.join("commands.txt"))?;
    let (before_sync, after_sync) = commands.split_once("\n\n").context("commands.txt has no blank line")?;
    let server = ServerBinary::first().start("appendonly yes\naof-use-rdb-preamble no\nrepl-diskless-sync no");
    let mut connection = server.connect();

    run_commands(&server, before_sync)?;
    let mut replica = BufReader::new(TcpStream::connect(("127.0.0.1", server.port))?);
    replica.get_mut().write_all(b"PSYNC ? -1\r\n")?;
    wait_until("the full sync has ended", || connection.get_info_field("slave0").contains("state=online"));
    run_commands(&server, after_sync)?;
    fs::copy(server.resolve_path("appendonlydir/appendonly.aof.1.incr.aof"), directory.join("incremental.aof"))?;

    let dictionaries = connection.get_all_dictionaries();
    let mut restore_commands = Vec::new();
    for key in dictionaries.keys() {
        let payload: Vec<u8> = connection.query(command!["DUMP", key]);
        restore_commands.extend(command!["RESTORE", key, 0, payload].get_packed_command());
    }
    fs::write(directory.join("restore.resp"), restore_commands)?;

    connection.run("SAVE");
    connection.rewrite_aof();
    fs::copy(server.resolve_path("dump.rdb"), directory.join("dump.rdb"))?;
    fs::copy(server.resolve_path("appendonlydir/appendonly.aof.2.base.aof"), directory.join("rewritten.aof"))?;

    connection.run(&format!("SET {END_KEY} 1"));
    let mut stream = Vec::new();
    while !stream.ends_with(format!("{END_KEY}\r\n$1\r\n1\r\n").as_bytes()) {
        ensure!(replica.read_until(b'\n', &mut stream)? > 0, "the replication stream ended before {END_KEY}");
    }
    fs::write(directory.join("replication.resp"), stream)?;
    Ok(fs::write(directory.join("expected.json"), serde_json::to_string_pretty(&dictionaries)? + "\n")?)
}

/// Runs the commands through redis-cli, which decodes their escape sequences.
fn run_commands(server: &Server, commands: &str) -> Result<()> {
    let input_path = server.resolve_path("commands.txt");
    fs::write(&input_path, commands)?;
    let output = server.create_cli_command().arg("--json").stdin(fs::File::open(input_path)?).output()?;
    let replies = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success() && !replies.contains("error:"), "a command failed:\n{replies}");
    Ok(())
}
