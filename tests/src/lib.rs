//! The real-server harness, shared by ACOR's tests and benchmarks.

mod cluster;
mod connection;
mod proxy;
mod sentinel;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;
use std::thread;
use std::time::{Duration, Instant};

pub use self::cluster::Cluster;
pub use self::connection::{Subscriber, TestConnection, to_json};
pub use self::proxy::{Fault, Proxy, Traffic};
pub use self::sentinel::SentinelGroup;
pub use self::server::{Server, ServerBinary, find_free_port, module_path};

#[cfg(doctest)]
#[doc = include_str!("../../docs/client.md")]
struct ManualCompiles;

/// The timeout for an event that must occur. It is not a performance requirement.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(90);

/// The root of the repository.
pub fn project_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is inside the workspace")
}

/// The directory of build artifacts, installed servers and workloads.
pub fn target_dir() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| project_dir().join("target"), PathBuf::from)
}

/// Builds the workspace once, and returns the path of the library or example `file` in the debug directory.
pub fn build_artifact(file: &str) -> PathBuf {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        // These flags choose the features that `cargo test --workspace` does, so that nothing is built twice.
        let arguments = ["build", "--quiet", "--workspace", "--lib", "--examples"];
        let mut cargo = Command::new(env!("CARGO"));
        // Cargo sets these for a test. ring's build script reruns when they change, which rebuilds its dependents.
        let is_package_variable = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_package_variable)) {
            cargo.env_remove(name);
        }
        let status = cargo.args(arguments).current_dir(project_dir()).status();
        assert!(status.expect("cargo runs").success(), "the workspace builds");
    });
    target_dir().join("debug").join(file)
}

/// Waits until the condition holds, and panics after [`WAIT_TIMEOUT`].
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < WAIT_TIMEOUT, "timed out waiting until {description}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The `n`th of a series of distinct ten-letter words. Only the last letter is `q`, so words never overlap in a text.
pub fn word(n: usize) -> String {
    const LETTERS: &[u8; 16] = b"aeioubdfgklmnrst";
    let scrambled = (n as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (0..9).map(|digit| char::from(LETTERS[(scrambled >> (4 * digit)) as usize % 16])).chain(['q']).collect()
}

/// A word list with the [`word`] of each index.
pub fn word_list(indices: std::ops::Range<usize>) -> String {
    indices.map(|n| word(n) + "\n").collect()
}
