//! One cycle: finish what an earlier command left, then take one game through the steps.

use anyhow::{Result, ensure};

use super::bot::{Bot, tunable_constants};
use super::project::require_sandbox;
use super::{HandedIn, Project};
use crate::config::{GameConfig, usage};
use crate::knowledge::{Mode, Outcome, Record};
use crate::model::Model;
use crate::store::{Attempt, Progress, Stage};

#[derive(Default)]
pub struct CycleOptions {
    pub dump: Option<HandedIn>,
    pub dry_run: bool,
    /// Start a new attempt even on a game that has had one.
    pub again: bool,
    pub seed: Option<u64>,
}

/// An attempt that went as far as it could for now.
pub struct Finished {
    pub record: Record,
    /// Why it failed or has to wait. The record's `reason` says the same.
    pub error: Option<anyhow::Error>,
}

impl Project {
    pub fn evolve(&self, game: &GameConfig, options: CycleOptions) -> Result<Finished> {
        let warning = require_sandbox(game)?;
        self.check_can_evolve(game, options.dump.is_some())?;
        let _lock = self.store.lock_game(&game.name)?;
        let branch = self.week_branch(game);
        // The game is stored before anything can go wrong, so it is never lost.
        let handed_in = options.dump.as_ref().map(|dump| self.admit(game, dump)).transpose()?;

        if !options.dry_run {
            let resumed = self.resume_open(game)?.into_iter();
            let is_this_cycle = |done: &Finished| handed_in.as_ref().is_none_or(|id| *id == done.record.game_id);
            if let Some(done) = resumed.rev().find(|done| done.record.outcome.is_none() || is_this_cycle(done)) {
                return Ok(done);
            }
        }
        if let Some(game_id) = handed_in.as_ref().filter(|_| !options.again && !options.dry_run)
            && let Some(earlier) = self.store.attempt_on(&game.name, game_id)?
            && earlier.record.outcome != Some(Outcome::Failed)
        {
            tracing::info!("game {game_id} has had its attempt; --again starts another");
            return Ok(Finished { record: earlier.record, error: None });
        }

        let parent =
            if options.dry_run { self.week_with_base(game, &branch)? } else { self.update_week(game, &branch)? };
        let bot = Bot::load(&self.repo, game, parent)?;
        if !game.mode.writes_code() {
            tunable_constants(&bot.workspace)?;
        }
        let mut attempt = self.new_attempt(game, handed_in.as_deref(), options.seed);
        attempt.record.parent = Some(parent.to_string());
        attempt.record.dry_run = options.dry_run;
        attempt.record.warnings.extend(warning.inspect(|warning| tracing::warn!("{warning}")));
        self.drive(game, attempt)
    }

    pub(super) fn new_attempt(&self, game: &GameConfig, game_id: Option<&str>, seed: Option<u64>) -> Attempt {
        let (id, now) = (format!("{:010x}", rand::random::<u64>() >> 24), self.now());
        let own_game = format!("{}-{}", now.strftime("%Y%m%d-%H%M%S"), &id[..6]);
        let record = Record {
            id,
            week_branch: self.week_branch(game),
            ..Record::new(&game.name, game_id.unwrap_or(&own_game), game.mode, now)
        };
        let stage = if game_id.is_some() { Stage::Analyse } else { Stage::Play };
        Attempt { record, progress: Progress { stage, seed: seed.unwrap_or_else(fresh_seed), ..Progress::default() } }
    }

    /// Carries on with every open attempt, and returns those that were not merely waiting for a reviewer.
    pub(super) fn resume_open(&self, game: &GameConfig) -> Result<Vec<Finished>> {
        let mut resumed = Vec::new();
        for attempt in self.store.open_attempts(&game.name)? {
            let was_interrupted = attempt.record.outcome.is_none();
            if was_interrupted {
                tracing::info!("resuming attempt {}", attempt.record.id);
            }
            let done = self.drive(game, attempt)?;
            if done.record.outcome.is_none() || (was_interrupted && !done.record.dry_run) {
                resumed.push(done);
            }
        }
        Ok(resumed)
    }

    /// Finds what is wrong with the config before an attempt is recorded or a token is spent.
    pub(super) fn check_can_evolve(&self, game: &GameConfig, has_dump: bool) -> Result<()> {
        let file = format!("games/{}/game.toml", game.name);
        if game.mode == Mode::Tune {
            ensure!(
                game.play.is_some(),
                usage(format!("`tune` mode needs `play` or `play_stream` in {file}; a live game needs a [model]"))
            );
        } else {
            let advice = format!(
                "`{}` mode needs a [model] in policy-manager.toml; `mode = \"tune\"` in {file} needs none",
                game.mode.name()
            );
            Model::new(self.settings.model.as_ref().ok_or_else(|| usage(advice))?, self.runtime.clone())?;
        }
        self.settings
            .analysis_model
            .iter()
            .try_for_each(|config| Model::new(config, self.runtime.clone()).map(drop))?;
        ensure!(
            has_dump || game.play.is_some(),
            usage(format!("{file} has no `play`, so hand in a game with `evolve --dump FILE`"))
        );
        Ok(())
    }
}

/// Small enough to survive any JSON reader, and to be typed.
pub fn fresh_seed() -> u64 {
    rand::random::<u32>().into()
}
