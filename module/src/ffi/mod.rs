//! A safe layer over the server's C interface. It is the module's only unsafe code, and imports nothing else of it.
//!
//! It calls redis-module's raw bindings and not its wrappers, which abort the server on a panic, on a NUL in a string
//! and on some non-ASCII errors. Every function that the server calls goes through [`catch_panic`].

/// One of the server's functions. All that are called this way exist since Redis 7.0.
macro_rules! api {
    ($name:ident) => {{ redis_module::raw::$name }.expect(concat!("the server lacks ", stringify!($name)))};
}

/// Defines the entry point of the shared library, which calls `$load` with a [`Context`].
macro_rules! export_module {
    ($load:path) => {
        #[allow(unsafe_code)]
        #[unsafe(export_name = "RedisModule_OnLoad")]
        extern "C" fn on_load(
            context: *mut redis_module::raw::RedisModuleCtx,
            _: *mut *mut redis_module::raw::RedisModuleString,
            argument_count: std::ffi::c_int,
        ) -> std::ffi::c_int {
            // SAFETY: the server passes a live context, on its main thread.
            unsafe { $crate::ffi::initialize(context, argument_count, $load) }
        }
    };
}

mod allocator;
mod arguments;
mod blocking;
mod command;
mod context;
mod data_type;
mod events;
mod loading;
mod main_thread;
mod reply;
mod setting;
mod syntax;

use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fmt, ptr};

use acor_protocol::tokens::error_code::INTERNAL;
use redis_module::raw;

pub use self::allocator::{Ballast, get_allocation_size};
pub use self::arguments::{Arguments, UnsharedStrings};
pub use self::blocking::BlockedClient;
pub use self::command::{Access, Command, CommandTable, Keys};
pub use self::context::{Context, Flags};
pub use self::data_type::{DataType, Io, KeyName, WrongType};
pub use self::events::{Event, EventHandler, publish};
pub use self::loading::initialize;
pub use self::main_thread::{MainThread, MainThreadCell, run_on_main_thread};
pub use self::reply::Reply;
pub use self::setting::Setting;
pub use self::syntax::Syntax;

const OK: c_int = raw::REDISMODULE_OK as c_int;
const FAILED: c_int = raw::REDISMODULE_ERR as c_int;

static PANIC_COUNT: AtomicUsize = AtomicUsize::new(0);

/// A caught panic. It displays as an error reply.
#[derive(Debug, thiserror::Error)]
#[error("{INTERNAL} internal error in ACOR: {0}")]
pub struct Panic(String);

/// The server rejected a registration, or cannot run the module.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

/// Turns a panic into an error, because unwinding into the server would abort it.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        PANIC_COUNT.fetch_add(1, Relaxed);
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let panic = Panic(cause.unwrap_or("a panic").into());
        log_warning(&panic);
        panic
    })
}

/// [`catch_panic`], for a callback that cannot report an error.
pub fn catch_panic_or_default<T: Default>(work: impl FnOnce() -> T) -> T {
    catch_panic(work).unwrap_or_default()
}

pub fn get_panic_count() -> usize {
    PANIC_COUNT.load(Relaxed)
}

pub fn log_warning(message: impl fmt::Display) {
    let line = to_single_line(format_args!("acor: {message}"));
    // SAFETY: the context may be null, the strings end in NUL, and the text is an argument rather than the format.
    unsafe { api!(RedisModule_Log)(ptr::null_mut(), c"warning".as_ptr(), c"%s".as_ptr(), line.as_ptr()) }
}

fn to_single_line(text: impl fmt::Display) -> CString {
    CString::new(text.to_string().replace(char::is_control, " ")).expect("NUL is a control character")
}

fn check_status(status: c_int, subject: impl fmt::Display) -> Result<(), LoadError> {
    if status == OK { Ok(()) } else { Err(LoadError(format!("the server rejected {subject}"))) }
}
