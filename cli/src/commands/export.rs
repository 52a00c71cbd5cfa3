use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use acor::Options;
use acor_engine::list::ListWriter;
use anyhow::Result;

use super::entry_format::format_options;
use crate::server::{Server, ServerArguments, fetch_snapshot};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dictionary
    key: String,
    /// The file format
    #[arg(long, ignore_case = true, default_value = "json")]
    format: ExportFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ExportFormat {
    /// Includes the dictionary's options
    Json,
    /// For spreadsheets; no cell is a formula
    Csv,
}

pub fn run(server: &ServerArguments, Arguments { key, format }: Arguments) -> Result<ExitCode> {
    let snapshot = Server::connect(server)?.run_request(&key, fetch_snapshot)?;
    let (mut output, options) = (BufWriter::new(io::stdout().lock()), snapshot.options());
    // The options are part of the version. With the defaults, the export is a plain list that ACOR.LOAD reads too.
    let has_envelope = (options != Options::default() || snapshot.count() == 0) && format == ExportFormat::Json;
    if has_envelope {
        write!(output, "{{\"options\":{},\"entries\":", serde_json::to_string(&options.tokens())?)?;
    } else if options != Options::default() {
        writeln!(io::stderr(), "acor: CSV does not record the dictionary's options: {}", format_options(options))?;
    }
    let mut writer = match format {
        ExportFormat::Json => ListWriter::json(&mut output)?,
        ExportFormat::Csv => ListWriter::csv(&mut output)?,
    };
    snapshot.entries().try_for_each(|entry| writer.write_entry(&entry.keyword, &entry.attributes))?;
    writer.finish()?;
    if has_envelope {
        writeln!(output, "}}")?;
    }
    output.flush()?;
    Ok(ExitCode::SUCCESS)
}
