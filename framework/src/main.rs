/// On Linux, SQLite and libgit2 use it too. A cycle's many small allocations cost less here than in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Freed memory would otherwise stay for a second, and each passing copy of a large dump would add to the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    policy_manager::main()
}
