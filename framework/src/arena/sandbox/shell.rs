//! Starts a command's shell. On its way to exec the child gives up its descriptors, its capabilities and the file system.
//!
//! `Command` would fork, and copying the supervisor's memory costs more than a quick game. Here the child borrows that
//! memory until exec, as in `posix_spawn`, so it makes system calls and nothing else: it may not allocate or panic.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::{io, ptr};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::protocol::Launch;
use super::supervisor::prepare_child;

const PROGRAM: &CStr = c"/bin/sh";
const NICENESS: (i32, &[u8]) = (10, b"10");
const STACK_BYTES: usize = 128 << 10;

pub struct Shell {
    command: CString,
    directory: CString,
    environment: Vec<CString>,
    streams: Arc<[OwnedFd; 3]>,
    file_mb: u32,
    ruleset: Option<Arc<OwnedFd>>,
}

/// What the child reads, and where it says why it did not reach exec.
struct Handover<'a> {
    shell: &'a Shell,
    environment: &'a [*const c_char],
    error: Option<io::Error>,
}

impl Shell {
    pub fn new(launch: &Launch, streams: &Arc<[OwnedFd; 3]>, ruleset: Option<Arc<OwnedFd>>) -> io::Result<Self> {
        let variables = launch.environment.iter().map(|(name, value)| CString::new(format!("{name}={value}")));
        Ok(Self {
            command: CString::new(launch.command.as_str())?,
            directory: CString::new(launch.directory.as_os_str().as_bytes())?,
            environment: variables.collect::<Result<_, _>>()?,
            streams: streams.clone(),
            file_mb: launch.file_mb,
            ruleset,
        })
    }

    /// The shell inherits this thread's system call filter, and is killed should this thread end.
    pub fn start(&self) -> io::Result<Pid> {
        let environment: Vec<_> = self.environment.iter().map(|entry| entry.as_ptr()).chain([ptr::null()]).collect();
        let mut handover = Handover { shell: self, environment: &environment, error: None };
        let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: the stack is aligned and unused. With CLONE_VFORK this thread sleeps until the child has called exec or
        // ended, so the stack and the handover outlive their use, and nothing else touches them.
        let child = unsafe { libc::clone(run_child, top.cast(), flags, (&raw mut handover).cast()) };
        let child = Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error)?;
        let Some(error) = handover.error else { return Ok(child) };
        let _ = rustix::process::waitpid(Some(child), WaitOptions::empty());
        Err(error)
    }

    fn prepare(&self) -> io::Result<()> {
        let [input, output, errors] = &*self.streams;
        rustix::stdio::dup2_stdin(input)?;
        rustix::stdio::dup2_stdout(output)?;
        rustix::stdio::dup2_stderr(errors)?;
        rustix::process::chdir(self.directory.as_c_str())?;
        prepare_child(self.file_mb)?;
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

        // Games fill every core, and the service must still answer at once. Each session is scheduled as a group.
        let _ = rustix::fs::open(c"/proc/self/autogroup", OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())
            .and_then(|group| rustix::io::write(group, NICENESS.1));
        let _ = rustix::process::nice(NICENESS.0);
        self.ruleset.as_deref().map_or(Ok(()), confine)
    }
}

extern "C" fn run_child(handover: *mut c_void) -> c_int {
    // SAFETY: this is the value that `Shell::start` passed, and its thread is asleep.
    let handover = unsafe { &mut *handover.cast::<Handover>() };
    handover.error = Some(handover.shell.prepare().err().unwrap_or_else(|| {
        let arguments = [PROGRAM.as_ptr(), c"-c".as_ptr(), handover.shell.command.as_ptr(), ptr::null()];
        // SAFETY: both lists hold C strings, and end with a null.
        unsafe { libc::execve(PROGRAM.as_ptr(), arguments.as_ptr(), handover.environment.as_ptr()) };
        io::Error::last_os_error()
    }));
    libc::EXIT_FAILURE
}

fn confine(ruleset: &OwnedFd) -> io::Result<()> {
    // With no new privileges, exec cannot hand root's capabilities back.
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // SAFETY: the call reads no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
