/// SQLite and libgit2 use it too. A cycle's many small allocations cost less here than in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    policy_manager::main()
}
