//! A numeric search over the bot's constants, with no model. Its result must still win a fresh trial.

mod ablation;
#[cfg(test)]
mod benchmark;
mod builds;
mod effort;
mod failures;
mod findings;
mod search;
mod segment;
mod space;
mod variants;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::effort::{Effort, Growth, Used};
use self::findings::Findings;
use self::search::search;
use self::segment::SearchSegment;
use super::{ChangeSet, PlayContext, ProposalContext};

use crate::config::GameConfig;
use crate::domain::{Notes, SearchLimits, SearchReport, usage};
use crate::edit::{Constant, Workspace, constants_in};
use crate::repo::Snapshot;
use crate::stats::Search;
use crate::workbench::tunable_constants;

/// By how much a cycle's search shortens its steps and multiplies its games, after each rejection in a row. A rejection
/// suggests that a peak is near, and the fourth search starts wide again, in case that peak is only a local one.
const NEARNESS: [usize; 3] = [1, 2, 4];
const BRIEF_GENERATIONS: usize = 4;

/// A fast game finishes many generations in the time that it takes to store one.
const STORE_INTERVAL: Duration = Duration::from_secs(1);

/// What one search is to do.
struct Task<'a> {
    workspace: &'a Workspace,
    constants: Vec<Constant>,
    effort: Effort,
    growth: Option<Growth>,
    /// How far it looks, as a share of the usual.
    reach: f64,
    segment: SearchSegment,
    /// For a model's search on practice seeds: what tells it from the others in its conversation.
    practice: Option<u64>,
}

/// The most seeds that one cycle's search plays, with its ablation.
pub fn most_games(game: &GameConfig, constants: usize) -> usize {
    let generations = game.tune.generations.max(if game.tune_every.is_some() { BRIEF_GENERATIONS } else { 0 });
    let effort = Effort::short(game, generations, NEARNESS[2]);
    effort.with_ablation(game, effort.population(game, constants, &Used::default())).games.unwrap_or(0)
        / game.games_per_seed()
}

/// Refuses limits that leave no room for a generation, before an attempt is made or changed.
pub fn check_limits(game: &GameConfig, workspace: &Workspace, limits: SearchLimits) -> Result<()> {
    let constants = tunable_constants(workspace)?;
    let least = Effort::long(limits, game, &constants).population(game, constants.len(), &Used::default())
        * game.games_per_seed();
    let advice = format!("that is too little for one generation, which takes {least} games");
    ensure!(limits.games.is_none_or(|games| games >= least), usage(advice));
    Ok(())
}

/// The fewest games for a practice search: a few generations. Fewer would only move the values at random.
pub(super) fn least_games(game: &GameConfig, constants: usize) -> usize {
    2 * BRIEF_GENERATIONS * Search::population_for(constants) * game.games_per_seed()
}

/// A search that a model asks for. With dear builds it may go past `games`, up to the games and seconds in `left`.
/// Also returns how many games it played, and what failed.
pub(super) fn tune_in_practice(
    context: &PlayContext,
    start: &Snapshot,
    workspace: &Workspace,
    constants: Vec<Constant>,
    (games, left): (usize, Option<(usize, f64)>),
    call: u64,
) -> Result<(ChangeSet, usize, Option<String>)> {
    let effort = Effort::Long(SearchLimits { games: Some(games), seconds: None });
    // An attempt may hold many practice searches, so their entries in the journal say whose they are.
    let scope = format!("tuning {} {call} ", start.with_changes(workspace.changes())?.id);
    let segment = SearchSegment::first(scope, context.bench.arena()?.conditions(), &constants);
    let within_left =
        |free| left.map_or(free, |(most_games, seconds)| Growth { most_games, most_seconds: Some(seconds) });
    let growth = Growth::unless_counted(context.project, context.game).map(within_left);
    let task = Task { workspace, constants, effort, growth, reach: 1.0, segment, practice: Some(call) };
    let found = search(context, start, &task, |_| Ok(()))?;
    let failures = found.failures().map(|words| context.project.redactor.text(&words));
    Ok((found.change_set(workspace)?, found.standing.used.games_played(), failures))
}

/// A search of `files` on practice seeds, with `factor` times the usual games. Also returns how many it played.
pub(super) fn tune_when_idle(context: &PlayContext, files: &Workspace, factor: usize) -> Result<(ChangeSet, usize)> {
    let constants = tunable_constants(files)?;
    let games = factor * effort::usual_games(context.game, &constants);
    let start = context.bench.parent(context.parent)?;
    let (tuned, played, _) = tune_in_practice(context, &start.snapshot, files, constants, (games, None), 0)?;
    Ok((tuned, played))
}

/// An attempt's own search, over all the constants.
pub(super) fn tune(context: &ProposalContext, notes: &mut Notes, workspace: &Workspace) -> Result<ChangeSet> {
    let &ProposalContext { project, game, plan, .. } = context;
    // Sent back from its trial, it needs what this very process has added to the journal.
    let log = (plan.retrials > 0).then(|| project.store.open_log(plan, context.log.reporter.clone())).transpose()?;
    let context = &ProposalContext { log: log.as_ref().unwrap_or(context.log), ..*context };
    let constants = tunable_constants(workspace)?;
    let (effort, nearness) = match plan.long_search {
        Some(limits) => (Effort::long(limits, game, &constants), 1),
        None => {
            let nearness = NEARNESS[project.store.trials_lost_in_a_row(&game.name)? as usize % NEARNESS.len()];
            (Effort::short(game, game.tune.generations, nearness), nearness)
        }
    };
    let segment = SearchSegment::current(context, &constants)?;
    // A late segment has too few games to come back from afar.
    let share_left = 1.0 - effort.percent(&segment.start.used) as f64 / 100.0;
    let reach = share_left.sqrt().max(0.25) / nearness as f64;
    let has_own_limit = plan.long_search.is_some_and(|limits| limits != SearchLimits::default());
    let growth = Growth::unless_counted(project, game).filter(|_| !has_own_limit);
    notes.search = None;
    search_and_note(context, notes, &Task { workspace, constants, effort, growth, reach, segment, practice: None })
}

/// Tunes the numbers that an edit introduces. A model only guesses at them, and a bad guess would sink a good idea.
pub(super) fn tune_new_constants(
    context: &ProposalContext,
    notes: &mut Notes,
    before: &Workspace,
    after: &Workspace,
) -> Result<Option<ChangeSet>> {
    if context.game.tune_every.is_none() {
        return Ok(None);
    }
    let (old, mut added) = (constants_in(before).unwrap_or_default(), constants_in(after).unwrap_or_default());
    added.retain(|constant| old.iter().all(|known| known.key != constant.key));
    if added.is_empty() {
        return Ok(None);
    }
    let effort = Effort::short(context.game, BRIEF_GENERATIONS, 1);
    let segment = SearchSegment::first(String::new(), context.bench.arena()?.conditions(), &added);
    let growth = Growth::unless_counted(context.project, context.game);
    let task = Task { workspace: after, constants: added, effort, growth, reach: 1.0, segment, practice: None };
    let tuned = search_and_note(context, notes, &task)?;
    Ok(Some(tuned).filter(|tuned| !tuned.summary.is_empty()))
}

/// Runs a search and keeps the attempt's record up with it, for `status` and `show`, even if the process is killed.
fn search_and_note(context: &ProposalContext, notes: &mut Notes, task: &Task) -> Result<ChangeSet> {
    let (race, mut stored_at) = (notes.search.clone().unwrap_or_default(), Instant::now());
    let note = |found: &Findings| {
        let found = found.report();
        notes.search = Some(SearchReport {
            generations: race.generations + found.generations,
            candidates: race.candidates + found.candidates,
            games: race.games + found.games,
            dropped: race.dropped.clone(),
            ..found
        });
        if stored_at.elapsed() >= STORE_INTERVAL {
            context.project.store.note_search(&context.plan.id, notes.search.clone())?;
            stored_at = Instant::now();
        }
        Ok(())
    };
    let found = search(&context.for_play(), &context.bench.parent(context.parent)?.snapshot, task, note)?;
    found.failures().into_iter().for_each(|words| notes.warn(context.project.redactor.text(&words)));
    found.change_set(task.workspace)
}
