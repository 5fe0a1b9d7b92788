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
        let (arena, constants) = (self.arena, &self.task.constants);
        let (play, moved): (_, Vec<f64>) =
            (arena.game.play_command(true)?, constants.iter().map(moved_value).collect());
        let (params, is_stream) = (params_of(constants, moved.iter().copied()), matches!(play, Play::Stream(_)));
        let player = |checkout| Player::new(arena, checkout).cheaply();
        let mut probe = Probe {
            own: player(unchanged),
            given: player(unchanged).with_params(&params),
            seeds: arena.seeds(Purpose::Control, 2).take(MOST_SEEDS).collect(),
            plan: BuildPlan::default(),
        };

        let names = if is_stream || play.has_params_file() { probe.applied_names()? } else { None };
        probe.plan.takes_params = match &names {
            Some(names) => has_all(names, &params),
            None => play.has_params_file() && probe.changes_a_game()?,
        };
        if probe.plan.takes_params {
            return Ok(probe.plan);
        }
        let built = arena.build(&self.source_with(&moved)?.never_built(), Some(self.parent))?.ready();
        let Some(built) = built.filter(|built| built.build_seconds >= DEAR_BUILD_SECONDS) else {
            return Ok(probe.plan);
        };
        if is_stream
            && names.is_none()
            && probe.plays_like(Player::new(arena, &built).cheaply(), built.build_seconds)?
        {
            return Ok(BuildPlan { takes_params: true, ..probe.plan });
        }
        let seed_seconds = probe.seconds_a_seed()?;
        Ok(BuildPlan { build_seconds: built.build_seconds, seed_seconds, ..probe.plan })
    }
}

/// One build that plays with its own values, and with others that it is given.
struct Probe<'a> {
    own: Player<'a>,
    given: Player<'a>,
    seeds: Vec<u32>,
    /// Counts the seeds that are played.
    plan: BuildPlan,
}

impl Probe<'_> {
    /// The list that a game may give under `params`.
    fn applied_names(&mut self) -> Result<Option<Vec<Value>>> {
        self.plan.seeds += 1;
        let Played::Scored { dump, .. } = self.given.play(self.seeds[0], None)? else { return Ok(None) };
        Ok(dump["params"].as_array().or(dump["games"][0]["params"].as_array()).cloned())
    }

    fn changes_a_game(&mut self) -> Result<bool> {
        for &seed in &self.seeds[1..=SEEDS_TO_DIFFER] {
            self.plan.seeds += 2;
            if result(&mut self.given, seed)? != result(&mut self.own, seed)? {
                return Ok(true);
            }
        }
        tracing::warn!(
            "other values in {{params}} changed no game, so each candidate is built; see that the bot reads that file"
        );
        Ok(false)
    }

    /// Whether the given values play just as `rebuilt` does, which has them in its source.
    fn plays_like(&mut self, mut rebuilt: Player, build_seconds: f64) -> Result<bool> {
        let (started, mut telling) = (Instant::now(), 0);
        let has_time = || started.elapsed().as_secs_f64() < BUILDS_WORTH_TESTING * build_seconds;
        for &seed in self.seeds[1..].iter().take_while(|_| has_time()) {
            let with_params = result(&mut self.given, seed)?;
            self.plan.seeds += 2;
            if with_params != result(&mut rebuilt, seed)? {
                break;
            }
            self.plan.seeds += 1;
            telling += usize::from(with_params != result(&mut self.own, seed)?);
            if telling == TELLING_SEEDS {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Of its second seed, since the first may include a stream's start.
    fn seconds_a_seed(&mut self) -> Result<f64> {
        self.plan.seeds += 2;
        self.own.play(self.seeds[MOST_SEEDS - 2], None)?;
        let result = self.own.play_once(self.seeds[MOST_SEEDS - 1], None)?;
        Ok((result.seconds * result.games() as f64).max(1e-6))
    }
}

/// What tells one game from another.
fn result(player: &mut Player, seed: u32) -> Result<(Option<f64>, Option<f64>)> {
    player.play_once(seed, None).map(|result| (result.tally.score, result.margin))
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
