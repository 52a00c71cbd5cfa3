//! ACOR.SCAN and ACOR.SUGGEST. To them a missing key is an empty dictionary.

use acor_engine::{Dictionary, Entry};
use acor_protocol::tokens::COUNT;

use super::argument_parser::{ArgumentIter, ArgumentParser};
use super::entry_reply::reply_with_entry;
use super::execution::{Execution, run_read};
use super::reply_budget::{FRAMING_BYTES, ReplyBudget, get_tag_bytes, get_value_bytes};
use crate::error::Result;
use crate::ffi::{Arguments, Context};
use crate::memory_budget::UNMETERED_BYTES;
use crate::state::DictionaryValue;

/// As for the server's own SCAN.
const DEFAULT_COUNT: usize = 10;
/// SCAN's COUNT is a hint, and a page is built on the main thread.
const MAX_PAGE_ENTRIES: usize = 10_000;
/// The names of an entry's fields and its flags, in a reply.
const ENTRY_OVERHEAD_BYTES: usize = 10 * FRAMING_BYTES;
/// Reading this many records takes about 0.1 ms.
const RECORDS_PER_INTERRUPT_CHECK: usize = 4096;

fn parse_count<'a>(mut parser: ArgumentParser<impl ArgumentIter<'a>>) -> Result<usize> {
    let mut count = None;
    while parser.parse_option(COUNT, &mut count, ArgumentParser::parse_positive)? {}
    parser.finish()?;
    Ok(count.unwrap_or(DEFAULT_COUNT))
}

pub fn run_scan(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let mut parser = ArgumentParser::after_key(arguments.iter());
    let (cursor, count) = (parser.parse_number("the cursor")?, parse_count(parser)?.min(MAX_PAGE_ENTRIES));
    let value = context.open_key::<DictionaryValue>(arguments, 0)?;
    let state = value.as_ref().map(|value| value.borrow(context.main_thread()));
    let (mut entries, next) = state.as_ref().map(|state| state.dictionary.page(cursor, count)).unwrap_or_default();
    let next = shorten_page(&mut entries)?.unwrap_or(next);

    let reply = context.reply();
    reply.array(2);
    reply.bytes(next.to_string());
    reply.array(entries.len());
    entries.into_iter().for_each(|entry| reply_with_entry(reply, entry.keyword(), &entry.attributes()));
    Ok(())
}

/// Removes the entries that a reply cannot hold, and returns the cursor that leads to them.
fn shorten_page(entries: &mut Vec<Entry<'_>>) -> Result<Option<u32>> {
    entries.sort_by_cached_key(|entry| entry.page_cursor());
    let (mut budget, mut kept_count) = (ReplyBudget::default(), 0);
    // Entries with one cursor cannot be on different pages.
    for group in entries.chunk_by(|a, b| a.page_cursor() == b.page_cursor()) {
        let result = group.iter().try_for_each(|&entry| {
            budget
                .add_item(ENTRY_OVERHEAD_BYTES + entry.keyword().len() + get_value_bytes(entry) + get_tag_bytes(entry))
        });
        if kept_count > 0 && (result.is_err() || budget.bytes() > UNMETERED_BYTES) {
            break;
        }
        result?;
        kept_count += group.len();
    }
    Ok(entries.drain(kept_count..).next().map(Entry::page_cursor))
}

pub fn run_suggest(context: &Context, arguments: Arguments<'_>) -> Result<()> {
    let mut parser = ArgumentParser::after_key(arguments.iter());
    let (prefix, count) = (parser.parse_bytes("the prefix")?, parse_count(parser)?);
    let Some(value) = context.open_key::<DictionaryValue>(arguments, 0)? else {
        context.reply().array(0);
        return Ok(());
    };
    let dictionary = &value.borrow(context.main_thread()).dictionary;
    let run_inline = |execution: &Execution<'_>| suggest_keywords(execution, dictionary, prefix, count);
    run_read(context, arguments, &[dictionary], false, run_inline, move |execution, arguments, snapshots| {
        suggest_keywords(execution, &snapshots[0], arguments.get(1), count)
    })
}

fn suggest_keywords(execution: &Execution<'_>, dictionary: &Dictionary, prefix: &[u8], count: usize) -> Result<()> {
    let (mut budget, mut keywords) = (ReplyBudget::default(), Vec::new());
    for (record, number) in dictionary.records_starting_with(prefix)?.zip(1usize..) {
        if number.is_multiple_of(RECORDS_PER_INTERRUPT_CHECK) {
            execution.check_interrupt()?;
        }
        let Some(entry) = record else { continue };
        budget.add_item(FRAMING_BYTES + entry.keyword().len())?;
        execution.reserve_memory(budget.bytes() + size_of_val(&*keywords))?;
        keywords.push(entry.keyword());
        if keywords.len() == count {
            break;
        }
    }
    execution.reply().array_of(keywords.iter());
    Ok(())
}
