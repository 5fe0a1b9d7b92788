//! Plays matches: a measurement of one bot, a race among several, and a trial of a candidate against its parent.

mod machine;
mod measure;
mod opponents;
mod outage;
mod parallel;
mod player;
mod practice;
mod race;
mod totals;
mod trial;

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use git2::Oid;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use machine::Machine;
pub use measure::Strength;
pub use parallel::in_order;
pub use player::Player;
pub use practice::PracticeGame;
pub use race::{Entrant, Race};
pub use trial::TrialPlan;

use self::opponents::Opponents;
use crate::checkout::{Builder, Checkout, StepFailure, WorkArea};
use crate::config::{GameConfig, Settings};
use crate::repo::{Objects, Snapshot};
use crate::runner::{Cluster, Local, Runner};
use crate::sandbox::Sandbox;
use crate::store::{Reporter, Trace};

/// Called before each game. An error, such as a spent budget, stops the work.
type ChargeGame<'a> = Box<dyn Fn() -> Result<()> + Sync + 'a>;

/// The arena keeps what is borrowed for `'a`. The rest is needed only to open it.
pub struct ArenaParts<'a, 'open> {
    pub root: &'open Path,
    pub objects: Arc<Objects>,
    pub machine: &'open Machine,
    pub settings: &'open Settings,
    pub game: &'a GameConfig,
    /// The commit that `setup` runs on.
    pub base: Oid,
    pub steps: Option<u64>,
    pub trace: &'a Trace,
    pub reporter: Reporter,
    pub charge_game: ChargeGame<'a>,
}

/// Everything needed to run one game's commands. It can be shared between threads.
pub struct Arena<'a> {
    game: &'a GameConfig,
    pub builder: Builder<'a>,
    runner: Box<dyn Runner>,
    reporter: Reporter,
    charge_game: ChargeGame<'a>,
    opponents: Mutex<Arc<Opponents>>,
    /// The seed that the parent finished last, which is the surest control.
    finished_by_parent: Mutex<Option<u32>>,
    pub jobs: usize,
    /// The difficulty. It is fixed for as long as the arena is open, so both sides of a trial get the same.
    pub steps: Option<u64>,
}

impl<'a> Arena<'a> {
    /// Runs the game's `setup`, unless that has been done.
    pub fn open(parts: ArenaParts<'a, '_>) -> Result<Self> {
        let ArenaParts { root, objects, machine, settings, game, base, steps, trace, reporter, charge_game } = parts;
        let (Machine { supervisors, games, builds, ports }, jobs) = (machine.clone(), settings.runner.jobs);
        let area = WorkArea::open(root, settings.runner.work_dir.as_deref())?;
        let mut builder = Builder {
            game,
            objects,
            sandbox: Sandbox::new(game, root, &area.private, area.folder.join("scratch"))?,
            supervisors: supervisors.clone(),
            queue: settings.runner.slurm.is_some().then_some(builds),
            pool: area.folder.join("games").join(&game.name),
            setup: None,
            trace,
            reporter: reporter.clone(),
        };
        builder.set_up(base)?;
        let runner: Box<dyn Runner> = match &settings.runner.slurm {
            Some(options) => Box::new(Cluster::new(options, jobs, &area.folder, reporter.clone())?),
            None => Box::new(Local { supervisors, ports, queue: games, jobs }),
        };
        let (opponents, finished_by_parent) = Default::default();
        Ok(Self { game, builder, runner, reporter, charge_game, opponents, finished_by_parent, jobs, steps })
    }

    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        self.builder.objects.snapshot(commit)
    }

    pub fn build(&self, snapshot: &Snapshot, parent: Option<&Checkout>) -> Result<Result<Checkout, StepFailure>> {
        self.builder.build(snapshot, parent)
    }

    pub fn build_and_check(
        &self,
        snapshot: &Snapshot,
        parent: Option<&Checkout>,
    ) -> Result<Result<Checkout, StepFailure>> {
        self.builder.build_and_check(snapshot, parent)
    }
}

/// Models play and see only seeds below this, and no trial or measurement uses one of them.
pub const PRACTICE_SEEDS: u32 = 100_000;

/// What a command's random numbers are for. Each use has a stream of its own, so one `--seed` never lets the games that
/// chose a candidate also judge it.
#[derive(Clone, Copy)]
pub enum Purpose {
    Trial,
    Measure,
    Sample,
    Search,
    SearchGames,
    Cycles,
    Race,
    Control,
    Practice,
    PracticeTuning,
}

impl Purpose {
    pub fn random(self, seed: u64) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(self as u64);
        random
    }

    /// Seeds for games: all different, and below 2^31, which every language's generator accepts.
    pub fn game_seeds(self, seed: u64) -> impl Iterator<Item = u32> {
        let is_seen_by_models = matches!(self, Self::Sample | Self::Practice | Self::PracticeTuning);
        let (start, end) = if is_seen_by_models { (0, PRACTICE_SEEDS) } else { (PRACTICE_SEEDS, 1 << 31) };
        let (mut random, mut seen) = (self.random(seed), std::collections::HashSet::new());
        // Drawn from 0 and then filtered, so that a trial of the first release can be played again from its seed.
        let drawn = std::iter::repeat_with(move || random.random_range(0..end));
        drawn.filter(move |&seed| seed >= start && seen.insert(seed)).take((end - start) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_model_sees_and_what_judges_it_share_no_seed() {
        // Left to chance, about nine of the trial's seeds would be low ones.
        for judge in [Purpose::Trial, Purpose::Measure] {
            assert!(judge.game_seeds(1).take(200_000).all(|seed| seed >= PRACTICE_SEEDS));
        }
        for seen in [Purpose::Sample, Purpose::Practice, Purpose::PracticeTuning] {
            assert!(seen.game_seeds(1).take(1000).all(|seed| seed < PRACTICE_SEEDS));
        }
    }
}
