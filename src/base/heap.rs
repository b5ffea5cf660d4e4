//! A way round a fault of proot 5.1.0, which Debian ships.
//!
//! That proot imitates `brk` inside 16 MB, and refuses a path that lies there past the heap's end. For a
//! thread that glibc starts, it goes by where the end was at the time, so calls fail at random with
//! "Bad address" once the heap has grown.

/// Takes all of that room at once, and never gives it back. Only pages that get used cost memory.
/// Call it before any thread starts.
pub(crate) fn reserve() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: it only sets a number in the allocator.
        unsafe { libc::mallopt(libc::M_TOP_PAD, 17 << 20) };
        // More than the first heap holds, in pieces too small to be mapped apart from it.
        drop(std::hint::black_box([(); 3].map(|()| Vec::<u8>::with_capacity(100 << 10))));
    }
}
