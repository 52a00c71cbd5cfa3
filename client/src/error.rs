use acor_protocol::tokens::error_code;
use redis::{ErrorKind, RedisError};

use crate::text::Text;

/// The codes with which a server refuses a request that may succeed shortly. It has applied nothing.
const TRANSIENT_REFUSALS: [&str; 8] =
    [error_code::TRYAGAIN, "BUSY", "LOADING", "CLUSTERDOWN", "MASTERDOWN", "READONLY", "MOVED", "ASK"];
/// A blocked client gets this when its server is demoted. Its write may have been running.
const UNBLOCKED: &str = "UNBLOCKED";

/// Why a call failed.
///
/// ```no_run
/// # async fn check(words: acor::Dictionary) -> acor::Result<()> {
/// match words.contains("some text").await {
///     Err(acor::Error::NoDictionary) => println!("the list has not been loaded"),
///     result => println!("{}", result?),
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no dictionary at the key.
    #[error("there is no dictionary at this key")]
    NoDictionary,
    /// There is no dictionary at this key, which belongs to a [`Group`](crate::Group).
    #[error("there is no dictionary at the key {0:?}")]
    MissingMember(Text),
    /// The key holds another type.
    #[error("the key holds something other than a dictionary")]
    WrongType,
    /// The dictionary is not at the version that the batch requires.
    #[error("the dictionary is not at the required version")]
    Conflict,
    /// An argument, a list or a setting is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The call exceeds a limit, which the text names.
    #[error("limit exceeded: {0}")]
    Limit(String),
    /// The server is at `maxmemory`.
    #[error("the server is out of memory")]
    OutOfMemory,
    /// The server has not loaded the ACOR module.
    #[error("the server has not loaded the ACOR module")]
    NoModule,
    /// The server's release stores or normalizes keywords differently, so a replica would give other results.
    #[error("incompatible server: {0}")]
    Incompatible(String),
    /// Data from the server does not match its checksum or its version.
    #[error("the server sent corrupt data: {0}")]
    Corrupt(String),
    /// The server replicates another, so it cannot validate a replica.
    #[error("the server is not a primary")]
    NotPrimary,
    /// The server did not reply in time. A write may or may not have been applied.
    #[error("the server did not reply within the timeout")]
    Timeout,
    /// A write's reply was lost, and a resend could have applied it twice. Read the dictionary before you repeat it.
    #[error("the write may or may not have been applied: {0}")]
    UnknownOutcome(String),
    /// A bug in the module or in this crate. The input and the stored data are not at fault.
    #[error("internal error: {0}")]
    Internal(String),
    /// The connection failed, or the server refused for a reason of its own. After a failed connection, a write may
    /// or may not have been applied.
    #[error(transparent)]
    Redis(RedisError),
}

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Classifies the errors of [`commands`](crate::commands) as the typed calls do.
impl From<RedisError> for Error {
    fn from(error: RedisError) -> Self {
        let detail = error.detail().unwrap_or_default();
        match error.code() {
            Some(error_code::NODICT) => Self::NoDictionary,
            Some(error_code::WRONGTYPE) => Self::WrongType,
            Some(error_code::CONFLICT) => Self::Conflict,
            Some(error_code::LIMIT) => Self::Limit(detail.into()),
            Some(error_code::OOM) => Self::OutOfMemory,
            Some(error_code::INTERNAL) => Self::Internal(detail.into()),
            Some(error_code::ERR) if detail.starts_with("unknown command 'ACOR.") => Self::NoModule,
            Some(error_code::ERR) if detail.starts_with("max number of clients") || is_busy(&error) => {
                Self::Redis(error)
            }
            Some(error_code::ERR | "CROSSSLOT") => Self::Invalid(detail.into()),
            _ if error.is_timeout() => Self::Timeout,
            _ => Self::Redis(error),
        }
    }
}

/// redis-rs replaces the code of an error from its connection's initial SELECT, so only the text identifies BUSY.
fn is_busy(error: &RedisError) -> bool {
    error.detail().and_then(|detail| detail.split_once(' ')).is_some_and(|(_server, rest)| rest.starts_with("is busy"))
}

impl From<redis::ParsingError> for Error {
    fn from(error: redis::ParsingError) -> Self {
        Self::Redis(error.into())
    }
}

impl Error {
    pub(crate) fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Redis(error) if error.code().is_some_and(|code| codes.contains(&code)))
    }

    /// Whether no reply was received.
    pub(crate) fn is_connection_failure(&self) -> bool {
        match self {
            Self::Redis(error) => error.is_io_error() || error.is_unrecoverable_error(),
            other => matches!(other, Self::Timeout),
        }
    }

    /// Whether the connection is broken, or leads to a server that is no longer the primary.
    pub(crate) fn needs_new_connection(&self) -> bool {
        self.is_connection_failure() || matches!(self, Self::NotPrimary) || self.has_code(&["READONLY"])
    }

    /// Whether a write that was sent, and failed with this error, may have been applied.
    pub(crate) fn leaves_outcome_unknown(&self) -> bool {
        self.is_connection_failure() || self.has_code(&[UNBLOCKED])
    }

    /// Whether the same request may succeed shortly.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Self::Redis(error) if error.kind() == ErrorKind::AuthenticationFailed => false,
            Self::Redis(error) if is_busy(error) => true,
            _ => self.needs_new_connection() || self.leaves_outcome_unknown() || self.has_code(&TRANSIENT_REFUSALS),
        }
    }

    #[cfg(feature = "replica")]
    pub(crate) fn from_engine(error: acor_engine::Error) -> Self {
        match error {
            acor_engine::Error::Invalid(cause) => Self::Invalid(cause),
            acor_engine::Error::Limit(cause) => Self::Limit(cause.to_string()),
            acor_engine::Error::Corrupt(cause) => Self::Corrupt(cause),
            acor_engine::Error::Incompatible(cause) => Self::Incompatible(cause),
            other => Self::Internal(other.to_string()),
        }
    }
}
