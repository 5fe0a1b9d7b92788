//! Searches values whose neighbours say nothing of them. Variants that differ from the best so far in a place or two are raced
//! against it, and a clear winner takes over.

use std::ops::Range;

use rand::{Rng, RngExt};

use super::SeedScores;
use super::halving::{race, race_cost};

/// Beyond this, games are better spent on more seeds for each.
const WIDEST_FIELD: usize = 243;
/// A race settles about one place, and a few wide races do that better than many narrow ones.
const RACES_A_PLACE: usize = 4;
const MOST_RACES: usize = 50;
/// The chance that a variant differs in one more place.
const ONE_MORE_CHANGE: f64 = 0.3;
/// The winner of a race is flattered by it, so it must lead by this many standard errors.
const ERRORS_TO_TAKE_OVER: f64 = 1.0;
const ERRORS_TO_HAVE_MATTERED: f64 = 3.0;
/// The changes of so many runners-up are tried again, on top of the winner.
const RUNNERS_UP: usize = 2;

/// The values that one place can take.
#[derive(Clone, Copy)]
pub struct Options {
    pub place: usize,
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
}

/// A variant: each place where it differs, with its value there.
type Changes = Vec<(usize, f64)>;

pub struct Racer {
    options: Vec<Options>,
    runners_up: Vec<Changes>,
    /// The places where a new value has clearly won.
    pub mattered: Vec<usize>,
}

impl Racer {
    pub fn new(options: Vec<Options>) -> Self {
        Self { options, runners_up: Vec::new(), mattered: Vec::new() }
    }

    /// How many races a search's games are best split into.
    pub fn races_wanted(&self) -> usize {
        (RACES_A_PLACE * self.options.len()).min(MOST_RACES)
    }

    /// Holds one race, of up to `budget` seeds in all, and writes its winner into `best`. Each entrant plays `least_seeds`, if
    /// the budget allows. `play` gets some variants' values and a range of seeds.
    pub fn race<E>(
        &mut self,
        best: &mut [f64],
        (budget, least_seeds): (usize, usize),
        random: &mut impl Rng,
        mut play: impl FnMut(&[Vec<f64>], Range<usize>) -> Result<Vec<SeedScores>, E>,
    ) -> Result<(), E> {
        let widest = (1..=WIDEST_FIELD).rfind(|&field| race_cost(field) * least_seeds <= budget).unwrap_or(1);
        let mut field = vec![best.to_vec()];
        let fresh = std::iter::repeat_with(|| self.draw(random)).take(10 * widest);
        for changes in self.runners_up.iter().cloned().chain(fresh) {
            let mut variant = best.to_vec();
            changes.into_iter().for_each(|(place, value)| variant[place] = value);
            if field.len() <= widest && !field.contains(&variant) {
                field.push(variant);
            }
        }
        let entrants = field.len() - 1;
        if entrants == 0 {
            return Ok(());
        }
        let result = race(entrants, (budget / race_cost(entrants)).max(1), |running, seeds| {
            play(&running.iter().map(|&entrant| field[entrant].clone()).collect::<Vec<_>>(), seeds).map(Some)
        })?;
        let changes_of = |entrant: usize| -> Changes {
            field[entrant].iter().copied().enumerate().filter(|&(place, value)| value != field[0][place]).collect()
        };
        let mut ahead = result.order.iter().copied().filter(|&entrant| result.is_ahead(entrant, 0.0));
        if result.is_ahead(result.order[0], ERRORS_TO_TAKE_OVER)
            && let Some(winner) = ahead.next()
        {
            best.copy_from_slice(&field[winner]);
            if let [(place, _)] = changes_of(winner)[..]
                && result.is_ahead(winner, ERRORS_TO_HAVE_MATTERED)
                && !self.mattered.contains(&place)
            {
                self.mattered.push(place);
            }
        }
        self.runners_up = ahead.take(RUNNERS_UP.min(widest / 2)).map(changes_of).collect();
        Ok(())
    }

    fn draw(&self, random: &mut impl Rng) -> Changes {
        let mut changes = Changes::new();
        while changes.is_empty() || random.random_bool(ONE_MORE_CHANGE) {
            let Options { place, low, high, is_whole } = self.options[random.random_range(..self.options.len())];
            let share: f64 = random.random();
            changes.push((
                place,
                if is_whole { low + (share * (high - low + 1.0)).floor() } else { rounded(low, high, share) },
            ));
        }
        changes
    }
}

/// The value at this share of a range, to a ten-thousandth of it. More digits would only make a diff harder to read.
fn rounded(low: f64, high: f64, share: f64) -> f64 {
    let (exact, decimals) = (low + share * (high - low), (4.0 - (high - low).log10().floor()).max(0.0) as usize);
    format!("{exact:.decimals$}").parse().unwrap_or(exact).clamp(low, high)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;

    use super::*;

    /// The true worth of the values that a search finds. Each place has 7,999 values of unrelated worth, with a spread of 1.
    fn found(places: usize, noise: f64, games: usize, seed: u64) -> f64 {
        let mut luck = ChaCha8Rng::seed_from_u64(seed);
        let worth: Vec<f64> = (0..7999 * places).map(|_| luck.sample(StandardNormal)).collect();
        let worth_of =
            |values: &[f64]| values.iter().enumerate().map(|(at, &it)| worth[at * 7999 + it as usize]).sum::<f64>();
        let mut racer =
            Racer::new((0..places).map(|place| Options { place, low: 0.0, high: 7998.0, is_whole: true }).collect());
        let (mut best, mut random) = (vec![0.0; places], ChaCha8Rng::seed_from_u64(!seed));
        let races = racer.races_wanted();
        for _ in 0..races {
            let Ok(()) = racer.race::<Infallible>(&mut best, (games / races, 1), &mut random, |variants, seeds| {
                let mut game = |values| Some(worth_of(values) + noise * luck.sample::<f64, _>(StandardNormal));
                Ok(variants.iter().map(|values| SeedScores(seeds.clone().map(|_| game(values)).collect())).collect())
            });
        }
        worth_of(&best) / places as f64
    }

    #[test]
    fn racing_finds_one_of_the_best_values() {
        // The best 2% lie over 2.054 standard deviations above the mean.
        let hits = (0..100).filter(|&seed| found(1, 1.0 / 3.0, 4000, seed) > 2.054).count();
        let several = (0..10).map(|seed| found(6, 4.0, 20_000, seed)).sum::<f64>() / 10.0;
        println!("one of the best 2% in {hits} of 100; with six places and much noise, {several:.2} each");
        assert!(hits >= 99 && several > 1.5);
    }
}
