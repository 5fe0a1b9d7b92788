//! Finds, measures and ends the processes below a supervisor. As a subreaper it inherits every orphan, so a process
//! cannot leave its tree, not even with `setsid`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::clock::{cpu_clock, cpu_of_ended_children, time_of};
use crate::sandbox::protocol::TimeUsed;

#[derive(Default)]
pub struct Descendants {
    /// Other people's processes, by id and inode, so that each is read once. None can ever become a descendant.
    strangers: HashSet<(i32, u64)>,
    /// The CPU seconds of this supervisor's earlier commands.
    cpu_before: f64,
    /// What the last search found, and each one's CPU clock just before it.
    latest: Vec<(i32, i32)>,
    clocks: Vec<(i32, Option<Duration>)>,
    /// Their memory, if that has been read since.
    memory: Option<u64>,
}

struct Status {
    parent: i32,
    group: i32,
    inode: u64,
}

impl Descendants {
    pub fn restart_clock(&mut self) {
        self.cpu_before = cpu_of_ended_children();
        self.latest.clear();
    }

    pub fn time_of_ended(&self) -> Option<TimeUsed> {
        Some(TimeUsed { on_cpu: cpu_of_ended_children() - self.cpu_before, waiting: 0.0 })
    }

    /// Of those that have ended, and those that still run.
    pub fn time_used(&mut self) -> Option<TimeUsed> {
        let add = |sum: TimeUsed, time: TimeUsed| TimeUsed {
            on_cpu: sum.on_cpu + time.on_cpu,
            waiting: sum.waiting + time.waiting,
        };
        // One that is too new to have been found yet is counted next time.
        let found = if self.latest.is_empty() { self.list() } else { self.latest.clone() };
        Some(found.into_iter().filter_map(|(pid, _)| time_of(pid)).fold(self.time_of_ended()?, add))
    }

    /// How many there are, and the bytes of memory that they hold. Mapped files are not counted: the kernel can drop them.
    pub fn measure(&mut self, _shell: Pid) -> (usize, u64) {
        let found = self.list();
        let resident = |pid: &i32| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            let held = status
                .lines()
                .filter(|line| ["RssAnon:", "RssShmem:", "VmSwap:"].iter().any(|name| line.starts_with(name)));
            held.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum::<u64>() << 10
        };
        (found.len(), *self.memory.get_or_insert_with(|| found.iter().map(|(pid, _)| resident(pid)).sum()))
    }

    pub fn signal_all(&mut self, _shell: Pid, signal: Signal) {
        for (pid, group) in self.search() {
            // To signal a whole group is atomic, so forking in a loop cannot outrun it. The command has a session of
            // its own, so its groups hold nobody else.
            let _ = Pid::from_raw(group).map(|group| rustix::process::kill_process_group(group, signal));
            let _ = Pid::from_raw(pid).map(|pid| rustix::process::kill_process(pid, signal));
        }
    }

    /// Returns once this process has no children left.
    pub fn kill_all(&mut self, shell: Pid) {
        let has_children = || loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                waited => return waited.is_ok(),
            }
        };
        if has_children() {
            let _ = rustix::process::kill_process_group(shell, Signal::KILL);
        }
        // That is nearly always all of them, and a short wait costs far less than a search of /proc.
        for _ in 0..10 {
            if has_children() {
                std::thread::sleep(Duration::from_micros(300));
            } else {
                return;
            }
        }
        while has_children() {
            self.signal_all(shell, Signal::KILL);
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Each descendant's id and process group. A search of /proc is slow where hundreds of games run, and most of those wait
    /// most of the time. None can have started a process, or taken memory, without using the CPU.
    fn list(&mut self) -> Vec<(i32, i32)> {
        let clocks: Vec<_> = self.latest.iter().map(|&(pid, _)| (pid, cpu_clock(pid))).collect();
        if clocks.is_empty() || clocks != self.clocks || clocks.iter().any(|(_, clock)| clock.is_none()) {
            (self.clocks, self.memory) = (clocks, None);
            self.latest = self.search();
            self.latest.sort_unstable();
        }
        self.latest.clone()
    }

    fn search(&mut self) -> Vec<(i32, i32)> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut listed: HashSet<(i32, u64)> =
            entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.ino()))).collect();
        self.strangers.retain(|stranger| listed.remove(stranger));
        let new = listed.len();
        let unknown: HashMap<i32, Status> =
            listed.into_iter().filter_map(|(pid, inode)| Some((pid, status(pid, inode)?))).collect();
        // One that ended meanwhile may have left a child that was not listed.
        if unknown.len() < new {
            self.clocks.clear();
        }
        let known: HashSet<i32> = self.strangers.iter().map(|&(pid, _)| pid).collect();

        let me = std::process::id() as i32;
        let mut found = Vec::new();
        for (&pid, status) in &unknown {
            let ancestors =
                std::iter::successors(Some(status.parent), |parent| unknown.get(parent).map(|status| status.parent));
            match ancestors
                .take(unknown.len() + 1)
                .find(|&ancestor| ancestor == me || ancestor == 0 || known.contains(&ancestor))
            {
                Some(ancestor) if ancestor == me => found.push((pid, status.group)),
                Some(_) => self.strangers.extend([(pid, status.inode)]),
                // Its parent ended during the scan. The next one will see who adopted it.
                None => self.clocks.clear(),
            }
        }
        found
    }
}

/// Whether this process or thread, or for a negative number this process group, is below the supervisor.
/// None if there is no such thing.
pub fn is_descendant(target: i32) -> Option<bool> {
    if target < 0 {
        let group = target.checked_neg().and_then(Pid::from_raw)?;
        let is_ours = Descendants::default().search().iter().any(|&(_, found)| found == group.as_raw_pid());
        return (is_ours || rustix::process::test_kill_process_group(group) != Err(Errno::SRCH)).then_some(is_ours);
    }
    let parent_of = |pid: &i32| status(*pid, 0).map(|status| status.parent);
    let mut ancestors = std::iter::successors(Some(parent_of(&target)?), parent_of);
    Some(ancestors.any(|ancestor| ancestor == std::process::id() as i32))
}

fn status(pid: i32, inode: u64) -> Option<Status> {
    // The name comes first, in brackets, and may hold anything.
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = std::str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace().skip(1).map(str::parse);
    Some(Status { parent: fields.next()?.ok()?, group: fields.next()?.ok()?, inode })
}
