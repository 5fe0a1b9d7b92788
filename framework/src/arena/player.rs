//! Plays seeds with one bot: one game each, or in a two-player game a match against its opponents.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde_json::{Value, json};

use super::Arena;
use super::contender::Contender;
use super::dispatch::Placement;
use super::opponents::Opponents;
use super::seed_result::{MIRROR, REPEAT, SeedResult, UNPLAYED, mean_score};
use crate::checkout::Checkout;
use crate::runner::{GameOutput, GameRequest, Harness, MachineId, Params, Played, ScoreLine};
use crate::sandbox::Cancelled;
use crate::stats::{Observation, Tally};

pub struct Player<'a> {
    pub arena: &'a Arena<'a>,
    pub(super) bot: Contender<'a>,
    pub(super) opponents: Arc<Opponents>,
    /// Those that every seed meets. None where they take turns.
    opponent_names: Option<&'a [String]>,
    /// Values that take the place of those in its source.
    given_params: Option<&'a Params>,
    /// What `{params}` holds, once it has been needed.
    params_file: Option<Params>,
    /// Its processes on this machine, with the half of the `inputs` that they may read.
    pub(super) harness: Option<(Harness, Option<usize>)>,
    pub(super) placement: Placement,
    /// Those of the seed that is being played.
    score_lines: BTreeSet<ScoreLine>,
    pub(super) last_output: GameOutput,
    pub(super) spent: Spent,
    pub(super) keeps_log: bool,
    pub(super) is_cheap: bool,
    /// The score that it takes against itself, unplayed.
    pub(super) even_score: Option<f64>,
    /// Of each seed's match, it plays one game.
    plays_single_games: bool,
    pub(super) restarts_each_game: bool,
    /// It takes a zero as it comes, to find out what one means.
    pub(super) trusts_zero: bool,
    /// It may be an edit that has yet to be judged, and so is cut off if it calls its model without end.
    pub(super) is_unproven: bool,
}

/// What a player's games have taken so far, less any wait for a turn.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub games: usize,
    pub seconds: f64,
    pub cpu_seconds: Option<f64>,
    pub build_seconds: f64,
    streams_started: usize,
}

impl<'a> Player<'a> {
    pub fn new(arena: &'a Arena<'a>, checkout: &'a Checkout) -> Self {
        Self::aimed_at(arena, Contender::Built(checkout), &[])
    }

    /// For the seeds of [`Arena::seeds_against`] those `opponents`.
    pub(super) fn aimed_at(arena: &'a Arena<'a>, bot: Contender<'a>, opponents: &'a [String]) -> Self {
        let names = if opponents.is_empty() { arena.pool.all() } else { opponents };
        Self::against(arena, bot, arena.opponents(), Some(names).filter(|_| !arena.pool.takes_turns))
    }

    pub(super) fn against(
        arena: &'a Arena<'a>,
        bot: Contender<'a>,
        opponents: Arc<Opponents>,
        opponent_names: Option<&'a [String]>,
    ) -> Self {
        Self {
            is_unproven: opponents.parent.as_ref().is_some_and(|parent| parent.snapshot.id != bot.snapshot().id),
            arena,
            bot,
            opponents,
            opponent_names,
            given_params: None,
            params_file: None,
            harness: None,
            placement: Placement::default(),
            score_lines: BTreeSet::new(),
            last_output: GameOutput::default(),
            spent: Spent::default(),
            keeps_log: false,
            is_cheap: false,
            even_score: None,
            plays_single_games: false,
            restarts_each_game: false,
            trusts_zero: false,
        }
    }

    /// For a version that is only being measured.
    pub(super) fn proven(self) -> Self {
        Self { is_unproven: false, ..self }
    }

    /// It plays `cheap_play`, where the game has one.
    pub fn cheaply(self) -> Self {
        Self { is_cheap: true, ..self }
    }

    pub fn with_params(self, params: &'a Params) -> Self {
        Self { given_params: Some(params), is_unproven: true, ..self }
    }

    /// For games to learn from. Against itself a bot's match always comes out even, which says nothing.
    pub fn in_single_games(self) -> Self {
        Self { plays_single_games: self.arena.game.plays_itself(), ..self }
    }

    pub fn on(self, machine: MachineId) -> Self {
        Self { placement: Placement::on(machine), ..self }
    }

    pub(super) fn parent(&self) -> &Checkout {
        self.opponents.parent.as_deref().unwrap_or(self.bot.nearest_checkout())
    }

    /// Whether it plays just as the bot at this path does.
    fn is_bot_at(&self, path: &Path) -> bool {
        self.given_params.is_none() && matches!(self.bot, Contender::Built(checkout) if checkout.path == path)
    }

    /// Plays `seed`, replaying failures and aborts.
    pub fn settle(&mut self, seed: u32, cancel: &AtomicBool) -> Result<SeedResult> {
        let (mut last, mut trouble) = (SeedResult::default(), None);
        let tally = Tally::settle(|| {
            last = self.play_once(seed, Some(cancel))?;
            trouble = trouble.take().or(last.trouble.take());
            anyhow::Ok(match last.tally.score {
                Some(score) => Observation::Scored { score, detail: last.tally.detail.take() },
                None if last.tally.aborts > 0 => Observation::Aborted,
                None => Observation::Failed,
            })
        })?;
        Ok(SeedResult { tally, trouble, ..last })
    }

    /// As [`Self::settle`], but a seed is left without a score only if the parent can play just then. If it cannot, the
    /// error is a fault, and says nothing about this bot.
    pub fn settle_unless_down(&mut self, seed: u32, cancel: &AtomicBool) -> Result<SeedResult> {
        let parent = self.opponents.parent.clone();
        self.settle_with_control(seed, parent.as_deref().unwrap_or(self.bot.nearest_checkout()), None, cancel)
    }

    pub(super) fn settle_with_control(
        &mut self,
        seed: u32,
        parent: &Checkout,
        candidate: Option<&Checkout>,
        cancel: &AtomicBool,
    ) -> Result<SeedResult> {
        let result = self.settle(seed, cancel)?;
        if result.tally.score.is_some() {
            return Ok(result);
        }
        self.arena.find_playable_seed(parent, candidate, self.is_cheap, Some(cancel))?;
        // An outage may just have ended, and then the runs that it spoilt are held against nobody.
        let again = self.play_once(seed, Some(cancel))?;
        Ok(if again.tally.score.is_some() { again } else { result })
    }

    /// Plays `seed` with no replay.
    pub fn play_once(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<SeedResult> {
        Ok(self.play_and_read(seed, cancel)?.0)
    }

    /// The same, with what the game said.
    pub(super) fn play_and_read(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<(SeedResult, Played)> {
        let before = self.spent;
        let played = self.play(seed, cancel)?;
        let place =
            self.arena.cases.as_ref().map(|cases| format!(" ({})", cases.of_seed(seed).name)).unwrap_or_default();
        let unscored = |tally, how| SeedResult {
            tally,
            trouble: Some(format!("on seed {seed}{place} {how}")),
            ..SeedResult::default()
        };
        let result = match &played {
            Played::Scored { score, dump } => SeedResult::scored(self.arena.game, *score, dump),
            Played::Failed(failure) => unscored(Tally { failures: 1, ..Tally::default() }, failure.to_string()),
            Played::Aborted(reason) => {
                unscored(Tally { aborts: 1, ..Tally::default() }, format!("the game was aborted: {reason}"))
            }
        };
        let games = (self.spent.games - before.games).max(1) as f64;
        let result = SeedResult {
            started_stream: self.spent.streams_started > before.streams_started,
            score_lines: std::mem::take(&mut self.score_lines),
            seconds: (self.spent.seconds - before.seconds) / games,
            cpu_seconds: self.spent.cpu_seconds.map(|seconds| (seconds - before.cpu_seconds.unwrap_or(0.0)) / games),
            ..result
        };
        Ok((result, played))
    }

    /// A match scores the mean of its games, and its dump lists them under `games`.
    pub fn play(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<Played> {
        let games_before = self.spent.games;
        let played = self.play_match(seed, cancel)?;
        let is_parent = self.opponents.parent.as_ref().is_some_and(|parent| self.is_bot_at(&parent.path));
        if is_parent && self.spent.games > games_before && matches!(played, Played::Scored { .. }) {
            *self.arena.finished_by_parent.lock() = Some(seed);
        }
        Ok(played)
    }

    fn play_match(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<Played> {
        let case = self.arena.cases.as_ref().map(|cases| cases.of_seed(seed));
        let (steps, input) = (self.arena.steps, case.map(|case| case.path.clone()));
        let request = GameRequest { seed, steps, input, params: self.params()?, ..GameRequest::default() };
        if self.arena.game.opponents.is_empty() {
            return self.play_game(&request, cancel);
        }
        let (mut games, mut tables) = (Vec::<Value>::new(), Vec::new());
        for (names, seat) in self.tables(seed) {
            let opponents: Vec<String> = names.iter().map(|name| self.opponents.resolve(name, seed)).collect();
            let is_mirror = opponents.iter().all(|opponent| self.is_bot_at(opponent.as_ref()));
            // Until there is a champion, `champions` is the parent too.
            let twin = tables.iter().position(|table| *table == (opponents.clone(), seat)).map(|place| &games[place]);
            tables.push((opponents.clone(), seat));
            let played = match (self.even_score.filter(|_| is_mirror), twin) {
                (Some(score), _) => Played::Scored { score, dump: json!({UNPLAYED: MIRROR, "margin": 0}) },
                (None, Some(twin)) => {
                    let score = twin["score"].as_f64().unwrap_or_default();
                    Played::Scored { score, dump: json!({UNPLAYED: REPEAT, "margin": twin["margin"]}) }
                }
                (None, None) => {
                    let (opponent, seat) = (opponents.first().cloned(), Some(seat));
                    self.play_game(&GameRequest { opponent, opponents, seat, ..request.clone() }, cancel)?
                }
            };
            let names = names.join(", ");
            match played {
                Played::Scored { score, mut dump } => {
                    (dump["opponent"], dump["seat"], dump["score"]) = (json!(names), json!(seat), json!(score));
                    games.push(dump);
                }
                Played::Failed(mut failure) => {
                    failure.what += &format!(" (against {names}, in seat {seat})");
                    return Ok(Played::Failed(failure));
                }
                aborted => return Ok(aborted),
            }
        }
        let score = mean_score(&games);
        Ok(Played::Scored { score, dump: json!({"score": score, "games": games}) })
    }

    /// Each game of a seed's match: who has the other seats, and which is ours.
    fn tables(&self, seed: u32) -> Vec<(Vec<&'a str>, u8)> {
        let names = self.opponent_names.unwrap_or_else(|| self.arena.pool.open_to(seed)).iter().map(String::as_str);
        let players = self.arena.game.seating.players;
        let first = seed as usize % names.len();
        let lineups: Vec<Vec<&str>> = match players {
            2 if self.opponent_names.is_some() => names.map(|name| vec![name]).collect(),
            _ => vec![names.cycle().skip(first).take(usize::from(players) - 1).collect()],
        };
        let mut tables: Vec<_> =
            lineups.into_iter().flat_map(|lineup| (0..players).map(move |seat| (lineup.clone(), seat))).collect();
        if self.plays_single_games {
            tables = vec![tables.swap_remove(seed as usize % tables.len())];
        }
        tables
    }

    /// A file has all the constants. A stream gets only what a search gives it.
    fn params(&mut self) -> Result<Option<Params>> {
        if self.params_file.is_none() && self.arena.game.play_command(self.is_cheap)?.has_params_file() {
            let mut all = self.arena.params_in(self.bot.snapshot())?;
            all.extend(self.given_params.cloned().unwrap_or_default());
            self.params_file = Some(all);
        }
        Ok(self.params_file.as_ref().or(self.given_params).cloned())
    }

    fn play_game(&mut self, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<Played> {
        Cancelled::check(cancel)?;
        (self.arena.charge_game)()?;
        self.arena.reporter.beat();
        let mut result = self.dispatch(request, cancel)?;
        let Spent { games, seconds, cpu_seconds, build_seconds, streams_started } = self.spent;
        self.last_output = result.output;
        self.spent = Spent {
            games: games + 1,
            seconds: seconds + result.seconds,
            cpu_seconds: cpu_seconds.into_iter().chain(result.cpu_seconds).reduce(|sum, more| sum + more),
            build_seconds: build_seconds + result.build_seconds,
            streams_started: streams_started + usize::from(result.started_stream),
        };
        if let Played::Scored { score, dump } = &result.played {
            self.score_lines.extend(result.output.score_line);
            let parent = self.parent();
            if *score <= 0.0
                && !self.trusts_zero
                && let Some(failure) =
                    self.arena.objection_to_zero(*score, dump, parent, self.is_bot_at(&parent.path))?
            {
                return Ok(Played::Failed(failure));
            }
        }
        if let (Played::Failed(failure), true) =
            (&mut result.played, self.is_cheap && self.arena.game.cheap_play.is_some())
        {
            failure.what += " in `cheap_play`";
        }
        if let (Played::Failed(failure), Contender::Built(checkout)) = (&mut result.played, self.bot) {
            let command = self.arena.game.play_command(self.is_cheap)?.command();
            checkout.explain_game(command, !self.arena.game.checks.is_empty(), failure);
        }
        Ok(result.played)
    }
}
