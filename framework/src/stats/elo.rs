//! Wins, draws and losses, and the Elo ratings that follow from them.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::{Estimate, Moments};

const RESAMPLES: usize = 400;
const MOST_ROUNDS: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Wdl {
    pub wins: usize,
    pub draws: usize,
    pub losses: usize,
}

impl Wdl {
    /// None unless each score is that of a loss, that of a win, or halfway between.
    pub fn count(scores: impl IntoIterator<Item = f64>, [loss, win]: [f64; 2]) -> Option<Self> {
        let mut wdl = Self::default();
        for score in scores {
            let places = [(win, &mut wdl.wins), (win.midpoint(loss), &mut wdl.draws), (loss, &mut wdl.losses)];
            *places.into_iter().find(|(value, _)| *value == score)?.1 += 1;
        }
        Some(wdl).filter(|wdl| wdl.games() > 0)
    }

    pub fn games(&self) -> usize {
        self.wins + self.draws + self.losses
    }
}

impl std::fmt::Display for Wdl {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}-{}-{}", self.wins, self.draws, self.losses)
    }
}

/// The lead that wins this share of the points. A clean sweep would be infinite, so it counts as half a draw short of one.
pub fn elo(share: f64, games: usize) -> f64 {
    let least = 0.25 / games.max(1) as f64;
    let share = share.clamp(least, 1.0 - least);
    400.0 * (share / (1.0 - share)).log10()
}

/// The lead over a bot that takes these `shares` from its opponents, of one that takes `gain` more on average. Points come
/// slowly against a far stronger or weaker opponent, so converting the mean share would understate it.
pub fn lead_for_gain(shares: &[f64], gain: f64, games: usize) -> f64 {
    let mean_share = |lead: f64| {
        let share = |&share: &f64| 1.0 / (1.0 + 10f64.powf(-(elo(share, games) + lead) / 400.0));
        shares.iter().map(share).sum::<f64>() / shares.len() as f64
    };
    let (wanted, mut low, mut high) = (elo(mean_share(0.0) + gain, games), -1e4, 1e4);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        // At a clean sweep `elo` stands still, and the smallest lead that gets there is meant.
        let is_short =
            if gain > 0.0 { elo(mean_share(middle), games) < wanted } else { elo(mean_share(middle), games) <= wanted };
        *(if is_short { &mut low } else { &mut high }) = middle;
    }
    if gain == 0.0 { 0.0 } else { low }
}

/// From each seed's share of its games' points. A seed's games are not independent, so seeds are what is counted.
pub fn elo_estimate(shares: &Moments, games: usize) -> Estimate {
    const Z_SQUARED: f64 = 1.96 * 1.96;
    // Wilson's interval, for as many tosses of a coin as would have the same error. It holds near 0 and 1 too.
    let (share, variance) = (shares.mean(), shares.standard_error().powi(2));
    let tosses = if variance.is_normal() { share * (1.0 - share) / variance } else { shares.count() as f64 };
    let centre = (share * tosses + Z_SQUARED / 2.0) / (tosses + Z_SQUARED);
    let margin = (Z_SQUARED * (share * (1.0 - share) * tosses + Z_SQUARED / 4.0)).sqrt() / (tosses + Z_SQUARED);
    let [low, high] = [centre - margin, centre + margin].map(|end| Some(elo(end, games)));
    Estimate { mean: elo(share, games), low, high }
}

/// What the first of two players took from the second.
pub struct Meeting {
    pub players: [usize; 2],
    /// Of each seed's points.
    pub shares: Vec<f64>,
}

/// Each player's Elo above the first's, by the Bradley-Terry model. The intervals come from drawing the seeds again.
pub fn rate(players: usize, meetings: &[Meeting], random: &mut impl Rng) -> Vec<Estimate> {
    let mut resample = || {
        // The two extra seeds, one lost and one won, keep a clean sweep from passing for certainty.
        let mut draw = |shares: &[f64]| {
            let at = random.random_range(0..shares.len() + 2);
            shares.get(at).copied().unwrap_or_else(|| (at - shares.len()) as f64)
        };
        let mut redraw = |Meeting { shares, .. }: &Meeting| shares.iter().map(|_| draw(shares)).sum();
        fit(players, meetings, &meetings.iter().map(&mut redraw).collect::<Vec<_>>())
    };
    let resamples: Vec<Vec<f64>> = (0..RESAMPLES).map(|_| resample()).collect();
    let points: Vec<f64> = meetings.iter().map(|meeting| meeting.shares.iter().sum()).collect();
    let estimate = |(player, mean): (usize, f64)| {
        let mut ratings: Vec<f64> = resamples.iter().map(|ratings| ratings[player]).collect();
        ratings.sort_by(f64::total_cmp);
        let (low, high) = (ratings[RESAMPLES / 40], ratings[RESAMPLES - 1 - RESAMPLES / 40]);
        Estimate { mean, low: Some(low.min(mean)), high: Some(high.max(mean)) }
    };
    fit(players, meetings, &points).into_iter().enumerate().map(estimate).collect()
}

/// Zermelo's iteration. Each meeting counts half a drawn seed more, so that no rating is infinite.
fn fit(players: usize, meetings: &[Meeting], points: &[f64]) -> Vec<f64> {
    let mut strengths = vec![1.0f64; players];
    for _ in 0..MOST_ROUNDS {
        let mut largest_step = 0.0f64;
        for player in 0..players {
            let (mut won, mut expected) = (0.0, 0.0);
            for (Meeting { players: pair, shares }, &first_took) in meetings.iter().zip(points) {
                let Some(side) = pair.iter().position(|&one| one == player) else { continue };
                let seeds = shares.len() as f64;
                won += 0.25 + if side == 0 { first_took } else { seeds - first_took };
                expected += (0.5 + seeds) * strengths[player] / (strengths[pair[0]] + strengths[pair[1]]);
            }
            let step = if expected > 0.0 { won / expected } else { 1.0 };
            strengths[player] *= step;
            largest_step = largest_step.max((step - 1.0).abs());
        }
        if largest_step < 1e-5 {
            break;
        }
    }
    strengths.iter().map(|strength| 400.0 * (strength / strengths[0]).log10()).collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_lead_is_the_same_among_unequal_opponents_and_finite_after_a_sweep() {
        let shares = |own: f64| [0.0, -200.0, 300.0].map(|other| 1.0 / (1.0 + 10f64.powf((other - own) / 400.0)));
        for lead in [-250.0, 100.0, 490.0] {
            let gain = (shares(lead).iter().sum::<f64>() - shares(0.0).iter().sum::<f64>()) / 3.0;
            assert!((lead_for_gain(&shares(0.0), gain, 1000) - lead).abs() < 1e-6);
        }
        assert!((lead_for_gain(&[0.5], 0.7, 100) - elo(1.0, 100)).abs() < 1e-6);
        assert!((lead_for_gain(&[0.5], -0.7, 100) - elo(0.0, 100)).abs() < 1e-6);
    }

    fn seeds(random: &mut ChaCha8Rng, lead: f64, count: usize) -> Vec<f64> {
        let chance = 1.0 / (1.0 + 10f64.powf(-lead / 400.0));
        (0..count).map(|_| (0..2).map(|_| f64::from(random.random_bool(chance)) / 2.0).sum()).collect()
    }

    fn covers(estimate: &Estimate, truth: f64) -> bool {
        estimate.low <= Some(truth) && estimate.high >= Some(truth)
    }

    #[test]
    fn three_points_in_four_is_191_elo_and_a_sweep_is_finite() {
        assert_eq!((elo(0.75, 100).round(), elo(0.5, 100)), (191.0, 0.0));
        let sweep = elo_estimate(&[1.0; 20].into_iter().collect(), 40);
        assert!(sweep.mean.is_finite() && (200.0..400.0).contains(&sweep.low.unwrap()), "{sweep:?}");
        assert_eq!(Wdl::count([1.0, 0.0, 1.0, -1.0], [-1.0, 1.0]), Some(Wdl { wins: 2, draws: 1, losses: 1 }));
        assert_eq!(Wdl::count([1.0, 0.7], [0.0, 1.0]), None);
    }

    #[test]
    fn the_interval_holds_the_true_lead_19_times_in_20() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for lead in [0.0, 100.0, 400.0] {
            let mut run = || elo_estimate(&seeds(&mut random, lead, 50).into_iter().collect(), 100);
            let held = (0..1000).filter(|_| covers(&run(), lead)).count();
            assert!((925..=980).contains(&held), "{lead}: {held}");
        }
    }

    #[test]
    fn a_ladder_rates_players_who_never_met() {
        let (mut random, truth) = (ChaCha8Rng::seed_from_u64(1), [0.0, 120.0, -80.0]);
        let mut meet = |players: [usize; 2]| Meeting {
            players,
            shares: seeds(&mut random, truth[players[0]] - truth[players[1]], 300),
        };
        let ratings = rate(3, &[meet([1, 0]), meet([1, 2])], &mut random);
        assert!(ratings.iter().zip(truth).all(|(rating, truth)| covers(rating, truth)), "{ratings:?}");
        assert!(ratings[2].high.unwrap() - ratings[2].low.unwrap() < 110.0);
    }
}
