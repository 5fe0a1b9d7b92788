//! Each game's weeks. The schedule needs no state of its own: a week that is past its end and not closed is due.

use anyhow::Result;
use jiff::Timestamp;

use super::Store;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Week {
    pub branch: String,
    /// Unix seconds.
    pub started_at: i64,
    pub start_commit: String,
    /// The id of the graduation whose changes it began with.
    pub carried: Option<String>,
    pub is_reported: bool,
    pub closed_at: Option<i64>,
}

impl Week {
    pub fn started(&self) -> Timestamp {
        Timestamp::from_second(self.started_at).unwrap_or_default()
    }
}

impl Store {
    pub fn week(&self, branch: &str) -> Result<Option<Week>> {
        self.wait(
            sqlx::query_as("SELECT * FROM weeks WHERE branch = ?").bind(branch).fetch_optional(&mut *self.database()),
        )
    }

    /// Oldest first.
    pub fn open_weeks(&self, game: &str) -> Result<Vec<Week>> {
        self.wait(
            sqlx::query_as("SELECT * FROM weeks WHERE game = ? AND closed_at IS NULL ORDER BY seq")
                .bind(game)
                .fetch_all(&mut *self.database()),
        )
    }

    /// Newest first.
    pub fn weeks(&self, game: &str) -> Result<Vec<Week>> {
        self.wait(
            sqlx::query_as("SELECT * FROM weeks WHERE game = ? ORDER BY seq DESC")
                .bind(game)
                .fetch_all(&mut *self.database()),
        )
    }

    pub fn latest_week(&self, game: &str) -> Result<Option<Week>> {
        self.wait(
            sqlx::query_as("SELECT * FROM weeks WHERE game = ? ORDER BY seq DESC LIMIT 1")
                .bind(game)
                .fetch_optional(&mut *self.database()),
        )
    }

    pub fn save_week(&self, game: &str, week: &Week) -> Result<()> {
        let upsert = sqlx::query(
            "INSERT INTO weeks (game, branch, started_at, start_commit, carried, is_reported, closed_at) VALUES (?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (branch) DO UPDATE SET is_reported = excluded.is_reported, closed_at = excluded.closed_at",
        );
        let upsert =
            upsert.bind(game).bind(&week.branch).bind(week.started_at).bind(&week.start_commit).bind(&week.carried);
        self.write(upsert.bind(week.is_reported).bind(week.closed_at)).map(drop)
    }
}
