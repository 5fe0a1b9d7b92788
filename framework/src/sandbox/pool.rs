//! The service's supervisors. Starting one costs as much as a quick game, so each is kept for the next command.

use std::io::{self, Read};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::protocol::send_descriptors;
use super::{SUPERVISOR_ARGUMENT, own_program};
use crate::domain::Failpoint;

/// Clones share their supervisors.
#[derive(Clone, Default)]
pub struct SupervisorPool {
    idle: Arc<Mutex<Vec<Supervisor>>>,
    failpoint: Failpoint,
}

pub(super) struct Supervisor {
    process: Child,
    socket: UnixStream,
}

impl SupervisorPool {
    pub fn new(failpoint: Failpoint) -> Self {
        Self { idle: Arc::default(), failpoint }
    }

    /// A supervisor that has been sent these descriptors.
    pub(super) fn take(&self, descriptors: &[BorrowedFd]) -> Result<Supervisor> {
        self.failpoint.pass("the sandbox")?;
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop());
        if let Some(alive) = idle.find(|supervisor| supervisor.hand_over(descriptors).is_ok()) {
            return Ok(alive);
        }
        let supervisor = Supervisor::spawn()?;
        supervisor.hand_over(descriptors).context("policy-manager started a copy of itself, which ended at once")?;
        Ok(supervisor)
    }

    /// Keeps a supervisor that has reported, for the next command.
    pub(super) fn put_back(&self, supervisor: Supervisor) {
        self.idle.lock().push(supervisor);
    }
}

impl Supervisor {
    fn spawn() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(own_program()?);
        command.arg0("pm-supervisor").arg(SUPERVISOR_ARGUMENT).env_clear().current_dir("/").process_group(0);
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { process, socket })
    }

    /// Waits until they have arrived: macOS may discard a socket that its sender closes while it is on the way.
    fn hand_over(&self, descriptors: &[BorrowedFd]) -> io::Result<()> {
        send_descriptors(&self.socket, descriptors)?;
        (&self.socket).read_exact(&mut [0])
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let _ = self.process.wait();
    }
}
