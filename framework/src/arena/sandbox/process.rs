//! The service's handle on a supervised command: its lines of output, its deadline and how it ended.

use std::io::{self, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::SUPERVISOR_ARGUMENT;
use super::protocol::{Launch, Report, send_descriptor};

const KEPT_OUTPUT_BYTES: usize = 16 << 10;
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

/// The work was called off, because its result is no longer needed.
#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

pub struct Deadline<'a> {
    pub started: Instant,
    pub allowed: Duration,
    pub cancel: Option<&'a AtomicBool>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Ending {
    #[error("exited with code {0}")]
    Exited(i32),
    #[error("was killed by signal {0}")]
    Signalled(i32),
    #[error("timed out after {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("went over its limit of {amount} (`sandbox.{key}`)")]
    OverLimit { amount: String, key: &'static str },
}

pub struct Process {
    supervisor: Child,
    control: UnixStream,
    input: Option<PipeWriter>,
    /// Standard output and error, each until it closes.
    outputs: [Option<OwnedFd>; 2],
    unread: Vec<u8>,
    /// Where in `unread` the next line starts, and how far it is known to have no line break.
    line_start: usize,
    searched: usize,
    recent: Vec<u8>,
    output_bytes: u64,
    output_mb: u32,
    cut_short: Option<Ending>,
}

impl Process {
    pub(super) fn start(launch: &Launch, output_mb: u32) -> Result<Self> {
        let (control, theirs) = UnixStream::pair()?;
        let (their_input, input) = io::pipe()?;
        // This path still leads to the running program after an upgrade has replaced its file.
        let program =
            if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command.arg0("pm-supervisor").arg(SUPERVISOR_ARGUMENT).env_clear().current_dir("/").process_group(0);
        let mut supervisor =
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        drop(command);
        let outputs = [supervisor.stdout.take().map(OwnedFd::from), supervisor.stderr.take().map(OwnedFd::from)];
        let (unread, recent) = Default::default();
        let mut process = Self {
            supervisor,
            control,
            input: Some(input),
            outputs,
            unread,
            line_start: 0,
            searched: 0,
            recent,
            output_bytes: 0,
            output_mb,
            cut_short: None,
        };
        send_descriptor(&process.control, their_input.as_fd())?;
        process.control.write_all(format!("{}\n", serde_json::to_string(launch)?).as_bytes())?;
        Ok(process)
    }

    /// Sends a line and starts the count of output afresh. If the command has died, reading will say so.
    pub fn send(&mut self, line: &str) {
        self.recent.clear();
        self.output_bytes = 0;
        if let Some(input) = &mut self.input {
            // A command that answers without reading would otherwise fill the pipe and block the service.
            let _ = rustix::io::ioctl_fionbio(&*input, true);
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The next line of standard output. None once the command has ended or been cut short.
    pub fn next_line(&mut self, deadline: &Deadline) -> Result<Option<String>> {
        loop {
            let is_closed = self.outputs.iter().all(Option::is_none);
            let line_break =
                self.unread[self.searched..].iter().position(|&byte| byte == b'\n').map(|at| self.searched + at + 1);
            if let Some(end) = line_break.or(Some(self.unread.len()).filter(|&end| is_closed && end > self.line_start))
            {
                let line = String::from_utf8_lossy(&self.unread[self.line_start..end]).into_owned();
                (self.line_start, self.searched) = (end, end);
                return Ok(Some(line));
            }
            self.unread.drain(..std::mem::take(&mut self.line_start));
            self.searched = self.unread.len();
            if deadline.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
                bail!(Cancelled);
            }
            if self.output_bytes > u64::from(self.output_mb) << 20 {
                self.cut_short =
                    Some(Ending::OverLimit { amount: format!("{} MiB of output", self.output_mb), key: "output_mb" });
            } else if !is_closed && deadline.started.elapsed() >= deadline.allowed {
                self.cut_short = Some(Ending::TimedOut(deadline.allowed));
            }
            if is_closed || self.cut_short.is_some() {
                return Ok(None);
            }
            self.read_some()?;
        }
    }

    /// The end of what it wrote, on both streams.
    pub fn recent_output(&self) -> String {
        String::from_utf8_lossy(&self.recent[self.recent.len().saturating_sub(KEPT_OUTPUT_BYTES)..]).into_owned()
    }

    /// Ends whatever is left of the command. Call it once [`Self::next_line`] has given None.
    pub fn finish(&mut self) -> Result<Ending> {
        let _ = self.control.shutdown(Shutdown::Write);
        let mut report = Vec::new();
        let _ = self.control.read_to_end(&mut report);
        let over = |amount: String, key| Ending::OverLimit { amount, key };
        Ok(match (serde_json::from_slice(&report), self.cut_short.take()) {
            (Ok(Report::Broken(cause)), _) => bail!("cannot start the sandbox: {cause}"),
            (_, Some(ending)) => ending,
            (Ok(Report::Signalled(signal)), _) if signal == libc::SIGXFSZ => {
                over("size for one file".to_owned(), "file_mb")
            }
            (Ok(Report::Exited(code)), _) if code == 128 + libc::SIGXFSZ => {
                over("size for one file".to_owned(), "file_mb")
            }
            (Ok(Report::Exited(code)), _) => Ending::Exited(code),
            (Ok(Report::Signalled(signal)), _) => Ending::Signalled(signal),
            (Ok(Report::OverMemory(limit)), _) => over(format!("{limit} MiB of memory"), "memory_mb"),
            (Ok(Report::OverProcesses(limit)), _) => over(format!("{limit} processes"), "processes"),
            (Ok(Report::Stopped) | Err(_), None) => bail!("the sandbox's supervisor was killed"),
        })
    }

    fn read_some(&mut self) -> Result<()> {
        let mut polled: Vec<_> =
            self.outputs.iter().flatten().map(|output| PollFd::new(output, PollFlags::IN)).collect();
        let patience = Timespec::try_from(CANCEL_INTERVAL)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))?;
        let ready: Vec<bool> = polled.iter().map(|output| !output.revents().is_empty()).collect();
        let open = self.outputs.iter_mut().enumerate().filter(|(_, output)| output.is_some());
        for ((stream, output), _) in open.zip(ready).filter(|(_, ready)| *ready) {
            let mut chunk = [0; 16 << 10];
            let length = output.as_ref().map_or(Ok(0), |output| rustix::io::read(output, &mut chunk))?;
            if length == 0 {
                *output = None;
            }
            if stream == 0 {
                self.unread.extend(&chunk[..length]);
            }
            self.output_bytes += length as u64;
            self.recent.drain(..self.recent.len().saturating_sub(KEPT_OUTPUT_BYTES));
            self.recent.extend(&chunk[..length]);
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The supervisor exits only when every descendant has, so the checkout is free after this.
        let _ = self.control.shutdown(Shutdown::Write);
        let _ = self.supervisor.wait();
    }
}
