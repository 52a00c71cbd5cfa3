//! The serde forms that cannot be derived.

use acor_protocol::Attributes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Entry;
use crate::text::Text;

/// In a human-readable format, text that is not UTF-8 is `{"bytes": [255]}`, as in a JSON list.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum ReadableText<S, B> {
    String(S),
    Bytes { bytes: B },
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return (**self).serialize(serializer);
        }
        self.to_str().map_or(ReadableText::Bytes { bytes: &**self }, ReadableText::String).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Vec::deserialize(deserializer).map(|bytes: Vec<u8>| bytes.into());
        }
        Ok(match ReadableText::<String, Vec<u8>>::deserialize(deserializer)? {
            ReadableText::String(text) => text.into(),
            ReadableText::Bytes { bytes } => bytes.into(),
        })
    }
}

/// An entry with the fields of ACOR.GET, so that its JSON is a row of a list.
#[derive(Serialize, Deserialize)]
pub struct EntryFields {
    keyword: Text,
    #[serde(default)]
    value: Option<Text>,
    #[serde(default)]
    tags: Vec<Text>,
    #[serde(default)]
    wholeword: bool,
    #[serde(default)]
    allow: bool,
    #[serde(default)]
    wordstart: bool,
    #[serde(default)]
    wordend: bool,
    #[serde(default)]
    hostname: bool,
    #[serde(default)]
    exact: bool,
}

impl From<Entry> for EntryFields {
    fn from(Entry { keyword, attributes }: Entry) -> Self {
        Self {
            keyword,
            value: attributes.value.map(Text::from),
            tags: attributes.tags.into_iter().map(Text::from).collect(),
            wholeword: attributes.whole_word,
            allow: attributes.allow,
            wordstart: attributes.word_start,
            wordend: attributes.word_end,
            hostname: attributes.hostname,
            exact: attributes.exact,
        }
    }
}

impl From<EntryFields> for Entry {
    fn from(fields: EntryFields) -> Self {
        let mut attributes = Attributes::default();
        attributes.value = fields.value.map(Vec::from);
        attributes.tags = fields.tags.into_iter().map(Vec::from).collect();
        (attributes.whole_word, attributes.allow) = (fields.wholeword, fields.allow);
        (attributes.word_start, attributes.word_end) = (fields.wordstart, fields.wordend);
        (attributes.hostname, attributes.exact) = (fields.hostname, fields.exact);
        Self { keyword: fields.keyword, attributes }
    }
}
