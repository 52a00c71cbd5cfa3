//! Decodes one character. Lengths of up to three bytes bypass `bstr`, whose automaton dominates the profile of
//! non-ASCII text.

#[inline(always)]
pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline(always)]
pub(crate) fn decode_first(text: &[u8]) -> Option<char> {
    let payload = |byte: u8| u32::from(byte & 0x3F);
    match *text {
        [first @ ..0x80, ..] => Some(first.into()),
        [first @ 0xC2..0xE0, second @ 0x80..0xC0, ..] => char::from_u32(u32::from(first & 0x1F) << 6 | payload(second)),
        [first @ 0xE0..0xF0, second @ 0x80..0xC0, third @ 0x80..0xC0, ..] => {
            char::from_u32(u32::from(first & 0x0F) << 12 | payload(second) << 6 | payload(third))
                .filter(|c| c.len_utf8() == 3)
        }
        _ => bstr::decode_utf8(text).0,
    }
}

#[inline(always)]
pub(crate) fn decode_last(text: &[u8]) -> Option<char> {
    let char_len = text.iter().rev().take(4).position(|&byte| !is_continuation(byte))? + 1;
    decode_first(&text[text.len() - char_len..]).filter(|c| c.len_utf8() == char_len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoding_agrees_with_bstr() {
        let samples =
            [0x00, 0x41, 0x7F, 0x80, 0x8F, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xFF];
        for number in 0..samples.len().pow(4) {
            let bytes = [0, 1, 2, 3].map(|digit| samples[number / samples.len().pow(digit) % samples.len()]);
            for text in (0..=4).map(|len| &bytes[..len]) {
                assert_eq!(decode_first(text), bstr::decode_utf8(text).0, "{text:x?}");
                assert_eq!(decode_last(text), bstr::decode_last_utf8(text).0, "{text:x?}");
            }
        }
    }
}
