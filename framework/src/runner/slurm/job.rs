//! One `srun`, and the lines that pass through it.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal};

use super::LOOK_INTERVAL;
use super::node::{MARK, Order, WORKER_ARGUMENT};
use crate::runner::{GameRequest, GameResult, Worker};
use crate::sandbox::{Cancelled, end_with_this_thread};
use crate::text;

/// How long `srun` gets to cancel its job and leave.
const GRACE: Duration = Duration::from_secs(2);
/// Beyond a game's own time limit, before a silent node counts as lost.
const SILENCE: Duration = Duration::from_secs(60);
/// Workers whose streams a job keeps running. A trial needs two, and a race more.
const MOST_WORKERS: usize = 4;

/// The job ended or fell silent, for this reason.
pub struct Lost(pub String);

pub struct Job {
    srun: Pid,
    orders: Option<ChildStdin>,
    has_started: bool,
    /// The workers that it has, latest first.
    pub workers: Vec<u64>,
    /// The node's lines. It closes once `srun` has ended, and `srun` is reaped only when `_alive` is dropped.
    lines: Receiver<String>,
    errors: std::fs::File,
    _alive: Sender<()>,
}

impl Job {
    pub fn submit(program: &Path, options: &[String]) -> Result<Self> {
        let errors = tempfile::tempfile()?;
        let mut command = Command::new("srun");
        command
            .args(["--job-name=policy-manager", "--nodes=1", "--ntasks=1", "--chdir=/"])
            .args(sharing_an_allocation(options))
            .args(options)
            .arg(program)
            .arg(WORKER_ARGUMENT);
        // Slurm would carry the whole environment to the nodes, keys included.
        let is_needed =
            |name: &str| ["PATH", "HOME", "USER", "LD_LIBRARY_PATH"].contains(&name) || name.starts_with("SLURM_");
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_needed)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?).process_group(0);
        end_with_this_thread(&mut command, Signal::TERM);
        let ((started, start), (heard, lines), (alive, dropped)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel::<()>());
        // That signal comes when the thread that spawned it ends, so this thread lasts as long as the job.
        std::thread::Builder::new().spawn(move || match command.spawn() {
            Err(error) => drop(started.send(Err(error))),
            Ok(mut srun) => {
                let _ = started.send(Ok((Pid::from_child(&srun), srun.stdin.take())));
                // A site's prolog may print too.
                let output = srun.stdout.take().map(BufReader::new);
                let printed = output.into_iter().flat_map(|output| output.split(b'\n').map_while(Result::ok));
                let marked = |line| Some(String::from_utf8(line).ok()?.split_once(MARK)?.1.to_owned());
                printed.filter_map(marked).for_each(|line| drop(heard.send(line)));
                drop(heard);
                let _ = dropped.recv();
                let _ = srun.wait();
            }
        })?;
        let (srun, orders) = start.recv()?.context(
            "cannot run `srun`; run this on a host that can submit to Slurm, or set `runner.kind = \"local\"`",
        )?;
        Ok(Self { srun, orders, has_started: false, workers: Vec::new(), lines, errors, _alive: alive })
    }

    pub fn is_ready(&mut self) -> Result<bool, Lost> {
        match self.lines.try_recv() {
            Ok(_) => {
                self.has_started = true;
                Ok(true)
            }
            Err(TryRecvError::Empty) => Ok(false),
            Err(TryRecvError::Disconnected) => Err(self.last_words()),
        }
    }

    pub fn ask(
        &mut self,
        worker: &Worker,
        request: &GameRequest,
        cancel: Option<&AtomicBool>,
    ) -> Result<GameResult, Lost> {
        let config = (!self.workers.contains(&worker.id)).then(|| worker.config.clone());
        self.workers.retain(|&other| other != worker.id);
        self.workers.insert(0, worker.id);
        self.workers.truncate(MOST_WORKERS);
        let order = Order { worker: worker.id, config, keep: self.workers[1..].to_vec(), request: request.clone() };
        let order = serde_json::to_string(&order).map_err(|error| Lost(error.to_string()))? + "\n";
        // If it has ended, reading will say so.
        let _ = self.orders.as_mut().map(|orders| orders.write_all(order.as_bytes()));
        let patience = worker.config.scoring.timeout.saturating_mul(2).saturating_add(SILENCE);
        let started = Instant::now();
        while started.elapsed() < patience && Cancelled::check(cancel).is_ok() {
            match self.lines.recv_timeout(LOOK_INTERVAL) {
                Ok(line) => {
                    return serde_json::from_str(&line).map_err(|_| Lost("its answer was cut short".to_owned()));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(self.last_words()),
            }
        }
        Err(Lost("its node stopped answering".to_owned()))
    }

    /// A running job leaves in good order at the end of its input. One that is still queued must be cancelled by `srun`.
    pub fn cancel(&mut self) {
        if self.orders.take().is_some() && !self.has_started {
            let _ = rustix::process::kill_process(self.srun, Signal::TERM);
        }
    }

    fn last_words(&mut self) -> Lost {
        let mut said = Vec::new();
        let _ = self.errors.rewind().and_then(|()| (&self.errors).take(1 << 20).read_to_end(&mut said));
        let said = text::last_words(&String::from_utf8_lossy(&said));
        Lost(if said.is_empty() { "`srun` ended".to_owned() } else { said })
    }
}

/// Inside `sbatch` or `salloc` each `srun` is a step. By default a step takes all of the allocation's processors and
/// memory on its node, and the others wait for it. With `--mem=0` it may use the memory without reserving it.
fn sharing_an_allocation(options: &[String]) -> &'static [&'static str] {
    match std::env::var_os("SLURM_JOB_ID") {
        None => &[],
        Some(_) if options.iter().any(|option| option.starts_with("--mem")) => &["--exact"],
        Some(_) => &["--exact", "--mem=0"],
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
        for signal in [Signal::TERM, Signal::KILL] {
            let deadline = Instant::now() + GRACE;
            while self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok() {}
            if self.lines.try_recv() == Err(TryRecvError::Disconnected) {
                break;
            }
            let _ = rustix::process::kill_process_group(self.srun, signal);
        }
    }
}
