//! Which way scores run, and whether their differences or their ratios count.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    #[default]
    Linear,
    Log,
}

impl Scale {
    /// A gain, with its sign and its unit.
    pub fn show(self, gain: f64) -> String {
        crate::text::signed(gain) + if self == Self::Log { "%" } else { "" }
    }
}

/// Turns scores into merits, of which more is better and differences can be averaged, and back.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScoreTransform {
    pub scale: Scale,
    pub lower_is_better: bool,
}

impl ScoreTransform {
    pub fn merit(self, score: f64) -> f64 {
        self.signed(if self.scale == Scale::Log { score.ln() } else { score })
    }

    pub fn score(self, merit: f64) -> f64 {
        if self.scale == Scale::Log { self.signed(merit).exp() } else { self.signed(merit) }
    }

    /// A difference of merits as people are shown it: in points, or in percent of the old score. Positive is better.
    pub fn gain(self, difference: f64) -> f64 {
        if self.scale == Scale::Log { 100.0 * self.signed(self.signed(difference).exp_m1()) } else { difference }
    }

    /// The inverse of [`Self::gain`].
    pub fn difference(self, gain: f64) -> f64 {
        if self.scale == Scale::Log { self.signed(self.signed(gain / 100.0).ln_1p()) } else { gain }
    }

    fn signed(self, value: f64) -> f64 {
        if self.lower_is_better { -value } else { value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_in_percent_is_of_the_old_score_whichever_way_scores_run() {
        for (lower_is_better, new, percent) in [(false, 250.0, 25.0), (true, 150.0, 25.0), (true, 300.0, -50.0)] {
            let transform = ScoreTransform { scale: Scale::Log, lower_is_better };
            let difference = transform.merit(new) - transform.merit(200.0);
            assert!((transform.gain(difference) - percent).abs() < 1e-9);
            assert!((transform.difference(percent) - difference).abs() < 1e-9);
            assert!((transform.score(transform.merit(new)) - new).abs() < 1e-9);
        }
    }
}
