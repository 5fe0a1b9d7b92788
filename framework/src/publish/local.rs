//! Publishing without a forge: branches in the user's own repository, and no pull requests.

use anyhow::Result;

use super::{Submission, rebase};
use crate::domain::{Event, Reason};
use crate::repo::Moved;

pub fn publish(submission: &Submission, branch: &str) -> Result<Event> {
    let Submission { project, plan, record, candidate, .. } = submission;
    let repo = &project.repo;
    loop {
        let Some(tip) = repo.tip(&plan.target)? else {
            return Ok(Event::ended(Reason::BranchDeleted(plan.target.clone())));
        };
        if repo.contains(tip, candidate.commit)? {
            return Ok(Event::Landed((*candidate).clone()));
        } else if let Some(why) = submission.withdrawal() {
            return Ok(Event::Ended(why, None));
        } else if submission.needs_approval() {
            repo.set_own_branch(branch, Some(candidate.commit))?;
            let effect = if record.needs_games() { "lets it into live games" } else { "lands it" };
            let words = format!("{}; `policy-manager approve {}` {effect}", record.grounds(), plan.id);
            return Ok(Event::paused(Reason::AwaitingApproval(words)));
        } else if record.needs_games() {
            return Ok(Event::Admitted((*candidate).clone()));
        } else if tip != candidate.parent {
            return rebase(project, plan, candidate, tip);
        }
        let _base_lock = plan.kind.is_for_base().then(|| project.store.lock_base()).transpose()?;
        if repo.advance(&plan.target, Some(tip), candidate.commit)? == Moved::Yes {
            return Ok(Event::Landed((*candidate).clone()));
        }
    }
}
