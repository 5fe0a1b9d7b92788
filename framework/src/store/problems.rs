//! What holds a game up, kept so that every process reports the same.

use anyhow::Result;

use super::Store;

#[derive(Default, PartialEq)]
pub struct Problem {
    /// None while all is well.
    pub cause: Option<String>,
    /// In a row.
    pub failures: u32,
}

/// Each keeps a problem of its own, so that one's success does not hide the other's failure.
#[derive(Clone, Copy)]
pub enum Task {
    Cycles,
    /// Taking in the dumps that appear in the game's folder.
    Watching,
}

impl Store {
    pub fn problem(&self, game: &str, task: Task) -> Result<Problem> {
        let [cause, failures] = keys(game, task);
        Ok(Problem {
            cause: self.setting(&cause)?.filter(|cause| !cause.is_empty()),
            failures: self.json_setting(&failures)?,
        })
    }

    pub fn save_problem(&self, game: &str, task: Task, problem: &Problem) -> Result<()> {
        let [cause, failures] = keys(game, task);
        self.set_setting(&cause, &self.redactor.text(problem.cause.as_deref().unwrap_or_default()))?;
        self.set_setting(&failures, &problem.failures.to_string())
    }
}

fn keys(game: &str, task: Task) -> [String; 2] {
    ["problem", "failures"].map(|key| match task {
        Task::Cycles => format!("{key}.{game}"),
        Task::Watching => format!("watch.{key}.{game}"),
    })
}
