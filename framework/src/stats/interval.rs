//! Means and their intervals.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A mean with its 95% interval. One game has no interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Estimate {
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    /// `convert` must keep the order of values.
    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self { mean: convert(self.mean), low: self.low.map(&convert), high: self.high.map(&convert) }
    }
}

/// A running mean and variance (Welford's method, which stays exact for large, nearly equal scores).
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: usize,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    pub fn from_parts(count: usize, mean: f64, squared_deviations: f64) -> Self {
        Self { count, mean, squared_deviations: squared_deviations.max(0.0) }
    }

    pub fn squared_deviations(&self) -> f64 {
        self.squared_deviations
    }

    pub fn push(&mut self, value: f64) {
        self.count += 1;
        let step = value - self.mean;
        self.mean += step / self.count as f64;
        self.squared_deviations += step * (value - self.mean);
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn mean(&self) -> f64 {
        // Values that cancel leave a trace of rounding in a running mean.
        if self.mean.abs() < 1e-13 * self.deviation() { 0.0 } else { self.mean }
    }

    pub fn deviation(&self) -> f64 {
        (self.squared_deviations / self.count as f64).sqrt()
    }

    /// Infinite until there are two values.
    pub fn standard_error(&self) -> f64 {
        let count = self.count as f64;
        if self.count < 2 { f64::INFINITY } else { (self.squared_deviations / (count - 1.0) / count).sqrt() }
    }

    /// How far the true mean may lie from [`Self::mean`] on one side, with a chance of `tail` of lying further.
    pub fn margin(&self, tail: f64) -> Option<f64> {
        let distribution = StudentsT::new(0.0, 1.0, self.count as f64 - 1.0).ok()?;
        Some(distribution.inverse_cdf(1.0 - tail) * self.standard_error())
    }

    /// How far the mean of this sample lies above that of an independent one.
    pub fn lead_over(&self, other: &Self) -> Estimate {
        let (mean, free) = (self.mean() - other.mean(), (self.count + other.count) as f64 - 2.0);
        // A few values say little about their own spread, so it is taken to be at least that of both samples.
        let pooled = (self.squared_deviations + other.squared_deviations) / free;
        let variance = |sample: &Self| {
            pooled.max(sample.squared_deviations / (sample.count as f64 - 1.0).max(1.0)) / sample.count as f64
        };
        let error = (variance(self) + variance(other)).sqrt();
        let margin = StudentsT::new(0.0, 1.0, free).ok().map(|distribution| distribution.inverse_cdf(0.975) * error);
        Estimate { mean, low: margin.map(|margin| mean - margin), high: margin.map(|margin| mean + margin) }
    }

    pub fn estimate(&self) -> Estimate {
        let margin = self.margin(0.025);
        Estimate { mean: self.mean(), low: margin.map(|m| self.mean - m), high: margin.map(|m| self.mean + m) }
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.push(value));
        moments
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_interval_matches_the_t_table() {
        // t(0.975, 4) = 2.7764, and the standard error is sqrt(0.5).
        let estimate = [1.0, 2.0, 3.0, 4.0, 5.0].into_iter().collect::<Moments>().estimate();
        assert!((estimate.high.unwrap() - 4.9632).abs() < 1e-3 && (estimate.low.unwrap() - 1.0368).abs() < 1e-3);
        assert_eq!([7.0].into_iter().collect::<Moments>().estimate(), Estimate { mean: 7.0, low: None, high: None });
    }

    #[test]
    fn an_unpaired_lead_matches_the_t_table() {
        // t(0.975, 4) = 2.7764, and the standard error is sqrt(2 / 3).
        let lead = Moments::from_iter([4.0, 5.0, 6.0]).lead_over(&Moments::from_iter([1.0, 2.0, 3.0]));
        assert!(lead.mean == 3.0 && (lead.high.unwrap() - 5.2669).abs() < 1e-3, "{lead:?}");
        assert_eq!(Moments::from_iter([4.0]).lead_over(&Moments::from_iter([1.0])).low, None);
    }

    #[test]
    fn values_that_cancel_have_a_mean_of_zero() {
        assert_eq!([7.0, -3.0, 1.0, -11.0, 2.0, 9.0, -5.0].into_iter().collect::<Moments>().estimate().mean, 0.0);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_shift_moves_the_mean_and_not_the_error(values in prop::collection::vec(-100.0..100.0f64, 2..50)) {
            let plain: Moments = values.iter().copied().collect();
            let shifted: Moments = values.iter().map(|value| value + 1e9).collect();
            prop_assert!((shifted.mean() - 1e9 - plain.mean()).abs() < 1e-4);
            prop_assert!((shifted.standard_error() - plain.standard_error()).abs() < 1e-4);
        }
    }
}
