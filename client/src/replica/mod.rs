//! A copy of a dictionary in this process.
//!
//! `subscriptions` delivers signals to a replica's `shared` state. There `freshness` decides whether the local version
//! is valid and when to sync. The `driver` runs each sync as a `transfer`, and publishes a new `snapshot`.

mod clock;
mod config;
mod driver;
mod freshness;
mod group;
mod handle;
mod optimizer;
mod pending_writes;
mod shared;
mod snapshot;
mod stats;
mod stream;
mod subscriptions;
mod sync_request;
mod transfer;

pub use self::config::ReplicaConfig;
pub use self::handle::Replica;
pub use self::snapshot::Snapshot;
pub use self::stats::Stats;
pub use self::stream::{MatchStream, RewriteStream};
pub use self::subscriptions::{Subscription, SubscriptionManager};
