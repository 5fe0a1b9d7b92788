//! Brings base into a week's branch.
//!
//! People amend, rebase and reset base, and a shallow fetch cuts its history off. Git's own merge base would then take the
//! dropped commits for the week's work. So the merge starts from the state of base that the week last took in.

use anyhow::{Result, bail};
use git2::Oid;

use super::base_name;
use crate::domain::{Fault, Kind, Outcome};
use crate::edit::{EditLimits, Workspace};
use crate::project::Project;
use crate::repo::{Conflict, Repo};
use crate::store::Store;

const RESTART_SUBJECT: &str = "Start again from graduation ";

/// The states of base that a week has seen. History cannot tell them from a person's commits on the week's branch.
pub(super) struct BasesSeen(Vec<Oid>);

impl BasesSeen {
    /// `base` is where base is now.
    pub fn load(store: &Store, game: &str, branch: &str, base: Oid) -> Result<Self> {
        let mut seen: Vec<String> = store.json_setting(&key(branch))?;
        // The first release kept only the latest.
        let legacy = store.setting(&format!("week.{game}"))?.unwrap_or_default();
        seen.extend(legacy.strip_prefix(&format!("{branch} ")).map(str::to_owned));
        Ok(Self(seen.iter().filter_map(|commit| commit.parse().ok()).chain([base]).collect()))
    }

    /// Call it before the branch takes `base` in.
    pub fn note(store: &Store, branch: &str, base: Oid) -> Result<()> {
        let mut seen: Vec<String> = store.json_setting(&key(branch))?;
        if !seen.contains(&base.to_string()) {
            seen.push(base.to_string());
            store.set_setting(&key(branch), &serde_json::to_string(&seen)?)?;
        }
        Ok(())
    }

    /// The states of base that the branch at `tip` has taken in, by a merge or a fast-forward, newest first.
    fn taken_in<'a>(&'a self, repo: &'a Repo, tip: Oid, base: Oid) -> impl Iterator<Item = Result<Oid>> + 'a {
        let mut next = Some(tip);
        let mut find_next = move || {
            while let Some(id) = next.take() {
                if self.0.contains(&id) {
                    return Ok(Some(id));
                }
                let commit = repo.info(id)?;
                next = commit.parents.first().copied();
                if let Some(&merged) = commit.parents.get(1)
                    && (commit.is_ours || self.0.contains(&merged) || repo.contains(base, merged)?)
                {
                    return Ok(Some(merged));
                }
            }
            Ok(None)
        };
        std::iter::from_fn(move || find_next().transpose())
    }

    /// Every commit that came from base lies in the history of one of these.
    pub fn all(&self, repo: &Repo, tip: Oid, base: Oid) -> Result<Vec<Oid>> {
        self.taken_in(repo, tip, base).chain(self.0.iter().copied().map(Ok)).collect()
    }
}

fn key(branch: &str) -> String {
    format!("bases.{branch}")
}

/// Why base cannot be brought into a week.
#[derive(Debug, thiserror::Error)]
#[error("{conflict}")]
pub(super) struct Clash {
    conflict: Conflict,
    /// What the week last took in, if base no longer has that.
    pub dropped: Option<Oid>,
}

/// The commit that has both the work at `tip` and `base` as it is now.
pub(super) fn merge_base_into(
    project: &Project,
    game: &str,
    branch: &str,
    tip: Oid,
    base: Oid,
) -> Result<Result<Oid, Clash>> {
    let Project { repo, store, .. } = project;
    if repo.contains(base, tip)? {
        return Ok(Ok(base));
    }
    let (seen, name) = (BasesSeen::load(store, game, branch, base)?, base_name(project)?);
    let last_taken = seen.taken_in(repo, tip, base).next().transpose()?;
    let ancestor = match (last_taken, repo.common_ancestor(tip, base)?) {
        // A person has merged one of the two into the other since.
        (Some(last), Some(common)) if !seen.0.contains(&common) && repo.contains(common, last)? => common,
        (Some(ancestor), _) | (None, Some(ancestor)) => ancestor,
        (None, None) => bail!(Fault::NeedsPerson(format!(
            "{branch} shares no history with {name}; delete the branch, and the week starts again"
        ))),
    };
    if ancestor == base {
        return Ok(Ok(tip));
    }
    let dropped = (!repo.contains(base, ancestor)?).then_some(ancestor);
    if dropped.is_some() && !repo.is_shallow() {
        tracing::warn!(
            "{name} was rewritten. What it dropped will not return to it, but stays in the history of {branch}"
        );
    }
    let message = format!("Merge {name} into {branch}\n");
    // Git takes a change to a neighbouring line for a conflict, and taking a line out should not cost the week.
    let merge =
        |ancestor| repo.merge([ancestor, tip, base], &message, |sides| dropped.and_then(|_| reapply_change(sides)));
    let mut merged = merge(ancestor)?;
    // The changes that the week began with may have reached base since, as another commit. Git cannot know that.
    if let Some(week) = store.week(branch)?.filter(|_| merged.is_err())
        && let Some(carried) = &week.carried
        && store.attempt(carried)?.outcome() == Some(Outcome::Merged)
    {
        merged = merge(week.start_commit.parse()?)?;
    }
    Ok(merged.map_err(|conflict| Clash { conflict, dropped }))
}

/// Their file, with our change made again in it. None if both sides changed one line.
pub fn reapply_change([ancestor, ours, theirs]: [&[u8]; 3]) -> Option<Vec<u8>> {
    let limits = EditLimits { deleted_lines: usize::MAX, file_kib: 2048 };
    let mut file = Workspace::new([(String::new(), theirs.to_vec())], limits).ok()?;
    file.repeat_change("", str::from_utf8(ancestor).ok()?, str::from_utf8(ours).ok()?)?;
    Some(file.changes().pop()?.1)
}

/// The week's next commit, if a graduation is the reason that `base` cannot be merged into `tip`.
///
/// One that is approved in mid-week often conflicts with that week's edits, which were made to the old base. A person chose
/// it, and nobody should have to resolve a conflict between two of our own commits, so the week starts again from it.
pub(super) fn restart_from_graduation(
    project: &Project,
    game: &str,
    branch: &str,
    tip: Oid,
    base: Oid,
) -> Result<Option<Oid>> {
    let Project { repo, store, .. } = project;
    let graduations = store.attempts_of_kind(Kind::Graduation, Some(game))?;
    let latest = graduations.iter().find(|attempt| attempt.outcome() == Some(Outcome::Merged));
    let Some((id, landed)) = latest.and_then(|attempt| Some((&attempt.plan.id, attempt.stage.candidate()?))) else {
        return Ok(None);
    };
    let from_base = BasesSeen::load(store, game, branch, base)?.all(repo, tip, base)?;
    // A person's own commit on the week's branch is never set aside.
    let is_all_ours =
        repo.commits_only_in(tip, &from_base)?.iter().all(|commit| commit.is_ours || commit.parents.len() > 1);
    let merges = |commit: Oid| {
        anyhow::Ok(repo.contains(tip, commit)? || merge_base_into(project, game, branch, tip, commit)?.is_ok())
    };
    let is_the_cause = is_all_ours
        && repo.contains(base, landed.commit)?
        && !repo.contains(tip, landed.commit)?
        && merges(landed.parent)?
        && !merges(landed.commit)?;
    is_the_cause.then(|| repo.give_way(tip, base, &format!("{RESTART_SUBJECT}{id}\n"))).transpose()
}

/// The id of the graduation from which the week at `tip` has just started again.
pub fn restarted_from(repo: &Repo, tip: Oid) -> Result<Option<String>> {
    Ok(repo.info(tip)?.message.strip_prefix(RESTART_SUBJECT).map(|id| id.trim().to_owned()))
}
