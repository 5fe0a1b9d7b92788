//! A search's generations. Ordinary constants take a step of CMA-ES, and those with no order hold a race. With both, they take turns.

use std::time::Instant;

use anyhow::Result;
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::builds::BuildPlan;
use super::effort::{Used, WANTED_GENERATIONS};
use super::findings::Findings;
use super::segment::Standing;
use super::space::Space;
use super::variants::Variants;
use super::{Task, ablation};
use crate::arena::{Purpose, Run};
use crate::edit::Constant;
use crate::propose::PlayContext;
use crate::repo::Snapshot;
use crate::stats::{MOST_EVOLVED_AXES, Options, Racer, SeedScores, Tuner};
use crate::store::Reporter;
use crate::text;

const VALUES_IN_PROGRESS: usize = 4;

/// One generation, as it plays.
struct Generation<'a> {
    reporter: &'a Reporter,
    variants: &'a Variants<'a>,
    number: usize,
    /// The best values before it, for its progress. None where it is only being retraced.
    so_far: Option<String>,
    percent: usize,
    used: Used,
    /// Each candidate that has played, with its run. One that lasts several rounds of a race is here for each.
    tried: Vec<Vec<f64>>,
    runs: Vec<Run>,
}

impl Generation<'_> {
    fn play(&mut self, tried: &[Vec<f64>], seeds: &[u32]) -> Result<Vec<SeedScores>> {
        let game = self.variants.arena.game;
        let show = |runs: &[Run]| {
            let means: Vec<f64> = runs.iter().filter_map(|run| run.scores.mean()).collect();
            if let Some((best, so_far)) = means.iter().copied().reduce(f64::max).zip(self.so_far.as_ref()) {
                let [best, mean] = [best, means.iter().sum::<f64>() / means.len() as f64]
                    .map(|merit| text::figure(game.transform().score(merit)));
                let seeds: usize = self.runs.iter().chain(runs).map(|run| run.scores.0.len()).sum();
                let (number, games) = (self.number, self.used.games_played() + seeds * game.games_per_seed());
                let words = format!("generation {number}, {games} games, mean {mean}, best {best}; so far {so_far}");
                self.reporter.count(self.percent, 100, format_args!("tuning: {words}"));
            }
        };
        let runs = self.variants.play(tried, seeds, show)?;
        let scores = Run::steering(&runs);
        self.tried.extend_from_slice(tried);
        self.runs.extend(runs);
        Ok(scores)
    }
}

/// The search over the constants that have an order.
struct Stepper<'a> {
    /// Their positions among all constants.
    places: &'a [usize],
    space: Space<'a>,
    tuner: Tuner,
}

impl Stepper<'_> {
    fn step(
        &mut self,
        best: &mut Vec<f64>,
        generation: &mut Generation,
        seeds: &[u32],
        random: &mut ChaCha8Rng,
    ) -> Result<()> {
        let at = |point: &[f64]| {
            let mut values = best.clone();
            self.places.iter().zip(self.space.values(point)).for_each(|(&place, value)| values[place] = value);
            values
        };
        let tried: Vec<Vec<f64>> = self.tuner.ask(random).iter().map(|point| at(point)).collect();
        self.tuner.tell(&generation.play(&tried, seeds)?.iter().collect::<Vec<_>>());
        *best = at(&self.tuner.best());
        Ok(())
    }
}

fn options_of((place, constant): (usize, &Constant)) -> Option<Options> {
    let (low, high) = constant.range();
    constant.is_unordered.then_some(Options { place, low, high, is_whole: constant.is_integer })
}

/// Runs a search. `start` has the files that the task's workspace was loaded from. Each finished candidate and each decision
/// is journalled, so a resumed search retraces them without playing.
pub(super) fn search<'a>(
    context: &PlayContext,
    start: &Snapshot,
    task: &'a Task,
    mut announce: impl FnMut(&Findings) -> Result<()>,
) -> Result<Findings<'a>> {
    let &PlayContext { project, game, bench, log, parent, seed } = context;
    let &Task { ref constants, effort, growth, reach, ref segment, practice, .. } = task;
    let (parent, arena, journal, scope) = (bench.parent(parent)?, bench.arena()?, &log.journal, &segment.scope);
    let (variants, started) =
        (Variants { task, arena, parent: &parent, start, journal, shared_build: None }, Instant::now());
    let unchanged = game.build.as_ref().map(|_| variants.build_unchanged(&parent)).transpose()?.flatten();
    let plan = || Ok((variants.plan_builds(unchanged.as_deref())?, started.elapsed().as_secs_f64()));
    let (builds, seconds): (BuildPlan, f64) = journal.once(&format!("{scope}builds"), plan)?;
    if builds.takes_params && practice.is_none() {
        tracing::info!("the bot takes its values at run time, so one build plays every candidate");
    }
    let variants = Variants { shared_build: unchanged.as_deref().filter(|_| builds.takes_params), ..variants };
    let standing = Standing { used: builds.charged_to(segment.start.used, game, seconds), ..segment.start.clone() };
    let (purpose, seed) = match practice {
        Some(call) => (Purpose::PracticeTuning, seed.wrapping_add(call)),
        None => (Purpose::SearchGames, seed.wrapping_add(segment.number)),
    };
    let doubtful = ablation::doubtful(constants).len();
    let population = effort.before_ablation(game, doubtful).population(game, constants.len(), &standing.used);
    let population = journal.once(&format!("{scope}population"), || Ok(population))?;
    let effort = effort.grown(growth, game, population, arena.slots(), &standing.used);
    let before_trial = |used: &Used| effort.before_trial(game, arena.slots(), used, project.time_limit.left());

    let places: Vec<usize> = (0..constants.len()).filter(|&place| !constants[place].is_unordered).collect();
    let (ordered, origin): (Vec<Constant>, Vec<f64>) =
        places.iter().map(|&place| (constants[place].clone(), segment.start.values[place])).unzip();
    let mut stepper = (!places.is_empty()).then(|| {
        let space = Space::around(&ordered, reach).starting_at(&origin);
        Stepper { places: &places, tuner: Tuner::new(space.axes(), population, effort.fits(game)), space }
    });
    let mut racer = Racer::new(constants.iter().enumerate().filter_map(options_of).collect());

    let races = if stepper.is_some() { 2 * WANTED_GENERATIONS } else { racer.races_wanted() };

    let (mut random, mut seeds) = (Purpose::Search.random(seed), arena.seeds(purpose, seed));
    let mut found = Findings::new(constants, standing);
    loop {
        announce(&found)?;
        let (used, so_far) = (found.standing.used, found.report().best_values(VALUES_IN_PROGRESS));
        let (number, effort) = (used.generations + 1, before_trial(&used).before_ablation(game, doubtful));
        let is_race = places.is_empty() || (places.len() < constants.len() && number % 2 == 1);
        let next = if is_race {
            effort.next_race(game, (population, races), arena.slots(), &used)
        } else {
            effort.next_seeds(game, population, arena.slots(), &used)
        };
        let is_retraced = journal.has(&format!("{scope}used {number}"));
        if next.is_none() && !is_retraced {
            break;
        }
        let count = journal.once(&format!("{scope}seeds {number}"), || Ok(next.unwrap_or(1)))?;
        let (so_far, percent, (tried, runs)) =
            (Some(so_far).filter(|_| !is_retraced), effort.percent(&used), Default::default());
        let mut generation =
            Generation { reporter: &log.reporter, variants: &variants, number, so_far, percent, used, tried, runs };
        // Shared seeds within a generation, so that luck favours nobody; new ones for the next, so that none is learnt.
        let (started, mut values, mut drawn) = (Instant::now(), found.standing.values, Vec::new());
        if let Some(stepper) = stepper.as_mut().filter(|_| !is_race) {
            drawn.extend(seeds.by_ref().take(count));
            stepper.step(&mut values, &mut generation, &drawn, &mut random)?;
        } else {
            racer.race(&mut values, (count, used.seeds_worth_a_start()), &mut random, |tried, range| {
                drawn.extend(seeds.by_ref().take(range.len()));
                generation.play(tried, &drawn[range])
            })?;
        }
        let Generation { tried, runs, .. } = generation;
        let used = journal.once(&format!("{scope}used {number}"), || {
            let means: Vec<_> =
                runs.iter().map(|run| run.scores.mean().map(|merit| game.transform().score(merit))).collect();
            let values = Some(&tried).filter(|_| constants.len() <= MOST_EVOLVED_AXES);
            log.trace.record("generation", json!({"number": number, "seeds": drawn, "values": values, "means": means}));
            Ok(Used { generations: number, ..variants.charge(used, &runs, started) })
        })?;
        let by_steps = stepper.iter().flat_map(|stepper| stepper.tuner.mattered()).map(|axis| places[axis]);
        let (mut mattered, mut failures) =
            (by_steps.chain(racer.mattered.clone()).collect::<Vec<_>>(), found.standing.failures);
        mattered.extend(segment.start.mattered.iter().filter(|index| !mattered.contains(index)).collect::<Vec<_>>());
        failures.add(constants, &tried, &runs);
        let is_new = |&index: &usize| !is_race || !tried[..index].contains(&tried[index]);
        let candidates = found.standing.candidates + (0..tried.len()).filter(is_new).count();
        found = Findings::new(constants, Standing { used, candidates, values, mattered, failures });
        segment.note(journal, &found.standing)?;
    }
    let limits = before_trial(&found.standing.used).with_ablation(game, population);
    let show = |open| {
        let words = format!("checking the new values of {}", text::count(open, "unmarked constant"));
        log.reporter.count(100, 100, format_args!("tuning: {words}"));
    };
    let found = Findings::new(constants, ablation::put_back(&variants, found.standing, limits, seeds, show)?);
    announce(&found)?;
    Ok(found)
}
