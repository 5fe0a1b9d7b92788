//! What came of one seed, and how that is read from its games' dumps.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::GameConfig;
use crate::domain::ModelUse;
use crate::runner::{ScoreLine, metric_in};
use crate::stats::{Moments, Tally};
use crate::text;

/// Marks an entry of a match that was not played, because its result is known. Its value is one of the two reasons below.
pub(super) const UNPLAYED: &str = "not_played_because";
pub(super) const MIRROR: &str = "a bot scores evenly against itself";
pub(super) const REPEAT: &str = "it is the same game as an earlier one";
const NOTE_BYTES: usize = 160;

/// One seed's result after its replays. Journals store it, so its fields keep their names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SeedResult {
    pub tally: Tally,
    /// Of one game, by the clock and on the CPU.
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_seconds: Option<f64>,
    /// Those include the start of a stream.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub started_stream: bool,
    /// By how much it won, if its games say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    /// Games against itself count in its score, and were not played.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unplayed_mirror: bool,
    /// Why the first run gave no score.
    pub trouble: Option<String>,
    /// How the game went, in a few words.
    #[serde(default)]
    pub note: String,
    /// The mean score against each opponent that it met.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub against: Vec<(String, f64)>,
    /// In a match, the score of each game that was played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub match_scores: Option<Vec<f64>>,
    /// The means of the game's `metrics`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    #[serde(default)]
    pub score_lines: BTreeSet<ScoreLine>,
}

impl SeedResult {
    /// For the dump of a game, or of a match.
    pub(super) fn scored(game: &GameConfig, score: f64, dump: &Value) -> Self {
        let (entries, is_match) = match dump["games"].as_array().filter(|_| !game.opponents.is_empty()) {
            Some(entries) => (entries.as_slice(), true),
            None => (std::slice::from_ref(dump), false),
        };
        let played: Vec<&Value> = entries.iter().filter(|entry| entry.get(UNPLAYED).is_none()).collect();
        let margins: Option<Moments> = entries.iter().map(|entry| metric_in(entry, "margin")).collect();
        Self {
            tally: Tally { score: Some(score), detail: detail(&played), ..Tally::default() },
            margin: margins.map(|margins| margins.mean()),
            has_unplayed_mirror: entries.iter().any(|entry| entry[UNPLAYED] == MIRROR),
            note: note_on(game, &played),
            against: if is_match { scores_by_opponent(entries) } else { Vec::new() },
            match_scores: is_match.then(|| played.iter().filter_map(|game| game["score"].as_f64()).collect()),
            metrics: mean_metrics(&game.metrics, &played),
            ..Self::default()
        }
    }

    /// How many were played for it, replays aside.
    pub fn games(&self) -> usize {
        self.match_scores.as_ref().map_or(1, Vec::len)
    }
}

/// What the worst of the games says about itself.
fn note_on(game: &GameConfig, games: &[&Value]) -> String {
    let merit = |played: &Value| game.merit(played["score"].as_f64().unwrap_or_default());
    let Some(worst) = games.iter().min_by(|a, b| merit(a).total_cmp(&merit(b))) else { return String::new() };
    let said = ["summary", "cause", "reason", "result", "outcome", "output"].iter().find_map(|key| worst[key].as_str());
    let against = worst["opponent"].as_str().map(|name| format!("against {name}: ")).unwrap_or_default();
    text::one_line(&format!("{against}{}", text::tail(said.unwrap_or_default(), NOTE_BYTES)), 2 * NOTE_BYTES)
}

pub(super) fn mean_score(games: &[Value]) -> f64 {
    games.iter().filter_map(|game| game["score"].as_f64()).sum::<f64>() / games.len() as f64
}

fn scores_by_opponent(games: &[Value]) -> Vec<(String, f64)> {
    let meetings = games.chunk_by(|one, other| one["opponent"] == other["opponent"]);
    meetings.filter_map(|games| Some((games[0]["opponent"].as_str()?.to_owned(), mean_score(games)))).collect()
}

/// The group that a seed's score counts in: its opponent, if it met only one.
pub fn group_of(against: &[(String, f64)]) -> &str {
    if let [(opponent, _)] = against { opponent } else { "" }
}

fn mean_metrics(names: &[String], games: &[&Value]) -> BTreeMap<String, f64> {
    let mean = |name: &String| {
        let values: Moments = games.iter().filter_map(|game| metric_in(game, name)).collect();
        (values.count() > 0).then(|| (name.clone(), values.mean()))
    };
    names.iter().filter_map(mean).collect()
}

/// Fingerprints how the games went, leaving out what differs between two runs of the very same game.
fn detail(games: &[&Value]) -> Option<String> {
    /// A shorter dump, such as `{"result": "win"}`, is shared by games that have nothing else in common.
    const TELLING_BYTES: usize = 40;
    const INCIDENTAL: [&str; 9] = ["seed", "id", "time", "timestamp", "elapsed", "duration", "seconds", "ms", "score"];
    const ADDED: [&str; 2] = ["opponent", "seat"];
    let mut rest = String::new();
    for game in games {
        let is_telling = |key: &str| {
            !key.split('_').any(|word| INCIDENTAL.contains(&word))
                && !ADDED.contains(&key)
                && !ModelUse::METRICS.contains(&key)
        };
        let telling = game.as_object()?.iter().filter(|(key, _)| is_telling(key));
        rest += &Value::Object(telling.map(|(key, value)| (key.clone(), value.clone())).collect()).to_string();
    }
    (rest.len() > TELLING_BYTES * games.len()).then(|| text::fingerprint(rest.as_bytes()))
}
