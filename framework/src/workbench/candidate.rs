//! Makes a commit a candidate, and sees whether it may go before its gate.

use anyhow::Result;
use git2::Oid;

use super::Workbench;
use crate::checkout::Built;
use crate::config::GameConfig;
use crate::domain::{Candidate, Kind, Mode, Plan, Proposer, Reason};
use crate::project::Project;
use crate::repo::{Change, Repo};
use crate::text;

const MAX_STORED_DIFF_BYTES: usize = 256 << 10;

/// A candidate's message until it has passed its gate, when the evidence is known.
pub fn draft_message(plan: &Plan) -> String {
    format!("{}: A candidate of attempt {}\n", plan.game, plan.id)
}

pub fn describe(Project { repo, redactor, .. }: &Project, parent: Oid, commit: Oid) -> Result<Candidate> {
    let changes = repo.changes(parent, commit)?;
    Ok(Candidate {
        parent,
        commit,
        tree: repo.tree_of(commit)?,
        bytes_added: changes.iter().map(|change| change.bytes_added).sum(),
        files: changes.into_iter().map(|change| change.path).collect(),
        diff: text::head(&redactor.text(&repo.patch(parent, commit)?), MAX_STORED_DIFF_BYTES),
    })
}

/// The first file that the candidate changes and may not. This looks at what git would really land.
pub fn file_out_of_scope(repo: &Repo, game: &GameConfig, mode: Mode, candidate: &Candidate) -> Result<Option<String>> {
    let is_a_persons = mode.proposer() == Proposer::Person;
    let is_plain =
        |change: &Change| is_a_persons || change.is_plain_edit || (change.is_plain_addition && game.allows_new_files());
    let mut changes = repo.changes(candidate.parent, candidate.commit)?.into_iter();
    Ok(changes.find(|change| !is_plain(change) || !game.allowlist.permits(&change.path)).map(|change| change.path))
}

/// Checks a ready-made candidate's scope and build. Returns why it may not go before its gate, if that is so.
pub fn check(bench: &Workbench, kind: Kind, mode: Mode, candidate: &Candidate) -> Result<Option<Reason>> {
    if kind == Kind::Edit
        && let Some(path) = file_out_of_scope(&bench.project.repo, bench.game, mode, candidate)?
    {
        return Ok(Some(Reason::NotEditable(path)));
    }
    // Undoing a change may be the very way to mend a broken bot.
    if kind == Kind::Promotion || (kind == Kind::Revert && bench.try_parent(candidate.parent)?.ready().is_none()) {
        return Ok(None);
    }
    Ok(match bench.candidate(candidate)? {
        Built::Ready(_) => None,
        Built::Failed(failure) => Some(Reason::CheckFailed(failure.to_string())),
    })
}
