//! Sends a request to the primary that owns its key, across lost connections, failovers and slot migrations.
//!
//! A `transport` is one socket. A `node` caches the connections to one server. The `topology` says which node is the
//! primary, by asking `sentinel` or the `cluster`. The `manager` sends requests and applies the `retry` policy, and
//! `resend` keeps a repeated write from being applied twice.

mod cluster;
mod manager;
mod node;
mod resend;
mod retry;
mod sentinel;
mod settings;
mod topology;
mod transport;

pub use self::cluster::{Cluster, build_slots_command};
pub use self::manager::ConnectionManager;
pub use self::node::{Node, RequestKind};
#[cfg(feature = "replica")]
pub use self::retry::{Backoff, with_timeout};
pub use self::sentinel::Sentinels;
pub use self::settings::Settings;
pub use self::topology::Topology;
pub use self::transport::Connection;
