//! ACOR's Redis and Valkey module.
//!
//! # Threading rules
//!
//! - Only the server's main thread touches the keyspace and the contents of a `MainThreadCell`. A `MainThread` token
//!   proves that code runs there.
//! - Other threads get immutable snapshots, and hand their results to the main thread, which commits them.
//! - No other thread holds a lock that saving needs, so a forked child never waits for one.
//! - A dictionary may be freed on any thread.

// The layers. Each imports only those above it.
#[allow(unsafe_code)]
#[macro_use]
mod ffi;

mod config;
mod error;
mod metrics;

mod memory_budget;

mod worker_pool;

mod notifications;

mod state;

mod compaction;

mod commands;

mod callbacks;

#[doc(hidden)]
pub use commands::parse_for_fuzzing;

export_module!(callbacks::load_module);
