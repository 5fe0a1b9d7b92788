//! `tune` mode: a numeric search over the bot's constants, with no model. Its result must still win a fresh trial.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde_json::json;

use crate::arena::{Arena, Checkout, Played, Player, Purpose, in_order};
use crate::edit::{Constant, Workspace, set_constants};
use crate::evolution::bot::tunable_constants;
use crate::evolution::steps::Steps;
use crate::stats::Search;
use crate::store::Attempt;
use crate::text;

/// The most by which a search shortens its steps and multiplies its games.
pub const MOST_NEARNESS: usize = 4;

impl Steps<'_> {
    /// Leaves the best values found in `workspace`, and says what changed.
    pub(super) fn tune(&self, attempt: &Attempt, workspace: &mut Workspace, parent: &Checkout) -> Result<String> {
        let constants = tunable_constants(workspace)?;
        // A rejection suggests that a peak is near: later searches take smaller steps and more games to see them. The
        // fourth starts wide again, in case the peak is only a local one.
        let nearness = [1, 2, MOST_NEARNESS][self.straight_rejections()? % 3];
        let (generations, games) = (self.game.tune.generations, self.game.tune.games_per_candidate * nearness);
        let space = Space::around(&constants, 1.0 / nearness as f64);
        let population = Search::population_for(constants.len());
        let mut search = Search::new(space.bounds(), population);
        let mut random = Purpose::Search.random(attempt.progress.seed);
        let mut seeds = Purpose::SearchGames.game_seeds(attempt.progress.seed);
        let (arena, journal, sign) = (self.arena()?, self.journal, if self.game.lower_is_better { -1.0 } else { 1.0 });

        for generation in 0..generations {
            // Shared seeds within a generation, so that luck favours nobody; new ones for the next, so that none is learnt.
            let seeds: Vec<u32> = seeds.by_ref().take(games).collect();
            let variants: Vec<Vec<f64>> = search.ask(&mut random).iter().map(|point| space.values(point)).collect();
            let evaluate = |(): &mut (), index: usize, cancel: &AtomicBool| {
                let mut variant = workspace.clone();
                set_constants(&mut variant, &constants, &variants[index])?;
                journal.once(&format!("search {seeds:?} {:?}", variants[index]), || {
                    mean_score(arena, parent, &variant, &seeds, cancel)
                })
            };
            let mut means: Vec<Option<f64>> = Vec::new();
            in_order(
                arena.jobs,
                population,
                || (),
                evaluate,
                |mean| {
                    means.push(mean);
                    let (done, total) = (generation * population + means.len(), generations * population);
                    let best = means.iter().flatten().copied().max_by(|a, b| (sign * a).total_cmp(&(sign * b)));
                    let best = best.map_or_else(|| "none".to_owned(), text::figure);
                    tracing::info!(target: "progress", done, total, "tuning: generation {}, best {best}", generation + 1);
                    Ok(ControlFlow::<()>::Continue(()))
                },
            )?;
            self.trace.record(
                "generation",
                json!({"number": generation + 1, "seeds": seeds, "values": variants, "means": means}),
            );
            search
                .tell(&means.iter().map(|mean| mean.map_or(f64::NEG_INFINITY, |mean| sign * mean)).collect::<Vec<_>>());
        }
        let changes = set_constants(workspace, &constants, &space.values(&search.best()))?;
        Ok(if changes.is_empty() { String::new() } else { format!("Tuned {}.", changes.join(", ")) })
    }
}

/// None for a variant that does not build or fails a game twice, which ranks it last.
fn mean_score(
    arena: &Arena,
    parent: &Checkout,
    variant: &Workspace,
    seeds: &[u32],
    cancel: &AtomicBool,
) -> Result<Option<f64>> {
    let Ok(checkout) = arena.build(&parent.snapshot.with_changes(variant.changes())?, Some(parent))? else {
        return Ok(None);
    };
    let mut player = Player::new(arena, &checkout);
    let mut total = 0.0;
    for &seed in seeds {
        let mut played = player.play(seed, Some(cancel))?;
        if !matches!(played, Played::Scored { .. }) {
            played = player.play(seed, Some(cancel))?;
        }
        let Played::Scored { score, .. } = played else { return Ok(None) };
        total += score;
    }
    Ok(Some(total / seeds.len() as f64))
}

/// Maps the search's coordinates, which start at zero and step by one, to constants of any scale.
struct Space<'a>(Vec<(&'a Constant, f64)>);

impl<'a> Space<'a> {
    fn around(constants: &'a [Constant], reach: f64) -> Self {
        let step = |constant: &Constant| {
            let (low, high) = constant.range();
            let natural = match constant.bounds {
                Some(_) => (high - low) / 5.0,
                None if constant.value == 0.0 => 1.0,
                None => constant.value.abs() / 2.0,
            };
            // A step that rounds away would leave an integer where it is.
            (natural * reach).max(if constant.is_integer { 0.8 } else { f64::MIN_POSITIVE })
        };
        Self(constants.iter().map(|constant| (constant, step(constant))).collect())
    }

    fn bounds(&self) -> Vec<(f64, f64)> {
        let scaled = |&(constant, step): &(&Constant, f64)| {
            let (low, high) = constant.range();
            ((low - constant.value) / step, (high - constant.value) / step)
        };
        self.0.iter().map(scaled).collect()
    }

    fn values(&self, point: &[f64]) -> Vec<f64> {
        let value = |(&(constant, step), offset): (&(&Constant, f64), &f64)| {
            // Digits far below the step are noise, and would only make the diff harder to read.
            let exact = constant.value + offset * step;
            let digits = (3.0 + (exact.abs() / step).log10().floor()).clamp(1.0, 15.0) as usize;
            constant.fit(format!("{exact:.*e}", digits - 1).parse().unwrap_or(exact))
        };
        self.0.iter().zip(point).map(value).collect()
    }
}
