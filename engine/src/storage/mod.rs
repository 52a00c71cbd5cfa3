//! Storage: immutable sorted segments of records, each with a hash index.

mod digest;
mod entry;
mod index;
mod merge_iterator;
mod records;
mod segment;

pub(crate) use digest::{compute_version, hash_entry};
pub use entry::Entry;
pub(crate) use entry::Kind;
pub(crate) use index::{Index, Seeds, get_sort_key, word_at};
pub(crate) use merge_iterator::MergeIterator;
pub(crate) use records::{Fields, RecordId, Records};
pub(crate) use segment::{Segment, SegmentBuilder, common_prefix_len};
