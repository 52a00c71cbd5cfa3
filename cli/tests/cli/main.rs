//! The `acor` program, run as a user would run it.

mod dictionaries;
mod pipes;
mod scans;

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};

use acor_tests::{Server, ServerBinary};
use tempfile::TempDir;

/// A working directory, and the server that the program connects to.
struct Setup {
    directory: TempDir,
    url: String,
}

#[derive(Debug)]
struct Output {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Setup {
    /// Its URL names a socket that does not exist.
    fn without_server() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self { url: format!("unix://{}/missing", directory.path().display()), directory }
    }

    fn with_server() -> (Self, Server) {
        let server = ServerBinary::first().start("");
        (Self { url: server.url(), ..Self::without_server() }, server)
    }

    fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.directory.path().join(name), content).unwrap();
    }

    /// `arguments` are separated by spaces.
    fn spawn_program(&self, arguments: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_acor"));
        command.args(arguments.split(' ')).env("ACOR_URL", &self.url).current_dir(&self.directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn run_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Output {
        let mut child = self.spawn_program(arguments);
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            // The program may exit before it has read everything.
            scope.spawn(move || drop(stdin.write_all(input)));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The standard output of a run that must exit with 0.
    #[track_caller]
    fn get_output(&self, arguments: &str, input: impl AsRef<[u8]>) -> String {
        let output = self.run_with_input(arguments, input);
        assert_eq!(output.code, 0, "acor {arguments}: {}", output.stderr);
        output.stdout
    }

    /// The run must exit with 2, print nothing to standard output, and name `cause`.
    #[track_caller]
    fn assert_error(&self, arguments: &str, input: impl AsRef<[u8]>, cause: &str) {
        let output = self.run_with_input(arguments, input);
        assert!(output.code == 2 && output.stdout.is_empty() && output.stderr.contains(cause), "{output:?}");
    }
}

#[track_caller]
fn assert_no_controls(text: &str) {
    assert!(
        !text.contains(|next: char| next.is_control() && !"\t\r\n".contains(next) || next == '\u{202E}'),
        "{text:?}"
    );
}
