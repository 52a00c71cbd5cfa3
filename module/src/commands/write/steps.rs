//! The steps that an inline write and a job share.

use std::sync::Arc;

use acor_engine::format::Delta;
use acor_engine::list::ListReport;
use acor_engine::{Attributes, Dictionary, Plan, SortedBatch, Summary, limits};
use acor_protocol::tokens::field;

use super::request::describe_other_options;
use super::{PatchHeader, WriteKind, WriteRequest};
use crate::commands::entry_reply::reply_with_entry;
use crate::compaction;
use crate::error::{Error, QuotedArgument, Result};
use crate::ffi::{Arguments, Context, KeyName, MainThread, Reply};
use crate::memory_budget::Headroom;
use crate::notifications::notify_key_changed;
use crate::state::DictionaryValue;
use crate::state::idempotency::{WriteId, WriteResult};

/// The rows that DRYRUN shows.
const SAMPLE_SIZE: usize = 5;
/// A smaller batch is built without a preview: it is cheap, and the commit checks its exact size.
const MIN_PREVIEWED_BYTES: usize = 64 << 10;
/// Above any merge that a write does itself. A replica leaves larger segments to the background.
const MAX_REPLAY_COMPILE_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub request: &'a WriteRequest<'a>,
    pub id: Option<WriteId>,
}

/// The dictionary that a write applies to.
pub struct Target {
    /// `None` if the write creates the key.
    pub value: Option<Arc<DictionaryValue>>,
    pub dictionary: Dictionary,
    pub stored_bytes: usize,
}

impl Target {
    pub fn from_value(main: MainThread, value: Arc<DictionaryValue>) -> Self {
        let state = value.borrow(main);
        let (dictionary, stored_bytes) = (state.dictionary.clone(), state.get_stored_bytes());
        drop(state);
        Self { value: Some(value), dictionary, stored_bytes }
    }
}

pub enum Opened {
    Target(Target),
    /// There is nothing to write.
    Finished(Outcome),
}

/// The content of a write's reply.
pub struct Outcome {
    result: WriteResult,
    dry_run: Option<DryRun>,
}

struct DryRun {
    report: ListReport,
    /// The keywords and attributes of the first rows.
    sample: Vec<(Vec<u8>, Attributes)>,
}

/// Refuses a batch whose records alone cannot fit, before they are allocated.
pub fn check_fits(
    base: &Dictionary,
    stored_bytes: usize,
    batch: &SortedBatch,
    headroom: Headroom,
    work_budget: usize,
) -> Result<()> {
    let max_growth = batch.record_bytes();
    let may_exceed = headroom.check_growth(stored_bytes, stored_bytes + max_growth).is_err()
        || (base.record_bytes() + max_growth) as u64 > limits::DICTIONARY_BYTES;
    if max_growth < MIN_PREVIEWED_BYTES || !may_exceed {
        return Ok(());
    }
    headroom.check_growth(stored_bytes, base.preview(batch, work_budget)?.record_bytes)
}

impl Writer<'_> {
    pub fn open_target(&self, context: &Context, arguments: Arguments<'_>) -> Result<Opened> {
        let (request, main) = (self.request, context.main_thread());
        let value = context.open_key::<DictionaryValue>(arguments, 0);
        if let Some(id) = self.id {
            let may_have_moved = request.resend.is_some() && matches!(value, Ok(None)) && context.flags().is_cluster();
            if let Some(result) = id.get_result(main, may_have_moved)? {
                return Ok(Opened::Finished(result.into()));
            }
        }
        let Some(value) = value? else {
            let dictionary = Dictionary::new(request.options.unwrap_or_default());
            return match request.kind {
                WriteKind::Create | WriteKind::Load | WriteKind::Patch => {
                    Ok(Opened::Target(Target { value: None, dictionary, stored_bytes: 0 }))
                }
                WriteKind::Remove | WriteKind::Clear => Ok(Opened::Finished(
                    WriteResult { summary: Summary::default(), version: dictionary.version() }.into(),
                )),
                WriteKind::Add | WriteKind::Set | WriteKind::Apply | WriteKind::Alter => {
                    Err(Error::from_missing_key(arguments.key()))
                }
            };
        };
        let target = Target::from_value(main, value);
        let options = target.dictionary.options();
        let may_change_options = matches!(request.kind, WriteKind::Alter | WriteKind::Patch);
        if !may_change_options && request.options.is_some_and(|expected| expected != options) {
            return Err(describe_other_options(options));
        }
        if let Some(expected) = request.if_version
            && let actual = target.dictionary.version()
            && expected != actual.to_hex()
        {
            return Err(Error::Conflict { expected: QuotedArgument(expected).to_string(), actual });
        }
        Ok(Opened::Target(target))
    }

    /// Commits a plan that was made against `target`, which is current. `delta` may already hold part of its encoding.
    pub fn commit(
        &self,
        context: &Context,
        arguments: Arguments<'_>,
        target: Target,
        plan: &Plan,
        delta: &mut Delta,
        headroom: Headroom,
    ) -> Result<Outcome> {
        // Changing the snapshot itself leaves the stored value with the last reference to whatever is replaced.
        let (main, Target { value, dictionary: mut next, stored_bytes: old_stored_bytes }) =
            (context.main_thread(), target);
        let (old_record_bytes, old_options) = (next.record_bytes(), next.options());
        next.commit(plan)?;
        let result = WriteResult { summary: plan.summary(), version: next.version() };
        let has_changes = value.is_none() || !plan.is_empty();
        if has_changes {
            let is_replay = plan.record_bytes() > MAX_REPLAY_COMPILE_BYTES && context.flags().is_replay();
            next.compile_up_to(MAX_REPLAY_COMPILE_BYTES.max(if is_replay { 0 } else { plan.record_bytes() }));
            // A write that adds no bytes is charged none, whatever its segment's tables take until the next merge.
            let grows = value.is_none() || next.record_bytes() > old_record_bytes || next.options() != old_options;
            let stored_bytes =
                DictionaryValue::estimate_stored_bytes(&next).min(if grows { usize::MAX } else { old_stored_bytes });
            headroom.check_growth(old_stored_bytes, stored_bytes)?;
            delta.update(plan);
            let header = PatchHeader::new(next.options(), self.request.event);

            // Nothing from here on can fail, so the replicas and this server cannot diverge.
            let chunks = delta.chunks().iter().map(Vec::as_slice);
            context.replicate(PatchHeader::get_command(), header.get_arguments(arguments.key()).chain(chunks));
            if let Some(value) = &value {
                value.replace(main, next, plan.clears(), delta.take_chunks(), stored_bytes);
                compaction::schedule_work(main, value);
            } else {
                let value = DictionaryValue::new(next);
                context.set_key(arguments, Arc::clone(&value));
                compaction::schedule_work(main, &value);
            }
        }
        if let Some(id) = self.id {
            id.insert_result(main, result);
        }
        if has_changes {
            let key = KeyName { db: context.db(), name: arguments.key() };
            notify_key_changed(main, key, self.request.id, Some(result.version));
            // Last, because another module that receives the keyspace event may call this one.
            context.signal_key_modified(arguments, self.request.event.event_name());
        }
        Ok(result.into())
    }
}

impl From<WriteResult> for Outcome {
    fn from(result: WriteResult) -> Self {
        Self { result, dry_run: None }
    }
}

impl Outcome {
    pub fn from_dry_run(
        base: &Dictionary,
        batch: &SortedBatch,
        report: ListReport,
        work_budget: usize,
    ) -> Result<Self> {
        let preview = base.preview(batch, work_budget)?;
        let rows = batch.get_first_rows(SAMPLE_SIZE).into_iter();
        let sample = rows.map(|(keyword, attributes)| (keyword.into(), attributes)).collect();
        Ok(Self {
            result: WriteResult { summary: preview.summary, version: preview.version },
            dry_run: Some(DryRun { report, sample }),
        })
    }

    pub fn write_reply(&self, reply: Reply<'_>, kind: WriteKind) {
        let WriteResult { summary, version } = self.result;
        match kind {
            WriteKind::Create | WriteKind::Patch => reply.ok(),
            WriteKind::Add => reply.integer(summary.added + summary.updated),
            WriteKind::Set => reply.integer(summary.added),
            WriteKind::Remove | WriteKind::Clear => reply.integer(summary.removed),
            WriteKind::Load | WriteKind::Apply | WriteKind::Alter => {
                reply.map(if self.dry_run.is_some() { 7 } else { 4 });
                reply.field(field::ADDED).integer(summary.added);
                reply.field(field::UPDATED).integer(summary.updated);
                reply.field(field::REMOVED).integer(summary.removed);
                reply.field(field::VERSION).bytes(version.to_hex());
            }
        }
        if let Some(DryRun { report, sample }) = &self.dry_run {
            reply.field(field::FORMAT).bytes(report.format.token());
            reply.field(field::SKIPPED_LINES).integer(report.skipped_lines);
            reply.field(field::SAMPLE).array(sample.len());
            sample.iter().for_each(|(keyword, attributes)| reply_with_entry(reply, keyword, attributes));
        }
    }
}
