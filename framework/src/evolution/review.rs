//! People's decisions on a candidate, from the command line or on its pull request.

use anyhow::{Result, ensure};

use super::judge::grounds;
use super::steps::{Next, Steps};
use super::{Finished, Project};
use crate::config::GameConfig;
use crate::domain::{Kind, Mode, Outcome, usage};
use crate::forge::{Hosted, Opinion, Pull, Review};
use crate::store::{Attempt, Progress, Revision, Stage};
use crate::text;

const MAX_COMMENTS_BYTES: usize = 12_000;

impl Project {
    pub fn approve(&self, id: &str) -> Result<Finished> {
        self.decide(id, |progress| progress.approved = true)
    }

    /// The reason reaches later prompts, with the attempt.
    pub fn reject(&self, id: &str, reason: &str) -> Result<Finished> {
        self.decide(id, |progress| progress.rejection = Some(rejection(reason)))
    }

    fn decide(&self, id: &str, decision: impl FnOnce(&mut Progress)) -> Result<Finished> {
        let game = self.game(Some(&self.attempt(id)?.record.game))?;
        super::project::require_sandbox(&game)?;
        let _lock = self.store.lock_game(&game.name)?;
        let mut attempt = self.attempt(id)?;
        ensure!(
            attempt.record.is_open(),
            usage(format!("attempt {} is already {}", attempt.record.id, attempt.record.outcome_name()))
        );
        decision(&mut attempt.progress);
        let done = if attempt.progress.rejection.is_some() {
            self.withdraw(&game, attempt)
        } else {
            self.drive(&game, attempt)
        }?;
        let saved = "the decision is saved, and the next `sync`, `evolve` or `run` will carry it out";
        let is_open = done.record.is_open();
        Ok(Finished { error: done.error.map(|error| if is_open { error.context(saved) } else { error }), ..done })
    }

    /// Ends an open attempt whose `rejection` is set. The caller holds the game's lock.
    pub fn withdraw(&self, game: &GameConfig, mut attempt: Attempt) -> Result<Finished> {
        // Work that is still to do on a rejected candidate is not worth doing.
        if let Some(reason) = attempt.progress.rejection.clone().filter(|_| {
            !attempt.progress.pull.has_landed && !matches!(attempt.progress.stage, Stage::Publish | Stage::Tidy)
        }) {
            (attempt.progress.ending, attempt.progress.stage) = (Some((Outcome::Rejected, reason)), Stage::Tidy);
        }
        self.drive(game, attempt)
    }
}

impl Steps<'_> {
    /// Acts on what reviewers have said. None if the pull request may be merged as far as they are concerned.
    pub(super) fn heed_reviews(
        &self,
        forge: &Hosted,
        attempt: &mut Attempt,
        pull: &Pull,
        reviews: &[Review],
    ) -> Result<Option<Next>> {
        let state = &mut attempt.progress.pull;
        // A comment names no commit, so an approval counts for a revision only if it came after that was pushed.
        if state.has_new_revision {
            forge.comment_once(
                pull.number,
                &format!("revision {}", state.revisions),
                "Revised and measured again. Earlier approvals no longer count.",
            )?;
            state.has_new_revision = false;
            state.heeded.extend(
                reviews.iter().filter(|review| review.opinion == Opinion::Approve).map(|review| review.id.clone()),
            );
        }
        let is_current = |review: &&Review| {
            let is_of_this_revision = |commit: &String| state.heads[state.revision_starts_at..].contains(commit);
            !state.heeded.contains(&review.id)
                && (review.opinion != Opinion::Approve || review.commit.as_ref().is_none_or(is_of_this_revision))
        };
        let standing: Vec<&Review> = Review::latest_by_author(reviews.iter()).into_iter().filter(is_current).collect();
        let holding = |opinion: Opinion| standing.iter().find(|review| review.opinion == opinion);

        if let Some(review) = holding(Opinion::Reject) {
            return Ok(Some(Next::End(Outcome::Rejected, rejection(&review.text))));
        }
        if let Some(review) = holding(Opinion::Revise) {
            return self.begin_revision(forge, attempt, pull, reviews, review).map(Some);
        }
        let waits = self.needs_review(attempt) && holding(Opinion::Approve).is_none();
        Ok(waits.then(|| Next::AwaitReview(format!("waiting for a review; {}", grounds(&attempt.record)))))
    }

    fn begin_revision(
        &self,
        forge: &Hosted,
        attempt: &mut Attempt,
        pull: &Pull,
        reviews: &[Review],
        asked: &Review,
    ) -> Result<Next> {
        if attempt.record.kind != Kind::Edit || attempt.record.mode == Mode::Tune || self.game.mode == Mode::Tune {
            forge.comment_once(
                pull.number,
                &asked.id,
                "No model wrote this change, so none can revise it. Approve it, or close it.",
            )?;
            return Ok(Next::AwaitReview(
                "changes were requested, but no model wrote it; approve or close it".to_owned(),
            ));
        }
        let on_lines = forge.line_comments(pull.number)?;
        let progress = &mut attempt.progress;
        let is_new =
            |review: &&Review| review.opinion != Opinion::Approve && !progress.pull.heeded.contains(&review.id);
        let said: Vec<&Review> = reviews.iter().chain(&on_lines).filter(is_new).collect();
        let comments: Vec<&str> =
            said.iter().map(|review| review.text.as_str()).filter(|words| !words.is_empty()).collect();
        let comments = text::tail(&self.project.redactor.text(&comments.join("\n\n")), MAX_COMMENTS_BYTES);
        tracing::info!("{} asked for changes to {}", text::one_line(&asked.author, 60), pull.url);

        progress.pull.heeded.extend(said.iter().map(|review| review.id.clone()));
        (progress.pull.has_new_revision, progress.pull.revision_starts_at) = (true, progress.pull.heads.len());
        progress.pull.revisions += 1;
        (progress.approved, progress.retrials) = (false, progress.retrials + 1);
        let of = attempt.record.commit.clone().unwrap_or_default();
        progress.revision = Some(Revision { of, summary: attempt.record.summary.clone(), comments });
        attempt.record.trial = None;
        Ok(Next::Go(Stage::Propose))
    }
}

fn rejection(reason: &str) -> String {
    format!(
        "a reviewer rejected it: {}",
        if reason.is_empty() { "no reason given".to_owned() } else { text::one_line(reason, 500) }
    )
}
