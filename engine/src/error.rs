use std::fmt;

/// Why an operation failed. A failed write changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or a word list is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The input exceeds a limit.
    #[error("{0}")]
    Limit(Box<LimitExceeded>),
    /// Stored bytes are corrupt.
    #[error("corrupt data: {0}")]
    Corrupt(String),
    /// Stored bytes come from a release that this one cannot read.
    #[error("incompatible data: {0}")]
    Incompatible(String),
    /// The caller's interrupt function stopped a scan.
    #[error("the scan was interrupted")]
    Interrupted,
}

/// The result of the engine's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A limit, and the value that exceeds it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject} has {actual} {unit}; the limit is {limit} {unit}")]
pub struct LimitExceeded {
    /// What was measured, after its location if that is known: `line 3: a keyword`.
    pub subject: String,
    /// The plural noun that `actual` and `limit` count.
    pub unit: &'static str,
    /// The value when the operation stopped.
    pub actual: usize,
    /// The largest value allowed.
    pub limit: usize,
}

impl Error {
    /// An [`Error::Limit`] that reads "`subject` has `actual` `unit`; the limit is `limit` `unit`".
    #[cold]
    pub fn from_limit(subject: &str, actual: usize, limit: usize, unit: &'static str) -> Self {
        Self::Limit(Box::new(LimitExceeded { subject: subject.into(), unit, actual, limit }))
    }

    /// Prefixes the error with its location in the input, such as `line 3`.
    #[must_use]
    pub fn at(self, location: impl fmt::Display) -> Self {
        match self {
            Self::Invalid(cause) => Self::Invalid(format!("{location}: {cause}")),
            Self::Limit(mut cause) => {
                cause.subject = format!("{location}: {}", cause.subject);
                Self::Limit(cause)
            }
            other => other,
        }
    }
}

#[inline]
pub(crate) fn check_limit(subject: &str, actual: usize, limit: usize, unit: &'static str) -> Result<()> {
    if actual > limit { Err(Error::from_limit(subject, actual, limit, unit)) } else { Ok(()) }
}
