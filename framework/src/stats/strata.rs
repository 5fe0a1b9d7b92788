//! The mean over groups that count equally, such as the opponents of a pool.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Estimate, Moments};

/// With fewer repeats within the groups, their spread is too uncertain to be of use.
const LEAST_REPEATS: usize = 10;

#[derive(Clone, Default)]
pub struct Strata {
    pub all: Moments,
    groups: BTreeMap<String, Moments>,
}

impl Strata {
    pub fn push(&mut self, group: &str, value: f64) {
        self.all.push(value);
        self.groups.entry(group.to_owned()).or_default().push(value);
    }

    /// Groups that are taken in turn are no luck of the draw, so only the spread within them widens the interval.
    pub fn estimate(&self) -> Estimate {
        let (count, repeats) = (self.groups.len() as f64, self.all.count() - self.groups.len());
        if self.groups.len() < 2 || repeats < LEAST_REPEATS {
            return self.all.estimate();
        }
        let sum = |of: fn(&Moments) -> f64| self.groups.values().map(of).sum::<f64>();
        let (mean, variance) = (sum(Moments::mean) / count, sum(Moments::squared_deviations) / repeats as f64);
        let error = (variance * sum(|group| 1.0 / group.count() as f64)).sqrt() / count;
        let margin = StudentsT::new(0.0, 1.0, repeats as f64).ok().map(|t| t.inverse_cdf(0.975) * error);
        Estimate { mean, low: margin.map(|by| mean - by), high: margin.map(|by| mean + by) }
    }
}

impl<'a> FromIterator<(&'a str, f64)> for Strata {
    fn from_iter<I: IntoIterator<Item = (&'a str, f64)>>(values: I) -> Self {
        let mut strata = Self::default();
        values.into_iter().for_each(|(group, value)| strata.push(group, value));
        strata
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn taking_groups_in_turn_narrows_the_interval_and_it_still_covers_the_mean() {
        let (mut random, mut covered) = (ChaCha8Rng::seed_from_u64(1), 0);
        for _ in 0..1000 {
            let mut strata = Strata::default();
            for group in (0..30).cycle().take(100) {
                strata.push(&group.to_string(), f64::from(group) + random.sample::<f64, _>(StandardNormal));
            }
            let [(low, high), plain] =
                [strata.estimate(), strata.all.estimate()].map(|it| it.low.zip(it.high).unwrap());
            assert!(high - low < (plain.1 - plain.0) / 5.0);
            covered += usize::from((low..high).contains(&14.5));
        }
        assert!((930..=970).contains(&covered), "{covered}");
    }
}
