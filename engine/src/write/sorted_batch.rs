use smallvec::SmallVec;

use super::duplicates::locate_error;
use crate::storage::{Entry, Fields, Kind, RecordId, Records};
use crate::{Attributes, Options, Result};

/// A batch reduced to one operation for each key, in key order.
pub struct SortedBatch {
    pub(super) options: Options,
    pub(super) records: Records,
    pub(super) operations: SmallVec<RecordId, 4>,
    pub(super) clears: bool,
    /// The attributes of every row, if the operations are the rows of a list.
    pub(super) shared: Option<Attributes>,
}

impl SortedBatch {
    /// The options of the dictionary that it produces.
    pub fn options(&self) -> Options {
        self.options
    }

    /// Whether it removes the entries that it has no operation for.
    pub fn clears(&self) -> bool {
        self.clears
    }

    /// The number of keys that it has an operation for.
    pub fn key_count(&self) -> usize {
        self.operations.len()
    }

    /// The bytes of its records, once each row has a copy of the shared attributes.
    pub fn record_bytes(&self) -> usize {
        let shared_bytes = self.shared.as_ref().map_or(0, |shared| Fields::from(shared).record_bytes());
        self.records.len() + self.operations.len() * shared_bytes
    }

    /// The keywords and attributes of the first `count` rows of a list.
    pub fn get_first_rows(&self, count: usize) -> Vec<(&[u8], Attributes)> {
        // Records are appended in the order of the rows, but a merged duplicate comes later and keeps its line.
        let mut order: Vec<_> = self.operations.iter().map(|&id| (self.records.get(id).line_number(), id)).collect();
        if count < order.len() {
            order.select_nth_unstable(count);
            order.truncate(count);
        }
        order.sort_unstable();
        let shared = self.shared.as_ref().map(Fields::from).unwrap_or_default();
        let describe_row = |row: Entry<'_>| {
            let mut fields = Fields::from(row);
            fields.inherit(&shared);
            fields.to_attributes()
        };
        order.into_iter().map(|(_, id)| self.records.get(id)).map(|row| (row.keyword(), describe_row(row))).collect()
    }

    pub(super) fn operations(&self) -> impl Iterator<Item = Entry<'_>> {
        self.operations.iter().map(|&id| self.records.get(id))
    }

    pub(super) fn find_operation(&self, key: &[u8]) -> Option<Entry<'_>> {
        let index = self.operations.binary_search_by_key(&key, |&id| self.records.get(id).key()).ok()?;
        Some(self.records.get(self.operations[index]))
    }

    /// The entry that `operation` leaves where `old` was. It may be built in `scratch`.
    #[inline]
    pub(super) fn resolve<'a>(
        &self,
        operation: Entry<'a>,
        old: Option<Entry<'a>>,
        scratch: &'a mut Records,
    ) -> Result<Option<Entry<'a>>> {
        let old = old.filter(|_| !self.clears);
        match (operation.kind(), &self.shared) {
            (Kind::Tombstone, _) => Ok(None),
            (Kind::IfAbsent, _) => Ok(old.filter(|old| !old.allow()).or(Some(operation))),
            (Kind::Present, None) => Ok(Some(operation)),
            (Kind::Present, Some(shared)) => add_row(operation, &shared.into(), old, scratch).map(Some),
        }
    }
}

/// A row only adds: it never removes a tag, a flag or a value, and never changes an ALLOW entry.
fn add_row<'a>(
    row: Entry<'a>,
    shared: &Fields<'_>,
    old: Option<Entry<'a>>,
    scratch: &'a mut Records,
) -> Result<Entry<'a>> {
    match old {
        None if shared.is_empty() => return Ok(row),
        Some(old) if old.allow() || row.is_plain() && shared.is_empty() => return Ok(old),
        _ => {}
    }
    let mut fields = Fields::from(row);
    fields.inherit(shared);
    // Under EXACT the spelling decides what matches, so the row that asks for it supplies it.
    let keeps_spelling = |old: &Entry<'_>| old.exact() || !fields.flags.contains(crate::EntryFlags::EXACT);
    let keyword = old.filter(keeps_spelling).unwrap_or(row).keyword();
    fields.inherit(&old.map(Fields::from).unwrap_or_default());
    fields.validate().map_err(|error| locate_error(error, row))?;
    scratch.clear();
    let id = scratch.push(Kind::Present, 0, row.key(), keyword, &fields);
    Ok(scratch.get(id))
}
