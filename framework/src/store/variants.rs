//! The combinations of edits that were handed out to live games. Evidence is read from these and from the games, and is
//! never added up in place, so no crash can count a game twice.

use anyhow::Result;
use git2::Oid;

use super::Store;
use crate::domain::{GameId, ModelUse};
use crate::stats::PlayedVariant;

/// How far back an edit's variants are looked for.
const VARIANTS_SEARCHED: u32 = 5000;
/// The variants from before an edit that are read with its own.
const EARLIER_VARIANTS: u32 = 60;

/// The bot, with some of the edits in play switched on.
pub struct Variant {
    pub commit: Oid,
    pub bot: Oid,
    pub pair: i64,
    pub on: Vec<String>,
    pub off: Vec<String>,
}

impl Store {
    pub fn save_variant(&self, game: &str, variant: &Variant) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO variants (game, commit_id, bot, pair, edits_on, edits_off) VALUES (?, ?, ?, ?, ?, ?)";
        let Variant { commit, bot, pair, on, off } = variant;
        let (on, off) = (serde_json::to_string(on)?, serde_json::to_string(off)?);
        self.execute(insert, args![game, commit.to_string(), bot.to_string(), pair, on, off])
    }

    /// The variant whose commit starts with `id`. It is known here even after git has collected it.
    pub fn variant(&self, game: &str, id: &str) -> Result<Option<Variant>> {
        let query = "SELECT commit_id, bot, pair, edits_on, edits_off FROM variants
            WHERE commit_id >= lower(?1) AND commit_id < lower(?1) || '~' AND length(?1) >= 7 AND +game = ?2";
        let variant = |(commit, bot, pair, on, off): (String, String, i64, String, String)| {
            let (on, off) = (serde_json::from_str(&on)?, serde_json::from_str(&off)?);
            Ok(Variant { commit: commit.parse()?, bot: bot.parse()?, pair, on, off })
        };
        self.row(query, args![id, game])?.map(variant).transpose()
    }

    /// The variants that have games, from a little before `edit` was first handed out, oldest first. `merit` reads each
    /// score from the game `first_scored` on. If there is no such game, it reads each rating that a model has given.
    pub fn variants_since(
        &self,
        game: &str,
        edit: &str,
        first_scored: Option<i64>,
        merit: impl Fn(f64) -> Option<f64>,
    ) -> Result<Vec<PlayedVariant>> {
        let query = "WITH first AS (
                SELECT min(seq) AS seq FROM (SELECT * FROM variants WHERE game = ?1 ORDER BY seq DESC LIMIT ?3)
                WHERE instr(edits_on, ?2) OR instr(edits_off, ?2)
            ), start AS (
                SELECT min(seq) AS seq FROM (
                    SELECT seq FROM variants WHERE game = ?1 AND seq <= (SELECT seq FROM first) ORDER BY seq DESC LIMIT ?4
                )
            )
            SELECT pair, edits_on, edits_off, json_group_array(iif(?5 IS NULL, learnings ->> 'score', score))
            FROM variants CROSS JOIN games INDEXED BY games_by_commit USING (game, commit_id)
            WHERE game = ?1 AND variants.seq >= (SELECT seq FROM start)
                AND iif(?5 IS NULL, learnings ->> 'score' NOT NULL, games.seq >= ?5)
            GROUP BY variants.seq ORDER BY variants.seq";
        let played = |(pair, on, off, scores): (i64, String, String, String)| {
            let scores: Vec<Option<f64>> = serde_json::from_str(&scores)?;
            let merits = scores.into_iter().map(|score| score.and_then(&merit)).collect();
            Ok(PlayedVariant { pair, on: serde_json::from_str(&on)?, off: serde_json::from_str(&off)?, merits })
        };
        let args = args![game, serde_json::to_string(edit)?, VARIANTS_SEARCHED, EARLIER_VARIANTS + 1, first_scored];
        self.rows(query, args)?.into_iter().map(played).collect()
    }

    /// What the bot spent on its model in a mean game without `edit`, and in one with it.
    pub fn model_use_around(&self, game: &str, edit: &str) -> Result<Option<[ModelUse; 2]>> {
        let query = "SELECT avg(model_use ->> 'calls'), avg(model_use ->> 'tokens'), avg(model_use ->> 'usd')
            FROM (SELECT * FROM variants WHERE game = ?1 ORDER BY seq DESC LIMIT ?3)
            CROSS JOIN games INDEXED BY games_by_commit USING (game, commit_id)
            WHERE (instr(edits_on, ?2) OR instr(edits_off, ?2)) AND model_use NOT NULL
            GROUP BY instr(edits_on, ?2) > 0 ORDER BY instr(edits_on, ?2) > 0";
        let rows: Vec<(f64, f64, f64)> =
            self.rows(query, args![game, serde_json::to_string(edit)?, VARIANTS_SEARCHED])?;
        Ok(Vec::from_iter(rows.into_iter().map(|(calls, tokens, usd)| ModelUse { calls, tokens, usd })).try_into().ok())
    }

    /// Of the latest `limit` games after `game_id`: how many there are, have a score, have a rating, and played a variant.
    pub fn count_games_after(&self, game: &str, game_id: &GameId, limit: u32) -> Result<(u32, u32, u32, u32)> {
        let query = "SELECT count(*), count(score), count(learnings ->> 'score'), count(variants.seq) FROM (
                SELECT score, learnings, commit_id FROM games INDEXED BY games_in_order WHERE game = ?1 AND received_at NOT NULL
                AND seq > (SELECT seq FROM games WHERE game = ?1 AND game_id = ?2) ORDER BY seq DESC LIMIT ?3
            ) LEFT JOIN variants USING (commit_id)";
        self.one_row(query, args![game, game_id, limit])
    }
}
