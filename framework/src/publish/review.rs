//! Acts on what reviewers have said about a pull request.

use anyhow::Result;

use super::Submission;
use crate::domain::{Event, Kind, PullState, Reason, Revision};
use crate::forge::{Hosted, Opinion, Pull, Review};
use crate::text;

const MAX_COMMENTS_BYTES: usize = 12_000;

/// None if the pull request may be merged as far as its reviewers are concerned.
pub(super) fn heed_reviews(
    forge: &Hosted,
    submission: &Submission,
    state: &mut PullState,
    pull: &Pull,
    reviews: &[Review],
) -> Result<Option<Event>> {
    // A comment names no commit, so an approval counts for a revision only if it came after that was pushed.
    if state.has_new_revision {
        let notice = "Revised and measured again. Earlier approvals no longer count.";
        forge.comment_once(pull.number, &format!("revision {}", state.revisions), notice)?;
        state.has_new_revision = false;
        let approvals = reviews.iter().filter(|review| review.opinion == Opinion::Approve);
        state.heeded.extend(approvals.map(|review| review.id.clone()));
    }
    let is_current = |review: &&Review| {
        let is_of_this_revision = |commit: &String| state.heads[state.revision_starts_at..].contains(commit);
        !state.heeded.contains(&review.id)
            && (review.opinion != Opinion::Approve || review.commit.as_ref().is_none_or(is_of_this_revision))
    };
    let standing: Vec<&Review> = Review::latest_by_author(reviews.iter()).into_iter().filter(is_current).collect();
    let holding = |opinion: Opinion| standing.iter().find(|review| review.opinion == opinion);

    let Submission { project, game, record, candidate, .. } = submission;
    if let Some(review) = holding(Opinion::Reject) {
        return Ok(Some(Event::ended(turned_down(&review.text))));
    }
    let Some(asked) = holding(Opinion::Revise) else {
        let waits = submission.needs_approval() && holding(Opinion::Approve).is_none();
        let words = format!("waiting for a review; {}", record.grounds());
        return Ok(waits.then(|| Event::paused(Reason::AwaitingApproval(words))));
    };
    if record.kind != Kind::Edit || !record.mode.has_author() || !game.mode.has_author() {
        let notice = "No model wrote this change, so none can revise it. Approve it, or close it.";
        forge.comment_once(pull.number, &asked.id, notice)?;
        return Ok(Some(Event::paused(Reason::CannotRevise)));
    }
    let comments = project.redactor.text(&begin_revision(state, reviews, &forge.line_comments(pull.number)?));
    tracing::info!("{} asked for changes to {}", text::one_line(&asked.author, 60), pull.url);
    let (summary, comments) = (record.summary.clone(), text::tail(&comments, MAX_COMMENTS_BYTES));
    Ok(Some(Event::RevisionRequested(Revision { of: candidate.commit, summary, comments })))
}

/// Returns what has been said since the last revision.
fn begin_revision(state: &mut PullState, reviews: &[Review], on_lines: &[Review]) -> String {
    let is_new = |review: &&Review| review.opinion != Opinion::Approve && !state.heeded.contains(&review.id);
    let said: Vec<&Review> = reviews.iter().chain(on_lines).filter(is_new).collect();
    state.heeded.extend(said.iter().map(|review| review.id.clone()));
    (state.has_new_revision, state.revision_starts_at) = (true, state.heads.len());
    state.revisions += 1;
    said.iter().map(|review| review.text.as_str()).filter(|words| !words.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The reviewer's words reach later prompts, with the attempt.
pub fn turned_down(words: &str) -> Reason {
    let words = if words.is_empty() { "no reason given".to_owned() } else { text::one_line(words, 500) };
    Reason::TurnedDown(format!("a reviewer rejected it: {words}"))
}
