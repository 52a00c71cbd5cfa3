//! The select stage: tags and ALLOW entries, then LONGEST, UNIQUE and COUNT.
//!
//! Occurrences arrive by start, longer first. Any that covers or overlaps the current one has therefore been seen, and
//! each rule needs to store only the furthest end among the earlier ones.

use std::ops::ControlFlow::{self, Break, Continue};

use acor_protocol::EntryFlags;
use foldhash::{HashMap, HashSet};

use super::units::UnitCounter;
use super::work::{BYTES_PER_UNIT, WorkMeter};
use super::{Match, Sink, TextBuffer};
use crate::{Entry, Filter, Query, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selection {
    All,
    Longest,
    /// Only matches that end after all earlier ones, which is all that a mask needs.
    Outermost,
}

/// Identifies an entry within a scan. Copies of a dictionary share their records, so the address is not enough.
type EntryId = (usize, usize);

fn get_entry_id(found: &Match<'_>) -> EntryId {
    (found.dictionary_index, found.entry.address())
}

/// The state of rules that few scans use.
#[derive(Default)]
struct Tables<'d> {
    /// The furthest end of an ALLOW entry with each tag.
    allowed_end_by_tag: HashMap<&'d [u8], usize>,
    /// Under UNIQUE, the entries that have occurred. They are checked first, since a keyword can be long to hash.
    seen_entries: HashSet<EntryId>,
    /// Under UNIQUE, the keywords that have been reported. Several dictionaries can have the same one.
    reported_keywords: HashSet<&'d [u8]>,
    /// The span of each entry's latest occurrence, in dictionaries with obfuscation options.
    latest_spans: HashMap<EntryId, (usize, usize)>,
}

/// Offsets here are original bytes from the start of the text.
pub(super) struct MatchSelector<'d, 'q> {
    filter: &'q Filter,
    pub selection: Selection,
    is_unique: bool,
    max_count: usize,
    /// Whether every verified occurrence outside an ALLOW entry is reported unchanged.
    pub is_plain: bool,
    /// Whether there is no tag filter, UNIQUE, COUNT or UNIT.
    pub is_simple: bool,
    /// Occurrences that end at or before this offset have no effect.
    pub suppressed_end: usize,
    /// Under LONGEST, the end of the last match.
    pub last_match_end: usize,
    /// The furthest end of an ALLOW entry with tags.
    tag_allowed_end: usize,
    /// Zero once the text can have no further match.
    remaining_count: usize,
    /// The matches that have been reported, in all texts.
    pub match_count: usize,
    pub units: UnitCounter,
    tables: Option<Box<Tables<'d>>>,
}

impl<'d, 'q> MatchSelector<'d, 'q> {
    #[inline(always)]
    pub fn new(filter: &'q Filter, selection: Selection) -> Self {
        Self {
            filter,
            selection,
            is_unique: false,
            max_count: usize::MAX,
            is_plain: selection == Selection::All && filter.tags.is_empty(),
            is_simple: filter.tags.is_empty(),
            suppressed_end: 0,
            last_match_end: 0,
            tag_allowed_end: 0,
            remaining_count: usize::MAX,
            match_count: 0,
            units: UnitCounter::new(Unit::Bytes),
            tables: None,
        }
    }

    #[inline(always)]
    pub fn for_query(query: &'q Query) -> Self {
        let selector = Self::new(&query.filter, if query.longest { Selection::Longest } else { Selection::All });
        let max_count = query.count.unwrap_or(usize::MAX);
        let is_simple = selector.is_simple && !query.unique && query.count.is_none() && query.unit == Unit::Bytes;
        Self {
            is_unique: query.unique,
            max_count,
            is_plain: selector.is_plain && is_simple,
            is_simple,
            remaining_count: max_count,
            units: UnitCounter::new(query.unit),
            ..selector
        }
    }

    /// The word boundaries that the filter requires.
    #[inline(always)]
    pub fn get_filter_flags(&self) -> EntryFlags {
        let mut flags = EntryFlags::empty();
        flags.set(EntryFlags::WORDSTART, self.filter.whole_word || self.filter.word_start);
        flags.set(EntryFlags::WORDEND, self.filter.whole_word || self.filter.word_end);
        flags
    }

    /// Prepares for the next text of a batch.
    #[inline]
    pub fn restart(&mut self) {
        (self.suppressed_end, self.last_match_end, self.tag_allowed_end) = (0, 0, 0);
        (self.remaining_count, self.units, self.tables) = (self.max_count, UnitCounter::new(self.units.unit()), None);
    }

    #[inline(always)]
    pub fn is_finished(&self) -> bool {
        self.remaining_count == 0
    }

    /// Takes a verified occurrence, and passes it to `sink` if it is a match. Breaks if the text is finished.
    #[inline(always)]
    pub fn select(
        &mut self,
        found: Match<'d>,
        text: TextBuffer<'_>,
        meter: &mut WorkMeter,
        sink: &mut impl Sink<'d>,
    ) -> ControlFlow<()> {
        let is_filtered = found.entry.allow() || found.end <= self.tag_allowed_end || !self.filter.tags.is_empty();
        if self.is_plain && !is_filtered {
            self.match_count += 1;
            return sink(found);
        }
        if is_filtered && !self.apply_tags(found.entry, found.end, meter) || found.start < self.last_match_end {
            return Continue(());
        }
        self.suppress_shorter(found.end);
        if self.is_unique && !self.insert_reported(found) {
            return Continue(());
        }
        let (start, end) = match self.units.unit() {
            Unit::Bytes => (found.start, found.end),
            _ => self.units.convert(text, found.start..found.end, meter),
        };
        self.match_count += 1;
        sink(Match { start, end, ..found })?;
        self.remaining_count -= 1;
        if self.is_finished() { Break(()) } else { Continue(()) }
    }

    /// Applies the selection to a match that ends at `end`. Returns whether it suppresses the occurrences inside it.
    #[inline(always)]
    pub fn suppress_shorter(&mut self, end: usize) -> bool {
        match self.selection {
            Selection::All => return false,
            Selection::Longest => (self.suppressed_end, self.last_match_end) = (end, end),
            Selection::Outermost => self.suppressed_end = end,
        }
        true
    }

    /// Whether the occurrence adds nothing to the previous one of its entry: it has the same start, or lies inside it.
    pub fn is_repeated(&mut self, found: &Match<'d>) -> bool {
        let latest =
            self.tables.get_or_insert_default().latest_spans.entry(get_entry_id(found)).or_insert((usize::MAX, 0));
        let is_repeated = found.start == latest.0 || found.end <= latest.1;
        if !is_repeated {
            *latest = (found.start, found.end);
        }
        is_repeated
    }

    #[inline(never)]
    fn insert_reported(&mut self, found: Match<'d>) -> bool {
        let tables = self.tables.get_or_insert_default();
        tables.seen_entries.insert(get_entry_id(&found)) && tables.reported_keywords.insert(found.entry.keyword())
    }

    /// Records an ALLOW entry. For any other, returns whether it passes the tag filter and the tagged ALLOW entries.
    #[inline(never)]
    fn apply_tags(&mut self, entry: Entry<'d>, end: usize, meter: &mut WorkMeter) -> bool {
        meter.charge(entry.packed_tags().len() / BYTES_PER_UNIT);
        if entry.allow() {
            if entry.packed_tags().is_empty() {
                self.suppressed_end = end;
            }
            for tag in entry.tags() {
                let allowed_end = self.tables.get_or_insert_default().allowed_end_by_tag.entry(tag).or_default();
                (*allowed_end, self.tag_allowed_end) = (end.max(*allowed_end), end.max(self.tag_allowed_end));
            }
            return false;
        }
        let tables = self.tables.as_ref().filter(|_| end <= self.tag_allowed_end);
        let is_allowed = |tables: &Tables<'_>| {
            entry.tags().any(|tag| tables.allowed_end_by_tag.get(tag).is_some_and(|&allowed_end| end <= allowed_end))
        };
        (self.filter.tags.is_empty() || entry.tags().any(|tag| self.filter.tags.contains(tag)))
            && !tables.is_some_and(|tables| is_allowed(tables))
    }
}
