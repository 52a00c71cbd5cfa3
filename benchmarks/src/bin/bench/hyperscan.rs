//! The FFI layer for Hyperscan's block-mode literal matcher.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{self, NonNull};

use crate::peers::{Matcher, Spans};
use crate::workload::Chunk;

const SUCCESS: c_int = 0;
const BLOCK_MODE: c_uint = 1;

type Handle = NonNull<c_void>;
type OnMatch = extern "C" fn(id: c_uint, from: u64, to: u64, flags: c_uint, spans: &mut Spans) -> c_int;

#[link(name = "hs")]
#[expect(improper_ctypes, reason = "Hyperscan only hands the vector's address back")]
unsafe extern "C" {
    fn hs_compile_lit_multi(
        literals: *const *const u8,
        flags: *const c_uint,
        ids: *const c_uint,
        lengths: *const usize,
        count: c_uint,
        mode: c_uint,
        platform: *const c_void,
        database: &mut Option<Handle>,
        error: &mut Option<Handle>,
    ) -> c_int;
    fn hs_alloc_scratch(database: Handle, scratch: &mut Option<Handle>) -> c_int;
    fn hs_database_size(database: Handle, bytes: &mut usize) -> c_int;
    fn hs_scan(
        database: Handle,
        text: *const u8,
        len: c_uint,
        flags: c_uint,
        scratch: Handle,
        on_match: OnMatch,
        spans: &mut Spans,
    ) -> c_int;
    fn hs_free_scratch(scratch: Handle) -> c_int;
    fn hs_free_database(database: Handle) -> c_int;
}

pub struct Hyperscan {
    database: Handle,
    scratch: Handle,
}

impl Hyperscan {
    pub fn new(keywords: &[Vec<u8>]) -> Option<Self> {
        let (literals, lengths): (Vec<_>, Vec<_>) =
            keywords.iter().map(|keyword| (keyword.as_ptr(), keyword.len())).unzip();
        let count = keywords.len() as c_uint;
        let (ids, flags): (Vec<_>, Vec<c_uint>) = (0..count).map(|id| (id, 0)).unzip();
        let (mut database, mut scratch) = (None, None);
        // SAFETY: the four arrays each hold `count` items, and the keywords outlive the call.
        unsafe {
            let (literals, lengths) = (literals.as_ptr(), lengths.as_ptr());
            hs_compile_lit_multi(
                literals,
                flags.as_ptr(),
                ids.as_ptr(),
                lengths,
                count,
                BLOCK_MODE,
                ptr::null(),
                &mut database,
                &mut None,
            );
            hs_alloc_scratch(database?, &mut scratch);
        }
        Some(Self { database: database?, scratch: scratch? })
    }
}

impl Matcher for Hyperscan {
    fn find(&self, Chunk { bytes: text, .. }: Chunk<'_>, spans: &mut Spans) {
        extern "C" fn push_span(id: c_uint, _: u64, to: u64, _: c_uint, spans: &mut Spans) -> c_int {
            spans.push((to as u32, id));
            SUCCESS
        }
        // SAFETY: the handles are live, and this type is not `Sync`, so nothing else is using the scratch.
        let status =
            unsafe { hs_scan(self.database, text.as_ptr(), text.len() as c_uint, 0, self.scratch, push_span, spans) };
        assert_eq!(status, SUCCESS);
    }

    fn heap_bytes(&self) -> usize {
        let mut bytes = 0;
        // SAFETY: the database is live.
        unsafe { hs_database_size(self.database, &mut bytes) };
        bytes
    }
}

impl Drop for Hyperscan {
    fn drop(&mut self) {
        // SAFETY: the handles are live, and are not used again.
        unsafe {
            hs_free_scratch(self.scratch);
            hs_free_database(self.database);
        }
    }
}
