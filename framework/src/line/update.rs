//! Forks the week's branch, and keeps it in step with base and with the forge.

use anyhow::{Result, bail};
use git2::Oid;

use super::base::fetch_with_base;
use super::graduation::carried_over;
use super::merging::{BasesSeen, merge_base_into, restart_from_graduation};
use super::{base_name, base_tip};
use crate::config::GameConfig;
use crate::domain::{Attempt, Fault};
use crate::forge::{Hosted, with_retries};
use crate::project::{GameSession, Project};
use crate::repo::{Moved, Repo, short};
use crate::store::Week;

pub struct Updated {
    pub tip: Oid,
    /// The forge is down, and this is what was last seen of it.
    pub is_stale: bool,
}

/// Forks the week's branch, or brings base's new commits into it.
pub fn update_week(&GameSession { project, game, .. }: &GameSession, branch: &str) -> Result<Updated> {
    let updated = match project.forge()? {
        None => Updated { tip: update_local(project, game, branch)?, is_stale: false },
        Some(forge) => match with_retries(|| update_hosted(project, forge, game, branch)) {
            // The work can be done now and published later.
            Err(error) if Fault::is_transient(&error) => {
                let known = match project.repo.tip(branch)? {
                    Some(tip) => Some(tip),
                    None if carried_over(project, game)?.is_some() => None,
                    None => project.repo.forge_base(&base_name(project)?)?,
                };
                let Some(tip) = known else { return Err(error) };
                tracing::warn!("{error:#}; going on without it");
                Updated { tip, is_stale: true }
            }
            tip => Updated { tip: tip?, is_stale: false },
        },
    };
    if project.store.week(branch)?.is_none() {
        record_start(project, game, branch, updated.tip)?;
    }
    Ok(updated)
}

/// What the week's branch would be with base's new commits in it. No branch moves.
pub fn preview_week(project: &Project, game: &GameConfig, branch: &str) -> Result<Oid> {
    with_base(project, game, branch, week_tip(project, branch)?, base_tip(project)?)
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
pub fn dropped_edits(project: &Project, branch: &str, tip: Option<Oid>) -> Result<Vec<Attempt>> {
    let mut merged = project.store.merged_into(branch)?;
    let (Some(tip), repo) = (tip, &project.repo) else { return Ok(merged) };
    // A commit holds all those before it.
    for (index, candidate) in
        merged.iter().enumerate().rev().filter_map(|(at, edit)| Some((at, edit.stage.candidate()?)))
    {
        if repo.contains(tip, candidate.commit)? {
            merged.drain(..=index);
            break;
        }
    }
    if !merged.is_empty() {
        // One that a person has rebased has another id, and still names its attempt.
        let history = repo.commits_only_in(tip, &[base_tip(project)?])?;
        merged.retain(|edit| history.iter().all(|commit| !commit.message.contains(&edit.plan.id)));
    }
    Ok(merged)
}

fn update_local(project: &Project, game: &GameConfig, branch: &str) -> Result<Oid> {
    loop {
        let (tip, base) = (project.repo.tip(branch)?, base_tip(project)?);
        BasesSeen::note(&project.store, branch, base)?;
        let wanted = with_base(project, game, branch, tip, base)?;
        if tip == Some(wanted) || project.repo.advance(branch, tip, wanted)? == Moved::Yes {
            return Ok(wanted);
        }
    }
}

/// With a forge, its branches are the truth: commits that the author has not pushed to base are never published.
fn update_hosted(project: &Project, forge: &Hosted, game: &GameConfig, branch: &str) -> Result<Oid> {
    let (repo, remote) = (&project.repo, fetch_with_base(project, forge, branch)?);
    let base = base_tip(project)?;
    BasesSeen::note(&project.store, branch, base)?;
    let mut wanted = with_base(project, game, branch, later_of(repo, branch, remote)?, base)?;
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

fn with_base(project: &Project, game: &GameConfig, branch: &str, tip: Option<Oid>, base: Oid) -> Result<Oid> {
    let Some(tip) = tip else { return first_commit(project, game, base) };
    let conflict = match merge_base_into(project, &game.name, branch, tip, base)? {
        Ok(merged) => return Ok(merged),
        Err(conflict) => conflict,
    };
    let (name, base_name) = (&game.name, base_name(project)?);
    let cure = match conflict.dropped.map(short) {
        Some(dropped) => format!(
            "A merge would bring back what {base_name} has dropped, so rebase it by hand (`git rebase --onto {base_name} {dropped} {branch}`)"
        ),
        None => format!("Merge it by hand (`git switch {branch} && git merge {base_name}`)"),
    };
    let paused = Fault::NeedsPerson(format!(
        "{name} is paused: {base_name} cannot be merged into {branch}, because {conflict}. {cure}, or give up the edits that conflict \
         with `policy-manager reset`"
    ));
    Ok(restart_from_graduation(project, name, branch, tip, base)?.ok_or(paused)?)
}

/// Base, with the standing graduation's changes made again under `carry_over`.
fn first_commit(project: &Project, game: &GameConfig, base: Oid) -> Result<Oid> {
    let (repo, graduation) = (&project.repo, carried_over(project, game)?);
    let Some((id, gains)) =
        graduation.as_ref().and_then(|attempt| Some((&attempt.plan.id, attempt.stage.candidate()?)))
    else {
        return Ok(base);
    };
    // An unpublished commit is on no branch, so git may have collected it. The week must start all the same.
    let cause = if repo.has(gains.commit)? {
        match repo.replay(gains.parent, gains.commit, base, &format!("{}: Carry over graduation {id}\n", game.name))? {
            Ok(commit) => return Ok(if repo.tree_of(commit)? == repo.tree_of(base)? { base } else { commit }),
            Err(conflict) => conflict.to_string(),
        }
    } else {
        "git has collected their commit".to_owned()
    };
    tracing::warn!("last week's changes are not carried over onto base: {cause}");
    Ok(base)
}

fn record_start(project: &Project, game: &GameConfig, branch: &str, tip: Oid) -> Result<()> {
    let base = base_tip(project)?;
    BasesSeen::note(&project.store, branch, base)?;
    if let Some(Week { branch: last, .. }) = project.store.open_weeks(&game.name)?.pop() {
        let base = base_name(project)?;
        tracing::warn!(
            "{branch} starts from {base}, and {last} has not ended; `policy-manager reset` puts its gains forward"
        );
    }
    let week = Week {
        branch: branch.to_owned(),
        started_at: project.now().as_second(),
        start_commit: tip.to_string(),
        carried: carried_over(project, game)?.filter(|_| base != tip).map(|graduation| graduation.plan.id),
        is_reported: false,
        closed_at: None,
    };
    project.store.save_week(&game.name, &week)
}
