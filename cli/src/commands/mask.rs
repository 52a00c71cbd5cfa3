use std::io::{self, Write};
use std::process::ExitCode;

use acor::{Mask, Rewrite};
use anyhow::Result;

use crate::line_reader::{Block, LineReader};
use crate::scan_source::{ScanArguments, ScanSource, split_texts};
use crate::server::ServerArguments;

#[derive(clap::Args)]
pub struct Arguments {
    /// Replace each matched character by this one
    #[arg(long = "char", default_value = "*")]
    character: char,
    /// Replace each run of overlapping matches by this string
    #[arg(long = "with", value_name = "STRING", conflicts_with = "character")]
    replacement: Option<String>,
    /// Replace the matches that have TAG by STRING; repeatable
    #[arg(long, alias = "tagmask", num_args = 2, value_names = ["TAG", "STRING"])]
    tag_mask: Vec<String>,
    #[command(flatten)]
    scan: ScanArguments,
}

impl Arguments {
    fn build_rewrite(&self) -> Rewrite {
        let default = match &self.replacement {
            Some(replacement) => Mask::With(replacement.as_str().into()),
            None => Mask::Char(self.character.to_string().into()),
        };
        let pairs = self.tag_mask.as_chunks().0.iter();
        let tag_masks: Vec<_> = pairs.map(|[tag, mask]| (tag.as_str().into(), mask.as_str().into())).collect();
        if tag_masks.is_empty() { default.into() } else { Rewrite::MaskByTag { tag_masks, default } }
    }
}

pub fn run(server: &ServerArguments, arguments: Arguments) -> Result<ExitCode> {
    let (filter, rewrite) = (arguments.scan.build_filter(), arguments.build_rewrite());
    let (mut source, mut output) =
        (ScanSource::open(server, &arguments.scan)?, io::BufWriter::new(io::stdout().lock()));
    for path in arguments.scan.get_input_paths() {
        let mut reader = LineReader::open(&path, source.is_text())?;
        while let Some(block) = reader.next_block()? {
            let snapshots = source.get_snapshots()?;
            if let Block::Lines(lines) = block {
                for text in split_texts(&snapshots, lines) {
                    output.write_all(&snapshots.rewrite(text, &filter, &rewrite)?)?;
                }
            } else {
                let (mut stream, mut masked) = (snapshots.rewrite_stream(&filter, &rewrite)?, Vec::new());
                while let Some(chunk) = reader.next_line_chunk()? {
                    // The line keeps its version, but must not outlast the dictionary or its freshness.
                    source.get_snapshots()?;
                    stream.push(chunk, &mut masked)?;
                    output.write_all(&masked)?;
                    masked.clear();
                }
                stream.finish(&mut masked)?;
                output.write_all(&masked)?;
            }
            output.flush()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
