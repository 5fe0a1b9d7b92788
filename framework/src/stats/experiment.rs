//! Judges edits that are in play together, each switched on in half of the games.
//!
//! All effects are fitted at once, so that one edit's losses are not blamed on another. Each game is compared only with
//! those handed out just before and after it, so that opponents may drift.

use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};

use super::Moments;

/// The bars are in standard errors. They were chosen for the largest gain in simulation, and not for certainty.
const KEEP_AT: f64 = 1.0;
const DROP_AT: f64 = -0.2;
const KEEP_IN_THE_END_AT: f64 = 0.5;
/// Variants on each side.
const FEWEST_TO_DROP: usize = 2;
const FEWEST_TO_KEEP: usize = 4;
/// An edit whose first games all crash is dropped after this many, however they were handed out.
const HOPELESS_CRASHES: usize = 5;
/// Games are compared within stretches of about this many variants.
const STRETCH: usize = 8;
/// In standard deviations: no game counts for more, and a crash counts for a loss of at least this.
const FAR_OUT: f64 = 3.0;
/// The size that an effect is expected to have before any game, in standard deviations of the scores.
const USUAL_EFFECT: f64 = 0.4;
const REFITS: usize = 4;

/// One combination of edits that was handed out, and the games that have come back from it.
#[derive(Clone)]
pub struct PlayedVariant {
    /// Shared with the variant that has the opposite choices.
    pub pair: i64,
    pub on: Vec<String>,
    pub off: Vec<String>,
    /// Higher is better. None is a crash.
    pub merits: Vec<Option<f64>>,
}

#[derive(Clone, Copy, Default)]
pub struct Side {
    pub variants: usize,
    pub games: usize,
    pub crashes: usize,
}

pub struct Effect {
    pub with: Side,
    pub without: Side,
    /// All its games have crashed, and another edit may be the cause of each.
    shares_blame: bool,
    /// The size and its standard error. None while there are too few scores.
    pub estimate: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ruling {
    Continues,
    Keep,
    Drop,
    /// Games with it do not come back, as happens when it hangs or takes its harness down.
    MissingResults,
}

impl Effect {
    /// `variants` come oldest first. Those from before the edit help to tell how noisy the game is.
    pub fn of(edit: &str, variants: &[PlayedVariant]) -> Self {
        let side = |edits: fn(&PlayedVariant) -> &Vec<String>| {
            let own = variants.iter().filter(|variant| edits(variant).iter().any(|name| name == edit));
            own.fold(Side::default(), |side, PlayedVariant { merits, .. }| Side {
                variants: side.variants + 1,
                games: side.games + merits.len(),
                crashes: side.crashes + merits.iter().filter(|merit| merit.is_none()).count(),
            })
        };
        let (with, without) = (side(|variant| &variant.on), side(|variant| &variant.off));
        let is_known = with.variants.min(without.variants) >= FEWEST_TO_DROP;
        let shares_blame = with.crashes == with.games && was_always_with_a_crasher(edit, variants);
        Self { with, without, shares_blame, estimate: is_known.then(|| fit(edit, variants)).flatten() }
    }

    /// After `most` variants an edit is decided one way or the other.
    pub fn ruling(&self, most: usize) -> Ruling {
        let (with, without) = (self.with.variants, self.without.variants);
        // Both sides are handed out equally often, so this is a sign test.
        if without as f64 - with as f64 > FAR_OUT * ((with + without) as f64).sqrt() {
            return Ruling::MissingResults;
        } else if self.shares_blame {
            return Ruling::Continues;
        }
        let is_server_up = 2 * self.without.crashes <= self.without.games;
        if self.with.crashes == self.with.games && self.with.crashes >= HOPELESS_CRASHES && is_server_up {
            return Ruling::Drop;
        }
        let Some((size, error)) = self.estimate else { return Ruling::Continues };
        match with + without >= most {
            true if size > KEEP_IN_THE_END_AT * error => Ruling::Keep,
            true => Ruling::Drop,
            false if size < DROP_AT * error => Ruling::Drop,
            false if size > KEEP_AT * error && with.min(without) >= FEWEST_TO_KEEP => Ruling::Keep,
            false => Ruling::Continues,
        }
    }

    /// What [`Self::ruling`] will go by, and how near that is, in words.
    pub fn outlook(&self, most: usize) -> String {
        let lead = match self.estimate.map(|(size, error)| if error > 0.0 { size / error } else { 0.0 }) {
            Some(lead) => {
                format!("It is {:.1} standard errors {}", lead.abs(), if lead < 0.0 { "behind" } else { "ahead" })
            }
            None => "It has no estimate yet".to_owned(),
        };
        let next = match self.ruling(most) {
            Ruling::Continues => format!(
                "It is kept at {KEEP_AT} ahead, given {FEWEST_TO_KEEP} games a side, and dropped at {} behind. At {most} games, \
                 {KEEP_IN_THE_END_AT} ahead is enough.",
                -DROP_AT
            ),
            Ruling::Keep => "The next cycle keeps it.".to_owned(),
            Ruling::Drop | Ruling::MissingResults => "The next cycle drops it.".to_owned(),
        };
        format!("{lead}, after {} of at most {most} games. {next}", self.with.variants + self.without.variants)
    }
}

/// Whether it has only played together with some other edit, which has never finished a game.
fn was_always_with_a_crasher(edit: &str, variants: &[PlayedVariant]) -> bool {
    let with = |edit: String| variants.iter().filter(move |variant| variant.on.contains(&edit));
    with(edit.to_owned()).take(1).flat_map(|first| &first.on).filter(|&other| other != edit).any(|other| {
        with(edit.to_owned()).all(|variant| variant.on.contains(other))
            && with(other.clone()).flat_map(|variant| &variant.merits).all(Option::is_none)
    })
}

/// A ridge regression in which each effect's prior widens to suit it, so that a disaster is not shrunk onto bystanders.
fn fit(edit: &str, variants: &[PlayedVariant]) -> Option<(f64, f64)> {
    let mut columns: HashMap<&str, usize> = HashMap::new();
    for name in variants.iter().flat_map(|variant| variant.on.iter().chain(&variant.off)) {
        let next = columns.len();
        columns.entry(name).or_insert(next);
    }
    let mut switches = DMatrix::zeros(variants.len(), columns.len());
    for (row, variant) in variants.iter().enumerate() {
        variant.on.iter().for_each(|name| switches[(row, columns[name.as_str()])] = 0.5);
        variant.off.iter().for_each(|name| switches[(row, columns[name.as_str()])] = -0.5);
    }
    let (mut scores, stretches) = (DVector::from_vec(scores_of(variants)?), stretches_of(variants));
    for &(start, length) in &stretches {
        for mut column in switches.rows_mut(start, length).column_iter_mut() {
            column.add_scalar_mut(-column.mean());
        }
    }
    let free = (variants.len() - stretches.len()) as f64;
    let spread = centre_and_clip(&mut scores, &stretches, free);
    if spread == 0.0 {
        return Some((0.0, 0.0));
    }
    scores /= spread;

    let (together, evidence) = (switches.tr_mul(&switches), switches.tr_mul(&scores));
    let (mut priors, mut noise) = (DVector::repeat(columns.len(), USUAL_EFFECT.powi(2)), 1.0);
    let (wanted, mut estimate) = (columns[edit], None);
    for _ in 0..REFITS {
        let precision = &together / noise + DMatrix::from_diagonal(&priors.map(f64::recip));
        let covariance = precision.cholesky()?.inverse();
        let sizes = &covariance * &evidence / noise;
        estimate = Some((sizes[wanted] * spread, covariance[(wanted, wanted)].sqrt() * spread));
        let fitted = columns.len() as f64 - covariance.diagonal().component_div(&priors).sum();
        // One imagined game of the usual spread keeps a few lucky fits from passing for a quiet game.
        noise = ((&scores - &switches * &sizes).norm_squared() + 1.0) / ((free - fitted).max(0.0) + 1.0);
        priors = sizes.map(|size| USUAL_EFFECT.powi(2) + size * size);
    }
    estimate
}

/// Each variant's mean. Its games may share an opponent or a time of day, so they count as one.
fn scores_of(variants: &[PlayedVariant]) -> Option<Vec<f64>> {
    let finished = || variants.iter().flat_map(|variant| &variant.merits).flatten().copied();
    let (worst, all) = (finished().reduce(f64::min)?, finished().collect::<Moments>());
    let deviation = (all.squared_deviations() / all.count() as f64).sqrt();
    let crash = worst.min(all.mean() - FAR_OUT * if deviation > 0.0 { deviation } else { 1.0 });
    let mean = |merits: &[Option<f64>]| merits.iter().map(|merit| merit.unwrap_or(crash)).collect::<Moments>().mean();
    Some(variants.iter().map(|variant| mean(&variant.merits)).collect())
}

/// Each one's start and length. Pairs are kept whole, and the short one is the oldest.
fn stretches_of(variants: &[PlayedVariant]) -> Vec<(usize, usize)> {
    let (mut stretches, mut end) = (Vec::new(), variants.len());
    for start in (0..variants.len()).rev() {
        if start == 0 || (end - start >= STRETCH && variants[start - 1].pair != variants[start].pair) {
            stretches.push((start, end - start));
            end = start;
        }
    }
    stretches
}

/// Takes each stretch's level off its scores, reins in those that are far out, and returns the spread of what is left.
fn centre_and_clip(scores: &mut DVector<f64>, stretches: &[(usize, usize)], free: f64) -> f64 {
    let centre_on = |scores: &mut DVector<f64>, level: fn(&mut [f64]) -> f64| {
        for &(start, length) in stretches {
            let stretch = &mut scores.as_mut_slice()[start..start + length];
            let level = level(&mut stretch.to_vec());
            stretch.iter_mut().for_each(|score| *score -= level);
        }
    };
    centre_on(scores, |stretch| {
        stretch.sort_by(f64::total_cmp);
        stretch[(stretch.len() - 1) / 2].midpoint(stretch[stretch.len() / 2])
    });
    // Twice, since an outlier inflates the spread that it is measured by.
    for _ in 0..2 {
        let limit = FAR_OUT * scores.norm() / free.sqrt();
        scores.apply(|score| *score = score.clamp(-limit, limit));
    }
    centre_on(scores, |stretch| stretch.iter().copied().collect::<Moments>().mean());
    scores.norm() / free.sqrt()
}
