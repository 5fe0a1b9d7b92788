//! Undoes a landed change with a new commit. The undoing is an attempt of its own, and is published like any other.

use anyhow::{Result, anyhow, ensure};

use super::message::commit_message;
use super::steps::{commit_of, parent_of};
use super::{Finished, Project};
use crate::config::GameConfig;
use crate::domain::{Kind, Outcome, usage};
use crate::store::{Attempt, Stage};
use crate::text;

impl Project {
    pub fn revert(&self, id: &str, reason: Option<&str>) -> Result<Finished> {
        let game = self.game(Some(&self.attempt(id)?.record.game))?;
        super::project::require_sandbox(&game)?;
        let _lock = self.store.lock_game(&game.name)?;
        let target = self.attempt(id)?;
        let (id, was) = (&target.record.id, target.record.outcome);
        ensure!(
            target.record.kind == Kind::Edit,
            usage(format!(
                "attempt {id} is a {}, and only an edit can be undone here; use `git revert`",
                target.record.kind.name()
            ))
        );
        if was == Some(Outcome::Reverted) {
            return Ok(Finished { record: target.record, error: None, was });
        }
        ensure!(
            was == Some(Outcome::Merged),
            usage(format!("attempt {id} is {}, and only a merged one can be reverted", target.record.outcome_name()))
        );
        let mut done = self.drive(&game, self.begin_undo(&game, &target, reason.unwrap_or("asked for by hand"))?)?;
        if done.record.outcome == Some(Outcome::Rejected) {
            done.error = Some(anyhow!("attempt {id} was not reverted: {}", done.record.reason));
        }
        Ok(done)
    }

    /// Stores the attempt that undoes `target`, unless one is already under way. The caller holds the game's lock.
    pub(super) fn begin_undo(&self, game: &GameConfig, target: &Attempt, reason: &str) -> Result<Attempt> {
        let (id, landed) = (&target.record.id, commit_of(target)?);
        if let Some(begun) =
            self.store.open_attempts(&game.name)?.into_iter().find(|open| open.record.reverts.as_ref() == Some(id))
        {
            return Ok(begun);
        }
        let mut attempt = self.new_attempt(game, Some(&target.record.game_id), None);
        // A week that is past its end, and has not been reset yet, can still be mended.
        let is_open = self.store.week(&target.record.week_branch)?.is_some_and(|week| week.closed_at.is_none());
        let week = if is_open { target.record.week_branch.clone() } else { self.week_branch(&game.name)? };
        attempt.record.week_branch = week.clone();
        let tip = self.update_week(game, &week)?;
        ensure!(
            self.repo.contains(tip, landed)?,
            usage(format!("attempt {id} is not part of {week}, so there is nothing to undo there"))
        );

        let record = &mut attempt.record;
        (record.reverts, record.parent, record.mode) = (Some(id.clone()), Some(tip.to_string()), target.record.mode);
        (record.kind, record.game_ids) = (Kind::Revert, Vec::new());
        record.summary = text::one_line(&self.redactor.text(&format!("Revert attempt {id}. Reason: {reason}")), 500);
        let commit = self.repo.replay(landed, parent_of(target)?, tip, &commit_message(record))?;
        let commit = commit
            .map_err(|conflict| anyhow!("later changes build on attempt {id}: {conflict}. Revert those first, newest first; `policy-manager history` lists them"))?;
        ensure!(
            self.repo.tree_of(commit)? != self.repo.tree_of(tip)?,
            usage(format!("{week} no longer has the change of attempt {id}"))
        );
        record.commit = Some(commit.to_string());
        attempt.progress.stage = Stage::Check;
        self.store.save_attempt(&attempt)?;
        Ok(attempt)
    }
}
