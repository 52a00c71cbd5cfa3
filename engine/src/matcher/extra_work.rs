//! Accounts for the comparisons of long keys, the only work that has no constant bound per position.

use std::ops::ControlFlow;

/// About 100 µs of work: rare enough to cost nothing, and frequent enough for a timeout.
const POLL_INTERVAL: usize = 16 << 10;

/// Work in units of one examined occurrence.
pub(crate) struct ExtraWork<'a> {
    /// Receives the work since its previous call, and may stop the search.
    poll: &'a mut dyn FnMut(usize) -> ControlFlow<()>,
    unreported: usize,
    is_stopped: bool,
}

impl<'a> ExtraWork<'a> {
    #[inline]
    pub fn new(poll: &'a mut dyn FnMut(usize) -> ControlFlow<()>) -> Self {
        Self { poll, unreported: 0, is_stopped: false }
    }

    /// Reports the remaining work. After `Break`, the hits are incomplete and must be discarded.
    #[inline]
    pub fn finish(self) -> ControlFlow<()> {
        match self {
            Self { is_stopped: true, .. } => ControlFlow::Break(()),
            Self { unreported: 0, .. } => ControlFlow::Continue(()),
            Self { poll, unreported, .. } => poll(unreported),
        }
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Runs `search`, which adds its work to its argument, unless the search has been stopped.
    pub(super) fn run_metered<T>(&mut self, search: impl FnOnce(&mut usize) -> Option<T>) -> Option<T> {
        if self.is_stopped {
            return None;
        }
        let result = search(&mut self.unreported);
        if self.unreported >= POLL_INTERVAL {
            self.is_stopped = (self.poll)(std::mem::take(&mut self.unreported)).is_break();
        }
        result
    }
}
