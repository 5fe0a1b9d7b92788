//! `[runner]`: where games are played.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::source::Source;

const USUAL_SLURM_JOBS: usize = 16;
pub const MOST_JOBS: usize = 1024;
/// The names of those that play games, beside the entries of `workers`.
pub const THIS_MACHINE: &str = "this machine";
pub const SLURM: &str = "Slurm";

#[derive(Clone, Debug, PartialEq)]
pub struct RunnerConfig {
    /// How many games this machine plays at once. It may be none.
    pub jobs: usize,
    pub work_dir: Option<PathBuf>,
    /// Each is a command that starts one.
    pub workers: Vec<String>,
    pub slurm: Option<SlurmConfig>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlurmConfig {
    pub jobs: usize,
    /// More options for `srun`.
    pub options: Vec<String>,
}

impl RunnerConfig {
    pub fn has_workers(&self) -> bool {
        !self.workers.is_empty() || self.slurm.is_some()
    }

    /// Of all that play games.
    pub fn names(&self) -> Vec<&str> {
        let here = Some(THIS_MACHINE).filter(|_| self.jobs > 0).into_iter();
        here.chain(self.workers.iter().map(String::as_str)).chain(self.slurm.as_ref().map(|_| SLURM)).collect()
    }
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RunnerTable {
    kind: RunnerKind,
    /// How many games this machine plays at once, or how many Slurm jobs there may be. Zero leaves all games to `workers`.
    jobs: Option<usize>,
    /// Commands that each start a worker, such as "ssh big policy-manager worker".
    workers: Vec<String>,
    work_dir: Option<PathBuf>,
    srun_options: Vec<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum RunnerKind {
    #[default]
    Local,
    Slurm,
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl RunnerTable {
    pub fn validate(self, source: &Source) -> Result<RunnerConfig> {
        let is_slurm = self.kind == RunnerKind::Slurm;
        let jobs = self.jobs.unwrap_or_else(|| if is_slurm { USUAL_SLURM_JOBS } else { cores() });
        let least = usize::from(is_slurm || self.workers.is_empty());
        source.require(
            (least..=MOST_JOBS).contains(&jobs),
            "runner.jobs",
            "must be from 1 to 1024, or 0 beside `workers`",
        )?;
        let are_commands = self.workers.len() <= MOST_JOBS && self.workers.iter().all(|line| !line.trim().is_empty());
        source.require(
            are_commands,
            "runner.workers",
            "must list up to 1024 commands, such as \"ssh big policy-manager worker\"",
        )?;
        let is_absolute = self.work_dir.as_ref().is_none_or(|folder| folder.is_absolute());
        source.require(is_absolute, "runner.work_dir", "must be an absolute path outside the repository")?;
        let are_long = self.srun_options.iter().all(|option| option.starts_with("--"));
        source.require(are_long, "runner.srun_options", "must list long options, such as \"--partition=short\"")?;
        let slurm = is_slurm.then_some(SlurmConfig { jobs, options: self.srun_options });
        Ok(RunnerConfig {
            jobs: if is_slurm { 0 } else { jobs },
            work_dir: self.work_dir,
            workers: self.workers,
            slurm,
        })
    }
}
