//! A command's arguments, as COMMAND DOCS describes them.

use std::ffi::{CString, c_char, c_int};
use std::{mem, ptr};

use redis_module::raw::{self, RedisModuleCommandArg};

#[derive(Clone, Copy)]
pub struct Syntax {
    name: &'static str,
    kind: raw::RedisModuleCommandArgType,
    token: Option<&'static str>,
    flags: u32,
    parts: &'static [&'static [Syntax]],
}

impl Syntax {
    pub const KEY: Self = Self { kind: raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY, ..Self::text("key") };

    pub const fn text(name: &'static str) -> Self {
        let kind = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING;
        Self { name, kind, token: None, flags: 0, parts: &[] }
    }

    pub const fn integer(name: &'static str) -> Self {
        Self { kind: raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER, ..Self::text(name) }
    }

    pub const fn token(token: &'static str) -> Self {
        Self { kind: raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN, ..Self::text(token).after(token) }
    }

    pub const fn one_of(name: &'static str, parts: &'static [&'static [Self]]) -> Self {
        Self { kind: raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF, parts, ..Self::text(name) }
    }

    pub const fn sequence(name: &'static str, parts: &'static [&'static [Self]]) -> Self {
        Self { kind: raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK, parts, ..Self::text(name) }
    }

    pub const fn after(self, token: &'static str) -> Self {
        Self { token: Some(token), ..self }
    }

    pub const fn optional(self) -> Self {
        Self { flags: self.flags | raw::REDISMODULE_CMD_ARG_OPTIONAL, ..self }
    }

    /// A token that it already has is repeated with it.
    pub const fn repeated(self) -> Self {
        let token = if self.token.is_some() { raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN } else { 0 };
        Self { flags: self.flags | raw::REDISMODULE_CMD_ARG_MULTIPLE | token, ..self }
    }
}

/// Owns the C strings and arrays of one registration, until the server has copied them.
#[derive(Default)]
pub(super) struct Arena {
    strings: Vec<CString>,
    arrays: Vec<Vec<RedisModuleCommandArg>>,
}

impl Arena {
    pub fn add_string(&mut self, text: &str) -> *const c_char {
        self.strings.push(super::to_single_line(text));
        self.strings[self.strings.len() - 1].as_ptr()
    }

    /// Builds the zero-terminated array that the server reads.
    pub fn add_arguments(&mut self, syntax: &[&[Syntax]]) -> *mut RedisModuleCommandArg {
        // SAFETY: the struct is numbers and pointers, for which zeros are valid.
        let terminator: RedisModuleCommandArg = unsafe { mem::zeroed() };
        let describe = |argument: &Syntax| RedisModuleCommandArg {
            name: self.add_string(argument.name),
            type_: argument.kind,
            key_spec_index: if argument.kind == Syntax::KEY.kind { 0 } else { -1 },
            token: argument.token.map_or(ptr::null(), |token| self.add_string(token)),
            flags: argument.flags as c_int,
            subargs: if argument.parts.is_empty() { ptr::null_mut() } else { self.add_arguments(argument.parts) },
            ..terminator
        };
        let mut array: Vec<_> = syntax.iter().copied().flatten().map(describe).chain([terminator]).collect();
        let first = array.as_mut_ptr();
        self.arrays.push(array);
        first
    }
}
