//! The back end for a platform with no sandbox. Time-outs and the limits on output and file size still hold.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, WaitOptions};

use super::protocol::Confinement;

/// Nothing says when the shell ends, so the supervisor looks this often.
const EXIT_INTERVAL: Duration = Duration::from_millis(2);

pub fn availability() -> Result<u32, String> {
    Err("it needs Linux".to_owned())
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn become_supervisor() -> io::Result<()> {
    Ok(())
}

pub fn end_with_this_thread(_: &mut Command, _: Signal) {}

pub struct Shell {
    pub pid: Pid,
}

impl Shell {
    pub fn spawn(mut command: Command, confinement: Option<&Confinement>) -> Result<Self> {
        anyhow::ensure!(confinement.is_none(), "this platform cannot confine a command");
        Ok(Self { pid: Pid::from_child(&command.spawn()?) })
    }

    pub fn wait_for(&self, control: BorrowedFd, patience: Duration) -> Result<bool> {
        let mut polled = [PollFd::new(&control, PollFlags::IN)];
        let patience = Timespec::try_from(patience.min(EXIT_INTERVAL))?;
        Ok(rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))? > 0)
    }
}

/// Only the shell's process group is within reach.
#[derive(Default)]
pub struct Descendants {}

impl Descendants {
    pub fn measure(&mut self) -> (usize, u64) {
        (0, 0)
    }

    pub fn kill_all(&mut self, shell: Pid) {
        let _ = rustix::process::kill_process_group(shell, Signal::KILL);
        let _ = rustix::process::waitpid(Some(shell), WaitOptions::empty());
    }
}
