//! `[runner]`: where games are played.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::source::Source;

const USUAL_SLURM_JOBS: usize = 16;

#[derive(Clone, Debug)]
pub struct RunnerConfig {
    pub jobs: usize,
    pub work_dir: Option<PathBuf>,
    /// More options for `srun`. None where games are played on this machine.
    pub slurm: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RunnerTable {
    kind: RunnerKind,
    jobs: Option<usize>,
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
        source.require((1..=1024).contains(&jobs), "runner.jobs", "must be from 1 to 1024")?;
        let is_absolute = self.work_dir.as_ref().is_none_or(|folder| folder.is_absolute());
        source.require(is_absolute, "runner.work_dir", "must be an absolute path outside the repository")?;
        let problem = "is needed for Slurm: a folder that every node sees at the same path";
        source.require(!is_slurm || self.work_dir.is_some(), "runner.work_dir", problem)?;
        let are_long = self.srun_options.iter().all(|option| option.starts_with("--"));
        source.require(are_long, "runner.srun_options", "must list long options, such as \"--partition=short\"")?;
        Ok(RunnerConfig { jobs, work_dir: self.work_dir, slurm: is_slurm.then_some(self.srun_options) })
    }
}
