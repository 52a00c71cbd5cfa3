//! The server's strings: borrowed as arguments, or owned.

use std::{ptr, slice};

use redis_module::raw::RedisModuleString;
use smallvec::SmallVec;

use super::{MainThread, OK};

/// Returning this much memory to the system takes about a tenth of a millisecond.
const LARGE_STRING_BYTES: usize = 1 << 20;

/// The arguments of a command, from its key on.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub(super) &'a [*mut RedisModuleString]);

impl<'a> Arguments<'a> {
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> + DoubleEndedIterator + Clone {
        (0..self.0.len()).map(move |index| self.get(index))
    }

    pub fn get(self, index: usize) -> &'a [u8] {
        // SAFETY: the strings live, unchanged, for as long as the slice does.
        unsafe { get_bytes(self.0[index]) }
    }

    pub fn key(self) -> &'a [u8] {
        self.get(0)
    }
}

/// # Safety
/// The string must live, unchanged, for `'a`.
pub(super) unsafe fn get_bytes<'a>(string: *const RedisModuleString) -> &'a [u8] {
    let mut len = 0;
    // SAFETY: the server only reads the string's header, and returns its address and length.
    unsafe {
        let start = api!(RedisModule_StringPtrLen)(string, &mut len);
        slice::from_raw_parts(start.cast(), len)
    }
}

/// References to strings of the server. Their counts are not atomic, so this is dropped on the main thread.
pub(super) struct Strings(SmallVec<*mut RedisModuleString, 6>);

impl Strings {
    /// Keeps a command's arguments after it has returned.
    pub fn hold(_: MainThread, arguments: Arguments<'_>) -> Self {
        // SAFETY: the strings are live. Trimming now keeps the server from moving them while a worker reads them.
        let hold = |&string| unsafe {
            api!(RedisModule_TrimStringAllocation)(string);
            api!(RedisModule_HoldString)(ptr::null_mut(), string)
        };
        Self(arguments.0.iter().map(hold).collect())
    }

    pub fn copy<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        // SAFETY: the server copies exactly these bytes.
        let copy =
            |text: &[u8]| unsafe { api!(RedisModule_CreateString)(ptr::null_mut(), text.as_ptr().cast(), text.len()) };
        Self(texts.into_iter().map(copy).collect())
    }

    pub fn as_arguments(&self) -> Arguments<'_> {
        Arguments(&self.0)
    }

    /// Releases all but those that are slow to free.
    pub fn into_large(self) -> LargeStrings {
        // SAFETY: this holds a reference to each.
        LargeStrings(self.retain(|string| unsafe { get_bytes(string) }.len() >= LARGE_STRING_BYTES))
    }

    fn retain(mut self, is_kept: impl Fn(*mut RedisModuleString) -> bool) -> Self {
        Self(self.0.extract_if(.., |string| is_kept(*string)).collect())
    }
}

impl Drop for Strings {
    fn drop(&mut self) {
        for &string in &self.0 {
            // SAFETY: this holds one reference to each.
            unsafe { api!(RedisModule_FreeString)(ptr::null_mut(), string) }
        }
    }
}

/// Large strings that a finished command may still share with the server.
pub(super) struct LargeStrings(Strings);

// SAFETY: it only passes from one callback on the main thread to a later one.
unsafe impl Send for LargeStrings {}

impl LargeStrings {
    /// Releases those that are still shared.
    pub fn into_unshared(self, _: MainThread) -> UnsharedStrings {
        // SAFETY: the string is live. The server refuses to append to a shared one, and appending nothing is no change.
        let is_unshared =
            |string| unsafe { api!(RedisModule_StringAppendBuffer)(ptr::null_mut(), string, c"".as_ptr(), 0) } == OK;
        UnsharedStrings(self.0.retain(is_unshared))
    }
}

/// Strings that nothing else refers to.
pub struct UnsharedStrings(Strings);

// SAFETY: no other thread can reach their counts, and the server's allocator frees on any thread.
unsafe impl Send for UnsharedStrings {}

impl UnsharedStrings {
    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }
}
