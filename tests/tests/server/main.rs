//! The module, in real servers. Every test runs on each of `ACOR_SERVERS`.

mod attributes;
mod cases;
mod commands;
mod config_rewrite;
mod durability;
mod keyspace;
mod limits;
mod load_options;
mod main_thread;
mod memory;
mod metrics;
mod multiple_dictionaries;
mod notifications;
mod packed;
mod propagation;
mod real_data;
mod resends;
mod server_versions;
mod stored_formats;
mod stress;
mod support;
mod sync;
mod word_lists;
mod workers;
mod write_ids;

use support::for_each_server;
