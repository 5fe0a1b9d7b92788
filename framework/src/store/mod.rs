//! Everything under `runs/`: the SQLite database, the files that people read, journals and locks.

#[macro_use]
mod query;

mod activity;
mod alerts;
mod attempts;
mod backup;
mod budget;
mod checkouts;
mod database;
mod designs;
mod dumps;
mod files;
mod format;
mod games;
mod held_games;
mod history;
mod journal;
mod lock;
mod notes;
mod problems;
mod results;
mod scores;
mod state;
mod variants;
mod weeks;
mod workers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use sqlx::sqlite::SqliteConnection;
use tokio::runtime::Handle;

pub use activity::{Activity, Reporter};
pub use alerts::AlertTrouble;
pub use backup::{has_state, restore_files};
pub use budget::Cost;
pub use checkouts::{CheckoutState, StoredCheckout};
pub use designs::{Design, Distance};
pub use files::{Trace, write_atomically};
#[cfg(test)]
pub use format::Progress;
pub use games::{Admission, GameCount, NewGame};
pub use history::{HistoryFilter, Listing, Towards};
pub use journal::Journal;
pub use lock::Lock;
pub use notes::SavedNote;
pub use problems::{Problem, Task, Wait};
pub use results::{ResultKey, StoredStrength};
pub use variants::Variant;
pub use weeks::Week;

use crate::domain::{Attempt, Failpoint, Plan};
use crate::text::Redactor;

const DATABASE: &str = "state.db";
const DAEMON_LOCK: &str = "serve.lock";

#[derive(Clone)]
pub struct Store {
    runs: PathBuf,
    /// A pool would add two trips between threads to every query, and SQLite has one writer anyway.
    /// A guard lasts to the end of its statement, so a statement may hold only one query.
    database: Arc<Mutex<SqliteConnection>>,
    runtime: Handle,
    redactor: Redactor,
    failpoint: Failpoint,
}

/// Where an attempt's work is written down as it happens. The default one keeps nothing.
#[derive(Default)]
pub struct AttemptLog {
    pub trace: Trace,
    pub journal: Journal,
    pub reporter: Reporter,
}

impl Store {
    pub fn open(root: &Path, runtime: Handle, redactor: Redactor, failpoint: Failpoint) -> Result<Self> {
        let runs = root.join("runs");
        let state = state_dir(&runs);
        std::fs::create_dir_all(&state).with_context(|| format!("cannot create {}", state.display()))?;
        // Two first commands would otherwise race to create the tables.
        let _opening = Lock::wait(&state.join("open.lock"))?;
        if !runs.join(".gitignore").exists() {
            if runs.read_dir()?.count() > 1 {
                tracing::warn!("runs/ now also holds this program's state, and git will ignore new files in it");
            }
            write_atomically(&runs.join(".gitignore"), b"*\n")?;
        }
        let path = state.join(DATABASE);
        let database =
            runtime.block_on(database::connect(&path)).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { runs, database: Arc::new(Mutex::new(database)), runtime, redactor, failpoint })
    }

    /// Another handle, whose writes do not wait for the disk. They outlast a crash of ours, but perhaps not a power cut.
    pub fn without_flushing(&self) -> Result<Self> {
        let database = self.runtime.block_on(database::connect(&state_dir(&self.runs).join(DATABASE)))?;
        let store = Self { database: Arc::new(Mutex::new(database)), ..self.clone() };
        store.execute("PRAGMA synchronous = NORMAL", args![]).map(|()| store)
    }

    /// The lock that a step on `game` holds.
    pub fn lock_game(&self, game: &str) -> Result<Lock> {
        Lock::wait(&self.game_lock(game))
    }

    /// Whether some command is working on the game at this moment.
    pub fn is_busy(&self, game: &str) -> bool {
        Lock::is_held(&self.game_lock(game))
    }

    fn game_lock(&self, game: &str) -> PathBuf {
        state_dir(&self.runs).join(format!("game-{game}.lock"))
    }

    /// Held, after the game's lock, from reading the shared wiki until the additions are proposed.
    pub fn lock_wiki(&self) -> Result<Lock> {
        Lock::wait(&state_dir(&self.runs).join("wiki.lock"))
    }

    /// Held while the local base branch moves, as every game may move it.
    pub fn lock_base(&self) -> Result<Lock> {
        Lock::wait(&state_dir(&self.runs).join("base.lock"))
    }

    pub fn has_daemon(&self) -> bool {
        Lock::is_held(&state_dir(&self.runs).join(DAEMON_LOCK))
    }

    pub fn lock_daemon(&self) -> Result<Lock> {
        let path = state_dir(&self.runs).join(DAEMON_LOCK);
        Lock::try_take(&path)?.ok_or_else(|| {
            anyhow!("this repository already has a daemon, {}", std::fs::read_to_string(&path).unwrap_or_default())
        })
    }

    pub fn game_dir(&self, game: &str) -> PathBuf {
        self.runs.join(game)
    }

    /// Where a live game's harness gets its copies of the bot.
    pub fn copies_dir(&self, game: &str) -> PathBuf {
        state_dir(&self.runs).join("deals").join(game)
    }

    /// Until [`Self::commit`], nothing written through this store is durable, and other writers wait.
    pub fn begin(&self) -> Result<()> {
        // This is for a burst of games, which would fill the log's usual thousand pages five times a second.
        self.execute("PRAGMA wal_autocheckpoint = 8000; BEGIN IMMEDIATE", args![])
    }

    pub fn commit(&self) -> Result<()> {
        self.execute("COMMIT", args![]).inspect_err(|_| drop(self.execute("ROLLBACK", args![])))
    }

    /// Folds the write-ahead log into the database, so that a copy of that one file is whole.
    pub fn checkpoint(&self) {
        let _ = self.execute("PRAGMA wal_checkpoint(PASSIVE)", args![]);
    }

    pub fn open_log(&self, plan: &Plan, reporter: Reporter) -> Result<AttemptLog> {
        let trace = self.trace(&plan.game, &plan.game_id, &plan.id)?;
        Ok(AttemptLog { trace, journal: Journal::open(&self.journal_path(plan))?, reporter })
    }

    /// Removes the journals that a crash left behind just as their attempts ended.
    pub fn drop_journals_except(&self, game: &str, open: &[Attempt]) -> Result<()> {
        for entry in state_dir(&self.runs).read_dir()?.flatten() {
            let is_games = entry.file_name().to_string_lossy().starts_with(&format!("journal.{game}."));
            if is_games && open.iter().all(|attempt| self.journal_path(&attempt.plan) != entry.path()) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    fn journal_path(&self, plan: &Plan) -> PathBuf {
        state_dir(&self.runs).join(format!("journal.{}.{}", plan.game, plan.id))
    }

    fn redacted(&self, value: &impl serde::Serialize) -> Result<serde_json::Value> {
        Ok(self.redactor.json(serde_json::to_value(value)?))
    }
}

fn state_dir(runs: &Path) -> PathBuf {
    runs.join(".state")
}
