//! What holds a game up, kept so that every process reports the same.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;

#[derive(Default, PartialEq)]
pub struct Problem {
    /// None while all is well.
    pub cause: Option<String>,
    /// In a row.
    pub failures: u32,
    /// None where trying again may be enough.
    pub waits_for: Option<Wait>,
    /// A fingerprint of the config and the bot that it happened with.
    pub circumstances: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Person,
    /// The budget of this day is spent.
    Budget(String),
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
        let [cause, failures, wait, circumstances] = keys(game, task);
        Ok(Problem {
            cause: self.setting(&cause)?.filter(|cause| !cause.is_empty()),
            failures: self.json_setting(&failures)?,
            waits_for: self.json_setting(&wait)?,
            circumstances: self.json_setting(&circumstances)?,
        })
    }

    pub fn save_problem(&self, game: &str, task: Task, problem: &Problem) -> Result<()> {
        let [cause, failures, wait, circumstances] = keys(game, task);
        self.set_setting(&cause, &self.redactor.text(problem.cause.as_deref().unwrap_or_default()))?;
        self.set_setting(&wait, &serde_json::to_string(&problem.waits_for)?)?;
        self.set_setting(&circumstances, &serde_json::to_string(&problem.circumstances)?)?;
        self.set_setting(&failures, &problem.failures.to_string())
    }
}

fn keys(game: &str, task: Task) -> [String; 4] {
    ["problem", "failures", "waits_for", "circumstances"].map(|key| match task {
        Task::Cycles => format!("{key}.{game}"),
        Task::Watching => format!("watch.{key}.{game}"),
    })
}
