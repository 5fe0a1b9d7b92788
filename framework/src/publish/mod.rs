//! Lands a candidate that has passed its gate. Each action looks first, so repeating it after a crash is harmless.

mod landing;
mod local;
mod message;
mod pull_body;
mod pull_request;
mod review;
mod tidy;

use anyhow::Result;
use git2::Oid;

pub use self::message::commit_message;
pub use self::pull_body::plain;
pub use self::review::turned_down;
pub use self::tidy::tidy;
use crate::config::{GameConfig, Graduate, Merge};
use crate::domain::{Candidate, Decision, Event, Explanation, Kind, Plan, Publication, Reason, Record};
use crate::project::Project;
use crate::workbench::{describe, draft_message};
use crate::{repo, text};

/// A candidate on its way to its branch.
pub struct Submission<'a> {
    pub project: &'a Project,
    pub game: &'a GameConfig,
    pub plan: &'a Plan,
    /// What the commit message and the pull request are written from.
    pub record: Record,
    pub candidate: &'a Candidate,
    pub decision: Option<&'a Decision>,
    /// Stores what must be known after a crash, before the action that it is about.
    pub save: &'a dyn Fn(&Publication) -> Result<()>,
}

/// What publishing has to say beside its event.
pub struct Progress {
    pub publication: Publication,
    pub warning: Option<&'static str>,
}

pub fn publish(submission: &Submission, progress: &mut Progress) -> Result<Event> {
    let project = submission.project;
    let event = match project.forge()? {
        Some(forge) => pull_request::publish(forge, submission, progress),
        None => local::publish(submission, &progress.publication.branch),
    }?;
    if matches!(event, Event::Landed(_) | Event::LandedUnmeasured(_)) {
        progress.publication.pull.landed_at.get_or_insert(project.now());
    }
    Ok(event)
}

/// A name for the candidate's own branch that nobody has used.
pub fn free_branch_name(project: &Project, plan: &Plan, suffix: &str) -> Result<String> {
    let plain = format!("evolution/{}{suffix}", text::slug(&plan.game_id));
    let on_forge = project.forge()?.map(|forge| forge.fetch(&project.repo, &[&plain])).transpose()?;
    let is_taken = on_forge.is_some_and(|tips| !tips.is_empty())
        || project.repo.tip(&plain)?.is_some()
        || project.store.branch_was_used(&plan.game_id, &plain)?;
    Ok(if is_taken { format!("{plain}-{}", plan.id) } else { plain })
}

/// What lands must be what was measured, so on a new parent a candidate starts again from its checks.
pub fn rebase(project: &Project, plan: &Plan, candidate: &Candidate, tip: Oid) -> Result<Event> {
    let (repo, branch) = (&project.repo, plan.target.clone());
    let commit = match repo.replay(candidate.parent, candidate.commit, tip, &draft_message(plan))? {
        repo::Merge::Clean(commit) => commit,
        repo::Merge::Conflict(conflict) => {
            return Ok(Event::ended(Reason::Conflict { branch, conflict: conflict.to_string() }));
        }
    };
    if repo.has_same_files(commit, tip)? {
        return Ok(Event::ended(Reason::AlreadyThere(branch)));
    }
    tracing::info!("{branch} has moved, so attempt {} is rebased and goes through its checks again", plan.id);
    Ok(Event::Rebased(describe(project, tip, commit)?))
}

impl Submission<'_> {
    fn needs_approval(&self) -> bool {
        is_reviewed(self.plan.kind, self.game) && self.decision != Some(&Decision::Approved)
    }

    fn withdrawal(&self) -> Option<Explanation> {
        match self.decision {
            Some(Decision::Withdrawn(why)) => Some(why.clone()),
            _ => None,
        }
    }
}

fn is_reviewed(kind: Kind, game: &GameConfig) -> bool {
    match kind {
        Kind::Edit | Kind::Promotion => game.merge == Merge::Review,
        Kind::Graduation => game.graduate == Graduate::Review,
        Kind::Revert => false,
    }
}
