//! Evolves one game for as long as the daemon runs. Whatever goes wrong here costs the other games nothing.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::health::longest_step;
use super::pulse;
use super::shared::Shared;
use crate::config::{GameConfig, Pace};
use crate::domain::{Fault, Kind};
use crate::evolution::{CycleOptions, Finished, Project};

#[derive(Default)]
struct Worker {
    /// The last config that was sound, and both files' text as last seen.
    game: Option<GameConfig>,
    seen: String,
    config_error: Option<String>,
    failures: u32,
    /// Nothing is tried before the first. Open attempts are looked at again from the second.
    rest_until: Option<Instant>,
    next_poll: Option<Instant>,
    news_seen: u64,
    /// The last cycle is waiting, or could not start for the candidates that await review.
    is_held_up: bool,
    /// Where base was when it was last brought into the week's branch.
    base_seen: Option<git2::Oid>,
    problem: Option<Option<String>>,
}

pub fn work(shared: &Shared, name: &str) {
    let (mut slot, mut worker) = (None, Worker::default());
    while shared.has_game(name) {
        let has_worked = match shared.project(&mut slot) {
            Ok(project) => worker.turn(project, name, shared.news_count()),
            Err(error) => (tracing::warn!("{error:#}"), false).1,
        };
        if !has_worked {
            std::thread::sleep(shared.tick());
        }
    }
}

impl Worker {
    /// Whether it did a cycle, after which there may be more to do at once.
    fn turn(&mut self, project: &Project, name: &str, news: u64) -> bool {
        self.reload(project, name);
        pulse::beat(name, self.failures, longest_step(&project.settings, self.game.as_ref()));
        if std::mem::replace(&mut self.news_seen, news) != news {
            self.next_poll = None;
        }
        let Some(game) = self.game.clone().filter(|_| self.rest_until < Some(Instant::now())) else { return false };
        let result = self.step(project, &game);
        let problem = result.as_ref().err().map(|error| format!("{error:#}"));
        if let Err(error) = &result {
            // A daemon does not give up. It comes back more and more slowly, or at once when the config changes.
            self.failures += u32::from(!matches!(Fault::of(&error), Some(Fault::Budget(_))));
            self.rest_until = Some(
                Instant::now() + project.settings.run.pause_after(self.failures.max(1)).max(project.settings.run.poll),
            );
        } else if matches!(result, Ok(true)) || !self.is_held_up {
            self.failures = 0;
        }
        if result.is_err() && self.failures == project.settings.run.max_failures {
            tracing::error!("stuck: {} failures in a row; it goes on trying", self.failures);
        }
        if self.problem.as_ref() != Some(&problem) {
            problem.iter().for_each(|problem| tracing::warn!("{problem}"));
            self.problem = project.note_problem(name, problem.as_deref()).ok().map(|()| problem);
        }
        result.unwrap_or(false)
    }

    fn reload(&mut self, project: &Project, name: &str) {
        let file = std::fs::read(project.repo.root().join("games").join(name).join("game.toml")).unwrap_or_default();
        let seen = format!("{}{}", String::from_utf8_lossy(&file), project.settings.text);
        if self.seen == seen && (self.game.is_some() || self.config_error.is_some()) {
            return;
        }
        self.seen = seen;
        match project.game(Some(name)) {
            Ok(game) => {
                if self.game.replace(game).is_some() {
                    tracing::info!("the config was read again");
                }
                (self.config_error, self.failures, self.rest_until, self.next_poll, self.is_held_up) =
                    (None, 0, None, None, false);
            }
            Err(error) => {
                let consequence = if self.game.is_some() { "the old config stays in force" } else { "this game waits" };
                tracing::warn!("{consequence}: {}", self.config_error.insert(format!("{error:#}")));
            }
        }
    }

    fn step(&mut self, project: &Project, game: &GameConfig) -> Result<bool> {
        project.keep_schedule(game)?;
        if project.store.open_weeks(&game.name)?.is_empty() {
            tracing::info!("forked {}", project.fork(game)?.branch);
        }
        // A live game's harness should get the author's commits without waiting for a cycle.
        let base = project.base_tip().ok();
        if self.base_seen != base {
            if !base.is_some_and(|base| {
                project.current_bot(&game.name).and_then(|bot| project.repo.contains(bot, base)).unwrap_or(false)
            }) {
                project.fork(game)?;
            }
            self.base_seen = base;
        }
        let is_time_to_poll = self.next_poll < Some(Instant::now());
        if is_time_to_poll {
            self.next_poll = Some(Instant::now() + project.settings.run.poll);
        }
        if (is_time_to_poll || !self.is_held_up) && is_due(project, game)? {
            let cycle = project.evolve(game, &CycleOptions::default())?;
            self.is_held_up = cycle.is_full || cycle.own.record.outcome.is_none();
            return announce(cycle.others.into_iter().chain([cycle.own])).map(|()| !self.is_held_up);
        }
        if is_time_to_poll && !project.store.open_attempts(&game.name)?.is_empty() {
            announce(project.sync(game)?)?;
        }
        Ok(false)
    }
}

fn is_due(project: &Project, game: &GameConfig) -> Result<bool> {
    let queued = project.store.queue_length(&game.name)?;
    let last_start = || -> Result<Option<Timestamp>> {
        Ok(project
            .store
            .history(Some(&game.name), 10)?
            .into_iter()
            .find(|record| record.kind == Kind::Edit)
            .map(|record| record.started_at))
    };
    Ok(match game.evolve_every {
        _ if queued == 0 && !game.autoplay => false,
        Pace::Games(games) => queued >= games || game.autoplay,
        Pace::Time(gap) => last_start()?
            .is_none_or(|last| Duration::try_from(project.now().duration_since(last)).is_ok_and(|since| since >= gap)),
    })
}

/// Logs each outcome that is new. An edit's error is passed on, while a change to base may wait without holding up edits.
fn announce(attempts: impl IntoIterator<Item = Finished>) -> Result<()> {
    let mut last_error = None;
    for Finished { record, error, was } in attempts {
        if record.outcome != was && error.is_none() {
            tracing::info!("attempt {} {}: {}", record.id, record.outcome_name(), record.reason);
        }
        last_error = error.filter(|_| !record.kind.is_for_base()).or(last_error);
    }
    last_error.map_or(Ok(()), Err)
}
