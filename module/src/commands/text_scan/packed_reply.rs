//! The PACKED reply of FIND and MFIND: each distinct entry once, and the spans as one string for each text.

use acor_engine::Scanner;
use foldhash::HashMap;

use super::match_reply::{MatchFormat, collect_matches};
use super::request::{ScanKind, ScanRequest};
use crate::commands::execution::Execution;
use crate::commands::reply_budget::ReplyBudget;
use crate::error::{Error, Result};

/// An entry index, a start and an end, each a little-endian `u32`.
type PackedSpan = [[u8; 4]; 3];

/// A hash table's slot for one entry, at its lowest load factor.
const INDEX_BYTES_PER_ENTRY: usize = 56;

/// Returns the number of matches.
pub fn reply_with_packed_matches(
    execution: &Execution<'_>,
    scanner: &Scanner<'_, '_>,
    request: &ScanRequest<'_>,
    format: MatchFormat<'_>,
) -> Result<usize> {
    if let Some(text) = request.texts.iter().find(|text| u32::try_from(text.len()).is_err()) {
        return Err(Error::Limit(format!("a text has {} bytes; the limit for PACKED is {}", text.len(), u32::MAX)));
    }
    let (mut budget, mut entries, mut spans) = (ReplyBudget::default(), Vec::new(), Vec::<PackedSpan>::new());
    let mut entry_indexes = HashMap::default();
    let match_counts = collect_matches(scanner, request, |found| {
        // A COPY shares its records with the original, so the address alone does not identify an entry.
        let identity = (found.entry.keyword().as_ptr().addr(), found.dictionary_index);
        let mut reply_bytes = size_of::<PackedSpan>();
        let entry_index = *entry_indexes.entry(identity).or_insert_with(|| {
            reply_bytes += format.get_reply_bytes(&found);
            entries.push(found);
            entries.len() - 1
        });
        budget.add_item(reply_bytes)?;
        spans.push([entry_index, found.start, found.end].map(|number| (number as u32).to_le_bytes()));
        execution.reserve_memory(budget.bytes() + size_of_val(&*entries) + entries.len() * INDEX_BYTES_PER_ENTRY)
    })?;

    let (reply, mut unwritten) = (execution.reply(), &spans[..]);
    reply.array(2);
    reply.array(entries.len());
    entries.iter().for_each(|found| format.write_match(reply, found, false));
    if request.kind == ScanKind::FindMany {
        reply.array(match_counts.len());
    }
    for count in match_counts {
        reply.bytes(unwritten.split_off(..count).unwrap_or_default().as_flattened().as_flattened());
    }
    Ok(spans.len())
}
