//! Games that were played or handed in.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Store, write_atomically};
use crate::knowledge::{Dump, Learnings, MAX_DUMP_MIB, PastGame};
use crate::text;

#[derive(Debug, PartialEq)]
pub enum Admission {
    New,
    Repeat,
    /// The id is known, with other content.
    Conflict,
}

impl Store {
    /// Stores a game, and `text`, from which its dump was parsed. The caller holds the game's lock.
    pub fn admit_game(&self, game: &str, game_id: &str, dump: &Dump, text: &str, now: Timestamp) -> Result<Admission> {
        let fingerprint = dump.fingerprint();
        let known =
            sqlx::query_scalar("SELECT fingerprint FROM games WHERE game = ? AND game_id = ?").bind(game).bind(game_id);
        let known: Option<String> = self.wait(known.fetch_optional(&self.pool))?;
        let path = self.game_file(game, game_id, "memory.json");
        // The file may be the author's own, written straight into runs/, so it is never overwritten.
        let is_other_file =
            || path.exists() && !self.dump(game, game_id).is_ok_and(|there| there.fingerprint() == fingerprint);
        if known.as_ref().map_or_else(is_other_file, |known| *known != fingerprint) {
            return Ok(Admission::Conflict);
        }
        if !path.exists() {
            write_atomically(&path, text.as_bytes())?;
        }
        if known.is_some() {
            return Ok(Admission::Repeat);
        }
        let insert = sqlx::query(
            "INSERT INTO games (game, game_id, fingerprint, score, commit_id, received_at) VALUES (?, ?, ?, ?, ?, ?)",
        );
        let insert =
            insert.bind(game).bind(game_id).bind(fingerprint).bind(dump.score).bind(&dump.commit).bind(now.to_string());
        self.wait(insert.execute(&self.pool))?;
        Ok(Admission::New)
    }

    pub fn dump(&self, game: &str, game_id: &str) -> Result<Dump> {
        let path = self.game_file(game, game_id, "memory.json");
        // UTF-16 can grow by half when it is stored as UTF-8.
        Dump::parse(&text::read_file(&path, 2 * MAX_DUMP_MIB)?)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn learnings(&self, game: &str, game_id: &str) -> Result<Option<Learnings>> {
        let query =
            sqlx::query_scalar("SELECT learnings FROM games WHERE game = ? AND game_id = ?").bind(game).bind(game_id);
        let stored: Option<Option<String>> = self.wait(query.fetch_optional(&self.pool))?;
        Ok(stored.flatten().map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn save_learnings(&self, game: &str, game_id: &str, learnings: &Learnings) -> Result<()> {
        let path = self.game_file(game, game_id, "learnings.json");
        // The author's own analysis may lie at this very path, with more in it than is kept here.
        let there = text::read_file(&path, 1).ok().and_then(|text| text::parse_loose_json(&text).ok());
        if there.and_then(|value| Learnings::validate(&value).ok()).as_ref() != Some(learnings) {
            self.write_json(&path, learnings)?;
        }
        let update = sqlx::query("UPDATE games SET learnings = ? WHERE game = ? AND game_id = ?");
        self.wait(update.bind(self.redacted(learnings)?.to_string()).bind(game).bind(game_id).execute(&self.pool))?;
        Ok(())
    }

    /// The commit and score of the latest games that have both, newest first, signed so that higher is better.
    /// A rating stands in for scores only where the game reports none at all.
    pub fn recent_scores(&self, game: &str, lower_is_better: bool, limit: u32) -> Result<Vec<(String, f64)>> {
        let query = "SELECT commit_id, coalesce(score, learnings ->> 'score') + 0.0 AS value, score IS NULL FROM games
            WHERE game = ? AND commit_id IS NOT NULL AND value IS NOT NULL ORDER BY seq DESC LIMIT ?";
        let rows: Vec<(String, f64, bool)> =
            self.wait(sqlx::query_as(query).bind(game).bind(limit).fetch_all(&self.pool))?;
        let only_ratings = rows.iter().all(|&(_, _, is_rating)| is_rating);
        let comparable = rows.into_iter().filter(|&(_, _, is_rating)| is_rating == only_ratings);
        Ok(comparable
            .map(|(commit, value, is_rating)| (commit, if lower_is_better && !is_rating { -value } else { value }))
            .collect())
    }

    /// Newest first.
    pub fn recent_games(&self, game: &str, limit: u32) -> Result<Vec<PastGame>> {
        let query = sqlx::query_as("SELECT score, learnings FROM games WHERE game = ? ORDER BY seq DESC LIMIT ?");
        let rows: Vec<(Option<f64>, Option<String>)> = self.wait(query.bind(game).bind(limit).fetch_all(&self.pool))?;
        let past = |(score, learnings): (_, Option<String>)| {
            Ok(PastGame {
                score,
                learnings: learnings.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default(),
            })
        };
        rows.into_iter().map(past).collect()
    }
}
