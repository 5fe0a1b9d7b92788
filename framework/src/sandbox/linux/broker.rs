//! Answers the system calls that Landlock cannot judge.
//!
//! To change a file's mode or times, the supervisor opens the file, checks that the command may write there, and acts on
//! that descriptor. The command's own call never runs, so swapping the path in between gains nothing. On old kernels it
//! also lets a signal through if the target is one of the command's own processes. Connections are in `hosts.rs`.

use std::ffi::OsStr;
use std::fs;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::call::{Answer, Call};
use super::descendants::is_descendant;
use super::filter::{OPENING, SIGNALLING};
use super::hosts::Hosts;
use crate::sandbox::protocol::{Confinement, Network};

pub struct Broker {
    pub listener: OwnedFd,
    writable: Vec<PathBuf>,
    hosts: Option<Hosts>,
}

impl Broker {
    pub fn new(listener: OwnedFd, confinement: &Confinement) -> Self {
        let hosts = match &confinement.network {
            Network::Only { addresses, names } => Some(Hosts::new(addresses, names)),
            Network::Closed | Network::Open => None,
        };
        Self { listener, writable: confinement.write.clone(), hosts }
    }

    /// Answers one waiting call.
    pub fn answer(&mut self) {
        let listener = self.listener.as_fd();
        let Some(call) = Call::receive(listener) else { return };
        let answer = match (call.number, &mut self.hosts) {
            (libc::SYS_connect, Some(hosts)) => return hosts.connect(listener, call),
            (libc::SYS_socket, Some(hosts)) => hosts.socket(listener, &call),
            (number, Some(hosts)) if OPENING.iter().any(|&(opening, _)| opening == number) => {
                hosts.open(listener, &call)
            }
            // The target is a number in a register, so the caller cannot change it before its call goes on.
            (number, _) if SIGNALLING.contains(&number) => {
                may_signal(call.arguments[0] as i32).map(|()| Answer::GoesOn)
            }
            _ => self.carry_out(&call).map(|()| Answer::Returns(0)),
        };
        call.answer(listener, answer);
    }

    /// Answers the calls that waited for a connection. Returns whether any still do.
    pub fn answer_connected(&mut self) -> bool {
        self.hosts.as_mut().is_some_and(|hosts| hosts.answer_connected(self.listener.as_fd()))
    }

    fn carry_out(&self, call: &Call) -> Result<(), Errno> {
        let [first, second, third, fourth, ..] = call.arguments;
        let chmod = |file: OwnedFd, mode: u64| {
            rustix::fs::chmod(self.if_writable(&file)?, Mode::from_raw_mode(mode as u32 & 0o777))
        };
        match call.number {
            libc::SYS_fchmod => chmod(call.open(first as i32, None, true)?, second),
            libc::SYS_fchmodat => chmod(call.open(first as i32, Some(second), true)?, third),
            libc::SYS_utimensat => {
                let follow = fourth as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
                let file = call.open(first as i32, Some(second).filter(|&path| path != 0), follow)?;
                rustix::fs::utimensat(CWD, self.if_writable(&file)?, &call.times(third)?, AtFlags::empty())
            }
            _chmod => chmod(call.open(libc::AT_FDCWD, Some(first), true)?, second),
        }
    }

    /// A path that stays tied to this very file.
    fn if_writable(&self, file: &OwnedFd) -> Result<String, Errno> {
        let pinned = format!("/proc/self/fd/{}", file.as_raw_fd());
        let location = fs::read_link(&pinned).map_err(|_| Errno::PERM)?;
        // A device or a shared folder such as /dev/shm may be opened for writing, but is not the command's to change.
        let is_inside = |folder: &PathBuf| location.starts_with(folder) && !super::rules::is_device(folder);
        if self.writable.iter().any(is_inside) { Ok(pinned) } else { Err(Errno::PERM) }
    }
}

fn may_signal(target: i32) -> Result<(), Errno> {
    const EVERY_PROCESS: i32 = -1;
    match is_descendant(target) {
        Some(true) if target != EVERY_PROCESS => Ok(()),
        Some(_) => Err(Errno::PERM),
        None => Err(Errno::SRCH),
    }
}

impl Call {
    /// Opens the file that the caller means by a descriptor and, relative to it, the path at an address.
    fn open(&self, descriptor: i32, path_address: Option<u64>, follow: bool) -> Result<OwnedFd, Errno> {
        let process = self.process();
        let start =
            process.join(if descriptor == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{descriptor}") });
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let Some(address) = path_address else { return rustix::fs::open(start, flags, Mode::empty()) };
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = self.read(address, &mut bytes)?;
        let end = bytes[..length].iter().position(|&byte| byte == 0).ok_or(Errno::NAMETOOLONG)?;
        let path = Path::new(OsStr::from_bytes(&bytes[..end]));
        let path = path.strip_prefix("/proc/self").map_or_else(|_| start.join(path), |own| process.join(own));
        rustix::fs::open(path, if follow { flags } else { flags | OFlags::NOFOLLOW }, Mode::empty())
    }

    fn times(&self, address: u64) -> Result<Timestamps, Errno> {
        let mut words = [0, rustix::fs::UTIME_NOW, 0, rustix::fs::UTIME_NOW];
        if address != 0 {
            let mut bytes = [0; 32];
            self.read(address, &mut bytes)?;
            words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, bytes)| *word = i64::from_ne_bytes(*bytes) as _);
        }
        let time = |at: usize| Timespec { tv_sec: words[at] as _, tv_nsec: words[at + 1] };
        Ok(Timestamps { last_access: time(0), last_modification: time(2) })
    }
}
