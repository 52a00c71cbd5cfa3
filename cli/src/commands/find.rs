use std::num::NonZeroUsize;
use std::process::ExitCode;

use acor::Query;
use anyhow::Result;

use super::match_printer::{MatchPrinter, OutputArguments};
use crate::escape::report_error;
use crate::line_reader::{Block, LineReader};
use crate::scan_source::{ScanArguments, ScanSource, split_texts};
use crate::server::ServerArguments;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    output: OutputArguments,
    /// Report only the leftmost-longest matches that do not overlap
    #[arg(long)]
    longest: bool,
    #[command(flatten)]
    scan: ScanArguments,
}

pub fn run(server: &ServerArguments, arguments: Arguments) -> Result<ExitCode> {
    let (mut query, paths) = (Query::from(arguments.scan.build_filter()), arguments.scan.get_input_paths());
    query.longest = arguments.longest;
    let (mut source, mut error_code) = (ScanSource::open(server, &arguments.scan)?, None);
    let mut printer = MatchPrinter::new(arguments.output, paths.len() > 1, source.get_names());
    for path in paths {
        // As in grep, a file that cannot be read does not keep the others from being searched.
        let reader = LineReader::open(&path, source.is_text());
        match reader.and_then(
            |reader| if path.is_dir() { anyhow::bail!("{}: is a directory", reader.name) } else { Ok(reader) },
        ) {
            Ok(reader) => search_file(reader, &mut source, &query, &mut printer)?,
            Err(error) => error_code = Some(report_error(&error)),
        }
    }
    let is_found = printer.finish()?;
    Ok(error_code.unwrap_or(ExitCode::from(u8::from(!is_found))))
}

fn search_file(
    mut reader: LineReader,
    source: &mut ScanSource,
    query: &Query,
    printer: &mut MatchPrinter,
) -> Result<()> {
    printer.start_file(&reader.name);
    while !printer.is_finished()
        && let Some(block) = reader.next_block()?
    {
        let snapshots = source.get_snapshots()?;
        if let Block::Lines(lines) = block {
            for text in split_texts(&snapshots, lines) {
                // This method, unlike `find`, does not collect the matches.
                snapshots
                    .find_on_threads(text, query, NonZeroUsize::MIN, |found| printer.add_match(Some(text), found))?;
                printer.end_text(Some(text));
            }
        } else {
            let mut stream = snapshots.match_stream(query)?;
            while let Some(chunk) = reader.next_line_chunk()? {
                // The line keeps its version, but must not outlast the dictionary or its freshness.
                source.get_snapshots()?;
                stream.push(chunk, |found| printer.add_match(None, found))?;
                printer.flush()?;
            }
            stream.finish(|found| printer.add_match(None, found))?;
            printer.end_text(None);
        }
        printer.flush()?;
    }
    Ok(())
}
