//! The service's supervisors. Starting one costs as much as a quick game, so each is kept for the next command.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::SUPERVISOR_ARGUMENT;
use super::protocol::send_descriptors;

static IDLE: Mutex<Vec<Supervisor>> = Mutex::new(Vec::new());

/// On Linux this path still leads to the running program after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok(PathBuf::from("/proc/self/exe")) } else { std::env::current_exe() }
}

pub struct Supervisor {
    process: Child,
    orders: UnixStream,
    /// Names the scratch folder that its commands get, one after another.
    pub id: u64,
}

impl Supervisor {
    /// A supervisor that has been sent these descriptors.
    pub fn engage(descriptors: &[BorrowedFd]) -> io::Result<Self> {
        let mut idle = std::iter::from_fn(|| IDLE.lock().unwrap_or_else(PoisonError::into_inner).pop());
        if let Some(alive) = idle.find(|supervisor| send_descriptors(&supervisor.orders, descriptors).is_ok()) {
            return Ok(alive);
        }
        let (orders, theirs) = UnixStream::pair()?;
        let mut command = Command::new(own_program()?);
        command.arg0("pm-supervisor").arg(SUPERVISOR_ARGUMENT).env_clear().current_dir("/").process_group(0);
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let supervisor = Self { process, orders, id: rand::random() };
        send_descriptors(&supervisor.orders, descriptors).map(|()| supervisor)
    }

    /// Call it once the supervisor has reported.
    pub fn release(self) {
        IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(self);
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.orders.shutdown(std::net::Shutdown::Both);
        let _ = self.process.wait();
    }
}
