//! Seeded simulations of whole trials, through the same replay rule and test that real games use.
//! `cargo test simulation -- --nocapture` prints the table in `docs/benchmarks.md`.

use std::convert::Infallible;

use proptest::prelude::{prop, prop_assert, prop_assert_eq, proptest};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::sequential::{Decision, Unplayable};
use super::*;

const TRIALS: u64 = 4000;

pub(super) fn rules() -> Rules {
    Rules {
        alpha: 0.05,
        min_pairs: 40,
        max_pairs: 400,
        transform: ScoreTransform::default(),
        range: None,
        is_exact: false,
        no_worse: None,
        seeded: true,
        expect_ties: false,
        parent_has_failed: false,
    }
}

fn normal(rng: &mut ChaCha8Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A side that scores `score`, or always fails without one, and also crashes at random.
fn side(rng: &mut ChaCha8Rng, score: Option<f64>, crash_rate: f64) -> Tally {
    let Ok(tally) = Tally::settle::<Infallible>(|| {
        Ok(match score {
            Some(score) if crash_rate == 0.0 || !rng.random_bool(crash_rate) => {
                Observation::Scored { score, detail: None }
            }
            _ => Observation::Failed,
        })
    });
    tally
}

pub(super) fn pair(parent: f64, candidate: f64) -> Pair {
    let scored = |score| Tally { score: Some(score), ..Tally::default() };
    Pair { parent: scored(parent), candidate: scored(candidate) }
}

/// Scores whose difference has this mean and a standard deviation of one.
fn shifted(rng: &mut ChaCha8Rng, effect: f64) -> (f64, f64) {
    (normal(rng) * 0.5f64.sqrt(), normal(rng) * 0.5f64.sqrt() + effect)
}

fn effect(size: f64) -> impl Fn(&mut ChaCha8Rng) -> Pair {
    move |rng| {
        let (parent, candidate) = shifted(rng, size);
        pair(parent, candidate)
    }
}

/// The candidate gains `rare` with this chance, and `usual` otherwise.
fn rarely(chance: f64, rare: f64, usual: f64) -> impl Fn(&mut ChaCha8Rng) -> Pair {
    move |rng| pair(0.0, if rng.random_bool(chance) { rare } else { usual })
}

pub(super) fn run(rules: &Rules, mut next: impl FnMut() -> Pair) -> Result<(Decision, usize), Unplayable> {
    let mut test = SequentialTest::new(rules.clone());
    for pairs in 1..=rules.max_pairs {
        if let Some(decision) = test.push(&next(), "")? {
            return Ok((decision, pairs));
        }
    }
    panic!("no decision within max_pairs");
}

/// The share of trials that land, and the mean number of pairs.
fn simulate_with(rules: Rules, name: &str, next: impl Fn(&mut ChaCha8Rng) -> Pair) -> (f64, f64) {
    let (mut landed, mut pairs) = (0.0, 0.0);
    for seed in 0..TRIALS {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (decision, played) = run(&rules, || next(&mut rng)).unwrap();
        landed += f64::from(decision.verdict.passes()) / TRIALS as f64;
        pairs += played as f64 / TRIALS as f64;
    }
    println!("| {name} | {:.1}% | {pairs:.0} |", landed * 100.0);
    (landed, pairs)
}

fn simulate(name: &str, next: impl Fn(&mut ChaCha8Rng) -> Pair) -> (f64, f64) {
    simulate_with(rules(), name, next)
}

#[test]
fn a_candidate_that_is_no_different_rarely_lands() {
    assert!(simulate("no different, normal scores", effect(0.0)).0 <= 0.05);
    assert!(simulate("no different, lognormal", |rng| pair(normal(rng).exp(), normal(rng).exp())).0 <= 0.05);
    let coin = |rng: &mut ChaCha8Rng| f64::from(rng.random_bool(0.5));
    assert!(simulate("no different, win or lose", |rng| pair(coin(rng), coin(rng))).0 <= 0.05);
    let mostly_ties = |rng: &mut ChaCha8Rng| pair(0.0, if rng.random_bool(0.04) { coin(rng) - 0.5 } else { 0.0 });
    assert!(simulate("no different, 96% ties", mostly_ties).0 <= 0.05);
}

#[test]
fn real_gains_land_in_few_pairs() {
    assert!(simulate("better by 0.2", effect(0.2)).0 >= 0.85);
    let (landed, pairs) = simulate("better by 0.3", effect(0.3));
    assert!(landed >= 0.97 && pairs <= 100.0);
    let (landed, pairs) = simulate("better by 0.5", effect(0.5));
    assert!(landed >= 0.99 && pairs <= 50.0);
}

#[test]
fn a_trial_that_goes_on_finds_small_gains_at_the_same_risk() {
    const MORE: usize = 12_800;
    let extended = |name: &str, trials: u64, next: &dyn Fn(&mut ChaCha8Rng) -> Pair| {
        let (mut landed, mut all_pairs) = (0.0, 0.0);
        for seed in 0..trials {
            let (mut rng, mut test, mut may_extend) =
                (ChaCha8Rng::seed_from_u64(seed), SequentialTest::new(rules()), true);
            for pairs in 1.. {
                let Some(Decision { verdict, .. }) = test.push(&next(&mut rng), "").unwrap() else { continue };
                if verdict == Verdict::Inconclusive && std::mem::take(&mut may_extend) && test.is_promising(MORE) {
                    test.extend(pairs + MORE);
                    continue;
                }
                landed += f64::from(verdict.passes()) / trials as f64;
                all_pairs += pairs as f64 / trials as f64;
                break;
            }
        }
        println!("| cheap games: {name} | {:.1}% | {all_pairs:.0} |", landed * 100.0);
        (landed, all_pairs)
    };
    assert!(extended("no different", 1000, &effect(0.0)).0 <= 0.05);
    assert!(extended("better by 0.05", 300, &effect(0.05)).0 >= 0.8);
    assert!(extended("better by 0.1", 300, &effect(0.1)).0 >= 0.95);
    assert!(extended("worse by 0.3", 300, &effect(-0.3)).1 <= 150.0);
    for (one_in, loss, usual) in [(50, 100.0, 100.0), (20, 19.0, 20.0)] {
        let next = |rng: &mut ChaCha8Rng| pair(usual, usual + if rng.random_ratio(1, one_in) { -loss } else { 1.0 });
        assert!(extended(&format!("+1 usually, -{loss} one game in {one_in}"), 2000, &next).0 <= 0.08);
    }
}

#[test]
fn a_worse_candidate_is_dropped_early() {
    let (landed, pairs) = simulate("worse by 0.3", effect(-0.3));
    assert!(landed <= 0.001 && pairs <= 40.0);
}

#[test]
fn small_wins_do_not_hide_disasters() {
    assert!(simulate("+1 usually, -30 one game in ten", rarely(0.1, -30.0, 1.0)).0 <= 0.05);
    for (one_in, loss, usual) in [(50, 100.0, 100.0), (20, 19.0, 20.0)] {
        for luck in [0.0, 0.1 * usual] {
            let name = format!("+1 usually, -{loss} one game in {one_in}; scores of {usual} ± {luck}");
            let next = |rng: &mut ChaCha8Rng| {
                let score = usual + luck * normal(rng);
                pair(score, score + if rng.random_ratio(1, one_in) { -loss } else { 1.0 })
            };
            assert!(simulate(&name, next).0 <= 0.08);
        }
    }
    let costs = Rules { transform: ScoreTransform { lower_is_better: true, ..rules().transform }, ..rules() };
    let rarely_dear = |rng: &mut ChaCha8Rng| pair(100.0, if rng.random_ratio(1, 50) { 2000.0 } else { 80.0 });
    assert!(simulate_with(costs, "costs 80 for 100, but 2,000 one game in 50", rarely_dear).0 <= 0.08);
    // Nothing in these scores hints at so deep a fall, until one happens.
    assert!(simulate("+1 usually, -19 one game in 20; scores of 0", rarely(0.05, -19.0, 1.0)).0 <= 0.2);
}

#[test]
fn a_gain_that_is_small_beside_the_scores_only_takes_longer() {
    let near_100 = |rng: &mut ChaCha8Rng| {
        let (parent, candidate) = shifted(rng, 0.3);
        pair(100.0 + parent, 100.0 + candidate)
    };
    let (landed, pairs) = simulate("better by 0.3; scores near 100", near_100);
    assert!(landed >= 0.97 && pairs <= 160.0);
}

#[test]
fn a_crash_is_a_loss_though_its_replay_finishes() {
    let gaining = |gain: f64, parent_rate: f64, candidate_rate: f64| {
        move |rng: &mut ChaCha8Rng| {
            let score = 100.0 + normal(rng);
            let improved = score + gain + normal(rng);
            Pair { parent: side(rng, Some(score), parent_rate), candidate: side(rng, Some(improved), candidate_rate) }
        }
    };
    assert!(simulate("+1 on scores of 100, but crashes 8% at random", gaining(1.0, 0.0, 0.08)).0 <= 0.01);
    assert!(simulate("+1 on scores of 100, but crashes 8% to the parent's 1%", gaining(1.0, 0.01, 0.08)).0 <= 0.05);
    assert!(simulate("+1 on scores of 100, both sides crash 2% at random", gaining(1.0, 0.02, 0.02)).0 >= 0.85);
}

#[test]
fn the_exact_test_keeps_to_alpha_however_losses_are_spread() {
    let exact = |range| Rules { range: Some(range), is_exact: true, ..rules() };
    for (one_in, range) in [(2, [-1.0, 1.0]), (5, [-4.0, 1.0]), (20, [-19.0, 1.0]), (100, [-99.0, 1.0])] {
        let name = format!("exact: +1 usually, {} one game in {one_in} (mean 0)", range[0]);
        assert!(simulate_with(exact(range), &name, rarely(1.0 / f64::from(one_in), range[0], 1.0)).0 <= 0.05);
    }
    let winning = |chance: f64| {
        move |rng: &mut ChaCha8Rng| pair(f64::from(rng.random_bool(0.5)), f64::from(rng.random_bool(chance)))
    };
    assert!(simulate_with(exact([0.0, 1.0]), "exact: no different, win or lose", winning(0.5)).0 <= 0.05);
    assert!(simulate_with(exact([0.0, 1.0]), "exact: wins 70%, not 50%", winning(0.7)).0 >= 0.95);
    assert!(simulate_with(exact([-19.0, 1.0]), "exact: +1 always", rarely(0.0, 0.0, 1.0)).0 >= 0.999);
}

#[test]
fn no_worse_passes_an_equal_and_not_one_that_loses_the_margin() {
    let within = |margin| Rules { no_worse: Some(margin), ..rules() };
    assert!(simulate_with(within(0.3), "no worse than 0.3: no different", effect(0.0)).0 >= 0.95);
    assert!(simulate_with(within(0.3), "no worse than 0.3: worse by 0.3", effect(-0.3)).0 <= 0.05);
    let rare_loss = |rng: &mut ChaCha8Rng| {
        let score = f64::from(rng.random_bool(0.5));
        pair(score, if rng.random_bool(0.06) { 0.0 } else { score })
    };
    assert!(simulate_with(within(0.03), "no worse than 0.03: loses 1 in 3% of games, else ties", rare_loss).0 <= 0.05);
}

#[test]
fn rare_fixes_land() {
    assert!(simulate("fixes 8% of games, the rest tie", rarely(0.08, 1.0, 0.0)).0 >= 0.99);
    assert!(simulate("fixes 2% of games, the rest tie", rarely(0.02, 1.0, 0.0)).0 >= 0.7);
    let by_varying_amounts =
        |rng: &mut ChaCha8Rng| pair(0.0, if rng.random_bool(0.02) { normal(rng).abs() } else { 0.0 });
    assert!(simulate("fixes 2% of games by varying amounts", by_varying_amounts).0 >= 0.7);
}

fn crashing(size: f64, parent_rate: f64, candidate_rate: f64) -> impl Fn(&mut ChaCha8Rng) -> Pair {
    move |rng| {
        let (parent, candidate) = shifted(rng, size);
        Pair { parent: side(rng, Some(parent), parent_rate), candidate: side(rng, Some(candidate), candidate_rate) }
    }
}

#[test]
fn random_crashes_neither_sink_nor_help_a_candidate() {
    assert!(simulate("better by 0.3, both sides crash 2% at random", crashing(0.3, 0.02, 0.02)).0 >= 0.9);
    assert!(simulate("no different, both sides crash 2% at random", crashing(0.0, 0.02, 0.02)).0 <= 0.05);
    assert!(simulate("better by 0.3, but crashes 20% at random", crashing(0.3, 0.0, 0.2)).0 <= 0.05);
}

#[test]
fn curing_a_crash_lands() {
    let cured = |rng: &mut ChaCha8Rng| {
        let score = normal(rng);
        let parent = (!rng.random_bool(0.02)).then_some(score);
        Pair { parent: side(rng, parent, 0.0), candidate: side(rng, Some(score), 0.0) }
    };
    assert!(simulate("cures a crash in 2% of games", cured).0 >= 0.8);
}

#[test]
fn slow_games_are_decided_in_few_pairs() {
    let slow = || Rules { min_pairs: 5, max_pairs: 30, ..rules() };
    let (landed, pairs) = simulate_with(slow(), "5 to 30 pairs: better by 1", effect(1.0));
    assert!(landed >= 0.9 && pairs <= 12.0);
    assert!(simulate_with(slow(), "5 to 30 pairs: no different", effect(0.0)).0 <= 0.05);
}

#[test]
fn a_tenth_of_alpha_lets_a_tenth_as_much_luck_through() {
    assert!(simulate_with(Rules { alpha: 0.005, ..rules() }, "no different, at a peak", effect(0.0)).0 <= 0.005);
}

#[test]
fn a_game_that_ignores_its_seed_is_decided_at_once_without_an_interval() {
    let unseeded = Rules { seeded: false, ..rules() };
    for (score, verdict) in [(1.0, Verdict::Better), (-1.0, Verdict::Worse), (0.0, Verdict::Identical)] {
        let (decision, pairs) = run(&unseeded, || pair(0.0, score)).unwrap();
        let gain = Estimate { mean: score, low: None, high: None };
        assert_eq!((decision, pairs), (Decision { verdict, cause: None, gain, deterministic: true }, 8));
    }
}

#[test]
fn aborting_the_games_it_would_lose_gains_a_candidate_nothing() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let cherry_picked = || {
        let Ok(candidate) = Tally::settle::<Infallible>(|| match normal(&mut rng) {
            score if score > 0.0 => Ok(Observation::Scored { score, detail: None }),
            _ => Ok(Observation::Aborted),
        });
        Pair { candidate, ..pair(normal(&mut rng), 0.0) }
    };
    assert_eq!(run(&rules(), cherry_picked).unwrap().0.verdict, Verdict::Worse);
}

#[test]
fn a_game_that_nobody_can_play_is_no_verdict() {
    let both = |observation: Observation| {
        let Ok(tally) = Tally::settle::<Infallible>(|| Ok(observation.clone()));
        run(&rules(), || Pair { parent: tally.clone(), candidate: tally.clone() })
    };
    assert_eq!(both(Observation::Failed), Err(Unplayable::NoScores));
    assert_eq!(both(Observation::Aborted), Err(Unplayable::TooManyAborts));
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn units_and_direction_do_not_change_a_verdict(scores in prop::collection::vec((0..9i32, 0..10i32), 60), scale in -20..20i32) {
        let short = Rules { min_pairs: 10, max_pairs: 60, ..rules() };
        let outcome = |rules: &Rules, factor: f64| {
            let mut pairs = scores.iter().map(|&(old, new)| pair(factor * f64::from(old), factor * f64::from(new)));
            run(rules, || pairs.next().unwrap()).unwrap()
        };
        let (plain, plain_pairs) = outcome(&short, 1.0);
        let (flipped, flipped_pairs) = outcome(&Rules { transform: ScoreTransform { lower_is_better: true, ..short.transform }, ..short }, -(2f64.powi(scale)));
        prop_assert_eq!((plain.verdict, plain_pairs), (flipped.verdict, flipped_pairs));
        prop_assert!(plain.verdict != Verdict::Better || flipped.gain.mean > 0.0);
    }
}
