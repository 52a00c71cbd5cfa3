//! Writes a text with its matches masked or substituted.

use std::ops::ControlFlow::{self, Break, Continue};

use foldhash::HashMap;

use super::plan::Dictionaries;
use super::select::Selection;
use super::units::count_units;
use super::work::{BYTES_PER_UNIT, WorkMeter};
use super::{Match, TextBuffer};
use crate::normalize::expand_to_graphemes;
use crate::{Entry, Error, Mask, Result, Rewrite, Unit};

/// Output bytes per unit of work. Writing to newly allocated pages runs at about 3 GB/s.
const OUTPUT_BYTES_PER_UNIT: usize = 32;

/// For each tag, its index in the TAGMASK list and its string.
type TagMasks<'q> = HashMap<&'q [u8], (usize, &'q [u8])>;

/// Its methods break when the output would exceed its limit.
pub(super) struct Rewriter<'q> {
    /// `None` substitutes values.
    default_mask: Option<&'q Mask>,
    tag_masks: Option<TagMasks<'q>>,
    /// What the current run of overlapping matches writes for each character, if anything.
    run_character: &'q [u8],
    character_unit: Unit,
    /// The text before this offset has been written or replaced.
    processed_end: usize,
    /// `None` once the output is too long.
    remaining_bytes: Option<usize>,
    pub meter: WorkMeter,
}

impl<'q> Rewriter<'q> {
    pub fn new(dictionaries: &Dictionaries<'_>, rewrite: &'q Rewrite, max_bytes: usize) -> Result<Self> {
        let (default_mask, tag_masks) = match rewrite {
            Rewrite::Mask(mask) => (Some(mask), None),
            Rewrite::MaskByTag { tag_masks, default } => {
                // In reverse, so that the first listing of a tag overwrites the others.
                let listed = tag_masks.iter().enumerate().rev();
                (Some(default), Some(listed.map(|(index, (tag, mask))| (&tag[..], (index, &mask[..]))).collect()))
            }
            _ => (None, None),
        };
        let character_unit = if dictionaries.is_all_binary() { Unit::Bytes } else { Unit::Chars };
        if let Some(Mask::Char(mask)) = default_mask {
            validate_character(mask, character_unit)?;
        }
        let (remaining_bytes, meter) = (Some(max_bytes), WorkMeter::new());
        Ok(Self {
            default_mask,
            tag_masks,
            run_character: &[],
            character_unit,
            processed_end: 0,
            remaining_bytes,
            meter,
        })
    }

    pub fn get_selection(&self) -> Selection {
        if self.default_mask.is_some() { Selection::Outermost } else { Selection::Longest }
    }

    pub fn replace(&mut self, text: TextBuffer<'_>, found: Match<'_>, output: &mut Vec<u8>) -> ControlFlow<()> {
        let Some(default_mask) = self.default_mask else {
            self.copy_until(text, found.start, output)?;
            self.processed_end = found.end;
            return self.write(found.entry.value().unwrap_or(text.get_slice(found.start..found.end)), 1, output);
        };
        if found.end <= self.processed_end {
            return Continue(());
        }
        let mut span = text.to_index(found.start.max(self.processed_end))..text.to_index(found.end);
        if self.character_unit == Unit::Chars {
            span = expand_to_graphemes(text.bytes, text.to_index(self.processed_end), span);
        }
        if found.start >= self.processed_end {
            self.copy_until(text, text.to_text_offset(span.start), output)?;
            let (run_string, run_character): (&[u8], &[u8]) =
                match (self.find_tag_mask(found.entry, span.len()), default_mask) {
                    (Some(string), _) => (string, &[]),
                    (None, Mask::Char(character)) => (&[], character),
                    (None, Mask::With(string)) => (string, &[]),
                    (None, _) => unreachable!("acor-protocol is pinned to this release"),
                };
            self.run_character = run_character;
            self.write(run_string, 1, output)?;
        }
        self.processed_end = text.to_text_offset(span.end);
        match self.run_character {
            [] => Continue(()),
            character => self.write(character, count_units(&text.bytes[span], self.character_unit), output),
        }
    }

    /// Copies the text up to the offset `end`, before which no further match starts.
    pub fn copy_until(&mut self, text: TextBuffer<'_>, end: usize, output: &mut Vec<u8>) -> ControlFlow<()> {
        let start = self.processed_end;
        self.processed_end = start.max(end);
        self.write(text.get_slice(start..self.processed_end), 1, output)
    }

    /// The string of the first listed tag that `entry` has. Its match covers `byte_count` bytes.
    fn find_tag_mask(&mut self, entry: Entry<'_>, byte_count: usize) -> Option<&'q [u8]> {
        let tag_masks = self.tag_masks.as_ref()?;
        self.meter.add_text(byte_count);
        self.meter.charge(entry.packed_tags().len() / BYTES_PER_UNIT);
        entry.tags().filter_map(|tag| tag_masks.get(tag)).min().map(|&(_, mask)| mask)
    }

    #[inline]
    fn write(&mut self, bytes: &[u8], repeat_count: usize, output: &mut Vec<u8>) -> ControlFlow<()> {
        let byte_count = bytes.len() * repeat_count;
        self.remaining_bytes = self.remaining_bytes.and_then(|remaining| remaining.checked_sub(byte_count));
        if self.remaining_bytes.is_none() {
            return Break(());
        }
        self.meter.charge_linear(1 + byte_count / OUTPUT_BYTES_PER_UNIT);
        match bytes {
            [] => {}
            &[byte] => output.resize(output.len() + repeat_count, byte),
            _ => (0..repeat_count).for_each(|_| output.extend(bytes)),
        }
        Continue(())
    }
}

fn validate_character(mask: &[u8], unit: Unit) -> Result<()> {
    let cause = match (unit, count_units(mask, unit)) {
        (Unit::Bytes, 1) => return Ok(()),
        (Unit::Bytes, count) => format!("one byte in a BINARY dictionary, not {count}"),
        _ if str::from_utf8(mask).is_err() => "one character, not invalid UTF-8".into(),
        (_, 1) => return Ok(()),
        (_, count) => format!("one character, not {count}"),
    };
    Err(Error::Invalid(format!("CHAR must be {cause}")))
}
