//! The words in a reply to `ACOR.SYNC`.

/// Role: the server accepts writes.
pub const PRIMARY: &str = "primary";
/// Role: the server replicates another, and may lag.
pub const REPLICA: &str = "replica";

/// The caller's version is the dictionary's.
pub const CURRENT: &str = "current";
/// The changes since the caller's version follow.
pub const DELTAS: &str = "deltas";
/// The header and the first chunk of a snapshot follow.
pub const SNAPSHOT: &str = "snapshot";
/// The changes since the caller's version exceed MAXBYTES.
pub const BEHIND: &str = "behind";
