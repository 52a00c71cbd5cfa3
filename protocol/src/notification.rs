//! The Pub/Sub message that follows a change: `<id> <db> <version>`.

use std::io::Write;

use crate::Version;

/// The channel for changes to whole databases. A key's channel is this, a colon and the key.
pub const CHANNEL: &str = "acor:invalidate";
/// The database number that stands for every database.
pub const ALL_DATABASES: i64 = -1;

/// An invalidation message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notification<'a> {
    /// The ID of the write.
    pub id: &'a str,
    /// The database of the key, or [`ALL_DATABASES`].
    pub db: i64,
    /// The new version. `None` if the key is gone or its version is unknown.
    pub version: Option<Version>,
}

impl<'a> Notification<'a> {
    /// Parses a message. Fields after the third are ignored, so that later releases can add some.
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        let mut fields = str::from_utf8(message).ok()?.split(' ');
        let (id, db, version) = (fields.next()?, fields.next()?.parse().ok()?, fields.next()?);
        Some(Self { id, db, version: Version::from_hex(version.as_bytes()) })
    }

    /// Appends the message to `output`.
    pub fn encode(&self, output: &mut Vec<u8>) {
        write!(output, "{} {} ", self.id, self.db).expect("writing to a vector cannot fail");
        output.extend(self.version.map(Version::to_hex).as_ref().map_or(&b"-"[..], |hex| hex));
    }

    /// Whether it applies to database `db`.
    pub fn applies_to(&self, db: i64) -> bool {
        self.db == db || self.db == ALL_DATABASES
    }
}
