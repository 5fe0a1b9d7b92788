//! An edit in play: each look at it weighs its games, and keeps it on top of the bot as that changes.

use anyhow::{Context, Result};
use git2::Oid;

use super::stages::submit;
use crate::config::{GameConfig, Gate};
use crate::domain::{Attempt, Candidate, Event, Evidence, ExperimentReport, Kind, Plan, Reason};
use crate::gate::needs_trial;
use crate::line::current_week;
use crate::project::GameSession;
use crate::stats::Ruling;
use crate::{live, publish};

const OUTLIVED: &str = "its week has ended. The edit stays in play, and gets a new pull request if it is kept";

/// Gives an edit that is before its gate a place in the experiment, unless it has one.
pub(super) fn enrol(game: &GameConfig, Attempt { plan, notes, .. }: &mut Attempt) {
    if game.gate != Gate::Experiment || plan.kind != Kind::Edit || needs_trial(game, plan, notes.mode) {
        notes.experiment = None;
    } else if notes.experiment.is_none() {
        let name = if plan.retrials == 0 { plan.id.to_string() } else { format!("{}-{}", plan.id, plan.retrials) };
        notes.experiment = Some(ExperimentReport { name, scale: game.scoring.scale, ..ExperimentReport::default() });
    }
}

pub(super) fn follow(session: &GameSession, attempt: &mut Attempt, candidate: Candidate) -> Result<Event> {
    let &GameSession { project, game, .. } = session;
    if game.gate != Gate::Experiment {
        return Ok(Event::ended(Reason::Altered("`gate` was changed while it was in play".to_owned())));
    }
    let name = attempt.notes.experiment.as_ref().context("it is in no experiment")?.name.clone();
    let (report, effect) = live::weigh(project, game, &name)?;
    let ruling = effect.ruling(game.experiment.max_games);
    let (evidence, waiting) = (report.describe(), Event::paused(Reason::InPlay(report.describe())));
    attempt.notes.experiment = Some(report.clone());
    match ruling {
        Ruling::Drop => return Ok(Event::ended(Reason::Dropped(evidence))),
        Ruling::MissingResults => {
            return Ok(Event::ended(Reason::Dropped(format!("games with it seldom come back; {evidence}"))));
        }
        Ruling::Continues | Ruling::Yields | Ruling::Keep => {}
    }
    // Its reviewer may have changed their mind.
    if attempt.publication.as_ref().is_some_and(|publication| !publication.pull.is_outlived) {
        match submit(session, attempt, &candidate)? {
            Event::Admitted(_) => {}
            event => return Ok(event),
        }
    }
    // Between two weeks it only waits.
    let week = current_week(project, game)?;
    let Some(tip) = project.repo.tip(&week)? else { return Ok(waiting) };
    if let Some(failure) = live::failure_of(&project.store, game, &name, tip)? {
        return Ok(Event::ended(Reason::CheckFailed(failure)));
    }
    // A pull request follows the forge's branch. To follow the local one as well would go back and forth where they differ.
    let follows_forge = attempt.publication.is_some() && project.settings.forge.is_some();
    Ok(if week != attempt.plan.target {
        move_to_week(session, attempt, &candidate, week, tip)?
    } else if !follows_forge && !project.repo.contains(candidate.parent, tip)? {
        publish::rebase(project, &attempt.plan, &candidate, tip)?
    } else if ruling == Ruling::Keep {
        let mut record = attempt.record();
        record.experiment = Some(ExperimentReport { kept: true, ..report });
        let commit = project.repo.reword(candidate.commit, &publish::commit_message(&record))?;
        attempt.notes.experiment = record.experiment;
        Event::Passed(Candidate { commit, ..candidate }, Evidence::Unmeasured)
    } else {
        waiting
    })
}

/// Its pull request is for the old week's branch, so it is closed. The approval stands.
fn move_to_week(
    session: &GameSession,
    attempt: &mut Attempt,
    candidate: &Candidate,
    week: String,
    tip: Oid,
) -> Result<Event> {
    let project = session.project;
    if let Some(publication) = &mut attempt.publication {
        // Stored first, or after a crash our own closing would pass for the reviewer's.
        publication.pull.is_outlived = true;
        let mut publication = publication.clone();
        project.store.save_attempt(attempt)?;
        if let Event::FoundMerged = publish::tidy(project, &attempt.plan, &mut publication, OUTLIVED)? {
            return submit(session, attempt, candidate);
        }
    }
    let plan = Plan { target: week, ..attempt.plan.clone() };
    let event = publish::rebase(project, &plan, candidate, tip)?;
    (attempt.plan, attempt.publication) = (plan, None);
    Ok(event)
}
