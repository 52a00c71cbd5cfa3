//! A native data type. A key's value is one reference to an `Arc<T>`.

use std::any::TypeId;
use std::ffi::{CStr, c_int, c_void};
use std::sync::{Arc, OnceLock};
use std::{fmt, mem, ptr, slice};

use redis_module::raw::{self, RedisModuleIO, RedisModuleKeyOptCtx, RedisModuleString};

use super::arguments::{Strings, get_bytes};
use super::{
    Arguments, Context, FAILED, Flags, LoadError, MainThread, OK, catch_panic, catch_panic_or_default, check_status,
    log_warning,
};

/// The server's handle on the type, as an address, and the Rust type of its values.
static REGISTERED: OnceLock<(usize, TypeId)> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct KeyName<'a> {
    pub db: i32,
    pub name: &'a [u8],
}

/// The key holds a value of another type.
pub struct WrongType;

/// The server's callbacks for one type. Saving and rewriting may run in a forked child.
pub trait DataType {
    type Value: Send + Sync + 'static;
    type Error: fmt::Display;
    const NAME: &CStr;
    const ENCODING_VERSION: u32;

    fn load(main: MainThread, io: &Io, version: u32, key: Option<KeyName<'_>>)
    -> Result<Arc<Self::Value>, Self::Error>;
    fn save(main: MainThread, io: &Io, value: &Self::Value);
    fn rewrite_aof(main: MainThread, io: &Io, key: &[u8], value: &Self::Value);
    fn copy(main: MainThread, value: &Self::Value, destination: KeyName<'_>) -> Arc<Self::Value>;
    /// The value leaves `key`. After RENAME and MOVE it lives on.
    fn unlink(main: MainThread, key: KeyName<'_>);
    fn get_memory_usage(main: MainThread, value: &Self::Value) -> usize;
    fn get_digest(main: MainThread, value: &Self::Value) -> Vec<u8>;
}

fn get_handle<T: 'static>() -> *mut raw::RedisModuleType {
    let &(address, type_id) = REGISTERED.get().expect("the type is registered when the module loads");
    assert_eq!(type_id, TypeId::of::<T>(), "another value type is registered");
    ptr::with_exposed_provenance_mut(address)
}

fn into_raw<T>(value: Arc<T>) -> *mut c_void {
    Arc::into_raw(value).cast_mut().cast()
}

impl Context {
    pub fn register_data_type<T: DataType>(&self) -> Result<(), LoadError> {
        // SAFETY: the context is live, zeros are absent callbacks, and the server copies the table.
        let handle = unsafe {
            let mut methods = raw::RedisModuleTypeMethods {
                version: 4,
                rdb_load: Some(load::<T>),
                rdb_save: Some(save::<T>),
                aof_rewrite: Some(rewrite_aof::<T>),
                mem_usage: Some(get_memory_usage::<T>),
                digest: Some(add_digest::<T>),
                free: Some(free::<T>),
                free_effort: Some(get_free_effort::<T>),
                unlink2: Some(unlink::<T>),
                copy2: Some(copy::<T>),
                ..mem::zeroed()
            };
            api!(RedisModule_CreateDataType)(self.raw, T::NAME.as_ptr(), T::ENCODING_VERSION as c_int, &mut methods)
        };
        let is_registered =
            !handle.is_null() && REGISTERED.set((handle.expose_provenance(), TypeId::of::<T::Value>())).is_ok();
        check_status(if is_registered { OK } else { FAILED }, format_args!("the type {:?}", T::NAME))
    }

    /// The value at the key that argument `index` names.
    pub fn open_key<T: 'static>(&self, arguments: Arguments<'_>, index: usize) -> Result<Option<Arc<T>>, WrongType> {
        // SAFETY: the context and the name are live. A value of the registered type is an `Arc<T>` that the key owns.
        unsafe {
            let key = api!(RedisModule_OpenKey)(self.raw, arguments.0[index], raw::REDISMODULE_READ as c_int);
            if key.is_null() {
                return Ok(None);
            }
            let value = (api!(RedisModule_ModuleTypeGetType)(key) == get_handle::<T>()).then(|| {
                let value = api!(RedisModule_ModuleTypeGetValue)(key).cast::<T>();
                Arc::increment_strong_count(value);
                Arc::from_raw(value)
            });
            api!(RedisModule_CloseKey)(key);
            value.map(Some).ok_or(WrongType)
        }
    }

    /// Stores `value` at the command's key.
    pub fn set_key<T: 'static>(&self, arguments: Arguments<'_>, value: Arc<T>) {
        // SAFETY: the context and the name are live, a key opened for writing is never null, and it takes the `Arc`.
        unsafe {
            let key = api!(RedisModule_OpenKey)(self.raw, arguments.0[0], raw::REDISMODULE_WRITE as c_int);
            api!(RedisModule_ModuleTypeSetValue)(key, get_handle::<T>(), into_raw(value));
            api!(RedisModule_CloseKey)(key);
        }
    }
}

/// An RDB file, a DUMP payload or an AOF, for the duration of one callback.
pub struct Io(*mut RedisModuleIO);

impl Io {
    pub fn write(&self, bytes: &[u8]) {
        // SAFETY: the handle is live, and the server copies exactly these bytes.
        unsafe { api!(RedisModule_SaveStringBuffer)(self.0, bytes.as_ptr().cast(), bytes.len()) }
    }

    /// `None` if the data is truncated.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the handle is live. The server returns null, or `len` bytes that are ours to free.
        unsafe {
            let start = ptr::NonNull::new(api!(RedisModule_LoadStringBuffer)(self.0, &mut len))?.as_ptr();
            let bytes = slice::from_raw_parts(start.cast::<u8>(), len).to_vec();
            api!(RedisModule_Free)(start.cast());
            Some(bytes)
        }
    }

    pub fn emit_command<'a>(&self, command: &CStr, arguments: impl IntoIterator<Item = &'a [u8]>) {
        let strings = Strings::copy(arguments);
        let Arguments(strings) = strings.as_arguments();
        // SAFETY: the handle and the strings are live, and "v" takes an array of strings and its length.
        unsafe { api!(RedisModule_EmitAOF)(self.0, command.as_ptr(), c"v".as_ptr(), strings.as_ptr(), strings.len()) }
    }
}

// The server calls each of the following with live handles and a live value of the type. All but `free` run on the
// main thread or in a forked child.

unsafe extern "C" fn load<T: DataType>(io: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    // SAFETY: see above. The key has no name if another module is loading from a string.
    catch_panic_or_default(|| unsafe {
        let name = api!(RedisModule_GetKeyNameFromIO)(io);
        let key = (!name.is_null()).then(|| KeyName { db: api!(RedisModule_GetDbIdFromIO)(io), name: get_bytes(name) });
        T::load(MainThread::new(), &Io(io), version as u32, key)
            .inspect_err(|error| log_warning(format_args!("cannot load a value: {error}")))
            .map_or(ptr::null_mut(), into_raw)
    })
}

/// A partly written file must not replace a complete one, so a child that panics aborts.
fn write_or_abort(main: MainThread, write: impl FnOnce()) {
    if catch_panic(write).is_err() && Flags::of_server(main).has_any(raw::REDISMODULE_CTX_FLAGS_IS_CHILD) {
        std::process::abort();
    }
}

unsafe extern "C" fn save<T: DataType>(io: *mut RedisModuleIO, value: *mut c_void) {
    // SAFETY: see above.
    let (main, value) = unsafe { (MainThread::new(), &*value.cast()) };
    write_or_abort(main, || T::save(main, &Io(io), value));
}

unsafe extern "C" fn rewrite_aof<T: DataType>(io: *mut RedisModuleIO, key: *mut RedisModuleString, value: *mut c_void) {
    // SAFETY: see above.
    let (main, key, value) = unsafe { (MainThread::new(), get_bytes(key), &*value.cast()) };
    write_or_abort(main, || T::rewrite_aof(main, &Io(io), key, value));
}

unsafe extern "C" fn get_memory_usage<T: DataType>(value: *const c_void) -> usize {
    // SAFETY: see above.
    catch_panic_or_default(|| unsafe { T::get_memory_usage(MainThread::new(), &*value.cast()) })
}

unsafe extern "C" fn add_digest<T: DataType>(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: see above.
    catch_panic_or_default(|| unsafe {
        let bytes = T::get_digest(MainThread::new(), &*value.cast());
        api!(RedisModule_DigestAddStringBuffer)(digest, bytes.as_ptr().cast(), bytes.len());
        api!(RedisModule_DigestEndSequence)(digest);
    });
}

unsafe extern "C" fn free<T: DataType>(value: *mut c_void) {
    // SAFETY: the server gives up the key's reference, once.
    catch_panic_or_default(|| drop(unsafe { Arc::from_raw(value.cast::<T::Value>()) }));
}

/// In pages. The server frees in the background above 64, and takes zero to mean always.
unsafe extern "C" fn get_free_effort<T: DataType>(_: *mut RedisModuleString, value: *const c_void) -> usize {
    // SAFETY: see above.
    1 + unsafe { get_memory_usage::<T>(value) } / 4096
}

unsafe extern "C" fn unlink<T: DataType>(key: *mut RedisModuleKeyOptCtx, _: *const c_void) {
    // SAFETY: see above.
    catch_panic_or_default(|| unsafe {
        let name = get_bytes(api!(RedisModule_GetKeyNameFromOptCtx)(key));
        T::unlink(MainThread::new(), KeyName { db: api!(RedisModule_GetDbIdFromOptCtx)(key), name });
    });
}

unsafe extern "C" fn copy<T: DataType>(keys: *mut RedisModuleKeyOptCtx, value: *const c_void) -> *mut c_void {
    // SAFETY: see above.
    catch_panic_or_default(|| unsafe {
        let name = get_bytes(api!(RedisModule_GetToKeyNameFromOptCtx)(keys));
        let destination = KeyName { db: api!(RedisModule_GetToDbIdFromOptCtx)(keys), name };
        into_raw(T::copy(MainThread::new(), &*value.cast(), destination))
    })
}
