mod direct;

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::ops::ControlFlow::{self, Break, Continue};

use super::batch::BatchScan;
use super::plan::Dictionaries;
use super::rewrite::Rewriter;
use super::scan::Scan;
use super::select::{MatchSelector, Selection};
use super::window::{Source, Workspace};
use super::work::Interrupt;
use super::{Match, MatchStream, RewriteStream, Sink, TextBuffer, threads};
use crate::segment_set::SegmentSet;
use crate::{Filter, Query, Result, Rewrite};

/// Scans texts for the entries of one or more dictionaries, each under its own options.
///
/// The ALLOW entries of any dictionary apply to all, and LONGEST, COUNT and masks see the union of their matches.
/// Matches with one span are ordered by dictionary.
///
/// ```
/// use acor_engine::{Attributes, Batch, Dictionary, Options, Query, Scanner};
///
/// let [mut global, mut tenant] = [(); 2].map(|()| Dictionary::new(Options::default()));
/// let [mut blocked, mut allowed] = [(); 2].map(|()| Batch::new(Options::default()));
/// blocked.add(b"rat")?;
/// allowed.set(b"pirate", &Attributes::default().allow())?;
/// global.apply(blocked)?;
/// tenant.apply(allowed)?;
///
/// let matches = Scanner::new([&global, &tenant]).find(b"pirate rat", &Query::default())?;
/// assert_eq!(matches.iter().map(|found| (found.start, found.dictionary_index)).collect::<Vec<_>>(), [(7, 0)]);
/// # Ok::<(), acor_engine::Error>(())
/// ```
pub struct Scanner<'d, 'i> {
    dictionaries: Dictionaries<'d>,
    interrupt: Interrupt<'i>,
    match_count: Cell<usize>,
}

impl<'d, 'i> Scanner<'d, 'i> {
    #[inline(always)]
    pub(crate) fn from_segment_sets(sets: impl Iterator<Item = &'d SegmentSet>) -> Self {
        Self { dictionaries: Dictionaries::new(sets), interrupt: None, match_count: Cell::new(0) }
    }

    /// Polls `is_interrupted` about every 100 µs of work, and fails with [`Error::Interrupted`](crate::Error) once it
    /// returns true. A short scan never calls it, and neither does a stream.
    #[must_use]
    #[inline]
    pub fn with_interrupt(self, is_interrupted: &'i dyn Fn() -> bool) -> Self {
        Self { interrupt: Some(is_interrupted), ..self }
    }

    /// The matches that this scanner has reported or rewritten so far, outside streams.
    pub fn get_match_count(&self) -> usize {
        self.match_count.get()
    }

    /// Passes each match to `sink`, in order, until it breaks.
    ///
    /// # Errors
    /// If `query` is invalid for a dictionary's options, the scan exceeds the limit on occurrences, or it is interrupted.
    #[inline]
    pub fn scan(&self, text: &[u8], query: &Query, sink: impl FnMut(Match<'d>) -> ControlFlow<()>) -> Result<()> {
        self.dictionaries.validate_query(query)?;
        self.scan_text(text, MatchSelector::for_query(query), sink)
    }

    /// The matches, in order.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn find(&self, text: &[u8], query: &Query) -> Result<Vec<Match<'d>>> {
        let mut matches = Vec::new();
        self.scan(text, query, |found| {
            matches.push(found);
            Continue(())
        })?;
        Ok(matches)
    }

    /// Passes each match of each text to `sink`, with the index of its text, until `sink` breaks. `query` applies to
    /// each text separately, and all texts share one limit on occurrences.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn scan_many(
        &self,
        texts: impl IntoIterator<Item: AsRef<[u8]>>,
        query: &Query,
        sink: impl FnMut(usize, Match<'d>) -> ControlFlow<()>,
    ) -> Result<()> {
        self.dictionaries.validate_query(query)?;
        self.run(MatchSelector::for_query(query), |scan, workspace| {
            let Self { dictionaries, interrupt, .. } = self;
            BatchScan { scan, dictionaries, interrupt: *interrupt, sink }.scan_texts(workspace, texts.into_iter())
        })
    }

    /// Whether there is a match. It stops at the first.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn contains(&self, text: &[u8], filter: &Filter) -> Result<bool> {
        let count_before = self.match_count.get();
        self.scan_text(text, MatchSelector::new(filter, Selection::All), |_| Break(()))?;
        Ok(self.match_count.get() > count_before)
    }

    /// The text with its matches replaced, or `None` if that is longer than `max_bytes`.
    ///
    /// # Errors
    /// If the mask is invalid, or as for [`scan`](Self::scan).
    pub fn rewrite(
        &self,
        text: &[u8],
        filter: &Filter,
        rewrite: &Rewrite,
        max_bytes: usize,
    ) -> Result<Option<Vec<u8>>> {
        let mut rewriter = Rewriter::new(&self.dictionaries, rewrite, max_bytes)?;
        let (buffer, mut output) = (TextBuffer::new(text), Vec::with_capacity(text.len().min(max_bytes)));
        self.scan_text(text, MatchSelector::new(filter, rewriter.get_selection()), |found| {
            rewriter.replace(buffer, found, &mut output)?;
            rewriter.meter.check(self.interrupt)
        })?;
        rewriter.meter.get_result()?;
        Ok(rewriter.copy_until(buffer, text.len(), &mut output).is_continue().then_some(output))
    }

    /// Like [`scan`](Self::scan), with the normalize and match stages spread over `thread_count` threads.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn scan_on_threads(
        &self,
        text: &[u8],
        query: &Query,
        thread_count: NonZeroUsize,
        mut sink: impl FnMut(Match<'d>) -> ControlFlow<()>,
    ) -> Result<()> {
        self.dictionaries.validate_query(query)?;
        self.run(MatchSelector::for_query(query), |scan, workspace| {
            let context = (&self.dictionaries, self.interrupt);
            let scanned_end = threads::scan_parts(scan, context, text, thread_count, &mut sink)?;
            scan.scan_source(workspace, context, Source::from_whole_text(text), scanned_end, &mut sink).map(drop)
        })
    }

    /// Starts to find the matches of a text that arrives in chunks.
    ///
    /// # Errors
    /// If `query` is invalid for a dictionary's options.
    pub fn match_stream<'q>(&self, query: &'q Query) -> Result<MatchStream<'d, 'q>> {
        self.dictionaries.validate_query(query)?;
        Ok(MatchStream::new(self.dictionaries.clone(), MatchSelector::for_query(query)))
    }

    /// Starts to rewrite a text that arrives in chunks.
    ///
    /// # Errors
    /// If the mask is invalid.
    pub fn rewrite_stream<'q>(&self, filter: &'q Filter, rewrite: &'q Rewrite) -> Result<RewriteStream<'d, 'q>> {
        let rewriter = Rewriter::new(&self.dictionaries, rewrite, usize::MAX)?;
        let matches = MatchStream::new(self.dictionaries.clone(), MatchSelector::new(filter, rewriter.get_selection()));
        Ok(RewriteStream::new(matches, rewriter))
    }

    #[inline(always)]
    fn scan_text(&self, text: &[u8], selector: MatchSelector<'d, '_>, mut sink: impl Sink<'d>) -> Result<()> {
        if selector.is_plain
            && selector.get_filter_flags().is_empty()
            && let Some(result) = self.try_scan_directly(text, &mut sink)
        {
            return result;
        }
        self.run(selector, |scan, workspace| {
            let context = (&self.dictionaries, self.interrupt);
            scan.scan_source(workspace, context, Source::from_whole_text(text), 0, &mut sink).map(drop)
        })
    }

    #[inline(always)]
    fn run<'q>(
        &self,
        selector: MatchSelector<'d, 'q>,
        callback: impl FnOnce(&mut Scan<'d, 'q>, &mut Workspace) -> Result<()>,
    ) -> Result<()> {
        let mut scan = Scan::new(&self.dictionaries, selector);
        let result = Workspace::with(|workspace| callback(&mut scan, workspace));
        self.match_count.update(|count| count + scan.selector.match_count);
        result
    }
}
