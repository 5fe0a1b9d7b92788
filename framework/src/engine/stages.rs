//! Hands each stage to the folder that does its work, and turns the answer into an event.

use anyhow::{Result, bail};
use git2::Oid;

use super::start::choose_parent;
use super::undo::{Undo, begin_undo};
use super::{amend, bring_up_to_date, capacity, experiment, graduation};
use crate::config::Merge;
use crate::domain::{
    Attempt, AttemptId, Candidate, Decision, Event, Fault, Kind, Mode, Outcome, Plan, Publication, Reason, ReasonCode,
    Stage,
};
use crate::gate::{self, Judgement};
use crate::line::{base_tip, fetch_base};
use crate::project::GameSession;
use crate::propose::{self, ProposalContext};
use crate::publish::{self, Progress, Submission};
use crate::workbench::{self, Workbench};
use crate::{intake, text};

const UNAUDITED: &str = "what was merged is not what was measured, and it could not be measured again";

pub fn run_stage(session: &GameSession, bench: &Workbench, attempt: &mut Attempt) -> Result<Event> {
    let &Workbench { project, game, log, .. } = bench;
    let (stage, plan) = (attempt.stage.clone(), &attempt.plan.clone());
    log.reporter.stage(activity(&stage, attempt.notes.mode));
    require_commit(session, &stage)?;
    let context = |parent| ProposalContext { project, game, bench, log, plan, parent };
    match stage {
        Stage::Queued => choose_parent(session, attempt).map(Event::ParentChosen),
        Stage::Play { parent } => intake::play_sample(bench, plan, parent).map(|()| Event::Played),
        Stage::Analyse { parent } => {
            let ending = capacity::analyse(context(parent), &mut attempt.plan, &mut attempt.notes)?;
            Ok(ending.map_or(Event::Analysed, Event::ended))
        }
        Stage::Propose { parent } => propose::propose(&context(parent), &mut attempt.notes),
        Stage::Revise { candidate, revision } => {
            let number = attempt.publication.as_ref().map_or(0, |publication| publication.pull.revisions);
            propose::revise(&context(candidate.parent), &mut attempt.notes, &revision, number)
        }
        Stage::Check { candidate: Candidate { parent, commit, .. } } => {
            let candidate = workbench::describe(project, parent, commit)?;
            Ok(match workbench::check(bench, plan.kind, attempt.notes.mode, &candidate)? {
                None => Event::Checked(candidate),
                Some(reason) => Event::ended_with(reason, candidate, None),
            })
        }
        Stage::Gate { candidate } => pass_gate(session, bench, attempt, candidate),
        Stage::Experiment { candidate } => experiment::follow(session, attempt, candidate),
        Stage::Publish { candidate, .. } => submit(session, attempt, &candidate),
        Stage::Audit { candidate } => audit(session, bench, attempt, candidate),
        Stage::Tidy { ending, .. } => {
            let event = match &mut attempt.publication {
                Some(publication) => publish::tidy(project, plan, publication, &ending.words)?,
                None => Event::Tidied,
            };
            if let Some(id) = plan.reverts.as_ref().filter(|_| ending.code == ReasonCode::Revert) {
                note_undone(session, id, attempt)?;
            }
            Ok(event)
        }
        Stage::Done { .. } => bail!("attempt {} is already over", plan.id),
    }
}

fn activity(stage: &Stage, mode: Mode) -> &'static str {
    match stage {
        Stage::Queued => "getting ready",
        Stage::Play { .. } => "playing a game to learn from",
        Stage::Analyse { .. } => "analysing a game",
        Stage::Propose { .. } if mode == Mode::Tune => "tuning the constants",
        Stage::Propose { .. } | Stage::Revise { .. } => "looking for an edit",
        Stage::Check { .. } => "checking a candidate",
        Stage::Gate { .. } | Stage::Audit { .. } => "holding a trial",
        Stage::Experiment { .. } => "weighing an edit in play",
        Stage::Publish { .. } => "publishing a change",
        Stage::Tidy { .. } | Stage::Done { .. } => "finishing",
    }
}

/// A commit can be gone if a person has deleted the ref that held it. One that a forge holds is fetched again.
fn require_commit(&GameSession { project, .. }: &GameSession, stage: &Stage) -> Result<()> {
    let needed = match stage {
        Stage::Play { parent } | Stage::Analyse { parent } | Stage::Propose { parent } => *parent,
        Stage::Check { candidate } | Stage::Gate { candidate } | Stage::Experiment { candidate } => candidate.commit,
        Stage::Publish { candidate, .. } if project.settings.forge.is_none() => candidate.commit,
        _ => return Ok(()),
    };
    if !project.repo.has(needed)? {
        bail!(Fault::DeadEnd(format!("git collected the commit {needed} while this attempt waited")));
    }
    Ok(())
}

/// Whether it tunes constants, and has published nothing. Moving it to a new parent costs no model's reply.
pub fn is_search(Attempt { plan, notes, publication, .. }: &Attempt) -> bool {
    plan.kind == Kind::Edit && notes.mode == Mode::Tune && !plan.dry_run && publication.is_none()
}

/// For an attempt that has waited: the event that moves it on, if its branch has new commits.
pub fn follow_target(session: &GameSession, attempt: &Attempt) -> Result<Option<Event>> {
    let (project, Attempt { plan, stage, .. }) = (session.project, attempt);
    let seen = match stage {
        Stage::Play { parent } | Stage::Analyse { parent } | Stage::Propose { parent } => *parent,
        Stage::Check { candidate } | Stage::Gate { candidate } => candidate.parent,
        _ => return Ok(None),
    };
    let tip = match target_tip(session, plan) {
        Ok(tip) if tip != seen => tip,
        // A week that base conflicts with is mended by a reset, which waits for this attempt.
        Err(error) if !matches!(Fault::of(&error), Some(Fault::NeedsPerson(_))) => return Err(error),
        _ => return Ok(None),
    };
    require_commit(session, stage)?;
    match stage {
        // A search's values are written afresh, since a rebase would know nothing of a new range.
        Stage::Check { candidate } | Stage::Gate { candidate } if !is_search(attempt) => {
            publish::rebase(project, plan, candidate, tip).map(Some)
        }
        _ => Ok(Some(Event::ParentChosen(tip))),
    }
}

fn target_tip(session: &GameSession, plan: &Plan) -> Result<Oid> {
    match plan.kind.is_for_base() {
        true => fetch_base(session.project).and_then(|()| base_tip(session.project)),
        false => bring_up_to_date(session, &plan.target),
    }
}

fn pass_gate(session: &GameSession, bench: &Workbench, attempt: &mut Attempt, candidate: Candidate) -> Result<Event> {
    let &GameSession { project, game, .. } = session;
    experiment::enrol(game, attempt);
    let evidence = match gate::judge(bench, attempt, &candidate)? {
        Judgement::Pass(evidence) => evidence,
        Judgement::Fail(reason, evidence) => return Ok(Event::ended_with(reason, candidate, evidence)),
    };
    let mut record = attempt.record();
    record.add_evidence(&evidence);
    if attempt.plan.dry_run {
        let grounds = match record.needs_games() {
            true => "it passed the checks, though live games would have had to keep it first".to_owned(),
            false => record.grounds().to_string(),
        };
        return Ok(Event::ended_with(Reason::DryRun(grounds), candidate, Some(evidence)));
    } else if attempt.plan.kind == Kind::Graduation {
        graduation::replace_older(session, attempt)?;
    }
    let commit = project.repo.reword(candidate.commit, &publish::commit_message(&record))?;
    let (candidate, needs_review) =
        (Candidate { commit, ..candidate }, game.merge == Merge::Review && attempt.decision.is_none());
    // An edit that a person must let into play is published first.
    Ok(if record.needs_games() && !needs_review {
        Event::Admitted(candidate)
    } else {
        Event::Passed(candidate, evidence)
    })
}

pub(super) fn submit(session: &GameSession, attempt: &mut Attempt, candidate: &Candidate) -> Result<Event> {
    let &GameSession { project, game, .. } = session;
    let save = |publication: &Publication| {
        project.store.save_attempt(&Attempt { publication: Some(publication.clone()), ..attempt.clone() })
    };
    let publication = match attempt.publication.clone() {
        Some(publication) => publication,
        None => {
            // An edit that was approved for play in an earlier week has had a pull request, which its branch would find.
            let is_second = attempt.notes.experiment.is_some() && attempt.decision == Some(Decision::Approved);
            let branch = publish::free_branch_name(project, &attempt.plan, if is_second { "-kept" } else { "" })?;
            let named = Publication { branch, ..Publication::default() };
            save(&named).map(|()| named)?
        }
    };
    let (plan, record, decision) = (&attempt.plan, attempt.record(), attempt.decision.as_ref());
    let mut progress = Progress { publication, warning: None };
    let submission = Submission { project, game, plan, record, candidate, decision, save: &save };
    let event = publish::publish(&submission, &mut progress);
    attempt.publication = Some(progress.publication);
    progress.warning.into_iter().for_each(|warning| attempt.notes.warn(warning.to_owned()));
    graduation::unless_in_base(project, &attempt.plan, candidate.commit, event?)
}

/// Measures a commit that has already landed. If it is no better, a merge of our own is undone, and a person's stands.
fn audit(session: &GameSession, bench: &Workbench, attempt: &mut Attempt, landed: Candidate) -> Result<Event> {
    let &GameSession { project, game, .. } = session;
    if attempt.decision == Some(Decision::Approved) {
        return Ok(Event::ended(Reason::Unmeasured(UNAUDITED)));
    }
    let is_own_merge = attempt.publication.as_ref().is_some_and(|publication| publication.pull.asked_to_merge);
    let cause = match is_own_merge {
        true => "the branch moved just before the merge",
        false => "a person merged something other than what was measured",
    };
    let judgement = match gate::hold_trial(bench, attempt, &landed) {
        Err(error) if matches!(Fault::of(&error), Some(Fault::BrokenParent(_))) => {
            // It can be measured only where it landed. If that is broken while a later commit plays, it never can be.
            let tip = target_tip(session, &attempt.plan)?;
            let is_mended =
                tip != landed.commit && crate::strength::play(project, game, tip, 1, attempt.plan.seed, &[]).is_ok();
            return if is_mended { Ok(Event::ended(Reason::Unmeasured(UNAUDITED))) } else { Err(error) };
        }
        judgement => judgement?,
    };
    let (reason, evidence) = match judgement {
        Judgement::Fail(objection, evidence) => {
            (Reason::AuditFailed { cause, objection: objection.to_string() }, evidence)
        }
        Judgement::Pass(evidence) => {
            attempt.notes.warn(format!("{cause}, so it was measured again"));
            let mut record = attempt.record();
            record.add_evidence(&evidence);
            return Ok(Event::ended_with(record.grounds(), landed, Some(evidence)));
        }
    };
    if is_own_merge
        && attempt.plan.kind == Kind::Edit
        && let Undo::Impossible(obstacle) = begin_undo(session, attempt, &reason.to_string())?
    {
        attempt.notes.warn(format!("it could not be reverted: {}", text::one_line(&obstacle.to_string(), 500)));
    }
    Ok(Event::ended_with(reason, landed, evidence))
}

fn note_undone(session: &GameSession, id: &AttemptId, revert: &Attempt) -> Result<()> {
    let change = session.project.store.attempt(id)?;
    match change.outcome() {
        None => bail!(Fault::Transient(format!("attempt {id}, which this undoes, has yet to finish"))),
        Some(Outcome::Merged) => {
            amend(session, change, Reason::Undone { by: revert.plan.id.clone(), why: revert.notes.summary.clone() })
        }
        Some(_) => Ok(()),
    }
}
