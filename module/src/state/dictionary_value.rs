//! The value at a key.

use std::cell::{Ref, RefMut};
use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};
use std::time::Instant;

use acor_engine::{Dictionary, MergeSchedule};

use super::change_log::{Change, ChangeLog};
use super::transfers::Transfers;
use crate::ffi::{MainThread, MainThreadCell, get_allocation_size};
use crate::memory_budget::{self, Charge, RETAINED_BYTES, UNMETERED_BYTES};
use crate::metrics::{self, MetricGuard};
use crate::worker_pool::free_in_background;

/// Freeing this much takes about as long as handing it to another thread.
const MAX_BYTES_FREED_INLINE: usize = 256 << 10;

/// The dictionaries that have a change log, in the order in which their logs are trimmed.
static LOGGED_VALUES: MainThreadCell<VecDeque<Weak<DictionaryValue>>> = MainThreadCell::new(VecDeque::new());

pub struct DictionaryValue(MainThreadCell<State>);

pub struct State {
    pub dictionary: Dictionary,
    pub change_log: ChangeLog,
    pub transfers: Transfers,
    pub compaction: CompactionState,
    charge: Charge,
    /// Garbage, and what transfers keep of earlier versions.
    retained_bytes: MetricGuard,
    is_in_logged_values: bool,
    _counted: MetricGuard,
}

#[derive(Default)]
pub struct CompactionState {
    pub schedule: MergeSchedule,
    /// For each of the scheduler's queues.
    pub is_queued: [bool; 2],
    /// The earliest of its timers.
    pub deadline: Option<Instant>,
    pub merges_running: usize,
}

impl DictionaryValue {
    pub fn new(dictionary: Dictionary) -> Arc<Self> {
        let (change_log, transfers, compaction, charge) = Default::default();
        let (retained_bytes, _counted) = (RETAINED_BYTES.add_scoped(0), metrics::DICTIONARIES.add_scoped(1));
        let mut state = State {
            dictionary,
            change_log,
            transfers,
            compaction,
            charge,
            retained_bytes,
            is_in_logged_values: false,
            _counted,
        };
        state.update_memory_accounts();
        Arc::new(Self(MainThreadCell::new(state)))
    }

    pub fn borrow(&self, main: MainThread) -> Ref<'_, State> {
        self.0.borrow(main)
    }

    pub fn borrow_mut(&self, main: MainThread) -> RefMut<'_, State> {
        self.0.borrow_mut(main)
    }

    /// The memory that `dictionary` needs once its garbage is merged away.
    pub fn estimate_stored_bytes(dictionary: &Dictionary) -> usize {
        let heap_bytes = Dictionary::memory_usage([dictionary], get_allocation_size) as u128;
        let live_bytes =
            heap_bytes * dictionary.record_bytes() as u128 / dictionary.stored_record_bytes().max(1) as u128;
        get_allocation_size(size_of::<Self>() + 2 * size_of::<usize>()) + live_bytes as usize
    }

    /// Makes `next` the current version. `chunks` lead to it from the last one, and `stored_bytes` is its charge.
    pub fn replace(
        self: &Arc<Self>,
        main: MainThread,
        next: Dictionary,
        replaces_all: bool,
        chunks: Vec<Vec<u8>>,
        stored_bytes: usize,
    ) {
        let mut state = self.borrow_mut(main);
        let previous = mem::replace(&mut state.dictionary, next);
        let change = Change { version_before: previous.version(), chunks: chunks.into_iter().collect() };
        let max_bytes = ChangeLog::get_max_bytes(state.dictionary.record_bytes());
        if change.encoded_bytes() <= max_bytes && previous.options() == state.dictionary.options() {
            state.change_log.push(change, max_bytes);
        } else {
            free_in_background((change, mem::take(&mut state.change_log)));
        }
        if replaces_all && previous.stored_record_bytes() > MAX_BYTES_FREED_INLINE {
            free_in_background(previous);
        }
        state.set_memory_accounts(stored_bytes);
        let is_listed = mem::replace(&mut state.is_in_logged_values, true);
        drop(state);
        if !is_listed {
            LOGGED_VALUES.borrow_mut(main).push_back(Arc::downgrade(self));
        }
        trim_change_logs(main);
    }
}

/// Keeps all logs together within their part of the budget. A log loses its older half when its turn comes.
fn trim_change_logs(main: MainThread) {
    let mut values = LOGGED_VALUES.borrow_mut(main);
    while metrics::CHANGE_LOG_BYTES.get() > memory_budget::get_cache_limit()
        && let Some(weak) = values.pop_front()
    {
        let Some(value) = weak.upgrade() else { continue };
        let mut state = value.borrow_mut(main);
        state.change_log.halve();
        state.is_in_logged_values = state.change_log.heap_bytes() > 0;
        values.extend(state.is_in_logged_values.then_some(weak));
    }
    if values.len() > 2 * metrics::DICTIONARIES.get() {
        values.retain(|value| value.strong_count() > 0);
    }
}

impl Drop for DictionaryValue {
    fn drop(&mut self) {
        let state = self.0.get_mut();
        if state.get_total_bytes() > MAX_BYTES_FREED_INLINE {
            let empty = Dictionary::new(state.dictionary.options());
            let (change_log, transfers) = (mem::take(&mut state.change_log), mem::take(&mut state.transfers));
            free_in_background((change_log, mem::replace(&mut state.dictionary, empty), transfers));
        }
    }
}

impl State {
    /// Its part of `used_memory`.
    pub fn get_stored_bytes(&self) -> usize {
        self.charge.get()
    }

    /// Its stored and its working memory.
    pub fn get_total_bytes(&self) -> usize {
        self.charge.get() + self.retained_bytes.get() + self.change_log.heap_bytes()
    }

    /// Charges what the dictionary needs now, after a merge or a compilation.
    pub fn update_memory_accounts(&mut self) {
        self.set_memory_accounts(DictionaryValue::estimate_stored_bytes(&self.dictionary));
    }

    /// Counts the transfers again, after one has started or ended.
    pub fn update_retained_bytes(&mut self) {
        let snapshots = self.transfers.snapshots().chain([&self.dictionary]);
        self.retained_bytes
            .set(Dictionary::memory_usage(snapshots, get_allocation_size).saturating_sub(self.charge.get()));
        memory_budget::update_peak();
    }

    fn set_memory_accounts(&mut self, stored_bytes: usize) {
        self.charge.set(stored_bytes);
        self.update_retained_bytes();
        // A reader whose snapshot is released starts again at the current version.
        if RETAINED_BYTES.get() > memory_budget::get_working_limit() && self.retained_bytes.get() > UNMETERED_BYTES {
            self.transfers.release_unshared(&self.dictionary);
            self.update_retained_bytes();
        }
    }
}
