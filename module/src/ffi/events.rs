//! What reaches the module, or leaves it, outside any command.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent};

use super::arguments::Strings;
use super::{Arguments, Context, LoadError, MainThread, catch_panic_or_default, check_status};

pub enum Event {
    /// A database was flushed or swapped. `db` is -1 for all of them.
    DatabaseReplaced {
        db: i32,
    },
    /// An RDB file, an AOF or a primary's snapshot has been loaded.
    Loaded,
    /// The server has become a primary or a replica.
    RoleChanged,
    ConfigChanged,
    ModuleLoaded,
    /// Occurs `hz` times a second.
    Tick,
}

pub trait EventHandler {
    fn handle_event(context: &Context, event: Event);
    /// Passes on each field of the module's INFO section. It may run in a crash report.
    fn write_info(add_field: impl FnMut(&CStr, usize));
}

impl Context {
    /// Generic keyspace events are left out: on Valkey 9, subscribing to them makes MOVE switch a client's database.
    pub fn subscribe_to_events<T: EventHandler>(&self) -> Result<(), LoadError> {
        for id in [
            raw::REDISMODULE_EVENT_FLUSHDB,
            raw::REDISMODULE_EVENT_SWAPDB,
            raw::REDISMODULE_EVENT_LOADING,
            raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
            raw::REDISMODULE_EVENT_CONFIG,
            raw::REDISMODULE_EVENT_MODULE_CHANGE,
            raw::REDISMODULE_EVENT_CRON_LOOP,
        ] {
            let event = RedisModuleEvent { id, dataver: 1 };
            // SAFETY: the context is live.
            let status = unsafe { api!(RedisModule_SubscribeToServerEvent)(self.raw, event, Some(on_event::<T>)) };
            check_status(status, format_args!("a subscription to event {id}"))?;
        }
        // SAFETY: the context is live.
        check_status(unsafe { api!(RedisModule_RegisterInfoFunc)(self.raw, Some(on_info::<T>)) }, "the INFO section")
    }
}

unsafe extern "C" fn on_event<T: EventHandler>(
    raw: *mut RedisModuleCtx,
    event: RedisModuleEvent,
    subevent: u64,
    data: *mut c_void,
) {
    // SAFETY: the server passes a live context on the main thread, and the data that belongs to the event.
    catch_panic_or_default(|| unsafe {
        let context = Context::new(raw);
        let dispatch = |event| T::handle_event(&context, event);
        match (event.id, subevent) {
            (raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_SUBEVENT_FLUSHDB_END) => {
                dispatch(Event::DatabaseReplaced { db: (*data.cast::<raw::RedisModuleFlushInfoV1>()).dbnum });
            }
            (raw::REDISMODULE_EVENT_SWAPDB, _) => {
                let swap = *data.cast::<raw::RedisModuleSwapDbInfoV1>();
                [swap.dbnum_first, swap.dbnum_second]
                    .into_iter()
                    .for_each(|db| dispatch(Event::DatabaseReplaced { db }));
            }
            (raw::REDISMODULE_EVENT_LOADING, raw::REDISMODULE_SUBEVENT_LOADING_ENDED) => dispatch(Event::Loaded),
            (raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED, _) => dispatch(Event::RoleChanged),
            (raw::REDISMODULE_EVENT_CONFIG, _) => dispatch(Event::ConfigChanged),
            (raw::REDISMODULE_EVENT_MODULE_CHANGE, raw::REDISMODULE_SUBEVENT_MODULE_LOADED) => {
                dispatch(Event::ModuleLoaded);
            }
            (raw::REDISMODULE_EVENT_CRON_LOOP, _) => dispatch(Event::Tick),
            _ => {}
        }
    });
}

unsafe extern "C" fn on_info<T: EventHandler>(info: *mut raw::RedisModuleInfoCtx, _for_crash_report: c_int) {
    // SAFETY: the server passes a live handle, and the names end in NUL.
    catch_panic_or_default(|| unsafe {
        api!(RedisModule_InfoAddSection)(info, c"".as_ptr());
        T::write_info(|name, value| _ = api!(RedisModule_InfoAddFieldULongLong)(info, name.as_ptr(), value as u64));
    });
}

pub fn publish(_: MainThread, channel: &[u8], message: &[u8]) {
    let strings = Strings::copy([channel, message]);
    let Arguments(strings) = strings.as_arguments();
    // SAFETY: the strings are live, and the server ignores the context.
    unsafe { api!(RedisModule_PublishMessage)(ptr::null_mut(), strings[0], strings[1]) };
}
