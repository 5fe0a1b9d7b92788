//! The connection to SQLite, and which writes wait for the disk.

use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use anyhow::{Result, anyhow};
use sqlx::migrate::MigrateError;
use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteConnection, SqliteJournalMode, SqliteSynchronous};
use sqlx::{Connection, Sqlite};

pub type Statement<'q> = Query<'q, Sqlite, SqliteArguments>;

/// Every write outlasts a crash of this program. This says when it must also outlast a power cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flush {
    /// For what is acknowledged, or acted on outside `runs/`. All earlier writes reach the disk with it.
    Now,
    /// For what a repeated step would write again.
    Later,
}

pub struct Database {
    /// For reading.
    pub connection: SqliteConnection,
    flush: Flush,
}

impl Database {
    pub async fn open(path: &Path) -> Result<Self> {
        stop_counting_memory();
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(60));
        let mut connection = SqliteConnection::connect_with(&options).await?;
        keep_plans(&mut connection).await?;
        sqlx::migrate!().run(&mut connection).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => {
                anyhow!("a newer policy-manager wrote it, and it was left as it is; upgrade this one")
            }
            other => other.into(),
        })?;
        Ok(Self { connection, flush: Flush::Now })
    }

    /// The number of rows changed. Within a transaction, `flush` must be what it began with.
    pub async fn write(&mut self, flush: Flush, statement: Statement<'_>) -> sqlx::Result<u64> {
        if flush != self.flush {
            let pragma = match flush {
                Flush::Now => "PRAGMA synchronous = FULL",
                Flush::Later => "PRAGMA synchronous = NORMAL",
            };
            // This pragma takes effect when it is compiled, so a kept statement would not do.
            sqlx::query(pragma).persistent(false).execute(&mut self.connection).await?;
            self.flush = flush;
        }
        Ok(statement.execute(&mut self.connection).await?.rows_affected())
    }
}

/// SQLite keeps its count under one lock, which every allocation of every connection would take.
fn stop_counting_memory() {
    static ONCE: Once = Once::new();
    // SAFETY: this setting takes an int. It comes before the first connection, so no other thread is in SQLite.
    ONCE.call_once(|| unsafe {
        libsqlite3_sys::sqlite3_config(libsqlite3_sys::SQLITE_CONFIG_MEMSTATUS, 0);
    });
}

/// SQLite would otherwise compile a statement again whenever a bound `LIMIT` is set, which costs more than running it.
async fn keep_plans(connection: &mut SqliteConnection) -> sqlx::Result<()> {
    let mut handle = connection.lock_handle().await?;
    let (setting, unread) = (libsqlite3_sys::SQLITE_DBCONFIG_ENABLE_QPSG, std::ptr::null_mut::<std::ffi::c_int>());
    // SAFETY: the handle is open and locked, and this setting takes an int and a pointer that may be null.
    unsafe { libsqlite3_sys::sqlite3_db_config(handle.as_raw_handle().as_ptr(), setting, 1, unread) };
    Ok(())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use crate::config::Budget;
    use crate::knowledge::{Mode, Record};
    use crate::store::{Attempt, Cost, NewGame, Progress, Stage, Store};

    #[test]
    fn only_what_can_be_done_again_goes_without_a_flush() {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
        let store = Store::open(folder.path(), runtime.handle().clone(), Default::default()).unwrap();
        let was_flushed = |written: anyhow::Result<()>| {
            written.unwrap();
            let level = sqlx::query_scalar("PRAGMA synchronous").persistent(false);
            store.wait::<i64>(level.fetch_one(&mut store.database().connection)).unwrap() == 2
        };
        let at = |stage| Attempt {
            record: Record::new("g", "1", Mode::Json, Timestamp::UNIX_EPOCH),
            progress: Progress { stage, ..Progress::default() },
        };
        let game = NewGame {
            game: "g",
            game_id: "2",
            fingerprint: "f",
            score: None,
            commit: None,
            text: "{}",
            learnings: None,
            received_at: None,
            is_queued: true,
        };
        let promises: [&dyn Fn() -> anyhow::Result<()>; 5] = [
            &|| store.save_stage(&at(Stage::Publish)),
            &|| store.save_attempt(&at(Stage::Analyse)),
            &|| store.admit_game(&game).map(drop),
            &|| store.reserve("today", Cost::default(), &Budget::default()),
            &|| store.begin().and_then(|()| store.admit_game(&game)).and_then(|_| store.commit()),
        ];
        for promise in promises {
            assert!(!was_flushed(store.save_stage(&at(Stage::Trial))));
            assert!(was_flushed(promise()));
        }
    }
}
