//! The read methods, written once for every type that has them.
//!
//! A method builds one of the `operations`, and its receiver executes it: on the server, or in this process through
//! `local`. The `methods` tables expand both to the public traits and to inherent methods, which need no import.

mod group;
#[cfg(feature = "replica")]
pub mod local;
pub mod methods;
pub mod operations;
mod packed;

pub use self::group::Group;
use self::methods::{define_trait_methods, with_lookup_methods, with_scan_methods};
use self::operations::{Count, GetVersion, Operation};
use crate::error::Result;

/// Runs operations. It is not exported, which seals the public traits.
pub trait Executor: Send + Sync {
    fn execute<O: Operation>(&self, operation: O) -> impl Future<Output = Result<O::Output>> + Send;
}

/// The methods that scan a text, for code that is generic over where the scan runs.
///
/// [`Dictionary`](crate::Dictionary), `Replica`, `Snapshot` and a [`Group`] of each implement it. They also have these
/// methods as inherent ones, so only generic code imports the trait.
///
/// ```
/// async fn is_acceptable(blocklist: &impl acor::Scanner, message: &str) -> acor::Result<bool> {
///     Ok(!blocklist.contains(message).await?)
/// }
/// ```
pub trait Scanner: Executor {
    with_scan_methods!(define_trait_methods);
}

/// A [`Scanner`] of a single dictionary, whose entries can also be looked up.
///
/// ```
/// async fn describe_dictionary(words: &impl acor::Reader) -> acor::Result<String> {
///     Ok(format!("{} entries, such as {:?}", words.count().await?, words.suggest("", 3).await?))
/// }
/// ```
pub trait Reader: Scanner {
    with_lookup_methods!(define_trait_methods);

    /// The number of entries.
    ///
    /// # Errors
    ///
    /// If the dictionary cannot be read.
    fn count(&self) -> impl Future<Output = Result<usize>> + Send {
        self.execute(Count)
    }

    /// A digest of the options and the entries. `None` if the server has no dictionary at the key.
    ///
    /// # Errors
    ///
    /// If the dictionary cannot be read.
    fn version(&self) -> impl Future<Output = Result<Option<String>>> + Send {
        self.execute(GetVersion)
    }
}
