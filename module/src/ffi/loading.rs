//! Registers the module with the server.
//!
//! CONFIG REWRITE copies a `loadmodule` from the command line or an included file into the main file, and a server
//! exits if the second load fails. So a second load succeeds as an empty module under another name, and is then
//! unloaded, which keeps the next rewrite from adding another line.

use std::ffi::{CStr, CString, c_int};

use redis_module::raw::{self, RedisModuleCtx};

use super::{Context, FAILED, LoadError, OK, catch_panic, log_warning, main_thread};

const MODULE_NAME: &CStr = c"acor";
/// More `loadmodule` lines than any configuration has.
const MAX_DUPLICATES: usize = 64;

const OPTIONS: u32 = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS
    | raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
    | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD;
/// Without this option, Valkey 9 rejects CLUSTER MIGRATESLOTS for the whole server.
const VALKEY_ATOMIC_SLOT_MIGRATION: c_int = 1 << 5;

fn get_duplicate_names() -> impl Iterator<Item = CString> {
    (1..=MAX_DUPLICATES).map(|number| CString::new(format!("acor-duplicate-{number}")).expect("the name has no NUL"))
}

/// # Safety
/// `raw` must be the context of the server's call to `RedisModule_OnLoad`.
pub unsafe fn initialize(
    raw: *mut RedisModuleCtx,
    argument_count: c_int,
    load: fn(&Context) -> Result<(), LoadError>,
) -> c_int {
    let version = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")]
        .iter()
        .fold(0, |version, part| version * 100 + part.parse().unwrap_or(0));
    // SAFETY: the context is live. This fills in the function table, and fails only if the name is in use.
    let register = |name: &CStr| unsafe {
        raw::Export_RedisModule_Init(raw, name.as_ptr(), version, raw::REDISMODULE_APIVER_1 as c_int) == OK
    };
    // SAFETY: the context is live, and the function table is filled in when this is called.
    let set_options = || unsafe {
        let supported = { raw::RedisModule_GetModuleOptionsAll }.map_or(0, |get_options| get_options());
        api!(RedisModule_SetModuleOptions)(raw, OPTIONS as c_int | supported & VALKEY_ATOMIC_SLOT_MIGRATION);
    };
    if !register(MODULE_NAME) {
        if !get_duplicate_names().any(|name| register(&name)) {
            return FAILED;
        }
        set_options();
        log_warning("the module is already loaded, so this second loadmodule has no effect");
        return OK;
    }
    let result = catch_panic(|| {
        // SAFETY: the function table is filled in, and the context lives until this function returns.
        unsafe {
            if { raw::RedisModule_EventLoopAddOneShot }.is_none() {
                return Err(LoadError("it needs Redis 7.0 or later, or Valkey".into()));
            }
            if argument_count != 0 {
                return Err(LoadError(format!("it takes no arguments, and got {argument_count}; use acor.* settings")));
            }
            set_options();
            let context = Context::new(raw);
            load(&context)?;
            main_thread::initialize(&context);
        }
        Ok(())
    });
    let result = result.unwrap_or_else(|panic| Err(LoadError(panic.to_string())));
    result.inspect_err(|error| log_warning(format_args!("cannot load: {error}"))).map_or(FAILED, |()| OK)
}

impl Context {
    /// Unloads the empty modules that further `loadmodule` lines have registered.
    pub fn unload_duplicates(&self) {
        // SAFETY: the context is live, the strings end in NUL, and each reply is freed once.
        let unload = |name: &CStr| unsafe {
            if api!(RedisModule_IsModuleNameBusy)(name.as_ptr()) == 0 {
                return false;
            }
            let reply =
                api!(RedisModule_Call)(self.raw, c"MODULE".as_ptr(), c"cc".as_ptr(), c"UNLOAD".as_ptr(), name.as_ptr());
            if !reply.is_null() {
                api!(RedisModule_FreeCallReply)(reply);
            }
            true
        };
        get_duplicate_names().all(|name| unload(&name));
    }
}
