//! Registers a command table, with what COMMAND DOCS, ACLs and cluster routing need.

use std::ffi::c_int;
use std::{fmt, mem, slice};

use redis_module::raw;

use super::syntax::Arena;
use super::{Arguments, Context, LoadError, OK, Syntax, catch_panic, catch_panic_or_default, check_status};

const READ_KEY_FLAGS: u32 = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS;
const WRITE_KEY_FLAGS: u32 = raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_UPDATE;

pub trait CommandTable {
    /// Displays as an error reply.
    type Error: fmt::Display + 'static;
    const COMMANDS: &'static [Command<Self::Error>];
}

/// A command whose first argument is a key.
pub struct Command<E> {
    pub name: &'static str,
    /// The release that added it.
    pub since: &'static str,
    pub summary: &'static str,
    pub complexity: &'static str,
    pub access: Access,
    /// Counts the command's name. Negative means at least that many.
    pub arity: c_int,
    pub keys: Keys,
    /// The arguments after the key.
    pub syntax: &'static [&'static [Syntax]],
    pub run: fn(&Context, Arguments<'_>) -> Result<(), E>,
}

#[derive(Clone, Copy)]
pub enum Keys {
    First,
    /// The first, and further ones to read, at the indexes that the function returns. It may run on an I/O thread.
    Variable(fn(Arguments<'_>) -> Vec<usize>),
}

#[derive(Clone, Copy)]
pub enum Access {
    FastRead,
    Read,
    /// A write that the server refuses at `maxmemory`.
    WriteDenyOom,
    Write,
}

unsafe extern "C" fn run_command<T: CommandTable, const INDEX: usize>(
    raw: *mut raw::RedisModuleCtx,
    strings: *mut *mut raw::RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: the server passes `count` strings, which live until this returns.
    let (command, strings) = (&T::COMMANDS[INDEX], unsafe { slice::from_raw_parts(strings, count as usize) });
    let arguments = Arguments(&strings[1..]);
    // SAFETY: the context is live, and reporting key positions touches nothing else.
    unsafe {
        if let Keys::Variable(find_keys) = command.keys
            && api!(RedisModule_IsKeysPositionRequest)(raw) != 0
        {
            let further_keys = catch_panic_or_default(|| find_keys(arguments));
            for index in (strings.len() > 1).then_some(0).into_iter().chain(further_keys) {
                api!(RedisModule_KeyAtPosWithFlags)(raw, index as c_int + 1, READ_KEY_FLAGS as c_int);
            }
            return OK;
        }
    }
    // SAFETY: the context is live, and commands run on the main thread.
    let context = unsafe { Context::new(raw) };
    context.reply().report_failure(catch_panic(|| (command.run)(&context, arguments)));
    OK
}

impl Context {
    pub fn register_commands<T: CommandTable>(&self) -> Result<(), LoadError> {
        // The server does not tell a handler which command it is, so each needs a function of its own.
        macro_rules! list_handlers {
            ($($index:literal)*) => { [$(Some(run_command::<T, $index> as _)),*] };
        }
        let handlers: [raw::RedisModuleCmdFunc; _] =
            list_handlers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
        assert_eq!(handlers.len(), T::COMMANDS.len(), "each command needs one handler");
        // SAFETY: the context is live, and the name ends in NUL.
        let has_own_category =
            unsafe { { raw::RedisModule_AddACLCategory }.is_some_and(|add| add(self.raw, c"acor".as_ptr()) == OK) };
        let mut commands = T::COMMANDS.iter().zip(handlers);
        commands.try_for_each(|(command, handler)| self.register_command(command, handler, has_own_category))
    }

    fn register_command<E>(
        &self,
        command: &Command<E>,
        handler: raw::RedisModuleCmdFunc,
        has_own_category: bool,
    ) -> Result<(), LoadError> {
        let (flags, categories, key_flags) = match command.access {
            Access::FastRead => ("readonly fast", "read fast", READ_KEY_FLAGS),
            Access::Read => ("readonly", "read slow", READ_KEY_FLAGS),
            Access::WriteDenyOom => ("write deny-oom", "write slow", WRITE_KEY_FLAGS),
            Access::Write => ("write", "write slow", WRITE_KEY_FLAGS),
        };
        // An incomplete key specification makes the server ask the handler.
        let (flags, key_flags) = match command.keys {
            Keys::First => (flags.into(), key_flags),
            Keys::Variable(_) => (format!("{flags} getkeys-api"), key_flags | raw::REDISMODULE_CMD_KEY_INCOMPLETE),
        };
        let categories = if has_own_category { format!("acor {categories}") } else { categories.into() };
        let mut arena = Arena::default();
        let [name, flags, categories] =
            [command.name.to_ascii_lowercase(), flags, categories].map(|text| arena.add_string(&text));
        let version = raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
        };
        // SAFETY: the context is live, zeros are valid in these structs and end their arrays, and the server copies all
        // that they point to before it returns.
        unsafe {
            let mut key_specs: [raw::RedisModuleCommandKeySpec; 2] = mem::zeroed();
            key_specs[0].flags = key_flags.into();
            key_specs[0].begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
            key_specs[0].bs.index.pos = 1;
            key_specs[0].find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
            key_specs[0].fk.range.keystep = 1;
            let info = raw::RedisModuleCommandInfo {
                version: &version,
                summary: arena.add_string(command.summary),
                complexity: arena.add_string(command.complexity),
                since: arena.add_string(command.since),
                arity: command.arity,
                key_specs: key_specs.as_mut_ptr(),
                args: arena.add_arguments(&[&[&[Syntax::KEY][..]], command.syntax].concat()),
                ..mem::zeroed()
            };
            check_status(api!(RedisModule_CreateCommand)(self.raw, name, handler, flags, 1, 1, 1), command.name)?;
            let handle = api!(RedisModule_GetCommand)(self.raw, name);
            check_status(api!(RedisModule_SetCommandInfo)(handle, &info), command.name)?;
            // Redis 7.2 has the standard categories but none for modules, and 7.0 has neither.
            match raw::RedisModule_SetCommandACLCategories {
                Some(set_categories) => check_status(set_categories(handle, categories), command.name),
                None => Ok(()),
            }
        }
    }
}
