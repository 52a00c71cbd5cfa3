//! The HOSTNAME attribute.

use std::net::IpAddr;

use bstr::ByteSlice;

use crate::normalize::NormalForm;
use crate::normalize::sequences::ends_with_escape_sequence;
use crate::normalize::unicode::to_ascii_punctuation;

/// The longest run of hyphens that joins two parts of a label. `xn--` has two; a longer run is a rule or a dash.
const MAX_HYPHEN_COUNT: usize = 3;
/// The bytes after a match that [`is_hostname`] may depend on: the hyphens and one more character.
pub(super) const LOOKAHEAD_BYTES: usize = 4 * (MAX_HYPHEN_COUNT + 1);
/// The hexadecimal digits in one group of an IPv6 address.
const MAX_GROUP_LEN: usize = 4;

/// Whether `key` is a host, a parent domain of one, or a whole IP address, between `before` and `after`. The caller has
/// checked the word boundaries.
pub(super) fn is_hostname(form: &NormalForm, key: &[u8], before: &[u8], after: &[u8]) -> bool {
    let is_label_char = |c: char| form.is_label_char(c);
    // The final byte of an escape sequence is a letter, but is not displayed.
    let ends_with_label = |text: &[u8]| {
        text.chars().next_back().is_some_and(is_label_char) && (form.is_binary() || !ends_with_escape_sequence(text))
    };
    let starts_with_label = |text: &[u8]| text.chars().next().is_some_and(is_label_char);
    if after.strip_prefix(b".").is_some_and(starts_with_label) {
        return false;
    }
    let Some(address) = str::from_utf8(key).ok().and_then(|key| key.parse::<IpAddr>().ok()) else {
        let is_hyphen = |c: &char| *c == '-' || !form.is_binary() && to_ascii_punctuation(*c) == '-';
        let left_len: usize =
            before.chars().rev().take(MAX_HYPHEN_COUNT).take_while(is_hyphen).map(char::len_utf8).sum();
        let right_len: usize = after.chars().take(MAX_HYPHEN_COUNT).take_while(is_hyphen).map(char::len_utf8).sum();
        return !(left_len > 0 && ends_with_label(&before[..before.len() - left_len]))
            && !(right_len > 0 && starts_with_label(&after[right_len..]));
    };
    let is_longer_ipv6 = || {
        let ends_with_group = |text: &[u8]| {
            let digit_count = text.iter().rev().take(MAX_GROUP_LEN).take_while(|byte| byte.is_ascii_hexdigit()).count();
            text.ends_with(b":") || digit_count > 0 && !ends_with_label(&text[..text.len() - digit_count])
        };
        let continues_group = |text: &[u8]| text.first().is_some_and(|&byte| byte == b':' || byte.is_ascii_hexdigit());
        before.strip_suffix(b":").is_some_and(ends_with_group)
            || after.strip_prefix(b":").is_some_and(continues_group)
            || key.starts_with(b":") && ends_with_group(before)
            || key.ends_with(b":") && continues_group(after)
    };
    !before.strip_suffix(b".").is_some_and(ends_with_label) && !(address.is_ipv6() && is_longer_ipv6())
}
