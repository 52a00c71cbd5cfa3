use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::entry_format::format_options;
use crate::escape::escape_controls;
use crate::server::{Server, ServerArguments};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dictionary
    key: String,
}

pub fn run(server: &ServerArguments, Arguments { key }: Arguments) -> Result<ExitCode> {
    let info = Server::connect(server)?
        .run_request(&key, async |words| words.info().await?.ok_or(acor::Error::NoDictionary))?;
    for (name, value) in [
        ("entries", info.entries.to_string()),
        ("options", format_options(info.options)),
        ("version", info.version),
        ("memory-bytes", info.memory_bytes.to_string()),
        ("compiled-as", info.compiled_as),
        ("pending-changes", info.pending_changes.to_string()),
    ] {
        writeln!(io::stdout(), "{name:<16} {}", escape_controls(value.as_bytes()))?;
    }
    Ok(ExitCode::SUCCESS)
}
