//! Evolves one game for as long as the daemon runs. Whatever goes wrong here costs the other games nothing.

use std::time::{Duration, Instant};

use anyhow::Result;
use git2::Oid;

use super::shared::{Shared, catch_panic};
use crate::config::{GameConfig, Pace};
use crate::domain::{Kind, ReasonCode, Record};
use crate::engine::{self, CycleOptions, Finished, note_result};
use crate::line::{base_tip, current_bot};
use crate::project::{IdleOffer, Project};
use crate::store::{Listing, Reporter, Task};
use crate::week::{fork, keep_schedule};

#[derive(Default)]
struct Worker {
    /// The last config that was sound, and both files' text as last seen.
    game: Option<GameConfig>,
    seen: String,
    config_error: Option<String>,
    /// Nothing is tried before the first. Open attempts are looked at again from the second.
    rest_until: Option<Instant>,
    next_poll: Option<Instant>,
    /// Tells other processes when the rest ends.
    resting: Option<Reporter>,
    /// Held while it waits for the budget.
    offer: Option<IdleOffer>,
    news_seen: u64,
    /// The last cycle is waiting, or could not start for the candidates that await review.
    is_held_up: bool,
    /// Where base was when it was last brought into the week's branch.
    base_seen: Option<Oid>,
    /// The bot whose strength was last brought up to date. A person can move it between cycles.
    bot_seen: Option<Oid>,
    /// The bot that was found to be at the top of `score_range`. It starts no more cycles by itself.
    at_top: Option<Oid>,
    last_error: Option<String>,
}

#[derive(Debug, PartialEq)]
enum Turn {
    /// It finished a cycle, and there may be more to do at once.
    Worked,
    /// It looked at what is open, and found nothing wrong.
    Looked,
    Idle,
    Failed,
}

pub fn work(shared: &Shared, name: &str) {
    let (mut slot, mut worker) = (None, Worker::default());
    while shared.has_game(name) {
        let turn = shared.project(&mut slot).map(|project| {
            worker.reload(project, name);
            if std::mem::replace(&mut worker.news_seen, shared.news_count()) != shared.news_count() {
                worker.next_poll = None;
            }
            worker.turn(project, Worker::step)
        });
        match turn.inspect_err(|error| tracing::warn!("{error:#}")) {
            Ok(Turn::Worked) => continue,
            // Git reads some things only when it opens a repository, such as where a shallow one ends.
            Ok(Turn::Failed) => slot = None,
            _ => {}
        }
        std::thread::sleep(shared.tick());
    }
}

pub fn tune_when_idle(shared: &Shared, name: &str) {
    engine::tune_when_idle(&shared.root, &shared.host, name, &|| !shared.has_game(name));
}

pub fn play_live(shared: &Shared, name: &str) {
    let (mut slot, is_live) = (None, |project: &Project| Ok(project.game(Some(name))?.live.command.is_some()));
    while shared.has_game(name) {
        if shared.project(&mut slot).and_then(is_live).unwrap_or(false) {
            return engine::keep_playing(&|| shared.open_project(), name, &|| !shared.has_game(name));
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

impl Worker {
    /// Takes a `step` unless it is resting, and stores how that went.
    fn turn(&mut self, project: &Project, step: fn(&mut Self, &Project, &GameConfig) -> Result<Turn>) -> Turn {
        let Some(game) = self.game.clone().filter(|_| self.rest_until < Some(Instant::now())) else {
            return Turn::Idle;
        };
        (self.resting, self.offer) = (None, None);
        let (result, config) = (catch_panic(|| step(self, project, &game)), &project.settings.run);
        if matches!(result, Ok(Turn::Idle)) {
            return Turn::Idle;
        }
        let failures = note_result(project, &game.name, Task::Cycles, result.as_ref().err()).unwrap_or(1);
        let error = result.as_ref().err().map(|error| format!("{error:#}"));
        error.iter().filter(|_| error != self.last_error).for_each(|error| tracing::warn!("{error}"));
        self.last_error = error;
        result.unwrap_or_else(|error| {
            self.offer = engine::is_over_budget(&error).then(|| project.host.idle_cores.while_over_budget(&game.name));
            // A daemon does not give up. It comes back more and more slowly, or at once when the config changes.
            let pause = config.pause_after(failures.max(1)).max(config.poll);
            self.rest_until = Some(Instant::now() + pause);
            self.resting = Some(project.announce_retry(&game.name, pause));
            if failures == config.max_failures {
                tracing::error!("stuck: {failures} failures in a row; it goes on trying");
            }
            Turn::Failed
        })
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
                (self.config_error, self.rest_until, self.next_poll, self.is_held_up) = (None, None, None, false);
                (self.at_top, self.bot_seen) = (None, None);
            }
            Err(error) => {
                let consequence = if self.game.is_some() { "the old config stays in force" } else { "this game waits" };
                tracing::warn!("{consequence}: {}", self.config_error.insert(format!("{error:#}")));
            }
        }
    }

    fn step(&mut self, project: &Project, game: &GameConfig) -> Result<Turn> {
        keep_schedule(project, game)?;
        if project.store.open_weeks(&game.name)?.is_empty() {
            tracing::info!("forked {}", fork(project, game)?.branch);
        }
        // A live game's harness should get the author's commits without waiting for a cycle.
        let base = base_tip(project)?;
        if self.base_seen != Some(base) {
            if self.base_seen.is_some() || !project.repo.contains(current_bot(project, game)?, base)? {
                fork(project, game)?;
            }
            self.base_seen = Some(base);
        }
        let is_time_to_poll = self.next_poll < Some(Instant::now());
        if is_time_to_poll {
            self.next_poll = Some(Instant::now() + project.settings.run.poll);
        }
        let bot = current_bot(project, game)?;
        self.at_top.take_if(|at_top| *at_top != bot);
        if self.bot_seen.replace(bot) != Some(bot) && game.play.is_some() {
            engine::with_session(project, game, |_| Ok(()))?;
        }
        let autoplay = game.autoplay && self.at_top.is_none() && engine::resting(project, game)?.is_none();
        if (is_time_to_poll || !self.is_held_up) && is_due(project, game, autoplay)? {
            let cycle = engine::evolve(project, game, CycleOptions { may_rest: true, ..CycleOptions::default() })?;
            let Record { reason_code, parent, .. } = &cycle.own.record;
            self.at_top = parent.filter(|_| *reason_code == Some(ReasonCode::AtTop));
            self.is_held_up = cycle.full.is_some() || cycle.own.record.is_held_up();
            announce(cycle.others.into_iter().chain([cycle.own]))?;
            return Ok(if self.is_held_up { Turn::Looked } else { Turn::Worked });
        }
        if is_time_to_poll && !project.store.open_attempts(&game.name)?.is_empty() {
            announce(engine::sync(project, game)?)?;
        }
        Ok(if is_time_to_poll { Turn::Looked } else { Turn::Idle })
    }
}

fn is_due(project: &Project, game: &GameConfig, autoplay: bool) -> Result<bool> {
    let queued = project.store.queue_length(&game.name)?;
    Ok(match game.evolve_every {
        _ if queued == 0 && !autoplay => false,
        Pace::Games(games) => queued >= games || autoplay,
        Pace::Time(gap) => {
            let latest = project.store.history(Some(&game.name), Listing::Everything, 10)?;
            let last = latest.into_iter().find(|record| record.kind == Kind::Edit);
            // One that seems to lie in the future was begun by a wrong clock.
            last.is_none_or(|last| project.now().duration_since(last.started_at).unsigned_abs() >= gap)
        }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::{Host, scaffold};
    use crate::repo::Repo;
    use crate::status::{status, stuck};

    #[test]
    fn a_worker_that_panics_over_and_over_is_stuck_until_it_works_again() {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
        Repo::create(folder.path()).and_then(|repo| scaffold(repo.root(), "g", "new_game", None)).unwrap();
        let host = Host::new(runtime.handle().clone(), jiff::Timestamp::now, Default::default(), Default::default());
        let (project, mut worker) = (Project::open(folder.path(), &host).unwrap(), Worker::default());
        worker.reload(&project, "g");
        for _ in 0..project.settings.run.max_failures {
            assert_eq!(stuck(&project, "g").unwrap(), None);
            assert_eq!(worker.turn(&project, |_, _, _| panic!("no such card")), Turn::Failed);
            assert_eq!(worker.turn(&project, |_, _, _| Ok(Turn::Worked)), Turn::Idle, "it rests");
            worker.rest_until = None;
        }
        assert_eq!(stuck(&project, "g").unwrap().unwrap(), "it has failed 5 times in a row");
        assert!(status(&project, "g").unwrap().problem.unwrap().contains("no such card"));
        worker.turn(&project, |_, _, _| Ok(Turn::Worked));
        assert_eq!((stuck(&project, "g").unwrap(), status(&project, "g").unwrap().problem), (None, None));
    }
}
