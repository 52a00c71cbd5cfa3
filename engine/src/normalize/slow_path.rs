//! Normalizes the clusters that do not normalize byte for byte.

use bstr::ByteSlice;

use super::char_table::{CharClass, CharInfo};
use super::{NormalForm, NormalizedText, sequences};
use crate::Ignore;

/// Replaces text that no keyword may match. It never occurs in valid UTF-8.
const UNMATCHABLE: u8 = 0xFF;

/// Whether a character with this first byte is certain to start a new cluster: ASCII graphics, Han and Hangul.
#[inline(always)]
pub(super) fn starts_cluster(first_byte: u8) -> bool {
    matches!(first_byte, b'!'..=b'~' | 0xE4..=0xE9 | 0xEB | 0xEC)
}

impl NormalForm {
    /// The length of `text` without the ignored characters at its end.
    #[inline]
    pub fn get_visible_len(&self, text: &[u8]) -> usize {
        let mut len = text.len();
        while self.options.ignores(Ignore::INVISIBLE)
            && let Some(last) = self.get_last_char(&text[..len])
        {
            len = match sequences::find_trailing_color_sequence(&text[..len]) {
                Some(start) => start,
                None if last.class() == CharClass::Invisible => len - last.c.len_utf8(),
                None => break,
            };
        }
        len
    }

    /// The first character from `offset` on that is not ignored, with its offset. `None` is an invalid byte or the end.
    #[inline(always)]
    fn find_next_visible(&self, text: &[u8], mut offset: usize) -> (usize, Option<CharInfo<'_>>) {
        loop {
            let next = self.get_first_char(&text[offset..]);
            let ignored_len = next.and_then(|next| match next.class() {
                CharClass::Invisible => Some(next.c.len_utf8()),
                CharClass::Escape => sequences::get_color_sequence_len(&text[offset..]),
                _ => None,
            });
            match ignored_len {
                Some(len) => offset += len,
                None => return (offset, next),
            }
        }
    }

    /// A shortcut for [`normalize_slow_path`](Self::normalize_slow_path), if `first` is a resized character or starts
    /// a run of white space, and nothing attaches to that.
    #[inline(always)]
    pub(super) fn normalize_simple_cluster(
        &self,
        text: &[u8],
        offset: usize,
        first: CharInfo<'_>,
        copied_from: usize,
        output: &mut NormalizedText,
    ) -> Option<usize> {
        let mut end = offset + first.c.len_utf8();
        let get_next = |end: usize| {
            text.get(end).filter(|&&byte| !starts_cluster(byte)).and_then(|_| self.get_first_char(&text[end..]))
        };
        let is_space = |info: &CharInfo<'_>| info.class() == CharClass::Space && info.normalized().len() == 1;
        if first.class() == CharClass::Resized {
            return get_next(end).is_none_or(|next| !next.may_attach() || is_space(&next)).then(|| {
                output.push_mapped(offset..end, first.normalized());
                end
            });
        }
        let mut next = Some(first).filter(is_space)?;
        end = offset;
        while is_space(&next) {
            end += next.c.len_utf8();
            end += text[end..].iter().take_while(|&&byte| byte == b' ').count();
            match get_next(end) {
                Some(following) if following.may_attach() && !is_space(&following) => return None,
                Some(following) => next = following,
                None => break,
            }
        }
        // A single space needs no lookup, so the one that starts this run may have been copied already.
        let start = offset - usize::from(text[copied_from..offset].ends_with(b" "));
        output.len -= offset - start;
        // A single line break or tab is too common for an entry in the offset map.
        if end - start == 1 {
            output.extend(b" ")
        } else {
            output.push_mapped(start..end, b" ")
        }
        Some(end)
    }

    /// Normalizes the character at `offset`, and returns the offset at which the vector loop resumes. `output` ends
    /// with the byte-for-byte normalization of `text[copied_from..offset]`.
    #[inline(never)]
    pub(super) fn normalize_slow_path(
        &self,
        text: &[u8],
        offset: usize,
        copied_from: usize,
        output: &mut NormalizedText,
    ) -> usize {
        let previous = self.get_last_char(&text[copied_from..offset]);
        let (visible_offset, visible) = self.find_next_visible(text, offset);
        match (previous, visible) {
            (Some(previous), Some(visible)) if visible.continues_cluster(previous) => {
                output.len -= previous.c.len_utf8();
                self.normalize_cluster(text, offset - previous.c.len_utf8(), previous, output)
            }
            (_, Some(visible)) if visible_offset == offset => {
                let end = offset + visible.c.len_utf8();
                let next = self.find_next_visible(text, end).1;
                if matches!(visible.class(), CharClass::NonStarter | CharClass::FlagStart)
                    || next.is_some_and(|next| next.continues_cluster(visible))
                {
                    return self.normalize_cluster(text, offset, visible, output);
                }
                output.push_mapped(offset..end, visible.normalized());
                end
            }
            _ => {
                if previous.is_none() && offset > copied_from {
                    // Invalid bytes on both sides of the ignored run could otherwise join into a valid character.
                    output.buffer[output.len - 1] = UNMATCHABLE;
                }
                output.push_ignored(text, offset..visible_offset);
                visible_offset
            }
        }
    }

    /// Normalizes `first`, which is at `start`, with everything that attaches to it. Returns the end of the cluster.
    fn normalize_cluster(&self, text: &[u8], start: usize, first: CharInfo<'_>, output: &mut NormalizedText) -> usize {
        let mut cluster = std::mem::take(&mut output.cluster);
        // A part takes at least a byte, and composition merges at most four into a character of two bytes or more.
        cluster.restart(self.options, output.longest_key.map_or(usize::MAX, |bytes| 2 * bytes + 4));
        let mut push_char = |info: CharInfo<'_>, skipped_count: usize| {
            info.decomposition()
                .skip(skipped_count)
                .inspect(|&part| cluster.push(part))
                .last()
                .map_or(' ', |part| part.c)
        };
        let (mut last, mut end) = (push_char(first, 0), start + first.c.len_utf8());
        if first.class() == CharClass::FlagStart {
            output.has_ambiguous_flags |= self.options.ignores(Ignore::INVISIBLE);
            let flag_end = start + sequences::get_flag_len(&text[start..]);
            let rest = text[end..flag_end].chars().map(|c| self.chars.get(c));
            rest.filter(|info| info.class() != CharClass::Invisible).for_each(|info| last = push_char(info, 0));
            end = flag_end;
        }
        while let (offset, Some(next)) = self.find_next_visible(text, end)
            && next.attaches_to(last)
        {
            (last, end) = (push_char(next, usize::from(next.class() == CharClass::Space)), offset + next.c.len_utf8());
        }
        if first.class() == CharClass::NonStarter && output.longest_key.is_some() {
            // No match starts at a non-starter.
            output.push_mapped(start..end, &[UNMATCHABLE]);
        } else {
            let composed = cluster.compose();
            output.has_marks |= !composed.is_ascii();
            output.push_mapped(start..end, composed.as_bytes());
        }
        output.cluster = cluster;
        end
    }
}
