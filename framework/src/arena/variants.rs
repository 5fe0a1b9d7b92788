//! Has many variants of a bot play the same seeds, on every core there is.
//!
//! Each variant starts with one thread, so that it is built and started once. Where cores are left over, more threads join
//! it, and they share out its seeds.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::contender::{Contender, Unbuilt};
use super::player::Spent;
use super::{Arena, Player, SeedResult};
use crate::checkout::{Checkout, StepFailure};
use crate::repo::Snapshot;
use crate::runner::Params;
use crate::stats::{SeedScores, steering};
use crate::store::Journal;

pub enum Variant<'a> {
    Source(Snapshot),
    /// A build, and values to give it at run time.
    Params(&'a Checkout, Params),
}

/// How one variant played. One that does not build has no scores, which ranks it last.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    #[serde(rename = "sheet")]
    pub scores: SeedScores,
    #[serde(default)]
    margins: SeedScores,
    /// Why its build failed, or else its first game that did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Games that count in its scores, and were not played since their results were known.
    #[serde(default)]
    pub games_spared: usize,
    /// The build and the first seed, and each later seed.
    pub first_seconds: f64,
    pub seed_seconds: f64,
}

impl Run {
    /// What to rank these runs by.
    pub fn steering(runs: &[Self]) -> Vec<SeedScores> {
        steering(runs.iter().map(|run| [&run.scores, &run.margins])).into_iter().cloned().collect()
    }
}

pub struct Variants<'a> {
    pub arena: &'a Arena<'a>,
    pub parent: &'a Checkout,
    pub seeds: &'a [u32],
    pub journal: &'a Journal,
    /// Each variant's key in the journal. Those with the same key are played once.
    pub keys: Vec<String>,
    /// Whether each must be compiled, so that it is worth more than one machine only if cores would idle.
    pub are_compiled: bool,
}

enum Ready<'a> {
    Source(Unbuilt<'a>),
    Params(&'a Checkout, Params),
}

/// A variant that is being played.
#[derive(Default)]
struct Progress<'a> {
    /// From its first game until its last.
    bot: Option<Arc<Ready<'a>>>,
    seeds_taken: usize,
    build_seconds: f64,
    /// Each with its seconds, by the seed's place. They move into `run` in order.
    early: BTreeMap<usize, (SeedResult, f64)>,
    run: Run,
}

impl<'a> Variants<'a> {
    /// `make` gives the variant of each number, and `read` gets their runs in that order.
    pub fn play(
        &self,
        make: impl Fn(usize) -> Result<Variant<'a>> + Sync,
        mut read: impl FnMut(Run) -> ControlFlow<()>,
    ) -> Result<()> {
        let Self { arena, keys, .. } = self;
        let runs: Vec<OnceLock<Run>> =
            keys.iter().map(|key| self.journal.get::<Run>(key).map_or_else(OnceLock::new, OnceLock::from)).collect();
        let mut first_with_key = BTreeMap::new();
        let originals: Vec<usize> =
            (0..keys.len()).map(|index| *first_with_key.entry(&keys[index]).or_insert(index)).collect();
        let open: Vec<usize> =
            (0..keys.len()).filter(|&index| originals[index] == index && runs[index].get().is_none()).collect();
        let progress: Vec<Mutex<Progress>> = keys.iter().map(|_| Mutex::default()).collect();

        let mut done = 0;
        let mut read_finished = || {
            while let Some(run) = originals.get(done).and_then(|&original| runs[original].get()) {
                let spared = if originals[done] == done {
                    run.games_spared
                } else {
                    run.scores.0.len() * arena.game.games_per_seed()
                };
                done += 1;
                read(Run { games_spared: spared, ..run.clone() })?;
            }
            ControlFlow::Continue(())
        };
        if read_finished().is_continue() && !open.is_empty() {
            let work = |(): &mut (), task: usize, cancel: &AtomicBool| {
                let index = open[task % open.len()];
                self.join(&progress[index], &runs[index], &keys[index], || make(index), cancel)
            };
            arena.in_order(open.len() * self.threads_for_each(open.len()), || (), work, |()| Ok(read_finished()))?;
        }
        Ok(())
    }

    /// How many may join each of this many variants. Twice their share lets those that end early help the rest.
    fn threads_for_each(&self, variants: usize) -> usize {
        let (slots, room) = (self.arena.slots(), self.arena.room());
        let threads = match self.are_compiled {
            _ if variants >= slots => 1,
            true => slots.div_ceil(variants),
            false => 2 * room.div_ceil(variants),
        };
        threads.clamp(1, self.seeds.len().max(1))
    }

    /// Plays a variant's seeds until none is left to take. Whoever ends its last one sets `finished`.
    fn join(
        &self,
        progress: &Mutex<Progress<'a>>,
        finished: &OnceLock<Run>,
        key: &str,
        make: impl FnOnce() -> Result<Variant<'a>>,
        cancel: &AtomicBool,
    ) -> Result<()> {
        let is_open = |progress: &Progress| finished.get().is_none() && progress.seeds_taken < self.seeds.len();
        let finish = |progress: &mut Progress| {
            progress.bot = None;
            finished.set(progress.run.clone()).map_or(Ok(()), |()| self.journal.put(key, &progress.run))
        };
        let mut state = progress.lock();
        let bot = match &state.bot {
            _ if self.seeds.is_empty() => return finish(&mut state),
            _ if !is_open(&state) => return Ok(()),
            Some(bot) => bot.clone(),
            None => state
                .bot
                .insert(Arc::new(match make()? {
                    Variant::Source(snapshot) => Ready::Source(Unbuilt::new(self.arena, snapshot, self.parent)),
                    Variant::Params(checkout, params) => Ready::Params(checkout, params),
                }))
                .clone(),
        };
        let mut player = match &*bot {
            Ready::Source(variant) => Player::aimed_at(self.arena, Contender::Unbuilt(variant), &[]),
            Ready::Params(checkout, params) => Player::new(self.arena, checkout).with_params(params),
        }
        .cheaply();
        while is_open(&state) {
            let (place, before) = (state.seeds_taken, player.spent);
            state.seeds_taken += 1;
            match MutexGuard::unlocked(&mut state, || player.settle_unless_down(self.seeds[place], cancel)) {
                Ok(result) => self.note(&mut state, place, result, [before, player.spent]),
                Err(error) => {
                    state.run = Run { failure: Some(error.downcast::<StepFailure>()?.to_string()), ..Run::default() };
                    return finish(&mut state);
                }
            }
            if state.run.scores.0.len() == self.seeds.len() || state.run.scores.is_hopeless() {
                finish(&mut state)?;
            }
        }
        Ok(())
    }

    /// Results count in the order of their seeds, so that a run does not depend on how many threads played it.
    fn note(&self, progress: &mut Progress, place: usize, result: SeedResult, [before, after]: [Spent; 2]) {
        let (Progress { early, run, build_seconds, .. }, game) = (progress, self.arena.game);
        early.insert(place, (result, after.seconds - before.seconds));
        *build_seconds = build_seconds.max(after.build_seconds);
        while let Some((result, seconds)) = early.remove(&run.scores.0.len()).filter(|_| !run.scores.is_hopeless()) {
            let (score, later_seeds) = (result.tally.score, run.scores.0.len() as f64);
            if later_seeds == 0.0 {
                // One seed cannot tell its start from its games, and to take all for games never overruns a limit.
                run.first_seconds = *build_seconds + seconds;
                run.seed_seconds = run.first_seconds;
            } else {
                run.seed_seconds += (seconds - run.seed_seconds) / later_seeds;
            }
            run.games_spared += score.map_or(0, |_| game.games_per_seed().saturating_sub(result.games()));
            run.scores.0.push(score.map(|score| game.transform().merit(score)));
            run.margins.0.push(result.margin);
            run.failure = run.failure.take().or(result.trouble.filter(|_| score.is_none()));
        }
    }
}
