//! Puts back the constants that a search moved for no reason.
//!
//! A search moves every constant, even a port number. So after it, each one that nobody marked plays its new value against
//! its old one.

use std::time::Instant;

use anyhow::Result;

use super::effort::{FIRST_ABLATION_SEEDS, seeds_left};
use super::segment::Standing;
use super::variants::Variants;
use crate::arena::Run;
use crate::domain::SearchLimits;
use crate::edit::Constant;
use crate::stats::{Ablation, MOST_EVOLVED_AXES};

/// The positions of the constants that nobody has vouched for: guesses, and those of a small file of parameters that have no
/// range. A large file holds weights, of which none shows alone.
pub fn doubtful(constants: &[Constant]) -> Vec<usize> {
    let is_doubtful = |it: &Constant| it.is_guess || (!it.is_marked && constants.len() <= MOST_EVOLVED_AXES);
    (0..constants.len()).filter(|&index| is_doubtful(&constants[index])).collect()
}

/// The standing, with its old value for each doubtful constant whose new one did not prove itself within `limits`.
pub fn put_back(
    variants: &Variants,
    mut standing: Standing,
    limits: SearchLimits,
    seeds: impl Iterator<Item = u32>,
    show: impl Fn(usize),
) -> Result<Standing> {
    let &Variants { task, arena, journal, .. } = variants;
    let (constants, scope) = (&task.constants, format!("{}ablation {}", task.segment.scope, standing.used.generations));
    // For these it is enough that the new value plays differently. Any seed does that.
    let is_parameter = |it: &Constant| !it.is_guess && !it.key.to_lowercase().contains("seed");
    let is_presumed: Vec<bool> = constants
        .iter()
        .enumerate()
        .map(|(index, it)| is_parameter(it) || standing.mattered.contains(&index))
        .collect();
    let moved = doubtful(constants).into_iter().filter(|&index| standing.values[index] != constants[index].value);
    let mut open: Vec<(usize, Ablation)> = moved.map(|index| (index, Ablation::default())).collect();
    open.sort_by_key(|&(index, _)| is_presumed[index]);
    // A case that is played again is no new evidence.
    let mut seeds = seeds.take(arena.cases.as_ref().map_or(usize::MAX, |cases| cases.to_choose()));
    while let Some(played) = open.first().map(|(_, ablation)| ablation.seeds()) {
        let affordable = seeds_left(limits, arena.game, open.len() + 1, arena.slots(), &standing.used);
        let count = journal
            .once(&format!("{scope} seeds {played}"), || Ok(affordable.min(played.max(FIRST_ABLATION_SEEDS))))?;
        let seeds: Vec<u32> = seeds.by_ref().take(count).collect();
        if seeds.is_empty() {
            break;
        }
        show(open.len());
        // Each variant puts back one more than the last. If each put back only its own, then of two constants that can stand
        // in for one another, neither would be missed.
        let (mut chain, mut values) = (vec![standing.values.clone()], standing.values.clone());
        for &(index, _) in &open {
            values[index] = constants[index].value;
            chain.push(values.clone());
        }
        let started = Instant::now();
        let runs = variants.play(&chain, &seeds, |_| ())?;
        standing.used =
            journal.once(&format!("{scope} used {played}"), || Ok(variants.charge(standing.used, &runs, started)))?;
        for ((_, ablation), pair) in open.iter_mut().zip(Run::steering(&runs).windows(2)) {
            ablation.add(&pair[0], &pair[1], seeds.len());
        }

        let is_proven =
            |(index, it): &mut (usize, Ablation)| it.shows_gain() || (is_presumed[*index] && !it.has_only_ties());
        let proven: Vec<_> = open.extract_if(.., is_proven).collect();
        for (index, ablation) in &proven {
            if ablation.shows_gain() && !standing.mattered.contains(index) {
                standing.mattered.push(*index);
            }
        }
        // The lack of one that has just proved itself may have hidden what the later ones do.
        for (index, _) in open.extract_if(.., |(_, ablation)| proven.is_empty() && ablation.is_futile()) {
            standing.values[index] = constants[index].value;
        }
    }
    for (index, ablation) in open {
        // A few ties say less than the search did.
        if !is_presumed[index] || ablation.seeds() >= FIRST_ABLATION_SEEDS {
            standing.values[index] = constants[index].value;
        }
    }
    Ok(standing)
}
