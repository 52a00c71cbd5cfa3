//! A chunk is one frame of operations.

use bstr::BStr;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::frame::{append_checksum, decode_item, encode_item, verify_checksum};
use crate::storage::{Entry, Fields};
use crate::{Batch, EntryFlags, Error, Result};

/// A chunk ends with the first entry that takes it past this size, so that a reply to ACOR.SYNC stays small.
const MAX_ENCODED_BYTES: usize = 128 << 10;
/// It also ends once its references stand for this many bytes. That bounds what decoding a chunk can allocate.
const MAX_REFERENCED_BYTES: usize = 4 << 20;
/// A shorter value or tag is repeated, since a lookup would cost more than it saves.
const MIN_REFERENCED_LEN: usize = 32;

/// The variants' order is part of the format. Add new ones at the end.
#[derive(Serialize, Deserialize)]
enum Operation<'a> {
    Plain(#[serde(borrow)] &'a BStr),
    /// Written only by format 1.
    Format1Attributed {
        keyword: &'a BStr,
        value: Option<&'a BStr>,
        tags: Vec<&'a BStr>,
        whole_word: bool,
        allow: bool,
    },
    Remove(&'a BStr),
    Clear,
    Attributed {
        keyword: &'a BStr,
        value: Option<Field<'a>>,
        tags: Vec<Field<'a>>,
        flags: u32,
    },
}

/// A value or a tag. References keep a LOAD whose lines share a large value about as small as its command.
#[derive(Serialize, Deserialize)]
enum Field<'a> {
    Literal(#[serde(borrow)] &'a BStr),
    /// An index among this chunk's earlier literals of at least [`MIN_REFERENCED_LEN`] bytes.
    Reference(u32),
}

#[derive(Default)]
pub(super) struct ChunkEncoder<'a> {
    bytes: Vec<u8>,
    literal_indexes: HashMap<&'a [u8], u32>,
    referenced_bytes: usize,
}

impl<'a> ChunkEncoder<'a> {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes.min(MAX_ENCODED_BYTES + MAX_ENCODED_BYTES / 64)), ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= MAX_ENCODED_BYTES || self.referenced_bytes >= MAX_REFERENCED_BYTES
    }

    pub fn push_clear(&mut self) {
        encode_item(&Operation::Clear, &mut self.bytes);
    }

    pub fn push_record(&mut self, record: Entry<'a>) {
        let keyword = record.keyword().into();
        let operation = if record.is_tombstone() {
            Operation::Remove(keyword)
        } else if record.is_plain() {
            Operation::Plain(keyword)
        } else {
            let value = record.value().map(|value| self.encode_field(value));
            let tags = record.tags().map(|tag| self.encode_field(tag)).collect();
            Operation::Attributed { keyword, value, tags, flags: record.flags().bits().into() }
        };
        encode_item(&operation, &mut self.bytes);
    }

    pub fn finish(self) -> Vec<u8> {
        append_checksum(self.bytes)
    }

    fn encode_field(&mut self, field: &'a [u8]) -> Field<'a> {
        if field.len() >= MIN_REFERENCED_LEN {
            let next_index = self.literal_indexes.len() as u32;
            let index = *self.literal_indexes.entry(field).or_insert(next_index);
            if index != next_index {
                self.referenced_bytes += field.len();
                return Field::Reference(index);
            }
        }
        Field::Literal(field.into())
    }
}

#[derive(Default)]
struct FieldDecoder<'a> {
    literals: Vec<&'a [u8]>,
    referenced_bytes: usize,
}

impl<'a> FieldDecoder<'a> {
    fn decode_field(&mut self, field: Field<'a>) -> Result<&'a [u8]> {
        match field {
            Field::Literal(literal) => {
                self.literals.extend((literal.len() >= MIN_REFERENCED_LEN).then_some(&**literal));
                Ok(literal)
            }
            Field::Reference(index) => {
                let literal = self.literals.get(index as usize).copied();
                let literal = literal.ok_or_else(|| Error::Invalid(format!("reference {index} has no literal")))?;
                self.referenced_bytes += literal.len();
                Ok(literal)
            }
        }
    }

    fn decode_operation(&mut self, operation: Operation<'a>, batch: &mut Batch) -> Result<()> {
        if self.referenced_bytes >= MAX_REFERENCED_BYTES {
            return Err(Error::from_limit("a chunk", self.referenced_bytes, MAX_REFERENCED_BYTES, "referenced bytes"));
        }
        let mut fields = Fields::default();
        let keyword = match operation {
            Operation::Clear => {
                batch.clear();
                return Ok(());
            }
            Operation::Remove(keyword) => return batch.remove(keyword),
            Operation::Plain(keyword) => keyword,
            Operation::Format1Attributed { keyword, value, tags, whole_word, allow } => {
                fields.value = value.map(|value| &**value);
                fields.insert_tags(tags.into_iter().map(|tag| &**tag));
                fields.flags.set(EntryFlags::WHOLEWORD, whole_word);
                fields.flags.set(EntryFlags::ALLOW, allow);
                keyword
            }
            Operation::Attributed { keyword, value, tags, flags } => {
                fields.value = value.map(|value| self.decode_field(value)).transpose()?;
                fields.tags = tags.into_iter().map(|tag| self.decode_field(tag)).collect::<Result<_>>()?;
                // Before sorting, which would compare any number of references to one long literal.
                fields.validate()?;
                fields.insert_tags([]);
                let known_flags = flags.try_into().ok().and_then(EntryFlags::from_bits);
                fields.flags = known_flags.ok_or_else(|| Error::Invalid(format!("unknown entry flags {flags:#x}")))?;
                keyword
            }
        };
        batch.set_fields(keyword, &fields)
    }
}

impl Batch {
    /// Adds the operations in one chunk of a delta or a snapshot.
    ///
    /// # Errors
    /// [`Error::Corrupt`] if the checksum does not match or an operation is invalid.
    pub fn decode_chunk(&mut self, chunk: &[u8]) -> Result<()> {
        let (mut rest, mut decoder) = (verify_checksum(chunk)?, FieldDecoder::default());
        while !rest.is_empty() {
            decoder
                .decode_operation(decode_item(&mut rest)?, self)
                .map_err(|cause| Error::Corrupt(cause.to_string()))?;
        }
        Ok(())
    }
}
