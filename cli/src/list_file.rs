//! A list file, and the options that say how to read it. They are ACOR.LOAD's arguments, in lower case.

use std::io::Read;
use std::path::Path;

use acor::{Attributes, Column, Ignore, ListFormat, ListOptions, Load, OnDuplicate, Options};
use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::line_reader::open_input;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading a list")]
#[group(id = "list_arguments")]
pub struct ListArguments {
    /// lines, tsv, csv, cells, json or hosts [default: detected; an ambiguous list is an error]
    #[arg(long, value_parser = parse_format)]
    format: Option<ListFormat>,
    /// The cell delimiter of csv or cells [default: ,]
    #[arg(long, value_name = "STRING")]
    delimiter: Option<String>,
    /// Take the keyword, value or tags from this column, given by number or by header name
    #[arg(long, num_args = 2, value_names = ["FIELD", "COLUMN"])]
    column: Vec<String>,
    /// Which of two conflicting lines with one keyword to keep [default: an error]
    #[arg(long, alias = "onduplicate", ignore_case = true, value_name = "LINE")]
    on_duplicate: Option<DuplicatePolicy>,
    /// Read `word` as a whole word, `word*` as a prefix, `*word` as a suffix and `*word*` as anywhere
    #[arg(long)]
    wildcards: bool,
    /// Distinguish upper and lower case
    #[arg(long, alias = "casesensitive")]
    case_sensitive: bool,
    /// Compare raw bytes
    #[arg(long, conflicts_with_all = ["case_sensitive", "ignore"])]
    binary: bool,
    /// Differences that do not prevent a match, such as accents, width, invisible, spacing or obfuscation
    #[arg(long, value_delimiter = ',', value_parser = parse_ignore, value_name = "NAME")]
    ignore: Vec<Ignore>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DuplicatePolicy {
    First,
    Last,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Attributes for every entry")]
pub struct AttributeArguments {
    /// The value of entries whose line has none
    #[arg(long)]
    value: Option<String>,
    /// Add this tag
    #[arg(long)]
    tag: Vec<String>,
    /// Match only whole words
    #[arg(long, short, alias = "wholeword")]
    whole_word: bool,
    /// Match only at the start of a word
    #[arg(long, alias = "wordstart")]
    word_start: bool,
    /// Match only at the end of a word
    #[arg(long, alias = "wordend")]
    word_end: bool,
    /// Match only as a host name or a subdomain of it
    #[arg(long)]
    hostname: bool,
    /// Match only as spelled
    #[arg(long)]
    exact: bool,
    /// Make the entries exceptions, which hide the matches inside them
    #[arg(long)]
    allow: bool,
}

impl AttributeArguments {
    pub fn into_attributes(self) -> Attributes {
        let mut attributes = Attributes::default();
        attributes.value = self.value.map(String::into_bytes);
        attributes.tags = self.tag.into_iter().map(String::into_bytes).collect();
        attributes.whole_word = self.whole_word;
        (attributes.word_start, attributes.word_end) = (self.word_start, self.word_end);
        (attributes.hostname, attributes.exact, attributes.allow) = (self.hostname, self.exact, self.allow);
        attributes
    }
}

fn parse_format(name: &str) -> Result<ListFormat> {
    let names = ListFormat::ALL.iter().map(|format| format.token().to_lowercase()).collect::<Vec<_>>();
    ListFormat::from_token(name.as_bytes()).with_context(|| format!("expected one of {}", names.join(", ")))
}

fn parse_ignore(name: &str) -> Result<Ignore> {
    let names: Vec<_> = Ignore::choices().map(|(name, _)| name.to_lowercase()).collect();
    Ignore::from_name(&name.to_uppercase()).with_context(|| format!("expected one of {}", names.join(", ")))
}

/// What `acor export` writes for a dictionary that is empty or does not have the default options.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExportEnvelope<'a> {
    options: Vec<String>,
    #[serde(borrow)]
    entries: &'a RawValue,
}

/// The inverse of `Options::tokens`.
fn parse_option_tokens(tokens: &[String]) -> Result<Options> {
    let ignore = tokens.iter().filter_map(|token| Ignore::from_name(token)).collect();
    let candidates = [Options::CaseInsensitive(ignore), Options::CaseSensitive(ignore), Options::Binary];
    candidates
        .into_iter()
        .find(|options| options.tokens() == tokens)
        .with_context(|| format!("unknown options {tokens:?}"))
}

pub struct ListFile {
    pub name: String,
    pub content: Vec<u8>,
    pub list_options: ListOptions,
    /// From the arguments or from an export. The defaults stand for those of an existing dictionary.
    pub options: Options,
    /// ACOR.LOAD refuses a list with no entry, since that is usually a failed download. An export is deliberate.
    pub is_empty_export: bool,
}

impl ListFile {
    pub fn read(path: &Path, arguments: &ListArguments) -> Result<Self> {
        let (name, mut content) = (path.display().to_string(), Vec::new());
        open_input(path)?.read_to_end(&mut content).with_context(|| name.clone())?;
        let (mut list_options, mut options) = (arguments.build_list_options()?, arguments.build_options());
        let may_be_export = matches!(arguments.format, None | Some(ListFormat::Json));
        let mut is_empty_export = false;
        if may_be_export && let Ok(export) = serde_json::from_slice::<ExportEnvelope<'_>>(&content) {
            if options == Options::default() {
                options = parse_option_tokens(&export.options).with_context(|| name.clone())?;
            }
            list_options = list_options.format(ListFormat::Json);
            is_empty_export = serde_json::from_str::<[(); 0]>(export.entries.get()).is_ok();
            content = export.entries.get().into();
        }
        Ok(Self { name, content, list_options, options, is_empty_export })
    }

    pub fn build_load(&self, attributes: Attributes) -> Load {
        Load::default().options(self.options).list_options(self.list_options.clone()).attributes(attributes)
    }

    /// Names the file in an error about its content, and translates the arguments that the error suggests.
    pub fn describe_error(&self, error: impl ToString) -> anyhow::Error {
        let mut message = error.to_string();
        for (token, option) in [
            ("FORMAT ", "--format "),
            ("DELIMITER ", "--delimiter "),
            ("COLUMN ", "--column "),
            ("ONDUPLICATE ", "--on-duplicate "),
        ] {
            message = message.replace(token, option);
        }
        anyhow!("{}: {message}", self.name)
    }
}

impl ListArguments {
    fn build_options(&self) -> Options {
        let ignore = self.ignore.iter().copied().collect();
        match (self.binary, self.case_sensitive) {
            (true, _) => Options::Binary,
            (_, true) => Options::CaseSensitive(ignore),
            _ => Options::CaseInsensitive(ignore),
        }
    }

    fn build_list_options(&self) -> Result<ListOptions> {
        let mut options = ListOptions::default();
        options.format = self.format;
        options.delimiter = self.delimiter.clone().map(String::into_bytes);
        options.wildcards = self.wildcards;
        options.on_duplicate = self.on_duplicate.map(|policy| match policy {
            DuplicatePolicy::First => OnDuplicate::First,
            DuplicatePolicy::Last => OnDuplicate::Last,
        });
        for [field, column] in self.column.as_chunks().0 {
            options = match field.to_lowercase().as_str() {
                "keyword" => options.keyword_column(Column::parse(column)),
                "value" => options.value_column(Column::parse(column)),
                "tags" => options.tags_column(Column::parse(column)),
                _ => bail!("--column takes keyword, value or tags as its field, not {field:?}"),
            };
        }
        Ok(options)
    }
}
