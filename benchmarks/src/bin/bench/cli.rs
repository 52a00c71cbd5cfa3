//! The `acor` program beside ripgrep, as whole processes, on one large file.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::measure::{measure_seconds, print_table_header};
use crate::workload::Workloads;

/// Large enough that a process's start is a small part of its time.
const FILE_BYTES: usize = 100 << 20;
const ROUND_COUNT: usize = 3;
/// A program that takes longer runs only once, since noise no longer affects the comparison.
const MAX_REPEATED_SECONDS: f64 = 10.0;
/// ripgrep's default limits make it fail or thrash on a large list, so it is also timed with these.
const RIPGREP_LARGE_LIMITS: [&str; 4] = ["--regex-size-limit", "2G", "--dfa-size-limit", "2G"];

/// `ACOR_PROGRAM`, or else a release build.
fn build_program() -> Result<OsString> {
    if let Some(path) = env::var_os("ACOR_PROGRAM") {
        return Ok(path);
    }
    let arguments = ["build", "--locked", "--quiet", "--release", "-p", "acor-cli"];
    let status = Command::new(env!("CARGO")).args(arguments).current_dir(acor_tests::project_dir()).status()?;
    ensure!(status.success(), "acor-cli does not build");
    Ok(acor_tests::target_dir().join("release/acor").into())
}

/// The seconds of one run and the number of lines that it printed. `None` if it exits with an error.
fn time_process(command: &mut Command, output_path: &Path) -> Result<Option<(f64, usize)>> {
    // ripgrep stops at the first match if its output is /dev/null.
    command.stdin(Stdio::null()).stdout(File::create(output_path)?).stderr(Stdio::null());
    let (status, seconds) = measure_seconds(|| command.status());
    let status = status.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let line_count = BufReader::new(File::open(output_path)?).split(b'\n').count();
    Ok(matches!(status.code(), Some(0 | 1)).then_some((seconds, line_count)))
}

pub fn compare_with_ripgrep(workloads: &Workloads) -> Result<()> {
    let (program, directory) = (build_program()?, tempfile::tempdir()?);
    let [list, text, output] = ["list", "text", "output"].map(|name| directory.path().join(name));
    let version = Command::new("rg").arg("--version").output().context("this suite needs ripgrep on the PATH")?.stdout;
    print_table_header(
        &format!("The acor program and {}", String::from_utf8_lossy(&version).lines().next().unwrap_or_default()),
        "List | Keywords | rg -F -i -f, s | acor find, s | acor mask, s | find speedup | mask speedup \
         | Lines from rg | Lines from find",
    );
    for workload in workloads.load_selected(&["ldnoobw-en", "wordpress"]) {
        let workload = workload?;
        fs::write(&list, workload.to_list())?;
        fs::write(&text, workload.text.repeat(FILE_BYTES.div_ceil(workload.text.len())))?;
        let mut commands = [Command::new("rg"), Command::new("rg"), Command::new(&program), Command::new(&program)];
        commands[0].args(["--no-config", "-F", "-i", "-f"]);
        commands[1].args(RIPGREP_LARGE_LIMITS).args(["--no-config", "-F", "-i", "-f"]);
        commands[2].args(["find", "--format", "lines", "--list"]);
        commands[3].args(["mask", "--format", "lines", "--list"]);
        commands.iter_mut().for_each(|command| _ = command.args([&list, &text]));

        let mut results = [(f64::INFINITY, 0); 4];
        for round in 0..ROUND_COUNT {
            for (command, best) in commands.iter_mut().zip(&mut results) {
                if (round == 0 || best.0 < MAX_REPEATED_SECONDS)
                    && let Some((seconds, line_count)) = time_process(command, &output)?
                {
                    *best = (best.0.min(seconds), line_count);
                }
            }
        }
        let [default_limits, large_limits, (find, find_lines), (mask, _)] = results;
        let (ripgrep, ripgrep_lines) = if default_limits.0 < large_limits.0 { default_limits } else { large_limits };
        ensure!(
            [ripgrep, find, mask].iter().all(|seconds| seconds.is_finite()),
            "a program failed on {}",
            workload.name
        );
        println!(
            "| {} | {} | {ripgrep:.2} | {find:.2} | {mask:.2} | {:.1} | {:.1} | {ripgrep_lines} | {find_lines} |",
            workload.name,
            workload.keywords.len(),
            ripgrep / find,
            ripgrep / mask,
        );
    }
    Ok(())
}
