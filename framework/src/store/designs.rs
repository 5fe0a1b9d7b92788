//! Designs: other approaches to a game's bot, which a model has kept by name. They outlive attempts and weeks.

use std::fmt;

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::domain::{AttemptId, as_hex};
use crate::stats::{Estimate, Scale};
use crate::text;

/// Of one game.
const MEASUREMENTS_KEPT: u32 = 300;

#[derive(Serialize)]
pub struct Design {
    pub name: String,
    pub why: String,
    /// The one that kept it. Empty for [`Design::TUNED`].
    pub attempt: AttemptId,
    /// The bot that it was made from.
    #[serde(with = "as_hex")]
    pub parent: Oid,
    #[serde(with = "as_hex")]
    pub commit: Oid,
    /// None until it has played.
    pub distance: Option<Distance>,
    /// Idle cores have tuned it past the bot, and it has had no trial since.
    pub is_due: bool,
}

/// How a design played beside the bot, on practice seeds.
#[derive(Serialize, Deserialize)]
pub struct Distance {
    #[serde(with = "as_hex")]
    pub bot: Oid,
    /// Positive where the design is ahead. None where it does not build, or finished no game.
    pub gain: Option<Estimate>,
    pub scale: Scale,
    pub seeds: usize,
    /// Of those, the seeds that only the bot finished.
    pub failures: usize,
}

impl Design {
    /// Of one game. The one that is furthest behind gives way.
    pub const KEPT: usize = 5;
    /// The name of the bot itself, as idle cores have tuned it.
    pub const TUNED: &str = "tuned";

    /// One that has not played yet counts as level with the bot.
    fn promise(&self) -> f64 {
        self.distance.as_ref().map_or(0.0, |distance| distance.gain.map_or(f64::NEG_INFINITY, |gain| gain.mean))
    }

    pub fn describe_distance(&self) -> String {
        self.distance.as_ref().map_or_else(|| "not measured yet".to_owned(), Distance::to_string)
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Some(Estimate { mean, low, high }) = self.gain else {
            return formatter.write_str(if self.seeds == 0 { "it does not build" } else { "it finished no game" });
        };
        write!(formatter, "{} a game", self.scale.show(mean))?;
        if let Some((low, high)) = low.zip(high) {
            write!(formatter, " (95% interval {} to {})", self.scale.show(low), self.scale.show(high))?;
        }
        write!(formatter, " on {}", text::count(self.seeds, "seed"))?;
        if self.failures > 0 { write!(formatter, ", of which it failed {}", self.failures) } else { Ok(()) }
    }
}

impl Store {
    /// Saves it in place of any of that name. Returns the name of the one that had to give way, if any did.
    pub fn save_design(&self, game: &str, now: Timestamp, design: &Design) -> Result<Option<String>> {
        let Design { name, why, attempt, parent, commit, distance, is_due } = design;
        distance.iter().try_for_each(|distance| self.note_distance(game, name, now, distance))?;
        let distance = distance.as_ref().map(serde_json::to_string).transpose()?;
        let query = "REPLACE INTO designs (game, name, why, attempt, parent, version, distance, is_due) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.execute(
            query,
            args![
                game,
                name,
                self.redactor.text(why),
                attempt,
                parent.to_string(),
                commit.to_string(),
                distance,
                is_due
            ],
        )?;
        let mut others = self.designs(game)?.into_iter().map(|other| other.name).filter(|other| other != name);
        let dropped = others.nth(Design::KEPT - 1);
        dropped.iter().try_for_each(|name| self.drop_design(game, name))?;
        Ok(dropped)
    }

    pub fn set_distance(&self, game: &str, name: &str, now: Timestamp, distance: &Distance) -> Result<()> {
        self.note_distance(game, name, now, distance)?;
        let query = "UPDATE designs SET distance = ? WHERE game = ? AND name = ?";
        self.execute(query, args![serde_json::to_string(distance)?, game, name])
    }

    fn note_distance(&self, game: &str, name: &str, now: Timestamp, distance: &Distance) -> Result<()> {
        let insert = "INSERT INTO design_history (game, name, measured_at, distance) VALUES (?, ?, ?, ?)";
        self.execute(insert, args![game, name, now.as_second(), serde_json::to_string(distance)?])?;
        let prune = "DELETE FROM design_history WHERE seq IN
            (SELECT seq FROM design_history WHERE game = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)";
        self.execute(prune, args![game, MEASUREMENTS_KEPT])
    }

    /// Each measurement, with its time in Unix seconds and its design's name. Oldest first.
    pub fn design_history(&self, game: &str) -> Result<Vec<(i64, String, Distance)>> {
        let query = "SELECT measured_at, name, distance FROM design_history WHERE game = ? ORDER BY seq";
        let rows: Vec<(i64, String, String)> = self.rows(query, args![game])?;
        rows.into_iter().map(|(time, name, json)| Ok((time, name, serde_json::from_str(&json)?))).collect()
    }

    pub fn note_design_tried(&self, game: &str, name: &str) -> Result<()> {
        self.execute("UPDATE designs SET is_due = 0 WHERE game = ? AND name = ?", args![game, name])
    }

    pub fn drop_design(&self, game: &str, name: &str) -> Result<()> {
        self.execute("DELETE FROM designs WHERE game = ? AND name = ?", args![game, name])
    }

    pub fn design(&self, game: &str, name: &str) -> Result<Option<Design>> {
        Ok(self.designs(game)?.into_iter().find(|design| design.name.eq_ignore_ascii_case(name)))
    }

    /// The most promising first, and of equals the newest.
    pub fn designs(&self, game: &str) -> Result<Vec<Design>> {
        let query = "SELECT name, why, attempt, parent, version, distance, is_due FROM designs WHERE game = ? ORDER BY seq DESC";
        type Row = (String, String, AttemptId, String, String, Option<String>, bool);
        let rows: Vec<Row> = self.rows(query, args![game])?;
        let mut designs = Vec::new();
        for (name, why, attempt, parent, commit, distance, is_due) in rows {
            let distance = distance.map(|json| serde_json::from_str(&json)).transpose()?;
            designs.push(Design {
                name,
                why,
                attempt,
                parent: parent.parse()?,
                commit: commit.parse()?,
                distance,
                is_due,
            });
        }
        designs.sort_by(|a, b| b.promise().total_cmp(&a.promise()));
        Ok(designs)
    }
}
