//! A numeric search over the bot's constants, with no model. Its result must still win a fresh trial.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::effort::{Effort, Used};
use super::space::Space;
use crate::arena::{Arena, Player, Purpose, in_order};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::{SearchReport, usage};
use crate::edit::{Constant, Workspace, constants_in, set_constants};
use crate::evolution::bot::tunable_constants;
use crate::evolution::steps::Steps;
use crate::stats::{Search, Sheet, rank};
use crate::store::Attempt;
use crate::text;

/// By how much a cycle's search shortens its steps and multiplies its games, after each rejection in a row. A rejection
/// suggests that a peak is near, and the fourth search starts wide again, in case that peak is only a local one.
const NEARNESS: [usize; 3] = [1, 2, 4];
const BRIEF_GENERATIONS: usize = 4;

/// How one set of values played.
#[derive(Default, Serialize, Deserialize)]
struct Outing {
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

impl Steps<'_> {
    /// Leaves the best values found in `workspace`, and says what changed.
    pub(super) fn tune(&self, attempt: &mut Attempt, workspace: &mut Workspace, parent: &Checkout) -> Result<String> {
        let constants = tunable_constants(workspace)?;
        let (effort, nearness) = match attempt.progress.long_search {
            Some(limits) => (Effort::long(limits, self.game, constants.len()), 1),
            None => {
                let nearness = NEARNESS
                    [self.project.store.straight_rejections(&self.game.name, u32::MAX)? as usize % NEARNESS.len()];
                (Effort::short(self.game, self.game.tune.generations, nearness), nearness)
            }
        };
        self.search(attempt, workspace, parent, &constants, &effort, 1.0 / nearness as f64)
    }

    /// A model only guesses at a number that it introduces, and a bad guess would sink a good idea.
    pub(super) fn tune_new_constants(
        &self,
        attempt: &mut Attempt,
        before: &Workspace,
        workspace: &mut Workspace,
        parent: &Checkout,
    ) -> Result<Option<String>> {
        if self.game.tune_every.is_none() || attempt.progress.revision.is_some() {
            return Ok(None);
        }
        let (old, mut added) = (constants_in(before).unwrap_or_default(), constants_in(workspace).unwrap_or_default());
        added.retain(|constant| old.iter().all(|known| known.key != constant.key));
        if added.is_empty() {
            return Ok(None);
        }
        let summary =
            self.search(attempt, workspace, parent, &added, &Effort::short(self.game, BRIEF_GENERATIONS, 1), 1.0)?;
        Ok(Some(summary).filter(|summary| !summary.is_empty()))
    }

    /// Each finished candidate and each decision is in the journal, so a resumed search retraces its steps without playing.
    fn search(
        &self,
        attempt: &mut Attempt,
        workspace: &mut Workspace,
        parent: &Checkout,
        constants: &[Constant],
        effort: &Effort,
        reach: f64,
    ) -> Result<String> {
        let (arena, journal, game) = (self.arena()?, self.journal, self.game);
        let (space, conditions) = (Space::around(constants, reach), arena.conditions());
        let population = journal.once("population", || Ok(effort.population(game, constants.len())))?;
        let mut search = Search::new(space.axes(), population);
        let mut random = Purpose::Search.random(attempt.progress.seed);
        let mut seeds = Purpose::SearchGames.game_seeds(attempt.progress.seed);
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
            let (started, mut outings) = (Instant::now(), Vec::<Outing>::new());
            let evaluate = |(): &mut (), index: usize, cancel: &AtomicBool| {
                let mut variant = workspace.clone();
                set_constants(&mut variant, constants, &variants[index])?;
                let key = text::fingerprint(format!("{conditions} {seeds:?} {:?}", variants[index]).as_bytes());
                journal.once(&format!("search {key}"), || go_out(arena, game, parent, &variant, &seeds, cancel))
            };
            let read = |outing| {
                outings.push(outing);
                let means: Vec<f64> = outings.iter().filter_map(|outing| outing.sheet.mean()).collect();
                if let Some(best) = means.iter().copied().reduce(f64::max).filter(|_| !is_retraced) {
                    let [best, mean] = [best, means.iter().sum::<f64>() / means.len() as f64]
                        .map(|merit| text::figure(game.merit(merit)));
                    let games = used.games + outings.len() * seeds.len() * game.games_per_seed();
                    tracing::info!(target: "progress", done = effort.percent(&used), total = 100_u64, "tuning: generation {number}, {games} games, mean {mean}, best {best}");
                }
                Ok(ControlFlow::<()>::Continue(()))
            };
            in_order(arena.jobs, population, || (), evaluate, read)?;
            search.tell(&rank(&outings.iter().map(|outing| &outing.sheet).collect::<Vec<_>>()));
            used = journal.once(&format!("used {number}"), || {
                let means: Vec<_> =
                    outings.iter().map(|outing| outing.sheet.mean().map(|merit| game.merit(merit))).collect();
                self.trace.record(
                    "generation",
                    json!({"number": number, "seeds": seeds, "values": variants, "means": means}),
                );
                Ok(after(used, &outings, game, started))
            })?;
        }
        if used.generations == 0 {
            return Err(usage(format!(
                "that is too little for one generation, which takes {} games",
                population * game.games_per_seed()
            )));
        }
        let report = attempt.record.search.get_or_insert_with(SearchReport::default);
        report.generations += used.generations;
        report.candidates += used.generations * population;
        report.games += used.games;
        let changes = set_constants(workspace, constants, &space.values(&search.best()))?;
        Ok(if changes.is_empty() { String::new() } else { format!("Tuned {}.", changes.join(", ")) })
    }
}

fn after(used: Used, outings: &[Outing], game: &GameConfig, started: Instant) -> Used {
    let mean = |seconds: fn(&Outing) -> f64| outings.iter().map(seconds).sum::<f64>() / outings.len() as f64;
    let seed_seconds = mean(|outing| outing.seed_seconds).max(1e-6);
    Used {
        generations: used.generations + 1,
        // A candidate that does not build is charged too, so that a search of nothing but those ends.
        games: used.games
            + outings.iter().map(|outing| outing.sheet.0.len().max(1)).sum::<usize>() * game.games_per_seed(),
        seconds: used.seconds + started.elapsed().as_secs_f64(),
        start_seconds: (mean(|outing| outing.first_seconds) - seed_seconds).max(0.0),
        seed_seconds,
    }
}

/// A variant that does not build has an empty sheet, which ranks it last.
fn go_out(
    arena: &Arena,
    game: &GameConfig,
    parent: &Checkout,
    variant: &Workspace,
    seeds: &[u32],
    cancel: &AtomicBool,
) -> Result<Outing> {
    let (started, mut outing) = (Instant::now(), Outing::default());
    let Ok(checkout) = arena.build(&parent.snapshot.with_changes(variant.changes())?, Some(parent))? else {
        return Ok(outing);
    };
    let mut player = Player::new(arena, &checkout);
    for (index, &seed) in seeds.iter().enumerate() {
        outing.sheet.0.push(player.settle_unless_down(seed, cancel)?.tally.score.map(|score| game.merit(score)));
        match started.elapsed().as_secs_f64() {
            seconds if index == 0 => outing.first_seconds = seconds,
            seconds => outing.seed_seconds = (seconds - outing.first_seconds) / index as f64,
        }
        if outing.sheet.is_hopeless() {
            break;
        }
    }
    Ok(outing)
}
