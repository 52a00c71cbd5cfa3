//! Counts a scan's work, to enforce the occurrence limit and to poll the caller's interrupt function.
//!
//! One unit is the cost of examining one occurrence, about 10 ns.

use std::ops::ControlFlow::{self, Break, Continue};

use crate::{Error, Result, limits};

/// Returns true to stop the scan.
pub(super) type Interrupt<'a> = Option<&'a dyn Fn() -> bool>;

/// Units between two polls, about 80 µs.
const POLL_INTERVAL: isize = 8 << 10;
/// The bytes of tags or text that can be read for one unit.
pub(super) const BYTES_PER_UNIT: usize = 8;

pub(super) struct WorkMeter {
    /// Negative when a poll is due.
    units_until_poll: isize,
    /// The units that were charged before the last poll.
    polled_units: usize,
    /// The units that do not count against `limit`.
    exempt_units: usize,
    limit: usize,
    is_stopped: bool,
}

impl WorkMeter {
    #[inline]
    pub fn new() -> Self {
        let limit = limits::BASE_OCCURRENCE_BUDGET;
        Self { units_until_poll: POLL_INTERVAL, polled_units: 0, exempt_units: 0, limit, is_stopped: false }
    }

    /// Raises the limit for `byte_count` more bytes of text.
    #[inline]
    pub fn add_text(&mut self, byte_count: usize) {
        self.limit = self.limit.saturating_add(limits::OCCURRENCES_PER_BYTE * byte_count);
    }

    #[inline(always)]
    pub fn charge(&mut self, units: usize) {
        debug_assert!(isize::try_from(units).is_ok());
        self.units_until_poll -= units as isize;
    }

    /// Charges work that is linear in the input or output. It brings the next poll closer, but never exceeds the limit.
    #[inline(always)]
    pub fn charge_linear(&mut self, units: usize) {
        self.charge(units);
        self.exempt_units += units;
    }

    /// The units that count against the limit.
    pub fn get_limited_units(&self) -> usize {
        self.polled_units + POLL_INTERVAL.abs_diff(self.units_until_poll) - self.exempt_units
    }

    /// Breaks if the scan must stop. [`get_result`](Self::get_result) then gives the cause.
    #[inline(always)]
    pub fn check(&mut self, interrupt: Interrupt<'_>) -> ControlFlow<()> {
        if self.units_until_poll < 0 { self.poll(interrupt) } else { Continue(()) }
    }

    #[inline]
    pub fn charge_and_check(&mut self, units: usize, interrupt: Interrupt<'_>) -> ControlFlow<()> {
        self.charge(units);
        self.check(interrupt)
    }

    #[inline(always)]
    pub fn get_result(&self) -> Result<()> {
        if self.is_stopped { Err(self.create_error()) } else { Ok(()) }
    }

    #[cold]
    fn poll(&mut self, interrupt: Interrupt<'_>) -> ControlFlow<()> {
        self.is_stopped = self.is_stopped
            || self.get_limited_units() > self.limit
            || interrupt.is_some_and(|is_interrupted| is_interrupted());
        if self.is_stopped {
            return Break(());
        }
        self.polled_units += POLL_INTERVAL.abs_diff(self.units_until_poll);
        self.units_until_poll = POLL_INTERVAL;
        Continue(())
    }

    #[cold]
    fn create_error(&self) -> Error {
        match self.get_limited_units() {
            units if units > self.limit => Error::from_limit("the scan", units, self.limit, "occurrences"),
            _ => Error::Interrupted,
        }
    }
}
