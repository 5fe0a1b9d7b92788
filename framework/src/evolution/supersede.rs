//! A graduation that is approved in mid-week often conflicts with that week's edits, which were made to the old base.
//! The graduation was chosen by a person, and nobody should have to resolve a conflict between two of our own commits, so
//! the week starts again from it.

use anyhow::Result;
use git2::Oid;

use super::Project;
use super::steps::{commit_of, parent_of};
use crate::config::GameConfig;
use crate::domain::{Kind, Outcome};

const SUBJECT: &str = "Start again from graduation ";

impl Project {
    /// The week's next commit, if a graduation is the reason that base cannot be merged into `tip`.
    pub(super) fn start_again_from_base(&self, game: &GameConfig, tip: Oid) -> Result<Option<Oid>> {
        let graduations = self.store.attempts_of_kind(Kind::Graduation, Some(&game.name))?;
        let Some(graduation) = graduations.iter().find(|attempt| attempt.record.outcome == Some(Outcome::Merged))
        else {
            return Ok(None);
        };
        let (repo, base, landed) = (&self.repo, self.base_tip()?, commit_of(graduation)?);
        let merges =
            |commit: Oid| repo.merge(tip, commit, "A test of whether these conflict\n").map(|merged| merged.is_ok());
        // A person's own commit on the week's branch is never set aside.
        let is_the_cause = repo.contains(base, landed).unwrap_or(false)
            && !repo.contains(tip, landed)?
            && repo.is_all_ours(tip, base)?
            && merges(parent_of(graduation)?)?
            && !merges(landed)?;
        is_the_cause.then(|| repo.give_way(tip, base, &format!("{SUBJECT}{}\n", graduation.record.id))).transpose()
    }

    /// If the week has just started again, says so on the changes that it no longer holds. It is safe to repeat.
    pub(super) fn note_superseded(&self, branch: &str, tip: Oid) -> Result<()> {
        let message = self.repo.message_of(tip)?;
        let Some(graduation) = message.strip_prefix(SUBJECT).map(str::trim) else { return Ok(()) };
        for record in self.store.records_for(branch)?.iter().filter(|record| record.outcome == Some(Outcome::Merged)) {
            let mut change = self.attempt(&record.id)?;
            (change.record.outcome, change.record.on_probation) = (Some(Outcome::Reverted), false);
            change.record.reason =
                format!("set aside: the week started again from graduation {graduation}, which it conflicted with");
            tracing::warn!("attempt {} was {}", record.id, change.record.reason);
            self.store.save_attempt(&change)?;
        }
        Ok(())
    }
}
