//! A monotonic clock whose deadline check is cheap enough for every read.

use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The most by which the kernel's coarse clock is assumed to lag. Its tick is 10 ms at most.
#[cfg(target_os = "linux")]
const MAX_COARSE_LAG: Duration = Duration::from_millis(250);

/// The time since this process first read the clock. Unlike `Instant`, it has extreme values and saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MonotonicTime(Duration);

struct Origin {
    precise: Instant,
    #[cfg(target_os = "linux")]
    coarse: Duration,
}

static ORIGIN: LazyLock<Origin> = LazyLock::new(|| Origin {
    precise: Instant::now(),
    #[cfg(target_os = "linux")]
    coarse: read_coarse_clock(),
});

impl MonotonicTime {
    pub const ZERO: Self = Self(Duration::ZERO);
    pub const MAX: Self = Self(Duration::MAX);

    pub fn now() -> Self {
        Self(ORIGIN.precise.elapsed())
    }

    pub const fn saturating_add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration))
    }

    /// The precise clock would cost a tenth of a short scan, so it is read only close to the deadline.
    #[inline]
    pub fn is_in_future(self) -> bool {
        #[cfg(target_os = "linux")]
        if read_coarse_clock().saturating_sub(ORIGIN.coarse) + MAX_COARSE_LAG < self.0 {
            return true;
        }
        Self::now() < self
    }
}

impl Add<Duration> for MonotonicTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        self.saturating_add(duration)
    }
}

impl Sub for MonotonicTime {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

#[cfg(target_os = "linux")]
#[inline]
fn read_coarse_clock() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::MonotonicCoarse);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
