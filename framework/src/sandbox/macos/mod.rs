//! The macOS back end: `sandbox-exec` confines a command, and its session tells which processes are its own.

mod descendants;

use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};

pub use descendants::Descendants;

use super::protocol::{Confinement, Launch, NICEST, Network};
use super::seatbelt;

#[rustfmt::skip]
pub const SYSTEM_FOLDERS: &[&str] = &[
    "/usr", "/bin", "/sbin", "/nix/store", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app",
    "/opt/homebrew/bin", "/opt/homebrew/Cellar", "/opt/homebrew/include", "/opt/homebrew/lib", "/opt/homebrew/opt",
    "/opt/homebrew/share", "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select",
];
/// Nothing says when the shell ends, so the supervisor looks this often.
const EXIT_INTERVAL: Duration = Duration::from_millis(2);

/// Tries the real profile once: `sandbox-exec` may be missing, reject a rule, or already be confining this process.
pub fn availability() -> Result<u32, String> {
    static TRIED: LazyLock<Result<u32, String>> = LazyLock::new(|| {
        let read = SYSTEM_FOLDERS.iter().map(PathBuf::from).collect();
        let confinement = Confinement { abi: 1, read, network: Network::Open, ..Confinement::default() };
        match shell_command(Some(&confinement)).args(["-c", "true"]).current_dir("/").output() {
            Ok(output) if output.status.success() => Ok(confinement.abi),
            Ok(output) => Err(format!(
                "sandbox-exec failed ({}): {}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim()
            )),
            Err(error) => Err(format!("cannot run sandbox-exec: {error}")),
        }
    });
    TRIED.clone()
}

/// Why a command cannot be held to these hosts here, if that is so.
pub fn objection_to_hosts(hosts: &[String]) -> Option<&'static str> {
    let is_local = |host: &String| ["127.0.0.1:", "[::1]:", "localhost:"].iter().any(|start| host.starts_with(start));
    (!hosts.iter().all(is_local)).then_some("macOS can tell only this machine's ports from the rest of the network")
}

pub fn describe(_abi: u32) -> String {
    "sandbox-exec (a process that starts a session of its own escapes the limits on time, memory and processes)".into()
}

pub fn shell_command(confinement: Option<&Confinement>) -> Command {
    let Some(confinement) = confinement else { return Command::new("/bin/sh") };
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.args(seatbelt::arguments(confinement)).arg("/bin/sh");
    command
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// macOS lets no process adopt orphans.
pub fn become_supervisor() -> io::Result<()> {
    Ok(())
}

/// macOS has no signal for a parent's death.
pub fn end_with_this_thread(_: &mut Command, _: Signal) {}

pub struct Shell {
    pub pid: Pid,
}

impl Shell {
    /// The confinement is already part of a command from [`shell_command`].
    pub fn spawn(mut command: Command, launch: &Launch) -> Result<Self> {
        let pid = Pid::from_child(&command.spawn()?);
        if launch.gives_way {
            let _ = rustix::process::setpriority_process(Some(pid), NICEST);
        }
        Ok(Self { pid })
    }

    /// Whether `control` can be read.
    pub fn wait_for(&mut self, control: BorrowedFd, patience: Duration) -> Result<bool> {
        let mut polled = [PollFd::new(&control, PollFlags::IN)];
        let patience = Timespec::try_from(patience.min(EXIT_INTERVAL))?;
        Ok(rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))? > 0)
    }
}
