//! Whole runs of experiments on made-up games, through the code that judges real ones.

use std::collections::VecDeque;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{StandardNormal, StudentT};

use super::experiment::{Effect, PlayedVariant, Ruling};

const AT_ONCE: usize = 4;
const IN_FLIGHT: usize = 3;
const MOST_DEALS: usize = 160;
const EARLIER_DEALS: usize = 60;
const RECALLED: usize = 20;

#[derive(Clone, Copy)]
struct World {
    /// A new edit's true effect. NaN crashes a third of its games.
    edit: fn(&mut ChaCha8Rng) -> f64,
    /// From the bot's lead over the bot of the day, and a drifting level.
    score: fn(&mut ChaCha8Rng, f64, f64) -> f64,
    lost_games: f64,
    /// The true effects of all the edits that there are. None where they never run out.
    ideas: Option<&'static [f64]>,
}

struct Verdict {
    effect: f64,
    is_kept: bool,
    games_with: usize,
}

fn normal(random: &mut ChaCha8Rng) -> f64 {
    random.sample(StandardNormal)
}

const PLAIN: World = World {
    edit: |random| -0.1 + 0.3 * normal(random),
    score: |random, lead, level| lead + level + normal(random),
    lost_games: 0.0,
    ideas: None,
};
const FEW_IDEAS: World = World {
    ideas: Some(&[-0.4, -0.34, -0.29, -0.23, -0.17, -0.12, -0.06, 0.0, 0.05, 0.11, 0.17, 0.22, 0.28, 0.34, 0.39, 0.45]),
    ..PLAIN
};

/// An edit that is undecided.
struct Open {
    edit: usize,
    /// How many variants had come back when it began.
    since: usize,
    size: f64,
    yields: bool,
    crashes_as_suspect: Option<usize>,
    games_with: usize,
}

/// An edit that is still undecided at the end counts as not kept.
fn run(world: World, games: usize, seed: u64) -> Vec<Verdict> {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut ideas = world.ideas.map(<[f64]>::to_vec);
    ideas.iter_mut().for_each(|ideas| ideas.shuffle(random));
    let (mut effects, mut verdicts, mut level) = (Vec::<f64>::new(), Vec::new(), 0.0);
    let (mut in_play, mut waiting) = (Vec::<Open>::new(), Vec::<Open>::new());
    let (mut out, mut back, mut last) = (VecDeque::new(), Vec::new(), [Vec::<String>::new(), Vec::new()]);
    for game in 0..games {
        let suspect =
            in_play.iter().filter(|open| open.crashes_as_suspect.is_some()).min_by_key(|open| open.crashes_as_suspect);
        let playing = in_play.iter().filter(|open| suspect.is_none_or(|suspect| suspect.edit == open.edit));
        let names = playing.map(|open| open.edit.to_string());
        let (on, off): (Vec<_>, Vec<_>) = match game % 2 {
            0 => names.partition(|_| random.random()),
            _ => names.filter(|name| last.concat().contains(name)).partition(|name| last[1].contains(name)),
        };
        last = [on.clone(), off.clone()];
        level += 0.05 * normal(random);
        let own = || on.iter().map(|name| effects[name.parse::<usize>().unwrap()]);
        let has_crashed = own().any(f64::is_nan) && random.random_bool(1.0 / 3.0);
        let merit = (world.score)(random, own().filter(|effect| !effect.is_nan()).sum(), level);
        out.push_back(PlayedVariant { pair: game as i64 / 2, on, off, merits: vec![(!has_crashed).then_some(merit)] });
        if out.len() < IN_FLIGHT {
            continue;
        }
        back.extend(out.pop_front().filter(|_| !random.random_bool(world.lost_games)));
        in_play.retain_mut(|open| {
            let found = Effect::of(&open.edit.to_string(), &back[open.since.saturating_sub(EARLIER_DEALS)..]);
            let ruling = found.ruling(MOST_DEALS);
            (open.size, open.yields) = (found.estimate.map_or(0.0, |(size, _)| size), ruling == Ruling::Yields);
            (open.crashes_as_suspect, open.games_with) = (found.crashes_as_suspect(), found.with.games);
            let is_open = matches!(ruling, Ruling::Continues | Ruling::Yields);
            let verdict =
                Verdict { effect: effects[open.edit], is_kept: ruling == Ruling::Keep, games_with: open.games_with };
            verdicts.extend((!is_open).then_some(verdict));
            is_open
        });
        if in_play.iter().filter(|open| !open.yields).count() < AT_ONCE
            && let Some(effect) = ideas.as_mut().map_or_else(|| Some((world.edit)(random)), Vec::pop)
        {
            let (edit, since) = (effects.len(), back.len());
            in_play.push(Open { edit, since, size: 0.0, yields: false, crashes_as_suspect: None, games_with: 0 });
            effects.push(effect);
        }
        in_play.sort_by(|one, other| one.yields.cmp(&other.yields).then(other.size.total_cmp(&one.size)));
        waiting.extend(in_play.drain(AT_ONCE.min(in_play.len())..));
        while in_play.len() < AT_ONCE && !waiting.is_empty() {
            let latest = waiting.len().saturating_sub(RECALLED)..waiting.len();
            let best = latest.max_by(|&one, &other| waiting[one].size.total_cmp(&waiting[other].size)).unwrap();
            in_play.push(waiting.remove(best));
        }
    }
    let undecided = |Open { edit, games_with, .. }| Verdict { effect: effects[edit], is_kept: false, games_with };
    verdicts.extend(in_play.into_iter().chain(waiting).map(undecided));
    verdicts
}

/// The share of the good edits' worth that is kept.
fn share_of_worth(verdicts: &[Verdict]) -> f64 {
    let good = || verdicts.iter().filter(|verdict| verdict.effect > 0.0);
    good().filter(|verdict| verdict.is_kept).map(|verdict| verdict.effect).sum::<f64>()
        / good().map(|verdict| verdict.effect).sum::<f64>()
}

#[test]
fn few_ideas_of_mixed_worth_keep_most_of_what_the_good_ones_are_worth() {
    let share = share_of_worth(&run(FEW_IDEAS, 300, 1));
    assert!(share >= 0.7, "{share}");
}

fn gain(verdicts: &[Verdict]) -> f64 {
    verdicts.iter().filter(|verdict| verdict.is_kept).map(|verdict| verdict.effect).sum()
}

/// The share that is kept of the edits that `is_meant` picks, and the mean of the games played with each.
fn fate(verdicts: &[Verdict], is_meant: impl Fn(f64) -> bool) -> (f64, f64) {
    let meant: Vec<&Verdict> = verdicts.iter().filter(|verdict| is_meant(verdict.effect)).collect();
    let mean = |of: fn(&Verdict) -> usize| meant.iter().map(|one| of(one)).sum::<usize>() as f64 / meant.len() as f64;
    (mean(|verdict| verdict.is_kept.into()), mean(|verdict| verdict.games_with))
}

#[test]
fn edits_that_are_mostly_worse_add_up_to_a_gain_even_with_lost_games() {
    let verdicts = run(World { lost_games: 0.2, ..PLAIN }, 600, 1);
    let merged_blindly: f64 = verdicts.iter().map(|verdict| verdict.effect).sum();
    assert!(gain(&verdicts) > 1.0 && merged_blindly < 0.0, "{}", gain(&verdicts));
}

fn variant(pair: i64, is_on: bool, merit: Option<f64>) -> PlayedVariant {
    let [on, off] = [is_on, !is_on].map(|has| Vec::from_iter(has.then(|| "a".to_owned())));
    PlayedVariant { pair, on, off, merits: vec![merit] }
}

#[test]
fn neither_drift_nor_one_wild_game_saves_a_harmful_edit() {
    let score = |game: i64| (game / 8 * 50) as f64 + if game == 30 { 100.0 } else { (game % 2 * 2) as f64 };
    let variants: Vec<PlayedVariant> =
        (0..120).map(|game| variant(game / 2, game % 2 == 0, Some(score(game)))).collect();
    let (size, _) = Effect::of("a", &variants).estimate.unwrap();
    assert!((-2.0..-1.5).contains(&size), "{size}");
}

#[test]
fn a_disaster_is_withdrawn_within_a_few_games() {
    let edit = |random: &mut ChaCha8Rng| if random.random_bool(0.2) { -5.0 } else { 0.0 };
    let (kept, games) = fate(&run(World { edit, ..PLAIN }, 400, 1), |effect| effect < 0.0);
    assert!(kept == 0.0 && games <= 3.0, "{kept} kept, after {games} games");
}

#[test]
fn crashes_count_against_the_edit_that_was_on_even_where_all_scores_are_equal() {
    let variant = |pair, is_on: bool| variant(pair, is_on, (!is_on).then_some(7.0));
    let pairs: Vec<PlayedVariant> = (0..6).map(|game| variant(game / 2, game % 2 == 0)).collect();
    let effect = Effect::of("a", &pairs);
    assert_eq!((effect.ruling(MOST_DEALS), effect.with.crashes, effect.without.crashes), (Ruling::Drop, 3, 0));
    let never_back: Vec<PlayedVariant> = (0..10).map(|pair| variant(pair, false)).collect();
    assert_eq!(Effect::of("a", &never_back).ruling(MOST_DEALS), Ruling::MissingResults);
    assert_eq!(Effect::of("a", &never_back[1..]).ruling(MOST_DEALS), Ruling::Continues);
}

#[test]
#[ignore = "a measurement for docs/benchmarks.md"]
fn what_experiments_keep() {
    let many = |world, games| (0..40).flat_map(|seed| run(world, games, seed)).collect::<Vec<_>>();
    let win_or_lose = World { score: |random, lead, _| f64::from(lead + normal(random) > 0.0), ..PLAIN };
    let heavy_tails =
        World { score: |random, lead, level| lead + level + random.sample(StudentT::new(2.0).unwrap()), ..PLAIN };
    let worlds = [
        ("normal scores", PLAIN),
        ("win or lose", win_or_lose),
        ("heavy tails", heavy_tails),
        ("a fifth of the games lost", World { lost_games: 0.2, ..PLAIN }),
    ];
    for (name, world) in worlds {
        let verdicts = many(world, 2000);
        println!("{name}: gains {:.1} from {} edits", gain(&verdicts) / 40.0, verdicts.len() / 40);
    }
    let few = many(FEW_IDEAS, 1000);
    println!(
        "few ideas: {:.0}% of the good ones' worth, and {:.2} in all",
        100.0 * share_of_worth(&few),
        gain(&few) / 40.0
    );
    const EFFECTS: [f64; 9] = [f64::NAN, -3.0, -1.0, -0.5, -0.2, 0.0, 0.2, 0.5, 1.0];
    // Half of the edits are the usual ones, so that each is judged in the usual company.
    let edit = |random: &mut ChaCha8Rng| match random.random() {
        true => (PLAIN.edit)(random),
        false => EFFECTS[random.random_range(..EFFECTS.len())],
    };
    let verdicts = many(World { edit, ..PLAIN }, 4000);
    for wanted in EFFECTS {
        let (kept, games) = fate(&verdicts, |effect| effect.total_cmp(&wanted).is_eq());
        println!("{wanted}: {:.1}% kept, {games:.1} games with it", 100.0 * kept);
    }
}

#[test]
fn an_edit_is_not_dropped_for_the_crashes_of_one_that_it_has_always_played_with() {
    let played = |pair, on: &[&str]| {
        let (on, off) = ["good", "crasher"].map(String::from).into_iter().partition(|name| on.contains(&&**name));
        let variant = PlayedVariant { pair, on, off, merits: Vec::new() };
        let merit = (!variant.on.contains(&"crasher".to_owned())).then_some(50.0 + 10.0 * variant.on.len() as f64);
        PlayedVariant { merits: vec![merit], ..variant }
    };
    let mut variants: Vec<_> =
        (0..2).flat_map(|pair| [played(pair, &["good", "crasher"]), played(pair, &[])]).collect();
    assert_eq!(Effect::of("good", &variants).ruling(MOST_DEALS), Ruling::Continues);
    variants.extend([played(2, &["good"]), played(2, &["crasher"])]);
    let rulings = ["good", "crasher"].map(|edit| Effect::of(edit, &variants).ruling(MOST_DEALS));
    assert_eq!(rulings, [Ruling::Continues, Ruling::Drop]);
    assert_eq!(Effect::of("good", &variants).with.crashes, 0);
}
