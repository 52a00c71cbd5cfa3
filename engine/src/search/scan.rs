//! Runs the stages over the windows of one text.

use acor_protocol::EntryFlags;

use super::merge::OccurrenceReader;
use super::plan::{Dictionaries, ScanPlan};
use super::select::MatchSelector;
use super::verify::Verifier;
use super::window::{Source, Window, Workspace};
use super::work::{Interrupt, WorkMeter};
use super::{Sink, TextBuffer};
use crate::Result;
use crate::segment_set::KeyTraits;

/// The state of a scan that persists between windows.
pub(super) struct Scan<'d, 'q> {
    pub plan: ScanPlan,
    pub selector: MatchSelector<'d, 'q>,
    pub meter: WorkMeter,
    /// The text offset of the source's first byte. Only a stream changes it.
    pub base_offset: usize,
    /// Set once the sink has broken or COUNT is reached.
    pub is_finished: bool,
}

impl<'d, 'q> Scan<'d, 'q> {
    #[inline(always)]
    pub fn new(dictionaries: &Dictionaries<'d>, selector: MatchSelector<'d, 'q>) -> Self {
        let mut plan = ScanPlan::new(dictionaries);
        plan.traits.set(KeyTraits::WHOLE_WORD_FILTER, selector.get_filter_flags() == EntryFlags::WHOLEWORD);
        Self { plan, selector, meter: WorkMeter::new(), base_offset: 0, is_finished: false }
    }

    /// Reports the matches from the boundary `start` on, as far as `source` decides them. Returns that offset.
    #[inline(always)]
    pub fn scan_source(
        &mut self,
        workspace: &mut Workspace,
        (dictionaries, interrupt): (&Dictionaries<'d>, Interrupt<'_>),
        source: Source<'_>,
        mut start: usize,
        sink: &mut impl Sink<'d>,
    ) -> Result<usize> {
        while start < source.start_limit && !self.is_finished {
            workspace.window.normalize(dictionaries, &self.plan, source, start)?;
            self.meter.add_text(workspace.window.range.len());
            self.match_window(workspace, (dictionaries, interrupt), source, &mut *sink)?;
            // Both stages shorten the window to what an incomplete source decides.
            if workspace.window.range.is_empty() {
                break;
            }
            self.select_window(&workspace.window, (dictionaries, interrupt), source.text, sink)?;
            start = workspace.window.range.end;
        }
        Ok(start)
    }

    /// Runs the verify and select stages on a window of `text`.
    #[inline(always)]
    pub fn select_window(
        &mut self,
        window: &Window,
        (dictionaries, interrupt): (&Dictionaries<'d>, Interrupt<'_>),
        text: &[u8],
        sink: &mut impl Sink<'d>,
    ) -> Result<()> {
        let Some(mut reader) = OccurrenceReader::new(dictionaries, window) else { return Ok(()) };
        let text = TextBuffer { bytes: text, base_offset: self.base_offset };
        let mut verifier = Verifier::new(&self.plan, &mut self.selector, (&mut self.meter, interrupt), text, sink);
        self.is_finished = reader.read(&mut verifier).is_break();
        self.meter.get_result()
    }
}
