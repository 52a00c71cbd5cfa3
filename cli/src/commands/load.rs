use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use acor::Options;
use acor_engine::list::read_list;
use anyhow::Result;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::entry_format::format_entry;
use crate::escape::escape_controls;
use crate::list_file::{AttributeArguments, ListArguments, ListFile};
use crate::server::{Server, ServerArguments};

/// A smaller list loads before a progress indicator could be read.
const MIN_BYTES_FOR_PROGRESS: usize = 1 << 20;
const SPINNER_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Arguments {
    /// The dictionary, which is created if it does not exist
    key: String,
    /// The list, or - for standard input
    file: PathBuf,
    /// Remove the entries that are not in the list, in the same step
    #[arg(long)]
    replace: bool,
    /// Change nothing; show the summary and a sample of the entries
    #[arg(long, alias = "dryrun", conflicts_with = "id")]
    dry_run: bool,
    /// A write ID; repeating the load with it within a minute changes nothing
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    list: ListArguments,
    #[command(flatten)]
    attributes: AttributeArguments,
}

pub fn run(server: &ServerArguments, arguments: Arguments) -> Result<ExitCode> {
    let (file, key) = (ListFile::read(&arguments.file, &arguments.list)?, &arguments.key);
    let mut load = file.build_load(arguments.attributes.into_attributes());
    if arguments.replace {
        load = load.replace();
    }
    if let Some(id) = arguments.id {
        load = load.id(id);
    }
    let server = Server::connect(server)?;
    if file.is_empty_export && !arguments.dry_run {
        let removed = server.run_request(key, async |words| {
            words.create(file.options).await?;
            if arguments.replace { words.clear().await } else { Ok(0) }
        })?;
        writeln!(io::stdout(), "{}: added 0, updated 0, removed {removed}", escape_controls(key.as_bytes()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let progress = start_progress(file.content.len())?;

    // Parsing here reports what was read and skipped, and rejects a malformed list before it is sent.
    let existing_options = server.run_request(key, async |words| Ok(words.info().await?.map(|info| info.options)))?;
    let (is_binary, mut row_count) = (existing_options.unwrap_or(file.options) == Options::Binary, 0);
    let report = read_list(&file.content, &file.list_options, is_binary, |_| {
        row_count += 1;
        Ok(())
    });
    let report = report.map_err(|error| file.describe_error(error))?;

    progress.set_message(format!("loading {row_count} rows ({})", HumanBytes(file.content.len() as u64)));
    let result = server.run_request(key, async |words| {
        let result = if arguments.dry_run {
            words.preview_load(&file.content, &load).await.map(|preview| (preview.summary, preview.sample))
        } else {
            words.load_with(&file.content, &load).await.map(|summary| (summary, Vec::new()))
        };
        // The list is at fault for these, not the key.
        if matches!(result, Err(acor::Error::Invalid(_))) { Ok(result) } else { result.map(Ok) }
    });
    let (summary, sample) = result?.map_err(|error| file.describe_error(error))?;
    progress.finish_and_clear();

    let (mut output, format) = (io::stdout().lock(), report.format.token().to_lowercase());
    let (name, key) = (escape_controls(file.name.as_bytes()), escape_controls(key.as_bytes()));
    writeln!(output, "{name}: format {format}, rows read {row_count}, lines skipped {}", report.skipped_lines)?;
    sample.iter().try_for_each(|entry| writeln!(output, "  {}", format_entry(entry)))?;
    let (acor::Summary { added, updated, removed, .. }, version) =
        (&summary, escape_controls(summary.version.as_bytes()));
    let label = if arguments.dry_run { " (dry run)" } else { "" };
    writeln!(output, "{key}{label}: added {added}, updated {updated}, removed {removed}, version {version}")?;
    Ok(ExitCode::SUCCESS)
}

/// A load is one atomic command, so the indicator shows its phase and the elapsed time, not a fraction.
fn start_progress(list_bytes: usize) -> Result<ProgressBar> {
    if list_bytes < MIN_BYTES_FOR_PROGRESS {
        return Ok(ProgressBar::hidden());
    }
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}")?;
    let progress = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    progress.set_message(format!("checking {}", HumanBytes(list_bytes as u64)));
    progress.enable_steady_tick(SPINNER_INTERVAL);
    Ok(progress)
}
