//! The keyword matcher that ACOR's Redis module and its client's replica share.
//!
//! It does no I/O, and starts threads only when asked to scan on several. Programs should use the `acor` crate: this
//! one's interface follows the needs of the module and the client, and may change in any release.
//!
//! ```
//! use acor_engine::{Batch, Dictionary, Options, Query};
//!
//! let mut words = Dictionary::new(Options::default());
//! let mut batch = Batch::new(words.options());
//! batch.add(b"he")?;
//! batch.add(b"she")?;
//! words.apply(batch)?;
//!
//! let spans: Vec<_> = words.find(b"USHERS", &Query::default())?.iter().map(|found| found.start..found.end).collect();
//! assert_eq!(spans, [1..4, 2..4]);
//! # Ok::<(), acor_engine::Error>(())
//! ```

// The layers. Each imports only those above it.
mod allocation;
mod error;

mod simd;

mod normalize;

mod storage;

mod matcher;

mod obfuscation;

mod segment_set;

mod search;

pub mod list;

mod write;

pub mod format;

mod dictionary;

pub use acor_protocol::{
    Attributes, EntryFlags, Filter, Ignore, ListFormat, ListOptions, Mask, OnDuplicate, Options, Query, Rewrite, Unit,
    Version, limits,
};

pub use self::allocation::AllocationSizeFn;
pub use self::dictionary::Dictionary;
pub use self::error::{Error, LimitExceeded, Result};
pub use self::matcher::{MatcherConfig, MatcherKind};
pub use self::search::{Match, MatchStream, RewriteStream, Scanner};
pub use self::segment_set::{Merge, MergeSchedule, Merged};
pub use self::simd::Isa;
pub use self::storage::Entry;
pub use self::write::{Batch, Plan, Preview, SortedBatch, Summary};
