//! Brings the local dictionary to the server's version, and verifies the result against that version's digest.

use std::mem;
use std::time::{Duration, Instant};

use acor_engine::Batch;
use acor_engine::format::SnapshotDecoder;
use acor_protocol::Version;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use super::sync_request::{Changes, SnapshotChunk, SyncReply, SyncSource, build_reply_error};
use crate::error::{Error, Result};
use crate::read::local::LocalDictionary;

/// Smaller deltas are applied in less time than another thread takes to wake.
const MAX_INLINE_BYTES: usize = 512;
/// With more segments, background merging has fallen behind, and applying a delta may run a large merge.
const MAX_INLINE_SEGMENTS: usize = 16;
/// Buffers about 1 MiB between the download and the decoder.
const MAX_QUEUED_CHUNKS: usize = 8;

/// A newer dictionary, and how it was obtained.
pub struct Transfer {
    pub dictionary: LocalDictionary,
    pub method: TransferMethod,
}

pub enum TransferMethod {
    Deltas { chunk_count: usize },
    Snapshot { duration: Duration },
}

/// Continues from `reply`, the server's reply to a poll.
pub async fn synchronize_dictionary(
    source: &SyncSource,
    mut dictionary: LocalDictionary,
    mut reply: SyncReply,
) -> Result<Transfer> {
    // The chunks of a write whose end has not arrived.
    let (mut pending_chunks, mut chunk_count) = (Vec::new(), 0);
    loop {
        match reply.changes {
            Changes::Omitted => {}
            Changes::Snapshot { header, first_chunk } => {
                return decode_snapshot(source, reply.server_version, header, first_chunk).await;
            }
            Changes::Deltas { chunks, .. } if chunks.is_empty() => return Err(build_reply_error("deltas")),
            Changes::Deltas { reached, chunks } => {
                pending_chunks.extend(chunks);
                if reached != dictionary.version() {
                    chunk_count += pending_chunks.len();
                    match apply_deltas(dictionary, mem::take(&mut pending_chunks)).await {
                        Ok(updated) if updated.version() == reached => dictionary = updated,
                        Err(error @ Error::Internal(_)) => return Err(error),
                        _ => {
                            tracing::warn!("the deltas do not produce the server's version; fetching a snapshot");
                            return fetch_snapshot(source).await;
                        }
                    }
                }
            }
        }
        if dictionary.version() == reply.server_version {
            return Ok(Transfer { dictionary, method: TransferMethod::Deltas { chunk_count } });
        }
        reply = source.fetch_changes(Some(dictionary.version()), pending_chunks.len()).await?;
        if matches!(reply.changes, Changes::Omitted) && dictionary.version() != reply.server_version {
            return Err(build_reply_error("changes"));
        }
    }
}

/// Downloads the whole dictionary.
pub async fn fetch_snapshot(source: &SyncSource) -> Result<Transfer> {
    let SyncReply { server_version, changes } = source.fetch_changes(None, 0).await?;
    let Changes::Snapshot { header, first_chunk } = changes else { return Err(build_reply_error("snapshot")) };
    decode_snapshot(source, server_version, header, first_chunk).await
}

async fn apply_deltas(mut dictionary: LocalDictionary, chunks: Vec<Vec<u8>>) -> Result<LocalDictionary> {
    let is_small = chunks.iter().map(Vec::len).sum::<usize>() < MAX_INLINE_BYTES
        && dictionary.segment_count() < MAX_INLINE_SEGMENTS;
    let apply = move || {
        let mut batch = Batch::new(dictionary.options());
        chunks.into_iter().try_for_each(|chunk| batch.decode_chunk(&chunk))?;
        dictionary.apply(batch)?;
        dictionary.compile();
        Ok(dictionary)
    };
    if is_small { apply().map_err(Error::from_engine) } else { join_task(spawn_blocking(apply)).await }
}

/// Decodes each chunk on a blocking thread while the next one downloads.
async fn decode_snapshot(
    source: &SyncSource,
    version: Version,
    header: Vec<u8>,
    mut chunk: SnapshotChunk,
) -> Result<Transfer> {
    let (start, (sender, mut receiver)) = (Instant::now(), mpsc::channel::<SnapshotChunk>(MAX_QUEUED_CHUNKS));
    let decoder_task = spawn_blocking(move || {
        let mut decoder = SnapshotDecoder::new(&header)?;
        while let Some(chunk) = receiver.blocking_recv() {
            decoder.add_chunk(&chunk.bytes)?;
            if chunk.next_position.is_none() {
                return decoder.finish();
            }
        }
        Err(acor_engine::Error::Corrupt("the snapshot's last chunk is missing".into()))
    });
    while let (Some(position), Ok(())) = (chunk.next_position.clone(), sender.send(chunk).await) {
        chunk = source.fetch_snapshot_chunk(version, &position).await?;
    }
    let dictionary = join_task(decoder_task).await?;
    if dictionary.version() != version {
        return Err(Error::Corrupt(format!("the snapshot has version {}, not {version}", dictionary.version())));
    }
    Ok(Transfer { dictionary, method: TransferMethod::Snapshot { duration: start.elapsed() } })
}

async fn join_task<T>(task: JoinHandle<acor_engine::Result<T>>) -> Result<T> {
    task.await.map_err(|failure| Error::Internal(failure.to_string()))?.map_err(Error::from_engine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_in_the_decoder_is_an_internal_error() {
        let result: Result<()> = join_task(spawn_blocking(|| panic!("a bug"))).await;
        std::assert_matches!(result, Err(Error::Internal(message)) if message.contains("a bug"));
    }
}
