//! Plays matches: a measurement of one bot, a race among several, and a trial of a candidate against its parent.

mod cases;
mod confirm;
mod contender;
mod dispatch;
mod early_exit;
mod extension;
mod held_out;
mod ladder;
mod live;
mod machine;
mod measure;
mod mirror;
mod opponents;
mod outage;
mod parallel;
mod params;
mod player;
mod pool;
mod practice;
mod private_output;
mod race;
mod seed_result;
mod seeds;
mod totals;
mod trial;
mod trial_tally;
mod variants;
mod workers;
mod zero_score;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use git2::Oid;
use parking_lot::Mutex;

pub use cases::Cases;
pub use extension::Extension;
pub use ladder::{Ladder, Version};
pub use machine::Machine;
pub use measure::{Against, ScoreSummary};
pub use params::params_of;
pub use player::Player;
pub use pool::{Pool, find_opponents};
pub use practice::{PracticeGame, PracticeKind};
pub use race::{Entrant, Race};
pub use seed_result::{SeedResult, group_of};
pub use seeds::{PRACTICE_SEEDS, Purpose};
pub use trial::{MarginCondition, Trial, TrialPlan};
pub use variants::{Run, Variant, Variants};

use self::opponents::Opponents;
use self::workers::WorkerState;
use crate::checkout::{Builder, Built, Checkout, WorkArea};
use crate::config::{GameConfig, Settings, cores};
use crate::domain::WorkerStatus;
use crate::repo::{Objects, Snapshot};
use crate::runner::{BotModel, Fleet, Local};
use crate::sandbox::{Sandbox, passed_values};
use crate::store::{Reporter, Trace};

/// Called before each game. An error, such as a spent budget, stops the work.
type ChargeGame<'a> = Box<dyn Fn() -> Result<()> + Sync + 'a>;
type NoteWorkers<'a> = Box<dyn Fn(&[WorkerStatus]) + Sync + 'a>;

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
    pub note_workers: NoteWorkers<'a>,
    pub bot_model: Option<BotModel>,
}

/// Everything needed to run one game's commands. It can be shared between threads.
pub struct Arena<'a> {
    pub game: &'a GameConfig,
    pub builder: Builder<'a>,
    root: PathBuf,
    /// What `setup` ran on.
    base: Snapshot,
    local: Local,
    pub fleet: Arc<Fleet>,
    workers: WorkerState,
    note_workers: NoteWorkers<'a>,
    reporter: Reporter,
    charge_game: ChargeGame<'a>,
    bot_model: Option<BotModel>,
    opponents: Mutex<Arc<Opponents>>,
    /// The seed that the parent finished last, which is the surest control.
    finished_by_parent: Mutex<Option<u32>>,
    /// Found out when a game first scores zero, where lower is better.
    zero: Mutex<Option<zero_score::Zero>>,
    pub cases: Option<Cases>,
    pub pool: Pool,
    /// The difficulty. It is fixed for as long as the arena is open, so both sides of a trial get the same.
    pub steps: Option<u64>,
}

impl<'a> Arena<'a> {
    /// Runs the game's `setup`, unless that has been done.
    pub fn open(parts: ArenaParts<'a, '_>) -> Result<Self> {
        let ArenaParts {
            root,
            objects,
            machine,
            settings,
            game,
            base,
            steps,
            trace,
            reporter,
            charge_game,
            note_workers,
            bot_model,
        } = parts;
        let (cases, pool) = (Cases::of(root, game)?, Pool::of(game, &objects.snapshot(base)?)?);
        let area = WorkArea::open(root, settings.runner.work_dir.as_deref())?;
        let (scratch, jobs) = (area.folder.join("scratch"), settings.runner.jobs.max(1));
        let mut sandbox = Sandbox::new(game, root, &area.private, scratch, jobs, &passed_values(game))?;
        cases.iter().for_each(|cases| sandbox.withhold(&cases.real_paths()));
        let mut builder = Builder {
            hidden: cases.as_ref().map(|cases| cases.hidden(root)).unwrap_or_default(),
            held_out: pool.hidden(),
            game,
            objects,
            sandbox,
            supervisors: machine.local.supervisors.clone(),
            queue: settings.runner.has_workers().then(|| (machine.builds.clone(), cores())),
            pool: area.folder.join("games").join(&game.name),
            setup: None,
            trace,
            reporter: reporter.clone(),
        };
        let base = builder.snapshot(base)?;
        builder.set_up(&base)?;
        let (opponents, finished_by_parent, zero, workers) = Default::default();
        Ok(Self {
            game,
            builder,
            root: root.to_owned(),
            base,
            local: machine.local.clone(),
            fleet: machine.fleet(settings),
            workers,
            note_workers,
            reporter,
            charge_game,
            bot_model,
            opponents,
            finished_by_parent,
            zero,
            cases,
            pool,
            steps,
        })
    }

    /// With `inputs`, those for a trial, a measurement or practice end when each of their cases has been played once.
    pub fn seeds(&self, purpose: Purpose, seed: u64) -> Box<dyn Iterator<Item = u32> + Send> {
        match &self.cases {
            Some(cases) => Box::new(cases.seeds(purpose, seed)),
            None if self.pool.takes_turns => Box::new(self.pool.seeds(purpose, seed)),
            None => Box::new(purpose.game_seeds(seed)),
        }
    }

    /// Those of the seeds that meet one of `opponents`. With none named, all.
    pub fn seeds_against(&self, purpose: Purpose, seed: u64, opponents: &[String]) -> impl Iterator<Item = u32> {
        let meets_all = opponents.is_empty() || !self.pool.takes_turns;
        self.seeds(purpose, seed)
            .filter(move |&seed| meets_all || opponents.iter().any(|name| name == self.pool.turn_of(seed)))
    }

    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        self.builder.snapshot(commit)
    }

    pub fn build(&self, snapshot: &Snapshot, parent: Option<&Checkout>) -> Result<Built> {
        self.builder.build(snapshot, parent)
    }

    pub fn build_and_check(&self, snapshot: &Snapshot, parent: Option<&Checkout>) -> Result<Built> {
        self.builder.build_and_check(snapshot, parent)
    }
}
