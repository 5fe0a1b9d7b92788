//! Lists and counts of records.

use anyhow::Result;

use super::Store;
use crate::domain::{AttemptId, Outcome, ReasonCode, Record};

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

/// Which of a game's attempts to list. An empty field leaves none out.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct HistoryFilter {
    /// An outcome's name, or `in_progress`.
    pub outcome: String,
    /// Words, and phrases in quotes, in the id, the summary, the reason or the diff.
    pub search: String,
}

#[derive(Clone, Copy)]
pub enum Towards {
    Older,
    Newer,
}

/// Each word costs a pass over a game's history.
const MOST_SEARCH_WORDS: usize = 20;
/// SQLite refuses a very long pattern.
const MOST_PHRASE_CHARS: usize = 200;

/// The condition on the attempts of the game ?1 that are not hidden by ?2, and that match all of the [`patterns`] ?3.
macro_rules! found {
    () => {
        "game = ?1 AND seq NOT IN (SELECT seq FROM attempts INDEXED BY attempts_by_reason WHERE game = ?1 AND kind = 'edit'
             AND dry_run IN (0, 1) AND record ->> 'reason_code' IN (SELECT value FROM json_each(?2)))
         AND NOT EXISTS (SELECT 1 FROM json_each(?3) AS pattern WHERE concat_ws(' ', attempts.id, kind, outcome,
             record ->> 'summary', record ->> 'reason', record ->> 'files_changed', record ->> 'commit', progress ->> 'diff')
             NOT GLOB pattern.value)"
    };
}

/// A GLOB pattern for each word or quoted phrase, as JSON. Each letter lists its cases, since SQLite folds only ASCII.
fn patterns(search: &str) -> String {
    let any_case = |c: char| match c {
        ']' | '^' => c.to_string(),
        _ => format!("[{c}{}{}]", c.to_lowercase(), c.to_uppercase()),
    };
    let pieces = search.split(['"', '“', '”']).enumerate();
    let terms = pieces.flat_map(|(index, piece)| piece.split(move |c: char| index % 2 == 0 && c.is_whitespace()));
    let pattern = |term: &str| format!("*{}*", term.chars().take(MOST_PHRASE_CHARS).map(any_case).collect::<String>());
    serde_json::Value::from_iter(terms.filter(|term| !term.is_empty()).take(MOST_SEARCH_WORDS).map(pattern)).to_string()
}

/// Of the attempts meant for one branch.
#[derive(sqlx::FromRow)]
pub struct Totals {
    pub attempts: i64,
    /// Those that were reverted since are not among them.
    pub merged: i64,
    pub reverted: i64,
    pub tokens: i64,
    /// None where any tokens had no known price.
    pub usd: Option<f64>,
}

impl Store {
    /// Records, newest first, of one game or of all.
    pub fn history(&self, game: Option<&str>, listing: Listing, limit: u32) -> Result<Vec<Record>> {
        let query = match game {
            Some(_) => {
                "SELECT record FROM attempts WHERE game = ?1
                 AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?2)) ORDER BY seq DESC LIMIT ?3"
            }
            None => {
                "SELECT record FROM attempts WHERE ?1 IS NULL
                 AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?2)) ORDER BY seq DESC LIMIT ?3"
            }
        };
        self.records(query, args![game, listing.hidden(), limit])
    }

    /// The latest attempts that changed a file, and among them the latest few of any kind. Newest first.
    pub fn recent_edits(&self, game: &str, edits: u32, others: u32) -> Result<Vec<Record>> {
        let query = "SELECT record FROM attempts WHERE seq IN (
                SELECT seq FROM (SELECT seq FROM attempts WHERE game = ?1 AND json_array_length(record, '$.files_changed') > 0
                    ORDER BY seq DESC LIMIT ?2)
                UNION SELECT seq FROM (SELECT seq FROM attempts WHERE game = ?1
                    AND coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?4)) ORDER BY seq DESC LIMIT ?3)
            ) ORDER BY seq DESC";
        self.records(query, args![game, edits, others, Listing::Attempts.hidden()])
    }

    /// Newest first.
    pub fn latest_with_outcome(&self, game: &str, outcome: Outcome, limit: u32) -> Result<Vec<Record>> {
        let query = "SELECT record FROM attempts WHERE game = ? AND outcome = ? ORDER BY seq DESC LIMIT ?";
        self.records(query, args![game, outcome.name(), limit])
    }

    /// The attempts on one side of the attempt `from`, nearest first. All are older than one that does not exist.
    pub fn page_of_history(
        &self,
        game: &str,
        filter: &HistoryFilter,
        (towards, from): (Towards, &str),
        limit: u32,
    ) -> Result<Vec<Record>> {
        macro_rules! matching {
            ($side:literal, $order:literal) => {
                concat!(
                    "SELECT record FROM attempts INDEXED BY attempts_in_order
                     WHERE ?4 IN ('', coalesce(outcome, 'in_progress')) AND ",
                    found!(),
                    concat!(" AND seq ", $side, " coalesce((SELECT seq FROM attempts WHERE id = ?5), 1 << 62)"),
                    concat!(" ORDER BY seq ", $order, " LIMIT ?6")
                )
            };
        }
        let query = match towards {
            Towards::Older => matching!("<", "DESC"),
            Towards::Newer => matching!(">", "ASC"),
        };
        let (hidden, patterns) = (Listing::Attempts.hidden(), patterns(&filter.search));
        self.records(query, args![game, hidden, patterns, &filter.outcome, from, limit])
    }

    /// How many of the attempts that a search finds have each outcome, by the names in [`HistoryFilter`].
    pub fn count_found(&self, game: &str, search: &str) -> Result<Vec<(String, i64)>> {
        let query = concat!(
            "SELECT coalesce(outcome, 'in_progress'), count(*) FROM attempts WHERE ",
            found!(),
            " GROUP BY outcome"
        );
        self.rows(query, args![game, Listing::Attempts.hidden(), patterns(search)])
    }

    /// The id of the attempt that undid this one.
    pub fn revert_of(&self, change: &Record) -> Result<Option<AttemptId>> {
        let query = "SELECT id FROM attempts INDEXED BY attempts_by_kind
            WHERE kind = 'revert' AND game = ? AND outcome = 'reverted' AND record ->> 'reverts' = ?";
        self.value(query, args![&change.game, &change.id])
    }

    /// How many records have each outcome. None is for those in progress.
    pub fn count_outcomes(&self, game: &str) -> Result<Vec<(Option<String>, i64)>> {
        self.rows("SELECT outcome, count(*) FROM attempts WHERE game = ? GROUP BY outcome", args![game])
    }

    /// How many records [`Listing::Attempts`] leaves out. They all have the outcome `no_change`.
    pub fn count_idle(&self, game: &str) -> Result<i64> {
        let query = "SELECT count(*) FROM attempts INDEXED BY attempts_by_reason WHERE game = ? AND kind = 'edit'
            AND dry_run IN (0, 1) AND record ->> 'reason_code' IN (SELECT value FROM json_each(?))";
        self.one_value(query, args![game, Listing::Attempts.hidden()])
    }

    /// Each commit that was merged, with the tokens and the dollars that the game's attempts had taken by then.
    pub fn spending_by_merge(&self, game: &str) -> Result<Vec<(String, i64, f64)>> {
        let query = "SELECT (SELECT coalesce(record ->> 'commit', '') FROM attempts WHERE seq = number), tokens, usd FROM (
                SELECT seq AS number, outcome, coalesce(sum(tokens) OVER so_far, 0) AS tokens, total(usd) OVER so_far AS usd
                FROM attempts WHERE target > 'policy/' || ?1 || '/' AND target < 'policy/' || ?1 || '0' WINDOW so_far AS (ORDER BY seq))
            WHERE outcome IN ('merged', 'reverted') ORDER BY number DESC LIMIT 1000";
        self.rows(query, args![game])
    }

    pub fn totals_for(&self, branch: &str) -> Result<Totals> {
        let query = "SELECT count(*) FILTER (WHERE kind = 'edit' AND NOT dry_run AND CASE outcome
                     WHEN 'no_change' THEN coalesce(record ->> 'reason_code', '') NOT IN (SELECT value FROM json_each(?2)) ELSE 1 END) AS attempts,
                 count(*) FILTER (WHERE kind = 'edit' AND outcome = 'merged') AS merged,
                 count(*) FILTER (WHERE kind = 'edit' AND outcome = 'reverted') AS reverted, coalesce(sum(tokens), 0) AS tokens,
                 iif(count(*) FILTER (WHERE tokens > 0 AND usd IS NULL), NULL, total(usd)) AS usd
                 FROM attempts WHERE target = ?1";
        self.one_row(query, args![branch, Listing::Attempts.hidden()])
    }
}
