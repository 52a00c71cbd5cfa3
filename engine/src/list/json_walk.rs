//! Walks one level of a JSON array or object, and yields each child as raw text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::check_limit;
use crate::{Error, Result};

/// An entry needs 5 levels. The rest is for fields that are not read.
const MAX_NESTING_DEPTH: usize = 64;

/// serde_json skips raw values without recursion, and so without its own limit. `json` is a field of an item.
pub(super) fn check_nesting(json: &str) -> Result<()> {
    if json.len() <= MAX_NESTING_DEPTH || !json.starts_with(['[', '{']) {
        return Ok(());
    }
    let (mut depth, mut is_in_string, mut bytes) = (2, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_in_string = !is_in_string,
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth -= 1,
            _ => {}
        }
        check_limit("the JSON", depth, MAX_NESTING_DEPTH, "levels of nesting")?;
    }
    Ok(())
}

pub(super) fn visit_valid_children<'a>(json: &'a str, visit: impl FnMut(&[u8], &'a str) -> Result<()>) -> Result<()> {
    visit_children(json, visit).map_err(|error| Error::Invalid(format!("not valid JSON: {error}")))?
}

/// Calls `visit` with the name and JSON of each field of an object, or with each element of an array. The outer error
/// is a syntax error, and the inner one is from `visit`.
pub(super) fn visit_children<'a>(
    json: &'a str,
    mut visit: impl FnMut(&[u8], &'a str) -> Result<()>,
) -> serde_json::Result<Result<()>> {
    let mut outcome = Ok(());
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let visitor = ChildVisitor(|name: &[u8], child| {
        outcome = visit(name, child);
        outcome.is_ok()
    });
    let syntax = deserializer.deserialize_any(visitor).and_then(|()| deserializer.end());
    if outcome.is_err() { Ok(outcome) } else { syntax.map(Ok) }
}

/// Its function returns whether to continue.
struct ChildVisitor<F>(F);

#[derive(serde::Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, F: FnMut(&[u8], &'a str) -> bool> Visitor<'a> for ChildVisitor<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut elements: A) -> std::result::Result<(), A::Error> {
        while let Some(element) = elements.next_element::<&RawValue>()? {
            if !self.0(&[], element.get()) {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut fields: A) -> std::result::Result<(), A::Error> {
        while let Some((FieldName(name), value)) = fields.next_entry::<_, &RawValue>()? {
            if !self.0(name.trim_ascii().as_bytes(), value.get()) {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
