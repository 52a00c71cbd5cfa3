//! What the server calls outside commands: loading the module, persistence, and events.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use acor_engine::format::{FOLDING_REVISION, FORMAT, SnapshotDecoder, check_readable};
use acor_engine::{Dictionary, Error};
use acor_protocol::notification::ALL_DATABASES;

use crate::commands::{Commands, PatchHeader};
use crate::ffi::{self, Context, DataType, Event, EventHandler, Io, KeyName, LoadError, MainThread};
use crate::notifications::{notify_database_changed, notify_key_changed};
use crate::state::{DictionaryValue, idempotency};
use crate::{compaction, config, memory_budget, metrics, worker_pool};

/// Set when any module loads, since it may be a second copy of this one.
static MAY_HAVE_DUPLICATES: AtomicBool = AtomicBool::new(true);

struct Callbacks;

pub fn load_module(context: &Context) -> Result<(), LoadError> {
    context.register_data_type::<Callbacks>()?;
    context.register_settings(config::SETTINGS)?;
    context.register_commands::<Commands>()?;
    context.subscribe_to_events::<Callbacks>()?;
    idempotency::mark_incomplete(context.main_thread());
    // Last, because the server unmaps the code of a module that fails to load.
    worker_pool::start_threads();
    Ok(())
}

/// A value that does not come from a write: from RESTORE, a load or COPY.
fn create_value(main: MainThread, dictionary: Dictionary, key: Option<KeyName<'_>>) -> Arc<DictionaryValue> {
    if let Some(key) = key {
        notify_key_changed(main, key, None, Some(dictionary.version()));
    }
    let value = DictionaryValue::new(dictionary);
    compaction::schedule_work(main, &value);
    value
}

impl DataType for Callbacks {
    type Value = DictionaryValue;
    type Error = Error;
    const NAME: &CStr = c"acor-dict";
    const ENCODING_VERSION: u32 = FORMAT;

    fn load(main: MainThread, io: &Io, format: u32, key: Option<KeyName<'_>>) -> Result<Arc<DictionaryValue>, Error> {
        check_readable(format, FOLDING_REVISION)?;
        let read_frame = || io.read().ok_or_else(|| Error::Corrupt("the value is truncated".into()));
        let mut decoder = SnapshotDecoder::new(&read_frame()?)?;
        while let chunk @ [_, ..] = &read_frame()?[..] {
            decoder.add_chunk(chunk)?;
        }
        idempotency::mark_incomplete(main);
        Ok(create_value(main, decoder.finish()?, key))
    }

    /// Writes the header, the chunks and an empty string.
    fn save(main: MainThread, io: &Io, value: &DictionaryValue) {
        let dictionary = &value.borrow(main).dictionary;
        io.write(&dictionary.encode_header());
        dictionary.encode_chunks().for_each(|chunk| io.write(&chunk));
        io.write(&[]);
    }

    fn rewrite_aof(main: MainThread, io: &Io, key: &[u8], value: &DictionaryValue) {
        let dictionary = &value.borrow(main).dictionary;
        let header = PatchHeader::for_rewrite(dictionary.options());
        for chunk in dictionary.encode_chunks() {
            io.emit_command(PatchHeader::get_command(), header.get_arguments(key).chain([&chunk[..]]));
        }
    }

    fn copy(main: MainThread, value: &DictionaryValue, destination: KeyName<'_>) -> Arc<DictionaryValue> {
        let dictionary = value.borrow(main).dictionary.clone();
        create_value(main, dictionary, Some(destination))
    }

    fn unlink(main: MainThread, key: KeyName<'_>) {
        notify_key_changed(main, key, None, None);
    }

    fn get_memory_usage(main: MainThread, value: &DictionaryValue) -> usize {
        value.borrow(main).get_stored_bytes()
    }

    fn get_digest(main: MainThread, value: &DictionaryValue) -> Vec<u8> {
        value.borrow(main).dictionary.version().to_hex().into()
    }
}

impl EventHandler for Callbacks {
    fn handle_event(context: &Context, event: Event) {
        let main = context.main_thread();
        match event {
            Event::DatabaseReplaced { db } => notify_database_changed(main, db.into()),
            Event::Loaded => {
                idempotency::mark_incomplete(main);
                notify_database_changed(main, ALL_DATABASES);
            }
            Event::RoleChanged => idempotency::mark_incomplete(main),
            Event::ConfigChanged => {
                memory_budget::invalidate_maxmemory();
                memory_budget::refresh_maxmemory(context);
            }
            Event::ModuleLoaded => MAY_HAVE_DUPLICATES.store(true, Relaxed),
            Event::Tick => {
                if MAY_HAVE_DUPLICATES.swap(false, Relaxed) {
                    context.unload_duplicates();
                }
                memory_budget::refresh_maxmemory(context);
                idempotency::expire_results(main);
                compaction::handle_tick(main);
            }
        }
    }

    fn write_info(mut add_field: impl FnMut(&CStr, usize)) {
        metrics::FIELDS.iter().for_each(|(name, metric)| add_field(name, metric.get()));
        add_field(c"working_bytes", memory_budget::get_working_bytes());
        add_field(c"working_bytes_limit", memory_budget::get_working_limit());
        add_field(c"panics", ffi::get_panic_count());
    }
}
