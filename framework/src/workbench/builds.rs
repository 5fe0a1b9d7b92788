//! Builds a game's bots when they are first wanted, and keeps them for the next stage. After a restart it builds them again.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use anyhow::{Result, ensure};
use git2::Oid;

use crate::arena::{Arena, ArenaParts};
use crate::checkout::{Built, Checkout};
use crate::config::{CHAMPIONS, GameConfig};
use crate::domain::{Candidate, Fault, usage};
use crate::line::base_tip;
use crate::project::Project;
use crate::runner::BotModel;
use crate::sandbox;
use crate::store::{AttemptLog, Cost};

/// How many landed changes back each champion is. Old ones are thinned out, and not forgotten.
const CHAMPION_AGES: [usize; 5] = [0, 1, 3, 7, 15];

/// A checkout that has passed its checks, with its commit.
type Slot = RefCell<Option<(Oid, Arc<Checkout>)>>;

pub struct Workbench<'a> {
    pub project: &'a Project,
    pub game: &'a GameConfig,
    pub log: &'a AttemptLog,
    /// The practice seeds that some version of the edit has failed.
    pub failed_seeds: RefCell<Vec<u32>>,
    /// The fingerprint and the commit of each version that has run in practice, until the attempt's record takes them.
    pub practised: RefCell<Vec<(String, String)>>,
    /// It may hold a game back, or stop the work with an error.
    before_game: &'a (dyn Fn() -> Result<()> + Sync),
    arena: OnceCell<Arena<'a>>,
    parent: Slot,
    candidate: Slot,
}

impl<'a> Workbench<'a> {
    pub fn new(project: &'a Project, game: &'a GameConfig, log: &'a AttemptLog) -> Self {
        let (failed_seeds, practised, arena, parent, candidate) = Default::default();
        Self { project, game, log, failed_seeds, practised, before_game: &|| Ok(()), arena, parent, candidate }
    }

    pub fn asking(self, before_game: &'a (dyn Fn() -> Result<()> + Sync)) -> Self {
        Self { before_game, ..self }
    }

    /// The arena. It is opened on first use, since `setup` may be slow and publishing needs none.
    pub fn arena(&self) -> Result<&Arena<'a>> {
        if let Some(arena) = self.arena.get() {
            return Ok(arena);
        }
        let Project { repo, store, settings, host, time_limit, .. } = self.project;
        let (clock, before_game) = (host.clock, self.before_game);
        // Counting takes a transaction, which costs more than a fast game, so it is done only under a cap.
        let charge_game = move || match settings.budget.games_per_day {
            Some(_) => store.reserve(&settings.day_of(clock()), Cost { games: 1, ..Cost::default() }, &settings.budget),
            None => Ok(()),
        };
        let route = |model| host.gateway.route_for_bot(model, self.project.account()?);
        let arena = Arena::open(ArenaParts {
            bot_model: self.game.bot_model.as_ref().map(route).transpose()?.map(BotModel::new),
            root: repo.root(),
            objects: self.project.objects()?,
            machine: &host.machine,
            settings,
            game: self.game,
            base: base_tip(self.project)?,
            steps: super::steps(store, self.game)?,
            trace: &self.log.trace,
            reporter: self.log.reporter.clone(),
            note_workers: Box::new(|workers| store.note_workers(workers)),
            charge_game: Box::new(move || {
                time_limit.check()?;
                before_game().and_then(|()| charge_game())
            }),
        })?;
        Ok(self.arena.get_or_init(|| arena))
    }

    /// The parent, built and checked. If it fails, no candidate could be told from it, and none is to blame.
    pub fn parent(&self, commit: Oid) -> Result<Arc<Checkout>> {
        let broken = |failure| Fault::BrokenParent(format!("the parent already fails, before any edit: {failure}"));
        self.try_parent(commit)?.or_error(broken)
    }

    pub fn try_parent(&self, commit: Oid) -> Result<Built> {
        kept_or(&self.parent, commit, || {
            let arena = self.arena()?;
            let built = arena.build_and_check(&arena.snapshot(commit)?, None)?;
            if let Built::Ready(checkout) = &built {
                self.set_opponents(commit, checkout)?;
            }
            Ok(built)
        })
    }

    pub fn candidate(&self, candidate: &Candidate) -> Result<Built> {
        let (arena, parent) = (self.arena()?, self.parent(candidate.parent)?);
        let build = || arena.builder.build_and_check_edit(&arena.snapshot(candidate.commit)?, &parent);
        kept_or(&self.candidate, candidate.commit, build)
    }

    /// Makes the bot at `commit`, built in `checkout`, the parent in the games that follow, and picks its champions.
    pub fn set_opponents(&self, commit: Oid, checkout: &Arc<Checkout>) -> Result<()> {
        let (repo, mut earlier) = (&self.project.repo, Vec::new());
        if self.game.opponents.iter().any(|name| name == CHAMPIONS) {
            let time = repo.time_of(commit)?;
            for old in self.project.store.replaced_commits(&self.game.name)? {
                // Only what came before the parent counts, so that `compare --seed` meets the same opponents later.
                if old != commit && repo.has(old)? && (repo.time_of(old)? < time || repo.contains(commit, old)?) {
                    earlier.push(old);
                }
            }
        }
        let champions: Vec<Oid> = CHAMPION_AGES.iter().filter_map(|&age| earlier.get(age).copied()).collect();
        self.arena()?.set_opponents(checkout, &champions)
    }
}

/// The slot's checkout of `commit`, or else a new one. Another commit's is let go of first, so that its folder can be used again.
fn kept_or(slot: &Slot, commit: Oid, build: impl FnOnce() -> Result<Built>) -> Result<Built> {
    let built = match slot.take().filter(|(known, _)| *known == commit) {
        Some((_, checkout)) => Built::Ready(checkout),
        None => build()?,
    };
    slot.replace(built.clone().ready().map(|checkout| (commit, checkout)));
    Ok(built)
}

/// Refuses to run a model's code unconfined unless the user has said so. Gives a warning where only numbers change.
pub fn require_sandbox(game: &GameConfig) -> Result<Option<String>> {
    let name = &game.name;
    require_hosts(game)?;
    let (true, Err(cause)) = (game.sandbox.enabled, sandbox::availability()) else { return Ok(None) };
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

/// Refuses a game whose commands are to reach only some hosts, where that cannot be enforced.
fn require_hosts(game: &GameConfig) -> Result<()> {
    let (config, availability) = (&game.sandbox, sandbox::availability());
    let key = match availability {
        _ if !config.hosts.is_empty() => "`sandbox.hosts`",
        Ok(_) if game.bot_model.is_some() && config.enabled && !config.network => "`bot_model`",
        _ => return Ok(()),
    };
    let Some(cause) = availability.err().or_else(|| sandbox::objection_to_hosts(&config.hosts).map(str::to_owned))
    else {
        return Ok(());
    };
    Err(usage(format!(
        "games cannot be held to {key} here: {cause}. To let edited code reach anything, set `sandbox.network = true` in \
         games/{}/game.toml, with no `hosts`",
        game.name
    )))
}
