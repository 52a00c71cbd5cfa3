use smallvec::SmallVec;

use super::duplicates::{ListRules, merge_duplicates, quote_keyword};
use super::{Plan, SortedBatch, Summary};
use crate::error::check_limit;
use crate::list::{ListReport, read_list};
use crate::normalize::Normalizer;
use crate::segment_set::SegmentSet;
use crate::storage::{Fields, Kind, RecordId, Records};
use crate::{Attributes, ListFormat, ListOptions, OnDuplicate, Options, Result, limits};

/// Holds one short keyword without a reallocation.
const INITIAL_RECORD_BYTES: usize = 60;

/// Operations in the order given, validated and normalized but not yet applied.
pub struct Batch {
    options: Options,
    normalizer: &'static Normalizer,
    records: Records,
    /// Each has its record's sort key, so that sorting seldom reads a record.
    operations: SmallVec<(u64, RecordId), 1>,
    clears: bool,
    /// Set if the operations are the rows of a list.
    list_rules: Option<ListRules>,
}

impl Batch {
    /// An empty batch for a dictionary with these options.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            normalizer: Normalizer::get(options.identity()),
            records: Records::with_capacity(INITIAL_RECORD_BYTES),
            operations: SmallVec::new(),
            clears: false,
            list_rules: None,
        }
    }

    /// Adds a plain keyword. An existing entry is left as it is, unless it is an ALLOW entry.
    ///
    /// # Errors
    /// If `keyword` is empty, too long, or not UTF-8 outside BINARY.
    pub fn add(&mut self, keyword: &[u8]) -> Result<()> {
        self.push(Kind::IfAbsent, 0, keyword, &Fields::default())
    }

    /// Adds an entry, or replaces it whole.
    ///
    /// # Errors
    /// As for [`add`](Self::add), or if `attributes` exceed a limit.
    pub fn set(&mut self, keyword: &[u8], attributes: &Attributes) -> Result<()> {
        self.set_fields(keyword, &attributes.into())
    }

    /// Removes an entry.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn remove(&mut self, keyword: &[u8]) -> Result<()> {
        self.push(Kind::Tombstone, 0, keyword, &Fields::default())
    }

    /// Removes every entry, and so discards the operations so far.
    pub fn clear(&mut self) {
        self.operations.clear();
        self.clears = true;
    }

    /// Makes the rows of a word list this batch's operations. Each row has the `shared` attributes as well as its own,
    /// and only adds to an existing entry.
    ///
    /// # Errors
    /// If the list is malformed or ambiguous, or a row exceeds a limit. The error gives the line.
    ///
    /// # Panics
    /// If the batch already has an operation other than [`clear`](Self::clear).
    pub fn load_list(&mut self, file: &[u8], list_options: &ListOptions, shared: &Attributes) -> Result<ListReport> {
        assert!(self.operations.is_empty(), "a list cannot follow other operations");
        let shared_fields = Fields::from(shared);
        shared_fields.validate()?;
        let shared_bytes = shared_fields.record_bytes();
        self.list_rules = Some(ListRules { shared: shared.clone(), on_duplicate: list_options.on_duplicate });
        read_list(file, list_options, self.options == Options::Binary, |row| {
            let subject = "a copy of the command's attributes for each line";
            check_limit(subject, shared_bytes * (self.operations.len() + 1), limits::SHARED_ATTRIBUTE_BYTES, "bytes")?;
            self.push(Kind::Present, row.line_number, row.keyword, &row.attributes.into())
        })
    }

    /// Adds a list with the meaning that ACOR.LOAD has in a format 1 AOF or replication stream: the list is TSV, a bare
    /// keyword is an ADD, and any other row is a SET.
    ///
    /// # Errors
    /// If the list is malformed, which a list that was propagated never is.
    pub fn load_format_1_list(&mut self, file: &[u8], shared: &Attributes) -> Result<()> {
        let mut list_options = ListOptions::default();
        list_options.format = Some(ListFormat::Tsv);
        let shared = Fields::from(shared);
        let report = read_list(file, &list_options, self.options == Options::Binary, |row| {
            let mut fields = Fields::from(row.attributes);
            fields.inherit(&shared);
            self.push(if fields.is_empty() { Kind::IfAbsent } else { Kind::Present }, 0, row.keyword, &fields)
        });
        report.map(drop)
    }

    /// Sorts the operations and keeps the net effect on each key.
    ///
    /// # Errors
    /// If rows of a list have one key and conflicting attributes, and no ONDUPLICATE rule was given.
    pub fn sort_and_dedup(self) -> Result<SortedBatch> {
        let Self { options, mut records, mut operations, clears, list_rules, .. } = self;
        operations.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| (records.get(a.1).key(), a.1).cmp(&(records.get(b.1).key(), b.1)))
        });
        let (mut net, mut rest) = (SmallVec::with_capacity(operations.len()), &operations[..]);
        while let Some((&(sort_key, first), later)) = rest.split_first() {
            let has_same_key = |other: &&(u64, RecordId)| {
                other.0 == sort_key && records.get(other.1).key() == records.get(first).key()
            };
            let duplicates;
            (duplicates, rest) = rest.split_at(1 + later.iter().take_while(has_same_key).count());
            let ids = duplicates.iter().map(|&(_, id)| id);
            net.push(match &list_rules {
                _ if duplicates.len() == 1 => first,
                Some(rules) => merge_duplicates(&mut records, ids, rules)?,
                None => ids.reduce(|earlier, later| select_operation(&mut records, earlier, later)).unwrap_or(first),
            });
        }
        Ok(SortedBatch { options, records, operations: net, clears, shared: list_rules.map(|rules| rules.shared) })
    }

    /// The batch that replaces `set` by its own entries under other `options`.
    pub(crate) fn for_alter(set: &SegmentSet, options: Options, on_duplicate: Option<OnDuplicate>) -> Result<Self> {
        let list_rules = Some(ListRules { shared: Attributes::default(), on_duplicate });
        let mut batch = Self { clears: true, list_rules, ..Self::new(options) };
        for entry in set.entries_from(&[]) {
            let locate = |error: crate::Error| error.at(format_args!("keyword {}", quote_keyword(entry.keyword())));
            batch.set_fields(entry.keyword(), &entry.into()).map_err(locate)?;
        }
        Ok(batch)
    }

    pub(crate) fn options(&self) -> Options {
        self.options
    }

    pub(crate) fn set_fields(&mut self, keyword: &[u8], fields: &Fields<'_>) -> Result<()> {
        self.push(Kind::Present, 0, keyword, fields)
    }

    pub(crate) fn apply_to(self, set: &mut SegmentSet) -> Result<Summary> {
        let plan = Plan::new(set, &self.sort_and_dedup()?, usize::MAX)?;
        plan.commit(set)?;
        set.merge_overflow();
        Ok(plan.summary())
    }

    fn push(&mut self, kind: Kind, line_number: u32, keyword: &[u8], fields: &Fields<'_>) -> Result<()> {
        fields.validate()?;
        self.normalizer.with_key(keyword, |keyword, key| {
            let id = self.records.push(kind, line_number, key, keyword, fields);
            self.operations.push((self.records.get(id).sort_key(), id));
        })?;
        check_limit("the write", self.records.len(), limits::DICTIONARY_BYTES as usize, "bytes")
    }
}

/// The operation that has the effect of `earlier` followed by `later`.
fn select_operation(records: &mut Records, earlier: RecordId, later: RecordId) -> RecordId {
    let previous = records.get(earlier);
    if records.get(later).kind() == Kind::IfAbsent && !previous.is_tombstone() && !previous.allow() {
        return earlier;
    }
    records.make_unconditional(later);
    later
}
