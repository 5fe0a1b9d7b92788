//! Finds, measures and ends the processes in a shell's session. One that calls `setsid` is out of reach.

use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use crate::sandbox::protocol::TimeUsed;

/// Above the most processes that macOS allows.
const MOST_PROCESSES: usize = 1 << 15;
/// A process that is stuck in the kernel must not hold up the next game for ever.
const KILL_ROUNDS: usize = 200;

#[derive(Default)]
pub struct Descendants {
    listing: Vec<libc::pid_t>,
}

impl Descendants {
    pub fn restart_clock(&mut self) {}

    /// Orphans are not ours to wait for, so their time would be missing.
    pub fn time_of_ended(&self) -> Option<TimeUsed> {
        None
    }

    pub fn time_used(&mut self) -> Option<TimeUsed> {
        None
    }

    /// How many there are, and the bytes of memory that they hold.
    pub fn measure(&mut self, shell: Pid) -> (usize, u64) {
        let found = self.list(shell);
        (found.len(), found.into_iter().filter_map(footprint).sum())
    }

    pub fn signal_all(&mut self, shell: Pid, signal: Signal) {
        for pid in self.list(shell) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    pub fn kill_all(&mut self, shell: Pid) {
        let _ = rustix::process::kill_process_group(shell, Signal::KILL);
        let _ = rustix::process::waitpid(Some(shell), WaitOptions::empty());
        for _ in 0..KILL_ROUNDS {
            let left = self.list(shell);
            if left.is_empty() {
                return;
            }
            for pid in left {
                let _ = rustix::process::kill_process(pid, Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn list(&mut self, shell: Pid) -> Vec<Pid> {
        self.listing.resize(MOST_PROCESSES, 0);
        let bytes = size_of_val(self.listing.as_slice()) as libc::c_int;
        // SAFETY: the call writes no more than `bytes`, which is the buffer's size.
        let count = unsafe { libc::proc_listallpids(self.listing.as_mut_ptr().cast(), bytes) };
        let all = self.listing.iter().take(count.try_into().unwrap_or(0));
        // SAFETY: the call touches no memory. rustix's own would panic on the kernel's session, which is zero.
        let in_session = all.filter(|&&pid| unsafe { libc::getsid(pid) } == shell.as_raw_pid());
        in_session.filter_map(|&pid| Pid::from_raw(pid)).collect()
    }
}

/// What Activity Monitor shows as a process's memory.
fn footprint(pid: Pid) -> Option<u64> {
    // SAFETY: the struct is plain integers.
    let mut usage: libc::rusage_info_v0 = unsafe { std::mem::zeroed() };
    // SAFETY: the flavour names this very struct.
    let result = unsafe { libc::proc_pid_rusage(pid.as_raw_pid(), libc::RUSAGE_INFO_V0, (&raw mut usage).cast()) };
    (result == 0).then_some(usage.ri_phys_footprint)
}
