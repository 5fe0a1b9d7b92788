//! `run`: cycle after cycle, until a limit is reached or going on would be pointless.

use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use parking_lot::Mutex;
use rand::RngExt;

use super::cycle::Cycle;
use super::retry::{is_over_budget, needs_person};
use super::{CycleOptions, Finished, check_setup, evolve, keep_playing, note_result, tune_when_idle};
use crate::arena::Purpose;
use crate::config::GameConfig;
use crate::domain::{ReasonCode, Record};
use crate::project::{Project, TimeUp};
use crate::store::Task;
use crate::workbench::require_sandbox;

const LIVE_TICK: Duration = Duration::from_millis(100);

pub struct Limits {
    pub cycles: Option<u64>,
    /// After this long no game starts, and an attempt that is under way is left for the next command.
    pub duration: Option<Duration>,
    pub seed: Option<u64>,
}

/// The game's config is read again for each cycle, and `prepare` runs before it. `report` gets each record when its outcome
/// changes.
pub fn run(
    project: &Project,
    game: &str,
    limits: &Limits,
    prepare: impl Fn(&GameConfig) -> Result<()>,
    report: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let (root, host, (running, ended)) = (project.repo.root(), &project.host, std::sync::mpsc::channel::<()>());
    let (config, ended) = (project.game(Some(game))?, Mutex::new(ended));
    let (is_over, is_live) =
        (|| ended.lock().try_recv() == Err(TryRecvError::Disconnected), config.live.command.is_some());
    if is_live {
        // No game should begin on a ladder, only for the first cycle to stop the run.
        require_sandbox(&config).and_then(|_| check_setup(project, &config)).and_then(|()| prepare(&config))?;
    }
    std::thread::scope(|scope| {
        // The channel closes however this ends, even by a panic.
        let _running = running;
        scope.spawn(|| tune_when_idle(root, host, game, &is_over));
        if is_live {
            let is_late = |started: Instant| limits.duration.is_some_and(|allowed| started.elapsed() >= allowed);
            let (started, is_over) = (Instant::now(), &is_over);
            scope.spawn(move || keep_playing(&|| Project::open(root, host), game, &|| is_over() || is_late(started)));
        }
        repeat(project, game, limits, prepare, report)
    })
}

fn repeat(
    project: &Project,
    game: &str,
    limits: &Limits,
    prepare: impl Fn(&GameConfig) -> Result<()>,
    mut report: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    project.time_limit.start(limits.duration);
    let (config, time_left) = (&project.settings.run, || project.time_limit.left());
    let mut seeds = limits.seed.map(|seed| Purpose::Cycles.random(seed));
    let (mut cycles, mut failures, mut pause, mut status) = (0, 0, Duration::ZERO, String::new());
    let (mut last_error, mut offer): (Option<Error>, _) = (None, None);
    let has_moved = |done: &&Finished| done.record.outcome.is_some() && done.record.outcome != done.was;
    while limits.cycles.is_none_or(|most| cycles < most) {
        let resting = last_error.as_ref().map(|_| project.announce_retry(game, pause));
        std::thread::sleep(pause.min(time_left()));
        drop((resting, offer.take()));
        if time_left().is_zero() {
            tracing::info!("stopped: {TimeUp}");
            break;
        }
        let (game, may_rest) = (project.game(Some(game))?, limits.cycles.is_none());
        // Each cycle of a live game begins with a game that has come in, and only one that asks for an edit counts.
        let is_live = game.play.is_none() && game.live.command.is_some();
        if is_live && project.store.queue_length(&game.name)? == 0 {
            pause = LIVE_TICK;
            continue;
        } else if may_rest
            && project.store.queue_length(&game.name)? == 0
            && let Some(why) = super::resting(project, &game)?
        {
            if std::mem::replace(&mut status, why.clone()) != why {
                tracing::info!("resting: {why}");
            }
            // Reviews and the week go on meanwhile. What goes wrong with them, the next cycle reports.
            let open = prepare(&game).and_then(|()| super::sync(project, &game)).unwrap_or_default();
            open.iter().filter(has_moved).try_for_each(|done| report(&done.record))?;
            pause = config.poll;
            continue;
        } else if status.is_empty() && !is_live {
            let of_all = limits.cycles.map(|most| format!(" of {most}")).unwrap_or_default();
            tracing::info!("cycle {}{of_all}", cycles + 1);
        }
        let seed = seeds.as_mut().map(|seeds| seeds.random::<u32>().into());
        let options = CycleOptions { seed, may_rest, ..CycleOptions::default() };
        let mut is_idle = false;
        let (error, waiting) = match prepare(&game).and_then(|()| evolve(project, &game, options)) {
            Ok(Cycle { own, others, full }) => {
                let is_news = |done: &&Finished| has_moved(done) && !(is_live && done.record.is_idle());
                others.iter().chain([&own]).filter(is_news).try_for_each(|done| report(&done.record))?;
                is_idle = is_live && own.record.is_idle();
                if let Some(why) = full.filter(|_| limits.cycles.is_some() && own.error.is_none()) {
                    tracing::info!("stopped: {why}");
                    return Ok(());
                }
                if own.record.reason_code == Some(ReasonCode::AtTop) {
                    tracing::info!("stopped: there is nothing left to gain");
                    return note_result(project, &game.name, Task::Cycles, None).map(drop);
                }
                // It is about to stop, so this is the last word on an attempt that must wait.
                let is_last_word = own.record.outcome.is_none() && own.error.as_ref().is_some_and(needs_person);
                if is_last_word || (own.record.is_in_play() && full.is_none()) {
                    report(&own.record)?;
                }
                let held_up = own.record.is_held_up().then_some(own.record.reason);
                (own.error, full.map(str::to_owned).or(held_up))
            }
            Err(error) if error.is::<TimeUp>() => (None, None),
            Err(error) => {
                let words = format!("waiting: {error:#}");
                (Some(error), Some(words))
            }
        };
        if let Err(unstored) = note_result(project, &game.name, Task::Cycles, error.as_ref()) {
            tracing::warn!("{unstored:#}");
        }
        cycles += u64::from(waiting.is_none() && !is_idle);
        offer =
            error.as_ref().is_some_and(is_over_budget).then(|| project.host.idle_cores.while_over_budget(&game.name));
        // Without a count of cycles, a spent budget is only a wait for tomorrow.
        let error = error.filter(|error| limits.cycles.is_some() || !is_over_budget(error));
        failures = if error.is_some() { failures + 1 } else { 0 };
        last_error = match error {
            Some(error) if needs_person(&error) || is_over_budget(&error) => return Err(error.context("stopped")),
            Some(error) if failures >= config.max_failures => {
                return Err(error.context(format!("stopped after {failures} failures in a row")));
            }
            error => error,
        };
        pause = match (&last_error, &waiting) {
            (Some(_), _) => config.pause_after(failures),
            (None, Some(_)) => config.poll,
            (None, None) => Duration::ZERO,
        };
        waiting.iter().filter(|now| **now != status).for_each(|now| tracing::info!("{now}"));
        status = waiting.unwrap_or_default();
    }
    last_error.map_or(Ok(()), |error| Err(error.context("the last cycle failed")))
}
