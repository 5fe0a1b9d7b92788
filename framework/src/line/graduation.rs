//! What a week has to give to base, and what the next week starts with.

use std::collections::HashSet;

use anyhow::{Result, bail};
use git2::Oid;

use super::merging::{BasesSeen, merge_base_into, reapply_change};
use super::{base_tip, week_tip};
use crate::config::{GameConfig, Gate};
use crate::domain::{Attempt, Decision, Fault, Kind, Outcome, ReasonCode, Record};
use crate::project::Project;
use crate::store::{Store, Week};

pub struct Gains {
    /// One commit on top of `base`.
    pub commit: Oid,
    pub base: Oid,
    pub edits: Vec<Record>,
}

/// What a graduation has in place of a game's id.
pub fn graduation_name(week: &Week) -> String {
    week.branch.replace("policy/", "graduation-").replace('/', "-")
}

/// The week's work on base as it is now, or why there is none to put forward.
pub fn gains_of_week(project: &Project, game: &GameConfig, week: &Week) -> Result<Result<Gains, String>> {
    let repo = &project.repo;
    let Some(mut tip) = week_tip(project, &week.branch)? else { return Ok(Err("its branch is gone".to_owned())) };
    let mut edits = Vec::new();
    for edit in project.store.merged_into(&week.branch)?.iter().rev() {
        // A change whose probation was cut short has shown nothing, so it is left out.
        let record = edit.record();
        let Some(unproven) = edit.stage.candidate().filter(|_| record.on_probation) else {
            edits.insert(0, record);
            continue;
        };
        match repo.replay(unproven.commit, unproven.parent, tip, "Leave out a change on probation\n")? {
            Ok(without) => tip = without,
            Err(conflict) => {
                return Ok(Err(format!(
                    "attempt {} is still on probation and cannot be left out: {conflict}",
                    record.id
                )));
            }
        }
    }
    let base = base_tip(project)?;
    let with_base = match merge_base_into(project, &game.name, &week.branch, tip, base)? {
        Ok(commit) => commit,
        Err(conflict) => {
            let why = format!("it cannot be merged with base: {conflict}");
            return Ok(edits_that_fit(project, game, week, base)?.ok_or(why));
        }
    };
    if edits.is_empty() && !game.is_measurable() {
        let why = if game.gate == Gate::Experiment { "no edit was kept" } else { "no change passed probation" };
        return Ok(Err(why.to_owned()));
    }
    let touched = files_touched(project, game, week, tip, base)?;
    let is_the_weeks = |path: &str| game.allowlist.permits(path) || touched.contains(path);
    let commit = repo.take_files(base, with_base, is_the_weeks, &format!("Keep the gains of {}\n", week.branch))?;
    if repo.tree_of(commit)? == repo.tree_of(base)? || (edits.is_empty() && week.carried.is_some()) {
        return Ok(Err("nothing changed".to_owned()));
    }
    Ok(Ok(Gains { commit, base, edits }))
}

/// For a week that conflicts with base: its edits, and those carried into it, made again one by one where they still fit.
/// One line that a person changed must not cost a month's gains.
fn edits_that_fit(project: &Project, game: &GameConfig, week: &Week, base: Oid) -> Result<Option<Gains>> {
    let (Project { repo, store, .. }, weeks) = (project, project.store.weeks(&game.name)?);
    let (mut landed, mut week) = (Vec::new(), Some(week));
    while let Some(Week { branch, carried, .. }) = week {
        landed.splice(..0, store.merged_into(branch)?);
        let carried = carried.as_ref().map(|id| store.attempt(id)).transpose()?;
        let carried = carried.filter(|graduation| graduation.outcome() != Some(Outcome::Merged));
        week =
            carried.and_then(|graduation| weeks.iter().find(|week| graduation_name(week) == graduation.plan.game_id));
    }
    let (mut tip, mut edits) = (base, Vec::new());
    for attempt in landed {
        let record = attempt.record();
        let is_unproven = record.on_probation || record.reason_code == Some(ReasonCode::ProbationCutShort);
        let Some(edit) = attempt.stage.candidate().filter(|_| !is_unproven) else { continue };
        if !repo.has(edit.commit)? {
            continue;
        }
        match repo.replay_resolving(
            [edit.parent, edit.commit, tip],
            "Keep an edit that still fits\n",
            reapply_change,
        )? {
            Ok(commit) => {
                tip = commit;
                edits.push(record);
            }
            Err(conflict) => {
                tracing::warn!("attempt {} does not graduate, since base has changed: {conflict}", record.id)
            }
        }
    }
    let commit = repo.take_files(base, tip, |path| game.allowlist.permits(path), "Keep the edits that still fit\n")?;
    Ok((repo.tree_of(commit)? != repo.tree_of(base)?).then_some(Gains { commit, base, edits }))
}

/// The files that commits on the week's branch itself changed, be they ours or a person's. Whatever else differs from base
/// was dropped from it, and a merge by hand can have kept that.
fn files_touched(project: &Project, game: &GameConfig, week: &Week, tip: Oid, base: Oid) -> Result<HashSet<String>> {
    let (repo, start) = (&project.repo, week.start_commit.parse()?);
    let mut from_base = BasesSeen::load(&project.store, &game.name, &week.branch, base)?.all(repo, tip, base)?;
    match week.carried {
        Some(_) if repo.has(start)? => from_base.extend(repo.info(start)?.parents),
        _ => from_base.push(start),
    }
    let mut touched = HashSet::new();
    for commit in repo.commits_only_in(tip, &from_base)? {
        if let [parent] = commit.parents[..] {
            touched.extend(repo.changes(parent, commit.id)?.into_iter().map(|change| change.path));
        }
    }
    Ok(touched)
}

/// The graduation that has won its place and is neither merged nor turned down.
pub fn standing_graduation(store: &Store, game: &str) -> Result<Option<Attempt>> {
    let latest = store.attempts_of_kind(Kind::Graduation, Some(game))?.into_iter().find(|one| one.notes.has_won);
    Ok(latest.filter(|attempt| {
        !matches!(attempt.decision, Some(Decision::Withdrawn(_)))
            && matches!(attempt.outcome(), None | Some(Outcome::AwaitingReview | Outcome::NoChange))
    }))
}

/// The graduation that a new week starts with. Starting before the last one is judged would lose its gains.
pub(super) fn carried_over(Project { store, .. }: &Project, game: &GameConfig) -> Result<Option<Attempt>> {
    if !game.carry_over {
        return Ok(None);
    }
    let is_undecided = |open: &Attempt| open.plan.kind == Kind::Graduation && !open.notes.has_won;
    if let Some(Attempt { plan, .. }) = store.open_attempts(&game.name)?.into_iter().find(is_undecided) {
        bail!(Fault::Transient(format!(
            "the next week starts from graduation {}, which is still to be judged; `policy-manager reset` goes on with it",
            plan.id
        )));
    }
    standing_graduation(store, &game.name)
}
