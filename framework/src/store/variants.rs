//! The combinations of edits that were handed out to live games. Evidence is read from these and from the games, and is
//! never added up in place, so no crash can count a game twice.

use anyhow::Result;
use jiff::Timestamp;

use super::Store;
use crate::stats::PlayedVariant;

/// How far back an edit's deals are looked for.
const DEALS_SEARCHED: u32 = 5000;
/// The deals from before an edit that are read with its own.
const EARLIER_DEALS: usize = 60;

pub struct Variant {
    pub commit: String,
    pub bot: String,
    pub tree: String,
    pub pair: i64,
    pub on: Vec<String>,
    pub off: Vec<String>,
}

impl Store {
    /// The plain bot is handed out many times under one commit, and only the latest time is kept.
    pub fn save_deal(&self, game: &str, deal: &Variant, now: Timestamp) -> Result<()> {
        let insert = sqlx::query(
            "REPLACE INTO deals (game, commit_id, bot, tree, pair, edits_on, edits_off, dealt_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        );
        let insert = insert.bind(game).bind(&deal.commit).bind(&deal.bot).bind(&deal.tree).bind(deal.pair);
        let insert = insert.bind(serde_json::to_string(&deal.on)?).bind(serde_json::to_string(&deal.off)?);
        self.write(insert.bind(now.as_second())).map(drop)
    }

    /// The dealt commit whose id starts with `id`. It is known here even after git has collected it.
    pub fn dealt_commit(&self, game: &str, id: &str) -> Result<Option<String>> {
        let query = "SELECT commit_id FROM deals
            WHERE commit_id >= lower(?1) AND commit_id < lower(?1) || '~' AND length(?1) >= 7 AND +game = ?2";
        self.wait(sqlx::query_scalar(query).bind(id).bind(game).fetch_optional(&mut *self.database()))
    }

    /// The deals that have games, from a little before `edit` was first dealt, oldest first. `merit` reads a score.
    pub fn deals_since(
        &self,
        game: &str,
        edit: &str,
        merit: impl Fn(f64) -> Option<f64>,
    ) -> Result<Vec<PlayedVariant>> {
        let query = "WITH first AS (
                SELECT min(seq) AS seq FROM (SELECT * FROM deals WHERE game = ?1 ORDER BY seq DESC LIMIT ?3)
                WHERE instr(edits_on, ?2) OR instr(edits_off, ?2)
            ), start AS (
                SELECT min(seq) AS seq FROM (
                    SELECT seq FROM deals WHERE game = ?1 AND seq <= (SELECT seq FROM first) ORDER BY seq DESC LIMIT ?4
                )
            )
            SELECT pair, edits_on, edits_off, json_group_array(score)
            FROM deals CROSS JOIN games INDEXED BY games_by_commit USING (game, commit_id)
            WHERE game = ?1 AND deals.seq >= (SELECT seq FROM start) AND commit_id != bot
            GROUP BY deals.seq ORDER BY deals.seq";
        let query = sqlx::query_as(query).bind(game).bind(serde_json::to_string(edit)?);
        let query = query.bind(DEALS_SEARCHED).bind(EARLIER_DEALS as i64 + 1);
        let played = |(pair, on, off, scores): (i64, String, String, String)| {
            let scores: Vec<Option<f64>> = serde_json::from_str(&scores)?;
            let merits = scores.into_iter().map(|score| score.and_then(&merit)).collect();
            Ok(PlayedVariant { pair, on: serde_json::from_str(&on)?, off: serde_json::from_str(&off)?, merits })
        };
        self.wait(query.fetch_all(&mut *self.database()))?.into_iter().map(played).collect()
    }

    /// Of the latest `limit` games after `game_id`: how many there are, have a score, and played a deal with edits in play.
    pub fn count_games_after(&self, game: &str, game_id: &str, limit: u32) -> Result<(u32, u32, u32)> {
        let query = "SELECT count(*), count(score), count(deals.seq) FROM (
                SELECT score, commit_id FROM games INDEXED BY games_in_order WHERE game = ?1 AND received_at NOT NULL
                AND seq > (SELECT seq FROM games WHERE game = ?1 AND game_id = ?2) ORDER BY seq DESC LIMIT ?3
            ) AS latest LEFT JOIN deals ON deals.commit_id = latest.commit_id AND deals.commit_id != bot";
        self.wait(sqlx::query_as(query).bind(game).bind(game_id).bind(limit).fetch_one(&mut *self.database()))
    }

    /// The latest deals' trees, newest first, each with whether it was dealt after `since` and has no game yet.
    pub fn latest_deals(&self, game: &str, since: Timestamp, limit: u32) -> Result<Vec<(String, bool)>> {
        let query = "SELECT tree, dealt_at > ?2 AND NOT EXISTS (
                SELECT 1 FROM games INDEXED BY games_by_commit WHERE game = ?1 AND commit_id = deals.commit_id
            ) FROM deals WHERE game = ?1 ORDER BY seq DESC LIMIT ?3";
        let query = sqlx::query_as(query).bind(game).bind(since.as_second()).bind(limit);
        self.wait(query.fetch_all(&mut *self.database()))
    }
}
