//! Opens the SQLite database, and brings it up to date.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use sqlx::Connection;
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteJournalMode, SqliteSynchronous};

/// Every write is on the disk when it returns.
pub async fn connect(path: &Path) -> Result<SqliteConnection> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(Duration::from_secs(60));
    let mut connection = SqliteConnection::connect_with(&options).await?;
    sqlx::migrate!().run(&mut connection).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => {
            anyhow!("a newer policy-manager wrote it, and it was left as it is; upgrade this one")
        }
        other => other.into(),
    })?;
    Ok(connection)
}
