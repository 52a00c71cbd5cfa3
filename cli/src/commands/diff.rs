use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use acor::{Options, Snapshot};
use anyhow::{Result, bail};

use super::entry_format::{format_entry, format_options};
use crate::list_file::{AttributeArguments, ListArguments, ListFile};
use crate::server::{Server, ServerArguments, fetch_snapshot};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dictionary; one that does not exist counts as empty
    key: String,
    /// The list, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    list: ListArguments,
    #[command(flatten)]
    attributes: AttributeArguments,
}

pub fn run(server: &ServerArguments, arguments: Arguments) -> Result<ExitCode> {
    let mut file = ListFile::read(&arguments.file, &arguments.list)?;
    let old =
        Server::connect(server)?.run_request(&arguments.key, async |words| match fetch_snapshot(words).await {
            Err(acor::Error::NoDictionary) => Ok(None),
            result => result.map(Some),
        })?;
    if let Some(options) = old.as_ref().map(Snapshot::options) {
        if ![Options::default(), options].contains(&file.options) {
            let (actual, requested) = (format_options(options), format_options(file.options));
            bail!("{}: the dictionary has the options {actual}, not {requested}", arguments.key);
        }
        file.options = options;
    }
    let new = Snapshot::from_list(&file.content, &file.build_load(arguments.attributes.into_attributes()));
    let new = new.map_err(|error| file.describe_error(error))?;

    let (mut output, mut added, mut updated, mut removed) = (BufWriter::new(io::stdout().lock()), 0, 0, 0);
    for entry in new.entries() {
        match old.as_ref().map_or(Ok(None), |old| old.get(&entry.keyword))? {
            Some(old_entry) if old_entry == entry => {}
            Some(old_entry) => {
                updated += 1;
                writeln!(output, "< {}\n> {}", format_entry(&old_entry), format_entry(&entry))?;
            }
            None => {
                added += 1;
                writeln!(output, "+ {}", format_entry(&entry))?;
            }
        }
    }
    for entry in old.iter().flat_map(Snapshot::entries) {
        if new.get(&entry.keyword)?.is_none() {
            removed += 1;
            writeln!(output, "- {}", format_entry(&entry))?;
        }
    }
    output.flush()?;
    writeln!(io::stderr(), "would add {added}, update {updated}, remove {removed}")?;
    Ok(ExitCode::from(u8::from(added + updated + removed > 0)))
}
