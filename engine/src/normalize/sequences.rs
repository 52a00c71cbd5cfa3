//! Character sequences that act as one unit: terminal escape sequences and flags.

use bstr::ByteSlice;

pub(super) const ESCAPE: u8 = 0x1B;
const BLACK_FLAG: &str = "\u{1F3F4}";
const ZERO_WIDTH_SPACE: &str = "\u{200B}";
/// Bounds every search for the other end of a sequence. Two 24-bit colors and several attributes take about 50 bytes.
const MAX_PARAMETER_BYTES: usize = 96;
/// The introducer, the parameters and the final byte.
pub(super) const MAX_ESCAPE_BYTES: usize = MAX_PARAMETER_BYTES + 3;
/// A subdivision code has at most seven characters (UTS #35).
const MAX_FLAG_TAGS: usize = 7;

fn is_color_parameter(byte: &u8) -> bool {
    matches!(byte, b'0'..=b';')
}

/// The length of the color sequence at the start of `text`: `ESC [ … m`, or the `ESC [ K` that grep and GCC add to it.
pub(crate) fn get_color_sequence_len(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(&[ESCAPE, b'['])?;
    let parameter_len = rest.iter().take(MAX_PARAMETER_BYTES).take_while(|byte| is_color_parameter(byte)).count();
    matches!((parameter_len, rest.get(parameter_len)?), (_, b'm') | (0, b'K')).then_some(parameter_len + 3)
}

/// The offset at which `text` ends with `ESC`, or with `ESC [` and color parameters.
pub(super) fn find_unfinished_color_sequence(text: &[u8]) -> Option<usize> {
    let parameter_len = text.iter().rev().take(MAX_PARAMETER_BYTES).take_while(|byte| is_color_parameter(byte)).count();
    text[..text.len() - parameter_len].strip_suffix(&[ESCAPE, b'[']).or(text.strip_suffix(&[ESCAPE])).map(<[u8]>::len)
}

/// The offset of the color sequence that `text` ends with.
pub(super) fn find_trailing_color_sequence(text: &[u8]) -> Option<usize> {
    let start = find_unfinished_color_sequence(text.split_last()?.1)?;
    (start + get_color_sequence_len(&text[start..])? == text.len()).then_some(start)
}

/// Whether `text` ends with an ECMA-48 control sequence or escape sequence.
#[inline]
pub(crate) fn ends_with_escape_sequence(text: &[u8]) -> bool {
    let Some((&final_byte @ 0x30..=0x7E, rest)) = text.split_last() else { return false };
    let strip_trailing = |max_byte: u8| {
        let is_stripped = |byte: &&u8| (0x20..=max_byte).contains(*byte);
        &rest[..rest.len() - rest.iter().rev().take(MAX_PARAMETER_BYTES).take_while(is_stripped).count()]
    };
    strip_trailing(0x2F).ends_with(&[ESCAPE]) || final_byte >= 0x40 && strip_trailing(0x3F).ends_with(&[ESCAPE, b'['])
}

/// Whether a run of ignored characters is a word boundary.
pub(super) fn has_word_separator(ignored: &[u8]) -> bool {
    ignored.contains(&ESCAPE) || ignored.contains_str(ZERO_WIDTH_SPACE)
}

pub(super) fn is_regional_indicator(c: char) -> bool {
    matches!(c, '\u{1F1E6}'..='\u{1F1FF}')
}

pub(super) fn may_start_flag(c: char) -> bool {
    is_regional_indicator(c) || BLACK_FLAG.starts_with(c)
}

/// The length of the flag at the start of `text`, whose first character satisfies [`may_start_flag`]. If no flag
/// follows, the length of that character. Every character of a flag takes four bytes.
pub(super) fn get_flag_len(text: &[u8]) -> usize {
    let mut rest = text[4..].chars();
    if !text.starts_with(BLACK_FLAG.as_bytes()) {
        return if rest.next().is_some_and(is_regional_indicator) { 8 } else { 4 };
    }
    let tag_count = rest.clone().take(MAX_FLAG_TAGS).take_while(|c| matches!(c, '\u{E0020}'..='\u{E007E}')).count();
    if tag_count > 0 && rest.nth(tag_count) == Some('\u{E007F}') { 4 * (tag_count + 2) } else { 4 }
}

/// Each black flag of `text`, with the tag characters that make it a subdivision flag.
pub(crate) fn iterate_black_flags(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.find_iter(BLACK_FLAG).map(|start| &text[start..start + get_flag_len(&text[start..])])
}
