use std::ffi::{CStr, c_char, c_int, c_longlong, c_void};
use std::ptr;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleString};

use super::{Context, LoadError, OK, check_status};

/// A number or a Boolean that CONFIG GET and CONFIG SET reach as `acor.<name>`.
pub struct Setting {
    pub name: &'static CStr,
    value: AtomicI64,
    /// `None` for a Boolean.
    range: Option<(i64, i64)>,
    flags: u32,
}

impl Setting {
    /// At least 1.
    pub const fn count(name: &'static CStr, default: usize) -> Self {
        let (value, range) = (AtomicI64::new(default as i64), Some((1, i64::MAX)));
        Self { name, value, range, flags: raw::REDISMODULE_CONFIG_DEFAULT }
    }

    /// Takes units, such as `64mb`.
    pub const fn bytes(name: &'static CStr, default: usize) -> Self {
        Self { flags: raw::REDISMODULE_CONFIG_MEMORY, ..Self::count(name, default) }
    }

    /// `no` by default.
    pub const fn boolean(name: &'static CStr) -> Self {
        Self { range: None, ..Self::count(name, 0) }
    }

    pub const fn with_range(self, min: i64, max: i64) -> Self {
        Self { range: Some((min, max)), ..self }
    }

    /// Can be set only when the module is loaded.
    pub const fn immutable(self) -> Self {
        Self { flags: self.flags | raw::REDISMODULE_CONFIG_IMMUTABLE, ..self }
    }

    #[inline]
    pub fn get(&self) -> usize {
        self.value.load(Relaxed) as usize
    }
}

unsafe extern "C" fn get_number(_: *const c_char, value: *mut c_void) -> c_longlong {
    // SAFETY: this is the address of a static setting's value.
    unsafe { &*value.cast::<AtomicI64>() }.load(Relaxed)
}

unsafe extern "C" fn get_boolean(name: *const c_char, value: *mut c_void) -> c_int {
    // SAFETY: the arguments are the same.
    unsafe { get_number(name, value) as c_int }
}

unsafe extern "C" fn set_value<T: Into<i64>>(
    _: *const c_char,
    new: T,
    value: *mut c_void,
    _: *mut *mut RedisModuleString,
) -> c_int {
    // SAFETY: this is the address of a static setting's value.
    unsafe { &*value.cast::<AtomicI64>() }.store(new.into(), Relaxed);
    OK
}

impl Context {
    pub fn register_settings(&self, settings: &[&'static Setting]) -> Result<(), LoadError> {
        for &&Setting { name, ref value, range, flags } in settings {
            let (default, value) = (value.load(Relaxed), ptr::from_ref(value).cast_mut().cast());
            // SAFETY: the context is live, the name ends in NUL, and the value is static.
            let status = unsafe {
                if let Some((min, max)) = range {
                    let register = api!(RedisModule_RegisterNumericConfig);
                    register(
                        self.raw,
                        name.as_ptr(),
                        default,
                        flags,
                        min,
                        max,
                        Some(get_number),
                        Some(set_value),
                        None,
                        value,
                    )
                } else {
                    let register = api!(RedisModule_RegisterBoolConfig);
                    register(
                        self.raw,
                        name.as_ptr(),
                        default as c_int,
                        flags,
                        Some(get_boolean),
                        Some(set_value),
                        None,
                        value,
                    )
                }
            };
            check_status(status, format_args!("the setting {name:?}"))?;
        }
        // SAFETY: the context is live.
        check_status(unsafe { api!(RedisModule_LoadConfigs)(self.raw) }, "the value of an acor.* setting")
    }
}
