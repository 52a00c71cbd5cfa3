//! The fixed limits. Exceeding one is a `LIMIT` error.

/// Bytes in a keyword.
pub const KEYWORD_BYTES: usize = 16 << 10;
/// Bytes in a value, and in one tag.
pub const VALUE_BYTES: usize = 64 << 10;
/// Tags on one entry.
pub const TAGS: usize = 64;
/// Bytes of entries in one dictionary or one write.
pub const DICTIONARY_BYTES: u64 = 4 << 30;
/// Bytes that a word list's shared attributes take once every line has a copy.
pub const SHARED_ATTRIBUTE_BYTES: usize = 512 << 20;
/// Occurrences that a scan may examine for each byte that it has read, on top of [`BASE_OCCURRENCE_BUDGET`].
pub const OCCURRENCES_PER_BYTE: usize = 32;
/// Occurrences that any scan may examine, however short its text.
pub const BASE_OCCURRENCE_BUDGET: usize = 16 << 20;
/// Bytes that a stream may buffer while a match in them is undecided.
pub const STREAM_BUFFER_BYTES: usize = 1 << 20;
/// Matches in one result: the default of the server setting, and the limit of a local scan.
pub const MAX_RESULT_MATCHES: usize = 1_000_000;
/// Bytes in one result: the default of the server setting, and the limit of a local scan.
pub const MAX_RESULT_BYTES: usize = 256 << 20;
