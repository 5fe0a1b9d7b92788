//! Plays games on a Slurm cluster. Each job is this same program under `srun`, which plays one game after another for
//! as long as they are sent to it. The files are on a shared file system, and everything else is decided here, so a
//! verdict does not depend on where its games were played.

mod job;
mod node;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::{Condvar, Mutex};

pub use node::{WORKER_ARGUMENT, work};

use self::job::{Job, Lost};
use super::{GameRequest, GameResult, Runner, Worker};
use crate::sandbox::{Cancelled, own_program};
use crate::store::Reporter;

/// Jobs in a row that end before their first game, or that are lost under one game, until the cluster counts as broken.
const MOST_LOSSES: usize = 5;
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Cluster {
    reporter: Reporter,
    program: PathBuf,
    options: Vec<String>,
    size: usize,
    jobs: Mutex<Jobs>,
    freed: Condvar,
}

#[derive(Default)]
struct Jobs {
    /// In Slurm's queue, or finishing a game that was called off.
    queued: Vec<Job>,
    idle: Vec<Job>,
    playing: usize,
    /// Games that are waiting for a job.
    wanted: usize,
    false_starts: usize,
    last_refusal: String,
}

impl Cluster {
    /// No job is asked for until there is a game to play.
    pub fn new(options: &[String], size: usize, shared: &Path, reporter: Reporter) -> Result<Self> {
        let program =
            share_program(shared).with_context(|| format!("cannot copy this program to {}", shared.display()))?;
        Ok(Self { reporter, program, options: options.to_vec(), size, jobs: Mutex::default(), freed: Condvar::new() })
    }

    /// Waits for any job that is ready, so that one stuck in Slurm's queue holds up nothing. One that has the worker's
    /// streams running comes first.
    fn take(&self, worker: u64, cancel: Option<&AtomicBool>) -> Result<Job> {
        let (mut jobs, mut announced) = (self.jobs.lock(), Instant::now());
        jobs.wanted += 1;
        let taken = loop {
            if let Err(error) = self.tend(&mut jobs) {
                break Err(error);
            }
            let warm = jobs.idle.iter().position(|job| job.workers.contains(&worker));
            if let Some(index) = warm.or(jobs.idle.len().checked_sub(1)) {
                jobs.playing += 1;
                break Ok(jobs.idle.remove(index));
            } else if Cancelled::check(cancel).is_err() {
                break Err(Cancelled.into());
            } else if jobs.playing == 0 && announced.elapsed() > Duration::from_secs(10) {
                announced = Instant::now();
                self.reporter.step("waiting in Slurm's queue");
            }
            self.reporter.beat();
            self.freed.wait_for(&mut jobs, LOOK_INTERVAL);
        };
        jobs.wanted -= 1;
        taken
    }

    /// Notes the jobs that have started, and asks for as many as there are games waiting.
    fn tend(&self, jobs: &mut Jobs) -> Result<()> {
        for mut job in std::mem::take(&mut jobs.queued) {
            match job.is_ready() {
                Ok(false) => jobs.queued.push(job),
                Ok(true) => {
                    jobs.false_starts = 0;
                    jobs.idle.push(job);
                }
                Err(Lost(why)) => {
                    jobs.false_starts += 1;
                    jobs.last_refusal = why;
                }
            }
        }
        // A limit on jobs refuses some and lets others run, and those can do all the work.
        if jobs.false_starts >= MOST_LOSSES {
            if jobs.queued.len() + jobs.idle.len() + jobs.playing == 0 {
                bail!(
                    "Slurm starts no job: {}. Check `runner.srun_options`, and that the nodes see `runner.work_dir`",
                    jobs.last_refusal
                );
            }
        } else if jobs.queued.len() + jobs.idle.len() < jobs.wanted.min(self.size - jobs.playing) {
            jobs.queued.push(Job::submit(&self.program, &self.options)?);
        }
        Ok(())
    }
}

impl Runner for Cluster {
    /// A game whose job is lost is played again elsewhere, and nobody hears of the first try.
    fn play(&self, worker: &mut Worker, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<GameResult> {
        let mut losses = 0;
        loop {
            let mut job = self.take(worker.id, cancel)?;
            let answer = job.ask(worker, request, cancel);
            let mut jobs = self.jobs.lock();
            jobs.playing -= 1;
            self.freed.notify_one();
            match &answer {
                Ok(_) => jobs.idle.push(job),
                // Its place in the cluster is worth keeping. It is ready again once it has given the answer that nobody wants.
                Err(_) if Cancelled::check(cancel).is_err() => jobs.queued.push(job),
                Err(_) => {}
            }
            drop(jobs);
            match answer {
                Ok(result) => return Ok(result),
                Err(_) if Cancelled::check(cancel).is_err() => bail!(Cancelled),
                Err(Lost(why)) if losses + 1 == MOST_LOSSES => {
                    bail!("{MOST_LOSSES} Slurm jobs were lost under one game; the last: {why}")
                }
                Err(Lost(why)) => tracing::warn!("a Slurm job was lost, and its game is played again: {why}"),
            }
            losses += 1;
        }
    }

    /// Cancels every job that is not playing. Later games ask for new ones.
    fn release(&self) {
        let mut jobs = self.jobs.lock();
        let mut all: Vec<Job> =
            std::mem::take(&mut jobs.queued).into_iter().chain(std::mem::take(&mut jobs.idle)).collect();
        drop(jobs);
        all.iter_mut().for_each(Job::cancel);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.release();
    }
}

/// Copies this program for the nodes, which may not see where it is installed, or may have another version there.
fn share_program(shared: &Path) -> Result<PathBuf> {
    let own = own_program()?;
    let file = own.metadata()?;
    let version = crate::text::fingerprint(format!("{} {:?}", file.len(), file.modified()?).as_bytes());
    let copy = shared.join(format!("policy-manager-{version}"));
    if !copy.exists() {
        let draft = tempfile::NamedTempFile::new_in(shared)?.into_temp_path();
        std::fs::copy(own, &draft)?;
        draft.persist(&copy)?;
    }
    Ok(copy)
}
