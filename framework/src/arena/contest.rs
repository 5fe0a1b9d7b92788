//! Plays the pairs of one trial. The candidate's games and streams outlast a screening, so they are paid for once.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::player::Settled;
use super::{Arena, Checkout, Player};
use crate::store::Journal;
use crate::text;

pub struct Contest<'a> {
    arena: &'a Arena<'a>,
    /// The parent and the candidate.
    sides: [&'a Checkout; 2],
    journal: &'a Journal,
    conditions: String,
    screening: Mutex<Screening<'a>>,
}

/// The candidate's part in a screening.
#[derive(Default)]
struct Screening<'a> {
    games: HashMap<u32, Settled>,
    players: Vec<Player<'a>>,
}

/// One thread's player for each side.
pub struct Lineup<'c, 'a> {
    contest: &'c Contest<'a>,
    players: Vec<Player<'a>>,
    is_screening: bool,
}

impl<'a> Contest<'a> {
    pub fn new(arena: &'a Arena<'a>, sides: [&'a Checkout; 2], journal: &'a Journal) -> Self {
        let conditions = format!("{} {} {}", sides[0].snapshot.id, sides[1].snapshot.id, arena.conditions());
        Self {
            arena,
            sides,
            journal,
            conditions: text::fingerprint(conditions.as_bytes()),
            screening: Mutex::default(),
        }
    }

    pub fn lineup(&self, is_screening: bool) -> Lineup<'_, 'a> {
        let candidate = self.screening().players.pop().unwrap_or_else(|| Player::fresh(self.arena, self.sides[1]));
        Lineup { contest: self, players: vec![Player::new(self.arena, self.sides[0]), candidate], is_screening }
    }

    fn screening(&self) -> MutexGuard<'_, Screening<'a>> {
        self.screening.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lineup<'_, '_> {
    /// The parent's game and the candidate's.
    pub fn play_pair(&mut self, index: usize, seed: u32, cancel: &AtomicBool) -> Result<[Settled; 2]> {
        // Taking turns to go first keeps a warm cache, or a drifting machine, from favouring one side.
        let (first, second) = (self.play(index % 2, seed, cancel)?, self.play(1 - index % 2, seed, cancel)?);
        Ok(if index.is_multiple_of(2) { [first, second] } else { [second, first] })
    }

    fn play(&mut self, side: usize, seed: u32, cancel: &AtomicBool) -> Result<Settled> {
        let (contest, player) = (self.contest, &mut self.players[side]);
        let key = format!("game {} {seed} {side}", contest.conditions);
        let mut play = || contest.journal.once(&key, || player.settle(seed, cancel));
        match (side, self.is_screening) {
            // A resumed trial must not take these for games of a fresh worker, so they stay out of the journal.
            (0, true) => player.settle(seed, cancel),
            (0, false) => play(),
            (_, true) => play().inspect(|game| drop(contest.screening().games.insert(seed, game.clone()))),
            (_, false) => {
                let screened = contest.screening().games.remove(&seed);
                screened.map_or_else(play, Ok)
            }
        }
    }
}

impl Drop for Lineup<'_, '_> {
    fn drop(&mut self) {
        self.players[0].pass_on();
        let candidate = self.players.pop().filter(|_| self.is_screening);
        self.contest.screening().players.extend(candidate);
    }
}
