//! Judges edits that are in play together, each switched on in half of the games.
//!
//! All effects are fitted at once, so that one edit's losses are not blamed on another. Each game is compared only with
//! those handed out just before and after it, so that opponents may drift.

use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};

use super::crashes::without_crashes_of_others;
use super::{Moments, gain_to_earn};
use crate::text;

/// The bars are in standard errors. They were chosen for the largest gain in simulation, and not for certainty.
const KEEP_AT: f64 = 1.0;
const YIELD_AT: f64 = -0.2;
const DROP_AT: f64 = -2.0;
const KEEP_IN_THE_END_AT: f64 = 0.5;
/// Variants on each side.
const FEWEST_TO_ESTIMATE: usize = 2;
const FEWEST_TO_KEEP: usize = 4;
/// An edit whose first games all crash is dropped after this many, however they were handed out.
const HOPELESS_CRASHES: usize = 3;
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

impl PlayedVariant {
    pub(super) fn has_on(&self, edit: &str) -> bool {
        self.on.iter().any(|name| name == edit)
    }

    pub(super) fn has_off(&self, edit: &str) -> bool {
        self.off.iter().any(|name| name == edit)
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.merits.contains(&None)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Side {
    pub variants: usize,
    pub games: usize,
    pub crashes: usize,
}

pub struct Effect {
    /// Both leave out the crashes that are laid on other edits.
    pub with: Side,
    pub without: Side,
    /// The same, with those.
    all: [Side; 2],
    /// The size and its standard error. None while there are too few scores.
    pub estimate: Option<(f64, f64)>,
    /// The standard deviation of a game's score.
    spread: f64,
    /// The games with it that may yet come back.
    pub under_way: usize,
    /// How many times as dear it makes a game.
    pub cost_ratio: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ruling {
    Continues,
    /// It is undecided, and plays on only until another edit is ready to take its place.
    Yields,
    Keep,
    Drop,
    /// Games with it do not come back, as happens when it hangs or takes its harness down.
    MissingResults,
}

impl Effect {
    /// `variants` come oldest first. Those from before the edit help to tell how noisy the game is.
    pub fn of(edit: &str, variants: &[PlayedVariant]) -> Self {
        let mut own = without_crashes_of_others(edit, variants);
        // Those from while it was out of play say nothing of it.
        let mut has_begun = false;
        own.retain(|variant| {
            let takes_part = variant.has_on(edit) || variant.has_off(edit);
            has_begun |= takes_part;
            takes_part || !has_begun
        });
        let ([with, without], all) = (sides(edit, &own), sides(edit, &Vec::from_iter(variants)));
        let fitted = (with.variants.min(without.variants) >= FEWEST_TO_ESTIMATE).then(|| fit(edit, &own)).flatten();
        let (estimate, spread) = (fitted.map(|(estimate, _)| estimate), fitted.map_or(0.0, |(_, spread)| spread));
        Self { with, without, all, estimate, spread, under_way: 0, cost_ratio: 1.0 }
    }

    /// How many games it has crashed, if it has finished none. Only a game with no other edit can then clear or convict it.
    pub fn crashes_as_suspect(&self) -> Option<usize> {
        let [Side { games, crashes, .. }, _] = self.all;
        (games > 0 && crashes == games).then_some(crashes)
    }

    /// After `most` variants an edit needs less to be kept, and holds its place no longer.
    pub fn ruling(&self, most: usize) -> Ruling {
        let [with, without] = self.all.map(|side| side.variants as f64);
        let with = with + self.under_way as f64;
        // Both sides are handed out equally often, so this is a sign test.
        if without - with > FAR_OUT * (with + without).sqrt() {
            return Ruling::MissingResults;
        } else if let Some(crashes) = self.crashes_as_suspect() {
            let is_server_up = 2 * self.without.crashes <= self.without.games;
            let is_hopeless = crashes >= HOPELESS_CRASHES && self.with.crashes > 0 && is_server_up;
            return if is_hopeless { Ruling::Drop } else { Ruling::Continues };
        }
        let (with, without) = (self.with.variants, self.without.variants);
        match self.lead() {
            None => Ruling::Continues,
            Some(lead) if lead < DROP_AT => Ruling::Drop,
            Some(lead) if with + without >= most && lead > KEEP_IN_THE_END_AT => Ruling::Keep,
            Some(lead) if with + without >= most || lead < YIELD_AT => Ruling::Yields,
            Some(lead) if lead > KEEP_AT && with.min(without) >= FEWEST_TO_KEEP => Ruling::Keep,
            Some(_) => Ruling::Continues,
        }
    }

    /// How many standard errors it is ahead of what it must earn.
    fn lead(&self) -> Option<f64> {
        let (size, error) = self.estimate?;
        Some(if error > 0.0 { (size - gain_to_earn(self.cost_ratio) * self.spread) / error } else { 0.0 })
    }

    /// What [`Self::ruling`] will go by, and how near that is, in words.
    pub fn outlook(&self, most: usize) -> String {
        let lead = match self.lead() {
            Some(lead) => {
                format!("It is {:.1} standard errors {}", lead.abs(), if lead < 0.0 { "behind" } else { "ahead" })
            }
            None => "It has no estimate yet".to_owned(),
        };
        let cost = if gain_to_earn(self.cost_ratio) > 0.0 { ", once its higher cost is counted" } else { "" };
        let bars = format!(
            "It is kept at {KEEP_AT} standard error ahead, given {FEWEST_TO_KEEP} games a side, and dropped at {} behind. From {most} games, \
             {KEEP_IN_THE_END_AT} ahead is enough.",
            -DROP_AT
        );
        let next = match self.ruling(most) {
            Ruling::Continues => bars,
            Ruling::Yields => bars + " It makes room when another edit is ready.",
            Ruling::Keep => "The next cycle keeps it.".to_owned(),
            Ruling::Drop | Ruling::MissingResults => "The next cycle drops it.".to_owned(),
        };
        format!("{lead}{cost}, after {}. {next}", text::count(self.with.variants + self.without.variants, "game"))
    }
}

/// With the edit, and without it.
fn sides(edit: &str, variants: &[&PlayedVariant]) -> [Side; 2] {
    [PlayedVariant::has_on, PlayedVariant::has_off].map(|is_on_side| {
        let own = variants.iter().filter(|variant| is_on_side(variant, edit));
        own.fold(Side::default(), |side, PlayedVariant { merits, .. }| Side {
            variants: side.variants + 1,
            games: side.games + merits.len(),
            crashes: side.crashes + merits.iter().filter(|merit| merit.is_none()).count(),
        })
    })
}

/// A ridge regression in which each effect's prior widens to suit it, so that a disaster is not shrunk onto bystanders.
/// Returns the estimate, and the spread of the scores.
fn fit(edit: &str, variants: &[&PlayedVariant]) -> Option<((f64, f64), f64)> {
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
    let spread = if free > 0.0 { centre_and_clip(&mut scores, &stretches, free) } else { 0.0 };
    if spread == 0.0 {
        return Some(((0.0, 0.0), 0.0));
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
    Some((estimate?, spread))
}

/// Each variant's mean. Its games may share an opponent or a time of day, so they count as one.
fn scores_of(variants: &[&PlayedVariant]) -> Option<Vec<f64>> {
    let finished = || variants.iter().flat_map(|variant| &variant.merits).flatten().copied();
    let (worst, all) = (finished().reduce(f64::min)?, finished().collect::<Moments>());
    let deviation = (all.squared_deviations() / all.count() as f64).sqrt();
    let crash = worst.min(all.mean() - FAR_OUT * if deviation > 0.0 { deviation } else { 1.0 });
    let mean = |merits: &[Option<f64>]| merits.iter().map(|merit| merit.unwrap_or(crash)).collect::<Moments>().mean();
    Some(variants.iter().map(|variant| mean(&variant.merits)).collect())
}

/// Each one's start and length. Pairs are kept whole, none spans a time out of play, and the short one is the oldest.
fn stretches_of(variants: &[&PlayedVariant]) -> Vec<(usize, usize)> {
    let (mut stretches, mut end) = (Vec::new(), variants.len());
    for start in (0..variants.len()).rev() {
        let gap = start.checked_sub(1).map_or(i64::MAX, |before| (variants[start].pair - variants[before].pair).abs());
        if gap > STRETCH as i64 || (end - start >= STRETCH && gap > 0) {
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
