//! One cycle: finish what an earlier command left, then take one game through the stages, which `stages.rs` lists.
//!
//! ```text
//! Play -> Analyse -> Propose -> Gate -> Publish -> Tidy -> Done
//! ```

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::capacity::{PLACES_FULL, REVIEWS_FULL, are_places_taken};
use super::idle::try_tuned_design;
use super::places::fill_places;
use super::resume::{process_submitted_game, resume_open};
use super::start::{choose_parent, new_plan};
use super::{Finished, check_setup, drive, with_session};
use crate::config::GameConfig;
use crate::domain::{Attempt, Fault, GameId, Kind, Outcome, Plan, Record, Stage, usage};
use crate::intake::{Arrival, HandedIn, admit};
use crate::live::needs_ratings;
use crate::project::{GameSession, Project};
use crate::workbench::require_sandbox;

const MOST_OF_A_BATCH: usize = 50;

#[derive(Default)]
pub struct CycleOptions {
    pub dump: Option<HandedIn>,
    pub dry_run: bool,
    /// Start a new attempt even on a game that has had one.
    pub again: bool,
    /// Nobody asked for this very cycle, so during a rest it only stores its games.
    pub may_rest: bool,
    pub seed: Option<u64>,
}

pub struct Cycle {
    pub own: Finished,
    /// Earlier attempts that were looked at on the way.
    pub others: Vec<Finished>,
    /// Why nothing was started, where too many candidates await reviews or games. `own` is the latest of them.
    pub full: Option<&'static str>,
}

/// Stores the game that was handed in, if any, and runs one cycle. A forge's rate limit is waited out.
pub fn evolve(project: &Project, game: &GameConfig, mut options: CycleOptions) -> Result<Cycle> {
    let warning = require_sandbox(game)?;
    check_setup(project, game)?;
    let admit = |dump: HandedIn| admit(project, &game.name, &dump, Arrival::Unqueued)?.unless_conflicting();
    let game_id = options.dump.take().map(admit).transpose()?.map(|admitted| admitted.game_id);
    let mut others = Vec::new();
    loop {
        let cycle = |session: &GameSession| cycle(session, &options, game_id.as_ref(), warning.clone());
        let cycle = match options.dry_run {
            true => GameSession::open(project, game).and_then(|session| cycle(&session)),
            false => with_session(project, game, |session| {
                let mut cycle = cycle(session)?;
                cycle.others.extend(fill_places(session)?);
                Ok(cycle)
            }),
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

fn cycle(
    session: &GameSession,
    options: &CycleOptions,
    game_id: Option<&GameId>,
    warning: Option<String>,
) -> Result<Cycle> {
    let &GameSession { project, game, .. } = session;
    let plan =
        Plan { dry_run: options.dry_run, may_rest: options.may_rest, ..new_plan(session, game_id, options.seed)? };
    let mut fresh = Attempt::new(plan, game.mode, Stage::Queued);
    warning.into_iter().for_each(|warning| fresh.notes.warn(warning));
    if options.dry_run {
        return Ok(Cycle { own: start(session, fresh, game_id.is_some())?, others: Vec::new(), full: None });
    } else if game_id.is_some() {
        return process_submitted_game(session, fresh, options.again);
    }

    let mut looked_at = resume_open(session, Vec::new())?;
    // It counts as no cycle, unless it is left in the way of one.
    let (held_up, tuned): (Vec<_>, Vec<_>) =
        try_tuned_design(session, &looked_at)?.into_iter().partition(|done| done.record.is_open());
    looked_at.extend(held_up);
    let standing_in = standing_in(session, &looked_at)?;
    looked_at.extend(tuned);
    if let Some((index, full)) = standing_in {
        return Ok(Cycle { own: looked_at.remove(index), others: looked_at, full });
    }
    let queue = project.store.queue(&game.name)?;
    looked_at.insert(0, start(session, fresh, false)?);
    // Games that arrive in a batch can free several places at once. Where ratings judge, each game needs one.
    let mut has_filled_one = looked_at[0].record.is_in_play();
    for game_id in queue.iter().rev().skip(1).take(MOST_OF_A_BATCH) {
        if !needs_ratings(&project.store, game)? && (!has_filled_one || are_places_taken(project, game)?) {
            break;
        }
        let plan = Plan { may_rest: options.may_rest, ..new_plan(session, Some(game_id), None)? };
        let next = Attempt::new(plan, game.mode, Stage::Queued);
        let done = start(session, next, true)?;
        has_filled_one = done.record.is_in_play();
        looked_at.push(done);
    }
    let mut others = resume_open(session, looked_at)?;
    Ok(Cycle { own: others.remove(0), others, full: None })
}

/// Which of the open attempts is this cycle's result, if no new one is to start. With why, if that is for lack of room.
fn standing_in(session: &GameSession, open: &[Finished]) -> Result<Option<(usize, Option<&'static str>)>> {
    let &GameSession { project, game, .. } = session;
    let is_for_week = |record: &Record, outcome| record.outcome == outcome && !record.kind.is_for_base();
    let is_held_up = |done: &Finished| is_for_week(&done.record, None) && !done.record.is_in_play();
    let was_interrupted = |Finished { record, was, .. }: &Finished| {
        was.is_none() && !record.dry_run && record.kind == Kind::Edit && record.experiment.is_none()
    };
    let is_awaiting = |done: &Finished| is_for_week(&done.record, Some(Outcome::AwaitingReview));
    Ok(if let Some(index) = open.iter().position(is_held_up).or(open.iter().rposition(was_interrupted)) {
        Some((index, None))
    } else if open.iter().filter(|done| is_awaiting(done)).count() >= project.settings.max_open_prs {
        open.iter().rposition(is_awaiting).map(|index| (index, Some(REVIEWS_FULL)))
    } else if project.store.queue_length(&game.name)? == 0 && are_places_taken(project, game)? {
        open.iter().rposition(|done| done.record.is_open()).map(|index| (index, Some(PLACES_FULL)))
    } else {
        None
    })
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
