//! Each copy of the bot that `checkout` has handed out, and whether its game has come back.

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;

use super::Store;

#[derive(Clone, Copy, PartialEq, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub enum CheckoutState {
    Outstanding,
    Reported,
    /// A game came back that may have been this checkout's, or another's.
    Ambiguous,
}

#[derive(sqlx::FromRow)]
pub struct StoredCheckout {
    pub seq: i64,
    pub commit_id: String,
    pub tree: String,
    /// Unix seconds.
    pub handed_at: i64,
    pub state: CheckoutState,
}

impl Store {
    pub fn save_checkout(&self, game: &str, commit: Oid, tree: Oid, now: Timestamp) -> Result<()> {
        let insert = sqlx::query("INSERT INTO checkouts VALUES (NULL, ?, ?, ?, ?, ?, 'outstanding')").bind(game);
        let insert = insert.bind(commit.to_string()).bind(tree.to_string()).bind(now.as_second());
        self.write(insert.bind(Timestamp::now().as_millisecond())).map(drop)
    }

    /// Newest first.
    pub fn latest_checkouts(&self, game: &str, limit: u32) -> Result<Vec<StoredCheckout>> {
        let query = sqlx::query_as("SELECT * FROM checkouts WHERE game = ? ORDER BY seq DESC LIMIT ?");
        self.wait(query.bind(game).bind(limit).fetch_all(&mut *self.database()))
    }

    /// Those handed out from `since` to `now`, and before a file that is dated `written`. Oldest first.
    pub fn outstanding_checkouts(
        &self,
        game: &str,
        [since, now]: [Timestamp; 2],
        written: Timestamp,
    ) -> Result<Vec<StoredCheckout>> {
        let query = "SELECT * FROM checkouts INDEXED BY checkouts_outstanding
            WHERE game = ? AND state = 'outstanding' AND handed_at BETWEEN ? AND ? AND machine_ms <= ? ORDER BY seq";
        let query = sqlx::query_as(query).bind(game).bind(since.as_second()).bind(now.as_second());
        self.wait(query.bind(written.as_millisecond()).fetch_all(&mut *self.database()))
    }

    /// False if another game has settled it first.
    pub fn settle_checkout(&self, seq: i64, state: CheckoutState) -> Result<bool> {
        let update = sqlx::query("UPDATE checkouts SET state = ? WHERE seq = ? AND state = 'outstanding'");
        Ok(self.write(update.bind(state).bind(seq))? == 1)
    }
}
