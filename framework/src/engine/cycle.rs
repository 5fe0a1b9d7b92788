//! One cycle: finish what an earlier command left, then take one game through the stages.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::start::{choose_parent, new_plan};
use super::{Finished, check_setup, drive};
use crate::bots::{Bot, require_sandbox};
use crate::config::{GameConfig, Gate};
use crate::domain::{Attempt, Fault, Kind, Mode, Outcome, Plan, SearchLimits, Stage, usage};
use crate::intake::{Arrival, HandedIn, admit};
use crate::project::{GameSession, Project};
use crate::propose::check_limits;

pub const FULL: &str =
    "no more candidates may await review (`forge.max_open_prs`); decide on one, and new cycles start again";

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
    /// Nothing was started, because too many candidates await review. `own` is the latest of them.
    pub is_full: bool,
}

pub fn evolve(project: &Project, game: &GameConfig, mut options: CycleOptions) -> Result<Cycle> {
    let warning = require_sandbox(game)?;
    check_setup(project, game)?;
    let admit = |dump: HandedIn| admit(project, &game.name, &dump, Arrival::Unqueued)?.unless_conflicting();
    let game_id = options.dump.take().map(admit).transpose()?.map(|admitted| admitted.game_id);
    let mut others = Vec::new();
    loop {
        let cycle = GameSession::open(project, game)
            .and_then(|session| cycle(&session, &options, game_id.as_deref(), warning.clone()));
        let error = cycle.as_ref().map_or_else(Some, |cycle| cycle.own.error.as_ref());
        // The lock is not held here, so other commands can go on meanwhile.
        let Some(&Fault::RateLimited(until)) = error.and_then(Fault::of) else {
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
    let session = &GameSession::open(project, game)?;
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
    resume_open(&GameSession::open(project, game)?, Vec::new())
}

/// How many candidates may be published and undecided at once.
pub(super) fn most_open(GameSession { project, game, .. }: &GameSession) -> usize {
    if game.gate == Gate::Probation { 1 } else { project.settings.max_open_prs }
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
        return Ok(Cycle { own: start(session, fresh, game_id.is_some())?, others: Vec::new(), is_full: false });
    } else if game_id.is_some() {
        return see_through(session, fresh, options.again);
    }

    let mut others = resume_open(session, Vec::new())?;
    let is_for_week = |done: &Finished, outcome| done.record.outcome == outcome && !done.record.kind.is_for_base();
    let was_interrupted =
        |done: &Finished| done.was.is_none() && !done.record.dry_run && done.record.kind == Kind::Edit;
    let unfinished =
        others.iter().position(|done| is_for_week(done, None)).or(others.iter().rposition(was_interrupted));
    let awaiting: Vec<usize> =
        (0..others.len()).filter(|&at| is_for_week(&others[at], Some(Outcome::AwaitingReview))).collect();
    let latest_awaiting = awaiting.last().copied().filter(|_| awaiting.len() >= most_open(session));
    let own = match unfinished.or(latest_awaiting) {
        Some(index) => others.remove(index),
        None => {
            others.insert(0, start(session, fresh, false)?);
            others = resume_open(session, others)?;
            others.remove(0)
        }
    };
    Ok(Cycle { own, others, is_full: unfinished.is_none() && latest_awaiting.is_some() })
}

/// For a game that was handed in. Its attempt is stored first, so whatever happens next, some command will finish it.
fn see_through(session: &GameSession, fresh: Attempt, again: bool) -> Result<Cycle> {
    let (store, Plan { game, game_id, .. }) = (&session.project.store, &fresh.plan);
    let stands = |earlier: &Attempt| earlier.outcome().is_none_or(|outcome| !again && outcome != Outcome::Failed);
    let record = match store.attempt_on(game, game_id)?.filter(stands) {
        Some(earlier) => earlier.record(),
        None => store.save_attempt(&fresh).map(|()| fresh.record())?,
    };
    let mut others = resume_open(session, Vec::new())?;
    let own =
        match (others.iter().position(|done| done.record.id == record.id), others.iter().find(|done| holds_up(done))) {
            (Some(index), _) => others.remove(index),
            (None, Some(Finished { record: ahead, .. })) if record.is_open() => {
                let words =
                    format!("the game is stored, and waits for attempt {}, which is {}", ahead.id, ahead.reason);
                Finished { was: None, record, error: Some(Fault::Transient(words).into()) }
            }
            (None, _) => {
                tracing::info!("game {game_id} has had its attempt; --again starts another");
                Finished { was: record.outcome, record, error: None }
            }
        };
    Ok(Cycle { own, others, is_full: false })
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
    // The list is read again each time, because one attempt can open another, to revert a change.
    loop {
        let (open, is_held_up) = (store.open_attempts(game)?, resumed.iter().any(holds_up));
        let is_next = |attempt: &&Attempt| {
            resumed.iter().all(|done| done.record.id != attempt.plan.id)
                && !(is_held_up && attempt.stage.is_before_proposal())
        };
        match open.iter().find(is_next) {
            Some(attempt) => resumed.push(drive(session, attempt.clone())?),
            None if is_first_look => return store.drop_journals_except(game, &open).map(|()| resumed),
            None => return Ok(resumed),
        }
    }
}

/// While an edit cannot get through its gate, paying for another proposal would be in vain.
fn holds_up(Finished { record, error, .. }: &Finished) -> bool {
    error.is_some() && record.kind == Kind::Edit && record.outcome.is_none() && record.branch.is_none()
}
