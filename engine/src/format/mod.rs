//! The bytes that leave the process: in RDB files, DUMP payloads, the AOF, the replication stream and ACOR.SYNC.
//!
//! A snapshot is a header and then chunks; a delta is only chunks. They hold entries as the user spelled them, never
//! normalized keys or compiled tables, so those can change between releases.

mod chunk;
mod delta;
mod frame;
mod snapshot;

pub use self::delta::Delta;
pub use self::snapshot::SnapshotDecoder;
pub(crate) use self::snapshot::{encode_chunk, encode_header};
use crate::{Error, Result};

/// The number of the stored format.
pub const FORMAT: u32 = 2;
/// Changes whenever some text matches differently, as with a new Unicode version.
pub const FOLDING_REVISION: u32 = 2;

/// Checks that a server matches exactly as this release does, which a client's replica requires.
///
/// # Errors
/// [`Error::Incompatible`] if either number differs.
pub fn check_compatible(format: u32, folding_revision: u32) -> Result<()> {
    let is_compatible = (format, folding_revision) == (FORMAT, FOLDING_REVISION);
    if is_compatible { Ok(()) } else { Err(describe_mismatch(format, folding_revision)) }
}

/// Checks that this release can open stored data. Every format so far is a subset of the next, and no folding revision
/// has changed which keywords are one entry.
///
/// # Errors
/// [`Error::Incompatible`] if the data is from a later release.
pub fn check_readable(format: u32, folding_revision: u32) -> Result<()> {
    let is_readable = (1..=FORMAT).contains(&format) && (1..=FOLDING_REVISION).contains(&folding_revision);
    if is_readable { Ok(()) } else { Err(describe_mismatch(format, folding_revision)) }
}

fn describe_mismatch(format: u32, folding_revision: u32) -> Error {
    Error::Incompatible(format!(
        "it has format {format} and folding revision {folding_revision}; \
         this release has format {FORMAT} and folding revision {FOLDING_REVISION}"
    ))
}
