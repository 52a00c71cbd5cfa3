//! The arena that holds records.

use std::num::NonZeroU32;

use smallvec::SmallVec;

use super::entry::{
    ALIGNMENT, Entry, FLAGS_SHIFT, HAS_ORIGINAL, HAS_TAGS, HAS_VALUE, IF_ABSENT, KEY_LEN, KEY_OFFSET, Kind,
};
use crate::error::check_limit;
use crate::simd::prefetch;
use crate::{AllocationSizeFn, Attributes, EntryFlags, Error, Result, limits};

/// A record's offset in its arena, in units of [`ALIGNMENT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct RecordId(NonZeroU32);

impl RecordId {
    /// The ID of an arena's first record.
    pub const FIRST: Self = Self(NonZeroU32::MIN);

    /// `None` for zero, which tables use for an empty slot.
    #[inline(always)]
    pub fn new(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    #[inline(always)]
    pub fn get(self) -> u32 {
        self.0.get()
    }

    #[inline(always)]
    fn offset(self) -> usize {
        self.get() as usize * ALIGNMENT
    }
}

/// Borrowed attributes.
#[derive(Default)]
pub(crate) struct Fields<'a> {
    pub value: Option<&'a [u8]>,
    /// Sorted and distinct.
    pub tags: SmallVec<&'a [u8], 4>,
    pub flags: EntryFlags,
}

impl<'a> From<&'a Attributes> for Fields<'a> {
    #[inline]
    fn from(attributes: &'a Attributes) -> Self {
        let tags = attributes.tags.iter().map(Vec::as_slice).collect();
        Self { value: attributes.value.as_deref(), tags, flags: attributes.flags() }
    }
}

impl<'a> From<Entry<'a>> for Fields<'a> {
    fn from(entry: Entry<'a>) -> Self {
        Self { value: entry.value(), tags: entry.tags().collect(), flags: entry.flags() }
    }
}

impl<'a> Fields<'a> {
    pub fn is_empty(&self) -> bool {
        self.value.is_none() && self.tags.is_empty() && self.flags.is_empty()
    }

    /// The bytes that the value and the tags add to a record, at most.
    pub fn record_bytes(&self) -> usize {
        self.value.iter().chain(&self.tags).map(|field| 3 * size_of::<u32>() + field.len()).sum()
    }

    pub fn to_attributes(&self) -> Attributes {
        let mut attributes = Attributes::default();
        attributes.value = self.value.map(Vec::from);
        attributes.tags = self.tags.iter().map(|&tag| tag.into()).collect();
        attributes.insert_flags(self.flags);
        attributes
    }

    pub fn insert_tags(&mut self, tags: impl IntoIterator<Item = &'a [u8]>) {
        self.tags.extend(tags);
        self.tags.sort_unstable();
        self.tags.dedup();
    }

    /// Adds the tags and flags of `defaults`, and its value if this has none.
    pub fn inherit(&mut self, defaults: &Fields<'a>) {
        self.value = self.value.or(defaults.value);
        self.flags |= defaults.flags;
        self.insert_tags(defaults.tags.iter().copied());
    }

    #[inline]
    pub fn validate(&self) -> Result<()> {
        check_limit("a value", self.value.map_or(0, <[u8]>::len), limits::VALUE_BYTES, "bytes")?;
        check_limit("an entry", self.tags.len(), limits::TAGS, "tags")?;
        self.tags.iter().try_for_each(|tag| match tag.len() {
            0 => Err(Error::Invalid("a tag is empty".into())),
            len => check_limit("a tag", len, limits::VALUE_BYTES, "bytes"),
        })
    }
}

/// An arena of records. It starts with padding, so that no ID is zero.
pub(crate) struct Records(Vec<u8>);

impl Records {
    pub fn with_capacity(bytes: usize) -> Self {
        let mut arena = Vec::with_capacity(ALIGNMENT + bytes);
        arena.extend([0; ALIGNMENT]);
        Self(arena)
    }

    #[inline]
    pub fn get(&self, id: RecordId) -> Entry<'_> {
        Entry { bytes: &self.0[id.offset()..] }
    }

    #[inline(always)]
    pub fn prefetcher(&self) -> impl Fn(Option<RecordId>) {
        let arena = self.0.as_ptr();
        move |id| prefetch(arena.wrapping_add(id.map_or(0, RecordId::offset)))
    }

    pub fn push(&mut self, kind: Kind, line_number: u32, key: &[u8], keyword: &[u8], fields: &Fields<'_>) -> RecordId {
        assert!(key.len() <= KEY_LEN as usize, "a key of {} bytes overflows the header", key.len());
        let (id, original) = (self.next_id(), Some(keyword).filter(|&keyword| keyword != key));
        let get_bit = |bit: u32, is_set: bool| if is_set { bit } else { 0 };
        let header = key.len() as u32
            | get_bit(HAS_ORIGINAL, original.is_some())
            | get_bit(HAS_VALUE, fields.value.is_some())
            | get_bit(HAS_TAGS, !fields.tags.is_empty())
            | kind as u32
            | u32::from(fields.flags.bits()) << FLAGS_SHIFT;
        self.push_u32(line_number);
        self.push_u32(header);
        self.0.extend(key);
        original.into_iter().chain(fields.value).for_each(|field| self.push_field(field));
        if !fields.tags.is_empty() {
            self.push_u32(fields.tags.iter().map(|tag| (size_of::<u32>() + tag.len()) as u32).sum());
            fields.tags.iter().for_each(|tag| self.push_field(tag));
        }
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        id
    }

    /// Copies a record for a segment, where an ADD is no longer conditional.
    pub fn push_copy(&mut self, entry: Entry<'_>, prefix_id: Option<RecordId>) -> RecordId {
        let id = self.next_id();
        self.push_u32(prefix_id.map_or(0, RecordId::get));
        self.push_u32(entry.header() & !IF_ABSENT);
        self.0.extend(&entry.bytes[KEY_OFFSET..entry.record_len()]);
        id
    }

    /// Turns a conditional ADD into a plain entry.
    pub fn make_unconditional(&mut self, id: RecordId) {
        let header = self.get(id).header() & !IF_ABSENT;
        self.0[id.offset() + size_of::<u32>()..id.offset() + KEY_OFFSET].copy_from_slice(&header.to_le_bytes());
    }

    /// The bytes of its records.
    pub fn len(&self) -> usize {
        self.0.len() - ALIGNMENT
    }

    pub fn clear(&mut self) {
        self.0.truncate(ALIGNMENT);
    }

    pub fn heap_bytes(&self, allocation_size: AllocationSizeFn) -> usize {
        allocation_size(self.0.capacity())
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    fn next_id(&self) -> RecordId {
        let id = (self.0.len() / ALIGNMENT).try_into().ok().and_then(RecordId::new);
        id.expect("the limit on a dictionary's size keeps IDs within 32 bits")
    }

    fn push_u32(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }

    fn push_field(&mut self, field: &[u8]) {
        self.push_u32(field.len() as u32);
        self.0.extend(field);
    }
}
