//! The module's threads. Each kind of work has a queue of its own, so none waits for another kind.

use std::sync::{LazyLock, OnceLock};
use std::thread;

use crossbeam_channel::Sender;

use crate::config;
use crate::error::{Error, Result};
use crate::ffi::{self, Arguments, BlockedClient, Context};
use crate::memory_budget::{self, ArgumentCredit};
use crate::metrics::{self, MetricGuard};

/// What the server allocates for an argument besides its bytes: an object, a string header and a pointer.
const ARGUMENT_OVERHEAD_BYTES: usize = 28;

type Task = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Reads,
    Writes,
    Compaction,
    /// Never waits for anything, so memory is freed promptly.
    Free,
}

/// In the order of [`Pool`]. Compaction has one thread for small merges and one for large ones.
static QUEUES: LazyLock<[Sender<Task>; 4]> = LazyLock::new(|| {
    let workers = config::WORKERS.get();
    [("acor-reader", workers), ("acor-writer", workers), ("acor-merger", 2), ("acor-free", 1)].map(spawn_threads)
});

pub fn start_threads() {
    LazyLock::force(&QUEUES);
}

fn spawn_threads((name, count): (&str, usize)) -> Sender<Task> {
    let (sender, receiver) = crossbeam_channel::unbounded::<Task>();
    for _ in 0..count {
        let tasks = receiver.clone();
        let run_tasks = move || tasks.iter().for_each(ffi::catch_panic_or_default);
        thread::Builder::new().name(name.into()).spawn(run_tasks).expect("the server can start a thread");
    }
    sender
}

impl Pool {
    pub fn submit(self, task: impl FnOnce() + Send + 'static) {
        QUEUES[self as usize].send(Box::new(task)).expect("the threads never end");
    }
}

pub fn free_in_background(garbage: impl Send + 'static) {
    Pool::Free.submit(move || drop(garbage));
}

/// The memory that the server uses for a command's arguments.
pub fn get_argument_bytes(arguments: Arguments<'_>) -> usize {
    arguments.iter().map(|argument| argument.len() + ARGUMENT_OVERHEAD_BYTES).sum()
}

/// Whether the command may move to a thread of `pool`.
pub fn can_use_worker(context: &Context, pool: Pool) -> bool {
    // A tracking client must get a reply before the invalidation by a later write, or it would cache the reply for ever.
    context.can_block()
        && (config::FORCE_WORKERS.get() != 0 || supports_blocking(context, pool))
        && !(pool == Pool::Reads && context.is_client_tracking())
}

fn supports_blocking(context: &Context, pool: Pool) -> bool {
    /// Those of Valkey and Redis. Valkey reports both.
    static VERSIONS: OnceLock<[Option<Vec<u32>>; 2]> = OnceLock::new();
    let get_version = |field| {
        Some(context.get_info_field(c"server", field)?.split('.').map_while(|number| number.parse().ok()).collect())
    };
    let [valkey, redis] = VERSIONS.get_or_init(|| [c"valkey_version", c"redis_version"].map(get_version));
    // These never resume a partly received command that is pipelined behind a blocked one.
    let hangs_pipelines = matches!(valkey.as_deref(), Some([9, 0, ..=5] | [9, 1, ..=1]));
    // On these, WAIT does not count a write that was committed while its client was blocked.
    let misreports_wait = matches!(redis.as_deref(), Some([7, 0, ..=11]));
    !(hangs_pipelines || misreports_wait && pool == Pool::Writes)
}

/// A blocked client whose command waits for a worker.
pub struct PendingJob {
    /// Dropped before the client is unblocked, so that its next INFO does not count this job.
    _counted: [MetricGuard; 2],
    client: BlockedClient,
}

impl PendingJob {
    /// Blocks a client that [can use a worker](can_use_worker). `None` if the server refuses.
    pub fn try_block_client(context: &Context, arguments: Arguments<'_>) -> Result<Option<Self>> {
        let (bytes, limit) = (get_argument_bytes(arguments), config::MAX_QUEUED_BYTES.get());
        let queued_bytes = metrics::JOB_BYTES.get() + bytes;
        if metrics::JOBS.get() > 0 && queued_bytes > limit {
            metrics::JOBS_REFUSED.add(1);
            let cause =
                format!("the workers' queue would hold {queued_bytes} bytes, and acor.max-queued-bytes is {limit}");
            return Err(Error::TryAgain(cause));
        }
        memory_budget::refresh_maxmemory(context);
        let credit = ArgumentCredit::new(bytes);
        let client = context.block_client(arguments, move |strings| {
            if !strings.is_empty() {
                free_in_background((strings, credit));
            }
        });
        Ok(client.map(|client| {
            metrics::JOBS_STARTED.add(1);
            Self { _counted: [metrics::JOBS.add_scoped(1), metrics::JOB_BYTES.add_scoped(bytes)], client }
        }))
    }

    /// Runs the command on this thread, replies with its error if it fails, and unblocks the client.
    pub fn run(self, command: impl FnOnce(&BlockedClient) -> Result<()>) {
        let client = &self.client;
        client.reply().report_failure(client.measure_time(|| ffi::catch_panic(|| command(client))));
    }
}
