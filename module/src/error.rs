use std::fmt;

use acor_protocol::Version;
use acor_protocol::tokens::error_code::{CONFLICT, ERR, LIMIT, NODICT, OOM, TRYAGAIN, UNKNOWNID, WRONGTYPE};
use acor_protocol::write_id::ServerTime;
use bstr::ByteSlice;

use crate::ffi::{Panic, Setting, WrongType};

/// How many characters of a user's argument an error quotes.
const MAX_QUOTED_CHARS: usize = 40;

/// An error reply. Its first word is the code that clients match on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{ERR} {0}")]
    Invalid(String),
    #[error("{LIMIT} {0}")]
    Limit(String),
    #[error("{TRYAGAIN} {0}")]
    TryAgain(String),
    #[error("{NODICT} no dictionary at the key {key}; use ACOR.CREATE to make one")]
    NoDictionary { key: String },
    #[error("{CONFLICT} IFVERSION gives {expected}, and the dictionary is at version {actual}")]
    Conflict { expected: String, actual: Version },
    #[error("{WRONGTYPE} Operation against a key holding the wrong kind of value")]
    WrongType,
    #[error("{OOM} command not allowed: it adds at least {required} bytes, and 'maxmemory' leaves {available}")]
    OutOfMemory { required: usize, available: usize },
    #[error(
        "{UNKNOWNID} {} {} this server cannot tell whether the write was applied, and has not applied it now",
        .now.server_id, .now.microseconds
    )]
    UnknownId { now: ServerTime },
    /// The command must restart on a worker, or its client has disconnected.
    #[error("{ERR} the command was interrupted")]
    Interrupted,
    #[error(transparent)]
    Internal(#[from] Panic),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn from_missing_key(key: &[u8]) -> Self {
        Self::NoDictionary { key: QuotedArgument(key).to_string() }
    }
}

impl From<acor_engine::Error> for Error {
    fn from(error: acor_engine::Error) -> Self {
        match error {
            acor_engine::Error::Limit(cause) => Self::Limit(cause.to_string()),
            acor_engine::Error::Interrupted => Self::Interrupted,
            other => Self::Invalid(other.to_string()),
        }
    }
}

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WrongType
    }
}

/// A LIMIT error if `actual` exceeds the setting.
#[inline]
pub fn check_setting(setting: &Setting, actual: usize) -> Result<()> {
    if actual > setting.get() { Err(describe_exceeded_setting(setting, actual)) } else { Ok(()) }
}

#[cold]
pub fn describe_exceeded_setting(setting: &Setting, actual: usize) -> Error {
    let (name, limit) = (setting.name.to_string_lossy(), setting.get());
    Error::Limit(format!("the command needs at least {actual}, and acor.{name} is {limit}"))
}

/// The start of a user's argument, quoted and escaped for an error.
pub struct QuotedArgument<'a>(pub &'a [u8]);

impl fmt::Display for QuotedArgument<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.0.char_indices().nth(MAX_QUOTED_CHARS).map_or(self.0.len(), |(start, ..)| start);
        write!(formatter, "{:?}{}", self.0[..end].as_bstr(), if end < self.0.len() { "..." } else { "" })
    }
}
