//! What the games that have come back say about one edit in play.

use anyhow::Result;
use jiff::SignedDuration;

use super::LONGEST_GAME;
use crate::config::GameConfig;
use crate::domain::ExperimentReport;
use crate::project::Project;
use crate::stats::{Effect, Ruling, ScoreTransform};
use crate::store::Store;

/// Standard errors to each end of a 95% interval.
const MARGIN: f64 = 1.96;
/// A game is lost, and not just long, once it has been out this many times as long as most, and at least the second figure.
const OVERDUE_FACTOR: f64 = 10.0;
const LEAST_PATIENCE: SignedDuration = SignedDuration::from_mins(10);
/// More than a harness is likely to have had under way when the first edit went into play.
const USELESS_IN_A_ROW: f64 = 20.0;

/// Estimates the effect of the edit `name`. The report never says `kept`: that is for the engine to decide.
pub fn weigh(project: &Project, game: &GameConfig, name: &str) -> Result<(ExperimentReport, Effect)> {
    let store = &project.store;
    let first_scored = store.first_scored_game(&game.name)?;
    let transform = if first_scored.is_some() { game.transform() } else { ScoreTransform::default() };
    let merit = |score| (first_scored.is_none() || game.scoring.allows(score)).then(|| transform.merit(score));
    let mut effect = Effect::of(name, &store.variants_since(&game.name, name, first_scored, merit)?);
    let model_use = if game.bot_model.is_some() { store.model_use_around(&game.name, name)? } else { None };
    effect.cost_ratio = model_use.map_or(1.0, |[without, with]| with.over(without));
    if effect.ruling(game.experiment.max_games) == Ruling::MissingResults {
        let patience = SignedDuration::from_secs((OVERDUE_FACTOR * store.usual_game_seconds(&game.name)?) as i64);
        let since = project.now() - patience.clamp(LEAST_PATIENCE, LONGEST_GAME);
        effect.under_way = store.games_under_way(&game.name, name, since)? as usize;
    }
    let gain_at = |errors: f64| effect.estimate.map(|(size, error)| transform.gain(size + errors * error));
    let report = ExperimentReport {
        name: name.to_owned(),
        kept: false,
        games_with: effect.with.games,
        games_without: effect.without.games,
        crashes_with: effect.with.crashes,
        crashes_without: effect.without.crashes,
        gain: gain_at(0.0),
        gain_low: gain_at(-MARGIN),
        gain_high: gain_at(MARGIN),
        scale: transform.scale,
        by_ratings: first_scored.is_none(),
        yields: effect.ruling(game.experiment.max_games) == Ruling::Yields,
        model_use,
    };
    Ok((report, effect))
}

/// Whether edits are in play in a game that has never reported a score, so that a model must rate each game.
pub fn needs_ratings(store: &Store, game: &GameConfig) -> Result<bool> {
    Ok(store.first_scored_game(&game.name)?.is_none() && !store.edits_in_play(&game.name)?.is_empty())
}

/// What is wrong with the dumps, where games arrive and none of them counts for the edits in play.
pub fn harness_fault(store: &Store, game: &GameConfig) -> Result<Option<String>> {
    let Some(oldest) = store.edits_in_play(&game.name)?.into_iter().next() else { return Ok(None) };
    let enough = (USELESS_IN_A_ROW / game.experiment.share).min(1e4) as u32;
    let (games, scored, rated, handed_out) = store.count_games_after(&game.name, &oldest.plan.game_id, enough)?;
    let lack = match (scored, handed_out) {
        _ if games < enough => return Ok(None),
        (0, _) if rated == 0 || store.first_scored_game(&game.name)?.is_some() => "a `score`",
        (_, 0) => "the `commit` that `checkout --json` gave for it",
        _ => return Ok(None),
    };
    Ok(Some(format!("none of the latest {games} games has {lack} in its dump, so the edits in play cannot be judged")))
}
