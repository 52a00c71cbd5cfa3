//! What ACOR's server and client must agree on. Programs should use the `acor` crate, which re-exports these types.

mod attributes;
pub mod limits;
pub mod list;
pub mod notification;
mod options;
mod query;
pub mod sync;
pub mod tokens;
mod version;
pub mod write_id;

pub use attributes::{Attributes, EntryFlags};
pub use list::{Column, ListFormat, ListOptions, OnDuplicate};
pub use options::{Ignore, Options};
pub use query::{Filter, Mask, Query, Rewrite, Unit};
pub use version::Version;
