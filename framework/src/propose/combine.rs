//! Small gains that were each inconclusive get another chance together, on fresh seeds.

use anyhow::Result;

use super::ChangeSet;
use crate::domain::{Kind, Notes, Outcome, Plan, Record};
use crate::edit::Workspace;
use crate::repo::Repo;
use crate::text;

/// The near misses among `recent`, if two or more fit together.
pub fn combine(
    repo: &Repo,
    plan: &Plan,
    notes: &mut Notes,
    recent: &[Record],
    start: &Workspace,
) -> Result<Option<ChangeSet>> {
    let had_its_chance = |record: &Record| {
        let mut others = recent.iter().filter(|later| later.outcome != Some(Outcome::Failed) && later.id != plan.id);
        others.any(|later| later.combines.contains(&record.id))
    };
    let is_near_miss = |record: &&Record| {
        (record.kind, record.outcome) == (Kind::Edit, Some(Outcome::Rejected))
            && record.week_branch == plan.target
            && record.trial.as_ref().is_some_and(|trial| trial.is_near_miss())
            && record.combines.is_empty()
            && !had_its_chance(record)
    };
    let mut misses: Vec<&Record> = recent.iter().filter(is_near_miss).collect();
    let gain = |record: &Record| record.trial.as_ref().map_or(0.0, |trial| trial.gain);
    misses.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    let (mut workspace, mut joined) = (start.clone(), Vec::new());
    for miss in misses {
        if let Some(with_it) = repeat(repo, miss, workspace.clone())? {
            workspace = with_it;
            joined.push(miss);
        }
    }
    if joined.len() < 2 {
        return Ok(None);
    }
    notes.combines = joined.iter().map(|miss| miss.id.clone()).collect();
    let ideas: Vec<String> = joined.iter().map(|miss| text::head(&miss.summary, 300)).collect();
    let summary = format!("Combine {} changes that each came close. {}", ideas.len(), ideas.join(" / "));
    Ok(Some(ChangeSet { workspace, summary }))
}

/// Makes an earlier change again. None on a conflict, if it added a file, and where git has collected its commit.
fn repeat(repo: &Repo, earlier: &Record, mut workspace: Workspace) -> Result<Option<Workspace>> {
    let (Some(parent), Some(commit)) = (earlier.parent, earlier.commit) else { return Ok(None) };
    if !repo.has(commit)? {
        return Ok(None);
    }
    for path in &earlier.files_changed {
        if !repo.has_path(parent, path)?
            || workspace.repeat_change(path, &repo.text_of(parent, path)?, &repo.text_of(commit, path)?).is_none()
        {
            return Ok(None);
        }
    }
    Ok(Some(workspace))
}
