//! Blocks a client while a worker runs its command.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use redis_module::raw::{self, RedisModuleBlockedClient, RedisModuleCtx};

use super::arguments::Strings;
use super::main_thread::run_with_context;
use super::{
    Arguments, Context, MainThread, MainThreadCell, Panic, Reply, UnsharedStrings, catch_panic, catch_panic_or_default,
    run_on_main_thread,
};

/// By the address of their handle, which is all that the server passes when one disconnects.
static DISCONNECT_FLAGS: MainThreadCell<BTreeMap<usize, Arc<AtomicBool>>> = MainThreadCell::new(BTreeMap::new());

/// What must return to the main thread when the client is unblocked.
struct HeldState {
    handle: *mut RedisModuleBlockedClient,
    arguments: Strings,
    free_arguments: Box<dyn FnOnce(UnsharedStrings) + Send>,
}

/// A blocked client. Dropping this sends what was written to [`reply`](Self::reply), and unblocks it.
pub struct BlockedClient {
    held: ManuallyDrop<Box<HeldState>>,
    /// Collects the reply away from the main thread.
    context: *mut RedisModuleCtx,
    db: i32,
    is_disconnected: Arc<AtomicBool>,
}

// SAFETY: the handle and the context are made for use on one other thread. The strings are only read there, and are
// dropped by `release` on the main thread.
unsafe impl Send for BlockedClient {}

/// Lends a worker's data to the main thread while the worker waits.
struct Lent<T>(T);

// SAFETY: only one of the two threads runs at a time.
unsafe impl<T> Send for Lent<T> {}

impl Context {
    pub fn can_block(&self) -> bool {
        // Blocked clients are not served during an asynchronous load.
        let must_run_inline = raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
            | raw::REDISMODULE_CTX_FLAGS_MULTI
            | raw::REDISMODULE_CTX_FLAGS_LUA
            | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING;
        let flags = self.flags();
        !flags.has_any(must_run_inline) && !flags.is_replay()
    }

    /// Blocks a client that [can block](Self::can_block), unless the server refuses. After the client is unblocked,
    /// `free_arguments` gets the large arguments on the main thread.
    pub fn block_client(
        &self,
        arguments: Arguments<'_>,
        free_arguments: impl FnOnce(UnsharedStrings) + Send + 'static,
    ) -> Option<BlockedClient> {
        // SAFETY: the context is live, and the handle stays so until it is unblocked.
        let (handle, context) = unsafe {
            let handle = api!(RedisModule_BlockClient)(self.raw, None, None, Some(release), 0);
            // Valkey does not block a subscribed client.
            if handle.is_null() {
                return None;
            }
            api!(RedisModule_SetDisconnectCallback)(handle, Some(on_disconnect));
            (handle, api!(RedisModule_GetThreadSafeContext)(handle))
        };
        let (main, is_disconnected) = (self.main_thread(), Arc::default());
        DISCONNECT_FLAGS.borrow_mut(main).insert(handle.addr(), Arc::clone(&is_disconnected));
        let held =
            HeldState { handle, arguments: Strings::hold(main, arguments), free_arguments: Box::new(free_arguments) };
        Some(BlockedClient { held: ManuallyDrop::new(Box::new(held)), context, db: self.db(), is_disconnected })
    }
}

impl BlockedClient {
    pub fn arguments(&self) -> Arguments<'_> {
        self.held.arguments.as_arguments()
    }

    pub fn reply(&self) -> Reply<'_> {
        // SAFETY: only this thread uses the context, which lives as long as `self`.
        unsafe { Reply::new(self.context) }
    }

    pub fn is_disconnected(&self) -> bool {
        self.is_disconnected.load(Relaxed)
    }

    /// Runs `work`, and adds its duration to the command's statistics.
    pub fn measure_time<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: the handle is live.
        unsafe { api!(RedisModule_BlockedClientMeasureTimeStart)(self.held.handle) };
        let result = work();
        // SAFETY: the handle is live.
        unsafe { api!(RedisModule_BlockedClientMeasureTimeEnd)(self.held.handle) };
        result
    }

    /// Runs `work` on the main thread in the client's database, and waits for it. It runs even if the client has
    /// disconnected. Only a worker may call this.
    pub fn call_on_main_thread<T: Send>(
        &self,
        work: impl FnOnce(&Context, Arguments<'_>) -> T + Send,
    ) -> Result<T, Panic> {
        type Task<'a> = Box<dyn FnOnce(&Context) + Send + 'a>;
        let (mut result, db, arguments) = (None, self.db, Lent(self.arguments()));
        let task: Task<'_> = Box::new(|context| {
            let arguments = arguments;
            result = Some(catch_panic(|| {
                context.select_db(db);
                work(context, arguments.0)
            }));
        });
        // SAFETY: this function returns only once `sender` is dropped, which is after `task` has run and been dropped.
        let task = unsafe { mem::transmute::<Task<'_>, Task<'static>>(task) };
        let (sender, receiver) = mpsc::channel::<()>();
        run_with_context(move |context| {
            task(context);
            drop(sender);
        });
        let _is_always_disconnected = receiver.recv();
        result.expect("the server runs every timer")
    }
}

impl Drop for BlockedClient {
    fn drop(&mut self) {
        // SAFETY: neither the context nor `held` is used again. The server passes the box to `release`.
        unsafe {
            api!(RedisModule_FreeThreadSafeContext)(self.context);
            let held = ManuallyDrop::take(&mut self.held);
            api!(RedisModule_UnblockClient)(held.handle, Box::into_raw(held).cast());
        }
    }
}

unsafe extern "C" fn release(_: *mut RedisModuleCtx, held: *mut c_void) {
    // SAFETY: the server calls this once, on the main thread, with the box from `drop`.
    let (main, held) = unsafe { (MainThread::new(), Box::from_raw(held.cast::<HeldState>())) };
    catch_panic_or_default(move || {
        let HeldState { handle, arguments, free_arguments } = *held;
        DISCONNECT_FLAGS.borrow_mut(main).remove(&handle.addr());
        // By the next iteration of the event loop, the client has released its references.
        let large = arguments.into_large();
        run_on_main_thread(move |main| free_arguments(large.into_unshared(main)));
    });
}

unsafe extern "C" fn on_disconnect(_: *mut RedisModuleCtx, handle: *mut RedisModuleBlockedClient) {
    // SAFETY: the server calls this on the main thread.
    let main = unsafe { MainThread::new() };
    catch_panic_or_default(|| {
        if let Some(is_disconnected) = DISCONNECT_FLAGS.borrow(main).get(&handle.addr()) {
            is_disconnected.store(true, Relaxed);
        }
    });
}
