//! `ACOR.PATCH key format options event chunk...`: the form in which every write reaches replicas and the AOF.
//!
//! It holds the decoded effect, so list parsing is no part of the stored format, and a replica need not repeat it.

use std::ffi::CStr;

use acor_engine::Options;
use acor_engine::format::FORMAT;

use super::WriteKind;

/// The arguments between the key and the chunks.
pub struct PatchHeader {
    format: String,
    options: String,
    event: WriteKind,
}

impl PatchHeader {
    pub fn new(options: Options, event: WriteKind) -> Self {
        Self { format: FORMAT.to_string(), options: options.code().to_string(), event }
    }

    pub fn for_rewrite(options: Options) -> Self {
        Self::new(options, WriteKind::Patch)
    }

    pub fn get_command() -> &'static CStr {
        WriteKind::Patch.event_name()
    }

    pub fn get_arguments<'a>(&'a self, key: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        [key, self.format.as_bytes(), self.options.as_bytes(), self.event.name().as_bytes()].into_iter()
    }
}
