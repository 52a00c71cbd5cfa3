//! The `acor` program, a thin layer over the `acor` crate.

// The layers. Each imports only those above it.
mod escape;
mod line_reader;
mod list_file;
mod server;

mod scan_source;

mod commands;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{diff, export, find, info, load, mask};
use crate::escape::report_error;
use crate::server::ServerArguments;

/// Load, export and compare keyword lists in Redis or Valkey, and find or mask their keywords in text.
#[derive(Parser)]
#[command(name = "acor", version)]
struct Arguments {
    #[command(flatten)]
    server: ServerArguments,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Load a list file into a dictionary
    Load(load::Arguments),
    /// Write one version of a dictionary to standard output
    Export(export::Arguments),
    /// Show what `load --replace` would add, change and remove; exit with 1 if there is a difference
    Diff(diff::Arguments),
    /// Print the lines that contain a keyword; exit with 1 if there is none
    Find(find::Arguments),
    /// Copy text to standard output with its keywords masked
    Mask(mask::Arguments),
    /// Show a dictionary's options, size and version
    Info(info::Arguments),
}

fn main() -> ExitCode {
    let Arguments { server, command } = Arguments::parse();
    let result = match command {
        Command::Load(arguments) => load::run(&server, arguments),
        Command::Export(arguments) => export::run(&server, arguments),
        Command::Diff(arguments) => diff::run(&server, arguments),
        Command::Find(arguments) => find::run(&server, arguments),
        Command::Mask(arguments) => mask::run(&server, arguments),
        Command::Info(arguments) => info::run(&server, arguments),
    };
    result.unwrap_or_else(|error| {
        // The reader of a pipe, such as `head`, has all that it needs.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        report_error(&error)
    })
}
