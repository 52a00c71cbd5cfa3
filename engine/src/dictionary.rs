//! The facade over the engine's layers.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::time::Instant;

use crate::format::SnapshotDecoder;
use crate::segment_set::SegmentSet;
use crate::{
    AllocationSizeFn, Batch, Entry, Filter, Match, MatchStream, MatcherConfig, Merge, MergeSchedule, Merged,
    OnDuplicate, Options, Plan, Preview, Query, Result, Rewrite, RewriteStream, Scanner, SortedBatch, Summary, Version,
    format,
};

/// A set of entries under fixed options. A clone is a snapshot, and shares the entries.
#[derive(Clone)]
pub struct Dictionary(SegmentSet);

impl SnapshotDecoder {
    /// The compiled dictionary.
    ///
    /// # Errors
    /// If the chunks do not give exactly the dictionary that the header describes.
    pub fn finish(self) -> Result<Dictionary> {
        self.into_segment_set().map(Dictionary)
    }
}

/// Creating and reading.
impl Dictionary {
    /// An empty dictionary.
    pub fn new(options: Options) -> Self {
        Self::with_config(options, MatcherConfig::default())
    }

    /// An empty dictionary with a given kernel and matcher, for tests and benchmarks. The results are the same.
    pub fn with_config(options: Options, config: MatcherConfig) -> Self {
        Self(SegmentSet::new(options, config))
    }

    /// The options that it was created with.
    pub fn options(&self) -> Options {
        self.0.options()
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.totals().entry_count
    }

    /// Whether it has no entry.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The digest of its options and entries.
    pub fn version(&self) -> Version {
        self.0.version()
    }

    /// The entry whose keyword normalizes like `keyword`.
    ///
    /// # Errors
    /// If `keyword` is empty, too long, or not UTF-8 outside BINARY.
    pub fn get(&self, keyword: &[u8]) -> Result<Option<Entry<'_>>> {
        self.0.get(keyword)
    }

    /// Every entry, in the byte order of the keys. It takes no lock, so a forked child may call it.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.0.entries_from(&[])
    }

    /// The entries that start with the normalized `prefix`, in the byte order of the keys.
    ///
    /// # Errors
    /// If `prefix` is too long, or not UTF-8 outside BINARY.
    pub fn starting_with(&self, prefix: &[u8]) -> Result<impl Iterator<Item = Entry<'_>> + use<'_>> {
        Ok(self.records_starting_with(prefix)?.flatten())
    }

    /// Like [`starting_with`](Self::starting_with), with `None` for each tombstone, so that a caller can bound its work.
    ///
    /// # Errors
    /// As for [`starting_with`](Self::starting_with).
    pub fn records_starting_with(&self, prefix: &[u8]) -> Result<impl Iterator<Item = Option<Entry<'_>>> + use<'_>> {
        Ok(self.0.records_with_prefix(prefix)?.map(|record| (!record.is_tombstone()).then_some(record)))
    }

    /// About `count` entries from `cursor` on, and the next cursor. Both the first cursor and the last are zero.
    pub fn page(&self, cursor: u32, count: usize) -> (Vec<Entry<'_>>, u32) {
        self.0.get_page(cursor, count)
    }
}

impl<'d> Scanner<'d, '_> {
    /// A scanner for the union of `dictionaries`. For one dictionary it does not allocate.
    #[inline(always)]
    pub fn new(dictionaries: impl IntoIterator<Item = &'d Dictionary>) -> Self {
        Self::from_segment_sets(dictionaries.into_iter().map(|dictionary| &dictionary.0))
    }
}

/// Scanning, as a [`Scanner`] of this dictionary alone does.
impl Dictionary {
    /// Passes each match to `sink`, in order, until it breaks.
    ///
    /// # Errors
    /// If `query` does not suit the options, or the scan exceeds the limit on occurrences.
    #[inline]
    pub fn scan<'d>(
        &'d self,
        text: &[u8],
        query: &Query,
        sink: impl FnMut(Match<'d>) -> ControlFlow<()>,
    ) -> Result<()> {
        Scanner::new([self]).scan(text, query, sink)
    }

    /// The matches, in order.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn find(&self, text: &[u8], query: &Query) -> Result<Vec<Match<'_>>> {
        Scanner::new([self]).find(text, query)
    }

    /// Whether there is a match. It stops at the first.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn contains(&self, text: &[u8], filter: &Filter) -> Result<bool> {
        Scanner::new([self]).contains(text, filter)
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
        Scanner::new([self]).rewrite(text, filter, rewrite, max_bytes)
    }

    /// Like [`scan`](Self::scan), with the search spread over `threads` threads.
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn scan_on_threads<'d>(
        &'d self,
        text: &[u8],
        query: &Query,
        threads: NonZeroUsize,
        sink: impl FnMut(Match<'d>) -> ControlFlow<()>,
    ) -> Result<()> {
        Scanner::new([self]).scan_on_threads(text, query, threads, sink)
    }

    /// Starts to find the matches of a text that arrives in chunks.
    ///
    /// # Errors
    /// If `query` does not suit the options.
    pub fn match_stream<'d, 'q>(&'d self, query: &'q Query) -> Result<MatchStream<'d, 'q>> {
        Scanner::new([self]).match_stream(query)
    }

    /// Starts to rewrite a text that arrives in chunks.
    ///
    /// # Errors
    /// If the mask is invalid.
    pub fn rewrite_stream<'d, 'q>(&'d self, filter: &'q Filter, rewrite: &'q Rewrite) -> Result<RewriteStream<'d, 'q>> {
        Scanner::new([self]).rewrite_stream(filter, rewrite)
    }
}

/// Writing and encoding.
impl Dictionary {
    /// Applies a batch, all or nothing.
    ///
    /// # Errors
    /// If the batch has conflicting duplicates, or the result exceeds the size limit.
    pub fn apply(&mut self, batch: Batch) -> Result<Summary> {
        batch.apply_to(&mut self.0)
    }

    /// The batch that gives it other `options`, and keeps its entries.
    ///
    /// # Errors
    /// If a keyword is invalid under `options`.
    pub fn prepare_alter(&self, options: Options, on_duplicate: Option<OnDuplicate>) -> Result<Batch> {
        Batch::for_alter(&self.0, options, on_duplicate)
    }

    /// Builds the changes that `batch` makes to this version.
    ///
    /// # Errors
    /// If an entry would exceed a limit, or `Interrupted` after reading `work_budget` bytes of old and new records.
    ///
    /// # Panics
    /// If `batch` has other options and does not clear.
    pub fn plan(&self, batch: &SortedBatch, work_budget: usize) -> Result<Plan> {
        Plan::new(&self.0, batch, work_budget)
    }

    /// Computes the outcome of `batch` without allocating its records.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan), or if the result exceeds the size limit.
    pub fn preview(&self, batch: &SortedBatch, work_budget: usize) -> Result<Preview> {
        Plan::preview(&self.0, batch, work_budget)
    }

    /// Corrects a plan that was made against `base`, at the cost of the keys that were `written_since`. Returns `false`
    /// if that is impossible. The plan is then unchanged, as it is after an error.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan).
    pub fn rebase_plan(
        &self,
        plan: &mut Plan,
        batch: &SortedBatch,
        base: &Self,
        written_since: &SortedBatch,
        work_budget: usize,
    ) -> Result<bool> {
        plan.rebase(&self.0, batch, &base.0, written_since, work_budget)
    }

    /// Applies a plan that was made against this version.
    ///
    /// # Errors
    /// If the result exceeds the size limit.
    pub fn commit(&mut self, plan: &Plan) -> Result<()> {
        plan.commit(&mut self.0)
    }

    /// The first part of a snapshot.
    pub fn encode_header(&self) -> Vec<u8> {
        format::encode_header(&self.0)
    }

    /// The chunk of a snapshot that starts at `position`, and where the next one starts. The first position is empty.
    pub fn encode_chunk(&self, position: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
        format::encode_chunk(&self.0, position)
    }

    /// All the chunks of a snapshot. There is at least one.
    pub fn encode_chunks(&self) -> impl Iterator<Item = Vec<u8>> {
        let mut position: Option<&[u8]> = Some(&[]);
        std::iter::from_fn(move || {
            let chunk;
            (chunk, position) = self.encode_chunk(position?);
            Some(chunk)
        })
    }
}

/// Maintenance and statistics.
impl Dictionary {
    /// Builds the matchers that are missing. A scan would otherwise build them.
    pub fn compile(&self) {
        self.0.compile();
    }

    /// Builds the missing matchers of the segments that have at most `max_bytes` of records.
    pub fn compile_up_to(&self, max_bytes: usize) {
        self.0.compile_up_to(max_bytes);
    }

    /// Whether a scan would build nothing.
    pub fn is_compiled(&self) -> bool {
        self.0.is_compiled()
    }

    /// The memory that [`optimize`](Self::optimize) would add, if recent scans have asked for it.
    #[inline]
    pub fn get_pending_optimization_bytes(&self) -> Option<usize> {
        self.0.get_pending_optimization_bytes()
    }

    /// Builds the tables that recent scans have asked for. It can take as long as a load, so call it in the background.
    pub fn optimize(&self) {
        self.0.optimize();
    }

    /// The merge that is due at `now`, if its inputs are at most `max_bytes`. Several may run at once.
    pub fn select_merge(&self, schedule: &mut MergeSchedule, now: Instant, max_bytes: usize) -> Option<Merge> {
        schedule.select_merge(&self.0, now, max_bytes)
    }

    /// When [`select_merge`](Self::select_merge) next has a merge, if no write or other merge comes first.
    pub fn get_merge_deadline(&self, schedule: &MergeSchedule) -> Option<Instant> {
        schedule.get_deadline(&self.0)
    }

    /// The merge that leaves one segment, whether or not it is due.
    pub fn full_merge(&self) -> Option<Merge> {
        self.0.select_full_merge()
    }

    /// The merge that a writer must run first, because the background has fallen behind. [`apply`](Self::apply) does.
    pub fn select_overflow_merge(&self) -> Option<Merge> {
        self.0.select_overflow_merge()
    }

    /// Replaces a merge's inputs by its output, unless a write has removed them since.
    pub fn install(&mut self, merged: &Merged) {
        self.0.install(merged);
    }

    /// The bytes of its entries' records, without indexes, matchers and garbage.
    pub fn record_bytes(&self) -> usize {
        self.0.totals().record_bytes
    }

    /// The bytes of all records, with the tombstones and replaced entries that a merge has yet to drop.
    pub fn stored_record_bytes(&self) -> usize {
        self.0.stored_bytes()
    }

    /// The memory that it holds, keywords and compiled tables included.
    pub fn heap_bytes(&self) -> usize {
        self.0.segments.iter().map(|segment| segment.heap_bytes(|bytes| bytes)).sum()
    }

    /// The memory that several snapshots hold together, with shared segments counted once.
    pub fn memory_usage<'a>(snapshots: impl IntoIterator<Item = &'a Self>, allocation_size: AllocationSizeFn) -> usize {
        SegmentSet::memory_usage(snapshots.into_iter().map(|snapshot| &snapshot.0), allocation_size)
    }

    /// The number of separately compiled segments that a scan reads.
    pub fn segment_count(&self) -> usize {
        self.0.segments.len()
    }

    /// The changes that are not yet merged into the oldest segment.
    pub fn pending_changes(&self) -> usize {
        self.0.segments.iter().skip(1).map(|segment| segment.ids().len()).sum()
    }

    /// The name of the oldest segment's matcher.
    pub fn compiled_as(&self) -> &'static str {
        let Some(oldest) = self.0.segments.first() else { return "empty" };
        oldest.compiled_matcher().map_or("pending", |matcher| matcher.description())
    }

    /// The instruction set that scans use.
    pub fn kernel(&self) -> &'static str {
        self.0.config.isa.name()
    }
}
