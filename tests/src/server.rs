//! Real servers on loopback, with the module loaded.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::{TestConnection, build_artifact, wait_until};

/// A server's executable.
#[derive(Clone, Debug)]
pub struct ServerBinary {
    path: PathBuf,
    /// The output of `--version`, without its build details.
    pub version: String,
}

/// The module to load: `ACOR_MODULE`, or else a fresh build with debug assertions.
pub fn module_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let fresh = || build_artifact(&format!("libacor_module{}", env::consts::DLL_SUFFIX));
        env::var_os("ACOR_MODULE").map_or_else(fresh, PathBuf::from)
    });
    &PATH
}

/// A loopback port that nothing listens on. It is below the range of ephemeral ports.
pub fn find_free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(..).into());
    let candidates = std::iter::repeat_with(|| 12_000 + NEXT.fetch_add(1, Relaxed) % 20_000);
    candidates.take(20_000).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).expect("a port is free")
}

impl ServerBinary {
    /// The servers in `ACOR_SERVERS`, separated by colons, or else the one on the PATH.
    pub fn all() -> Vec<Self> {
        Self::from_variable("ACOR_SERVERS").unwrap_or_else(|| {
            let binary = ["redis-server", "valkey-server"].iter().find_map(|name| Self::from_path(name.as_ref()));
            vec![binary.expect("no server was found: scripts/test installs one")]
        })
    }

    /// [`all`](Self::all), and the older versions in `ACOR_OLD_SERVERS`, for tests of version-specific faults.
    pub fn all_including_old() -> Vec<Self> {
        [Self::all(), Self::from_variable("ACOR_OLD_SERVERS").unwrap_or_default()].concat()
    }

    fn from_variable(name: &str) -> Option<Vec<Self>> {
        let inspect = |path: PathBuf| Self::from_path(&path).unwrap_or_else(|| panic!("{name}: cannot run {path:?}"));
        Some(env::split_paths(&env::var_os(name)?).map(inspect).collect())
    }

    /// The first of [`all`](Self::all).
    pub fn first() -> Self {
        Self::all().remove(0)
    }

    fn from_path(path: &Path) -> Option<Self> {
        let output = Command::new(path).arg("--version").output().ok()?;
        let version = String::from_utf8_lossy(&output.stdout).split(" sha=").next()?.to_owned();
        Some(Self { path: path.into(), version })
    }

    /// Whether it is Valkey.
    pub fn is_valkey(&self) -> bool {
        self.version.starts_with("Valkey")
    }

    /// Whether its version is at least `minimum_version`, such as `[7, 2]` or `[7, 0, 12]`.
    pub fn is_at_least(&self, minimum_version: &[u32]) -> bool {
        let numbers = self.version.split(['=', '.']).filter_map(|number| number.parse::<u32>().ok());
        numbers.ge(minimum_version.iter().copied())
    }

    /// The configuration that enables workers on a version where the module may run commands inline by default.
    pub fn get_worker_config(&self) -> &'static str {
        if self.is_valkey() || !self.is_at_least(&[7, 0, 12]) { "acor.force-workers yes" } else { "" }
    }

    /// Starts a server with the module and these lines of configuration.
    pub fn start(&self, config: &str) -> Server {
        self.start_bare(&format!("loadmodule \"{}\"\n{config}", module_path().display()))
    }

    /// Starts a server without the module.
    pub fn start_bare(&self, config: &str) -> Server {
        self.start_with(config, &[])
    }

    /// Starts a server without the module, and with these arguments.
    pub fn start_with(&self, config: &str, arguments: &[&str]) -> Server {
        self.launch(&format!("save \"\"\nenable-debug-command local\nrepl-diskless-sync-delay 0\n{config}"), arguments)
    }

    /// Starts a Sentinel.
    pub fn start_sentinel(&self, config: &str) -> Server {
        let sentinel = self.launch(config, &["--sentinel"]);
        wait_until("the Sentinel listens", || TestConnection::open(&sentinel.url()).is_ok());
        sentinel
    }

    fn launch(&self, config: &str, arguments: &[&str]) -> Server {
        let (dir, port) = (tempfile::tempdir().expect("a temporary directory"), find_free_port());
        let config = format!("bind 127.0.0.1\nport {port}\nlogfile server.log\n{config}\n");
        fs::write(dir.path().join("server.conf"), config).expect("the directory is writable");
        let arguments = arguments.iter().map(|&argument| argument.into()).collect();
        let mut server = Server { binary: self.clone(), port, dir, arguments, process: None };
        server.restart();
        server
    }
}

/// A running server. It is killed when this is dropped.
pub struct Server {
    /// Its executable.
    pub binary: ServerBinary,
    /// Its port on 127.0.0.1.
    pub port: u16,
    dir: TempDir,
    arguments: Vec<String>,
    process: Option<Child>,
}

impl Server {
    /// Its address, for redis-rs.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}/", self.port)
    }

    /// A new RESP2 connection.
    pub fn connect(&self) -> TestConnection {
        TestConnection::open(&self.url()).expect("the server accepts connections")
    }

    /// A new RESP3 connection.
    pub fn connect_resp3(&self) -> TestConnection {
        TestConnection::open(&(self.url() + "?protocol=resp3")).expect("the server accepts connections")
    }

    /// A command for the server's own redis-cli or valkey-cli, with its address.
    pub fn create_cli_command(&self) -> Command {
        let name = self.binary.path.file_name().unwrap_or_default().to_string_lossy().replace("-server", "-cli");
        let mut cli = Command::new(self.binary.path.with_file_name(name));
        cli.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]);
        cli
    }

    /// The path of `name` in its working directory.
    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The content of its log file.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.resolve_path("server.log")).unwrap_or_default()).into_owned()
    }

    /// The peak resident set size of its process, which includes memory outside `used_memory`. `None` off Linux.
    pub fn get_peak_resident_bytes(&self) -> Option<usize> {
        if !cfg!(target_os = "linux") {
            return None;
        }
        let process_id = self.process.as_ref().expect("the server is running").id();
        let status = fs::read_to_string(format!("/proc/{process_id}/status")).expect("procfs is mounted");
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Some(kibibytes.and_then(|number| number.parse::<usize>().ok()).expect("the status has VmHWM") << 10)
    }

    /// Terminates it with SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).expect("the server is a child process");
        }
    }

    /// Kills it, starts it again on the same port and files, and waits until it has loaded them.
    pub fn restart(&mut self) {
        self.kill();
        let mut command = Command::new(&self.binary.path);
        command.arg(self.resolve_path("server.conf")).args(&self.arguments).current_dir(&self.dir).stdin(Stdio::null());
        let ready_before = self.count_ready_messages();
        self.process = Some(command.spawn().expect("the server starts"));
        wait_until("the server is ready", || {
            let exit =
                self.process.as_mut().and_then(|process| process.try_wait().expect("the server is a child process"));
            assert!(exit.is_none(), "the server exited");
            self.count_ready_messages() > ready_before
        });
    }

    /// Reads the log and not the port, so that another process on that port is never mistaken for this server.
    fn count_ready_messages(&self) -> usize {
        let log = self.log();
        log.matches("Ready to accept connections").count() + log.matches("Sentinel ID is").count()
    }

    /// Starts a server that replicates this one, and waits for its first sync.
    pub fn start_replica(&self, config: &str) -> Self {
        let replica = self.binary.start(&format!("replicaof 127.0.0.1 {}\n{config}", self.port));
        let mut connection = replica.connect();
        wait_until("the replica is in sync", || connection.get_info_field("master_link_status") == "up");
        replica
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if thread::panicking() {
            let lines: Vec<_> = log.lines().collect();
            let crash = lines.iter().position(|line| line.contains("BUG REPORT"));
            eprintln!("--- {} on port {}", self.binary.version, self.port);
            lines
                .iter()
                .skip(crash.unwrap_or(lines.len().saturating_sub(8)))
                .take(50)
                .for_each(|line| eprintln!("{line}"));
        } else {
            assert!(!log.contains("BUG REPORT") && !log.contains("internal error in ACOR"), "{log}");
        }
    }
}
