//! Clears away what was published, once an attempt's outcome is decided.

use anyhow::Result;

use super::plain;
use super::pull_request::{is_ours, own_pull};
use crate::domain::{Event, Fault, Plan, Publication};
use crate::forge::with_retries;
use crate::project::Project;

/// Closes the pull request with `reason`, and deletes the candidate's branch. One that cannot be removed is only untidy.
pub fn tidy(project: &Project, plan: &Plan, publication: &mut Publication, reason: &str) -> Result<Event> {
    let (repo, branch) = (&project.repo, publication.branch.clone());
    let Some(forge) = project.forge()? else {
        repo.set_own_branch(&branch, None)
            .unwrap_or_else(|error| tracing::warn!("{branch} was not deleted: {error:#}"));
        return Ok(Event::Tidied);
    };
    with_retries(|| {
        if !publication.pull.has_landed
            && let Some(pull) = own_pull(forge, plan, publication)?
        {
            if pull.merged_as.is_some() {
                return Ok(Event::FoundMerged);
            } else if pull.is_open {
                forge.comment_once(pull.number, "closed", &format!("Closed: {}", plain(reason)))?;
                forge.close_pull(pull.number)?;
            }
        }
        // A branch with someone else's commit on it is their work too, and stays.
        let head = forge.fetch(repo, &[&branch])?.remove(&branch).filter(|&head| is_ours(publication, head));
        match head.map_or(Ok(()), |head| forge.push(repo, &branch, Some(head), None)) {
            Err(error) if matches!(Fault::of(&error), Some(Fault::NeedsPerson(_))) => tracing::warn!("{error:#}"),
            deleted => deleted?,
        }
        Ok(Event::Tidied)
    })
}
