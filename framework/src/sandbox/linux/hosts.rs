//! Lets a command reach the listed hosts, and nothing else.
//!
//! The supervisor makes each socket and keeps a copy until it has connected that itself, to an address that it has read once
//! and checked. No proxy is involved, so any program works. Names are found in an `/etc/hosts` that the supervisor makes up,
//! since a query to a name server could carry a secret away.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Seek, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{MemfdFlags, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::call::{Answer, Call};

/// A socket that is closed unconnected goes unnoticed, so the oldest copies give way.
const MOST_COPIES: usize = 256;
const HOSTS_PATH: &[u8] = b"/etc/hosts\0";

pub struct Hosts {
    addresses: Vec<SocketAddr>,
    hosts_file: String,
    /// Each with its inode.
    unconnected: VecDeque<(u64, OwnedFd)>,
    /// Calls that block until their socket has connected.
    waiting: Vec<(Call, OwnedFd)>,
}

impl Hosts {
    pub fn new(addresses: &[SocketAddr], names: &[(String, IpAddr)]) -> Self {
        let listed: String = names.iter().map(|(name, address)| format!("{address} {name}\n")).collect();
        let hosts_file = listed + &std::fs::read_to_string("/etc/hosts").unwrap_or_default();
        Self { addresses: addresses.to_vec(), hosts_file, unconnected: VecDeque::new(), waiting: Vec::new() }
    }

    /// Only TCP, since a datagram socket can be aimed anywhere without connecting.
    pub fn socket(&mut self, listener: BorrowedFd, call: &Call) -> Result<Answer, Errno> {
        let [family, kind, protocol, ..] = call.arguments.map(|argument| argument as i32);
        if kind & 0xF != libc::SOCK_STREAM || ![0, libc::IPPROTO_TCP].contains(&protocol) {
            return Err(Errno::NETUNREACH);
        }
        let flags = SocketFlags::from_bits_truncate((kind & libc::SOCK_NONBLOCK) as u32) | SocketFlags::CLOEXEC;
        let socket = rustix::net::socket_with(AddressFamily::from_raw(family as u16), SocketType::STREAM, flags, None)?;
        let answer = call.give(listener, &socket, kind as u64)?;
        self.unconnected.truncate(MOST_COPIES - 1);
        self.unconnected.push_front((rustix::fs::fstat(&socket)?.st_ino, socket));
        Ok(answer)
    }

    pub fn connect(&mut self, listener: BorrowedFd, call: Call) {
        match self.begin_connecting(&call) {
            Ok(socket) => self.waiting.push((call, socket)),
            Err(error) => call.answer(listener, Err(error)),
        }
    }

    /// Returns the socket if its caller is to wait. The supervisor never does, since it has limits to enforce.
    fn begin_connecting(&mut self, call: &Call) -> Result<OwnedFd, Errno> {
        let is_listed =
            |wanted: &SocketAddr| self.addresses.contains(&SocketAddr::new(wanted.ip().to_canonical(), wanted.port()));
        let address = address_in(call).filter(is_listed).ok_or(Errno::NETUNREACH)?;
        let inode = rustix::fs::stat(call.process().join(format!("fd/{}", call.arguments[0] as i32)))?.st_ino;
        let place = self.unconnected.iter().position(|(known, _)| *known == inode);
        let (_, socket) = place.and_then(|place| self.unconnected.remove(place)).ok_or(Errno::ISCONN)?;
        let flags = rustix::fs::fcntl_getfl(&socket)?;
        rustix::fs::fcntl_setfl(&socket, flags | OFlags::NONBLOCK)?;
        let begun = rustix::net::connect(&socket, &address);
        rustix::fs::fcntl_setfl(&socket, flags)?;
        match begun {
            Err(Errno::INPROGRESS) if !flags.contains(OFlags::NONBLOCK) => Ok(socket),
            begun => begun.map(|()| socket),
        }
    }

    /// Answers the calls whose sockets have connected or failed. Returns whether any others wait.
    pub fn answer_connected(&mut self, listener: BorrowedFd) -> bool {
        let is_settled = |(_, socket): &mut (Call, OwnedFd)| {
            rustix::event::poll(&mut [PollFd::new(socket, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
        };
        for (call, socket) in self.waiting.extract_if(.., is_settled) {
            call.answer(listener, rustix::net::sockopt::socket_error(socket).flatten().map(|()| Answer::Returns(0)));
        }
        !self.waiting.is_empty()
    }

    /// Any other file is left to Landlock.
    pub fn open(&self, listener: BorrowedFd, call: &Call) -> Result<Answer, Errno> {
        let (first, mut path) = (usize::from(call.number == libc::SYS_openat), [0; HOSTS_PATH.len()]);
        if call.read(call.arguments[first], &mut path).is_err() || path != HOSTS_PATH {
            return Ok(Answer::GoesOn);
        }
        let mut file = File::from(rustix::fs::memfd_create("hosts", MemfdFlags::CLOEXEC)?);
        file.write_all(self.hosts_file.as_bytes()).and_then(|()| file.rewind()).map_err(|_| Errno::IO)?;
        call.give(listener, file, call.arguments[first + 1])
    }
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn address_in(call: &Call) -> Option<SocketAddr> {
    let mut bytes = [0; 24];
    call.read(call.arguments[1], &mut bytes).ok()?;
    let address = match u16::from_ne_bytes([bytes[0], bytes[1]]).into() {
        libc::AF_INET => IpAddr::from(*bytes[4..].first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes[8..].first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes([bytes[2], bytes[3]])))
}
