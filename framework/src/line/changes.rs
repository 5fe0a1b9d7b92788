//! The line's own commits, one by one: which of them base lacks, and which conflict with it.
//!
//! History cannot say, since it also holds those that have graduated. So they are undone, newest first, until nothing is
//! left to explain.

use anyhow::Result;
use git2::Oid;

use super::BaseMerge;
use crate::config::GameConfig;
use crate::domain::{Attempt, AttemptId, Outcome};
use crate::project::Project;
use crate::repo::{CommitInfo, Merge, Repo, short};
use crate::store::Week;

const SET_ASIDE: &str = "Set-Aside: ";
const SET_ASIDE_WORDS: &str = "Set aside, as it conflicts with base: ";
/// A merge that set edits aside is among the branch's latest commits when that is next looked at.
const COMMITS_SEARCHED: usize = 20;

/// What the line has that base lacks.
pub struct Changes {
    pub base: Oid,
    /// All of it, as one commit on base.
    pub commit: Oid,
    /// The commits that made it, oldest first.
    pub parts: Vec<CommitInfo>,
}

impl BaseMerge<'_> {
    /// As [`Self::merge`], but commits that conflict with base are set aside. The merge's message names them.
    pub(super) fn resolve(&self) -> Result<Oid> {
        let conflict = match self.merge()? {
            Merge::Clean(merged) => return Ok(merged),
            Merge::Conflict(conflict) => conflict,
        };
        let fits = |line| Ok(self.replay_on_base(line)?.clean().is_some());
        let (rest, undone) = self.undo_until(self.line, fits)?;
        let (mut lost, mut trailers) = (Vec::new(), String::new());
        let files = match self.replay_on_base(rest)? {
            Merge::Clean(start) => undone.iter().try_fold(start, |files, commit| {
                let again = self.repo.replay(commit.parents[0], commit.id, files, &self.message)?.clean();
                if again.is_none() {
                    lost.push(format!("{} ({})", short(commit.id), commit.message.lines().next().unwrap_or_default()));
                    trailers.extend(attempt_of(commit).map(|id| format!("{SET_ASIDE}{id}\n")));
                }
                anyhow::Ok(again.unwrap_or(files))
            })?,
            // What conflicts was written in a merge by hand, so no single commit can be undone.
            Merge::Conflict(_) => {
                lost.push(format!("the conflicting lines of {}", conflict.0.join(", ")));
                self.repo.replay_what_fits(self.shared, self.line, self.base, &self.message)?
            }
        };
        let lost: String = lost.iter().map(|change| format!("{SET_ASIDE_WORDS}{change}\n")).collect();

        self.repo.recommit(files, &[self.tip, self.base], &format!("{}\n{lost}\n{trailers}", self.message))
    }

    /// As [`Self::resolve`], for a merge that the branch will move to.
    pub(super) fn resolve_aloud(&self) -> Result<Oid> {
        let merged = self.repo.info(self.resolve()?)?;
        let lost = merged.message.lines().filter(|line| merged.id != self.tip && line.starts_with(SET_ASIDE_WORDS));
        lost.for_each(|line| tracing::warn!("{line}"));
        Ok(merged.id)
    }

    pub fn changes(&self) -> Result<Changes> {
        self.changes_of(self.resolve()?)
    }

    fn changes_of(&self, merged: Oid) -> Result<Changes> {
        let (_, parts) = self.undo_until(merged, |line| self.repo.has_same_files(line, self.base))?;
        // Whatever else differs from base was dropped from it, and a merge by hand has kept that.
        let mut touched = Vec::new();
        for part in &parts {
            touched.extend(self.repo.changes(part.parents[0], part.id)?.into_iter().map(|change| change.path));
        }
        let is_own = |path: &str| self.game.allowlist.permits(path) || touched.iter().any(|touched| touched == path);
        let commit = self.repo.take_files(self.base, merged, is_own, "The line's changes\n")?;
        Ok(Changes { base: self.base, commit, parts })
    }

    /// Where the next week starts: at this one's end with base merged in, or at base if that holds all of it.
    pub(super) fn next_start(&self) -> Result<Oid> {
        let (repo, merged) = (self.repo, self.resolve_aloud()?);
        let message = repo.info(merged)?.message;
        let sets_aside = merged != self.tip && message.contains(SET_ASIDE);
        if repo.has_same_files(merged, self.base)? && !sets_aside {
            return Ok(self.base);
        } else if repo.commits_only_in(merged, &[self.base])?.iter().all(|commit| !self.base_tips.contains(&commit.id))
        {
            return Ok(merged);
        }
        // A commit that was dropped from base must not live on in later weeks' history, so the rest is made again.
        let Changes { commit: whole, parts, .. } = self.changes_of(merged)?;
        let copy =
            parts.iter().try_fold(self.base, |onto, part| anyhow::Ok(repo.cherry_pick(part, onto)?.unwrap_or(onto)))?;
        match repo.has_same_files(copy, whole)? {
            _ if sets_aside => repo.recommit(whole, &[copy], &message),
            true => Ok(copy),
            false => repo.recommit(whole, &[copy], "Keep the rest of the line's changes\n"),
        }
    }

    /// The files at `line` once enough of its own commits are undone, and those commits, oldest first.
    fn undo_until(&self, mut line: Oid, is_enough: impl Fn(Oid) -> Result<bool>) -> Result<(Oid, Vec<CommitInfo>)> {
        let mut undone = Vec::new();
        for commit in self.repo.commits_only_in(line, &self.base_tips)? {
            let [parent] = commit.parents[..] else { continue };
            if is_enough(line)? {
                break;
            } else if let Some(without) = self.repo.replay(commit.id, parent, line, "Undo\n")?.clean()
                && !self.repo.has_same_files(without, line)?
            {
                line = without;
                undone.push(commit);
            }
        }
        undone.reverse();
        Ok((line, undone))
    }
}

/// The merged edits that `week` has at `tip`, and that base lacks. Oldest first.
pub fn edits_base_lacks(project: &Project, game: &GameConfig, week: &Week, tip: Oid) -> Result<Vec<Attempt>> {
    let mut edits = Vec::new();
    for id in BaseMerge::new(project, game, week, tip)?.changes()?.parts.iter().filter_map(attempt_of) {
        edits.extend(project.store.attempt_if_known(&id)?.filter(|edit| edit.outcome() == Some(Outcome::Merged)));
    }
    Ok(edits)
}

/// The id of the attempt that made a commit, or the one that it is a copy of.
pub fn attempt_of(commit: &CommitInfo) -> Option<AttemptId> {
    commit.message.lines().rev().find_map(|line| line.strip_prefix("Attempt: ")).map(AttemptId::new)
}

/// The ids of the attempts that the latest merges before `tip` have set aside.
pub fn attempts_set_aside(repo: &Repo, tip: Oid) -> Result<Vec<AttemptId>> {
    let (mut ids, mut next) = (Vec::new(), Some(tip));
    for _ in 0..COMMITS_SEARCHED {
        let Some(commit) = next.map(|id| repo.info(id)).transpose()? else { break };
        // No edit's message starts so, whatever its model wrote.
        let trailers = commit.message.lines().filter(|_| commit.is_ours && commit.message.starts_with("Merge "));
        ids.extend(trailers.filter_map(|line| line.strip_prefix(SET_ASIDE)).map(AttemptId::new));
        next = commit.parents.first().copied();
    }
    Ok(ids)
}
