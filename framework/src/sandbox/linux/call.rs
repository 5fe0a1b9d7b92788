//! A system call that waits for the supervisor's answer.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rustix::io::Errno;

pub struct Call {
    id: u64,
    thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

pub enum Answer {
    Returns(i64),
    /// The kernel carries the call out. The caller may have changed its memory by then, so that is never checked for this.
    GoesOn,
}

impl Call {
    /// None if the caller has died meanwhile.
    pub fn receive(listener: BorrowedFd) -> Option<Self> {
        // SAFETY: the struct is plain integers, and the kernel requires it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request names this very struct.
        let result = unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) };
        (result == 0).then(|| Self {
            id: call.id,
            thread: call.pid,
            number: call.data.nr.into(),
            arguments: call.data.args,
        })
    }

    pub fn answer(&self, listener: BorrowedFd, answer: Result<Answer, Errno>) {
        let (val, error, flags) = match answer {
            Ok(Answer::Returns(value)) => (value, 0, 0),
            Ok(Answer::GoesOn) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(error) => (0, -error.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // SAFETY: the request names this very struct. It fails harmlessly if the caller has died.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
    }

    /// Gives the caller a copy of `file`, as the result of its call. Of `flags`, only `O_CLOEXEC` counts.
    pub fn give(&self, listener: BorrowedFd, file: impl AsFd, flags: u64) -> Result<Answer, Errno> {
        let (srcfd, newfd_flags) = (file.as_fd().as_raw_fd() as u32, (flags as i32 & libc::O_CLOEXEC) as u32);
        let mut gift = libc::seccomp_notif_addfd { id: self.id, flags: 0, srcfd, newfd: 0, newfd_flags };
        // SAFETY: as above.
        match unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw mut gift) } {
            ..0 => Err(Errno::MFILE),
            descriptor => Ok(Answer::Returns(descriptor.into())),
        }
    }

    /// The caller's folder in `/proc`.
    pub fn process(&self) -> PathBuf {
        PathBuf::from(format!("/proc/{}", self.thread))
    }

    /// Reads the caller's memory.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<usize, Errno> {
        File::open(self.process().join("mem"))
            .and_then(|memory| memory.read_at(bytes, address))
            .map_err(|_| Errno::PERM)
    }
}
