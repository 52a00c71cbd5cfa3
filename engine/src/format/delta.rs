use std::{mem, slice};

use super::chunk::ChunkEncoder;
use super::frame::CHECKSUM_BYTES;
use crate::Plan;
use crate::segment_set::iterate_records;

/// The effect of a write, encoded. Replicas, the AOF and the change log get this, never the write's input.
#[derive(Default)]
pub struct Delta {
    chunks: Vec<Vec<u8>>,
    /// How many of the plan's segments the chunks cover.
    segment_count: usize,
}

impl Delta {
    /// Encodes what `plan` has gained since the last call. After the first call there is at least one chunk.
    pub fn update(&mut self, plan: &Plan) {
        let new_segments = &plan.segments[mem::replace(&mut self.segment_count, plan.segments.len())..];
        if new_segments.is_empty() && !self.chunks.is_empty() {
            return;
        }
        let capacity = new_segments.iter().map(|segment| segment.record_bytes()).sum::<usize>() + CHECKSUM_BYTES;
        let mut encoder = ChunkEncoder::with_capacity(capacity);
        if plan.clears() && self.chunks.is_empty() {
            encoder.push_clear();
        }
        for record in new_segments.iter().flat_map(|segment| iterate_records(slice::from_ref(segment), &[])) {
            if encoder.is_full() {
                self.chunks.push(mem::replace(&mut encoder, ChunkEncoder::with_capacity(capacity)).finish());
            }
            encoder.push_record(record);
        }
        self.chunks.push(encoder.finish());
    }

    /// The chunks, to be decoded in order into one batch.
    pub fn chunks(&self) -> &[Vec<u8>] {
        &self.chunks
    }

    /// Moves the chunks out, and leaves it as if it were new.
    pub fn take_chunks(&mut self) -> Vec<Vec<u8>> {
        mem::take(self).chunks
    }
}
