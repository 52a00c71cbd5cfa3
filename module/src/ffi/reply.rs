use std::ffi::{c_int, c_long};
use std::fmt;
use std::marker::PhantomData;

use redis_module::raw::RedisModuleCtx;

use super::{Panic, to_single_line};

/// Writes a reply element by element. The server converts maps and Booleans to their RESP2 forms where it must.
#[derive(Clone, Copy)]
pub struct Reply<'a>(*mut RedisModuleCtx, PhantomData<&'a ()>);

impl Reply<'_> {
    /// # Safety
    /// The context must outlive this, and no other thread may use it meanwhile.
    pub(super) unsafe fn new(context: *mut RedisModuleCtx) -> Self {
        Self(context, PhantomData)
    }

    /// Writes an error reply if a command returned an error or panicked.
    pub fn report_failure(&self, result: Result<Result<(), impl fmt::Display>, Panic>) {
        let line = match result {
            Ok(Ok(())) => return,
            Ok(Err(error)) => to_single_line(error),
            Err(panic) => to_single_line(panic),
        };
        // SAFETY: the context is live, and the string is one line that ends in NUL.
        unsafe { api!(RedisModule_ReplyWithError)(self.0, line.as_ptr()) };
    }

    pub fn ok(&self) {
        // SAFETY: the context is live, and the string ends in NUL.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.0, c"OK".as_ptr()) };
    }

    pub fn null(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.0) };
    }

    pub fn boolean(&self, value: bool) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithBool)(self.0, c_int::from(value)) };
    }

    pub fn integer(&self, value: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.0, value as i64) };
    }

    pub fn bytes(&self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        // SAFETY: the context is live, and the server copies exactly these bytes.
        unsafe { api!(RedisModule_ReplyWithStringBuffer)(self.0, value.as_ptr().cast(), value.len()) };
    }

    pub fn bytes_or_null(&self, value: Option<impl AsRef<[u8]>>) {
        value.map_or_else(|| self.null(), |value| self.bytes(value));
    }

    /// Starts an array. Its items must follow.
    pub fn array(&self, len: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.0, len as c_long) };
    }

    pub fn array_of(&self, items: impl Iterator<Item = impl AsRef<[u8]>> + Clone) {
        self.array(items.clone().count());
        items.for_each(|item| self.bytes(item));
    }

    /// Starts a map. Its fields must follow.
    pub fn map(&self, len: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithMap)(self.0, len as c_long) };
    }

    /// Writes the name of a map's field. Its value must follow.
    pub fn field(&self, name: &str) -> &Self {
        self.bytes(name);
        self
    }
}
