use std::time::Duration;

use crate::error::{Error, Result};

/// How fresh a [`Replica`](crate::Replica) must be.
///
/// ```
/// use std::time::Duration;
///
/// let config = acor::ReplicaConfig::default().max_staleness(Duration::from_secs(5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReplicaConfig {
    pub(super) max_staleness: Duration,
    pub(super) poll_interval: Duration,
    pub(super) miss_timeout: Duration,
}

impl Default for ReplicaConfig {
    fn default() -> Self {
        Self {
            max_staleness: Duration::from_secs(30),
            poll_interval: Duration::from_secs(1),
            miss_timeout: Duration::from_secs(10),
        }
    }
}

impl ReplicaConfig {
    /// How long the local version stays valid after the server validated it.
    ///
    /// The default is 30 s. Zero validates on every read.
    pub fn max_staleness(self, max_staleness: Duration) -> Self {
        Self { max_staleness, ..self }
    }

    /// How often the version is checked, and how long it stays valid after a change is signalled. The default is 1 s.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// How long a read waits for a sync when the local version is not valid. The default is 10 s.
    pub fn miss_timeout(self, miss_timeout: Duration) -> Self {
        Self { miss_timeout, ..self }
    }

    pub(super) fn validate(self) -> Result<()> {
        if self.poll_interval.is_zero() || self.miss_timeout.is_zero() {
            return Err(Error::Invalid(format!(
                "poll_interval and miss_timeout must be greater than zero in {self:?}"
            )));
        }
        Ok(())
    }
}
