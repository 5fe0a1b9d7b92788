//! Where bots are built, checked and played: the sandbox, checkouts, game workers and trials.

mod checkout;
mod contest;
mod field;
mod measure;
mod parallel;
mod player;
mod port;
mod prepare;
mod race;
mod replay;
mod result;
mod sandbox;
mod setup;
mod slurm;
mod standby;
mod table;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use git2::Oid;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use checkout::{Checkout, copy_tree, remove_tree};
pub use measure::Strength;
pub use parallel::in_order;
pub use player::Player;
pub use prepare::StepFailure;
pub use race::{Entrant, Race};
pub use sandbox::{SUPERVISOR_ARGUMENT, availability as sandbox_availability, supervise};
pub use slurm::{WORKER_ARGUMENT, work as work_for_cluster};
pub use standby::Standby;
pub use table::Played;
pub use trial::TrialPlan;

use self::checkout::WorkArea;
use self::field::Field;
use self::sandbox::Sandbox;
use self::setup::Setup;
use self::slurm::Cluster;
use self::table::Table;
use crate::config::{GameConfig, Settings};
use crate::repo::{Objects, Snapshot};
use crate::store::Trace;

/// Called before each game. An error, such as a spent budget, stops the work.
pub type ChargeGame<'a> = Box<dyn Fn() -> Result<()> + Sync + 'a>;

/// Everything needed to run one game's commands. It can be shared between threads.
pub struct Arena<'a> {
    game: &'a GameConfig,
    trace: &'a Trace,
    charge_game: ChargeGame<'a>,
    objects: Arc<Objects>,
    sandbox: Sandbox,
    pool: PathBuf,
    setup: Option<Setup>,
    /// None where games are played on this machine.
    cluster: Option<Cluster>,
    /// The parent's streams that no player is using. Before `field`, so that they end before their checkout is freed.
    spare: Mutex<Vec<Table>>,
    field: Mutex<Arc<Field>>,
    pub jobs: usize,
    /// The difficulty. It is fixed for as long as the arena is open, so both sides of a trial get the same.
    pub steps: Option<u64>,
}

impl<'a> Arena<'a> {
    /// Runs the game's `setup` on `base`, unless that has been done.
    pub fn open(
        root: &Path,
        objects: Arc<Objects>,
        settings: &Settings,
        game: &'a GameConfig,
        base: Oid,
        trace: &'a Trace,
        charge_game: ChargeGame<'a>,
    ) -> Result<Self> {
        let area = WorkArea::open(root, settings.runner.work_dir.as_deref())?;
        let sandbox = Sandbox::new(game, root, &area.private, area.folder.join("scratch"))?;
        let pool = area.folder.join("games").join(&game.name);
        let mut arena = Self {
            game,
            trace,
            charge_game,
            objects,
            sandbox,
            pool,
            setup: None,
            field: Mutex::default(),
            spare: Mutex::default(),
            jobs: settings.runner.jobs,
            cluster: settings
                .runner
                .slurm
                .as_ref()
                .map(|options| Cluster::new(&game.name, options, settings.runner.jobs, &area.folder))
                .transpose()?,
            steps: game.steps,
        };
        if let Some(command) = &game.setup {
            let setup = arena.set_up(command, base)?;
            arena.sandbox.share_setup(&setup.folder, &setup.folder.join("home"));
            arena.setup = Some(setup);
        }
        Ok(arena)
    }

    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        self.objects.snapshot(commit)
    }
}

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
}

impl Purpose {
    pub fn random(self, seed: u64) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(self as u64);
        random
    }

    /// Seeds for games: all different, and below 2^31, which every language's generator accepts.
    pub fn game_seeds(self, seed: u64) -> impl Iterator<Item = u32> {
        let mut random = self.random(seed);
        let mut seen = std::collections::HashSet::new();
        std::iter::repeat_with(move || random.random_range(0..1 << 31)).filter(move |&seed| seen.insert(seed))
    }
}
