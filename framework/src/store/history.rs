//! Lists and counts of records.

use anyhow::Result;

use super::Store;
use super::attempts::records;
use crate::domain::{ReasonCode, Record};

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Everything,
    /// Without the records of games for which no edit was asked.
    Attempts,
}

impl Listing {
    /// The reason codes to leave out, as JSON.
    fn hidden(self) -> String {
        serde_json::json!(if self == Self::Attempts { &ReasonCode::IDLE[..] } else { &[] }).to_string()
    }
}

/// Of the attempts meant for one branch.
#[derive(sqlx::FromRow)]
pub struct Totals {
    pub attempts: i64,
    pub merged: i64,
    pub tokens: i64,
    /// None where any tokens had no known price.
    pub usd: Option<f64>,
}

impl Store {
    /// Records, newest first, of one game or of all.
    pub fn history(&self, game: Option<&str>, listing: Listing, limit: u32) -> Result<Vec<Record>> {
        let query = sqlx::query_scalar(match game {
            Some(_) => {
                "SELECT record FROM attempts WHERE game = ?1
                 AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?2)) ORDER BY seq DESC LIMIT ?3"
            }
            None => {
                "SELECT record FROM attempts WHERE ?1 IS NULL
                 AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?2)) ORDER BY seq DESC LIMIT ?3"
            }
        });
        records(self.wait(query.bind(game).bind(listing.hidden()).bind(limit).fetch_all(&mut *self.database()))?)
    }

    /// Attempts with this outcome or with any, newest first, from before the attempt `before`.
    pub fn page_of_history(
        &self,
        game: &str,
        outcome: Option<Option<&str>>,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let query = sqlx::query_scalar(match outcome {
            None => {
                "SELECT record FROM attempts WHERE game = ?1 AND ?2 IS NULL
                 AND seq < coalesce((SELECT seq FROM attempts WHERE id = ?3), 1 << 62)
                 AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?4)) ORDER BY seq DESC LIMIT ?5"
            }
            Some(_) => {
                "SELECT record FROM attempts WHERE game = ?1 AND outcome IS ?2
                 AND seq < coalesce((SELECT seq FROM attempts WHERE id = ?3), 1 << 62)
                 AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?4)) ORDER BY seq DESC LIMIT ?5"
            }
        });
        let query = query.bind(game).bind(outcome.flatten()).bind(before).bind(Listing::Attempts.hidden()).bind(limit);
        records(self.wait(query.fetch_all(&mut *self.database()))?)
    }

    /// How many records have each outcome. None is for those in progress.
    pub fn count_outcomes(&self, game: &str) -> Result<Vec<(Option<String>, i64)>> {
        let query = sqlx::query_as("SELECT outcome, count(*) FROM attempts WHERE game = ? GROUP BY outcome");
        self.wait(query.bind(game).fetch_all(&mut *self.database()))
    }

    /// How many records [`Listing::Attempts`] leaves out. They all have the outcome `no_change`.
    pub fn count_idle(&self, game: &str) -> Result<i64> {
        let query = "SELECT count(*) FROM attempts INDEXED BY attempts_by_reason WHERE game = ? AND kind = 'edit'
            AND dry_run IN (0, 1) AND record ->> 'reason_code' IN (SELECT value FROM json_each(?))";
        self.wait(
            sqlx::query_scalar(query).bind(game).bind(Listing::Attempts.hidden()).fetch_one(&mut *self.database()),
        )
    }

    pub fn totals_for(&self, branch: &str) -> Result<Totals> {
        let query = "SELECT count(*) FILTER (WHERE kind = 'edit' AND NOT dry_run AND CASE outcome
                     WHEN 'no_change' THEN coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?2)) ELSE 1 END) AS attempts,
                 count(*) FILTER (WHERE kind = 'edit' AND outcome IN ('merged', 'reverted')) AS merged, coalesce(sum(tokens), 0) AS tokens,
                 iif(count(*) FILTER (WHERE tokens > 0 AND usd IS NULL), NULL, total(usd)) AS usd
                 FROM attempts WHERE target = ?1";
        self.wait(sqlx::query_as(query).bind(branch).bind(Listing::Attempts.hidden()).fetch_one(&mut *self.database()))
    }
}
