//! Holds a winner to the opponents that it could not practise on.

use anyhow::Result;

use super::trial::{Processes, Trial};
use super::{Arena, Extension, TrialPlan};
use crate::checkout::Checkout;
use crate::domain::{HeldOutReport, SeededPair};
use crate::stats::Verdict;
use crate::store::Journal;

impl Arena<'_> {
    /// A second trial, against those alone. A winner that does not win it too is inconclusive.
    pub(super) fn test_on_held_out(
        &self,
        sides: [&Checkout; 2],
        plan: &TrialPlan,
        mut won: Trial,
        journal: &Journal,
    ) -> Result<Trial> {
        let has_won_on_scores = won.report.verdict == Verdict::Better && won.report.cause.is_none();
        let opponents = self.pool.held_out().to_vec();
        if opponents.is_empty() || !has_won_on_scores || self.leave_nothing_to_gain(&won.pairs) {
            return Ok(won);
        }
        let extension = match plan.extension {
            Extension::IfCheap(time) => Extension::IfCheap(time),
            _ => Extension::IfCheap(self.game.toolbox.practice_time),
        };
        let count = opponents.len();
        let plan = TrialPlan { seed: !plan.seed, opponents, extension, ..plan.clone() };
        let second = self.hold_trial(sides, &plan, Processes::Kept, journal)?.report;
        if !second.verdict.passes() {
            let gain = second.describe_gain();
            let cause = format!(
                "gained against the opponents that it practised on, and not against the {count} others ({gain})"
            );
            (won.report.verdict, won.report.cause) = (Verdict::Inconclusive, Some(cause));
        }
        won.report.games += second.games;
        won.report.held_out = Some(HeldOutReport::of(count, &second));
        Ok(won)
    }

    /// Whether both sides have the trial's best score in every game against them.
    fn leave_nothing_to_gain(&self, pairs: &[SeededPair]) -> bool {
        let merits = |seeded: &SeededPair| {
            [seeded.pair.parent.score, seeded.pair.candidate.score]
                .map(|score| score.map(|score| self.game.merit(score)))
        };
        let best = pairs.iter().flat_map(merits).flatten().reduce(f64::max);
        let mut held_out = pairs.iter().filter(|seeded| self.pool.is_held_out(seeded.seed)).peekable();
        held_out.peek().is_some() && held_out.flat_map(merits).all(|merit| merit == best)
    }
}
