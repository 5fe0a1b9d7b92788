//! A person's decision on a candidate that is waiting for one.

use anyhow::{Result, ensure};

use super::{Finished, Project};
use crate::config::usage;
use crate::knowledge::Outcome;
use crate::store::Progress;
use crate::text;

impl Project {
    pub fn approve(&self, id: &str) -> Result<Finished> {
        self.decide(id, |progress| progress.approved = true)
    }

    /// The reason reaches later prompts, with the attempt.
    pub fn reject(&self, id: &str, reason: &str) -> Result<Finished> {
        self.decide(id, |progress| {
            progress.rejection = Some(format!("a reviewer rejected it: {}", text::one_line(reason, 500)))
        })
    }

    fn decide(&self, id: &str, decision: impl FnOnce(&mut Progress)) -> Result<Finished> {
        let game = self.game(Some(&self.attempt(id)?.record.game))?;
        super::project::require_sandbox(&game)?;
        let _lock = self.store.lock_game(&game.name)?;
        let mut attempt = self.attempt(id)?;
        let is_open = matches!(attempt.record.outcome, None | Some(Outcome::AwaitingReview));
        ensure!(is_open, usage(format!("attempt {} is already {}", attempt.record.id, attempt.record.outcome_name())));
        decision(&mut attempt.progress);
        self.drive(&game, attempt)
    }
}
