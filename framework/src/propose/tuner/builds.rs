//! Finds out, before a search of a compiled bot, whether one build can play all its variants, and if not, what a build costs.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::effort::{DEAR_BUILD_SECONDS, Used};
use super::variants::Variants;
use crate::arena::{Player, Purpose, params_of};
use crate::checkout::Checkout;
use crate::config::{GameConfig, Play};
use crate::edit::Constant;
use crate::runner::{Params, Played};
use crate::text;

/// A stream that says nothing of its params must play like a build with those values, and unlike its own, on this many seeds.
/// One that ignores them and wins at random passes one time in 240.
const TELLING_SEEDS: usize = 5;
const MOST_SEEDS: usize = 32;
/// A bot that is handed a file is believed to read it, unless other values change none of this many games.
const SEEDS_TO_DIFFER: usize = 16;
/// Those games may take as long as this many builds.
const BUILDS_WORTH_TESTING: f64 = 5.0;

/// Journals store it.
#[derive(Default, Serialize, Deserialize)]
pub struct BuildPlan {
    pub takes_params: bool,
    /// Zero unless builds are dear, and each variant needs one.
    build_seconds: f64,
    seed_seconds: f64,
    /// How many seeds it took to find out.
    seeds: usize,
}

impl BuildPlan {
    /// `used`, with what the plan took and what it found.
    pub fn charged_to(&self, used: Used, game: &GameConfig, seconds: f64) -> Used {
        let used =
            Used { games: used.games + self.seeds * game.games_per_seed(), seconds: used.seconds + seconds, ..used };
        match self.build_seconds > 0.0 {
            true => Used { start_seconds: self.build_seconds, seed_seconds: self.seed_seconds, ..used },
            false => used,
        }
    }
}

impl Variants<'_> {
    /// The bot as the search finds it. None if it does not build.
    pub fn build_unchanged(&self, parent: &Arc<Checkout>) -> Result<Option<Arc<Checkout>>> {
        let snapshot = self.start.with_changes(self.task.workspace.changes())?;
        if snapshot.id == parent.snapshot.id {
            return Ok(Some(parent.clone()));
        }
        Ok(self.arena.build(&snapshot, Some(parent))?.ready())
    }

    /// `unchanged` is None for a bot that has no build.
    pub fn plan_builds(&self, unchanged: Option<&Checkout>) -> Result<BuildPlan> {
        let Some(unchanged) = unchanged else { return Ok(BuildPlan::default()) };
        let (arena, constants, mut plan) = (self.arena, &self.task.constants, BuildPlan::default());
        let (play, moved): (_, Vec<f64>) =
            (arena.game.play_command(true)?, constants.iter().map(moved_value).collect());
        let (params, is_stream) = (params_of(constants, moved.iter().copied()), matches!(play, Play::Stream(_)));
        let mut seeds = arena.seeds(Purpose::Control, 2).take(MOST_SEEDS).collect::<Vec<_>>().into_iter();
        let [mut own, given] = [(); 2].map(|()| Player::new(arena, unchanged).cheaply());
        let mut given = given.with_params(&params);

        let mut names_taken = None;
        if let Some(seed) = seeds.next().filter(|_| is_stream || play.has_params_file()) {
            (names_taken, plan.seeds) = (applied_names(&given.play(seed, None)?), 1);
        }
        plan.takes_params = names_taken.as_ref().is_some_and(|names| has_all(names, &params));
        if names_taken.is_none() && play.has_params_file() {
            for seed in seeds.by_ref().take(SEEDS_TO_DIFFER) {
                (plan.takes_params, plan.seeds) =
                    (result(&mut given, seed)? != result(&mut own, seed)?, plan.seeds + 2);
                if plan.takes_params {
                    break;
                }
            }
            if !plan.takes_params {
                tracing::warn!(
                    "other values in {{params}} changed no game, so each candidate is built; see that the bot reads that file"
                );
            }
        }
        if plan.takes_params {
            return Ok(plan);
        }

        let Some(built) = arena.build(&self.source_with(&moved)?.never_built(), Some(self.parent))?.ready() else {
            return Ok(plan);
        };
        if built.build_seconds < DEAR_BUILD_SECONDS {
            return Ok(plan);
        }
        // The first game includes a stream's start.
        for seed in seeds.by_ref().take(2) {
            let result = own.play_once(seed, None)?;
            (plan.seed_seconds, plan.seeds) = ((result.seconds * result.games() as f64).max(1e-6), plan.seeds + 1);
        }
        let (mut rebuilt, started, mut telling) = (Player::new(arena, &built).cheaply(), Instant::now(), 0);
        let has_time = || started.elapsed().as_secs_f64() < BUILDS_WORTH_TESTING * built.build_seconds;
        for seed in seeds.take_while(|_| is_stream && names_taken.is_none() && has_time()) {
            let (with_params, with_source) = (result(&mut given, seed)?, result(&mut rebuilt, seed)?);
            plan.seeds += 2;
            if with_params != with_source {
                break;
            }
            (telling, plan.seeds) = (telling + usize::from(with_params != result(&mut own, seed)?), plan.seeds + 1);
            if telling == TELLING_SEEDS {
                return Ok(BuildPlan { takes_params: true, ..plan });
            }
        }
        Ok(BuildPlan { build_seconds: built.build_seconds, ..plan })
    }
}

/// What tells one game from another.
fn result(player: &mut Player, seed: u32) -> Result<(Option<f64>, Option<f64>)> {
    player.play_once(seed, None).map(|result| (result.tally.score, result.margin))
}

/// The list that a game may give under `params`.
fn applied_names(played: &Played) -> Option<Vec<Value>> {
    let Played::Scored { dump, .. } = played else { return None };
    dump["params"].as_array().or(dump["games"][0]["params"].as_array()).cloned()
}

fn has_all(names: &[Value], params: &Params) -> bool {
    let missing: Vec<String> = params.keys().filter(|key| !names.contains(&key.as_str().into())).cloned().collect();
    if !missing.is_empty() {
        let missing = text::one_line(&text::first_few(&missing, 5), 300);
        tracing::info!("each candidate is built, since the game does not take these at run time: {missing}");
    }
    missing.is_empty()
}

/// Another value that it may take, far enough to change how the bot plays.
fn moved_value(constant: &Constant) -> f64 {
    let width = constant.bounds.map_or(constant.value.abs().max(1.0), |(low, high)| high - low);
    let step = if constant.is_integer { (width / 4.0).max(1.0) } else { width / 4.0 };
    Some(constant.fit(constant.value + step))
        .filter(|&up| up != constant.value)
        .unwrap_or(constant.fit(constant.value - step))
}
