//! Chooses the thread for a read by the work that it does. A read starts on the main thread, and restarts on a worker
//! once it has taken too long or needs too much memory.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::{Duration, Instant};

use acor_engine::Dictionary;

use crate::error::{Error, Result};
use crate::ffi::{Arguments, BlockedClient, Context, Reply};
use crate::memory_budget::{Reservation, UNMETERED_BYTES};
use crate::metrics;
use crate::worker_pool::{PendingJob, Pool, can_use_worker};

/// Long enough for a 64 KiB text with dense matches, which a restart would make twice as slow.
const MAX_INLINE_TIME: Duration = Duration::from_millis(3);

enum Thread<'a> {
    Main { context: &'a Context, can_move: OnceCell<bool>, deadline: Cell<Option<Instant>> },
    Worker(&'a BlockedClient),
}

/// One attempt at a read. It must write nothing to the reply before its last interruptible step.
pub struct Execution<'a> {
    thread: Thread<'a>,
    reservation: RefCell<Option<Reservation>>,
    reserved_bytes: Cell<usize>,
}

impl<'a> Execution<'a> {
    fn new(thread: Thread<'a>) -> Self {
        Self { thread, reservation: RefCell::new(None), reserved_bytes: UNMETERED_BYTES.into() }
    }

    fn on_main_thread(context: &'a Context, can_move: OnceCell<bool>) -> Self {
        Self::new(Thread::Main { context, can_move, deadline: None.into() })
    }

    pub fn reply(&self) -> Reply<'a> {
        match self.thread {
            Thread::Main { context, .. } => context.reply(),
            Thread::Worker(client) => client.reply(),
        }
    }

    /// Whether to stop with [`Error::Interrupted`]. The clock starts at the first call, so short reads never read it.
    pub fn is_interrupted(&self) -> bool {
        match &self.thread {
            Thread::Worker(client) => client.is_disconnected(),
            Thread::Main { deadline, .. } => {
                let now = Instant::now();
                deadline.update(|deadline| deadline.or(Some(now + MAX_INLINE_TIME)));
                deadline.get() < Some(now) && self.can_move()
            }
        }
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Reserves working memory for `bytes` of results. A worker may wait for it.
    #[inline]
    pub fn reserve_memory(&self, bytes: usize) -> Result<()> {
        if bytes <= self.reserved_bytes.get() { Ok(()) } else { self.grow_reservation(bytes) }
    }

    #[cold]
    fn grow_reservation(&self, bytes: usize) -> Result<()> {
        if self.can_move() {
            return Err(Error::Interrupted);
        }
        self.reserved_bytes.set(bytes.max(2 * self.reserved_bytes.get()));
        self.reservation.take();
        let reserve = if matches!(self.thread, Thread::Worker(_)) { Reservation::acquire } else { Reservation::force };
        self.reservation.replace(Some(reserve(self.reserved_bytes.get())));
        Ok(())
    }

    /// Whether this is the main thread, and a worker could take over.
    fn can_move(&self) -> bool {
        let Thread::Main { context, can_move, .. } = &self.thread else { return false };
        *can_move.get_or_init(|| can_use_worker(context, Pool::Reads))
    }
}

/// Runs a read of `dictionaries`. If it `is_slow`, it skips the main thread where it can. `run_on_worker` does the same
/// as `run_inline`, from the arguments and from snapshots.
#[inline]
pub fn run_read(
    context: &Context,
    arguments: Arguments<'_>,
    dictionaries: &[&Dictionary],
    is_slow: bool,
    run_inline: impl Fn(&Execution<'_>) -> Result<()>,
    run_on_worker: impl FnOnce(&Execution<'_>, Arguments<'_>, &[Dictionary]) -> Result<()> + Send + 'static,
) -> Result<()> {
    let first_attempt = Execution::on_main_thread(context, OnceCell::new());
    if !(is_slow && first_attempt.can_move()) {
        match run_inline(&first_attempt) {
            Err(Error::Interrupted) => {}
            result => return result,
        }
    }
    let Some(job) = PendingJob::try_block_client(context, arguments)? else {
        return run_inline(&Execution::on_main_thread(context, false.into()));
    };
    let snapshots: Vec<Dictionary> = dictionaries.iter().copied().cloned().collect();
    Pool::Reads.submit(move || {
        job.run(|client| {
            let execution = Execution::new(Thread::Worker(client));
            let result =
                execution.check_interrupt().and_then(|()| run_on_worker(&execution, client.arguments(), &snapshots));
            metrics::JOBS_CANCELLED.add(matches!(result, Err(Error::Interrupted)).into());
            result
        });
    });
    Ok(())
}
