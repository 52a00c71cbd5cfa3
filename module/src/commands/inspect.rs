//! ACOR.GET, ACOR.CARD, ACOR.VERSION and ACOR.INFO. To them a missing key is an empty dictionary.

use acor_engine::format::{FOLDING_REVISION, FORMAT};
use acor_protocol::tokens::field;

use super::entry_reply::reply_with_entry;
use crate::error::Result;
use crate::ffi::{Arguments, Context};
use crate::state::{DictionaryValue, State};

/// Passes the state at the command's key to `reply_with_state`, or replies with null.
fn reply_or_null(
    context: &Context,
    arguments: Arguments<'_>,
    reply_with_state: impl FnOnce(&State) -> Result<()>,
) -> Result<()> {
    let Some(value) = context.open_key::<DictionaryValue>(arguments, 0)? else {
        context.reply().null();
        return Ok(());
    };
    reply_with_state(&value.borrow(context.main_thread()))
}

pub fn run_card(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let value = context.open_key::<DictionaryValue>(arguments, 0)?;
    context.reply().integer(value.map_or(0, |value| value.borrow(context.main_thread()).dictionary.len()));
    Ok(())
}

pub fn run_version(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    reply_or_null(context, arguments, |state| {
        context.reply().bytes(state.dictionary.version().to_hex());
        Ok(())
    })
}

pub fn run_get(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    reply_or_null(context, arguments, |state| {
        match state.dictionary.get(arguments.get(1))? {
            Some(entry) => reply_with_entry(context.reply(), entry.keyword(), &entry.attributes()),
            None => context.reply().null(),
        }
        Ok(())
    })
}

pub fn run_info(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    reply_or_null(context, arguments, |state| {
        let (reply, dictionary) = (context.reply(), &state.dictionary);
        reply.map(11);
        reply.field(field::OPTIONS).array_of(dictionary.options().tokens().iter());
        reply.field(field::ENTRIES).integer(dictionary.len());
        reply.field(field::VERSION).bytes(dictionary.version().to_hex());
        reply.field(field::MEMORY_BYTES).integer(state.get_total_bytes());
        reply.field(field::COMPILED_AS).bytes(dictionary.compiled_as());
        reply.field(field::KERNEL).bytes(dictionary.kernel());
        reply.field(field::SEGMENTS).integer(dictionary.segment_count());
        reply.field(field::PENDING_CHANGES).integer(dictionary.pending_changes());
        reply.field(field::MERGES_RUNNING).integer(state.compaction.merges_running);
        reply.field(field::FORMAT).integer(FORMAT as usize);
        reply.field(field::FOLDING_REVISION).integer(FOLDING_REVISION as usize);
        Ok(())
    })
}
