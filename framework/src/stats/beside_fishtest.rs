//! The trial beside the pentanomial GSPRT that chess engines are tested with, on simulated pairs of games.
//! `cargo test beside_fishtest -- --ignored --nocapture` prints the table in `docs/benchmarks.md`.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::simulation::{pair, rules, run};
use super::{Rules, Verdict};

const TRIALS: u64 = 2000;
/// The lead that both tests are set up to find.
const SOUGHT_ELO: f64 = 10.0;
const MAX_PAIRS: usize = 3200;

/// The chances that a pair of games gives 0, 1/4, 1/2, 3/4 or all of its points.
struct Pentanomial([f64; 5]);

impl Pentanomial {
    /// By the BayesElo model, with about half of the games drawn and an opening that favours one colour.
    fn with_bayes_lead(lead: f64) -> Self {
        let chance = |edge: f64| 1.0 / (1.0 + 10f64.powf((220.0 - edge) / 400.0));
        let [white, black] =
            [lead + 100.0, lead - 100.0].map(|edge| [chance(-edge), 1.0 - chance(edge) - chance(-edge), chance(edge)]);
        let mut chances = [0.0; 5];
        (0..9).for_each(|both| chances[both / 3 + both % 3] += white[both / 3] * black[both % 3]);
        Self(chances)
    }

    fn with_lead(elo: f64) -> Self {
        let mean = |lead| (0..5).map(|cell| Self::with_bayes_lead(lead).0[cell] * cell as f64 / 4.0).sum::<f64>();
        Self::with_bayes_lead(root(-400.0, 400.0, 50, |lead| share_at(elo) - mean(lead)))
    }

    fn draw(&self, random: &mut ChaCha8Rng) -> usize {
        let mut left: f64 = random.random();
        let is_drawn = |&cell: &usize| {
            left -= self.0[cell];
            left < 0.0
        };
        (0..4).find(is_drawn).unwrap_or(4)
    }
}

fn share_at(elo: f64) -> f64 {
    1.0 / (1.0 + 10f64.powf(-elo / 400.0))
}

/// Of a falling function, by bisection.
fn root(mut low: f64, mut high: f64, steps: usize, function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..steps {
        let middle = low.midpoint(high);
        *(if function(middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    low.midpoint(high)
}

/// The log-likelihood of the likeliest distribution with this mean, but for a constant. `tilt` is its Lagrange multiplier,
/// which moves little from one pair to the next, so that two of Newton's steps keep up with it.
fn log_likelihood(counts: &[f64; 5], mean: f64, tilt: &mut f64) -> f64 {
    let gaps = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| share - mean);
    for _ in 0..2 {
        let (mut slope, mut curve) = (0.0, 0.0);
        for (count, gap) in counts.iter().zip(gaps) {
            let ratio = gap / (1.0 + *tilt * gap);
            (slope, curve) = (slope + count * ratio, curve + count * ratio * ratio);
        }
        *tilt = (*tilt + slope / curve).clamp(-1.9, 1.9);
    }
    -counts.iter().zip(gaps).map(|(count, gap)| count * (*tilt * gap).ln_1p()).sum::<f64>()
}

/// Whether it passes, and its pairs. It looks after every pair, and has no limit.
fn gsprt([alpha, beta]: [f64; 2], mut next: impl FnMut() -> usize) -> (bool, usize) {
    let (lower, upper) = ((beta / (1.0 - alpha)).ln(), ((1.0 - beta) / alpha).ln());
    let (mut counts, mut tilts, mut pairs) = ([1e-3; 5], [0.0; 2], 0);
    loop {
        counts[next()] += 1.0;
        pairs += 1;
        let ratio =
            log_likelihood(&counts, share_at(SOUGHT_ELO), &mut tilts[1]) - log_likelihood(&counts, 0.5, &mut tilts[0]);
        if !(lower..upper).contains(&ratio) {
            return (ratio > 0.0, pairs);
        }
    }
}

/// The share that pass, and the mean number of games.
fn simulate(elo: f64, test: impl Fn(&mut dyn FnMut() -> usize) -> (bool, usize)) -> (f64, f64) {
    let (chances, mut passed, mut games) = (Pentanomial::with_lead(elo), 0.0, 0.0);
    for seed in 0..TRIALS {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (has_passed, pairs) = test(&mut || chances.draw(&mut random));
        (passed, games) = (passed + f64::from(has_passed), games + 2.0 * pairs as f64);
    }
    (passed / TRIALS as f64, games / TRIALS as f64)
}

#[test]
#[ignore = "a benchmark, which takes a minute"]
fn a_trial_takes_about_as_many_games_as_the_gsprt_at_the_same_error_rates() {
    const LEADS: [f64; 4] = [0.0, 5.0, SOUGHT_ELO, 30.0];
    let rules = Rules { max_pairs: MAX_PAIRS, ..rules() };
    let trial = |next: &mut dyn FnMut() -> usize| {
        let (decision, pairs) = run(&rules, || pair(0.5, next() as f64 / 4.0)).unwrap();
        (decision.verdict == Verdict::Better, pairs)
    };
    let ours = LEADS.map(|elo| simulate(elo, trial));
    let error_rates = [ours[0].0, 1.0 - ours[2].0];
    let theirs = LEADS.map(|elo| simulate(elo, |next| gsprt(error_rates, next)));
    let mut ratios = Vec::new();
    for (elo, ((our_passes, our_games), (their_passes, their_games))) in LEADS.iter().zip(ours.iter().zip(theirs)) {
        let (our_passes, their_passes, ratio) = (100.0 * our_passes, 100.0 * their_passes, our_games / their_games);
        println!("| {elo} | {our_passes:.1}% | {our_games:.0} | {their_passes:.1}% | {their_games:.0} | {ratio:.2} |");
        ratios.push(ratio);
    }
    assert!(ratios.iter().all(|&ratio| ratio <= 1.15), "{ratios:?}");
}
