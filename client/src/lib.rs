//! The client for ACOR, a keyword matcher that lives in Redis or Valkey.
//!
//! ```no_run
//! #[tokio::main]
//! async fn main() -> acor::Result<()> {
//!     let client = acor::Client::connect("redis://127.0.0.1/").await?;
//!     let words = client.dictionary("words");
//!     words.create(acor::Options::default()).await?;
//!     words.add(["he", "she"]).await?;
//!
//!     let on_server = words.find("ushers").await?;
//!     assert_eq!(on_server[0].keyword, "she");
//!     assert_eq!(on_server[0].range, 1..4);
//!
//!     // With the `replica` feature: the same results in this process, with no round trip.
//!     # #[cfg(feature = "replica")] {
//!     let local = words.replica(acor::ReplicaConfig::default()).await?;
//!     assert_eq!(local.find("ushers").await?, on_server);
//!     assert_eq!(local.mask("ushers").await?, "u***rs");
//!     # }
//!     Ok(())
//! }
//! ```
//!
//! The server must have the ACOR module loaded, and the program must run on tokio.
//!
//! - [`Client`] connects to one server, to Sentinel or to a cluster, or uses a redis-rs connection that you have.
//! - [`Dictionary`] has a method for each command.
//! - [`commands`] has the same as plain [`redis::Cmd`]s, for pipelines, transactions and blocking code.
//! - Feature `replica` adds `Replica`, a local copy that gives an error rather than a stale result.
//! - [`Scanner`] and [`Reader`] let code be generic over the server and a local copy.
//! - Feature `serde` makes matches, entries, summaries and statistics serializable.
//! - Feature `tls` adds `rediss://` URLs. `tls-no-provider` does so with the rustls provider that you install.
#![forbid(unsafe_code)]

// The layers. Each imports only those above it.
mod text;

mod error;

mod batch;
mod replies;

pub mod commands;

mod connection;
mod read;
mod write_methods;

#[cfg(feature = "replica")]
mod replica;

mod dictionary;

mod client;

pub use acor_protocol::{
    Attributes, Column, Filter, Ignore, ListFormat, ListOptions, Mask, OnDuplicate, Options, Query, Rewrite, Unit,
};
pub use redis;

pub use self::batch::{Batch, Load};
pub use self::client::{Client, ClientBuilder};
pub use self::dictionary::Dictionary;
pub use self::error::{Error, Result};
pub use self::read::{Group, Reader, Scanner};
#[cfg(feature = "replica")]
pub use self::replica::{MatchStream, Replica, ReplicaConfig, RewriteStream, Snapshot, Stats, Subscription};
pub use self::replies::{Entry, Info, LoadPreview, Match, Page, Summary};
pub use self::text::Text;
