//! Has one game played on some machine, so that a worker's troubles cost only time.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};

use super::contender::Contender;
use super::{PRACTICE_SEEDS, Player};
use crate::checkout::{Built, Checkout};
use crate::config::Play;
use crate::domain::Fault;
use crate::runner::{GameRequest, GameResult, Harness, HarnessConfig, Lineup, MachineId, Outcome, Wish};

/// Workers that may be lost under one game, or refuse it, before the work stops.
const MOST_TRIES: usize = 20;

/// Where a player's games have been played.
#[derive(Clone, Copy, Default)]
pub(super) struct Placement {
    last: Option<MachineId>,
    hold: Hold,
    /// A game had to leave the machine that it was held to.
    pub has_moved: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Hold {
    #[default]
    Free,
    /// To wherever the next game is played.
    Next,
    Held,
}

impl Placement {
    /// For games that are to be played on one machine: the one that they last moved to, or else any.
    pub fn together(self) -> Self {
        Self { hold: if self.has_moved { Hold::Held } else { Hold::Next }, has_moved: false, ..self }
    }

    pub fn on(machine: MachineId) -> Self {
        Self { last: Some(machine), hold: Hold::Held, has_moved: false }
    }

    fn wish(self) -> Wish {
        self.last.filter(|_| self.hold == Hold::Held).map_or(Wish::Near(self.last), Wish::On)
    }

    fn note(&mut self, machine: MachineId) {
        self.has_moved |= self.hold == Hold::Held && self.last != Some(machine);
        self.last = Some(machine);
        if self.hold == Hold::Next {
            self.hold = Hold::Held;
        }
    }
}

impl Player<'_> {
    /// A game that a worker loses, or that fails only there, is played again elsewhere, and nobody hears of the first try.
    /// If the bot does not build, the error is a `StepFailure`.
    pub(super) fn dispatch(&mut self, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<GameResult> {
        let (arena, fleet) = (self.arena, &self.arena.fleet);
        let mut wish = if arena.plays_only_here() { Wish::Here } else { self.placement.wish() };
        // The worker on which it first failed, and how.
        let (mut doubted, mut last_words): (Option<(MachineId, String)>, _) = (None, String::new());
        for _ in 0..MOST_TRIES {
            let slot = fleet.take(wish, cancel, &arena.reporter).inspect_err(|_| arena.note_workers_if_due())?;
            let outcome = match &slot.link {
                None => self.play_here(request, cancel)?,
                Some(link) => {
                    self.harness = None;
                    let opponents = self.opponents.checkouts().map(|checkout| &checkout.snapshot);
                    let bots: Vec<_> = opponents.chain([&self.parent().snapshot, self.bot.snapshot()]).collect();
                    link.play(&arena.shipment()?, (self.lineup(request.seed), &bots), request, cancel)?
                }
            };
            let (machine, trouble) = (slot.machine, outcome.trouble());
            slot.finish(&outcome);
            arena.note_workers_if_due();
            let result = match outcome {
                Outcome::Played(result) => Ok(result),
                Outcome::DoesNotBuild(failure) => Err(failure.into()),
                Outcome::Refused(why) | Outcome::Lost(why) => {
                    (wish, last_words) = (Wish::NotOn(machine), why);
                    continue;
                }
            };
            match (trouble, doubted.take()) {
                (Some(_), Some((first, _))) => self.placement.note(first),
                (Some(why), None) => match fleet.second_opinion(machine) {
                    Some(elsewhere) => {
                        (wish, doubted) = (elsewhere, Some((machine, why)));
                        continue;
                    }
                    None => self.placement.note(machine),
                },
                (None, doubted) => {
                    doubted.into_iter().for_each(|(first, why)| fleet.strike(first, why));
                    self.placement.note(machine);
                }
            }
            return result;
        }
        bail!(Fault::Transient(format!(
            "one game was given to workers {MOST_TRIES} times, and none played it; last: {last_words}"
        )))
    }

    fn play_here(&mut self, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<Outcome> {
        let (checkout, build_seconds) = match self.bot {
            Contender::Built(checkout) => (checkout.path.clone(), 0.0),
            Contender::Unbuilt(variant) => match variant.build_here()? {
                (Built::Ready(checkout), seconds) => (checkout.path.clone(), seconds),
                (Built::Failed(failure), _) => return Ok(Outcome::DoesNotBuild(failure)),
            },
        };
        let half = self.case_half(request.seed);
        let harness = match self.harness.take().filter(|(_, known)| *known == half && !self.restarts_each_game) {
            Some((harness, _)) => harness,
            None => Harness::new(self.harness_config(&checkout, request.seed)?),
        };
        let result = self.harness.insert((harness, half)).0.play(&self.arena.local, request, cancel)?;
        Ok(Outcome::Played(GameResult { build_seconds, ..result }))
    }

    fn harness_config(&self, checkout: &Path, seed: u32) -> Result<HarnessConfig> {
        let (arena, game) = (self.arena, self.arena.game);
        let cases =
            arena.cases.iter().filter(|_| self.case_half(seed).is_some()).flat_map(|cases| cases.paths_beside(seed));
        Ok(HarnessConfig {
            sandbox: arena.builder.sandbox.clone(),
            play: game.play_command(self.is_cheap)?.clone(),
            scoring: game.scoring.clone(),
            checkout: checkout.to_owned(),
            parent: self.parent().path.clone(),
            readable: self.readable_opponents().map(|opponent| opponent.path.clone()).chain(cases).collect(),
            keeps_log: self.keeps_log,
            bot_model: arena.bot_model.as_ref().map(|model| model.for_bot(self.is_unproven)),
        })
    }

    fn lineup(&self, seed: u32) -> Lineup {
        Lineup {
            bot: self.bot.snapshot().id.clone(),
            parent: self.parent().snapshot.id.clone(),
            opponents: self.readable_opponents().map(|it| (it.path.clone(), it.snapshot.id.clone())).collect(),
            case_half: self.case_half(seed),
            is_cheap: self.is_cheap,
            keeps_log: self.keeps_log,
            restarts_each_game: self.restarts_each_game,
        }
    }

    fn readable_opponents(&self) -> impl Iterator<Item = &Arc<Checkout>> {
        self.opponents.checkouts().filter(|_| !self.arena.game.opponents.is_empty())
    }

    /// Which half of the `inputs` its streams may read. A command that plays one game is given only that game's.
    fn case_half(&self, seed: u32) -> Option<usize> {
        let game = self.arena.game;
        let has_stream = game.play.iter().chain(&game.scoring.referee).any(|play| matches!(play, Play::Stream(_)));
        (has_stream && self.arena.cases.is_some()).then_some(usize::from(seed >= PRACTICE_SEEDS))
    }
}
