//! Scans one large text on several threads. They normalize and match its parts, and the caller selects in order.

use std::num::NonZeroUsize;
use std::sync::mpsc::sync_channel;
use std::{iter, mem, thread};

use super::Sink;
use super::plan::{Dictionaries, ScanPlan};
use super::scan::Scan;
use super::window::{Source, Window, Workspace};
use super::work::{BYTES_PER_UNIT, Interrupt, WorkMeter};
use crate::Result;

/// Waking a thread takes longer than matching a window, so one message carries many.
const WINDOWS_PER_PART: usize = 16;
/// Finished parts that a thread may queue. Two keep it busy while the caller selects, and bound the memory.
const MAX_QUEUED_PARTS: usize = 2;

/// The windows of a part, with the limited work that they took.
type Part = (Vec<Window>, usize);

/// Reports the matches of a prefix of `text`, and returns its length. The caller scans the rest.
pub(super) fn scan_parts<'d>(
    scan: &mut Scan<'d, '_>,
    (dictionaries, interrupt): (&Dictionaries<'d>, Interrupt<'_>),
    text: &[u8],
    thread_count: NonZeroUsize,
    sink: &mut impl Sink<'d>,
) -> Result<usize> {
    let plan = &{ scan.plan };
    let part_len = WINDOWS_PER_PART * plan.window_len;
    let find_next_split =
        |&offset: &usize| (offset < text.len()).then(|| dictionaries.find_next_boundary(text, offset + part_len));
    let splits: &[usize] = &iter::successors(Some(0), find_next_split).collect::<Vec<_>>();
    let part_count = splits.len() - 1;
    let thread_count = thread_count.get().min(part_count);
    if thread_count < 2 {
        return Ok(0);
    }
    thread::scope(|scope| {
        let spawn_worker = |first_part| {
            let (sender, receiver) = sync_channel(MAX_QUEUED_PARTS);
            let mut parts = (first_part..part_count).step_by(thread_count);
            scope.spawn(move || {
                parts.try_for_each(|part| sender.send(match_part(dictionaries, plan, text, &splits[part..])?).ok())
            });
            receiver
        };
        let receivers: Vec<_> = (0..thread_count).map(spawn_worker).collect();
        let mut scanned_end = 0;
        for (windows, work) in receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()) {
            scan.meter.add_text(windows.iter().map(|window| window.range.len()).sum());
            scan.meter.charge(work);
            for window in windows {
                scan.meter.charge_linear(window.range.len() / BYTES_PER_UNIT);
                if scan.is_finished || scan.meter.check(interrupt).is_break() {
                    return scan.meter.get_result().map(|()| scanned_end);
                }
                scan.select_window(&window, (dictionaries, interrupt), text, sink)?;
                scanned_end = window.range.end;
            }
        }
        Ok(scanned_end)
    })
}

/// Matches the part that starts at `splits[0]`. `None` leaves the rest of the text to the caller's thread.
fn match_part(dictionaries: &Dictionaries<'_>, plan: &ScanPlan, text: &[u8], splits: &[usize]) -> Option<Part> {
    // Reading no further than the next part keeps the work linear in a text of mostly ignored characters.
    let end_limit = splits.get(2).copied().unwrap_or(text.len());
    let source = Source { text, start_limit: splits[1], end_limit, is_complete: end_limit == text.len() };
    Workspace::with(|workspace| {
        let (mut start, mut windows, mut meter) = (splits[0], Vec::new(), WorkMeter::new());
        while start < source.start_limit {
            workspace.fill((dictionaries, plan), source, start, (&mut meter, None)).ok()?;
            start = Some(workspace.window.range.end).filter(|&end| end > start)?;
            windows.push(mem::take(&mut workspace.window));
        }
        Some((windows, meter.get_limited_units()))
    })
}
