//! Forks the week's branch, and keeps it in step with base and with the forge.

use anyhow::{Result, bail};
use git2::Oid;

use super::base::fetch_with_base;
use super::current::head_of_line;
use super::{BaseMerge, attempt_of, base_name, base_tip, edits_base_lacks, tip_of};
use crate::config::GameConfig;
use crate::domain::{Attempt, Fault};
use crate::forge::{Hosted, with_retries};
use crate::project::{GameSession, Project};
use crate::repo::{Merge, Moved, Repo, short};
use crate::store::Week;

/// What becomes of a week that base cannot be merged into.
#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    /// In mid-week a person gets the chance to keep both sides.
    Pause,
    SetAside,
}

pub struct Updated {
    pub tip: Oid,
    /// The forge is down, and this is what was last seen of it.
    pub is_stale: bool,
}

/// Forks the week's branch, or brings base's new commits into it.
pub fn update_week(
    &GameSession { project, game, .. }: &GameSession,
    branch: &str,
    on_conflict: OnConflict,
) -> Result<Updated> {
    let Project { repo, store, .. } = project;
    let updated = match project.forge()? {
        None => Updated { tip: update_local(project, game, branch, on_conflict)?, is_stale: false },
        Some(forge) => match with_retries(|| update_hosted(project, forge, game, branch, on_conflict)) {
            // The work can be done now and published later. A week cannot end on what may be out of date.
            Err(error)
                if Fault::is_transient(&error)
                    && on_conflict == OnConflict::Pause
                    && repo.forge_base(&base_name(project)?)?.is_some() =>
            {
                tracing::warn!("{error:#}; going on without it");
                store.note_base_tip(&game.name, base_tip(project)?)?;
                let tip = repo.tip(branch)?.map_or_else(|| with_base(project, game, branch, None, on_conflict), Ok)?;
                Updated { tip, is_stale: true }
            }
            tip => Updated { tip: tip?, is_stale: false },
        },
    };
    if store.week(branch)?.is_none() {
        let line = head_of_line(project, game)?.map_or_else(|| branch.to_owned(), |last| last.line);
        repo.hold(&game.name, &[updated.tip])?;
        store.start_week(&game.name, branch, &line, updated.tip, project.now())?;
    }
    if !updated.is_stale && repo.contains(updated.tip, base_tip(project)?)? {
        store.note_offers_merged_back(&game.name)?;
    }
    Ok(updated)
}

/// What the week's branch would be with base's new commits in it. No branch moves.
pub fn preview_week(project: &Project, game: &GameConfig, branch: &str) -> Result<Oid> {
    with_base(project, game, branch, week_tip(project, branch)?, OnConflict::Pause)
}

/// The later of the local branch and the forge's.
pub fn week_tip(project: &Project, branch: &str) -> Result<Option<Oid>> {
    let remote = project.forge()?.map(|forge| with_retries(|| fetch_with_base(project, forge, branch))).transpose()?;
    later_of(&project.repo, branch, remote.flatten())
}

/// Brings the local branch into step with the forge's. Nothing depends on it, so it may lag behind.
pub fn follow_week(repo: &Repo, branch: &str, remote: Oid) {
    let follow = || match repo.tip(branch)? {
        Some(local) if repo.contains(local, remote)? => Ok(()),
        local => repo.advance(branch, local, remote).map(drop),
    };
    follow().unwrap_or_else(|error| tracing::warn!("the local {branch} is behind the forge's: {error:#}"));
}

/// The edits that were merged into `branch` and are gone from it, because someone deleted it or forced it back.
pub fn dropped_edits(project: &Project, game: &GameConfig, branch: &str, tip: Oid) -> Result<Vec<Attempt>> {
    let (repo, mut merged) = (&project.repo, project.store.merged_into(branch)?);
    // A commit holds all those before it.
    for (index, candidate) in
        merged.iter().enumerate().rev().filter_map(|(at, edit)| Some((at, edit.stage.candidate()?)))
    {
        if repo.contains(tip, candidate.commit)? {
            merged.drain(..=index);
            break;
        }
    }
    // It may have been forced back into an earlier week.
    if let Some(week) = project.store.week(branch)?
        && let Ok(start) = repo.resolve(&week.start_commit)
        && !repo.contains(tip, start)?
    {
        merged.extend(edits_base_lacks(project, game, &week, start)?);
    }
    if !merged.is_empty() {
        // One that a person has rebased has another id, and still names its attempt.
        let history = repo.commits_only_in(tip, &[base_tip(project)?])?;
        merged.retain(|edit| history.iter().all(|commit| attempt_of(commit).as_ref() != Some(&edit.plan.id)));
    }
    Ok(merged)
}

fn update_local(project: &Project, game: &GameConfig, branch: &str, on_conflict: OnConflict) -> Result<Oid> {
    loop {
        let tip = project.repo.tip(branch)?;
        project.store.note_base_tip(&game.name, base_tip(project)?)?;
        let wanted = with_base(project, game, branch, tip, on_conflict)?;
        if tip == Some(wanted) || project.repo.advance(branch, tip, wanted)? == Moved::Yes {
            return Ok(wanted);
        }
    }
}

/// With a forge, its branches are the truth: commits that the author has not pushed to base are never published.
fn update_hosted(
    project: &Project,
    forge: &Hosted,
    game: &GameConfig,
    branch: &str,
    on_conflict: OnConflict,
) -> Result<Oid> {
    let repo = &project.repo;
    // People may have pushed to the week that this one starts from.
    if let Some(last) = head_of_line(project, game)?.filter(|last| last.branch != branch) {
        week_tip(project, &last.branch)?.into_iter().for_each(|tip| follow_week(repo, &last.branch, tip));
    }
    let remote = fetch_with_base(project, forge, branch)?;
    project.store.note_base_tip(&game.name, base_tip(project)?)?;
    let mut wanted = with_base(project, game, branch, later_of(repo, branch, remote)?, on_conflict)?;
    match remote {
        Some(tip) if tip == wanted => {}
        Some(tip) if forge.requirements(branch)?.is_protected => {
            tracing::warn!(
                "{branch} is protected, so newer commits were not pushed to it; bring them in with a pull request"
            );
            wanted = tip;
        }
        _ => forge.push(repo, branch, remote, Some(wanted))?,
    }
    follow_week(repo, branch, wanted);
    Ok(wanted)
}

fn later_of(repo: &Repo, branch: &str, remote: Option<Oid>) -> Result<Option<Oid>> {
    match (repo.tip(branch)?, remote) {
        (Some(local), Some(remote)) if repo.contains(remote, local)? => Ok(Some(remote)),
        (Some(local), Some(remote)) if !repo.contains(local, remote)? => bail!(Fault::NeedsPerson(format!(
            "{branch} has diverged from the forge's; rebase the local branch onto it, or delete the local one"
        ))),
        (local, remote) => Ok(local.or(remote)),
    }
}

/// The commit that `branch` should move to from `tip`, which is None where it does not exist.
fn with_base(
    project: &Project,
    game: &GameConfig,
    branch: &str,
    tip: Option<Oid>,
    on_conflict: OnConflict,
) -> Result<Oid> {
    let (week, tip) = match (project.store.week(branch)?, tip, head_of_line(project, game)?) {
        (Some(week), None, _) => tip_of(project, &week).map(|tip| (week, tip))?,
        (Some(week), Some(tip), _) => (week, tip),
        (None, None, Some(last)) => return BaseMerge::new(project, game, &last, tip_of(project, &last)?)?.next_start(),
        (None, None, None) => return base_tip(project),
        // A crash came before the week was stored, or another clone made the branch.
        (None, Some(tip), last) => (Week { branch: branch.to_owned(), ..last.unwrap_or_default() }, tip),
    };
    let merge = BaseMerge::new(project, game, &week, tip)?;
    let (name, base, is_rewritten) =
        (&game.name, base_name(project)?, !project.repo.contains(merge.base, merge.last_taken)?);
    if is_rewritten {
        tracing::warn!("{base} was rewritten, so what it has dropped leaves {branch} too");
    }
    let conflict = match merge.merge()? {
        Merge::Clean(merged) => return Ok(merged),
        Merge::Conflict(_) if on_conflict == OnConflict::SetAside || merge.meets_other_line => {
            return merge.resolve_aloud();
        }
        Merge::Conflict(conflict) => conflict,
    };
    let cure = match is_rewritten {
        false => format!("Merge it by hand (`git switch {branch} && git merge {base}`)"),
        true => format!(
            "A merge would bring back what {base} has dropped, so rebase it by hand (`git rebase --onto {base} {} {branch}`)",
            short(merge.last_taken)
        ),
    };
    bail!(Fault::NeedsPerson(format!(
        "{name} is paused: {base} cannot be merged into {branch}, because {conflict}. {cure}, or give up the edits that conflict \
         with `policy-manager reset`"
    )))
}
