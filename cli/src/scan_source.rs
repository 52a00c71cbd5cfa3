//! The dictionaries that `find` and `mask` scan with: live replicas, or list files.

use std::path::PathBuf;
use std::time::Duration;

use acor::{Attributes, Filter, Group, Ignore, Options, Replica, ReplicaConfig, Snapshot, Text};
use anyhow::{Context, Result, anyhow, bail};

use crate::list_file::{ListArguments, ListFile};
use crate::server::{Server, ServerArguments};

#[derive(clap::Args)]
#[command(mut_group("list_arguments", |group| group.requires("list")))]
pub struct ScanArguments {
    /// The dictionary; omit it with --list
    #[arg(required_unless_present = "list")]
    key: Option<PathBuf>,
    /// The text [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take the keywords from this file, with no server; repeatable
    #[arg(long, value_name = "FILE")]
    list: Vec<PathBuf>,
    /// Scan with this dictionary too, whose exceptions apply to all; repeatable
    #[arg(long, value_name = "KEY")]
    also: Vec<String>,
    /// Match only whole words
    #[arg(long, short, alias = "wholeword")]
    whole_word: bool,
    /// Match only at the start of a word
    #[arg(long, alias = "wordstart")]
    word_start: bool,
    /// Match only at the end of a word
    #[arg(long, alias = "wordend")]
    word_end: bool,
    /// Match only entries with this tag; repeatable
    #[arg(long)]
    tag: Vec<String>,
    /// Stop if the server has not validated the dictionary for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    max_staleness: u64,
    #[command(flatten)]
    list_arguments: ListArguments,
}

impl ScanArguments {
    pub fn build_filter(&self) -> Filter {
        let mut filter = self.tag.iter().fold(Filter::default(), |filter, tag| filter.tag(tag.as_str()));
        (filter.whole_word, filter.word_start, filter.word_end) = (self.whole_word, self.word_start, self.word_end);
        filter
    }

    pub fn get_input_paths(&self) -> Vec<PathBuf> {
        let first_file = self.key.iter().filter(|_| !self.list.is_empty());
        let paths: Vec<_> = first_file.chain(&self.files).cloned().collect();
        if paths.is_empty() { vec!["-".into()] } else { paths }
    }
}

struct Member {
    /// The key or the file name.
    name: String,
    /// `None` for a list file.
    replica: Option<Replica>,
    snapshot: Snapshot,
}

pub struct ScanSource(Vec<Member>);

impl ScanSource {
    pub fn open(server: &ServerArguments, arguments: &ScanArguments) -> Result<Self> {
        let stdin_count = arguments.list.iter().filter(|path| *path == "-").count();
        if stdin_count > 0 && arguments.get_input_paths().iter().any(|path| path == "-") {
            bail!("standard input cannot be both the list and the text");
        }
        let mut members = Vec::new();
        for path in &arguments.list {
            let file = ListFile::read(path, &arguments.list_arguments)?;
            let snapshot = Snapshot::from_list(&file.content, &file.build_load(Attributes::default()));
            members.push(Member {
                snapshot: snapshot.map_err(|error| file.describe_error(error))?,
                name: file.name,
                replica: None,
            });
        }
        let main_key = arguments.key.iter().filter(|_| arguments.list.is_empty());
        let main_key = main_key.map(|key| key.to_str().context("KEY is not valid UTF-8"));
        let keys = main_key.chain(arguments.also.iter().map(|key| Ok(key.as_str()))).collect::<Result<Vec<_>>>()?;
        if !keys.is_empty() {
            let server = Server::connect(server)?;
            let config = ReplicaConfig::default().max_staleness(Duration::from_secs(arguments.max_staleness));
            for key in keys {
                let replica = server.create_replica(key, config)?;
                members.push(Member {
                    name: key.into(),
                    snapshot: replica.last_good_snapshot().0,
                    replica: Some(replica),
                });
            }
        }
        members.iter().try_for_each(Member::check_single_line_keywords)?;
        Ok(Self(members))
    }

    /// The current versions. Call it after reading a block, since the read may have waited.
    pub fn get_snapshots(&mut self) -> Result<Group<Snapshot>> {
        for member in &mut self.0 {
            let Some(replica) = &member.replica else { continue };
            let snapshot = replica.blocking_snapshot().map_err(|error| anyhow!("{}: {error}", member.name))?;
            let previous = std::mem::replace(&mut member.snapshot, snapshot);
            if previous.version() != member.snapshot.version() {
                member.check_single_line_keywords()?;
            }
        }
        Ok(self.0[0].snapshot.also(self.0[1..].iter().map(|member| &member.snapshot)))
    }

    pub fn get_names(&self) -> Vec<Text> {
        self.0.iter().map(|member| member.name.as_str().into()).collect()
    }

    /// Whether every dictionary matches text, not raw bytes.
    pub fn is_text(&self) -> bool {
        self.0.iter().all(|member| member.snapshot.options() != Options::Binary)
    }
}

impl Member {
    /// Such a keyword could never match, so text that contains it would pass unnoticed.
    fn check_single_line_keywords(&self) -> Result<()> {
        if !self.snapshot.options().ignored().contains(Ignore::SPACING)
            && let Some(entry) =
                self.snapshot.entries().find(|entry| entry.keyword.contains(&b'\n') && !entry.attributes.allow)
        {
            // The keyword may be a secret, so the error does not quote it.
            bail!(
                "{}: a keyword of {} bytes contains a line break, and this program scans line by line",
                self.name,
                entry.keyword.len()
            );
        }
        Ok(())
    }
}

/// Splits whole lines into the texts to scan, so that no match spans two lines.
///
/// Unless an option lets a line break stand for other characters, they are one text, which is faster.
pub fn split_texts<'a>(snapshots: &Group<Snapshot>, lines: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let line_spanning = Ignore::SPACING | Ignore::SEPARATORS;
    let is_split = snapshots.members().iter().any(|snapshot| snapshot.options().ignored().intersects(line_spanning));
    let mut rest = lines;
    std::iter::from_fn(move || {
        let line_feed = is_split.then(|| memchr::memchr(b'\n', rest)).flatten();
        rest.split_off(..line_feed.map_or(rest.len(), |index| index + 1)).filter(|text| !text.is_empty())
    })
}
