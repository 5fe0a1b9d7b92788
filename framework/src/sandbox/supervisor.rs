//! The process between the service and a command. It enforces limits, and ends every descendant whatever happens.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, Signal, WaitOptions};

use super::platform::{self, Descendants, Shell};
use super::protocol::{Fate, Launch, MEASURE, PAUSE, Report, receive_descriptors};
use super::scratch::{DiskShare, Scratch};

pub const SUPERVISOR_ARGUMENT: &str = "--supervise-sandbox";
const INSPECTION_INTERVAL: Duration = Duration::from_millis(50);

/// The whole life of a supervisor: one command after another, until the socket on its stdin closes.
pub fn supervise() -> ExitCode {
    // In a process group of its own and deaf to polite signals, it survives whatever ends the service.
    handle_signals(libc::SIG_IGN);
    // It has nowhere to say why it cannot work, except in its answer to a command.
    let unfit = prepare().err().map(|error| format!("{error:#}"));
    let mut descendants = Descendants::default();
    // The streams stay open until the command is over, whatever it does with its own copies.
    while let Ok(Some([control, streams @ ..])) = receive_descriptors::<4>(io::stdin()) {
        let _ = rustix::io::write(io::stdin(), b" ");
        let control = UnixStream::from(control);
        descendants.restart_clock();
        let fate = run(&control, &streams, &mut descendants, unfit.as_deref())
            .unwrap_or_else(|error| Fate::Broken(format!("{error:#}")));
        send(&control, &Report { time: descendants.time_of_ended(), fate: Some(fate) });
    }
    ExitCode::SUCCESS
}

fn send(mut control: &UnixStream, report: &Report) {
    let _ = control.write_all((serde_json::to_string(report).unwrap_or_default() + "\n").as_bytes());
}

fn prepare() -> Result<()> {
    platform::become_supervisor().context(
        "this system does not let a process adopt orphans, so games could not be stopped; under an emulator, use a newer one",
    )?;
    keep_descriptors_from_commands()
        .context("cannot list /dev/fd; see that it exists, and on Linux that /proc is mounted")
}

/// The service may itself have inherited descriptors, and an open descriptor is beyond a sandbox's reach.
fn keep_descriptors_from_commands() -> io::Result<()> {
    for entry in std::fs::read_dir("/dev/fd")? {
        if let Some(descriptor @ 3..) = entry?.file_name().to_str().and_then(|name| name.parse::<i32>().ok()) {
            // SAFETY: setting a flag on a descriptor touches no memory.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

fn run(
    control: &UnixStream,
    streams: &[OwnedFd; 3],
    descendants: &mut Descendants,
    unfit: Option<&str>,
) -> Result<Fate> {
    for descriptor in streams.iter().map(AsFd::as_fd).chain([control.as_fd()]) {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    let (mut line, mut control) = (String::new(), BufReader::new(control));
    control.read_line(&mut line)?;
    if let Some(cause) = unfit {
        bail!("{cause}");
    }
    let launch: Launch = serde_json::from_str(&line)?;
    let _scratch = Scratch::create(&launch)?;
    let share = DiskShare::of(&launch);
    let file_bytes = share.iter().map(|share| share.bytes).fold(u64::from(launch.file_mb) << 20, u64::min);
    let mut shell = Shell::spawn(command(&launch, streams, file_bytes)?, &launch).context("cannot start /bin/sh")?;
    let fate = watch(&mut shell, &launch, share.as_ref(), &mut control, descendants);
    descendants.kill_all(shell.pid);
    share.filter(DiskShare::is_used_up).map_or(fate, |share| Ok(Fate::OverDiskShare(share.bytes)))
}

fn command(launch: &Launch, [input, output, errors]: &[OwnedFd; 3], file_bytes: u64) -> io::Result<Command> {
    let mut command = platform::shell_command(launch.confinement.as_ref());
    command.arg("-c").arg(&launch.command).current_dir(&launch.directory).env_clear().envs(&launch.environment);
    command.stdin(input.try_clone()?).stdout(output.try_clone()?).stderr(errors.try_clone()?);

    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(move || prepare_child(file_bytes)) };
    Ok(command)
}

fn prepare_child(file_bytes: u64) -> io::Result<()> {
    rustix::process::setsid()?;
    handle_signals(libc::SIG_DFL);
    for (resource, most) in [(Resource::Core, 0), (Resource::Fsize, file_bytes)] {
        let most = Some(rustix::process::getrlimit(resource).maximum.map_or(most, |allowed| allowed.min(most)));
        rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}

fn handle_signals(disposition: libc::sighandler_t) {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE] {
        // SAFETY: the disposition is SIG_IGN or SIG_DFL, so no handler runs.
        unsafe { libc::signal(signal, disposition) };
    }
    // SAFETY: as above. Were an ignored SIGCHLD inherited, exit statuses would be lost.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Waits until the shell ends, the service says stop, or a limit is broken.
fn watch(
    shell: &mut Shell,
    launch: &Launch,
    share: Option<&DiskShare>,
    control: &mut BufReader<&UnixStream>,
    descendants: &mut Descendants,
) -> Result<Fate> {
    let (mut inspected, mut is_paused) = (Instant::now(), false);
    loop {
        let has_order =
            !control.buffer().is_empty() || shell.wait_for(control.get_ref().as_fd(), INSPECTION_INTERVAL)?;
        while let Some((pid, status)) = rustix::process::wait(WaitOptions::NOHANG)? {
            if pid == shell.pid {
                let signalled = Fate::Signalled(status.terminating_signal().unwrap_or(0));
                return Ok(status.exit_status().map_or(signalled, Fate::Exited));
            }
        }
        let was_paused = is_paused;
        if has_order {
            match control.bytes().next() {
                Some(Ok(MEASURE)) => send(control.get_ref(), &Report { time: descendants.time_used(), fate: None }),
                Some(Ok(order)) => is_paused = order == PAUSE,
                _ => return Ok(Fate::Stopped),
            }
        }
        // Again and again, since a timer could wake it.
        if was_paused || is_paused {
            descendants.signal_all(shell.pid, if is_paused { Signal::STOP } else { Signal::CONT });
        }
        if inspected.elapsed() >= INSPECTION_INTERVAL {
            inspected = Instant::now();
            let (processes, memory_bytes) = descendants.measure(shell.pid);
            if memory_bytes >> 20 >= u64::from(launch.memory_mb) {
                return Ok(Fate::OverMemory(launch.memory_mb));
            }
            if processes > launch.processes as usize {
                return Ok(Fate::OverProcesses(launch.processes));
            }
            if let Some(share) = share.filter(|share| share.is_used_up()) {
                return Ok(Fate::OverDiskShare(share.bytes));
            }
        }
    }
}
