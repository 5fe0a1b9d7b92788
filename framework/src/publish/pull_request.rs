//! Publishing on GitHub or Gitea. Each pass looks at the forge and does the next thing, so any pass can be repeated.

use std::time::Duration;

use anyhow::Result;
use git2::Oid;
use jiff::SignedDuration;

use super::landing::take_closing;
use super::message::{commit_message, subject};
use super::pull_body::{mark, pull_body};
use super::review::heed_reviews;
use super::{Progress, Submission, rebase};
use crate::domain::{Event, Fault, Plan, Publication, PullState, Reason};
use crate::forge::{Hosted, Merging, Obstacle, Pull, Review, with_retries};
use crate::text;

/// A check that has not reported after this long needs a person, and must not hold up other candidates.
const CHECK_PATIENCE: SignedDuration = SignedDuration::from_hours(1);
/// A failed check may be run again, so its pull request stays open for this long.
const FAILED_CHECK_PATIENCE: SignedDuration = SignedDuration::from_hours(24);
const MAX_TIMES_QUEUED: u32 = 3;

pub fn publish(forge: &Hosted, submission: &Submission, progress: &mut Progress) -> Result<Event> {
    if !is_ours(&progress.publication, submission.candidate.commit) {
        // Stored before the push, so that a later pass can tell our commits from other people's.
        progress.publication.pull.heads.push(submission.candidate.commit.to_string());
        (submission.save)(&progress.publication)?;
    }
    for pause_ms in [100, 200, 400, 800, 1600, 2000, 0] {
        match with_retries(|| pass(forge, submission, progress))? {
            Some(event) => return Ok(event),
            None => std::thread::sleep(Duration::from_millis(pause_ms)),
        }
    }
    Ok(held_up(submission, &mut progress.publication.pull, Obstacle::Undecided))
}

/// None if the forge needs a moment.
fn pass(forge: &Hosted, submission: &Submission, progress: &mut Progress) -> Result<Option<Event>> {
    let Submission { project, plan, record, candidate, .. } = submission;
    let (repo, target, branch) = (&project.repo, &plan.target, progress.publication.branch.clone());
    // The branches are read first. Read second, a merge in between would look like a base that has moved.
    let tips = forge.fetch(repo, &[target, &branch])?;
    let pull = own_pull(forge, plan, &mut progress.publication)?;
    if let Some(pull) = pull.as_ref().filter(|pull| !pull.is_open) {
        return take_closing(forge, submission, progress, pull).map(Some);
    }
    let (publication, head) = (&mut progress.publication, tips.get(&branch).copied());
    // It is still open, so no earlier request to merge it went through, unless a queue is holding that.
    publication.pull.asked_to_merge &= publication.pull.times_queued > 0;
    let altered = |how: String| Some(Reason::Altered(how).into());
    let objection = match (&pull, head) {
        (_, Some(head)) if !is_ours(publication, head) => {
            altered(format!("someone pushed to {branch}, so it is no longer what was measured"))
        }
        (Some(pull), _) if pull.base_branch != *target => {
            altered(format!("its pull request was pointed at {}, where it was not measured", pull.base_branch))
        }
        _ => submission.withdrawal(),
    };
    if let Some(why) = objection {
        return Ok(Some(Event::Ended(why, None)));
    }
    match tips.get(target) {
        None => forge.push(repo, target, None, Some(candidate.parent))?,
        // A queued pull request cannot be pushed to. What the queue lands is measured afterwards.
        Some(&tip) if tip != candidate.parent && publication.pull.times_queued == 0 => {
            return rebase(project, plan, candidate, tip).map(Some);
        }
        Some(_) => {}
    }
    if head != Some(candidate.commit) {
        forge.push(repo, &branch, head, Some(candidate.commit))?;
    }

    let (title, body) = (subject(record), pull_body(record, submission.game));
    let pull = match pull {
        Some(pull) if publication.pull.described == record.commit => pull,
        Some(pull) => forge.describe_pull(pull.number, &title, &body).map(|()| pull)?,
        None => {
            forge.open_pull(&branch, target, &title, &body).inspect(|pull| tracing::info!("opened {}", pull.url))?
        }
    };
    remember(publication, &pull);
    publication.pull.described = record.commit;
    let reviews = forge.reviews(pull.number)?;
    match heed_reviews(forge, submission, &mut publication.pull, &pull, &reviews)? {
        Some(event) => Ok(Some(event)),
        None if record.needs_games() => Ok(Some(Event::Admitted((*candidate).clone()))),
        None => try_to_merge(forge, submission, progress, &pull, &reviews),
    }
}

fn try_to_merge(
    forge: &Hosted,
    submission: &Submission,
    progress: &mut Progress,
    pull: &Pull,
    reviews: &[Review],
) -> Result<Option<Event>> {
    let (commit, requirements) = (submission.candidate.commit, forge.requirements(&pull.base_branch)?);
    let publication = &mut progress.publication;
    match forge.obstacle(pull, commit, &requirements, reviews)? {
        Some(Obstacle::Undecided) => return Ok(None),
        Some(obstacle) => return Ok(Some(held_up(submission, &mut publication.pull, obstacle))),
        None => {}
    }
    let was_queued = std::mem::replace(&mut publication.pull.asked_to_merge, true);
    let asked = (submission.save)(publication)
        .and_then(|()| forge.merge(pull, commit, &commit_message(&submission.record), &requirements));
    // Only a merge of our own may be reverted, so a request that is known to have done nothing must not count.
    publication.pull.asked_to_merge = match &asked {
        Ok(Merging::Done | Merging::Queued { .. }) => true,
        Ok(Merging::Refused(_) | Merging::NotYet) => was_queued,
        Err(error) => was_queued || Fault::is_transient(error),
    };
    let obstacle = match asked? {
        Merging::Done => {
            let closed = Some(forge.pull(pull.number)?).filter(|pull| !pull.is_open);
            return closed.map(|pull| take_closing(forge, submission, progress, &pull)).transpose();
        }
        Merging::NotYet => return Ok(None),
        Merging::Refused(why) => Obstacle::NeedsPerson(format!("the forge to allow the merge ({why})")),
        Merging::Queued { anew } => {
            let times = &mut publication.pull.times_queued;
            *times = (*times + u32::from(anew)).max(1);
            if *times > MAX_TIMES_QUEUED {
                let words = format!("the merge queue dropped it {MAX_TIMES_QUEUED} times");
                return Ok(Some(Event::ended(Reason::ForgeRefused(words))));
            }
            Obstacle::Pending("its turn in the merge queue".to_owned())
        }
    };
    Ok(Some(held_up(submission, &mut publication.pull, obstacle)))
}

fn held_up(Submission { project, record, .. }: &Submission, state: &mut PullState, obstacle: Obstacle) -> Event {
    let now = project.now();
    let key = format!("{:?} {obstacle:?}", record.commit.map(|commit| commit.to_string()));
    state.held_up.take_if(|(earlier, _)| *earlier != key);
    let waited = now.duration_since(state.held_up.get_or_insert((key, now)).1);
    let (obstacle, may_clear_by_itself) = match obstacle {
        Obstacle::Pending(what) => (what, true),
        Obstacle::Undecided => ("the forge to find it mergeable".to_owned(), true),
        Obstacle::NeedsPerson(what) => (what, false),
        Obstacle::FailedCheck(what) if waited < FAILED_CHECK_PATIENCE => (format!("{what}, which failed"), false),
        Obstacle::FailedCheck(what) => return Event::ended(Reason::ForgeRefused(format!("{what} failed"))),
    };
    let grounds = record.grounds().to_string();
    Event::paused(match may_clear_by_itself && waited < CHECK_PATIENCE {
        true => Reason::AwaitingForge { obstacle, grounds },
        false => Reason::BlockedByForge { obstacle, grounds },
    })
}

pub(super) fn own_pull(forge: &Hosted, plan: &Plan, publication: &mut Publication) -> Result<Option<Pull>> {
    let number = match publication.pull.number {
        None => forge.find_pull(&publication.branch, &plan.target, &mark(&plan.id))?,
        known => known,
    };
    Ok(number.map(|number| forge.pull(number)).transpose()?.inspect(|pull| remember(publication, pull)))
}

fn remember(publication: &mut Publication, pull: &Pull) {
    (publication.pull.number, publication.url) = (Some(pull.number), Some(text::one_line(&pull.url, 500)));
}

pub(super) fn is_ours(publication: &Publication, head: Oid) -> bool {
    publication.pull.heads.contains(&head.to_string())
}
