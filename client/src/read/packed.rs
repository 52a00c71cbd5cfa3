//! Parses the reply of FIND and MFIND with PACKED: `[entries, spans]`.

use redis::{ParsingError, Value, from_redis_value};

use crate::replies::Match;
use crate::text::Text;

type Parsed<T> = Result<T, ParsingError>;

/// An entry index, a start and an end, each a little-endian u32.
const SPAN_BYTES: usize = 12;

/// Each distinct entry of a reply, as a match without its range.
pub struct PackedEntries(Vec<Match>);

impl PackedEntries {
    /// Returns the entries and the reply's spans. `keys` are those of the command.
    pub fn parse_reply(reply: Value, keys: &[&[u8]]) -> Parsed<(Self, Value)> {
        let [entries, spans] = into_array(reply)?.try_into().map_err(|_| "a PACKED reply has two items")?;
        let entries = into_array(entries)?.into_iter().map(|entry| parse_entry(entry, keys));
        Ok((Self(entries.collect::<Parsed<_>>()?), spans))
    }

    /// The matches of one text.
    pub fn unpack_matches(&self, spans: &Value) -> Parsed<Vec<Match>> {
        let Value::BulkString(spans) = spans else { return Err("the spans of a PACKED reply are a string".into()) };
        let (spans, []) = spans.as_chunks::<SPAN_BYTES>() else { return Err("a PACKED span is truncated".into()) };
        let mut matches = Vec::with_capacity(spans.len());
        for span in spans {
            let [index, start, end] = [0, 1, 2].map(|field| u32::from_le_bytes(span.as_chunks().0[field]) as usize);
            let entry =
                self.0.get(index).ok_or_else(|| format!("a PACKED span has the unknown entry index {index}"))?;
            matches.push(Match { range: start..end, ..entry.clone() });
        }
        Ok(matches)
    }
}

pub fn into_array(value: Value) -> Parsed<Vec<Value>> {
    value.into_sequence().map_err(|other| format!("expected an array, not {other:?}").into())
}

/// `keyword value tags`, and then the key if there are several.
fn parse_entry(entry: Value, keys: &[&[u8]]) -> Parsed<Match> {
    let mut fields = into_array(entry)?.into_iter();
    let mut next_field = || fields.next().ok_or("a PACKED entry is truncated");
    let (keyword, value) = (from_redis_value(next_field()?)?, from_redis_value(next_field()?)?);
    let (tags, mut dictionary_index) = (from_redis_value(next_field()?)?, 0);
    if keys.len() > 1 {
        let key: Text = from_redis_value(next_field()?)?;
        let index = keys.iter().position(|&candidate| candidate == &*key);
        dictionary_index = index.ok_or_else(|| format!("a match has the unknown key {key:?}"))?;
    }
    Ok(Match { keyword, range: 0..0, value, tags, dictionary_index })
}
