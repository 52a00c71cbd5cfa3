//! Schedules background work on dictionaries: merges, compilation, and the expiry of transfers.
//!
//! A queued dictionary is only a weak reference, and its merge is selected when a thread is free. So waiting work pins
//! no memory, and a dictionary with nothing due costs no time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Instant;

use acor_engine::{Dictionary, Merge, Merged};

use crate::ffi::{self, Context, MainThread, MainThreadCell};
use crate::memory_budget::{Headroom, Reservation, UNMETERED_BYTES};
use crate::metrics::{self, MetricGuard};
use crate::state::{DictionaryValue, State};
use crate::worker_pool::{Pool, free_in_background};

/// Building a segment with its index and matcher takes up to about this many times the bytes of its records.
pub const WORKING_BYTES_PER_RECORD_BYTE: usize = 4;
/// Small merges need no budget and have their own thread, so they keep up while a large one runs.
const MAX_SMALL_MERGE_BYTES: usize = UNMETERED_BYTES / WORKING_BYTES_PER_RECORD_BYTE;
/// Bounds one step on the main thread to about a millisecond.
const MAX_DICTIONARIES_PER_STEP: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Small,
    Large,
}

static SCHEDULER: MainThreadCell<Scheduler> = MainThreadCell::new(Scheduler {
    queues: [const { VecDeque::new() }; _],
    is_busy: [false; _],
    timers: BTreeMap::new(),
});

struct Scheduler {
    queues: [VecDeque<Weak<DictionaryValue>>; 2],
    is_busy: [bool; 2],
    /// By deadline, and then by the value's address.
    timers: BTreeMap<(Instant, usize), Weak<DictionaryValue>>,
}

enum Task {
    Merge(Merge),
    Compile(Dictionary),
    /// Builds the tables that dense traffic has asked for, which add this many bytes.
    Optimize(Dictionary, usize),
}

/// Starts or queues whatever `value` needs. Call it after every change.
pub fn schedule_work(main: MainThread, value: &Arc<DictionaryValue>) {
    enqueue(main, value);
    dispatch_tasks(main);
}

/// Starts to build what recent scans have asked for, if that fits without an eviction.
#[inline]
pub fn schedule_optimization(context: &Context, value: &Arc<DictionaryValue>) {
    let main = context.main_thread();
    let Some(bytes) = value.borrow(main).dictionary.get_pending_optimization_bytes() else { return };
    if !SCHEDULER.borrow(main).is_busy[Queue::Large as usize]
        && bytes <= Headroom::measure(context, 0, false).free_bytes()
    {
        let task = Task::Optimize(value.borrow(main).dictionary.clone(), bytes);
        start_task(main, Queue::Large, value, task);
    }
}

/// Queues the dictionaries whose deadline has passed.
pub fn handle_tick(main: MainThread) {
    let now = Instant::now();
    for _ in 0..MAX_DICTIONARIES_PER_STEP {
        let mut scheduler = SCHEDULER.borrow_mut(main);
        let Some(timer) = scheduler.timers.first_entry().filter(|timer| timer.key().0 <= now) else { break };
        let Some(value) = timer.remove().upgrade() else { continue };
        drop(scheduler);
        let mut state = value.borrow_mut(main);
        state.compaction.deadline = None;
        state.transfers.release_idle(now);
        state.update_retained_bytes();
        drop(state);
        enqueue(main, &value);
    }
    dispatch_tasks(main);
}

/// Replaces a merge's inputs, and frees them in the background.
pub fn install_merge(main: MainThread, value: &DictionaryValue, merged: Merged, keep_until_freed: impl Send + 'static) {
    let mut state = value.borrow_mut(main);
    state.dictionary.install(&merged);
    state.update_memory_accounts();
    free_in_background((merged, keep_until_freed));
}

fn is_large(dictionary: &Dictionary) -> bool {
    dictionary.stored_record_bytes() > MAX_SMALL_MERGE_BYTES
}

fn enqueue(main: MainThread, value: &Arc<DictionaryValue>) {
    let (mut scheduler, state) = (SCHEDULER.borrow_mut(main), &mut *value.borrow_mut(main));
    scheduler.set_timer(value, state, state.transfers.get_deadline());
    if state.dictionary.segment_count() <= 1 && state.dictionary.is_compiled() {
        state.compaction.schedule = Default::default();
        return;
    }
    for queue in [Queue::Small].into_iter().chain(is_large(&state.dictionary).then_some(Queue::Large)) {
        if !std::mem::replace(&mut state.compaction.is_queued[queue as usize], true) {
            scheduler.queues[queue as usize].push_back(Arc::downgrade(value));
        }
    }
}

fn dispatch_tasks(main: MainThread) {
    // The large queue comes first, so that a steady flow of small merges cannot keep a full merge from starting.
    for queue in [Queue::Large, Queue::Small] {
        let selected = SCHEDULER.borrow_mut(main).select_task(main, queue);
        if let Some((value, task)) = selected {
            start_task(main, queue, &value, task);
        }
    }
    let scheduler = SCHEDULER.borrow(main);
    metrics::PENDING_DICTIONARIES
        .set(scheduler.timers.len() + scheduler.queues.iter().map(VecDeque::len).sum::<usize>());
}

impl Scheduler {
    fn select_task(&mut self, main: MainThread, queue: Queue) -> Option<(Arc<DictionaryValue>, Task)> {
        if self.is_busy[queue as usize] {
            return None;
        }
        for _ in 0..MAX_DICTIONARIES_PER_STEP {
            let Some(value) = self.queues[queue as usize].pop_front()?.upgrade() else { continue };
            let mut state = value.borrow_mut(main);
            let State { dictionary, compaction, .. } = &mut *state;
            compaction.is_queued[queue as usize] = false;
            // Only one of the queues can merge the whole dictionary.
            let is_responsible = is_large(dictionary) == (queue == Queue::Large);
            let max_bytes = if queue == Queue::Large { usize::MAX } else { MAX_SMALL_MERGE_BYTES };
            let task = match dictionary.select_merge(&mut compaction.schedule, Instant::now(), max_bytes) {
                Some(merge) => Some(Task::Merge(merge)),
                None => (is_responsible && !dictionary.is_compiled()).then(|| Task::Compile(dictionary.clone())),
            };
            let deadline = dictionary.get_merge_deadline(&compaction.schedule).filter(|_| is_responsible);
            self.set_timer(&value, &mut state, deadline);
            drop(state);
            if let Some(task) = task {
                return Some((value, task));
            }
        }
        None
    }

    fn set_timer(&mut self, value: &Arc<DictionaryValue>, state: &mut State, deadline: Option<Instant>) {
        let (current, address) = (&mut state.compaction.deadline, Arc::as_ptr(value).addr());
        if let Some(deadline) = deadline.filter(|&deadline| current.is_none_or(|current| deadline < current)) {
            if let Some(later) = current.replace(deadline) {
                self.timers.remove(&(later, address));
            }
            self.timers.insert((deadline, address), Arc::downgrade(value));
        }
    }
}

fn start_task(main: MainThread, queue: Queue, value: &Arc<DictionaryValue>, task: Task) {
    SCHEDULER.borrow_mut(main).is_busy[queue as usize] = true;
    let merge_count = usize::from(matches!(task, Task::Merge(_)));
    value.borrow_mut(main).compaction.merges_running += merge_count;
    metrics::MERGES_STARTED.add(merge_count);
    let (value, running_merges) = (Arc::downgrade(value), metrics::MERGES.add_scoped(merge_count));
    Pool::Compaction.submit(move || {
        let reservation = Reservation::acquire(task.estimate_working_bytes());
        let result = ffi::catch_panic(|| task.run());
        ffi::run_on_main_thread(move |main| finish_task(main, queue, &value, result, reservation, running_merges));
    });
}

fn finish_task(
    main: MainThread,
    queue: Queue,
    value: &Weak<DictionaryValue>,
    result: Result<Option<Merged>, ffi::Panic>,
    reservation: Reservation,
    running_merges: MetricGuard,
) {
    SCHEDULER.borrow_mut(main).is_busy[queue as usize] = false;
    if let Some(value) = value.upgrade() {
        value.borrow_mut(main).compaction.merges_running -= running_merges.get();
        // A task that panicked is not repeated before the next write or deadline.
        if let Ok(merged) = result {
            match merged {
                Some(merged) => install_merge(main, &value, merged, reservation),
                None => value.borrow_mut(main).update_memory_accounts(),
            }
            enqueue(main, &value);
        }
    } else {
        free_in_background((result, reservation));
    }
    dispatch_tasks(main);
}

impl Task {
    fn estimate_working_bytes(&self) -> usize {
        match self {
            Self::Merge(merge) => merge.input_bytes() * WORKING_BYTES_PER_RECORD_BYTE,
            Self::Compile(dictionary) => dictionary.heap_bytes(),
            Self::Optimize(_, bytes) => bytes * WORKING_BYTES_PER_RECORD_BYTE,
        }
    }

    fn run(self) -> Option<Merged> {
        match self {
            Self::Merge(merge) => return Some(merge.run()),
            Self::Compile(dictionary) => dictionary.compile(),
            Self::Optimize(dictionary, _) => dictionary.optimize(),
        }
        None
    }
}
