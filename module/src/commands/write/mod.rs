//! ACOR.CREATE, ADD, SET, REM, CLEAR, LOAD, APPLY, ALTER and PATCH: one path from a request, through a plan, to a commit.

mod job;
mod key_queue;
mod patch;
mod request;
mod steps;

use acor_engine::Plan;
use acor_engine::format::Delta;

pub use self::patch::PatchHeader;
pub use self::request::{WriteKind, WriteRequest};
use self::steps::{Opened, Outcome, Target, Writer};
use crate::error::{Error, Result};
use crate::ffi::{Arguments, Context, KeyName};
use crate::memory_budget::{Headroom, Reservation};
use crate::state::idempotency::{self, WriteId};
use crate::worker_pool::{PendingJob, Pool, can_use_worker, get_argument_bytes};
use crate::{compaction, config};

/// A byte of a write costs about as much as scanning this many.
const COST_PER_INPUT_BYTE: usize = 4;
/// The bytes of old and new records that a write may process on the main thread, in about 2 ms.
const INLINE_WORK_BYTES: usize = 256 << 10;

pub fn run_write(kind: WriteKind, context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let (main, key) = (context.main_thread(), KeyName { db: context.db(), name: arguments.key() });
    let (mut request, is_replay) = (WriteRequest::parse(kind, arguments.iter())?, context.flags().is_replay());
    request.is_format_1_replay = is_replay;
    if is_replay || kind == WriteKind::Patch {
        idempotency::mark_incomplete(main);
    }
    let id = request.id.filter(|_| !request.is_dry_run).map(|id| {
        let is_resend_argument = |index| request.resend.is_some_and(|(first, _)| (first..first + 2).contains(&index));
        let digested = arguments.iter().enumerate().filter(|(index, _)| !is_resend_argument(*index));
        let command = [kind.name().as_bytes()].into_iter().chain(digested.map(|(_, argument)| argument));
        WriteId::new(main, key, id, command, request.resend.map(|(_, resend)| resend))
    });
    let writer = Writer { request: &request, id };
    let mut target = match writer.open_target(context, arguments)? {
        Opened::Target(target) => target,
        Opened::Finished(outcome) => {
            outcome.write_reply(context.reply(), kind);
            return Ok(());
        }
    };

    let headroom = Headroom::measure(context, get_argument_bytes(arguments), kind.is_deny_oom());
    let input_bytes = request.get_input_bytes(&target.dictionary, arguments.iter());
    let is_slow = input_bytes * COST_PER_INPUT_BYTE > config::MAX_INLINE_BYTES.get()
        || key_queue::is_exclusive(key)
        || target.dictionary.select_overflow_merge().is_some();
    let finish_inline = |target, prepared| {
        let outcome = match prepared {
            Prepared::Plan(plan) => {
                writer.commit(context, arguments, target, &plan, &mut Delta::default(), headroom)?
            }
            Prepared::DryRun(outcome) => outcome,
        };
        outcome.write_reply(context.reply(), kind);
        Ok(())
    };
    if !is_slow {
        match prepare_inline(arguments, &request, &target, headroom, INLINE_WORK_BYTES) {
            Err(Error::Interrupted) => {}
            prepared => return finish_inline(target, prepared?),
        }
    }
    if can_use_worker(context, Pool::Writes)
        && let Some(job) = PendingJob::try_block_client(context, arguments)?
    {
        let (in_flight, can_evict) = (id.map(|id| id.mark_in_flight(main)), headroom.can_evict());
        key_queue::submit(key, move || {
            job.run(|client| job::run_job(client, kind, id, can_evict));
            drop(in_flight);
        });
        return Ok(());
    }
    if let (Some(value), Some(merge)) = (&target.value, target.dictionary.select_overflow_merge()) {
        compaction::install_merge(main, value, merge.run(), ());
        target = Target::from_value(main, value.clone());
    }
    let _reservation = Reservation::force(input_bytes * job::WORKING_BYTES_PER_INPUT_BYTE);
    let prepared = prepare_inline(arguments, &request, &target, headroom, usize::MAX)?;
    finish_inline(target, prepared)
}

/// A write that has been prepared on the main thread.
enum Prepared {
    Plan(Plan),
    DryRun(Outcome),
}

fn prepare_inline(
    arguments: Arguments<'_>,
    request: &WriteRequest<'_>,
    target: &Target,
    headroom: Headroom,
    work_budget: usize,
) -> Result<Prepared> {
    let base = &target.dictionary;
    let (batch, report) = request.build_batch(base, arguments.iter())?;
    if let Some(report) = report.filter(|_| request.is_dry_run) {
        return Outcome::from_dry_run(base, &batch, report, work_budget).map(Prepared::DryRun);
    }
    steps::check_fits(base, target.stored_bytes, &batch, headroom, work_budget)?;
    Ok(Prepared::Plan(base.plan(&batch, work_budget)?))
}
