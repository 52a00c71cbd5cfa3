//! Publishes an invalidation message after each change.
//!
//! Messages wait for the end of the running command: published at once, Redis 7.0 would put one inside an EXEC reply.

use std::borrow::Cow;
use std::mem;

use acor_protocol::notification::{CHANNEL, Notification};
use acor_protocol::{Version, write_id};

use crate::ffi::{self, Flags, KeyName, MainThread, MainThreadCell};
use crate::metrics;

/// Above the length of any message, so that its buffer is allocated once.
const MAX_MESSAGE_BYTES: usize = write_id::MAX_BYTES + 48;

/// Each is a channel and a message in one buffer, and the length of the channel.
static PENDING: MainThreadCell<Vec<(Vec<u8>, usize)>> = MainThreadCell::new(Vec::new());

pub fn notify_key_changed(main: MainThread, key: KeyName<'_>, id: Option<&str>, version: Option<Version>) {
    let flags = Flags::of_server(main);
    // The end of loading has one message for all keys.
    if !flags.is_loading() {
        enqueue(main, flags, &[CHANNEL.as_bytes(), b":", key.name], key.db.into(), id, version);
    }
}

pub fn notify_database_changed(main: MainThread, db: i64) {
    enqueue(main, Flags::of_server(main), &[CHANNEL.as_bytes()], db, None, None);
}

fn enqueue(main: MainThread, flags: Flags, channel: &[&[u8]], db: i64, id: Option<&str>, version: Option<Version>) {
    // The cluster bus delivers the primary's message to every node.
    if flags.is_cluster() && !flags.is_primary() {
        return;
    }
    let channel_len = channel.iter().map(|part| part.len()).sum();
    let mut buffer = Vec::with_capacity(channel_len + MAX_MESSAGE_BYTES);
    channel.iter().for_each(|part| buffer.extend(*part));
    let id = id.map_or_else(|| write_id::generate().into(), Cow::Borrowed);
    Notification { id: &id, db, version }.encode(&mut buffer);

    let mut pending = PENDING.borrow_mut(main);
    if pending.is_empty() {
        ffi::run_on_main_thread(publish_pending);
    }
    pending.push((buffer, channel_len));
}

fn publish_pending(main: MainThread) {
    let pending = mem::take(&mut *PENDING.borrow_mut(main));
    metrics::NOTIFICATIONS_PUBLISHED.add(pending.len());
    for (buffer, channel_len) in pending {
        ffi::publish(main, &buffer[..channel_len], &buffer[channel_len..]);
    }
}
