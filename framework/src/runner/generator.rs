//! Runs `input_generator`, which prints the case of a seed.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use tempfile::{NamedTempFile, TempDir};

use super::HarnessConfig;
use crate::checkout::StepFailure;
use crate::sandbox::{Deadline, Ending, Role, SupervisorPool};
use crate::text;

/// Makes one harness's cases, in a folder that only its games may read.
pub(super) struct Generator {
    command: String,
    folder: TempDir,
}

/// A file that lasts as long as the value, or why the generator made none.
pub(super) enum Generated {
    Case(NamedTempFile),
    Failed(StepFailure),
}

impl Generator {
    pub fn open(command: &str, scratch: &Path) -> Result<Self> {
        fs::create_dir_all(scratch)?;
        Ok(Self { command: command.to_owned(), folder: TempDir::new_in(scratch)? })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// It runs on the parent's files, so that no edit can make its own cases easier.
    pub fn generate(
        &self,
        seed: u32,
        config: &HarnessConfig,
        supervisors: &SupervisorPool,
        cancel: Option<&AtomicBool>,
    ) -> Result<Generated> {
        let command = text::fill(&self.command, &[("seed", &seed.to_string())]);
        let deadline = Deadline { started: Instant::now(), allowed: config.scoring.timeout, cancel };
        let mut process = config.sandbox.start(supervisors, &command, &config.parent, Role::Game(&[]), None)?;
        process.close_input();
        let mut case = Vec::new();
        while let Some(line) = process.next_raw_line(&deadline)? {
            case.extend(line);
        }
        let errors = process.recent_errors()?;
        let problem = match process.finish()? {
            Ending::Exited(0) if case.is_empty() => "printed nothing; it must print the case on stdout".to_owned(),
            Ending::Exited(0) => {
                let mut file = tempfile::Builder::new().prefix("case-").suffix(".txt").tempfile_in(self.folder())?;
                file.write_all(&case)?;
                return Ok(Generated::Case(file));
            }
            ending => ending.to_string(),
        };
        let what = format!("`input_generator` {problem}");
        Ok(Generated::Failed(StepFailure::new(what, &self.command, &errors, &config.parent, &config.sandbox)))
    }
}
