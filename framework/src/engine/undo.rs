//! Undoes a landed change with a new commit. The undoing is an attempt of its own, and is published like any other.

use anyhow::{Context, Result, anyhow, ensure};

use super::decisions::with_attempt;
use super::graduation::open_offers;
use super::start::{new_plan, store_ready_made};
use super::{Finished, Offer, bring_up_to_date, drive, offer_line};
use crate::domain::{Attempt, Fault, Kind, Outcome, Plan, usage};
use crate::line::{BaseMerge, attempt_of, base_name, current_week, tip_of};
use crate::project::{GameSession, Project};
use crate::repo::{Merge, short};
use crate::text;

pub(super) enum Undo {
    /// It is stored, and may have been begun before.
    Begun(Box<Attempt>),
    /// Trying again would not help.
    Impossible(Fault),
}
use crate::workbench::draft_message;

pub fn revert(project: &Project, id: &str, reason: Option<&str>) -> Result<Finished> {
    with_attempt(project, id, |session, change| {
        let (record, was) = (change.record(), change.outcome());
        let (id, kind) = (&change.plan.id, record.kind.name());
        let commit = record.commit.as_ref().map_or("COMMIT".to_owned(), short);
        let advice =
            format!("attempt {id} is a {kind}, and only an edit can be undone here; use `git revert {commit}`");
        ensure!(record.kind == Kind::Edit, usage(advice));
        if was == Some(Outcome::Reverted) {
            return Ok(Finished { record, error: None, was });
        }
        let advice = format!("attempt {id} is {}, and only a merged one can be reverted", record.outcome_name());
        ensure!(was == Some(Outcome::Merged), usage(advice));
        let undo = match begin_undo(session, &change, reason.unwrap_or("asked for by hand"))? {
            Undo::Begun(undo) => *undo,
            Undo::Impossible(obstacle) => return Err(obstacle.into()),
        };
        let is_in_base = !base_lacks(session, &change, &undo)?;
        let mut done = drive(session, undo)?;
        if done.record.outcome == Some(Outcome::Rejected) {
            done.error = Some(anyhow!("attempt {id} was not reverted: {}", done.record.reason));
        } else if is_in_base {
            let base = base_name(project)?;
            tracing::warn!(
                "{base} has this edit too, until the next graduation lands; `git revert {commit}` on {base} undoes it there now"
            );
        } else if done.record.outcome == Some(Outcome::Reverted) {
            keep_from_base(session, &change, &done.record.week_branch)?;
        }
        Ok(done)
    })
}

/// Sees that no open offer takes `change` to base, now that it is undone on `branch`.
fn keep_from_base(session: &GameSession, change: &Attempt, branch: &str) -> Result<()> {
    let &GameSession { project, game, .. } = session;
    let week = project.store.week(branch)?.context("the revert has no week")?;

    let offered = open_offers(project, &game.name, Some(&week.line))?.pop();
    if offered.is_some_and(|offer| branch != change.plan.target || offer.plan.game_id == week.offer_name())
        && let Offer::Made(offer) = offer_line(session, &week, tip_of(project, &week)?)?
    {
        let record = drive(session, *offer)?.record;
        tracing::info!("graduation {} offers the rest, and is {}: {}", record.id, record.outcome_name(), record.reason);
    }
    Ok(())
}

fn base_lacks(&GameSession { project, game, .. }: &GameSession, change: &Attempt, undo: &Attempt) -> Result<bool> {
    let (week, tip) =
        project.store.week(&undo.plan.target)?.zip(undo.stage.parent()).context("the revert has no week")?;
    let parts = BaseMerge::new(project, game, &week, tip)?.changes()?.parts;
    let landed = change.stage.candidate().map(|landed| landed.commit);
    Ok(parts.iter().any(|part| Some(part.id) == landed || attempt_of(part).as_ref() == Some(&change.plan.id)))
}

/// Stores the attempt that undoes `change`, unless one is under way.
pub(super) fn begin_undo(session: &GameSession, change: &Attempt, reason: &str) -> Result<Undo> {
    let open = session.project.store.open_attempts(&session.game.name)?;
    if let Some(begun) = open.into_iter().find(|open| open.plan.reverts.as_ref() == Some(&change.plan.id)) {
        return Ok(Undo::Begun(begun.into()));
    }
    let plan = Plan { reverts: Some(change.plan.id.clone()), ..new_plan(session, Some(&change.plan.game_id), None)? };
    store_undo(session, change, plan, reason)
}

pub(super) fn store_undo(session: &GameSession, change: &Attempt, plan: Plan, reason: &str) -> Result<Undo> {
    let (project, id) = (session.project, &change.plan.id);
    let landed = change.stage.candidate().context("the attempt has no commit")?;
    let plan = Plan { kind: Kind::Revert, target: branch_that_has(session, change)?, ..plan };
    let (week, tip) = (&plan.target, bring_up_to_date(session, &plan.target)?);
    let commit = match project.repo.replay(landed.commit, landed.parent, tip, &draft_message(&plan))? {
        Merge::Clean(commit) if !project.repo.has_same_files(commit, tip)? => commit,
        Merge::Conflict(conflict) if project.store.week(&change.plan.target)?.is_none_or(|week| !week.is_abandoned) => {
            return Ok(Undo::Impossible(Fault::DeadEnd(format!(
                "later changes build on attempt {id}: {conflict}. Revert those first, newest first; `policy-manager history` lists them"
            ))));
        }
        _ => return Ok(Undo::Impossible(Fault::Usage(format!("{week} does not have the change of attempt {id}")))),
    };
    let summary = text::one_line(&project.redactor.text(&format!("Revert attempt {id}. Reason: {reason}")), 500);
    store_ready_made(project, plan, change.notes.mode, &summary, [tip, commit]).map(|undo| Undo::Begun(undo.into()))
}

/// The current week's branch, or the last of an earlier line if only that line's offer to base still has the change.
fn branch_that_has(&GameSession { project, game, .. }: &GameSession, change: &Attempt) -> Result<String> {
    let weeks = project.store.weeks(&game.name)?;
    let line = weeks.iter().find(|week| week.branch == change.plan.target).map(|week| week.line.as_str());
    let last = weeks.iter().find(|week| Some(week.line.as_str()) == line);
    match last.filter(|last| {
        last.closed_at.is_some() && (last.is_abandoned || !game.carry_over || last.branch != weeks[0].branch)
    }) {
        Some(last) if !open_offers(project, &game.name, line)?.is_empty() => Ok(last.branch.clone()),
        _ => current_week(project, game),
    }
}
