//! Brings base into the line.
//!
//! Git's own merge base will not do. People amend, rebase and reset base, and git would take the dropped commits for the
//! line's work. And a graduation lands as one new commit, so git cannot know that the line already has its changes.

use anyhow::{Result, bail};
use git2::Oid;

use super::current::{head_of_line, line_of_offer};
use super::{base_name, base_tip};
use crate::config::GameConfig;
use crate::domain::{Attempt, Fault};
use crate::project::Project;
use crate::repo::{Change, Merge, Repo};
use crate::store::Week;

/// A week's tip and base, with what they have in common.
pub struct BaseMerge<'a> {
    pub(super) repo: &'a Repo,
    pub(super) game: &'a GameConfig,
    pub(super) tip: Oid,
    /// The tip, with those of base's commits that had to be taken one at a time.
    pub(super) line: Oid,
    pub(super) base: Oid,
    /// Every commit that was seen as base's tip.
    pub(super) base_tips: Vec<Oid>,
    /// The state of base that the line last took in.
    pub(super) last_taken: Oid,
    /// What `line` and base both have: that state or a later one, with the offers that have reached base since.
    pub(super) shared: Oid,
    /// An earlier line's changes have reached base, so a conflict is most likely between two edits of our own.
    pub(super) meets_other_line: bool,
    pub(super) message: String,
}

impl<'a> BaseMerge<'a> {
    pub fn new(project: &'a Project, game: &'a GameConfig, week: &Week, tip: Oid) -> Result<Self> {
        let (Project { repo, store, .. }, base, name) = (project, base_tip(project)?, base_name(project)?);
        let base_tips = [store.base_tips(&game.name)?, vec![base]].concat();
        let last_taken = match (last_taken(repo, tip, base, &base_tips)?, repo.common_ancestor(tip, base)?) {
            // A person has merged one of the two into the other since.
            (Some(last), Some(common)) if !base_tips.contains(&common) && repo.contains(common, last)? => common,
            (Some(commit), _) | (None, Some(commit)) => commit,
            (None, None) => bail!(Fault::NeedsPerson(format!(
                "{} shares no history with {name}; `policy-manager reset --fresh` starts again from {name}",
                week.branch
            ))),
        };
        let (mut shared, mut meets_other_line) = (last_taken, false);
        for offer in store.unsettled_offers(&game.name)? {
            let Some([parent, offered]) = landed_change(repo, &offer, last_taken, base)? else { continue };
            if line_of_offer(store, &offer)?.as_ref() == Some(&week.line) {
                shared = repo.replay(parent, offered, shared, "Changes that both have\n")?.clean().unwrap_or(shared);
            } else {
                meets_other_line = true;
            }
        }
        let message = format!("Merge {name} into {}\n", week.branch);
        // A person may have copied the line's changes to base with no offer, and then removed one. Only the steps show that.
        let (mut line, mut steps) = (tip, Vec::new());
        if shared == last_taken {
            steps = commits_touching(repo, last_taken, base, tip)?;
        }
        for step in steps.into_iter().filter(|&step| step != base) {
            if repo.contains(step, shared)?
                && let Merge::Clean(files) = repo.replay(shared, line, step, &message)?
            {
                (line, shared) = (repo.recommit(files, &[line, step], &message)?, step);
            }
        }
        Ok(Self { repo, game, tip, line, base, base_tips, last_taken, shared, meets_other_line, message })
    }

    /// The commit that has both the line's work and base as it is now.
    pub fn merge(&self) -> Result<Merge> {
        if self.repo.contains(self.base, self.tip)? {
            return Ok(Merge::Clean(self.base));
        } else if self.shared == self.base {
            return Ok(Merge::Clean(self.tip));
        }
        match self.replay_on_base(self.line)? {
            Merge::Clean(files) => self.repo.recommit(files, &[self.tip, self.base], &self.message).map(Merge::Clean),
            conflict => Ok(conflict),
        }
    }

    pub(super) fn replay_on_base(&self, line: Oid) -> Result<Merge> {
        self.repo.replay(self.shared, line, self.base, &self.message)
    }
}

/// The latest state of base that the branch at `tip` took in, by a merge or a fast-forward.
fn last_taken(repo: &Repo, tip: Oid, base: Oid, base_tips: &[Oid]) -> Result<Option<Oid>> {
    let mut next = Some(tip);
    while let Some(id) = next.filter(|id| !base_tips.contains(id)) {
        let commit = repo.info(id)?;
        if let Some(&merged) = commit.parents.get(1)
            && (commit.is_ours || base_tips.contains(&merged) || repo.contains(base, merged)?)
        {
            return Ok(Some(merged));
        }
        next = commit.parents.first().copied();
    }
    Ok(next)
}

/// The commit that an offer put forward and its parent, if its change reached base after `last_taken`. What a reviewer
/// added on the way is no part of it, and so comes to the line like any other commit.
fn landed_change(repo: &Repo, offer: &Attempt, last_taken: Oid, base: Oid) -> Result<Option<[Oid; 2]>> {
    let Some(landed) = offer.stage.candidate() else { return Ok(None) };
    let offered = offered_commit(offer).unwrap_or(landed.commit);
    if repo.contains(last_taken, landed.commit)? || !repo.has(offered)? || has_reached(repo, offered, last_taken)? {
        return Ok(None);
    }
    // A person may have merged it by hand, or on a forge that has not been asked yet.
    let has_landed = !offer.is_open() || (base != last_taken && has_reached(repo, offered, base)?);
    Ok(has_landed.then_some([repo.info(offered)?.parents[0], offered]))
}

/// Whether `base` has the change of the commit `offered`, or has had it since that was made.
pub fn has_reached(repo: &Repo, offered: Oid, base: Oid) -> Result<bool> {
    let offered = repo.info(offered)?;
    for commit in [base].into_iter().chain(commits_touching(repo, offered.parents[0], base, offered.id)?) {
        if repo.has_change(commit, &offered)? {
            return Ok(true);
        }
    }
    repo.contains(base, offered.id)
}

/// The commits from `start` to `base` that change a file which `ours` has changed since `start`. Oldest first.
fn commits_touching(repo: &Repo, start: Oid, base: Oid, ours: Oid) -> Result<Vec<Oid>> {
    let (files, mut found) = (repo.changes(start, ours)?, Vec::new());
    for commit in repo.commits_only_in(base, &[start])?.into_iter().rev() {
        let Some(&parent) = commit.parents.first() else { continue };
        let is_touched = |change: &Change| files.iter().any(|file| file.path == change.path);
        if repo.changes(parent, commit.id)?.iter().any(is_touched) && repo.contains(commit.id, start)? {
            found.push(commit.id);
        }
    }
    Ok(found)
}

/// Whether base has dropped a commit that the bot at `tip` took from it.
pub fn is_base_rewritten(project: &Project, game: &GameConfig, tip: Oid) -> Result<bool> {
    let (repo, base) = (&project.repo, base_tip(project)?);
    let base_tips = [project.store.base_tips(&game.name)?, vec![base]].concat();
    last_taken(repo, tip, base, &base_tips)?.map_or(Ok(false), |last| Ok(!repo.contains(base, last)?))
}

/// The last head of its pull request.
fn offered_commit(offer: &Attempt) -> Option<Oid> {
    offer.publication.as_ref()?.pull.heads.last()?.parse().ok()
}

/// How many commits base has that the bot at `tip` lacks. The line's own graduations are not among them.
pub fn commits_not_taken_in(project: &Project, game: &GameConfig, tip: Oid) -> Result<usize> {
    let (line, mut own) = (head_of_line(project, game)?.map(|week| week.line), Vec::new());
    for offer in project.store.unsettled_offers(&game.name)? {
        if line_of_offer(&project.store, &offer)? == line {
            own.extend(offer.stage.candidate().map(|landed| landed.commit).into_iter().chain(offered_commit(&offer)));
        }
    }
    let ahead = project.repo.commits_only_in(base_tip(project)?, &[tip])?;
    Ok(ahead.iter().filter(|commit| !own.contains(&commit.id)).count())
}
