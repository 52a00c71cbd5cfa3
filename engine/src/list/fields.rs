//! The fields of an entry as lists name them, and the text of the tags and flags fields.

use acor_protocol::tokens::field;
use acor_protocol::{Column, EntryFlags, ListOptions, limits};
use bstr::ByteSlice;

use super::source::{Source, format_excerpt};
use crate::error::check_limit;
use crate::{Attributes, Error, Result};

/// The header of the column that lists an entry's flags.
pub(super) const FLAGS_HEADER: &str = "flags";

const FLAG_NAMES: [&str; 6] =
    [field::WHOLEWORD, field::WORDSTART, field::WORDEND, field::HOSTNAME, field::EXACT, field::ALLOW];

/// What a column of a table, or a field of a JSON object, holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Keyword,
    Value,
    Tags,
    /// The names of the flags that are set.
    Flags,
    /// Whether the flag of this name is set.
    Flag(&'static str),
}

/// Where to find a field.
pub(super) struct Selector {
    pub field: Field,
    /// A name is in lower case.
    pub column: Column,
    /// The list must have this column.
    pub is_required: bool,
    is_ascii: bool,
}

impl Selector {
    fn new(field: Field, column: Column, is_required: bool) -> Self {
        let is_ascii = matches!(&column, Column::Name(name) if name.is_ascii());
        Self { field, column, is_required, is_ascii }
    }

    /// The selectors that COLUMN gives, and then the default names of the other fields. The keyword's is first.
    pub fn collect(options: &ListOptions) -> Vec<Self> {
        let explicit = [&options.keyword_column, &options.value_column, &options.tags_column].map(|column| {
            column.as_ref().map(|column| match column {
                Column::Name(name) => Column::Name(name.trim().to_lowercase()),
                Column::Number(_) => column.clone(),
            })
        });
        let named = [(Field::Keyword, field::KEYWORD), (Field::Value, field::VALUE), (Field::Tags, field::TAGS)];
        let flags = FLAG_NAMES.map(|name| (Field::Flag(name), name));
        let defaults = named.into_iter().chain([(Field::Flags, FLAGS_HEADER)]).chain(flags);
        let select = |(index, (field, name)): (usize, (Field, &str))| {
            let default = Column::Name(name.into());
            match explicit.get(index).cloned().flatten() {
                Some(column) => Some(Self::new(field, column, true)),
                None if field == Field::Keyword => Some(Self::new(field, default, true)),
                // COLUMN KEYWORD value, for example, leaves the entries without a value.
                None if explicit.iter().flatten().any(|column| *column == default) => None,
                None => Some(Self::new(field, default, false)),
            }
        };
        defaults.enumerate().filter_map(select).collect()
    }

    pub fn is_required_name(&self) -> bool {
        self.is_required && matches!(self.column, Column::Name(_))
    }

    /// Whether the column's name is `name`, in any letter case. It runs for each selector on each JSON field.
    #[inline(always)]
    pub fn has_name(&self, name: &[u8]) -> bool {
        match &self.column {
            Column::Name(expected) if self.is_ascii => {
                name.len() == expected.len() && name.eq_ignore_ascii_case(expected.as_bytes())
            }
            Column::Name(expected) => equals_in_lower_case(name, expected),
            Column::Number(_) => false,
        }
    }

    pub fn format_column(&self) -> String {
        match &self.column {
            Column::Name(name) => format_excerpt(name.as_bytes()),
            Column::Number(number) => number.to_string(),
        }
    }
}

fn equals_in_lower_case(name: &[u8], expected: &str) -> bool {
    // Lowering the case shrinks a character to a third of its bytes at most.
    name.len() <= 3 * expected.len() && name.to_str().is_ok_and(|name| name.to_lowercase() == expected)
}

/// The items of a comma-separated cell that are not empty.
pub(super) fn split_items<'a>(cell: &'a [u8], source: Source<'a>) -> impl Iterator<Item = &'a [u8]> {
    cell.split(|&byte| byte == b',').map(move |item| source.trim(item)).filter(|item| !item.is_empty())
}

/// Checks the count at once, so that a long cell cannot build a large set.
pub(super) fn add_tag(attributes: &mut Attributes, tag: Vec<u8>) -> Result<()> {
    attributes.tags.insert(tag);
    check_limit("an entry", attributes.tags.len(), limits::TAGS, "tags")
}

pub(super) fn set_flag(attributes: &mut Attributes, name: &[u8]) -> Result<()> {
    let Some(flag) = EntryFlags::from_token(name) else {
        let (name, names) = (format_excerpt(name), FLAG_NAMES.join(", "));
        return Err(Error::Invalid(format!("unknown flag {name}; the flags are {names}")));
    };
    attributes.insert_flags(flag);
    Ok(())
}

/// Sets the flag `name` if `text` is one of the usual spellings of true.
pub(super) fn parse_flag(attributes: &mut Attributes, name: &str, text: &[u8]) -> Result<()> {
    let is_one_of = |words: [&str; 4]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if is_one_of(["false", "0", "no", ""]) {
        Ok(())
    } else if is_one_of(["true", "1", "yes", "x"]) {
        set_flag(attributes, name.as_bytes())
    } else {
        Err(Error::Invalid(format!("{name} is {}; it must be true or false", format_excerpt(text))))
    }
}
