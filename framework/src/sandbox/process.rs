//! The service's handle on a supervised command: its lines of output, its deadline and how it ended.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeWriter, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::pool::{Supervisor, SupervisorPool};
use super::protocol::{Fate, Launch, MEASURE, PAUSE, RESUME, Report, TimeUsed};

const KEPT_OUTPUT_BYTES: usize = 16 << 10;
const KEPT_ERROR_BYTES: usize = 128 << 10;
const CHUNK_BYTES: usize = 16 << 10;
const PIPE_BYTES: usize = 64 << 10;
const EXIT_AFTER_SIGXFSZ: i32 = 128 + libc::SIGXFSZ;
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
/// Measuring a running command costs as much as a very quick game, so it is done no more often than this.
const MEASURE_INTERVAL: Duration = Duration::from_millis(20);
/// A game that has to wait for a core gets up to this many times its time limit.
const MOST_OVERTIME: u32 = 5;

/// The work was called off, because its result is no longer needed.
#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl Cancelled {
    pub fn check(cancel: Option<&AtomicBool>) -> Result<(), Self> {
        if cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) { Err(Self) } else { Ok(()) }
    }
}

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
    #[error("got too little of a core to finish, as the machine was busy")]
    Starved,
    #[error("went over its limit of {amount} (`sandbox.{key}`)")]
    OverLimit { amount: String, key: &'static str },
    #[error("filled its share of the disk, {} MiB", .0 >> 20)]
    FilledDisk(u64),
}

/// Pauses a command from another thread.
pub struct PauseSwitch(UnixStream);

impl PauseSwitch {
    /// It does nothing once the command has ended.
    pub fn set(&self, is_paused: bool) {
        let _ = (&self.0).write_all(&[if is_paused { PAUSE } else { RESUME }]);
    }
}

pub struct Process {
    pool: SupervisorPool,
    /// Until it has reported.
    supervisor: Option<Supervisor>,
    control: BufReader<UnixStream>,
    fate: Option<Fate>,
    /// The latest reading, when it was taken, and the one that [`Self::take_cpu_seconds`] last gave out.
    time: Option<TimeUsed>,
    measured_at: Instant,
    time_taken: TimeUsed,
    /// How far a game's deadline has been put back. None for other commands.
    overtime: Option<Duration>,
    input: Option<PipeWriter>,
    unsent: VecDeque<u8>,
    /// Standard output and error, each until it closes.
    outputs: [Option<OwnedFd>; 2],
    unread: Vec<u8>,
    /// Where in `unread` the next line starts, and how far it is known to have no line break.
    line_start: usize,
    searched: usize,
    recent: Vec<u8>,
    recent_errors: VecDeque<u8>,
    output_bytes: u64,
    output_mb: u32,
    cut_short: Option<Ending>,
}

impl Process {
    /// Starts a command. With `given`, that file is its whole input.
    pub(super) fn start(pool: &SupervisorPool, launch: &Launch, output_mb: u32, given: Option<File>) -> Result<Self> {
        let (control, theirs) = UnixStream::pair()?;
        let ((their_input, input), (output, their_output), (errors, their_errors)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        // A command that answers without reading would otherwise fill the pipe and block the service.
        rustix::io::ioctl_fionbio(&input, true)?;
        let their_input = given.as_ref().map_or(their_input.as_fd(), File::as_fd);
        let supervisor = pool.take(&[theirs.as_fd(), their_input, their_output.as_fd(), their_errors.as_fd()])?;
        let outputs = [Some(output.into()), Some(errors.into())];
        let (unread, recent) = Default::default();
        let mut process = Self {
            pool: pool.clone(),
            supervisor: Some(supervisor),
            control: BufReader::new(control),
            fate: None,
            time: None,
            measured_at: Instant::now(),
            time_taken: TimeUsed::default(),
            overtime: launch.is_game.then_some(Duration::ZERO),
            input: Some(input),
            outputs,
            unread,
            line_start: 0,
            searched: 0,
            recent,
            recent_errors: VecDeque::new(),
            output_bytes: 0,
            output_mb,
            cut_short: None,
            unsent: VecDeque::new(),
        };
        process.control.get_mut().write_all(format!("{}\n", serde_json::to_string(launch)?).as_bytes())?;
        Ok(process)
    }

    /// Sends a line and starts the count of output afresh. If the command has died, reading will say so.
    pub fn send(&mut self, line: &str) {
        self.recent.clear();
        self.recent_errors.clear();
        self.output_bytes = 0;
        self.overtime = self.overtime.map(|_| Duration::ZERO);
        self.unsent = format!("{line}\n").into_bytes().into();
        self.write_some();
    }

    fn write_some(&mut self) {
        match self.input.as_ref().map(|mut input| input.write(self.unsent.as_slices().0)) {
            Some(Ok(length)) => drop(self.unsent.drain(..length)),
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.unsent.clear(),
        }
    }

    pub fn pause_switch(&self) -> io::Result<PauseSwitch> {
        self.control.get_ref().try_clone().map(PauseSwitch)
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The next line of standard output. None once the command has ended or been cut short.
    pub fn next_line(&mut self, deadline: &Deadline) -> Result<Option<String>> {
        Ok(self.next_raw_line(deadline)?.map(|line| String::from_utf8_lossy(line).into_owned()))
    }

    /// As [`Self::next_line`], in the bytes that were written.
    pub fn next_raw_line(&mut self, deadline: &Deadline) -> Result<Option<&[u8]>> {
        loop {
            let is_closed = self.outputs.iter().all(Option::is_none);
            let line_break =
                self.unread[self.searched..].iter().position(|&byte| byte == b'\n').map(|at| self.searched + at + 1);
            if let Some(end) = line_break.or(Some(self.unread.len()).filter(|&end| is_closed && end > self.line_start))
            {
                let start = std::mem::replace(&mut self.line_start, end);
                self.searched = end;
                return Ok(Some(&self.unread[start..end]));
            }
            self.unread.drain(..std::mem::take(&mut self.line_start));
            self.searched = self.unread.len();
            Cancelled::check(deadline.cancel)?;
            if self.output_bytes > u64::from(self.output_mb) << 20 {
                self.cut_short =
                    Some(Ending::OverLimit { amount: format!("{} MiB of output", self.output_mb), key: "output_mb" });
            } else if !is_closed
                && deadline.started.elapsed().saturating_sub(self.overtime.unwrap_or_default()) >= deadline.allowed
            {
                self.cut_short = self.end_of_time(deadline);
            }
            if is_closed || self.cut_short.is_some() {
                return Ok(None);
            }
            self.read_some(CANCEL_INTERVAL)?;
        }
    }

    /// How a command that has passed its deadline ends. None for a game that gets back the time that it waited for a core.
    fn end_of_time(&mut self, &Deadline { started, allowed, .. }: &Deadline) -> Option<Ending> {
        let Some(time) = self.overtime.and_then(|_| self.measure()) else { return Some(Ending::TimedOut(allowed)) };
        if self.fate.is_some() {
            // It has just ended, and its output is about to.
            return None;
        }
        let waited = Duration::from_secs_f64((time.waiting - self.time_taken.waiting).max(0.0));
        // A bot with more threads than there are cores waits for itself, but also uses up its CPU time.
        if time.on_cpu - self.time_taken.on_cpu >= allowed.as_secs_f64()
            || started.elapsed().saturating_sub(waited) >= allowed
        {
            return Some(Ending::TimedOut(allowed));
        }
        self.overtime = Some(waited.min(allowed.saturating_mul(MOST_OVERTIME - 1)));
        (started.elapsed() >= allowed.saturating_mul(MOST_OVERTIME)).then_some(Ending::Starved)
    }

    /// The CPU time since the last call. That of very quick games is given out in lumps, which keeps their mean right.
    pub fn take_cpu_seconds(&mut self) -> Option<f64> {
        let is_fresh = self.time.is_some() && self.measured_at.elapsed() < MEASURE_INTERVAL;
        let time = if is_fresh { self.time } else { self.measure() }?;
        Some((time.on_cpu - std::mem::replace(&mut self.time_taken, time).on_cpu).max(0.0))
    }

    fn measure(&mut self) -> Option<TimeUsed> {
        if self.fate.is_none() {
            let _ = self.control.get_mut().write_all(&[MEASURE]);
            self.read_report();
        }
        self.time
    }

    fn read_report(&mut self) {
        let mut line = String::new();
        let _ = self.control.read_line(&mut line);
        if let Ok(Report { time, fate }) = serde_json::from_str(&line) {
            (self.time, self.fate, self.measured_at) = (time, fate, Instant::now());
        }
    }

    /// The end of what it wrote, on both streams.
    pub fn recent_output(&self) -> String {
        String::from_utf8_lossy(&self.recent[self.recent.len().saturating_sub(KEPT_OUTPUT_BYTES)..]).into_owned()
    }

    /// The end of what it wrote to standard error, with whatever is still in the pipe.
    pub fn recent_errors(&mut self) -> Result<String> {
        (0..PIPE_BYTES / CHUNK_BYTES).try_for_each(|_| self.read_some(Duration::ZERO))?;
        Ok(String::from_utf8_lossy(self.recent_errors.make_contiguous()).into_owned())
    }

    /// Ends whatever is left of the command. Call it once [`Self::next_line`] has given None.
    pub fn finish(&mut self) -> Result<Ending> {
        self.stop();
        let over = |amount: String, key| Ending::OverLimit { amount, key };
        Ok(match (self.fate.clone(), self.cut_short.take()) {
            (Some(Fate::Broken(cause)), _) => bail!("cannot start the sandbox: {cause}"),
            (Some(Fate::OverDiskShare(bytes)), _) => Ending::FilledDisk(bytes),
            (_, Some(ending)) => ending,
            (Some(Fate::Signalled(libc::SIGXFSZ) | Fate::Exited(EXIT_AFTER_SIGXFSZ)), _) => {
                over("size for one file".to_owned(), "file_mb")
            }
            (Some(Fate::Exited(code)), _) => Ending::Exited(code),
            (Some(Fate::Signalled(signal)), _) => Ending::Signalled(signal),
            (Some(Fate::OverMemory(limit)), _) => over(format!("{limit} MiB of memory"), "memory_mb"),
            (Some(Fate::OverProcesses(limit)), _) => over(format!("{limit} processes"), "processes"),
            (Some(Fate::Stopped) | None, None) => bail!("the sandbox's supervisor was killed"),
        })
    }

    /// Returns once no process of the command is left, so its checkout is free.
    fn stop(&mut self) {
        let Some(supervisor) = self.supervisor.take() else { return };
        if self.fate.is_none() {
            let _ = self.control.get_ref().shutdown(Shutdown::Write);
            self.read_report();
        }
        if self.fate.is_some() {
            self.pool.put_back(supervisor);
        }
    }

    fn read_some(&mut self, patience: Duration) -> Result<()> {
        let mut polled: Vec<_> =
            self.outputs.iter().flatten().map(|output| PollFd::new(output, PollFlags::IN)).collect();
        polled.extend(
            self.input.iter().filter(|_| !self.unsent.is_empty()).map(|input| PollFd::new(input, PollFlags::OUT)),
        );
        let patience = Timespec::try_from(patience)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))?;
        let ready: Vec<bool> = polled.iter().map(|output| !output.revents().is_empty()).collect();
        if !self.unsent.is_empty() {
            self.write_some();
        }
        let open = self.outputs.iter_mut().enumerate().filter(|(_, output)| output.is_some());
        for ((stream, output), _) in open.zip(ready).filter(|(_, ready)| *ready) {
            let mut space = [std::mem::MaybeUninit::uninit(); CHUNK_BYTES];
            let chunk: &[u8] = match output {
                Some(output) => rustix::io::read(output, &mut space)?.0,
                None => &[],
            };
            if chunk.is_empty() {
                *output = None;
            }
            if stream == 0 {
                self.unread.extend(chunk);
            } else {
                self.recent_errors.extend(chunk);
                self.recent_errors.drain(..self.recent_errors.len().saturating_sub(KEPT_ERROR_BYTES));
            }
            self.output_bytes += chunk.len() as u64;
            self.recent.drain(..self.recent.len().saturating_sub(KEPT_OUTPUT_BYTES));
            self.recent.extend(chunk);
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
