//! For games that cannot be played on demand: one change at a time lands, and later games decide whether it stays.

use std::collections::HashMap;

use anyhow::Result;
use git2::Oid;

use super::Project;
use super::steps::{Next, Steps, commit_of, parent_of};
use crate::config::GameConfig;
use crate::domain::Outcome;
use crate::stats::{Moments, Probation, judge_probation};
use crate::store::{Attempt, Week};
use crate::text;

impl Project {
    pub fn end_probation_with_week(&self, game: &GameConfig, week: &Week) -> Result<()> {
        let is_cut_short = |change: &Attempt| change.record.on_probation && change.record.week_branch == week.branch;
        let Some(mut change) = self.store.latest_merge(&game.name)?.filter(is_cut_short) else { return Ok(()) };
        (change.record.on_probation, change.record.reason) =
            (false, "its week ended before its probation did, so it did not graduate".to_owned());
        self.store.save_attempt(&change)
    }
}

impl Steps<'_> {
    /// Judges the change on probation, if there is one. Ends this attempt if it may not propose another.
    pub(super) fn watch_probation(&self, attempt: &Attempt) -> Result<Option<Next>> {
        let (project, needed) = (self.project, self.game.probation_games as usize);
        let change = project
            .store
            .latest_merge(&self.game.name)?
            .filter(|change| change.record.on_probation && !attempt.record.dry_run);
        let Some(mut change) = change else { return Ok(None) };
        let id = change.record.id.clone();
        let ending = |reason: String| Ok(Some(Next::End(Outcome::NoChange, reason)));
        if !project.repo.contains(parent_of(attempt)?, commit_of(&change)?)? {
            // It belongs to a week that is over, and that week's reset will deal with it.
            return Ok(None);
        }
        let [before, after] = self.scores_around(&change)?;
        let evidence = |gain: f64| {
            format!(
                "{} a game ({} with it, {} without)",
                text::signed(gain),
                text::count(after.count(), "game"),
                before.count()
            )
        };
        match judge_probation(&before, &after, needed) {
            Probation::Continues => ending(format!(
                "attempt {id} is on probation, with {} of {needed} games scored (a game counts for the commit that was checked out for it)",
                after.count()
            )),
            Probation::Passed { gain } => {
                self.end_probation(&mut change, format!("passed probation: {}", evidence(gain)))
            }
            Probation::Failed { gain } => {
                let undo = project.begin_undo(
                    self.game,
                    &change,
                    &format!("it was not ahead on probation: {}", evidence(gain)),
                )?;
                ending(format!(
                    "this game ended the probation of attempt {id}, which attempt {} reverts",
                    undo.record.id
                ))
            }
        }
    }

    fn end_probation(&self, change: &mut Attempt, reason: String) -> Result<Option<Next>> {
        tracing::info!("attempt {}: {reason}", change.record.id);
        (change.record.on_probation, change.record.reason) = (false, reason);
        self.project.store.save_attempt(change)?;
        Ok(None)
    }

    /// The scores of the bot without the change, and with it. Each game counts for the commit that played it.
    fn scores_around(&self, change: &Attempt) -> Result<[Moments; 2]> {
        let (repo, landed, parent) = (&self.project.repo, commit_of(change)?, parent_of(change)?);
        let side_of = |commit: Oid| {
            if repo.contains(commit, landed)? {
                return anyhow::Ok(Some(1));
            }
            let is_parents_bot =
                repo.changes(commit, parent)?.iter().all(|change| !self.game.allowlist.permits(&change.path));
            Ok(is_parents_bot.then_some(0))
        };
        let (mut scores, mut sides) = ([Moments::default(); 2], HashMap::new());
        let limit = self.game.probation_games.saturating_mul(10);
        for (commit, score) in self.project.store.recent_scores(self.game, limit)? {
            // A commit that git has since collected belongs to neither side.
            let side = *sides.entry(commit).or_insert_with_key(|commit| side_of(commit.parse().ok()?).ok()?);
            side.into_iter().for_each(|side: usize| scores[side].push(score));
        }
        Ok(scores)
    }
}
