//! One game on a worker: its set-up, the builds of its bots, and their streams.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;

use super::{Station, say};
use crate::checkout::{Builder, Built, Checkout};
use crate::config::GameConfig;
use crate::repo::{Objects, Snapshot};
use crate::runner::remote::protocol::{CASES_FOLDER, FileId, Lineup, Reply, SessionOrder, Terms};
use crate::runner::{GameRequest, GameResult, Harness, HarnessConfig, Outcome};
use crate::sandbox::{self, Cancelled, Sandbox};
use crate::store::{Reporter, Trace};

/// What many games wait for, and the first of them makes. The error is why this worker cannot play them.
type Once<T> = OnceLock<Result<T, String>>;

struct Bot {
    snapshot: Snapshot,
    built: Once<Built>,
}

struct Session<'a> {
    station: &'a Station,
    id: u64,
    terms: &'a Terms,
    game: &'a GameConfig,
    trace: &'a Trace,
    base: Snapshot,
    /// The builder, and the checkout that stands in for the working tree.
    prepared: Once<(Builder<'a>, Checkout)>,
    asked_for: Mutex<HashSet<FileId>>,
    /// The latest used first.
    idle: Mutex<VecDeque<IdleHarness>>,
    /// The flag that calls off each game that has no answer yet.
    playing: Mutex<HashMap<u64, Arc<AtomicBool>>>,
    is_closed: AtomicBool,
}

struct IdleHarness {
    lineup: Lineup,
    harness: Harness,
    /// Their checkouts must last as long as its processes.
    bots: Vec<Arc<Bot>>,
}

/// Carries out a session's orders until they end. Each game has a thread.
pub fn serve(station: &Station, id: u64, terms: &Terms, orders: Receiver<SessionOrder>) -> Result<()> {
    let (game, trace, base) = (&GameConfig::of_recipe(&terms.recipe)?, &Trace::default(), terms.base.applied_to(None)?);
    let (prepared, asked_for, idle, playing, is_closed) = Default::default();
    let session = &Session { station, id, terms, game, trace, base, prepared, asked_for, idle, playing, is_closed };
    let mut bots: HashMap<String, Arc<Bot>> = HashMap::new();
    std::thread::scope(|scope| {
        for order in orders {
            match order {
                SessionOrder::Define(changes) => {
                    let snapshot = changes.applied_to(Some(&session.base))?;
                    bots.insert(changes.id, Arc::new(Bot { snapshot, built: OnceLock::new() }));
                }
                SessionOrder::Forget { bot } => {
                    session.idle.lock().retain(|idle| members(&idle.lineup).all(|member| *member != bot));
                    bots.remove(&bot);
                }
                SessionOrder::Cancel { game } => {
                    session.playing.lock().get(&game).inspect(|cancel| cancel.store(true, Ordering::Relaxed));
                }
                SessionOrder::Play { game, lineup, request } => {
                    let players: Option<Vec<_>> = members(&lineup).map(|id| bots.get(id).cloned()).collect();
                    let players = players.context("a game was sent for a bot that was never defined")?;
                    let cancel = session.playing.lock().entry(game).or_default().clone();
                    std::thread::Builder::new().spawn_scoped(scope, move || {
                        let played = session.play(*lineup, players, *request, &cancel);
                        let outcome = played.unwrap_or_else(|error| Outcome::Refused(format!("{error:#}")));
                        session.playing.lock().remove(&game);
                        say(&Reply::Done { game, outcome });
                    })?;
                }
            }
        }
        session.is_closed.store(true, Ordering::Relaxed);
        session.playing.lock().values().for_each(|cancel| cancel.store(true, Ordering::Relaxed));
        Ok(())
    })
}

/// The bot, its parent, and then the opponents.
fn members(lineup: &Lineup) -> impl Iterator<Item = &String> {
    [&lineup.bot, &lineup.parent].into_iter().chain(lineup.opponents.iter().map(|(_, id)| id))
}

fn once<T>(cell: &Once<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(|| make().map_err(|error| format!("{error:#}"))).as_ref().map_err(|why| anyhow!("{why}"))
}

impl<'a> Session<'a> {
    /// `bots` are the [`members`] of the lineup.
    fn play(
        &self,
        lineup: Lineup,
        bots: Vec<Arc<Bot>>,
        mut request: GameRequest,
        cancel: &AtomicBool,
    ) -> Result<Outcome> {
        let (builder, working_tree) = once(&self.prepared, || self.prepare())?;
        let (mut others, mut build_seconds) = (Vec::<Arc<Checkout>>::new(), 0.0);
        for bot in &bots[1..] {
            others.push(self.build(builder, bot, others.first(), &mut 0.0)?.or_error(|failure| failure)?);
        }
        let checkout = match self.build(builder, &bots[0], others.first(), &mut build_seconds)? {
            Built::Ready(checkout) => checkout,
            Built::Failed(failure) => return Ok(Outcome::DoesNotBuild(failure)),
        };

        let cases = working_tree.path.join(CASES_FOLDER);
        request.input = request.input.map(|case| cases.join(case));
        for name in request.opponent.iter_mut().chain(&mut request.opponents) {
            if let Some(place) = lineup.opponents.iter().position(|(path, _)| path.to_string_lossy() == *name) {
                *name = others[1 + place].path.to_string_lossy().into_owned();
            }
        }

        let _turn = self.station.cores.wait(self.station.slots);
        Cancelled::check(Some(cancel))?;
        let mut harness = match self.take_idle(&lineup, &bots) {
            Some(harness) => harness,
            None => {
                let half =
                    lineup.case_half.iter().flat_map(|&half| &self.terms.cases[half]).map(|case| cases.join(case));
                let readable: Vec<PathBuf> = others[1..].iter().map(|other| other.path.clone()).chain(half).collect();
                Harness::new(HarnessConfig {
                    sandbox: builder.sandbox.clone(),
                    play: self.game.play_command(lineup.is_cheap)?.clone(),
                    scoring: self.game.scoring.clone(),
                    checkout: checkout.path.clone(),
                    parent: others[0].path.clone(),
                    readable,
                    keeps_log: lineup.keeps_log,
                    bot_model: None,
                })
            }
        };
        let result = harness.play(&self.station.local, &request, Some(cancel))?;
        if !lineup.restarts_each_game {
            self.keep_idle(IdleHarness { lineup, harness, bots });
        }
        Ok(Outcome::Played(GameResult { build_seconds, ..result }))
    }

    fn take_idle(&self, lineup: &Lineup, bots: &[Arc<Bot>]) -> Option<Harness> {
        // A bot that was forgotten and defined again has another checkout.
        let has_same_bots = |idle: &IdleHarness| idle.bots.iter().zip(bots).all(|(one, other)| Arc::ptr_eq(one, other));
        let mut idle = self.idle.lock();
        let place = idle.iter().position(|idle| idle.lineup == *lineup && has_same_bots(idle))?;
        idle.remove(place).map(|idle| idle.harness)
    }

    /// A trial needs two for each slot.
    fn keep_idle(&self, harness: IdleHarness) {
        let mut idle = self.idle.lock();
        idle.push_front(harness);
        let kept = idle.len().min(2 * self.station.slots);
        let surplus = idle.split_off(kept);
        drop(idle);
        drop(surplus);
    }

    fn prepare(&self) -> Result<(Builder<'a>, Checkout)> {
        let Self { station, terms, game, trace, .. } = *self;
        if let (true, Err(cause)) = (terms.is_confined, sandbox::availability()) {
            bail!("it has no sandbox: {cause}");
        }
        let (objects, loose) = (Arc::new(Objects::received_in(&station.files.folder)?), terms.loose.applied_to(None)?);
        self.fetch(&loose)?;
        self.fetch(&self.base)?;
        let own_folder = PathBuf::from(&terms.repository).join(&game.name);
        let working_tree = Checkout::filled(&station.working_trees.join(&own_folder), &loose, &objects)?;
        let scratch = station.private.join("scratch");
        let mut builder = Builder {
            sandbox: Sandbox::new(
                game,
                &working_tree.path,
                &station.private,
                scratch,
                station.slots,
                &terms.variables,
            )?,
            game,
            objects,
            hidden: Default::default(),
            held_out: Default::default(),
            supervisors: station.local.supervisors.clone(),
            queue: Some((station.cores.clone(), station.slots)),
            pool: station.private.join("games").join(own_folder),
            setup: None,
            trace,
            reporter: Reporter::silent(),
        };
        builder.set_up(&self.base)?;
        Ok((builder, working_tree))
    }

    /// Sets `seconds` if this call is the one that builds it.
    fn build(&self, builder: &Builder, bot: &Bot, parent: Option<&Arc<Checkout>>, seconds: &mut f64) -> Result<Built> {
        let build = || {
            self.fetch(&bot.snapshot)?;
            let built = builder.build(&bot.snapshot, parent.map(Arc::as_ref))?;
            *seconds = built.build_seconds();
            Ok(built)
        };
        once(&bot.built, build).cloned()
    }

    fn fetch(&self, snapshot: &Snapshot) -> Result<(), Cancelled> {
        let missing = self.station.files.missing_from(snapshot);
        let files: Vec<FileId> = missing.iter().copied().filter(|&id| self.asked_for.lock().insert(id)).collect();
        if !files.is_empty() {
            say(&Reply::Want { session: self.id, files });
        }
        self.station.files.wait_for(missing, &self.is_closed)
    }
}
