//! Combines the rows of a list that have one key.

use bstr::ByteSlice;

use crate::storage::{Entry, Fields, Kind, RecordId, Records};
use crate::{Attributes, Error, OnDuplicate, Result};

/// How many characters of a keyword an error quotes.
const MAX_QUOTED_CHARS: usize = 64;

/// What applies to every row of a list.
pub(super) struct ListRules {
    /// The command's attributes. They are held once, so that a batch is no larger than its input.
    pub shared: Attributes,
    pub on_duplicate: Option<OnDuplicate>,
}

/// Returns a record with the tags of all `rows`, and the keyword, value and flags of the one that the rules select.
pub(super) fn merge_duplicates(
    records: &mut Records,
    rows: impl DoubleEndedIterator<Item = RecordId> + Clone,
    rules: &ListRules,
) -> Result<RecordId> {
    let [first_id, last_id] = [rows.clone().next(), rows.clone().next_back()].map(|id| id.expect("there are rows"));
    let (first, rows) = (records.get(first_id), rows.map(|id| records.get(id)));
    if rules.on_duplicate.is_none()
        && let Some(other) = rows.clone().find(|&row| has_conflict(first, row, &rules.shared))
    {
        return Err(describe_conflict(first, other));
    }
    let have_equal_tags = rows.clone().all(|row| row.packed_tags() == first.packed_tags());
    let selects_last = match rules.on_duplicate {
        Some(rule) => rule == OnDuplicate::Last,
        // Equal rows with attributes are each a SET, so the last spelling stands. Bare keywords are each an ADD.
        None => have_equal_tags && !(first.is_plain() && Fields::from(&rules.shared).is_empty()),
    };
    let selected_id = if selects_last { last_id } else { first_id };
    if have_equal_tags {
        return Ok(selected_id);
    }

    let selected = records.get(selected_id);
    let mut fields = Fields::from(selected);
    for row in rows {
        fields.insert_tags(row.tags());
        fields.validate().map_err(|error| locate_error(error, row))?;
    }
    let mut merged = Records::with_capacity(selected.record_len());
    let merged_id = merged.push(Kind::Present, 0, selected.key(), selected.keyword(), &fields);
    let (merged, line_number) = (merged.get(merged_id), selected.line_number());
    drop(fields);
    Ok(records.push(Kind::Present, line_number, merged.key(), merged.keyword(), &merged.into()))
}

fn has_conflict(a: Entry<'_>, b: Entry<'_>, shared: &Attributes) -> bool {
    let shared_value = shared.value.as_deref();
    a.flags() | shared.flags() != b.flags() | shared.flags()
        || a.value() != b.value() && a.value().or(shared_value) != b.value().or(shared_value)
}

pub(super) fn quote_keyword(keyword: &[u8]) -> String {
    let end = keyword.char_indices().nth(MAX_QUOTED_CHARS).map_or(keyword.len(), |(start, ..)| start);
    format!("{:?}{}", keyword[..end].as_bstr(), if end < keyword.len() { "..." } else { "" })
}

/// Prefixes `error` with the row's line, or with its keyword if it is not from a file.
pub(super) fn locate_error(error: Error, row: Entry<'_>) -> Error {
    match row.line_number() {
        0 => error.at(format_args!("keyword {}", quote_keyword(row.keyword()))),
        line_number => error.at(format_args!("line {line_number}")),
    }
}

fn describe_conflict(first: Entry<'_>, other: Entry<'_>) -> Error {
    let keyword = quote_keyword(first.keyword());
    let cause = match first.line_number() {
        0 => format!("it becomes one entry with {keyword}, which has another value or other flags"),
        line_number => {
            format!("the keyword of line {line_number}, {keyword}, repeats with another value or other flags")
        }
    };
    locate_error(Error::Invalid(format!("{cause}; add ONDUPLICATE FIRST or ONDUPLICATE LAST")), other)
}
