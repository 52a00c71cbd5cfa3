//! rustrict and obscenity, each given ACOR's list in place of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::Chars;

use anyhow::{Context, Result, ensure};
use rustrict::{Censor, Trie, Type};

use crate::measure::Timing;
use crate::workload::Workload;

/// Where scripts/bench puts the labelled texts and installs obscenity.
pub fn get_data_directory() -> PathBuf {
    acor_tests::target_dir().join("moderation")
}

pub struct Rustrict<'t>(Censor<Chars<'t>>);

impl<'t> Rustrict<'t> {
    /// A leading space makes a keyword match only at the start of a word, which is rustrict's only boundary rule.
    pub fn new(list: &Workload) -> Self {
        let mut trie = Trie::new();
        for keyword in &list.keywords {
            trie.set(&format!(" {}", String::from_utf8_lossy(keyword)), Type::PROFANE & Type::SEVERE);
        }
        let mut censor = Censor::from_str("");
        censor.with_trie(Box::leak(Box::new(trie))).with_ignore_self_censoring(true);
        Self(censor)
    }

    /// Reads all of `text`, and reuses the censor's allocations.
    pub fn is_flagged(&mut self, text: &'t str) -> bool {
        self.0.reset(text.chars());
        self.0.analyze().is(Type::PROFANE)
    }
}

/// Counts the lines of `texts_path` that obscenity flags with the workload `list_name`.
pub fn run_obscenity(list_name: &str, texts_path: &Path) -> Result<Timing> {
    let keywords_path = acor_tests::target_dir().join("workloads").join(list_name).with_extension("keys");
    let output =
        Command::new("node").arg(get_data_directory().join("scan.js")).arg(keywords_path).arg(texts_path).output();
    let output = output.context("cannot run node")?;
    ensure!(output.status.success(), "obscenity failed: {}", String::from_utf8_lossy(&output.stderr));
    let line = String::from_utf8(output.stdout)?;
    let (count, seconds) = line.trim().split_once(' ').context("obscenity printed no count and time")?;
    Ok(Timing { count: count.parse()?, seconds: seconds.parse()? })
}
