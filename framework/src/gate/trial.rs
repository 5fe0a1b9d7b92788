//! Plays a candidate against its parent, on fresh seeds.

use anyhow::Result;
use serde_json::json;

use super::Judgement;
use super::holdout_reuse::holdout_warning;
use super::margin::allowed_loss;
use crate::arena::TrialPlan;
use crate::checkout::Built;
use crate::domain::{Attempt, Candidate, Evidence, Kind, Reason};
use crate::stats::Verdict;
use crate::workbench::Workbench;

/// After this many lost trials in a row a bot is near its peak, where most "wins" are luck, so the bar is raised.
const LOSSES_AT_PEAK: u32 = 50;

pub fn hold_trial(bench: &Workbench, attempt: &Attempt, candidate: &Candidate) -> Result<Judgement> {
    let &Workbench { project, game, log, .. } = bench;
    let (store, plan, parent) = (&project.store, &attempt.plan, bench.parent(candidate.parent)?);
    let checkout = match bench.candidate(candidate)? {
        Built::Ready(checkout) => checkout,
        Built::Failed(failure) => return Ok(Judgement::Fail(Reason::CheckFailed(failure.to_string()), None)),
    };
    let is_notes = !game.markdown_is_code && candidate.files.iter().all(|path| path.to_lowercase().ends_with(".md"));
    let parent_id = candidate.parent.to_string();
    let mut trial = TrialPlan::new(game, plan.seed.wrapping_add(plan.retrials));
    trial.rules.expect_ties = is_notes;
    trial.is_tuned = !attempt.notes.mode.writes_code();
    (trial.rules.no_worse, trial.margin_condition) = allowed_loss(bench, attempt, candidate);
    trial.rules.parent_has_failed = store.game_state(&game.name)?.failing_parent.as_ref() == Some(&parent_id);
    if plan.kind == Kind::Edit && store.trials_lost_in_a_row(&game.name)? >= LOSSES_AT_PEAK {
        trial.rules.alpha /= 10.0;
    }

    let (mut report, pairs) = bench.arena()?.trial([&parent, &checkout], &trial, &log.journal)?;
    report.redact(&project.redactor);
    if let Some(cases) = &bench.arena()?.cases {
        log.journal.once(&format!("wear {}", trial.seed), || store.note_holdout_use(&game.name, &cases.fingerprint))?;
        report.warnings.extend(holdout_warning(store, game, cases)?);
    }
    log.trace.record("trial", json!({"report": report, "pairs": pairs}));

    if report.parent.failures > 0 && !plan.dry_run {
        store.set_failing_parent(&game.name, &parent_id)?;
    }
    report.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

    let notes_only = is_notes && report.verdict == Verdict::Identical;
    let objection = match report.verdict {
        Verdict::Worse => Some(Reason::Worse(report.describe())),
        // Each of the line's changes has passed a gate of its own, so this trial only informs the reviewer.
        _ if plan.kind.is_for_base() => None,
        Verdict::Inconclusive => Some(Reason::Inconclusive(report.describe())),
        Verdict::Identical if !notes_only => Some(Reason::Identical(report.describe())),
        Verdict::Identical | Verdict::Better | Verdict::NoWorse => None,
    };
    let evidence = Evidence::Trial { report: report.into(), pairs, notes_only };
    Ok(match objection {
        Some(reason) => Judgement::Fail(reason, Some(evidence)),
        None => Judgement::Pass(evidence),
    })
}
