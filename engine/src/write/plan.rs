//! Turns a sorted batch into the segments that change one version of a dictionary.

use std::cmp::Ordering;
use std::sync::Arc;

use super::effect::Effect;
use super::{Preview, SortedBatch, Summary};
use crate::error::check_limit;
use crate::matcher::MatcherConfig;
use crate::segment_set::{CompiledSegment, SegmentSet};
use crate::storage::{Entry, Fields, Kind, Records, SegmentBuilder};
use crate::{Error, Options, Result, limits};

/// A replacement is stored as a difference while that is this many times smaller than the new content. Refreshing a
/// feed then costs servers and replicas only what changed.
const MIN_DIFFERENCE_RATIO: usize = 4;

/// What a write changes in one version of a dictionary.
pub struct Plan {
    options: Options,
    changes_options: bool,
    /// Oldest first. Each rebase may add one.
    pub(crate) segments: Vec<Arc<CompiledSegment>>,
    config: MatcherConfig,
    effect: Effect,
}

/// One pass over the keys of a batch.
struct Planner<'a> {
    batch: &'a SortedBatch,
    effect: Effect,
    /// `None` if only the effect is needed.
    output: Option<SegmentBuilder>,
    scratch: Records,
    /// Bytes of records that the pass may still read.
    work_budget: usize,
}

impl<'a> Planner<'a> {
    fn new(batch: &'a SortedBatch, effect: Effect, output: Option<SegmentBuilder>, work_budget: usize) -> Self {
        Self { batch, effect, output, scratch: Records::with_capacity(0), work_budget }
    }

    /// Counts one key, and stores its new record if it changes or `is_forced`. Without an `operation` it is removed.
    #[inline]
    fn visit(
        &mut self,
        key: &[u8],
        operation: Option<Entry<'_>>,
        old: Option<Entry<'_>>,
        is_forced: bool,
    ) -> Result<()> {
        let new = match operation {
            Some(operation) => self.batch.resolve(operation, old, &mut self.scratch)?,
            None => None,
        };
        let work = old.map_or(0, Entry::record_len) + new.map_or(0, Entry::record_len);
        self.work_budget = self.work_budget.checked_sub(work).ok_or(Error::Interrupted)?;
        let needs_record = self.effect.count(1, old, new) || is_forced;
        match (self.output.as_mut().filter(|_| needs_record), new) {
            (None, _) => {}
            (Some(output), Some(new)) => output.push(new),
            (Some(output), None) => {
                self.scratch.clear();
                let id = self.scratch.push(Kind::Tombstone, 0, key, key, &Fields::default());
                output.push(self.scratch.get(id));
            }
        }
        Ok(())
    }

    fn visit_operations(&mut self, set: &SegmentSet) -> Result<()> {
        let has_same_keys = set.options().identity() == self.batch.options.identity();
        self.batch.operations().try_for_each(|operation| {
            let old = match has_same_keys {
                true => set.get_by_key(operation.key()),
                false => set.get(operation.keyword()).unwrap_or_default(),
            };
            self.visit(operation.key(), Some(operation), old, false)
        })
    }

    /// Visits the keys of the batch and of `set` together. Returns `false` once the output exceeds `max_bytes`.
    fn visit_difference(&mut self, set: &SegmentSet, max_bytes: usize) -> Result<bool> {
        let (mut operations, mut entries) = (self.batch.operations().peekable(), set.entries_from(&[]).peekable());
        while self.output.as_ref().is_some_and(|output| output.record_bytes() <= max_bytes) {
            let (key, order) = match (operations.peek(), entries.peek()) {
                (Some(operation), Some(old)) => (operation.key().min(old.key()), operation.key().cmp(old.key())),
                (Some(operation), None) => (operation.key(), Ordering::Less),
                (None, Some(old)) => (old.key(), Ordering::Greater),
                (None, None) => return Ok(true),
            };
            self.visit(key, operations.next_if(|_| order.is_le()), entries.next_if(|_| order.is_ge()), false)?;
        }
        Ok(false)
    }

    fn into_segment(self) -> Option<Arc<CompiledSegment>> {
        Some(CompiledSegment::new(self.output?.finish()?, self.batch.options))
    }
}

impl Plan {
    /// The net change.
    pub fn summary(&self) -> Summary {
        self.effect.summary()
    }

    /// Whether its segments replace all of the dictionary's.
    pub fn clears(&self) -> bool {
        self.effect.replaces_all
    }

    /// Whether committing it would leave the dictionary as it is.
    pub fn is_empty(&self) -> bool {
        self.summary() == Summary::default() && !self.changes_options
    }

    /// The bytes of the records that it adds, tombstones included.
    pub fn record_bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.record_bytes()).sum()
    }

    /// Builds the matchers of its segments.
    pub fn compile(&self) {
        for segment in &self.segments {
            segment.matcher(self.config);
        }
    }

    pub(crate) fn new(set: &SegmentSet, batch: &SortedBatch, work_budget: usize) -> Result<Self> {
        let changes_options = batch.options != set.options();
        assert!(batch.clears || !changes_options, "only a batch that clears can change the options");
        let finish = |planner: Planner<'_>| {
            let (options, config, effect) = (batch.options, set.config, planner.effect);
            Self { options, changes_options, config, effect, segments: planner.into_segment().into_iter().collect() }
        };
        let (totals, max_difference_bytes) = (set.totals(), batch.record_bytes() / MIN_DIFFERENCE_RATIO);
        let has_similar_size = totals.entry_count.abs_diff(batch.key_count()) < batch.key_count() / 2;
        if batch.clears && has_similar_size && !changes_options {
            let output = Some(SegmentBuilder::with_capacity(0, 0));
            let mut planner = Planner::new(batch, Effect::new(totals, false), output, work_budget);
            if planner.visit_difference(set, max_difference_bytes)? {
                return Ok(finish(planner));
            }
        }
        let output = Some(SegmentBuilder::with_capacity(batch.key_count(), batch.record_bytes().min(work_budget)));
        let mut planner = Planner::new(batch, Effect::new(totals, batch.clears), output, work_budget);
        planner.visit_operations(set)?;
        Ok(finish(planner))
    }

    pub(crate) fn preview(set: &SegmentSet, batch: &SortedBatch, work_budget: usize) -> Result<Preview> {
        let mut planner = Planner::new(batch, Effect::new(set.totals(), batch.clears), None, work_budget);
        planner.visit_operations(set)?;
        let preview = planner.effect.preview(batch.options);
        check_size(preview.record_bytes).map(|()| preview)
    }

    /// Returns `false`, with the plan unchanged, if it must be made again.
    pub(crate) fn rebase(
        &mut self,
        set: &SegmentSet,
        batch: &SortedBatch,
        base: &SegmentSet,
        written_since: &SortedBatch,
        work_budget: usize,
    ) -> Result<bool> {
        if written_since.clears || self.changes_options {
            return Ok(false);
        }
        // Even where the write now changes nothing, a record that was planned earlier must be overridden.
        let output = (!self.clears()).then(|| SegmentBuilder::with_capacity(0, 0));
        let mut planner = Planner::new(batch, self.effect, output, work_budget);
        for key in written_since.operations().map(Entry::key) {
            let (operation, stale) = (batch.find_operation(key), base.get_by_key(key));
            let planned = match operation {
                Some(operation) => batch.resolve(operation, stale, &mut planner.scratch)?,
                None if batch.clears => None,
                None => continue,
            };
            planner.effect.count(-1, stale, planned);
            planner.visit(key, operation, set.get_by_key(key), true)?;
        }
        self.effect = planner.effect;
        self.effect.base = set.totals();
        self.segments.extend(planner.into_segment());
        Ok(true)
    }

    pub(crate) fn commit(&self, set: &mut SegmentSet) -> Result<()> {
        debug_assert_eq!(set.totals().entry_hash_sum, self.effect.base.entry_hash_sum, "the plan is stale");
        if self.is_empty() {
            return Ok(());
        }
        let totals = self.effect.totals();
        check_size(totals.record_bytes)?;
        if self.clears() {
            *set = SegmentSet::new(self.options, self.config);
        }
        set.push_segments(&self.segments, totals);
        Ok(())
    }
}

fn check_size(record_bytes: usize) -> Result<()> {
    check_limit("the dictionary", record_bytes, limits::DICTIONARY_BYTES as usize, "bytes")
}
