//! Plays a candidate against its parent, on fresh seeds.

use anyhow::Result;
use serde_json::json;

use super::Judgement;
use super::holdout_reuse::note_reuse;
use super::margin::allowed_loss;
use crate::arena::{Arena, Extension, Player, Purpose, Trial, TrialPlan};
use crate::checkout::{Built, Checkout};
use crate::domain::{Attempt, Candidate, Evidence, Kind, Reason};
use crate::edit::{Constant, constants_in};
use crate::stats::Verdict;
use crate::text;
use crate::workbench::{Bot, Workbench};

/// After this many lost trials in a row a bot is near its peak, where most "wins" are luck, so the bar is raised.
const LOSSES_AT_PEAK: u32 = 50;

pub fn hold_trial(bench: &Workbench, attempt: &Attempt, candidate: &Candidate) -> Result<Judgement> {
    let &Workbench { project, game, log, .. } = bench;
    let (store, plan, parent) = (&project.store, &attempt.plan, bench.parent(candidate.parent)?);
    let checkout = match bench.candidate(candidate)? {
        Built::Ready(checkout) => checkout,
        Built::Failed(failure) => return Ok(Judgement::Fail(Reason::CheckFailed(failure.to_string()), None)),
    };
    let (arena, parent_id) = (bench.arena()?, candidate.parent.to_string());
    let is_markdown = candidate.files.iter().all(|path| text::is_markdown(path));
    let mut trial = TrialPlan::new(game, plan.seed.wrapping_add(plan.retrials));
    trial.rules.expect_ties = is_markdown && is_notes(arena, &checkout, candidate, plan.seed)?;
    // The options of a choice are code, which a model may have written.
    let has_choices = || {
        let constants = constants_in(&Bot::load(&project.repo, game, candidate.parent)?.workspace);
        anyhow::Ok(constants.unwrap_or_default().iter().any(Constant::is_choice))
    };
    trial.is_tuned = !attempt.notes.mode.writes_code() && !has_choices()?;
    (trial.rules.no_worse, trial.margin_condition) = allowed_loss(bench, attempt, candidate);
    trial.rules.parent_has_failed = store.game_state(&game.name)?.failing_parent.as_ref() == Some(&parent_id);
    let is_at_peak = plan.kind == Kind::Edit && store.trials_lost_in_a_row(&game.name)? >= LOSSES_AT_PEAK;
    let reuse = |cases| log.journal.once(&format!("reuse {}", trial.seed), || note_reuse(store, &game.name, cases));
    let for_reuse = arena.cases.as_ref().map_or(Ok(1.0), reuse)?;
    trial.rules.alpha /= for_reuse.max(if is_at_peak { 10.0 } else { 1.0 });

    trial.extension = Extension::IfCheap(game.toolbox.practice_time.min(project.time_limit.left()));
    if let Some(earlier) = plan.continues.as_ref().filter(|_| plan.retrials == 0) {
        trial.resume(&store.attempt(earlier)?);
    }

    let Trial { mut report, pairs, .. } = arena.trial([&parent, &checkout], &trial, &log.journal)?;
    report.redact(&project.redactor);
    log.trace.record("trial", json!({"report": report, "pairs": pairs}));

    if report.parent.failures > 0 && !plan.dry_run {
        store.set_failing_parent(&game.name, &parent_id)?;
    }
    report.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

    // One of the trial's games may have been the first to read it.
    let notes_only =
        trial.rules.expect_ties && report.verdict == Verdict::Identical && is_unread(&checkout, candidate)?;
    let objection = match report.verdict {
        Verdict::Worse => Some(Reason::Worse(report.describe())),
        // Each of the line's changes has passed a gate of its own, so this trial only informs the reviewer.
        _ if plan.kind.is_for_base() => None,
        Verdict::Inconclusive => Some(Reason::Inconclusive(report.describe())),
        Verdict::Identical if !notes_only => {
            let remark = if is_markdown { "; the game reads this Markdown, so it must win as code does" } else { "" };
            Some(Reason::Identical(report.describe() + remark))
        }
        Verdict::Identical | Verdict::Better | Verdict::NoWorse => None,
    };
    let evidence = Evidence::Trial { report: report.into(), pairs, notes_only };
    Ok(match objection {
        Some(reason) => Judgement::Fail(reason, Some(evidence)),
        None => Judgement::Pass(evidence),
    })
}

/// Whether the candidate's files go unread by its build, its checks and a game.
fn is_notes(arena: &Arena, checkout: &Checkout, candidate: &Candidate, seed: u64) -> Result<bool> {
    for seed in arena.seeds(Purpose::Sample, seed).take(1) {
        Player::new(arena, checkout).play(seed, None)?;
    }
    is_unread(checkout, candidate)
}

fn is_unread(checkout: &Checkout, candidate: &Candidate) -> Result<bool> {
    candidate.files.iter().try_fold(true, |so_far, path| Ok(so_far && checkout.is_unread(path)?))
}
