fn main() -> std::process::ExitCode {
    policy_manager::main()
}
