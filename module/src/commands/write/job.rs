//! A large write. A worker plans it against a snapshot while the server goes on, and the main thread commits it.
//!
//! Everything that was checked before is checked again at the commit. If other writes came first, the plan is rebased
//! on them: on the main thread if they are few, and otherwise on the worker.

use acor_engine::format::Delta;
use acor_engine::{Batch, Dictionary, Merge, Plan, SortedBatch};

use super::steps::{self, Opened, Outcome, Target, Writer};
use super::{INLINE_WORK_BYTES, WriteKind, WriteRequest, key_queue};
use crate::compaction::{self, WORKING_BYTES_PER_RECORD_BYTE};
use crate::error::{Error, Result};
use crate::ffi::{Arguments, BlockedClient, Context, KeyName};
use crate::memory_budget::{Headroom, Reservation};
use crate::state::DictionaryValue;
use crate::state::idempotency::WriteId;
use crate::worker_pool::free_in_background;

/// What a batch takes for each byte of a list of ten-letter words.
pub const WORKING_BYTES_PER_INPUT_BYTE: usize = 5;
/// The sort key, the index slots and the matcher's tables of one entry.
const WORKING_BYTES_PER_KEY: usize = 64;
/// A record exists in the batch, in the segment and in the delta.
const RECORD_COPIES: usize = 3;
/// Rebasing on this many bytes of changes takes about a millisecond.
const MAX_INLINE_REBASE_BYTES: usize = 16 << 10;
/// Copying this many bytes of changes for the worker takes about a millisecond.
const MAX_REBASE_BYTES: usize = 4 << 20;
/// After the first conflict only transactions, scripts and other commands can overtake the job, so more are rare.
const MAX_COMMIT_ATTEMPTS: usize = 8;

/// The version that a job works against.
struct Base {
    dictionary: Dictionary,
    stored_bytes: usize,
    headroom: Headroom,
    /// The chunks that lead to it from the previous base, if the change log has them.
    changes: Option<Vec<Vec<u8>>>,
    overflow_merge: Option<Merge>,
}

enum Step {
    Prepare(Base),
    Finished(Outcome),
}

struct Prepared {
    base: Dictionary,
    batch: SortedBatch,
    plan: Plan,
    delta: Delta,
}

struct Job<'a> {
    client: &'a BlockedClient,
    writer: Writer<'a>,
}

/// `can_evict` says whether the server could evict for the command when it arrived.
pub fn run_job(client: &BlockedClient, kind: WriteKind, id: Option<WriteId>, can_evict: bool) -> Result<()> {
    let request = WriteRequest::parse(kind, client.arguments().iter())?;
    let job = Job { client, writer: Writer { request: &request, id } };
    // Declared first, so that it is released only once the prepared write has been freed.
    let mut reservation = Reservation::force(0);
    let mut prepared = None;
    for _ in 0..=MAX_COMMIT_ATTEMPTS {
        let (writer, slot) = (job.writer, &mut prepared);
        let step = client
            .call_on_main_thread(|context, arguments| try_commit(context, arguments, writer, can_evict, slot))??;
        let outcome = match step {
            Step::Prepare(base) => job.prepare(base, &mut prepared, &mut reservation)?,
            Step::Finished(outcome) => Some(outcome),
        };
        if let Some(outcome) = outcome {
            outcome.write_reply(client.reply(), kind);
            return Ok(());
        }
    }
    Err(Error::TryAgain(format!("other writes overtook this one {MAX_COMMIT_ATTEMPTS} times")))
}

impl Job<'_> {
    /// Brings `slot` up to `base`. Only DRYRUN has an outcome here.
    fn prepare(
        &self,
        mut base: Base,
        slot: &mut Option<Prepared>,
        reservation: &mut Reservation,
    ) -> Result<Option<Outcome>> {
        let (request, arguments) = (self.writer.request, self.client.arguments());
        if let Some(merge) = base.overflow_merge.take() {
            self.run_overflow_merge(merge, reservation)?;
        }
        if let (Some(prepared), Some(changes)) = (slot.as_mut(), &base.changes)
            && prepared.rebase(&base.dictionary, changes, usize::MAX)?
        {
            return Ok(None);
        }
        // The batch of an ALTER is made from the dictionary, so it is stale too.
        let batch = match slot.take().filter(|_| request.kind != WriteKind::Alter) {
            Some(stale) => stale.batch,
            None => {
                reservation.grow_to(
                    request.get_input_bytes(&base.dictionary, arguments.iter()) * WORKING_BYTES_PER_INPUT_BYTE,
                );
                let (batch, report) = request.build_batch(&base.dictionary, arguments.iter())?;
                if let Some(report) = report.filter(|_| request.is_dry_run) {
                    return Outcome::from_dry_run(&base.dictionary, &batch, report, usize::MAX).map(Some);
                }
                batch
            }
        };
        steps::check_fits(&base.dictionary, base.stored_bytes, &batch, base.headroom, usize::MAX)?;
        reservation.grow_to(batch.record_bytes() * RECORD_COPIES + batch.key_count() * WORKING_BYTES_PER_KEY);
        let (plan, mut delta) = (base.dictionary.plan(&batch, usize::MAX)?, Delta::default());
        plan.compile();
        delta.update(&plan);
        *slot = Some(Prepared { base: base.dictionary, batch, plan, delta });
        Ok(None)
    }

    fn run_overflow_merge(&self, merge: Merge, reservation: &mut Reservation) -> Result<()> {
        reservation.grow_to(merge.input_bytes() * WORKING_BYTES_PER_RECORD_BYTE);
        let merged = merge.run();
        Ok(self.client.call_on_main_thread(|context, arguments| {
            if let Ok(Some(value)) = context.open_key::<DictionaryValue>(arguments, 0) {
                compaction::install_merge(context.main_thread(), &value, merged, ());
                compaction::schedule_work(context.main_thread(), &value);
            }
        })?)
    }
}

impl Prepared {
    /// Returns `false` if the write must be planned again.
    fn rebase(&mut self, current: &Dictionary, changes: &[Vec<u8>], work_budget: usize) -> Result<bool> {
        let mut written_since = Batch::new(current.options());
        changes.iter().try_for_each(|chunk| written_since.decode_chunk(chunk))?;
        let written_since = written_since.sort_and_dedup()?;
        match current.rebase_plan(&mut self.plan, &self.batch, &self.base, &written_since, work_budget) {
            Ok(true) => {}
            Ok(false) | Err(acor_engine::Error::Interrupted) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
        self.plan.compile();
        self.delta.update(&self.plan);
        free_in_background(std::mem::replace(&mut self.base, current.clone()));
        Ok(true)
    }
}

/// Commits the prepared write if it is current or can be rebased quickly. Otherwise returns the base to prepare it for.
fn try_commit(
    context: &Context,
    arguments: Arguments<'_>,
    writer: Writer<'_>,
    can_evict: bool,
    prepared: &mut Option<Prepared>,
) -> Result<Step> {
    if prepared.is_some() {
        check_writable(context, arguments)?;
    }
    let target = match writer.open_target(context, arguments)? {
        Opened::Target(target) => target,
        Opened::Finished(outcome) => return Ok(Step::Finished(outcome)),
    };
    let (headroom, mut changes) = (Headroom::measure(context, 0, can_evict), None);
    if let Some(prepared) = prepared {
        let mut is_current = target.dictionary.version() == prepared.base.version();
        if !is_current {
            if target.dictionary.options() != prepared.base.options() && writer.request.kind != WriteKind::Alter {
                return Err(Error::TryAgain(
                    "the dictionary's options changed while the write was being prepared".into(),
                ));
            }
            changes = copy_changes(context, &target, &prepared.base);
            if let Some(changes) = changes.as_ref().filter(|changes| sum_bytes(changes) <= MAX_INLINE_REBASE_BYTES) {
                is_current = prepared.rebase(&target.dictionary, changes, INLINE_WORK_BYTES)?;
            }
        }
        if is_current {
            return writer
                .commit(context, arguments, target, &prepared.plan, &mut prepared.delta, headroom)
                .map(Step::Finished);
        }
        key_queue::make_exclusive(KeyName { db: context.db(), name: arguments.key() });
    }
    let Target { dictionary, stored_bytes, .. } = target;
    Ok(Step::Prepare(Base {
        overflow_merge: dictionary.select_overflow_merge(),
        dictionary,
        stored_bytes,
        headroom,
        changes,
    }))
}

fn check_writable(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let flags = context.flags();
    if context.are_writes_paused() {
        return Err(Error::TryAgain("writes were paused while this one was being prepared".into()));
    }
    if flags.is_read_only() || flags.is_cluster() && !context.serves_key(arguments) {
        return Err(Error::TryAgain("the key moved to another server while the write was being prepared".into()));
    }
    Ok(())
}

fn sum_bytes(chunks: &[Vec<u8>]) -> usize {
    chunks.iter().map(Vec::len).sum()
}

fn copy_changes(context: &Context, target: &Target, since: &Dictionary) -> Option<Vec<Vec<u8>>> {
    let state = target.value.as_ref()?.borrow(context.main_thread());
    let changes = state.change_log.get_changes_since(since.version())?;
    let bytes: usize = changes.clone().map(|change| change.encoded_bytes()).sum();
    (bytes <= MAX_REBASE_BYTES).then(|| changes.flat_map(|change| change.chunks.iter().cloned()).collect())
}
