//! A numeric search over the bot's constants, with no model. Its result must still win a fresh trial.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::effort::{Effort, Used};
use super::space::Space;
use super::{Assignment, ChangeSet};
use crate::arena::{Arena, Player, Purpose, in_order};
use crate::bots::tunable_constants;
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::{Notes, SearchLimits, SearchReport, usage};
use crate::edit::{Constant, Workspace, constants_in, set_constants};
use crate::stats::{Search, Sheet, rank};
use crate::text;

/// By how much a cycle's search shortens its steps and multiplies its games, after each rejection in a row. A rejection
/// suggests that a peak is near, and the fourth search starts wide again, in case that peak is only a local one.
const NEARNESS: [usize; 3] = [1, 2, 4];
const BRIEF_GENERATIONS: usize = 4;

/// How one set of values played.
#[derive(Default, Serialize, Deserialize)]
struct Run {
    sheet: Sheet,
    /// The build and the first seed, and each later seed.
    first_seconds: f64,
    seed_seconds: f64,
}

/// The most seeds that one cycle's search plays.
pub fn most_games(game: &GameConfig, constants: usize) -> usize {
    let generations = game.tune.generations.max(if game.tune_every.is_some() { BRIEF_GENERATIONS } else { 0 });
    let effort = Effort::short(game, generations, NEARNESS[2]);
    generations * effort.population(game, constants) * effort.next_seeds(game, 1, 1, &Used::default()).unwrap_or(0)
}

/// Refuses limits that leave no room for a generation, before an attempt is made or changed.
pub fn check_limits(game: &GameConfig, workspace: &Workspace, limits: SearchLimits) -> Result<()> {
    let constants = tunable_constants(workspace)?.len();
    let least = Effort::long(limits, game, constants).population(game, constants) * game.games_per_seed();
    let advice = format!("that is too little for one generation, which takes {least} games");
    ensure!(limits.games.is_none_or(|games| games >= least), usage(advice));
    Ok(())
}

pub(super) fn tune(assignment: &Assignment, notes: &mut Notes, workspace: &Workspace) -> Result<ChangeSet> {
    let &Assignment { project, game, plan, .. } = assignment;
    let constants = tunable_constants(workspace)?;
    let (effort, nearness) = match plan.long_search {
        Some(limits) => (Effort::long(limits, game, constants.len()), 1),
        None => {
            let nearness = NEARNESS[project.store.trials_lost_in_a_row(&game.name)? as usize % NEARNESS.len()];
            (Effort::short(game, game.tune.generations, nearness), nearness)
        }
    };
    notes.search = None;
    search(assignment, notes, workspace, &constants, &effort, 1.0 / nearness as f64)
}

/// A model only guesses at a number that it introduces, and a bad guess would sink a good idea.
pub(super) fn tune_new_constants(
    assignment: &Assignment,
    notes: &mut Notes,
    before: &Workspace,
    after: &Workspace,
) -> Result<Option<ChangeSet>> {
    if assignment.game.tune_every.is_none() {
        return Ok(None);
    }
    let (old, mut added) = (constants_in(before).unwrap_or_default(), constants_in(after).unwrap_or_default());
    added.retain(|constant| old.iter().all(|known| known.key != constant.key));
    if added.is_empty() {
        return Ok(None);
    }
    let tuned = search(assignment, notes, after, &added, &Effort::short(assignment.game, BRIEF_GENERATIONS, 1), 1.0)?;
    Ok(Some(tuned).filter(|tuned| !tuned.summary.is_empty()))
}

/// Each finished candidate and each decision is in the journal, so a resumed search retraces its steps without playing.
fn search(
    &Assignment { game, bench, log, plan, parent, .. }: &Assignment,
    notes: &mut Notes,
    workspace: &Workspace,
    constants: &[Constant],
    effort: &Effort,
    reach: f64,
) -> Result<ChangeSet> {
    let (parent, arena, journal) = (bench.parent(parent)?, bench.arena()?, &log.journal);
    let (space, conditions) = (Space::around(constants, reach), arena.conditions());
    let population = journal.once("population", || Ok(effort.population(game, constants.len())))?;
    let mut search = Search::new(space.axes(), population);
    let mut random = Purpose::Search.random(plan.seed);
    let mut seeds = Purpose::SearchGames.game_seeds(plan.seed);
    let mut used = Used::default();
    loop {
        let number = used.generations + 1;
        let (next, is_retraced) =
            (effort.next_seeds(game, population, arena.jobs, &used), journal.has(&format!("used {number}")));
        if next.is_none() && !is_retraced {
            break;
        }
        // Shared seeds within a generation, so that luck favours nobody; new ones for the next, so that none is learnt.
        let seeds: Vec<u32> =
            seeds.by_ref().take(journal.once(&format!("seeds {number}"), || Ok(next.unwrap_or(1)))?).collect();
        let variants: Vec<Vec<f64>> = search.ask(&mut random).iter().map(|point| space.values(point)).collect();
        let (started, mut runs) = (Instant::now(), Vec::<Run>::new());
        let evaluate = |(): &mut (), index: usize, cancel: &AtomicBool| {
            let mut variant = workspace.clone();
            set_constants(&mut variant, constants, &variants[index])?;
            let key = text::fingerprint(format!("{conditions} {seeds:?} {:?}", variants[index]).as_bytes());
            journal.once(&format!("search {key}"), || try_variant(arena, game, &parent, &variant, &seeds, cancel))
        };
        let read = |run| {
            runs.push(run);
            let means: Vec<f64> = runs.iter().filter_map(|run| run.sheet.mean()).collect();
            if let Some(best) = means.iter().copied().reduce(f64::max).filter(|_| !is_retraced) {
                let [best, mean] =
                    [best, means.iter().sum::<f64>() / means.len() as f64].map(|merit| text::figure(game.merit(merit)));
                let games = used.games + runs.len() * seeds.len() * game.games_per_seed();
                log.reporter.count(
                    effort.percent(&used),
                    100,
                    format_args!("tuning: generation {number}, {games} games, mean {mean}, best {best}"),
                );
            }
            Ok(ControlFlow::<()>::Continue(()))
        };
        in_order(arena.jobs, population, || (), evaluate, read)?;
        search.tell(&rank(&runs.iter().map(|run| &run.sheet).collect::<Vec<_>>()));
        used = journal.once(&format!("used {number}"), || {
            let means: Vec<_> = runs.iter().map(|run| run.sheet.mean().map(|merit| game.merit(merit))).collect();
            log.trace
                .record("generation", json!({"number": number, "seeds": seeds, "values": variants, "means": means}));
            Ok(after(used, &runs, game, started))
        })?;
    }
    let report = notes.search.get_or_insert_with(SearchReport::default);
    report.generations += used.generations;
    report.candidates += used.generations * population;
    report.games += used.games;
    let mut workspace = workspace.clone();
    let changes = set_constants(&mut workspace, constants, &space.values(&search.best()))?;
    let summary = if changes.is_empty() { String::new() } else { format!("Tuned {}.", changes.join(", ")) };
    Ok(ChangeSet { workspace, summary })
}

fn after(used: Used, runs: &[Run], game: &GameConfig, started: Instant) -> Used {
    let mean = |seconds: fn(&Run) -> f64| runs.iter().map(seconds).sum::<f64>() / runs.len() as f64;
    let seed_seconds = mean(|run| run.seed_seconds).max(1e-6);
    Used {
        generations: used.generations + 1,
        // A candidate that does not build is charged too, so that a search of nothing but those ends.
        games: used.games + runs.iter().map(|run| run.sheet.0.len().max(1)).sum::<usize>() * game.games_per_seed(),
        seconds: used.seconds + started.elapsed().as_secs_f64(),
        start_seconds: (mean(|run| run.first_seconds) - seed_seconds).max(0.0),
        seed_seconds,
    }
}

/// A variant that does not build has an empty sheet, which ranks it last.
fn try_variant(
    arena: &Arena,
    game: &GameConfig,
    parent: &Checkout,
    variant: &Workspace,
    seeds: &[u32],
    cancel: &AtomicBool,
) -> Result<Run> {
    let (started, mut run) = (Instant::now(), Run::default());
    let Ok(checkout) = arena.build(&parent.snapshot.with_changes(variant.changes())?, Some(parent))? else {
        return Ok(run);
    };
    let mut player = Player::new(arena, &checkout);
    for (index, &seed) in seeds.iter().enumerate() {
        run.sheet.0.push(player.settle_unless_down(seed, cancel)?.tally.score.map(|score| game.merit(score)));
        match started.elapsed().as_secs_f64() {
            seconds if index == 0 => run.first_seconds = seconds,
            seconds => run.seed_seconds = (seconds - run.first_seconds) / index as f64,
        }
        if run.sheet.is_hopeless() {
            break;
        }
    }
    Ok(run)
}
