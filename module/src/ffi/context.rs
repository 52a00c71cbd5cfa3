use std::ffi::{CStr, c_int};
use std::ptr;

use redis_module::raw;

use super::arguments::Strings;
use super::{Arguments, MainThread, OK, Reply};

/// The main thread's handle on the server, for one command or callback.
pub struct Context {
    pub(super) raw: *mut raw::RedisModuleCtx,
}

/// The state of the server, and the origin of a command.
#[derive(Clone, Copy)]
pub struct Flags(u32);

impl Flags {
    /// The flags that do not depend on a command.
    pub fn of_server(_: MainThread) -> Self {
        // SAFETY: the context may be null.
        Self(unsafe { api!(RedisModule_GetContextFlags)(ptr::null_mut()) } as u32)
    }

    pub fn is_primary(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_MASTER)
    }

    pub fn is_read_only(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_READONLY)
    }

    pub fn is_cluster(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_CLUSTER)
    }

    pub fn is_loading(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_LOADING | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING)
    }

    /// Whether the command comes from a primary or from the AOF, and so must not be refused.
    pub fn is_replay(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_REPLICATED | raw::REDISMODULE_CTX_FLAGS_LOADING)
    }

    /// Whether `maxmemory` is set and enforced, which on a replica it is not by default.
    pub fn has_memory_limit(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_MAXMEMORY)
    }

    pub fn has_eviction_policy(self) -> bool {
        self.has_any(raw::REDISMODULE_CTX_FLAGS_EVICT)
    }

    pub(super) fn has_any(self, flags: u32) -> bool {
        self.0 & flags != 0
    }
}

impl Context {
    /// # Safety
    /// `raw` must outlive this, and the caller must be on the main thread.
    pub(super) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self { raw }
    }

    pub fn main_thread(&self) -> MainThread {
        // SAFETY: a context is created on the main thread, and cannot leave it.
        unsafe { MainThread::new() }
    }

    pub fn reply(&self) -> Reply<'_> {
        // SAFETY: the context is live for as long as `self`, and is used only on this thread.
        unsafe { Reply::new(self.raw) }
    }

    pub fn flags(&self) -> Flags {
        // SAFETY: the context is live.
        Flags(unsafe { api!(RedisModule_GetContextFlags)(self.raw) } as u32)
    }

    pub fn db(&self) -> i32 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetSelectedDb)(self.raw) }
    }

    pub(super) fn select_db(&self, db: i32) {
        // SAFETY: the context is live.
        assert_eq!(unsafe { api!(RedisModule_SelectDb)(self.raw, db) }, OK, "database {db} does not exist");
    }

    /// Sends a command to the replicas and the AOF.
    pub fn replicate<'a>(&self, command: &CStr, arguments: impl IntoIterator<Item = &'a [u8]>) {
        let strings = Strings::copy(arguments);
        let Arguments(strings) = strings.as_arguments();
        // SAFETY: the context and the strings are live, and "v" takes an array of strings and its length.
        unsafe {
            api!(RedisModule_Replicate)(self.raw, command.as_ptr(), c"v".as_ptr(), strings.as_ptr(), strings.len())
        };
    }

    /// Tells WATCH, client tracking and keyspace listeners that the command's key has changed.
    pub fn signal_key_modified(&self, arguments: Arguments<'_>, event: &CStr) {
        // SAFETY: the context and the key's name are live.
        unsafe {
            api!(RedisModule_SignalModifiedKey)(self.raw, arguments.0[0]);
            api!(RedisModule_NotifyKeyspaceEvent)(
                self.raw,
                raw::REDISMODULE_NOTIFY_MODULE,
                event.as_ptr(),
                arguments.0[0],
            );
        }
    }

    /// Whether CLIENT PAUSE or FAILOVER forbids writes. Replicating one now would abort the server.
    pub fn are_writes_paused(&self) -> bool {
        // SAFETY: it takes no argument, and this is the main thread.
        unsafe { api!(RedisModule_AvoidReplicaTraffic)() != 0 }
    }

    /// Whether the command's key still belongs to this node of a cluster.
    pub fn serves_key(&self, arguments: Arguments<'_>) -> bool {
        // SAFETY: the context and the name are live, "s" takes one string, and the reply is freed once.
        unsafe {
            let reply = api!(RedisModule_Call)(self.raw, c"EXISTS".as_ptr(), c"Es".as_ptr(), arguments.0[0]);
            let is_served = api!(RedisModule_CallReplyType)(reply) == raw::REDISMODULE_REPLY_INTEGER as c_int;
            if !reply.is_null() {
                api!(RedisModule_FreeCallReply)(reply);
            }
            is_served
        }
    }

    /// Whether the client caches replies until the server invalidates them.
    pub fn is_client_tracking(&self) -> bool {
        // Asking about a script's client crashes Valkey 9.
        if !self.can_block() {
            return false;
        }
        // SAFETY: the context is live, zeros are a valid client info, and the server fills in its first version.
        unsafe {
            let mut info = raw::RedisModuleClientInfo { version: 1, ..std::mem::zeroed() };
            api!(RedisModule_GetClientInfoById)((&raw mut info).cast(), api!(RedisModule_GetClientId)(self.raw)) == OK
                && info.flags & u64::from(raw::REDISMODULE_CLIENTINFO_FLAG_TRACKING) != 0
        }
    }

    /// The memory that counts towards `maxmemory`, divided by it.
    pub fn get_used_memory_ratio(&self) -> f64 {
        // SAFETY: it takes no argument, and this is the main thread.
        unsafe { api!(RedisModule_GetUsedMemoryRatio)() }.into()
    }

    /// A field of INFO. This builds the whole section, so it is slow.
    pub fn get_info_field(&self, section: &CStr, field: &CStr) -> Option<String> {
        // SAFETY: the context is live, the names end in NUL, and the section is freed once, after its last use.
        unsafe {
            let info = api!(RedisModule_GetServerInfo)(self.raw, section.as_ptr());
            let value = api!(RedisModule_ServerInfoGetFieldC)(info, field.as_ptr());
            let value = (!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned());
            api!(RedisModule_FreeServerInfo)(self.raw, info);
            value
        }
    }
}
