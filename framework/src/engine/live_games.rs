//! Plays live games, and tells a bot that fails from a server that is down.
//!
//! A game that fails is held, and the plain bot plays next. If that finishes, the failure counts against what played. If it
//! fails too, nobody is blamed, and the plain bot tries again after longer and longer waits.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::is_over_budget;
use super::problems::circumstances;
use crate::config::GameConfig;
use crate::intake::{Arrival, HandedIn, admit};
use crate::live::{Wanted, checkout};
use crate::project::Project;
use crate::runner::Played;
use crate::store::{AttemptLog, Problem, Task, Wait};
use crate::text;
use crate::workbench::{Workbench, require_sandbox};

const TICK: Duration = Duration::from_millis(500);
const ERROR_BYTES: usize = 16_000;

/// What came of one. Scripts read its fields.
#[derive(Default, Serialize)]
pub struct LiveGame {
    pub game_id: String,
    pub commit: String,
    pub score: Option<f64>,
    /// How it failed.
    pub error: Option<String>,
    /// Why it counts for nothing.
    pub aborted: Option<String>,
}

/// Plays game after game until `is_over`, and returns once the last has finished. Each game opens a project for its thread.
pub fn keep_playing(open: &(dyn Fn() -> Result<Project> + Sync), name: &str, is_over: &dyn Fn() -> bool) {
    let ((ended, endings), mut running, span) = (mpsc::channel(), 0, tracing::Span::current());
    let problem = open().and_then(|project| project.store.problem(name, Task::Playing));
    problem.into_iter().flat_map(|problem| problem.cause).for_each(|cause| tracing::info!("{cause}"));
    std::thread::scope(|scope| {
        while !is_over() {
            // Whatever is wrong with the config, the game's cycles report.
            let wanted = games_wanted(open, name).unwrap_or(0);
            for _ in running..wanted {
                let (ended, span) = (ended.clone(), span.clone());
                scope.spawn(move || ended.send(span.in_scope(|| play_and_tell(open, name)).is_ok()));
            }
            running = running.max(wanted);
            if let Ok(was_played) = endings.recv_timeout(TICK) {
                running -= 1;
                // A fault that could not even be stored has no wait of its own.
                std::thread::sleep(if was_played { Duration::ZERO } else { TICK });
            }
        }
    });
}

fn games_wanted(open: &dyn Fn() -> Result<Project>, name: &str) -> Result<usize> {
    let project = open()?;
    let (game, problem) = (project.game(Some(name))?, project.store.problem(name, Task::Playing)?);
    Ok(match problem.cause {
        _ if game.live.command.is_none() || project.host.live_games.is_stopping() => 0,
        None => game.live.at_once,
        Some(_) => usize::from(!must_wait(&project, name, &problem)),
    })
}

fn play_and_tell(open: &dyn Fn() -> Result<Project>, name: &str) -> Result<()> {
    let project = open()?;
    play(&project, &project.game(Some(name))?)?.inspect(|played| tracing::info!("{played}"));
    Ok(())
}

/// Plays one game, once any wait for the server or the budget is over. None if the process stops first.
pub fn play_when_due(project: &Project, game: &GameConfig) -> Result<Option<LiveGame>> {
    let mut has_told = false;
    loop {
        // A change to the settings, such as a higher cap, ends the wait.
        let project = &Project::open(project.repo.root(), &project.host)?;
        let problem = project.store.problem(&game.name, Task::Playing)?;
        if !must_wait(project, &game.name, &problem) || project.host.live_games.is_stopping() {
            return play(project, game);
        } else if !std::mem::replace(&mut has_told, true) {
            tracing::info!("waiting: {}", problem.cause.unwrap_or_default());
        }
        std::thread::sleep(TICK);
    }
}

fn must_wait(project: &Project, name: &str, problem: &Problem) -> bool {
    let is_on = match &problem.waits_for {
        Some(Wait::Budget(day)) => *day == project.settings.day_of(project.now()),
        other => other.as_ref().is_some_and(Wait::is_timed_and_on),
    };
    is_on && problem.circumstances == Some(circumstances(project, name))
}

fn play(project: &Project, game: &GameConfig) -> Result<Option<LiveGame>> {
    let Some(_running) = project.host.live_games.begin() else { return Ok(None) };
    let (store, name) = (&project.store, &game.name);
    let (held, before) = (store.held_games(name)?, store.problem(name, Task::Playing)?);
    let is_control = !held.is_empty() || before.failures > 0;
    let note =
        |error: &Error| note_trouble(project, name, &before, error).unwrap_or_else(|it| tracing::warn!("{it:#}"));
    let (mut outcome, played) = play_copy(project, game, is_control).inspect_err(note)?;
    let (mut dump, trouble) = match played {
        Ok(Played::Scored { score, mut dump }) => {
            (outcome.score, dump["score"]) = (Some(score), json!(score));
            (dump, None)
        }
        Ok(Played::Failed(failure)) => {
            outcome.error = Some(failure.to_string());
            let dump = json!({"error": outcome.error, "output": text::ends(&failure.output, ERROR_BYTES)});
            (
                dump,
                is_control
                    .then(|| anyhow!("the bot fails with no edit switched on, so its server may be down: {failure}")),
            )
        }
        Ok(Played::Aborted(why)) => (json!({}), Some(anyhow!("the game was aborted: {why}"))),
        Err(error) => (json!({}), Some(error)),
    };
    outcome.aborted = trouble.as_ref().map(|error| format!("{error:#}"));
    stamp(&mut dump, &outcome);
    // The held games go first, so that the plain bot's is the latest.
    for (number, mut failed) in held {
        outcome.aborted.iter().for_each(|why| failed["aborted"] = json!(why));
        admit(project, name, &HandedIn::of_live_game(&failed)?, Arrival::Queued)?;
        store.release_game(number)?;
    }
    match (&trouble, outcome.score) {
        (None, None) => store.hold_game(name, &dump)?,
        _ => drop(admit(project, name, &HandedIn::of_live_game(&dump)?, Arrival::Queued)?),
    }
    match trouble {
        Some(error) => note(&error),
        None if before.cause.is_some() => store.save_problem(name, Task::Playing, &Problem::default())?,
        None => {}
    }
    store.write_dumps(name, 100)?;
    Ok(Some(outcome))
}

/// The outer error means that no game began.
fn play_copy(project: &Project, game: &GameConfig, is_control: bool) -> Result<(LiveGame, Result<Played>)> {
    require_sandbox(game)?;
    let log = AttemptLog::default();
    let bench = Workbench::new(project, game, &log);
    let (arena, usual_tokens) = (bench.arena()?, project.store.most_model_tokens(&game.name)?);
    let copy = checkout(project, game, if is_control { Wanted::PlainBot } else { Wanted::Variant })?;
    let game_id = format!("{}-{:06x}", project.now().strftime("%Y%m%d-%H%M%S"), rand::random::<u32>() >> 8);
    let played = arena.play_live(&copy.path, copy.has_edits, usual_tokens);
    Ok((LiveGame { game_id, commit: copy.commit, ..LiveGame::default() }, played))
}

/// Only we know what played. An id that the game gave itself is kept under another name.
fn stamp(dump: &mut Value, outcome: &LiveGame) {
    if let Some(own_id) = dump.get_mut("game_id").map(Value::take) {
        dump["own_game_id"] = own_id;
    }
    (dump["game_id"], dump["commit"]) = (json!(outcome.game_id), json!(outcome.commit));
    outcome.aborted.iter().for_each(|why| dump["aborted"] = json!(why));
}

/// Games that were under way together count as one failure, since each adds to the count from when it began.
fn note_trouble(project: &Project, name: &str, before: &Problem, error: &Error) -> Result<()> {
    let (cause, from) = (format!("live games wait: {error:#}"), Timestamp::now());
    let (failures, wait) = match before.failures + 1 {
        _ if is_over_budget(error) => (0, Wait::Budget(project.settings.day_of(project.now()))),
        failures => (failures, Wait::Time { from, until: from + project.settings.run.pause_after(failures) }),
    };
    if before.cause.is_none() {
        tracing::warn!("{cause}");
    }
    let circumstances = Some(circumstances(project, name));
    let problem = Problem { cause: Some(cause), failures, waits_for: Some(wait), circumstances };
    project.store.save_problem(name, Task::Playing, &problem)
}

impl std::fmt::Display for LiveGame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "live game {} ", self.game_id)?;
        match (&self.aborted, &self.error) {
            (Some(why), _) => write!(formatter, "counts for nothing: {why}"),
            (None, Some(error)) => write!(formatter, "failed, and the plain bot plays next: {error}"),
            (None, None) => write!(formatter, "scored {}", text::figure_or_none(self.score)),
        }
    }
}
