//! The module's heap is outside the server's `used_memory`, so temporary allocations never cause an eviction. What is
//! stored is counted through [`Ballast`].

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ptr::{self, NonNull};

/// Larger allocations are mapped directly, so that freeing one returns it to the system at once. For smaller ones the
/// system calls and page faults would cost more than malloc's cache does.
const MIN_MAPPED_BYTES: usize = 1 << 20;
/// The smallest page size of any supported system, and so the alignment of a mapping.
const MIN_PAGE_BYTES: usize = 4096;
/// A ballast block this large is worth a system call to release its pages.
const MIN_RELEASED_BYTES: usize = 128 << 10;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

fn is_mapped(size: usize, layout: Layout) -> bool {
    size >= MIN_MAPPED_BYTES && layout.align() <= MIN_PAGE_BYTES
}

fn check_mapping(address: *mut c_void) -> *mut u8 {
    if address == libc::MAP_FAILED { ptr::null_mut() } else { address.cast() }
}

// SAFETY: the layout alone decides whether an allocation is a mapping, so each is freed in the way that it was made.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are those that both functions need.
        unsafe { if is_mapped(layout.size(), layout) { self.alloc_zeroed(layout) } else { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: a new anonymous mapping overlaps nothing, and is filled with zeros.
        unsafe {
            match is_mapped(layout.size(), layout) {
                true => check_mapping(libc::mmap(ptr::null_mut(), layout.size(), protection, flags, -1, 0)),
                false => System.alloc_zeroed(layout),
            }
        }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: `address` was allocated with `layout`.
        unsafe {
            match is_mapped(layout.size(), layout) {
                true => _ = libc::munmap(address.cast(), layout.size()),
                false => System.dealloc(address, layout),
            }
        }
    }

    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `address` was allocated with `layout`, and the caller guarantees that `size` is valid for it.
        unsafe {
            match (is_mapped(layout.size(), layout), is_mapped(size, layout)) {
                (false, false) => System.realloc(address, layout, size),
                #[cfg(target_os = "linux")]
                (true, true) => check_mapping(libc::mremap(address.cast(), layout.size(), size, libc::MREMAP_MAYMOVE)),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(address, moved, size.min(layout.size()));
                        self.dealloc(address, layout);
                    }
                    moved
                }
            }
        }
    }
}

/// The memory that an allocation of `bytes` uses. malloc adds one word and rounds up to two.
pub fn get_allocation_size(bytes: usize) -> usize {
    match bytes {
        0 => 0,
        MIN_MAPPED_BYTES.. => bytes.next_multiple_of(MIN_PAGE_BYTES),
        _ => (bytes + size_of::<usize>()).next_multiple_of(2 * size_of::<usize>()),
    }
}

/// A block from the server's allocator that is never written. It adds to `used_memory`, and takes no physical memory.
pub struct Ballast(NonNull<c_void>);

// SAFETY: the server's allocator frees on any thread.
unsafe impl Send for Ballast {}

impl Ballast {
    pub fn allocate(bytes: usize) -> Option<Self> {
        // SAFETY: the block is ours, and the pages that are released lie wholly inside it.
        unsafe {
            let block = NonNull::new(api!(RedisModule_TryAlloc)(bytes))?;
            // The allocator may have reused pages that are still resident.
            if bytes >= MIN_RELEASED_BYTES {
                let page_bytes = libc::sysconf(libc::_SC_PAGESIZE) as usize;
                let offset = block.addr().get().next_multiple_of(page_bytes) - block.addr().get();
                let released_bytes = bytes.saturating_sub(offset) / page_bytes * page_bytes;
                libc::madvise(block.as_ptr().wrapping_byte_add(offset), released_bytes, libc::MADV_DONTNEED);
            }
            Some(Self(block))
        }
    }
}

impl Drop for Ballast {
    fn drop(&mut self) {
        // SAFETY: the block came from the server, and is freed once.
        unsafe { api!(RedisModule_Free)(self.0.as_ptr()) }
    }
}
