//! The other versions of the bot that take part in its games: as opponents, and as the code that the referee runs.

use std::sync::Arc;

use anyhow::Result;
use git2::Oid;
use parking_lot::Mutex;

use super::{Arena, Player};
use crate::checkout::Checkout;
use crate::config::{CHAMPIONS, PARENT};
use crate::repo::short;
use crate::runner::Played;

#[derive(Default)]
pub struct Opponents {
    pub parent: Option<Arc<Checkout>>,
    pub champions: Vec<Arc<Checkout>>,
    /// Found out when it is first wanted: what the parent always scores against itself, if it does.
    pub even_score: Mutex<Option<Option<f64>>>,
}

impl Opponents {
    /// What `{opponent}` becomes. The seed picks the champion, so both sides of a trial meet the same one.
    pub fn resolve(&self, name: &str, seed: u32) -> String {
        let checkout = match name {
            CHAMPIONS if !self.champions.is_empty() => self.champions.get(seed as usize % self.champions.len()),
            CHAMPIONS | PARENT => self.parent.as_ref(),
            _ => None,
        };
        checkout.map_or_else(|| name.to_owned(), |checkout| checkout.path.to_string_lossy().into_owned())
    }

    pub fn checkouts(&self) -> impl Iterator<Item = &Arc<Checkout>> {
        self.parent.iter().chain(&self.champions)
    }
}

impl Arena<'_> {
    /// Sets who `parent` and `champions` are in the games that follow.
    pub fn set_opponents(&self, parent: &Arc<Checkout>, champions: &[Oid]) -> Result<()> {
        *self.finished_by_parent.lock() = None;
        let mut fit = Vec::new();
        for &commit in champions {
            // The author may have changed the game since, and an old bot must not make it unplayable.
            match self.build(&self.snapshot(commit)?, Some(parent))?.ready() {
                Some(champion) if self.still_plays(parent, &champion)? => fit.push(champion),
                _ => tracing::info!("the champion {} no longer plays this game, and is left out", short(commit)),
            }
        }
        self.replace_opponents(parent, fit);
        Ok(())
    }

    /// A champion is to blame only for a seed that the parent has just finished without it.
    fn still_plays(&self, parent: &Arc<Checkout>, champion: &Arc<Checkout>) -> Result<bool> {
        let finishes = |seed| {
            self.replace_opponents(parent, vec![champion.clone()]);
            anyhow::Ok(matches!(Player::new(self, parent).play(seed, None)?, Played::Scored { .. }))
        };
        if finishes(0)? {
            return Ok(true);
        }
        self.replace_opponents(parent, Vec::new());
        finishes(self.find_playable_seed(parent, None, false, None)?)
    }

    fn replace_opponents(&self, parent: &Arc<Checkout>, champions: Vec<Arc<Checkout>>) {
        let opponents = Arc::new(Opponents { parent: Some(parent.clone()), champions, ..Opponents::default() });
        *self.opponents.lock() = opponents;
    }

    pub(super) fn opponents(&self) -> Arc<Opponents> {
        self.opponents.lock().clone()
    }

    /// Everything but the bot and the seed that a score depends on.
    pub fn conditions(&self) -> String {
        let opponents = self.opponents();
        let others = opponents.checkouts().map(|checkout| &checkout.snapshot.id);
        let pool = self.pool.all().iter().filter(|_| self.pool.takes_turns);
        let cases = self.cases.iter().map(|cases| &cases.fingerprint);
        let cheap_play = self.game.cheap_play.iter().map(|play| play.command());
        let files: String = others.chain(pool).chain(cases).map(String::as_str).chain(cheap_play).collect();
        crate::text::fingerprint((self.game.scoring_hash(self.steps) + &files).as_bytes())
    }
}
