//! ACOR.FIND, ACOR.MFIND, ACOR.CONTAINS, ACOR.MASK and ACOR.SUBST.

mod match_reply;
mod packed_reply;
mod request;

use std::sync::Arc;

use acor_engine::{Dictionary, Rewrite, Scanner};
use acor_protocol::tokens::ALSO;
use smallvec::SmallVec;

use self::match_reply::{MatchFormat, reply_with_matches};
use self::packed_reply::reply_with_packed_matches;
pub use self::request::{ScanKind, ScanRequest};
use super::execution::{Execution, run_read};
use crate::config::{MAX_INLINE_BYTES, MAX_REPLY_BYTES, MAX_TEXT_BYTES};
use crate::error::{Error, Result, check_setting, describe_exceeded_setting};
use crate::ffi::{Arguments, Context};
use crate::memory_budget::UNMETERED_BYTES;
use crate::state::DictionaryValue;
use crate::{compaction, metrics};

/// Starting on a text costs about as much as scanning this many bytes.
const COST_PER_TEXT: usize = 64;
/// An output that outgrows its reservation is written again in one this many times larger, which wastes little time.
const OUTPUT_GROWTH_FACTOR: usize = 8;

/// One item for each dictionary of a scan.
type PerDictionary<T> = SmallVec<T, 2>;

/// The argument indexes of the keys after ALSO. A command that fails to parse reads none of them.
pub fn find_also_keys(kind: ScanKind, arguments: Arguments<'_>) -> Vec<usize> {
    if !arguments.iter().any(|argument| argument.eq_ignore_ascii_case(ALSO.as_bytes())) {
        return Vec::new();
    }
    ScanRequest::parse(kind, arguments.iter()).map(|request| request.also_indexes).unwrap_or_default()
}

pub fn run_text_scan(kind: ScanKind, context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let request = ScanRequest::parse(kind, arguments.iter())?;
    let (mut values, mut key_indexes) = (PerDictionary::<Arc<DictionaryValue>>::new(), PerDictionary::new());
    for index in [0].into_iter().chain(request.also_indexes.iter().copied()) {
        let value = context.open_key(arguments, index)?.ok_or_else(|| Error::from_missing_key(arguments.get(index)))?;
        // The result is a union, so a key that is named twice counts once.
        if !values.iter().any(|earlier| Arc::ptr_eq(earlier, &value)) {
            compaction::schedule_optimization(context, &value);
            values.push(value);
            key_indexes.push(index);
        }
    }
    let text_bytes = request.texts.iter().map(|text| text.len()).sum();
    check_setting(&MAX_TEXT_BYTES, text_bytes)?;

    let states: PerDictionary<_> = values.iter().map(|value| value.borrow(context.main_thread())).collect();
    let dictionaries: PerDictionary<_> = states.iter().map(|state| &state.dictionary).collect();
    let is_slow = text_bytes + COST_PER_TEXT * (request.texts.len() - 1) > MAX_INLINE_BYTES.get()
        || !dictionaries.iter().all(|dictionary| dictionary.is_compiled());
    let run_inline =
        |execution: &Execution<'_>| scan_texts(execution, &request, arguments, &dictionaries, &key_indexes);
    let worker_key_indexes = key_indexes.clone();
    run_read(context, arguments, &dictionaries, is_slow, run_inline, move |execution, arguments, snapshots| {
        let (request, snapshots) = (ScanRequest::parse(kind, arguments.iter())?, Vec::from_iter(snapshots));
        scan_texts(execution, &request, arguments, &snapshots, &worker_key_indexes)
    })
}

fn scan_texts(
    execution: &Execution<'_>,
    request: &ScanRequest<'_>,
    arguments: Arguments<'_>,
    dictionaries: &[&Dictionary],
    key_indexes: &[usize],
) -> Result<()> {
    let is_interrupted = || execution.is_interrupted();
    let create_scanner = || Scanner::new(dictionaries.iter().copied()).with_interrupt(&is_interrupted);
    let match_count = if let Some(rewrite) = &request.rewrite {
        reply_with_rewrite(execution, create_scanner, request, rewrite)?
    } else if request.kind == ScanKind::Contains {
        let is_found = create_scanner().contains(request.texts[0], &request.query.filter)?;
        execution.reply().boolean(is_found);
        is_found.into()
    } else {
        let format = MatchFormat { details: request.details, arguments, key_indexes };
        let reply_with = if request.is_packed { reply_with_packed_matches } else { reply_with_matches };
        reply_with(execution, &create_scanner(), request, format)?
    };
    metrics::SCANS.add(request.texts.len());
    metrics::BYTES_SCANNED.add(request.texts.iter().map(|text| text.len()).sum());
    metrics::MATCHES.add(match_count);
    Ok(())
}

/// Returns the number of matches.
fn reply_with_rewrite<'d, 'i>(
    execution: &Execution<'_>,
    create_scanner: impl Fn() -> Scanner<'d, 'i>,
    request: &ScanRequest<'_>,
    rewrite: &Rewrite,
) -> Result<usize> {
    let (text, limit) = (request.texts[0], MAX_REPLY_BYTES.get());
    let mut max_bytes = (2 * text.len()).max(UNMETERED_BYTES).min(limit);
    loop {
        execution.reserve_memory(max_bytes)?;
        let scanner = create_scanner();
        match scanner.rewrite(text, &request.query.filter, rewrite, max_bytes)? {
            Some(output) => {
                execution.reply().bytes(output);
                return Ok(scanner.get_match_count());
            }
            None if max_bytes == limit => return Err(describe_exceeded_setting(&MAX_REPLY_BYTES, limit + 1)),
            None => max_bytes = max_bytes.saturating_mul(OUTPUT_GROWTH_FACTOR).min(limit),
        }
    }
}
