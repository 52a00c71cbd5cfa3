//! Timeouts, and the delays between attempts.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};

/// With jitter, which keeps many clients from reconnecting at once, delays grow from 10-20 ms to 0.5-1 s.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(10))
    .with_max_delay(Duration::from_millis(500))
    .with_jitter()
    .without_max_times();

/// An endless series of growing delays. Replace it with the default after a success.
pub struct Backoff(ExponentialBackoff);

impl Default for Backoff {
    fn default() -> Self {
        Self(BACKOFF.build())
    }
}

impl Backoff {
    pub fn next_delay(&mut self) -> Duration {
        self.0.next().expect("BACKOFF has no attempt limit")
    }
}

/// The period after a request's first failure during which it is retried.
#[derive(Default)]
pub struct RetryWindow(Option<(Instant, Backoff)>);

impl RetryWindow {
    /// Sleeps until the next attempt. The first retry is immediate, since it usually only needs a new connection.
    ///
    /// Returns `error` if it is permanent, or if `duration` has passed since the first failure.
    pub async fn wait_for_retry(&mut self, error: Error, duration: Duration) -> Result<()> {
        if !error.is_transient() || self.0.as_ref().is_some_and(|(start, _)| start.elapsed() > duration) {
            return Err(error);
        }
        tracing::debug!(%error, "retrying the request");
        match &mut self.0 {
            Some((_, backoff)) => sleep(backoff.next_delay()).await,
            None => self.0 = Some((Instant::now(), Backoff::default())),
        }
        Ok(())
    }
}

pub async fn with_timeout<T, E: Into<Error>>(
    timeout: Duration,
    future: impl Future<Output = std::result::Result<T, E>>,
) -> Result<T> {
    tokio::time::timeout(timeout, future).await.map_err(|_| Error::Timeout)?.map_err(Into::into)
}
