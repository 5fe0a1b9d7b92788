//! The other versions of the bot that take part in its games: as opponents, and as the code that the referee runs.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use anyhow::Result;
use git2::Oid;

use super::{Arena, Checkout, Played, Player};
use crate::config::{CHAMPIONS, PARENT};
use crate::repo::short;

#[derive(Default)]
pub struct Field {
    pub parent: Option<Arc<Checkout>>,
    champions: Vec<Arc<Checkout>>,
}

impl Field {
    /// What `{opponent}` becomes. The seed picks the champion, so both sides of a trial meet the same one.
    pub fn opponent(&self, name: &str, seed: u32) -> String {
        let checkout = match name {
            CHAMPIONS if !self.champions.is_empty() => self.champions.get(seed as usize % self.champions.len()),
            CHAMPIONS | PARENT => self.parent.as_ref(),
            _ => None,
        };
        checkout.map_or_else(|| name.to_owned(), |checkout| checkout.path.to_string_lossy().into_owned())
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.checkouts().map(|checkout| checkout.path.clone()).collect()
    }

    fn checkouts(&self) -> impl Iterator<Item = &Arc<Checkout>> {
        self.parent.iter().chain(&self.champions)
    }
}

impl Arena<'_> {
    /// Sets who `parent` and `champions` are in the games that follow.
    pub fn face(&self, parent: &Arc<Checkout>, champions: &[Oid]) -> Result<()> {
        let set = |champions| {
            *self.field.lock().unwrap_or_else(PoisonError::into_inner) =
                Arc::new(Field { parent: Some(parent.clone()), champions });
        };
        self.spare().clear();
        let mut fit = Vec::new();
        for &commit in champions {
            // The author may have changed the game since, and an old bot must not make it unplayable.
            if let Ok(champion) = self.build(&self.snapshot(commit)?, Some(parent))?.map(Arc::new) {
                set(vec![champion.clone()]);
                if matches!(Player::new(self, parent).play(0, None)?, Played::Scored { .. }) {
                    fit.push(champion);
                    continue;
                }
            }
            tracing::info!("the champion {} no longer plays this game, and is left out", short(commit));
        }
        set(fit);
        Ok(())
    }

    pub(super) fn field(&self) -> Arc<Field> {
        self.field.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Everything but the bot and the seed that a score depends on.
    pub fn conditions(&self) -> String {
        let (game, field) = (self.game, self.field());
        let others: Vec<&str> = field.checkouts().map(|checkout| checkout.snapshot.id.as_str()).collect();
        crate::text::fingerprint(
            format!("{:?}", (&game.play, &game.scoring.referee, &game.opponents, self.steps, others)).as_bytes(),
        )
    }
}
