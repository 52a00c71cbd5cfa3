//! The reply of FIND and MFIND, with one element for each match.

use std::ops::ControlFlow;

use acor_engine::{Match, Scanner};
use smallvec::SmallVec;

use super::request::{Details, ScanKind, ScanRequest};
use crate::commands::execution::Execution;
use crate::commands::reply_budget::{FRAMING_BYTES, ReplyBudget, get_tag_bytes, get_value_bytes};
use crate::error::Result;
use crate::ffi::{Arguments, Reply};

/// How one match is written.
#[derive(Clone, Copy)]
pub struct MatchFormat<'a> {
    pub details: Details,
    pub arguments: Arguments<'a>,
    /// The argument index of each dictionary's key.
    pub key_indexes: &'a [usize],
}

impl MatchFormat<'_> {
    fn get_key(&self, found: &Match<'_>) -> &[u8] {
        self.arguments.get(self.key_indexes[found.dictionary_index])
    }

    #[inline]
    pub fn get_reply_bytes(&self, found: &Match<'_>) -> usize {
        let Details { spans, values, tags, keys } = self.details;
        FRAMING_BYTES
            + found.entry.keyword().len()
            + if spans { 2 * FRAMING_BYTES } else { 0 }
            + if values { get_value_bytes(found.entry) } else { 0 }
            + if tags { get_tag_bytes(found.entry) } else { 0 }
            + if keys { FRAMING_BYTES + self.get_key(found).len() } else { 0 }
    }

    #[inline]
    pub fn write_match(&self, reply: Reply<'_>, found: &Match<'_>, includes_span: bool) {
        let Details { spans, values, tags, keys } = self.details;
        let spans = spans && includes_span;
        if self.details != Details::default() {
            reply.array(1 + 2 * usize::from(spans) + usize::from(values) + usize::from(tags) + usize::from(keys));
        }
        reply.bytes(found.entry.keyword());
        if spans {
            reply.integer(found.start);
            reply.integer(found.end);
        }
        if values {
            reply.bytes_or_null(found.entry.value());
        }
        if tags {
            reply.array_of(found.entry.tags());
        }
        if keys {
            reply.bytes(self.get_key(found));
        }
    }
}

/// Passes each match to `on_match` until that fails, and returns the number of matches in each text.
#[inline]
pub fn collect_matches<'d>(
    scanner: &Scanner<'d, '_>,
    request: &ScanRequest<'_>,
    mut on_match: impl FnMut(Match<'d>) -> Result<()>,
) -> Result<SmallVec<usize, 1>> {
    let (mut match_counts, mut result) = (SmallVec::from_iter(request.texts.iter().map(|_| 0)), Ok(()));
    scanner.scan_many(&request.texts, &request.query, |text_index, found| {
        match_counts[text_index] += 1;
        on_match(found).map_or_else(
            |error| {
                result = Err(error);
                ControlFlow::Break(())
            },
            ControlFlow::Continue,
        )
    })?;
    result.map(|()| match_counts)
}

/// Returns the number of matches.
pub fn reply_with_matches(
    execution: &Execution<'_>,
    scanner: &Scanner<'_, '_>,
    request: &ScanRequest<'_>,
    format: MatchFormat<'_>,
) -> Result<usize> {
    let (mut budget, mut matches) = (ReplyBudget::default(), SmallVec::<_, 16>::new());
    let match_counts = collect_matches(scanner, request, |found| {
        budget.add_item(format.get_reply_bytes(&found))?;
        matches.push(found);
        execution.reserve_memory(budget.bytes() + size_of_val(&*matches))
    })?;
    let (reply, mut unwritten) = (execution.reply(), matches.iter());
    if request.kind == ScanKind::FindMany {
        reply.array(match_counts.len());
    }
    for count in match_counts {
        reply.array(count);
        unwritten.by_ref().take(count).for_each(|found| format.write_match(reply, found, true));
    }
    Ok(matches.len())
}
