//! The layout of an entry in memory.
//!
//! A record is `link: u32, header: u32, key`, then the original keyword, the value and the tags where the header says
//! so, each after its `u32` length. The link is a prefix's ID in a segment, and a line number in a batch. With the key
//! inline, verifying a match and reporting it touch one cache line.

use std::{fmt, iter};

use super::{Fields, RecordId, Seeds};
use crate::{Attributes, EntryFlags};

pub(super) const ALIGNMENT: usize = 4;
pub(super) const KEY_OFFSET: usize = 8;

/// Holds the longest keyword after the largest expansion that normalization makes.
pub(super) const KEY_LEN: u32 = (1 << 20) - 1;
pub(super) const HAS_ORIGINAL: u32 = 1 << 20;
pub(super) const HAS_VALUE: u32 = 1 << 21;
pub(super) const HAS_TAGS: u32 = 1 << 22;
pub(super) const TOMBSTONE: u32 = 1 << 23;
pub(super) const IF_ABSENT: u32 = 1 << 24;
/// The position of the [`EntryFlags`] in the header.
pub(super) const FLAGS_SHIFT: u32 = 25;
const FLAGS: u32 = (EntryFlags::all().bits() as u32) << FLAGS_SHIFT;
const _: () = assert!(FLAGS >> FLAGS_SHIFT == EntryFlags::all().bits() as u32, "the flags overflow the header");

/// What a record says about its key.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Kind {
    Present = 0,
    /// Shadows the key's records in older segments.
    Tombstone = TOMBSTONE,
    /// An ADD in a batch, which leaves an existing entry unchanged.
    IfAbsent = IF_ABSENT,
}

/// A keyword with its attributes, borrowed from a dictionary.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// From the start of the record to the end of its arena.
    pub(super) bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    /// The keyword as it was stored.
    #[inline]
    pub fn keyword(self) -> &'a [u8] {
        self.field(HAS_ORIGINAL).unwrap_or(self.key())
    }

    /// The value, if it has one.
    #[inline]
    pub fn value(self) -> Option<&'a [u8]> {
        self.field(HAS_VALUE)
    }

    /// The tags, in byte order.
    #[inline]
    pub fn tags(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        let mut rest = self.packed_tags();
        iter::from_fn(move || (!rest.is_empty()).then(|| take_field(&mut rest)))
    }

    /// The Boolean attributes.
    #[inline]
    pub fn flags(self) -> EntryFlags {
        EntryFlags::from_bits_retain(((self.header() & FLAGS) >> FLAGS_SHIFT) as u8)
    }

    /// Whether both ends of a match must be at word boundaries.
    #[inline]
    pub fn whole_word(self) -> bool {
        self.flags().contains(EntryFlags::WHOLEWORD)
    }

    /// Whether a match must start at a word boundary. It is true for a whole word too.
    #[inline]
    pub fn word_start(self) -> bool {
        self.flags().contains(EntryFlags::WORDSTART)
    }

    /// Whether a match must end at a word boundary. It is true for a whole word too.
    #[inline]
    pub fn word_end(self) -> bool {
        self.flags().contains(EntryFlags::WORDEND)
    }

    /// Whether it matches only as a host or a subdomain of it.
    #[inline]
    pub fn hostname(self) -> bool {
        self.flags().contains(EntryFlags::HOSTNAME)
    }

    /// Whether it matches only as it is spelled.
    #[inline]
    pub fn exact(self) -> bool {
        self.flags().contains(EntryFlags::EXACT)
    }

    /// Whether it suppresses the matches inside it.
    #[inline]
    pub fn allow(self) -> bool {
        self.flags().contains(EntryFlags::ALLOW)
    }

    /// A copy of everything but the keyword.
    pub fn attributes(self) -> Attributes {
        Fields::from(self).to_attributes()
    }

    /// Whether it has no attribute.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.has(HAS_VALUE | HAS_TAGS | FLAGS)
    }

    /// The cursor of a page that starts with it: the top half of its key's hash.
    pub fn page_cursor(self) -> u32 {
        (Seeds::get().hash(self.key(), 0, self.key_len()) >> 32) as u32
    }

    /// The normalized keyword.
    #[inline]
    pub(crate) fn key(self) -> &'a [u8] {
        &self.key_onwards()[..self.key_len()]
    }

    /// The first eight bytes of the key, as a number that sorts as they do. It decides most comparisons of keys.
    #[inline]
    pub(crate) fn sort_key(self) -> u64 {
        super::get_sort_key(self.key_onwards()) & u64::MAX << (8 * 8usize.saturating_sub(self.key_len()))
    }

    /// The key and whatever follows it, so that it can be read in whole words.
    #[inline]
    pub(crate) fn key_onwards(self) -> &'a [u8] {
        &self.bytes[KEY_OFFSET..]
    }

    #[inline]
    pub(crate) fn key_len(self) -> usize {
        (self.header() & KEY_LEN) as usize
    }

    /// In a segment, the record of the longest key that is a proper prefix of this one.
    #[inline]
    pub(crate) fn prefix_id(self) -> Option<RecordId> {
        RecordId::new(u32_at(self.bytes, 0))
    }

    /// In a batch, the line that it came from, or zero.
    pub(crate) fn line_number(self) -> u32 {
        u32_at(self.bytes, 0)
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self.header() & (TOMBSTONE | IF_ABSENT) {
            0 => Kind::Present,
            TOMBSTONE => Kind::Tombstone,
            _ => Kind::IfAbsent,
        }
    }

    #[inline]
    pub(crate) fn is_tombstone(self) -> bool {
        self.has(TOMBSTONE)
    }

    /// Whether it is reported wherever it occurs, unless the query says otherwise.
    #[inline]
    pub(crate) fn is_unconditional(self) -> bool {
        !self.has(FLAGS | TOMBSTONE)
    }

    #[inline]
    pub(crate) fn packed_tags(self) -> &'a [u8] {
        self.field(HAS_TAGS).unwrap_or_default()
    }

    /// Identifies the entry within its dictionary snapshot, without reading its record.
    #[inline]
    pub fn address(self) -> usize {
        self.bytes.as_ptr().addr()
    }

    pub(crate) fn has_attributes_of(self, other: Entry<'_>) -> bool {
        self.flags() == other.flags() && self.value() == other.value() && self.packed_tags() == other.packed_tags()
    }

    /// The bytes that it takes in memory.
    #[inline]
    pub fn record_len(self) -> usize {
        (self.bytes.len() - self.fields_after(HAS_ORIGINAL | HAS_VALUE | HAS_TAGS).len()).next_multiple_of(ALIGNMENT)
    }

    #[inline]
    pub(super) fn header(self) -> u32 {
        u32_at(self.bytes, 4)
    }

    #[inline]
    fn has(self, flags: u32) -> bool {
        self.header() & flags != 0
    }

    #[inline]
    fn field(self, flag: u32) -> Option<&'a [u8]> {
        self.has(flag).then(|| take_field(&mut self.fields_after((flag - 1) & !KEY_LEN)))
    }

    #[inline]
    fn fields_after(self, skipped: u32) -> &'a [u8] {
        let mut rest = &self.key_onwards()[self.key_len()..];
        for _ in 0..(self.header() & skipped).count_ones() {
            take_field(&mut rest);
        }
        rest
    }
}

impl PartialEq for Entry<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.keyword() == other.keyword() && self.has_attributes_of(*other)
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Entry").field(&bstr::BStr::new(self.keyword())).field(&self.attributes()).finish()
    }
}

#[inline]
fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(*bytes[offset..].first_chunk().expect("records are complete"))
}

#[inline]
fn take_field<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let (field, after) = rest[4..].split_at(u32_at(rest, 0) as usize);
    *rest = after;
    field
}
