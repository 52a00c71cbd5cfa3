//! Decides whether a match may end before a mark.

use std::ops::Range;

use super::cluster::IOTA_SUBSCRIPT;
use super::{NormalForm, OffsetMapper, unicode};

/// The first UTF-8 byte of U+0300, the lowest mark.
const MIN_MARK_BYTE: u8 = 0xCC;

impl NormalForm {
    /// Extends `span`, a range of `normalized`, over the marks that follow it. Returns `Ok` with its new end, or `Err`
    /// with the offset of a mark that continues its last letter. `mapper` must not be past the span.
    #[inline]
    pub fn skip_foreign_marks(
        &self,
        normalized: &[u8],
        span: Range<usize>,
        mapper: OffsetMapper<'_>,
    ) -> Result<usize, usize> {
        let (mut end, mut cached_base) = (span.end, None);
        while normalized.get(end).is_some_and(|&byte| byte >= MIN_MARK_BYTE)
            && let Some(next) = self.get_first_char(&normalized[end..])
        {
            // Case folding has turned the iota subscript into a letter, inside its cluster.
            let is_iota_subscript = next.c == 'ι' && mapper.peek(end).is_none();
            if !next.is_mark() && !is_iota_subscript {
                break;
            }
            let base = match cached_base {
                Some(base) => base,
                None => {
                    let mut matched = &normalized[span.clone()];
                    loop {
                        match self.get_last_char(matched).ok_or(end)? {
                            mark if mark.is_mark() => matched = &matched[..matched.len() - mark.c.len_utf8()],
                            base => break *cached_base.insert(base),
                        }
                    }
                }
            };
            let is_foreign = match is_iota_subscript {
                true => unicode::is_foreign_mark(base.c, IOTA_SUBSCRIPT),
                false => next.is_foreign_mark_on(base),
            };
            if !is_foreign {
                return Err(end);
            }
            end += next.c.len_utf8();
        }
        Ok(end)
    }

    /// Whether a proper prefix of `key` can match the same span as `key`, because `key` may end with a foreign mark.
    pub fn may_end_with_foreign_mark(&self, key: &[u8]) -> bool {
        let Some(last) = self.get_last_char(key).filter(|last| last.is_mark() || last.c == 'ι') else { return false };
        let mut rest = &key[..key.len() - last.c.len_utf8()];
        while let Some(previous) = self.get_last_char(rest) {
            match previous.is_mark() {
                true => rest = &rest[..rest.len() - previous.c.len_utf8()],
                false if last.c == 'ι' => {
                    return previous.c == 'ι' || unicode::is_foreign_mark(previous.c, IOTA_SUBSCRIPT);
                }
                false => return previous.c == 'ι' || last.is_foreign_mark_on(previous),
            }
        }
        false
    }
}
