//! The manual's `console` blocks.

use std::fs::{self, File};

use acor_tests::{ServerBinary, project_dir};

use crate::{blocks, output};

/// Whether `reply` equals `pattern`, in which `...` matches any text.
fn matches_pattern(pattern: &str, reply: &str) -> bool {
    let Some((head, rest)) = pattern.split_once("...") else { return pattern == reply };
    let matches_suffix = |reply: &str| {
        (0..=reply.len()).filter_map(|offset| reply.get(offset..)).any(|tail| matches_pattern(rest, tail))
    };
    reply.strip_prefix(head).is_some_and(matches_suffix)
}

/// Runs a page's commands through redis-cli, checks the replies, and returns the number of commands.
fn replay_transcripts(page: &str, binary: &ServerBinary) -> usize {
    let transcript = blocks(page, "console").concat();
    let (commands, expected): (Vec<_>, Vec<_>) = transcript.lines().partition(|line| line.starts_with("> "));
    let server = binary.start("");
    fs::write(
        server.resolve_path("commands.txt"),
        commands.iter().map(|line| format!("{}\n", &line[2..])).collect::<String>(),
    )
    .unwrap();
    let printed = output(
        server.create_cli_command().arg("--json").stdin(File::open(server.resolve_path("commands.txt")).unwrap()),
    );

    assert_eq!([printed.lines().count(), expected.len()], [commands.len(); 2], "{page}: {printed}");
    for ((command, expected), reply) in commands.iter().zip(expected).zip(printed.lines()) {
        assert!(matches_pattern(expected, reply), "{page}, on {}:\n{command}\n{reply}", binary.version);
    }
    commands.len()
}

#[test]
fn redis_cli_prints_what_each_transcript_shows() {
    let files = fs::read_dir(project_dir().join("docs")).unwrap().map(|file| file.unwrap().file_name());
    let pages = files.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    let pages: Vec<_> = pages.chain(["README.md".into()]).collect();
    for binary in ServerBinary::all() {
        assert!(pages.iter().map(|page| replay_transcripts(page, &binary)).sum::<usize>() > 40);
    }
}
