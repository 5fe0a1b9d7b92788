//! The Linux back end: Landlock for files and signals, and seccomp for what that leaves open.

mod broker;
mod call;
mod clock;
mod descendants;
mod filter;
mod hosts;
mod rules;
mod shell;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use rustix::process::Signal;

pub use descendants::Descendants;
pub use shell::Shell;

use super::protocol::{Confinement, Network};

#[rustfmt::skip]
pub const SYSTEM_FOLDERS: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/snap",
    "/proc", "/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm",
];
/// Later versions add nothing that the system call filter does not already cover.
const NEWEST_ABI_USED: u32 = 6;
/// Lets the fallbacks for older kernels be tested on a new one.
const ABI_OVERRIDE: &str = "POLICY_MANAGER_LANDLOCK_ABI";

/// The version of Landlock on offer, or why there is no sandbox on this machine.
pub fn availability() -> Result<u32, String> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) };
    let cap = std::env::var(ABI_OVERRIDE).ok().and_then(|cap| cap.parse().ok()).unwrap_or(NEWEST_ABI_USED);
    match u32::try_from(version).unwrap_or(0).min(cap.clamp(1, NEWEST_ABI_USED)) {
        0 => {
            Err("this kernel does not offer Landlock (it needs Linux 5.13 or later, with Landlock enabled)".to_owned())
        }
        _ if filter::ARCHITECTURE.is_none() => Err("it needs an x86-64 or arm64 processor".to_owned()),
        abi => Ok(abi),
    }
}

/// Why a command cannot be held to some hosts here, if that is so.
pub fn objection_to_hosts(_hosts: &[String]) -> Option<&'static str> {
    fn is_brokered() -> bool {
        let install = || filter::Filter::new(NEWEST_ABI_USED, &Network::Closed).install();
        rustix::thread::set_no_new_privs(true).is_ok() && install().is_ok_and(|listener| listener.is_some())
    }
    // A filter stays with its thread, which ends at once.
    static CAN_BROKER: LazyLock<bool> = LazyLock::new(|| std::thread::spawn(is_brokered).join().unwrap_or(false));
    (!*CAN_BROKER).then_some("this container already intercepts system calls, so connections cannot be checked")
}

pub fn describe(abi: u32) -> String {
    format!("Landlock version {abi} and seccomp")
}

/// [`Shell::spawn`] confines it.
pub fn shell_command(_: Option<&Confinement>) -> Command {
    Command::new("/bin/sh")
}

/// This path still leads to the running program after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    Ok(PathBuf::from("/proc/self/exe"))
}

/// The child gets `signal` when the thread that spawns it ends.
pub fn end_with_this_thread(command: &mut Command, signal: Signal) {
    // SAFETY: one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(rustix::process::set_parent_process_death_signal(Some(signal))?)) };
}

/// Makes this process the one that inherits its commands' orphans.
pub fn become_supervisor() -> io::Result<()> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    // Under another name, `pkill policy-manager` leaves it to clean up.
    rustix::thread::set_name(c"pm-supervisor")?;
    // Should the machine run out of memory first, the kernel picks a game and not the service.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    Ok(())
}
