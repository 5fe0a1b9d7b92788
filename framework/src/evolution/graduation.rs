//! Changes to the base branch: a good week's gains, and promoted patterns. They are attempts like any other.

use anyhow::Result;
use git2::Oid;

use super::Project;
use super::message::commit_message;
use super::steps::{Next, Steps, commit_of, parent_of};
use crate::arena::TrialPlan;
use crate::config::{GameConfig, Gate, Graduate};
use crate::domain::{Kind, Outcome, Record};
use crate::stats::Verdict;
use crate::store::{Attempt, Stage, Week};
use crate::text;

impl Project {
    /// Stores an attempt to give base the tree of `source`, with new content for `files`.
    pub fn propose_to_base(
        &self,
        game: &GameConfig,
        kind: Kind,
        name: &str,
        summary: &str,
        source: Oid,
        files: &[(String, Vec<u8>)],
    ) -> Result<Attempt> {
        let (mut attempt, base) = (self.new_attempt(game, Some(name), None), self.base_tip()?);
        let record = &mut attempt.record;
        (record.kind, record.week_branch, record.parent) = (kind, self.base_name()?, Some(base.to_string()));
        (record.summary, record.game_ids) = (text::one_line(summary, 1500), Vec::new());
        record.commit = Some(self.repo.commit_files(source, base, files, &commit_message(record))?.to_string());
        attempt.progress.stage = Stage::Check;
        self.store.save_attempt(&attempt)?;
        Ok(attempt)
    }

    /// Puts a week's bot forward for base, once. Returns the attempt, or why there is none. The caller holds the lock.
    pub fn begin_graduation(&self, game: &GameConfig, week: &Week) -> Result<Result<Attempt, String>> {
        let name = week.branch.replace("policy/", "graduation-").replace('/', "-");
        if let Some(begun) = self.store.attempt_on(&game.name, &name)? {
            return Ok(Ok(begun));
        } else if game.graduate == Graduate::Never && !game.carry_over {
            return Ok(Err("`graduate` is \"never\"".to_owned()));
        }
        let Some(mut tip) = self.week_tip(&week.branch)? else { return Ok(Err("its branch is gone".to_owned())) };
        let mut changes = self.store.records_for(&week.branch)?;
        changes.retain(|record| record.outcome == Some(Outcome::Merged) && record.kind == Kind::Edit);
        // A change whose probation was cut short has shown nothing, so it is left out.
        for unproven in changes.iter().rev().filter(|record| record.on_probation) {
            let attempt = self.attempt(&unproven.id)?;
            match self.repo.replay(
                commit_of(&attempt)?,
                parent_of(&attempt)?,
                tip,
                "Leave out a change on probation\n",
            )? {
                Ok(without) => tip = without,
                Err(conflict) => {
                    return Ok(Err(format!(
                        "attempt {} is still on probation and cannot be left out: {conflict}",
                        unproven.id
                    )));
                }
            }
        }
        changes.retain(|record| !record.on_probation);
        if changes.is_empty() && !is_measurable(game) {
            return Ok(Err("no change passed probation".to_owned()));
        }
        let with_base = match self.merge_base_into(&week.branch, tip)? {
            Ok(commit) => commit,
            Err(conflict) => return Ok(Err(format!("it cannot be merged with base: {conflict}"))),
        };
        let tree = self.repo.tree_of(with_base)?;
        if tree == self.repo.tree_of(self.base_tip()?)? || (changes.is_empty() && week.carried.is_some()) {
            return Ok(Err("nothing changed".to_owned()));
        }
        let each: Vec<String> = changes.iter().map(|record| text::head(&record.summary, 200)).collect();
        let summary = format!(
            "Keep the gains of {}. {}: {}",
            week.branch,
            text::count(changes.len(), "change"),
            each.join(" / ")
        );
        self.propose_to_base(game, Kind::Graduation, &name, &summary, with_base, &[]).map(Ok)
    }

    /// The graduation that has won its place and is neither merged nor turned down.
    pub(super) fn standing_graduation(&self, game: &GameConfig, other_than: &str) -> Result<Option<Attempt>> {
        let mut graduations = self.store.attempts_of_kind(Kind::Graduation, Some(&game.name))?.into_iter();
        let latest = graduations.find(|attempt| attempt.progress.has_won && attempt.record.id != other_than);
        Ok(latest.filter(|attempt| {
            attempt.progress.rejection.is_none()
                && matches!(attempt.record.outcome, None | Some(Outcome::AwaitingReview | Outcome::NoChange))
        }))
    }
}

/// Whether trials can judge this game's weeks.
pub(super) fn is_measurable(game: &GameConfig) -> bool {
    game.play.is_some() && game.gate != Gate::Probation
}

impl Steps<'_> {
    /// A game has one graduation at a time. None if this one, having beaten base, is to be published.
    pub(super) fn contest_graduation(&self, attempt: &mut Attempt) -> Result<Option<Next>> {
        let rival =
            self.project.standing_graduation(self.game, &attempt.record.id)?.filter(|_| !attempt.progress.has_won);
        if let Some(mut rival) = rival {
            if let Some(objection) = self.objection_to_replacing(attempt, &rival)? {
                return Ok(Some(Next::End(
                    Outcome::Rejected,
                    format!("graduation {} stands, because {objection}", rival.record.id),
                )));
            }
            if rival.progress.stage != Stage::Done {
                rival.progress.rejection = Some(format!("replaced by graduation {}", attempt.record.id));
                self.project.withdraw(self.game, rival)?;
            }
        }
        attempt.progress.has_won = true;
        let unpublished = || {
            Next::End(Outcome::NoChange, "it is carried over and not published, as `graduate` is \"never\"".to_owned())
        };
        Ok((self.game.graduate == Graduate::Never).then(unpublished))
    }

    fn objection_to_replacing(&self, attempt: &Attempt, rival: &Attempt) -> Result<Option<String>> {
        if !is_measurable(self.game) {
            let builds_on_it = |record: &Record| {
                let week = record.game_id.replacen(
                    &format!("graduation-{}-", record.game),
                    &format!("policy/{}/", record.game),
                    1,
                );
                Ok::<_, anyhow::Error>(
                    self.project.store.week(&week)?.is_some_and(|week| week.carried.as_ref() == Some(&rival.record.id)),
                )
            };
            return Ok((!builds_on_it(&attempt.record)?).then(|| {
                "a live game's weeks cannot be compared, unless `carry_over` builds one on the other".to_owned()
            }));
        }
        let (arena, parent) = (self.arena()?, self.parent_checkout(attempt)?);
        let Ok(holder) = self.candidate_checkout(rival, &parent)? else { return Ok(None) };
        let challenger = self.candidate_checkout(attempt, &parent)?.map_err(|failure| anyhow::anyhow!("{failure}"))?;
        // Other seeds than those on which it has just beaten base.
        let (report, _) = arena.trial(
            [&holder, &challenger],
            &TrialPlan::new(self.game, attempt.progress.seed ^ (1 << 40)),
            self.journal,
        )?;
        Ok((report.verdict != Verdict::Better).then(|| format!("against it this week's bot was {}", report.describe())))
    }
}
