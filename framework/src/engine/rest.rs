//! Spaces out cycles that bring nothing new, so that a model with nothing to say is not paid to say it again and again.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::problems::circumstances;
use crate::config::{GameConfig, Gate};
use crate::domain::{Kind, ReasonCode, Record};
use crate::line::current_bot;
use crate::project::Project;
use crate::store::{Problem, Task, Wait};
use crate::text;

/// So many in a row can be chance.
const FRUITLESS_BEFORE_REST: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(7 * 24 * 3600);

/// A game whose latest cycles were all fruitless.
pub struct Rest {
    pub words: String,
    /// False once the next cycle is due.
    pub is_on: bool,
}

/// None while cycles bring something new, and once a person has changed the config or the bot.
pub fn rest_of(project: &Project, game: &GameConfig) -> Result<Option<Rest>> {
    let Problem { cause, waits_for, .. } = streak(project, game)?;
    let (Some(words), Some(wait @ Wait::Time { .. })) = (cause, waits_for) else { return Ok(None) };
    Ok(Some(Rest { words, is_on: wait.is_timed_and_on() }))
}

/// Why no cycle should start by itself just now, if that is so.
pub fn resting(project: &Project, game: &GameConfig) -> Result<Option<String>> {
    Ok(rest_of(project, game)?.filter(|rest| rest.is_on).map(|rest| rest.words))
}

/// For when a person has given the model something new to go on.
pub fn end_rest(project: &Project, game: &str) -> Result<()> {
    project.store.save_problem(game, Task::Progress, &Problem::default())
}

/// Counts an attempt that has just been decided, or has gone into play.
pub(super) fn note_attempt(project: &Project, game: &GameConfig, record: &Record) -> Result<()> {
    if record.kind != Kind::Edit || record.dry_run || record.is_idle() || record.is_held_up() {
        return Ok(());
    }
    let (mut problem, before) = (Problem::default(), streak(project, game)?.failures);
    if record.reason_code.is_some_and(ReasonCode::is_fruitless) {
        (problem.failures, problem.circumstances) = (before + 1, Some(bot_and_config(project, game)));
    } else if project.store.problem(&game.name, Task::Progress)? == problem {
        return Ok(());
    }
    if let Some(rests) = problem.failures.checked_sub(FRUITLESS_BEFORE_REST) {
        let pause = project.settings.run.poll.saturating_mul(2u32.saturating_pow(rests + 1)).min(LONGEST_REST);
        let from = Timestamp::now();
        problem.waits_for = Some(Wait::Time { from, until: from + pause });
        problem.cause = Some(format!(
            "{} cycles in a row brought nothing new (the last: {}), so the next waits {}, and each later one twice as long. \
             A note (`notes --add`), a commit or a change to the config ends that",
            problem.failures,
            text::one_line(&record.reason, 200),
            text::duration(pause.as_secs())
        ));
    }
    project.store.save_problem(&game.name, Task::Progress, &problem)
}

fn streak(project: &Project, game: &GameConfig) -> Result<Problem> {
    let stored = project.store.problem(&game.name, Task::Progress)?;
    let stands = stored.circumstances.as_ref().is_some_and(|then| *then == bot_and_config(project, game));
    Ok(if stands { stored } else { Problem::default() })
}

/// Leaves out Markdown, since a model that only writes notes has not moved on.
fn bot_and_config(project: &Project, game: &GameConfig) -> String {
    let hash = |commit| {
        let is_code = |path: &str| game.allowlist.permits(path) && !text::is_markdown(path);
        project.repo.hash_files(commit, |folder| game.allowlist.patterns().may_match_below(folder), is_code)
    };
    // An edit that an experiment keeps is no news to the model, which was shown it in play.
    let bot = current_bot(project, game).and_then(hash).ok().filter(|_| game.gate != Gate::Experiment);
    format!("{} {bot:?}", circumstances(project, &game.name))
}
