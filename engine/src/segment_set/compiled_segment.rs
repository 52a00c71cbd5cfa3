//! Pairs a segment with the tables that are compiled from it.

use std::ops::{ControlFlow, Deref};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::key_traits::can_match_substring;
use super::{AliasTable, KeyTraits};
use crate::matcher::{ExtraWork, Haystack, Hit, Matcher, MatcherConfig, Scratch};
use crate::normalize::Normalizer;
use crate::obfuscation::ObfuscationMatcher;
use crate::storage::{RecordId, Segment};
use crate::{AllocationSizeFn, Options};

/// The two reference counts of an `Arc`.
const ARC_HEADER_BYTES: usize = 2 * size_of::<usize>();

pub(crate) struct CompiledSegment {
    segment: Segment,
    options: Options,
    /// Empty until the segment is compiled, so that one which is about to be merged need not be.
    tables: OnceLock<SearchTables>,
    /// Set while a background merge has this segment as an input.
    pub(super) is_reserved: AtomicBool,
}

/// Everything that a scan needs besides the records.
pub(crate) struct SearchTables {
    pub traits: KeyTraits,
    /// Whether an entry can match inside a word.
    pub has_substring_entry: bool,
    pub matcher: Matcher,
    pub aliases: Option<Box<AliasTable>>,
    /// The records with [`KeyTraits::TRAILING_MARK`], and those that have one as a prefix, in ascending order.
    trailing_mark_ids: Box<[RecordId]>,
    pub obfuscation: Option<Box<ObfuscationMatcher>>,
}

impl SearchTables {
    #[cold]
    fn new(segment: &Segment, options: Options, config: MatcherConfig) -> Self {
        let form = Normalizer::get(options.identity()).text_form();
        let (mut traits, mut aliased_ids, mut trailing_mark_ids) = (KeyTraits::empty(), Vec::new(), Vec::new());
        for &id in segment.ids() {
            let entry_traits = KeyTraits::from_entry(segment.entry(id), form);
            aliased_ids.extend(entry_traits.contains(KeyTraits::ALIAS).then_some(id));
            let is_listed = |prefix_id| trailing_mark_ids.binary_search(&prefix_id).is_ok();
            if entry_traits.contains(KeyTraits::TRAILING_MARK) || segment.entry(id).prefix_id().is_some_and(is_listed) {
                debug_assert!(trailing_mark_ids.last() < Some(&id), "IDs ascend in key order");
                trailing_mark_ids.push(id);
            }
            traits |= entry_traits;
        }
        let aliases =
            traits.contains(KeyTraits::ALIAS).then(|| AliasTable::new(segment, aliased_ids, config)).flatten();
        traits.set(KeyTraits::ALLOW, segment.has_allow_entry());
        let obfuscation = ObfuscationMatcher::new(segment, options, config.isa).map(Box::new);
        traits.set(KeyTraits::OBFUSCATION, obfuscation.is_some());
        Self {
            traits,
            has_substring_entry: segment.entries().any(can_match_substring),
            matcher: Matcher::new(segment, config),
            aliases: aliases.map(Box::new),
            trailing_mark_ids: trailing_mark_ids.into(),
            obfuscation,
        }
    }

    /// The traits that apply to `hits`. A few keys with trailing marks must not slow down the hits of all others.
    #[inline]
    pub fn get_run_traits(&self, hits: &[Hit], text_has_marks: bool) -> KeyTraits {
        let is_listed = |hit: &Hit| self.trailing_mark_ids.binary_search(&hit.record).is_ok();
        let is_affected = text_has_marks && !self.trailing_mark_ids.is_empty() && hits.iter().any(is_listed);
        if is_affected { self.traits } else { self.traits - KeyTraits::TRAILING_MARK }
    }

    fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        self.matcher.heap_bytes(allocation_size)
            + size_of_val(&*self.trailing_mark_ids)
            + self.aliases.as_ref().map_or(0, |aliases| aliases.heap_bytes(allocation_size))
            + self.obfuscation.as_ref().map_or(0, |matcher| matcher.heap_bytes(allocation_size))
    }
}

/// Receives a matcher's superlinear work, and may stop the search.
pub(crate) type Poll<'a> = &'a mut dyn FnMut(usize) -> ControlFlow<()>;

/// Appends the hits of `matcher` in `haystack`.
#[inline(always)]
pub(crate) fn find_hits(
    matcher: &Matcher,
    segment: &Segment,
    haystack: &Haystack<'_>,
    scratch: &mut Scratch,
    poll: Poll<'_>,
    hits: &mut Vec<Hit>,
) -> ControlFlow<()> {
    let mut extra_work = ExtraWork::new(poll);
    matcher.find(segment, haystack, scratch, &mut extra_work, hits);
    extra_work.finish()
}

impl CompiledSegment {
    pub fn new(segment: Segment, options: Options) -> Arc<Self> {
        Arc::new(Self { segment, options, tables: OnceLock::new(), is_reserved: false.into() })
    }

    /// Compiles the tables if that has not been done.
    #[inline]
    pub fn compile(&self, config: MatcherConfig) -> &SearchTables {
        self.tables.get_or_init(|| SearchTables::new(&self.segment, self.options, config))
    }

    /// Compiles the tables if that has not been done.
    #[inline]
    pub fn matcher(&self, config: MatcherConfig) -> &Matcher {
        &self.compile(config).matcher
    }

    pub fn compiled_matcher(&self) -> Option<&Matcher> {
        self.tables.get().map(|tables| &tables.matcher)
    }

    /// Until the matcher is compiled, its size is an estimate.
    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        let matcher_bytes = match self.tables.get() {
            Some(tables) => tables.heap_bytes(allocation_size),
            None => {
                Matcher::estimate_heap_bytes(self.ids().len(), self.record_bytes())
                    + ObfuscationMatcher::estimate_heap_bytes(self, self.options)
            }
        };
        allocation_size(size_of::<Self>() + ARC_HEADER_BYTES) + self.segment.heap_bytes(allocation_size) + matcher_bytes
    }
}

impl Deref for CompiledSegment {
    type Target = Segment;

    #[inline(always)]
    fn deref(&self) -> &Segment {
        &self.segment
    }
}
