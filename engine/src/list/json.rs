//! FORMAT JSON: an array of strings or objects, or a sequence of them such as JSON Lines.
//!
//! Items are borrowed as raw text and converted one at a time, so no tree is built and a number keeps its spelling.

use std::borrow::Cow;

use acor_protocol::{Column, ListOptions};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::fields::{Field, Selector, add_tag, parse_flag, set_flag, split_items};
use super::json_walk::{check_nesting, visit_children, visit_valid_children};
use super::rows::RowSink;
use super::source::{Source, count_line_breaks, format_excerpt, locate_error};
use crate::error::check_limit;
use crate::{Attributes, Error, Result};

/// Bytes that are not UTF-8 are written as `{"bytes":[255,0]}`.
pub(super) const BYTES_FIELD: &str = "bytes";

struct JsonReader<'a, 'b, 'c> {
    source: Source<'a>,
    selectors: Vec<Selector>,
    /// Bit `n` is set once an object has had the field of `selectors[n]`.
    seen_selectors: u32,
    /// An offset in `source`, and the number of its line.
    position: (usize, u32),
    sink: &'b mut RowSink<'c>,
}

pub(super) fn read_json(source: Source<'_>, options: &ListOptions, sink: &mut RowSink<'_>) -> Result<()> {
    if let Some((token, number)) = options.columns().find(|(_, column)| matches!(column, Column::Number(_))) {
        return Err(Error::Invalid(format!(
            "COLUMN {token} is the number {number}; FORMAT JSON requires a field name"
        )));
    }
    let Some(first_line) = source.content_lines().next() else { return Ok(()) };
    sink.skipped_lines += source.lines().take_while(|line| line.number < first_line.number).count();
    let source = source.slice_from(first_line);
    let text = str::from_utf8(source.bytes).map_err(|error| Error::Invalid(error.to_string()))?.trim();
    let (selectors, position) = (Selector::collect(options), (0, source.first_line_number));
    let mut reader = JsonReader { source, selectors, seen_selectors: 0, position, sink };

    let locate_syntax_error = |error: serde_json::Error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let cause = format!("not valid JSON at column {}: {cause}. FORMAT LINES loads whole lines", error.column());
        locate_error(Error::Invalid(cause), first_line.number + error.line().saturating_sub(1) as u32)
    };
    if text.starts_with('[') {
        visit_children(text, |_, item| reader.read_item(item)).map_err(locate_syntax_error)??;
    } else {
        for item in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            reader.read_item(item.map_err(locate_syntax_error)?.get())?;
        }
    }
    let has_column = |field| field != Field::Keyword || options.keyword_column.is_some();
    let mut unseen = reader.selectors.iter().enumerate().filter(|(index, _)| reader.seen_selectors >> index & 1 == 0);
    match unseen.find(|(_, selector)| selector.is_required && has_column(selector.field)) {
        Some((_, selector)) => {
            Err(Error::Invalid(format!("no JSON object has the field {} that COLUMN names", selector.format_column())))
        }
        None => Ok(()),
    }
}

impl<'a> JsonReader<'a, '_, '_> {
    /// `item` is a slice of the source, after the previous item.
    fn read_item(&mut self, item: &'a str) -> Result<()> {
        let (previous_offset, previous_line_number) = self.position;
        let offset = item.as_ptr().addr() - self.source.bytes.as_ptr().addr();
        let line_number = previous_line_number + count_line_breaks(&self.source.bytes[previous_offset..offset]);
        self.position = (offset, line_number);

        let locate = |error| locate_error(error, line_number);
        let mut attributes = Attributes::default();
        let is_object = item.starts_with('{');
        let keywords = if is_object { self.parse_object(item, &mut attributes).map_err(locate)? } else { item };
        let mut push_keyword = |json, attributes: &mut Attributes| {
            // An empty string in an array is the equivalent of a blank line.
            if json == "\"\"" && !(is_object && json == keywords) {
                return Ok(());
            }
            self.sink.push_row(line_number, &parse_bytes(json, "a keyword").map_err(locate)?, attributes)
        };
        if is_object && keywords.starts_with('[') {
            check_shared_bytes(keywords, &attributes).map_err(locate)?;
            visit_valid_children(keywords, |_, keyword| push_keyword(keyword, &mut attributes.clone()))
        } else {
            push_keyword(keywords, &mut attributes)
        }
    }

    /// Returns the JSON of the keyword field.
    fn parse_object(&mut self, object: &'a str, attributes: &mut Attributes) -> Result<&'a str> {
        let mut fields = SmallVec::<(Field, &str), 10>::new();
        visit_valid_children(object, |name, json| {
            check_nesting(json)?;
            for (index, selector) in self.selectors.iter().enumerate().filter(|(_, each)| each.has_name(name)) {
                if fields.iter().any(|&(field, _)| field == selector.field) {
                    return Err(Error::Invalid(format!(
                        "the object has two fields named {}",
                        selector.format_column()
                    )));
                }
                self.seen_selectors |= 1 << index;
                fields.push((selector.field, json));
            }
            Ok(())
        })?;
        let mut keyword = None;
        for &(field, json) in fields.iter().filter(|(_, json)| *json != "null") {
            match field {
                Field::Keyword => keyword = Some(json),
                // Most fields of an export are these.
                Field::Tags if json == "[]" => {}
                Field::Flag(_) if json == "false" => {}
                Field::Value => attributes.value = Some(parse_bytes(json, "a value")?.into_owned()),
                Field::Tags => self.visit_items(json, "a tag", |tag| add_tag(attributes, tag.into()))?,
                Field::Flags => self.visit_items(json, "a flag", |flag| set_flag(attributes, flag))?,
                Field::Flag(name) => parse_flag(attributes, name, &parse_bytes(json, "a flag")?)?,
            }
        }
        keyword.ok_or_else(|| {
            Error::Invalid(format!(
                "the JSON object {} has no field {}. Name the field that holds a keyword, or an array of keywords: \
                 FORMAT JSON COLUMN KEYWORD <field>",
                format_excerpt(object.as_bytes()),
                self.selectors[0].format_column()
            ))
        })
    }

    /// Visits the elements of an array, or the comma-separated items of a string.
    fn visit_items(&self, json: &str, subject: &str, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if json.starts_with('[') {
            visit_valid_children(json, |_, item| visit(&parse_bytes(item, subject)?))
        } else {
            split_items(&parse_bytes(json, subject)?, self.source).try_for_each(visit)
        }
    }
}

/// The keywords of an array share their object's attributes, so a short list could otherwise ask for gigabytes.
fn check_shared_bytes(keywords: &str, attributes: &Attributes) -> Result<()> {
    /// Output bytes for each byte of the object. It allows a sentence as the value of any number of words.
    const MAX_EXPANSION: usize = 16;
    let attribute_bytes: usize = attributes.value.iter().chain(&attributes.tags).map(|field| 4 + field.len()).sum();
    let total_bytes = attribute_bytes.saturating_mul(keywords.matches(',').count());
    let limit = MAX_EXPANSION.saturating_mul(keywords.len() + attribute_bytes);
    check_limit("the object, with a copy of its attributes for each keyword,", total_bytes, limit, "bytes")
}

/// Converts a string, a number, a Boolean or `{"bytes":[...]}`. `json` is valid.
fn parse_bytes<'a>(json: &'a str, subject: &str) -> Result<Cow<'a, [u8]>> {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct RawBytes {
        bytes: Vec<u8>,
    }
    let bytes = match json.as_bytes() {
        [b'"', text @ .., b'"'] if !text.contains(&b'\\') => Some(text.into()),
        [b'"', ..] => serde_json::from_str::<String>(json).ok().map(|text| text.into_bytes().into()),
        [b'{', ..] => serde_json::from_str::<RawBytes>(json).ok().map(|raw| raw.bytes.into()),
        [b'[', ..] | b"null" => None,
        scalar => Some(scalar.into()),
    };
    bytes.ok_or_else(|| {
        Error::Invalid(format!(
            "{subject} is the JSON {}; it must be a Unicode string, a number or {{\"{BYTES_FIELD}\":[...]}}",
            format_excerpt(json.as_bytes())
        ))
    })
}
