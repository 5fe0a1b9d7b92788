//! Scores over time: measurements of single commits, and the games as they came.

use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::Timestamp;

use super::Store;
use crate::stats::Moments;

/// Older batches are kept, but no longer shown.
const BATCHES_READ: u32 = 3000;

pub struct Measurement {
    pub commit: String,
    /// Whatever else the scores depend on, such as the difficulty.
    pub setting: String,
    /// Unix seconds.
    pub taken_at: i64,
    pub scores: Moments,
}

impl Store {
    /// `seeds` names the batch. Playing the same seeds again adds no evidence, so it is stored once.
    pub fn save_measurement(
        &self,
        game: &str,
        commit: &str,
        setting: &str,
        seeds: &str,
        scores: &Moments,
        now: Timestamp,
    ) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO measurements (game, commit_id, setting, seeds, taken_at, games, mean, spread) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET games = excluded.games, mean = excluded.mean, spread = excluded.spread WHERE excluded.games > games",
        );
        let insert = insert.bind(game).bind(commit).bind(setting).bind(seeds).bind(now.as_second());
        let insert = insert.bind(scores.count() as i64).bind(scores.mean()).bind(scores.squared_deviations());
        self.write(insert).map(drop)
    }

    /// The batches of each commit and setting, pooled, in the order in which they were first measured.
    pub fn measurements(&self, game: &str) -> Result<Vec<Measurement>> {
        let query = "SELECT commit_id, setting, taken_at, games, mean, spread FROM measurements WHERE game = ? ORDER BY seq DESC LIMIT ?";
        let rows: Vec<(String, String, i64, i64, f64, f64)> =
            self.wait(sqlx::query_as(query).bind(game).bind(BATCHES_READ).fetch_all(&mut *self.database()))?;
        let mut pooled: Vec<Measurement> = Vec::new();
        for (commit, setting, taken_at, games, mean, spread) in rows.into_iter().rev() {
            let scores = Moments::from_parts(games as usize, mean, spread);
            match pooled.iter_mut().rev().find(|known| known.commit == commit && known.setting == setting) {
                Some(known) => known.scores.pool(&scores),
                None => pooled.push(Measurement { commit, setting, taken_at, scores }),
            }
        }
        Ok(pooled)
    }

    /// The bot and the score of those among the latest games in this time that have both, newest first. A dealt commit
    /// counts as the bot that its edits were made to.
    pub fn scores_by_bot(&self, game: &str, (from, to): (i64, i64), limit: u32) -> Result<Vec<(String, f64)>> {
        let query =
            "SELECT coalesce((SELECT bot FROM deals WHERE deals.commit_id = played.commit_id), commit_id), score FROM (
                SELECT seq, commit_id, score FROM games INDEXED BY games_in_order
                WHERE game = ? AND received_at >= ? AND received_at < ? ORDER BY seq DESC LIMIT ?
            ) AS played WHERE commit_id NOT NULL AND score NOT NULL ORDER BY seq DESC";
        self.wait(sqlx::query_as(query).bind(game).bind(from).bind(to).bind(limit).fetch_all(&mut *self.database()))
    }

    /// The commits that played last, newest first.
    pub fn commits_played(&self, game: &str, limit: u32) -> Result<Vec<String>> {
        let query = "SELECT commit_id FROM games INDEXED BY games_by_commit WHERE game = ? AND commit_id NOT NULL
            GROUP BY commit_id ORDER BY max(seq) DESC LIMIT ?";
        self.wait(sqlx::query_scalar(query).bind(game).bind(limit).fetch_all(&mut *self.database()))
    }

    /// The score and the model's rating of the latest games that these commits played, where either is known.
    pub fn results_of(&self, game: &str, commits: &[String], limit: u32) -> Result<Vec<(Option<f64>, Option<f64>)>> {
        let query = "SELECT score, (learnings ->> 'score') + 0.0 AS rating FROM games INDEXED BY games_by_commit
            WHERE game = ? AND commit_id IN (SELECT value FROM json_each(?)) AND coalesce(score, rating) NOT NULL
            ORDER BY seq DESC LIMIT ?";
        let query = sqlx::query_as(query).bind(game).bind(serde_json::to_string(commits)?).bind(limit);
        self.wait(query.fetch_all(&mut *self.database()))
    }

    /// The scores of the games received, in up to `most` equal stretches of time, each with its middle. Empty ones are left out.
    pub fn score_history(&self, game: &str, during: &RangeInclusive<i64>, most: i64) -> Result<Vec<(i64, Moments)>> {
        let ends = "SELECT (SELECT min(received_at) FROM games WHERE game = ?1 AND received_at BETWEEN ?2 AND ?3),
                           (SELECT max(received_at) FROM games WHERE game = ?1 AND received_at BETWEEN ?2 AND ?3)";
        let ends = sqlx::query_as(ends).bind(game).bind(during.start()).bind(during.end());
        let (Some(first), Some(last)): (Option<i64>, Option<i64>) = self.wait(ends.fetch_one(&mut *self.database()))?
        else {
            return Ok(Vec::new());
        };
        let (width, mut history) = ((last - first) / most + 1, Vec::new());
        // One query for each stretch follows the index, whereas grouping would sort every game.
        let stretch = "SELECT count(score), avg(score), total(score * score) FROM games WHERE game = ? AND received_at >= ? AND received_at < ?";
        for start in (first..=last).step_by(width as usize) {
            let query = sqlx::query_as(stretch).bind(game).bind(start).bind((start + width).min(last + 1));
            if let (count, Some(mean), squares) =
                self.wait::<(i64, Option<f64>, f64)>(query.fetch_one(&mut *self.database()))?
            {
                history.push((
                    (start + width / 2).min(last),
                    Moments::from_parts(count as usize, mean, squares - count as f64 * mean * mean),
                ));
            }
        }
        Ok(history)
    }
}
