//! Drives an attempt from whatever stage it has reached, storing it after each step.

use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use git2::Oid;
use serde_json::json;

use super::at_hand::AtHand;
use super::{Finished, Project};
use crate::config::GameConfig;
use crate::domain::{Fault, Outcome};
use crate::model::ModelError;
use crate::store::{Attempt, Journal, Stage, Trace};

/// What a step decided.
pub enum Next {
    Go(Stage),
    End(Outcome, String),
    /// Stop here, for something that should happen by itself.
    Wait(String),
    /// Stop here until a person acts.
    AwaitReview(String),
}

/// What the steps of one attempt share. Each step takes the attempt, and changes it.
pub struct Steps<'a> {
    pub project: &'a Project,
    pub game: &'a GameConfig,
    pub trace: &'a Trace,
    pub journal: &'a Journal,
    pub at_hand: AtHand<'a>,
}

impl Project {
    /// The caller holds the game's lock. An error here means that the outcome could not even be stored.
    pub fn drive(&self, game: &GameConfig, mut attempt: Attempt) -> Result<Finished> {
        let trace = self.store.trace(&game.name, &attempt.record.game_id, &attempt.record.id)?;
        let journal = self.store.journal(&attempt.record)?;
        let steps = Steps { project: self, game, trace: &trace, journal: &journal, at_hand: AtHand::default() };
        let (was, mut error) = (attempt.record.outcome, None);
        self.store.take_up(&attempt)?;
        loop {
            let started = Instant::now();
            let next = steps.take(&mut attempt).unwrap_or_else(|cause| after_error(&attempt, error.insert(cause)));
            let Attempt { record, progress } = &mut attempt;
            record.elapsed_s = ((record.elapsed_s + started.elapsed().as_secs_f64()) * 1000.0).round() / 1000.0;
            let (stage, outcome, reason) = match next {
                Next::Go(stage) => (Some(stage), None, "in progress".to_owned()),
                Next::Wait(reason) => (None, None, reason),
                Next::AwaitReview(reason) => (None, Some(Outcome::AwaitingReview), reason),
                // Its branch and pull request are cleared away first, so that a crash cannot leave them behind.
                Next::End(outcome, reason) if record.branch.is_some() && progress.stage != Stage::Tidy => {
                    progress.ending = Some((outcome, self.redactor.text(&reason)));
                    (Some(Stage::Tidy), None, "in progress".to_owned())
                }
                Next::End(outcome, reason) => {
                    trace.record("outcome", json!({"outcome": outcome, "reason": reason}));
                    (Some(Stage::Done), Some(outcome), reason)
                }
            };
            (progress.stage, record.outcome) = (stage.unwrap_or(progress.stage), outcome);
            record.reason = self.redactor.text(&reason);
            if matches!(stage, None | Some(Stage::Done)) {
                self.store.save_attempt(&attempt)?;
                return Ok(Finished { record: attempt.record, error, was });
            }
            self.store.save_stage(&attempt)?;
        }
    }
}

/// Work is kept, to be resumed, wherever that may help. A candidate that has won its trial is never thrown away.
fn after_error(attempt: &Attempt, error: &anyhow::Error) -> Next {
    let Attempt { record, progress } = attempt;
    let can_resume = matches!(progress.stage, Stage::Publish | Stage::Audit | Stage::Tidy)
        || matches!(Fault::of(&error), Some(Fault::Budget(_)))
        || matches!(Fault::of(&error), Some(Fault::Transient(_) | Fault::NeedsPerson(_) | Fault::RateLimited(_)))
        || (error.is::<ModelError>() && (progress.pull.number.is_some() || record.search.is_some()));
    match record.outcome {
        _ if !can_resume || record.dry_run => Next::End(Outcome::Failed, format!("{error:#}")),
        Some(Outcome::AwaitingReview) => Next::AwaitReview(record.reason.clone()),
        _ => Next::Wait(format!("waiting: {error:#}")),
    }
}

impl Steps<'_> {
    fn take(&self, attempt: &mut Attempt) -> Result<Next> {
        match attempt.progress.stage {
            Stage::Play => self.play_sample(attempt),
            Stage::Analyse => self.analyse(attempt),
            Stage::Propose => self.propose(attempt),
            Stage::Check => self.check_again(attempt),
            Stage::Trial => self.judge(attempt),
            Stage::Publish => self.publish(attempt),
            Stage::Audit => self.audit(attempt),
            Stage::Tidy => self.tidy(attempt),
            Stage::Done => Err(anyhow!("attempt {} is already over", attempt.record.id)),
        }
    }

    pub fn warn(&self, attempt: &mut Attempt, warning: String) {
        let warning = self.project.redactor.text(&warning);
        if !attempt.record.warnings.contains(&warning) {
            tracing::warn!("{warning}");
            attempt.record.warnings.push(warning);
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}. Mend that with a new commit on the base branch")]
pub struct BrokenParent(pub String);

pub fn parent_of(attempt: &Attempt) -> Result<Oid> {
    Ok(attempt.record.parent.as_deref().context("the attempt has no parent")?.parse()?)
}

pub fn commit_of(attempt: &Attempt) -> Result<Oid> {
    Ok(attempt.record.commit.as_deref().context("the attempt has no commit")?.parse()?)
}
