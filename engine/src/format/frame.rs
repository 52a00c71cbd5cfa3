//! A frame is bincode items followed by their XXH3-64.

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// Above the largest entry that the limits allow.
const MAX_ITEM_BYTES: usize = 8 << 20;
pub(super) const CHECKSUM_BYTES: usize = size_of::<u64>();

fn bincode_config() -> impl Config {
    config::standard().with_limit::<MAX_ITEM_BYTES>()
}

pub(super) fn encode_item(item: &impl Serialize, bytes: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(item, bytes, bincode_config()).expect("writing to a vector cannot fail");
}

pub(super) fn decode_item<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T> {
    let (item, len) = bincode::serde::borrow_decode_from_slice(bytes, bincode_config())
        .map_err(|cause| Error::Corrupt(cause.to_string()))?;
    *bytes = &bytes[len..];
    Ok(item)
}

pub(super) fn append_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.reserve_exact(CHECKSUM_BYTES);
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// Returns the frame's items.
pub(super) fn verify_checksum(frame: &[u8]) -> Result<&[u8]> {
    match frame.split_last_chunk() {
        Some((body, &checksum)) if xxh3_64(body).to_le_bytes() == checksum => Ok(body),
        _ => Err(Error::Corrupt(format!("the checksum of a frame of {} bytes does not match", frame.len()))),
    }
}
