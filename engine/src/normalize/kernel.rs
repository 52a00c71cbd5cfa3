//! The normalization loop. Each vector step copies and lower-cases, and flags the bytes that need a table lookup.

use super::char_table::CharClass;
use super::sequences::ESCAPE;
use super::{NormalForm, NormalizedText};
use crate::Ignore;
use crate::simd::{Isa, Job, Kernel, VECTOR_BYTES};

/// One vector of text, and the rest of a three-byte character that starts at its end.
type Chunk = [u8; VECTOR_BYTES + 2];

impl NormalForm {
    /// Appends the normalization of `text[start..]` to `output`. Both ends must be boundaries, or ends of the text.
    #[inline]
    pub fn normalize(&self, isa: Isa, text: &[u8], start: usize, output: &mut NormalizedText) {
        if self.is_binary() {
            output.extend(&text[start..]);
        } else {
            isa.run(NormalizeJob { form: self, text, start, output });
        }
    }
}

/// The options that decide which bytes need a table lookup.
#[derive(Clone, Copy)]
struct FastPath {
    keeps_width: bool,
    keeps_quotes: bool,
    merges_spaces: bool,
    skips_colors: bool,
}

impl FastPath {
    /// Whether these bytes start a character that is unchanged and attaches to nothing. This covers most Chinese,
    /// Japanese, Korean and Russian text.
    #[inline(always)]
    fn is_unchanged(self, [first, second, third]: [u8; 3]) -> bool {
        let is_within = |byte: u8, low: u8, high: u8| byte.wrapping_sub(low) <= high - low;
        let is_han_or_hangul = is_within(first, 0xE4, 0xE9) | is_within(first, 0xEB, 0xEC);
        let is_lower_cyrillic = (first == 0xD0) & (second >= 0xB0) | (first == 0xD1) & (second <= 0x8F);
        let is_cjk_sign_or_kana =
            (first == 0xE3) & ((second == 0x80) & is_within(third, 0x81, 0xA9) | (second == 0x81));
        let is_dash_or_quote = is_within(third, 0x92, 0x96) | self.keeps_quotes & is_within(third, 0x98, 0xA3);
        let is_punctuation = (first == 0xE2) & (second == 0x80) & is_dash_or_quote;
        let is_wide_sign = self.keeps_width & (first == 0xEF) & (second == 0xBC) & (third <= 0xA0);
        is_han_or_hangul | is_lower_cyrillic | is_cjk_sign_or_kana | is_punctuation | is_wide_sign
    }

    /// One bit for each offset where a character may start that needs more than ASCII lower-casing.
    #[inline(always)]
    fn find_lookup_mask(self, kernel: impl Kernel, chunk: &Chunk) -> u64 {
        let mut mask = compute_mask(kernel, chunk, |[first, ..]| first >= 0xC2);
        if mask != 0 {
            mask &= !compute_mask(kernel, chunk, |bytes| self.is_unchanged(bytes));
        }
        if self.merges_spaces {
            mask |= compute_mask(kernel, chunk, |[first, second, _]| {
                matches!(first, b'\t'..=b'\r') | (first == b' ') & (second == b' ')
            });
        }
        if self.skips_colors {
            mask |= compute_mask(kernel, chunk, |[first, ..]| first == ESCAPE);
        }
        mask
    }
}

#[inline(always)]
pub(super) fn compute_mask(kernel: impl Kernel, chunk: &Chunk, predicate: impl Fn([u8; 3]) -> bool) -> u64 {
    let mut flags = [0; VECTOR_BYTES];
    for (index, flag) in flags.iter_mut().enumerate() {
        *flag = if predicate([chunk[index], chunk[index + 1], chunk[index + 2]]) { u8::MAX } else { 0 };
    }
    kernel.nonzero_mask(&flags)
}

struct NormalizeJob<'a> {
    form: &'a NormalForm,
    text: &'a [u8],
    start: usize,
    output: &'a mut NormalizedText,
}

impl Job for NormalizeJob<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let Self { form, text, start, output } = self;
        let case_bit = if form.options.folds_case { 0x20 } else { 0 };
        let fast_path = FastPath {
            keeps_width: !form.options.ignores(Ignore::WIDTH),
            keeps_quotes: !output.maps_quotes,
            merges_spaces: form.options.ignores(Ignore::SPACING),
            skips_colors: form.options.skips_color_sequences(),
        };
        let (mut tail, mut has_marks) = ([0; _], false);
        output.reserve(text.len() - start);

        // The text since `copied_from` has normalized byte for byte, and is stored from `output.len` on.
        let (mut copied_from, mut chunk_start) = (start, start);
        while chunk_start < text.len() {
            let chunk = load_chunk(text, chunk_start, &mut tail);
            copy_lowercase(chunk, case_bit, &mut output.buffer[output.len + chunk_start - copied_from..]);
            let (mut lookup_mask, mut next_start) =
                (fast_path.find_lookup_mask(kernel, chunk), chunk_start + VECTOR_BYTES);
            while lookup_mask != 0 {
                let offset = chunk_start + lookup_mask.trailing_zeros() as usize;
                lookup_mask &= lookup_mask - 1;
                let Some(info) = form.get_first_char(&text[offset..]) else { continue };
                has_marks |= info.has_mark();
                match info.class() {
                    CharClass::Unchanged => {}
                    CharClass::SameLength => {
                        let target = &mut output.buffer[output.len + offset - copied_from..];
                        target.iter_mut().zip(info.normalized()).for_each(|(byte, &replacement)| *byte = replacement);
                        next_start = next_start.max(offset + info.normalized().len());
                    }
                    _ => {
                        output.len += offset - copied_from;
                        copied_from = match form.normalize_simple_cluster(text, offset, info, copied_from, output) {
                            Some(end) => end,
                            None => form.normalize_slow_path(text, offset, copied_from, output),
                        };
                        output.reserve(text.len() - copied_from);
                        let rest = load_chunk(text, copied_from, &mut tail);
                        copy_lowercase(rest, case_bit, &mut output.buffer[output.len..]);
                        lookup_mask &= u64::MAX.unbounded_shl((copied_from - chunk_start).min(VECTOR_BYTES) as u32);
                        next_start = next_start.max(copied_from);
                    }
                }
            }
            chunk_start = next_start;
        }
        output.len += text.len() - copied_from;
        output.has_marks |= has_marks;
    }
}

/// Near the end of `text`, the chunk is a zero-padded copy in `tail`.
#[inline(always)]
pub(super) fn load_chunk<'a>(text: &'a [u8], offset: usize, tail: &'a mut Chunk) -> &'a Chunk {
    if let Some(chunk) = text[offset..].first_chunk() {
        return chunk;
    }
    *tail = [0; _];
    tail[..text.len() - offset].copy_from_slice(&text[offset..]);
    tail
}

#[inline(always)]
fn copy_lowercase(chunk: &Chunk, case_bit: u8, output: &mut [u8]) {
    let mut lowercase = [0; VECTOR_BYTES];
    for (target, &byte) in lowercase.iter_mut().zip(chunk) {
        *target = if byte.is_ascii_uppercase() { byte | case_bit } else { byte };
    }
    output[..VECTOR_BYTES].copy_from_slice(&lowercase);
}

#[cfg(test)]
mod tests {
    use super::super::form::Purpose;
    use super::super::slow_path::starts_cluster;
    use super::*;
    use crate::Options;

    #[test]
    fn byte_patterns_agree_with_the_character_table() {
        let ignored = (0..16).map(Ignore::from_bits_truncate);
        for options in ignored.flat_map(|ignore| [Options::CaseInsensitive(ignore), Options::CaseSensitive(ignore)]) {
            for purpose in [Purpose::Key, Purpose::Text] {
                let form = NormalForm::get(options, purpose);
                let fast_path = FastPath {
                    keeps_width: !form.options.ignores(Ignore::WIDTH),
                    keeps_quotes: purpose == Purpose::Key,
                    merges_spaces: false,
                    skips_colors: false,
                };
                for c in '\0'..='\u{FFFF}' {
                    let (mut bytes, info) = ([0; 3], form.chars.get(c));
                    c.encode_utf8(&mut bytes);
                    if fast_path.is_unchanged(bytes) {
                        assert!(info.class() == CharClass::Unchanged && !info.has_mark(), "{c:?} under {options:?}");
                    }
                    assert!(!(starts_cluster(bytes[0]) && info.may_attach()), "{c:?} under {options:?}");
                }
            }
        }
    }
}
