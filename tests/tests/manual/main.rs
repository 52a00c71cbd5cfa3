//! Runs the manual's instructions and examples as a user would.

mod installation;
mod other_languages;
mod transcripts;

use std::fs;
use std::process::Command;

use acor_tests::project_dir;

/// The fenced code blocks of `page` that are labelled `language`.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = fs::read_to_string(project_dir().join(page)).unwrap();
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(label, _)| label.split(',').next() == Some(language)).map(|(_, body)| body.into()).collect()
}

/// The standard output of a program that must succeed.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
