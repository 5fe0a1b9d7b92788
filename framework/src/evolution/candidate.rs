//! Turns staged edits into a commit, and decides whether it deserves a trial.

use anyhow::{Result, ensure};
use git2::Oid;

use super::message::commit_message;
use super::steps::{Next, Steps, commit_of, parent_of};
use crate::checkout::{Checkout, StepFailure};
use crate::domain::{Kind, Outcome};
use crate::edit::Workspace;
use crate::store::{Attempt, Stage};
use crate::text;

const MAX_STORED_DIFF_BYTES: usize = 256 << 10;

pub enum Vetted {
    Sound,
    Unchanged,
    Tried(String),
    Failed(StepFailure),
}

impl Vetted {
    pub fn into_next(self) -> Next {
        match self {
            Self::Sound => Next::Go(Stage::Trial),
            Self::Unchanged => Next::End(Outcome::NoChange, "no change was proposed".to_owned()),
            Self::Tried(reason) => Next::End(Outcome::Rejected, reason),
            Self::Failed(failure) => Next::End(Outcome::Rejected, failure.to_string()),
        }
    }
}

/// The commit whose files a proposal edits: the parent, or the candidate that a reviewer wants changed.
pub fn starting_point(attempt: &Attempt) -> Result<Oid> {
    attempt.progress.revision.as_ref().map_or_else(|| parent_of(attempt), |revision| Ok(revision.of.parse()?))
}

impl Steps<'_> {
    pub(super) fn vet(&self, attempt: &mut Attempt, workspace: &Workspace, parent: &Checkout) -> Result<Vetted> {
        let changes = workspace.changes();
        if changes.is_empty() {
            return Ok(Vetted::Unchanged);
        }
        if attempt.record.summary.is_empty() {
            attempt.record.summary =
                format!("Edit {}.", changes.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>().join(", "));
        }
        let (start, message) = (starting_point(attempt)?, commit_message(&attempt.record));
        let commit = self.project.repo.commit_files(start, parent_of(attempt)?, &changes, &message)?;
        self.adopt(attempt, commit)?;
        tracing::info!("candidate: {}", text::head(&attempt.record.summary, 300));
        match self.earlier_try(attempt)? {
            Some(reason) => Ok(Vetted::Tried(reason)),
            None => self.check(attempt, parent),
        }
    }

    /// Makes `commit` the attempt's candidate. The scope is checked again here, on what git would really land.
    fn adopt(&self, attempt: &mut Attempt, commit: Oid) -> Result<()> {
        let (repo, parent) = (&self.project.repo, parent_of(attempt)?);
        let changes = repo.changes(parent, commit)?;
        for change in changes.iter().filter(|_| attempt.record.kind == Kind::Edit) {
            ensure!(
                change.is_plain_edit && self.game.allowlist.permits(&change.path),
                "the candidate changes {}, which is not editable",
                change.path
            );
        }
        let Attempt { record, progress } = attempt;
        record.commit = Some(commit.to_string());
        record.bytes_added = changes.iter().map(|change| change.bytes_added).sum();
        record.files_changed = changes.into_iter().map(|change| change.path).collect();
        progress.tree = Some(repo.tree_of(commit)?.to_string());
        progress.diff = text::head(&self.project.redactor.text(&repo.patch(parent, commit)?), MAX_STORED_DIFF_BYTES);
        Ok(())
    }

    /// The step for a candidate that was moved to a new parent, or that no proposal made.
    pub(super) fn check_again(&self, attempt: &mut Attempt) -> Result<Next> {
        if let Err(error) = self.adopt(attempt, commit_of(attempt)?) {
            return Ok(Next::End(Outcome::Rejected, format!("{error:#}")));
        }
        if attempt.record.kind == Kind::Promotion {
            return Ok(Next::Go(Stage::Trial));
        }
        let parent = match self.parent_checkout(attempt) {
            Ok(parent) => parent,
            // Undoing a change may be the very way to mend a broken bot.
            Err(_) if attempt.record.reverts.is_some() => return Ok(Next::Go(Stage::Trial)),
            Err(error) => return Err(error),
        };
        Ok(self.check(attempt, &parent)?.into_next())
    }

    fn check(&self, attempt: &Attempt, parent: &Checkout) -> Result<Vetted> {
        Ok(self.candidate_checkout(attempt, parent)?.map_or_else(Vetted::Failed, |_| Vetted::Sound))
    }

    /// Trying a tree again and again would land it by luck in the end. A change that won in another week may return.
    fn earlier_try(&self, attempt: &Attempt) -> Result<Option<String>> {
        let earlier = self
            .project
            .store
            .attempts_with_tree(&self.game.name, attempt.progress.tree.as_deref().unwrap_or_default())?;
        let counts = |other: &&Attempt| {
            let won_elsewhere =
                other.record.outcome == Some(Outcome::Merged) && other.record.week_branch != attempt.record.week_branch;
            other.record.id != attempt.record.id && !won_elsewhere
        };
        let describe = |other: &Attempt| {
            format!(
                "exactly this was already tried, in attempt {} ({}: {})",
                other.record.id,
                other.record.outcome_name(),
                other.record.reason
            )
        };
        // The oldest has the verdict; later ones only point to it.
        Ok(earlier.iter().rfind(counts).map(|other| text::head(&describe(other), 400)))
    }
}
