//! Makes a commit a candidate, and sees whether it may go before its gate.

use anyhow::Result;
use git2::Oid;

use super::Workbench;
use crate::checkout::StepFailure;
use crate::config::GameConfig;
use crate::domain::{Candidate, Kind, Mode, Plan, Reason};
use crate::project::Project;
use crate::repo::{Change, Repo};
use crate::text;

const MAX_STORED_DIFF_BYTES: usize = 256 << 10;

pub enum Unfit {
    /// A file that is not editable.
    Changes(String),
    Fails(StepFailure),
}

impl From<Unfit> for Reason {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::Changes(path) => Self::NotEditable(path),
            Unfit::Fails(failure) => Self::CheckFailed(failure.to_string()),
        }
    }
}

/// A candidate's message until it has passed its gate, when the evidence is known.
pub fn draft_message(plan: &Plan) -> String {
    format!("{}: A candidate of attempt {}\n", plan.game, plan.id)
}

pub fn describe(Project { repo, redactor, .. }: &Project, parent: Oid, commit: Oid) -> Result<Candidate> {
    let changes = repo.changes(parent, commit)?;
    Ok(Candidate {
        parent,
        commit,
        tree: repo.tree_of(commit)?.to_string(),
        bytes_added: changes.iter().map(|change| change.bytes_added).sum(),
        files: changes.into_iter().map(|change| change.path).collect(),
        diff: text::head(&redactor.text(&repo.patch(parent, commit)?), MAX_STORED_DIFF_BYTES),
    })
}

/// The candidate's scope is checked again here, on what git would really land.
pub fn check(
    repo: &Repo,
    game: &GameConfig,
    bench: &Workbench,
    kind: Kind,
    mode: Mode,
    candidate: &Candidate,
) -> Result<Result<(), Unfit>> {
    let mut changes = repo.changes(candidate.parent, candidate.commit)?.into_iter().filter(|_| kind == Kind::Edit);
    let is_plain = |change: &Change| {
        mode == Mode::Manual || change.is_plain_edit || (change.is_plain_addition && game.allows_new_files())
    };
    if let Some(change) = changes.find(|change| !is_plain(change) || !game.allowlist.permits(&change.path)) {
        return Ok(Err(Unfit::Changes(change.path)));
    }
    // Undoing a change may be the very way to mend a broken bot.
    if kind == Kind::Promotion || (kind == Kind::Revert && bench.try_parent(candidate.parent)?.is_err()) {
        return Ok(Ok(()));
    }
    Ok(bench.candidate(candidate)?.map(drop).map_err(Unfit::Fails))
}
