//! What holds a game up, kept so that every process reports the same.

use anyhow::Result;
use jiff::Timestamp;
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
    /// A clock that has gone back ends it too.
    Time {
        from: Timestamp,
        until: Timestamp,
    },
}

impl Wait {
    pub fn is_timed_and_on(&self) -> bool {
        matches!(self, Self::Time { from, until } if (*from..*until).contains(&Timestamp::now()))
    }
}

/// Each keeps a problem of its own, so that one's success does not hide the other's failure.
#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub enum Task {
    Cycles,
    /// Taking in the dumps that appear in the game's folder.
    Watching,
    /// Bringing the bot's strength up to date.
    Measuring,
    /// Playing live games.
    Playing,
    /// Finding something new to try. Its failures are the fruitless cycles.
    Progress,
}

impl Store {
    pub fn problem(&self, game: &str, task: Task) -> Result<Problem> {
        let query = "SELECT cause, failures, waits_for, circumstances FROM problems WHERE game = ? AND task = ?";
        let row = self.row(query, args![game, task])?;
        let (cause, failures, waits_for, circumstances): (_, _, String, _) = row.unwrap_or_default();
        Ok(Problem { cause, failures, waits_for: serde_json::from_str(&waits_for).ok(), circumstances })
    }

    pub fn save_problem(&self, game: &str, task: Task, problem: &Problem) -> Result<()> {
        let Problem { cause, failures, waits_for, circumstances } = problem;
        let cause = cause.as_ref().map(|cause| self.redactor.text(cause));
        let row = args![game, task, cause, failures, serde_json::to_string(waits_for)?, circumstances];
        self.execute("REPLACE INTO problems VALUES (?, ?, ?, ?, ?, ?)", row)
    }
}
