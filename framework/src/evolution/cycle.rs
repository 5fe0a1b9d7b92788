//! One cycle: finish what an earlier command left, then take one game through the steps.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::bot::{Bot, tunable_constants};
use super::project::require_sandbox;
use super::{Arrival, HandedIn, Project};
use crate::config::{GameConfig, Gate};
use crate::domain::{Fault, Kind, Mode, Outcome, Record, usage};

use crate::store::{Attempt, Progress, SearchLimits, Stage};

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
    /// Why it failed or is held up. The record's `reason` says the same.
    pub error: Option<anyhow::Error>,
    /// Its outcome before this command took it up.
    pub was: Option<Outcome>,
}

pub struct Cycle {
    pub own: Finished,
    /// Earlier attempts that were looked at on the way.
    pub others: Vec<Finished>,
    /// Nothing was started, because too many candidates await review. `own` is the latest of them.
    pub is_full: bool,
}

impl Project {
    pub fn evolve(&self, game: &GameConfig, options: &CycleOptions) -> Result<Cycle> {
        let warning = require_sandbox(game)?;
        self.check_can_evolve(
            game,
            options.dump.is_some()
                || game.play.is_some()
                || self.store.queue_length(&game.name)? > 0
                || !self.store.open_attempts(&game.name)?.is_empty(),
        )?;
        let mut others = Vec::new();
        loop {
            let cycle = self.evolve_locked(game, options, warning.as_deref());
            let error = cycle.as_ref().map_or_else(Some, |cycle| cycle.own.error.as_ref());
            // The lock is not held here, so other commands can go on meanwhile.
            let Some(&Fault::RateLimited(until)) = error.and_then(anyhow::Error::downcast_ref) else {
                return cycle.map(|cycle| Cycle { others: others.into_iter().chain(cycle.others).collect(), ..cycle });
            };
            others.extend(cycle.into_iter().flat_map(|cycle| cycle.others));
            tracing::info!(is_patient = true, "waiting: {}", Fault::RateLimited(until));
            std::thread::sleep(Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default());
        }
    }

    /// A long search over the constants, and a trial of its result. One that was interrupted goes on, within any new limits.
    pub fn tune(&self, game: &GameConfig, limits: SearchLimits, seed: Option<u64>) -> Result<Finished> {
        require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
        ensure!(
            game.play.is_some(),
            usage(format!("`tune` needs `play` or `play_stream` in games/{}/game.toml", game.name))
        );
        let _lock = self.store.lock_game(&game.name)?;
        let is_interrupted = |open: &Attempt| open.progress.long_search.is_some() && open.record.outcome.is_none();
        if let Some(mut attempt) = self.store.open_attempts(&game.name)?.into_iter().find(is_interrupted) {
            tracing::info!("going on with the search of attempt {}", attempt.record.id);
            attempt.progress.long_search =
                Some(limits).filter(|limits| *limits != SearchLimits::default()).or(attempt.progress.long_search);
            return self.drive(game, attempt);
        }
        // One that landed during the search would leave its result in conflict.
        self.resume_open(game, Vec::new())?;
        let mut attempt = self.new_attempt(game, None, seed);
        (attempt.record.mode, attempt.progress.long_search) = (Mode::Tune, Some(limits));
        attempt.progress.skips_analysis = true;
        self.choose_parent(game, &mut attempt.record)?;
        self.drive(game, attempt)
    }

    /// Carries on with every open attempt, and starts nothing new.
    pub fn sync(&self, game: &GameConfig) -> Result<Vec<Finished>> {
        require_sandbox(game)?;
        let _lock = self.store.lock_game(&game.name)?;
        self.resume_open(game, Vec::new())
    }

    fn evolve_locked(&self, game: &GameConfig, options: &CycleOptions, warning: Option<&str>) -> Result<Cycle> {
        let _lock = self.store.lock_game(&game.name)?;
        let admit = |dump| self.admit(&game.name, dump, Arrival::Unqueued)?.unless_conflicting();
        let game_id = options.dump.as_ref().map(admit).transpose()?.map(|admitted| admitted.game_id);
        let mut attempt = self.new_attempt(game, game_id.as_deref(), options.seed);
        attempt.record.dry_run = options.dry_run;
        attempt.record.warnings.extend(warning.map(str::to_owned).inspect(|warning| tracing::warn!("{warning}")));
        if options.dry_run {
            return Ok(Cycle { own: self.start(game, attempt)?, others: Vec::new(), is_full: false });
        }
        if let Some(game_id) = &game_id {
            attempt.record.week_branch = self.week_branch(&game.name)?;
            return self.evolve_handed_in(game, game_id, attempt, options.again);
        }

        let mut others = self.resume_open(game, Vec::new())?;
        let was_interrupted =
            |done: &Finished| done.was.is_none() && !done.record.dry_run && done.record.kind == Kind::Edit;
        let unfinished = others
            .iter()
            .position(|done| done.record.outcome.is_none() && !done.record.kind.is_for_base())
            .or(others.iter().rposition(was_interrupted));
        let awaiting = || {
            others.iter().enumerate().filter(|(_, done)| {
                done.record.outcome == Some(Outcome::AwaitingReview) && !done.record.kind.is_for_base()
            })
        };
        let latest_awaiting =
            awaiting().next_back().map(|(index, _)| index).filter(|_| awaiting().count() >= self.most_open(game));
        let own = match unfinished.or(latest_awaiting) {
            Some(index) => others.remove(index),
            None => {
                others.insert(0, self.start(game, attempt)?);
                others = self.resume_open(game, others)?;
                others.remove(0)
            }
        };
        Ok(Cycle { own, others, is_full: unfinished.is_none() && latest_awaiting.is_some() })
    }

    /// The attempt is stored first and joins the queue, so whatever happens next, some command will see the game through.
    fn evolve_handed_in(&self, game: &GameConfig, game_id: &str, fresh: Attempt, again: bool) -> Result<Cycle> {
        let stands = |earlier: &Attempt| {
            earlier.record.outcome.is_none() || (!again && earlier.record.outcome != Some(Outcome::Failed))
        };
        let record = match self.store.attempt_on(&game.name, game_id)?.filter(stands) {
            Some(earlier) => earlier.record,
            None => self.store.save_attempt(&fresh).map(|()| fresh.record)?,
        };
        let mut others = self.resume_open(game, Vec::new())?;
        let own = match others.iter().position(|done| done.record.id == record.id) {
            Some(index) => others.remove(index),
            None => {
                tracing::info!("game {game_id} has had its attempt; --again starts another");
                Finished { was: record.outcome, record, error: None }
            }
        };
        Ok(Cycle { own, others, is_full: false })
    }

    /// With no game of its own, the attempt draws on the whole queue: a stale game is not worth a model's time by itself.
    fn start(&self, game: &GameConfig, mut attempt: Attempt) -> Result<Finished> {
        let queue = if attempt.progress.stage == Stage::Play { self.store.queue(&game.name)? } else { Vec::new() };
        if let Some(newest) = queue.last().cloned() {
            (attempt.record.game_id, attempt.record.game_ids, attempt.progress.stage) = (newest, queue, Stage::Analyse);
        }
        self.check_can_evolve(game, attempt.progress.stage != Stage::Play)?;
        self.choose_parent(game, &mut attempt.record)?;
        attempt.progress.skips_analysis = attempt.record.mode != game.mode && attempt.progress.stage == Stage::Play;
        self.drive(game, attempt)
    }

    /// Brings the week's branch up to date, and makes its tip the attempt's parent if the bot there can be evolved.
    pub(super) fn choose_parent(&self, game: &GameConfig, record: &mut Record) -> Result<()> {
        record.week_branch = self.week_branch(&game.name)?;
        let parent = if record.dry_run {
            self.preview_week(game, &record.week_branch)?
        } else {
            self.update_week(game, &record.week_branch)?
        };
        let bot = Bot::load(&self.repo, game, parent)?;
        if !record.mode.writes_code() {
            tunable_constants(&bot.workspace)?;
        }
        if let Some(every) = game.tune_every
            && self.store.edits_since_tuning(&game.name, every)? + 1 >= every
            && tunable_constants(&bot.workspace).is_ok()
        {
            record.mode = Mode::Tune;
        }
        record.parent = Some(parent.to_string());
        Ok(())
    }

    /// It is not yet meant for any branch.
    pub(super) fn new_attempt(&self, game: &GameConfig, game_id: Option<&str>, seed: Option<u64>) -> Attempt {
        let (id, now) = (format!("{:010x}", rand::random::<u64>() >> 24), self.now());
        let own_game = format!("{}-{}", now.strftime("%Y%m%d-%H%M%S"), &id[..6]);
        let record = Record { id, ..Record::new(&game.name, game_id.unwrap_or(&own_game), game.mode, now) };
        let stage = if game_id.is_some() { Stage::Analyse } else { Stage::Play };
        Attempt { record, progress: Progress { stage, seed: seed.unwrap_or_else(fresh_seed), ..Progress::default() } }
    }

    /// How many candidates may be published and undecided at once.
    pub(super) fn most_open(&self, game: &GameConfig) -> usize {
        if game.gate == Gate::Probation { 1 } else { self.settings.max_open_prs }
    }

    /// Takes each open attempt that is not among `resumed` as far as it goes, oldest first, and adds it to them.
    fn resume_open(&self, game: &GameConfig, mut resumed: Vec<Finished>) -> Result<Vec<Finished>> {
        let is_first_look = resumed.is_empty();
        // The list is read again each time, because one attempt can open another, to revert a change.
        loop {
            let open = self.store.open_attempts(&game.name)?;
            let is_new = |attempt: &&Attempt| resumed.iter().all(|done| done.record.id != attempt.record.id);
            match open.iter().find(is_new) {
                Some(attempt) => resumed.push(self.drive(game, attempt.clone())?),
                None if is_first_look => return self.store.drop_journals_except(&game.name, &open).map(|()| resumed),
                None => return Ok(resumed),
            }
        }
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
            ensure!(self.settings.model.is_some(), usage(advice));
            self.settings.proposers().try_for_each(|config| self.model(config).map(drop))?;
        }
        self.settings.analysis_model.iter().try_for_each(|config| self.model(config).map(drop))?;
        ensure!(
            has_dump || game.play.is_some(),
            usage(format!("{file} has no `play`, so hand in a game with `evolve --dump FILE` or `submit`"))
        );
        Ok(())
    }
}

/// Small enough to survive any JSON reader, and to be typed.
pub fn fresh_seed() -> u64 {
    rand::random::<u32>().into()
}
