//! Runs the jobs that write to one key one at a time, in order, so that they never invalidate each other's plans.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::ffi::{self, KeyName};
use crate::metrics;
use crate::worker_pool::Pool;

type Job = Box<dyn FnOnce() + Send>;
type QueueKey = (i32, Vec<u8>);

/// A key is present while a job for it is running.
static QUEUES: Mutex<BTreeMap<QueueKey, KeyQueue>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct KeyQueue {
    waiting: VecDeque<Job>,
    /// Whether small writes must queue too, because they have overtaken the running job.
    is_exclusive: bool,
}

fn lock_queues() -> MutexGuard<'static, BTreeMap<QueueKey, KeyQueue>> {
    QUEUES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn to_queue_key(key: KeyName<'_>) -> QueueKey {
    (key.db, key.name.into())
}

pub fn submit(key: KeyName<'_>, job: impl FnOnce() + Send + 'static) {
    let (mut queues, key) = (lock_queues(), to_queue_key(key));
    if let Some(queue) = queues.get_mut(&key) {
        queue.waiting.push_back(Box::new(job));
    } else {
        queues.insert(key.clone(), KeyQueue::default());
        start_job(key, Box::new(job));
    }
}

fn start_job(key: QueueKey, job: Job) {
    Pool::Writes.submit(move || {
        ffi::catch_panic_or_default(job);
        let mut queues = lock_queues();
        let queue = queues.get_mut(&key).expect("a running job has a queue");
        queue.is_exclusive = false;
        match queue.waiting.pop_front() {
            Some(next) => start_job(key, next),
            None => drop(queues.remove(&key)),
        }
    });
}

pub fn is_exclusive(key: KeyName<'_>) -> bool {
    metrics::JOBS.get() > 0 && lock_queues().get(&to_queue_key(key)).is_some_and(|queue| queue.is_exclusive)
}

/// Makes every write that can block wait for the running job.
pub fn make_exclusive(key: KeyName<'_>) {
    lock_queues().entry(to_queue_key(key)).and_modify(|queue| queue.is_exclusive = true);
}
