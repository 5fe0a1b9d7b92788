//! Undoes a landed change with a new commit. The undoing is an attempt of its own, and is published like any other.

use anyhow::{Context, Result, anyhow, ensure};

use super::decisions::with_attempt;
use super::start::{new_plan, store_ready_made};
use super::{Finished, bring_up_to_date, drive};
use crate::domain::{Attempt, Fault, Kind, Outcome, Plan, usage};
use crate::line::{base_name, base_tip};
use crate::project::{GameSession, Project};
use crate::repo::short;
use crate::text;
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
        let mut done = drive(session, begin_undo(session, &change, reason.unwrap_or("asked for by hand"))??)?;
        if done.record.outcome == Some(Outcome::Rejected) {
            done.error = Some(anyhow!("attempt {id} was not reverted: {}", done.record.reason));
        } else if is_in_base(project, &change)? {
            let base = base_name(project)?;
            tracing::warn!(
                "this edit was merged into {base} too, and next week starts from there; run `git revert {commit}` on {base}"
            );
        }
        Ok(done)
    })
}

fn is_in_base(project: &Project, change: &Attempt) -> Result<bool> {
    change.stage.candidate().map_or(Ok(false), |landed| project.repo.contains(base_tip(project)?, landed.commit))
}

/// Stores the attempt that undoes `change`, unless one is under way. The inner error is an obstacle that will not pass.
pub(super) fn begin_undo(session: &GameSession, change: &Attempt, reason: &str) -> Result<Result<Attempt, Fault>> {
    let Project { repo, store, .. } = session.project;
    let (id, landed) = (&change.plan.id, change.stage.candidate().context("the attempt has no commit")?);
    let open = store.open_attempts(&session.game.name)?;
    if let Some(begun) = open.into_iter().find(|open| open.plan.reverts.as_ref() == Some(id)) {
        return Ok(Ok(begun));
    }
    let plan = new_plan(session, Some(&change.plan.game_id), None)?;
    let mut plan = Plan { kind: Kind::Revert, reverts: Some(id.clone()), ..plan };
    // A week that is past its end, and has not been reset yet, can still be mended.
    if store.week(&change.plan.target)?.is_some_and(|week| week.closed_at.is_none() && !week.is_reported) {
        plan.target = change.plan.target.clone();
    }
    let (week, tip) = (&plan.target, bring_up_to_date(session, &plan.target)?);
    if !repo.contains(tip, landed.commit)? {
        return Ok(Err(Fault::Usage(format!(
            "attempt {id} is not a commit of {week}, and only the current week's edits can be undone here. \
             If its change was kept, run `git revert {}` on the branch that has it",
            short(landed.commit)
        ))));
    }
    let commit = match repo.replay(landed.commit, landed.parent, tip, &draft_message(&plan))? {
        Ok(commit) => commit,
        Err(conflict) => {
            return Ok(Err(Fault::DeadEnd(format!(
                "later changes build on attempt {id}: {conflict}. Revert those first, newest first; `policy-manager history` lists them"
            ))));
        }
    };
    if repo.tree_of(commit)? == repo.tree_of(tip)? {
        return Ok(Err(Fault::Usage(format!("{week} no longer has the change of attempt {id}"))));
    }
    let summary =
        text::one_line(&session.project.redactor.text(&format!("Revert attempt {id}. Reason: {reason}")), 500);
    store_ready_made(session.project, plan, change.notes.mode, &summary, [tip, commit]).map(Ok)
}
