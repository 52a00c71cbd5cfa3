//! Builds in the background the matchers that the engine requests once it has seen dense matches.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use crate::read::local::LocalDictionary;

/// One build runs at a time in the process. Successive versions share segments, and would each start the same build.
static IS_RUNNING: AtomicBool = AtomicBool::new(false);

/// Clears `IS_RUNNING`, also after a panic or a failure to spawn.
struct RunningGuard;

impl Drop for RunningGuard {
    fn drop(&mut self) {
        IS_RUNNING.store(false, Relaxed);
    }
}

/// Called with each scan, since a snapshot may have no replica or runtime behind it.
#[inline]
pub fn schedule_optimization(dictionary: &Arc<LocalDictionary>) {
    if dictionary.get_pending_optimization_bytes().is_some() && !IS_RUNNING.load(Relaxed) {
        start_optimization(Arc::clone(dictionary));
    }
}

#[cold]
fn start_optimization(dictionary: Arc<LocalDictionary>) {
    if IS_RUNNING.swap(true, Relaxed) {
        return;
    }
    let guard = RunningGuard;
    let spawned = thread::Builder::new().name("acor-optimizer".into()).spawn(move || {
        dictionary.optimize();
        drop(guard);
    });
    if let Err(error) = spawned {
        tracing::debug!(%error, "cannot start the optimizer thread");
    }
}
