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
        let query = "INSERT INTO checkouts VALUES (NULL, ?, ?, ?, ?, ?, 'outstanding')";
        let (handed_at, machine_ms) = (now.as_second(), Timestamp::now().as_millisecond());
        self.execute(query, args![game, commit.to_string(), tree.to_string(), handed_at, machine_ms])
    }

    /// Newest first.
    pub fn latest_checkouts(&self, game: &str, limit: u32) -> Result<Vec<StoredCheckout>> {
        self.rows("SELECT * FROM checkouts WHERE game = ? ORDER BY seq DESC LIMIT ?", args![game, limit])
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
        self.rows(query, args![game, since.as_second(), now.as_second(), written.as_millisecond()])
    }

    /// How many games with `edit` switched on were handed out since `since`, and have not come back.
    pub fn games_under_way(&self, game: &str, edit: &str, since: Timestamp) -> Result<u32> {
        let query =
            "SELECT count(*) FROM checkouts INDEXED BY checkouts_outstanding CROSS JOIN variants USING (commit_id)
            WHERE checkouts.game = ? AND state = 'outstanding' AND handed_at >= ? AND instr(edits_on, ?)";
        self.one_value(query, args![game, since.as_second(), serde_json::to_string(edit)?])
    }

    /// The mean seconds from a checkout to its game's report, among the latest.
    pub fn usual_game_seconds(&self, game: &str) -> Result<f64> {
        let query = "SELECT total(seconds) / max(count(*), 1) FROM (
            SELECT (SELECT received_at FROM games INDEXED BY games_by_commit
                    WHERE game = ?1 AND games.commit_id = latest.commit_id ORDER BY seq DESC LIMIT 1) - handed_at AS seconds
            FROM (SELECT * FROM checkouts WHERE game = ?1 ORDER BY seq DESC LIMIT 100) AS latest
            WHERE state = 'reported' AND commit_id IN (SELECT commit_id FROM variants)
        ) WHERE seconds NOT NULL";
        self.one_value(query, args![game])
    }

    /// False if another game has settled it first.
    pub fn settle_checkout(&self, seq: i64, state: CheckoutState) -> Result<bool> {
        let query = "UPDATE checkouts SET state = ? WHERE seq = ? AND state = 'outstanding'";
        Ok(self.write(query, args![state, seq])? == 1)
    }
}
