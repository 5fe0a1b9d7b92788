//! Everything under `runs/`: the SQLite database, the files that people read, journals and locks.

mod attempts;
mod files;
mod games;
mod journal;
mod lock;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool, SqlitePoolOptions, SqliteSynchronous};
use tokio::runtime::Handle;

pub use attempts::{Attempt, Progress, SeededPair, Spending, Stage};
pub use files::{Trace, write_atomically};
pub use games::Admission;
pub use journal::Journal;
pub use lock::Lock;

use crate::text::Redactor;

pub struct Store {
    runs: PathBuf,
    pool: SqlitePool,
    runtime: Handle,
    redactor: Redactor,
}

impl Store {
    pub fn open(root: &Path, runtime: Handle, redactor: Redactor) -> Result<Self> {
        let runs = root.join("runs");
        let state = state_dir(&runs);
        std::fs::create_dir_all(&state).with_context(|| format!("cannot create {}", state.display()))?;
        // Two first commands would otherwise race to create the tables.
        let _opening = Lock::wait(&state.join("open.lock"))?;
        if !runs.join(".gitignore").exists() {
            write_atomically(&runs.join(".gitignore"), b"*\n")?;
        }
        let database = state.join("state.db");
        let pool =
            runtime.block_on(connect(&database)).with_context(|| format!("cannot open {}", database.display()))?;
        Ok(Self { runs, pool, runtime, redactor })
    }

    /// The lock that a step on `game` holds.
    pub fn lock_game(&self, game: &str) -> Result<Lock> {
        Lock::wait(&state_dir(&self.runs).join(format!("game-{game}.lock")))
    }

    pub fn journal(&self, attempt_id: &str) -> Result<Journal> {
        Journal::open(&self.journal_path(attempt_id))
    }

    fn journal_path(&self, attempt_id: &str) -> PathBuf {
        state_dir(&self.runs).join(format!("attempt-{attempt_id}.journal"))
    }

    pub fn setting(&self, key: &str) -> Result<Option<String>> {
        self.wait(sqlx::query_scalar("SELECT value FROM settings WHERE key = ?").bind(key).fetch_optional(&self.pool))
    }

    pub fn set_setting(&self, key: &str, value: &str) -> Result<()> {
        self.wait(
            sqlx::query("INSERT OR REPLACE INTO settings VALUES (?, ?)").bind(key).bind(value).execute(&self.pool),
        )?;
        Ok(())
    }

    fn wait<T>(&self, query: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        self.runtime.block_on(query).context("cannot use the database in runs/.state")
    }

    fn redacted(&self, value: &impl serde::Serialize) -> Result<serde_json::Value> {
        Ok(self.redactor.json(serde_json::to_value(value)?))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Closing folds the write-ahead log into the database, so a copy of that one file is whole.
        self.runtime.block_on(self.pool.close());
    }
}

fn state_dir(runs: &Path) -> PathBuf {
    runs.join(".state")
}

async fn connect(database: &Path) -> Result<SqlitePool> {
    let options = SqliteConnectOptions::new()
        .filename(database)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(Duration::from_secs(60));
    let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false).connect_with(options).await?;
    sqlx::migrate!().run(&pool).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => anyhow!("a newer policy-manager wrote it; upgrade this one"),
        other => other.into(),
    })?;
    Ok(pool)
}
