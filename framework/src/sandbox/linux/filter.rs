//! The seccomp filter: it closes what Landlock leaves open.
//!
//! It is assembled here because `libseccomp` is a C library that users would have to install, and `seccompiler` can
//! neither hand a call to a supervisor nor give calls different errors.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter,
};

use crate::sandbox::protocol::Network;

pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};
/// From this version Landlock keeps signals inside the sandbox, and from the other it sees truncation.
pub const ABI_WITH_SCOPES: u32 = 6;
const ABI_WITH_TRUNCATE: u32 = 3;
/// Newer calls (`fchmodat2`, `setxattrat`, and whatever comes next) are reported missing, and libraries fall back.
const NEWEST_KNOWN_CALL: u32 = 450;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const DENY: u32 = error(libc::EPERM);
/// It tells the user, and the hint, more than "not permitted" would.
const UNREACHABLE: u32 = error(libc::ENETUNREACH);

const fn error(number: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | number as u32
}

/// Calls that reach other processes, kernel keys, shared IPC, namespaces or a file's ownership.
#[rustfmt::skip]
const FORBIDDEN: &[c_long] = &[
    libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_pidfd_getfd,
    libc::SYS_process_madvise, libc::SYS_migrate_pages, libc::SYS_move_pages,
    libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key,
    libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_fanotify_init, libc::SYS_syslog,
    libc::SYS_unshare, libc::SYS_setns, libc::SYS_mount, libc::SYS_open_by_handle_at,
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv,
    libc::SYS_msgctl, libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl,
    libc::SYS_mq_open, libc::SYS_mq_unlink,
    libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register,
    libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_ioprio_set,
    #[cfg(target_arch = "x86_64")] libc::SYS_chown,
    #[cfg(target_arch = "x86_64")] libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")] libc::SYS_utime,
    #[cfg(target_arch = "x86_64")] libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")] libc::SYS_futimesat,
];

#[rustfmt::skip]
const EXTENDED_ATTRIBUTES: &[c_long] = &[
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr,
];

/// Builds need these, and Landlock cannot limit where they apply, so the supervisor carries them out.
#[rustfmt::skip]
const BROKERED: &[c_long] = &[
    libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")] libc::SYS_chmod,
];

/// Their first argument is the process, group or thread that gets a signal.
pub const SIGNALLING: &[c_long] =
    &[libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

/// Their first argument is a process, and zero means the caller.
const ONLY_ON_SELF: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setattr,
];

/// Each with the index of its flags.
#[rustfmt::skip]
pub const OPENING: &[(c_long, u32)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")] (libc::SYS_open, 1),
];

pub struct Filter {
    abi: u32,
    /// None where the supervisor decides.
    has_network: Option<bool>,
    looks_up_names: bool,
}

impl Filter {
    pub fn new(abi: u32, network: &Network) -> Self {
        match network {
            Network::Only { names, .. } => Self { abi, has_network: None, looks_up_names: !names.is_empty() },
            network => Self { abi, has_network: Some(*network == Network::Open), looks_up_names: false },
        }
    }

    /// Applies the filter to this thread, and returns the descriptor on which brokered calls arrive.
    pub fn install(&self) -> io::Result<Option<OwnedFd>> {
        match load(&self.program(libc::SECCOMP_RET_USER_NOTIF), libc::SECCOMP_FILTER_FLAG_NEW_LISTENER) {
            // SAFETY: the kernel just made this descriptor, and nothing else owns it.
            Ok(listener) => Ok(Some(unsafe { OwnedFd::from_raw_fd(listener) })),
            // A process can have one listener, and some containers have taken it.
            Err(busy) if busy.raw_os_error() == Some(libc::EBUSY) => load(&self.program(DENY), 0).map(|_| None),
            Err(other) => Err(other),
        }
    }

    fn program(&self, brokered: u32) -> Vec<sock_filter> {
        let mut program = Program(vec![
            word_at(4),
            jump(BPF_JEQ, ARCHITECTURE.unwrap_or(0), 1, 0),
            give(libc::SECCOMP_RET_KILL_PROCESS),
        ]);
        program.0.extend([word_at(0), jump(BPF_JGT, NEWEST_KNOWN_CALL, 0, 1), give(error(libc::ENOSYS))]);
        program.always(FORBIDDEN, DENY);
        program.always(EXTENDED_ATTRIBUTES, error(libc::ENOTSUP));
        program.always(BROKERED, brokered);
        // Their flags lie behind a pointer, where a filter cannot look.
        program.always(&[libc::SYS_clone3, libc::SYS_openat2], error(libc::ENOSYS));
        program.on(
            libc::SYS_clone,
            &[argument(0), jump(BPF_JSET, libc::CLONE_NEWUSER as u32, 0, 1), give(DENY), give(ALLOW)],
        );
        for &call in ONLY_ON_SELF {
            program.on(call, &choose(0, !0, &[0], ALLOW, DENY));
        }
        program.on(
            libc::SYS_setpriority,
            &[vec![argument(0), jump(BPF_JEQ, 0, 1, 0), give(DENY)], choose(1, !0, &[0], ALLOW, DENY)].concat(),
        );
        self.close_sockets(&mut program, brokered);
        self.watch_opening(&mut program, brokered);
        // By type: 'T' is terminals and FIONREAD, 'F' is NVIDIA's and 'd' other GPUs' (a device must also be opened),
        // and 0x89 sockets. The rest can change a file through a descriptor opened for reading.
        let typing_and_owning =
            choose(1, !0, &[libc::TIOCSTI as u32, libc::TIOCLINUX as u32, 0x8901, 0x8902], DENY, ALLOW);
        let by_type = choose(1, 0xFF00, &[0x5400, 0x8900, 0x4600, 0x6400, 0x0000], ALLOW, error(libc::ENOTTY));
        program.on(libc::SYS_ioctl, &[&typing_and_owning[..typing_and_owning.len() - 1], &by_type].concat());
        self.cover_for_old_landlock(&mut program, brokered);
        program.0.push(give(ALLOW));
        program.0
    }

    fn close_sockets(&self, program: &mut Program, brokered: u32) {
        let internet = self.has_network.map_or(brokered, |is_open| if is_open { ALLOW } else { UNREACHABLE });
        program.on(
            libc::SYS_socket,
            &choose(0, !0, &[libc::AF_INET as u32, libc::AF_INET6 as u32], internet, error(libc::EACCES)),
        );
        // A datagram pair could be aimed at any socket on the machine. The others stay tied to their twin.
        let tied = [libc::SOCK_STREAM as u32, libc::SOCK_SEQPACKET as u32];
        let only_unix = vec![argument(0), jump(BPF_JEQ, libc::AF_UNIX as u32, 1, 0), give(error(libc::EACCES))];
        program.on(libc::SYS_socketpair, &[only_unix, choose(1, 0xF, &tied, ALLOW, error(libc::EACCES))].concat());
        if self.has_network.is_some() {
            return;
        }
        program.always(&[libc::SYS_connect], brokered);
        program.always(&[libc::SYS_listen], UNREACHABLE);
        // Fast Open connects as it sends, and a routing header sends packets by way of any other address.
        let fast_open = libc::MSG_FASTOPEN as u32;
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            program.on(call, &choose(flags, fast_open, &[fast_open], UNREACHABLE, ALLOW));
        }
        let only_ipv6 = vec![argument(1), jump(BPF_JEQ, libc::IPPROTO_IPV6 as u32, 1, 0), give(ALLOW)];
        let routing = [libc::IPV6_RTHDR as u32, libc::IPV6_2292PKTOPTIONS as u32];
        program.on(libc::SYS_setsockopt, &[only_ipv6, choose(2, !0, &routing, DENY, ALLOW)].concat());
        // The supervisor must go on reading addresses from its memory, so this call only seems to succeed.
        program.on(libc::SYS_prctl, &choose(0, !0, &[libc::PR_SET_DUMPABLE as u32], error(0), ALLOW));
    }

    fn watch_opening(&self, program: &mut Program, brokered: u32) {
        let (mask, truncate) = ((libc::O_ACCMODE | libc::O_TRUNC) as u32, libc::O_TRUNC as u32);
        for &(call, flags) in OPENING {
            let mut body = vec![argument(flags), instruction(BPF_ALU | BPF_AND | BPF_K, mask)];
            if self.looks_up_names {
                body.extend([jump(BPF_JEQ, libc::O_RDONLY as u32, 0, 1), give(brokered)]);
            }
            // Opening for reading (or for neither) with O_TRUNC empties a file, and old Landlock does not see that.
            if self.abi < ABI_WITH_TRUNCATE {
                body.extend([truncate, mask].into_iter().flat_map(|flags| [jump(BPF_JEQ, flags, 0, 1), give(DENY)]));
            }
            if body.len() > 2 {
                program.on(call, &[body, vec![give(ALLOW)]].concat());
            }
        }
    }

    fn cover_for_old_landlock(&self, program: &mut Program, brokered: u32) {
        if self.abi < ABI_WITH_SCOPES {
            const F_SETOWN_EX: u32 = 15;
            program.on(libc::SYS_kill, &choose(0, !0, &[0], ALLOW, brokered));
            program.always(SIGNALLING, brokered);
            program.on(libc::SYS_fcntl, &choose(1, !0, &[libc::F_SETOWN as u32, F_SETOWN_EX], DENY, ALLOW));
            // A descriptor could be swapped after a check. Told that the call is missing, programs use `kill`.
            program.always(&[libc::SYS_pidfd_send_signal], error(libc::ENOSYS));
        }
        if self.abi < ABI_WITH_TRUNCATE {
            program.always(&[libc::SYS_truncate], DENY);
        }
    }
}

/// Instructions that run with the call's number in the accumulator.
struct Program(Vec<sock_filter>);

impl Program {
    /// Every path through `body` must return.
    fn on(&mut self, call: c_long, body: &[sock_filter]) {
        self.0.push(jump(BPF_JEQ, call as u32, 0, body.len() as u8));
        self.0.extend(body);
    }

    fn always(&mut self, calls: &[c_long], action: u32) {
        let tests = calls.iter().rev().enumerate().rev();
        self.0.extend(tests.map(|(later, &call)| jump(BPF_JEQ, call as u32, later as u8, u8::from(later == 0))));
        self.0.push(give(action));
    }
}

/// Gives `matched` if the masked argument is one of `values`. The last instruction gives `otherwise`.
fn choose(index: u32, mask: u32, values: &[u32], matched: u32, otherwise: u32) -> Vec<sock_filter> {
    let tests = values.iter().flat_map(|&value| [jump(BPF_JEQ, value, 0, 1), give(matched)]);
    [argument(index), instruction(BPF_ALU | BPF_AND | BPF_K, mask)]
        .into_iter()
        .chain(tests)
        .chain([give(otherwise)])
        .collect()
}

/// The low half of an argument, which is all that the kernel reads of an `int`.
fn argument(index: u32) -> sock_filter {
    word_at(16 + 8 * index)
}

fn word_at(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn give(action: u32) -> sock_filter {
    instruction(BPF_RET | BPF_K, action)
}

fn jump(test: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { jt: skip_if_true, jf: skip_if_false, ..instruction(BPF_JMP | test | BPF_K, value) }
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(program: &[sock_filter], flags: libc::c_ulong) -> io::Result<i32> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, which outlives the call.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
}
