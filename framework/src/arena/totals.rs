//! Running totals of one bot's games.

use super::player::SeedResult;
use crate::domain::SideReport;
use crate::stats::Moments;

#[derive(Default)]
pub struct Totals {
    pub scores: Moments,
    seconds: Moments,
    by_opponent: Vec<Moments>,
    report: SideReport,
}

impl Totals {
    pub fn push(&mut self, result: &SeedResult) {
        result.tally.score.into_iter().for_each(|score| self.scores.push(score));
        self.seconds.push(result.seconds);
        self.by_opponent.resize(self.by_opponent.len().max(result.by_opponent.len()), Moments::default());
        self.by_opponent.iter_mut().zip(&result.by_opponent).for_each(|(scores, &score)| scores.push(score));
        self.report.failures += result.tally.failures;
        self.report.aborts += result.tally.aborts;
        self.report.first_failure = self.report.first_failure.take().or_else(|| result.trouble.clone());
    }

    /// Finished or not.
    pub fn seeds(&self) -> usize {
        self.seconds.count()
    }

    pub fn against(&self, index: usize) -> Option<f64> {
        self.by_opponent.get(index).map(Moments::mean)
    }

    pub fn report(&self) -> SideReport {
        let mean = (self.scores.count() > 0).then(|| self.scores.mean());
        SideReport { mean, seconds_per_game: self.seconds.mean(), ..self.report.clone() }
    }
}
