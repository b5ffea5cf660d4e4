//! `malloc` for the musl builds, for Rust and the C libraries alike.
//!
//! musl's own gives memory back to the kernel at once, hundreds of times in a short run, and under proot each such
//! call is dear. musl lets a program replace it by defining these five functions.

use dlmalloc::Dlmalloc;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A child of `fork` may find it locked, so nothing may allocate in a `pre_exec`.
static HEAP: Mutex<Dlmalloc> = Mutex::new(Dlmalloc::new());

fn heap() -> MutexGuard<'static, Dlmalloc> {
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

fn or_out_of_memory(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        // SAFETY: each thread has an `errno` for as long as it runs.
        unsafe { *libc::__errno_location() = libc::ENOMEM };
    }
    memory
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    // SAFETY: any size may be asked for.
    or_out_of_memory(unsafe { heap().c_malloc(size) })
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
    // SAFETY: any size may be asked for, and one that overflows is refused.
    or_out_of_memory(unsafe { heap().calloc(count.saturating_mul(size), 1) })
}

/// musl's `posix_memalign` and `memalign` call this.
#[unsafe(no_mangle)]
unsafe extern "C" fn aligned_alloc(alignment: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller gives a power of two.
    or_out_of_memory(unsafe { heap().c_memalign(alignment, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(memory: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the caller gives null, or what one of these functions gave it.
    or_out_of_memory(unsafe { heap().c_realloc(memory, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(memory: *mut u8) {
    // SAFETY: as for `realloc`, and `errno` as above.
    unsafe {
        // Callers read `errno` after freeing, and a wait for the lock can set it.
        let errno = *libc::__errno_location();
        heap().c_free(memory);
        *libc::__errno_location() = errno;
    }
}
