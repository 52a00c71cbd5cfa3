//! One window of a text, and the normalize stage.

use std::cell::Cell;
use std::ops::Range;

use super::batch::JoinedTexts;
use super::plan::{Dictionaries, ScanPlan};
use super::work::{Interrupt, WorkMeter};
use crate::Result;
use crate::error::check_limit;
use crate::matcher::{Hit, Scratch};
use crate::normalize::NormalizedText;
use crate::segment_set::{AliasScratch, KeyTraits};
use crate::storage::RecordId;

/// A thread retains its window's lists for the next scan up to this length. Only unusual texts need more.
const MAX_RETAINED_ITEMS: usize = 64 << 10;
/// Hits hold 32-bit offsets, and normalization can lengthen a text elevenfold.
const MAX_WINDOW_BYTES: usize = 256 << 20;
/// Bounds the memory of one window's occurrence list to about 40 MB.
pub(super) const MAX_LISTED_OCCURRENCES: usize = 1 << 20;
/// The least text to normalize in one step, so that a run of ignored characters takes few steps.
const MIN_STEP_BYTES: usize = 32;

/// Original text that is available to a scan.
#[derive(Clone, Copy)]
pub(super) struct Source<'t> {
    pub text: &'t [u8],
    /// A boundary. Matches start before it.
    pub start_limit: usize,
    /// A boundary, or the end of a complete text. Matches end by it, and the rest of `text` is their context.
    pub end_limit: usize,
    /// Whether no more text follows `end_limit`.
    pub is_complete: bool,
}

impl<'t> Source<'t> {
    #[inline(always)]
    pub fn from_whole_text(text: &'t [u8]) -> Self {
        Self { text, start_limit: text.len(), end_limit: text.len(), is_complete: true }
    }
}

/// One segment of one of a scan's dictionaries. Newer segments have higher indices.
#[derive(Clone, Copy)]
pub(super) struct SegmentAddress {
    pub dictionary_index: u32,
    pub segment_index: u32,
}

/// The range of [`Window::hits`] that one segment produced.
pub(super) struct HitRun {
    pub segment: SegmentAddress,
    pub traits: KeyTraits,
    pub hits: Range<usize>,
}

/// An occurrence of a live entry, in original offsets, that does not spell the entry's key.
#[derive(Clone, Copy)]
pub(super) struct ListedOccurrence {
    pub start: usize,
    pub end: usize,
    pub segment: SegmentAddress,
    pub record: RecordId,
    pub is_word_start: bool,
    pub is_word_end: bool,
}

/// The text under one normal form.
#[derive(Default)]
pub(super) struct FormText {
    pub normalized: NormalizedText,
    /// Hits start before this normalized offset. The rest is lookahead.
    pub start_count: usize,
    /// Empty until a matcher needs it.
    pub word_boundaries: Vec<u64>,
}

/// A range of a text, normalized and matched.
#[derive(Default)]
pub(super) struct Window {
    /// The original offsets at which its occurrences start. They may end beyond it.
    pub range: Range<usize>,
    /// By form index. Any further items are left from earlier scans.
    pub texts: Vec<FormText>,
    pub hits: Vec<Hit>,
    /// None is empty. They are ordered by dictionary, newest segment first.
    pub runs: Vec<HitRun>,
    /// Ordered by start, longer first.
    pub occurrences: Vec<ListedOccurrence>,
}

/// A window and the working memory to fill it.
pub(super) struct Workspace {
    pub window: Window,
    pub joined_texts: JoinedTexts,
    pub scratch: Scratch,
    pub alias_scratch: AliasScratch,
}

impl Workspace {
    /// Calls `callback` with this thread's workspace. A scan that starts inside another gets a new one.
    #[inline(always)]
    pub fn with<T>(callback: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static IDLE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
        let mut workspace = IDLE.take().unwrap_or_else(Self::new);
        let result = callback(&mut workspace);
        let window = &mut workspace.window;
        window.texts.iter_mut().for_each(|text| text.normalized.release_if_oversized());
        if window.hits.capacity().max(window.occurrences.capacity()) > MAX_RETAINED_ITEMS {
            *window = Window::default();
        }
        IDLE.set(Some(workspace));
        result
    }

    #[cold]
    #[inline(never)]
    fn new() -> Box<Self> {
        let (window, joined_texts, alias_scratch) = Default::default();
        Box::new(Self { window, joined_texts, scratch: Scratch::new(), alias_scratch })
    }

    /// Fills the window from the boundary `start`. Its range is empty if `source` is too short to decide anything.
    pub fn fill(
        &mut self,
        (dictionaries, plan): (&Dictionaries<'_>, &ScanPlan),
        source: Source<'_>,
        start: usize,
        (meter, interrupt): (&mut WorkMeter, Interrupt<'_>),
    ) -> Result<()> {
        self.window.normalize(dictionaries, plan, source, start)?;
        meter.add_text(self.window.range.len());
        self.find_hits((dictionaries, plan), source, (meter, interrupt))
    }
}

impl Window {
    #[inline(always)]
    pub fn clear_matches(&mut self) {
        self.hits.clear();
        self.runs.clear();
        self.occurrences.clear();
        self.texts.iter_mut().for_each(|text| text.word_boundaries.clear());
    }

    #[inline]
    pub fn normalize(
        &mut self,
        dictionaries: &Dictionaries<'_>,
        plan: &ScanPlan,
        source: Source<'_>,
        start: usize,
    ) -> Result<()> {
        let Source { text, start_limit, is_complete, .. } = source;
        if self.texts.len() < dictionaries.forms.len() {
            self.texts.resize_with(dictionaries.forms.len(), FormText::default);
        }
        let is_last = is_complete && start_limit == text.len() && start_limit - start <= plan.window_len;
        for (form, FormText { normalized, start_count, .. }) in dictionaries.forms.iter().zip(&mut self.texts) {
            normalized.restart(form, text, start, plan.lookahead_len, plan.traits.contains(KeyTraits::QUOTE));
            if is_last {
                form.normalize(plan.config.isa, text, start, normalized);
                *start_count = normalized.len();
            }
        }
        self.range = start..start_limit;
        if is_last { Ok(()) } else { self.normalize_part(dictionaries, plan, source) }
    }

    /// Normalizes about `window_len` bytes under every form, and then each form's lookahead.
    #[inline(never)]
    fn normalize_part(&mut self, dictionaries: &Dictionaries<'_>, plan: &ScanPlan, source: Source<'_>) -> Result<()> {
        let (Source { text, start_limit, end_limit, is_complete }, start) = (source, self.range.start);
        let texts = &mut self.texts[..dictionaries.forms.len()];
        let find_step_end = |offset: usize, missing_len: usize, limit: usize| {
            let step_len = missing_len.max(plan.window_len.min(MIN_STEP_BYTES));
            let end = dictionaries.find_next_boundary(&text[..limit], offset + step_len);
            check_limit("a run of marks or ignored characters", end - offset, MAX_WINDOW_BYTES, "bytes").map(|()| end)
        };

        let mut end = start;
        while let Some(shortest_len) = texts.iter().map(|text| text.normalized.len()).min()
            && shortest_len < plan.window_len
            && end < start_limit
        {
            let step_end = find_step_end(end, plan.window_len - shortest_len, start_limit)?;
            for (form, FormText { normalized, .. }) in dictionaries.forms.iter().zip(&mut *texts) {
                check_limit("a run of marks or ignored characters", normalized.len(), MAX_WINDOW_BYTES, "bytes")?;
                form.normalize(plan.config.isa, &text[..step_end], end, normalized);
            }
            end = step_end;
        }

        let mut decided_end = end;
        for (form, FormText { normalized, start_count, .. }) in dictionaries.forms.iter().zip(&mut *texts) {
            *start_count = normalized.len();
            let (mut offset, target_len) = (end, *start_count + plan.lookahead_len);
            while normalized.len() < target_len && offset < end_limit {
                let step_end = find_step_end(offset, target_len - normalized.len(), end_limit)?;
                form.normalize(plan.config.isa, &text[..step_end], offset, normalized);
                offset = step_end;
            }
            if !is_complete && normalized.len() < target_len {
                decided_end =
                    decided_end.min(normalized.to_original(normalized.len().saturating_sub(plan.lookahead_len)));
            }
        }
        self.range.end = if texts.is_empty() { start_limit } else { end };
        if decided_end < end {
            self.truncate(dictionaries, text, decided_end);
        }
        Ok(())
    }

    /// Ends the window at the last boundary up to `max_end`.
    pub fn truncate(&mut self, dictionaries: &Dictionaries<'_>, text: &[u8], max_end: usize) {
        self.range.end = dictionaries.find_previous_boundary(text, self.range.start, max_end);
        for FormText { normalized, start_count, .. } in &mut self.texts[..dictionaries.forms.len()] {
            *start_count = normalized.to_normalized(self.range.end);
        }
    }
}
