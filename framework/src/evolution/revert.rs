//! Undoes a landed change with a new commit. The undoing is an attempt of its own, and is published like any other.

use anyhow::{Result, anyhow, ensure};

use super::message::commit_message;
use super::steps::{commit_of, parent_of};
use super::{Finished, Project};
use crate::config::{GameConfig, usage};
use crate::knowledge::Outcome;
use crate::store::{Attempt, Stage};
use crate::text;

impl Project {
    pub fn revert(&self, id: &str, reason: Option<&str>) -> Result<Finished> {
        let game = self.game(Some(&self.attempt(id)?.record.game))?;
        super::project::require_sandbox(&game)?;
        let _lock = self.store.lock_game(&game.name)?;
        if let Some(waiting) = self.resume_open(&game)?.into_iter().find(|done| done.record.outcome.is_none()) {
            return Ok(waiting);
        }
        let target = self.attempt(id)?;
        match target.record.outcome {
            Some(Outcome::Reverted) => Ok(Finished { record: target.record, error: None }),
            Some(Outcome::Merged) => self.undo(&game, &target, reason.unwrap_or("asked for by hand")),
            _ => Err(usage(format!(
                "attempt {} is {}, and only a merged one can be reverted",
                target.record.id,
                target.record.outcome_name()
            ))),
        }
    }

    /// The caller holds the game's lock.
    pub(super) fn undo(&self, game: &GameConfig, target: &Attempt, reason: &str) -> Result<Finished> {
        let (id, landed) = (&target.record.id, commit_of(target)?);
        let mut attempt = self.new_attempt(game, Some(&target.record.game_id), None);
        let week = attempt.record.week_branch.clone();
        let tip = self.update_week(game, &week)?;
        ensure!(
            self.repo.contains(tip, landed)?,
            usage(format!("attempt {id} is not part of {week}, so there is nothing to undo there"))
        );

        let record = &mut attempt.record;
        (record.reverts, record.parent, record.mode) = (Some(id.clone()), Some(tip.to_string()), target.record.mode);
        record.summary = text::one_line(&self.redactor.text(&format!("Revert attempt {id}. Reason: {reason}")), 500);
        let commit = self.repo.replay(landed, parent_of(target)?, tip, &commit_message(record))?;
        let commit = commit
            .map_err(|conflict| anyhow!("later changes build on attempt {id}: {conflict}. Revert those first"))?;
        ensure!(
            self.repo.tree_of(commit)? != self.repo.tree_of(tip)?,
            usage(format!("{week} no longer has the change of attempt {id}"))
        );
        record.commit = Some(commit.to_string());
        attempt.progress.stage = Stage::Check;
        let mut done = self.drive(game, attempt)?;
        if done.record.outcome == Some(Outcome::Rejected) {
            done.error = Some(anyhow!("attempt {id} was not reverted: {}", done.record.reason));
        }
        Ok(done)
    }
}
