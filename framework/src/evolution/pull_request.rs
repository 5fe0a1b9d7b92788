//! Publishing on GitHub or Gitea. Each pass looks at the forge and does the next thing, so any pass can be repeated.

use std::time::Duration;

use anyhow::Result;
use git2::Oid;
use jiff::SignedDuration;

use super::judge::grounds;
use super::message::{commit_message, subject};
use super::pull_body::{mark, plain, pull_body};
use super::steps::{Next, Steps, commit_of, parent_of};
use crate::domain::{Fault, Outcome};
use crate::forge::{Hosted, Merging, Obstacle, Opinion, Pull, Review, persevering};
use crate::store::{Attempt, Stage};
use crate::text;

/// A check that has not reported after this long needs a person, and must not hold up other candidates.
const CHECK_PATIENCE: SignedDuration = SignedDuration::from_hours(1);
/// A failed check may be run again, so its pull request stays open for this long.
const FAILED_CHECK_PATIENCE: SignedDuration = SignedDuration::from_hours(24);
const MAX_TIMES_QUEUED: u32 = 3;

impl Steps<'_> {
    pub(super) fn publish_as_pull(&self, forge: &Hosted, attempt: &mut Attempt, branch: &str) -> Result<Next> {
        let commit = commit_of(attempt)?.to_string();
        if !attempt.progress.pull.heads.contains(&commit) {
            // Stored before the push, so that a later pass can tell our commits from other people's.
            attempt.progress.pull.heads.push(commit);
            return Ok(Next::Go(Stage::Publish));
        }
        for pause_ms in [100, 200, 400, 800, 1600, 2000, 0] {
            match persevering(|| self.pass(forge, attempt, branch))? {
                Some(next) => return Ok(next),
                None => std::thread::sleep(Duration::from_millis(pause_ms)),
            }
        }
        Ok(self.held_up(attempt, Obstacle::Undecided))
    }

    /// None if the forge needs a moment.
    fn pass(&self, forge: &Hosted, attempt: &mut Attempt, branch: &str) -> Result<Option<Next>> {
        let (repo, week) = (&self.project.repo, attempt.record.week_branch.clone());
        // The branches are read first. Read second, a merge in between would look like a base that has moved.
        let tips = forge.fetch(repo, &[&week, branch])?;
        let pull = self.own_pull(forge, attempt, branch)?;
        if let Some(pull) = pull.as_ref().filter(|pull| !pull.is_open) {
            return self.take_closing(forge, attempt, pull).map(Some);
        }
        let (parent, commit, head) = (parent_of(attempt)?, commit_of(attempt)?, tips.get(branch).copied());
        let objection = match (&pull, head) {
            (_, Some(head)) if !is_ours(attempt, head) => {
                Some(format!("someone pushed to {branch}, so it is no longer what was measured"))
            }
            (Some(pull), _) if pull.base_branch != week => {
                Some(format!("its pull request was pointed at {}, where it was not measured", pull.base_branch))
            }
            _ => attempt.progress.rejection.clone(),
        };
        if let Some(reason) = objection {
            return Ok(Some(Next::End(Outcome::Rejected, reason)));
        }
        match tips.get(&week) {
            None => forge.push(repo, &week, None, Some(parent))?,
            // A queued pull request cannot be pushed to. What the queue lands is measured afterwards.
            Some(&tip) if tip != parent && attempt.progress.pull.times_queued == 0 => {
                return self.move_onto(attempt, tip).map(Some);
            }
            Some(_) => {}
        }
        if head != Some(commit) {
            forge.push(repo, branch, head, Some(commit))?;
        }

        let (title, body) = (subject(&attempt.record), pull_body(&attempt.record, self.game));
        let pull = match pull {
            Some(pull) if attempt.progress.pull.described == attempt.record.commit => pull,
            Some(pull) => forge.describe_pull(pull.number, &title, &body).map(|()| pull)?,
            None => {
                forge.open_pull(branch, &week, &title, &body).inspect(|pull| tracing::info!("opened {}", pull.url))?
            }
        };
        remember(attempt, &pull);
        attempt.progress.pull.described = attempt.record.commit.clone();
        let reviews = forge.reviews(pull.number)?;
        match self.heed_reviews(forge, attempt, &pull, &reviews)? {
            Some(next) => Ok(Some(next)),
            None => self.try_to_merge(forge, attempt, &pull, &reviews),
        }
    }

    fn try_to_merge(
        &self,
        forge: &Hosted,
        attempt: &mut Attempt,
        pull: &Pull,
        reviews: &[Review],
    ) -> Result<Option<Next>> {
        let (commit, requirements) = (commit_of(attempt)?, forge.requirements(&pull.base_branch)?);
        match forge.obstacle(pull, commit, &requirements, reviews)? {
            Some(Obstacle::Undecided) => return Ok(None),
            Some(obstacle) => return Ok(Some(self.held_up(attempt, obstacle))),
            None => {}
        }
        if !std::mem::replace(&mut attempt.progress.pull.asked_to_merge, true) {
            self.project.store.save_attempt(attempt)?;
        }
        let obstacle = match forge.merge(pull, commit, &commit_message(&attempt.record), &requirements)? {
            Merging::Done => return self.pull_once_closed(forge, attempt, pull.number),
            Merging::Refused(why) => Obstacle::NeedsPerson(format!("the forge to allow the merge ({why})")),
            Merging::Queued { anew } => {
                let times = &mut attempt.progress.pull.times_queued;
                *times = (*times + u32::from(anew)).max(1);
                if *times > MAX_TIMES_QUEUED {
                    return Ok(Some(Next::End(
                        Outcome::Rejected,
                        format!("the merge queue dropped it {MAX_TIMES_QUEUED} times"),
                    )));
                }
                Obstacle::Pending("its turn in the merge queue".to_owned())
            }
        };
        Ok(Some(self.held_up(attempt, obstacle)))
    }

    fn pull_once_closed(&self, forge: &Hosted, attempt: &mut Attempt, number: u64) -> Result<Option<Next>> {
        let pull = Some(forge.pull(number)?).filter(|pull| !pull.is_open);
        pull.map(|pull| self.take_closing(forge, attempt, &pull)).transpose()
    }

    fn take_closing(&self, forge: &Hosted, attempt: &mut Attempt, pull: &Pull) -> Result<Next> {
        if let Some(landed) = pull.merged_as {
            return self.take_landing(forge, attempt, pull, landed);
        }
        let mut said =
            forge.reviews(pull.number)?.into_iter().rev().filter(|review| review.opinion != Opinion::Approve);
        let reason = match said.find(|review| !review.text.is_empty()) {
            Some(review) => format!("a reviewer closed it: {}", text::one_line(&review.text, 500)),
            None => "a reviewer closed it, and gave no reason".to_owned(),
        };
        Ok(Next::End(Outcome::Rejected, attempt.progress.rejection.clone().unwrap_or(reason)))
    }

    fn held_up(&self, attempt: &mut Attempt, obstacle: Obstacle) -> Next {
        let (now, key) = (self.project.now(), format!("{:?} {obstacle:?}", attempt.record.commit));
        let held = &mut attempt.progress.pull.held_up;
        held.take_if(|(earlier, _)| *earlier != key);
        let waited = now.duration_since(held.get_or_insert((key, now)).1);
        let waiting = |what: &str| format!("waiting for {what}; {}", grounds(&attempt.record));
        let pending = if waited < CHECK_PATIENCE { Next::Wait } else { Next::AwaitReview };
        match obstacle {
            Obstacle::Pending(what) => pending(waiting(&what)),
            Obstacle::Undecided => pending(waiting("the forge to find it mergeable")),
            Obstacle::NeedsPerson(what) => Next::AwaitReview(waiting(&what)),
            Obstacle::FailedCheck(what) if waited < FAILED_CHECK_PATIENCE => {
                Next::AwaitReview(waiting(&format!("{what}, which failed")))
            }
            Obstacle::FailedCheck(what) => Next::End(Outcome::Rejected, format!("{what} failed")),
        }
    }

    /// Closes the pull request and deletes its branch. False if it turns out to have been merged meanwhile.
    pub(super) fn withdraw_pull(
        &self,
        forge: &Hosted,
        attempt: &mut Attempt,
        branch: &str,
        reason: &str,
    ) -> Result<bool> {
        persevering(|| {
            if !attempt.progress.pull.has_landed
                && let Some(pull) = self.own_pull(forge, attempt, branch)?
            {
                if pull.merged_as.is_some() {
                    return Ok(false);
                } else if pull.is_open {
                    forge.comment_once(pull.number, "closed", &format!("Closed: {}", plain(reason)))?;
                    forge.close_pull(pull.number)?;
                }
            }
            // A branch with someone else's commit on it is their work too, and stays.
            let head =
                forge.fetch(&self.project.repo, &[branch])?.remove(branch).filter(|&head| is_ours(attempt, head));
            match head.map_or(Ok(()), |head| forge.push(&self.project.repo, branch, Some(head), None)) {
                Err(error) if matches!(error.downcast_ref(), Some(Fault::NeedsPerson(_))) => {
                    tracing::warn!("{error:#}")
                }
                deleted => deleted?,
            }
            Ok(true)
        })
    }

    fn own_pull(&self, forge: &Hosted, attempt: &mut Attempt, branch: &str) -> Result<Option<Pull>> {
        let number = match attempt.progress.pull.number {
            None => forge.find_pull(branch, &attempt.record.week_branch, &mark(&attempt.record))?,
            known => known,
        };
        Ok(number.map(|number| forge.pull(number)).transpose()?.inspect(|pull| remember(attempt, pull)))
    }
}

fn remember(attempt: &mut Attempt, pull: &Pull) {
    (attempt.progress.pull.number, attempt.record.pr_url) = (Some(pull.number), Some(text::one_line(&pull.url, 500)));
}

pub(super) fn is_ours(attempt: &Attempt, head: Oid) -> bool {
    attempt.progress.pull.heads.contains(&head.to_string())
}
