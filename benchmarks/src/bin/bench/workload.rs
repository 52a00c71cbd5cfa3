//! The keyword lists and texts that scripts/workloads.py builds.

use std::fs;
use std::path::{Path, PathBuf};

use acor_engine::{Batch, Dictionary, MatcherConfig, Options};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

/// Lists as their authors publish them. The headline figure is their mean.
pub const PUBLISHED: [&str; 9] = [
    "rebar-5names",
    "rebar-15",
    "rebar-10",
    "rebar-all",
    "ldnoobw-en",
    "wordpress",
    "real-ioc",
    "zh-moderation",
    "unidic",
];
/// Mostly random samples of dictionaries.
pub const SAMPLED: [&str; 10] =
    ["en-100", "en-1k", "en-10k", "en-100k", "ioc-100k", "zh-20k", "ru-20k", "places", "zh-dense", "en-dense"];
/// Never used for tuning.
pub const HELD_OUT: [&str; 8] =
    ["ldnoobw-ru", "ldnoobw-ja", "thuocl", "ru-frequent", "stopwords-de", "de-50k", "pl-inflected", "en-10k-short"];

/// More text than any workload needs to request its optimization.
pub const WARM_UP_BYTES: usize = 24 << 20;

pub struct Workload {
    pub name: String,
    /// Sorted and distinct.
    pub keywords: Vec<Vec<u8>>,
    pub text: Vec<u8>,
}

/// The user's choice of workloads.
pub struct Workloads {
    /// The paths of the user's own keywords and text.
    pub custom: Option<(PathBuf, PathBuf)>,
    pub only: Vec<String>,
    /// Whether to build even the peers that are known to lose on a workload of that size.
    pub includes_all_peers: bool,
}

impl Workloads {
    /// The user's own files, or else the selected ones of `names`.
    pub fn load_selected<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = Result<Workload>> {
        let custom = self.custom.iter().map(|(keys, text)| Workload::read("custom", keys, text));
        let is_selected = |name: &&&str| {
            self.custom.is_none() && (self.only.is_empty() || self.only.iter().any(|only| only == **name))
        };
        custom.chain(names.iter().filter(is_selected).map(|name| Workload::load(name)))
    }
}

impl Workload {
    pub fn load(name: &str) -> Result<Self> {
        let path = acor_tests::target_dir().join("workloads").join(name);
        Self::read(name, &path.with_extension("keys"), &path.with_extension("text"))
    }

    fn read(name: &str, keys_path: &Path, text_path: &Path) -> Result<Self> {
        let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let (list, text) = (read(keys_path)?, read(text_path)?);
        ensure!(!text.is_empty(), "{} is empty", text_path.display());
        let lines = list.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&list).lines().map(ByteSlice::trim);
        let workload = Self::new(name, lines.filter(|line| !line.is_empty()).map(Vec::from), text);
        ensure!(!workload.keywords.is_empty(), "{} has no keywords", keys_path.display());
        Ok(workload)
    }

    pub fn new(name: &str, keywords: impl IntoIterator<Item = Vec<u8>>, text: Vec<u8>) -> Self {
        let mut keywords: Vec<_> = keywords.into_iter().collect();
        keywords.sort();
        keywords.dedup();
        Self { name: name.into(), keywords, text }
    }

    /// The same workload in lower case, for matchers that compare bytes.
    pub fn to_lowercase(&self) -> Self {
        Self::new(&self.name, self.keywords.iter().map(|keyword| keyword.to_lowercase()), self.text.to_lowercase())
    }

    pub fn to_list(&self) -> Vec<u8> {
        self.keywords.join(&b'\n')
    }

    pub fn build_dictionary(&self, options: Options, config: MatcherConfig) -> Result<Dictionary> {
        let (mut dictionary, mut batch) = (Dictionary::with_config(options, config), Batch::new(options));
        self.keywords.iter().try_for_each(|keyword| batch.add(keyword))?;
        dictionary.apply(batch)?;
        dictionary.compile();
        Ok(dictionary)
    }

    /// Builds the dictionary, scans the text, and then runs the optimization that a server or a replica would run in
    /// the background.
    pub fn build_warm_dictionary(&self, options: Options, config: MatcherConfig) -> Result<Dictionary> {
        let dictionary = self.build_dictionary(options, config)?;
        for _ in 0..WARM_UP_BYTES.div_ceil(self.text.len()) {
            dictionary.scan(&self.text, &Default::default(), |_| std::ops::ControlFlow::Continue(()))?;
            dictionary.optimize();
        }
        Ok(dictionary)
    }
}

/// A part of a text, with the UTF-8 validation done before any timing.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    pub utf8: Option<&'a str>,
}

impl<'a> Chunk<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, utf8: str::from_utf8(bytes).ok() }
    }
}

/// Splits `text` into chunks of up to `max_bytes`, at character boundaries.
pub fn split_into_chunks(mut text: &[u8], max_bytes: usize) -> Vec<Chunk<'_>> {
    let mut chunks = Vec::new();
    while !text.is_empty() {
        let max_len = max_bytes.min(text.len());
        let is_boundary = |&len: &usize| text.get(len).is_none_or(|byte| byte & 0xC0 != 0x80);
        let (chunk, rest) = text.split_at((1..=max_len).rev().take(4).find(is_boundary).unwrap_or(max_len));
        chunks.push(Chunk::new(chunk));
        text = rest;
    }
    chunks
}
