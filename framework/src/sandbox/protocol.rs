//! What the service and a supervisor say to each other.
//!
//! For each command the service sends a new socket and the command's three streams, which the supervisor acknowledges
//! with one byte. On the new socket follows one line, a [`Launch`]. Closing its end, or dying, means "stop", and until
//! then it may send [`PAUSE`], [`RESUME`] and [`MEASURE`]. The supervisor answers the last with a [`Report`]. It sends one with
//! a [`Fate`] once no process of the command is left, and waits for the next.

use std::collections::BTreeMap;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

pub const PAUSE: u8 = b'p';
pub const RESUME: u8 = b'r';
pub const MEASURE: u8 = b'm';
/// Of a command that gives way to every other.
pub const NICEST: i32 = 19;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub command: String,
    pub directory: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// Made before the command starts, as are the links.
    pub folders: Vec<PathBuf>,
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Holds `folders`. Nothing that the command leaves in it outlasts the command.
    pub scratch: PathBuf,
    pub memory_mb: u32,
    pub file_mb: u32,
    /// It may fill `scratch` with one of this many equal shares of the free space, so that the others can go on.
    pub disk_shares: Option<u64>,
    pub processes: u32,
    /// It gets the lowest priority.
    pub gives_way: bool,
    pub is_game: bool,
    pub confinement: Option<Confinement>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Confinement {
    pub abi: u32,
    pub read: Vec<PathBuf>,
    /// Folders whose names it may see, though not all of their files.
    pub list: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: Network,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub enum Network {
    #[default]
    Closed,
    /// TCP to these addresses. `names` gives each name that may be looked up, with one of its addresses.
    Only {
        addresses: Vec<SocketAddr>,
        names: Vec<(String, IpAddr)>,
    },
    Open,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    /// None where the platform cannot tell.
    pub time: Option<TimeUsed>,
    pub fate: Option<Fate>,
}

/// The seconds of a command's processes, since it started.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TimeUsed {
    pub on_cpu: f64,
    /// Ready to run, with no core free. Only threads that are still there count.
    pub waiting: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fate {
    Exited(i32),
    Signalled(i32),
    OverMemory(u32),
    OverProcesses(u32),
    /// In bytes.
    OverDiskShare(u64),
    Stopped,
    /// The sandbox itself went wrong, which says nothing about the command.
    Broken(String),
}

/// Sends up to four descriptors.
pub fn send_descriptors(socket: impl AsFd, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(b" ")], &mut control, SendFlags::empty())?;
    Ok(())
}

/// Receives descriptors. None if the other end closed without sending them.
pub fn receive_descriptors<const N: usize>(socket: impl AsFd) -> io::Result<Option<[OwnedFd; N]>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
    Ok(control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => descriptors.collect::<Vec<_>>().try_into().ok(),
        _ => None,
    }))
}
