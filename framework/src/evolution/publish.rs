//! Lands a candidate that has passed its gate. Each action looks first, so repeating it after a crash is harmless.

use anyhow::{Context, Result};
use git2::Oid;

use super::judge::grounds;
use super::message::commit_message;
use super::steps::{Next, Steps, commit_of, parent_of};
use crate::config::{GameConfig, Graduate, Merge};
use crate::domain::{Kind, Outcome, Record};
use crate::forge::LocalForge;
use crate::repo::Moved;
use crate::store::{Attempt, Stage};
use crate::text;

impl Steps<'_> {
    pub(super) fn publish(&self, attempt: &mut Attempt) -> Result<Next> {
        let Some(branch) = attempt.record.branch.clone() else {
            // The name is stored before the branch is made, so a crash cannot leave one that no attempt owns.
            attempt.record.branch = Some(self.free_branch_name(attempt)?);
            return Ok(Next::Go(Stage::Publish));
        };
        match self.project.forge()? {
            Some(forge) => self.publish_as_pull(forge, attempt, &branch),
            None => self.publish_locally(attempt, &branch),
        }
    }

    fn publish_locally(&self, attempt: &mut Attempt, branch: &str) -> Result<Next> {
        let (repo, week) = (&self.project.repo, attempt.record.week_branch.clone());
        let (forge, parent, commit) = (LocalForge(repo), parent_of(attempt)?, commit_of(attempt)?);
        let Some(tip) = repo.tip(&week)? else {
            return Ok(Next::End(Outcome::Rejected, format!("{week} was deleted before this could land")));
        };
        if repo.contains(tip, commit)? {
            return Ok(landed(attempt));
        }
        if let Some(reason) = attempt.progress.rejection.clone() {
            return Ok(Next::End(Outcome::Rejected, reason));
        }
        if self.needs_review(attempt) {
            forge.publish(branch, commit)?;
            let id = &attempt.record.id;
            return Ok(Next::AwaitReview(format!(
                "{}; `policy-manager approve {id}` lands it",
                grounds(&attempt.record)
            )));
        }
        if tip != parent {
            return self.move_onto(attempt, tip);
        }
        let _base_lock = attempt.record.kind.is_for_base().then(|| self.project.store.lock_base()).transpose()?;
        Ok(if forge.merge(&week, parent, commit)? == Moved::Yes { landed(attempt) } else { Next::Go(Stage::Publish) })
    }

    pub(super) fn needs_review(&self, attempt: &Attempt) -> bool {
        is_reviewed(&attempt.record, self.game) && !attempt.progress.approved
    }

    /// What lands must be what was measured, so on a new parent the candidate starts again from its checks.
    pub(super) fn move_onto(&self, attempt: &mut Attempt, tip: Oid) -> Result<Next> {
        let (repo, week) = (&self.project.repo, attempt.record.week_branch.clone());
        let commit =
            match repo.replay(parent_of(attempt)?, commit_of(attempt)?, tip, &commit_message(&attempt.record))? {
                Ok(commit) => commit,
                Err(conflict) => {
                    return Ok(Next::End(
                        Outcome::Rejected,
                        format!("{week} moved on while this waited, and {conflict}"),
                    ));
                }
            };
        if repo.tree_of(commit)? == repo.tree_of(tip)? {
            return Ok(Next::End(Outcome::NoChange, format!("{week} already has this change")));
        }
        tracing::info!("{week} has moved, so the candidate is rebased and goes through its gate again");
        (attempt.record.parent, attempt.record.trial) = (Some(tip.to_string()), None);
        attempt.progress.retrials += 1;
        attempt.record.commit = Some(commit.to_string());
        Ok(Next::Go(Stage::Check))
    }

    /// Clears away what was published, and then gives the outcome that was decided.
    pub(super) fn tidy(&self, attempt: &mut Attempt) -> Result<Next> {
        let (outcome, reason) = attempt.progress.ending.clone().context("the attempt has no ending")?;
        if let Some(branch) = attempt.record.branch.clone() {
            match self.project.forge()? {
                Some(forge) if !self.withdraw_pull(forge, attempt, &branch, &reason)? => {
                    return Ok(Next::Go(Stage::Publish));
                }
                Some(_) => {}
                None => LocalForge(&self.project.repo).withdraw(&branch),
            }
        }
        let record = &attempt.record;
        if let Some(id) = record.reverts.as_ref().filter(|_| outcome == Outcome::Reverted) {
            let mut undone = self.project.attempt(id)?;
            (undone.record.outcome, undone.record.on_probation) = (Some(Outcome::Reverted), false);
            undone.record.reason = format!("undone by attempt {}: {}", record.id, record.summary);
            self.project.store.save_attempt(&undone)?;
        }
        Ok(Next::End(outcome, reason))
    }

    fn free_branch_name(&self, attempt: &Attempt) -> Result<String> {
        let (project, record) = (self.project, &attempt.record);
        let plain = format!("evolution/{}", text::slug(&record.game_id));
        let is_on_forge = project
            .forge()?
            .map(|forge| forge.fetch(&project.repo, &[&plain]))
            .transpose()?
            .is_some_and(|tips| !tips.is_empty());
        let is_taken = is_on_forge
            || project.repo.tip(&plain)?.is_some()
            || project.store.branch_was_used(&record.game_id, &plain)?;
        Ok(if is_taken { format!("{plain}-{}", record.id) } else { plain })
    }
}

pub(super) fn is_reviewed(record: &Record, game: &GameConfig) -> bool {
    match record.kind {
        Kind::Edit | Kind::Promotion => game.merge == Merge::Review,
        Kind::Graduation => game.graduate == Graduate::Review,
        Kind::Revert => false,
    }
}

pub(super) fn landed(attempt: &Attempt) -> Next {
    Next::End(
        if attempt.record.reverts.is_some() { Outcome::Reverted } else { Outcome::Merged },
        grounds(&attempt.record),
    )
}
