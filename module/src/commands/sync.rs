//! ACOR.SYNC, from which client replicas learn what the server has committed.

use acor_engine::Version;
use acor_engine::format::{FOLDING_REVISION, FORMAT};
use acor_protocol::sync::{BEHIND, CURRENT, DELTAS, PRIMARY, REPLICA, SNAPSHOT};
use acor_protocol::tokens::{FROM, MAXBYTES, SKIP};

use super::argument_parser::{ArgumentIter, ArgumentParser};
use crate::error::{Error, Result};
use crate::ffi::{Arguments, Context, Reply};
use crate::state::{DictionaryValue, State};
use crate::{compaction, metrics};

/// The size of a reply with deltas, unless one chunk is larger. It keeps many replicas from inflating output buffers.
const MAX_DELTA_BYTES: usize = 256 << 10;

pub struct SyncRequest<'a> {
    /// `None` also for one that no release could have made.
    version: Option<Version>,
    position: Option<&'a [u8]>,
    max_bytes: Option<usize>,
    /// The chunks of the next write that the caller already has.
    skipped_chunks: Option<usize>,
}

impl<'a> SyncRequest<'a> {
    pub fn parse(arguments: impl ArgumentIter<'a>) -> Result<Self> {
        let mut parser = ArgumentParser::after_key(arguments);
        let version = parser.rest().next().and_then(Version::from_hex);
        let (mut position, mut max_bytes, mut skipped_chunks) = (None, None, None);
        let _has_option = parser.parse_option(FROM, &mut position, ArgumentParser::parse_bytes)?
            || parser.parse_option(MAXBYTES, &mut max_bytes, ArgumentParser::parse_number)?
            || parser.parse_option(SKIP, &mut skipped_chunks, ArgumentParser::parse_number)?;
        parser.finish()?;
        Ok(Self { version, position, max_bytes, skipped_chunks })
    }
}

pub fn run_sync(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let (request, main) = (SyncRequest::parse(arguments.iter())?, context.main_thread());
    let Some(value) = context.open_key::<DictionaryValue>(arguments, 0)? else {
        context.reply().null();
        return Ok(());
    };
    if let Some(position) = request.position {
        return continue_snapshot(context.reply(), &mut value.borrow_mut(main), request.version, position);
    }
    let has_started_transfer = reply_with_changes(context, &mut value.borrow_mut(main), &request);
    if has_started_transfer {
        compaction::schedule_work(main, &value);
    }
    Ok(())
}

/// Returns whether it started a snapshot that has further chunks.
fn reply_with_changes(context: &Context, state: &mut State, request: &SyncRequest<'_>) -> bool {
    let (reply, current) = (context.reply(), state.dictionary.version());
    let begin_reply = |kind: &str, further_item_count: usize| {
        reply.array(5 + further_item_count);
        reply.integer(FORMAT as usize);
        reply.integer(FOLDING_REVISION as usize);
        reply.bytes(if context.flags().is_primary() { PRIMARY } else { REPLICA });
        reply.bytes(current.to_hex());
        reply.bytes(kind);
    };
    if request.version == Some(current) {
        begin_reply(CURRENT, 0);
    } else if let Some((chunks, reached)) = select_deltas(state, request) {
        metrics::DELTAS_SENT.add(chunks.len());
        begin_reply(DELTAS, 2);
        reply.bytes(reached.to_hex());
        reply.array_of(chunks.iter());
    } else if request.max_bytes.is_some() {
        begin_reply(BEHIND, 0);
    } else {
        metrics::SNAPSHOTS_SENT.add(1);
        let (chunk, next) = state.dictionary.encode_chunk(&[]);
        begin_reply(SNAPSHOT, 3);
        reply.bytes(state.dictionary.encode_header());
        reply.bytes(chunk);
        reply.bytes_or_null(next);
        if next.is_some() {
            state.transfers.begin(&state.dictionary);
            return true;
        }
    }
    false
}

/// The next chunks, and the version that they reach: the caller's own if they end inside a write. Under MAXBYTES it is
/// all of them or none.
fn select_deltas<'s>(state: &'s State, request: &SyncRequest<'_>) -> Option<(Vec<&'s [u8]>, Version)> {
    let (mut chunks, mut bytes) = (Vec::new(), 0);
    let max_bytes = request.max_bytes.map_or(MAX_DELTA_BYTES, |max_bytes| max_bytes.min(MAX_DELTA_BYTES));
    for (index, change) in state.change_log.get_changes_since(request.version?)?.enumerate() {
        let complete_count = chunks.len();
        let skipped_count = request.skipped_chunks.filter(|_| index == 0).unwrap_or(0);
        for chunk in change.chunks.get(skipped_count..).filter(|rest| !rest.is_empty())? {
            bytes += chunk.len();
            if bytes > max_bytes && (!chunks.is_empty() || request.max_bytes.is_some()) {
                chunks.truncate(if index == 0 { chunks.len() } else { complete_count });
                return request.max_bytes.is_none().then_some((chunks, change.version_before));
            }
            chunks.push(&chunk[..]);
        }
    }
    Some((chunks, state.dictionary.version()))
}

fn continue_snapshot(reply: Reply<'_>, state: &mut State, version: Option<Version>, position: &[u8]) -> Result<()> {
    let current = Some(&state.dictionary).filter(|dictionary| Some(dictionary.version()) == version);
    let snapshot = version.and_then(|version| state.transfers.resume(version)).or(current);
    let snapshot = snapshot.ok_or_else(|| Error::TryAgain("the snapshot of that version is no longer kept".into()))?;
    let (version, (chunk, next)) = (snapshot.version(), snapshot.encode_chunk(position));
    reply.array(2);
    reply.bytes(chunk);
    reply.bytes_or_null(next);
    if next.is_none() {
        state.transfers.end(version);
        state.update_retained_bytes();
    }
    Ok(())
}
