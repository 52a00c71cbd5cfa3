//! A whole dictionary: a header, then chunks of entries in key order.

use serde::{Deserialize, Serialize};

use super::chunk::ChunkEncoder;
use super::frame::{append_checksum, decode_item, encode_item, verify_checksum};
use super::{FOLDING_REVISION, FORMAT, check_readable};
use crate::matcher::MatcherConfig;
use crate::segment_set::{SegmentSet, iterate_records};
use crate::storage::Entry;
use crate::{Batch, Error, Options, Result, Version};

/// Bounds the time for one chunk, about 0.5 ms, where most records are tombstones.
const MAX_RECORDS_PER_CHUNK: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    folding_revision: u32,
    /// One byte in format 1, which is also how bincode writes a number below 251.
    options: u32,
    entry_count: u64,
    version: [u8; 16],
}

pub(crate) fn encode_header(set: &SegmentSet) -> Vec<u8> {
    let header = Header {
        format: FORMAT,
        folding_revision: FOLDING_REVISION,
        options: set.options().code().into(),
        entry_count: set.totals().entry_count as u64,
        version: set.version().to_bytes(),
    };
    let mut bytes = Vec::new();
    encode_item(&header, &mut bytes);
    append_checksum(bytes)
}

pub(crate) fn encode_chunk<'a>(set: &'a SegmentSet, position: &[u8]) -> (Vec<u8>, Option<&'a [u8]>) {
    let mut encoder = ChunkEncoder::with_capacity(set.totals().record_bytes);
    let mut records = iterate_records(&set.segments, position);
    for record in records.by_ref().take(MAX_RECORDS_PER_CHUNK).filter(|record| !record.is_tombstone()) {
        encoder.push_record(record);
        if encoder.is_full() {
            break;
        }
    }
    (encoder.finish(), records.next().map(Entry::key))
}

/// Rebuilds a dictionary from a snapshot of this format or an earlier one.
pub struct SnapshotDecoder {
    header: Header,
    batch: Batch,
}

impl SnapshotDecoder {
    /// Starts from the snapshot's header.
    ///
    /// # Errors
    /// If the header is corrupt, or from a later release.
    pub fn new(header: &[u8]) -> Result<Self> {
        let mut body = verify_checksum(header)?;
        // Every format starts with these two, whatever follows them.
        let (format, folding_revision) = decode_item(&mut &body[..])?;
        check_readable(format, folding_revision)?;
        let header: Header = decode_item(&mut body)?;
        let options = Options::from_code(header.options)
            .ok_or_else(|| Error::Corrupt(format!("unknown options code {}", header.options)))?;
        Ok(Self { header, batch: Batch::new(options) })
    }

    /// Decodes the next chunk.
    ///
    /// # Errors
    /// If the chunk is corrupt.
    pub fn add_chunk(&mut self, chunk: &[u8]) -> Result<()> {
        self.batch.decode_chunk(chunk)
    }

    pub(crate) fn into_segment_set(self) -> Result<SegmentSet> {
        let mut set = SegmentSet::new(self.batch.options(), MatcherConfig::default());
        self.batch.apply_to(&mut set)?;
        let (expected_count, expected) = (self.header.entry_count, Version::from_bytes(self.header.version));
        let (actual_count, actual) = (set.totals().entry_count as u64, set.version());
        if (actual_count, actual) != (expected_count, expected) {
            return Err(Error::Corrupt(format!(
                "the snapshot's header has {expected_count} entries and version {expected}; \
                 its chunks have {actual_count} and {actual}"
            )));
        }
        set.compile();
        Ok(set)
    }
}
