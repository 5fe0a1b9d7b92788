//! The gate: decides whether a checked candidate may land.

use anyhow::Result;
use serde_json::json;

use super::graduation::is_measurable;
use super::message::commit_message;
use super::steps::{Next, Steps, commit_of, parent_of};
use crate::arena::TrialPlan;
use crate::config::Gate;
use crate::domain::{Kind, Outcome, Record, TrialReport};
use crate::stats::{Moments, Verdict};
use crate::store::{Attempt, Stage};

/// After this many rejections in a row a bot is near its peak, where most "wins" are luck, so the bar is raised.
const REJECTIONS_AT_PEAK: u32 = 50;

impl Steps<'_> {
    pub(super) fn judge(&self, attempt: &mut Attempt) -> Result<Next> {
        attempt.record.on_probation =
            self.game.gate == Gate::Probation && attempt.record.kind == Kind::Edit && !self.needs_trial(attempt);
        if self.needs_trial(attempt)
            && let Some(rejection) = self.hold_trial(attempt)?
        {
            return Ok(Next::End(Outcome::Rejected, rejection));
        }
        if attempt.record.kind == Kind::Graduation
            && let Some(ending) = self.contest_graduation(attempt)?
        {
            return Ok(ending);
        }
        if attempt.record.dry_run {
            return Ok(Next::End(
                Outcome::NoChange,
                format!("dry run; this would have landed: {}", grounds(&attempt.record)),
            ));
        }
        let with_evidence = self.project.repo.reword(commit_of(attempt)?, &commit_message(&attempt.record))?;
        attempt.record.commit = Some(with_evidence.to_string());
        Ok(Next::Go(Stage::Publish))
    }

    pub(super) fn needs_trial(&self, attempt: &Attempt) -> bool {
        match attempt.record.kind {
            Kind::Edit => self.game.gate == Gate::Trial || attempt.progress.long_search.is_some(),
            Kind::Graduation => is_measurable(self.game),
            Kind::Revert | Kind::Promotion => false,
        }
    }

    /// The reason for rejecting the candidate, unless it won.
    pub(super) fn hold_trial(&self, attempt: &mut Attempt) -> Result<Option<String>> {
        let parent = self.parent_checkout(attempt)?;
        let candidate = match self.candidate_checkout(attempt, &parent)? {
            Ok(candidate) => candidate,
            Err(failure) => return Ok(Some(failure.to_string())),
        };
        let is_markdown = |path: &String| path.to_lowercase().ends_with(".md");
        let is_notes = !self.game.markdown_is_code && attempt.record.files_changed.iter().all(is_markdown);
        let (store, failing_key) = (&self.project.store, format!("failing.{}", self.game.name));

        let mut plan = TrialPlan::new(self.game, attempt.progress.seed.wrapping_add(attempt.progress.retrials));
        plan.rules.expect_ties = is_notes;
        plan.rules.parent_has_failed = store.setting(&failing_key)? == attempt.record.parent;
        if store.straight_rejections(&self.game.name, REJECTIONS_AT_PEAK)? == REJECTIONS_AT_PEAK
            && attempt.record.kind == Kind::Edit
        {
            plan.rules.alpha /= 10.0;
        }
        let (report, pairs) = self.arena()?.trial([&parent, &candidate], &plan, self.journal)?;
        let report = serde_json::from_value::<TrialReport>(self.project.redactor.json(json!(report)))?;
        self.trace.record("trial", json!({"report": report, "pairs": pairs}));
        if report.parent.failures > 0 && !attempt.record.dry_run {
            store.set_setting(&failing_key, attempt.record.parent.as_deref().unwrap_or_default())?;
        }
        // The parent was chosen before these seeds were drawn, so its side of any trial measures it for free.
        let scores: Moments = pairs.iter().filter_map(|seeded| seeded.pair.parent.score).collect();
        if scores.count() > 0 && attempt.record.kind == Kind::Edit && !self.game.plays_itself() {
            self.project.note_strength(
                self.game,
                self.arena()?,
                parent_of(attempt)?,
                &format!("trial {}", plan.seed),
                &scores,
            )?;
        }
        report.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

        attempt.record.notes_only = is_notes && report.verdict == Verdict::Identical;
        let rejection = (report.verdict != Verdict::Better && !attempt.record.notes_only).then(|| report.describe());
        (attempt.record.trial, attempt.progress.pairs) = (Some(report), pairs);
        Ok(rejection)
    }
}

/// Why a candidate may land.
pub fn grounds(record: &Record) -> String {
    match (record.kind, &record.trial) {
        (Kind::Revert, _) => record.summary.clone(),
        (Kind::Promotion, _) => "only the wiki changes".to_owned(),
        (Kind::Graduation, None) => "its changes passed the week's gate; there was no trial against base".to_owned(),
        (_, Some(trial)) if record.notes_only => {
            format!("notes only: Markdown changed, and all {} pairs tied", trial.pairs)
        }
        (_, Some(trial)) => trial.describe(),
        _ if record.on_probation => {
            "on probation: the checks passed, and later games decide whether it stays".to_owned()
        }
        _ => "not measured (`gate = \"none\"`): the checks passed".to_owned(),
    }
}
