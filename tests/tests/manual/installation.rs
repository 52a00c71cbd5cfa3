//! Installs the module, the program and the client crate outside the checkout, and uses each.

use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use acor_tests::{Server, ServerBinary, command, project_dir, target_dir};

use crate::{blocks, output};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Kept between runs, so that the dependencies are built once.
fn get_build_directory() -> PathBuf {
    target_dir().join("installation")
}

/// Runs `script` and returns its output. Cargo builds without optimization, which takes a fraction of the time.
fn run_shell(directory: &Path, script: &str) -> String {
    let profile = [("OPT_LEVEL", "0"), ("LTO", "false"), ("CODEGEN_UNITS", "16")];
    let mut shell = Command::new("sh");
    shell.envs(profile.map(|(setting, value)| (format!("CARGO_PROFILE_RELEASE_{setting}"), value)));
    shell.env("CARGO_TARGET_DIR", get_build_directory()).env("PROJECT", project_dir()).env("VERSION", VERSION);
    output(shell.args(["-ec", script]).current_dir(directory))
}

fn run_readme_example(directory: &Path, source: &str, patch_table: &str, server: &Server) {
    let manifest = format!(
        "[package]\nname = 'service'\nedition = '2024'\n[dependencies]\n\
         tokio = {{ version = '1', features = ['macros', 'rt-multi-thread'] }}\n\
         acor = {{ {source}, features = ['replica'] }}\n{patch_table}"
    );
    let example = blocks("README.md", "rust").concat();
    assert!(example.contains("redis://127.0.0.1/"));
    let service = directory.join("service");
    fs::create_dir_all(service.join("src")).unwrap();
    fs::write(service.join("Cargo.toml"), manifest).unwrap();
    fs::write(service.join("src/main.rs"), example.replace("redis://127.0.0.1/", &server.url())).unwrap();
    run_shell(&service, "cargo run --quiet --release");
    assert_eq!(server.connect().run("ACOR.FIND words ushers"), serde_json::json!(["she", "he"]));
}

/// Loads a hosts file with `program`, and masks a log with it.
fn run_program(directory: &Path, program: &str, server: &Server) {
    fs::write(directory.join("hosts"), "# Trackers\n127.0.0.1 localhost\n0.0.0.0 ads.example\n").unwrap();
    fs::write(directory.join("proxy.log"), "GET ads.example:443\nGET roads.example:443\n").unwrap();
    let acor = format!("{program} --url {}", server.url());
    let script = format!("{acor} load --replace trackers hosts >/dev/null; {acor} mask trackers proxy.log");
    assert_eq!(run_shell(directory, &script), "GET ***********:443\nGET roads.example:443\n");
}

fn install_from_packages(directory: &Path, library: &str) {
    run_shell(
        directory,
        r#""$PROJECT/scripts/package" --target host dist
        for file in dist/*; do tar -xzmf "$file"; done
        mv acor-"$VERSION"-* tarball
        for package in acor-*; do test -s "$package/LICENSE-MIT"; test -s "$package/LICENSE-APACHE"; done"#,
    );
    let sample = fs::read_to_string(directory.join("tarball/acor.conf")).unwrap();
    let settings: Vec<_> = sample.lines().filter(|line| line.starts_with("acor.")).collect();
    let module = directory.join("tarball").join(library);
    let server = ServerBinary::first().start_with(&settings.join("\n"), &["--loadmodule", module.to_str().unwrap()]);
    run_program(directory, "tarball/acor", &server);

    let patches = ["acor-engine", "acor-protocol"].map(|name| format!("{name}.path = '../{name}-{VERSION}'\n"));
    let patch_table = format!("[patch.crates-io]\n{}", patches.concat());
    run_readme_example(directory, &format!("path = '../acor-{VERSION}'"), &patch_table, &server);
}

fn install_from_git(directory: &Path, library: &str) {
    // The repository is made from the files as they are, committed or not.
    run_shell(
        directory,
        r#"git init --quiet origin; git -C origin --work-tree "$PROJECT" add --all
        git -C origin -c user.name=test -c user.email=test@localhost commit --quiet --no-gpg-sign --message test
        cargo install --quiet --locked --root . --git "file://$PWD/origin" acor-cli
        git clone --quiet "file://$PWD/origin" clone; cd clone; cargo build --quiet --locked --release -p acor-module"#,
    );
    let mut server = ServerBinary::first().start_bare("enable-module-command local");
    let module = get_build_directory().join("release").join(library);
    server.connect().query::<()>(command!["MODULE", "LOAD", module.to_str()]);
    run_program(directory, "bin/acor", &server);
    run_readme_example(directory, &format!("git = 'file://{}/origin'", directory.display()), "", &server);
    server.connect().run("CONFIG REWRITE ; SAVE");
    server.restart();
    assert_eq!(server.connect().run("ACOR.CONTAINS words ushers"), 1);
}

/// One test, because both installations build into one directory.
#[test]
fn the_packages_and_a_git_url_both_install() {
    let library = format!("libacor_module{DLL_SUFFIX}");
    install_from_packages(tempfile::tempdir().unwrap().path(), &library);
    install_from_git(tempfile::tempdir().unwrap().path(), &library);
}
