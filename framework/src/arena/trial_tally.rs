//! The pairs of a trial as they are read, and the report that is made of them.

use super::outage::{broken_parent, too_many_aborts};
use super::totals::{Totals, loss_and_win, opponents_met};
use super::trial::Trial;
use super::{Arena, Extension, MarginCondition, SeedResult, TrialPlan};
use crate::domain::{Fault, Loss, ModelUse, OpponentReport, SeededPair, SideReport, TrialReport};
use crate::stats::{
    Decision, Estimate, Moments, Pair, SequentialTest, Tally, Timings, Unplayable, Verdict, gain_to_earn, lead_for_gain,
};
use crate::store::Journal;
use crate::text;

const LOSSES_KEPT: usize = 3;
/// Of the parent's time: a candidate at or below the first is faster, and one at or above the second gets a warning.
const FASTER: f64 = 0.9;
const MUCH_SLOWER: f64 = 1.5;

pub(super) struct TrialTally<'a> {
    arena: &'a Arena<'a>,
    plan: &'a TrialPlan,
    pub test: SequentialTest,
    pub pairs: Vec<SeededPair>,
    /// The parent's and the candidate's.
    totals: [Totals; 2],
    timings: Timings,
    losses: Vec<Loss>,
    journal: &'a Journal,
    /// A fingerprint of the two bots, and of all else that their scores depend on.
    conditions: String,
    /// How many there are to play.
    seeds: usize,
    extended_to: Vec<usize>,
}

impl<'a> TrialTally<'a> {
    pub fn new(
        arena: &'a Arena<'a>,
        plan: &'a TrialPlan,
        journal: &'a Journal,
        conditions: String,
        seeds: usize,
    ) -> Self {
        let (totals, pairs, losses, extended_to) = Default::default();
        let timings = Timings::after(arena.room().min(plan.rules.min_pairs / 2));
        Self {
            arena,
            plan,
            test: SequentialTest::new(plan.rules.clone()),
            totals,
            pairs,
            timings,
            losses,
            journal,
            conditions,
            seeds,
            extended_to,
        }
    }

    /// The trial that this one goes on from, unless the game has changed since.
    fn earlier_trial(&self) -> Option<(&'a TrialReport, &'a [SeededPair])> {
        let Extension::Resume(report, pairs) = &self.plan.extension else { return None };
        (report.conditions.as_ref() == Some(&self.conditions)).then_some((report, pairs))
    }

    /// Its pairs. Only their scores were stored, so each has its side's mean time and metrics.
    pub fn earlier_pairs(&self) -> Vec<[SeedResult; 2]> {
        let Some((report, pairs)) = self.earlier_trial() else { return Vec::new() };
        let result = |seed: u32, tally: &Tally, side: &SideReport| {
            let opponent = Some(self.arena.pool.turn_of(seed).to_owned()).filter(|name| !name.is_empty());
            SeedResult {
                tally: tally.clone(),
                seconds: side.seconds_per_game,
                cpu_seconds: side.cpu_seconds_per_game,
                trouble: side.first_failure.clone(),
                metrics: side.metrics.clone(),
                against: opponent.zip(tally.score).into_iter().collect(),
                ..SeedResult::default()
            }
        };
        let both = |SeededPair { seed, pair }: &SeededPair| {
            [result(*seed, &pair.parent, &report.parent), result(*seed, &pair.candidate, &report.candidate)]
        };
        pairs.iter().map(both).collect()
    }

    /// Has the test go on past `decision` if the plan allows that, and says whether it does.
    pub fn extend(&mut self, decision: &Decision) -> anyhow::Result<bool> {
        if decision.verdict != Verdict::Inconclusive || decision.cause.is_some() || decision.deterministic {
            return Ok(false);
        }
        let (game, pairs) = (self.arena.game, self.pairs.len());
        let seconds: f64 =
            self.totals.iter().map(|totals| totals.report().seconds_per_game * totals.games as f64).sum();
        let pace = seconds / pairs as f64 / self.arena.slots() as f64;
        let choose = || Ok(self.plan.extension.next_limit(game, &self.test, (self.extended_to.len(), pairs), pace));
        let limit = self.journal.once(&format!("extension {} {} {pairs}", self.conditions, self.plan.seed), choose)?;
        let Some(limit) = limit.map(|limit| limit.min(self.seeds)).filter(|&limit| limit > pairs) else {
            return Ok(false);
        };
        self.test.extend(limit);
        self.extended_to.push(limit);
        Ok(true)
    }

    pub fn push(&mut self, seed: u32, results: [SeedResult; 2]) -> Result<Option<Decision>, Unplayable> {
        self.totals.iter_mut().zip(&results).for_each(|(totals, result)| totals.push(result));
        let [parent, candidate] = results;
        if let Some((old, new)) = parent.tally.score.zip(candidate.tally.score) {
            if (parent.games(), parent.started_stream) == (candidate.games(), candidate.started_stream) {
                self.timings.push(
                    [parent.seconds, candidate.seconds],
                    parent.cpu_seconds.zip(candidate.cpu_seconds).map(Into::into),
                );
            }
            // Models are told of losses.
            if self.arena.game.merit(new - old) < 0.0 && !self.arena.pool.is_held_out(seed) {
                let input = self.arena.cases.as_ref().map(|cases| cases.of_seed(seed).name.clone());
                self.losses.push(Loss { seed, parent: old, candidate: new, note: candidate.note, input });
            }
        }
        if self.plan.margin_condition == MarginCondition::IfFaster {
            self.test.set_margin_earned(self.timings.ratio().is_some_and(|ratio| ratio <= FASTER));
        }
        let pair = Pair { parent: parent.tally, candidate: candidate.tally };
        let decision = self.test.push(&pair, self.arena.pool.turn_of(seed));
        self.pairs.push(SeededPair { seed, pair });
        decision
    }

    pub fn fault(&self, unplayable: &Unplayable) -> Fault {
        let parent = self.totals[0].report();
        let cause = parent.first_failure.unwrap_or_default();
        match unplayable {
            Unplayable::NoScores if parent.failures > 0 => broken_parent(self.pairs.len(), &cause),
            _ => too_many_aborts(&cause),
        }
    }

    pub fn finish(mut self, decision: Decision) -> Trial {
        let (game, rules) = (self.arena.game, &self.plan.rules);
        let gain = |loss: &Loss| rules.transform.merit(loss.candidate) - rules.transform.merit(loss.parent);
        self.losses.sort_by(|a, b| gain(a).total_cmp(&gain(b)));
        self.losses.truncate(LOSSES_KEPT);
        let against = |name: &String| {
            let [parent, candidate] = self.totals.each_ref().map(|totals| totals.against(name).map(Moments::mean));
            OpponentReport { opponent: name.clone(), parent, candidate }
        };
        let [parent, candidate] = [0, 1].map(|side| match (self.totals[side].report(), self.timings.means(side)) {
            (report, Some((seconds_per_game, cpu_seconds_per_game))) => {
                SideReport { seconds_per_game, cpu_seconds_per_game, ..report }
            }
            (report, None) => report,
        });
        let mut report = TrialReport {
            verdict: decision.verdict,
            pairs: self.pairs.len(),
            games: self.totals.iter().map(|totals| totals.games).sum(),
            gain: decision.gain.mean,
            gain_low: decision.gain.low,
            gain_high: decision.gain.high,
            scale: rules.transform.scale,
            elo: None,
            time_ratio: self.timings.ratio(),
            deterministic: decision.deterministic,
            cause: decision.cause.map(str::to_owned),
            alpha: rules.alpha,
            exact: rules.is_exact,
            no_worse: rules.no_worse,
            blind_spot: self.test.blind_spot(),
            seed: self.plan.seed,
            parent,
            candidate,
            warnings: Vec::new(),
            opponents: opponents_met(game, &self.totals).into_iter().map(against).collect(),
            held_out: None,
            extended_to: self.extended_to.clone(),
            conditions: Some(self.conditions.clone()),
            losses: std::mem::take(&mut self.losses),
        };
        match self.earlier_trial().filter(|_| !game.opponents.is_empty()) {
            // The single games of its matches are not known, so there are no wins and losses to count.
            Some((earlier, _)) => report.games = (report.games + earlier.games).saturating_sub(2 * earlier.pairs),
            None => self.add_ratings(&mut report),
        }
        if let Some((ratio, most)) = report.time_ratio.zip(game.max_slowdown)
            && ratio > most
            && report.verdict.passes()
        {
            let cause = format!("takes {} times as long, and `max_slowdown` allows {most}", text::figure(ratio));
            (report.verdict, report.cause) = (Verdict::Worse, Some(cause));
        }
        if let Some(cause) = self.unearned_cost(&report).filter(|_| report.verdict.passes()) {
            (report.verdict, report.cause) = (Verdict::Worse, Some(cause));
        }
        report.warnings = self.warnings(&report);
        let [usual, printed] = self.totals.each_ref().map(|totals| &totals.score_lines);
        Trial { report, has_new_score_lines: printed.iter().any(|line| line.is_unlike(usual)), pairs: self.pairs }
    }

    /// Says so, if the candidate spends more on its model than its gain is worth.
    fn unearned_cost(&self, report: &TrialReport) -> Option<String> {
        let used = |side: &SideReport| ModelUse::from_metrics(|name| side.metrics.get(name).copied());
        let (ratio, transform) = (used(&report.candidate)?.over(used(&report.parent)?), self.plan.rules.transform);
        let merits = |score: fn(&Pair) -> Option<f64>| -> Moments {
            self.pairs.iter().filter_map(|seeded| score(&seeded.pair)).map(|score| transform.merit(score)).collect()
        };
        let (before, after) = (merits(|pair| pair.parent.score), merits(|pair| pair.candidate.score));
        let needed = gain_to_earn(ratio) * (before.squared_deviations() / before.count() as f64).sqrt();
        let [needed_gain, gain] = [transform.gain(needed), report.gain].map(|gain| report.scale.show(gain));
        (needed > 0.0 && after.mean() - before.mean() < needed).then(|| {
            format!(
                "spends {} times as much on its model, which takes a gain of {needed_gain}, and it has {gain}",
                text::figure(ratio)
            )
        })
    }

    fn add_ratings(&self, report: &mut TrialReport) {
        let Some(results @ [loss, win]) = loss_and_win(self.arena.game, &self.totals) else { return };
        let [parent, candidate] = self.totals.each_ref().map(|totals| totals.wdl(results));
        let Some(games) = candidate.map(|wdl| wdl.games()) else { return };
        report.elo = match (parent, report.parent.mean) {
            _ if self.totals[0].games == 0 => self.totals[1].elo(results),
            (Some(_), Some(mean)) => {
                let means: Vec<f64> = report.opponents.iter().filter_map(|against| against.parent).collect();
                let means = if means.is_empty() { vec![mean] } else { means };
                let shares: Vec<f64> = means.iter().map(|mean| (mean - loss) / (win - loss)).collect();
                let lead = |gain: f64| lead_for_gain(&shares, gain / (win - loss).abs(), games);
                Some(Estimate { mean: report.gain, low: report.gain_low, high: report.gain_high }.map(lead))
            }
            _ => return,
        };
        // Without its games against itself, the parent's results could not be set beside the candidate's.
        (report.parent.wdl, report.candidate.wdl) = (parent.filter(|_| !self.totals[0].has_unplayed_mirror), candidate);
    }

    fn warnings(&self, report: &TrialReport) -> Vec<String> {
        let game = self.arena.game;
        let ran_out =
            report.verdict == Verdict::Inconclusive && report.pairs == self.seeds && report.pairs < game.max_pairs;
        let ran_out = ran_out
            .then(|| format!("the trial ran out of `inputs` after {}; an `input_generator` never does", report.pairs));
        let repeated = self.test.few_distinct_games().filter(|_| !report.deterministic).map(|distinct| {
            format!("the seeds gave only {distinct} different games, so the interval is too narrow; vary the game more")
        });
        let slower = report.time_ratio.filter(|&ratio| ratio >= MUCH_SLOWER && game.max_slowdown.is_none());
        let slower = slower.map(text::figure).map(|ratio| {
            format!("a game takes {ratio} times as long as before; `max_slowdown` would reject a slower bot")
        });
        let warnings =
            [ran_out, repeated, slower, trouble("parent", &report.parent), trouble("candidate", &report.candidate)];
        warnings.into_iter().flatten().collect()
    }
}

fn trouble(name: &str, side: &SideReport) -> Option<String> {
    let (failures, aborts) =
        (text::count(side.failures as usize, "failure"), text::count(side.aborts as usize, "abort"));
    side.first_failure.as_ref().map(|first| format!("the {name} had {failures} and {aborts}, first {first}"))
}
