//! Starts a command's shell. On its way to exec the child gives up its capabilities, the file system and system calls.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use landlock::RulesetCreated;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, PidfdFlags, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::broker::Broker;
use super::filter::Filter;
use super::{end_with_this_thread, rules};
use crate::sandbox::protocol::{Launch, NICEST, receive_descriptors, send_descriptors};

/// How often to look at a connection that is being made, or for the shell's end where the kernel cannot announce it.
const SHORT_INTERVAL: Duration = Duration::from_millis(2);

pub struct Shell {
    pub pid: Pid,
    /// Becomes readable when the shell ends.
    exit: Option<OwnedFd>,
    broker: Option<Broker>,
}

impl Shell {
    /// Starts the shell. Only a supervisor may call it, since that has one thread.
    pub fn spawn(mut command: Command, launch: &Launch) -> Result<Self> {
        let (confinement, gives_way) = (launch.confinement.as_ref(), launch.gives_way);
        let (from_child, to_supervisor) = UnixStream::pair()?;
        let mut limits = match confinement {
            Some(wanted) => Some((rules::create(wanted)?, Filter::new(wanted.abi, &wanted.network))),
            None => None,
        };
        end_with_this_thread(&mut command, Signal::KILL);
        let prepare = move || {
            if gives_way {
                lower_priority();
            }
            limits.take().map_or(Ok(()), |(ruleset, filter)| confine(ruleset, filter, &to_supervisor))
        };
        // SAFETY: with one thread, no lock can be held at the fork, so the child may even allocate.
        let pid = Pid::from_child(&unsafe { command.pre_exec(prepare) }.spawn()?);
        // It holds the child's end of the socket, and a child that sent nothing must read as the end of input.
        drop(command);
        let listener = receive_descriptors(from_child)?;
        let broker = listener.zip(confinement).map(|([listener], wanted)| Broker::new(listener, wanted));
        Ok(Self { pid, exit: rustix::process::pidfd_open(pid, PidfdFlags::empty()).ok(), broker })
    }

    /// Whether `control` can be read. It returns early when the shell ends, or has had a brokered call answered.
    pub fn wait_for(&mut self, control: BorrowedFd, patience: Duration) -> Result<bool> {
        let is_connecting = self.broker.as_mut().is_some_and(Broker::answer_connected);
        let listener = self.broker.as_ref().map(|broker| broker.listener.as_fd());
        let sources = [Some(control), listener, self.exit.as_ref().map(AsFd::as_fd)].into_iter().flatten();
        let mut polled: Vec<_> = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        let patience =
            Timespec::try_from(if self.exit.is_some() && !is_connecting { patience } else { SHORT_INTERVAL })?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))?;
        let has_call = listener.is_some() && polled[1].revents().contains(PollFlags::IN);
        let can_read = !polled[0].revents().is_empty();
        self.broker.iter_mut().filter(|_| has_call).for_each(Broker::answer);
        Ok(can_read)
    }
}

/// Each session is scheduled as a group, which has a priority of its own.
fn lower_priority() {
    let _ = fs::write("/proc/self/autogroup", NICEST.to_string());
    let _ = rustix::process::nice(NICEST);
}

fn confine(ruleset: RulesetCreated, filter: Filter, supervisor: &UnixStream) -> io::Result<()> {
    // With no new privileges, exec cannot hand root's capabilities back.
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // Only an error's number gets from here to the supervisor.
    ruleset.restrict_self().map_err(|_| io::Error::last_os_error())?;
    filter.install()?.map_or(Ok(()), |listener| send_descriptors(supervisor, &[listener.as_fd()]))
}
