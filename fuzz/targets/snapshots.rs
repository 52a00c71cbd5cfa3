//! No header, chunk or delta makes the decoder panic, even with a right checksum.
#![no_main]

use acor_engine::format::SnapshotDecoder;
use acor_engine::{Batch, Dictionary, Options, Query};
use xxhash_rust::xxh3::xxh3_64;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.split(|&byte| byte == b'|').map(|part| [part, &xxh3_64(part).to_le_bytes()].concat());
    let header = parts.next().unwrap_or_default();
    if let Ok(mut restore) = SnapshotDecoder::new(&header) {
        drop(parts.clone().try_for_each(|chunk| restore.add_chunk(&chunk)).and_then(|()| restore.finish()));
    }

    let mut dictionary = Dictionary::new(Options::from_code(header[0]).unwrap_or_default());
    for delta in parts {
        let mut batch = Batch::new(dictionary.options());
        drop(batch.decode_chunk(&delta).and_then(|()| dictionary.apply(batch)));
    }
    assert_eq!(dictionary.entries().count(), dictionary.len());
    drop(dictionary.find(input, &Query::default()));
});
