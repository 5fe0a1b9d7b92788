//! What a command gives up between fork and exec: descriptors, capabilities, the file system and system calls.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io};

use anyhow::Result;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::process::Signal;
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::broker::PendingBroker;
use super::filter::{self, Filter};
use super::protocol::{Confinement, send_descriptors};

/// Later versions add nothing that the system call filter does not already cover.
const NEWEST_ABI_USED: u32 = 6;
const NICENESS: i32 = 10;
/// Lets the fallbacks for older kernels be tested on a new one.
const ABI_OVERRIDE: &str = "POLICY_MANAGER_LANDLOCK_ABI";

pub fn availability() -> Result<u32, String> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) };
    let cap = std::env::var(ABI_OVERRIDE).ok().and_then(|cap| cap.parse().ok()).unwrap_or(NEWEST_ABI_USED);
    match u32::try_from(version).unwrap_or(0).min(cap.clamp(1, NEWEST_ABI_USED)) {
        0 => {
            Err("this kernel does not offer Landlock (it needs Linux 5.13 or later, with Landlock enabled)".to_owned())
        }
        _ if filter::ARCHITECTURE.is_none() => Err("it needs an x86-64 or arm64 processor".to_owned()),
        abi => Ok(abi),
    }
}

/// Makes this process the one that inherits its commands' orphans.
pub fn take_charge() -> io::Result<()> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    // Under another name, `pkill policy-manager` leaves it to clean up.
    rustix::thread::set_name(c"pm-supervisor")?;
    // Should the machine run out of memory first, the kernel picks a game and not the service.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // The service may itself have inherited descriptors, and an open descriptor is beyond Landlock's reach.
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Some(descriptor @ 3..) = entry?.file_name().to_str().and_then(|name| name.parse::<i32>().ok()) {
            // SAFETY: setting a flag on a descriptor touches no memory.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Has `command` confine itself as it starts.
pub fn arrange(command: &mut Command, confinement: Option<&Confinement>) -> Result<Option<PendingBroker>> {
    // SAFETY: the supervisor has one thread, so its forked child may do anything before exec.
    unsafe { command.pre_exec(detach) };
    let Some(confinement) = confinement else { return Ok(None) };

    let mut ruleset = Some(ruleset(confinement)?);
    let (ours, theirs) = UnixStream::pair()?;
    let filter = Filter { abi: confinement.abi, network: confinement.network };
    let confine = move || {
        drop_capabilities()?;
        ruleset.take().ok_or(io::ErrorKind::Other)?.restrict_self().map_err(io::Error::other)?;
        filter.install()?.map_or(Ok(()), |listener| send_descriptors(&theirs, &[listener.as_fd()]))
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(confine) };
    Ok(Some(PendingBroker { socket: ours, writable: confinement.write.clone() }))
}

fn detach() -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

    // Games fill every core, and the service must still answer at once. Each session is scheduled as a group.
    let _ = fs::write("/proc/self/autogroup", NICENESS.to_string());
    let _ = rustix::process::nice(NICENESS);
    Ok(())
}

fn drop_capabilities() -> io::Result<()> {
    // With no new privileges, exec cannot hand root's capabilities back.
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

fn ruleset(confinement: &Confinement) -> Result<RulesetCreated> {
    let abi = ABI::from(confinement.abi as i32);
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
    if confinement.abi >= filter::ABI_WITH_SCOPES {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }
    let writing = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"].map(std::path::PathBuf::from);
    let is_device = |path: &&std::path::PathBuf| path.starts_with("/dev");
    let rules = landlock::path_beneath_rules(&confinement.read, AccessFs::from_read(abi))
        .chain(landlock::path_beneath_rules(&confinement.write, writing))
        .chain(landlock::path_beneath_rules(devices.iter().chain(confinement.write.iter().filter(is_device)), all));
    Ok(ruleset.create()?.add_rules(rules)?)
}
