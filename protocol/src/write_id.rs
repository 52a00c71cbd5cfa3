//! Write IDs, which make a resend safe. Generated IDs have the form `<unix nanoseconds>:<random hex>`.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The maximum length of an ID.
pub const MAX_BYTES: usize = 64;
/// How long the server remembers the result of a write with an ID.
pub const LIFETIME: Duration = Duration::from_secs(60);

fn get_unix_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// A random number that is seeded by the system, so that processes which start together still differ.
pub fn generate_random() -> u64 {
    RandomState::new().hash_one(0)
}

/// A new, unique ID.
pub fn generate() -> String {
    format!("{}:{:x}", get_unix_time().as_nanos() as u64, generate_random())
}

/// The ID as a string, if it is 1 to [`MAX_BYTES`] printable ASCII characters without a space.
pub fn validate(id: &[u8]) -> Option<&str> {
    str::from_utf8(id).ok().filter(|_| (1..=MAX_BYTES).contains(&id.len()) && id.iter().all(u8::is_ascii_graphic))
}

/// The time since a generated ID was made. `None` for another form of ID, or if its clock is ahead.
pub fn get_age(id: &str) -> Option<Duration> {
    get_unix_time().checked_sub(Duration::from_nanos(id.split_once(':')?.0.parse().ok()?))
}

/// An instant on the monotonic clock of one server process: the argument of RESEND, as `<server-id>:<microseconds>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServerTime {
    /// Random for each start of a server.
    pub server_id: u64,
    /// The reading of that server's clock.
    pub microseconds: u64,
}

impl ServerTime {
    /// Reads the start of an UNKNOWNID error's text: `<server-id> <microseconds>`.
    pub fn from_error_detail(detail: &str) -> Option<Self> {
        let mut words = detail.split(' ');
        Some(Self { server_id: words.next()?.parse().ok()?, microseconds: words.next()?.parse().ok()? })
    }
}

impl fmt::Display for ServerTime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.server_id, self.microseconds)
    }
}

impl FromStr for ServerTime {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (server_id, microseconds) = text.split_once(':').unwrap_or((text, ""));
        Ok(Self { server_id: server_id.parse()?, microseconds: microseconds.parse()? })
    }
}
