//! One cycle: finish what an earlier command left, then take one game through the stages.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::capacity::{PLACES_FULL, REVIEWS_FULL, are_places_taken};
use super::start::{choose_parent, new_plan};
use super::{Finished, check_setup, drive, reopen_probation, with_session, withdraw};
use crate::config::{Analyse, GameConfig};
use crate::domain::{Attempt, Fault, Kind, Mode, Outcome, Plan, Reason, ReasonCode, SearchLimits, Stage, usage};
use crate::intake::{Arrival, HandedIn, admit};
use crate::live::needs_ratings;
use crate::project::{GameSession, Project};
use crate::propose::check_limits;
use crate::workbench::{Bot, require_sandbox};

const MOST_OF_A_BATCH: usize = 50;

#[derive(Default)]
pub struct CycleOptions {
    pub dump: Option<HandedIn>,
    pub dry_run: bool,
    /// Start a new attempt even on a game that has had one.
    pub again: bool,
    pub seed: Option<u64>,
}

pub struct Cycle {
    pub own: Finished,
    /// Earlier attempts that were looked at on the way.
    pub others: Vec<Finished>,
    /// Why nothing was started, where too many candidates await reviews or games. `own` is the latest of them.
    pub full: Option<&'static str>,
}

pub fn evolve(project: &Project, game: &GameConfig, mut options: CycleOptions) -> Result<Cycle> {
    let warning = require_sandbox(game)?;
    check_setup(project, game)?;
    let admit = |dump: HandedIn| admit(project, &game.name, &dump, Arrival::Unqueued)?.unless_conflicting();
    let game_id = options.dump.take().map(admit).transpose()?.map(|admitted| admitted.game_id);
    let mut others = Vec::new();
    loop {
        let cycle = |session: &GameSession| cycle(session, &options, game_id.as_deref(), warning.clone());
        let cycle = match options.dry_run {
            true => GameSession::open(project, game).and_then(|session| cycle(&session)),
            false => with_session(project, game, cycle),
        };
        let error = cycle.as_ref().map_or_else(Some, |cycle| cycle.own.error.as_ref());
        // The lock is not held here, so other commands can go on meanwhile.
        let Some(&Fault::RateLimited(until)) = error.and_then(Fault::of) else {
            super::housekeeping::collect_daily(project);
            return cycle.map(|cycle| Cycle { others: others.into_iter().chain(cycle.others).collect(), ..cycle });
        };
        others.extend(cycle.into_iter().flat_map(|cycle| cycle.others));
        tracing::info!("waiting: {}", Fault::RateLimited(until));
        std::thread::sleep(Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default());
    }
}

/// A long search over the constants, and a trial of its result. One that was interrupted goes on, within any new limits.
pub fn tune(project: &Project, game: &GameConfig, limits: SearchLimits, seed: Option<u64>) -> Result<Finished> {
    require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
    ensure!(
        game.play.is_some(),
        usage(format!("`tune` needs `play` or `play_stream` in games/{}/game.toml", game.name))
    );
    with_session(project, game, |session| search(session, limits, seed))
}

fn search(session: &GameSession, limits: SearchLimits, seed: Option<u64>) -> Result<Finished> {
    let &GameSession { project, game, .. } = session;
    let is_interrupted = |open: &Attempt| open.plan.long_search.is_some() && open.outcome().is_none();
    let mut attempt = match project.store.open_attempts(&game.name)?.into_iter().find(is_interrupted) {
        Some(attempt) => {
            tracing::info!("going on with the search of attempt {}", attempt.plan.id);
            attempt
        }
        None => {
            // One that landed during the search would leave its result in conflict.
            resume_open(session, Vec::new())?;
            let plan = Plan { long_search: Some(limits), skips_analysis: true, ..new_plan(session, None, seed)? };
            let mut attempt = Attempt::new(plan, Mode::Tune, Stage::Queued);
            attempt.stage = Stage::Play { parent: choose_parent(session, &mut attempt)? };
            attempt
        }
    };
    if let Some(parent) = attempt.stage.parent().filter(|_| limits != SearchLimits::default()) {
        check_limits(game, &Bot::load(&project.repo, game, parent)?.workspace, limits)?;
        attempt.plan.long_search = Some(limits);
    }
    drive(session, attempt)
}

/// Carries on with every open attempt, and starts nothing new.
pub fn sync(project: &Project, game: &GameConfig) -> Result<Vec<Finished>> {
    require_sandbox(game)?;
    with_session(project, game, |session| resume_open(session, Vec::new()))
}

fn cycle(
    session: &GameSession,
    options: &CycleOptions,
    game_id: Option<&str>,
    warning: Option<String>,
) -> Result<Cycle> {
    let plan = Plan { dry_run: options.dry_run, ..new_plan(session, game_id, options.seed)? };
    let mut fresh = Attempt::new(plan, session.game.mode, Stage::Queued);
    warning.into_iter().for_each(|warning| fresh.notes.warn(warning));
    if options.dry_run {
        return Ok(Cycle { own: start(session, fresh, game_id.is_some())?, others: Vec::new(), full: None });
    } else if game_id.is_some() {
        return process_submitted_game(session, fresh, options.again);
    }

    let mut others = resume_open(session, Vec::new())?;
    let is_for_week = |done: &Finished, outcome| done.record.outcome == outcome && !done.record.kind.is_for_base();
    let is_held_up = |done: &Finished| is_for_week(done, None) && !done.record.is_in_play();
    let was_interrupted = |Finished { record, was, .. }: &Finished| {
        was.is_none() && !record.dry_run && record.kind == Kind::Edit && record.experiment.is_none()
    };
    if let Some(index) = others.iter().position(is_held_up).or(others.iter().rposition(was_interrupted)) {
        return Ok(Cycle { own: others.remove(index), others, full: None });
    }
    let is_awaiting = |done: &Finished| is_for_week(done, Some(Outcome::AwaitingReview));
    let queue = session.project.store.queue(&session.game.name)?;
    let full = if others.iter().filter(|done| is_awaiting(done)).count() >= session.project.settings.max_open_prs {
        others.iter().rposition(is_awaiting).zip(Some(REVIEWS_FULL))
    } else if queue.is_empty() && are_places_taken(session)? {
        others.iter().rposition(|done| done.record.is_open()).zip(Some(PLACES_FULL))
    } else {
        None
    };
    if let Some((index, why)) = full {
        return Ok(Cycle { own: others.remove(index), others, full: Some(why) });
    }
    others.insert(0, start(session, fresh, false)?);
    // Games that arrive in a batch can free several places at once. Where ratings judge, each game needs one.
    let mut has_filled_one = others[0].record.is_in_play();
    for game_id in queue.iter().rev().skip(1).take(MOST_OF_A_BATCH) {
        if !needs_ratings(&session.project.store, session.game)? && (!has_filled_one || are_places_taken(session)?) {
            break;
        }
        let next = Attempt::new(new_plan(session, Some(game_id), None)?, session.game.mode, Stage::Queued);
        let done = start(session, next, true)?;
        has_filled_one = done.record.is_in_play();
        others.push(done);
    }
    others = resume_open(session, others)?;
    Ok(Cycle { own: others.remove(0), others, full: None })
}

/// For a game that was handed in. Its attempt is stored first, so whatever happens next, some command will finish it.
fn process_submitted_game(session: &GameSession, fresh: Attempt, again: bool) -> Result<Cycle> {
    let (store, Plan { game, game_id, .. }) = (&session.project.store, &fresh.plan);
    let stands = |earlier: &Attempt| earlier.outcome().is_none_or(|outcome| !again && outcome != Outcome::Failed);
    let record = match store.attempt_on(game, game_id)?.filter(stands) {
        Some(earlier) => earlier.record(),
        None => store.save_attempt(&fresh).map(|()| fresh.record())?,
    };
    // Games that pile up behind an outage are pooled into the latest attempt, and not paid for one by one afterwards.
    if session.game.analyse == Analyse::AsNeeded && record.id == fresh.plan.id {
        for older in store.open_attempts(game)? {
            if older.stage == Stage::Queued && older.plan.id != record.id {
                withdraw(session, older, Reason::Pooled(record.id.clone()))?;
            }
        }
    }
    let mut others = resume_open(session, Vec::new())?;
    let own =
        match (others.iter().position(|done| done.record.id == record.id), others.iter().find(|done| holds_up(done))) {
            (Some(index), _) => others.remove(index),
            (None, Some(ahead)) if record.is_open() => Finished { was: None, record, error: Some(wait_behind(ahead)) },
            (None, _) => {
                tracing::info!("game {game_id} has had its attempt; --again starts another");
                Finished { was: record.outcome, record, error: None }
            }
        };
    Ok(Cycle { own, others, full: None })
}

/// The same kind of fault as `ahead` has, so that a spent budget or a pause is not taken for a failure.
fn wait_behind(Finished { record, error, .. }: &Finished) -> anyhow::Error {
    let stored = format!("the game is stored, and waits for attempt {}", record.id);
    let words = format!("{stored}, which is {}", record.reason);
    match (error.as_ref().and_then(Fault::of), record.reason_code) {
        (Some(Fault::Budget(cap)), _) => anyhow::Error::from(Fault::Budget(cap.clone())).context(stored),
        (_, Some(ReasonCode::NeedsPerson)) => Fault::NeedsPerson(words).into(),
        _ => Fault::Transient(words).into(),
    }
}

/// With no game of its own, the attempt draws on the whole queue: a stale game is not worth a model's time by itself.
fn start(session: &GameSession, mut attempt: Attempt, has_own_game: bool) -> Result<Finished> {
    let &GameSession { project, game, .. } = session;
    let queue = if has_own_game { Vec::new() } else { project.store.queue(&game.name)? };
    let has_game = has_own_game || !queue.is_empty();
    if let Some(newest) = queue.last().cloned() {
        (attempt.plan.game_id, attempt.plan.game_ids) = (newest, queue);
    }
    let advice =
        format!("games/{}/game.toml has no `play`, so hand in a game with `evolve --dump FILE` or `submit`", game.name);
    ensure!(has_game || game.play.is_some(), usage(advice));
    let parent = choose_parent(session, &mut attempt)?;
    attempt.plan.skips_analysis = attempt.notes.mode != game.mode && !has_game;
    attempt.stage = if has_game { Stage::Analyse { parent } } else { Stage::Play { parent } };
    drive(session, attempt)
}

/// Takes each open attempt that is not among `resumed` as far as it goes, oldest first, and adds it to them.
fn resume_open(session: &GameSession, mut resumed: Vec<Finished>) -> Result<Vec<Finished>> {
    let (store, game, is_first_look) = (&session.project.store, &session.game.name, resumed.is_empty());
    if is_first_look {
        reopen_probation(session)?;
    }
    // The list is read again each time, because one attempt can open another, to revert a change.
    loop {
        let (open, is_held_up) = (store.open_attempts(game)?, resumed.iter().any(holds_up));
        let is_next = |attempt: &&Attempt| {
            resumed.iter().all(|done| done.record.id != attempt.plan.id)
                && !(is_held_up && attempt.stage.is_before_proposal())
        };
        match open.iter().find(is_next) {
            Some(attempt) => resumed.push(drive(session, attempt.clone())?),
            None => {
                if is_first_look {
                    store.drop_journals_except(game, &open)?;
                }

                return Ok(resumed);
            }
        }
    }
}

/// While an edit cannot get through its gate, paying for another proposal would be in vain.
fn holds_up(Finished { record, error, .. }: &Finished) -> bool {
    error.is_some() && record.kind == Kind::Edit && record.outcome.is_none() && record.branch.is_none()
}
