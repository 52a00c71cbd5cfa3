//! The `acor.*` settings.

use acor_engine::limits;

use crate::ffi::Setting;

pub static MAX_TEXT_BYTES: Setting = Setting::bytes(c"max-text-bytes", 64 << 20);
pub static MAX_MATCHES: Setting = Setting::count(c"max-matches", limits::MAX_RESULT_MATCHES);
pub static MAX_REPLY_BYTES: Setting = Setting::bytes(c"max-reply-bytes", limits::MAX_RESULT_BYTES);
pub static MAX_INLINE_BYTES: Setting = Setting::bytes(c"max-inline-bytes", 128 << 10);
pub static MAX_QUEUED_BYTES: Setting = Setting::bytes(c"max-queued-bytes", 1 << 30);
/// Zero derives it from `maxmemory`.
pub static MAX_WORKING_BYTES: Setting = Setting::bytes(c"max-working-bytes", 0).with_range(0, i64::MAX);
pub static WORKERS: Setting = Setting::count(c"workers", 2).with_range(1, 64).immutable();
/// Uses workers even on server versions that mishandle blocked clients.
pub static FORCE_WORKERS: Setting = Setting::boolean(c"force-workers");

pub static SETTINGS: &[&Setting] = &[
    &MAX_TEXT_BYTES,
    &MAX_MATCHES,
    &MAX_REPLY_BYTES,
    &MAX_INLINE_BYTES,
    &MAX_QUEUED_BYTES,
    &MAX_WORKING_BYTES,
    &WORKERS,
    &FORCE_WORKERS,
];
