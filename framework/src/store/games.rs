//! Games that were played or handed in, and the queue of those that no attempt has drawn on yet.

use std::ffi::OsStr;

use anyhow::Result;
use jiff::Timestamp;

use super::dumps::{LARGEST_BODY_BYTES, says_the_same, write_new};
use super::{Store, write_atomically};
use crate::domain::{GameId, ModelUse};
use crate::lessons::{Learnings, PastGame};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    New,
    Repeat,
    /// The id is known, with other content.
    Conflict,
}

pub struct NewGame<'a> {
    pub game: &'a str,
    pub game_id: &'a GameId,
    pub fingerprint: &'a str,
    pub score: Option<f64>,
    pub commit: Option<String>,
    /// The commit of the line that played, unless edits were switched on.
    pub plain_bot: Option<String>,
    /// The dump, as text.
    pub text: &'a str,
    pub learnings: Option<&'a Learnings>,
    pub model_use: Option<ModelUse>,
    /// None for an imported game.
    pub received_at: Option<Timestamp>,
    pub is_queued: bool,
}

/// How many games there were in some stretch of time, and how they scored.
#[derive(Default, serde::Serialize, serde::Deserialize, sqlx::FromRow)]
pub struct GameCount {
    pub games: i64,
    pub mean: Option<f64>,
    /// Those of a known commit that have no score.
    #[serde(default)]
    pub crashes: i64,
}

impl Store {
    /// Stores a game in one statement, so it needs no lock and is durable on return. A small one's file is written later.
    pub fn admit_game(&self, new: &NewGame) -> Result<Admission> {
        let (&NewGame { game, game_id, fingerprint, .. }, text) = (new, &*self.redactor.dump(new.text));
        let path = self.game_file(game, game_id, "memory.json");
        let is_unknown = || self.fingerprint(game, game_id).map(|known| known.is_none());
        let wrote_file = text.len() > LARGEST_BODY_BYTES && !path.exists() && is_unknown()? && write_new(&path, text)?;
        // A file that is already there may be the author's own, written straight into runs/. It is changed only to
        // take secrets out.
        let has_file = path.exists();
        if has_file && !wrote_file && is_unknown()? && !says_the_same(&path, text, fingerprint) {
            return Ok(Admission::Conflict);
        }
        if self.insert_game(new, Some(text).filter(|_| !has_file))? {
            if has_file && !wrote_file && text != new.text {
                write_atomically(&path, text.as_bytes())?;
            }
            return Ok(Admission::New);
        }
        if self.fingerprint(game, game_id)?.as_deref() == Some(fingerprint) {
            return Ok(Admission::Repeat);
        }
        if wrote_file {
            // Another game took the id meanwhile, and the name is for its dump.
            std::fs::remove_file(path)?;
        }
        Ok(Admission::Conflict)
    }

    /// Stores a game that an attempt played for itself.
    pub fn keep_played_game(&self, new: &NewGame) -> Result<()> {
        // The row goes first, or a daemon would take the file for a game that was handed in.
        self.insert_game(new, None)?;
        write_atomically(&self.game_file(new.game, new.game_id, "memory.json"), new.text.as_bytes())
    }

    /// False if its id is known.
    fn insert_game(&self, new: &NewGame, body: Option<&str>) -> Result<bool> {
        let path = self.game_file(new.game, new.game_id, "memory.json");
        let query = "INSERT OR IGNORE INTO games (file, game, game_id, fingerprint, score, commit_id, received_at, queued, learnings, body, plain_bot, model_use)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let NewGame { game, game_id, fingerprint, score, commit, plain_bot, is_queued, .. } = new;
        let (file, received_at) = (path.file_name().and_then(OsStr::to_str), new.received_at.map(Timestamp::as_second));
        let learnings =
            new.learnings.map(|learnings| self.redacted(learnings)).transpose()?.map(|json| json.to_string());
        let model_use = new.model_use.as_ref().map(serde_json::to_string).transpose()?;
        let row = args![
            file,
            game,
            game_id,
            fingerprint,
            score,
            commit,
            received_at,
            is_queued,
            learnings,
            body,
            plain_bot,
            model_use
        ];
        Ok(self.write(query, row)? == 1)
    }

    /// Whether a file of this name in the game's folder is the dump of a stored game.
    pub fn has_dump_file(&self, game: &str, name: &str) -> Result<bool> {
        self.one_value("SELECT EXISTS (SELECT 1 FROM games WHERE game = ? AND file = ?)", args![game, name])
    }

    pub fn fingerprint(&self, game: &str, game_id: &GameId) -> Result<Option<String>> {
        self.value("SELECT fingerprint FROM games WHERE game = ? AND game_id = ?", args![game, game_id])
    }

    /// The commit that played, where that is known.
    pub fn commit_of_game(&self, game: &str, game_id: &GameId) -> Result<Option<git2::Oid>> {
        let query = "SELECT commit_id FROM games WHERE game = ? AND game_id = ? AND commit_id NOT NULL";
        Ok(self.commits(query, args![game, game_id])?.pop())
    }

    /// The most tokens that the bot has used in one of the latest games.
    pub fn most_model_tokens(&self, game: &str) -> Result<f64> {
        let query = "SELECT total(most) FROM (SELECT max(model_use ->> 'tokens') AS most FROM (
            SELECT model_use FROM games INDEXED BY games_in_order WHERE game = ? AND received_at NOT NULL ORDER BY seq DESC LIMIT 50
        ))";
        self.one_value(query, args![game])
    }

    /// The ids of the games in the queue, oldest first.
    pub fn queue(&self, game: &str) -> Result<Vec<GameId>> {
        self.values("SELECT game_id FROM games WHERE game = ? AND queued ORDER BY seq", args![game])
    }

    pub fn queue_length(&self, game: &str) -> Result<u32> {
        self.one_value("SELECT count(*) FROM games WHERE game = ? AND queued", args![game])
    }

    pub(super) fn leave_queue(&self, game: &str, game_ids: &[GameId]) -> Result<()> {
        let update =
            "UPDATE games SET queued = 0 WHERE game = ? AND game_id IN (SELECT value FROM json_each(?)) AND +queued";
        self.execute(update, args![game, serde_json::to_string(game_ids)?])
    }

    pub fn learnings(&self, game: &str, game_id: &GameId) -> Result<Option<Learnings>> {
        let query = "SELECT learnings FROM games WHERE game = ? AND game_id = ?";
        let stored: Option<Option<String>> = self.value(query, args![game, game_id])?;
        Ok(stored.flatten().map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn save_learnings(&self, game: &str, game_id: &GameId, learnings: &Learnings) -> Result<()> {
        let path = self.game_file(game, game_id, "learnings.json");
        // The author's own analysis may lie at this very path, with more in it than is kept here.
        let there = path.exists().then(|| text::parse_loose_json(&text::read_file(&path, 1).ok()?).ok()).flatten();
        if there.and_then(|value| Learnings::validate(&value).ok()).as_ref() != Some(learnings) {
            self.write_json(&path, learnings)?;
        }
        let query = "UPDATE games SET learnings = ? WHERE game = ? AND game_id = ?";
        self.execute(query, args![self.redacted(learnings)?.to_string(), game, game_id])
    }

    /// Those of these games that have a score, with it.
    pub fn scores_of(&self, game: &str, game_ids: &[GameId]) -> Result<Vec<(GameId, f64)>> {
        let query = "SELECT game_id, score FROM games WHERE game = ? AND game_id IN (SELECT value FROM json_each(?)) AND +score IS NOT NULL";
        self.rows(query, args![game, serde_json::to_string(game_ids)?])
    }

    /// The scores among the `limit` games before the newest, oldest first. Imported games are left out.
    pub fn earlier_scores(&self, game: &str, limit: u32) -> Result<Vec<f64>> {
        let games = self.latest_games(game, false, limit.saturating_add(1))?;
        Ok(games.iter().skip(1).rev().filter_map(|game| game.score).collect())
    }

    /// Newest first. Imported games count as older than all others, whenever they were imported.
    pub fn recent_games(&self, game: &str, limit: u32) -> Result<Vec<PastGame>> {
        let mut games = self.latest_games(game, false, limit)?;
        games.extend(self.latest_games(game, true, limit - games.len() as u32)?);
        Ok(games)
    }

    /// Of the imported games or of the others, newest first.
    pub fn latest_games(&self, game: &str, imported: bool, limit: u32) -> Result<Vec<PastGame>> {
        let query = match imported {
            true => {
                "SELECT game_id, score, learnings FROM games INDEXED BY games_by_time
                     WHERE game = ? AND received_at IS NULL ORDER BY seq DESC LIMIT ?"
            }
            false => {
                "SELECT game_id, score, learnings FROM games INDEXED BY games_in_order
                      WHERE game = ? AND received_at NOT NULL ORDER BY seq DESC LIMIT ?"
            }
        };
        past_games(self.rows(query, args![game, limit])?)
    }

    /// The games that came after the last one to be analysed, up to `game_id`: the latest `limit`, oldest first.
    pub fn unanalysed_up_to(&self, game: &str, game_id: &GameId, limit: u32) -> Result<Vec<GameId>> {
        let query = "SELECT game_id, learnings IS NULL FROM games INDEXED BY games_in_order
            WHERE game = ?1 AND received_at NOT NULL AND seq < (SELECT seq FROM games WHERE game = ?1 AND game_id = ?2)
            ORDER BY seq DESC LIMIT ?3";
        let earlier: Vec<(GameId, bool)> = self.rows(query, args![game, game_id, limit - 1])?;
        let unanalysed = earlier.into_iter().map_while(|(id, is_unanalysed)| is_unanalysed.then_some(id));
        let mut ids: Vec<GameId> = [game_id.to_owned()].into_iter().chain(unanalysed).collect();
        ids.reverse();
        Ok(ids)
    }

    /// Unix seconds.
    pub fn last_arrival(&self, game: &str) -> Result<Option<i64>> {
        let query = "SELECT received_at FROM games INDEXED BY games_in_order WHERE game = ? AND received_at NOT NULL ORDER BY seq DESC LIMIT 1";
        self.value(query, args![game])
    }

    /// The latest games that have an analysis, newest first. With `during`, only those received in that time.
    pub fn analysed_games(&self, game: &str, during: Option<(i64, i64)>, limit: u32) -> Result<Vec<PastGame>> {
        let query = "SELECT game_id, score, learnings FROM games INDEXED BY games_analysed
             WHERE game = ?1 AND learnings IS NOT NULL AND (?2 IS NULL OR (received_at >= ?2 AND received_at < ?3))
             ORDER BY seq DESC LIMIT ?4";
        let (from, to) = during.unzip();
        past_games(self.rows(query, args![game, from, to, limit])?)
    }

    pub fn count_games(&self, game: &str) -> Result<i64> {
        self.one_value("SELECT count(*) FROM games INDEXED BY games_in_order WHERE game = ?", args![game])
    }

    pub fn games_during(&self, game: &str, (from, to): (i64, i64)) -> Result<GameCount> {
        let query = "SELECT count(*) AS games, avg(score) AS mean, count(*) FILTER (WHERE score IS NULL AND commit_id NOT NULL) AS crashes
             FROM games WHERE game = ? AND received_at >= ? AND received_at < ?";
        self.one_row(query, args![game, from, to])
    }
}

fn past_games(rows: Vec<(GameId, Option<f64>, Option<String>)>) -> Result<Vec<PastGame>> {
    let past = |(game_id, score, learnings): (_, _, Option<String>)| {
        let learnings = learnings.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default();
        Ok(PastGame { game_id, score, learnings })
    };
    rows.into_iter().map(past).collect()
}
