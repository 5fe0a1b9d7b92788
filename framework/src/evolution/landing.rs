//! After a forge has merged: finds out what really landed. A merge request pins the head but not the base, and people
//! press the button whenever they like, so the merged tree can differ from the measured one.

use anyhow::{Result, bail};
use git2::Oid;

use super::publish::landed;
use super::pull_request::is_ours;
use super::steps::{Next, Steps, commit_of};
use crate::domain::{Fault, Kind, Outcome};
use crate::forge::{Hosted, Pull};
use crate::store::{Attempt, Stage};

impl Steps<'_> {
    pub(super) fn take_landing(&self, forge: &Hosted, attempt: &mut Attempt, pull: &Pull, commit: Oid) -> Result<Next> {
        let repo = &self.project.repo;
        let tip = forge.fetch(repo, &[&pull.base_branch])?.remove(&pull.base_branch);
        let Ok(tree) = repo.tree_of(commit) else {
            if tip.is_some() && !self.has_looked_long_enough(attempt) {
                bail!(Fault::Transient(format!("the merged commit is not on {} yet", pull.base_branch)));
            }
            attempt.progress.pull.has_landed = true;
            return Ok(Next::End(
                Outcome::Reverted,
                format!("it was merged, but {} no longer has it", pull.base_branch),
            ));
        };
        match tip.filter(|_| pull.base_branch == attempt.record.week_branch) {
            // The author's own base branch is theirs to pull.
            Some(tip) if attempt.record.kind.is_for_base() => repo.set_forge_base(&pull.base_branch, tip)?,
            Some(tip) => self.project.follow_week(&pull.base_branch, tip),
            None => {}
        }

        let is_measured = !self.needs_trial(attempt)
            || (attempt.record.trial.is_some() && tree == repo.tree_of(commit_of(attempt)?)?);
        attempt.progress.pull.has_landed = true;
        attempt.record.commit = Some(commit.to_string());
        if pull.head.parse().is_ok_and(|head| is_ours(attempt, head)) {
            attempt.record.parent = Some(repo.first_parent(commit)?.to_string());
        } else {
            // How many commits landed is not known, so they are measured together, against the old parent.
            attempt.progress.pull.asked_to_merge = false;
            self.warn(attempt, "it was merged with someone else's commits on it".to_owned());
        }
        if !is_measured {
            (attempt.record.trial, attempt.progress.retrials) = (None, attempt.progress.retrials + 1);
            return Ok(Next::Go(Stage::Audit));
        }
        Ok(landed(attempt))
    }

    /// A replica can lag for a moment. A commit that stays missing was removed by a forced push.
    fn has_looked_long_enough(&self, attempt: &mut Attempt) -> bool {
        attempt.progress.pull.looks_for_merge += 1;
        attempt.progress.pull.looks_for_merge > 8
    }

    /// Measures a commit that has already landed. If it is no better, a merge of our own is undone, and a person's stands.
    pub(super) fn audit(&self, attempt: &mut Attempt) -> Result<Next> {
        let cause = if attempt.progress.pull.asked_to_merge {
            "the branch moved just before the merge"
        } else {
            "a person merged something other than what was measured"
        };
        let cause = format!("{cause}, so it was measured again");
        let objection = match self.hold_trial(attempt) {
            Err(error) if matches!(Fault::of(&error), Some(Fault::Budget(_))) => return Err(error),
            Err(error) => Some(format!("{error:#}")),
            Ok(objection) => objection,
        };
        let Some(objection) = objection else {
            self.warn(attempt, cause);
            return Ok(landed(attempt));
        };
        let reason = format!("{cause}: {objection}");
        if attempt.progress.pull.asked_to_merge && attempt.record.kind == Kind::Edit {
            match self.project.begin_undo(self.game, attempt, &reason) {
                Err(error)
                    if matches!(
                        Fault::of(&error),
                        Some(Fault::Transient(_) | Fault::NeedsPerson(_) | Fault::RateLimited(_))
                    ) =>
                {
                    return Err(error);
                }
                Err(error) => self.warn(attempt, format!("it could not be reverted: {error:#}")),
                Ok(_) => {}
            }
        }
        Ok(Next::End(Outcome::Merged, reason))
    }
}
