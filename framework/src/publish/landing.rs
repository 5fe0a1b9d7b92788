//! After a pull request has closed: finds out what really landed. A merge request pins the head but not the base, and
//! people press the button whenever they like, so the merged tree can differ from the measured one.

use anyhow::{Result, bail};

use super::pull_request::is_ours;
use super::{Progress, Submission};
use crate::domain::{Candidate, Event, Fault, Reason};
use crate::forge::{Hosted, Opinion, Pull};
use crate::gate::needs_trial;
use crate::line::follow_week;
use crate::project::Project;
use crate::text;

/// A replica can lag for a moment. A commit that stays missing for longer was removed by a forced push.
const MAX_LOOKS_FOR_MERGE: u32 = 8;

pub fn take_closing(forge: &Hosted, submission: &Submission, progress: &mut Progress, pull: &Pull) -> Result<Event> {
    let Submission { project: Project { repo, .. }, game, plan, record, candidate, .. } = submission;
    let Progress { publication, warning } = progress;
    let Some(commit) = pull.merged_as else {
        let why = submission.withdrawal().map_or_else(|| closed_by_reviewer(forge, pull).map(Into::into), Ok)?;
        return Ok(Event::Ended(why, None));
    };
    let branch = &pull.base_branch;
    let tip = forge.fetch(repo, &[branch])?.remove(branch);
    if !repo.has(commit)? {
        publication.pull.looks_for_merge += 1;
        if tip.is_some() && publication.pull.looks_for_merge <= MAX_LOOKS_FOR_MERGE {
            bail!(Fault::Transient(format!("the merged commit is not on {branch} yet")));
        }
        publication.pull.has_landed = true;
        return Ok(Event::ended(Reason::BranchLost(branch.clone())));
    }
    match tip.filter(|_| *branch == plan.target) {
        // The author's own base branch is theirs to pull.
        Some(tip) if plan.kind.is_for_base() => repo.set_forge_base(branch, tip)?,
        Some(tip) => follow_week(repo, branch, tip),
        None => {}
    }

    let is_all_ours = pull.head.parse().is_ok_and(|head| is_ours(publication, head));
    // Where it is not known how many commits landed, they are measured together, against the old parent.
    let parent = repo.info(commit)?.parents.first().copied().filter(|_| is_all_ours).unwrap_or(candidate.parent);
    let landed = Candidate { parent, commit, ..(*candidate).clone() };
    let is_measured = record.trial.is_some() && repo.tree_of(commit)? == candidate.tree;
    publication.pull.has_landed = true;
    publication.pull.asked_to_merge &= is_all_ours && !pull.is_merged_by_another;
    *warning = (!is_all_ours).then_some("it was merged with someone else's commits on it");
    Ok(match is_measured || !needs_trial(game, plan, record.mode) {
        true => Event::Landed(landed),
        false => Event::LandedUnmeasured(landed),
    })
}

fn closed_by_reviewer(forge: &Hosted, pull: &Pull) -> Result<Reason> {
    let mut said = forge.reviews(pull.number)?.into_iter().rev().filter(|review| review.opinion != Opinion::Approve);
    Ok(Reason::TurnedDown(match said.find(|review| !review.text.is_empty()) {
        Some(review) => format!("a reviewer closed it: {}", text::one_line(&review.text, 500)),
        None => "a reviewer closed it, and gave no reason".to_owned(),
    }))
}
