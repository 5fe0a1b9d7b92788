//! A user's repository with its settings and state: what every command starts from.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use git2::Oid;
use jiff::Timestamp;
use tokio::runtime::Handle;

use crate::arena::{Arena, ArenaParts, Machine};
use crate::config::{GameConfig, ModelConfig, Settings, game_names};
use crate::domain::usage;
use crate::forge::Hosted;
use crate::model::Model;
use crate::repo::{Objects, Repo};
use crate::sandbox::availability as sandbox_availability;
use crate::store::{Attempt, Cost, Store, Trace};
use crate::text::{self, Redactor};

pub struct Project {
    pub repo: Repo,
    pub settings: Settings,
    pub store: Store,
    pub redactor: Redactor,
    pub runtime: Handle,
    pub clock: fn() -> Timestamp,
    forge: OnceCell<Hosted>,
    remembered_base: Cell<Option<String>>,
    objects: OnceCell<Arc<Objects>>,
    models: RefCell<Vec<Rc<Model>>>,
    machine: Machine,
    /// The week's branch, its tip and base's, when they were last found in order.
    pub(super) week_in_order: Cell<Option<(String, Oid, Oid)>>,
    /// The last game whose commit was worked out: its name, when it ended, and that commit.
    pub(super) last_attribution: Cell<Option<(String, Timestamp, Oid)>>,
}

impl Drop for Project {
    fn drop(&mut self) {
        self.store.checkpoint();
    }
}

impl Project {
    pub fn open(folder: &Path, runtime: Handle, clock: fn() -> Timestamp) -> Result<Self> {
        let repo = Repo::discover(folder)?;
        Self::with_settings(folder, Settings::load(repo.root(), repo.origin_url().as_deref())?, runtime, clock)
    }

    pub fn with_settings(folder: &Path, settings: Settings, runtime: Handle, clock: fn() -> Timestamp) -> Result<Self> {
        let repo = Repo::discover(folder)?;
        let redactor = Redactor::from_environment(&settings.secret_variables());
        let store = Store::open(repo.root(), runtime.clone(), redactor.clone(), Default::default())?;
        Ok(Self {
            repo,
            settings,
            store,
            redactor,
            runtime,
            clock,
            forge: OnceCell::new(),
            remembered_base: Cell::new(None),
            objects: OnceCell::new(),
            models: RefCell::default(),
            machine: Machine::new(Default::default()),
            week_in_order: Cell::new(None),
            last_attribution: Cell::new(None),
        })
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// None for the local forge. It is signed in to on first use, so commands that only read need no token.
    pub(super) fn forge(&self) -> Result<Option<&Hosted>> {
        let (Some(config), None) = (&self.settings.forge, self.forge.get()) else { return Ok(self.forge.get()) };
        let forge = Hosted::connect(config, self.repo.root(), self.store.clone(), self.runtime.clone())?;
        Ok(Some(self.forge.get_or_init(|| forge)))
    }

    /// Kept, since loading certificates and opening a connection cost more than the rest of a quick cycle.
    pub(super) fn model(&self, config: &ModelConfig) -> Result<Rc<Model>> {
        let mut models = self.models.borrow_mut();
        if let Some(known) = models.iter().find(|model| model.config == *config) {
            return Ok(known.clone());
        }
        let model = Rc::new(Model::new(config, &self.settings.service_variables(), self.runtime.clone())?);
        models.push(model.clone());
        Ok(model)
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
        GameConfig::load(self.repo.root(), &self.game_name(wanted)?, &self.settings)
    }

    /// The base branch's name. One that had to be guessed is remembered, so that switching branches does not move it.
    pub fn base_name(&self) -> Result<String> {
        if let Some(name) = self.settings.base.clone().or_else(|| self.repo.remote_default_branch()) {
            return Ok(name);
        }
        let remembered =
            self.remembered_base.take().map_or_else(|| self.store.setting("base"), |name| Ok(Some(name)))?;
        if let Some(name) =
            remembered.filter(|name| self.repo.tip_here_or_on_origin(name).is_ok_and(|tip| tip.is_some()))
        {
            self.remembered_base.set(Some(name.clone()));
            return Ok(name);
        }
        let name = self.repo.working_branch()?;
        let name = name.ok_or_else(|| {
            usage("HEAD is detached and no branch stands out as the base; set `base` in policy-manager.toml")
        })?;
        self.store.set_setting("base", &name)?;
        Ok(name)
    }

    pub fn base_tip(&self) -> Result<Oid> {
        let name = self.base_name()?;
        let missing = || {
            usage(format!(
                "the base branch `{name}` does not exist or has no commits; commit the bot, or set `base` in policy-manager.toml"
            ))
        };
        let on_forge = if self.settings.forge.is_some() { self.repo.forge_base(&name)? } else { None };
        on_forge.or(self.repo.tip_here_or_on_origin(&name)?).ok_or_else(missing)
    }

    /// The attempt with this id (or the start of it), or the latest on the game with this id.
    pub fn attempt(&self, id: &str) -> Result<Attempt> {
        let mut found = self.store.attempts_named(id)?;
        ensure!(found.len() < 2, usage(format!("several attempts start with `{id}`; give more of the id")));
        found.pop().ok_or_else(|| usage(format!("there is no attempt `{id}`; `policy-manager history` lists them")))
    }

    pub(super) fn arena<'a>(&'a self, game: &'a GameConfig, trace: &'a Trace) -> Result<Arena<'a>> {
        let (store, settings, clock) = (&self.store, &self.settings, self.clock);
        // Counting takes a transaction, which costs more than a fast game, so it is done only under a cap.
        let charge_game = move || match settings.budget.games_per_day {
            Some(_) => store.reserve(&settings.day_of(clock()), Cost { games: 1, ..Cost::default() }, &settings.budget),
            None => Ok(()),
        };
        let objects = match self.objects.get() {
            Some(objects) => objects,
            None => self.repo.objects().map(|objects| self.objects.get_or_init(|| Arc::new(objects)))?,
        };
        Arena::open(ArenaParts {
            root: self.repo.root(),
            objects: objects.clone(),
            machine: &self.machine,
            settings,
            game,
            base: self.base_tip()?,
            steps: self.steps(game)?,
            trace,
            reporter: Default::default(),
            charge_game: Box::new(charge_game),
        })
    }
}

/// Refuses to run a model's code unconfined unless the user has said so. Gives a warning where only numbers change.
pub(super) fn require_sandbox(game: &GameConfig) -> Result<Option<String>> {
    let (true, Err(cause)) = (game.sandbox.enabled, sandbox_availability()) else { return Ok(None) };
    let name = &game.name;
    ensure!(
        !game.mode.writes_code(),
        usage(format!(
            "there is no sandbox here: {cause}. To run a model's code with your own rights, set `sandbox.enabled = false` in \
             games/{name}/game.toml; or use `mode = \"constants\"` or `\"tune\"`, which change only numbers"
        ))
    );
    Ok(Some(format!(
        "there is no sandbox here: {cause}. Games run unconfined; `{}` mode changes only numbers",
        game.mode.name()
    )))
}
