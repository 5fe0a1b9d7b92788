//! The process between the service and a command. It enforces limits, and ends every descendant whatever happens.

use std::io;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions};

use super::descendants::Descendants;
use super::protocol::{Fate, Launch, Report, receive_descriptors};
use super::scratch::Scratch;
#[cfg(target_os = "linux")]
use super::{confine, launcher::Launcher};

pub const SUPERVISOR_ARGUMENT: &str = "--supervise-sandbox";
const INSPECTION_INTERVAL: Duration = Duration::from_millis(50);

/// The whole life of a supervisor: one command after another, until the socket on its stdin closes.
pub fn supervise() -> ExitCode {
    // In a process group of its own and deaf to polite signals, it survives whatever ends the service.
    handle_signals(libc::SIG_IGN);
    #[cfg(target_os = "linux")]
    if confine::take_charge().is_err() {
        return ExitCode::FAILURE;
    }
    let mut charge = Charge::default();
    while let Ok(Some([control, streams @ ..])) = receive_descriptors::<4>(io::stdin()) {
        let mut control = UnixStream::from(control);
        let broken = |error| Report { fate: Fate::Broken(format!("{error:#}")), may_have_linked: true };
        // The streams stay open until the command is over, whatever it does with its own copies.
        let streams = Arc::new(streams);
        let report = charge.serve(&control, &streams).unwrap_or_else(broken);
        let _ = control.write_all(&serde_json::to_vec(&report).unwrap_or_default());
    }
    ExitCode::SUCCESS
}

/// What a supervisor keeps from one command to the next.
#[derive(Default)]
struct Charge {
    descendants: Descendants,
    scratch: Scratch,
    #[cfg(target_os = "linux")]
    launcher: Launcher,
}

impl Charge {
    fn serve(&mut self, control: &UnixStream, streams: &Arc<[OwnedFd; 3]>) -> Result<Report> {
        for descriptor in streams.iter().map(AsFd::as_fd).chain([control.as_fd()]) {
            rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
        }
        let mut line = String::new();
        BufReader::new(control).read_line(&mut line)?;
        let launch: Launch = serde_json::from_str(&line)?;
        self.scratch.prepare(&launch)?;
        let report = self.run(&launch, streams, control);
        self.scratch.tidy(&launch);
        report
    }

    #[cfg(target_os = "linux")]
    fn run(&mut self, launch: &Launch, streams: &Arc<[OwnedFd; 3]>, control: &UnixStream) -> Result<Report> {
        let (shell, broker) = self.launcher.start(launch, streams)?;
        let mut watch = Watch { shell, descendants: &mut self.descendants, launch, control };
        let exit = rustix::process::pidfd_open(shell, rustix::process::PidfdFlags::empty()).ok();
        let fate = watch.until_end(exit, broker.as_ref().map(|broker| (broker.listener, || broker.answer())))?;
        Ok(Report { fate, may_have_linked: broker.is_none_or(|broker| broker.has_seen_link.get()) })
    }

    #[cfg(not(target_os = "linux"))]
    fn run(&mut self, launch: &Launch, streams: &Arc<[OwnedFd; 3]>, control: &UnixStream) -> Result<Report> {
        use std::os::unix::process::CommandExt;
        let (mut command, [input, output, errors]) = (std::process::Command::new("/bin/sh"), &**streams);
        command.arg("-c").arg(&launch.command).current_dir(&launch.directory).env_clear().envs(&launch.environment);
        command.stdin(input.try_clone()?).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let file_mb = launch.file_mb;
        // SAFETY: it only makes system calls.
        unsafe { command.pre_exec(move || prepare_child(file_mb)) };
        let shell = Pid::from_child(&anyhow::Context::context(command.spawn(), "cannot start /bin/sh")?);
        let mut watch = Watch { shell, descendants: &mut self.descendants, launch, control };
        Ok(Report { fate: watch.until_end(None, None::<(_, fn())>)?, may_have_linked: true })
    }
}

/// Runs in the child before exec, so it only makes system calls.
pub(super) fn prepare_child(file_mb: u32) -> io::Result<()> {
    rustix::process::setsid()?;
    handle_signals(libc::SIG_DFL);
    for (resource, most) in [(Resource::Core, 0), (Resource::Fsize, u64::from(file_mb) << 20)] {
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

struct Watch<'a> {
    shell: Pid,
    descendants: &'a mut Descendants,
    launch: &'a Launch,
    control: &'a UnixStream,
}

impl Watch<'_> {
    /// `exit` becomes readable when the shell ends. `requests` has what to wait on, and how to answer it.
    fn until_end(
        &mut self,
        exit: Option<OwnedFd>,
        requests: Option<(std::os::fd::BorrowedFd<'_>, impl Fn())>,
    ) -> Result<Fate> {
        let patience = Timespec::try_from(if exit.is_some() { INSPECTION_INTERVAL } else { Duration::from_millis(2) })?;
        let mut inspected = Instant::now();
        loop {
            let sources = [
                Some(self.control.as_fd()),
                requests.as_ref().map(|(source, _)| *source),
                exit.as_ref().map(AsFd::as_fd),
            ];
            let mut polled: Vec<_> =
                sources.into_iter().flatten().map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))?;
            while let Some((pid, status)) = rustix::process::wait(WaitOptions::NOHANG)? {
                if pid == self.shell {
                    let signalled = Fate::Signalled(status.terminating_signal().unwrap_or(0));
                    return Ok(status.exit_status().map_or(signalled, Fate::Exited));
                }
            }
            if !polled[0].revents().is_empty() {
                return Ok(Fate::Stopped);
            }
            if let Some((_, answer)) = requests.as_ref().filter(|_| polled[1].revents().contains(PollFlags::IN)) {
                answer();
            }
            if inspected.elapsed() >= INSPECTION_INTERVAL {
                inspected = Instant::now();
                let (processes, memory_bytes) = self.descendants.measure();
                if memory_bytes >> 20 >= u64::from(self.launch.memory_mb) {
                    return Ok(Fate::OverMemory(self.launch.memory_mb));
                }
                if processes > self.launch.processes as usize {
                    return Ok(Fate::OverProcesses(self.launch.processes));
                }
            }
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.descendants.kill_all(self.shell);
    }
}
