//! What a bot scores against itself. In most games the scores add up to a fixed sum, and then those games need not be played.

use std::ops::ControlFlow;

use anyhow::Result;

use super::{Arena, Player, Purpose};
use crate::checkout::Checkout;
use crate::config::{CHAMPIONS, PARENT};

/// So many matches must agree before the sum is taken to be fixed. A trial then still plays one in this many.
pub(super) const MATCHES_TO_AGREE: usize = 8;

impl Arena<'_> {
    /// What `zero_sum` says, or else what the parent is seen to score where it meets nobody but itself.
    pub fn even_score(&self) -> Result<Option<f64>> {
        let (game, opponents) = (self.game, self.opponents());
        let is_parent = |name: &String| name == PARENT || (name == CHAMPIONS && opponents.champions.is_empty());
        let is_unknown =
            game.seating.even_score.is_none() && game.plays_itself() && game.opponents.iter().all(is_parent);
        let Some(parent) = opponents.parent.as_deref().filter(|_| is_unknown) else {
            return Ok(game.seating.even_score);
        };
        let mut known = opponents.even_score.lock();
        if let Some(known) = *known {
            return Ok(known);
        }
        let (seeds, mut first): (Vec<u32>, _) =
            (self.seeds(Purpose::Control, 1).take(MATCHES_TO_AGREE).collect(), None);
        let play = |player: &mut Player, index: usize, cancel: &_| {
            Ok(player.play_once(seeds[index], Some(cancel))?.tally.score)
        };
        let read = |score: Option<f64>| match score.filter(|&score| is_even(score, *first.get_or_insert(score))) {
            Some(_) => Ok(ControlFlow::Continue(())),
            None => Ok(ControlFlow::Break(())),
        };
        let differs = self.in_order(seeds.len(), || Player::new(self, parent), play, read)?.is_some();
        Ok(*known.insert(first.filter(|_| !differs)))
    }

    /// None unless `checkout` is the parent, since no other bot meets itself.
    pub(super) fn even_score_of(&self, checkout: &Checkout) -> Result<Option<f64>> {
        let is_parent = self.opponents().parent.as_ref().is_some_and(|parent| parent.path == checkout.path);
        if is_parent { self.even_score() } else { Ok(None) }
    }

    /// For when a match has shown that the sum is not fixed after all.
    pub(super) fn forget_even_score(&self) {
        *self.opponents().even_score.lock() = Some(None);
    }
}

/// A sum depends a little on the order of its terms.
pub(super) fn is_even(score: f64, even_score: f64) -> bool {
    (score - even_score).abs() <= 1e-9 * even_score.abs().max(1.0)
}
