//! Converts byte offsets to the query's unit.

use std::ops::Range;

use super::TextBuffer;
use super::work::WorkMeter;
use crate::Unit;

/// Bytes that are counted for one unit of work, and in one vectorized sum. Their weights must fit in a `u8`.
const CHUNK_BYTES: usize = 64;

/// The length of `text` in `unit`. An invalid UTF-8 byte counts as one character.
pub(super) fn count_units(text: &[u8], unit: Unit) -> usize {
    let count_valid = |text: &[u8]| match unit {
        Unit::Chars => sum_weights(text, |byte| u8::from(byte & 0xC0 != 0x80)),
        Unit::Utf16 => sum_weights(text, |byte| u8::from(byte & 0xC0 != 0x80) + u8::from(byte >= 0xF0)),
        _ => text.len(),
    };
    if text.is_ascii() {
        text.len()
    } else if simdutf8::basic::from_utf8(text).is_ok() {
        count_valid(text)
    } else {
        text.utf8_chunks().map(|chunk| count_valid(chunk.valid().as_bytes()) + chunk.invalid().len()).sum()
    }
}

/// Summing in `u8` lets the compiler use whole vectors. A weight is at most two.
#[inline]
fn sum_weights(text: &[u8], get_weight: impl Fn(u8) -> u8) -> usize {
    text.chunks(CHUNK_BYTES).map(|chunk| usize::from(chunk.iter().map(|&byte| get_weight(byte)).sum::<u8>())).sum()
}

/// A forward cursor that holds one offset in both bytes and the unit.
pub(super) struct UnitCounter {
    unit: Unit,
    byte_offset: usize,
    unit_offset: usize,
}

impl UnitCounter {
    #[inline(always)]
    pub fn new(unit: Unit) -> Self {
        Self { unit, byte_offset: 0, unit_offset: 0 }
    }

    #[inline(always)]
    pub fn unit(&self) -> Unit {
        self.unit
    }

    pub fn advance(&mut self, text: TextBuffer<'_>, byte_offset: usize) {
        if self.unit != Unit::Bytes {
            self.unit_offset += count_units(text.get_slice(self.byte_offset..byte_offset), self.unit);
            self.byte_offset = byte_offset;
        }
    }

    /// Spans must come in order of their start.
    #[inline(never)]
    pub fn convert(&mut self, text: TextBuffer<'_>, span: Range<usize>, meter: &mut WorkMeter) -> (usize, usize) {
        meter.charge(span.len() / CHUNK_BYTES);
        self.advance(text, span.start);
        (self.unit_offset, self.unit_offset + count_units(text.get_slice(span), self.unit))
    }
}
