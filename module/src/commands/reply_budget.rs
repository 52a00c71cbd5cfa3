use acor_engine::Entry;

use crate::config::{MAX_MATCHES, MAX_REPLY_BYTES};
use crate::error::{Result, check_setting};

/// What the protocol adds to a string or a number, at most.
pub const FRAMING_BYTES: usize = 13;

/// Adds up a reply before any of it is written, since an error cannot follow half an array.
#[derive(Default)]
pub struct ReplyBudget {
    item_count: usize,
    bytes: usize,
}

impl ReplyBudget {
    /// Counts one more item of `bytes`, framing included.
    #[inline]
    pub fn add_item(&mut self, bytes: usize) -> Result<()> {
        self.item_count += 1;
        self.bytes += bytes;
        check_setting(&MAX_MATCHES, self.item_count)?;
        check_setting(&MAX_REPLY_BYTES, self.bytes)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

pub fn get_value_bytes(entry: Entry<'_>) -> usize {
    FRAMING_BYTES + entry.value().map_or(0, <[u8]>::len)
}

pub fn get_tag_bytes(entry: Entry<'_>) -> usize {
    FRAMING_BYTES + entry.tags().map(|tag| FRAMING_BYTES + tag.len()).sum::<usize>()
}
