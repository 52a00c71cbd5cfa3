//! Proof of being on the server's main thread, and ways to get there.

use std::cell::{Ref, RefCell, RefMut};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use redis_module::raw::RedisModuleCtx;

use super::{Context, catch_panic_or_default};

/// Creating a timer needs a context that outlives any command.
static DETACHED_CONTEXT: AtomicPtr<RedisModuleCtx> = AtomicPtr::new(ptr::null_mut());

/// Exists only on the main thread, or in a forked child.
#[derive(Clone, Copy)]
pub struct MainThread(PhantomData<*const ()>);

impl MainThread {
    /// # Safety
    /// The caller must be on the main thread, or in a forked child.
    pub(super) unsafe fn new() -> Self {
        Self(PhantomData)
    }
}

/// State that any thread may own, and only the main thread may borrow.
pub struct MainThreadCell<T>(RefCell<T>);

// SAFETY: a shared reference gives access only together with a `MainThread`, so to one thread.
unsafe impl<T: Send> Sync for MainThreadCell<T> {}

impl<T> MainThreadCell<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    pub fn borrow(&self, _: MainThread) -> Ref<'_, T> {
        self.0.borrow()
    }

    pub fn borrow_mut(&self, _: MainThread) -> RefMut<'_, T> {
        self.0.borrow_mut()
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

pub(super) fn initialize(context: &Context) {
    // SAFETY: the context is live, and the detached one is never freed.
    let detached = unsafe { api!(RedisModule_GetDetachedThreadSafeContext)(context.raw) };
    DETACHED_CONTEXT.store(detached, Ordering::Release);
}

/// Runs `work` on the main thread, in the next iteration of the event loop. Any thread may call this.
///
/// That can be during a slow script or a load, so `work` gets no access to the keyspace.
pub fn run_on_main_thread<F: FnOnce(MainThread) + Send + 'static>(work: F) {
    unsafe extern "C" fn run_once<F: FnOnce(MainThread)>(work: *mut c_void) {
        // SAFETY: the server calls this once, on the main thread, with the box below.
        catch_panic_or_default(|| unsafe { Box::from_raw(work.cast::<F>())(MainThread::new()) });
    }
    // SAFETY: this function of the server is thread-safe.
    unsafe { api!(RedisModule_EventLoopAddOneShot)(Some(run_once::<F>), Box::into_raw(Box::new(work)).cast()) };
}

/// Runs `work` on the main thread between commands, with a context that can write and propagate. It uses a timer,
/// because timers do not fire during a script or a load.
pub(super) fn run_with_context<F: FnOnce(&Context) + Send + 'static>(work: F) {
    unsafe extern "C" fn run_once<F: FnOnce(&Context)>(raw: *mut RedisModuleCtx, work: *mut c_void) {
        // SAFETY: the server calls this once, on the main thread, with a live context and the box below.
        catch_panic_or_default(|| unsafe { Box::from_raw(work.cast::<F>())(&Context::new(raw)) });
    }
    run_on_main_thread(|_| {
        let (context, work) = (DETACHED_CONTEXT.load(Ordering::Acquire), Box::into_raw(Box::new(work)));
        // SAFETY: this is the main thread, and the detached context is live.
        unsafe { api!(RedisModule_CreateTimer)(context, 0, Some(run_once::<F>), work.cast()) };
    });
}
