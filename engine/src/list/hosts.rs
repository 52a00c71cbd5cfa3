//! FORMAT HOSTS: an address and the names that resolve to it, on each line.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::rows::RowSink;
use super::source::{Line, Source, format_excerpt, locate_error};
use crate::{Attributes, Error, Result};

/// The names that operating systems put in every hosts file.
const STANDARD_NAMES: [&str; 15] = [
    "localhost",
    "localhost.localdomain",
    "localhost4",
    "localhost4.localdomain4",
    "localhost6",
    "localhost6.localdomain6",
    "local",
    "broadcasthost",
    "ip6-localhost",
    "ip6-loopback",
    "ip6-localnet",
    "ip6-mcastprefix",
    "ip6-allnodes",
    "ip6-allrouters",
    "ip6-allhosts",
];

pub(super) fn read_hosts(source: Source<'_>, sink: &mut RowSink<'_>) -> Result<()> {
    let mut attributes = Attributes::default().hostname();
    // Most files repeat one address, which is then parsed once.
    let mut previous_address = None;
    for line in source.lines() {
        let fail = |cause: &str| {
            let cause = format!("{} is not a line of a hosts file: {cause}", format_excerpt(line.text));
            Err(locate_error(Error::Invalid(cause), line.number))
        };
        let mut words = split_words(line).peekable();
        let address = words.next_if(|&word| Some(word) == previous_address || parse_address(word).is_some());
        previous_address = address.or(previous_address);
        if address.is_some() && words.peek().is_none() {
            return fail("no name follows the address");
        }
        let mut has_entry = false;
        for (index, word) in words.enumerate() {
            // Lists of bare domain names are published as hosts files too.
            if address.is_none() && (index > 0 || !word.contains(&b'.')) {
                return fail("it does not start with an IP address");
            }
            let name = word.strip_suffix(b".").unwrap_or(word);
            if is_standard_name(name) {
                continue;
            }
            if !is_host_name(name) {
                return fail(&format!("{} is not a host name", format_excerpt(word)));
            }
            sink.push_row(line.number, name, &mut attributes)?;
            has_entry = true;
        }
        sink.skipped_lines += usize::from(!has_entry);
    }
    Ok(())
}

/// Whether `line` is evidence of a hosts file, and not of a tab-separated list of addresses with values.
pub(super) fn is_hosts_line(line: Line<'_>) -> bool {
    let mut words = split_words(line);
    let (Some(address), Some(name)) = (words.next().and_then(parse_address), words.next()) else { return false };
    let is_blocking_address = address.is_unspecified() || address.is_loopback();
    let is_domain =
        is_host_name(name) && name.contains(&b'.') && name.last().is_some_and(|last| !last.is_ascii_digit());
    name != b"local" && is_standard_name(name) && parse_address(name).is_none()
        || is_domain && (is_blocking_address || !line.text.contains(&b'\t'))
}

/// The words before the first `#`.
fn split_words(line: Line<'_>) -> impl Iterator<Item = &[u8]> {
    let before_comment = &line.text[..line.text.find_byte(b'#').unwrap_or(line.text.len())];
    super::source::trim_text(before_comment).split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Ignores the zone of an address such as `fe80::1%lo0`.
pub(super) fn parse_address(word: &[u8]) -> Option<IpAddr> {
    word.split(|&byte| byte == b'%').next()?.to_str().ok()?.parse().ok()
}

fn is_standard_name(name: &[u8]) -> bool {
    name == b"0.0.0.0" || STANDARD_NAMES.iter().any(|standard| name.eq_ignore_ascii_case(standard.as_bytes()))
}

fn is_host_name(name: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | 0x80..);
    !name.is_empty() && name.iter().all(is_allowed)
}
