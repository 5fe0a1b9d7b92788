//! Opens a user's repository with its settings and state. It holds the handles, and does no work with them.

mod background_jobs;
mod idle_cores;
mod live_games;
mod scaffold;
mod session;
mod stop_signals;
mod time_limit;

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::runtime::Handle;

pub use self::background_jobs::{BackgroundJobs, JobsTurn};
pub use self::idle_cores::{IdleCores, IdleOffer};
pub use self::live_games::LiveGames;
pub use self::scaffold::scaffold;
pub use self::session::GameSession;
pub use self::stop_signals::StopSignals;
pub use self::time_limit::{TimeLimit, TimeUp};
use crate::arena::Machine;
use crate::config::{GameConfig, ModelConfig, Settings, game_names, passed_variables};
use crate::domain::{Failpoint, usage};
use crate::forge::Hosted;
use crate::gateway::{Account, Gateway};
use crate::model::Model;
use crate::repo::{Objects, Repo};
use crate::store::{Reporter, Store};
use crate::text::{self, Redactor};

/// What all the threads of a process share.
#[derive(Clone)]
pub struct Host {
    pub runtime: Handle,
    pub clock: fn() -> Timestamp,
    pub machine: Machine,
    pub idle_cores: IdleCores,
    pub background_jobs: BackgroundJobs,
    pub live_games: LiveGames,
    pub gateway: Gateway,
    pub redactor: Redactor,
    pub failpoint: Failpoint,
}

impl Host {
    pub fn new(runtime: Handle, clock: fn() -> Timestamp, redactor: Redactor, failpoint: Failpoint) -> Self {
        let (idle_cores, background_jobs, live_games) = Default::default();
        let (machine, gateway) = (Machine::new(failpoint.clone()), Gateway::new(runtime.clone()));
        Self { runtime, clock, machine, idle_cores, background_jobs, live_games, gateway, redactor, failpoint }
    }
}

/// Each thread has its own, since a git handle cannot be shared.
pub struct Project {
    pub repo: Repo,
    pub settings: Settings,
    pub store: Store,
    pub redactor: Redactor,
    pub host: Host,
    pub time_limit: TimeLimit,
    forge: OnceCell<Hosted>,
    objects: OnceCell<Arc<Objects>>,
    models: RefCell<Vec<Rc<Model>>>,
}

impl Drop for Project {
    fn drop(&mut self) {
        self.store.checkpoint();
    }
}

impl Project {
    pub fn open(folder: &Path, host: &Host) -> Result<Self> {
        let repo = Repo::discover(folder)?;
        Self::with_settings(folder, Settings::load(repo.root(), repo.origin_url().as_deref())?, host)
    }

    pub fn with_settings(folder: &Path, settings: Settings, host: &Host) -> Result<Self> {
        let mut repo = Repo::discover(folder)?;
        repo.failpoint = host.failpoint.clone();
        let redactor = host.redactor.clone();
        let passed: Vec<String> =
            game_names(repo.root()).iter().flat_map(|game| passed_variables(repo.root(), game)).collect();
        redactor.learn_variables(passed.iter().map(String::as_str).chain(settings.secret_variables()));
        let store = Store::open(repo.root(), host.runtime.clone(), redactor.clone(), host.failpoint.clone())?;
        let (time_limit, forge, objects, models) = Default::default();
        Ok(Self { repo, settings, store, redactor, host: host.clone(), time_limit, forge, objects, models })
    }

    pub fn now(&self) -> Timestamp {
        (self.host.clock)()
    }

    /// Shows other processes when failed work is tried again, until the reporter is dropped.
    pub fn announce_retry(&self, game: &str, pause: Duration) -> Reporter {
        let time = self.settings.timezone.to_datetime(self.now().checked_add(pause).unwrap_or(Timestamp::MAX));
        self.store.announce(game, &format!("waiting to try again at {}", time.strftime("%H:%M:%S")))
    }

    /// None for the local forge. It is signed in to on first use, so commands that only read need no token.
    pub fn forge(&self) -> Result<Option<&Hosted>> {
        let (Some(config), None) = (&self.settings.forge, self.forge.get()) else { return Ok(self.forge.get()) };
        let forge = Hosted::connect(config, self.repo.root(), self.store.clone(), self.host.runtime.clone())?;
        Ok(Some(self.forge.get_or_init(|| forge)))
    }

    pub fn model(&self, config: &ModelConfig) -> Result<Rc<Model>> {
        let mut models = self.models.borrow_mut();
        if let Some(known) = models.iter().find(|model| model.config == *config) {
            return Ok(known.clone());
        }
        let model = Rc::new(Model::new(config, &self.settings.service_variables(), self.host.runtime.clone())?);
        models.push(model.clone());
        Ok(model)
    }

    /// What pays for the calls that go through the gateway.
    pub fn account(&self) -> Result<Account> {
        Account::open(&self.store, &self.settings, self.host.clock)
    }

    pub fn objects(&self) -> Result<Arc<Objects>> {
        match self.objects.get() {
            Some(objects) => Ok(objects.clone()),
            None => self.repo.objects().map(|objects| self.objects.get_or_init(|| Arc::new(objects)).clone()),
        }
    }

    /// The name of the game asked for, or of the only one.
    pub fn game_name(&self, wanted: Option<&str>) -> Result<String> {
        let names = game_names(self.repo.root());
        let problem = match (wanted, &names[..]) {
            (Some(name), _) if names.iter().any(|known| known == name) => return Ok(name.to_owned()),
            (None, [only]) => return Ok(only.clone()),
            (_, []) => "there is no games/<game>/game.toml; make one with `policy-manager init --game NAME`".to_owned(),
            (None, _) => format!("choose a game with --game: {}", names.join(", ")),
            (Some(name), _) => format!(
                "there is no games/{}/game.toml; the games here are: {}",
                text::one_line(name, 80),
                names.join(", ")
            ),
        };
        Err(usage(problem))
    }

    pub fn game(&self, wanted: Option<&str>) -> Result<GameConfig> {
        let game = GameConfig::load(self.repo.root(), &self.game_name(wanted)?, &self.settings)?;
        // A daemon's config may have changed since it opened the project.
        self.redactor.learn_variables(game.sandbox.env.iter().map(String::as_str));
        Ok(game)
    }
}
